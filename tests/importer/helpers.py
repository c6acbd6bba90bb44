"""Writes agent files, imports them, and returns the resolved agents."""

from relay_build.importer.agents import import_agents
from relay_build.pipeline.loader import load_validated_project
from relay_build.pipeline.project import load_project
from tests.helpers import write_file


def write_agent_file(path, frontmatter, body="Do it.\n"):
    return write_file(path, f"---\n{frontmatter}\n---\n\n{body}")


def load_agents():
    return load_validated_project(load_project()).pool.agents


def import_file(path, client=None):
    """Returns the one imported agent, and its notes as one string."""
    result = import_agents([str(path)], client=client)
    (agent_id,) = result["added"]
    return load_agents()[agent_id], "; ".join(
        n for notes in result["notes"].values() for n in notes
    )


def import_frontmatter(client, frontmatter):
    directory = ".github" if client == "copilot" else f".{client}"
    return import_file(write_agent_file(f"{directory}/agents/a.md", f"name: a\n{frontmatter}"))


def import_role(keys):
    return import_file(write_file("a.toml", f'name = "a"\ndeveloper_instructions = "Do."\n{keys}'))
