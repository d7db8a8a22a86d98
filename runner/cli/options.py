"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

TASK_HELP = (
    "A sentence, a Markdown file, a folder holding task.md, a GitHub issue's URL, or - for standard input."
)

TaskText = Annotated[str, Argument(metavar="TASK", help=TASK_HELP)]
RunName = Annotated[str, Argument(metavar="RUN", help="A run's id, a prefix of one, or last.")]
RepoPath = Annotated[
    Path | None, Option("--repo", metavar="PATH", help="Default: the task's repo, then this folder.")
]
Base = Annotated[str, Option("--base", metavar="REF", help="The commit to start from.")]
Config = Annotated[
    Path | None, Option("--config", metavar="FILE", help="Use this in place of the repo's runner.toml.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON object; progress goes to standard error.")]

# A parameter of one of these types is named after the setting that it gives: see `flags`.
Model = Annotated[
    str | None, Option("--model", metavar="ID", help="A model's id, or replay, oracle or noop.")
]
Sandbox = Annotated[str | None, Option("--sandbox", metavar="NAME", help="docker or bubblewrap.")]
MaxTurns = Annotated[int | None, Option("--max-turns", metavar="N", help="Default: 100.")]
MaxCost = Annotated[float | None, Option("--max-cost", metavar="USD", help="Default: 5.")]
MaxTime = Annotated[float | None, Option("--max-time", metavar="SECONDS", help="Default: 3600.")]
ActionTimeout = Annotated[float | None, Option("--action-timeout", metavar="SECONDS", help="Default: 300.")]
Evidence = Annotated[
    str | None, Option("--evidence", metavar="none", help="Nothing has to go from red to green.")
]
MayChangeTests = Annotated[
    list[str] | None, Option("--may-change-tests", metavar="GLOB", help="Existing tests that may be edited.")
]
MayChangeChecks = Annotated[
    list[str] | None,
    Option("--may-change-checks", metavar="GLOB", help="Tool configuration that may be edited."),
]
Only = Annotated[
    list[str] | None, Option("--only", metavar="NAME", help="Run only these packages or checks.")
]
Grants = Annotated[
    list[str] | None,
    Option(
        "--grant",
        metavar="GRANT",
        help="network, index-credentials, candidate-setup, secret:NAME, setup-secret:NAME or file:PATH.",
    ),
]
Coverage = Annotated[
    bool | None, Option("--coverage/--no-coverage", help="List changed lines that no test runs.")
]
Mutation = Annotated[
    bool | None,
    Option("--mutation/--no-mutation", help="List edits to the changed lines that no test notices."),
]
AcceptDerived = Annotated[
    bool | None, Option("--accept-derived", help="Accept tests derived from the task without seeing them.")
]


def flags(context: Context) -> dict[str, Any]:
    """The settings that were given as flags."""
    from runner.settings import Settings

    given = context.params.items()
    return {
        name: value for name, value in given if name in Settings.model_fields and value not in (None, (), [])
    }
