"""A request resolved against its repo: the settings, the plan of the environment and the contract."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from pathlib import Path
from typing import Any

from runner.environment.plan import Plan, detect
from runner.environment.setup import Environment, set_up
from runner.errors import InputError
from runner.evaluator.evaluator import Evaluator
from runner.frozen import Frozen
from runner.home import home
from runner.request import Request
from runner.settings import Settings, load_settings, parse_toml
from runner.task.contract import Check, Contract, Overlay
from runner.task.overlays import task_overlays
from runner.task.scope import map_scope
from runner.task.subfolder import from_the_root
from runner.task.task import Task
from runner.text import decode, read_text, write_whole
from runner.workspace.repo import Repo
from runner.workspace.sources import refuse_lfs, repo_from, working_tree
from runner.workspace.store import Store
from runner.workspace.tree import Tree
from sandboxes.engines import choose_engine
from sandboxes.protocol import Engine, Tell

CONFIG = "runner.toml"


class Terms(Frozen):
    """What a run's folder keeps of its job, in job.json."""

    request: Request
    config: dict[str, Any]
    contract: Contract

    @classmethod
    def read(cls, folder: Path) -> "Terms":
        return cls.model_validate_json((folder / "job.json").read_bytes())

    def write(self, folder: Path) -> None:
        write_whole(folder / "job.json", self.model_dump_json())


@dataclass(frozen=True)
class Job:
    terms: Terms
    store: Store
    settings: Settings
    notices: tuple[str, ...] = ()

    @property
    def contract(self) -> Contract:
        return self.terms.contract

    @property
    def task(self) -> Task:
        return self.terms.request.task

    @cached_property
    def plan(self) -> Plan:
        return _plan(
            self.terms.request, self.settings, self.store, self.contract.start, self.contract.overlays
        )

    @cached_property
    def engine(self) -> Engine:
        return choose_engine(self.settings.sandbox, home("sandboxes"), self.settings.runtime)

    def environment(self, tell: Tell, added: Sequence[str] = ()) -> Environment:
        """`added` are the packages that an agent installed."""
        start = self.store.tree(self.contract.start)
        plain = set_up(self.plan, self.store, self.contract.base, start, self.settings, self.engine, tell)
        return reduce(Environment.adding, added, plain)

    def evaluator(self, environment: Environment, secrets: Mapping[str, str] | None = None) -> Evaluator:
        granted = "candidate-setup" in self.settings.grants
        return Evaluator(
            self.contract, self.store, environment, candidate_setup=granted, secrets=secrets or {}
        )

    def amended(self, **changes: Any) -> "Job":
        """With these fields of the contract replaced. Only before the run has started."""
        contract = self.contract.model_copy(update=changes)
        return replace(self, terms=self.terms.model_copy(update={"contract": contract}))

    def with_overlay(self, overlay: Overlay, packages: tuple[str, ...]) -> "Job":
        start = _overlaid(self.store, self.store.tree(self.contract.start), (overlay,))
        request = self.terms.request.model_copy(update={"packages": packages})
        job = replace(self, terms=self.terms.model_copy(update={"request": request}))
        job = job.amended(start=start.id, overlays=(*self.contract.overlays, overlay))
        return job.amended(checks=job.plan.checks + _criteria(self.task))

    def with_given_tests(self, tree: Tree) -> Tree:
        return _overlaid(self.store, tree, self.contract.overlays)


def find_repo(request: Request) -> Repo:
    task = request.task
    if request.repo or task.repo is None:
        return Repo.find(request.repo or Path.cwd())
    name = task.folder.name if task.folder else "repo"
    if task.repo == "new":
        return repo_from(None, name)
    inside_the_task = task.folder and task.repo.is_dir() and task.repo.is_relative_to(task.folder.resolve())
    return (
        repo_from(task.repo, name)
        if inside_the_task and not (task.repo / ".git").exists()
        else Repo.find(task.repo)
    )


def subfolder_of(request: Request, repo: Repo) -> str:
    """Where in the repo the user pointed. Empty for its root."""
    named = Path(request.repo or request.task.repo or "").resolve()
    return request.subfolder or (str(named.relative_to(repo.root)) if repo.root in named.parents else "")


