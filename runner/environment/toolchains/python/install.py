"""Runs in the sandbox, on Python 3.8 or later and its standard library: `install.py STEP ORDER.json`."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import site
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

BIN = Path(__file__).with_name("bin")
UNREACHABLE = re.compile(r"error sending request|Request failed after|401 Unauthorized|403 Forbidden")
ASK_BACKEND = """
import json, {} as backend
hooks = [getattr(backend, "get_requires_for_build_" + kind, list) for kind in ("wheel", "editable")]
print("\\n" + json.dumps([line for hook in hooks for line in hook()]))
"""


@dataclass(frozen=True)
class Order:
    venv: str
    pin: str | None
    versions: list[str]
    own_image: bool
    installers: list[str]
    """The package managers that the user's own commands run."""
    required: list[str]
    optional: list[str]
    essential: list[str]
    """Tools and build requirements, for when the user's own set-up leaves them out."""
    added: list[str]
    constraints: list[str]
    options: list[str]
    names: list[str]
    """Of the repo's own distributions."""
    backends: dict[str, str]
    """By the folder of each project to install."""
    roots: list[str]


def run(*words: str, cwd: str = ".") -> subprocess.CompletedProcess[str]:
    output = subprocess.PIPE
    done = subprocess.run(
        words, cwd=cwd, stdout=output, stderr=subprocess.STDOUT, text=True, errors="replace"
    )
    print(done.stdout, end="", flush=True)
    return done


def must(*words: str) -> None:
    if run(*words).returncode:
        sys.exit(f"Failed: {shlex.join(words)}")


def works(command: str) -> bool:
    return subprocess.run(command, shell=True, capture_output=True).returncode == 0


def note(text: str) -> None:
    print(f"runner: {text}", flush=True)


