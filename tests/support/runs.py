"""Whole runs for tests, on a repo whose one check needs nothing installed."""

import json
import subprocess
import sys

from runner.record.events import Action
from runner.record.log import Record
from tests.support.repos import write

COMMAND = [sys.executable, "-m", "runner"]
FILES = {"answer.txt": "wrong\n", "runner.toml": '[checks]\ntests = "grep -q right answer.txt"\n'}
FIX = "open('answer.txt', 'w').write('right\\n')"


def replay_task(folder, *turns, text="Make the answer right."):
    write(folder, {"task.md": text, "replay.json": json.dumps(turns).encode()})
    return folder


def runner(*args, **options):
    return subprocess.run([*COMMAND, *map(str, args)], capture_output=True, text=True, check=False, **options)


def runner_json(*args, **options):
    done = runner(*args, "--json", **options)
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)


def outputs(result):
    return [action.output for action in Record(result.run_dir).all(Action)]
