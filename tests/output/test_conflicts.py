"""A build does not overwrite edited or unmanaged files."""

import os
from pathlib import Path

import pytest

from relay_build import BuildError, build
from tests.helpers import (
    make_agent,
    run_cli,
    snapshot_directory,
    write_file,
    write_pool,
)
from tests.sample_pool import AGENTS, pool  # noqa: F401


@pytest.mark.parametrize("path", ["agents/other/tools.json", "manifest.json"])
@pytest.mark.parametrize("agents", [AGENTS, {"base": make_agent()}])
def test_edited_output_fails_build_until_forced(path, agents):
    build()
    write_file(f"dist/{path}", "my edit")
    write_pool(agents)
    before = snapshot_directory()
    assert f"dist/{path}: error: edited" in run_cli(status=1).stderr
    assert snapshot_directory() == before
    run_cli("--force")
    build(out="clean")
    assert snapshot_directory() == snapshot_directory("clean")


def test_build_preserves_unmanaged_file_at_output_path():
    build()
    write_file("dist/catalog.md", "mine")
    with pytest.raises(BuildError, match="did not write"):
        build(targets=["catalog"])
    assert Path("dist/catalog.md").read_text() == "mine"


def test_build_preserves_concurrent_edit():
    build()
    write_pool(AGENTS | {"other": make_agent(systemPrompt="New.")})

    def edit_during_write(items, stage):
        if stage == "writing":
            write_file("dist/agents/other/system-prompt.md", "just saved")
        return items

    with pytest.raises(BuildError, match="changed while"):
        build(progress=edit_during_write)
    assert Path("dist/agents/other/system-prompt.md").read_text() == "just saved"


def test_build_rejects_unmanaged_directory_even_with_force():
    write_file("dist/index.html", "<p>")
    assert "--out" in run_cli("--force", status=1).stderr
    assert os.listdir("dist") == ["index.html"]


def test_directory_at_output_path_stops_forced_build_before_any_write():
    write_pool({"a": make_agent(), "b": make_agent()})
    run_cli()
    Path("dist/agents/b/tools.json").unlink()
    write_file("dist/agents/b/tools.json/notes", "Mine.")
    write_pool({"a": make_agent(systemPrompt="Changed."), "b": make_agent()})
    before = snapshot_directory()
    assert "expected a file, found a directory" in run_cli("--force", status=1).stderr
    assert snapshot_directory() == before


def test_relay_directory_is_not_a_bundle():
    write_pool({"a": make_agent()})
    run_cli()
    assert "is not a relay-build bundle" in run_cli("-o", ".relay", status=1).stderr
