"""Find agents that build but will not work as intended."""

from argparse import Namespace

from relay_build.cli import options
from relay_build.cli.loading import load_selected_project
from relay_build.cli.printing import print_json
from relay_build.core.diagnostics import DiagnosticCollector, replace_control_characters
from relay_build.lint.rules import RULES, lint_project

OPTIONS = [
    options.POOL_ARGUMENT,
    options.SESSION,
    options.JSON,
    options.create_option("--strict", "exit 1 on any finding"),
    options.create_list_option("--ignore", "rules to disable", tuple(RULES), default=[]),
]


def handle_command(arguments: Namespace) -> int:
    loaded, diagnostics = load_selected_project(arguments), DiagnosticCollector()
    findings = lint_project(loaded, arguments.ignore, diagnostics)
    if arguments.json:
        print_json([finding.to_document() for finding in findings])
    else:
        for finding in findings:
            print(replace_control_characters(str(finding)))
        print(f"{len(findings)} finding{'' if len(findings) == 1 else 's'}")
    return int(arguments.strict and bool(findings or loaded.warnings or diagnostics.get_sorted()))
