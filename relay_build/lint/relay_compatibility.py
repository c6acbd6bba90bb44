"""Rules about how relay 0.20.4 reads a file that builds here."""

import re
from collections.abc import Iterator

from relay_build.core import relay
from relay_build.core.fields import ParsedFields
from relay_build.core.list_edits import ListEdit
from relay_build.core.pool import (
    AGENT_ID_PLACEHOLDER,
    BLOCK_REFERENCE,
    PARENT_PROMPT_NAME,
    REQUIRED_AGENT_KEYS,
    ParsedPool,
)
from relay_build.core.project_paths import SOURCE_POOL_FILE
from relay_build.core.yaml_node import TextNode, YamlNode
from relay_build.lint.prompts import RuleResults
from relay_build.pipeline.loader import LoadedProject

# Unquoted, relay's YAML parser reads these as numbers, booleans, null or dates.
_NON_STRING_SCALAR = re.compile(
    r"[-+]?(0x[\da-fA-F_]+|0o[0-7_]+|0b[01_]+|(\d[\d_]*(\.[\d_]*)?|\.[\d_]+)([eE][-+]?\d+)?)"
    r"|[-+]?\.(inf|Inf|INF|nan|NaN|NAN)|true|True|TRUE|false|False|FALSE|null|Null|NULL"
    r"|\d{4}-\d\d-\d\d([Tt ]\d\d?:.*)?"
)
_UNCHANGED_AS_KEY = re.compile(r"0|-?[1-9]\d{0,14}|true|false|null")
_STRING_KEYS = {"name", "emoji", "description", "tags", "language", "systemPrompt"}


def find_relay_load_errors(loaded: LoadedProject) -> RuleResults:
    is_pool, parsed = not loaded.session, loaded.team.parsed
    if not _is_read_by_relay(loaded):
        return
    if results := list(_find_composition_syntax(loaded)):
        yield from results  # the checks below assume relay's own syntax
        return
    blocks_field = parsed.fields.get("shared_blocks")
    # relay resolves the agents without `extends` first, and the others in declaration order.
    resolved_ids = {n for n, a in parsed.agents.items() if not _get_string(a.fields, "extends")}
    for name in _sort_in_relay_order(parsed):
        key, fields = parsed.agents[name].key, parsed.agents[name].fields or {}
        parent = _get_string(fields, "extends")
        if is_disabled_in_relay(fields):
            resolved_ids.discard(name)
            continue
        if parent and parent not in resolved_ids and (is_pool or parent not in loaded.pool.agents):
            yield fields["extends"].key, name, f"relay has not loaded '{parent}' yet: move it up"
        resolved_ids.add(name)
        hooks = fields["hooks"].node.value if "hooks" in fields else None
        for _, node in hooks.values() if isinstance(hooks, dict) else ():
            if any(item.is_null or _is_non_string(item) for item in _list_items(node)):
                yield node, name, "relay accepts only a string, or a list of strings, as a hook"
        prompt = _get_string(fields, "systemPrompt")
        if blocks_field and blocks_field.value is not None:
            for block in sorted(set(BLOCK_REFERENCE.findall(prompt)).difference(parsed.blocks)):
                yield key, name, f"relay finds no block '{block}' in this file"
        if parent:
            continue
        if missing := [k for k in REQUIRED_AGENT_KEYS if k not in fields and k != "systemPrompt"]:
            yield key, name, f"without `extends`, relay needs {', '.join(missing)} here"
        references = [f"{{{{{block}}}}}" for block in relay.MANDATORY_BLOCKS]
        if is_pool and (missing := [text for text in references if text not in prompt]):
            yield (
                fields["systemPrompt"].key,
                name,
                f"relay needs {', '.join(missing)} in its prompt",
            )
        if tools := fields.get("tools"):
            if isinstance(tools.node.value, str):
                yield tools.key, name, "relay needs `tools` as a list"
            for tool in sorted(set(tools.value).difference(relay.TOOLS)):
                yield tools.key, name, f"relay 0.20.4 has no tool {tool}"


