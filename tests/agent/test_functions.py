"""The functions in the agent's Python, and what the model sees of an action."""

import ast
import os
from pathlib import Path

import pytest

import runner.agent.inside
from runner.agent.models import ModelSource
from runner.agent.output import cut, plain
from runner.errors import InputError
from runner.record.events import Action, Advice, Snapshot
from runner.workspace.tree import EXECUTABLE, LINK
from tests.support.repos import git, make_repo, write


def test_reading_and_searching_never_come_back_bare(rig):
    files = {
        "long.txt": "".join(f"line {n}\n" for n in range(1, 1001)),
        "src/empty.py": "",
        "src/call.py": "f(x\x0c\nf(y)\n",
        "logo.png": b"\x89PNG\0line 7",
        "base64.py": "raise SystemExit('the repo shadows a module')",
    }
    expected = {
        "read('long.txt', 8, 2)": "[long.txt, lines 8-9 of 1000; start=10 shows more]\n8\tline 8\n9\tline 9",
        "read('long.txt', -1)": "[long.txt, lines 1000-1000 of 1000]\n1000\tline 1000",
        "read('src')": "[src, lines 1-2 of 2]\ncall.py\nempty.py",
        "search('line 7$')": "long.txt\n7\tline 7",
        "search('f(y', glob='*.py')": "src/call.py\n2\tf(y)",
        "search('line')": "[900 more matches; narrow the pattern, path or glob]",
        "run('echo hi; exit 3')": "hi\n[exit status 3]",
        "print(run('sleep 60', timeout=0.1) != 0)": "[killed after 0.1 s]\nTrue",
    }
    empty = {
        "read('long.txt', 2000)": "[long.txt has only 1000 lines]",
        "read('src/empty.py')": "[src/empty.py is empty]",
        "read('logo.png')": "[logo.png is a binary file of 11 bytes]",
        "search('absent', 'src')": "[no match for 'absent' in 2 files under src]",
        "x = 1": "[no output]",
    }
    run = rig([*expected, *empty], files)
    run.work()
    for action in run.record.all(Action):
        assert action.output.endswith((expected | empty)[action.code])
        assert (action.empty, action.failed) == (action.code in empty, False)


def test_an_edit_keeps_every_other_byte_and_refuses_to_guess(rig):
    files = {
        "old.txt": b"caf\xe9\r\none\r\ntwo\r\nlf\n",
        "wide.txt": "\ufeffone\r\n".encode("utf-16-le"),
        "bom.py": b"\xef\xbb\xbfx = 1\nx = 1\n",
    }
    refused = {
        "replace('bom.py', 'x = 1', 'y')": "occurs 2 times in bom.py, at lines 1, 2",
        "replace('bom.py', 'x  = 1', 'y')": "The closest is at line 2",
        "replace('old.txt', 'lf', '€')": "cannot hold '€'",
        "replace('none.py', 'a', 'b')": "There is no file none.py",
        "run('echo a > f'); read('f'); run('echo b >> f'); replace('f', 'a', 'c')": "has changed",
    }
    edits = [
        r"read('old.txt'); replace('old.txt', 'one\ntwo', 'é\n2\n\\1'); replace('old.txt', 'lf', 'l\nf')",
        "replace('wide.txt', 'one', 'two'); replace('bom.py', '1', '2', count=2)",
    ]
    run = rig([*refused, *edits], files)
    run.work()
    for action in run.record.all(Action):
        assert action.failed == (action.code in refused)
        assert refused.get(action.code, "replaced") in action.output
    tree = run.agent.snapshot()
    assert tree.read("old.txt") == b"caf\xe9\r\n\xe9\r\n2\r\n\\1\r\nl\nf\n"
    assert tree.read("wide.txt") == "\ufefftwo\r\n".encode("utf-16-le")
    assert tree.read("bom.py") == b"\xef\xbb\xbfx = 2\nx = 2\n"


def test_long_output_is_cut_once_and_the_rest_is_outside_the_diff(rig):
    run = rig(["for n in range(1, 20001): print('row', n)", "read('/tmp/long-output/1.txt', 10000, 1)"])
    run.work()
    long, page = run.outputs
    assert len(long) < 21_000
    assert long.startswith("row 1\n") and long.endswith("row 20000") and "/tmp/long-output/1.txt" in long
    assert page.endswith("10000\trow 10000")
    assert not run.record.all(Snapshot)


