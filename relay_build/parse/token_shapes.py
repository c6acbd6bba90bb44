"""Recognizes generated tokens by their characters alone."""

import re
from collections.abc import Iterator
from itertools import pairwise

# Issuers' prefixes. A digit or an uppercase letter must follow, which a package name lacks.
_PREFIXED_TOKEN = re.compile(
    r"(?<![A-Za-z0-9])(?:"
    r"(?:gh[pousr]_|github_pat_|gl(?:pat|dt|rt|sa)[-_]|xox[abeprs]-|xapp-|[sr]k_(?:live|test)_|sk-"
    r"|whsec_|npm_|pypi-Ag|hf_|gsk_|pplx-|tvly-|ntn_|lin_api_|sbp_|dop_v1_|shpat_|sntry[su]_|figd_"
    r"|GOCSPX-|AIza|ATATT|ya29\.|hvs\.)(?=[\w-]{0,64}[A-Za-z0-9]{12})(?=[\w-]{0,64}[0-9A-Z])"
    r"[\w-]{16}|A[KS]IA[0-9A-Z]{16}|eyJ[\w-]{8,256}\.eyJ|PRIVATE KEY(?: BLOCK)?-----)",
    re.ASCII,
)
_HEXADECIMAL = re.compile(
    r"(?i)(?<![a-z0-9])(?:(?:0x)?[a-f0-9]{24,}|[a-f0-9]{8}(?:-[a-f0-9]{4}){3}-[a-f0-9]{12})"
    r"(?![a-z0-9])"
)
_ALPHANUMERIC = re.compile(r"[A-Za-z0-9]{16,}")
_BASE64 = re.compile(r"[\w+/-]{24,}", re.ASCII)
# For each letter, the letters that commonly follow it: 93% of the pairs in English identifiers.
_SUCCESSORS = (
    "a:bcdgiklmnprstuvy b:aeilorsuy c:acehiklorstu d:abdeilorsu e:acdefgilmnopqrstvwxy f:aefiloru "
    "g:aehilnrsu h:aeiot i:abcdefglmnoprstvz j:aeos k:aeis l:adeilostuy m:abeimopsu "
    "n:acdefgiklnostuv o:bcdfgiklmnoprstuvw p:aeiloprstuy q:u r:acdegilmnorstuy s:acehilopstuy "
    "t:acehilmoprstuy u:abceilmnprst v:aeio w:aeior x:ipt y:pst z:e"
)
_COMMON_PAIRS = {entry[0] + letter for entry in _SUCCESSORS.split() for letter in entry[2:]}


def has_prefixed_token(text: str) -> bool:
    return bool(_PREFIXED_TOKEN.search(text))


def find_random_strings(text: str) -> Iterator[re.Match[str]]:
    """Substrings that look generated: a credential, but also a digest or a resource id."""
    yield from (match for match in _HEXADECIMAL.finditer(text) if len(set(match[0])) > 6)
    text = _HEXADECIMAL.sub(lambda match: " " * len(match[0]), text)
    for pattern in (_ALPHANUMERIC, _BASE64):
        yield from (match for match in pattern.finditer(text) if is_random(match[0]))


def is_random(text: str) -> bool:
    """Whether few adjacent characters are a pair that words, camelCase or numbers contain."""
    pairs = [a + b for a, b in pairwise(text) if a.isalnum() and b.isalnum()]
    if len(set(pairs)) < 9:
        return False
    # In camelCase, a pair that ends with an uppercase letter is rare.
    is_camel_case = text.isalnum() and not text.isupper()

    def is_usual_case(pair: str) -> bool:
        return pair[1].islower() or (pair.isupper() and not is_camel_case)

    common_count = sum(
        pair.isdigit() or (pair.lower() in _COMMON_PAIRS and is_usual_case(pair)) for pair in pairs
    )
    # Abbreviations have uncommon pairs too, but they have separators, or fewer character classes.
    is_mixed = all(re.search(pattern, text) for pattern in ("[a-z]", "[A-Z]", "[0-9]"))
    threshold = (0.5 if text.isalnum() else 0.35) + (0.1 if is_mixed else 0)
    return common_count < threshold * len(pairs)


def is_hexadecimal(text: str) -> bool:
    """True for a UUID too."""
    return bool(_HEXADECIMAL.fullmatch(text))
