"""Imports point one way."""

import ast
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
LAYERS = [
    {"sandboxes"},
    {"errors", "frozen"},
    {"text", "home", "task.contract"},
    {"settings", "workspace"},
    {"task"},
    {"record", "request", "environment"},
    {"evaluator", "agent"},
    {"job"},
    {"host", "lifecycle", "workplace", "strength", "executor"},
    {"acceptance", "branch"},
    {"run", "verify", "doctor"},
    {"review", "watch", "api"},
    {"batch"},
    {"cli"},
    {"__main__"},
]
LEVELS = {part: level for level, parts in enumerate(LAYERS) for part in parts}


def part_of(module):
    names = module.removeprefix("runner.").split(".")
    return next(part for part in (".".join(names[:2]), names[0]) if part in LEVELS)


def imports(node):
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        return
    if isinstance(node, ast.ImportFrom) and (node.module or "").split(".")[0] in ("runner", "sandboxes"):
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    for child in ast.iter_child_nodes(node):
        yield from imports(child)


def test_each_part_imports_only_from_lower_layers():
    files = [path for package in ("runner", "sandboxes") for path in (ROOT / package).rglob("*.py")]
    modules = {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in files}
    del modules["runner.__init__"]
    edges = {
        (part_of(module), part_of(imported))
        for module, path in modules.items()
        for imported in imports(ast.parse(path.read_text()))
    }
    assert ("run", "agent") in edges
    assert [(a, b) for a, b in edges if a != b and LEVELS[a] <= LEVELS[b]] == []


def test_help_loads_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "runner", "--help"], capture_output=True, text=True
    )
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"anthropic", "smolagents", "docker", "pydantic", "rich"}
