"""Parses a pool or a session file, with every file that it includes."""

import os
from collections.abc import Callable
from contextlib import suppress

from relay_build.core import limits, relay
from relay_build.core.diagnostics import BuildError, create_build_error
from relay_build.core.fields import ParseContext, ParsedFields
from relay_build.core.pool import ParsedPool, SizeLimitError, create_expansion_error
from relay_build.core.project_paths import VENDOR_DIRECTORY
from relay_build.core.source import SourceFile, SourceLocation
from relay_build.core.yaml_node import TextNode, YamlNode
from relay_build.parse import pool_merging
from relay_build.parse.file_trees import Directory, FileTree, GlobExpander, RepositoryTree, is_glob
from relay_build.parse.include_field import Include
from relay_build.parse.input_reader import is_generated_pool
from relay_build.parse.markdown_agent import has_frontmatter, parse_prompt_file
from relay_build.parse.pool_file import (
    PoolFile,
    is_disabled,
    parse_markdown_file,
    parse_yaml_file,
    set_prompt,
)
from relay_build.parse.pool_merging import IncludedFile
from relay_build.system.paths import convert_to_filesystem_string

MAX_PATH_LENGTH = 1024
SESSION_FILE_PREFIX = os.path.basename(relay.SESSION_FILE).partition("{")[0]


# (a git include, the directory of the file that has it) -> the top directory of that source,
# or None to leave the source out
GitSourceOpener = Callable[[Include, Directory], Directory | None]


def parse_pool(
    source: SourceFile,
    context: ParseContext,
    tree: RepositoryTree,
    open_git_source: GitSourceOpener,
) -> ParsedPool:
    """Reports errors to `context`, and raises BuildError if a file cannot be read or parsed."""
    diagnostics = context.diagnostics
    vendor_directory = os.path.realpath(os.path.join(tree.project_root, VENDOR_DIRECTORY))
    walker = _IncludeWalker(context, tree, open_git_source, GlobExpander(vendor_directory))
    try:
        walker.visit_root(source)
    except BuildError as error:
        diagnostics.add(*error.diagnostics)
        walker.is_incomplete = True
    if walker.is_incomplete:  # resolving would also report each use of what is missing
        raise BuildError(*diagnostics.get_sorted())

    files = list(walker.files.values())
    agents = pool_merging.merge_agents(files, diagnostics)
    disabled_ids = [agent_id for agent_id, agent in agents.items() if is_disabled(agent)]
    disabled = {
        agent_id: (agents.pop(agent_id).fields or {})["disabled"] for agent_id in disabled_ids
    }
    pool_merging.report_case_collisions(agents, diagnostics)
    fields = pool_merging.merge_top_level_fields(files, diagnostics)
    blocks = pool_merging.merge_blocks(files, diagnostics)
    sources, globs = tuple(walker.sources), tuple(walker.agent_globs)
    return ParsedPool(source, fields, blocks, agents, disabled, sources, globs)


