"""Archives and a gateway secret that version 0.1.0 wrote."""

import shutil

import pytest

from relay_build import BuildError, open_bundle
from relay_build.runtime.gateway.settings import read_gateway_settings
from tests.gateway_fixture import STUB_RELAY_PATH, install_stub_clients
from tests.helpers import REPOSITORY_ROOT, run_cli, write_executable, write_file

FIXTURE_DIRECTORY = REPOSITORY_ROOT / "tests/fixtures/release-0.1.0-runtime"
RELEASED_TOKEN = "1d96caf8e088c432eef69d4c7ae03dc8cf8971f425dfdc6d25250ca31fbb4d2a"


@pytest.fixture(autouse=True)
def stub_programs(tmp_path, monkeypatch):
    install_stub_clients(tmp_path / "bin", monkeypatch)
    program = f"import runpy, sys; del sys.argv[1:]; runpy.run_path({STUB_RELAY_PATH!r}"
    program += ", run_name='__main__')"
    write_executable(tmp_path / "bin/node", program)
    write_file(tmp_path / "relay/packages/server/dist/index.js", "")
    monkeypatch.setenv("RELAY_HOME", str(tmp_path / "relay"))


@pytest.mark.parametrize("name", ["team.zip", "gateway-team.zip"])
@pytest.mark.parametrize("is_extracted", [False, True])
def test_released_bundle_opens_whole(name, is_extracted):
    shutil.unpack_archive(FIXTURE_DIRECTORY / name, "dist")
    with open_bundle("dist" if is_extracted else FIXTURE_DIRECTORY / name) as bundle:
        assert bundle.verify() == {}
        assert bundle["fe"].system_prompt.startswith("Build the page.")
        assert bundle["fe"].grants == {"relay": ["get_messages", "send_message", "update_task"]}


def test_released_entry_gains_proxy_and_hooks():
    entry = open_bundle(FIXTURE_DIRECTORY / "team.zip")["fe"].mcp_servers()["relay"]
    expected = {"proxy", "--allow=get_messages,send_message,update_task", "--after-task=exit 1"}
    assert expected <= set(entry["args"])


def test_launch_rejects_released_files_that_would_skip_hooks():
    with pytest.raises(BuildError, match="cannot run the agent's hooks"):
        open_bundle(FIXTURE_DIRECTORY / "team.zip")["fe"].launch("claude")


def test_released_gateway_archive_is_served_and_launched():
    bundle = open_bundle(FIXTURE_DIRECTORY / "gateway-team.zip")
    assert read_gateway_settings(bundle).port == 8737
    with bundle.start_gateway() as gateway:
        env = bundle["fe"].launch("claude").env
    assert env["RELAY_BUILD_SECRET_0"] == f"Bearer {gateway.get_token('fe')}"


def test_released_secret_gives_same_token():
    secret = (FIXTURE_DIRECTORY / "gateway-secret").read_bytes()
    write_file(".relay/.relay-build/gateway/secret", secret)
    result = run_cli("token", "fe", "--bundle", FIXTURE_DIRECTORY / "gateway-team.zip")
    assert result.stdout.strip() == RELEASED_TOKEN
