"""`open_bundle` and `verify`."""

import json
import multiprocessing
import os
import shutil
import subprocess
import sys
import zipfile
from hashlib import sha256
from pathlib import Path

import pytest

from relay_build import BundleError, build, open_bundle
from tests.gateway_fixture import install_stub_clients
from tests.helpers import (
    make_agent,
    posix_only,
    read_json,
    run_cli,
    write_file,
    write_pool,
)

PROMPT = "agents/a/system-prompt.md"


@pytest.fixture(autouse=True)
def pool(tmp_path, monkeypatch):
    install_stub_clients(tmp_path / "bin", monkeypatch)
    write_pool({"a": make_agent(tools=["send_message"]), "b": make_agent()})


@posix_only
def test_verify_does_not_follow_symlink():
    build()
    Path(f"dist/{PROMPT}").symlink_to(Path(f"dist/{PROMPT}").rename("elsewhere").absolute())
    assert open_bundle("dist").verify() == {PROMPT: "missing"}


def test_open_bundle_imports_neither_yaml_nor_jinja2(monkeypatch):
    run_cli("pack", "-o", "team.zip", "--target", "gemini")
    program = (
        "import sys, relay_build; b = relay_build.open_bundle('team.zip')['b'];"
        "b.system_prompt, b.tools, b.mcp_config, b.launch('gemini'); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "relay_build.runtime.launch" in modules
    assert "relay_build.pipeline" not in modules
    assert not {"yaml", "jinja2"} & set(modules)


@pytest.fixture(params=["dist", "team.zip"])
def tampered_path(request):
    build()
    run_cli("verify", "dist")
    write_file(f"dist/{PROMPT}", "tampered")
    os.remove("dist/agents/b/mcp.json")
    shutil.rmtree("dist/.relay-build")
    shutil.make_archive("team", "zip", "dist")
    return request.param


def test_verify_lists_changed_and_missing_files(tampered_path):
    problems = json.loads(run_cli("verify", tampered_path, "--json", status=1).stdout)["problems"]
    assert problems == {PROMPT: "changed", "agents/b/mcp.json": "missing"}


def test_bundle_returns_only_unmodified_files(tampered_path):
    with open_bundle(tampered_path) as bundle:
        assert bundle["b"].system_prompt == "Work.\n"
        assert bundle["a"].grants == {"relay": ["send_message"]}
        assert "c" not in bundle
        with pytest.raises(BundleError, match="changed"):
            _ = bundle["a"].system_prompt


def test_launch_requires_built_target():
    with pytest.raises(BundleError, match="--target claude"):
        open_bundle(build().out)["a"].launch("claude")


def write_archive_with_entry(name):
    build(targets=["claude"])
    manifest = read_json("dist/manifest.json")
    with zipfile.ZipFile("team.zip", "w") as archive:
        for path in manifest["files"]:
            archive.write(f"dist/{path}", path)
        manifest["files"][name] = sha256(b"x").hexdigest()
        archive.writestr("manifest.json", json.dumps(manifest))
        archive.writestr(name, "x")


@pytest.mark.parametrize("name", ["../x", "{tmp_path}/x"])
def test_archive_entry_outside_layout_is_reported_and_not_extracted(name, tmp_path):
    name = name.format(tmp_path=tmp_path.as_posix())
    write_archive_with_entry(name)
    assert f"not a valid path in a bundle: {name}" in run_cli("verify", "team.zip", status=1).stdout
    assert open_bundle("team.zip")["b"].launch("claude").argv
    assert not list(tmp_path.rglob("x"))


def test_launch_rejects_path_traversal_in_client_directory(tmp_path):
    name = "agents/b/claude/../../../../../../../../x"
    write_archive_with_entry(name)
    assert f"not a valid path in a bundle: {name}" in run_cli("verify", "team.zip", status=1).stdout
    with pytest.raises(BundleError, match="not a valid path"):
        open_bundle("team.zip")["b"].launch("claude")
    assert not list(tmp_path.rglob("x"))


@pytest.mark.parametrize(
    ("path", "expected_message"),
    [
        ("newer", "upgrade"),
        ("other", "not a bundle"),
        ("truncated.zip", "valid zip"),
        ("missing", "No such file"),
    ],
)
def test_open_bundle_rejects_invalid_path(path, expected_message):
    write_file("newer/manifest.json", '{"format": 2}')
    write_file("other/manifest.json", "[]")
    write_file("truncated.zip", "PK")
    with pytest.raises(BundleError, match=expected_message):
        open_bundle(path)


def test_open_bundle_rejects_oversized_archive_entry():
    with zipfile.ZipFile("large.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("manifest.json", bytes(65 << 20))
    with pytest.raises(BundleError, match="64 MiB"):
        open_bundle("large.zip")


def test_verify_names_agent_files_that_manifest_no_longer_lists():
    build(targets=["claude"])
    shutil.copytree("dist/agents/a", "saved")
    write_pool({"b": make_agent()})
    build(targets=["claude"])
    shutil.copytree("saved", "dist/agents/a")
    write_file("dist/agents/b/notes.txt", "the user's own file")
    expected = {f"agents/a/{p.relative_to('saved').as_posix()}" for p in Path("saved").rglob("*.*")}
    assert open_bundle("dist").verify() == dict.fromkeys(expected, "not in the manifest")
    assert f"not in the manifest: {PROMPT}" in run_cli("verify", "dist", status=1).stdout


@posix_only
def test_forked_workers_read_one_archive_concurrently():
    run_cli("pack", "-o", "team.zip")
    bundle = open_bundle("team.zip")

    def read_repeatedly():
        for path in [*bundle.files] * 300:
            bundle.read_file(path)

    context = multiprocessing.get_context("fork")
    workers = [context.Process(target=read_repeatedly) for _ in range(4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert [worker.exitcode for worker in workers] == [0] * 4
