"""Prints tables."""

from collections.abc import Iterable, Sequence
from shutil import get_terminal_size

from rich.cells import cell_len, set_cell_size

from relay_build.bundle_format.documents import ClientPermissions
from relay_build.core.diagnostics import replace_control_characters
from relay_build.core.model import Agent
from relay_build.core.targets import CLIENT_NAMES
from relay_build.render.permissions import describe_overrides, map_permissions_to_clients

_MATRIX_MARKS: dict[tuple[str, ...], str] = {(): "·", CLIENT_NAMES: "x"}


def print_table(rows: Iterable[list[str]], *, truncate: bool = False) -> None:
    """rich only measures the cells: its Table takes seconds to lay out thousands of rows."""
    cells = [[replace_control_characters(" ".join(cell.split())) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in list(zip(*cells, strict=True))[:-1]]
    last_width = max(20, get_terminal_size().columns - sum(width + 2 for width in widths))
    for row in cells:
        padded = [cell + " " * (w - cell_len(cell)) for cell, w in zip(row, widths, strict=False)]
        is_too_long = truncate and cell_len(row[-1]) > last_width
        last_cell = set_cell_size(row[-1], last_width - 1) + "…" if is_too_long else row[-1]
        print("  ".join([*padded, last_cell]).rstrip())


def print_permission_matrix(agents: Sequence[Agent]) -> None:
    """Each tool name has its own header row, so that thirty columns fit a terminal."""
    permissions = [map_permissions_to_clients(agent) for agent in agents]
    tools = sorted({tool for names in permissions for tool in names})
    rows = [["", "│ " * column + tool] for column, tool in enumerate(tools)]
    for agent, clients in zip(agents, permissions, strict=True):
        marks = [_MATRIX_MARKS.get(clients.get(tool, ()), "~") for tool in tools]
        rows.append([f"{agent.emoji} {agent.id}", " ".join(marks)])
    print_table(rows)
    overrides = [
        [f"{agent.id} on {client}", format_client_permissions(entry)]
        for agent in agents
        for client, entry in describe_overrides(agent).items()
    ]
    if overrides:
        print("\n~: only on some clients. These settings change the built-in tools:")
        print_table(overrides)


def format_client_permissions(permissions: ClientPermissions) -> str:
    """The capabilities, then the client's own names where they add anything."""
    capabilities, tools = ", ".join(permissions["builtin"]), ", ".join(permissions["tools"])
    is_redundant = set(permissions["builtin"]) == set(permissions["tools"])
    return (capabilities or "none") + ("" if is_redundant else f" ({tools})")
