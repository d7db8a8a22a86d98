"""Conformance: commands, Python actions and files, on every engine."""

import time
import tracemalloc

import pytest

from sandboxes.protocol import Refusal, Resources, SandboxError, Spec

STUBBORN = "setsid sh -c 'trap \"\" TERM INT; exec sleep {}' &"


def python(sandbox, code, timeout=60, **options):
    return sandbox.python(code, timeout=timeout, **options)


def shell(sandbox, command, timeout=60, **options):
    return sandbox.run(command, timeout=timeout, **options)


def sleeping(sandbox, seconds):
    pattern = f"^sleep.{seconds}.$"
    return shell(
        sandbox, f"for f in /proc/[0-9]*/cmdline; do tr '\\0' ' ' <$f; echo; done | grep -q '{pattern}'"
    ).ok


def test_a_command_gives_its_status_and_both_streams_in_order(sandbox):
    done = shell(
        sandbox, "pwd; echo $ADDED >&2; [[ -n $BASH ]] && echo bash; exit 3", env={"ADDED": "añadido"}
    )
    assert (done.text, done.status, done.ok) == ("/workspace\nañadido\nbash\n", 3, False)
    assert shell(sandbox, "echo -n $ADDED").text == ""


def test_a_command_has_no_input_and_default_signals(sandbox):
    assert shell(sandbox, "cat; yes | head -1").text == "y\n"
    assert shell(sandbox, "kill -SEGV $$").status == 139


def test_python_answers_to_both_its_names(sandbox):
    assert shell(sandbox, "python -c 'print(1)' && python3 -c 'print(2)'").text == "1\n2\n"


def test_a_command_may_be_longer_than_an_argument(sandbox):
    assert shell(sandbox, f"echo {'x' * 300_000} | wc -c").text == "300001\n"


def test_a_command_that_cannot_start_is_data(sandbox):
    done = shell(sandbox, "echo \0")
    assert done.status == 126
    assert "null" in done.text


def test_nothing_outlives_a_command(sandbox):
    done = shell(sandbox, f"{STUBBORN.format(901)} sleep 0.1; echo started")
    assert (done.text, done.ok) == ("started\n", True)
    assert not sleeping(sandbox, 901)


def test_a_command_is_stopped_at_its_timeout(sandbox):
    done = shell(sandbox, f"echo before; {STUBBORN.format(902)} trap '' TERM; sleep 902", timeout=0.5)
    assert (done.text, done.timed_out, done.ok) == ("before\n", True, False)
    assert not sleeping(sandbox, 902)


def test_variables_persist_and_the_last_value_is_shown(sandbox):
    assert python(sandbox, "x = 'a'\nx + 'ignored'\nNone").text == ""
    assert python(sandbox, "print(1)\nx * 2").text == "1\n'aa'\n"


def test_what_an_action_defines_can_be_pickled(sandbox):
    code = "import pickle\nclass Point: pass\ntype(pickle.loads(pickle.dumps(Point()))).__name__"
    assert python(sandbox, code).text == "'Point'\n"


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("def f():\n    return 1 / 0\nf()", "return 1 / 0"),
        ("def (", "SyntaxError"),
        ("input()", "EOFError"),
        ("raise SystemExit(4)", "SystemExit: 4"),
        ("def f(): f()\nf()", "RecursionError"),
        ("'\0'", "null bytes"),
    ],
)
def test_an_exception_keeps_the_worker(sandbox, code, expected):
    done = python(sandbox, code)
    assert (done.status, done.restarted) == (1, False)
    assert expected in done.text
    assert "<kernel>" not in done.text


@pytest.mark.parametrize(
    ("code", "status"),
    [
        ("os._exit(7)", 7),
        ("import ctypes; ctypes.string_at(0)", 139),
        ("os.closerange(3, 1000)", 1),
        ("os.write(101, b'nonsense' * 9); import time; time.sleep(900)", None),
    ],
)
def test_a_lost_worker_is_reported_with_what_it_printed(sandbox, code, status):
    done = python(sandbox, f"import os; kept = 1; print('before', end='')\n{code}")
    assert done.text.startswith("before")
    assert not done.ok
    if status is not None:
        assert (done.status, done.restarted) == (status, True)
        assert "NameError" in python(sandbox, "kept").text
    assert python(sandbox, "2 + 2").text == "4\n"


def test_a_worker_killed_between_actions_is_reported_by_the_next(sandbox):
    pid = python(sandbox, "import os; os.getpid()").text
    shell(sandbox, f"kill -9 {int(pid)}; while [ -e /proc/{int(pid)} ]; do sleep 0.01; done")
    done = python(sandbox, "1")
    assert (done.text, done.ok, done.restarted) == ("1\n", True, True)


