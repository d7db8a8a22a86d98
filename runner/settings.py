"""Settings, from the strongest source down: flags, `RUNNER_*` variables, the task, the repo's
`runner.toml`, the user's config file, defaults."""

import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Annotated, Any, Literal, get_args

import platformdirs
from pydantic import (
    AfterValidator,
    BeforeValidator,
    ByteSize,
    Field,
    NonNegativeFloat,
    PositiveInt,
    StringConstraints,
    ValidationError,
)
from pydantic_settings import BaseSettings, EnvSettingsSource, NoDecode, SettingsConfigDict, SettingsError

from runner.errors import InputError
from runner.frozen import Frozen
from runner.task.contract import Check, Kind, Limits, Pattern
from runner.text import read_text

DEFAULT_MODEL = "claude-sonnet-5-6"
GRANTS = ("network", "index-credentials", "candidate-setup", "secret:NAME", "setup-secret:NAME", "file:PATH")


def _grant(text: str) -> str:
    kind, _, subject = text.partition(":")
    if not any(known.startswith(f"{kind}:") if subject else known == text for known in GRANTS):
        raise ValueError(f"{text!r} is not one of {', '.join(GRANTS)}")
    return text


def _listed(value: object) -> object:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _lower(value: object) -> object:
    return value.lower() if isinstance(value, str) else value


Names = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_listed)]
"""A list, or one string with commas."""
Patterns = Annotated[tuple[Pattern, ...], NoDecode, BeforeValidator(_listed)]
Commands = Annotated[
    tuple[str, ...] | None, NoDecode, BeforeValidator(lambda v: [v] if isinstance(v, str) else v)
]
Grants = Annotated[tuple[Annotated[str, AfterValidator(_grant)], ...], NoDecode, BeforeValidator(_listed)]
AnyCase = BeforeValidator(_lower)
Amount = Annotated[float, Field(gt=0, le=1e9)]
"""Never infinite: every run is bounded, and JSON could not store it."""


class CheckTable(Frozen):
    command: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    kind: Annotated[Kind, AnyCase] | None = None
    report: str | None = None
    folder: str = "."
    timeout: Amount = 900

    def named(self, name: str) -> Check:
        kind = self.kind or (name.lower() if name.lower() in get_args(Kind) else "tests")
        return Check.model_validate(self.model_dump() | {"name": name, "kind": kind})


CheckEntry = Annotated[CheckTable, BeforeValidator(lambda v: {"command": v} if isinstance(v, str) else v)]


class ServiceTable(Frozen):
    image: str
    ready: str
    command: str | None = None
    env: dict[str, str] = {}


class McpServer(Frozen):
    command: str | None = None
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    url: str | None = None


class Price(Frozen):
    """US dollars per million tokens."""

    input: NonNegativeFloat
    output: NonNegativeFloat
    cache_read: NonNegativeFloat | None = None
    cache_write: NonNegativeFloat | None = None


class RepoSettings(Frozen):
    """What a repo or a task may say: how to build and check, and when to stop."""

    model: str | None = None
    effort: Annotated[Literal["low", "medium", "high", "xhigh", "max"], AnyCase] = "medium"
    cache_ttl: Literal["5m", "1h"] = "5m"

    max_turns: PositiveInt = 100
    max_cost: Amount = 5
    max_time: Amount = 3600
    action_timeout: Amount = 300
    stalled_attempts: PositiveInt = 3

    image: str | None = None
    dockerfile: str | None = None
    devcontainer: bool = False
    setup: Commands = None
    prepare: Commands = None
    env: dict[str, str] = {}
    services: dict[str, ServiceTable] = {}
    checks: dict[str, CheckEntry] | None = None
    only: Names = ()
    """The packages or checks that matter; the others are listed as not run."""
    credentials: Names = ()
    """Variables that the agent needs. Each must be granted."""

    evidence: Annotated[Literal["required", "none"], AnyCase] = "required"
    may_change_tests: Patterns = ()
    may_change_checks: Patterns = ()
    accept_derived: bool = False
    coverage: bool | None = None
    mutation: bool | None = None


