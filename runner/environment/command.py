"""The programs that a shell command calls, and where in its text."""

import posixpath
import re
import shlex
from dataclasses import dataclass

_TOKEN = re.compile(
    r"""(?P<comment>\#[^\n]*)
    | (?P<redirect>(?:\d*[<>]+&?|&>+)[ \t]*(?:"[^"]*"|'[^']*'|[^\s;&|()<>])*)
    | (?P<end>[;&|()\n]+)
    | (?P<word>(?:\\[^\n]|"(?:\\.|[^"\\])*"|'[^']*'|\$\([^)]*\)|`[^`]*`|[^\s;&|()<>\\"'])+)
    | \\\n""",
    re.VERBOSE | re.DOTALL,
)
_LAUNCHER = re.compile(
    r"""(?: [A-Za-z_]\w*=\S*
    | [{!] | if | then | else | do | env | exec | time | command | php | xvfb-run(?:\ -a)?
    | timeout(?:\ -\S+)*\ \S+
    | (?:\S*/)?(?:python|pypy)[\d.]*(?:\ -[WX]\ \S+|\ -[^m\s]\S*)*\ -m
    | coverage\ run(?:\ (?!-m\ )\S+)*\ -m
    | (?:(?:uv|poetry|pdm|pipenv|hatch|rye)\ run | uvx | npx | (?:npm|pnpm|yarn|composer)\ exec)
      (?:\ --(?:with|group|extra|python|package|project)\ \S+|\ -\S+)*
    )\ """,
    re.VERBOSE,
)
_SHELL = {"cd", "echo", "printf", "true", "false", "exit", "export", "set", "fi", "done", "}", "mkdir", "rm"}


@dataclass(frozen=True)
class Call:
    """One simple command: `cd pkg && X=1 uv run python -m pytest -x` has one, `pytest -x` in `pkg`."""

    words: tuple[str, ...]
    """The program's bare name and its arguments, unquoted."""
    folder: str
    """Where it runs, from the repo's root."""
    launcher: str
    """The text before the program, such as `X=1 uv run python -m `."""
    text: str
    """The program and its arguments as typed."""
    start: int
    """Where `text` starts in the command."""

    def changed(self, *, add: str, drop: str = "(?!)") -> str:
        """The text with more options, and without those that match the pattern `drop`."""
        options, separator, operands = self.text.partition(" -- ")
        kept = re.sub(rf"\s(?:{drop})(?=\s|$)", "", options)
        return f"{kept} {add}{separator}{operands}"


def calls(command: str, folder: str = ".") -> list[Call]:
    found = []
    for tokens in _simple_commands(command):
        words = [_unquoted(token.group()) for token in tokens]
        first = _launcher_length(words)
        program, *arguments = words[first:]
        if program == "cd" and arguments:
            folder = posixpath.normpath(posixpath.join(folder, arguments[-1]))
        if program not in _SHELL and "=" not in program:
            start = tokens[first].start()
            launcher, text = command[tokens[0].start() : start], command[start : tokens[-1].end()]
            found.append(Call((posixpath.basename(program), *arguments), folder, launcher, text, start))
    return found


def _simple_commands(command: str) -> list[list[re.Match[str]]]:
    commands: list[list[re.Match[str]]] = [[]]
    for token in _TOKEN.finditer(command):
        if token.lastgroup == "end":
            commands.append([])
        elif token.lastgroup == "word":
            commands[-1].append(token)
    return [tokens for tokens in commands if tokens]


def _launcher_length(words: list[str]) -> int:
    line, end = " ".join(re.sub(r"\s", "_", word) for word in words), 0
    while launcher := _LAUNCHER.match(line, end):
        end = launcher.end()
    return line.count(" ", 0, end)


def _unquoted(word: str) -> str:
    try:
        return " ".join(shlex.split(word))
    except ValueError:
        return word