@contextmanager
def open_job(request: Request, folder: Path) -> Iterator[Job]:
    """Freeze `request`. The job's git objects are kept in `folder`."""
    with Store(folder / "git", find_repo(request)) as store:
        base = _base(request, store)
        refuse_lfs(store.tree(base))
        config, notices = _config(request, store, base)
        settings = _settings(request, config)
        overlays = task_overlays(request.task, store)
        start = _overlaid(store, store.tree(base), overlays)
        if subfolder := subfolder_of(request, store.repo):
            files = (
                path for tree in (base, *(it.tree for it in overlays)) for path in store.tree(tree).files
            )
            request = request.model_copy(update={"task": from_the_root(request.task, subfolder, files)})
        plan = _plan(request, settings, store, start.id, overlays)
        scope = map_scope(request.task, start)
        contract = Contract(
            title=request.task.title,
            goal=request.task.text,
            repo=store.repo.root,
            base=base,
            start=start.id,
            checks=plan.checks + _criteria(request.task),
            not_run=plan.not_run,
            overlays=overlays,
            scope=scope.scope,
            may_change_tests=settings.may_change_tests,
            may_change_checks=settings.may_change_checks,
            needs_evidence=settings.evidence != "none",
            limits=settings.limits,
            trajectory=request.task.trajectory,
            rubric=request.task.rubric,
            not_enforced=request.task.not_enforced + scope.not_enforced,
        )
        terms = Terms(request=request, config=config, contract=contract)
        yield Job(terms, store, settings, notices + scope.mappings)


@contextmanager
def scratch_job(request: Request) -> Iterator[Job]:
    """One that leaves no run behind."""
    with tempfile.TemporaryDirectory() as folder, open_job(request, Path(folder)) as job:
        yield job


@contextmanager
def reopen_job(folder: Path, flags: dict[str, Any]) -> Iterator[Job]:
    """The job of a stored run. `flags` may change its limits, model and grants, never its checks."""
    terms = Terms.read(folder)
    request = terms.request.model_copy(update={"flags": terms.request.flags | flags})
    settings = _settings(request, terms.config)
    contract = terms.contract.model_copy(update={"limits": settings.limits})
    with Store(folder / "git", Repo.find(contract.repo)) as store:
        yield Job(terms.model_copy(update={"request": request, "contract": contract}), store, settings)


def _base(request: Request, store: Store) -> str:
    store.repo.fetch_files(commit := store.repo.commit(request.base))
    if not request.include_uncommitted:
        return commit
    if commit != store.repo.commit("HEAD"):
        raise InputError(
            "--include-uncommitted starts from the checkout, so it cannot go with another --base."
        )
    files = working_tree(store)
    return (
        commit
        if files.id == store.tree(commit).id
        else store.commit(files.id, commit, "Keep uncommitted changes\n")
    )


def _config(request: Request, store: Store, base: str) -> tuple[dict[str, Any], tuple[str, ...]]:
    if request.config:
        return parse_toml(read_text(request.config), str(request.config)), ()
    committed, local = store.tree(base).read(CONFIG), store.repo.root / CONFIG
    config = parse_toml(decode(committed, CONFIG), CONFIG)
    if (local.read_bytes() if local.is_file() else b"").splitlines() == committed.splitlines():
        return config, ()
    return config, (
        f"The checkout's {CONFIG} differs from the base commit's, which is the one used. See --config.",
    )


def _settings(request: Request, config: dict[str, Any]) -> Settings:
    task = (request.task.source or "the task", request.task.settings)
    return load_settings(request.flags, task, (str(request.config or CONFIG), config))


def _plan(
    request: Request, settings: Settings, store: Store, start: str, overlays: tuple[Overlay, ...]
) -> Plan:
    tests = [path for overlay in overlays for path in store.tree(overlay.tree).files]
    return detect(store.tree(start), settings, tests, request.packages, request.task.commands)


def _overlaid(store: Store, tree: Tree, overlays: tuple[Overlay, ...]) -> Tree:
    visible = (store.tree(overlay.tree).files for overlay in overlays if overlay.author != "hidden")
    return store.compose(tree, {path: entry for files in visible for path, entry in files.items()})


def _criteria(task: Task) -> tuple[Check, ...]:
    return tuple(
        Check(name=f"criterion {number}", kind="acceptance", command=command, origin="the task")
        for number, command in enumerate(task.commands, 1)
    )