class _IncludeWalker:
    def __init__(
        self,
        context: ParseContext,
        tree: RepositoryTree,
        open_git_source: GitSourceOpener,
        glob_expander: GlobExpander,
    ) -> None:
        self.context = context
        self.tree = tree
        self.open_git_source = open_git_source
        self.glob_expander = glob_expander
        self.files: dict[tuple[str, str], IncludedFile] = {}  # in post-order
        self.sources: list[SourceFile] = []
        self.agent_globs: list[str] = []
        self.open_files: dict[str, SourceFile] = {}  # the current include chain
        self.prompt_files: dict[str, TextNode] = {}
        self.is_incomplete = False
        self.file_count = 0
        self.byte_count = 0
        self.expanded_size = 0

    def visit_root(self, source: SourceFile) -> None:
        self._count_source(source)
        content = parse_yaml_file(source, self.context, is_fragment=False)
        self._add_file(
            (self.tree.reader.get_real_path(source.path), ""), source, content, self.tree
        )

    def _add_file(
        self, key: tuple[str, str], source: SourceFile, content: PoolFile, tree: FileTree
    ) -> None:
        """Adds the files that `content` includes, and then the file itself."""
        self.expanded_size += content.size
        if self.expanded_size > limits.MAX_EXPANDED_BYTES:
            raise create_expansion_error(SourceLocation(source, 1, 1))
        directory = Directory(tree, os.path.dirname(key[0]))
        descendants = 0
        self.open_files[key[0]] = source
        for include in content.includes:
            descendants |= self._visit_include(include, directory, key[0])
        del self.open_files[key[0]]
        for declaration in content.agents.values():
            self._read_prompt_file(declaration.fields or {}, directory)
        self.files[key] = IncludedFile(content, len(self.files), descendants)

    def _visit_include(self, include: Include, directory: Directory, including_path: str) -> int:
        """Returns the included files and their descendants, as a bit set."""
        descendants = 0
        try:
            start = self.open_git_source(include, directory) if include.git_url else directory
            if not start:
                return 0
            matches = self._find_files(include, start, including_path)
        except (BuildError, OSError) as error:
            self._report_error(error, include.node, include.pattern)
            return 0
        for name, path in matches:
            try:
                file = self._visit_file(name, path, start.tree)
                descendants |= file.descendants | 1 << file.post_order_index
            except (BuildError, OSError) as error:
                written_path = name if is_glob(include.pattern) else include.pattern
                self._report_error(error, include.node, written_path)
        return descendants

    def _find_files(
        self, include: Include, directory: Directory, including_path: str
    ) -> list[tuple[str, str]]:
        tree, pattern = directory.tree, _convert_path(include.pattern)
        if not is_glob(pattern):
            path = tree.resolve_path(os.path.join(directory.path, pattern))
            return [(os.path.basename(pattern), path)]
        if pattern.endswith(".md") and tree is self.tree:
            self.agent_globs.append(os.path.normpath(os.path.join(directory.path, pattern)))
        matches = [
            (name, path)
            for name, path in self.glob_expander.expand_glob(tree, directory.path, pattern)
            if path != including_path and not _is_excluded_from_globs(name, path, tree)
        ]
        if not matches:
            hint = "a glob is relative to the file that contains it"
            message = f"'{include.pattern}' matches no file"
            self.context.diagnostics.add_warning(include.node, message, hint)
        return matches

    def _visit_file(self, name: str, path: str, tree: FileTree) -> IncludedFile:
        self._count_reference()
        stem, extension = os.path.splitext(name)
        is_markdown = extension.lower() == ".md"
        if not is_markdown and extension.lower() not in (".yml", ".yaml"):
            hint = "include a directory's files with a glob, such as agents/*.md"
            raise create_build_error("it is not a .yml, .yaml or .md file", hint)
        if path in self.open_files:
            cycle = list(self.open_files.values())[list(self.open_files).index(path) :]
            chain = " -> ".join(source.display_path for source in [*cycle, cycle[0]])
            raise create_build_error(f"circular `include`: {chain}", "remove one of these includes")
        if len(self.open_files) > limits.MAX_NESTING_DEPTH:
            raise _create_limit_error(f"{limits.MAX_NESTING_DEPTH} levels of includes")
        key = path, stem if is_markdown else ""  # symlinks give one Markdown file several ids
        if key not in self.files:
            source = self._count_source(tree.read_source(path))
            content = PoolFile(0)
            try:
                if is_markdown:
                    content = parse_markdown_file(source, self.context, stem)
                else:
                    content = parse_yaml_file(source, self.context, is_fragment=True)
            finally:  # an unparsable file is added as empty, so that it is parsed only once
                self._add_file(key, source, content, tree)
        return self.files[key]

    def _read_prompt_file(self, fields: ParsedFields, directory: Directory) -> None:
        if (prompt := fields.get("systemPrompt")) and not isinstance(prompt.node, TextNode):
            self._report_path_as_prompt(prompt.node, directory)
        if not (entry := fields.pop("systemPromptFile", None)) or entry.value is None:
            return
        if not isinstance(entry.value, str):
            fields.setdefault("systemPrompt", entry)
            return
        try:
            self._count_reference()
            tree = directory.tree
            path = tree.resolve_path(os.path.join(directory.path, _convert_path(entry.value)))
            if path not in self.prompt_files:
                source = self._count_source(tree.read_source(path))
                self.prompt_files[path] = parse_prompt_file(source)
            set_prompt(fields, self.prompt_files[path], "`systemPromptFile`", self.context)
        except (BuildError, OSError) as error:
            self._report_error(error, entry.node, entry.value)

    def _report_path_as_prompt(self, node: YamlNode, directory: Directory) -> None:
        text = node.value.strip() if isinstance(node.value, str) and node.size < 400 else ""
        if not text.isprintable() or (" " in text and not text.rpartition(".")[2].isalnum()):
            return
        if not text.strip(".") or text.endswith("."):
            return
        for start in (directory.path, self.tree.project_root):
            with suppress(BuildError):
                path = directory.tree.resolve_path(os.path.join(start, _convert_path(text)))
                if directory.tree.is_file(path):
                    message = f"the prompt is the text '{text}', not the contents of that file"
                    hint = "use `systemPromptFile`, with a path relative to this file"
                    self.context.diagnostics.add_warning(node, message, hint)

    def _report_error(self, error: BuildError | OSError, node: YamlNode, path: str) -> None:
        """Positions an error that has no line of its own at `node`, which names `path`."""
        self.is_incomplete = True
        if isinstance(error, OSError):
            hint = "a path is relative to the file that contains it"
            diagnostic = node.create_diagnostic(f"cannot read '{path}': {error.strerror}", hint)
        elif not (diagnostic := error.get_first_error()).line:
            message = f"cannot read '{path}': {diagnostic.message}"
            diagnostic = node.create_diagnostic(message, diagnostic.hint)
        if isinstance(error, SizeLimitError):
            raise SizeLimitError(diagnostic) from None
        self.context.diagnostics.add(diagnostic)

    def _count_reference(self) -> None:
        self.file_count += 1
        if self.file_count > limits.MAX_INCLUDED_FILE_COUNT:
            raise _create_limit_error(f"{limits.MAX_INCLUDED_FILE_COUNT} files")

    def _count_source(self, source: SourceFile) -> SourceFile:
        self.sources.append(source)
        self.byte_count += len(source.data)
        if self.byte_count > limits.MAX_FILE_BYTES:
            raise _create_limit_error(f"{limits.MAX_FILE_BYTES >> 20} MiB in all files")
        return source


def _create_limit_error(limit: str) -> SizeLimitError:
    return SizeLimitError(*create_build_error(f"the pool exceeds the limit of {limit}").diagnostics)


def _convert_path(text: str) -> str:
    if not text or len(text) > MAX_PATH_LENGTH or not text.isprintable():
        raise create_build_error(f"a path is one line of 1 to {MAX_PATH_LENGTH} characters")
    if "\\" in text:
        raise create_build_error("it contains a backslash", "separate directories with '/'")
    return convert_to_filesystem_string(text)


def _is_excluded_from_globs(name: str, path: str, tree: FileTree) -> bool:
    """Whether it is a file that a glob commonly matches, but that is not part of the pool."""
    if name.lower() == "readme.md":
        return not has_frontmatter(tree.read_source(path))
    if name == os.path.basename(relay.POOL_FILES[0]):
        return is_generated_pool(tree.read_source(path))
    return name.startswith(SESSION_FILE_PREFIX)
