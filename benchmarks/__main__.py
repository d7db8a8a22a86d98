"""`make bench [BENCH="speed scale"]`: the named benchmarks, or all of them. It fails if any of them does."""

import subprocess
import sys

BENCHMARKS = {
    "speed": "benchmarks.speed.side_by_side",
    "scale": "benchmarks.speed.scale",
    "calibration": "benchmarks.calibration",
    "real": "benchmarks.real_runs",
    "kills": "benchmarks.kills",
    "soak": "benchmarks.soak",
}


def main() -> None:
    names = sys.argv[1:] or list(BENCHMARKS)
    if unknown := set(names) - BENCHMARKS.keys():
        sys.exit(f"No benchmark is called {', '.join(unknown)}. Choose from {', '.join(BENCHMARKS)}.")
    failed = []
    for name in names:
        print(f"\n== {name}", flush=True)
        if subprocess.run([sys.executable, "-m", BENCHMARKS[name]], check=False).returncode:
            failed.append(name)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
