"""The texts that a wheel contains already rendered."""

import os
import subprocess
import sys
import zipfile
from itertools import product
from pathlib import Path

import pytest

from relay_build import build
from tests.helpers import REPOSITORY_ROOT, make_agent, write_pool

PROGRAM = "import sys, relay_build; relay_build.build(out='wheel'); print('jinja2' in sys.modules)"


@pytest.fixture
def package_directory(tmp_path):
    argv = [sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={tmp_path}"]
    subprocess.run(argv, cwd=REPOSITORY_ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    return tmp_path / "site/relay_build"


def build_with_wheel(package_directory):
    """Return whether the build imported jinja2."""
    env = os.environ | {"PYTHONPATH": str(package_directory.parent)}
    return subprocess.check_output([sys.executable, "-c", PROGRAM], env=env).strip() == b"True"


def test_cold_build_writes_the_same_bundle_without_jinja2(package_directory):
    languages = ["", "French", "한국어", "ja-JP", "Chinese", "zh-TW"]
    combinations = product(languages, [[], ["submit_review"]], ["", "It works."])
    agents = [make_agent(language=a, tools=b, validate_prompt=c) for a, b, c in combinations]
    write_pool({f"a{index}": agent for index, agent in enumerate(agents)})
    assert not build_with_wheel(package_directory)
    build()
    assert Path("wheel/manifest.json").read_bytes() == Path("dist/manifest.json").read_bytes()


def test_modified_built_in_template_is_rendered_again(package_directory):
    (package_directory / "templates/identity.md.j2").write_bytes(b"I am {{ agent.id }}.")
    write_pool({"a": make_agent(tools=["get_messages"])})
    assert build_with_wheel(package_directory)
    assert Path("wheel/agents/a/system-prompt.md").read_bytes() == b"Work.\n\nI am a.\n"
