"""JUnit XML, as any tool writes it."""

from xml.etree.ElementTree import Element, ParseError, fromstring

from runner.evaluator.observation import Case, Outcome
from runner.evaluator.tools.tool import Job, add_case, case_in

_NOT_RUN = {"notrun", "skipped", "disabled"}


def read_junit(data: bytes, job: Job) -> dict[str, Case] | None:
    """None for what is not such a report. Expat bounds the expansion of entities, and loads none."""
    try:
        root = fromstring(data)
    except (ParseError, ValueError, LookupError):
        return None
    if root.tag not in ("testsuites", "testsuite"):
        return None
    tests: dict[str, Case] = {}
    for suite in (root, *root.iterfind(".//testsuite")):
        for element in suite.iterfind("testcase"):
            file = element.get("file") or suite.get("file")
            path = job.path(file) if file else None
            group = element.get("classname") or suite.get("name")
            test = "::".join(part for part in (path, group, element.get("name")) if part)
            add_case(tests, test, _case(element, path))
    return tests


def _case(element: Element, path: str | None) -> Case:
    faults = [child for child in element if child.tag in ("failure", "error")]
    skipped = element.find("skipped") is not None or element.get("status") in _NOT_RUN
    outcome: Outcome = "failed" if faults else "skipped" if skipped else "passed"
    message, text = (faults[0].get("message", ""), faults[0].text or "") if faults else ("", "")
    detail = text if message in text else f"{message}\n{text}"
    line = element.get("line", "")
    return case_in(path, outcome, detail, int(line) if line.isdecimal() and len(line) < 10 else None)
