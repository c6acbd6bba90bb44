"""The value of `include`: paths, globs and git sources."""

import re
from contextlib import suppress
from typing import NamedTuple

from relay_build.core import fields
from relay_build.core.fields import SINGLE_LINE_STRING, FieldSpec, FieldType, ParseContext, Schema
from relay_build.core.servers import ProjectSettings
from relay_build.core.yaml_node import YamlNode

DEFAULT_REF = "HEAD"
# Over HTTP, a user name alone is often a token.
_URL_CREDENTIAL = r"(?i)https?://[^/]*@|\w+://[^/@]*:[^/@]*@|\w+://.*\?"
_REF_NAME = r"[^\s:^~?*\[\\+-][^\s:^~?*\[\\]*"
_GIT_FIELDS = {
    "git": FieldSpec(SINGLE_LINE_STRING, "The URL or the path of a git repository."),
    "ref": FieldSpec(SINGLE_LINE_STRING, "A tag, a branch or a full commit hash. Default: HEAD."),
    "path": FieldSpec(SINGLE_LINE_STRING, "A path or a glob in the repository."),
}


class Include(NamedTuple):
    node: YamlNode
    pattern: str
    git_url: str = ""
    git_ref: str = ""


def _parse_includes(node: YamlNode, context: ParseContext) -> list[Include]:
    includes = []
    for item in node.value if isinstance(node.value, list) else [node]:
        with suppress(fields.InvalidValueError):
            if isinstance(item.value, dict):
                includes.append(_parse_git_include(item, context))
            elif item.is_null:
                raise fields.report_invalid_value(item, context, "a path")
            else:
                includes.append(Include(item, fields.parse_string(item, context)))
    return includes


def _parse_git_include(node: YamlNode, context: ParseContext) -> Include:
    entries = fields.parse_mapping(node, context, "a git source")
    parsed = fields.parse_fields(entries, _GIT_FIELDS, context, "a key of a git source")
    values = {name: field.value for name, field in parsed.items()}
    if fields.INVALID_VALUE in values.values():
        raise fields.InvalidValueError
    url, ref = values.get("git"), values.get("ref") or DEFAULT_REF
    if not url or not values.get("path"):
        hint = "write it as {git: URL, ref: v1, path: pool.yml}"
        context.diagnostics.add_error(node, "a git source needs `git` and `path`", hint)
    elif re.match(_URL_CREDENTIAL, url):
        message = "the git URL contains a user name, a password or a query"
        diagnostic = node.create_diagnostic(message, "use a git credential helper or an SSH key")
        context.diagnostics.add(diagnostic.replace_fields(excerpt=""))
    elif url.startswith("-"):
        fields.report_invalid_value(parsed["git"].node, context, "a git URL")
    elif not re.fullmatch(_REF_NAME, ref):
        fields.report_invalid_value(parsed["ref"].node, context, "a tag, a branch or a commit hash")
    else:
        return Include(node, values["path"], url, ref)
    raise fields.InvalidValueError


def _create_include_schema(settings: ProjectSettings) -> Schema:
    git_source = fields.create_mapping_schema(_GIT_FIELDS, settings) | {"required": ["git", "path"]}
    item = {"anyOf": [fields.SCALAR_SCHEMA, git_source]}
    return {"anyOf": [{"type": "array", "items": item}, item]}


INCLUDE_LIST = FieldType(_parse_includes, _create_include_schema)
