"""What the program that starts a run lends it: a display, a person to ask, a model and tools of its own."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from runner.agent.models import ModelSource, choose_model
from runner.errors import InputError
from runner.job import Job
from runner.record.events import Notice
from runner.record.log import Listener
from runner.settings import Settings

if TYPE_CHECKING:
    from smolagents import Model, Tool

    from runner.acceptance.derive import Approver


@dataclass(frozen=True)
class Host:
    listener: Listener = lambda event: None
    ask: Callable[[str], bool] | None = None
    """Puts a gated call to a person. None when unattended."""
    approve: "Approver | None" = None
    model: "Model | None" = None
    tools: "tuple[Tool, ...]" = ()
    stop: threading.Event = field(default_factory=threading.Event)
    """Interrupts a run that is not on the main thread."""

    def tell(self, text: str) -> None:
        """For what happens before there is a record."""
        self.listener(Notice(text=text))

    def load_model(self, job: Job) -> ModelSource:
        """The SDK takes longer to import than a sandbox takes to start, so it loads in the background."""
        task = job.task
        model = choose_model(
            job.settings,
            replay=task.folder / "replay.json" if task.folder and task.source else None,
            solution=task.solution.read_bytes() if task.solution else None,
            given=self.model,
        )

        def load() -> None:
            with suppress(Exception):  # Whoever needs the model loads it again, and gets the error.
                model.load()

        threading.Thread(target=load, daemon=True).start()
        return model


def granted_secrets(settings: Settings) -> dict[str, str]:
    names = settings.granted("secret")
    for name in settings.credentials:
        if name not in names:
            raise InputError(
                f"The task needs the credential {name}. To pass it in, add --grant secret:{name}."
            )
    for name in names:
        if not os.environ.get(name):
            raise InputError(f"The credential {name} is granted, but no such variable is set.")
    return {name: os.environ[name] for name in names}
