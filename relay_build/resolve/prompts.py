"""Expands blocks and `{{super}}` in prompts, measuring each prompt before allocating it."""

from __future__ import annotations

import re

from relay_build.core.diagnostics import DiagnosticCollector
from relay_build.core.pool import AGENT_ID_PLACEHOLDER, BLOCK_REFERENCE, PARENT_PROMPT_NAME
from relay_build.core.yaml_node import YamlNode

# Stands for the agent's id in a parent's expanded prompt. No input contains a lone surrogate.
AGENT_ID_MARKER = "\ud800"


class PromptTemplate:
    """A prompt, with the blocks in scope where it was written. Agents that inherit it share it."""

    def __init__(
        self,
        text: str,
        blocks: dict[str, str],
        fixed_bytes: int,
        id_count: int = 0,
        parent: PromptTemplate | None = None,
    ) -> None:
        self.text = text
        self.blocks = blocks
        self.fixed_bytes = fixed_bytes  # of the expanded prompt, without agent ids
        self.id_count = id_count
        self.parent = parent  # set only if `text` inserts it
        self._marked_text: str | None = None

    def measure_size(self, agent_id: str) -> int:
        return self.fixed_bytes + self.id_count * len(agent_id)

    def expand_text(self, agent_id: str) -> str:
        if not self.blocks and not self.parent:
            return self.text
        parent_text = self.parent._get_marked_text() if self.parent else None

        def replace_reference(match: re.Match[str]) -> str:
            if parent_text is not None and match[1] == PARENT_PROMPT_NAME:
                return parent_text.removesuffix("\n").replace(AGENT_ID_MARKER, agent_id)
            return self.blocks.get(match[1], match[0]).replace(AGENT_ID_PLACEHOLDER, agent_id)

        return BLOCK_REFERENCE.sub(replace_reference, self.text)

    def _get_marked_text(self) -> str:
        pending = []  # iterative: a chain may have thousands of prompts
        template: PromptTemplate | None = self
        while template and template._marked_text is None:
            pending.append(template)
            template = template.parent
        for template in reversed(pending):
            template._marked_text = template.expand_text(AGENT_ID_MARKER)
        return self._marked_text or ""


EMPTY_PROMPT = PromptTemplate("", {}, 0)


class PromptCompiler:
    """Creates the templates of one pool or session, and reports their unknown blocks."""

    def __init__(
        self,
        blocks: dict[str, str],
        block_sizes: dict[str, tuple[int, int]],
        diagnostics: DiagnosticCollector,
    ) -> None:
        self.blocks = blocks
        self.block_sizes = block_sizes  # `fixed_bytes` and `id_count`
        self.diagnostics = diagnostics
        self._measurements: dict[tuple[YamlNode, bool], tuple[int, int, int]] = {}

    def compile_prompt(self, node: YamlNode, parent: PromptTemplate | None) -> PromptTemplate:
        """`parent` is None for an agent without `extends`."""
        key = node, parent is not None
        if key not in self._measurements:
            self._measurements[key] = self._measure_text(*key)
        fixed_bytes, id_count, parent_count = self._measurements[key]
        if not parent or not parent_count:
            return PromptTemplate(str(node.value), self.blocks, fixed_bytes, id_count)
        fixed_bytes += parent_count * parent.fixed_bytes
        id_count += parent_count * parent.id_count
        return PromptTemplate(str(node.value), self.blocks, fixed_bytes, id_count, parent)

    def _measure_text(self, node: YamlNode, has_parent: bool) -> tuple[int, int, int]:
        """The bytes without ids and the parent's prompt, and the number of each of those."""
        text = str(node.value)
        fixed_bytes, id_count, parent_count = len(text.encode()), 0, 0
        unknown_names = set()
        for match in BLOCK_REFERENCE.finditer(text) if self.blocks or has_parent else ():
            if block_size := self.block_sizes.get(match[1]):
                fixed_bytes += block_size[0] - len(match[0])
                id_count += block_size[1]
            elif has_parent and match[1] == PARENT_PROMPT_NAME:
                fixed_bytes -= len(match[0])
                parent_count += 1
            elif self.blocks and match[1] not in unknown_names:
                unknown_names.add(match[1])
                self._report_unknown_block(node, match)
        return fixed_bytes, id_count, parent_count

    def _report_unknown_block(self, node: YamlNode, match: re.Match[str]) -> None:
        if match[1] == PARENT_PROMPT_NAME:
            hint = f"{match[0]} is the parent's prompt only in an agent with `extends`."
        else:
            hint = self.diagnostics.suggest_spelling(match[1], self.blocks)
        hint += f" To keep {match[0]} as text, put it in a block: blocks are not expanded again"
        message = f"no shared block is named '{match[1]}'"
        self.diagnostics.add_error(node.find_text(match[0]), message, hint.lstrip())


def create_prompt_compiler(
    block_nodes: dict[str, YamlNode], diagnostics: DiagnosticCollector
) -> PromptCompiler:
    blocks = {name: str(node.value) for name, node in block_nodes.items()}
    return PromptCompiler(blocks, {n: _measure_block(b) for n, b in blocks.items()}, diagnostics)


def _measure_block(block: str) -> tuple[int, int]:
    id_count = block.count(AGENT_ID_PLACEHOLDER)
    return len(block.encode()) - id_count * len(AGENT_ID_PLACEHOLDER), id_count