def test_an_action_that_forks_answers_once(sandbox):
    assert python(sandbox, "import os\nif os.fork(): os.wait()").ok
    assert python(sandbox, "'next'").text == "'next'\n"


def test_closed_streams_do_not_silence_later_actions(sandbox):
    python(sandbox, "import sys; sys.stdout.close(); sys.stderr = None")
    assert python(sandbox, "print('heard')").text == "heard\n"


def test_an_interrupt_keeps_the_variables(sandbox):
    python(sandbox, "kept = 5")
    done = python(
        sandbox, f"import os\nos.system({STUBBORN.format(903) + ' sleep 903'!r})\nwhile 1: pass", 0.5
    )
    assert (done.timed_out, done.restarted) == (True, False)
    assert python(sandbox, "kept").text == "5\n"
    assert not sleeping(sandbox, 903)


def test_a_loop_that_ignores_signals_dies_with_its_children(sandbox):
    code = f"""
import os, signal, time
for number in signal.SIGINT, signal.SIGTERM: signal.signal(number, signal.SIG_IGN)
os.system({STUBBORN.format(904)!r})
print('looping')
while 1: time.sleep(1)
"""
    done = python(sandbox, code, 0.5)
    assert (done.text, done.timed_out, done.restarted) == ("looping\n", True, True)
    assert not sleeping(sandbox, 904)
    assert python(sandbox, "1").ok


def test_a_background_child_of_an_action_lives_on(sandbox):
    assert python(sandbox, "import subprocess; child = subprocess.Popen(['sleep', '905'])").ok
    python(sandbox, "import time; time.sleep(900)", 0.1)
    shell(sandbox, "sleep 900 &")
    assert sleeping(sandbox, 905)
    python(sandbox, "child.kill(); child.wait()")


def test_a_flood_is_cut_to_head_and_tail_in_flat_memory(sandbox):
    code = "import os\nprint('head')\nfor _ in range(1024): os.write(1, b'x' * 2**20)\nprint('tail')"
    tracemalloc.start()
    done = python(sandbox, code, 300, keep=100)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    cut = 2**30 + 10 - 100
    assert done.text == f"head\n{'x' * 45}\n[... {cut:,} bytes cut ...]\n{'x' * 45}tail\n"
    assert peak < 2**20


def test_an_endless_flood_still_times_out(sandbox):
    assert shell(sandbox, "yes", timeout=0.2).timed_out


def test_text_is_always_valid(sandbox):
    done = python(sandbox, "import os; os.write(1, b'\\xff\\xed\\xa0\\x80 '); print('\\ud800 é')")
    assert done.text == "\ufffd" * 4 + " \\ud800 é\n"


def test_an_edited_module_is_imported_again(sandbox):
    sandbox.write({"pkg/__init__.py": b"from pkg.inner import N", "pkg/inner.py": b"N = 1"})
    assert python(sandbox, "import pkg; pkg.N").text == "1\n"
    sandbox.write({"pkg/inner.py": b"N = 2"})
    assert python(sandbox, "import importlib; importlib.import_module('pkg').N").text == "2\n"
    code = """
import os, subprocess, sys
for n in 3, 4:
    with open('pkg/inner.py', 'w') as file: file.write(f'N = {n}')
    os.utime('pkg/inner.py', (0, 0))
    from pkg import N
    print(N, subprocess.getoutput(f'{sys.executable} -c "import pkg; print(pkg.N)"'))
"""
    assert python(sandbox, code).text == "3 3\n4 4\n"


def test_a_module_from_another_loader_is_imported_again(sandbox):
    sandbox.write({"other.py": b"N = 1"})
    code = """
import importlib.util, sys
spec = importlib.util.spec_from_file_location('other', '/workspace/other.py')
spec.loader.exec_module(sys.modules.setdefault('other', importlib.util.module_from_spec(spec)))
"""
    assert python(sandbox, code).ok
    sandbox.write({"other.py": b"N = 22"})
    assert python(sandbox, "import other; other.N").text == "22\n"


def test_host_functions(sandbox):
    def refuse():
        raise Refusal("No.")

    sandbox.define("def greet(name): return call_host('greet', name=name)", {"greet": lambda name: [name]})
    sandbox.define("", {"refuse": refuse, "large": lambda: "x" * 3_000_000})
    python(sandbox, "import os; os._exit(0)")
    assert python(sandbox, "greet('a\\ud800')").text == "['a?']\n"
    assert python(sandbox, "len(call_host('large'))").text == "3000000\n"
    for call, reason in [("'refuse'", "No."), ("'open'", "no function"), ("'greet', other=1", "bad call")]:
        assert reason in python(sandbox, f"call_host({call})").text


