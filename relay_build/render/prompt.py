"""Assembles an agent's system prompt from its own text and the template sections."""

from collections.abc import Iterable, Mapping
from typing import Any, TypedDict

from relay_build.bundle_format.documents import create_agent_document
from relay_build.core import limits
from relay_build.core.model import Agent
from relay_build.core.pool import create_expansion_error
from relay_build.render.locales import get_builtin_locale, select_template
from relay_build.render.templates import TemplateRenderer

MAIN_TEMPLATE = "system-prompt.md.j2"
DELIMITER = "\0"  # a placeholder is a name between two of these
PROMPT_PLACEHOLDER = "\0prompt\0"


class TeamMember(TypedDict):
    id: str
    name: str
    emoji: str
    description: str
    review_checklist: str


Team = tuple[TeamMember, ...]


def create_team(agents: Iterable[Agent]) -> Team:
    """The `team` variable of a session's prompts. A pool's prompts get an empty team."""
    team: list[TeamMember] = []
    checklists: set[str] = set()
    team_size = 0
    for agent in agents:
        member = TeamMember(
            id=agent.id,
            name=_join_lines(agent.name),
            emoji=agent.emoji,
            description=_join_lines(agent.description or ""),
            review_checklist=(agent.review_checklist or "").rstrip(),
        )
        team.append(member)
        team_size += len(agent.id) + len(member["name"]) + len(member["description"])
        if member["review_checklist"] not in checklists:
            checklists.add(member["review_checklist"])
            team_size += len(member["review_checklist"])
        # Every prompt may repeat the whole team.
        if team_size * len(team) > limits.MAX_EXPANDED_BYTES:
            raise create_expansion_error(agent.origins["id"])
    return tuple(team)


def render_system_prompt(agent: Agent, templates: TemplateRenderer, team: Team = ()) -> str:
    """A value that the built-in templates only insert is rendered as a placeholder first.

    So one memoized text serves every edit of that value.
    """
    prompt, language = agent.prompt.removesuffix("\n"), agent.language
    if prompt and not templates.custom and not team:
        locale, criteria = language and get_builtin_locale(language), agent.validate_prompt
        text = render_generic_prompt(templates, locale, bool(agent.tools), bool(criteria))
        return _replace_placeholders(
            text, id=agent.id, language=language, prompt=prompt, criteria=criteria
        )

    name, document = (agent.id, bool(team)), {**create_agent_document(agent), "tools": agent.tools}
    main_template = select_template(MAIN_TEMPLATE, language, templates.custom)
    if prompt and main_template not in templates.custom:
        text = _render_prompt(templates, name, language, document, team, PROMPT_PLACEHOLDER)
        if text.count(DELIMITER) == 2:  # else another field contains one
            return _replace_placeholders(text, prompt=prompt)
    return _render_prompt(templates, name, language, document, team, prompt) + "\n"


def render_generic_prompt(
    templates: TemplateRenderer, locale: str | None, has_tools: bool, has_validation: bool
) -> str:
    """The built-in templates' text for every agent of a pool that has these sections."""
    document = {
        "id": "\0id\0",
        "language": locale and "\0language\0",
        "tools": ["\0tool\0"] if has_tools else [],
        "validate_prompt": "\0criteria\0" if has_validation else None,
    }
    name = locale, has_tools, has_validation
    return _render_prompt(templates, name, locale, document, (), PROMPT_PLACEHOLDER)


def _replace_placeholders(text: str, **values: str | None) -> str:
    parts = text.split(DELIMITER)
    parts[1::2] = [values[name] or "" for name in parts[1::2]]
    return "".join(parts).rstrip("\n") + "\n"


def _render_prompt(
    templates: TemplateRenderer,
    memo_name: object,
    language: str | None,
    agent: Mapping[str, Any],
    team: Team,
    prompt: str,
) -> str:
    def render_section(section: str, condition: object, **values: Any) -> str:
        if not condition:
            return ""
        name = select_template(f"{section}.md.j2", language, templates.custom)
        return templates.render_template(name, agent=agent, team=team, **values)

    def render_sections() -> str:
        is_reviewer = "submit_review" in agent["tools"]
        checklists = _group_checklists(agent["id"], team) if is_reviewer else []
        return render_section(
            "system-prompt",
            True,
            language=render_section("language", language),
            prompt=prompt,
            identity=render_section("identity", agent["tools"]),
            teammates=render_section("teammates", agent["tools"] and len(team) > 1),
            checklists=render_section("checklists", checklists, checklists=checklists),
            validation=render_section("validation", agent["validate_prompt"]),
        )

    return templates.render_memoized(memo_name, (language, agent, team, prompt), render_sections)


def _group_checklists(reviewer_id: str, team: Team) -> list[dict[str, object]]:
    """Each distinct checklist of the reviewer's teammates, with the ids that it applies to."""
    ids_by_text: dict[str, list[str]] = {}
    for member in team:
        if member["review_checklist"] and member["id"] != reviewer_id:
            ids_by_text.setdefault(member["review_checklist"], []).append(member["id"])
    return [{"ids": ids, "text": text} for text, ids in ids_by_text.items()]


def _join_lines(text: str) -> str:
    """A line break would end the Markdown list item that contains `text`."""
    return " ".join(text.split())
