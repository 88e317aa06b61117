#!/usr/bin/env python3
"""Times a cached check of 500 files beside an uncached one."""

import argparse
import itertools
import resource
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

FILES = 500
REPEATS = 3


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(*command: str | Path) -> tuple[float, float, bytes]:
    """Seconds of wall and CPU time, and the output."""
    wall, cpu = time.perf_counter(), children_cpu()
    done = subprocess.run(command, capture_output=True, check=False)
    if done.returncode > 1 or done.stderr:
        raise SystemExit(done.stderr.decode())
    return time.perf_counter() - wall, children_cpu() - cpu, done.stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dumps", type=Path, help="a folder of dumps, repeated if there are too few")
    parser.add_argument("--tirlint", type=Path, default=Path("build/tirlint"))
    options = parser.parse_args()
    dumps = sorted(options.dumps.rglob("*.json"))
    if not dumps:
        parser.error(f"no dumps in {options.dumps}")
    with tempfile.TemporaryDirectory() as scratch:
        for number, dump in zip(range(FILES), itertools.cycle(dumps)):
            shutil.copyfile(dump, f"{scratch}/{number}.json")
        with_cache = (options.tirlint, "--db", f"{scratch}/results.db", scratch)
        uncached = measure(*with_cache)
        cached = min(measure(*with_cache) for _ in range(REPEATS))
    if cached[2] != uncached[2]:
        raise SystemExit("the cached output differs")
    for name, slow, fast in ("wall", uncached[0], cached[0]), ("CPU", uncached[1], cached[1]):
        print(f"{name}: uncached {slow:.3f} s, cached {fast:.3f} s, {slow / fast:.0f} times faster")


if __name__ == "__main__":
    main()
