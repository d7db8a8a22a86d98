"""`runner pr`: push a run's branch, and open a pull request that carries its verdict."""

import re
import shutil
import subprocess
import sys
from itertools import takewhile

from runner.errors import InputError, RunError
from runner.record.events import Attempt, Saved, Started
from runner.review.exports import inline, markdown
from runner.review.live import confirm
from runner.review.screen import Line, Screen
from runner.review.standing import Decision
from runner.review.stored import StoredRun, held
from runner.review.text import count, model_name, one_line
from runner.workspace.merging import is_ancestor
from runner.workspace.repo import Repo
from runner.workspace.store import Store


def open_pull_request(run: StoredRun, remote: str, base: str | None, *, ask: bool) -> None:
    repo = Repo.find(run.contract.repo)
    with held(run.folder):
        branch, tip = run.work()
        remotes = repo.git.line("remote").splitlines()
        if remote not in remotes:
            raise InputError(f"{repo.root} has no remote named {remote}. Add it, or name one with --remote.")
        if not shutil.which("gh"):
            raise InputError("Opening a pull request needs GitHub's gh command. Install it and log in.")
        _refuse_secrets(run, repo, tip)
        earlier = _proposal(run)
        if ask and not confirm(_question(run, repo, remote, again=bool(earlier))):
            raise InputError("Nothing was pushed. Where nobody can answer, pass --yes.")

        # A run that went on has replaced its commit. Only what was pushed from here may be overwritten.
        lease = [f"--force-with-lease={branch}:{earlier.landed}"] if earlier and earlier.landed != tip else []
        push = ["push", "--quiet", "--no-follow-tags", "--recurse-submodules=no", *lease]
        _call(
            repo, ["git", "-c", "core.hooksPath=/dev/null", *push, "--", remote, f"{tip}:refs/heads/{branch}"]
        )
        if earlier:
            command = ["edit", earlier.where]
        else:
            command = ["create", f"--head={branch}", f"--title={one_line(run.result.title)}"]
            command += [f"--base={base}"] if base else []
            command += [] if run.outcome == "pass" else ["--draft"]
            command += [f"--repo={_address(repo, remote)}"] if len(remotes) > 1 else []
        url = _call(repo, ["gh", "pr", *command, "--body-file=-"], body(run)).rpartition("\n")[2]
        Decision("proposed", run.result.commit or "", tip, url).write(run.folder)
    Screen(sys.stdout).print([Line(text=url, fit="whole")])


def body(run: StoredRun) -> str:
    models = dict.fromkeys(model_name(started.model) for started in run.record.all(Started))
    source = run.started.source or ""
    blocks = [
        f"> [!NOTE]\n> A model wrote this change: {inline(', '.join(models))}. "
        "The verdict is from runner's checks, and not from the model.",
        markdown(run.result, run.outcome).strip(),
        run.claim and f"**The model's own summary, unchecked**\n\n> {inline(run.claim, 4000)}",
        f"Closes {source}" if source.startswith("https://") else "",
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _proposal(run: StoredRun) -> Decision | None:
    """The pull request of the run's branch. A run that has since moved to another needs a new one."""
    if not (decision := run.decision) or decision.state != "proposed":
        return None
    since = takewhile(lambda saved: saved.commit != decision.saved, reversed(run.record.all(Saved)))
    return None if any(saved.branch for saved in since) else decision


def _question(run: StoredRun, repo: Repo, remote: str, *, again: bool) -> str:
    yours = int(repo.git.line("rev-list", "--count", run.contract.base, "--not", f"--remotes={remote}"))
    kind = (
        "a pull request" if run.outcome == "pass" else f"a draft pull request (it is {run.outcome}, not pass)"
    )
    warning = f"It also publishes {count(yours, 'commit')} of yours that {remote} is not known to have.\n"
    action = "update its pull request" if again else f"open {kind}"
    return f"{warning if yours else ''}Push {run.result.branch} to {remote}, and {action}?"


def _refuse_secrets(run: StoredRun, repo: Repo, tip: str) -> None:
    """The record lacks their values. It shows that a commit holds none by a verdict, which a secret would
    have made `fail`, or by a saved patch that is all text and has nothing masked."""
    if not run.has_secrets:
        return
    clear = {each.tree for each in run.record.all(Attempt) if each.recorded.verdict in ("pass", "review")}
    with Store(run.folder / "git", repo) as store:
        if store.diff(run.contract.base, run.tree, "--binary") != run.patch():
            raise InputError(
                f"The commit of run {run.id} holds a secret that you granted, so it is not pushed."
            )
        if all(file.added is not None for file in run.result.files):
            clear.add(run.tree)
        for saved in run.record.all(Saved):
            if saved.commit and saved.tree not in clear and is_ancestor(store, saved.commit, tip):
                raise InputError(
                    f"The commit {saved.commit[:10]} may hold a secret that you granted, so nothing is "
                    f"pushed. If it holds none, push {run.result.branch} yourself."
                )


def _address(repo: Repo, remote: str) -> str:
    """Without any user name or token."""
    return re.sub(r"(?<=^https://)[^/]*@", "", repo.git.line("remote", "get-url", "--", remote))


def _call(repo: Repo, command: list[str], text: str = "") -> str:
    """With the user's own variables and terminal, since it needs their credentials."""
    done = subprocess.run(command, cwd=repo.root, input=text.encode(), capture_output=True)
    if done.returncode:
        step = "git push" if command[0] == "git" else "The branch is pushed, but gh"
        raise RunError(f"{step} failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout.decode(errors="replace").strip()
