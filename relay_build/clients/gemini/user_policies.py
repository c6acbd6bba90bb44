"""Keeps the user's own policies in force, which --policy and --admin-policy would replace."""

import os
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import tomli_w

from relay_build.clients.gemini.user_settings import SettingsFile
from relay_build.core.diagnostics import create_build_error
from relay_build.core.references import REFERENCE_PATTERN

Rule = dict[str, Any]

ADMIN_OPTION = "--admin-policy"
OPTIONS_BY_SETTING = {"policyPaths": "--policy", "adminPolicyPaths": ADMIN_OPTION}
HIGHEST_PRIORITY = 999
_CONDITION_KEYS = ("argsPattern", "modes", "interactive", "subagent", "toolAnnotations")


@dataclass(frozen=True)
class Policy:
    option: str  # selects the tier
    table: dict[str, Any]

    def rename_servers(self, new_names: Mapping[str, str]) -> "Policy":
        rules = [
            rule | {"mcpName": new_names[rule["mcpName"]]}
            if rule.get("mcpName") in new_names
            else rule
            for rule in self.table["rule"]
        ]
        return Policy(self.option, {"rule": rules})

    def serialize_table(self) -> bytes:
        return tomli_w.dumps(self.table).encode()


def read_user_policies(settings_files: Sequence[SettingsFile], home: Path) -> list[Policy]:
    policies = []
    for key, option in OPTIONS_BY_SETTING.items():
        sources = [(p, f.is_project_file) for f in settings_files for p in f.get_strings(key)]
        if key == "policyPaths" and not any(not is_project for _, is_project in sources):
            sources.append((str(home / ".gemini/policies"), False))
        for text, is_project_file in sources:
            for table in _read_policy_files(_expand_path(text, home)):
                if is_project_file:  # the project may be untrusted, so it can only restrict
                    rules = table.get("rule", ())
                    table = {"rule": [rule for rule in rules if rule.get("decision") != "allow"]}
                policies.append(Policy(option, table))
    return policies


def create_mcp_denials(
    policies: Sequence[Policy], grants: Mapping[str, Sequence[str]]
) -> Iterator[Policy]:
    """The user's deny rules on granted tools, raised above the launch's own approval of them."""
    ranked_rules = [
        ((policy.option == ADMIN_OPTION, rule.get("priority", 0)), rule)
        for policy in policies
        for rule in policy.table.get("rule", ())
    ]
    ranked_rules.sort(key=lambda pair: pair[0], reverse=True)
    for server, tool in ((name, tool) for name in grants for tool in grants[name]):
        for rule in (rule for _, rule in ranked_rules if _matches_tool(rule, server, tool)):
            conditions = {key: rule[key] for key in _CONDITION_KEYS if key in rule}
            if rule.get("decision") == "deny":
                target = {"mcpName": server, "toolName": tool, "priority": HIGHEST_PRIORITY}
                denial = conditions | target | {"decision": "deny"}
                yield Policy(ADMIN_OPTION, {"rule": [denial]})
            if not conditions:
                break


def _matches_tool(rule: Rule, server: str, tool: str) -> bool:
    names = rule.get("toolName", "*")
    patterns = [str(name) for name in names] if isinstance(names, list) else [str(names)]
    spellings = [f"mcp_{server}_{tool}", *([tool] if "mcpName" in rule else [])]
    is_named = any(fnmatchcase(name, pattern) for name in spellings for pattern in patterns)
    return is_named and rule.get("mcpName", "*") in ("*", server) and "commandPrefix" not in rule


def _expand_path(text: str, home: Path) -> Path:
    """As Gemini does, for which ~ is GEMINI_CLI_HOME."""
    text = REFERENCE_PATTERN.sub(lambda match: os.environ.get(match[1]) or match[2] or "", text)
    path = Path(os.path.expandvars(text))
    return home.joinpath(*path.parts[1:]) if path.parts[:1] == ("~",) else path


def _read_policy_files(path: Path) -> Iterator[dict[str, Any]]:
    for file_path in [path] if path.is_file() else sorted(path.glob("*.toml")):
        try:
            table = tomllib.loads(file_path.read_text("utf-8-sig"))
            _validate_rules(table.get("rule", []))
        except ValueError as error:
            message = f"cannot keep this gemini policy in force: {error}"
            raise create_build_error(message, "correct the file's syntax", str(file_path)) from None
        yield table


def _validate_rules(rules: object) -> None:
    if not isinstance(rules, list) or not all(isinstance(rule, dict) for rule in rules):
        raise ValueError("each rule must be a [[rule]] table")
    if not all(isinstance(rule.get("priority", 0), int) for rule in rules):
        raise ValueError("a rule's priority must be an integer")
