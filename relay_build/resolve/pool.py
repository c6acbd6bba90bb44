"""Resolves every agent of a pool or a session file."""

from relay_build.core.diagnostics import DiagnosticCollector
from relay_build.core.fields import ParsedFields
from relay_build.core.model import HOOK_NAMES, Agent
from relay_build.core.pool import POOL_DEFAULT_KEYS, REQUIRED_AGENT_KEYS, ParsedPool, ResolvedPool
from relay_build.core.yaml_node import YamlNode
from relay_build.resolve.inheritance import InheritanceResolver, select_set_fields
from relay_build.resolve.prompts import create_prompt_compiler
from relay_build.resolve.session_gains import report_session_gains

NO_HOOKS: dict[str, tuple[str, ...]] = dict.fromkeys(HOOK_NAMES, ())


def resolve_pool(
    parsed: ParsedPool, diagnostics: DiagnosticCollector, base_pool: ResolvedPool | None = None
) -> ResolvedPool:
    """Resolves a pool or, with `base_pool`, a session file."""
    base = base_pool.parsed if base_pool else parsed
    top_level = select_set_fields(base.fields) | select_set_fields(parsed.fields)
    defaults = {key: top_level[key] for key in POOL_DEFAULT_KEYS if key in top_level}
    # As in relay, a session's blocks do not apply to the prompts that it inherits from the pool.
    compiler = create_prompt_compiler(base.blocks | parsed.blocks, diagnostics)
    resolver = InheritanceResolver(parsed, diagnostics, base_pool, defaults, compiler)
    inherited = resolver.resolve_agents()

    agents, required_keys = {}, set(REQUIRED_AGENT_KEYS)
    for agent_id, fields in sorted(inherited.items()):
        fields = defaults | select_set_fields(fields or {})
        if fields.keys() >= required_keys:
            agents[agent_id] = _create_agent(agent_id, parsed.agents[agent_id].key, fields)
    if base_pool:
        report_session_gains(agents, base_pool.agents, diagnostics)
    return ResolvedPool(parsed, inherited, agents)


def _create_agent(agent_id: str, key: YamlNode, fields: ParsedFields) -> Agent:
    values = {name: field.value for name, field in fields.items()}
    origins = {name: field.key.get_location() for name, field in fields.items()}
    origins["id"] = key.get_location()
    return Agent(
        id=agent_id,
        name=values["name"],
        emoji=values["emoji"],
        description=values.get("description"),
        tags=values.get("tags", ()),
        language=values.get("language", "").strip() or None,
        extends=values.get("extends") or None,
        validate_prompt=values.get("validate_prompt") or None,
        review_checklist=values.get("review_checklist") or None,
        hooks=NO_HOOKS | values["hooks"] if "hooks" in values else NO_HOOKS,
        tools=values["tools"],
        mcp_tools=values.get("mcp_tools", {}),
        builtin_tools=values.get("builtin_tools"),
        clients=values.get("clients", {}),
        prompt=values["systemPrompt"].expand_text(agent_id),
        origins=origins,
    )