def find_relay_differences(loaded: LoadedProject) -> RuleResults:
    team, parsed = loaded.team, loaded.team.parsed
    if not _is_read_by_relay(loaded) or any(_find_composition_syntax(loaded)):
        return
    blocks = loaded.pool.parsed.blocks | parsed.blocks
    blocks_with_id = {n for n, node in blocks.items() if AGENT_ID_PLACEHOLDER in str(node.value)}
    default = parsed.fields.get("language")
    if default and _is_non_string(default.node):
        yield default.node, "pool", f"relay does not read {default.value} as a string: quote it"
    for name, declaration in parsed.agents.items():
        key, fields, agent = declaration.key, declaration.fields or {}, team.agents[name]
        if is_disabled_in_relay(fields):
            yield (
                fields["disabled"].key,
                name,
                "relay reads this as disabled: write `false`, unquoted",
            )
        for node in _find_non_string_scalars(key, fields):
            yield node, name, f"relay does not read {node.value} as a string: quote it"
        for list_key in ("tags", "tools") if agent.extends else ("tags",):
            field = fields.get(list_key)
            if field and field.value and isinstance(field.node.value, str):
                yield field.key, name, f"relay does not split `{list_key}` at commas: use a list"
        if agent.language and agent.prompt.startswith("## Language"):
            message = "relay adds no language directive to a prompt that opens '## Language'"
            yield agent.origins["systemPrompt"], name, message
        if not agent.extends:
            continue
        if not _get_string(fields, "extends"):
            yield key, name, "without `extends`, relay takes only the prompt from the pool's agent"
        if "language" not in fields and default and default.value not in (None, "", agent.language):
            yield (
                agent.origins["language"],
                name,
                f"relay gives it {default.value}, not its ancestor's language",
            )
        for null_key in ("hooks", "review_checklist"):
            if null_key in fields and fields[null_key].value is None:
                parent = team.agents.get(agent.extends) or loaded.pool.agents[agent.extends]
                if parent.to_document()[null_key] != agent.to_document()[null_key]:
                    yield fields[null_key].key, name, f"relay inherits `{null_key}` despite null"
        used_blocks = set(
            BLOCK_REFERENCE.findall(str((team.inherited[name] or {})["systemPrompt"].node.value))
        )
        if "systemPrompt" not in fields and agent.extends != name and used_blocks & blocks_with_id:
            message = f"relay replaces {AGENT_ID_PLACEHOLDER} in its inherited prompt"
            yield agent.origins["systemPrompt"], name, f"{message} with its ancestor's id"
        if "systemPrompt" in fields and used_blocks & blocks.keys() and not parsed.blocks:
            yield key, name, "relay does not expand the pool's blocks in a session's prompt"


def _is_read_by_relay(loaded: LoadedProject) -> bool:
    return bool(loaded.session) or not loaded.project.has_source_pool


def _find_composition_syntax(loaded: LoadedProject) -> RuleResults:
    parsed = loaded.team.parsed
    advice = f"rename the file to {SOURCE_POOL_FILE}, and run `relay-build install --target relay`"
    suffix = "" if loaded.session else f": {advice}"
    if "include" in parsed.fields:
        yield parsed.fields["include"].key, "pool", f"relay has no `include`{suffix}"
        return
    for name, declaration in parsed.agents.items():
        fields = declaration.fields or {}
        prompt = fields.get("systemPrompt")
        if prompt and isinstance(prompt.node, TextNode):
            yield declaration.key, name, f"relay has no `systemPromptFile`{suffix}"
        elif (
            _get_string(fields, "extends")
            and PARENT_PROMPT_NAME not in parsed.blocks
            and PARENT_PROMPT_NAME in BLOCK_REFERENCE.findall(_get_string(fields, "systemPrompt"))
        ):
            yield fields["systemPrompt"].key, name, f"relay has no {{{{super}}}}{suffix}"
        for key in fields.keys() & {"tools", "tags"}:  # relay ignores the other lists
            if isinstance(fields[key].value, ListEdit):
                yield fields[key].key, name, f"relay has no `add` or `remove` in `{key}`{suffix}"


def is_disabled_in_relay(fields: ParsedFields) -> bool:
    field = fields.get("disabled")
    return bool(field and not field.node.is_null and not _is_non_string(field.node))


def _get_string(fields: ParsedFields | None, key: str) -> str:
    return (fields and key in fields and fields[key].value) or ""


def _sort_in_relay_order(parsed: ParsedPool) -> list[str]:
    """JavaScript lists an object's integer keys first."""

    def get_sort_key(name: str) -> tuple[bool, bool, int]:
        is_index = bool(re.fullmatch(r"0|[1-9]\d{0,8}", name))
        has_parent = bool(_get_string(parsed.agents[name].fields, "extends"))
        return has_parent, not is_index, int(name) if is_index else 0

    return sorted(parsed.agents, key=get_sort_key)


def _list_items(node: YamlNode) -> list[YamlNode]:
    return node.value if isinstance(node.value, list) else [node]


def _is_non_string(node: YamlNode) -> bool:
    value = node.value
    return isinstance(value, str) and node.is_plain and bool(_NON_STRING_SCALAR.fullmatch(value))


def _find_non_string_scalars(key: YamlNode, fields: ParsedFields) -> Iterator[YamlNode]:
    for node in [key, *([fields["extends"].node] if "extends" in fields else [])]:
        if _is_non_string(node) and not _UNCHANGED_AS_KEY.fullmatch(str(node.value)):
            yield node
    for name in fields.keys() & _STRING_KEYS:
        if fields[name].value is not None:
            yield from filter(_is_non_string, _list_items(fields[name].node))
