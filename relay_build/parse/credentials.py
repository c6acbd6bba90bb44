"""Finds literal credentials in a server's settings, which a build would copy into every bundle.

A value is a credential by its shape (token_shapes.py), by its position (the password of a URL or a
DSN), or by the name that it is assigned to (credential_names.py), at any depth of JSON, a query or
a command line.
"""

import re
from collections.abc import Collection, Iterator
from urllib.parse import unquote

from relay_build.core.references import REFERENCE_PATTERN
from relay_build.core.servers import McpServerConfig, ValuePath
from relay_build.parse import credential_names, token_shapes
from relay_build.parse.credential_names import NameKind

_REFERENCE = "\ue000"  # replaces each reference, so that patterns see one neutral character

_HARMLESS_VALUE = re.compile(
    r"(?i)|true|false|yes|no|on|off|none|null|auto|required|optional|(en|dis)abled|\d|\*"
    r"|bearer|basic|token|read|write|debug|info|(\S*/)?id_(rsa|ecdsa|ed25519)|sha\d+[:-]\S+|projects/\S+"
    r"|[a-z][a-z0-9+]*://\S*|arn:\S*|\S*\.(json|pem|key|crt|p8|p12|txt|env|ya?ml)|\$\(.*|\$\w+"
)
# The words of an authentication mechanism or of a field, as in `--auth azcli` or `--key name`.
_SELECTOR_WORDS = re.compile(
    r"( ?\b(o?auth\d?|oidc|openid|saml|sso|ldap|kerberos|gssapi|ntlm|negotiate|digest|scram|jwt|pat"
    r"|m?tls|ssl|ssh|cert(ificate)?|api|(api)?key|token|bearer|basic|password|plain|simple|native"
    r"|iam|sigv4|adc|msi|aad|entra|aws|gcp|gcloud|google|github|gh|az|azure|(az)?cli|windows|sql"
    r"|env(ironment|var)?|file|keychain|keyring|vault|header|cookie|session|proxy|browser|local"
    r"|interactive|integrated|anonymous|device|code|pkce|client|credentials?|service|account|user"
    r"|principal|managed|workload|identity|application|default|include|omit|same|origin"
    r"|id|uuid|name|title|slug|path|date|time|timestamp|email|type|value|sha|\d{1,3})\b)+"
)
_PREFERENCE_COOKIE = re.compile(r"(?i)[\w.-]*(theme|lang|language|locale|tz|region|consent)=.*")
_FILE_PATH = re.compile(rf"(\.{{1,2}}|~|{_REFERENCE}|[A-Za-z]:|/[A-Z]?[a-z]+)[/\\][^\s=?]*|/[a-z]+")
_URL_HOST = re.compile(r"(?<=://)[\w-]+\.[\w.-]+(?=(?::\d+)?(?:[/?#\s\"']|$))")
_COMMIT = re.compile(r"(?i)(?:@|#|\bgit(?:hub|lab)\S{0,200}?/)[a-f0-9]{40}\b")
_OTHER_PUBLIC_ID = re.compile(r"(microsoftonline\.\w+/|api://)[\w-]{36}|\bsha\d{3}-[\w+/]+")
_LABEL = re.compile(r"[\w-]*\W{0,4}[\w-]*\Z")  # the preceding identifier, and a prefix as in `prj_`
_PASSWORD_POSITIONS = re.compile(
    r"://[^\s/@:]{0,128}:(?!\d+[/?])([^\s@]{1,256})@"  # URL
    r"|(?:://|(?<![^\s=\"']))(?!mailto:)[\w.@-]{1,64}:([^\s/]{1,256})@"  # DSN
    r"(?:\w*\(|[\w.-]*/|[\w.-]+:\d{2,5}\b|[a-z][\w-]*\.[a-z])"
    r"|(?<![^\s=:\"'])\w{1,64}/([^\s/@]{1,256})@(?://|[\w.-]+:\d{2,5}\b)"  # Oracle
    r"|(?<!\S)(?:-u|--(?:proxy-)?user)[ =][\"']?(?!\d+:|node:node|root:root)"  # curl, not docker
    r"[^\s:]{1,128}:([^\s\"']{1,256})"
    r"|(?i:\b(?:bearer|basic)) (?=[a-z]*[A-Z0-9_-])([\w.~+/=-]{6,256})"
    r"|\bBearer ([a-z]{1,256})(?:$|[\"'])"
    r"|\blogin\s{1,16}\S{1,128}\s{1,16}password\s{1,16}(\S{1,256})"  # netrc
)
_PASSWORD_OPTIONS = re.compile(
    r"(?:\b(?:mysql|mysqldump|mariadb|sshpass|mongosh) (?:\S{1,256} ){0,8}?-p ?"
    r"|\bredis-cli (?:\S{1,256} ){0,8}?-a "
    r"|(?<!\S)(?:-u|--user(?:name)?) [^\s-]\S{0,128} -[pP] (?!\d{1,5}(?!\S)))"  # not a port
    r"(?!-|[\d.]+:\d)(\S{1,256})"
)
# An XML element, an option in a JSON array, and {"name": ..., "value": ...}
_OTHER_ASSIGNMENTS = {
    r"<(\w{1,64})>([^<]{1,256})</": r' \1="\2" ',
    r'"(--[\w-]{1,64})", ?"(?!-)': r' \1="',
    r'",\s{0,16}"value": ?': "=",
}
# In a lookahead, so that an assignment inside another's value is found too.
_ASSIGNMENT = re.compile(
    r"(?<![\w.-])(?=(?:"
    r"([\w.-]{1,64})[\"']? {0,8}= {0,8}\{?"
    r"|(?<!:)(?<!\S/)([\w.-]{1,64})[\"']? {0,8}:(?!//)\s{0,8}\[?"
    r"|(-[\w-]{3,64}) (?!-)"
    r")(?:\"([^\"]{0,256})|'([^']{0,256})"
    r"|((?:(?:Bearer|Basic|[Tt]oken|Bot|ApiKey) )?[^\s\"'&;,{}\[\]]{0,256})))",
    re.ASCII,
)


