"""Running git on the host so that no variable of the caller's points it elsewhere, and it runs no hook."""

import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from runner.errors import InputError, RunError

NO_CONFIG = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ATTR_NOSYSTEM": "1",
    # Git 3 changes these defaults.
    "GIT_DEFAULT_HASH": "sha1",
    "GIT_DEFAULT_REF_FORMAT": "files",
}
_PERSONAL = (
    "GIT_CONFIG_",
    "GIT_COMMITTER_",
    "GIT_SSH",
    "GIT_SSL_",
    "GIT_ASKPASS",
    "GIT_EXEC_PATH",
    "GIT_NO_LAZY_FETCH",
)
"""The caller's variables that say who they are and how they reach a remote, and not which repo to use."""
_RUN_NOTHING = ("core.hooksPath=/dev/null", "core.fsmonitor=false", "gc.auto=0", "maintenance.auto=false")


class GitError(RunError):
    pass


def identity(name: str = "runner", email: str = "runner@localhost") -> dict[str, str]:
    """The variables that make a commit this person's."""
    values = {"NAME": name, "EMAIL": email}
    return {f"GIT_{who}_{key}": value for who in ("AUTHOR", "COMMITTER") for key, value in values.items()}


@dataclass(frozen=True)
class Git:
    cwd: Path
    env: Mapping[str, str] = field(default_factory=dict)
    config: tuple[str, ...] = ()
    timeout: float | None = None

    def __call__(self, *args: str | Path, stdin: bytes = b"") -> bytes:
        with self.open(*args) as process:
            try:
                out, errors = process.communicate(stdin, self.timeout)
            except subprocess.TimeoutExpired:
                process.kill()
                raise GitError(f"git {args[0]} did not end in {self.timeout:g} s") from None
        if process.returncode:
            raise GitError(f"git {args[0]}: {errors.decode(errors='replace').strip()}")
        return out

    def line(self, *args: str | Path, stdin: bytes = b"") -> str:
        return os.fsdecode(self(*args, stdin=stdin)).removesuffix("\n")

    def maybe(self, *args: str | Path) -> str | None:
        """For questions to which git says no by failing."""
        try:
            return self.line(*args)
        except GitError:
            return None

    def names(self, *args: str | Path) -> list[bytes]:
        """The fields of a command that was given `-z`."""
        return self(*args).split(b"\0")[:-1]

    def using(self, **env: str | Path) -> "Git":
        return replace(self, env={**self.env, **{name: str(value) for name, value in env.items()}})

    def open(self, *args: str | Path) -> "subprocess.Popen[bytes]":
        inherited = {
            k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k.startswith(_PERSONAL)
        }
        if self.env.keys() >= NO_CONFIG.keys():
            inherited = {"PATH": os.environ.get("PATH", os.defpath)}
        options = [part for setting in _RUN_NOTHING + self.config for part in ("-c", setting)]
        try:
            return subprocess.Popen(
                ["git", "-C", self.env.get("GIT_WORK_TREE", self.cwd), *options, *args],
                env={**inherited, "LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0", **self.env},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,  # Ctrl-C must not cut a save short, nor a prompt wait for ever.
            )
        except FileNotFoundError:
            raise InputError("git is not installed, or not on PATH.") from None
