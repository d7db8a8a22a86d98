"""The private repository that git sees inside a sandbox: history up to the base, and nothing later."""

import hashlib
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from runner.home import home
from runner.workspace.folders import give, remove
from runner.workspace.store import Store, make_git_dir
from sandboxes.protocol import WORKSPACE, Mount

_GIT_DIR, _OBJECTS = "/git", "/git-history"
_IDENTITY = "[user]\nname = agent\nemail = agent@localhost\n"


def private_repo(store: Store, base: str, folder: Path, owner: tuple[int, int] | None) -> tuple[Mount, ...]:
    """Make one in `folder`, and return the mounts that put it in a sandbox. The host never reads it."""
    history = packed_history(store, base)
    git_dir, pointer = folder / "git", folder / "pointer"
    make_git_dir(git_dir, store.repo, _OBJECTS, bare=False)
    with (git_dir / "config").open("a") as config:
        config.write(_IDENTITY)
    (git_dir / "refs/heads/main").write_text(f"{base}\n")
    for name in ("packed-refs", "index"):
        (git_dir / name).write_bytes((history / name).read_bytes())
    if store.repo.shallow.exists():
        shutil.copy(store.repo.shallow, git_dir)
    pointer.write_text(f"gitdir: {_GIT_DIR}\n")
    give(git_dir, owner)
    give(pointer, owner)
    return (
        Mount(history / "objects", _OBJECTS),
        Mount(git_dir, _GIT_DIR, writable=True),
        Mount(pointer, f"{WORKSPACE}/.git"),
    )


def packed_history(store: Store, base: str) -> Path:
    """The objects that `base` reaches, with its tags, since versions are often taken from them."""
    tags, shallow = store.tags(base), store.repo.shallow
    cut = shallow.read_bytes() if shallow.exists() else b""
    path = home("histories") / f"{base}-{hashlib.sha256(tags + cut).hexdigest()[:12]}"
    if path.exists():
        return path
    draft = Path(tempfile.mkdtemp(dir=path.parent))
    try:
        (draft / "objects/pack").mkdir(parents=True)
        (draft / "packed-refs").write_bytes(tags)
        wanted = b"\n".join([base.encode(), *(row.split()[0] for row in tags.splitlines()), b""])
        objects = store.git("rev-list", "--objects", "--missing=allow-any", "--stdin", stdin=wanted)
        store.git("pack-objects", "--window=0", "-q", draft / "objects/pack/pack", stdin=objects)
        store.git.using(GIT_INDEX_FILE=draft / "index")("read-tree", base)
        for made in (draft / "objects").glob("**/*"):
            made.chmod(0o755 if made.is_dir() else 0o444)
        (draft / "objects").chmod(0o755)
        with suppress(OSError):  # Another run got there first.
            draft.rename(path)
    finally:
        remove(draft)
    return path
