"""An exception in a few lines: where it passed through the repo, and what it says."""

import traceback

from .boot import in_repo

_FRAMES = 4


def describe(error: BaseException, depth: int = 0) -> str:
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if in_repo(frame.filename)]
    if len(frames) > _FRAMES:
        frames = frames[:1] + frames[1 - _FRAMES :]
    lines = [f"{in_repo(frame.filename)}:{frame.lineno}: {frame.line}\n" for frame in frames]
    lines += traceback.format_exception_only(type(error), error)
    # Hypothesis gives its counterexample as a note, which Python prints only from 3.11 on.
    lines += [f"{note}\n" for note in getattr(error, "__notes__", ()) if str(note)[:20] not in "".join(lines)]
    if depth < 2 and type(error).__name__.endswith("ExceptionGroup"):
        lines += [describe(inner, depth + 1) + "\n" for inner in getattr(error, "exceptions", ())[:2]]
    elif depth < 2 and error.__cause__:
        lines += ["Caused by:\n", describe(error.__cause__, depth + 1)]
    return "".join(lines).rstrip()
