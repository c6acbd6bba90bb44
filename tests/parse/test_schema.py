"""`schema`."""

import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from tests.helpers import (
    POOL_PATH,
    run_cli,
)


@pytest.fixture
def starter_pool():
    run_cli("init")


def test_schema_accepts_example_and_rejects_invalid_fields(starter_pool):
    validator = jsonschema.Draft7Validator(json.loads(run_cli("schema").stdout))
    validator.check_schema(validator.schema)
    validator.validate(yaml.safe_load(Path(POOL_PATH).read_text("utf-8")))
    for fields in (
        {"tools": ["nope"]},
        {"validatePrompt": "x"},
        {"disabled": "maybe"},
        {"name": []},
    ):
        assert not validator.is_valid({"agents": {"a": fields}})


def test_schema_accepts_includes_and_list_edits():
    validator = jsonschema.Draft7Validator(json.loads(run_cli("schema").stdout))
    git_source = {"git": "https://example.com/a.git", "path": "pool.yml"}
    validator.validate({"include": ["agents/*.md", git_source]})
    validator.validate(
        {"agents": {"a": {"tools": {"add": ["claim_task"]}, "systemPromptFile": "a"}}}
    )
    assert not validator.is_valid({"include": [{"git": "https://example.com/a.git"}]})
    assert not validator.is_valid({"agents": {"a": {"tools": {"remove": ["clam_task"]}}}})
