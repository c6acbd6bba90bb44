"""The interfaces of a client's adapter and launcher, and the values that they return."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from relay_build.bundle_format.documents import EscapeMode
from relay_build.clients.context import ClientContext
from relay_build.core.diagnostics import Diagnostic
from relay_build.core.model import Agent, FileContents

if TYPE_CHECKING:
    from pathlib import Path


class LaunchFiles(NamedTuple):
    """What starts a client as one agent. Paths are relative to the client's directory."""

    argv: Sequence[str]
    files: FileContents
    env: Mapping[str, str] = {}
    escape_modes: Mapping[str, EscapeMode] = {}  # by key of `env`
    errors: Sequence[Diagnostic] = ()


class AgentFile(NamedTuple):
    """An installed agent file, whose body is the prompt."""

    frontmatter: Mapping[str, object]
    errors: Sequence[Diagnostic] = ()


class LaunchSetup(NamedTuple):
    """What a launch must add on the machine where the client starts."""

    argv: Sequence[str] | None = None  # replaces that of launch.json
    env: Mapping[str, str] = {}
    files: Mapping[Path, bytes] = {}  # to write in the private copy
    directories: Sequence[Path] = ()
    symlinks: Mapping[Path, Path] = {}  # link -> target


class ClientAdapter(Protocol):
    """Renders one client's files. Every method is a pure function."""

    def find_warnings(self, agents: Iterable[Agent]) -> Iterable[Diagnostic]:
        """Called on every build, also with the agents that are not rendered again."""

    def render_launch_files(self, context: ClientContext) -> LaunchFiles: ...

    def render_agent_file(self, context: ClientContext) -> AgentFile: ...

    def append_prompt(self, files: FileContents, agent_id: str, text: str) -> FileContents:
        """The agent's bundle `files`, with `text` appended to the prompt that the client reads."""


class ClientLauncher(Protocol):
    """What depends on the machine where one client starts. No method modifies a file."""

    @property
    def MINIMUM_VERSION(self) -> str:
        """The oldest version on which the client tests have passed."""

    def find_rejected_argument(
        self, arguments: Sequence[str], launch_argv: Sequence[str]
    ) -> str | None:
        """The first of the user's `arguments` that would defeat `launch_argv`."""

    def plan_launch(
        self, client_directory: Path, argv: Sequence[str], env: Mapping[str, str]
    ) -> LaunchSetup:
        """Raises BuildError if, on this machine, the prompt or the allowlist would not apply."""
