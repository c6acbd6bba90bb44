"""Classifies the name of a variable, a header or an option by what its value is likely to be."""

import re
from enum import Enum, auto


class NameKind(Enum):
    NEUTRAL = auto()
    RELATED = auto()  # mentions a credential, as in SESSION or KEY_ROTATION
    SELECTOR = auto()  # a credential, or the choice of a mechanism or a field: AUTH, MAPS_KEY
    COOKIE = auto()
    SUFFIXED = auto()  # a credential or a quantity: TOKEN_GITHUB, TOKEN_QUOTA
    SECRET = auto()


# Each pattern applies to the result of `split_words`.
_QUALIFIER = re.compile(
    r"( (\d+|prod|production|dev|staging|test|ro|rw|old|new|backup|primary|secondary|admin"
    r"|value|string|json|base64))+$"
)
# A name such as `token_file`, `use_token` or `project_key` does not denote a credential.
_DESCRIPTIVE_NAME = re.compile(
    r"^(no|use|require|enable|disable|skip|allow|ask|max|min) "
    r"| (file|path|dir|url|uri|host|domain|region|name|user|username|type|mode|method|provider"
    r"|env|var|header|prefix|encoding|algorithm|version|model|ttl|expiry|timeout|scopes?|store"
    r"|vault|profile|root|address|symbol|audience|stdin|policy|command|length|hash|field|prompt"
    r"|backend|storage|source|format|strategy|scheme|issuer|location|manager|namespace|param"
    r"|cache|engine|mount|endpoint|server|service|org|owner|tenant|realm|chain|network|count(er)?"
    r"|limit|budget|usage|tracking|refresh|rotation|scanning|detection|validation|level|pattern"
    r"|separator|delimiter|column|case|style|ring|alias|space|pair|spec)$"
    r"|\b(public|publishable|project|space|cache|sort|partition|primary|foreign|unique|range|row"
    r"|object|s3|routing|idempotency|issue|team|board|group|index|lookup|order|tag|label|metadata"
    r"|text|content|id|name|message|state|context|flag|hot|queue|lock"
    r"|shard|dedup|config|collection|item|entity|record|search|filter|join|table|column) keys?$"
    r"|\b(key|session) id$|\b(per|input|output|context|stop|eos|bos|pad) token$"
)
_SECRET_WORD = (
    r"(secret|token|authorization|\b(pat|bearer|jwt|mnemonic|seed phrase)"
    r"|(api|access|account|admin|app|auth|encryption|license|master|private|secret|signing"
    r"|subscription) ?key(s| base)?)"
)
_NAME_PATTERNS = {
    NameKind.SECRET: re.compile(
        rf"(pass(word|wd|phrase|code)s?( \w+)?|\b(db|pg|ssh)?(pass|pwd|pw|pin)|{_SECRET_WORD})$"
    ),
    NameKind.SUFFIXED: re.compile(rf"({_SECRET_WORD}|\bkey)(?<!jwt) (?!id$)\w+$"),
    NameKind.COOKIE: re.compile(r"cookies?$"),
    NameKind.SELECTOR: re.compile(
        r"(credentials?|\b(keys?|auth|authentication|creds|salt|sessionid))$"
    ),
    NameKind.RELATED: re.compile(
        r"passw|secret|token(?!iz)|cred|cookie|sess(ion|id)|keys?\b"
        r"|\b(pass|pwd|pat|auth|sid|sig|signature|code|salt|license|login)\b"
    ),
}
_PUBLIC_WORD = re.compile(r"\b(public|publishable|client ?id|sha\d+)\b")
_RESOURCE_WORD = re.compile(
    r"\b(\w*id|ids|tenant|project|workspace|subscription|account|team"
    r"|org|organization|database|page|folder|zone|bucket|host|hostname|address|contract|arn|version"
    r"|sha\d*|md5|hash|digest|checksum|fingerprint|thumbprint|commit|rev|revision|ref|tag)s?\b"
)


def classify_name(name: str) -> NameKind:
    words = _QUALIFIER.sub("", split_words(name[-64:]))
    if _DESCRIPTIVE_NAME.search(words):
        return NameKind.NEUTRAL
    kinds = (kind for kind, pattern in _NAME_PATTERNS.items() if pattern.search(words))
    return next(kinds, NameKind.NEUTRAL)


def is_public_name(name: str) -> bool:
    return bool(_PUBLIC_WORD.search(split_words(name)))


def is_resource_name(name: str) -> bool:
    """Whether `name` denotes the id of a resource, such as a tenant or a commit."""
    words = split_words(name)
    is_related = _NAME_PATTERNS[NameKind.RELATED].search(re.sub("key id|token address", "", words))
    return bool(_RESOURCE_WORD.search(words)) and not is_related


def split_words(name: str) -> str:
    """The words of `name`, in lowercase and joined by spaces."""
    return " ".join(re.findall(r"[A-Z]?[a-z]+\d*|[A-Z]+(?![a-z])\d*|\d+", name)).lower()
