"""Poetry's tables, put in pip's notation."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from runner.environment.toolchains.python.requirements import Listed, role_of
from runner.environment.toolchains.python.source import Source
from runner.environment.toolchains.tables import strings, table

_CLAUSE = re.compile(r"(\^|~=|~|[<>!=]=|[<>=])?\s*v?(\d[\w.*+!-]{0,99})")


def poetry_lists(source: Source) -> Iterator[Listed]:
    poetry, origin = table(source.pyproject, "tool", "poetry"), source.path("pyproject.toml")
    main = table(poetry, "dependencies")
    required = {name: value for name, value in main.items() if not table(value).get("optional")}
    yield Listed(origin, "runtime", poetry_lines(required))
    for extra in table(poetry, "extras"):
        names = {name.lower() for name in strings(poetry, "extras", extra)}
        yield Listed(
            origin, role_of(extra), poetry_lines({n: v for n, v in main.items() if n.lower() in names}), extra
        )
    yield Listed(origin, "tools", poetry_lines(table(poetry, "dev-dependencies")))
    for name, group in table(poetry, "group").items():
        yield Listed(origin, role_of(name), poetry_lines(table(group, "dependencies")))


def specifier(constraint: str) -> str:
    """pip has no `||`, so the last alternative, which is the newest, stands for all."""
    return ",".join(_clause(*clause) for clause in _CLAUSE.findall(constraint.split("|")[-1]))


def _clause(operator: str, version: str) -> str:
    if operator not in ("^", "~"):
        return f"{'==' if operator in ('', '=') else operator}{version}"
    version = version.removesuffix(".*")
    numbers = [int(part) for part in re.split(r"[^\d.]", version)[0].split(".") if part]
    first_nonzero = next((place for place, number in enumerate(numbers) if number), len(numbers) - 1)
    place = first_nonzero if operator == "^" else min(1, len(numbers) - 1)
    return f">={version},<{'.'.join(map(str, [*numbers[:place], numbers[place] + 1]))}"


def poetry_lines(dependencies: Mapping[str, Any]) -> tuple[str, ...]:
    return tuple(
        _line(name, table(each) or {"version": each})
        for name, value in dependencies.items()
        for each in (value if isinstance(value, list) else [value])
        if name.lower() != "python"
    )


def _line(name: str, about: Mapping[str, Any]) -> str:
    extras = f"[{','.join(strings(about, 'extras'))}]" if about.get("extras") else ""
    if "path" in about:
        return f"./{about['path']}{extras}"
    pythons = (python_marker(each) for each in str(about.get("python", "")).split("||"))
    markers = [about.get("markers"), " or ".join(filter(None, pythons))]
    markers += [f"sys_platform == '{platform}'" for platform in strings(about, "platform")]
    marker = " and ".join(f"({each})" for each in markers if each)
    wanted = location(about) or specifier(str(about.get("version", "")))
    return f"{name}{extras}{wanted}" + (f" ; {marker}" if marker else "")


def python_marker(constraint: str) -> str:
    clauses = _CLAUSE.findall(specifier(constraint))
    return " and ".join(
        f"python_{'full_' * (version.count('.') > 1)}version {operator} '{version}'"
        for operator, version in clauses
    )


def location(about: Mapping[str, Any]) -> str:
    """` @ URL` for a dependency that is in no index. uv's sources have the same keys."""
    if "git" not in about:
        return f" @ {about['url']}" if "url" in about else ""
    url = re.sub(r"^(\w+@[\w.-]+):", r"ssh://\1/", str(about["git"]))
    revision = next((f"@{about[key]}" for key in ("rev", "tag", "branch") if key in about), "")
    folder = f"#subdirectory={about['subdirectory']}" if "subdirectory" in about else ""
    return f" @ git+{url}{revision}{folder}"
