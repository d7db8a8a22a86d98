"""Runs in an image, on Python 3.6 or later: saves what its shell profile adds to the environment.

Reading the profile once, here, gives the agent and the checks the same tools at no cost to each command.
"""

import marshal
import os
import shlex
import subprocess
import sys

SAVED = "/.sandbox/profile"
STANDARD = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin")
NOT_TOOLS = ("_", "PWD", "OLDPWD", "SHLVL", "PS1", "HOME", "LC_CTYPE", "PATH")


def main() -> None:
    dump = f"import marshal, os; marshal.dump(dict(os.environ), open({SAVED!r}, 'wb'), 2)"
    command = f"{shlex.quote(sys.executable)} -I -c {shlex.quote(dump)}"
    subprocess.call([sys.argv[1], "-lic", command], stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    if not os.path.exists(SAVED):
        return
    with open(SAVED, "rb") as file:
        after = marshal.load(file)
    added = {name: value for name, value in after.items() if os.environ.get(name) != value}
    saved = {name: value for name, value in added.items() if name not in NOT_TOOLS}
    # Debian's /etc/profile throws the image's PATH away, so the two are merged.
    own = os.environ["PATH"].split(":")
    new = [folder for folder in after.get("PATH", "").split(":") if folder and folder not in own]
    first = [folder for folder in new if folder not in STANDARD and not folder.endswith("/games")]
    saved["PATH"] = ":".join(first + own + [folder for folder in new if folder in STANDARD])
    with open(SAVED, "wb") as file:
        marshal.dump(saved, file, 2)


if __name__ == "__main__":
    main()
