"""`doctor`."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from typer import Context, Exit

from runner.cli import options

if TYPE_CHECKING:
    from runner.doctor import Diagnosis
    from runner.review.screen import Line


def doctor(
    context: Context,
    repo: options.RepoPath = None,
    base: options.Base = "HEAD",
    sandbox: options.Sandbox = None,
    config: options.Config = None,
    only: options.Only = None,
    grants: options.Grants = None,
    json: options.Json = False,
) -> None:
    """Show a repo's engine, checks and baseline. It needs no key.

    Example: runner doctor --repo ../shop
    """
    from runner.doctor import diagnose
    from runner.request import Request
    from runner.review.screen import Line, Screen

    request = Request(repo=repo, base=base, config=config, flags=options.flags(context))
    progress = Screen(sys.stderr)
    diagnosis = diagnose(request, lambda text: progress.print([Line("· ", text, "quiet")]))
    if json:
        print(diagnosis.model_dump_json(ensure_ascii=True))
    else:
        Screen(sys.stdout).print(_lines(diagnosis))
    raise Exit(4 if diagnosis.reasons else 0)


def _lines(diagnosis: "Diagnosis") -> list["Line"]:
    from runner.review.screen import Fact, Line, fact_lines, spaced

    packages = [
        f"{it.language} in {it.folder}, from {', '.join(dict.fromkeys((it.origin, *it.dependencies)))}"
        for it in diagnosis.packages
    ]
    facts = [
        Fact("repo", [f"{diagnosis.repo} at {diagnosis.base[:10]}"]),
        Fact("sandbox", [diagnosis.engine or diagnosis.sandbox or "none"]),
        Fact("detected", packages or ["no toolchain"]),
        Fact("not run", diagnosis.not_run),
        Fact("warning", diagnosis.warnings, "warning"),
    ]
    errors = [Fact("error", reason.splitlines(), "bad") for reason in diagnosis.reasons]
    heading = Line("", "If the guess is wrong, commit this as runner.toml and edit it:", "strong")
    toml = (Line("  ", row, "code", fit="whole") for row in diagnosis.runner_toml.strip().splitlines())
    return spaced(fact_lines(facts, 50), _check_lines(diagnosis), fact_lines(errors, 50), [heading], toml)


def _check_lines(diagnosis: "Diagnosis") -> Iterator["Line"]:
    from runner.review.screen import GUTTER, Line, columns
    from runner.review.text import duration

    rows = [
        (it.name, it.kind, it.base, duration(it.seconds), f"from {it.origin}")
        if it.command
        else (it.name, "", "", "", "")
        for it in diagnosis.checks
    ]
    for check, row in zip(diagnosis.checks, columns(rows), strict=True):
        tone = "quiet" if check.status == "absent" else ""
        yield Line(f"  {check.status}".ljust(GUTTER), row, tone, tone or check.status)
        yield from (Line("│ ".rjust(GUTTER + 2), text, "quiet") for text in check.detail.splitlines()[-8:])
