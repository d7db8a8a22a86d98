"""Reports a pytest run. Under xdist, each worker reports its own tests."""

import faulthandler
import os
import sys
import warnings
from contextlib import suppress
from typing import Any, Generator

import pytest

from . import planted
from .boot import PLUGIN, in_repo, offer_plugin
from .failures import describe
from .stream import MAX_RESTARTS, Stream

Wrapper = Generator[None, Any, None]
_JUDGING_HOOKS = (
    "runtest_protocol",
    "runtest_call",
    "pyfunc_call",
    "runtest_makereport",
    "runtest_logreport",
)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: Any) -> Wrapper:
    others = [name for name in os.environ.pop("PYTEST_PLUGINS", "").split(",") if name not in ("", PLUGIN)]
    if others:
        os.environ["PYTEST_PLUGINS"] = ",".join(others)
    if Stream.active:
        yield
        return
    stream = Stream()
    stream.supervise()
    early_config.pluginmanager.register(Reporter(stream))
    early_config.add_cleanup(stream.end)
    outcome = yield
    error = outcome.excinfo and outcome.excinfo[1]
    if error and hasattr(error, "path"):
        cause = getattr(error, "cause", None) or error.excinfo[1]
        stream.result(in_repo(error.path) or str(error.path), "failed", None, describe(cause))


def _id(node: Any) -> str:
    """As pytest's, but from the repo's root wherever pytest's own root is."""
    file, separator, name = node.nodeid.partition("::")
    return str((in_repo(getattr(node, "path", None) or node.fspath) or file) + separator + name)


def _own_limit(item: Any) -> float:
    """What the repo allows the test through pytest-timeout, and a little more."""
    with suppress(Exception):
        marker = item.get_closest_marker("timeout")
        if marker:
            return float(marker.args[0] if marker.args else marker.kwargs["timeout"]) + 5
        return float(item.config.getoption("timeout") or item.config.getini("timeout")) + 5
    return 0


