"""Manifests as tables. One that cannot be parsed is empty: it may be a candidate's, or the task's subject."""

import json
import tomllib
from typing import Any


def json_table(text: str) -> dict[str, Any]:
    try:
        table = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return table if isinstance(table, dict) else {}


def toml_table(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError):
        return {}
