"""The user's repository. A run adds a worktree while it lasts and a branch when it ends, and no more."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from runner.errors import InputError
from runner.workspace.git import Git, GitError, identity


@dataclass(frozen=True)
class Repo:
    root: Path
    git_dir: Path
    """The one that all its worktrees share."""
    object_format: str

    @classmethod
    def find(cls, path: Path) -> "Repo":
        """The repo that holds `path`."""
        if not path.is_dir():
            raise InputError(f"The repo {path} is not a folder.")
        ask = ("--path-format=absolute", "--show-toplevel", "--git-common-dir", "--show-object-format")
        try:
            root, git_dir, object_format = Git(path).line("rev-parse", *ask).split("\n")
        except GitError as error:
            if "not a git repository" in str(error):
                raise InputError(f"{path} is not in a git checkout. Name one with --repo.") from None
            raise InputError(f"Git will not work in {path}. {error}") from None
        except ValueError:  # rev-parse prints an option that it does not know.
            raise InputError("This git is too old. Install 2.38 or later.") from None
        return cls(Path(root), Path(git_dir), object_format)

    @property
    def git(self) -> Git:
        return Git(self.root)

    @property
    def shallow(self) -> Path:
        """The file that says where a shallow clone's history ends."""
        return self.git_dir / "shallow"

    def commit(self, ref: str) -> str:
        if found := self.git.maybe("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}"):
            return found
        advice = " Make a first commit." if ref == "HEAD" else ""
        raise InputError(f"{ref!r} is not a commit in {self.root}.{advice}")

    def merge_base(self, one: str, other: str) -> str:
        if found := self.git.maybe("merge-base", one, other):
            return found
        raise InputError(
            f"{one[:10]} and {other[:10]} share no history. In a shallow clone, fetch more of it."
        )

    def tip(self, branch: str) -> str | None:
        return self.git.maybe("rev-parse", "--verify", f"refs/heads/{branch}")

    def is_checked_out(self, branch: str) -> bool:
        return bool(self.git.line("for-each-ref", "--format=%(worktreepath)", f"refs/heads/{branch}"))

    def move_branch(self, branch: str, commit: str, *, replacing: str | None) -> None:
        """Fails unless the branch is still at `replacing`, or new when that is None."""
        self.git("update-ref", "-m", "runner", f"refs/heads/{branch}", commit, replacing or "")

    def unfiltered(self) -> Git:
        """Git for reading the checkout's files. They may name any filter in the config, so all are off."""
        keys = self.git.maybe("config", "--name-only", "--get-regexp", r"^filter\.") or ""
        drivers = {key.rpartition(".")[0] for key in keys.splitlines()}
        off = tuple(f"{name}.{key}" for name in drivers for key in ("clean=", "process=", "required=false"))
        return Git(self.root, config=(*off, "core.splitIndex=false", "core.safecrlf=false"))

    def is_dirty(self) -> bool:
        return bool(self.unfiltered()("status", "--porcelain", "--ignore-submodules=dirty"))

    def identity(self) -> dict[str, str]:
        """The variables that make a commit the user's, or the runner's if git knows no name."""
        ident = Git(self.root, config=("user.useConfigOnly=true",)).maybe("var", "GIT_COMMITTER_IDENT")
        name, _, rest = (ident or "").partition(" <")
        return identity(name, rest.partition(">")[0]) if ident else identity()

    def add_worktree(self, path: Path, commit: str) -> Path:
        """Register an empty worktree, and return its git dir."""
        with self._locked():
            self.git("worktree", "add", "--force", "--detach", "--no-checkout", path, commit)
        return path / (path / ".git").read_text().removeprefix("gitdir: ").rstrip("\n")

    def forget_worktree(self, path: Path) -> None:
        """Unregister one whose folder is gone. `worktree prune` would take the user's own too."""
        with self._locked():
            self.git.maybe("worktree", "remove", "--force", "--force", path)

    def fetch_files(self, commit: str) -> None:
        """A partial clone gets a commit's files when git first reads them. A run's git dir has no remote."""
        if not any(self.git_dir.glob("objects/pack/*.promisor")):
            return
        if b"\n?" in self.git("rev-list", "--objects", "--no-walk", "--missing=print", commit):
            nothing = self.git.line("hash-object", "-t", "tree", "--stdin")
            self.git("diff-tree", "-r", "--shortstat", nothing, commit)  # It asks for all of them at once.

    @contextmanager
    def _locked(self) -> Iterator[None]:
        # Git reads every worktree's entry when it adds one, and fails on one that is half made.
        folder = os.open(self.git_dir, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            yield
        finally:
            os.close(folder)