def test_a_host_function_that_fails_raises_on_the_host(sandbox):
    sandbox.define("", {"broken": lambda: 1 / 0})
    with pytest.raises(ZeroDivisionError):
        python(sandbox, "call_host('broken')")
    assert python(sandbox, "1").ok


def test_time_in_host_functions_is_not_counted(sandbox):
    python(sandbox, "")
    sandbox.define("", {"slow": lambda: time.sleep(1.5)})
    assert python(sandbox, "call_host('slow')", timeout=1).ok


def test_host_functions_are_for_running_actions_only(sandbox):
    calls = []
    sandbox.define("", {"note": lambda: calls.append(1)})
    code = """
import os, threading, time
def later():
    while not os.path.exists('/tmp/go'): time.sleep(0.01)
    try: call_host('note')
    finally: open('/tmp/tried', 'w').close()
threading.excepthook = lambda _: None
threading.Thread(target=later).start()
"""
    python(sandbox, code)
    assert shell(sandbox, "touch /tmp/go; until [ -e /tmp/tried ]; do sleep 0.01; done").ok
    assert python(sandbox, "1").text == "1\n"
    assert not calls


def test_files_cross_exactly(sandbox):
    content = b"```\n</code>\nObservation:\r\n\xff\x00" * 100_000
    sandbox.write({"deep/ñ.bin": content, "/tmp/empty": b""})
    assert sandbox.read("/workspace/deep/ñ.bin", limit=len(content)) == content
    assert sandbox.read("deep/ñ.bin", limit=len(content) - 1) is None
    assert sandbox.read("/tmp/empty", limit=0) == b""


def test_only_regular_files_are_read_and_links_are_not_followed(sandbox):
    shell(sandbox, "mkdir odd; cd odd; echo real >real; ln -s real link; ln -s . folder; mkfifo pipe")
    for name in ("link", "folder/real", "pipe", "missing", ""):
        assert sandbox.read(f"odd/{name}", limit=100) is None
    sandbox.write({"odd/link": b"new", "odd/pipe": b"new"})
    assert sandbox.read("odd/real", limit=100) == b"real\n"


def test_a_failed_write_says_why_and_keeps_the_sandbox(sandbox):
    with pytest.raises(SandboxError, match="/proc/no"):
        sandbox.write({"/proc/no/file": b""})
    assert shell(sandbox, "true").ok


def test_the_worker_is_the_first_python_on_the_path(engine, root):
    with engine.start(Spec(root, path=("/deps/venv/bin",))) as sandbox:
        assert shell(sandbox, "python3 -m venv --without-pip /deps/venv").ok
        sandbox.write(dict.fromkeys(["json.py", "traceback.py", "sandboxes.py"], b"MINE = True"))
        assert (
            python(sandbox, "import sandboxes, sys; sandboxes.MINE, sys.prefix").text
            == "(True, '/deps/venv')\n"
        )
        assert "no function" in python(sandbox, "call_host('none')").text
        python(sandbox, "import os; os._exit(0)")
        sandbox.write({"/deps/venv/bin/python3": b"#!/bin/sh\nexit 1"})
        shell(sandbox, "chmod +x /deps/venv/bin/python3")
        assert python(sandbox, "1").text == "1\n"


def test_memory_and_processes_are_limited(engine, root):
    with engine.start(Spec(root, resources=Resources(memory=128 * 2**20, processes=40))) as sandbox:
        done = python(sandbox, "print('before'); b'x' * 2**28 and None")
        assert done.text.startswith("before")
        assert done.status == 137 or "MemoryError" in done.text

        hog = "python3 -c 'import time; x = b\"x\" * 50_000_000; time.sleep(900)'"
        assert not shell(sandbox, f"{hog} & {hog} & {hog} & {hog} & wait -n").timed_out

        code = (
            "import subprocess\nchildren = []\nwhile 1: children.append(subprocess.Popen(['sleep', '900']))"
        )
        assert "BlockingIOError" in python(sandbox, code).text
        assert 20 < int(python(sandbox, "len(children)").text) < 40
        python(sandbox, "for child in children: child.kill(); child.wait()")
        assert shell(sandbox, "bomb() { bomb | bomb & }; bomb; sleep 900", timeout=0.3).status
        assert shell(sandbox, "ls -d /proc/[0-9]* | wc -l").text in ("3\n", "4\n", "5\n")
