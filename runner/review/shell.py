"""`runner shell`: a fresh sandbox on a copy of a run's last files."""

import os
import sys
from typing import Any

from runner.job import reopen_job
from runner.review.screen import Fact, Screen, fact_lines, note
from runner.review.stored import StoredRun, held
from runner.workspace.checkout import checkout


def open_shell(run: StoredRun, flags: dict[str, Any]) -> int:
    with held(run.folder), reopen_job(run.folder, flags) as job:
        environment, grants = job.environment(note, run.added_packages), job.settings.grants
        secrets = {name: os.environ[name] for name in job.settings.granted("secret") if name in os.environ}
        unpaged = {} if sys.stdin.isatty() else {"PAGER": "cat"}  # Nobody is there to close a pager.
        with (
            checkout(job.store, run.contract.base, job.store.tree(run.tree), environment.owner) as files,
            environment.start(files, network="network" in grants, env=secrets | unpaged) as sandbox,
        ):
            if (prepared := environment.prepare(sandbox)) and not prepared.ok:
                note(f"Preparing the files failed:\n{prepared.text[-1000:]}")
            about = [
                Fact("files", [f"a copy of run {run.id}'s, thrown away when you exit"]),
                Fact("checks", [check.command for check in run.contract.checks], "code"),
                Fact("grants", [", ".join(grants) or "none"]),
            ]
            Screen(sys.stderr).print(fact_lines(about))
            return sandbox.terminal()
