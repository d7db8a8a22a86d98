"""What single lines of a task mean: criteria, scope entries and stop conditions."""

import re
from collections.abc import Iterator

from runner.task.sections import Item, plain, scope_label, without_remark

_CODE = re.compile(r"(`+)(.+?)\1")
_WHOLE_ALONE = (
    r"py\.?test|mypy|pyright|flake8|tox|nox|tsc|eslint|vitest|jest|mocha|phpunit|phpstan|phpcs|make"
)
_NEEDS_ARGUMENTS = (
    r"python[\d.]*|ruff|uv|poetry|hatch|node|npm|npx|pnpm|yarn|php|composer|go|cargo"
    r"|sh|bash|cd|test|grep|diff|cmp|git"
)
_PROGRAM = re.compile(rf"(\w+=\S* +|! +)*((\./\S+|\S*bin/\S+|{_WHOLE_ALONE})(\s|$)|({_NEEDS_ARGUMENTS}) )")
_NAME_OR_CALL = re.compile(rf"[\w./:-]+\.\w+(::\S+)?$|[\w.]+\(|test_\w+$|({_NEEDS_ARGUMENTS})$")
_SUCCEEDS = re.compile(
    r"\b(pass(es|ing)?|succeeds?|works?|ok|green|clean|pasan?|funcionan?|verde|limpio)\b"
    r"|\b(exits?|sale)\b\D*\b0\b"
    r"|\b(no|without|zero|0|sin)( \w+){0,2} (errors?|warnings?|findings?|issues?|failures?|errores|fallos)\b"
)
_EXPECTS_MORE = re.compile(
    r"\b(prints?|outputs?|shows?|returns?|writes?|lists?|creates?|raises?|fails?|rejects?|mentions?"
    r"|imprime|muestra|devuelve|escribe|crea|lanza|falla|rechaza"
    r"|no|not|never|nothing|empty|nunca|nada|vacio)\b|n't\b|\b(exits?|sale)\b\D*\b[1-9]"
)
_NUMBER = r"(\d+(?:[.,]\d\d?)?)"
_STOPS = (
    (
        "stalled_attempts",
        1,
        r"(\d+) (\w+ )?(rounds|attempts|rondas|intentos)\b.* ?(without|no|sin) (progres|avan)",
    ),
    ("max_turns", 1, r"(?<![\d.,])(\d+) (turns?|turnos?)\b(?!( \w+){0,4} (progres|avan))"),
    ("max_turns", 1, r"^max\w*\.? (?:de )?(?:turns|turnos):? (\d+)\b(?![.,]\d)"),
    ("max_time", 60, rf"(?<![\d.,]){_NUMBER} (minutes?|minutos?|min)\b"),
    ("max_time", 3600, rf"(?<![\d.,]){_NUMBER} (hours?|horas?)\b"),
    ("max_cost", 1, rf"\$ ?{_NUMBER}(?![.,]?\d)"),
    ("max_cost", 1, rf"(?<![\d.,]){_NUMBER} ?(usd|dollars?|dolar(es)?)\b"),
)
_ALWAYS = re.compile(
    r"\b(all|every|todos)\b.*\bcriteri|\bcriteri.*\b(met|pass|cumpl)|\bblock(ed|er)\b|\bbloque"
)


def commands(criterion: Item) -> list[str]:
    """The commands that must exit 0. There are none when the criterion asks for something else."""
    if criterion.is_code:
        return _script(criterion.text)
    words = without_remark(plain(_CODE.sub(" ", criterion.text)))
    spans = [match[2].strip().removeprefix("$ ") for match in _CODE.finditer(criterion.text)]
    succeeds = _SUCCEEDS.search(words)
    if not succeeds and _EXPECTS_MORE.search(words):
        return []
    # One word in a sentence that claims no success is a name: "`./app.toml` is updated".
    only_named = not succeeds and len(words.split()) > 1
    known = [span for span in spans if _PROGRAM.match(span) and not (only_named and " " not in span)]
    unknown = [span for span in spans[:1] if criterion.text.startswith("`") and not _NAME_OR_CALL.match(span)]
    return known or (unknown if succeeds and len(words.split()) <= 4 else [])


def _script(block: str) -> list[str]:
    """A code block as one command, unless it is a transcript with output to expect."""
    lines = [line for line in block.split("\n") if line.strip() and not line.startswith("#")]
    prompts = {line.startswith("$ ") for line in lines}
    script = re.sub(r"(?m)^\$ ", "", block)
    if len(prompts) != 1 or not _PROGRAM.match(lines[0].removeprefix("$ ")):
        return []
    return [f"set -e\n{script}" if "\n" in script else script]


def examples(item: Item) -> list[str]:
    """A code block may hold several: one a line, or a Python session."""
    if item.is_code and item.text.startswith(">>> "):
        steps = (step.strip().partition("\n") for step in re.split(r"(?m)^>>> ", item.text))
        return [f"`{call}` -> `{shown}`" for call, _, shown in steps if shown] or [item.text]
    lines = [line.strip() for line in item.text.split("\n") if line.strip()]
    return lines if all(re.search(r"->|→|=>|==", line) for line in lines) else [item.text]


def scope_entries(items: list[Item]) -> Iterator[tuple[bool | None, str]]:
    """Each entry, with whether it may be touched. That is None for a line under neither label."""
    allowed: bool | None = None
    listed_below = False
    for item in items:
        if label := scope_label(item.text):
            allowed, rest = label
            listed_below = not rest
        elif listed_below:
            rest = item.text
        else:
            yield None, item.text
            continue
        unremarked = re.sub(r"\s\([^()`]*\)", "", rest)
        for entry in re.findall(r"(?:`[^`]*`|(?!\s(?:and|or|y|ni|o)\s)[^,;`\n])+", unremarked):
            entry = re.sub(r"^\s*(and|or|y|ni|o)\s", "", without_remark(entry)).strip()
            if entry := re.sub(r"(?<=[^.])\.$", "", entry):
                yield allowed, entry


def stop_limits(line: str) -> dict[str, float] | None:
    """The settings that a stop condition gives, or None when it cannot be enforced."""
    text = plain(line)
    limits = {
        name: float(found[1].replace(",", ".")) * unit
        for name, unit, pattern in _STOPS
        if (found := re.search(pattern, text))
    }
    if both := re.search(r"(\d+) (?:hours?|horas?),? (?:and |y )?(\d+) min", text):
        limits["max_time"] = int(both[1]) * 3600 + int(both[2]) * 60
    return limits if limits or _ALWAYS.search(text) else None
