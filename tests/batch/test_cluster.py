import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

from tests.support.repos import git
from tests.support.runs import COMMAND, runner, runner_json


def test_a_cluster_that_loses_a_worker_gives_what_a_local_batch_does(suite, repo, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address, quiet = f"tcp://127.0.0.1:{port}", ("--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    args = ["batch", suite, "--model", "replay", "--repeat", "2"]
    with ExitStack() as stack:

        def start(*command, **env):
            process = stack.enter_context(subprocess.Popen(command, env=os.environ | env))
            stack.callback(process.kill)
            return process

        dask = (sys.executable, "-m", "dask")
        start(*dask, "scheduler", "--host", "127.0.0.1", "--port", str(port), *quiet)
        homes = [tmp_path / "one", tmp_path / "two"]
        worker = (*dask, "worker", address, "--host", "127.0.0.1", "--no-nanny", "--nthreads", "1", *quiet)
        workers = [start(*worker, RUNNER_HOME=str(home)) for home in homes]
        batch = start(*COMMAND, *args, "--cluster", address, "--out", tmp_path / "out")
        while not (busy := [n for n, home in enumerate(homes) if list(home.glob("worktrees/*"))]):
            assert batch.poll() is None
            time.sleep(0.02)
        workers[busy[0]].kill()
        assert batch.wait() == 0

    def essence(found):
        return [(t["task"], t["repeat"], t["verdict"], t["attempts"], t["repo"]) for t in found["trials"]]

    _, remote = runner_json(*args, "--out", tmp_path / "out")
    assert essence(remote) == essence(runner_json(*args)[1])
    good = next(trial for trial in remote["trials"] if trial["verdict"] == "pass")
    assert git(repo, "show", f"{good['branch']}:answer.txt") == "right"
    assert runner("apply", good["run_id"], cwd=repo).returncode == 0
