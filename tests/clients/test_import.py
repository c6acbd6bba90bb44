"""An imported and reinstalled agent on its own real client."""

import pytest

from relay_build.core.targets import AGENT_FILE_PATTERNS
from tests.helpers import run_cli, write_file, write_pool

PROMPT = "You came from an agent file."


def list_offered_tools(harness):
    harness.start_client(*harness.get_installed_invocations("Hello.")[0])
    requests = [request for request in harness.model.requests if PROMPT in request.instructions]
    return set(requests[0].tools)


@pytest.mark.parametrize(
    ("client", "frontmatter", "expected_tool"),
    [
        ("claude", "tools: Grep, MultiEdit\nmemory: project\nmaxTurns: 5", "Write"),
        ("copilot", "tools: [codebase, edit/editFiles, read/readFile, problems]", "edit"),
        ("gemini", "tools: [read_file, replace]\ntemperature: 0.2\nmax_turns: 5", "replace"),
        (
            "opencode",
            "steps: 5\npermission: {'*': deny, read: allow, bash: {'*': ask, 'git diff*': allow}}",
            "bash",
        ),
    ],
)
def test_reinstalled_agent_has_same_tools(harness, frontmatter, expected_tool):
    path = AGENT_FILE_PATTERNS[harness.client].format("worker")
    write_pool({}, ".relay/pool.yml")
    write_file(path, f"---\nname: worker\ndescription: Works\n{frontmatter}\n---\n{PROMPT}\n")
    original_tools = list_offered_tools(harness)
    assert expected_tool in original_tools
    run_cli("import", path)
    run_cli("install", "--target", harness.client, "--adopt")
    assert list_offered_tools(harness) == original_tools