class Settings(RepoSettings, BaseSettings):
    """Adds what only the user may say."""

    model_config = SettingsConfigDict(env_prefix="RUNNER_", env_ignore_empty=True, frozen=True)

    sandbox: Annotated[Literal["docker", "bubblewrap"], AnyCase] | None = None
    runtime: str | None = None
    memory: ByteSize = ByteSize(4 * 2**30)
    cpus: Amount = 4
    processes: PositiveInt = 1024
    disk: ByteSize = ByteSize(20 * 2**30)

    grants: Grants = ()
    gates: dict[str, Annotated[Literal["allow", "ask", "deny"], AnyCase]] = {}
    mcp: dict[str, McpServer] = {}

    endpoint: str | None = None
    price: Price | None = None
    context_window: PositiveInt | None = None

    @classmethod
    def settings_customise_sources(cls, *_: Any, **sources: Any) -> tuple[Any, ...]:
        # `load_settings` ranks the variables among the other sources.
        return (sources["init_settings"],)

    def granted(self, kind: str) -> tuple[str, ...]:
        """The subjects of the grants of one kind: `secret:TOKEN` gives `TOKEN` for `secret`."""
        return tuple(grant.removeprefix(f"{kind}:") for grant in self.grants if grant.startswith(f"{kind}:"))

    @property
    def limits(self) -> Limits:
        return Limits(
            turns=self.max_turns,
            cost_usd=self.max_cost,
            seconds=self.max_time,
            action_seconds=self.action_timeout,
            stalled_attempts=self.stalled_attempts,
        )


Layer = tuple[str, Mapping[str, Any]]
"""Where some values came from, and the values."""


def load_settings(flags: Mapping[str, Any], *untrusted: Layer) -> Settings:
    """`untrusted` is the task's layer and then the repo's."""
    for where, values in untrusted:
        _refuse_user_settings(where, values)
    path = platformdirs.user_config_path("runner") / "config.toml"
    user = parse_toml(read_text(path), str(path)) if path.exists() else {}
    given = {name: value for name, value in flags.items() if value not in (None, (), [])}
    layers = [("the flags", given), ("RUNNER_* variables", _variables()), *untrusted, (str(path), user)]
    for where, values in layers:
        _refuse_unknown(where, values)
    try:
        return Settings(**{name: value for _, values in reversed(layers) for name, value in values.items()})
    except ValidationError as error:
        raise InputError("\n".join(_explain(problem, layers) for problem in error.errors())) from None


def parse_toml(text: str, where: str) -> dict[str, Any]:
    try:
        return {key_name(key): value for key, value in tomllib.loads(text).items()}
    except (ValueError, RecursionError) as error:
        raise InputError(f"{where} is not valid TOML: {error}") from None


def key_name(key: object) -> str:
    """`Max-Turns` and `max turns` both name `max_turns`."""
    return "_".join(str(key).lower().replace("-", " ").split())


def _variables() -> dict[str, Any]:
    try:
        return EnvSettingsSource(Settings)()
    except SettingsError as error:
        raise InputError(f"A RUNNER_* variable is not valid JSON: {error}") from None


def _refuse_user_settings(where: str, values: Mapping[str, Any]) -> None:
    names = values.keys() & (Settings.model_fields.keys() - RepoSettings.model_fields.keys())
    if ":" in str(values.get("model", "")):
        names.add("model")  # A provider's prefix points the client elsewhere.
    if names:
        raise InputError(
            f"{where} sets {', '.join(sorted(names))}, which only you can set: "
            "use a flag, a RUNNER_* variable or your own config file."
        )


def _refuse_unknown(where: str, values: Mapping[str, Any]) -> None:
    """`BaseSettings` takes some names, such as `_cli_parse_args`, as orders and not as fields."""
    for name in values:
        if name not in Settings.model_fields:
            close = get_close_matches(name, Settings.model_fields, n=1)
            advice = f" Did you mean {close[0]}?" if close else ""
            raise InputError(f"In {where}, {name} is not a setting.{advice}")


def _explain(problem: Mapping[str, Any], layers: list[Layer]) -> str:
    name = problem["loc"][0]
    where = next(where for where, values in layers if name in values)
    return f"In {where}, {'.'.join(map(str, problem['loc']))}: {problem['msg']}."
