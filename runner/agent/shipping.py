"""Python source that puts the modules of `inside` into a sandbox, where this package is not installed."""

from pathlib import Path

# The working directory leaves the path meanwhile, or a repo's own base64.py would be the one imported.
_LOAD = """\
import sys
path, sys.path = sys.path, [folder for folder in sys.path if folder not in ("", "/workspace")]
try:
    for name, source in sources.items():
        sys.modules[name] = type(sys)(name)
        exec(compile(source, "<kernel functions>", "exec"), vars(sys.modules[name]))
finally:
    sys.path = path
"""


def loader(*names: str) -> str:
    folder = Path(__file__).with_name("inside")
    sources = {f"runner_{name}": (folder / f"{name}.py").read_text("utf-8") for name in names}
    return f"exec({_LOAD!r}, {{'sources': {sources!r}}})"


def module(name: str) -> str:
    """An expression for one of them, which leaves no variable behind."""
    return f"__import__('runner_{name}')"
