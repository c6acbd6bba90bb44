"""The pool generated for relay."""

import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from relay_build.core import relay
from relay_build.pipeline.loader import load_validated_project
from relay_build.pipeline.project import load_project
from relay_build.render.relay_pool import render_relay_pool
from tests.helpers import make_agent, write_file, write_pool
from tests.strategies import agent_fields, prompt_texts

MANDATORY_REFERENCES = ["{{on_each_spawn}}", "{{declaring_end}}", "{{core_rules}}"]


def load_pool(path):
    return load_validated_project(load_project(path)).pool


@settings(max_examples=60)
@given(
    agent_fields,
    st.lists(prompt_texts | st.sampled_from(MANDATORY_REFERENCES), min_size=1).map("".join),
    st.fixed_dictionaries(dict.fromkeys([*relay.MANDATORY_BLOCKS, "x", "agent_id"], prompt_texts)),
    st.sampled_from([None, "Thai"]),
)
def test_generated_pool_resolves_to_the_same_agents(fields, prompt, blocks, language):
    agents = {
        "a": make_agent(systemPrompt=prompt, hooks={"after_task": "make"}, tags=["t"]),
        "007": {"extends": "a"} | fields,
    }
    write_pool(agents, "source.yml", shared_blocks=blocks | {"me": "{agent_id}"}, language=language)
    source = load_pool("source.yml")
    write_file("generated.yml", render_relay_pool(source))
    generated = load_pool("generated.yml")
    actual = {k: v._replace(origins={}) for k, v in generated.agents.items()}
    assert actual == {k: v._replace(extends=None, origins={}) for k, v in source.agents.items()}
    for declaration in generated.parsed.agents.values():
        assert all(
            text in declaration.fields["systemPrompt"].value for text in MANDATORY_REFERENCES
        )


def test_mandatory_block_keeps_its_text_only_if_every_prompt_has_it():
    blocks = {"on_each_spawn": "Hello, {agent_id}.\n", "core_rules": "Be brief.\n"}
    agents = {
        "a": make_agent(systemPrompt="{{on_each_spawn}}{{core_rules}}"),
        "b": make_agent(systemPrompt="{{on_each_spawn}}"),
    }
    path = write_pool(agents, shared_blocks=blocks)
    document = yaml.safe_load(render_relay_pool(load_pool(path)))
    assert document["shared_blocks"]["on_each_spawn"] == blocks["on_each_spawn"]
    assert document["shared_blocks"]["core_rules"] == ""
    assert list(document)[-1] == "agents"
