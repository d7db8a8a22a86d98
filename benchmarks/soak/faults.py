"""One fault at a time, in each phase of a run whose work is wrong: it must never pass, nor lose that work."""

import json
import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from benchmarks.soak.leftovers import Trial, containers, leftovers
from benchmarks.speed.timing import RUNNER, timed
from runner.job import open_job
from runner.request import Request
from tests.support.messages import Fails, MessagesServer, Says
from tests.support.repos import git, make_repo

FILES = {"answer.txt": "wrong\n", "runner.toml": '[checks]\ntests = "sleep 1; grep -q right answer.txt"\n'}
TURNS = [
    "open('answer.txt', 'w').write('still wrong')",
    "import time; time.sleep(1)",
    "submit('Done')",
    "blocked('No')",
]
CRITERION = "\n## Acceptance criteria\n- `grep -q right answer.txt`"
PHASES = {"set-up": "setting up", "a model call": "working", "an action": "turn 2", "judging": "judging"}
"""Each by the progress line that starts it."""
API_FAULTS = {
    "API overloaded, then well": [Fails(529, "overloaded_error")] * 2,
    "API streams cut": [Says("Half", breaks=how) for how in ("ends", "drops", "error")],
    "API stalls": [Says("Half", breaks="hangs")],
    "API answers 429 for ever": [Fails(429, "rate_limit_error", headers={"retry-after-ms": "10"})] * 500,
}
Fault = Callable[[subprocess.Popen[str]], object]


def trials(folder: Path) -> Iterator[Trial]:
    repo = make_repo(folder / "repo", FILES)
    faults: dict[str, Fault] = {
        "Ctrl-C": lambda process: process.send_signal(signal.SIGINT),
        "SIGTERM": lambda process: process.terminate(),
        "Containers killed": _kill_containers,
    }
    yield _trial("No fault", repo)
    for name, fault in faults.items():
        for phase, cue in PHASES.items():
            yield _trial(f"{name} in {phase}", repo, cue, fault)
    for name, replies in API_FAULTS.items():
        yield _trial(name, repo, first=replies)
    if os.geteuid():
        print("Filling a disk and restarting an engine need root, and were not tried.")
        return
    with _small_disk(folder / "disk") as fill:
        for phase, cue in PHASES.items():
            yield _trial(f"Disk full in {phase}", repo, cue, fill, mend=(folder / "disk/filler").unlink)
    with _own_engine(folder, repo) as restart:
        for phase, cue in PHASES.items():
            yield _trial(f"Engine restarted in {phase}", repo, cue, restart)


def _trial(
    name: str,
    repo: Path,
    cue: str = "",
    fault: Fault | None = None,
    first: object = (),
    mend: Callable[[], None] | None = None,
) -> Trial:
    command = [
        str(RUNNER),
        "run",
        name + CRITERION,
        "--repo",
        str(repo),
        "--sandbox",
        "docker",
        "--max-time",
        "20",
        "--json",
    ]
    home, progress = Path(os.environ["RUNNER_HOME"]), ""
    with (
        MessagesServer(TURNS, first=first, delay=0.3) as server,
        subprocess.Popen(
            command, env=os.environ | server.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        ) as process,
    ):
        for line in process.stderr or ():
            progress += line
            if fault and cue in line:
                fault(process)
                fault = None
        result = json.loads(process.communicate()[0] or "{}")
        if mend:
            mend()
        promises = {
            "the fault never came": fault is None,
            "the exit status and the verdict disagree": result.get("verdict")
            == {1: "fail", 4: "error", 130: None}.get(process.returncode, ""),
            "it crashed": "Traceback" not in progress + str(result),
        }
        problems = [broken for broken, kept in promises.items() if not kept] + leftovers(
            process.pid, home, repo
        )
        if "± answer.txt" in progress:
            branch = result.get("branch") or _continued(server.env)
            if git(repo, "show", f"{branch}:answer.txt") != "still wrong":
                problems.append("work was lost")
    return (
        name,
        f"exit {process.returncode}, stop {result.get('stop')}, verdict {result.get('verdict')}",
        problems,
    )


def _continued(env: dict[str, str]) -> str:
    """A run that had no room to make its branch must make it when it goes on."""
    printed = timed(RUNNER, "continue", "last", "--json", env=env, status=1).output
    return str(json.loads(printed.splitlines()[-1])["branch"])


def _kill_containers(process: subprocess.Popen[str]) -> None:
    while not (found := containers(process.pid)) and process.poll() is None:
        time.sleep(0.01)
    subprocess.run(["docker", "kill", *found], capture_output=True, check=False)


@contextmanager
def _small_disk(folder: Path) -> Iterator[Fault]:
    def fill(_: object) -> None:
        with suppress(OSError), (folder / "filler").open("wb", buffering=0) as file:
            while file.write(bytes(2**24)):
                pass

    folder.mkdir()
    timed("mount", "-t", "tmpfs", "-o", "size=1500m", "tmpfs", folder)
    with ExitStack() as stack:
        stack.callback(timed, "umount", "--lazy", folder)
        stack.callback(os.environ.update, RUNNER_HOME=os.environ["RUNNER_HOME"])
        os.environ["RUNNER_HOME"] = str(folder / "home")
        yield fill


@contextmanager
def _own_engine(folder: Path, repo: Path) -> Iterator[Fault]:
    """A second engine, with a copy of the image, so that nobody else's containers are restarted."""
    with open_job(Request(repo=repo), folder / "job") as job:
        tags = json.loads(timed("docker", "inspect", job.environment(print).spec.root).output)[0]["RepoTags"]
    timed("docker", "save", "--output", folder / "image.tar", *tags)
    address, engines = f"unix://{folder}/docker.sock", list[subprocess.Popen[bytes]]()
    places = [f"--{name}={folder}/engine-{name}" for name in ("data-root", "exec-root", "pidfile")]
    no_network = [
        "--bridge=none",
        *(f"--{name}=false" for name in ("iptables", "ip6tables", "ip-forward", "ip-masq")),
    ]

    def stop() -> None:
        while engines:
            engines[-1].terminate()
            engines.pop().wait()

    def restart(_: object = None) -> None:
        stop()
        engines.append(
            subprocess.Popen(
                ["dockerd", f"--host={address}", *places, *no_network], stderr=subprocess.DEVNULL
            )
        )
        while engines[0].poll() is None and subprocess.run(["docker", "ps"], capture_output=True).returncode:
            time.sleep(0.2)

    with ExitStack() as stack:
        stack.callback(stop)
        stack.callback(os.environ.update, DOCKER_HOST=os.environ.get("DOCKER_HOST", ""))
        os.environ["DOCKER_HOST"] = address
        restart()
        timed("docker", "load", "--input", folder / "image.tar")
        yield restart
