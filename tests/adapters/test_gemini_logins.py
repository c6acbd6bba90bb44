"""The hook that moves Gemini's logins out of the overlay."""

import os
from pathlib import Path

import pytest

from relay_build.clients.gemini.logins import move_logins
from tests.helpers import posix_only, write_file

LOGIN_PATH = ".gemini/oauth_creds.json"


def test_move_logins_saves_first_login():
    Path("home/.gemini").mkdir(parents=True)
    write_file(f"overlay/{LOGIN_PATH}", "agent")
    move_logins(Path("overlay").absolute(), Path("home").absolute())
    assert Path("home", LOGIN_PATH).read_text() == "agent"


@pytest.mark.parametrize(("user_mtime", "expected_login"), [(1000, "agent"), (3000, "user")])
def test_move_logins_keeps_newer_login(user_mtime, expected_login):
    os.utime(write_file(f"overlay/{LOGIN_PATH}", "agent"), (2000, 2000))
    os.utime(write_file(f"home/{LOGIN_PATH}", "user"), (user_mtime, user_mtime))
    move_logins(Path("overlay").absolute(), Path("home").absolute())
    assert Path("home", LOGIN_PATH).read_text() == expected_login


@posix_only
def test_move_logins_leaves_no_copy_after_logout():
    write_file(f"home/{LOGIN_PATH}", "user")
    write_file(f"overlay/{LOGIN_PATH}", "agent")
    move_logins(Path("overlay").absolute(), Path("home").absolute())
    Path("home", LOGIN_PATH).unlink()
    assert not Path("overlay", LOGIN_PATH).exists()
