"""The progress display."""

from itertools import count

import pytest

from relay_build.cli.main import run_command
from tests.helpers import (
    make_agent,
    write_pool,
)


@pytest.mark.parametrize(
    ("is_terminal", "clock_step", "is_displayed"),
    [(True, 0, False), (True, 2, True), (False, 2, False)],
)
def test_progress_is_displayed_on_terminal_after_one_second(
    monkeypatch, capsys, is_terminal, clock_step, is_displayed
):
    write_pool({"a": make_agent()})
    monkeypatch.setattr("sys.stderr.isatty", lambda: is_terminal)
    monkeypatch.setattr("time.monotonic", count(0, clock_step).__next__)
    run_command([])
    output = capsys.readouterr()
    assert "1 built" in output.out
    assert "writing 0/" in output.err if is_displayed else output.err == ""
