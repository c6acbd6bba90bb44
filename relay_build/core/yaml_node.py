"""A YAML tree in which every value keeps its position and its source text."""

from __future__ import annotations

from relay_build.core.source import MAX_SEARCHED_LINES, SourceFile, SourceLocation

NULL_LITERALS = ("", "~", "null", "Null", "NULL")
QUOTE_HINT = "put the value in quotes, or write it as a block scalar after '|'"


class YamlNode(SourceLocation):
    """A string, a list or a mapping. `size` includes the expansion of aliases."""

    __slots__ = ("is_plain", "size", "value")

    def __init__(
        self, source: SourceFile, line: int, column: int, value: YamlValue, plain: bool, size: int
    ) -> None:
        self.source = source
        self.line = line
        self.column = column
        self.value = value
        self.is_plain = plain  # an unquoted scalar, or a flow collection
        self.size = size

    @property
    def is_null(self) -> bool:
        return self.is_plain and self.value in NULL_LITERALS

    def get_location(self) -> SourceLocation:
        """The position alone, which does not keep the tree in memory."""
        return SourceLocation(self.source, self.line, self.column)


class TextNode(YamlNode):
    """Whole lines of a file that are not YAML: a Markdown body, or a prompt file."""

    __slots__ = ()

    def find_text(self, text: str) -> SourceLocation:
        content = str(self.value)
        self.source.searched_line_count += len(content) // 1000
        if self.source.searched_line_count > MAX_SEARCHED_LINES or text not in content:
            return self
        location = SourceLocation.from_prefix(self.source, content[: content.index(text)])
        location.line += self.line - 1
        return location


MappingEntries = dict[str, tuple[YamlNode, YamlNode]]  # key -> the key node and the value node
YamlValue = str | list[YamlNode] | MappingEntries
