"""A task's Markdown, split into the sections that mean something, in English or Spanish."""

import re
import textwrap
import unicodedata
from collections import defaultdict
from dataclasses import dataclass

from markdown_it import MarkdownIt
from markdown_it.token import Token

_SECTIONS = {
    "goal": "goals?|objectives?|objetivos?",
    "criteria": "(acceptance )?criteria|acceptance( criterion)?|criterios?( de aceptacion)?",
    "examples": "examples?|ejemplos?",
    "properties": "propert(y|ies)|propiedad(es)?",
    "scope": "scope|alcance",
    "stop": "stop(ping)? conditions?|condicion(es)? de parada",
    "rubric": "rubrica?",
}
_BULLET = re.compile(r"^\s*([•·–—‣◦]\s*|[-*+]\s+)?(\[[ xX]?\]\s+)?")


@dataclass(frozen=True)
class Item:
    text: str
    is_code: bool = False
    """It is a code block, not a list item or a line."""


@dataclass(frozen=True)
class Sections:
    heading: str
    """The document's own title, if it starts with one."""
    items: dict[str, list[Item]]
    """By section. What stands in none of them is under `other`."""


def plain(text: str) -> str:
    """Without case, accents or emphasis, so that what people type can be compared."""
    letters = (c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return " ".join("".join(letters).casefold().replace("’", "'").replace("*", "").split())


def slug(text: str, most: int) -> str:
    words = re.sub(r"[^a-z0-9]+", " ", plain(text)).strip()
    return (textwrap.wrap(words, most) or ["task"])[0].replace(" ", "-")


def without_remark(text: str) -> str:
    return re.sub(r"\s+(\([^()]*\)|\[[^\[\]]*\])[\s.:]*$", "", " ".join(text.split()))


def split(markdown: str) -> Sections:
    tokens = MarkdownIt("commonmark").disable("inline").parse(markdown)
    items: dict[str, list[Item]] = defaultdict(list)
    heading, section, depth = "", "other", 0
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.type in ("fence", "code_block") and token.content.strip():
            items[section].append(Item(token.content.strip(), is_code=True))
        elif token.type != "inline" or before is None:
            continue
        elif before.type == "heading_open":
            level = int(before.tag[1])
            if named := _section(token.content):
                section, depth = named, level
            elif before is tokens[0]:
                heading = token.content
            elif level > depth or (section == "scope" and token.content.endswith(":")):
                items[section].append(Item(token.content))
            else:
                section = "other"
        else:
            for line in _lines(token):
                if token.level == 1 and (named := _section(line)):  # "**Scope**" or "Scope:" on its own
                    section, depth = named, 6
                else:
                    items[section].append(Item(line))
    return Sections(heading, items)


def _section(heading: str) -> str | None:
    name = without_remark(plain(heading)).strip("_:. 0123456789)")
    return next((section for section, names in _SECTIONS.items() if re.fullmatch(names, name)), None)


def _lines(inline: Token) -> list[str]:
    """A list item is one line however it is wrapped; a paragraph may be a list without bullets."""
    lines = [inline.content.replace("\n", " ")] if inline.level > 1 else inline.content.split("\n")
    return [text for line in lines if (text := _BULLET.sub("", line).strip())]
