"""The `catalog` target."""

from pathlib import Path

from relay_build import build
from tests.helpers import (
    make_agent,
    write_pool,
)


def test_catalog_escapes_markdown():
    write_pool({"end": make_agent(description="a | b\n<img> [x](y)"), "b": {"extends": "end"}})
    build(targets=["catalog"])
    text = Path("dist/catalog.md").read_text()
    assert r"| a \| b \<img\> \[x\](y) |" in text
    assert 'n1["end"] --> n0["b"]' in text


def test_catalog_drops_control_and_bidirectional_characters():
    write_pool({"a": make_agent(description="a\x1b[2J\u202eb\u2066c\x9b", emoji="👩\u200d💻")})
    build(targets=["catalog"])
    text = Path("dist/catalog.md").read_text(encoding="utf-8")
    assert "| 👩\u200d💻 A | a\\[2Jbc |" in text


def test_catalog_names_the_clients_of_an_override():
    clients = {"claude": {"builtin_tools": ["Read", "Bash"]}}
    write_pool({"a": make_agent(builtin_tools=["read"], clients=clients)})
    build(targets=["catalog"])
    text = Path("dist/catalog.md").read_text(encoding="utf-8")
    assert "| agent | built-in/read | built-in/shell |\n|---|:-:|:-:|\n| a | ✓ | claude |" in text
    assert "| a | claude | Read, Bash |" in text
