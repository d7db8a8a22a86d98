"""Runs one check in a sandbox, and reads it into an observation."""

import posixpath
import re
import secrets
import shlex
from collections.abc import Collection, Sequence
from dataclasses import replace

from runner.environment.command import Call, calls
from runner.evaluator.observation import Observation
from runner.evaluator.tools.lines import read_lines
from runner.evaluator.tools.table import SUITES, TOOLS, load, tool_for
from runner.evaluator.tools.tool import MAX_REPORT, Job, Launch, Reading, merged, plain, shorten
from runner.task.contract import Check
from runner.workspace.tree import Tree
from sandboxes.protocol import Output, Sandbox

MAX_OUTPUT = 8000
_MISSING_MODULE = re.compile(r"^\S*python[\d.]*: No module named \S+$", re.MULTILINE)


def observe(
    sandbox: Sandbox, check: Check, tree: Tree, *, only: Collection[str] | None = None
) -> Observation:
    """`only` holds the ids of the tests that matter, or their files; more may run."""
    scratch = f"/tmp/{secrets.token_hex(8)}"
    jobs = [
        (load(tool), Job(sandbox, check, tree, call, f"{scratch}/{index}", only))
        for index, (tool, call) in enumerate(_tools(check))
    ]
    launches = [(job, tool.launch(job)) for tool, job in jobs]
    sandbox.write(_files(launches))
    output = sandbox.run(_script(check, launches), timeout=check.timeout, keep=MAX_REPORT)
    output = replace(output, text=plain(output.text))
    readings = [(job, tool.read(job, output)) for tool, job in jobs]
    found = merged([reading for _, reading in readings if reading])
    silent = [job.call.words[0] for job, reading in readings if job.call and not reading]
    unknown = next((job for _, job in jobs if not job.call), None)
    if unknown and not check.report and check.kind in ("types", "lint"):
        found = _with_printed(found, unknown, output)
    unavailable = None if found.tests or found.findings else _unavailable(output)
    return Observation(
        status=output.status,
        seconds=output.seconds,
        output=shorten(output.text if found.output is None else found.output, MAX_OUTPUT),
        timed_out=output.timed_out,
        tests=found.tests,
        findings=found.findings,
        examined=found.examined,
        distrust=None if unavailable else found.distrust or _doubt(check, output, found, silent),
        patched=found.patched,
        unavailable=unavailable,
    )


def _tools(check: Check) -> list[tuple[str, Call | None]]:
    """The tools that the command names and, if it also calls something unknown, all that may hide there."""
    named = [(tool_for(call), call) for call in calls(check.command, check.folder)]
    tools: list[tuple[str, Call | None]] = [(tool, call) for tool, call in named if tool]
    wraps = len(tools) < len(named)
    if check.report and (wraps or {tool for tool, _ in tools} != {SUITES}):
        return [("report", None)]  # A tool's own launch might keep the report from being written.
    if wraps:
        known = {tool for tool, _ in tools}
        tools += [(tool, None) for tool in dict.fromkeys(TOOLS.values()) if tool not in known]
    return tools


def _files(launches: Sequence[tuple[Job, Launch]]) -> dict[str, bytes]:
    return {
        posixpath.normpath(f"{job.scratch}/{name}"): content
        for job, launch in launches
        for name, content in {".made": b"", **launch.files}.items()
    }


def _script(check: Check, launches: Sequence[tuple[Job, Launch]]) -> str:
    command = check.command
    for job, launch in reversed(launches):
        if job.call and launch.text is not None:
            command = command[: job.call.start] + launch.text + command[job.call.start + len(job.call.text) :]
    lines = [f"cd {shlex.quote('./' + check.folder)} || exit 127"]
    lines += [launch.before for _, launch in launches if launch.before]
    lines += [f"export {name}={shlex.quote(value)}" for _, it in launches for name, value in it.env.items()]
    for name, value in dict.fromkeys(pair for _, launch in launches for pair in launch.prepend.items()):
        separator = ":" if name.endswith("PATH") else " "
        lines.append(f'export {name}={shlex.quote(value)}"${{{name}:+{separator}${name}}}"')
        # The command may set the variable afresh.
        ours = f"{name}={shlex.quote(value + separator)}"
        command = ours.join(re.split(rf"(?<![^\s;&|(]){name}=", command))
    return "\n".join([*lines, command])


def _with_printed(found: Reading, job: Job, output: Output) -> Reading:
    """Add the findings of programs that have no reader. Red with none to show is not zero findings."""
    known = {(finding.path, finding.line) for finding in found.findings or ()}
    printed = tuple(it for it in read_lines(output.text, job) if (it.path, it.line) not in known)
    return replace(found, findings=(found.findings or ()) + printed) if printed or output.ok else found


def _unavailable(output: Output) -> str | None:
    if output.status in (126, 127):
        return shorten(output.text.strip().rpartition("\n")[2], 300) or "the command was not found"
    missing = _MISSING_MODULE.search(output.text[-1000:]) if output.status else None
    return missing.group() if missing else None


def _doubt(check: Check, output: Output, found: Reading, silent: Sequence[str]) -> str | None:
    if silent:
        return f"{silent[0]} left no report that can be read"
    # A wrapper or a pipe may drop the status in good faith. Its failed tests are red all the same.
    direct = [tool_for(call) for call in calls(check.command)]
    if output.ok and len(direct) == 1 and direct[0] and "||" not in check.command:
        failed = sum(case.outcome == "failed" for case in (found.tests or {}).values())
        return f"it exited with 0 although {failed} of its tests failed" if failed else None
    return None
