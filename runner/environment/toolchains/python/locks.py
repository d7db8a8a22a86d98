"""The versions that a lock file pins, and the places that a project takes its dependencies from."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from packaging.utils import canonicalize_name

from runner.environment.toolchains.python.poetry import location
from runner.environment.toolchains.python.requirements import Listed
from runner.environment.toolchains.python.source import Source
from runner.environment.toolchains.tables import dig, json_table, strings, table, tables

_LOCKS = {"uv.lock": "package", "poetry.lock": "package", "pdm.lock": "package", "pylock.toml": "packages"}


def locked(source: Source) -> list[Listed]:
    """From the nearest lock: a workspace keeps one for all its members."""
    for folder in source.upwards():
        for name, key in _LOCKS.items():
            if name in folder:
                pins = _pins(tables(folder.toml(name), key))
                return [Listed(folder.path(name), "constraints", tuple(pins))]
    if lock := json_table(source.text("Pipfile.lock")):
        entries = {**table(lock, "develop"), **table(lock, "default")}
        pins = (name + version for name in entries for version in strings(entries, name, "version"))
        return [Listed(source.path("Pipfile.lock"), "constraints", tuple(pins))]
    return []


def _pins(packages: list[Mapping[str, Any]]) -> Iterator[str]:
    versions = Counter(str(package.get("name")) for package in packages)
    for package in packages:
        source, name = table(package, "source"), str(package.get("name"))
        from_index = not source or "registry" in source or source.get("type") == "legacy"
        markers = [*strings(package, "resolution-markers"), *strings(package, "markers")]
        marker = " or ".join(f"({each})" for each in markers + strings(package, "marker"))
        if not from_index or "version" not in package:
            continue
        if versions[name] == 1:
            yield f"{name}=={package['version']}"
        elif marker:
            yield f"{name}=={package['version']} ; {marker}"


def indexes(source: Source) -> list[Listed]:
    """Those that the project names. uv takes a login for one from UV_INDEX_<NAME>_USERNAME and _PASSWORD."""
    found = []
    for folder in source.upwards():
        tool = table(folder.pyproject, "tool")
        entries = [
            *tables(tool, "uv", "index"),
            *tables(tool, "poetry", "source"),
            *tables(tool, "pdm", "source"),
        ]
        urls = [*strings(tool, "uv", "index-url"), *strings(tool, "uv", "extra-index-url")]
        named = [f"{each.get('name', 'index')}={each['url']}" for each in entries if "url" in each]
        if lines := tuple(f"--index {each}" for each in named + urls):
            found.append(Listed(folder.path("pyproject.toml"), "options", lines))
    return found


def redirects(source: Source) -> dict[str, str]:
    """The line that stands for each name in `[tool.uv.sources]`. Paths are from the repo's root."""
    found = {}
    for folder in reversed(source.upwards()):
        for name, about in table(folder.pyproject, "tool", "uv", "sources").items():
            if isinstance(path := dig(about, "path"), str):
                found[str(canonicalize_name(name))] = f"/{folder.path(path)}"
            elif url := location({**table(about), **_locked_revision(folder, name)}):
                found[canonicalize_name(name)] = name + url
    return found


def _locked_revision(source: Source, name: str) -> dict[str, str]:
    packages = tables(source.toml("uv.lock"), "package")
    urls = (
        str(dig(each, "source", "git")) for each in packages if each.get("name") == canonicalize_name(name)
    )
    return next(({"rev": url.rpartition("#")[2]} for url in urls if "#" in url), {})
