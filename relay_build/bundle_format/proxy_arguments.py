"""The command line and the environment of `relay-build proxy`, for writers and for the proxy.

Clients expand `${X}`, `$X`, `%X%` and `{env:X}` in arguments, each in its own way, and an expanded
secret would show in the process list. So no argument contains these forms: `${X}` is written
`<X>`, and any other character that could start one is written as its code point, like `<#36>`.
"""

from __future__ import annotations

import re
from types import SimpleNamespace

from relay_build.core import relay
from relay_build.core.diagnostics import create_build_error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping, Sequence

    Hooks = Mapping[str, Sequence[str]]

PROXY_COMMAND = "relay-build"
PROXY_SUBCOMMAND = "proxy"
FORWARDING_PREFIX = "RELAY_BUILD_ENV_"
TOKEN_VARIABLE = "RELAY_AGENT_TOKEN"
GATEWAY_URL_VARIABLE = "RELAY_GATEWAY_URL"
GATEWAY_SECRET_VARIABLE = "RELAY_GATEWAY_SECRET"
PROJECT_ROOT_VARIABLE = "RELAY_PROJECT_ROOT"
RELAY_HOME_VARIABLE = "RELAY_HOME"
HOOK_TIMEOUT_SECONDS = {"before_task": 30, "after_task": 120}  # relay's, for each command

_REFERENCE = r"([A-Za-z_][A-Za-z0-9_]*(?::-[^<>{}$%\x00-\x1f]*)?)"
_UNSAFE_TEXT = re.compile(rf"\$\{{{_REFERENCE}\}}|[$<\x00-\x1f]|\{{(?=\w+:)|%(?=\w+%)")
_ESCAPED_TEXT = re.compile(rf"<{_REFERENCE}>|<#([0-9]{{1,3}})>")
_USAGE_HINT = "see `relay-build proxy --help`; a bundle needs the version that built it, or newer"


class ProxyConfig(SimpleNamespace):
    """One agent's access to one upstream server. Strings still contain their references."""

    server: str = ""
    agent_id: str = ""  # set for relay, unless it is shared
    is_shared: bool = False  # one relay for a client's subagents: the client checks each caller
    allowed_tools: Sequence[str] = ()
    hooks_by_agent: Mapping[str, Hooks] = {}
    command: str = ""
    args: Sequence[str] = ()
    env: Mapping[str, str] = {}
    cwd: str = ""
    url: str = ""
    headers: Mapping[str, str] = {}
    is_sse: bool = False
    needs_oauth: bool = False
    startup_timeout: float | None = None
    tool_timeout: float | None = None

    def list_strings(self) -> list[str]:
        """The strings in which the proxy expands references. Hooks are left to their shell."""
        strings = [self.command, *self.args, *self.env.values(), self.cwd]
        return [*strings, self.url, *self.headers.values()]


def format_endpoint(base_url: str, agent_id: str) -> str:
    """The URL of an agent on a gateway."""
    return f"{base_url}/agents/{agent_id}/mcp"


def escape_argument(text: str) -> str:
    return _UNSAFE_TEXT.sub(lambda match: f"<{match[1] or f'#{ord(match[0])}'}>", text)


def unescape_argument(text: str) -> str:
    return _ESCAPED_TEXT.sub(
        lambda match: f"${{{match[1]}}}" if match[1] else chr(int(match[2])), text
    )


def format_proxy_arguments(config: ProxyConfig) -> list[str]:
    """The arguments of `relay-build`, starting with the subcommand."""
    arguments = [PROXY_SUBCOMMAND, f"--server={config.server}"]
    options = [
        ("agent", config.agent_id),
        ("allow", ",".join(config.allowed_tools)),
        *_format_hook_options(config),
        ("startup-timeout", config.startup_timeout),
        ("tool-timeout", config.tool_timeout),
        ("cwd", config.cwd),
        *(("env", f"{name}={value}") for name, value in config.env.items()),
        ("url", config.url),
        *(("header", f"{name}={value}") for name, value in config.headers.items()),
    ]
    arguments += [escape_argument(f"--{name}={value}") for name, value in options if value]
    arguments += ["--sse"] * config.is_sse + ["--oauth"] * config.needs_oauth
    arguments += ["--shared"] * config.is_shared
    if config.command:
        arguments += ["--", *map(escape_argument, [config.command, *config.args])]
    return arguments


