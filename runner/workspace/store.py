"""A git dir that the runner owns. It reads the user's objects, keeps new ones to itself, and has no
configuration or attributes that could run a command or alter a byte."""

import os
import re
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from runner.errors import InputError, RunError
from runner.workspace.git import NO_CONFIG, Git, GitError
from runner.workspace.repo import Repo
from runner.workspace.tree import FILE, Change, Entry, Tree

MAX_FILES = 500_000
CACHES = (
    *("__pycache__/", "*.pyc", "*.egg-info/", ".venv/", ".tox/", ".nox/", ".hypothesis/", ".benchmarks/"),
    *(".pytest_cache/", ".mypy_cache/", ".ruff_cache/", ".coverage", ".coverage.*"),
    *("node_modules", ".nyc_output/", ".eslintcache", "*.tsbuildinfo"),
    *(".phpunit.cache/", ".phpunit.result.cache", ".DS_Store"),
)
"""New files that no snapshot takes, even in a repo without a .gitignore."""
_AS_IS = "* -text -eol -filter -ident -working-tree-encoding !diff\n"
_DIFF = ("diff-tree", "-r", "--find-renames", "-l5000")


def make_git_dir(path: Path, repo: Repo, objects: str, bare: bool) -> None:
    """What `git init` would make, without the process. It borrows the objects in `objects`."""
    extension = "" if repo.object_format == "sha1" else f"[extensions]\nobjectformat = {repo.object_format}\n"
    files = {
        "HEAD": "ref: refs/heads/main\n",
        "config": f"[core]\nrepositoryformatversion = {int(bool(extension))}\nbare = {bare}\n{extension}",
        "objects/info/alternates": f"{objects}\n",
        "info/attributes": _AS_IS,
        "info/exclude": "\n".join(CACHES) + "\n",
    }
    for folder in ("refs/heads", "objects/info", "info"):
        (path / folder).mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (path / name).write_text(text, errors="surrogateescape")


