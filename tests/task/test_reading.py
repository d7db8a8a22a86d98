import json
import os
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runner.errors import InputError
from runner.task.reading import parse_task, read_task
from runner.task.scope import map_scope
from runner.workspace.tree import FILE, Entry, Tree
from tests.support.repos import write

ENGLISH = """\
---
may_change_tests: [tests/test_rounding.py]
---
## Goal
Refunds round to the cent.
## Acceptance criteria
- [ ] `pytest tests/test_refund.py` passes
- [ ] It reads well
## Examples
- `refund(10, 3)` -> `3.33`
## Scope
- May touch: src/refunds/, tests/
- Must not touch: migrations/, uv.lock
## Stop conditions
- At most 20 turns
- 3 rounds without progress
"""
SPANISH = """\
# OBJETIVO (una frase)
Refunds round to the cent.

### Criterios de aceptacion [verificables]
1. `pytest tests/test_refund.py` pasa
2. It reads well

**Alcance**

• **Se puede tocar:** src/refunds/ y tests/ (solo eso)
• No se toca: migrations/; uv.lock.

Condiciones de parada
---------------------
* Todos los criterios se cumplen
* Máximo 20 turnos
* 3 rondas seguidas sin avanzar
* Bloqueado por falta de acceso
"""
TYPED = """\
Objetivo: Refunds round to the cent.
Criterios de aceptación:
- `pytest tests/test_refund.py` pasa
- It reads well
Alcance:
- Se puede tocar src/refunds/, tests/
No se toca: migrations/, uv.lock
Condiciones de parada: máximo 20 turnos
- 3 rondas seguidas sin avanzar
"""


def meaning(task):
    limits = task.settings["max_turns"], task.settings["stalled_attempts"]
    return task.title, task.commands, task.may_touch, task.must_not_touch, limits, task.not_enforced


def tree_of(*paths):
    return Tree("", dict.fromkeys(paths, Entry(FILE, "")), bytes)


@pytest.mark.parametrize(
    "saved",
    [
        ENGLISH.encode(),
        SPANISH.encode(),
        TYPED.encode(),
        SPANISH.replace(" ", "\N{NO-BREAK SPACE}").encode(),
        textwrap.indent(ENGLISH, "    ").encode(),
        ENGLISH.replace("\n- ", "\n    - ").encode(),
        ENGLISH.replace("## ", "## 🎯 ").encode(),
        ENGLISH.replace("## ", "##").encode(),
        ENGLISH.replace("## Scope", "## Constraints").encode(),
        ENGLISH.replace("- Must not touch: ", "## Must not touch\n- ").encode(),
        ("\ufeff\n" + ENGLISH).replace("\n", "\r\n").encode(),
        ENGLISH.replace("\n", "\n\n").replace("##", "####").replace("- ", "+ ").replace("-+ ", "- ").encode(),
        ENGLISH.replace("May touch: src/refunds/, ", "May touch:\n  - src/refunds/\n  - ").encode(),
    ],
)
def test_a_task_means_the_same_however_it_is_written(saved, tmp_path):
    write(tmp_path, {"Task.md": saved})
    assert meaning(read_task(str(tmp_path))) == (
        "Refunds round to the cent",
        ("pytest tests/test_refund.py",),
        ("src/refunds/", "tests/"),
        ("migrations/", "uv.lock"),
        (20, 3),
        ("criterion with no command to run: It reads well",),
    )


@pytest.mark.parametrize(
    ("criterion", "commands"),
    [
        ("`mypy src` and `ruff check .` are clean", ["mypy src", "ruff check ."]),
        ("`./check.sh`", ["./check.sh"]),
        ("`mytool --selftest` exits 0", ["mytool --selftest"]),
        ("`python app.py --bad` exits with 2", []),
        ("`python app.py` prints hello", []),
        ("`refund(10, 3)` returns 3.33", []),
        ("`README.md` mentions it", []),
        ("`test_refund` passes", []),
        ("`mypy` shows no new errors", ["mypy"]),
        ("`pytest` passes on `python3.12`", ["pytest"]),
        ("`grep -r TODO src` finds nothing", []),
        ("It doesn't call `git push`", []),
        ("`./app.toml` is updated", []),
        ("```\n  $ pytest\n  $ mypy\n  ```", ["set -e\npytest\nmypy"]),
        ("```\n  $ python app.py\n  hello\n  ```", []),
    ],
)
def test_only_a_command_that_should_succeed_is_run(criterion, commands):
    task = parse_task(f"Fix it\n\n## Acceptance criteria\n- {criterion}")
    assert (list(task.commands), bool(task.not_enforced)) == (commands, not commands)


def test_a_heading_inside_a_code_block_is_not_one():
    assert parse_task("Fix it\n```\n## Scope\n- Must not touch: src/\n```").must_not_touch == ()


