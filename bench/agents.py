"""Generates the same agents as a pool and as the Markdown files that the peers read."""

import random
import textwrap

from tests.helpers import POOL_PATH, write_file

VOCABULARY = (
    "trace inspect outline verify migrate profile draft refactor publish compare estimate archive "
    "endpoint table worker queue ticket commit package sample gateway account invoice session"
)
RELAY_TOOLS = (
    "claim_task, get_all_tasks, get_artifact, get_messages, "
    "post_artifact, send_message, update_task"
)
POOL_HEADER = "language: English\nshared_blocks:\n  signature: Sign as {agent_id}.\n"


def generate_prompt(index, line_count=34):
    """Return a prompt that is different for each `index`, of about 2.8 KB by default."""
    generator, words = random.Random(index), VOCABULARY.split()
    rules = "".join(f"- {' '.join(generator.choices(words, k=10))}.\n" for _ in range(line_count))
    return f"You are specialist {index}, revision 0.\n{rules}"


def format_agent_fields(index):
    return (
        f'name: Agent {index}\nemoji: "🧰"\ndescription: Specialist {index}\n'
        f"tags: [queue, table, team{index % 7}]\ntools: [{RELAY_TOOLS}]\n"
        "validate_prompt: The suite is green.\n"
    )


def format_pool_entry(index, prompt):
    body = textwrap.indent(prompt + "{{signature}}\n", "  ")
    fields = f"{format_agent_fields(index)}systemPrompt: |\n{body}"
    return f"  agent-{index}:\n{textwrap.indent(fields, '    ')}"


def write_pool_entries(directory, entries, shared_blocks=""):
    text = f"{POOL_HEADER}{shared_blocks}agents:\n{''.join(entries)}"
    return write_file(directory / POOL_PATH, text)


def write_single_file_pool(directory, agent_count):
    """Return the file that contains the first agent's prompt, as do the other writers."""
    entries = (format_pool_entry(index, generate_prompt(index)) for index in range(agent_count))
    return write_pool_entries(directory, entries)


def write_markdown_pool(directory, agent_count):
    write_file(directory / ".relay/pool.yml", f"{POOL_HEADER}include: [agents/*.md]\n")
    for index in range(agent_count):
        text = f"---\n{format_agent_fields(index)}---\n{generate_prompt(index)}{{{{signature}}}}\n"
        write_file(directory / f".relay/agents/agent-{index}.md", text)
    return directory / ".relay/agents/agent-0.md"


def write_client_agent_files(directory, agent_count, suffix=".md"):
    for index in range(agent_count):
        frontmatter = f"name: agent-{index}\ndescription: Specialist {index}\ntools: [Read, Grep]"
        text = f"---\n{frontmatter}\n---\n{generate_prompt(index)}"
        write_file(directory / f"agent-{index}{suffix}", text)
    return directory / f"agent-0{suffix}"


def edit_first_prompt(path):
    """Increment the revision number in the first prompt of `path`, and return the new text."""
    prefix, _, remainder = path.read_bytes().partition(b"revision ")
    revision, _, suffix = remainder.partition(b".")
    new_text = f"revision {int(revision) + 1}."
    # A rename is one event; a watcher would see an in-place write of a large file as several.
    write_file(path.with_suffix(".new"), prefix + new_text.encode() + suffix).replace(path)
    return new_text
