"""What a language must say about a repo. A toolchain is a module that only reads trees and the host's
configuration: it describes commands, and runs none of the repo's."""

import posixpath
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from runner.task.contract import Check
from runner.workspace.tree import Tree
from sandboxes.protocol import Recipe, System


@dataclass(frozen=True)
class Needs:
    """What is asked of a toolchain beyond what the repo declares."""

    tests: tuple[str, ...] = ()
    """Paths of tests that will be laid over the tree."""
    packages: tuple[str, ...] = ()
    """More dependencies. They may come from the model: validate each, and raise `InputError`."""
    commands: tuple[str, ...] = ()
    """The user's commands (checks, criteria, set-up and prepare), whose tools must be there."""
    checks: bool = True
    """False when `[checks]` replaces detection, so a tool that no command names is not needed."""
    own_setup: bool = False
    """The user's `setup` lines install the dependencies. They run after `Package.bootstrap`."""
    no_setup: bool = False
    """`setup = []`: nothing at all is installed, and the system is used as it is."""
    own_image: bool = False
    """The system is the user's, and may already hold the dependencies."""


@dataclass(frozen=True)
class Package:
    """One folder of the repo, as a toolchain sees it. Every command runs in that folder."""

    folder: str
    """`.` for the root."""
    origin: str
    """The file that it was detected from."""
    checks: tuple[Check, ...] = ()
    """Each named for its tool. The plan adds the folder to the name."""
    dependencies: Mapping[str, str] = field(default_factory=dict)
    """For each file that set-up depends on, the part that matters, in any stable form. It keys the cache,
    and a candidate that differs here has changed its dependencies: leave out its version and settings."""
    bootstrap: tuple[str, ...] = ()
    """Makes the package manager usable. It runs before set-up, be that detected or the user's own."""
    setup: tuple[str, ...] = ()
    """With network, on a throwaway copy of the base. Only what is under `DEPENDENCIES` is kept, and it
    must hold nothing of the repo's source or build output."""
    keep: tuple[str, ...] = ()
    """Runs after set-up, detected or the user's, to move what it left in the workspace to `DEPENDENCIES`."""
    link: tuple[str, ...] = ()
    """Puts that back in each sandbox's workspace. It runs before prepare, detected or the user's."""
    prepare: tuple[str, ...] = ()
    """Offline, in every sandbox, so each millisecond counts."""
    built_from: Callable[[Tree, str], object] | None = None
    """What determines the files that `prepare` writes, given a tree and the base commit. A tree for which
    it is the same as for the base gets the base's files instead of the commands."""
    runs_unprepared: bool = False
    """If `prepare` fails on the base, go without it. Needs `built_from`."""
    scripts: Mapping[str, bytes] = field(default_factory=dict)
    """Files that the commands need, by absolute path under `DEPENDENCIES`. Written before set-up."""
    env: Mapping[str, str] = field(default_factory=dict)
    path: tuple[str, ...] = ()
    """Variables and PATH entries, for set-up and for every sandbox."""
    offline_env: Mapping[str, str] = field(default_factory=dict)
    """More variables for a sandbox without network."""
    programs: tuple[Path, ...] = ()
    """Programs of the host that the commands may use. Each is shown read-only in `HOST_PROGRAMS`."""
    not_run: tuple[str, ...] = ()
    """What its developers also run and no check does, each with the reason."""


HOST_PROGRAMS = "/host-programs"


@dataclass(frozen=True)
class Index:
    """The host's package index, as variables for set-up."""

    variables: Mapping[str, str] = field(default_factory=dict)
    """A URL's user and password are taken out unless the user granted them."""
    credentials: Mapping[str, str] = field(default_factory=dict)
    """Passed only by grant."""


class Toolchain(Protocol):
    @property
    def MANIFESTS(self) -> tuple[str, ...]:
        """Patterns for the name of a file that makes its folder a package."""

    @property
    def SUFFIXES(self) -> tuple[str, ...]:
        """Of its source files. A repo with no manifest but such files, or given tests, is a package."""

    @property
    def PROGRAMS(self) -> tuple[str, ...]:
        """A command of the user's that runs one of these makes the root a package, if no folder is one."""

    def packages(self, tree: Tree, folders: Sequence[str], needs: Needs) -> Sequence[Package]:
        """`folders` is sorted from the root down and never empty; the root may lack a manifest.
        A manifest that cannot be parsed must not raise: it may be a candidate's, or the task's subject."""

    def system(self, tree: Tree, packages: Sequence[Package]) -> System:
        """With several toolchains, the first one's base is used and every recipe is built on it."""

    def index(self) -> Index: ...


def recipe(name: str, **args: str) -> Recipe:
    """`images/NAME.Dockerfile`, which is inside the package once installed, and beside it in a checkout."""
    package = Path(__file__).parents[1]
    images = package / "images" if (package / "images").is_dir() else package.parent / "images"
    return Recipe(images / f"{name}.Dockerfile", args=args)


def prefixes(program: str) -> tuple[Path, ...]:
    """Where the host keeps a toolchain, for a sandbox that has no images: the folder above the program's
    `bin`, unless it is the system's or too wide to show."""
    if not (found := shutil.which(program)):
        return ()
    folder = Path(found).resolve().parent
    wide = (Path("/usr"), Path.home() / ".local", Path.home(), *Path.home().parents)
    return (folder.parent,) if folder.name == "bin" and folder.parent not in wide else ()


def inside(folder: str, path: str) -> str:
    """The tree's name for a path that is relative to a package's folder."""
    return posixpath.normpath(posixpath.join(folder, path))