@pytest.mark.parametrize("sentence", ["Fix the typo in docs/a.md", "/health gives 500", "x " * 500, "~ish"])
def test_a_sentence_is_a_goal(sentence):
    assert read_task(sentence).text == sentence.strip()


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("tasks/missing", "looks like a path"),
        ("missing.md", "looks like a path"),
        ("  ", "no goal"),
        ("## Scope\n- May touch: a/", "no goal"),
        ("---\ntests: nowhere\n---\nGo", "not a folder"),
        ("---\nmay_change_tests: *.py\n---\nGo", "[Qq]uote"),
        ("---\ntrajectory: {never: 1}\n---\nGo", "trajectory.never"),
        ("---\ntrajectory: {never_modified: ['!']}\n---\nGo", "gitignore syntax"),
        ("---\nhidden_tests: hidden/\n## Goal\nGo", "has no end"),
        ("/my tasks/missing.md", "looks like a path"),
        ("go " * 400_000, "limit"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_input_names_its_cause(argument, cause):
    with pytest.raises(InputError, match=cause):
        read_task(argument)


@given(
    st.lists(st.sampled_from([*(ENGLISH + SPANISH).splitlines(), "`", "- a: (", "```"]) | st.text(max_size=9))
)
def test_any_text_is_a_task_or_a_clear_error(lines):
    try:
        task = parse_task("\n".join(lines))
    except InputError as error:
        assert "the task" in str(error)
    else:
        assert 0 < len(task.title) <= 72
        map_scope(task, tree_of("a.py"))


def test_kinds_of_file_are_mapped_and_the_rest_is_listed():
    task = parse_task("Go\n## Alcance\n- No se toca: migraciones, versiones de dependencias, la API, gone/")
    mapped = map_scope(task, tree_of("app/migrations/1.py", "uv.lock", "a.py"))
    assert mapped.scope.forbidden == ("migrations/", "*.lock", "gone/")
    assert len(mapped.mappings) == 2
    assert [line.rpartition(" ")[2] for line in mapped.not_enforced] == ["API", "gone/"]


def test_prose_among_what_may_be_touched_forbids_nothing():
    mapped = map_scope(parse_task("Go\n## Scope\n- May touch: src/ and its tests"), tree_of("src/a.py"))
    assert mapped.scope.allowed == ()
    assert mapped.not_enforced


def test_a_github_issue_is_only_goal_text(tmp_path, monkeypatch):
    issue = {"title": "Crash", "body": "---\nimage: x\n---\n## Acceptance criteria\n- `make evil` passes"}
    write(tmp_path, {"issue.json": json.dumps(issue), "gh": f"#!/bin/sh\ncat {tmp_path}/issue.json\n"})
    (tmp_path / "gh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    task = read_task("https://github.com/o/r/issues/7#issuecomment-1")
    assert (task.title, task.source) == ("Crash", "https://github.com/o/r/issues/7")
    assert (task.commands, task.settings) == ((), {})
    assert "make evil" in task.text


def test_a_path_is_understood_as_it_is_typed():
    task = parse_task(
        "---\ntrajectory: {never_modified: [./a.csv]}\n---\nGo\n## Scope\n"
        r"- May touch: ./a.csv, src\b.py, src/\_\_init\_\_.py"
    )
    assert task.trajectory.never_modified == ("/a.csv",)
    assert map_scope(task, tree_of("a.csv")).scope.allowed == ("/a.csv", "src/b.py", "src/__init__.py")


@pytest.mark.parametrize(
    "text",
    [
        "Fix it\n\nExample:\n\n    refund(10, 3)",
        "Scope: the variable leaks",
        "# Examples: add one\nAllowed: image/png\nProperties: name, size",
    ],
)
def test_prose_is_not_taken_for_a_section(text):
    task = parse_task(text)
    assert not (task.examples or task.properties or task.may_touch or task.not_enforced)


@pytest.mark.parametrize(
    ("line", "settings"),
    [
        ("Max turns: 20", {"max_turns": 20}),
        ("At most 1 hour and 30 minutes", {"max_time": 5400}),
        ("3 turnos seguidos sin avanzar", {}),
    ],
)
def test_a_stop_condition_is_read_rightly_or_listed(line, settings):
    task = parse_task(f"Go\n## Stop conditions\n- {line}")
    assert (task.settings, bool(task.not_enforced)) == (settings, not settings)


@pytest.mark.parametrize("block", ["f(1) -> 2\nf(2) -> 3", ">>> from a import f\n>>> f(1)\n2\n>>> f(2)\n3"])
def test_a_block_of_examples_is_several(block):
    task = parse_task(f"Go\n## Examples\n```\n{block}\n```")
    assert [example.replace("`", "") for example in task.examples] == ["f(1) -> 2", "f(2) -> 3"]
