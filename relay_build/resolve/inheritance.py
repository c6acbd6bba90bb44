"""Resolves each agent's fields along its `extends` chain, and enforces the size limits."""

from relay_build.core import limits
from relay_build.core.diagnostics import DiagnosticCollector
from relay_build.core.fields import INVALID_VALUE, ParsedField, ParsedFields
from relay_build.core.pool import (
    REQUIRED_AGENT_KEYS,
    AgentDeclaration,
    ParsedPool,
    ResolvedPool,
    create_expansion_error,
)
from relay_build.resolve.merging import get_field_value, merge_fields
from relay_build.resolve.prompts import EMPTY_PROMPT, PromptCompiler


def select_set_fields(fields: ParsedFields) -> ParsedFields:
    """The fields that are neither null nor invalid."""
    return {k: f for k, f in fields.items() if f.value is not None and f.value is not INVALID_VALUE}


class InheritanceResolver:
    """In the resolved fields, the value of `systemPrompt` is a PromptTemplate."""

    def __init__(
        self,
        parsed: ParsedPool,
        diagnostics: DiagnosticCollector,
        base_pool: ResolvedPool | None,
        defaults: ParsedFields,
        prompt_compiler: PromptCompiler,
    ) -> None:
        self.parsed = parsed
        self.diagnostics = diagnostics
        self.base_pool = base_pool
        self.defaults = defaults
        self.prompt_compiler = prompt_compiler
        self.resolved: dict[str, ParsedFields | None] = {}
        self.total_size = 0

    def resolve_agents(self) -> dict[str, ParsedFields | None]:
        for start_id in self.parsed.agents:
            chain: dict[str, None] = {}  # iterative: a chain may have thousands of agents
            current: str | None = start_id
            while current is not None and current not in self.resolved and current not in chain:
                chain[current] = None
                current = self._get_local_parent(current)
            if current in chain:
                self._report_cycle(list(chain)[list(chain).index(current) :])
                self.resolved.update(chain)
                continue
            for agent_id in reversed(chain):
                self.resolved[agent_id] = self._resolve_agent(
                    agent_id, self.parsed.agents[agent_id]
                )
        return self.resolved

    def _get_extends_field(self, agent_id: str) -> ParsedField | None:
        """The `extends` of the declaration that overrides no other."""
        declaration = self.parsed.agents[agent_id]
        while declaration.overridden:
            declaration = declaration.overridden
        extends = (declaration.fields or {}).get("extends")
        return extends if extends and extends.value else None

    def _get_local_parent(self, agent_id: str) -> str | None:
        """The parent's id, unless the parent is in the base pool or missing."""
        extends = self._get_extends_field(agent_id)
        if not extends or extends.value not in self.parsed.agents:
            return None
        return None if self.base_pool and extends.value == agent_id else str(extends.value)

    def _report_cycle(self, cycle: list[str]) -> None:
        chain = " -> ".join([*cycle[:10], *(["..."] if cycle[10:] else []), cycle[0]])
        extends = self._get_extends_field(cycle[0])
        assert extends
        hint = "remove `extends` from one agent in the cycle"
        if len(cycle) == 1:
            hint = f"remove `extends`, or include the file whose '{cycle[0]}' this overrides"
        self.diagnostics.add_error(extends.node, f"circular `extends`: {chain}", hint)

    def _resolve_agent(self, agent_id: str, declaration: AgentDeclaration) -> ParsedFields | None:
        """None if the agent or an ancestor has an error that leaves nothing to inherit."""
        key, declared = declaration.key, declaration.fields
        if declared is None:
            return None
        if declaration.overridden:
            overridden = self._resolve_agent(agent_id, declaration.overridden)
            declared = {name: value for name, value in declared.items() if name != "extends"}
            return overridden and self._apply_fields(agent_id, declaration, declared, overridden)
        extends = self._get_extends_field(agent_id)
        missing = [] if extends else [key for key in REQUIRED_AGENT_KEYS if key not in declared]
        if not extends and self.base_pool and (missing or agent_id in self.base_pool.inherited):
            extends = ParsedField(agent_id, key, key)
            declared = declared | {"extends": extends}
        if not extends:
            if missing:
                hint = "add the missing keys, or inherit them with `extends`"
                message = f"agent '{agent_id}' has no {', '.join(missing)}"
                self.diagnostics.add_error(key, message, hint)
            return self._apply_fields(agent_id, declaration, declared, None)
        if extends.value is INVALID_VALUE:
            return None
        local_parent = self._get_local_parent(agent_id)
        parent = self.resolved[local_parent] if local_parent else self._get_base_fields(extends)
        if parent is None:
            return None
        return self._apply_fields(agent_id, declaration, declared, parent)

    def _apply_fields(
        self,
        agent_id: str,
        declaration: AgentDeclaration,
        declared: ParsedFields,
        parent: ParsedFields | None,
    ) -> ParsedFields:
        for name in REQUIRED_AGENT_KEYS:
            if name in declared and declared[name].value in (None, ""):
                hint = "write `tools: []` for none" if name == "tools" else "every agent needs one"
                self.diagnostics.add_error(declared[name].key, f"`{name}` is empty", hint)
        fields = merge_fields(parent, declared, self.diagnostics)
        if get_field_value(declared, "systemPrompt") is not None:
            _, key, node = declared["systemPrompt"]
            parent_prompt = get_field_value(parent, "systemPrompt") or EMPTY_PROMPT
            template = self.prompt_compiler.compile_prompt(
                node, None if parent is None else parent_prompt
            )
            fields["systemPrompt"] = ParsedField(template, key, node)
        self.total_size += self._measure_agent(agent_id, fields)
        if self.total_size > limits.MAX_EXPANDED_BYTES:
            raise create_expansion_error(declaration.key)
        return fields

    def _measure_agent(self, agent_id: str, fields: ParsedFields) -> int:
        """The expanded size in bytes. Reports and invalidates a prompt over the limit."""
        size = sum([entry.node.size for entry in (self.defaults | fields).values()])
        if template := get_field_value(fields, "systemPrompt"):
            prompt_size = template.measure_size(agent_id)
            size += max(0, prompt_size - len(template.text))
            if prompt_size > limits.MAX_PROMPT_BYTES:
                limit = limits.MAX_PROMPT_BYTES >> 20
                message = f"the expanded prompt exceeds the limit of {limit} MiB"
                hint = "move reference text into files that the agent reads"
                self.diagnostics.add_error(fields["systemPrompt"].key, message, hint)
                fields["systemPrompt"] = fields["systemPrompt"]._replace(value=INVALID_VALUE)
                return 0
        return size

    def _get_base_fields(self, extends: ParsedField) -> ParsedFields | None:
        parent_id, base_pool = extends.value, self.base_pool
        if base_pool and parent_id in base_pool.inherited:
            fields = base_pool.inherited[parent_id]
            if fields and "language" in select_set_fields(self.parsed.fields):
                return {key: entry for key, entry in fields.items() if key != "language"}
            return fields
        base = base_pool.parsed if base_pool else self.parsed
        if parent_id in self.parsed.disabled or parent_id in base.disabled:
            message = f"cannot extend '{parent_id}', which is disabled"
            hint = "enable it, or share its fields through a YAML anchor under an `x-` key"
        else:
            message = f"there is no agent '{parent_id}' to extend"
            hint = self.diagnostics.suggest_spelling(parent_id, base.agents)
            hint = hint or "extend a declared agent, or set every required key"
        self.diagnostics.add_error(extends.node, message, hint)
        return None
