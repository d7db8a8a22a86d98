"""Runs in the sandbox, on any Python from 3.8 and with the standard library only: `install.py STEP ORDER`."""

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
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

HERE = Path(__file__).parent
UNREACHABLE = re.compile(r"error sending request|Request failed after")
ASK_BACKEND = """
import importlib, json, re, sys
text = open("pyproject.toml", "rb").read().decode() if __import__("os").path.exists("pyproject.toml") else ""
named = re.search(r'''(?m)^build-backend\\s*=\\s*["']([\\w.]+)''', text)
backend = importlib.import_module(named[1] if named else "setuptools.build_meta")
asked = [getattr(backend, "get_requires_for_build_" + kind, list)() for kind in ("wheel", "editable")]
print("\\n" + json.dumps(asked[0] + asked[1]))
"""


def run(*words: str | Path, cwd: str = ".") -> subprocess.CompletedProcess[str]:
    done = subprocess.run(
        words, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    )
    print(done.stdout, end="", flush=True)
    return done


def note(text: str) -> None:
    print(f"runner: {text}", flush=True)


def name_of(line: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", line)[0]).lower()


class Installer:
    def __init__(self, path: str) -> None:
        self.order = json.loads(Path(path).read_text())
        self.venv = Path(self.order["venv"])
        self.python = self.venv / "bin/python"
        self.accepted: list[str] = []
        self.constraints: list[str] = self.order["constraints"]
        self.log = ""

    @property
    def site(self) -> Path:
        return next(self.venv.glob("lib/*/site-packages"))

    def environment(self) -> None:
        """An empty virtual environment in which `python`, `pip` and `uv` work."""
        self._get_uv()
        if not self.python.exists():
            self._make_venv()
        with (self.site / "_workspace.pth").open("a") as paths:
            paths.writelines(f"{root}\n" for root in self.order["roots"])
        if not (self.order["own_setup"] and self._install(["pip"])):
            self._script("pip", '#!/bin/sh\nexec uv pip "$@"\n')
            self._script("pip3", '#!/bin/sh\nexec uv pip "$@"\n')

    def dependencies(self) -> None:
        required = self._missing(self.order["required"])
        optional = self._missing([*self.order["build"], *self.order["optional"]])
        if self._install(required + optional):
            return
        if not self._install(required):
            pins, self.constraints = self.constraints, []
            if not pins or UNREACHABLE.search(self.log) or not self._install(required):
                sys.exit(1)
            note("The pinned versions could not be installed, so the declared ranges were used.")
        self._install_what_fits(optional)

    def finish(self) -> None:
        """What prepare will need, and nothing of the project: another commit's copy would stand in for it."""
        self.accepted = [] if self.order["own_setup"] else self._installed_pins()
        if self.order["own_setup"]:
            self._install_what_fits(self._missing(self.order["build"]))
        for folder in self.order["folders"]:
            asked = run(self.python, "-c", ASK_BACKEND, cwd=folder)
            if asked.returncode == 0:
                self._install_what_fits(self._missing(json.loads(asked.stdout.splitlines()[-1])))
        self.accepted = []
        if not self._install(self.order["added"]):
            sys.exit(1)
        own = [
            each.metadata["Name"]
            for each in metadata.distributions(path=[str(self.site)])
            if self._is_own(each)
        ]
        if own and run("uv", "pip", "uninstall", "--no-config", "--python", self.python, *own).returncode:
            sys.exit(1)
        subprocess.run([self.python, "-m", "compileall", "-qq", "-j0", self.site], capture_output=True)

    def project(self) -> None:
        for folder in self.order["folders"]:
            self._version_from_sdist(Path(folder))
            options: list[str | Path] = [
                "--no-config",
                "--offline",
                "--no-deps",
                "--no-build-isolation",
                "--python",
                self.python,
            ]
            if run("uv", "pip", "install", *options, "--reinstall", "--editable", folder).returncode:
                sys.exit(1)

    def _get_uv(self) -> None:
        if subprocess.run("uv --version", shell=True, capture_output=True).returncode == 0:
            return
        with tempfile.TemporaryDirectory() as scratch:
            venv = run(sys.executable, "-m", "venv", scratch).returncode == 0
            pip = [f"{scratch}/bin/python" if venv else sys.executable, "-m", "pip"]
            if run(*pip, "install", "--target", f"{scratch}/uv", "uv").returncode:
                sys.exit("uv is needed to install Python dependencies, and pip could not fetch it.")
            (HERE / "bin").mkdir(exist_ok=True)
            shutil.copy(f"{scratch}/uv/bin/uv", HERE / "bin")

    def _make_venv(self) -> None:
        pin, versions = self.order["pin"], self.order["versions"]
        running = f"{sys.version_info[0]}.{sys.version_info[1]}"
        fits = self.order["own_image"] or running == pin or (not pin and running in versions)
        choices = [] if fits else [pin or versions[0]]
        for choice in (*choices, sys.executable):
            if choice == sys.executable and not fits:
                note(f"Python {choices[0]} could not be fetched, so {running} is used.")
            if (
                run("uv", "venv", "--no-config", "--no-project", "--python", choice, self.venv).returncode
                == 0
            ):
                break
        else:
            sys.exit(1)
        if self.order["own_image"]:
            self._inherit()

    def _inherit(self) -> None:
        """The image's packages and their commands, behind the workspace and whatever is installed here."""
        lines = (f"import site; site.addsitedir({folder!r})\n" for folder in site.getsitepackages())
        (self.site / "zz_image.pth").write_text("".join(lines))
        for entry in (entry for each in metadata.distributions() for entry in each.entry_points):
            if entry.group == "console_scripts" and not entry.name.startswith("pip"):
                module, _, function = entry.value.split("[")[0].replace(" ", "").partition(":")
                call = f"import sys, {module}\nsys.exit({module}.{function}())\n"
                self._script(
                    entry.name,
                    f"#!{self.python}\nif __name__ == '__main__':\n" + re.sub("(?m)^(?=.)", "    ", call),
                )

    def _script(self, name: str, text: str) -> None:
        if not (path := self.venv / "bin" / name).exists():
            path.write_text(text)
            path.chmod(0o755)

    def _missing(self, lines: Sequence[str]) -> list[str]:
        """An image is used as it is: what it has is not installed again in another version."""
        inherited = self.site / "zz_image.pth"
        folders = re.findall(r"'(.*)'", inherited.read_text()) if inherited.exists() else []
        present = {name_of(each.metadata["Name"] or "?") for each in metadata.distributions(path=folders)}
        return [line for line in lines if name_of(line) not in present]

    def _installed_pins(self) -> list[str]:
        found = metadata.distributions(path=[str(self.site)])
        return [
            f"{each.metadata['Name']}=={each.version}"
            for each in found
            if not each.read_text("direct_url.json")
        ]

    def _is_own(self, distribution: metadata.Distribution) -> bool:
        origin = json.loads(distribution.read_text("direct_url.json") or "{}")
        folders = [f"file://{folder}" for folder in ("/workspace", *self.order["folders"])]
        return origin.get("url") in folders or name_of(distribution.metadata["Name"]) in self.order["names"]

    def _install(self, lines: Sequence[str]) -> bool:
        """Beside what was accepted before, so that nothing later displaces it."""
        if not lines:
            return True
        print(f"$ uv pip install {shlex.join(lines)}"[:400], flush=True)
        indexes = [line for line in self.order["options"] if line.startswith("--index ")]
        options = [line for line in self.order["options"] if line not in indexes]
        files = {
            "--requirements": [*options, *self.accepted, *lines],
            "--constraints": self.constraints,
            "--excludes": [] if any(line.startswith("/") for line in lines) else self.order["names"],
        }
        words = [
            "--no-config",
            "--no-sources",
            "--python",
            str(self.python),
            "--index-strategy=unsafe-first-match",
        ]
        words += [word for line in indexes for word in line.split(" ", 1)]
        with tempfile.TemporaryDirectory() as scratch:
            for option, content in files.items():
                if content:
                    (path := Path(scratch, f"{option[2:]}.txt")).write_text("\n".join(content))
                    words += [option, str(path)]
            done = run("uv", "pip", "install", *words)
        self.log = done.stdout
        self.accepted += lines if done.returncode == 0 else []
        return done.returncode == 0

    def _install_what_fits(self, lines: Sequence[str]) -> None:
        if self._install(lines):
            return
        if UNREACHABLE.search(self.log):
            # That may pass, and the gap would stay in the cache. An image may be meant to work offline.
            if not (self.order["own_image"] or self.order["own_setup"]):
                sys.exit(1)
            note(f"The index cannot be reached, so these are left out: {', '.join(lines)}.")
        elif len(lines) == 1:
            note(f"{lines[0]} cannot be installed beside the other dependencies, and is left out.")
        else:
            self._install_what_fits(lines[: len(lines) // 2])
            self._install_what_fits(lines[len(lines) // 2 :])

    def _version_from_sdist(self, folder: Path) -> None:
        """Without a tag, a version that comes from git would be 0.1.dev, which some code refuses."""
        info = (folder / "PKG-INFO").read_text(errors="replace") if (folder / "PKG-INFO").is_file() else ""
        version = re.search(r"(?m)^Version: (\S+)", info)
        if version and subprocess.run("git describe --tags", shell=True, capture_output=True).returncode:
            os.environ.update(SETUPTOOLS_SCM_PRETEND_VERSION=version[1], PDM_BUILD_SCM_VERSION=version[1])


if __name__ == "__main__":
    getattr(Installer(sys.argv[2]), sys.argv[1])()
