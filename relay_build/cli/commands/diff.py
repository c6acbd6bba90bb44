"""Show what changes for the agents between two revisions or bundles."""

from argparse import Namespace

from relay_build.cli import options
from relay_build.cli.printing import print_json
from relay_build.operations import diff

OPTIONS = [
    options.create_option("base", "a git revision, a bundle directory or an archive", "BASE"),
    options.create_option("head", "likewise (default: the work tree's pool)", "HEAD", nargs="?"),
    options.POOL,
    options.JSON,
    options.create_option("--markdown", "print a pull request comment"),
    options.create_option(
        "--fail-on-gain", "exit 1 for a gained tool, or a new or changed hook or server"
    ),
]


def handle_command(arguments: Namespace) -> int:
    if arguments.json and arguments.markdown:
        raise options.UsageError("--json cannot be combined with --markdown")
    base, head = diff.load_snapshots(arguments.base, arguments.head, arguments.pool)
    changes = diff.compare_snapshots(base, head)
    if arguments.json:
        print_json(diff.create_document(changes))
    else:
        print(diff.format_markdown(changes) if arguments.markdown else diff.format_text(changes))
    return int(arguments.fail_on_gain and any(change.is_gain for change in changes))
