"""Ranks agents for a task by the words that they share with it."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from relay_build.core.model import Agent

_HANGUL = "\uac00-\ud7a3"
_UNSPACED = "\u3040-\u30ff\u4e00-\u9fff"  # Japanese and Chinese
# A change of script ends a word, so that "API를" contains "api".
_WORD = re.compile(rf"[{_HANGUL}]+|[{_UNSPACED}]+|[^\W_{_HANGUL}{_UNSPACED}]+[+#]*")
_PARTICLES = re.compile(
    "(들)?(에서|에게|으로|부터|까지|처럼|이랑|하고|하는|하기|합니다|해줘|해주세요|[을를이가은는의에와과로도만랑한할])"
    "?[는도의]?"
)
_STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        "a an and are as at be by can do for from how i in into is it its me my of on or our please"
        " that the their this to us use we what when who with you your 및 등 위한 대한 것 수 좀",
    )
)


@dataclass(frozen=True)
class AgentMatch:
    agent: Agent
    matched_words: dict[str, list[str]]  # by field


def rank_agents(task: str, agents: Iterable[Agent]) -> list[AgentMatch]:
    """The agents that match, best first: by tags, then by name, then by description."""
    task_stems = {stem for word in _split_words(task) for stem in _list_stems(word)}
    unspaced_text = " ".join(re.findall(f"[{_UNSPACED}]+", unicodedata.normalize("NFKC", task)))

    @cache
    def is_in_task(word: str) -> bool:
        shares_stem = not task_stems.isdisjoint(_list_stems(word))
        return shares_stem or (len(word) > 1 and word in unspaced_text)

    def find_matching_words(text: str) -> list[str]:
        words = dict.fromkeys(_split_words(text))
        return [word for word in words if word not in _STOP_WORDS and is_in_task(word)]

    def is_matching_tag(tag: str) -> bool:
        return bool(words := _split_words(tag)) and all(map(is_in_task, words))

    ranked = []
    for agent in agents:
        matches = {
            "tags": list(filter(is_matching_tag, agent.tags)),
            "name": find_matching_words(f"{agent.id} {agent.name}"),
            "description": find_matching_words(agent.description or ""),
        }
        if matched_words := {field: words for field, words in matches.items() if words}:
            sort_key = [-len(words) for words in matches.values()]
            ranked.append((sort_key, agent.id, AgentMatch(agent, matched_words)))
    return [match for _, _, match in sorted(ranked)]


def _split_words(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


def _list_stems(word: str) -> set[str]:
    """`word`, and its candidate stems without a Korean particle or an English suffix."""
    if word.isascii():
        stem = re.sub(r"(?<=\w{3})(ing|ers?|ed|es|(?<!s)s|e)$", "", re.sub("ies$", "y", word))
        return {word, stem, re.sub(r"(?<=\w{2})(\w)\1$", r"\1", stem)}
    lengths = range(max(1, len(word) - 6), len(word))
    return {word, *(word[:length] for length in lengths if _PARTICLES.fullmatch(word, length))}
