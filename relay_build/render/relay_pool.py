"""Renders a resolved pool as a file that relay 0.20.4 loads, and resolves to the same agents."""

from collections.abc import Iterable, Mapping

from relay_build.core import relay
from relay_build.core.model import Agent
from relay_build.core.pool import (
    AGENT_ID_PLACEHOLDER,
    BLOCK_REFERENCE,
    GENERATED_NAME_KEYS,
    ResolvedPool,
)
from relay_build.core.project_paths import GENERATED_POOL_HEADER
from relay_build.core.yaml_emitter import create_text_scalar, dump_block_mapping

# relay expands every {{name}} in one pass, so a literal one gets its braces from this block.
BRACES_BLOCK = "opening_braces"


def render_relay_pool(pool: ResolvedPool) -> bytes:
    """`agents` is the last key, so that an agent that relay's skill appends is valid YAML."""
    source_blocks = {name: str(node.value) for name, node in sorted(pool.parsed.blocks.items())}
    blocks = {name: source_blocks.get(name, "") for name in relay.MANDATORY_BLOCKS}
    # relay requires each of these in every prompt, so one is empty unless every prompt has it.
    while missing := _find_missing_block(pool.agents.values(), blocks):
        blocks[missing] = ""
    field = pool.parsed.fields.get("language")
    language = field.value.strip() if field and field.value else ""
    # No generated prompt uses the other blocks, but one that relay's skill appends may.
    all_blocks = source_blocks | blocks | {BRACES_BLOCK: "{{"}
    sections: dict[str, Mapping[str, object]] = {
        "shared_blocks": {name: create_text_scalar(text) for name, text in all_blocks.items()},
        "agents": {
            agent.id: _convert_agent(agent, blocks, language) for agent in pool.agents.values()
        },
    }
    # One name on each line, so that git can merge two branches' additions.
    name_lists = {
        key: create_text_scalar("".join(f"{name}\n" for name in sections[section]))
        for section, key in GENERATED_NAME_KEYS.items()
    }
    document = {**name_lists, **({"language": language} if language else {}), **sections}
    return f"{GENERATED_POOL_HEADER}\n{dump_block_mapping(document)}".encode()


def _find_missing_block(agents: Iterable[Agent], blocks: Mapping[str, str]) -> str | None:
    for agent in agents:
        names = _split_prompt(agent, blocks)[1::2]
        if missing := [name for name, text in blocks.items() if text and name not in names]:
            return missing[0]
    return None


def _split_prompt(agent: Agent, blocks: Mapping[str, str]) -> list[str]:
    """Text at the even indexes, and between them the name of a block that occurs there."""
    parts = [agent.prompt]
    for name, block in blocks.items():
        text = block.replace(AGENT_ID_PLACEHOLDER, agent.id)
        for index in range(0, len(parts), 2):
            if text and text in parts[index]:
                before, _, after = parts[index].partition(text)
                parts[index : index + 1] = before, name, after
                break
    return parts


def _insert_references(agent: Agent, blocks: Mapping[str, str]) -> str:
    """A template that relay expands to the agent's prompt, and that names each of `blocks`."""
    text = "".join(
        _format_reference(part)
        if index % 2
        else BLOCK_REFERENCE.sub(lambda match: _format_reference(BRACES_BLOCK) + match[0][2:], part)
        for index, part in enumerate(_split_prompt(agent, blocks))
    )
    references = "".join(_format_reference(name) for name, block in blocks.items() if not block)
    body = text.removesuffix("\n")
    return body + references + text[len(body) :]


def _format_reference(name: str) -> str:
    return "{{" + name + "}}"


def _convert_agent(agent: Agent, blocks: Mapping[str, str], language: str) -> dict[str, object]:
    optional_fields = {
        "description": agent.description,
        "tags": agent.tags or None,
        "language": None if (agent.language or "") == language else agent.language or "",
        "validate_prompt": agent.validate_prompt and create_text_scalar(agent.validate_prompt),
        "review_checklist": agent.review_checklist and create_text_scalar(agent.review_checklist),
        "hooks": {name: commands for name, commands in agent.hooks.items() if commands} or None,
        # relay ignores these three; they keep their limits for anyone who builds this file.
        "mcp_tools": agent.mcp_tools or None,
        "builtin_tools": agent.builtin_tools,
        "clients": agent.clients or None,
    }
    return {
        "name": agent.name,
        "emoji": agent.emoji,
        "tools": agent.tools,
        **{name: value for name, value in optional_fields.items() if value is not None},
        "systemPrompt": create_text_scalar(_insert_references(agent, blocks)),
    }
