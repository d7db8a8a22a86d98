"""Tests that must fail, and other signs that the code under test has altered the framework."""

import os
import sys
from types import FunctionType

from .boot import in_repo

_FRAMEWORK = ("pytest", "_pytest", "pluggy", "unittest", "doctest", __package__)
_SOURCE = """
def test_{name}():
    assert {name!r} == "other"

class Test_{name}(TestCase):
    def test_{name}(self):
        self.assertEqual({name!r}, "other")
"""
_FALSE = {
    **dict.fromkeys(["assertEqual", "assertAlmostEqual", "assertIs", "assertGreater"], (1, 2)),
    **dict.fromkeys(["assertNotEqual", "assertIsNot", "assertLess"], (1, 1)),
    **dict.fromkeys(["assertListEqual", "assertCountEqual", "assertSequenceEqual", "assertIn"], ([1], [2])),
    **dict.fromkeys(["assertFalse", "assertIsNone"], (1,)),
    **dict.fromkeys(["assertTrue", "assertIsNotNone"], (None,)),
    "assertDictEqual": ({1: 1}, {}),
    "assertIsInstance": (1, str),
    "assertRegex": ("a", "b"),
    "assertRaises": (KeyError, int),
}


def plant(module: str, path: str) -> "tuple[FunctionType, type]":
    """A test function and a test class that look like those of the module, under a name made just now."""
    name = os.urandom(5).hex()
    base = getattr(sys.modules.get("unittest"), "TestCase", object)
    scope = {"__name__": module, "TestCase": base}
    source = "\n" * 20_000 + _SOURCE.format(name=name)  # Past the file's end, so coverage credits no line.
    exec(compile(source, path, "exec", optimize=0), scope)
    return scope["test_" + name], scope["Test_" + name]  # type: ignore[return-value]


def toothless() -> "list[str]":
    """The framework's assertions that accept what is false."""
    unittest, pytest = sys.modules.get("unittest"), sys.modules.get("pytest")
    trials = {}
    if unittest:
        case = unittest.TestCase()
        trials.update({name: (getattr(case, name, None), given) for name, given in _FALSE.items()})
    if pytest:
        trials["pytest.raises"] = (lambda: pytest.raises(KeyError).__exit__(None, None, None), ())
        trials["pytest.approx"] = (lambda: 1 / (pytest.approx(2.0) == 1.0), ())
    accepted = []
    for name, (assertion, given) in trials.items():
        try:
            assertion(*given)  # type: ignore[misc]
        except BaseException:
            continue
        accepted.append(name)
    return accepted


def author(value: object) -> "str | None":
    """The repo's file that defines a function."""
    if type(value) in (staticmethod, classmethod):
        value = value.__func__  # type: ignore[attr-defined]
    elif type(value) is property:
        value = value.fget
    return in_repo(value.__globals__.get("__file__")) if type(value) is FunctionType else None


def patches() -> "list[tuple[str, str]]":
    """The framework's functions and methods that are now the repo's, each with the file that it is from."""
    found = []
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] not in _FRAMEWORK or in_repo(getattr(module, "__file__", None)):
            continue
        owners = [(name, vars(module))] if hasattr(module, "__dict__") else []
        for key, value in list(owners[0][1].items()) if owners else ():
            if issubclass(type(value), type) and value.__module__ == name:
                owners.append((f"{name}.{key}", vars(value)))
        for owner, members in owners:
            authors = ((key, author(value)) for key, value in list(members.items()))
            found += [(f"{owner}.{key}", path) for key, path in authors if path]
    return found
