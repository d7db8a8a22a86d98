"""Runs as every Python of a check starts, and waits for a tool to be imported."""

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

VARIABLE = "RUNNER_PROBE"
"""Names the probe's folder. It is taken away while tests run, so that runs nested in them go unreported."""
FOLDER: str = globals().get("FOLDER", "")
"""Set by `sitecustomize`."""
WORKSPACE = "/workspace/"
PLUGIN = __package__ + ".pytest_plugin"
_TEST_TOOLS = {"pytest", "_pytest", "unittest", "coverage"}
_STATIC_TOOLS = {"mypy", "flake8", "ruff", "pyright", "basedpyright"}


def in_repo(path: object) -> "str | None":
    """From the repo's root, or None for a file that is not the repo's."""
    full = os.path.abspath(str(path))
    ours = path and full.startswith(WORKSPACE) and "/site-packages/" not in full and "/<" not in full
    return full[len(WORKSPACE) :] if ours else None


def append(name: str, data: bytes, calls=(os.open, os.write, os.close)) -> None:  # type: ignore[no-untyped-def]
    """The calls are bound early, because tests replace them."""
    open_file, write, close = calls
    descriptor = open_file(FOLDER + "/" + name, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
    try:
        write(descriptor, data)
    finally:
        close(descriptor)


def offer_plugin() -> None:
    os.environ[VARIABLE] = FOLDER
    os.environ["PYTEST_PLUGINS"] = ",".join(filter(None, [os.environ.get("PYTEST_PLUGINS"), PLUGIN]))


def _note_source(event: str, arguments: "tuple[object, ...]") -> None:
    path = in_repo(arguments[0]) if event == "open" and str(arguments[0]).endswith((".py", ".pyi")) else None
    if path:
        append("opened", os.fsencode(path) + b"\0")


class Importer:
    """Loads the rest of the probe when a tool needs it. It also finds the installed tool where
    `python -m tool` would take a file of the repo for it."""

    static = launched = False

    def find_spec(self, name: str, path: object = None, target: object = None) -> "ModuleSpec | None":
        program = getattr(sys, "argv", [""])[0]
        if name.startswith(__package__ + "."):
            return ModuleSpec(name, self)  # type: ignore[arg-type]
        if name == "_pytest.config" and VARIABLE in os.environ:
            offer_plugin()
        elif name == "unittest.main" and VARIABLE in os.environ:  # The last module that `unittest` imports.
            from .unittest_hooks import install

            install()
        elif name in _STATIC_TOOLS and (program == "-m" or os.path.basename(program) == name):
            if name == "flake8" and not self.static and hasattr(sys, "addaudithook"):
                sys.addaudithook(_note_source)
            self.static = True
        self.launched = self.launched or (program == "-m" and name in _TEST_TOOLS)
        if path is None and (self.static or (self.launched and name in _TEST_TOOLS)):
            installed = PathFinder.find_spec(name, [p for p in sys.path if not in_repo((p or ".") + "/x")])
            return installed if installed and installed.origin not in (None, "namespace") else None
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        with open(f"{FOLDER}/probe/{module.__name__.partition('.')[2]}.py", "rb") as file:
            exec(compile(file.read(), "<probe>", "exec"), vars(module))


def start() -> None:
    if VARIABLE in os.environ:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), Importer())


def customize() -> None:
    """Run the `sitecustomize` that ours hides."""
    hidden = PathFinder.find_spec("sitecustomize", [path for path in sys.path if path != FOLDER])
    if hidden and hidden.loader:
        from importlib.util import module_from_spec

        sys.modules["sitecustomize"] = module = module_from_spec(hidden)
        hidden.loader.exec_module(module)
