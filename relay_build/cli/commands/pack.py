"""Archive the bundle, or write the team as a Claude Code plugin."""

from argparse import Namespace

from relay_build.cli import options
from relay_build.cli.printing import ProgressDisplay, print_json, print_warnings
from relay_build.core.diagnostics import DiagnosticCollector, format_display_path
from relay_build.operations.pack import pack_bundle, validate_bundle_archive_path
from relay_build.pipeline.build import build

OPTIONS = [
    options.create_option(
        "-o --output", "the zip archive; for a plugin, also a directory", "PATH", required=True
    ),
    options.create_option(
        "--format",
        "bundle (default) or claude-plugin",
        "FORMAT",
        choices=("bundle", "claude-plugin"),
        default="bundle",
    ),
    options.create_option("--name", "the plugin's name (default: the output's file name)", "NAME"),
    options.create_option("--out", "the bundle directory (default: dist)", "DIR"),
    options.POOL_ARGUMENT,
    options.TARGET,
    options.SESSION,
    options.JSON,
]


def handle_command(arguments: Namespace) -> None:
    is_plugin = arguments.format == "claude-plugin"
    for name in ("out", "target") if is_plugin else ("name",):
        if getattr(arguments, name) is not None:
            raise options.UsageError(f"--{name} does not apply to --format {arguments.format}")
    agent_ids, file_count = _pack_plugin(arguments) if is_plugin else _pack_bundle(arguments)
    if arguments.json:
        print_json({"archive": arguments.output, "agents": agent_ids, "files": file_count})
    else:
        print(f"packed {len(agent_ids)} agents into {format_display_path(arguments.output)}")


def _pack_bundle(arguments: Namespace) -> tuple[list[str], int]:
    validate_bundle_archive_path(arguments.output)
    with ProgressDisplay() as progress:
        report = build(
            arguments.pool,
            out=arguments.out,
            targets=arguments.target,
            session=arguments.session,
            keep_targets=True,
            progress=progress,
        )
    print_warnings(report.warnings)
    bundle = pack_bundle(report.out, arguments.output, is_session=arguments.session is not None)
    return list(bundle), len(bundle.files)


def _pack_plugin(arguments: Namespace) -> tuple[list[str], int]:
    from relay_build.cli.loading import load_selected_project
    from relay_build.operations.pack_plugin import pack_plugin

    loaded, diagnostics = load_selected_project(arguments), DiagnosticCollector()
    files = pack_plugin(loaded, arguments.output, arguments.name, diagnostics)
    print_warnings(diagnostics.get_sorted())
    return list(loaded.team.agents), len(files)
