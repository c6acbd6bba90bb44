#!/usr/bin/env bash
# Installs Wine, and Python for Windows with the test dependencies into .cache/windows.
set -euo pipefail
cd "$(dirname "$0")/../.."
python_directory=$PWD/.cache/windows/python

if ! command -v wine >/dev/null || ! command -v x86_64-w64-mingw32-ld >/dev/null; then
  sudo=$([ "$(id -u)" = 0 ] || echo sudo)
  $sudo apt-get update -qq
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
    wine wine64 binutils-mingw-w64-x86-64 >/dev/null
fi

rm -rf .cache/windows/python .cache/windows/prefix
micromamba create --yes --quiet --prefix "$python_directory" --channel conda-forge \
  --platform win-64 python=3.12
rm -rf "${python_directory:?}/lib"  # packages in the Linux layout, which would collide with Lib

# uv evaluates environment markers for the target platform, and pip does not.
.venv/bin/python -m pip install --quiet uv
.venv/bin/uv pip install --quiet --python-platform windows --python-version 3.12 \
  --only-binary :all: --target "$python_directory/Lib/site-packages" \
  --requirements pyproject.toml --extra serve --extra test editables hatchling pip

# Wine 8 aborts in WMI queries and in CopyFile2. The standard library works without either.
echo 'import sys, _winapi; sys.modules["_wmi"] = None; vars(_winapi).pop("CopyFile2", None)' \
  >"$python_directory/Lib/site-packages/wine.pth"
# Wine 8 lacks ProcessPrng, which Rust extensions import. RtlGenRandom has the same contract.
printf 'EXPORTS\nProcessPrng = advapi32.SystemFunction036\n' >.cache/windows/prng.def
x86_64-w64-mingw32-ld --shared --entry 0 -o "$python_directory/bcryptprimitives.dll" \
  .cache/windows/prng.def

tests/wine/python.sh -c "import os; os.system('winecfg -v win10')"
tests/wine/python.sh -m pip install --quiet --no-index --no-deps --no-build-isolation \
  --no-warn-script-location --editable .
