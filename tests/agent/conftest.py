from contextlib import ExitStack
from dataclasses import dataclass
from itertools import count

import pytest

from runner.agent.agent import Agent
from runner.agent.models import ModelSource, choose_model
from runner.agent.workbench import Workbench
from runner.executor import BASE
from runner.home import home
from runner.record.events import Action, Notice, Snapshot, Started
from runner.record.log import Record
from runner.record.masking import Mask
from runner.settings import Settings
from runner.task.contract import Check, Contract
from runner.workspace.checkout import checkout
from runner.workspace.repo import Repo
from runner.workspace.store import Store
from sandboxes.engines import choose_engine
from sandboxes.protocol import Spec, System
from tests.support.messages import MessagesServer
from tests.support.repos import make_repo


@dataclass
class Rig:
    """An agent in a real sandbox, with no evaluator."""

    agent: Agent
    bench: Workbench
    record: Record
    contract: Contract
    server: MessagesServer | None
    stack: ExitStack

    def work(self, feedback=None):
        return self.agent.work(feedback)

    @property
    def outputs(self):
        return [action.output for action in self.record.all(Action)]

    @property
    def notices(self):
        return "\n".join(notice.text for notice in self.record.all(Notice))


@pytest.fixture(scope="session")
def python_root():
    engine = choose_engine("docker", home("sandboxes"))
    return engine, engine.system(System(base=BASE), print)


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda *script, **options: stack.enter_context(MessagesServer(*script, **options))


@pytest.fixture
def rig(python_root, tmp_path):
    """`model` is a script to replay, a server, or a `ModelSource`. With `after`, that run is continued."""
    engine, root = python_root
    numbers = count()

    def start(model, files=None, *, after=None, goal="Set a to 2.", bench=(), terms=(), **given):
        bench = dict(bench)
        server = model if isinstance(model, MessagesServer) else None
        settings = Settings(**given, endpoint=server and server.url)
        if server:
            model = choose_model(settings, replay=None, solution=None)
        elif isinstance(model, list):
            model = ModelSource("replay", script=model)
        if after:
            after.stack.close()
        path = tmp_path / f"repo{next(numbers)}"
        repo = Repo.find(after.contract.repo if after else make_repo(path, files or {"a.py": "a = 1\n"}))
        stack = stacks.enter_context(ExitStack())
        record = stack.enter_context(Record(after.record.folder) if after else Record.new())
        record.mask = Mask(bench.get("secrets", {}))
        store = stack.enter_context(Store(record.folder / "git", repo))
        base = repo.commit("HEAD")
        contract = Contract(
            title="Task",
            goal=goal,
            repo=repo.root,
            base=base,
            start=store.tree(base).id,
            checks=(Check(name="tests", kind="tests", command="pytest"),),
            limits=settings.limits,
            **(terms(store) if terms else {}),
        )
        record.add(Started(command="run", contract=contract, model=model.name, sandbox="docker"))
        tree = store.tree(last.tree if (last := record.last(Snapshot)) else base)
        worktree = stack.enter_context(checkout(store, base, tree, engine.owner))

        def new_sandbox(**env):
            return stack.enter_context(engine.start(Spec(root, worktree.mounts, env=env)))

        defaults = {
            "advise": lambda tree: (f"a.py says {tree.text('a.py')!r}", True),
            "add_dependency": lambda package, _: new_sandbox(ADDED=package),
        }
        made = Workbench(sandbox=new_sandbox(**bench.get("secrets", {})), files=worktree, **defaults | bench)
        agent = stack.enter_context(Agent(model, made, record, contract, settings))
        return Rig(agent, made, record, contract, server, stack)

    with ExitStack() as stacks:
        yield start
