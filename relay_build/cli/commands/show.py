"""Show one agent, with the location of each field."""

import json
from argparse import Namespace

from relay_build.cli import options
from relay_build.cli.loading import load_selected_project
from relay_build.cli.printing import print_json
from relay_build.cli.tables import format_client_permissions
from relay_build.core.diagnostics import replace_control_characters
from relay_build.operations.inspect import describe_fields, read_bundled_agent
from relay_build.runtime.bundle import open_bundle

OPTIONS = [options.AGENT, options.POOL, options.SESSION, options.BUNDLE, options.JSON]


def handle_command(arguments: Namespace) -> None:
    if bundle_path := options.get_bundle_path(arguments):
        with open_bundle(bundle_path) as bundle:
            agent = read_bundled_agent(bundle, arguments.agent)
    else:
        agent = load_selected_project(arguments).team.get_agent(arguments.agent)
    fields = describe_fields(agent)
    if arguments.json:
        print_json(fields)
        return
    for key, field in fields.items():
        value = field["value"]
        if key == "permissions":
            value = "\n".join(f"{name}: {format_client_permissions(value[name])}" for name in value)
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        print(f"{key}  ({field['from']})")
        for line in text.expandtabs().splitlines():
            print(replace_control_characters(f"    {line}").rstrip())
