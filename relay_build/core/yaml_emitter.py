"""Emits YAML that PyYAML and every client's parser read back as the same strings."""

import json
import re
from collections.abc import Mapping
from functools import lru_cache

# Characters that YAML forbids, or reads as a line break or a byte order mark.
_UNSAFE_CHARACTER = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]"
)
_JSON_ENCODER = json.JSONEncoder(ensure_ascii=False)
_PLAIN_KEY = re.compile(r"(?!(?i:y|n|yes|no|on|off|true|false|null)$)[A-Za-z][\w-]*", re.ASCII)


class LiteralScalar(str):
    """A string to emit after '|'. Its first line is not empty, and it ends in one newline."""


def create_text_scalar(text: str) -> str:
    """A LiteralScalar if one can represent `text`, since it is more readable."""
    has_one_final_newline = text.endswith("\n") and not text.endswith("\n\n")
    is_representable = has_one_final_newline and text.partition("\n")[0].strip()
    return LiteralScalar(text) if is_representable else text


def dump_flow_value(value: object) -> str:
    """One line of JSON, which is valid YAML. Some clients end frontmatter at any '---'."""
    text = _JSON_ENCODER.encode(value).replace("---", "-\\u002d\\u002d")
    return _UNSAFE_CHARACTER.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


@lru_cache(1024)
def format_key(name: str) -> str:
    return name if _PLAIN_KEY.fullmatch(name) and "---" not in name else dump_flow_value(name)


def dump_block_mapping(mapping: Mapping[str, object], indent: str = "") -> str:
    """Block style. PyYAML's emitter quotes a literal scalar in which a line ends in a space."""
    text = ""
    for name, value in mapping.items():
        text += f"{indent}{format_key(name)}:"
        if isinstance(value, Mapping) and value:
            text += "\n" + dump_block_mapping(value, indent + "  ")
        elif isinstance(value, LiteralScalar) and not _UNSAFE_CHARACTER.search(value):
            lines = value.removesuffix("\n").split("\n")
            text += " |2\n" if value[0] in " \t" else " |\n"
            text += "".join(f"{indent}  {line}\n" if line else "\n" for line in lines)
        else:
            text += f" {dump_flow_value(value)}\n"
    return text
