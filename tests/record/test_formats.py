"""A record that any release stored opens whole. Each folder here is a run of the example `skill`."""

import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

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


def test_a_record_that_waited_for_the_lock_has_what_was_written_meanwhile(tmp_path):
    folder, _ = stored(FORMAT, tmp_path)
    late = Record(folder)
    with Record(folder) as record:
        record.tell("Meanwhile.")
    with late:
        assert late.events == record.events


@given(st.data())
def test_any_damage_leaves_a_record_or_a_clear_error(tmp_path_factory, data):
    lines = (Path(__file__).parent / f"format-{FORMAT}/events.jsonl").read_bytes().split(b"\n")
    number = data.draw(st.just(0) | st.integers(0, len(lines) - 1))
    junk = data.draw(
        st.binary(max_size=8) | st.sampled_from([b"[]", b"null", b'{"format": "x"}', b"[" * 9999])
    )
    kept = data.draw(st.just(0) | st.integers(0, len(lines[number])))
    lines[number] = lines[number][:kept] + junk
    folder = tmp_path_factory.mktemp("damaged")
    (folder / "events.jsonl").write_bytes(b"\n".join(lines))
    try:
        assert StoredRun(folder).result.title
    except InputError as error:
        assert folder.name in str(error)
