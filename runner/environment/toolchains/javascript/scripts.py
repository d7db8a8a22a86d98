"""A package's scripts, taken apart into the commands that they would run."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice, pairwise

_TOKEN = re.compile(
    r"""&&|\|\||[;|\n]|(?:\d?>&\d|\\.|"(?:\\.|[^"\\])*"|'[^']*'|\$\([^)]*\)|`[^`]*`|[^\s;&|\\"'])+|&"""
)
_TOO_INTRICATE = re.compile(r"\$\{?npm_|(^|[;&|] *)(\(|(if|for|while|case) )")
_VARIABLE = re.compile(r"[A-Za-z_]\w*=.*")
_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_SEQUENCERS = ("npm-run-all", "run-s", "run-p", "concurrently")
_CONCURRENTLY_VALUES = re.compile(
    r"-[ncpsmlt]|--(names|prefix(-\w+)?|success|max-processes|restart-\w+|hide)"
)
_LAUNCHERS = ("cross-env", "env", "npx", "exec", *_MANAGERS)
_COVERAGE = ("nyc", "c8", "istanbul")
_COVERED = re.compile(
    r"(.*/)?(_?mocha|ts-mocha|tape|tap|ava|jest|jasmine|uvu|node|tsx|cross-env|npm|pnpm|yarn)"
)
_MAX_STEPS = 200


@dataclass(frozen=True)
class Step:
    words: tuple[str, ...]
    """The program and its arguments, as typed."""
    scripts: tuple[str, ...]
    """The scripts that led here, outermost first."""
    context: str = ""
    """The `cd` and `export` commands before it."""
    variables: str = ""
    coverage: tuple[str, ...] = ()
    """The call of a coverage tool that was wrapped around it."""
    pipe: str = ""
    """What followed it after `|` or `||`."""

    @property
    def program(self) -> str:
        return posixpath.basename(self.words[0])

    @property
    def line(self) -> str:
        return " ".join((self.program, *self.words[1:]))

    @property
    def command(self) -> str:
        return self.context + self.variables + " ".join(self.words) + self.pipe


def steps(scripts: Mapping[str, str], name: str) -> list[Step]:
    """What `npm run NAME` comes to, with its pre and post hooks."""
    return list(islice(_with_hooks(scripts, name, Step((), ())), _MAX_STEPS))


def _with_hooks(scripts: Mapping[str, str], name: str, caller: Step) -> Iterator[Step]:
    """The caller's words are more arguments for the script."""
    if name not in scripts or name in caller.scripts or len(caller.scripts) > 8:
        return
    for hook in (f"pre{name}", name, f"post{name}"):
        here = replace(caller, scripts=(*caller.scripts, hook))
        text = " ".join((scripts.get(hook, ""), *(caller.words if hook == name else ())))
        if _TOO_INTRICATE.search(text):
            yield replace(here, words=("npm", "run", "--ignore-scripts", hook))
        else:
            yield from _script(scripts, text, here)


def _script(scripts: Mapping[str, str], text: str, here: Step) -> Iterator[Step]:
    for words, pipe in _commands(text):
        if words[0] in ("cd", "export"):
            here = replace(here, context=f"{here.context}{' '.join(words)} && ")
        else:
            yield from _followed(scripts, replace(here, words=words, pipe=pipe))


def _commands(text: str) -> Iterator[tuple[tuple[str, ...], str]]:
    tokens: list[str] = []
    for token in (*_TOKEN.findall(text), ";"):
        if token not in ("&&", ";", "&", "\n"):
            tokens.append(token)
            continue
        end = next((at for at, it in enumerate(tokens) if it in ("|", "||")), len(tokens))
        if end:
            yield tuple(tokens[:end]), "".join(f" {it}" for it in tokens[end:])
        tokens = []


def _followed(scripts: Mapping[str, str], step: Step) -> Iterator[Step]:
    """The step without its launchers, or the steps of the scripts that it calls."""
    while len(step.words) > 1:
        first, *rest = step.words
        named = [word for word in rest if word not in ("run", "run-script", "-s", "--silent", "--if-present")]
        covered = next((at for at, word in enumerate(step.words) if _COVERED.fullmatch(word)), 0)
        if _VARIABLE.fullmatch(first):
            step = replace(step, words=tuple(rest), variables=f"{step.variables}{first} ")
        elif step.program in _COVERAGE and covered:
            inner = tuple(word for word in step.words[covered:] if word != "--")
            step = replace(step, words=inner, coverage=step.words[:covered])
        elif step.program in _SEQUENCERS:
            for text in _sequence(scripts, step.program, rest):
                yield from _script(scripts, text, replace(step, words=(), pipe=""))
            return
        elif (first in _MANAGERS or rest[0] == "--run") and _is_call(scripts, named):
            name, *more = (word for word in named if word not in ("--", "--run"))
            yield from _with_hooks(scripts, name, replace(step, words=tuple(more), pipe=""))
            return
        elif first in _LAUNCHERS and _launches(first, rest[0]):
            step = replace(step, words=tuple(rest))
        else:
            break
    yield step


def _is_call(scripts: Mapping[str, str], words: list[str]) -> bool:
    words = [word for word in words if word != "--run"]
    return bool(words) and words[0] in scripts and not any(re.match("--workspace|-ws?$", it) for it in words)


def _launches(launcher: str, word: str) -> bool:
    """`yarn jest` runs a program, and `yarn audit` does not."""
    if launcher not in _MANAGERS:
        return not word.startswith("-")
    return word in ("exec", "vitest", "jest", "mocha", "tape", "tap", "tsc", "eslint", "prettier", *_COVERAGE)


def _sequence(scripts: Mapping[str, str], program: str, words: list[str]) -> Iterator[str]:
    """The commands that a sequencer runs. concurrently takes commands, and scripts after `npm:`."""
    commands = program == "concurrently"
    for before, word in pairwise(["", *words]):
        if word.startswith("-") or (commands and _CONCURRENTLY_VALUES.fullmatch(before)):
            continue
        task = re.sub(r"""^(["'])(.*)\1$""", r"\2", word)
        script = re.sub(r"^(npm|pnpm|yarn|bun)(:| run )", "", task)
        if commands and script == task:
            yield task
            continue
        pattern, _, more = script.partition(" ")
        yield from (f"npm run {name} {more}" for name in _named(scripts, pattern, across_colons=commands))


def _named(scripts: Mapping[str, str], pattern: str, *, across_colons: bool) -> list[str]:
    """`lint:*(!fix)` leaves out the names that hold `fix`."""
    wanted, _, unwanted = pattern.removesuffix(")").partition("(!")
    wildcards = {"**": ".*", "*": ".*" if across_colons else "[^:]*"}
    expression = "".join(
        wildcards.get(part) or re.escape(part) for part in re.split(r"(\*\*?)", wanted, maxsplit=3)
    )
    return [
        name for name in scripts if re.fullmatch(expression, name) and not (unwanted and unwanted in name)
    ]