def find_literal_credentials(
    server: McpServerConfig, not_secret: Collection[str] = ()
) -> Iterator[ValuePath]:
    """The path of each value that contains a credential, unless `not_secret` exempts it."""
    for path, value in server.iter_values():
        name = str(path[-1]) if len(path) > 1 else ""
        if path[0] == "args":
            name = _get_option_name(server, int(path[1]))
        if get_exemption_key(path, value) not in not_secret and _has_credential(name, value):
            yield path


def get_exemption_key(path: ValuePath, value: str) -> str:
    """The entry of `not_secret` that exempts the value at `path`."""
    return value if path[0] == "args" else str(path[-1])


def _get_option_name(server: McpServerConfig, index: int) -> str:
    """The option whose value is `server.args[index]`, or ""."""
    argument, previous = server.args[index], server.args[index - 1] if index else ""
    command_line = " ".join([server.command, *server.args[max(0, index - 9) : index + 1]])
    match = _PASSWORD_OPTIONS.search(command_line)
    if match and match.start(1) >= len(command_line) - len(argument):
        return "password"
    is_value = not re.match(r"--|-[A-Za-z]*$", argument)
    return previous if is_value and previous.startswith("-") and "=" not in previous else ""


def _has_credential(name: str, value: str) -> bool:
    # A default is a literal value, both of `name` and of its own variable.
    defaults = [match for match in REFERENCE_PATTERN.finditer(value) if match[2]]
    if any(_has_credential(match[1], match[2]) for match in defaults):
        return True
    text = REFERENCE_PATTERN.sub(lambda match: match[2] or _REFERENCE, value)
    text = re.sub(r"(?<!\\)\\++(?=[\"'/])", "", text).strip()  # JSON in a JSON string
    for pattern, replacement in _OTHER_ASSIGNMENTS.items():
        text = re.sub(pattern, replacement, text)
    return any(_scan_text(name, variant) for variant in {text, unquote(text)})


