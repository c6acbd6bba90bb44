"""Times the other commands, by agent count and by the structure of the pool."""

import json
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from bench import agents
from bench.timing import discard_paths, measure_command, print_table
from tests.gateway_fixture import STUB_RELAY_PATH
from tests.helpers import start_process, write_file

TARGETS = ("claude", "codex", "copilot", "gemini", "opencode", "catalog")
BUILD_STATE = ("dist", ".relay/.relay-build")
OPEN_BUNDLE = "import relay_build; relay_build.open_bundle('{}')['agent-0'].system_prompt"
PYTHON_BUILD = "python -c 'import relay_build; relay_build.build()'"
COMMIT = "git -c user.name=bench -c user.email=bench@example.com -c gc.auto=0 commit -qm pool"
HOOK_EVENT = {
    "session_id": "conversation",
    "hook_event_name": "PreToolUse",
    "agent_id": "subagent",
    "agent_type": "agent-0",
    "tool_name": "mcp__plugin_relay_relay__get_messages",
    "tool_input": {"agent_id": "agent-0"},
}


def run_shell(line, directory):
    subprocess.run(line, shell=True, cwd=directory, check=True, stdout=subprocess.DEVNULL)


def create_project(directory, agent_count):
    """Return the file that contains the first agent's prompt, as do the other creators."""
    source_path = agents.write_single_file_pool(directory, agent_count)
    agents.write_client_agent_files(directory / "files", agent_count)
    write_file(directory / "Makefile", ".PHONY: agents\nagents:\n\trelay-build\n")
    session = "agents: {agent-0: {}, copy: {extends: agent-0}}"
    write_file(directory / ".relay/session-agents-s.yml", session)
    relay = f"command = {json.dumps(sys.executable)}\nargs = {json.dumps([STUB_RELAY_PATH])}\n"
    write_file(directory / ".relay/build.toml", f"[servers.relay]\n{relay}")
    run_shell(
        f"git init -q && git add .relay && {COMMIT} && relay-build pack -o team.zip", directory
    )
    return source_path


def create_installed_project(directory, agent_count):
    source_path = agents.write_single_file_pool(directory, agent_count)
    run_shell("relay-build && relay-build install --target claude", directory)
    return source_path


def create_vendoring_project(directory, agent_count):
    source_path = agents.write_markdown_pool(directory / "source", agent_count)
    run_shell(f"git init -q && git add . && {COMMIT}", directory / "source")
    include = {"git": (directory / "source").as_uri(), "path": ".relay/pool.yml"}
    write_file(directory / ".relay/pool.yml", json.dumps({"include": [include]}))
    run_shell("relay-build lock && relay-build", directory)
    return source_path


@dataclass(frozen=True)
class Command:
    line: str
    discarded_paths: tuple[str, ...] = ()  # before each run
    expected_status: int = 0
    create_project: Callable[[Path, int], Path] = create_project
    edits_prompt: bool = False  # before each run
    stdin: bytes = b""


def create_installed_command(line, discarded_paths=(), **fields):
    return Command(line, discarded_paths, create_project=create_installed_project, **fields)


COMMANDS = {
    # It leaves no cache, so only a cold build may follow.
    "`--check`, fresh clone": Command(
        "relay-build --check", ("dist/.relay-build", ".relay/.relay-build")
    ),
    "`build()`, cold": Command(PYTHON_BUILD, BUILD_STATE),
    "`make`, nothing changed": Command("make agents"),
    "`make`, one prompt edited": Command("make agents", edits_prompt=True),
    "`build()`, nothing changed": Command(PYTHON_BUILD),
    "`build()`, one prompt edited": Command(PYTHON_BUILD, edits_prompt=True),
    "`--check`": Command("relay-build --check"),
    "`pack`": Command("relay-build pack -o team.zip", ("team.zip",)),
    "`verify dist`": Command("relay-build verify dist"),
    "`verify team.zip`": Command("relay-build verify team.zip"),
    "`open_bundle`, directory": Command(f'python -c "{OPEN_BUNDLE.format("dist")}"'),
    "`open_bundle`, archive": Command(f'python -c "{OPEN_BUNDLE.format("team.zip")}"'),
    "`serve --bundle`, to ready": Command("relay-build serve --bundle team.zip --port 0"),
    "`--watch`, save to rebuilt": Command("relay-build --watch"),
    "`--session` of two, cold": Command("relay-build --session s", ("dist/sessions",)),
    "`run`, to the client's start": Command("relay-build run agent-0 --with claude"),
    "`lint`": Command("relay-build lint"),
    "`list`": Command("relay-build list"),
    "`suggest`": Command("relay-build suggest 'drain the queue'"),
    "`diff HEAD`": Command("relay-build diff HEAD", edits_prompt=True),
    "`diff team.zip`": Command("relay-build diff team.zip", edits_prompt=True),
    "`import`": Command("relay-build import files --pool imported.yml", ("imported.yml",)),
    **{
        f"`--target {name}`, cold": Command(f"relay-build --target {name}", BUILD_STATE)
        for name in TARGETS
    },
    "`install`, cold": create_installed_command(
        "relay-build install --target claude", (".claude", ".relay/.relay-build")
    ),
    "installed, one prompt edited": create_installed_command("relay-build", edits_prompt=True),
    "installed, nothing changed": create_installed_command("relay-build"),
    "the plugin's hook": create_installed_command(
        "relay-build hook .claude/skills/relay-build", stdin=json.dumps(HOOK_EVENT).encode()
    ),
    "vendored includes, nothing changed": Command(
        "relay-build", create_project=create_vendoring_project
    ),
    "`lock`, cold": Command(
        "relay-build lock",
        (".relay/vendor", ".relay/pool.lock", ".relay/.relay-build"),
        create_project=create_vendoring_project,
    ),
}


