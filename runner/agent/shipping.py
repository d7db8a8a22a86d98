"""Python source that puts the modules of `inside` into a sandbox, where this package is not installed."""

from pathlib import Path

from sandboxes.protocol import Sandbox

FUNCTIONS = ("files", "functions")

# The working directory leaves the path meanwhile, or a repo's own base64.py would be the one imported.
_LOAD = """\
import sys
path, sys.path = sys.path, [folder for folder in sys.path if folder not in ("", "/workspace")]
try:
    for name, source in sources.items():
        if name not in sys.modules:
            module = type(sys)(name)
            exec(compile(source, "<kernel functions>", "exec"), vars(module))
            sys.modules[name] = module
finally:
    sys.path = path
"""


def warm_up(sandbox: Sandbox) -> None:
    """Start the agent's Python early, while the host is still importing the model's library."""
    sandbox.python(loader(*FUNCTIONS), timeout=60)


def loader(*names: str) -> str:
    folder = Path(__file__).with_name("inside")
    sources = {f"runner_{name}": (folder / f"{name}.py").read_text("utf-8") for name in names}
    return f"exec({_LOAD!r}, {{'sources': {sources!r}}})"


def module(name: str) -> str:
    """An expression for one of them, which leaves no variable behind."""
    return f"__import__('runner_{name}')"
