"""`suggest`."""

import json
import unicodedata

import pytest

from tests.helpers import (
    run_cli,
)


@pytest.fixture
def starter_pool():
    run_cli("init")


@pytest.mark.parametrize(
    ("task", "ranking"),
    [
        ("fix the login form in the frontend", ["fe", "security"]),
        ("Reviewing APIs", ["reviewer", "security", "be"]),
        ("API의 보안을 점검하고 문서도 번역해줘", ["writer", "be", "security"]),
        (unicodedata.normalize("NFD", "기획이 필요해"), ["pm"]),
        ("bake a quiche", []),
    ],
)
def test_suggest_ranks_agents(starter_pool, task, ranking):
    assert [
        match["id"] for match in json.loads(run_cli("suggest", task, "--json").stdout)
    ] == ranking


def test_suggest_prints_matched_terms(starter_pool):
    assert "tags: 보안" in run_cli("suggest", "보안을").stdout
    assert "no agent" in run_cli("suggest", "the quiche").stdout
