"""An imported prompt builds to the same text."""

from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from relay_build import build
from relay_build.importer.agents import import_agents
from tests.helpers import make_agent, write_file, write_pool
from tests.strategies import enter_temporary_directory, prompt_texts


@given(prompt_texts, st.booleans())
def test_imported_prompt_round_trips(text, has_blocks):
    prompt = f"Start{text}End\n".replace("\r\n", "\n")
    with enter_temporary_directory():
        write_pool({"old": make_agent()}, shared_blocks={"x": "block"} if has_blocks else {})
        write_file("new.md", f"---\nname: new\n---\n{prompt.replace(chr(10), chr(13) + chr(10))}")
        import_agents(["new.md"])
        build()
        assert Path("dist/agents/new/system-prompt.md").read_bytes().decode() == prompt
