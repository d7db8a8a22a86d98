"""Where derived tests and the rubric come into a run. Most tasks have neither, and load nothing for them."""

from runner.acceptance.consulting import Consultant
from runner.host import Host
from runner.job import Job
from runner.record.events import Attempt, Notice
from runner.record.log import Record


def agree_on_tests(job: Job, consultant: Consultant, host: Host) -> Job:
    if not consultant.can_answer:
        return without_a_model(job)
    if not (job.task.examples or job.task.properties):
        return job
    from runner.acceptance.derive import with_derived_tests

    return with_derived_tests(job, consultant, host.approve, lambda text: host.listener(Notice(text=text)))


def grade_last_attempt(job: Job, consultant: Consultant, record: Record) -> None:
    last = record.last(Attempt)
    if job.contract.rubric and last and last.recorded.verdict in ("pass", "review"):
        from runner.acceptance.rubric import grade

        record.phase("grading against the rubric")
        graded = grade(job, consultant, record, last)
        consultant.bill(record)
        record.add(graded)


def without_a_model(job: Job) -> Job:
    """With no model to ask, what needs one is listed as not enforced."""
    lines = (
        *(f"no model derived a test from: {line}" for line in job.task.examples + job.task.properties),
        *(f"no model graded: {line}" for line in job.task.rubric),
    )
    return job.amended(not_enforced=job.contract.not_enforced + lines, rubric=()) if lines else job
