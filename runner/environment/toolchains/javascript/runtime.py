"""The version of Node that a package asks for."""

import re

from runner.environment.toolchains.javascript.manifest import Manifest

PREFERRED = (22, 24, 20, 26, 18, 16, 14)
"""The releases with long support, in the order in which a range is tried."""
_CODE_NAMES = {"fermium": 14, "gallium": 16, "hydrogen": 18, "iron": 20, "jod": 22, "krypton": 24}
_COMPARISON = re.compile(r"([<>]=?|[~^=]?) *v?(\d{1,4})((?:\.[\dxX*]+)*)")


def node_version(package: Manifest) -> int:
    """The major version. The probe that reads test results needs 14."""
    if pinned := pinned_version(package):
        return max(pinned, min(PREFERRED))
    return next((major for major in PREFERRED if admits(engines(package), major)), PREFERRED[0])


def engines(package: Manifest) -> str:
    return package.strings("engines").get("node", "")


def pinned_version(package: Manifest) -> int | None:
    for source in (package, Manifest.read(package.tree, ".")):
        tools = re.search(r"^node(?:js)? +(\S+)", source.text(".tool-versions"), re.MULTILINE)
        pins = (source.text(".nvmrc"), source.text(".node-version"), source.strings("volta").get("node", ""))
        for pin in (*pins, tools[1] if tools else ""):
            number = re.match(r"v?(\d{1,2})\b", pin.strip())
            named = _CODE_NAMES.get(pin.strip().lower().removeprefix("lts/"))
            if major := int(number[1]) if number else named:
                return major
    return None


def admits(versions: str, major: int) -> bool:
    """Whether an npm range takes the newest release of this major version."""
    alternatives = (re.sub(r"(\S+) - (\S+)", r">=\1 <=\2", part) for part in versions[:500].split("||"))
    return any(all(_holds(major, *it) for it in _COMPARISON.findall(part)) for part in alternatives)


def _holds(major: int, operator: str, bound: str, rest: str) -> bool:
    if operator.startswith(">"):
        return major > int(bound) or (major == int(bound) and (operator == ">=" or bool(rest)))
    if operator.startswith("<"):
        return major < int(bound) or (major == int(bound) and operator == "<=")
    return major == int(bound)


def lowest_major(versions: str) -> int | None:
    found = _COMPARISON.search(versions)
    return int(found[2]) if found else None
