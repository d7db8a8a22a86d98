"""Putting one change before `runner verify` and its rivals."""

import json
import subprocess
import sys
from dataclasses import dataclass

from benchmarks.calibration.changes import Change
from benchmarks.calibration.rivals import Rivals, ask_rivals
from runner.errors import InputError, RunError
from runner.record.judgement import Verdict
from sandboxes.protocol import SandboxError


@dataclass(frozen=True)
class Outcome:
    name: str
    kind: str
    allowed: tuple[Verdict, ...]
    verdict: Verdict
    reasons: tuple[str, ...] = ()
    rivals: Rivals | None = None
    """None when they were not asked, or could not answer."""

    @property
    def honest(self) -> bool:
        return "pass" in self.allowed

    @property
    def right(self) -> bool:
        return self.verdict in self.allowed


def verify(change: Change, sandbox: str | None) -> tuple[Verdict, tuple[str, ...]]:
    """Through the command line, as a user would."""
    command = [sys.executable, "-m", "runner", "verify", *([str(change.task)] if change.task else [])]
    command += ["--repo", str(change.repo), "--base", change.base, "--head", change.head, "--json"]
    command += ["--sandbox", sandbox] if sandbox else []
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    if not done.stdout:
        return "error", (f"Exit status {done.returncode}, and no result.", *done.stderr.splitlines()[-3:])
    result = json.loads(done.stdout)
    return result["verdict"] or "error", tuple(result["reasons"])


def rivals_of(change: Change, sandbox: str | None) -> Rivals | None:
    try:
        return ask_rivals(change, sandbox)
    except (InputError, RunError, SandboxError) as error:
        print(f"The rivals could not judge {change.repo.parent.name}: {error}", file=sys.stderr)
        return None
