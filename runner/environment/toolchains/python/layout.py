"""Where a package's code is, and which of its files decide what installing it writes."""

import re

from runner.environment.toolchains.python.project import Project
from runner.environment.toolchains.python.source import dig, is_test_file, strings, table, tables
from runner.workspace.tree import Tree

_NOT_CODE = re.compile(r"(?:tests?|testing|docs?|examples?|scripts?|tools|bench\w*|\.[^/]*)/")
_NOT_MODULES = ("setup.py", "conftest.py", "noxfile.py", "tasks.py", "manage.py", "versioneer.py")
_NATIVE = (".c", ".cc", ".cpp", ".cxx", ".pyx", ".rs", ".f90")
_PLAIN_BACKENDS = ("setuptools.", "hatchling.", "flit_", "poetry.", "pdm.", "uv_build")
_MANIFEST = re.compile(
    r"pyproject\.toml|setup\.(?:py|cfg)|hatch\.toml|MANIFEST\.in|PKG-INFO|(?i:readme|licen|copying).*"
)
_VERSION_FILE = re.compile(r"(?i)(?:^|/)_*(?:version|about|meta(?:data)?|pkginfo|release)_*(?:\.\w+)?$")
_FROM_GIT = re.compile(r"scm|vcs|version(?:eer|ingit|ing)|git")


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


def compiled(project: Project) -> bool:
    """Installing it runs code of its own or a compiler, so any of its files may matter."""
    tool = table(project.pyproject, "tool")
    hooks = {
        *table(tool, "hatch", "build", "hooks"),
        *table(tool, "hatch", "build", "targets", "wheel", "hooks"),
    }
    custom = (
        hooks - {"vcs", "version"}
        or project.script.keys() & {"cmdclass", "ext_modules", "cffi_modules", "rust_extensions", "scripts"}
        or dig(tool, "poetry", "build")
        or dig(tool, "setuptools", "cmdclass")
        or dig(tool, "setuptools", "script-files")
        or "pdm_build.py" in project
    )
    return bool(custom) or native(project) or not project.backend.startswith(_PLAIN_BACKENDS)


def native(project: Project) -> bool:
    return any(path.endswith(_NATIVE) and not _NOT_CODE.match(path) for path in project.files)


def built_from(folder: str, tree: Tree, base: str) -> object:
    project = Project(tree, folder)
    files = [path for path in project.files if not _NOT_CODE.match(path)]
    settings = project.text("pyproject.toml") + project.text("setup.cfg") + project.text("setup.py")
    requires = " ".join(line for listed in project.lists if listed.role == "build" for line in listed.lines)
    history = base if _FROM_GIT.search(requires) or re.search(r"\bscm|_scm|versioneer", settings) else None
    if compiled(project):
        return base, {path: tree.files[project.path(path)] for path in files}
    whole = [path for path in files if _MANIFEST.fullmatch(path) or _VERSION_FILE.search(path)]
    # An editable install lists the top-level modules, and takes a version from one of them.
    tops = [
        path.removeprefix("./")
        for root in import_roots(project)
        for path in (f"{root}/{name}" for name in _top_modules(files, root))
    ]
    named = [
        path for path in files if path in settings or (path.endswith("/__init__.py") and path.count("/") < 4)
    ]
    versions = {path: re.findall(r"(?i).*version.*", project.text(path)) for path in (*tops, *named[:50])}
    return (
        history,
        {path: tree.files[project.path(path)] for path in whole},
        tops,
        {p: v for p, v in versions.items() if v},
    )


def _top_modules(files: list[str], root: str) -> list[str]:
    inside = (
        files if root == "." else [path[len(root) + 1 :] for path in files if path.startswith(f"{root}/")]
    )
    return sorted(
        {path.partition("/")[0] for path in inside if path.endswith(".py") and not is_test_file(path)}
    )
