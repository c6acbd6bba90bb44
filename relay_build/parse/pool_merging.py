"""Merges the files of a pool. A file overrides only the files that it includes."""

from collections.abc import Sequence
from typing import NamedTuple

from relay_build.core.diagnostics import DiagnosticCollector
from relay_build.core.fields import ParsedFields
from relay_build.core.pool import POOL_DEFAULT_KEYS, AgentDeclaration
from relay_build.core.yaml_node import YamlNode
from relay_build.parse.pool_file import PoolFile, is_disabled


class IncludedFile(NamedTuple):
    """A node of the include graph."""

    content: PoolFile
    post_order_index: int
    descendants: int  # bit N is set if it includes the file with index N, directly or not

    def includes_file(self, other: "IncludedFile") -> bool:
        return bool(self.descendants >> other.post_order_index & 1)


def merge_agents(
    files: Sequence[IncludedFile], diagnostics: DiagnosticCollector
) -> dict[str, AgentDeclaration]:
    """The outermost declaration of each agent, disabled ones too. `files` is in post-order."""
    agents: dict[str, AgentDeclaration] = {}
    owners: dict[str, IncludedFile] = {}
    for file in files:
        for agent_id, declaration in file.content.agents.items():
            if (previous := agents.get(agent_id)) is None:
                agents[agent_id] = declaration
            elif not file.includes_file(owners[agent_id]) or not _is_override(declaration):
                message = f"agent '{agent_id}' is also declared at {previous.key}"
                hint = (
                    f"rename one, or override it with `{agent_id}: {{extends: {agent_id}}}` "
                    "in a file that includes the other"
                )
                diagnostics.add_error(declaration.key, message, hint)
                continue
            elif is_disabled(previous) and not is_disabled(declaration):
                message = f"cannot override '{agent_id}', which is disabled at {previous.key}"
                diagnostics.add_error(declaration.key, message, "remove this override")
            else:
                agents[agent_id] = AgentDeclaration(declaration.key, declaration.fields, previous)
            owners[agent_id] = file
    return agents


def merge_blocks(
    files: Sequence[IncludedFile], diagnostics: DiagnosticCollector
) -> dict[str, YamlNode]:
    owners = {name: file for file in files for name in file.content.blocks}
    blocks = {name: owner.content.blocks[name] for name, owner in owners.items()}
    for file in files:
        for name, node in file.content.blocks.items():
            if owners[name] is not file and not owners[name].includes_file(file):
                message = f"block '{name}' is also defined at {node}"
                hint = "rename one, or define it in a file that includes both"
                diagnostics.add_error(blocks[name], message, hint)
    return blocks


def merge_top_level_fields(
    files: Sequence[IncludedFile], diagnostics: DiagnosticCollector
) -> ParsedFields:
    """The root file's fields, with the outermost value of each pool-wide default."""
    fields = dict(files[-1].content.fields)
    for name in POOL_DEFAULT_KEYS:
        setters = [
            (file, field)
            for file in files
            if (field := file.content.fields.get(name)) and field.value is not None
        ]
        if setters:
            owner, fields[name] = setters.pop()
        for file, field in setters:
            if field.value != fields[name].value and not owner.includes_file(file):
                message = f"`{name}` has another value at {field.key}"
                hint = "set it in a file that includes both, or on each agent"
                diagnostics.add_error(fields[name].key, message, hint)
    return fields


def report_case_collisions(
    agents: dict[str, AgentDeclaration], diagnostics: DiagnosticCollector
) -> None:
    keys_by_lowercase_id: dict[str, YamlNode] = {}
    for agent_id, declaration in agents.items():
        key = declaration.key
        if (first := keys_by_lowercase_id.setdefault(agent_id.lower(), key)) is not key:
            location = f"line {first.line}" if first.source is key.source else first
            message = f"'{agent_id}' and '{first.value}' ({location}) differ only in case"
            diagnostics.add_error(key, message, "rename one: on macOS they would share a directory")


def _is_override(declaration: AgentDeclaration) -> bool:
    extends = (declaration.fields or {}).get("extends")
    return is_disabled(declaration) or bool(extends and extends.value == declaration.key.value)
