"""Hypothesis strategies shared by the property tests."""

import tempfile
from contextlib import chdir, contextmanager

from hypothesis import strategies as st

SPECIAL_STRINGS = [
    "{{x}}",
    "{{agent_id}}",
    "{agent_id}",
    "{% x %}",
    "${X}",
    "---",
    "\n",
    " ",
    "\t",
    "#",
    ": ",
]

prompt_texts = st.lists(
    st.sampled_from(SPECIAL_STRINGS) | st.text(max_size=5), min_size=1, max_size=8
).map("".join)

agent_fields = st.fixed_dictionaries(
    {},
    optional={
        "systemPrompt": st.sampled_from(["One.", "Two {{me}}."]),
        "tools": st.lists(
            st.sampled_from(["send_message", "get_messages", "create_task"]), max_size=2
        ),
        "language": st.sampled_from([None, "", "Korean"]),
        "validate_prompt": st.sampled_from([None, "It works."]),
        "builtin_tools": st.sampled_from([None, [], ["shell"]]),
        "clients": st.sampled_from(
            [{}, {"claude": {"model": "opus"}}, {"claude": {"builtin_tools": ["Read"]}}]
        ),
    },
)


@contextmanager
def enter_temporary_directory():
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        yield
