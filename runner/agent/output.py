"""Making output fit for a model to read: no terminal escapes, and not too much of it."""

import re

from sandboxes.protocol import Output

OUTPUTS = "/tmp/long-output"
"""Where the whole of an output that was cut is kept, in the sandbox."""
_ESCAPES = re.compile(
    r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?|\x1b[ -/]*[0-~]"
    r"|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff]"
)


def plain(text: str) -> str:
    """Without escapes, and with only the last state of a line that a progress bar redrew."""
    text = _ESCAPES.sub("", text)
    if "\r" not in text:
        return text
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))


def cut(text: str, limit: int, rest: str = "") -> str:
    """Head and tail, at line ends where there are any. `rest` says where the whole can be found."""
    if len(text) <= limit:
        return text
    half = max(limit // 2, 1)
    head, tail = text[:half], text[-half:]
    if (end := head.rfind("\n")) > half // 2:
        head = head[:end]
    if 0 <= (start := tail.find("\n")) < half // 2:
        tail = tail[start + 1 :]
    first, last = head.count("\n") + 1, text.count("\n") - tail.count("\n") + 1
    missing = f"{len(text) - len(head) - len(tail):,} characters cut, between lines {first} and {last}"
    return f"{head}\n[... {missing}{rest and '; ' + rest} ...]\n{tail}"


def remarks(output: Output, timeout: float) -> list[str]:
    """What happened to the code that its own output does not say."""
    said = [f"It was stopped at the limit of {timeout:g} s."] if output.timed_out else []
    if output.restarted:
        ending = f" (it ended with status {output.status})" if output.status else ""
        said.append(f"The interpreter was restarted{ending}, so its variables are gone.")
    return said
