"""Selects the translation of a template for an agent's `language`."""

import re
from collections.abc import Collection
from functools import cache
from unicodedata import normalize

LOCALES_DIRECTORY = "locales"
SECTION_TEMPLATES = (
    "language.md.j2", "identity.md.j2", "teammates.md.j2", "checklists.md.j2", "validation.md.j2",
)  # fmt: skip
# Each pattern must match at the start of a normalized language. The first match wins.
BUILTIN_LOCALES = {
    "ko": r"(korean|kor?)\b|한국어|한국말|한글",
    "ja": r"(japanese|ja|jpn?)\b|日本語|にほんご",
    "zh-hant": r"(traditional-chinese|zh-(tw|hk|mo)|(zh|chinese)-(hant|traditional|taiwan))\b"
    r"|[繁正][體体]|中文-[繁正台臺]|[漢華國]語",
    "zh": r"((simplified-|mandarin-)?chinese|mandarin|zho?|chi)\b|中文|简体|[汉华]语|普通话",
}
DEFAULT_LOCALE = "en"  # the templates outside LOCALES_DIRECTORY


def select_template(name: str, language: str | None, custom_names: Collection[str]) -> str:
    """The project's translation of `name`, else its override, else the built-in translation."""
    if not language:
        return name
    locales, builtin_locale = _parse_language(language)
    for locale in locales if custom_names else ():
        for custom_name in custom_names:
            if _normalize_name(custom_name) == f"{LOCALES_DIRECTORY}/{locale}/{name}":
                return custom_name
    if builtin_locale and name in SECTION_TEMPLATES and name not in custom_names:
        return f"{LOCALES_DIRECTORY}/{builtin_locale}/{name}"
    return name


def get_builtin_locale(language: str) -> str:
    """The shortest language for which the same built-in templates are selected."""
    return _parse_language(language)[1] or DEFAULT_LOCALE


def get_overridden_name(name: str) -> str:
    """The template that `name` translates, or `name` itself if it is not in a locale."""
    parts = name.split("/")
    is_translation = len(parts) == 3 and parts[0] == LOCALES_DIRECTORY
    return parts[2] if is_translation else name


@cache
def _parse_language(language: str) -> tuple[tuple[str, ...], str | None]:
    """The directory names for `language`, most specific first, and its built-in locale."""
    full_name = _normalize_name(language)
    builtin_locale = next(
        (locale for locale, pattern in BUILTIN_LOCALES.items() if re.match(pattern, full_name)),
        None,
    )
    locales = (full_name, builtin_locale, full_name.partition("-")[0])
    return tuple(filter(None, locales)), builtin_locale


@cache
def _normalize_name(text: str) -> str:
    """Maps "pt_BR" to "pt-br", and "Chinese (Traditional)" to "chinese-traditional"."""
    words = re.sub(r"[\s_(),-]+", "-", normalize("NFKC", text).casefold())
    return words.replace("-/", "/").strip("-")
