"""A package's checks, from its scripts: one for each tool, and none that watches, fixes or goes online."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from runner.environment.toolchains.javascript.manifest import Manifest
from runner.environment.toolchains.javascript.runtime import lowest_major
from runner.environment.toolchains.javascript.scripts import Step, steps
from runner.task.contract import Check, Kind

Role = Literal["tests", "types", "lint", "members", "left out", "other"]
_ROLES: dict[Role, str] = {
    "members": r"(turbo|lerna|nx|wsrun) |yarn workspaces? "
    r"|(npm|pnpm) (.* )?(-r|--recursive|--filter|-F|-ws?|--workspaces?)\b",
    "left out": r"(aud|snyk|nsp|karma|cypress|playwright|wdio|zuul|airtap|testling)\b"
    r"|(npx .*)?(npm|pnpm|yarn)(@\S+)? (npm )?(audit|outdated|install|ci)\b"
    r"|(nyc|c8|istanbul) (report|check-coverage)|(.*\| *(\S*/)?)?(coveralls|codecov)",
    "tests": r"(vitest|jest|_?mocha|ts-mocha|tape|tap|ava|jasmine|uvu|borp|lab|blue-tape)( |$)"
    r"|\S+-scripts test|(node|tsx|ts-node) (.* )?"
    r"(--test( |$)|(\S*/)?(tests?|spec)\b|\S*[./](test|spec)\.|\S*node_modules\S*(jest|mocha|vitest))",
    "types": r"(tsc|vue-tsc|tsgo) .*--noEmit|(tsd|tstyche|svelte-check)( |$)",
    "lint": r"(eslint|(semi|ts-)?standard|xo|jshint|tslint|oxlint|stylelint)( |$)"
    r"|(biome|next|gts) (lint|check|ci)|prettier .*(--check|-c|-l|--list-different)\b",
}
_TYPE_SCRIPT = re.compile(
    r"((test|lint|check)[:-])?(type-?check|types|check-?types|typescript|tsc)([:-]check)?|check:type"
)
_LINT_SCRIPT = re.compile(r"(pre|post)?((test|check)[:-])?lint\b")
_CHANGES_FILES = re.compile(r"--(fix|fix-type=.*|write|apply(-unsafe)?|cache)")
_UNFIT_FOR_TESTS = re.compile(
    r"--(watch(All)?|update(-?[sS]napshots?)?|test-update-snapshots|bail|coverage(\.enabled)?|collectCoverage|100"
    r"|check-coverage|cov|experimental-test-coverage|test-coverage-\S+|inspect\S*)(=.*)?|-[wb]"
)
_ONLY_SHELL = ("echo", "exit", "true")
_ESLINT_CONFIGS = [
    *(f"eslint.config.{suffix}" for suffix in ("js", "mjs", "cjs", "ts", "mts")),
    *(f".eslintrc{suffix}" for suffix in ("", ".js", ".cjs", ".json", ".yml", ".yaml")),
]


@dataclass(frozen=True)
class Found:
    checks: tuple[Check, ...]
    not_run: tuple[str, ...]


def find_checks(package: Manifest, installed: Mapping[str, str], *, has_members: bool) -> Found:
    """`installed` is what the package and its workspace's root require."""
    scripts = package.strings("scripts")
    chain = steps(scripts, next((name for name in ("test", "test:unit", "unit") if name in scripts), "test"))
    checkers = [name for name in scripts if name in ("lint", "check:lint") or _TYPE_SCRIPT.fullmatch(name)]
    every = [*chain, *(step for name in checkers for step in steps(scripts, name))]
    found = [*_tests(chain, package, installed), *_checkers(every, package)]
    kinds = {kind for kind, _, _ in found}
    if (
        "types" not in kinds
        and "typescript" in installed
        and package.has("tsconfig.json")
        and not has_members
    ):
        builds = '"references"' in package.text("tsconfig.json")
        found.append(
            ("types", "tsc", _checker(Step(("tsc", "--build") if builds else ("tsc",), ()), package))
        )
    if "lint" not in kinds and "eslint" in installed and package.has(*_ESLINT_CONFIGS):
        found.append(("lint", "eslint", "eslint ."))
    if build := build_command(package, "build"):
        found.append(("build", "build", build))
    not_run = [f"`{step.line}` in {package.path}" for step in every if _role(step) == "left out"]
    if any(re.search("check-coverage|--100", " ".join((*step.coverage, *step.words))) for step in chain):
        not_run.append(f"the coverage thresholds in {package.path}")
    return Found(tuple(_named(found, package)), tuple(dict.fromkeys(not_run)))


def build_command(package: Manifest, script: str) -> str:
    every = steps(package.strings("scripts"), script)
    wanted = [step for step in every if _role(step) in ("other", "types") and step.program != "husky"]
    return " && ".join(_alone(_unwatched(step)) for step in wanted)


