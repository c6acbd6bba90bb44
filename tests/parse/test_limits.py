"""Input over a size limit is rejected within 1 GiB of memory; large input below it builds."""

import sys

import pytest

from tests.helpers import (
    POOL_PATH,
    read_json,
    run_cli,
    write_file,
)

REQUIRED_FIELDS = "name: A, emoji: x, tools: []"

MIB = 1 << 20


def limit_address_space():
    import resource

    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))


MEMORY_LIMIT = {"preexec_fn": limit_address_space} if sys.platform == "linux" else {}


def make_alias_expansion_pool(member):
    rows = (f"x-{n}: &n{n} {member % ', '.join([f'*n{n - 1}'] * 9)}\n" for n in range(1, 30))
    return "x-0: &n0 {a: b}\n" + "".join(rows) + "agents: {}"


def make_inheritance_pool(root):
    return f"agents:\n  a: {{{REQUIRED_FIELDS}, {root}}}\n" + "".join(
        f"  a{n}: {{extends: a}}\n" for n in range(2000)
    )


POOLS = {
    "file": (lambda: "#" * (64 * MIB + 1), "64 MiB"),
    "prompt": (
        lambda: f"agents: {{a: {{{REQUIRED_FIELDS}, systemPrompt: {'x' * (4 * MIB + 1)}}}}}",
        "4 MiB",
    ),
    "blocks": (
        lambda: (
            f"shared_blocks: {{b: {'x' * MIB}}}\n"
            + make_inheritance_pool(f"systemPrompt: '{'{{b}}' * 9999}'")
        ),
        "4 MiB",
    ),
    "brackets": (lambda: "agents: " + "[" * MIB, "100 levels"),
    "dashes": (lambda: "- " * MIB, "100 levels"),
    "aliases": (lambda: make_alias_expansion_pool("[%s]"), "128 MiB"),
    "merges": (lambda: make_alias_expansion_pool("{<<: [%s]}"), "128 MiB"),
    "small-values": (lambda: "x-a: [" + "a," * (20 * MIB) + "]", "128 MiB"),
    "inherited-prompt": (lambda: make_inheritance_pool(f"systemPrompt: {'x' * MIB}"), "128 MiB"),
    "inherited-field": (
        lambda: make_inheritance_pool(f"systemPrompt: t, description: {'x' * MIB}"),
        "128 MiB",
    ),
    "errors-in-one-scalar": (
        lambda: (
            "shared_blocks: {b: c}\nagents:\n  a:\n    systemPrompt: |\n"
            + "".join(f"      {{{{n{n}}}}}\n" + "      text\n" * 20 for n in range(10_001))
        ),
        "10000 diagnostics",
    ),
    "errors-on-one-line": (
        lambda: "agents: {" + "".join(f"a{n}: {'x' * 999}, " for n in range(20_000)) + "}",
        "10000 diagnostics",
    ),
    "errors": (
        lambda: "agents:\n" + "".join(f"  a{n}: x\n" for n in range(50_000)),
        "10000 diagnostics",
    ),
}


@pytest.mark.parametrize(("make_pool", "expected_message"), POOLS.values(), ids=POOLS)
def test_build_rejects_pool_over_size_limit(make_pool, expected_message):
    write_file(POOL_PATH, make_pool())
    assert expected_message in run_cli(status=1, **MEMORY_LIMIT).stderr[-2000:]


@pytest.mark.parametrize("text", ["a = " + "[" * MIB, "a." * MIB + "a = 1"], ids=["[", "."])
def test_build_rejects_deeply_nested_settings(text):
    write_file(POOL_PATH, "agents: {}")
    write_file(".relay/build.toml", text)
    assert "100 levels" in run_cli(status=1, **MEMORY_LIMIT).stderr


def test_build_resolves_inheritance_chain_of_3000_agents():
    declarations = "".join(f"  a{n}: {{extends: a{n - 1}}}\n" for n in range(3000, 0, -1))
    write_file(
        POOL_PATH,
        f"agents:\n{declarations}  a0: {{{REQUIRED_FIELDS}, systemPrompt: t, tags: [root]}}\n",
    )
    run_cli(**MEMORY_LIMIT)
    assert read_json("dist/agents/a3000/agent.json")["tags"] == ["root"]
