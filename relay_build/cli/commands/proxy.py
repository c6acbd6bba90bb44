"""Serve one MCP server's granted tools over stdio."""

from argparse import Namespace

from relay_build.cli.options import UsageError, create_option

# For --help and completion. cli/main.py routes a real call to runtime/proxy without argparse.
OPTIONS = [
    create_option("--server", "the upstream's name in the settings", "NAME"),
    create_option("--allow", "the granted tools", "TOOL,..."),
    create_option("--agent", "for relay: the only agent_id that a call may have", "ID"),
    create_option("--shared", "for relay: the client checks agent_id"),
    create_option("--hooks-of", "with --shared: whose hooks follow", "ID,..."),
    create_option("--before-task", "a command of that hook; repeatable", "COMMAND"),
    create_option("--after-task", "a command of that hook; repeatable", "COMMAND"),
    create_option("--startup-timeout", "the limit for the first response", "SECONDS"),
    create_option("--tool-timeout", "the limit for each call", "SECONDS"),
    create_option("--cwd", "the upstream's directory, from the project root", "PATH"),
    create_option("--env", "a variable for the upstream; repeatable", "NAME=VALUE"),
    create_option("--url", "a remote upstream, in place of a command", "URL"),
    create_option("--header", "an HTTP header; repeatable", "NAME=VALUE"),
    create_option("--sse", "the URL is an SSE endpoint"),
    create_option("--oauth", "the URL needs a login, so the proxy fails"),
    create_option(
        "command", "after `--`: the upstream's command and arguments", "command", nargs="*"
    ),
]


def handle_command(arguments: Namespace) -> None:
    raise UsageError("copy a server entry from an agent's mcp.json; write options as --name=VALUE")
