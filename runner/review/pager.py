"""A patch on a terminal, in the user's git colours and pager. `git diff` itself would hand the terminal
any escape sequence that a file holds."""

import os
import re
import signal
import subprocess
import sys
from functools import cache
from pathlib import Path

from runner.errors import InputError
from runner.review.stored import StoredRun
from runner.review.text import printable

_BINARY = re.compile(r"^GIT binary patch\n.*?(?=^diff --git |\Z)", re.DOTALL | re.MULTILINE)
_COLOURS = {"meta": "bold", "frag": "cyan", "old": "red", "new": "green", "context": "normal"}


def print_diff(run: StoredRun) -> None:
    if (patch := run.patch()) is None:
        raise InputError(f"Run {run.id} has not saved its diff. If it was killed, `runner continue` ends it.")
    if run.unverified:
        print("Unverified: the branch has changed since. This is the run's own change.", file=sys.stderr)
    if sys.stdout.isatty():
        _page(patch, run.contract.repo)
    else:
        sys.stdout.buffer.write(patch)


def _page(patch: bytes, repo: Path) -> None:
    @cache
    def git(*args: str) -> str:
        asked = subprocess.run(["git", *args], cwd=repo if repo.is_dir() else None, capture_output=True)
        return os.fsdecode(asked.stdout).strip()

    text = _BINARY.sub("Binary files differ\n", printable(patch.decode(errors="backslashreplace")))
    if not os.environ.get("NO_COLOR") and git("config", "--get-colorbool", "color.diff", "true") == "true":
        colours = {
            slot: git("config", "--get-color", f"color.diff.{slot}", c) for slot, c in _COLOURS.items()
        }
        text = _coloured(text, colours)
    own = git("config", "pager.diff")
    pager = git("var", "GIT_PAGER") if own in ("", "true") else "cat" if own == "false" else own
    before = signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is the pager's.
    try:
        subprocess.run(pager or "cat", shell=True, input=text.encode(), env={"LESS": "FRX", **os.environ})
    finally:
        signal.signal(signal.SIGINT, before)


def _coloured(text: str, colours: dict[str, str]) -> str:
    rows, in_hunk = [], False
    for row in text.splitlines():
        in_hunk = row.startswith("@@") or (in_hunk and not row.startswith("diff "))
        slot = {"@": "frag", "-": "old", "+": "new"}.get(row[:1], "context") if in_hunk else "meta"
        rows.append(f"{colours[slot]}{row}\x1b[m\n")
    return "".join(rows)
