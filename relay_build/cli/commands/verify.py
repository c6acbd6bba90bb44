"""Check a bundle or an archive against its manifest."""

from argparse import Namespace

from relay_build.cli import options
from relay_build.cli.printing import print_json
from relay_build.runtime.bundle import open_bundle

OPTIONS = [options.create_option("path", "a directory or a .zip", "PATH"), options.JSON]


def handle_command(arguments: Namespace) -> int:
    with open_bundle(arguments.path) as bundle:
        problems = bundle.verify()
    if arguments.json:
        print_json({"ok": not problems, "files": len(bundle.files), "problems": problems})
    else:
        for path, problem in problems.items():
            print(f"{problem}: {path if path.isprintable() else repr(path)}")
        result = "does not match" if problems else "matches"
        print(f"{arguments.path} {result} its manifest: {len(bundle.files)} files")
    return int(bool(problems))
