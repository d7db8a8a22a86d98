"""Self-contained HTML pages. Whatever a template prints is escaped, and no page may run a script."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from runner.review import text

_TEMPLATES = Path(__file__).parent / "templates"


def render(template: Path, **values: Any) -> str:
    """The template may extend `page.html`, which brings the styles and the macros' classes."""
    environment = Environment(
        loader=FileSystemLoader([template.parent, _TEMPLATES]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "money": text.money,
        "duration": text.duration,
        "counted": text.count,
        "prose": prose,
    }
    return text.printable(environment.get_template(template.name).render(values))


def prose(words: str) -> Markup:
    """With what is between backticks set as code."""

    def pieces() -> Iterator[str]:
        for number, piece in enumerate(words.split("`")):
            yield Markup("<code>{}</code>").format(piece) if number % 2 else piece

    return Markup().join([words] if words.count("`") % 2 or "``" in words else pieces())