def _role(step: Step) -> Role:
    role = next((role for role, pattern in _ROLES.items() if re.match(pattern, step.line + step.pipe)), None)
    if step.program in ("tsc", "vue-tsc") and any(map(_TYPE_SCRIPT.fullmatch, step.scripts)):
        return role or "types"
    return role or ("lint" if any(map(_LINT_SCRIPT.match, step.scripts)) else "other")


def _tests(
    chain: Sequence[Step], package: Manifest, installed: Mapping[str, str]
) -> Iterator[tuple[Kind, str, str]]:
    chain = [step for step in chain if step.program not in _ONLY_SHELL and "posttest" not in step.scripts]
    runners = [at for at, step in enumerate(chain) if _role(step) == "tests"]
    others = {at: _alone(_unwatched(step)) for at, step in enumerate(chain) if _role(step) == "other"}
    for at in runners:
        # What comes before may build what the tests need. If it fails, they still say what is broken.
        before = "".join(f"{command}; " for earlier, command in others.items() if earlier < at)
        name = "node:test" if "--test" in chain[at].words else chain[at].program.lstrip("_")
        yield "tests", name, before + _runner(chain[at], package, installed)
    build = build_command(package, "build")
    first = [command for at, command in others.items() if at < max(runners, default=-1)]
    if any(command not in build for command in first):
        yield "build", "pretest", " && ".join(first)
    after = [command for at, command in others.items() if at > max(runners, default=-1)]
    if after and not any(_role(step) == "members" for step in chain):
        # It runs apart from the runners, which may be what builds the files that it reads.
        builds = (first or [build]) if runners else []
        yield (
            "tests",
            "test",
            "".join(f"{it}; " for it in builds if it and it not in after) + " && ".join(after),
        )


def _runner(step: Step, package: Manifest, installed: Mapping[str, str]) -> str:
    program, *words = _without(step, _UNFIT_FOR_TESTS).words
    if step.program in ("vitest", "jest"):
        words = [word for word in words if word not in ("-u", "--ui", "run", "watch", "dev", "--run")]
        vitest = step.program == "vitest"
        words = (
            ["run", *words, "--coverage.enabled=false"] if vitest else [*words, "--ci", "--coverage=false"]
        )
    elif step.program == "ava":
        words = [word for word in words if word != "-u"]
    elif step.program == "tap" and (version := lowest_major(installed.get("tap", "")) or 0) >= 14:
        words += ["--disable-coverage", "--allow-empty-coverage"] if version >= 18 else ["--no-coverage"]
    # nyc is often what loads the compiler.
    settings = (
        *step.coverage,
        str(package.fields.get("nyc")),
        package.text(".nycrc"),
        package.text(".nycrc.json"),
    )
    loads = step.coverage[:1] == ("nyc",) and re.search("require|extends", " ".join(settings))
    wrapper = [word for word in step.coverage if word != "--check-coverage"] + ["--check-coverage=false"]
    return replace(step, words=(*(wrapper if loads else ()), program, *words), pipe="").command


def _checkers(every: Sequence[Step], package: Manifest) -> Iterator[tuple[Kind, str, str]]:
    for step in every:
        role = _role(step)
        formats = step.program == "prettier" and not re.match(_ROLES["lint"], step.line)
        if (role == "types" or role == "lint") and not formats and step.program not in _ONLY_SHELL:
            yield role, step.program, _checker(step, package)


def _checker(step: Step, package: Manifest) -> str:
    words = _without(_unwatched(step), _CHANGES_FILES).words
    may_emit = {"--noEmit", "-b", "--build"} & set(words) or "emitDeclarationOnly" in package.text(
        "tsconfig.json"
    )
    if step.program in ("tsc", "vue-tsc") and not may_emit:
        words += ("--noEmit",)
    if step.program.endswith("standard") and "--verbose" not in words:
        words += ("--verbose",)
    known = any(re.match(_ROLES[role], step.line) for role in ("types", "lint"))
    return replace(step, words=words, pipe="" if known else step.pipe).command


def _without(step: Step, flags: re.Pattern[str]) -> Step:
    """Without these flags, and a number or boolean that follows one."""
    previous = ("", *step.words)
    kept = (
        word
        for before, word in zip(previous, step.words, strict=False)
        if not flags.fullmatch(word)
        and not (flags.fullmatch(before) and re.fullmatch(r"\d+%?|true|false", word))
    )
    return replace(step, words=tuple(kept))


def _unwatched(step: Step) -> Step:
    return _without(step, re.compile("--watch"))


def _alone(step: Step) -> str:
    """So that its `cd` or `||` doesn't reach the next command."""
    return f"({step.command})" if step.context or "||" in step.pipe else step.command


def _named(found: Sequence[tuple[Kind, str, str]], package: Manifest) -> Iterator[Check]:
    seen: Counter[str] = Counter()
    for kind, tool, command in dict.fromkeys(found):
        seen[tool] += 1
        name = tool if seen[tool] == 1 else f"{tool}-{seen[tool]}"
        yield Check(name=name, kind=kind, command=command, folder=package.folder, origin=package.path)
