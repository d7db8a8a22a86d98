"""Manifests hold both the product (a version, an entry point) and the harness (scripts, tool settings)."""

import configparser
import copy
import io
import json
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from posixpath import basename
from typing import Any

Table = dict[str, Any]


@dataclass(frozen=True)
class _Format:
    load: Callable[[str], Table]
    dump: Callable[[Table], str]
    harness: str
    """Patterns of keys, with `/` between levels."""


def _dump_toml(table: Table) -> str:
    import tomli_w

    return tomli_w.dumps(table)


def _load_ini(text: str) -> Table:
    parser = configparser.RawConfigParser()
    parser.read_string(text)
    return {name: dict(parser[name]) for name in parser.sections()}


def _dump_ini(table: Table) -> str:
    parser, out = configparser.RawConfigParser(), io.StringIO()
    parser.read_dict(table)
    parser.write(out)
    return out.getvalue()


def _dump_json(table: Table) -> str:
    return json.dumps(table, indent=2) + "\n"


_PYTHON_TOOLS = "pytest* mypy ruff *pyright flake8 coverage tox pylint black isort ty pyrefly poe taskipy"
_FORMATS = {
    "pyproject.toml": _Format(
        tomllib.loads,
        _dump_toml,
        " ".join(f"tool/{name}" for name in _PYTHON_TOOLS.split())
        + " tool/hatch/envs tool/pdm/scripts tool/poetry/plugins/pytest11"
        " project/entry-points/pytest11 project/entry-points/flake8*",
    ),
    "setup.cfg": _Format(
        _load_ini,
        _dump_ini,
        "tool:* pytest flake8* mypy* coverage:* pycodestyle isort pylint* tox:* testenv* aliases"
        " options.entry_points/pytest11",
    ),
    "package.json": _Format(
        json.loads,
        _dump_json,
        "scripts config jest mocha ava tap vitest nyc c8 eslint* prettier standard xo babel",
    ),
    "composer.json": _Format(json.loads, _dump_json, "scripts autoload-dev config/bin-dir extra/phpstan"),
    "Cargo.toml": _Format(
        tomllib.loads,
        _dump_toml,
        "lints workspace/lints test profile lib/*test lib/harness package/autotests",
    ),
}


def is_manifest(path: str) -> bool:
    return basename(path) in _FORMATS


def blend_manifest(path: str, product: bytes, harness: bytes) -> bytes:
    """The manifest `product` with the tool settings of `harness`. Either one as it is, where that serves."""
    form = _FORMATS[basename(path)]
    try:
        ours, theirs = (form.load(data.decode("utf-8-sig")) if data else {} for data in (product, harness))
    except (ValueError, configparser.Error, RecursionError):
        return product  # The checks will say what they make of it.
    if not (isinstance(ours, dict) and isinstance(theirs, dict)):
        return product
    patterns = [pattern.split("/") for pattern in form.harness.split()]
    our_settings, their_settings = (
        {keys: value for pattern in patterns for keys, value in _select(table, pattern)}
        for table in (ours, theirs)
    )
    if our_settings == their_settings:
        return product
    blended = copy.deepcopy(ours)
    for keys in our_settings:
        _remove(blended, keys)
    for (*parents, key), value in their_settings.items():
        table = blended
        for parent in parents:
            if not isinstance(table.get(parent), dict):
                table[parent] = {}
            table = table[parent]
        table[key] = value
    return harness if blended == theirs else form.dump(blended).encode()


def _select(table: Any, pattern: list[str]) -> Iterator[tuple[tuple[str, ...], Any]]:
    if not pattern:
        yield (), table
    elif isinstance(table, dict):
        for key in (key for key in table if fnmatchcase(key, pattern[0])):
            yield from (((key, *keys), value) for keys, value in _select(table[key], pattern[1:]))


def _remove(table: Table, keys: tuple[str, ...]) -> None:
    if keys[1:]:
        _remove(table[keys[0]], keys[1:])
    if not (keys[1:] and table[keys[0]]):
        del table[keys[0]]
