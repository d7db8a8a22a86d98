"""Calling a model until it answers, within bounds."""

import random
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from email.utils import parsedate_to_datetime

from tenacity import RetryCallState, RetryError, Retrying, retry_if_exception_type

from runner.agent.exchange import AgentModel, Reply, Request, Unavailable
from runner.agent.limits import Clock
from runner.errors import RunError

TRIES = 10
FIRST_PAUSE, LONGEST_PAUSE = 0.5, 12
MAX_WAIT_SECONDS = 300
"""For all the waits of one call together."""


@dataclass
class Service:
    """What one trial learns of a rate limit holds back the others in this process."""

    quiet_until: float = 0
    answered_at: float = 0


services: defaultdict[str, Service] = defaultdict(Service)


def call_model(
    model: AgentModel,
    request: Request,
    clock: Clock,
    *,
    before: Callable[[], None] = lambda: None,
    wasted: Callable[[Reply], None],
    tell: Callable[[str], None] = lambda _: None,
) -> Reply:
    """`before` may raise to prevent a try. `wasted` gets each try that was billed and gave no reply."""
    service = services[model.service]

    def once() -> Reply:
        clock.sleep((service.quiet_until - time.monotonic()) * random.uniform(1, 1.25))
        before()
        attempt = replace(request)
        try:
            reply = clock.wait_for(lambda: model.reply(attempt))
        except BaseException:
            attempt.abandoned = True
            if attempt.billed:
                wasted(attempt.billed)
            raise
        service.answered_at = time.monotonic()
        return reply

    def hold_back(state: RetryCallState) -> None:
        service.quiet_until = max(time.monotonic() + state.upcoming_sleep, service.quiet_until)
        tell(f"{_failure(state)} Trying again in {state.upcoming_sleep:.1f} s.")

    def give_up(state: RetryCallState) -> bool:
        # While others get answers the service is only crowded, and this call's turn will come.
        tries = TRIES * (5 if service.answered_at > state.start_time else 1)
        return state.attempt_number >= tries or state.idle_for + state.upcoming_sleep > MAX_WAIT_SECONDS

    try:
        return Retrying(
            retry=retry_if_exception_type(Unavailable),
            wait=lambda state: _pause(state.attempt_number, _failure(state).retry_after),
            stop=give_up,
            before_sleep=hold_back,
            sleep=lambda _: None,  # The next try does the waiting, which it shares with other callers.
        )(once)
    except RetryError as error:
        failure, tries = error.last_attempt.exception(), error.last_attempt.attempt_number
        asked = getattr(failure, "retry_after", None)
        wait = f" It asks for a wait of {asked:g} s." if asked else ""
        raise RunError(f"{failure}{wait} Gave up on try {tries}; `runner continue` tries again.") from None


def may_pass(status: int) -> bool:
    return status in (408, 409, 429) or status >= 500


def retry_after(headers: Mapping[str, str]) -> float | None:
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None


def _pause(failures: int, asked: float | None) -> float:
    if asked is not None:
        return asked
    return min(FIRST_PAUSE * 2.0 ** (failures - 1), LONGEST_PAUSE) * random.uniform(0.6, 1)


def _failure(state: RetryCallState) -> Unavailable:
    failure = state.outcome and state.outcome.exception()
    assert isinstance(failure, Unavailable)
    return failure
