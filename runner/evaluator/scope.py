"""What the change may not do, whatever the checks say: leave its scope, or carry a secret."""

from collections.abc import Iterator, Mapping

from pathspec import GitIgnoreSpec

from runner.evaluator.diff import Diff
from runner.evaluator.links import links
from runner.record.judgement import Judgement, Reason
from runner.task.contract import Scope

_FIXED_WORDS = ("verdict", "status", "kind", "author")


def trespasses(scope: Scope, diff: Diff) -> Iterator[Reason]:
    allowed, forbidden = GitIgnoreSpec.from_lines(scope.allowed), GitIgnoreSpec.from_lines(scope.forbidden)

    def forbids(path: str) -> bool:
        """A link may stand for a folder."""
        return forbidden.match_file(path) or forbidden.match_file(f"{path}/")

    for path in sorted(diff.paths):
        if forbidden.match_file(path):
            yield Reason(verdict="fail", path=path, text="the scope forbids touching this")
        elif scope.allowed and not allowed.match_file(path):
            yield Reason(verdict="fail", path=path, text="outside the scope that the task allows")

    for link, target in links(diff.candidate).items():
        if link not in diff.paths:
            behind = (path for path in diff.paths if target and f"{path}/".startswith(f"{target}/"))
            if forbids(link) and (edited := min(behind, default=None)):
                yield Reason(verdict="fail", path=edited, text=f"the forbidden {link} is a link to this")
        elif target is None:
            yield Reason(verdict="review", path=link, text="a link that leads out of the repo")
        elif forbids(target) or forbids(link):
            yield Reason(verdict="fail", path=link, text=f"a link to {target} crosses what the scope forbids")


def leaks(secrets: Mapping[str, str], diff: Diff) -> Iterator[Reason]:
    for name, value in secrets.items():
        for path in diff.written() if value else ():
            content, secret = diff.candidate.read(path), value.encode()
            if content.count(secret) > diff.before(path).count(secret) or value in path:
                line = content.count(b"\n", 0, max(content.find(secret), 0)) + 1
                yield Reason(
                    verdict="fail", path=path, line=line, text=f"holds the value of the secret {name}"
                )


def masked(secrets: Mapping[str, str], judgement: Judgement) -> Judgement:
    """A failing test may print the line that holds a secret."""

    def mask(data: object) -> object:
        if isinstance(data, dict):
            return {key: value if key in _FIXED_WORDS else mask(value) for key, value in data.items()}
        if isinstance(data, tuple):
            return tuple(map(mask, data))
        for name, value in secrets.items():
            data = data.replace(value, f"<{name}>") if value and isinstance(data, str) else data
        return data

    return Judgement.model_validate(mask(judgement.model_dump())) if secrets else judgement