def time_command(command, directory, source_path=None):
    argv = shlex.split(command.line)
    if "serve" in argv or "--watch" in argv:
        return time_long_running_command(argv, directory, source_path)
    discard_paths(directory, *command.discarded_paths)
    if command.edits_prompt:
        agents.edit_first_prompt(source_path)
    os.sync()
    if command.stdin:  # the first event after an edit loads the pool, and the later ones do not
        assert not subprocess.check_output(argv, cwd=directory, input=command.stdin), "denied"
    return measure_command(argv, directory, command.expected_status, command.stdin).milliseconds


def time_long_running_command(argv, directory, source_path):
    start, expected_prefix = time.perf_counter(), b"serving"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with start_process(argv, cwd=directory, **pipes) as process:
        if "--watch" in argv:
            process.stdout.readline()
            time.sleep(0.3)
            agents.edit_first_prompt(source_path)
            start, expected_prefix = time.perf_counter(), b"1 built"
        assert process.stdout.readline().startswith(expected_prefix)
        return (time.perf_counter() - start) * 1000


def measure_commands(scratch_directory, options):
    write_file(scratch_directory / "bin/claude", "#!/bin/sh\necho 999.0.0\n").chmod(0o755)
    os.environ["PATH"] = f"{scratch_directory / 'bin'}{os.pathsep}{os.environ['PATH']}"
    source_paths = {}

    def measure_median(command, agent_count):
        directory = scratch_directory / f"{command.create_project.__name__}-{agent_count}"
        if directory not in source_paths:
            source_paths[directory] = command.create_project(directory, agent_count)
        rounds = range(options.rounds or (3 if agent_count < 10_000 else 1))
        return median(time_command(command, directory, source_paths[directory]) for _ in rounds)

    rows = (
        [label, *(measure_median(command, size) for size in options.sizes)]
        for label, command in COMMANDS.items()
        if options.only in label
    )
    header = ["command", *(f"{size:,}" for size in options.sizes)]
    print_table("Median ms, by agent count", header, rows)


def write_inheritance_chain(directory, size):
    children = (f"  agent-{n}: {{extends: agent-{n - 1}}}\n" for n in range(size, 0, -1))
    root = agents.format_pool_entry(0, agents.generate_prompt(0))
    agents.write_pool_entries(directory, [*children, root])


def write_many_blocks(directory, size):
    blocks = "".join(f"  b{n}: Rule {n} for {{agent_id}}.\n" for n in range(size * 10))
    prompts = ("".join(f"{{{{b{n * 10 + k}}}}}\n" for k in range(10)) for n in range(size))
    entries = (agents.format_pool_entry(index, prompt) for index, prompt in enumerate(prompts))
    agents.write_pool_entries(directory, entries, blocks)


def write_long_prompts(directory, size):
    prompts = (agents.generate_prompt(index, line_count=1250) for index in range(size // 10))
    entries = (agents.format_pool_entry(index, prompt) for index, prompt in enumerate(prompts))
    agents.write_pool_entries(directory, entries)


def write_invalid_agents(directory, size):
    entries = (
        agents.format_pool_entry(n, agents.generate_prompt(n)).replace("claim_task", f"claim{n}")
        for n in range(size)
    )
    agents.write_pool_entries(directory, entries)


POOL_SHAPES = {
    "an `extends` chain of N": write_inheritance_chain,
    "N agents, 10 N blocks": write_many_blocks,
    "N / 10 prompts of 100 KB": write_long_prompts,
    "N errors": write_invalid_agents,
}


def measure_pool_shapes(scratch_directory, options):
    def iter_times(write_pool):
        status = int(write_pool is write_invalid_agents)
        for size in (1000, 3000):
            directory = scratch_directory / f"{write_pool.__name__}-{size}"
            write_pool(directory, size)
            for line in ("relay-build", "relay-build lint"):
                command = Command(line, BUILD_STATE, status)
                yield median(time_command(command, directory) for _ in range(options.rounds or 1))

    header = ["pool", "cold, N = 1,000", "`lint`", "cold, N = 3,000", "`lint`"]
    rows = ([label, *iter_times(write_pool)] for label, write_pool in POOL_SHAPES.items())
    print_table("Median ms, by pool structure", header, rows)
