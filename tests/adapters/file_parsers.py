"""Reads permissions back from generated files, by each client's own rules and without the adapters.

Each parser returns a function `is_allowed(server, tool)`, where `server` is None for a built-in.
"""

import json
import re
import tomllib
from itertools import pairwise
from pathlib import Path

import yaml

CODEX_HOOK_NAMES = {
    "read": "view_image",
    "write": "apply_patch",
    "shell": "Bash",
    "web": "web_search",
}


def read_frontmatter(path):
    return yaml.safe_load(Path(path).read_text(encoding="utf-8").split("---\n")[1])


def read_launch(directory):
    return json.loads((directory / "launch.json").read_bytes())


def get_option(argv, name):
    return next((text.partition("=")[2] for text in argv if text.startswith(f"{name}=")), None)


def parse_claude_launch(directory):
    settings = json.loads((directory / "settings.json").read_bytes())
    denied_pattern = settings["hooks"]["PreToolUse"][0]["matcher"]
    builtin_tools = get_option(read_launch(directory)["argv"], "--tools")

    def is_allowed(server, tool):
        if not server:
            return builtin_tools is None or tool in builtin_tools.split(",")
        name = f"mcp__{server}__{tool}"
        return not re.search(denied_pattern, name) and name not in settings["permissions"]["deny"]

    return is_allowed


def parse_claude_agent(path):
    frontmatter = read_frontmatter(path)
    names = {*frontmatter["tools"], *(["Read", "Write", "Edit"] if "memory" in frontmatter else [])}
    names -= set(frontmatter.get("disallowedTools", ()))
    return lambda server, tool: (f"mcp__{server}__{tool}" if server else tool) in names


def parse_codex_launch(directory):
    argv = read_launch(directory)["argv"]
    config = tomllib.loads("\n".join(text for flag, text in pairwise(argv) if flag == "-c"))
    denied_pattern = config["hooks"]["PreToolUse"][0]["matcher"]

    def is_allowed(server, tool):
        name = f"mcp__{server}__{tool}" if server else CODEX_HOOK_NAMES[tool]
        enabled_tools = config["mcp_servers"].get(server, {}).get("enabled_tools", [tool])
        return tool in enabled_tools and not re.search(denied_pattern, name)

    return is_allowed


def parse_copilot_filters(filters, builtin_prefix):
    def is_allowed(server, tool):
        if server:
            return f"{server}/{tool}" in filters or f"{server}-{tool}" in filters
        # In an agent file, `search` after a slash also enables these built-in tools.
        has_alias = tool in ("grep", "rg", "glob") and any(f.endswith("/search") for f in filters)
        return has_alias or builtin_prefix + tool in filters or "builtin:*" in filters

    return is_allowed


def parse_copilot_launch(directory):
    filters = get_option(read_launch(directory)["argv"], "--available-tools").split(",")
    return parse_copilot_filters(filters, "builtin:")


def parse_copilot_agent(path):
    aliases = {"edit": ["create", "edit"], "editFiles": ["edit"]}
    names = read_frontmatter(path)["tools"]
    return parse_copilot_filters([tool for n in names for tool in aliases.get(n, [n])], "")


def parse_gemini_launch(directory):
    rules = tomllib.loads((directory / "policy.toml").read_text(encoding="utf-8"))["rule"]

    def is_allowed(server, tool):
        for rule in sorted(rules, key=lambda rule: -rule["priority"]):
            matches_server = rule.get("mcpName") in ((server, "*") if server else (None,))
            if matches_server and (rule["toolName"] == "*" or tool in rule["toolName"]):
                return rule["decision"] == "allow"
        return True

    return is_allowed


def parse_gemini_agent(path):
    names = read_frontmatter(path)["tools"]
    return lambda server, tool: (f"mcp_{server}_{tool}" if server else tool) in names


def matches_opencode_pattern(pattern, name):
    expression = re.escape(pattern).replace(r"\*", ".*").replace(r"\?", ".")
    return re.fullmatch(re.sub(r"\\ \.\*$", "( .*)?", expression), name)


def parse_opencode_rules(rules):
    def is_allowed(server, tool):
        name, action = f"{server}_{tool}" if server else tool, "allow"
        for pattern, rule in rules.items():
            if matches_opencode_pattern(pattern, name):
                # An MCP call's input is "*"; a built-in tool with patterns is partly allowed.
                is_denied = rule == "deny" or (server and rule == {"?": "deny"})
                action = "deny" if is_denied else "allow"
        return action == "allow"

    return is_allowed


def parse_opencode_launch(directory):
    config = json.loads(read_launch(directory)["env"]["OPENCODE_CONFIG_CONTENT"])
    return parse_opencode_rules(config["mode"]["build"]["permission"])


def parse_opencode_agent(path):
    return parse_opencode_rules(read_frontmatter(path)["permission"])


LAUNCH_PARSERS = {
    "claude": parse_claude_launch,
    "codex": parse_codex_launch,
    "copilot": parse_copilot_launch,
    "gemini": parse_gemini_launch,
    "opencode": parse_opencode_launch,
}
AGENT_PARSERS = {
    "claude": parse_claude_agent,
    "copilot": parse_copilot_agent,
    "gemini": parse_gemini_agent,
    "opencode": parse_opencode_agent,
}
