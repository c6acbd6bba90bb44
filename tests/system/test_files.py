import os
import stat
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from relay_build import BuildError
from relay_build.system import descriptors, paths, writes
from relay_build.system.files import NOT_A_FILE, DirectoryReader, compute_digest
from relay_build.system.lock import DirectoryLock
from tests.helpers import posix_only, start_process, windows_only, write_file

HOLD_LOCK = """
import sys
from relay_build.system.lock import DirectoryLock
with DirectoryLock("."):
    print(flush=True)
    sys.stdin.read()
"""


def test_files_are_written_and_hashed_in_binary_mode():
    data = b"a\nb\r\nc\x1ad"
    writes.write_file("file", data)
    assert Path("file").read_bytes() == data
    assert DirectoryReader(".").get_digest("file") == compute_digest(data)


def test_directory_has_no_digest():
    os.mkdir("directory")
    assert DirectoryReader(".").get_digest("directory") == NOT_A_FILE


@posix_only
@pytest.mark.parametrize(("mode", "expected"), [(None, 0o664), (0o640, 0o640)])
def test_replace_file_ignores_umask(mode, expected):
    write_file("file", "old").chmod(0o664)
    previous_umask = os.umask(0o077)
    try:
        writes.replace_file("file", b"new", mode)
    finally:
        os.umask(previous_umask)
    assert stat.S_IMODE(os.stat("file").st_mode) == expected


def test_replace_file_flushes_before_replacing(monkeypatch):
    path, observed = write_file("file", "old"), []
    monkeypatch.setattr(
        os, "fsync", lambda fd: observed.append((os.fstat(fd).st_size, path.read_bytes()))
    )
    writes.replace_file("file", b"newer")
    assert observed == [(5, b"old")]


def test_replace_file_waits_for_reader(monkeypatch):
    monkeypatch.setattr(descriptors, "SHARING_TIMEOUT_SECONDS", 30)
    with write_file("file", "old").open() as reader:
        threading.Timer(0.1, reader.close).start()
        writes.replace_file("file", b"new")
    assert Path("file").read_bytes() == b"new"


@windows_only
def test_replace_file_names_file_that_stays_open(monkeypatch):
    monkeypatch.setattr(descriptors, "SHARING_TIMEOUT_SECONDS", 0.1)
    with write_file("file", "old").open(), pytest.raises(PermissionError) as error:
        writes.replace_file("file", b"new")
    assert error.value.filename == "file"
    assert "another program has the file open" in error.value.strerror
    assert os.listdir() == ["file"]


def test_remove_tree_removes_read_only_file():
    write_file("tree/objects/file", "").chmod(0o444)
    writes.remove_tree("tree")
    assert os.listdir() == []


@posix_only
def test_remove_tree_keeps_target_of_link():
    kept = write_file("outside/file", "")
    os.mkdir("tree")
    writes.create_symlink("tree/link", os.path.abspath("outside"))
    writes.remove_tree("tree")
    assert kept.exists()


@windows_only
def test_create_symlink_without_privilege_creates_hard_link(monkeypatch):
    def deny_symlink(*arguments):
        raise OSError(None, "A required privilege is not held by the client", None, 1314)

    monkeypatch.setattr(os, "symlink", deny_symlink)
    writes.create_symlink("link", str(write_file("file", "")))
    assert os.path.samefile("link", "file")


def test_lock_excludes_other_process_until_it_is_killed():
    acquired = threading.Event()

    def acquire_lock():
        with DirectoryLock(os.getcwd()):
            acquired.set()

    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with start_process([sys.executable, "-c", HOLD_LOCK], **pipes) as holder:
        assert holder.stdout.readline()
        threading.Thread(target=acquire_lock, daemon=True).start()
        assert not acquired.wait(0.3)
        holder.kill()
        assert acquired.wait(30)
    assert os.listdir() == []


@posix_only
def test_lock_is_released_although_child_shares_its_descriptor():
    import fcntl

    lock = DirectoryLock(".")
    with lock:
        duplicate = os.dup(lock._handle)  # as after a fork
    descriptor = os.open(".", os.O_RDONLY)
    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)  # raises if the lock is still held
    os.close(descriptor)
    os.close(duplicate)


def test_missing_home_directory_is_an_error(monkeypatch):
    monkeypatch.setattr(os.path, "expanduser", str)  # its result for a user with no passwd entry
    monkeypatch.delenv("LOCALAPPDATA")
    with pytest.raises(BuildError, match="the user has no home directory"):
        paths.get_cache_directory()


def test_relative_xdg_directory_is_ignored(monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", "relative")
    assert paths.get_config_directory() == str(Path.home() / ".config")


@posix_only
def test_reader_follows_link_inside_root():
    write_file("shared/file", "text")
    os.symlink("shared", "link")
    assert DirectoryReader(".", follow_internal_links=True).read_file("link/file") == b"text"


@posix_only
@pytest.mark.parametrize("target", ["../project-sibling", ".git/hooks", "missing"])
def test_reader_rejects_link_to_other_target(target):
    os.makedirs(".git/hooks")
    os.mkdir("../project-sibling")
    os.symlink(target, "link")
    with pytest.raises(BuildError, match="must lead to a directory inside the project"):
        DirectoryReader(".", follow_internal_links=True).has_directory("link")


@windows_only
@pytest.mark.parametrize(("path", "expected"), [("C:/a/b/c", "b/c"), ("D:/b/c", "D:/b/c")])
def test_get_relative_path_accepts_any_drive(path, expected):
    assert paths.get_relative_path(path, "C:/a") == expected
