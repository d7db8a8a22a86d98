"""Makes an import give the code that is in the file now."""

import os
import sys
import time
from importlib.machinery import ModuleSpec, SourceFileLoader

_CLOCK_TICK = 0.02
"""Two writes closer together than this may leave the same timestamps."""
_LIBRARY = os.path.dirname(os.__file__) + os.sep
_OWN_PATH = list(sys.path)
_stamps: "dict[str, tuple[str, object]]" = {}


class _Loader(SourceFileLoader):
    def get_code(self, fullname: str):  # type: ignore[no-untyped-def]
        """From the source: bytecode is trusted if the size and the second agree."""
        time.sleep(max(0, min(_CLOCK_TICK, os.stat(self.path).st_ctime + _CLOCK_TICK - time.time())))
        _stamps[fullname] = (self.path, _stamp(self.path))
        return self.source_to_code(self.get_data(self.path), self.path)


class Finder:
    """Asks the other finders, and takes over the loading of what is not an installed library."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> "ModuleSpec | None":
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)  # type: ignore[arg-type]
        if spec and spec.origin and type(spec.loader) is SourceFileLoader and not _installed(spec.origin):
            spec.loader = _Loader(name, spec.origin)
        return spec


class StandardLibrary:
    """For the worker's own late imports, which no file of the workspace may stand in for. They are late
    because they would double its start-up."""

    def __enter__(self) -> None:
        self._path, sys.path = sys.path, list(_OWN_PATH)

    def __exit__(self, *_: object) -> None:
        sys.path = self._path


def refresh() -> None:
    """If one of those modules has changed, forget them all, since the others may hold parts of it."""
    if any(_stamp(path) != stamp for path, stamp in list(_stamps.values())):
        for name in list(_stamps):
            sys.modules.pop(name, None)
        _stamps.clear()
    for folder, finder in list(sys.path_importer_cache.items()):
        if finder is None:
            del sys.path_importer_cache[folder]
        elif not _installed(folder + os.sep) and hasattr(finder, "invalidate_caches"):
            finder.invalidate_caches()


def adopt(names: "set[str]") -> None:
    """Watch these modules too, if another loader, such as pytest's, got to them first."""
    for name in names - _stamps.keys():
        module = sys.modules.get(name)
        path = vars(module).get("__file__") if type(module) is type(sys) else None
        if isinstance(path, str) and path.endswith(".py") and not _installed(path):
            _stamps[name] = (path, _stamp(path))


def _installed(path: str) -> bool:
    return path.startswith(_LIBRARY) or "/site-packages/" in path or "/dist-packages/" in path


def _stamp(path: str) -> object:
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
