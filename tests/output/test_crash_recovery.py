"""Write failures, kills, races and git operations, for bundles and for installed files."""

import errno
import json
import os
import random
import shutil
import subprocess
import sys
import threading
import time
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

import pytest

from relay_build import BuildError, BundleError, build, open_bundle
from relay_build.pipeline.install import install_agents
from relay_build.system.files import compute_digest
from tests.helpers import (
    CLI_EXECUTABLE,
    IS_WINDOWS,
    make_agent,
    posix_only,
    read_json,
    requires_git,
    run_cli,
    snapshot_directory,
    write_file,
    write_pool,
)
from tests.output.fault_injection import Killed, inject_failure

OFFSET_STEP = 50 if IS_WINDOWS else 1  # under Wine, every offset would take several minutes
VERSIONS = [
    {"kept": make_agent(), "edited": make_agent(systemPrompt="One."), "dropped": make_agent()},
    {"kept": make_agent(), "edited": make_agent(systemPrompt="Two."), "added": make_agent()},
    {"kept": make_agent(), "edited": make_agent(systemPrompt="Three."), "late": make_agent()},
]


class OutputKind(NamedTuple):
    update: object
    arguments: list
    directory: str
    manifest: str
    state: str
    prompt: str


OUTPUTS = {
    "dist": OutputKind(
        build, [], "dist", "dist/manifest.json", "dist/.relay-build",
        "dist/agents/{}/system-prompt.md",
    ),
    "install": OutputKind(
        partial(install_agents, "claude"), ["install", "--target", "claude"], ".claude",
        ".relay/installed-claude.json", ".relay/.relay-build/claude", ".claude/agents/{}.md",
    ),
}  # fmt: skip


@pytest.fixture(params=OUTPUTS)
def output(request):
    return OUTPUTS[request.param]


def clear_project_directory():
    for name in os.listdir():
        shutil.rmtree(name)


def snapshot_clean_build(output, agents):
    clear_project_directory()
    write_pool(agents)
    output.update()
    result = snapshot_directory(".")
    clear_project_directory()
    return result


def assert_recovers(output, agents, expected):
    write_pool(agents)
    output.update()
    assert snapshot_directory(".") == expected
    assert sorted(os.listdir(output.state)) == [".gitignore", "cache"]


def make_large_pool(version):
    return {
        f"a{n + 20 * version}": make_agent(systemPrompt=f"Version {version}.") for n in range(150)
    }


def run_git(*arguments, check=True):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    return subprocess.run(["git", *identity, *arguments], capture_output=True, check=check)


def build_and_commit(output, agents):
    write_pool(agents)
    output.update()
    run_git("add", "-A")
    run_git("commit", "-m", "build")


@pytest.mark.parametrize("error", [Killed, OSError(errno.ENOSPC, "No space left on device")])
@pytest.mark.parametrize(("first", "last"), [(None, 2), (0, 2), (0, 0)])
def test_build_recovers_from_failure_at_every_write(output, error, first, last):
    expected = snapshot_clean_build(output, VERSIONS[last])
    for step in count():
        clear_project_directory()
        if first is not None:
            write_pool(VERSIONS[first])
            output.update()
        write_pool(VERSIONS[1])
        with inject_failure(step, error) as injector, suppress(Killed, BuildError):
            output.update()
        assert_recovers(output, VERSIONS[last], expected)
        if not injector.has_failed:
            break
    assert step > 15


def test_session_removal_recovers_from_failure_at_every_write():
    expected = snapshot_clean_build(OUTPUTS["dist"], VERSIONS[0])
    for step in count():
        clear_project_directory()
        write_pool(VERSIONS[0])
        file = write_pool({"kept": {}}, ".relay/session-agents-s.yml")
        build(), build(session="s"), file.unlink()
        with inject_failure(step, Killed) as injector, suppress(Killed):
            build()
        assert_recovers(OUTPUTS["dist"], VERSIONS[0], expected)
        if not injector.has_failed:
            break
    assert step > 15


