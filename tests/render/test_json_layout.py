"""The layout of the bundle's JSON files."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from relay_build import build
from tests.helpers import (
    make_agent,
    snapshot_directory,
    write_pool,
)
from tests.strategies import enter_temporary_directory


@settings(max_examples=25)
@given(st.text(min_size=1), st.lists(st.text("ab한", min_size=1), max_size=2))
def test_json_files_match_standard_library_layout(description, tags):
    with enter_temporary_directory():
        write_pool({"a": make_agent(description=description, tags=tags, tools=["send_message"])})
        build(targets=["opencode"])
        files = {
            path: data for path, data in snapshot_directory().items() if path.endswith(".json")
        }
    assert "agents/a/agent.json" in files
    for data in files.values():
        assert data.decode() == json.dumps(json.loads(data), indent=2, ensure_ascii=False) + "\n"
