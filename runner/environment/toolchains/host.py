"""Where the host keeps a toolchain, for a sandbox that has no images."""

import shutil
from pathlib import Path


def prefixes(program: str) -> tuple[Path, ...]:
    """The folder above the program's `bin`, unless it is the system's or too wide to show."""
    if not (found := shutil.which(program)):
        return ()
    folder = Path(found).resolve().parent
    wide = (Path("/usr"), Path.home() / ".local", Path.home(), *Path.home().parents)
    return (folder.parent,) if folder.name == "bin" and folder.parent not in wide else ()