def test_build_recovers_from_sigkill(output):
    expected = snapshot_clean_build(output, make_large_pool(0))
    delays = random.Random(1)
    kill_count = 0
    for version in range(1, 7):
        write_pool(make_large_pool(version))
        argv = [sys.executable, "-m", "relay_build", *output.arguments]  # without pip's launcher
        with subprocess.Popen(argv, stdout=subprocess.DEVNULL) as process:
            while process.poll() is None and not os.path.exists(f"{output.state}/journal"):
                time.sleep(0.0005)
            time.sleep(delays.uniform(0, 0.004 * version))
            process.kill()
        kill_count += process.returncode != 0
        assert_recovers(output, make_large_pool(0), expected)
    assert kill_count


def test_concurrent_builds_are_serialized(output):
    expected = snapshot_clean_build(output, make_large_pool(2))
    for version in (1, 2):
        write_pool(make_large_pool(version))
        argv = [CLI_EXECUTABLE, *output.arguments]
        processes = [subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) for _ in range(6)]
        built = sorted(int(process.communicate()[0].split()[0]) for process in processes)
        assert built == [0, 0, 0, 0, 0, 150]
    assert snapshot_directory(".") == expected


@posix_only
def test_file_size_limit_changes_no_output(output):
    write_pool(VERSIONS[0])
    output.update()
    write_pool(VERSIONS[1] | {"big": make_agent(systemPrompt="x" * 100_000)})
    before = snapshot_directory(".")
    argv = ["sh", "-c", 'ulimit -f 64; exec "$@"', "sh", CLI_EXECUTABLE, *output.arguments]
    result = subprocess.run(argv, capture_output=True, text=True)
    assert result.returncode == 1
    assert "': File too large" in result.stderr
    assert snapshot_directory(".") == before
    assert output.update().built == ["added", "big", "edited"]


@posix_only
def test_read_only_directory_changes_no_output(output):
    expected = snapshot_clean_build(output, VERSIONS[1])
    write_pool(VERSIONS[0])
    output.update()
    shutil.rmtree(output.state)
    # root bypasses permissions unless it drops CAP_DAC_OVERRIDE
    unprivileged = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []

    def run_build_read_only():
        subprocess.run(["chmod", "-R", "a-w", "."], check=True)
        argv = [*unprivileged, CLI_EXECUTABLE, *output.arguments]
        result = subprocess.run(argv, capture_output=True, text=True)
        subprocess.run(["chmod", "-R", "u+w", "."], check=True)
        return result.stdout + result.stderr

    assert "0 built, 3 unchanged" in run_build_read_only()
    write_pool(VERSIONS[1])
    before = snapshot_directory(".")
    assert "': Permission denied" in run_build_read_only()
    assert snapshot_directory(".") == before
    assert_recovers(output, VERSIONS[1], expected)


def test_build_ignores_cache_truncated_at_any_offset(output):
    write_pool({"a": make_agent()})
    output.update()
    cache, expected = Path(output.state, "cache"), snapshot_directory(".")
    cache_bytes = cache.read_bytes()
    for length in range(0, len(cache_bytes), OFFSET_STEP):
        cache.write_bytes(cache_bytes[:length])
        assert not output.update(check=True).stale
    assert_recovers(output, {"a": make_agent()}, expected)


def test_build_loses_no_file_with_journal_truncated_at_any_offset(output):
    """A file whose digest is missing from the journal counts as edited, and is preserved."""
    write_pool({"a": make_agent(systemPrompt="Two.")})
    output.update()
    journal, prompt = Path(output.manifest).read_bytes(), Path(output.prompt.format("a"))
    written_prompt = prompt.read_bytes()
    write_pool({"a": make_agent(systemPrompt="One.")})
    output.update()
    expected, outcomes = snapshot_directory("."), []
    for length in [*range(0, len(journal), OFFSET_STEP), len(journal)]:
        write_file(prompt, written_prompt), write_file(f"{output.state}/journal", journal[:length])
        try:
            output.update()
        except BuildError as error:
            assert "edited since" in str(error)
            assert prompt.read_bytes() == written_prompt
            outcomes.append("preserved")
        else:
            assert snapshot_directory(".") == expected
            outcomes.append("built")
    assert (outcomes[0], outcomes[-1]) == ("preserved", "built")


