"""Resolution is independent of the order of keys."""

from hypothesis import given, settings
from hypothesis import strategies as st

from relay_build import build
from tests.helpers import make_agent, snapshot_directory, write_pool
from tests.strategies import agent_fields, enter_temporary_directory

AGENT_IDS = ["a", "b", "c", "d"]


@settings(max_examples=40)
@given(agent_fields, st.lists(agent_fields, min_size=3, max_size=3), st.randoms())
def test_declaration_order_changes_no_output(root, children, random):
    def shuffle_keys(mapping):
        items = random.sample(list(mapping.items()), len(mapping))
        return {key: shuffle_keys(v) if isinstance(v, dict) else v for key, v in items}

    agents = {"a": make_agent(**root | {"clients": {"opencode": {"model": "p/m", "steps": 3}}})}
    for number, fields in enumerate(children, 1):
        agents[AGENT_IDS[number]] = fields | {"extends": random.choice(AGENT_IDS[:number])}
    with enter_temporary_directory():
        for out in ("first", "second"):
            write_pool(shuffle_keys(agents), shared_blocks={"me": "{agent_id}"})
            build(out=out, targets=["catalog", "opencode"])
        assert snapshot_directory("first") == snapshot_directory("second")
