"""Property: a pool split over files builds the same bundle as the single file."""

import posixpath
import shutil

from hypothesis import given, settings
from hypothesis import strategies as st

from relay_build import build
from tests.helpers import dump_yaml, make_agent, snapshot_directory, write_file, write_pool
from tests.strategies import agent_fields, enter_temporary_directory, prompt_texts

# Each fragment, and the file that includes it. base.yml is reached twice.
ROOT, MIDDLE, BASE = "pool.yml", "team/middle.yml", "../shared/base.yml"
INCLUDES = {ROOT: [MIDDLE, BASE, "agents/*.md"], MIDDLE: [f"../{BASE}"], BASE: []}
fragment_paths = st.sampled_from(list(INCLUDES))
prompts = prompt_texts.map(lambda text: f"Start {text.translate({0: 32, 13: 32})} {{{{me}}}}.\n")
edits = st.fixed_dictionaries(
    {},
    optional={
        "systemPrompt": st.just("{{super}}\nMore.\n"),
        "tools": st.just({"add": ["claim_task"], "remove": ["send_message"]}),
        "builtin_tools": st.just({"remove": ["shell"]}),
    },
)


@st.composite
def draw_pool(draw):
    agents = {}
    for index in range(draw(st.integers(1, 5))):
        fields = draw(agent_fields) | {"systemPrompt": draw(prompts)}
        if agents and draw(st.booleans()):
            parent = {"extends": draw(st.sampled_from(list(agents)))}
            agents[f"a{index}"] = draw(st.just(fields) | agent_fields) | parent | draw(edits)
        else:
            agents[f"a{index}"] = make_agent(**fields)
    blocks = {"me": draw(st.sampled_from(["{agent_id}", "I\n"])), "x": "X", "agent_id": "{{x}}"}
    defaults = {"language": st.just("Thai"), "review_checklist": st.just("Tidy.")}
    return agents, blocks, draw(st.fixed_dictionaries({}, optional=defaults))


def write_split_pool(draw, agents, blocks, defaults):
    documents = {path: {"include": paths, "agents": {}} for path, paths in INCLUDES.items()}
    for key, value in defaults.items():
        documents[BASE][key] = "Overridden."
        documents[draw(fragment_paths)][key] = value
    for name, text in blocks.items():
        documents[BASE].setdefault("shared_blocks", {})[name] = "Overridden."
        documents[draw(fragment_paths)].setdefault("shared_blocks", {})[name] = text
    for agent_id, fields in agents.items():
        form = draw(st.sampled_from(["inline", "markdown", "prompt file", "override"]))
        path, fields = draw(fragment_paths), dict(fields)
        if form == "markdown":
            body = fields.pop("systemPrompt") if fields.get("systemPrompt", "")[-1:] == "\n" else ""
            write_file(f".relay/agents/{agent_id}.md", f"---\n{dump_yaml(fields)}---\n{body}")
            continue
        if form == "prompt file" and "systemPrompt" in fields:
            prompt_path = posixpath.join(".relay", posixpath.dirname(path), f"{agent_id}.txt")
            write_file(prompt_path, fields.pop("systemPrompt"))
            fields["systemPromptFile"] = f"{agent_id}.txt"
        elif form == "override" and "name" in fields:
            documents[ROOT]["agents"][agent_id] = {"extends": agent_id, "name": fields["name"]}
            path, fields["name"] = BASE, "Overridden"
        documents[path]["agents"][agent_id] = fields
    for path, document in documents.items():
        write_file(f".relay/{path}", dump_yaml(document))


@settings(max_examples=25)
@given(st.lists(draw_pool(), min_size=2, max_size=3), st.data())
def test_split_pool_builds_the_same_bundle_incrementally(pools, data):
    with enter_temporary_directory():
        for index, (agents, blocks, defaults) in enumerate(pools):
            write_pool(agents, "single.yml", shared_blocks=blocks, **defaults)
            build("single.yml", out=f"clean{index}", targets=["claude"])
            shutil.rmtree(".relay/agents", ignore_errors=True)
            write_split_pool(data.draw, agents, blocks, defaults)
            build(targets=["claude"])
            assert snapshot_directory("dist") == snapshot_directory(f"clean{index}")
