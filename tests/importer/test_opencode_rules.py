"""Importing and installing an OpenCode agent permits no call that its rules did not."""

import json
from fnmatch import fnmatchcase
from itertools import product

import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from relay_build.core.diagnostics import DiagnosticCollector
from relay_build.pipeline.loader import load_validated_project
from relay_build.pipeline.project import load_project
from relay_build.pipeline.renderer import create_agent_renderer
from tests.importer.helpers import import_frontmatter
from tests.strategies import enter_temporary_directory

ACTIONS = ["deny", "ask", "allow"]
TOOLS = ["bash", "edit", "read", "task", "custom", "relay_claim_task", "external_directory"]
actions = st.sampled_from(ACTIONS)
rules = actions | st.dictionaries(st.sampled_from(["*", "git *", "git push*"]), actions, min_size=1)
permissions = st.dictionaries(st.sampled_from([*TOOLS, "*", "e*", "*s*", "relay_*"]), rules)


def get_action(permission, tool, argument):
    """OpenCode's evaluation: the last matching rule applies."""
    action = "ask" if tool == "external_directory" else "allow"
    for name, rule in permission.items():
        for pattern, value in (rule if isinstance(rule, dict) else {"*": rule}).items():
            if fnmatchcase(tool, name.removesuffix(" *")) and fnmatchcase(argument, pattern):
                action = value
    return action


@settings(max_examples=40)
@given(permissions)
def test_installed_rules_are_no_wider_than_source(permission):
    with enter_temporary_directory():
        agent, _ = import_frontmatter("opencode", f"permission: {json.dumps(permission)}")
        loaded = load_validated_project(load_project())
        renderer = create_agent_renderer(loaded, DiagnosticCollector())
        (data,) = renderer.render_install_files(agent, "opencode").values()
    installed = yaml.safe_load(data.decode().split("---\n")[1])["permission"]
    for tool, argument in product(TOOLS, ["*", "git log", "git push"]):
        if tool != "relay_claim_task" or argument == "*":  # an MCP call has no other pattern
            before, after = (get_action(p, tool, argument) for p in (permission, installed))
            assert ACTIONS.index(after) <= ACTIONS.index(before), (tool, argument)
            assert after == before or tool not in ("bash", "edit", "read"), (tool, argument)
