"""`init`."""

from pathlib import Path

import pytest

from relay_build import build, open_bundle
from tests.helpers import (
    POOL_PATH,
    run_cli,
    write_file,
)


def test_init_writes_pool_that_passes_lint():
    run_cli("init")
    run_cli("lint", "--strict")


def test_init_preserves_existing_pool():
    write_file(POOL_PATH, "mine")
    assert "already" in run_cli("init", status=1).stderr
    assert Path(POOL_PATH).read_text() == "mine"


def test_init_in_subdirectory_does_not_shadow_pool():
    write_file(POOL_PATH, "mine")
    for directory in (".git", "src"):
        Path(directory).mkdir()
    assert "already has a pool" in run_cli("init", cwd="src", status=1).stderr
    assert list(Path("src").iterdir()) == []


@pytest.mark.parametrize(
    "settings", [b"", b"[lint]\nignore = []\n", b'\xef\xbb\xbftargets = ["catalog"]\r\n']
)
def test_init_moves_output_out_of_web_build_directory(settings):
    write_file("package.json", "{}")
    if settings:
        write_file(".relay/build.toml", settings)
    run_cli("init")
    assert Path(build().out) == Path(".relay/dist").absolute()
    assert Path(".relay/build.toml").read_bytes().endswith(settings.removeprefix(b"\xef\xbb\xbf"))


def test_init_preserves_configured_output_directory():
    write_file("package.json", "{}")
    write_file(".relay/build.toml", 'out = "team"\n')
    run_cli("init")
    assert Path(".relay/build.toml").read_bytes() == b'out = "team"\n'


def test_init_writes_nothing_if_settings_are_invalid():
    write_file("package.json", "{}")
    write_file(".relay/build.toml", "out =")
    assert "build.toml" in run_cli("init", status=1).stderr
    assert not Path(POOL_PATH).exists()


def test_starter_agents_declare_end_and_need_no_project_command():
    run_cli("init")
    bundle = open_bundle(build().out)
    for agent_id in bundle:
        assert "end:_done |" in bundle[agent_id].system_prompt
        assert not any(bundle[agent_id].facts["hooks"].values())
    assert " the " not in bundle["writer"].system_prompt
