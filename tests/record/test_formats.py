"""A record that any release stored opens whole. Each folder here is a run of the example `skill`."""

import json
import shutil
from pathlib import Path

import pytest

from runner.errors import InputError
from runner.job import Terms
from runner.record.log import FORMAT, Record
from runner.record.result import result_of
from runner.review.report import report_page
from runner.review.stored import StoredRun


def stored(number, tmp_path):
    sample = Path(__file__).parent / f"format-{number}"
    result = json.loads((sample / "result.json").read_text())
    return shutil.copytree(sample, tmp_path / result["run_id"]), result


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_stored_record_opens_whole(number, tmp_path):
    folder, result = stored(number, tmp_path)
    now = result_of(Record(folder)).model_dump(mode="json") | {"run_dir": result["run_dir"]}
    assert {name: now[name] for name in result} == result
    assert Terms.read(folder).contract.base == result["base"]
    assert "render.py" in report_page(StoredRun(folder))


def test_a_line_that_a_kill_cut_short_is_dropped(tmp_path):
    folder, _ = stored(FORMAT, tmp_path)
    whole = len(Record(folder).events)
    with (folder / "events.jsonl").open("a") as log:
        log.write('{"type": "noti')
    with Record(folder) as record:
        record.tell("Going on.")
    assert len(Record(folder).events) == whole + 1


def test_a_newer_format_is_refused_by_name(tmp_path):
    (tmp_path / "events.jsonl").write_text(json.dumps({"format": FORMAT + 1}) + "\n")
    with pytest.raises(InputError, match="newer runner"):
        Record(tmp_path)
