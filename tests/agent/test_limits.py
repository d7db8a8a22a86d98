import shutil
import subprocess
import sys
import threading

import pytest

from runner.agent.limits import Clock, Halt
from runner.agent.loop import SandboxedCodeAgent
from runner.agent.models import ModelSource
from runner.agent.stalls import repeats
from runner.agent.watchdog import Watchdog
from runner.agent.workbench import Submission
from runner.record.events import Told, Turn
from runner.workspace import folders

EDIT = "replace('a.py', '1', '2')"


def test_the_turn_limit_makes_no_extra_call_and_counts_afresh_on_continue(rig, serve):
    server = serve([f"print({n})" for n in range(3)])
    run = rig(server, max_turns=2)
    assert (run.work().stop, len(server.requests)) == ("max_turns", 2)
    assert rig(server, after=run, max_turns=2).work("Keep going.") == Submission("Done.", 4)
    assert not server.rejections


@pytest.mark.parametrize("stop", ["timeout", "interrupted"])
def test_an_endless_action_is_ended_and_its_work_kept(rig, stop):
    stopping = threading.Event()
    script = [f"{EDIT}\nwhile True: checks(); __import__('time').sleep(1)"]
    bench = {"stop": stopping, "advise": lambda _: (stopping.set() if stop == "interrupted" else "", False)}
    run = rig(script, max_time=2 if stop == "timeout" else 600, bench=bench)
    assert run.work().stop == stop
    assert run.agent.snapshot().text("a.py") == "a = 2\n"


def test_the_model_hears_of_a_timeout_and_of_lost_variables(rig):
    run = rig(["import time; time.sleep(60)", "import os; os._exit(3)", "read('a.py')"], action_timeout=1)
    run.work()
    assert "stopped at the limit of 1 s" in run.outputs[0]
    assert "status 3), so its variables are gone" in run.outputs[1]
    assert run.outputs[2].endswith("a = 1")


def test_a_dead_sandbox_is_an_error_at_once(rig):
    run = rig(["1", "2", "3"])
    run.bench.sandbox.kill()
    assert (run.work().stop, len(run.record.all(Turn))) == ("error", 1)


def test_the_same_action_with_the_same_result_is_a_stall_after_a_warning(rig):
    run = rig([EDIT, *["import random; print(f'1 failed in {random.random():.5f}s')"] * 9])
    assert (run.work().stop, len(run.outputs)) == ("stalled", 4)
    assert "Repeating it again" in run.record.last(Told).text


def test_polling_and_repeats_that_change_files_are_no_stall(rig):
    script = [
        *["open('log', 'a').write('x')"] * 4,
        *["import time; time.sleep(0.01); print('building')"] * 4,
        "import subprocess; build = subprocess.Popen(['tail', '-f', '/dev/null'])",
        *["print(build.poll())"] * 4,
    ]
    assert isinstance(rig(script).work(), Submission)


@pytest.mark.parametrize(
    ("turns", "expected"),
    [
        ("abc", (1, 1)),
        ("baa", (2, 1)),
        ("aaa", (3, 1)),
        ("ababab", (3, 2)),
        ("abcabcabc", (3, 3)),
        ("abaca", (1, 1)),
    ],
)
def test_repeats_are_counted_by_cycle(turns, expected):
    assert repeats(turns[::-1]) == expected


def test_files_too_large_to_save_stop_the_run_and_earlier_work_is_kept(rig, monkeypatch):
    monkeypatch.setattr(folders, "MAX_CHANGED_BYTES", 1000)
    run = rig([EDIT, "open('big', 'w').write('x' * 2000)", "1", "2"])
    stopped = run.work()
    assert stopped.stop == "error" and "'big'" in stopped.detail
    assert len(run.outputs) == 2
    assert {path: run.agent.snapshot().text(path) for path in run.agent.snapshot().files} == {
        "a.py": "a = 2\n"
    }


def test_a_nearly_full_host_disk_stops_the_run(tmp_path, monkeypatch):
    watchdog = Watchdog(Clock(60, threading.Event()), tmp_path, lambda: None)
    usage = shutil.disk_usage(tmp_path)
    watchdog.check()
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=2**20))
    with pytest.raises(Halt, match="nearly full"):
        watchdog.check()


@pytest.mark.parametrize("executor", [None, object()])
def test_no_agent_can_be_made_that_runs_code_on_the_host(executor):
    with pytest.raises(TypeError, match="never runs on the host"):
        SandboxedCodeAgent(ModelSource("noop").load(), executor, lambda: None)


def test_choosing_imports_nothing_heavy_and_a_script_never_imports_the_sdk():
    program = """
import sys
from runner.agent.models import choose_model
from runner.settings import Settings
model = choose_model(Settings(model="noop"), replay=None, solution=None)
assert "smolagents" not in sys.modules
model.load()
assert not {"anthropic", "genai_prices"} & sys.modules.keys()
"""
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
