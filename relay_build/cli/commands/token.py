"""Print an agent's token for the gateway."""

from argparse import Namespace

from relay_build.cli import options

OPTIONS = [options.AGENT, options.POOL, options.SESSION, options.BUNDLE]


def handle_command(arguments: Namespace) -> None:
    from relay_build.runtime.bundle import open_bundle
    from relay_build.runtime.gateway.discovery import find_bundle_root, issue_token

    if bundle_path := options.get_bundle_path(arguments):
        with open_bundle(bundle_path) as bundle:
            root, agent_id = find_bundle_root(bundle.path), bundle.get_agent(arguments.agent).id
    else:
        from relay_build.cli.loading import load_selected_project

        loaded = load_selected_project(arguments)
        root, agent_id = loaded.project.root, loaded.team.get_agent(arguments.agent).id
    print(issue_token(root, agent_id))