def name_of(line: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", line)[0]).lower()


def distributions(*folders: str) -> dict[str, metadata.Distribution]:
    return {name_of(each.metadata["Name"] or ""): each for each in metadata.distributions(path=[*folders])}


class Venv:
    def __init__(self, order: Order) -> None:
        self.order, self.python = order, f"{order.venv}/bin/python"
        self.uv = ("--no-config", "--python", self.python)
        self.accepted: list[str] = []
        self.constraints = order.constraints
        self.unreachable = False

    @property
    def site(self) -> Path:
        return next(Path(self.order.venv).glob("lib/*/site-packages"))

    def environment(self) -> None:
        """An empty virtual environment in which `python`, `pip` and `uv` work."""
        if not works("uv --version"):
            self._fetch_uv()
        if not Path(self.python).exists():
            self._create()
        with (self.site / "_workspace.pth").open("a") as paths:
            paths.writelines(f"{root}\n" for root in self.order.roots)
        for installer in self.order.installers:
            if installer == "pip":
                self._install([] if "pip" in self._of_the_image() else ["pip"])
            elif not shutil.which(installer):
                os.environ.update(UV_TOOL_DIR=str(BIN.with_name("tools")), UV_TOOL_BIN_DIR=str(BIN))
                must("uv", "tool", "install", "--no-config", installer)
        for name in ("pip", "pip3"):
            self._script(name, '#!/bin/sh\nexec uv pip "$@"\n')

    def dependencies(self) -> None:
        image = self._of_the_image()
        required = [line for line in self.order.required if name_of(line) not in image]
        optional = [line for line in self.order.optional if name_of(line) not in image]
        if not (optional and self._install(required + optional)):
            self._require(required)
            self._install_what_fits(optional)

    def finish(self) -> None:
        """What prepare and the checks need, and nothing of the project: it is another commit's next time."""
        self._add_missing(self.order.essential)
        for folder, backend in self.order.backends.items():
            asked = run(self.python, "-c", ASK_BACKEND.format(backend.partition(":")[0]), cwd=folder)
            self._add_missing([] if asked.returncode else json.loads(asked.stdout.splitlines()[-1]))
        self.accepted = []
        self._require(self.order.added)
        folders = [f"file://{folder}" for folder in ("/workspace", *self.order.backends)]
        for name, distribution in distributions(str(self.site)).items():
            origin = json.loads(distribution.read_text("direct_url.json") or "{}")
            if name in self.order.names or origin.get("url") in folders:
                must("uv", "pip", "uninstall", *self.uv, name)
        works(f"{self.python} -I -m compileall -j0 {self.site}")
        if any(self.site.glob("pytest-*")):  # It compiles its plugins again, to rewrite their assertions.
            works(f'cd "$(mktemp -d)" && timeout 60 {self.python} -I -m pytest --collect-only')

    def project(self) -> None:
        for folder in self.order.backends:
            # Without a tag, a version that comes from git would be 0.1.dev, which some code refuses.
            info = Path(folder, "PKG-INFO")
            version = info.is_file() and re.search(r"(?m)^Version: (\S+)", info.read_text(errors="replace"))
            if version and not works("git describe --tags"):
                os.environ.update(SETUPTOOLS_SCM_PRETEND_VERSION=version[1], PDM_BUILD_SCM_VERSION=version[1])
            offline = ("--offline", "--no-deps", "--no-sources", "--no-build-isolation", "--reinstall")
            must("uv", "pip", "install", *self.uv, *offline, "--editable", folder)

    def _fetch_uv(self) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            has_venv = works(f"{sys.executable} -m venv {scratch}")
            python = f"{scratch}/bin/python" if has_venv else sys.executable
            must(python, "-m", "pip", "install", "--target", f"{scratch}/uv", "uv")
            BIN.mkdir(exist_ok=True)
            shutil.copy(f"{scratch}/uv/bin/uv", BIN)

    def _create(self) -> None:
        order, running = self.order, f"{sys.version_info[0]}.{sys.version_info[1]}"
        create = ("uv", "venv", "--no-config", "--no-project", order.venv, "--python")
        if not order.own_image and running not in ([order.pin] if order.pin else order.versions):
            if run(*create, order.pin or order.versions[0]).returncode == 0:
                return
            note(f"Python {order.pin or order.versions[0]} could not be fetched, so {running} stands in.")
        must(*create, sys.executable)
        if order.own_image:
            self._inherit()

    def _inherit(self) -> None:
        """The image's packages and their commands, behind the workspace and whatever is installed here."""
        lines = (f"import site; site.addsitedir({folder!r})\n" for folder in site.getsitepackages())
        (self.site / "zz_image.pth").write_text("".join(lines))
        for entry in (entry for each in metadata.distributions() for entry in each.entry_points):
            if entry.group == "console_scripts":
                module, _, function = entry.value.split("[")[0].replace(" ", "").partition(":")
                main = f"if __name__ == '__main__':\n    sys.exit({module}.{function}())\n"
                self._script(entry.name, f"#!{self.python}\nimport sys, {module}\n{main}")

    def _of_the_image(self) -> dict[str, metadata.Distribution]:
        """An image is used as it is: what it has is not installed again in another version."""
        inherited = self.site / "zz_image.pth"
        return distributions(*re.findall(r"'(.*)'", inherited.read_text() if inherited.exists() else ""))

    def _script(self, name: str, text: str) -> None:
        if not (path := Path(self.python).with_name(name)).exists():
            path.write_text(text)
            path.chmod(0o755)

    def _add_missing(self, lines: list[str]) -> None:
        here = distributions(str(self.site))
        from_index = (name for name in here if not here[name].read_text("direct_url.json"))
        self.accepted = [f"{name}=={here[name].version}" for name in from_index]
        present = {*here, *self._of_the_image(), *self.order.names}
        self._install_what_fits([line for line in lines if name_of(line) not in present])

    def _require(self, lines: list[str]) -> None:
        if not self._install(lines) and not self._install_unpinned(lines):
            sys.exit(f"Failed: uv pip install {shlex.join(lines)}")

    def _install_what_fits(self, lines: list[str]) -> None:
        if self._install(lines) or (len(lines) == 1 and self._install_unpinned(lines)):
            return
        if self.unreachable and not self.order.own_image:  # That may pass, and the gap would stay cached.
            sys.exit(f"Failed: uv pip install {shlex.join(lines)}")
        if self.unreachable or len(lines) == 1:
            note(f"Could not be installed, and left out: {', '.join(lines)}.")
        else:
            self._install_what_fits(lines[: len(lines) // 2])
            self._install_what_fits(lines[len(lines) // 2 :])

    def _install_unpinned(self, lines: list[str]) -> bool:
        if self.unreachable or not self.constraints or not self._install(lines, pinned=False):
            return False
        note(f"The locked versions could not be installed, so others stand in for: {', '.join(lines)}.")
        here = distributions(str(self.site))
        self.constraints = [line for line in self.constraints if name_of(line) not in here]
        return True

    def _install(self, lines: list[str], pinned: bool = True) -> bool:
        """Beside what was accepted before, so that nothing later displaces it."""
        if not lines:
            return True
        indexes = [line.split()[1] for line in self.order.options if line.startswith("--index ")]
        options = [line for line in self.order.options if not line.startswith("--index ")]
        if any(line.startswith(("-i", "--index-url")) for line in options):
            os.environ.pop("UV_DEFAULT_INDEX", None)
        words = [*self.uv, "--no-sources", "--index-strategy=unsafe-first-match"]
        words += [f"--index={url}" for url in (*indexes, *os.environ.get("UV_INDEX", "").split())]
        files = {
            "requirements": [*options, *self.accepted, *lines],
            "constraints": self.constraints if pinned else [],
            "excludes": [] if any(line.startswith("/") for line in lines) else self.order.names,
        }
        with tempfile.TemporaryDirectory() as scratch:
            for option in (option for option in files if files[option]):
                Path(scratch, f"{option}.txt").write_text("\n".join(files[option]))
                words.append(f"--{option}={scratch}/{option}.txt")
            done = run("uv", "pip", "install", *words)
        self.unreachable = bool(UNREACHABLE.search(done.stdout))
        self.accepted += [] if done.returncode else lines
        return not done.returncode


if __name__ == "__main__":
    getattr(Venv(Order(**json.loads(Path(sys.argv[2]).read_text()))), sys.argv[1])()
