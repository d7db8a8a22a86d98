"""Manifests as tables, and what is in them. What cannot be parsed, or has the wrong type, is empty: the file
may be a candidate's, or the task's subject."""

import configparser
import json
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

Table = Mapping[str, Any]


@lru_cache(maxsize=64)
def json_table(text: str) -> Table:
    with suppress(ValueError, RecursionError):
        # JSON can spell a lone surrogate, which no record or command can hold.
        return table(json.loads(json.dumps(json.loads(text), ensure_ascii=False).encode(errors="replace")))
    return {}


@lru_cache(maxsize=64)
def toml_table(text: str) -> Table:
    with suppress(ValueError, RecursionError):
        return tomllib.loads(text)
    return {}


@lru_cache(maxsize=64)
def ini_table(text: str) -> Mapping[str, Mapping[str, str]]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    with suppress(configparser.Error):
        parser.read_string(text)
        return {name: dict(parser[name]) for name in parser.sections()}
    return {}


def yaml_table(text: str) -> Table:
    """Every scalar is a string. The loader in C would crash the process on deep nesting."""
    import yaml

    with suppress(yaml.YAMLError, ValueError, RecursionError):
        return table(yaml.load(text, yaml.BaseLoader))
    return {}


def dig(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value


def table(value: Any, *keys: str) -> Table:
    found = dig(value, *keys)
    return found if isinstance(found, Mapping) else {}


def tables(value: Any, *keys: str) -> list[Table]:
    found = dig(value, *keys)
    return [each for each in found if isinstance(each, Mapping)] if isinstance(found, list) else []


def strings(value: Any, *keys: str) -> list[str]:
    """A list of strings, or the lines of one."""
    found = dig(value, *keys)
    items = found.splitlines() if isinstance(found, str) else found
    listed = items if isinstance(items, list | tuple | set) else ()
    return [item.strip() for item in listed if isinstance(item, str) and item.strip()]