@pytest.mark.parametrize("style", ["merge", "diff3"])
@requires_git
def test_build_repairs_conflicted_manifest(output, style):
    merged = {
        "a": make_agent(),
        "b1": make_agent(systemPrompt="Changed since."),
        "b2": make_agent(),
    }
    expected = snapshot_clean_build(output, merged)
    run_git("init", "-b", "main")
    build_and_commit(output, {"a": make_agent()})
    run_git("switch", "-c", "feature")
    build_and_commit(output, {"a": make_agent(), "b1": make_agent(), "b3": make_agent()})
    run_git("switch", "main")
    build_and_commit(output, {"a": make_agent(), "b2": make_agent()})
    run_git("-c", f"merge.conflictStyle={style}", "merge", "feature", check=False)
    assert "<<<<<<<" in Path(output.manifest).read_text()
    shutil.rmtree(".git"), shutil.rmtree(output.state)
    assert_recovers(output, merged, expected)


@requires_git
def test_build_accepts_checkout_with_autocrlf(output, monkeypatch):
    expected = snapshot_clean_build(output, VERSIONS[1])
    run_git("init")
    build_and_commit(output, VERSIONS[0])
    assert b".relay-build" not in run_git("ls-files").stdout
    run_git("clone", "-c", "core.autocrlf=true", ".", "../clone")
    monkeypatch.chdir("../clone")
    assert b"\r\n" in Path(".relay/agents.pool.yml").read_bytes()
    if output.directory == "dist":
        run_cli("--check")
    shutil.rmtree(".git")
    assert_recovers(output, VERSIONS[1], expected)


def test_concurrent_reader_gets_consistent_files_or_error():
    def build_version(number):
        write_pool(
            {f"a{n}": make_agent(name=f"v{number}", systemPrompt=f"v{number}") for n in range(20)}
        )
        build()

    build_version(0)
    rebuilds = threading.Thread(target=lambda: [build_version(number) for number in range(1, 20)])
    rebuilds.start()
    observed_versions = set()
    while rebuilds.is_alive():
        with suppress(BundleError):
            agents = open_bundle("dist").values()
            names = {text for a in agents for text in (a.facts["name"], a.system_prompt.strip())}
            assert len(names) == 1
            observed_versions |= names
    assert observed_versions
    open_agent = open_bundle("dist")["a0"]
    build_version(99)
    with pytest.raises(BundleError, match="open it again"):
        _ = open_agent.system_prompt


def test_build_ignores_manifest_paths_outside_layout(output, tmp_path):
    write_pool(VERSIONS[0])
    output.update()
    external_files = [
        write_file(path, "user data")
        for path in ("../external.md", "external.md", "dist/external.md")
    ]
    manifest = read_json(output.manifest)
    for path in [
        "external.md", "../external.md", "../../external.md", str(tmp_path / "external.md"),
        "agents/kept/../../../external.md", ".claude/agents/../../external.md",
    ]:  # fmt: skip
        manifest["files"][path] = compute_digest(b"user data")
    write_file(output.manifest, json.dumps(manifest))
    output.update(force=True)
    assert [path.read_text() for path in external_files] == ["user data"] * 3


@pytest.mark.parametrize("symlink_kind", ["directory", "state", "file"])
@posix_only
def test_build_does_not_write_through_symlink(output, tmp_path, symlink_kind):
    write_pool(VERSIONS[0])
    output.update()
    prompt = Path(output.prompt.format("edited"))
    path = {"directory": prompt.parent, "state": Path(output.state), "file": prompt}[symlink_kind]
    (tmp_path / "outside").mkdir()
    path.symlink_to(path.rename(tmp_path / "outside/moved"))
    outside = {p: p.read_bytes() for p in (tmp_path / "outside").rglob("*") if p.is_file()}
    write_pool(VERSIONS[1])
    run_cli(*output.arguments, status=1)
    run_cli(*output.arguments, "--force", status=0 if symlink_kind == "file" else 1)
    assert {p: p.read_bytes() for p in (tmp_path / "outside").rglob("*") if p.is_file()} == outside


def test_build_rejects_newer_manifest_format(output):
    write_pool(VERSIONS[0])
    write_file(output.manifest, '{"format": 2}')
    assert "upgrade" in run_cli(*output.arguments, "--force", status=1).stderr
