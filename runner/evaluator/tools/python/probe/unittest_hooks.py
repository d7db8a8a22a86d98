"""Reports a unittest run, whichever runner drives it. unittest has no plugins, so its suite is wrapped."""

import io
import os
import sys
from collections import OrderedDict
from typing import Any, Iterator

from .boot import VARIABLE, in_repo

_OUTCOMES = {
    "addSuccess": "passed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
    "addFailure": "failed",
    "addError": "failed",
    "addSubTest": "failed",
    "addUnexpectedSuccess": "failed",
}


def install() -> None:
    suite, loader = sys.modules["unittest.suite"].TestSuite, sys.modules["unittest.loader"]
    run, hooks = suite.run, Hooks()
    suite.run = lambda tests, result, debug=False: hooks.run(run, tests, result, debug)
    vars(loader)["__import__"] = hooks.load


def _file(module: str) -> "str | None":
    """The repo's file for a module that may not have loaded."""
    stems = (os.path.join(folder, *module.split(".")) for folder in sys.path)
    files = (stem + end for stem in stems for end in (".py", "/__init__.py"))
    return in_repo(next(filter(os.path.isfile, files), None))


def _id(test: Any) -> str:
    """In pytest's form."""
    kind = type(test)
    if kind.__module__ == "unittest.loader":  # Stands for a module that did not load.
        return _file(test._testMethodName) or str(test._testMethodName)
    if hasattr(test, "_dt_test"):
        return f"{in_repo(test._dt_test.filename) or 'doctest'}::{test._dt_test.name}"
    path = in_repo(getattr(sys.modules.get(kind.__module__), "__file__", None)) or kind.__module__
    name = test.id().replace(f"{kind.__module__}.{kind.__qualname__}.", "", 1)
    return f"{path}::{kind.__qualname__}::{name}"


def _suites(suite: Any) -> Iterator[Any]:
    yield suite
    for test in suite._tests:
        if hasattr(test, "_tests"):
            yield from _suites(test)


class Hooks:
    def __init__(self) -> None:
        self.stream: Any = None
        self.running = False
        self.waiting: dict[str, str] = {}
        """For each test that has not started: its class, as unittest names it."""
        self.current: Any = None
        self.outcome = ("skipped", "")

    def load(self, module: str) -> object:
        path = _file(module)
        if not path or module in sys.modules or not self._reporting():
            return __import__(module)
        if path in self.stream.done:
            raise ImportError(f"{path} did not load")
        self.stream.start(path)
        try:
            loaded = __import__(module)
        except BaseException as error:
            from .failures import describe

            skipped = isinstance(error, sys.modules["unittest"].SkipTest)
            self.stream.result(path, "skipped" if skipped else "failed", None, describe(error))
            if skipped or isinstance(error, ImportError):
                raise
            raise ImportError(f"{path} did not load") from error  # Any other ends the whole run.
        self.stream.result(path, None)
        self.stream.allow(0)
        return loaded

    def run(self, run: Any, suite: Any, result: Any, debug: bool) -> Any:
        if not self._reporting():
            return run(suite, result, debug)
        self.running = True
        suites = list(_suites(suite))
        tests = [test for each in suites for test in each._tests if test and not hasattr(test, "_tests")]
        wanted = self.stream.select([_id(test) for test in tests])
        for each in suites:
            each._tests = [t for t in each._tests if hasattr(t, "_tests") or (t and _id(t) in wanted)]
        self.waiting = OrderedDict(  # A dict is slow to find its first key after many are taken out.
            (_id(test), f"{type(test).__module__}.{type(test).__qualname__}.")
            for test in tests
            if _id(test) in wanted
        )
        for name in ("startTest", "stopTest", *_OUTCOMES):
            if hasattr(result, name):
                self._listen(result, name)
        result.failfast = False
        self._announce()
        run(suite, result, debug)
        self._plant(run, type(tests[-1]).__module__ if tests else "__main__")
        self.stream.end()
        self.stream, self.running = None, False
        return result

    def _reporting(self) -> bool:
        if not self.stream and VARIABLE in os.environ:
            from .stream import Stream

            self.stream = Stream()
            self.stream.supervise()
        return bool(self.stream) and not self.running

    def _announce(self) -> None:
        """The next test answers for the set-up of its class and module."""
        for test in self.waiting:
            self.stream.start(test)
            break

    def _listen(self, result: Any, name: str) -> None:
        method = getattr(result, name)

        def listener(test: Any, *rest: Any) -> Any:
            if self.running:
                self._hear(name, test, rest)
            return method(test, *rest)

        setattr(result, name, listener)

    def _hear(self, event: str, test: Any, rest: "tuple[Any, ...]") -> None:
        from .failures import describe

        if event == "startTest":
            self.current, self.outcome = test, ("skipped", "")
            self.stream.start(_id(test))
        elif event == "stopTest":
            code = getattr(getattr(test, getattr(test, "_testMethodName", ""), None), "__code__", None)
            self._finish([_id(test)], self.outcome, code and code.co_firstlineno)
        elif event != "addSubTest" or rest[-1]:
            detail = describe(rest[-1][1]) if _OUTCOMES[event] == "failed" and rest else ""
            outcome = (_OUTCOMES[event], f"{rest[0]}\n{detail}" if event == "addSubTest" else detail)
            if self.current is None:  # Its id is then such as `setUpClass (module.Class)`.
                owner = test.id().partition("(")[2].rstrip(")") + "."
                held_up = [name for name, kind in self.waiting.items() if kind.startswith(owner)]
                self._finish(held_up or [test.id()], outcome, None)
            elif self.outcome[0] != "failed":
                self.outcome = outcome

    def _finish(self, tests: "list[str]", outcome: "tuple[str, str]", line: "int | None") -> None:
        for test in tests:
            self.waiting.pop(test, None)
            self.stream.result(test, outcome[0], line, outcome[1])
        self.current = None
        self._announce()

    def _plant(self, run: Any, module: str) -> None:
        from . import planted

        unittest = sys.modules["unittest"]
        _, case = planted.plant("planted", getattr(sys.modules.get(module), "__file__", None) or module)
        result = unittest.TextTestResult(unittest.runner._WritelnDecorator(io.StringIO()), False, 0)
        run(unittest.TestSuite([case(case.__name__.lower())]), result, False)
        for name in planted.toothless() + ["a planted test"] * result.wasSuccessful():
            self.stream.write("doubt", f"{name} must fail and passed, so the framework was altered")
        self.stream.write("patched", planted.patches())
