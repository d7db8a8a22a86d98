"""What the repo has written down for agents: AGENTS.md or CLAUDE.md, and Agent Skills."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from runner.agent.output import cut
from runner.agent.prompt import listing, paragraphs, section
from runner.environment.toolchains.tables import yaml_table
from runner.workspace.tree import LINK, Tree

_NOTES = ("agents.md", "claude.md", ".claude/claude.md")
_SKILL = re.compile(r"(?:\.agents/|\.claude/|\.github/|)skills/[^/]+/(?i:SKILL\.md)")
_FRONT_MATTER = re.compile(r"---[ \t]*\r?\n(.*?)^---[ \t]*\r?$", re.DOTALL | re.MULTILINE)
_MAX_NAME, _MAX_DESCRIPTION, _MAX_COMPATIBILITY, _MAX_LINES = 64, 1024, 500, 500


@dataclass(frozen=True)
class Skill:
    path: str
    name: str
    description: str
    """Empty when the skill cannot be offered."""
    faults: tuple[str, ...]


def find_skills(tree: Tree) -> list[Skill]:
    return [_skill(tree, path) for path in tree.files if _SKILL.fullmatch(path)]


def guidance_text(tree: Tree, skills: list[Skill], room: int) -> str:
    """`room` is the most characters for the notes, and again for the skills."""
    spelled = {path.lower(): path for path in tree.files if path.lower() in _NOTES}
    name = next((spelled[name] for name in _NOTES if name in spelled), None)
    notes = cut(_text(tree, name).strip(), room, f"the rest is in {name}") if name else ""
    nested = [path for path in tree.files if path.endswith(("/AGENTS.md", "/CLAUDE.md")) and path != name]
    offered = {s.name: f"{s.name} ({s.path}): {s.description}" for s in skills if s.description}
    return paragraphs(
        _layout(tree),
        notes and f'<repository_notes file="{name}">\n{notes}\n</repository_notes>',
        f"Some folders have notes of their own: {listing(nested, 20)}" if nested else "",
        cut(section("Skills. Read one's file when its description fits your work", offered.values()), room),
    )


def _layout(tree: Tree) -> str:
    """It saves the turn that would be spent on looking around."""
    tops = Counter("".join(path.partition("/")[:2]) for path in tree.files)
    names = [f"{top} ({count})" if top.endswith("/") else top for top, count in tops.items()]
    names.sort(key=lambda name: ("/" not in name, name.startswith(".")))
    return f"In /workspace, with each folder's count of files: {listing(names) or 'nothing yet'}"


def _text(tree: Tree, path: str) -> str:
    """A link, as AGENTS.md often is, stands for its target in the same tree."""
    if tree.files[path].mode == LINK:
        path = _beside(path, tree.text(path))
    return tree.text(path)


def _beside(path: str, target: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), target))


def _skill(tree: Tree, path: str) -> Skill:
    text, folder = _text(tree, path), path.split("/")[-2]
    header = _FRONT_MATTER.match(text[:20_000])
    if not (fields := yaml_table(header[1]) if header else None):
        return Skill(path, folder, "", ("it has no valid front matter, so it is left out",))
    name, description, compatibility = (
        " ".join(value.split()) if isinstance(value := fields.get(key), str) else ""
        for key in ("name", "description", "compatibility")
    )
    well_formed = len(name) <= _MAX_NAME and name == name.lower() and all(map(str.isalnum, name.split("-")))
    rules = {
        f"its name must be up to {_MAX_NAME} lower-case letters, digits and single hyphens": well_formed,
        "its name differs from its folder's": name == folder,
        "it has no description, so it is left out": description,
        f"its description is over {_MAX_DESCRIPTION} characters": len(description) <= _MAX_DESCRIPTION,
        f"its compatibility is over {_MAX_COMPATIBILITY} characters": len(compatibility)
        <= _MAX_COMPATIBILITY,
        f"it is over {_MAX_LINES} lines long": len(text.splitlines()) <= _MAX_LINES,
    }
    faults = (*(fault for fault, holds in rules.items() if not holds), *_nested_references(tree, path))
    return Skill(path, name if well_formed else folder, description[:_MAX_DESCRIPTION], faults)


def _nested_references(tree: Tree, path: str) -> Iterator[str]:
    direct = _references(tree, path, path)
    for reference in sorted(direct):
        if deeper := _references(tree, reference, path) - direct - {path}:
            yield f"its references nest more than one level: {reference} leads on to {min(deeper)}"


def _references(tree: Tree, path: str, skill: str) -> set[str]:
    """The skill's own Markdown files that this one names."""
    named = {word.rstrip(".") for word in re.findall(r"[\w./-]+", tree.text(path)) if ".md" in word}
    found = {_beside(start, name) for name in named for start in (path, skill)}
    return {file for file in found if file in tree and file.startswith(posixpath.dirname(skill) + "/")}