def test_neither_secrets_nor_escapes_reach_the_model_or_the_record(rig):
    secret = 'tok_"9f8e7d6c5b4a39281706'
    script = [
        r"import os, re; s = os.environ['TOKEN']; "
        r"print('\x1b[31m' + s[:9] + '\x1b[0m' + s[9:], [s], '\x1b]0;x\x07')",
        "open('/tmp/f', 'w').write('x' * 985 + s); read('/tmp/f')",
        "print('x' * 499_990 + s * 2 + 'x' * 499_990, end='')",
        "search('x[^x]', '/tmp/long-output'); print(re.sub('x+', '', open('/tmp/long-output/1.txt').read()))",
        "submit(s)",
    ]
    run = rig(script, bench={"secrets": {"TOKEN": secret}})
    assert run.work().summary == "[secret TOKEN]"
    assert run.outputs[0] == "[secret TOKEN] ['[secret TOKEN]']"
    stored = (run.record.folder / "events.jsonl").read_text()
    assert "9f8e" not in stored and "1706" not in "".join(run.outputs)


def test_undo_restores_content_modes_links_and_folders(rig):
    script = [
        "run('echo 2 > a.py; chmod +x a.py; ln -s a.py link; head -c 1500000 /dev/urandom > big')",
        "run('rm a.py link big; mkdir -p a.py/deep; touch a.py/deep/x; mv pkg gone; ln -s /tmp pkg')",
        "undo(1)",
        "undo(0); read('.')",
        "undo(7)",
    ]
    run = rig(script, {"a.py": "1", "pkg/b.py": "b"})
    run.work()
    first, second, third, fourth = run.record.all(Snapshot)
    files = run.bench.files.store.tree(third.tree).files
    assert first.tree == third.tree != second.tree
    assert (files["a.py"].mode, files["link"].mode) == (EXECUTABLE, LINK)
    assert fourth.tree == run.contract.start
    assert run.outputs[3].endswith(".git\na.py\npkg/")
    assert "from 0 (the start) to 4" in run.outputs[4]


def test_checks_see_the_files_of_that_moment_and_are_not_an_attempt(rig):
    run = rig(["replace('a.py', '1', '2'); checks(); replace('a.py', '2', '3')", "blocked('No database.')"])
    stopped = run.work()
    assert "a.py says 'a = 2\\n'" in run.outputs[0]
    assert run.record.last(Advice).red
    assert (stopped.stop, stopped.detail) == ("blocked", "No database.")


def test_the_oracle_applies_a_large_binary_patch(rig, tmp_path):
    files, picture = {"a.py": "a = 1\n", "old.py": "gone\n"}, os.urandom(1_500_000)
    repo = make_repo(tmp_path / "solved", files)
    write(repo, {"a.py": "a = 2\n", "old.py": None, "art/né.png": picture})
    git(repo, "add", "--all")
    patch = (git(repo, "diff", "--cached", "--binary") + "\n").encode()
    run = rig(ModelSource("oracle", script=["apply_solution()"], solution=patch), files)
    assert run.work().turn == 2
    assert run.agent.snapshot().id == git(repo, "write-tree")
    assert run.work("It fails.").stop == "submitted"
    with pytest.raises(InputError, match="does not apply"):
        rig(ModelSource("oracle", solution=patch), {"other.py": ""})


def test_only_the_oracle_can_ask_for_the_solution_or_any_other_object(rig):
    run = rig(["call_host('solution')", "call_host('content', index='HEAD:a.py', offset=0)"])
    run.work()
    assert [action.failed for action in run.record.all(Action)] == [True, True]


def test_the_sandboxs_code_is_python_3_6():
    modules = list(Path(runner.agent.inside.__file__).parent.glob("*.py"))
    assert len(modules) > 1
    for path in modules:
        ast.parse(path.read_text(), feature_version=(3, 6))


def test_a_progress_bar_leaves_its_last_state():
    assert plain("a\r\n 1%\r50%\r\x1b[Kdone\r\n\x9b\x00b") == "a\ndone\nb"


def test_a_cut_names_the_lines_between_which_it_falls():
    text = "\n".join(f"{n:03}" for n in range(1, 101))
    assert cut(text, 20) == "001\n002\n[... 385 characters cut, between lines 2 and 99 ...]\n099\n100"
