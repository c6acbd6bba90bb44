"""Runs git, and reads the files of a revision without checking it out."""

import os
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from relay_build.core import limits
from relay_build.core.diagnostics import BuildError, create_build_error
from relay_build.system import writes
from relay_build.system.executables import prepare_command

SYMLINK_MODE, SUBMODULE_MODE = "120000", "160000"
ALLOWED_PROTOCOLS = "file:git:http:https:ssh"  # others, such as ext::, run a command from the URL


class GitError(BuildError):
    """git exited with an error."""


@dataclass(frozen=True)
class TreeEntry:
    mode: str
    object_id: str
    path: str


@dataclass(frozen=True)
class GitRunner:
    directory: str
    environment: Mapping[str, str] = field(default_factory=os.environ.copy)

    def run_command(self, *arguments: str) -> str:
        argv, env = prepare_command(["git", "--literal-pathspecs", *arguments], self.environment)
        result = subprocess.run(argv, env=env, cwd=self.directory, capture_output=True, check=False)
        if result.returncode:
            reason = result.stderr.decode(errors="replace").strip().partition("\n")[0]
            raise GitError(
                *create_build_error(f"`git {arguments[0]}` failed: {reason}").diagnostics
            )
        return os.fsdecode(result.stdout)

    def list_entries(self, revision: str, paths: Sequence[str] = ()) -> list[TreeEntry]:
        """The files at or below `paths`, or all files."""
        entries = []
        output = self.run_command("ls-tree", "-r", "-z", revision, "--", *paths)
        for record in output.split("\0")[:-1]:
            metadata, _, path = record.partition("\t")
            mode, _, object_id = metadata.split()
            # git refuses to check such a path out, but a fetched tree can contain one.
            if not {"", ".", "..", ".git"} & set(path.replace("\\", "/").lower().split("/")):
                entries.append(TreeEntry(mode, object_id, path))
        return entries

    @contextmanager
    def open_blob_reader(self) -> Iterator[Callable[[TreeEntry], bytes]]:
        """A blob above the size limit is truncated just past it, so that a parser rejects it."""
        argv, env = prepare_command(["git", "cat-file", "--batch"], self.environment)
        pipe = subprocess.PIPE
        with subprocess.Popen(argv, env=env, cwd=self.directory, stdin=pipe, stdout=pipe) as git:

            def read_blob(entry: TreeEntry) -> bytes:
                assert git.stdin and git.stdout
                git.stdin.write(f"{entry.object_id}\n".encode())
                git.stdin.flush()
                header = git.stdout.readline().split()
                if len(header) != 3:
                    raise create_build_error(f"git cannot read '{entry.path}'")
                size = int(header[2])
                data: bytes = git.stdout.read(min(size, limits.MAX_FILE_BYTES + 1))
                for remaining in range(size + 1 - len(data), 0, -limits.MIB):
                    git.stdout.read(min(remaining, limits.MIB))
                return data

            yield read_blob


@contextmanager
def fetch_commit(url: str, revision: str, directory: str) -> Iterator[tuple[GitRunner, str]]:
    """A temporary repository, and the commit's hash. A relative `url` starts at `directory`."""
    # In a git hook, these variables refer to the user's repository.
    names = GitRunner(directory).run_command("rev-parse", "--local-env-vars").split()
    environment = {k: v for k, v in os.environ.items() if k not in names or "CONFIG" in k}
    with writes.create_temporary_directory() as repository:
        environment |= {"GIT_DIR": repository, "GIT_ALLOW_PROTOCOL": ALLOWED_PROTOCOLS}
        git = GitRunner(directory, environment)
        git.run_command("init", "--quiet", "--bare", "--template=")
        git.run_command("fetch", "--quiet", "--depth=1", "--no-tags", "--", url, revision)
        yield git, git.run_command("rev-parse", "--verify", "FETCH_HEAD^{commit}").strip()
