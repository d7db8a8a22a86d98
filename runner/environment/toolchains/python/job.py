"""A job: commands that the repo's developers run, with what is installed for them."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from runner.environment.command import Call, calls

PRE_COMMIT = ".pre-commit-config.yaml"


@dataclass(frozen=True)
class Job:
    origin: str
    name: str
    commands: tuple[str, ...]
    requirements: tuple[str, ...] = ()
    """Lines of a requirements file."""
    env: Mapping[str, str] = field(default_factory=dict)
    default: bool = False
    """It is how the tests are run, unless one asks otherwise."""

    @cached_property
    def calls(self) -> list[Call]:
        return [call for command in self.commands for call in calls(command)]

    def runs(self, programs: Collection[str]) -> bool:
        return any(call.words[0] in programs for call in self.calls)


def with_defaults(command: str) -> str:
    """As tox or hatch would run it, given no arguments."""
    return re.sub(r"\{(?:posargs|args)(?::([^{}]*))?\}|\[\]$", lambda found: found[1] or "", command)
