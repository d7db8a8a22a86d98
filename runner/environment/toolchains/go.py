"""Go modules."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import platformdirs

from runner.environment.toolchain import Index, Needs, Package, inside, prefixes, recipe
from runner.errors import InputError
from runner.task.contract import Check, Kind
from runner.workspace.tree import Tree
from sandboxes.protocol import DEPENDENCIES, System

MANIFESTS = ("go.mod",)
SUFFIXES = (".go",)
PROGRAMS = ("go",)

_HOME = f"{DEPENDENCIES}/go"
_CHECKS: dict[str, tuple[Kind, str]] = {
    "go-test": ("tests", "go test ./..."),
    "go-vet": ("lint", "go vet ./..."),
    "go-build": ("build", "go build -o /dev/null ./..."),
}
_OLDEST_IMAGE = 21
_INDEX = ("GOPROXY", "GOSUMDB", "GONOSUMDB", "GONOPROXY", "GOPRIVATE")
# Go ships its standard library uncompiled. Only code from outside the repo goes into the kept cache.
_WARM = (
    "go build $(go list -e -deps -test -f '{{.ImportPath}} {{.Dir}}' ./... "
    """| awk 'NF == 2 && $2 !~ "^/workspace" && $1 !~ "^vendor/|[.]test$" {print $1}') testing || true""",
    f"cd {_HOME}/warm && go test && go vet",
)
_WARM_MODULE = {
    f"{_HOME}/warm/go.mod": b"module warm\n",
    f"{_HOME}/warm/warm_test.go": b'package warm\n\nimport "testing"\n\nfunc Test(*testing.T) {}\n',
}


def packages(tree: Tree, folders: Sequence[str], needs: Needs) -> list[Package]:
    if needs.packages:
        raise InputError("Go takes its dependencies from go.mod alone, so none can be added.")
    return [_package(tree, folder) for folder in folders]


def _package(tree: Tree, folder: str) -> Package:
    manifest = inside(folder, "go.mod")
    origin = manifest if manifest in tree else "its source files"
    lines = (line.partition("//")[0].strip() for line in tree.text(manifest).splitlines())
    required = "\n".join(line for line in lines if line and not line.startswith(("module ", "go ")))
    sums = inside(folder, "go.sum")
    declared = {manifest: required, sums: " ".join(tree.text(sums).split())}
    has_module = "[ -f go.mod ] || go mod init workspace"
    download = "[ -d vendor ] || go mod download"
    return Package(
        folder=folder,
        origin=origin,
        checks=tuple(
            Check(name=name, kind=kind, command=command, folder=folder, origin=origin)
            for name, (kind, command) in _CHECKS.items()
        ),
        dependencies={path: text for path, text in declared.items() if text},
        setup=(has_module, download, *_WARM),
        scripts=_WARM_MODULE,
        link=() if manifest in tree else (has_module,),
        env={
            "GOPATH": _HOME,
            "GOCACHE": f"{_HOME}/cache",
            "GOFLAGS": "-modcacherw -buildvcs=false",
        },
        offline_env={"GOPROXY": "off"},
        path=(f"{_HOME}/bin",),
    )


def system(tree: Tree, packages: Sequence[Package]) -> System:
    manifests = "\n".join(tree.text(inside(package.folder, "go.mod")) for package in packages)
    minors = re.findall(r"^(?:go |toolchain go)1\.(\d{1,3})", manifests, re.MULTILINE)
    version = f"1.{max(_OLDEST_IMAGE, *map(int, minors))}" if minors else "1"
    return System(base=f"golang:{version}", debian="trixie", recipes=(recipe("go"),), prefixes=prefixes("go"))


def index() -> Index:
    path = Path(os.environ.get("GOENV") or platformdirs.user_config_path("go") / "env")
    written = (
        re.findall(r"^(\w+)=(.*)", path.read_text(errors="replace"), re.MULTILINE) if path.is_file() else []
    )
    return Index({name: value for name, value in (*written, *os.environ.items()) if name in _INDEX})