class Store:
    """Safe to share between threads."""

    def __init__(self, path: Path, repo: Repo) -> None:
        self.path, self.repo = path, repo
        self.git = Git(path, NO_CONFIG, ("core.quotePath=false",)).using(
            GIT_DIR=path, GIT_SHALLOW_FILE=repo.shallow
        )
        self._trees: dict[str, Tree] = {}
        self._raw_names: dict[str, bytes] = {}
        self._tags: dict[str, bytes] = {}
        self._reader: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        if not path.exists():
            make_git_dir(path, repo, str(repo.git_dir / "objects"), bare=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            if self._reader:
                self._reader.communicate()
                self._reader = None

    def read(self, name: str) -> bytes:
        return self._object(name)[1]

    def tree(self, name: str) -> Tree:
        """The tree with this id, or that of a commit."""
        if known := self._trees.get(name):
            return known
        tree_id = self._object(f"{name}^{{tree}}")[0]
        if not (tree := self._trees.get(tree_id)):
            tree = Tree(tree_id, dict(self._entries(tree_id)), self.read)
        if len(self._trees) > 16:
            self._trees = {}
        self._trees[name] = self._trees[tree_id] = tree
        return tree

    def tags(self, base: str) -> bytes:
        """The user's tags that the commit `base` reaches, as packed-refs lists them. They are read once."""
        if base not in self._tags:
            form = "--format=%(objectname) %(refname)"
            self._tags[base] = self.repo.git("for-each-ref", f"--merged={base}", form, "refs/tags")
        return self._tags[base]

    def blob(self, data: bytes, mode: str = FILE) -> Entry:
        return Entry(mode, self.git.line("hash-object", "-w", "--stdin", stdin=data))

    def compose(self, tree: Tree | None, files: Mapping[str, Entry | None]) -> Tree:
        """`tree` with these files put in, or taken out where the entry is None."""
        if tree and all(tree.files.get(path) == entry for path, entry in files.items()):
            return tree
        with self.index(tree.id if tree else "--empty") as git:
            self.put(git, files)
            return self.tree(git.line("write-tree"))

    def put(self, git: Git, files: Mapping[str, Entry | None]) -> None:
        """Set entries in the index that `git` uses."""
        gone = Entry("0", "0" * (40 if self.repo.object_format == "sha1" else 64))
        rows = (
            f"{(entry or gone).mode} {(entry or gone).blob}\t".encode() + self.raw_name(path) + b"\0"
            for path, entry in sorted(files.items(), key=lambda item: item[1] is not None)
        )
        git("update-index", "--replace", "-z", "--index-info", stdin=b"".join(rows))

    def apply(self, tree: Tree, patch: bytes, where: str) -> Tree:
        if not patch.strip():
            return tree
        # With git's `diff.noprefix`, both names in a header are the same.
        prefix = "-p0" if re.search(rb"^diff --git (.+) \1\r?$", patch, re.MULTILINE) else "-p1"
        with self.index(tree.id) as git:
            try:
                git("apply", "--cached", "--whitespace=nowarn", prefix, stdin=patch)
            except GitError as error:
                raise InputError(f"{where} does not apply to the base. {error}") from None
            return self.tree(git.line("write-tree"))

    def write_out(self, tree: str, folder: Path) -> None:
        """Put the tree's files in `folder`, which no sandbox may be using."""
        folder.mkdir(parents=True, exist_ok=True)
        with self.index(tree) as git:
            git.using(GIT_WORK_TREE=folder)("checkout-index", "--all", "--force")

    def changes(self, old: str, new: str) -> list[Change]:
        fields = iter(self.git.names(*_DIFF, "-z", "--name-status", old, new))
        found = []
        for status in fields:
            first = self.name(next(fields))
            second = self.name(next(fields)) if status.startswith(b"R") else first
            found.append(Change(None if status == b"A" else first, None if status == b"D" else second))
        return found

    def touched(self, old: str, new: str) -> tuple[str, ...]:
        """Every path that differs, so both names of a renamed file."""
        return tuple(map(self.name, self.git.names("diff-tree", "-r", "-z", "--name-only", old, new)))

    def diff(self, old: str, new: str, *options: str) -> bytes:
        """A patch. With `--binary` it is one that applies."""
        return self.git(*_DIFF, "--patch", *options, old, new)

    def line_counts(self, old: str, new: str) -> Iterator[tuple[str, int | None, int | None]]:
        """Each changed file with its added and removed lines, which a binary file lacks."""
        fields = iter(self.git.names(*_DIFF, "-z", "--numstat", old, new))
        for row in fields:
            added, removed, path = row.split(b"\t", 2)
            if not path:
                _, path = next(fields), next(fields)
            yield (
                (self.name(path), None, None)
                if added == b"-"
                else (self.name(path), int(added), int(removed))
            )

    def commit(self, tree: str, parent: str, message: str, **author: str) -> str:
        """Make a commit, and give it and its files to the user's repo. No branch names it yet."""
        text = message.replace("\0", "").encode(errors="replace")
        git = self.git.using(**self.repo.identity() | author)
        commit = git.line("commit-tree", tree, "-p", parent, stdin=text)
        self.hand_over(commit)
        return commit

    def hand_over(self, commit: str) -> None:
        """Copy a commit and its files to the user's repo, which must have its parent."""
        pack = self.git("pack-objects", "--revs", "--stdout", "-q", stdin=f"{commit}\n^{commit}^\n".encode())
        self.repo.git("unpack-objects", "-q", stdin=pack)

    @contextmanager
    def index(self, tree: str) -> Iterator[Git]:
        """Git with an index of its own, which holds `tree`."""
        with tempfile.TemporaryDirectory(dir=self.path) as folder:
            git = self.git.using(GIT_INDEX_FILE=Path(folder, "index"))
            git("read-tree", tree)
            yield git

    def name(self, raw: bytes) -> str:
        """A path as text that can be stored and shown, even when its bytes are not UTF-8."""
        text = raw.decode(errors="backslashreplace")
        if "\\" in text:
            self._raw_names[text] = raw
        return text

    def raw_name(self, path: str) -> bytes:
        return self._raw_names.get(path) or os.fsencode(path)

    def _entries(self, tree: str) -> Iterator[tuple[str, Entry]]:
        rows = self.git.names("ls-tree", "-r", "-z", tree)
        if len(rows) > MAX_FILES:
            raise InputError(f"The repo has {len(rows):,} files; the limit is {MAX_FILES:,}.")
        for row in rows:
            about, _, path = row.partition(b"\t")
            mode, _, blob = about.decode().split()
            yield self.name(path), Entry(mode, blob)

    def _object(self, name: str) -> tuple[str, bytes]:
        with self._lock:
            reader = self._reader = self._reader or self.git.open("cat-file", "--batch")
            assert reader.stdin and reader.stdout
            try:
                reader.stdin.write(f"{name}\n".encode())
                reader.stdin.flush()
                header = reader.stdout.readline().decode().split()
                data = reader.stdout.read(int(header[2]) + 1)[:-1] if len(header) == 3 else None
            except BaseException:  # An answer left half read would be taken for the next one.
                self._reader = None
                reader.kill()
                reader.communicate()
                raise
        if data is None:
            raise RunError(f"{self.repo.root} lacks the git object {name}.")
        return header[0], data