def parse_proxy_arguments(arguments: Sequence[str]) -> ProxyConfig:
    """The inverse of `format_proxy_arguments`, given the arguments after the subcommand."""
    hooks: dict[str, list[str]] = {}
    hooks_by_agent: dict[str, Hooks] = {}
    tables: dict[str, dict[str, str]] = {"--env": {}, "--header": {}}
    config = ProxyConfig(env=tables["--env"], headers=tables["--header"])
    remaining = map(unescape_argument, arguments)
    for argument in remaining:
        match argument.partition("="):
            case "--", "", "":
                config.command, config.args = next(remaining, ""), tuple(remaining)
            case "--server", "=", value:
                config.server = value
            case "--agent", "=", value:
                config.agent_id = value
            case "--allow", "=", value:
                config.allowed_tools = (*config.allowed_tools, *filter(None, value.split(",")))
            case "--before-task" | "--after-task" as option, "=", value:
                hooks.setdefault(option[2:].replace("-", "_"), []).append(value)
            case "--hooks-of", "=", value:
                hooks = {}
                hooks_by_agent |= dict.fromkeys(value.split(","), hooks)
            case "--startup-timeout", "=", value:
                config.startup_timeout = _parse_seconds(value)
            case "--tool-timeout", "=", value:
                config.tool_timeout = _parse_seconds(value)
            case "--cwd", "=", value:
                config.cwd = value
            case "--url", "=", value:
                config.url = value
            case "--env" | "--header" as option, "=", value if "=" in value:
                tables[option].update([value.partition("=")[::2]])
            case "--sse", "", "":
                config.is_sse = True
            case "--oauth", "", "":
                config.needs_oauth = True
            case "--shared", "", "":
                config.is_shared = True
            case option, _, _:  # it may be a restriction that this version cannot enforce
                raise create_build_error(f"invalid proxy option {option!r}", _USAGE_HINT)
    if not config.server or bool(config.command) == bool(config.url):
        message = "the proxy needs --server=NAME, and either --url=URL or `-- COMMAND`"
        raise create_build_error(message, _USAGE_HINT)
    if (config.server == relay.NAME) != bool(config.agent_id) + config.is_shared:
        message = "--server=relay needs either --agent=ID or --shared; other servers take neither"
        raise create_build_error(message, _USAGE_HINT)
    if bool(hooks_by_agent) != bool(hooks and not config.agent_id):
        message = "a hook needs either --agent=ID or an earlier --hooks-of=ID"
        raise create_build_error(message, _USAGE_HINT)
    config.hooks_by_agent = (
        {config.agent_id: hooks} if hooks and config.agent_id else hooks_by_agent
    )
    return config


def _format_hook_options(config: ProxyConfig) -> Iterator[tuple[str, str]]:
    """Agents with equal hooks are grouped, because a command line has a size limit."""
    agent_ids: dict[tuple[tuple[str, str], ...], list[str]] = {}
    for agent_id, hooks in config.hooks_by_agent.items():
        options = tuple((name.replace("_", "-"), text) for name in hooks for text in hooks[name])
        agent_ids.setdefault(options, []).append(agent_id)
    for options, group in agent_ids.items():
        if config.is_shared and any(command for _, command in options):
            yield "hooks-of", ",".join(group)
        yield from options


def _parse_seconds(text: str) -> float:
    if not re.fullmatch(r"[0-9]+(\.[0-9]+)?(e[+-][0-9]+)?", text) or not float(text):
        raise create_build_error(f"the timeout {text!r} is not a positive number of seconds")
    return int(text) if text.isdigit() else float(text)