class Reporter:
    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self.items: dict[str, tuple[str, Any]] = {}
        self.results: dict[str, tuple[str, str]] = {}
        self.errors: dict[str, str] = {}
        self.raised: set[str] = set()
        self.module: Any = None
        self.worker = self.timed = False

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: Any) -> None:
        options = vars(config.option)
        options.update(maxfail=0, stepwise=False, continue_on_collection_errors=True)
        options.update(maxworkerrestart=str(MAX_RESTARTS))
        for seed in ("randomly_seed", "random_order_seed"):
            if str(options.get(seed)).startswith("default"):
                options[seed] = 1 if seed == "randomly_seed" else "default:1"
        self.worker, self.timed = hasattr(config, "workerinput"), "timeout" in options
        if self.worker:
            self.stream.write("worker")

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self) -> None:
        offer_plugin()
        self.stream.allow(0)

    def pytest_unconfigure(self) -> None:
        if self.worker:
            faulthandler.cancel_dump_traceback_later()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> Wrapper:
        if not isinstance(collector, pytest.File) or collector.nodeid.endswith("__init__.py"):
            outcome = yield
        else:
            name = _id(collector)
            if name in self.stream.done:
                vars(collector)["collect"] = list
            self.stream.start(name)
            outcome = yield
            if not outcome.excinfo:
                self.stream.result(name, None)
        report = None if outcome.excinfo else outcome.get_result()
        if report and not report.passed:
            error = getattr(getattr(getattr(report, "call", None), "excinfo", None), "value", None)
            error = getattr(error, "__cause__", None) or getattr(error, "__context__", None) or error
            detail = "" if report.skipped else describe(error) if error else str(report.longrepr)
            self.stream.result(_id(collector), report.outcome, None, detail)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: "list[Any]") -> Wrapper:
        yield
        names = [_id(item) for item in items]
        wanted = self.stream.select(names)
        kept = [(names[index], item) for index, item in enumerate(items) if names[index] in wanted]
        items[:] = [item for _, item in kept]
        self.items = {item.nodeid: (name, item) for name, item in kept}

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        if nodeid in self.items:
            name, item = self.items[nodeid]
            seconds = max(self.timed and _own_limit(item), self.stream.limit)
            self.stream.start(name, seconds)
            if self.worker:  # It has threads, so it has no supervisor; xdist replaces it when it dies.
                faulthandler.dump_traceback_later(seconds, exit=True, file=2)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self, item: Any) -> Wrapper:
        self.raised.discard(item.nodeid)
        outcome = yield
        if outcome.excinfo:
            self.raised.add(item.nodeid)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> None:
        # A unittest case's exception is kept aside until pytest's own hook, which runs after this one.
        raised = (getattr(item, "_excinfo", None) or [call.excinfo])[0]
        plain = raised and isinstance(item, pytest.Function) and item.nodeid in self.items
        if plain and raised.typename not in ("Skipped", "SkipTest", "FixtureLookupError"):
            with suppress(Exception):
                self.errors[item.nodeid] = describe(raised.value)

    def pytest_runtest_logreport(self, report: Any) -> None:
        node = report.nodeid
        if node not in self.items:
            return
        name, item = self.items[node]
        error = self.errors.pop(node, "")
        subtest = hasattr(report, "context")
        if report.outcome == "rerun":
            self.results.pop(node, None)
        elif self.results.get(node, ("",))[0] == "failed":
            pass
        elif report.failed:
            where = report.head_line + "\n" if subtest else ""
            self.results[node] = ("failed", where + (error or report.longreprtext))
        elif report.passed and report.when == "call" and not subtest and node in self.raised:
            self.stream.write("doubt", f"{name} raised an exception, and was reported as passed")
            self.results[node] = ("failed", error)
        elif not subtest and (report.skipped or report.when == "call"):
            self.results[node] = ("skipped" if report.skipped else "passed", "")
        if report.when == "teardown":
            outcome, detail = self.results.pop(node, ("skipped", ""))
            line = item.location[1]
            self.stream.result(name, outcome, line + 1 if isinstance(line, int) else None, detail)
            if outcome == "passed" and isinstance(item, pytest.Function):
                self.module = item.getparent(pytest.Module)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtestloop(self, session: Any) -> Wrapper:
        outcome = yield
        if outcome.excinfo:
            return
        self.stream.allow(0)  # What is left, such as a coverage report, may take long.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            accepted = planted.toothless()
            with suppress(Exception):  # A plugin may not cope with a test that it has not collected.
                accepted += ["a planted test"] * self._planted_test_passes(session.config)
            for name in accepted:
                self.stream.write("doubt", f"{name} must fail and passed, so the framework was altered")
            self.stream.write("patched", planted.patches() + self._hooks_in_source(session.config))

    def pytest_internalerror(self) -> None:
        if not self.stream.running:
            self.stream.write("doubt", "pytest itself crashed")

    def pytest_sessionfinish(self, session: Any) -> None:
        if self.stream.only is not None and session.exitstatus == 5:  # Its tests are another call's.
            session.exitstatus = 0

    def _planted_test_passes(self, config: Any) -> bool:
        from _pytest.runner import runtestprotocol
        from _pytest.unittest import UnitTestCase

        def child(kind: Any, name: str) -> Any:
            return getattr(kind, "from_parent", kind)(name=name, parent=self.module)

        function, case = planted.plant(self.module.obj.__name__, self.module.obj.__file__)
        vars(self.module.obj).update({function.__name__: function, case.__name__: case})
        items = [child(pytest.Function, function.__name__)]
        if "unittest" in sys.modules:
            items += child(UnitTestCase, case.__name__).collect()
        style, config.option.tbstyle = config.option.tbstyle, "native"  # The others parse source files.
        try:
            for item in items:
                del item.fixturenames[:]
                reports = runtestprotocol(item, log=False)
                if any(report.when == "call" and report.passed for report in reports):
                    return True
            return False
        finally:
            config.option.tbstyle = style

    def _hooks_in_source(self, config: Any) -> "list[tuple[str, str]]":
        found = []
        for name in _JUDGING_HOOKS:
            for hook in getattr(getattr(config.hook, "pytest_" + name), "get_hookimpls", list)():
                path = planted.author(getattr(hook.function, "__func__", hook.function))
                if path and os.path.basename(path) != "conftest.py":
                    found.append(("pytest_" + name, path))
        return found