def _scan_text(name: str, text: str) -> bool:
    positional = [
        *_PASSWORD_POSITIONS.finditer(f"{name} {text}"),
        *_PASSWORD_OPTIONS.finditer(text),
    ]
    assignments = [[part for part in parts if part] for parts in _ASSIGNMENT.findall(text)]
    return (
        token_shapes.has_prefixed_token(text)
        or any(_is_secret_value("password", "".join(match.groups(""))) for match in positional)
        or _is_secret_value(name, text)
        or any(_is_secret_value(*parts) for parts in assignments if len(parts) == 2)
        or _has_random_secret(name, text)
    )


def _is_secret_value(name: str, value: str) -> bool:
    """The more certainly `name` denotes a credential, the less `value` must look like one."""
    kind = credential_names.classify_name(name)
    if kind is NameKind.NEUTRAL or _HARMLESS_VALUE.fullmatch(value.strip()):
        return False
    if _FILE_PATH.fullmatch(value):  # a password may also start with a slash
        return bool(re.search("(?i)password$", name) and re.fullmatch("/[a-z]+", value))
    if kind is NameKind.COOKIE:
        cookies = [text for text in value.split(";") if not _PREFERENCE_COOKIE.match(text.strip())]
        return any(_is_secret_value("token", text.split("=", 1)[-1]) for text in cookies)
    if _REFERENCE in value:  # a scheme, a user name or a prefix ends with a separator
        parts = re.findall(r"[^\s:=@/._-]+[\s:=@/._-]?", value)
        is_login = kind is not NameKind.RELATED and re.search(
            rf"{_REFERENCE}:[^\s{_REFERENCE}]+$", value
        )
        return bool(is_login) or any(_is_password_like(p) for p in parts if _REFERENCE in p)
    if kind is NameKind.SECRET:
        return True
    if kind is NameKind.RELATED:
        is_login = re.search(r"(?i)login$", name) and re.fullmatch(r"[\w.@-]+[:/]\S+", value)
        return bool(is_login) or _is_password_like(value)
    if kind is NameKind.SUFFIXED and re.fullmatch(r"[\d.]{1,7}[A-Za-z%]{0,3}", value):
        return False
    words = credential_names.split_words(value) if re.fullmatch(r"[\w,. -]+", value) else value
    return not _SELECTOR_WORDS.fullmatch(words)


def _is_password_like(value: str) -> bool:
    for word in re.findall(r"[A-Za-z0-9!#$%^*]{6,}", value):
        is_algorithm = re.fullmatch(r"(?i)(oauth|sha|base|ed|rsa|aes|pkcs)\d+", word)
        is_mixed = re.search("[A-Za-z]", word) and not word.isalpha()
        if (is_mixed and not is_algorithm) or token_shapes.is_random(word):
            return True
    return False


def _has_random_secret(name: str, text: str) -> bool:
    if _FILE_PATH.fullmatch(text):
        return False
    for pattern in (_OTHER_PUBLIC_ID, _COMMIT, _URL_HOST):
        text = pattern.sub(" ", text)
    is_list = re.fullmatch(r"[\w-]+(, ?[\w-]+)+", text)
    for match in token_shapes.find_random_strings(text):
        context = f"{name[-64:]} {text[max(0, match.start() - 64) : match.start()]}"
        label = name[-64:] if is_list else _LABEL.findall(context)[0]
        # A resource id is hexadecimal, or shorter than a token.
        is_id_shape = token_shapes.is_hexadecimal(match[0]) or len(match[0]) < 32
        is_resource_id = is_id_shape and credential_names.is_resource_name(label)
        if not (is_resource_id or credential_names.is_public_name(label)):
            return True
    return False
