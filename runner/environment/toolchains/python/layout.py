"""Where a package's code is, and which of its files decide what installing it writes."""

import re
from collections.abc import Iterable

from runner.environment.folders import below
from runner.environment.toolchains.python.project import Project
from runner.environment.toolchains.python.source import is_test_file
from runner.environment.toolchains.tables import dig, strings, table, tables
from runner.workspace.tree import Entry, Tree

_TESTS_OR_DOCS = re.compile(r"(?:tests?|testing|docs?|examples?|bench\w*|\.[^/]*)/")
_NOT_CODE = re.compile(r"(?:tests?|testing|docs?|examples?|scripts?|tools|bench\w*|\.[^/]*)/")
_NOT_MODULES = ("setup.py", "conftest.py", "noxfile.py", "tasks.py", "manage.py", "versioneer.py")
_NATIVE = (".c", ".cc", ".cpp", ".cxx", ".pyx", ".rs", ".f90")
_PLAIN_BACKENDS = ("setuptools.", "hatchling.", "flit_", "poetry.", "pdm.", "uv_build")
_MANIFEST = re.compile(
    r"pyproject\.toml|setup\.(?:py|cfg)|hatch\.toml|MANIFEST\.in|PKG-INFO|(?i:readme|licen|copying).*"
)
_VERSION_FILE = re.compile(r"(?i)(?:^|/)_*(?:version|about|meta(?:data)?|pkginfo|release)_*(?:\.\w+)?$")
_VERSION = re.compile(r"(?im)^\w*version\w*\b.*")
_FROM_GIT = re.compile(r"scm|vcs|version(?:eer|ingit|ing)|\bpbr\b|git.describe")
_COPIES = re.compile(
    r"cmdclass|ext.modules|script-files|force-include|(?:shared|external)-(?:data|scripts)|data.files"
)
_SIDE_EFFECTS = re.compile(r"\bscripts\W*[=:]|cffi_modules|subprocess|os\.system|\.write|shutil\.copy")


def import_roots(project: Project) -> list[str]:
    """The folders that its modules are imported from, relative to it."""
    tool = table(project.pyproject, "tool")
    named = [
        *strings(tool, "setuptools", "package-dir", ""),
        *strings(tool, "setuptools", "packages", "find", "where"),
        *strings(project.script, "package_dir", ""),
        *(str(entry["from"]) for entry in tables(tool, "poetry", "packages") if "from" in entry),
    ]
    has_src = any(path.startswith("src/") and path.endswith(".py") for path in project.files)
    return list(dict.fromkeys(named)) or (["src"] if has_src and "src/__init__.py" not in project else ["."])


def modules(project: Project) -> list[str]:
    """Its own code: the folders and files to give a tool that wants to be told."""
    if (roots := import_roots(project)) != ["."]:
        return roots
    code = [path for path in project.files if path.endswith(".py") and not _NOT_CODE.match(path)]
    packages = [path.partition("/")[0] for path in code if re.fullmatch(r"\w+/__init__\.py", path)]
    loose = (path.partition("/")[0] for path in code if path not in _NOT_MODULES and not is_test_file(path))
    return packages or [name for name in dict.fromkeys(loose) if name.removesuffix(".py").isidentifier()]


def native(project: Project) -> bool:
    return any(path.endswith(_NATIVE) and not _TESTS_OR_DOCS.match(path) for path in project.files)


def built_from(folder: str, tree: Tree, base: str) -> object:
    """All that an editable install's output can depend on."""
    project = Project(tree, folder)
    settings = "\n".join(map(project.text, ("pyproject.toml", "hatch.toml", "setup.cfg", "setup.py")))
    files = [path for path in project.files if not _TESTS_OR_DOCS.match(path) or path in settings]

    def entries(paths: Iterable[str]) -> dict[str, Entry]:
        return {path: tree.files[project.path(path)] for path in paths}

    if _derives_files(project, settings):
        return base, entries(files)
    code = [path for path in files if path.endswith(".py") and not _NOT_CODE.match(path)]
    within_roots = (path for root in import_roots(project) for path in below(root, code))
    top_level = sorted({path.partition("/")[0] for path in within_roots if not is_test_file(path)})
    # A version is often read from a module, whose other lines do not matter.
    holders = (
        path for path in code if path in settings or path.count("/") < 2 or path.endswith("__init__.py")
    )
    return (
        base if _FROM_GIT.search(settings) else None,
        entries(path for path in files if _MANIFEST.fullmatch(path) or _VERSION_FILE.search(path)),
        top_level,
        [line for path in sorted(holders, key=len)[:100] for line in _VERSION.findall(project.text(path))],
    )


def _derives_files(project: Project, settings: str) -> bool:
    """Installing it compiles, generates or copies some of its files."""
    hatch = table(project.pyproject, "tool", "hatch", "build") or table(project.toml("hatch.toml"), "build")
    hooks = {*table(hatch, "hooks"), *table(hatch, "targets", "wheel", "hooks")} - {"vcs", "version"}
    return bool(
        hooks
        or _COPIES.search(settings)
        or _SIDE_EFFECTS.search(project.text("setup.py") + project.text("setup.cfg"))
        or dig(project.pyproject, "tool", "poetry", "build")
        or "pdm_build.py" in project
        or native(project)
        or not project.backend.startswith(_PLAIN_BACKENDS)
    )
