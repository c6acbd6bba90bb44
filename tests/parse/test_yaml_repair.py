"""YAML that libyaml rejects or misreads. Each expected value is that of relay's js-yaml."""

import pytest
import yaml

from relay_build import BuildError
from relay_build.core.diagnostics import DiagnosticCollector
from relay_build.core.source import SourceFile
from relay_build.parse.yaml_parser import parse_yaml


def convert_node(node):
    if isinstance(node.value, dict):
        return {name: convert_node(value) for name, (_, value) in node.value.items()}
    return [convert_node(item) for item in node.value] if type(node.value) is list else node.value


def parse_text(text):
    return convert_node(parse_yaml(SourceFile("pool.yml", text.encode()), DiagnosticCollector()))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a: one\n\t\nb: two\n \t \n", {"a": "one", "b": "two"}),
        ("a: one\n\t# comment\nb:\n-\ttwo\n", {"a": "one", "b": ["two"]}),
        ("a: one\n\t\n  two\n", {"a": "one\ntwo"}),
        ("a: |\n  one\n\t\nb: two\n", {"a": "one\n", "b": "two"}),
        ("a: |\n  \tone\n  \t\n  \t# two\n  -\tthree\n", {"a": "\tone\n\t\n\t# two\n-\tthree\n"}),
        ("a: &x |- # note\n\n  \tone\nb: *x", {"a": "\n\tone", "b": "\n\tone"}),
        ("a: >\n  \tone\n  two\n  three\n", {"a": "\tone\ntwo three\n"}),
        ("a: |\n  \t\n  one\n", {"a": "\t\none\n"}),
        ("\t\na: |2\n    one\n  \ttwo\n", {"a": "  one\n\ttwo\n"}),
        ("a: &role:base Work.\nb: *role:base\n", {"a": "Work.", "b": "Work."}),
        ("a: &역할.v1 {b: c}\nd: [*역할.v1]\n", {"a": {"b": "c"}, "d": [{"b": "c"}]}),
        ("a: &x:y one\nb: |\n  - &x:y && *x:y\n", {"a": "one", "b": "- &x:y && *x:y\n"}),
        ('a: "\\\\\\ud83d\\ude00\\uD83D\\uDD27"\n', {"a": "\\😀🔧"}),
        ("a: ['\\ud83d\\ude00', \\ud83d\\ude00]\n", {"a": ["\\ud83d\\ude00"] * 2}),
        ('a: "\\\\ud83d\\\\ude00"\n', {"a": "\\ud83d\\ude00"}),
    ],
)
def test_parse_yaml_agrees_with_relay(text, expected, newline):
    assert parse_text(text.replace("\n", newline)) == expected


def test_tab_as_indentation_is_still_an_error():
    with pytest.raises(BuildError, match=r"(?s)pool.yml:3:1.*indent with spaces"):
        parse_text("\t\na:\n\tb: c\n")


def test_undefined_alias_is_named_in_full():
    with pytest.raises(BuildError, match="anchor 'role:base' is undefined"):
        parse_text("a: *role:base\nb: &role:base x\n")


@pytest.fixture
def without_libyaml(monkeypatch):
    monkeypatch.setattr(yaml, "__with_libyaml__", False)
    monkeypatch.delattr(yaml, "CBaseLoader")


def test_parse_yaml_works_without_libyaml(without_libyaml):
    assert parse_text("a: &x [한, 'b']\n\t\nc: *x\n") == {"a": ["한", "b"], "c": ["한", "b"]}


@pytest.mark.parametrize("escape", ["\\ud83d", "\\U7fffffff", "\\Uffffffff"])
def test_invalid_escape_is_an_error_without_libyaml(without_libyaml, escape):
    with pytest.raises(BuildError, match="invalid Unicode character escape"):
        parse_text(f'a: "{escape}"\n')
