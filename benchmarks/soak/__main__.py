"""`python -m benchmarks.soak [faults] [load] [limits]`."""

import signal
import sys

from benchmarks.soak import faults, limits, load
from benchmarks.speed.timing import scratch

PARTS = {"faults": faults.trials, "load": load.trials, "limits": limits.trials}


def main() -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # Or, in the background, children ignore it.
    broken = 0
    print("| Trial | What happened | Broken promises |\n|---|---|---|")
    for part in sys.argv[1:] or PARTS:
        with scratch() as folder:
            for name, happened, problems in PARTS[part](folder):
                broken += bool(problems)
                print(f"| {name} | {happened} | {'; '.join(problems) or 'none'} |", flush=True)
    sys.exit(f"{broken} trials broke a promise." if broken else 0)


if __name__ == "__main__":
    main()
