"""The YAML emitter."""

import json

import yaml
from hypothesis import given
from hypothesis import strategies as st

from relay_build.core.yaml_emitter import dump_block_mapping
from tests.strategies import prompt_texts


@given(
    st.dictionaries(
        prompt_texts.filter(lambda key: key != "<<"), prompt_texts, min_size=1, max_size=2
    )
)
def test_emitted_yaml_round_trips(mapping):
    text = dump_block_mapping(mapping)
    assert "---" not in text
    assert yaml.safe_load(text) == json.loads(json.dumps(mapping))
