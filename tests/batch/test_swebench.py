import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runner.batch.swebench import instance_task, read_instances
from runner.errors import InputError
from runner.job import open_job
from runner.request import Request
from runner.task.task import Task
from tests.support.repos import commit, git, make_repo, write
from tests.support.runs import runner_json

# As in the official images: a conda-style prefix, an editable install of /testbed, and an ignored build.
LAYOUT = """
git clone -q -b main history.bundle /testbed && git -C /testbed reset -q --hard main~2
echo 'ONE = 1' > /testbed/src/built.py
python -m venv --without-pip /opt/miniconda3/envs/testbed
site=$(echo /opt/miniconda3/envs/testbed/lib/*/site-packages)
python -c 'import pytest; print(pytest.__path__[0] + "/..\\n/testbed/src")' > $site/calc.pth
"""


def instance(**fields):
    return {
        "instance_id": "acme__calc-1",
        "base_commit": "0" * 40,
        "problem_statement": "add() subtracts\n## Scope\n- Must not touch: src/",
        "test_patch": "",
        "FAIL_TO_PASS": '["tests/test_add.py::test_add"]',
    } | fields


def test_an_instance_runs_in_its_own_image_and_gives_a_prediction(tmp_path):
    source = "from built import ONE\n\ndef add(a, b):\n    return (a - b) * ONE\n"
    old_test = "from calc import add\n\ndef test_zero():\n    assert add(1, 0) == 1\n"
    files = {"src/calc.py": source, "tests/test_zero.py": old_test, ".gitignore": "built.py\n"}
    origin = make_repo(tmp_path / "origin", files)
    base = git(origin, "rev-parse", "HEAD")
    commit(origin, {"src/calc.py": source.replace("a - b", "a + b")})
    commit(
        origin, {"tests/test_add.py": "from calc import add\n\ndef test_add():\n    assert add(1, 1) == 2\n"}
    )
    git(origin, "bundle", "create", tmp_path / "history.bundle", "main")
    builder = make_repo(tmp_path / "builder", {"history.bundle": (tmp_path / "history.bundle").read_bytes()})
    setup = ["pip install pytest", LAYOUT.strip()]
    with open_job(
        Request(task=Task(), repo=builder, flags={"setup": setup, "checks": {"tests": "pytest"}}),
        tmp_path / "job",
    ) as job:
        image = job.environment(print).spec.root
    row = instance(
        base_commit=base,
        image=image,
        patch=git(origin, "diff", base, "main~") + "\n",
        test_patch=git(origin, "diff", "main~", "main") + "\n",
    )
    write(tmp_path, {"data.jsonl": b"\xef\xbb\xbf" + json.dumps(row).encode() + b"\r\n\r\n"})

    out = tmp_path / "out"
    _, found = runner_json(
        "batch", tmp_path / "data.jsonl", "--model", "oracle", "--model", "noop", "--out", out
    )
    assert [trial["verdict"] for trial in found["trials"]] == ["pass", "fail"], found["trials"][0]["reasons"]
    predicted = json.loads((out / "predictions-oracle-1.jsonl").read_text())
    assert (predicted["instance_id"], predicted["model_name_or_path"]) == ("acme__calc-1", "oracle")
    assert "+    return (a + b) * ONE" in predicted["model_patch"]


def test_what_is_not_supported_is_refused_by_name(tmp_path):
    write(
        tmp_path,
        {"a.json": json.dumps([instance(FAIL_TO_PASS=["test_a (app.Tests)"])]), "b.json": '[{"id": 1}]'},
    )
    with pytest.raises(InputError, match=r"acme__calc-1 is not supported.*pytest"):
        instance_task(read_instances(os.fspath(tmp_path / "a.json"))[0], {})
    with pytest.raises(InputError, match=r"Row 1 .* instance_id"):
        read_instances(os.fspath(tmp_path / "b.json"))


ROW = {
    "instance_id": "a",
    "base_commit": "a" * 40,
    "problem_statement": "Fix",
    "test_patch": "",
    "FAIL_TO_PASS": [],
}
VALUES = st.recursive(
    st.none()
    | st.integers()
    | st.text(max_size=5)
    | st.sampled_from(["\ud800", '["\\ud800"]', "[" * 9999, '["a"]']),
    lambda inner: st.lists(inner, max_size=2),
)


@given(
    st.dictionaries(st.sampled_from([*ROW, "patch", "image"]), VALUES, max_size=2),
    st.text(max_size=2),
    st.booleans(),
)
def test_any_data_set_can_be_stored_or_is_refused_by_name(tmp_path_factory, changes, junk, as_list):
    file = tmp_path_factory.getbasetemp() / "set.json"
    file.write_text(json.dumps([ROW | changes] if as_list else ROW | changes) + junk, encoding="utf-8")
    try:
        assert all(instance.model_dump_json() for instance in read_instances(str(file)))
    except InputError as error:
        assert "set.json" in str(error)


def test_a_broken_line_is_named_by_its_number(tmp_path):
    write(tmp_path, {"set.jsonl": f"{json.dumps(ROW)}\n\n{{"})
    with pytest.raises(InputError, match="Line 3 of"):
        read_instances(str(tmp_path / "set.jsonl"))
