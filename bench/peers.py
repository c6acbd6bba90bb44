"""Compares relay-build with ai-rulez, ruler, rulesync and APM on the same agents."""

import os
import shlex
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from bench import agents
from bench.timing import TOOLS_DIRECTORY, measure_command, print_table
from tests.helpers import write_file

SCENARIOS = ("cold", "nothing changed", "one prompt edited")
PYTHON_VERSION = "python{}.{}".format(*sys.version_info)
# The binary itself: the `ai-rulez` script would add the start-up time of Python.
AI_RULEZ = TOOLS_DIRECTORY / f"ai-rulez/lib/{PYTHON_VERSION}/site-packages/ai_rulez/bin/ai-rulez"
BUNDLE_PROMPT_PATH = "dist/agents/{}/system-prompt.md"


@dataclass(frozen=True)
class Tool:
    command: str
    write_inputs: Callable[[Path, int], Path]  # returns the file with the first agent's prompt
    round_counts: tuple[int, int, int]  # below 100 agents, below 10,000, and from 10,000
    prompt_path: str = ".claude/agents/{}.md"


def create_relay_build_tool(write_pool, round_counts, targets="[]"):
    def write_inputs(directory, agent_count):
        write_file(directory / ".relay/build.toml", f'out = "dist"\ntargets = {targets}\n')
        return write_pool(directory, agent_count)

    return Tool("relay-build", write_inputs, round_counts, BUNDLE_PROMPT_PATH)


def write_ai_rulez_inputs(directory, agent_count):
    settings = 'version = "5.0"\nname = "bench"\npresets = ["claude"]\n'
    write_file(directory / ".ai-rulez/config.toml", settings)
    return agents.write_client_agent_files(directory / ".ai-rulez/agents", agent_count)


def write_ruler_inputs(directory, agent_count):
    write_file(directory / ".ruler/AGENTS.md", "Work as a team.\n")
    settings = 'default_agents = ["claude"]\n[agents]\nenabled = true\n'
    write_file(directory / ".ruler/ruler.toml", settings)
    return agents.write_client_agent_files(directory / ".ruler/agents", agent_count)


def write_rulesync_inputs(directory, agent_count):
    return agents.write_client_agent_files(directory / ".rulesync/subagents", agent_count)


def write_apm_inputs(directory, agent_count):
    write_file(directory / "apm.yml", "name: bench\nversion: 1.0.0\n")
    return agents.write_client_agent_files(directory / ".apm/agents", agent_count, ".agent.md")


PEERS = {
    "ai-rulez": Tool(
        f"{shlex.quote(str(AI_RULEZ))} generate --offline --no-self-mcp",
        write_ai_rulez_inputs,
        (15, 5, 1),
    ),
    "ruler": Tool("ruler apply", write_ruler_inputs, (5, 3, 1)),
    "rulesync": Tool(
        "rulesync generate --targets claudecode --features subagents",
        write_rulesync_inputs,
        (3, 1, 0),
    ),
    "apm": Tool("apm install --target claude", write_apm_inputs, (3, 1, 0)),
}
TOOLS = {
    "relay-build": create_relay_build_tool(agents.write_single_file_pool, (15, 5, 1)),
    "relay-build-markdown": create_relay_build_tool(agents.write_markdown_pool, (15, 5, 1)),
    "relay-build-claude": create_relay_build_tool(
        agents.write_single_file_pool, (15, 5, 1), targets='["claude"]'
    ),
    **PEERS,
}


def measure_round(tool, scratch_directory, agent_count):
    """Return a Measurement for each of SCENARIOS, and check that the outputs were written."""
    # A new project, home and temporary directory, so that a cold run finds no cache anywhere.
    round_directory = Path(tempfile.mkdtemp(dir=scratch_directory))
    project = round_directory / "project"
    environment = os.environ | dict.fromkeys(("HOME", "TMPDIR"), str(round_directory))
    source_path = tool.write_inputs(project, agent_count)
    os.sync()

    def measure():
        return measure_command(shlex.split(tool.command), project, environment=environment)

    cold = measure()
    assert len(list(project.glob(tool.prompt_path.format("agent-*")))) == agent_count
    unchanged = measure()
    expected_text = agents.edit_first_prompt(source_path)
    edited = measure()
    assert expected_text in (project / tool.prompt_path.format("agent-0")).read_text()
    return cold, unchanged, edited


def measure_tools(scratch_directory, agent_count, options):
    """Return each tool's rounds. The tools alternate, so that changes of load affect all alike."""
    size_index = (agent_count >= 100) + (agent_count >= 10_000)
    round_counts = {
        name: options.rounds or TOOLS[name].round_counts[size_index] for name in options.tools
    }
    rounds = {}
    for round_index in range(max(round_counts.values())):
        for name, round_count in round_counts.items():
            if round_index < round_count:
                measurements = measure_round(TOOLS[name], scratch_directory, agent_count)
                rounds.setdefault(name, []).append(measurements)
    return rounds


def iter_rows(scratch_directory, agent_count, options):
    rounds = measure_tools(scratch_directory, agent_count, options)
    medians = {
        name: [median(run.milliseconds for run in runs) for runs in zip(*rounds[name], strict=True)]
        for name in rounds
    }
    for name, times in medians.items():
        cells = []
        for index, milliseconds in enumerate(times):
            peer_times = [medians[peer][index] for peer in PEERS if peer in medians]
            ratio = f" ({min(peer_times) / milliseconds:.2f}x)" if peer_times else ""
            cells.append(f"{milliseconds:,.0f}{ratio}")
        peak_mib = median(cold.peak_mib for cold, _, _ in rounds[name])
        yield f"{agent_count:,}", name, *cells, peak_mib, len(rounds[name])


def compare_with_peers(scratch_directory, options):
    scratch_directory.mkdir()
    header = ["agents", "tool", *SCENARIOS, "peak MiB, cold", "rounds"]
    rows = (row for size in options.sizes for row in iter_rows(scratch_directory, size, options))
    print_table("Median ms (times faster than the fastest peer)", header, rows)
