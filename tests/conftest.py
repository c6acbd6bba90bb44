import os

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
pytest.register_assert_rewrite("tests.helpers")
collect_ignore = ["wine"]  # needs Wine: `make test-windows`

CLIENT_HOME_VARIABLES = ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "COPILOT_HOME", "GEMINI_CLI_HOME")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """Each test starts in an empty project, with a home of its own."""
    for name in ("project", "home"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "project")
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    monkeypatch.setenv("LOCALAPPDATA", str(tmp_path / "home/.cache"))
    for name in list(os.environ):
        if name.startswith(("XDG_", "RELAY_")) or name in CLIENT_HOME_VARIABLES:
            monkeypatch.delenv(name)
    return tmp_path / "project"
