"""A task's Markdown, split into the sections that mean something, in English or Spanish."""

import re
import textwrap
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from markdown_it import MarkdownIt

_SECTIONS = {
    "goal": "goals?|objectives?|objetivos?",
    "criteria": "(acceptance |success )?criteria|acceptance( criterion)?|definition of done"
    "|criterios?( de (aceptacion|exito))?",
    "examples": "examples?|ejemplos?",
    "properties": "propert(y|ies)|propiedad(es)?",
    "scope": "scope|alcance",
    "stop": "stop(ping)? conditions?|condicion(es)? de parada",
    "rubric": "rubrica?",
}
_SCOPE_LABEL = re.compile(
    r"[*_]*(?:(?P<forbids>(?:must not|mustn.t|may not|do not|don.t|never|cannot) (?:touch|change|edit|modify)"
    r"|no (?:se tocan?|se pueden? tocar|tocar)|out of scope|fuera del? alcance|forbidden|prohibido)"
    r"|(?:may|can)(?: only)? (?:touch|change|edit|modify)(?: only)?|(?:s[oó]lo )?se pueden? tocar"
    r"|allowed|permitido)"
    r"(?:(?P<colon>[*_ ]*(?:[(\[][^()\[\]]*[)\]][*_ ]*)?(?::|$)(?:[*_]{1,2}(?=\s|$))?)|[*_]* )(?P<rest>.*)",
    re.IGNORECASE | re.DOTALL,
)
_LINE = 7
"""The level of a line that, like "Scope:" or "**Scope**", may stand for a heading."""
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


def scope_label(text: str) -> tuple[bool, str] | None:
    """For a line such as "May touch: src/": whether it allows, and what follows the label."""
    label = _SCOPE_LABEL.match(text)
    return (not label["forbids"], label["rest"].strip()) if label else None


def split(markdown: str) -> Sections:
    items: dict[str, list[Item]] = defaultdict(list)
    title, section, depth = "", "other", 0
    for number, (item, level) in enumerate(_items(markdown)):
        if level and (opened := _opens(item.text, level, first=number == 0)):
            (section, rest), depth = opened, level
            items[section] += [Item(rest)] if rest else []
        elif level and level < _LINE and number == 0:
            title = item.text
        elif not item.is_code and (rest_of_rule := _scope_rule(item.text)) is not None:
            if rest_of_rule and section != "scope":
                items[section].append(item)
            elif section != "scope":
                section, depth = "scope", level or _LINE
            items["scope"].append(item)
        elif level and level < _LINE and level <= depth:
            section = "other"
        else:
            items[section].append(item)
    return Sections(title, items)


def _opens(text: str, level: int, *, first: bool) -> tuple[str, str] | None:
    """The section that a heading or a line opens, and what follows its name, as in "Goal: round it"."""
    label, _, rest = re.sub(r"\s[(\[][^()\[\]]*[)\]](?=[*_ ]*(:|$))", "", text, count=1).partition(":")
    name = " ".join(re.findall(r"[^\W\d_]+", plain(label)))
    section = next((section for section, names in _SECTIONS.items() if re.fullmatch(names, name)), None)
    rest = re.sub(r"^[*_]{1,2}(?=\s|$)", "", rest).strip()
    # These are more often prose, or a title, than the start of a section.
    an_aside = level == _LINE and name in ("example", "ejemplo")
    a_sentence = rest and section not in (("goal",) if first else ("goal", "criteria", "scope", "stop"))
    return (section, rest) if section and not (an_aside or a_sentence) else None


def _scope_rule(text: str) -> str | None:
    """What follows "May touch:" or "Must not touch:", which hold under any heading."""
    label = _SCOPE_LABEL.match(text)
    if not label or label["colon"] is None:
        return None
    return label["rest"].strip() if re.search("touch|toca", plain(text[: label.start("colon")])) else None


def _items(markdown: str) -> Iterator[tuple[Item, int | None]]:
    """Each with its level as a heading. List items and code have none."""
    tokens = MarkdownIt("commonmark").disable("inline").parse(markdown.replace("\N{NO-BREAK SPACE}", " "))
    for before, token in zip([None, *tokens], tokens, strict=False):
        text = token.content.strip()
        if token.type == "code_block" and text.startswith(("- ", "* ", "+ ", "•")):  # An indented list.
            yield from ((Item(line), None) for line in _unbulleted(text.split("\n")))
        elif token.type in ("fence", "code_block") and text:
            yield Item(text, is_code=True), None
        elif token.type == "inline" and before and before.type == "heading_open":
            yield Item(text), int(before.tag[1])
        elif token.type == "inline":
            lines = text.split("\n")
            # A list item is one line however it is wrapped, but Markdown also joins to it a label below.
            end = next((n for n, line in enumerate(lines) if n and _is_label(line.strip())), len(lines))
            wrapped = lines[:end] if token.level > 1 else []
            yield from ((Item(line), None) for line in _unbulleted([" ".join(map(str.strip, wrapped))]))
            yield from ((Item(line), _LINE) for line in _unbulleted(lines[len(wrapped) :]))


def _is_label(line: str) -> bool:
    capital = line.lstrip("*_#")[:1].isupper()
    return capital and bool(_opens(line, _LINE, first=False) or _scope_rule(line) is not None)


def _unbulleted(lines: list[str]) -> list[str]:
    return [text for line in lines if (text := _BULLET.sub("", line).strip())]
