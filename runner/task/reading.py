"""`TASK` as the user gives it: a sentence, a file, a folder, a GitHub issue's URL, or standard input."""

import json
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from runner.errors import InputError
from runner.settings import key_name
from runner.task import clauses, sections
from runner.task.task import Task
from runner.text import MAX_BYTES, decode, read_text

_ISSUE = re.compile(r"https://[\w.-]+/[\w.-]+/[\w.-]+/issues/\d+")
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_PATHS = ("repo", "tests", "hidden_tests", "solution")


def read_task(argument: str) -> Task:
    if argument == "-":
        return parse_task(decode(sys.stdin.buffer.read(MAX_BYTES + 1), "The task"))
    if issue := _ISSUE.fullmatch(re.sub(r"/?(#\S*)?$", "", argument.strip())):
        return _github_issue(issue[0])
    path = Path(os.path.expanduser(argument))  # noqa: PTH111 (pathlib raises for an unknown ~name)
    if argument.strip() and os.path.exists(path):  # noqa: PTH110 (pathlib raises for a long sentence)
        file = (_task_file(path) if path.is_dir() else path).absolute()
        return parse_task(read_text(file), file)
    if _looks_like_a_path(argument):
        raise InputError(f"The task {argument} looks like a path, but there is no such file or folder.")
    return parse_task(decode(argument.encode(errors="surrogateescape"), "The task"))


def parse_task(text: str, file: Path | None = None) -> Task:
    where = str(file or "the task")
    text = textwrap.dedent(text)
    front = _FRONT_MATTER.match(text)
    if not front and re.match(r"\s*---[ \t]*\n\s*[\w-]+:", text):
        raise InputError(f"The front matter of {where} has no end. Close it with a line of three dashes.")
    values = _front_matter(front[1], where) if front else {}
    body = text[front.end() :].strip() if front else text.strip()
    found = sections.split(body)
    goal = [item.text for item in found.items["goal"] or found.items["other"]]
    if not (found.heading or goal):
        raise InputError(f"There is no goal in {where}. Say what should be done.")

    folder = file.parent if file else Path.cwd()
    paths = {name: _path(name, values.pop(name), folder, where) for name in _PATHS if name in values}
    criteria = {item.text: clauses.commands(item) for item in found.items["criteria"]}
    scope = list(clauses.scope_entries(found.items["scope"]))
    stops = {item.text: clauses.stop_limits(item.text) for item in found.items["stop"]}
    fields = {
        "title": _title(found.heading or " ".join(goal[:5])),
        "text": body,
        "source": file and str(file),
        "folder": folder,
        "trajectory": values.pop("trajectory", {}),
        "settings": {name: limit for limits in stops.values() for name, limit in (limits or {}).items()}
        | values,
        "commands": tuple(dict.fromkeys(command for listed in criteria.values() for command in listed)),
        "examples": [example for item in found.items["examples"] for example in clauses.examples(item)],
        **{name: [item.text for item in found.items[name]] for name in ("properties", "rubric")},
        "may_touch": [entry for allowed, entry in scope if allowed],
        "must_not_touch": [entry for allowed, entry in scope if allowed is False],
        "not_enforced": [
            *(f"criterion with no command to run: {text}" for text, listed in criteria.items() if not listed),
            *(f"scope in prose: {entry}" for allowed, entry in scope if allowed is None),
            *(f"stop condition: {text}" for text, limits in stops.items() if limits is None),
        ],
    }
    try:
        return Task.model_validate(fields | paths)
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in error.errors())
        raise InputError(f"In {where}, {'; '.join(problems)}.") from None


def plain_task(text: str, source: str | None = None) -> Task:
    """For text that anyone may have written. It is only ever a goal: never settings, scope or commands."""
    return Task(title=_title(text.strip().partition("\n")[0]), text=text.strip(), source=source)


def _title(goal: str) -> str:
    sentence = re.split(r"(?<=[.!?])\s", goal[:400], maxsplit=1)[0].removesuffix(".")
    printable = "".join(c if c.isprintable() else " " for c in sentence)
    return (textwrap.wrap(printable, 72, max_lines=1, placeholder="…") or ["Task"])[0]


def _task_file(folder: Path) -> Path:
    if files := sorted(path for path in folder.iterdir() if path.name.lower() == "task.md"):
        return files[-1]
    raise InputError(f"The folder {folder} holds no task.md.")


def _looks_like_a_path(argument: str) -> bool:
    named_like_a_file = argument.lower().endswith((".md", ".markdown", ".txt"))
    if len(argument.split()) == 1:
        return named_like_a_file or "/" in argument
    folder = argument.rpartition("/")[0]
    return (argument.startswith(("/", "./", "../", "~/")) and named_like_a_file) or os.path.isdir(folder)  # noqa: PTH112


def _front_matter(text: str, where: str) -> dict[str, Any]:
    import yaml

    try:
        if any(isinstance(token, yaml.AliasToken) for token in yaml.scan(text)):
            raise InputError(f"The front matter of {where} has a value that starts with *. Put it in quotes.")
        values = yaml.safe_load(text) or {}
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise InputError(
            f"The front matter of {where} is not valid YAML. Quote values that hold * or :. {error}"
        ) from None
    if not isinstance(values, dict):
        raise InputError(f"The front matter of {where} must be lines of `name: value`.")
    return {key_name(key): value for key, value in values.items() if value is not None}


def _path(name: str, value: object, folder: Path, where: str) -> Path | str:
    if name == "repo" and str(value).lower() == "new":
        return "new"
    path = (folder / os.path.expanduser(str(value).replace("\\", "/"))).resolve()  # noqa: PTH111
    kind, is_there = ("file", path.is_file()) if name == "solution" else ("folder", path.is_dir())
    if not is_there and name != "repo":  # --repo may stand in for a repo that is elsewhere on this machine.
        raise InputError(f"In {where}, {name} is {path}, which is not a {kind}.")
    return path


def _github_issue(url: str) -> Task:
    try:
        done = subprocess.run(
            ["gh", "issue", "view", url, "--json", "title,body"], capture_output=True, check=False
        )
    except FileNotFoundError:
        raise InputError(
            "Reading a GitHub issue needs the gh command. Install it, or paste the text."
        ) from None
    if done.returncode:
        raise InputError(f"gh could not read {url}: {done.stderr.decode(errors='replace').strip()}")
    issue = json.loads(decode(done.stdout, url))
    return plain_task(f"{issue['title']}\n\n{issue['body']}", url)
