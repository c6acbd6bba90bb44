"""A parent, a child and an unrelated agent. Importing `pool` writes it for each test."""

import pytest

from tests.helpers import make_agent, write_pool

AGENTS = {
    "base": make_agent(tools=["send_message"]),
    "child": {"extends": "base"},
    "other": make_agent(),
}


@pytest.fixture(autouse=True)
def pool():
    write_pool(AGENTS)
