#!/usr/bin/env bash
# Runs the Windows Python that install.sh installed, on this checkout.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
installation=$(realpath "$root/.cache/windows")
export WINEPREFIX="$installation/prefix" WINEDEBUG=-all
# No installers or debugger, and no mount manager, which would double the time of a `stat`.
export WINEDLLOVERRIDES="mscoree,mshtml,winedbg.exe,mountmgr.sys="
export LC_ALL=C.UTF-8 PYTHONPATH="Z:$root"
unset PYTHONDONTWRITEBYTECODE  # compiling on every import would take most of the time
# Under Wine 8, Python does not start unless its standard streams are pipes.
# Debian's Wine has no preloader: a process fails if its heap is randomly placed at 0x7ffe0000.
true | setarch --addr-no-randomize wine "$installation/python/python.exe" "$@" 2>&1 | cat
