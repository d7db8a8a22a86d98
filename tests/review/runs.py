"""Stored runs on real repos, written as a run writes them, but with no sandbox and a given verdict."""

import json
import os
import pty
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass, field

from runner.record import events
from runner.record.judgement import CheckResult, Evidence, Judgement, Reason
from runner.record.log import Record
from runner.record.masking import Mask
from runner.record.result import store_result
from runner.review.stored import StoredRun
from runner.task.contract import Check, Contract, Limits
from runner.workspace.repo import Repo
from runner.workspace.store import Store

SOURCE = "".join(f"line_{number} = {number}\n" for number in range(1, 21))
FIX = {"shop.py": SOURCE.replace("line_2 = 2", "line_2 = 'fixed'")}
HOSTILE = (
    '<script>alert(1)</script><img src=x onerror="alert(2)"> \x1b]0;pwned\x07\x1b[2J\x9b31m '
    "[bold red]x[/] [/nope] @someone fixes #7 | ![i](http://x.test/i) ``` \u202e"
)
CHECK = CheckResult(
    name="pytest", kind="tests", status="pass", command="pytest", base="1 failed", candidate="1 passed"
)
PASS = Judgement(verdict="pass", checks=(CHECK,), evidence=(Evidence(name="test_fix", author="repo"),))


def judged(verdict, text="a reason", **place):
    return Judgement(verdict=verdict, reasons=(Reason(verdict=verdict, text=text, **place),), checks=(CHECK,))


@dataclass
class Play:
    """One turn."""

    code: str = "edit()"
    output: str = "done"
    files: dict = field(default_factory=dict)
    failed: bool = False
    words: str = ""
    judgement: Judgement | None = None
    claim: str = "I fixed it."


def make_run(repo, *plays, title="Fix the shop", strength=None, stop="submitted", secrets=(), **started):
    """With `stop` None the run is left as a kill leaves it."""
    repo, plays = Repo.find(repo), plays or (Play(files=FIX, judgement=PASS),)
    with Record.new(started.pop("listener", None)) as record, Store(record.folder / "git", repo) as store:
        record.mask, base, branch = Mask(dict(secrets)), repo.commit("HEAD"), f"runner/fix-{record.id}"
        tree = store.tree(base)
        contract = Contract(
            title=title,
            goal=title,
            repo=repo.root,
            base=base,
            start=tree.id,
            checks=(Check(name="pytest", kind="tests", command="pytest"),),
            limits=Limits(turns=500, cost_usd=5, seconds=3600, action_seconds=300, stalled_attempts=3),
        )
        terms = {"model": "replay", "sandbox": "docker", "branch": branch} | started
        record.add(events.Started(command="run", contract=contract, **terms))
        record.add(events.Conversation(system="You are an agent.", opening=title))
        for number, play in enumerate(plays, 1):
            tree = _play(record, store, tree, number, play)
        if strength:
            record.add(events.Measured(tree=tree.id, strength=strength))
        if stop:
            record.add(events.Stopped(stop=stop))
            commit = store.commit(tree.id, base, f"Fix\n\nRunner-Run: {record.id}\n")
            repo.move_branch(branch, commit, replacing=None)
            patch = store.diff(base, tree.id, "--binary").decode(errors="surrogateescape")
            (record.folder / "diff.patch").write_bytes(
                record.mask.text(patch).encode(errors="surrogateescape")
            )
            counts = store.line_counts(base, tree.id)
            files = [events.FileChange(path=path, added=plus, removed=minus) for path, plus, minus in counts]
            record.add(events.Saved(tree=tree.id, commit=commit, files=files))
            store_result(record)
    return StoredRun(record.folder)


def _play(record, store, tree, number, play):
    call = {"type": "tool_use", "id": f"call_{number}", "name": "python", "input": {"code": play.code}}
    blocks = ({"type": "text", "text": play.words}, call)
    usage = events.Usage(input=10, cache_read=100, cache_write=5, output=20)
    record.add(events.Turn(number=number, blocks=blocks, usage=usage, cost_usd=0.01, seconds=2.5))
    if play.files:
        contents = {
            path: text.encode() if isinstance(text, str) else text for path, text in play.files.items()
        }
        tree = store.compose(tree, {path: data and store.blob(data) for path, data in contents.items()})
        record.add(events.Snapshot(turn=number, tree=tree.id, paths=tuple(play.files)))
    result = {"output": play.output, "failed": play.failed, "empty": not play.output, "seconds": 0.3}
    record.add(events.Action(turn=number, call_id=call["id"], code=play.code, **result))
    if verdict := play.judgement:
        record.add(
            events.Attempt(turn=number, tree=tree.id, summary=play.claim, visible=verdict, recorded=verdict)
        )
    return tree


def runner(*args, stdin=b""):
    return subprocess.run([sys.executable, "-m", "runner", *map(str, args)], input=stdin, capture_output=True)


def printed_json(capsys):
    return json.loads(capsys.readouterr().out)


def on_a_terminal(command, keys=b"", **env):
    """What an 80-column terminal is sent."""
    ours, theirs = pty.openpty()
    env = os.environ | {"TERM": "xterm-256color", "COLUMNS": "80", "NO_COLOR": "", "GIT_PAGER": "cat"} | env
    with subprocess.Popen([sys.executable, *command], stdin=theirs, stdout=theirs, stderr=theirs, env=env):
        os.close(theirs)
        os.write(ours, keys)
        sent = b""
        with suppress(OSError):
            while chunk := os.read(ours, 65536):
                sent += chunk
    os.close(ours)
    return sent.decode()
