"""Keys, and folders on the host that are made once for a key."""

import hashlib
import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from runner.home import home
from runner.workspace.folders import remove


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=repr).encode()).hexdigest()[:24]


@contextmanager
def cached_folder(kind: str, key: str) -> Iterator[tuple[Path, Path | None]]:
    """The folder, and a draft to fill if it is not there yet. Others who want it wait meanwhile."""
    folder = home(f"environments/{kind}") / key
    if folder.exists():
        yield folder, None
        return
    from filelock import FileLock

    with FileLock(f"{folder}.lock"):
        if folder.exists():
            yield folder, None
            return
        draft = Path(tempfile.mkdtemp(dir=folder.parent))
        try:
            yield folder, draft
            draft.chmod(0o755)
            draft.rename(folder)
        finally:
            remove(draft)
