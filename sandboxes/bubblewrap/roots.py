"""Systems and layers, each a folder of the cache: a list of the host's prefixes, and the layer's files."""

import json
import os
import secrets
from dataclasses import dataclass
from pathlib import Path

from sandboxes.protocol import SandboxError


@dataclass(frozen=True)
class Root:
    folder: Path
    prefixes: tuple[Path, ...]
    id: str
    """The folder's name, then something that changes when it is built again."""

    @property
    def files(self) -> Path:
        return self.folder / "files"


class Roots:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def find(self, name: str) -> Root | None:
        try:
            manifest = json.loads((self.folder / name / "root.json").read_bytes())
        except FileNotFoundError:
            return None
        return Root(self.folder / name, tuple(map(Path, manifest["prefixes"])), manifest["id"])

    def get(self, root: str) -> Root:
        if found := self.find(root.partition(":")[0]):
            return found
        raise SandboxError(f"The environment {root} is no longer in the cache. Start again to rebuild it.")

    def publish(self, draft: Path, name: str, prefixes: tuple[Path, ...]) -> Root:
        """Move a folder into place, all at once."""
        (draft / "files").mkdir(exist_ok=True)
        edition = secrets.token_hex(4) if any((draft / "files").iterdir()) else "empty"
        manifest = {"prefixes": list(map(os.fspath, prefixes)), "id": f"{name}:{edition}"}
        (draft / "root.json").write_text(json.dumps(manifest))
        draft.rename(self.folder / name)
        return self.get(name)
