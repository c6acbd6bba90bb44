"""Which outputs a rebuild regenerates, deletes and leaves unmodified."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from relay_build import build
from relay_build.pipeline.loader import load_validated_project
from relay_build.pipeline.project import load_project
from tests.helpers import (
    POOL_PATH,
    REPOSITORY_ROOT,
    make_agent,
    run_cli,
    snapshot_directory,
    write_file,
    write_pool,
    write_settings,
)
from tests.sample_pool import AGENTS, pool  # noqa: F401


def get_inodes_and_mtimes():
    files = (p for p in Path("dist").rglob("*") if p.is_file() and ".relay-build" not in p.parts)
    return {p.as_posix(): (p.stat().st_ino, p.stat().st_mtime_ns) for p in files}


def test_edit_with_same_size_and_mtime_rewrites_only_affected_files():
    path = Path(POOL_PATH)
    build()
    before, original_stat = get_inodes_and_mtimes(), path.stat()
    path.write_text(path.read_text().replace("Work.", "Rest.", 1))
    os.utime(path, ns=(original_stat.st_atime_ns, original_stat.st_mtime_ns))
    report = build()
    assert {
        path for path, identity in get_inodes_and_mtimes().items() if identity != before[path]
    } == {
        "dist/agents/base/system-prompt.md",
        "dist/agents/child/system-prompt.md",
        "dist/manifest.json",
    }
    assert report.reasons == {"base": ["prompt changed"], "child": ["prompt changed"]}
    assert report.unchanged == ["other"]


def test_unchanged_build_skips_heavy_imports_and_repeats_warnings():
    write_pool({"a": make_agent(owner="me")})
    write_settings(targets=["claude"])
    first_stderr = run_cli().stderr
    program = "import sys, relay_build.cli.main as c; c.run_command([]); print(*sys.modules)"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "0 built, 1 unchanged, 0 removed in dist" in result.stdout
    assert not {"yaml", "jinja2", "rich", "mcp", "argparse"} & set(result.stdout.split())
    assert "unknown key 'owner'" in first_stderr
    assert result.stderr == first_stderr


def test_unchanged_build_without_settings_imports_no_slow_standard_module():
    run_cli()
    program = "import sys, relay_build.cli.main as c; c.run_command([]); print(*sys.modules)"
    env = os.environ | {"PYTHONPATH": str(REPOSITORY_ROOT)}
    output = subprocess.check_output([sys.executable, "-S", "-c", program], env=env, text=True)
    assert "0 built, 3 unchanged" in output
    assert not {"typing", "json", "dataclasses", "enum", "re", "shutil"} & set(output.split())


def test_cache_key_covers_every_field_of_agent():
    agent = load_validated_project(load_project()).pool.agents["base"]
    assert set(agent._fields) == {*agent.to_document(), "prompt", "origins"}


def test_report_and_diagnostic_have_informative_repr():
    write_pool({"a": make_agent(owner="me")})
    report = build()
    assert "1 built, 0 unchanged, 0 removed, 1 warnings" in repr(report)
    assert "warning: unknown key 'owner'" in repr(report.warnings)


def test_build_deletes_obsolete_outputs_and_regenerates_missing_ones():
    build(targets=["gemini", "catalog"])
    notes = write_file("dist/agents/child/notes.txt", "mine")
    os.remove("dist/agents/other/mcp.json")
    os.remove("dist/manifest.json")
    write_pool({"other": make_agent()})
    assert build().removed == ["base", "child"]
    build(out="clean")
    assert snapshot_directory() == snapshot_directory("clean") | {
        "agents/child/notes.txt": notes.read_bytes()
    }


def test_invalid_pool_changes_no_output():
    build()
    before = get_inodes_and_mtimes()
    write_pool({"base": make_agent(tools=["nonsense"])})
    assert "unknown relay tool 'nonsense'" in run_cli(status=1).stderr
    assert get_inodes_and_mtimes() == before


def test_check_writes_nothing_and_lists_gained_tools_first():
    assert "is stale" in run_cli("--check", status=1).stdout
    assert not Path("dist").exists()
    build()
    run_cli("--check")
    before = get_inodes_and_mtimes()
    write_pool(AGENTS | {"other": make_agent(tools=["create_task"], name="B")})
    lines = run_cli("--check", status=1).stdout.splitlines()
    assert lines[0] == "other gains create_task"
    assert "update agents/other/agent.json" in lines
    assert json.loads(run_cli("--check", "--json", status=1).stdout)["built"] == ["other"]
    assert get_inodes_and_mtimes() == before
    assert run_cli("--explain").stdout.splitlines()[0] == "other: name changed, tools changed"


def test_build_recognizes_bundle_without_state_directory():
    build()
    shutil.rmtree("dist/.relay-build")
    assert not build(check=True).stale
    write_pool({"other": make_agent(name="B")})
    assert build().removed == ["base", "child"]


def test_settings_change_rebuilds_affected_agents():
    write_file("mine/identity.md.j2", "Call me {{ agent.id }}.")
    build()
    write_settings(templates="mine")
    assert build().built == ["base", "child"]


def test_template_change_rebuilds_affected_agents():
    write_file("mine/identity.md.j2", "Call me {{ agent.id }}.")
    write_settings(templates="mine")
    build()
    write_file("mine/identity.md.j2", "Name me {{ agent.id }}.")
    assert build().reasons["child"] == ["templates changed"]
    assert Path("dist/agents/child/system-prompt.md").read_text() == "Work.\n\nName me child.\n"


def test_compiler_change_rebuilds_agents(tmp_path):
    build()
    for name in ("relay_build", "templates"):
        shutil.copytree(REPOSITORY_ROOT / name, tmp_path / "upgrade" / name)
    with open(tmp_path / "upgrade/relay_build/render/__init__.py", "a") as file:
        file.write("import jinja2\njinja2.Template.render = lambda *_, **__: 'New output.'\n")
    result = run_cli("--json", env=os.environ | {"PYTHONPATH": str(tmp_path / "upgrade")})
    assert json.loads(result.stdout)["reasons"]["other"] == ["compiler changed"]


def test_build_ignores_copied_cache():
    build()
    cache = Path("dist/.relay-build/cache").read_bytes()
    shutil.copytree("dist", "copy")
    build()
    build(out="copy")
    assert Path("dist/.relay-build/cache").read_bytes() == cache
    assert Path("copy/.relay-build/cache").read_bytes() != cache


def list_modules_of_build():
    program = "import sys, relay_build.cli.main as c; c.run_command([]); print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert output.startswith("1 built")
    return set(output.split())


def test_edit_of_yaml_prompt_imports_neither_jinja2_nor_tomllib():
    write_settings(targets=[])
    build()
    write_pool(AGENTS | {"other": make_agent(systemPrompt="New.")})
    assert {"yaml", "jinja2", "tomllib"} & list_modules_of_build() == {"yaml"}
    assert Path("dist/agents/other/system-prompt.md").read_bytes() == b"New.\n"


def test_new_agent_with_the_sections_of_another_does_not_import_jinja2():
    write_pool(agents := {"a": make_agent(tools=["get_messages"], validate_prompt="One.")})
    build()
    write_pool(agents | {"b": make_agent(tools=["send_message"], validate_prompt="Two.")})
    assert "jinja2" not in list_modules_of_build()
    text = Path("dist/agents/b/system-prompt.md").read_text("utf-8")
    assert "is `b`." in text
    assert text.endswith("\n\nTwo.\n")


def test_server_values_are_checked_again_only_after_they_change():
    write_settings(servers={"docs": {"command": "docs", "env": {"PASSWORD": "${DOCS}"}}})
    build()
    write_pool(AGENTS | {"other": make_agent(systemPrompt="New.")})
    assert "relay_build.parse.credentials" not in list_modules_of_build()
    write_settings(servers={"docs": {"command": "docs", "env": {"PASSWORD": "swordfish"}}})
    assert "contains a literal credential" in run_cli(status=1).stderr


def test_edit_of_markdown_body_imports_no_parser():
    write_settings(targets=[])
    write_pool(AGENTS, include=["*.md"])
    write_file(".relay/a.md", "---\nextends: base\n---\nOld.\n")
    build()
    write_file(".relay/a.md", "---\nextends: base\n---\nNew.\n")
    assert not {"yaml", "jinja2", "tomllib", "dataclasses"} & list_modules_of_build()
    assert Path("dist/agents/a/system-prompt.md").read_bytes().startswith(b"New.\n\n")


def test_check_lists_lost_tools():
    build()
    write_pool({"base": make_agent(), "other": make_agent()})
    report = build(check=True)
    assert report.lost["base"] == ["send_message"]
    assert "send_message" in report.lost["child"]
    assert report.gained == {}
