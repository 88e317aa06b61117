#!/usr/bin/env python3
"""Shows that a pipeline's check costs the same for 8 rounds as for 8,000, as a Markdown table."""

import argparse
import sys
import tempfile
from pathlib import Path
from random import Random

from measure import Measurement, least_times, once

sys.path.append(str(Path(__file__).parents[1] / "pipelines"))
from edits import script_of  # noqa: E402
from kinds import KINDS  # noqa: E402

FEW, MANY = 8, 8000
DRAWS, REPEATS = 6, 3
MOST_RATIO, MOST_SECONDS = 1.5, 1


def check(tirlint: Path, path: Path, kind: str, seed: int, rounds: int) -> Measurement:
    path.write_text(script_of(KINDS[kind](Random(seed), str(rounds))))
    return least_times([once(tirlint, "--no-db", "--format=json", path) for _ in range(REPEATS)])


def row(tirlint: Path, path: Path, kind: str) -> bool:
    pairs = [[check(tirlint, path, kind, seed, n) for n in (FEW, MANY)] for seed in range(DRAWS)]
    few, many = zip(*pairs, strict=True)
    operations = [sum(run.total("solver_operations") for run in runs) for runs in (few, many)]
    cpu = [sum(run.cpu for run in runs) for runs in (few, many)]
    slowest = max(run.cpu for run in few + many)
    proved = sum(not run.total("unknown") and not run.total("refuted") for run in many)
    same = all(large <= MOST_RATIO * small for small, large in (operations, cpu))
    met = same and slowest < MOST_SECONDS and proved == DRAWS
    cells = (
        kind,
        " / ".join(f"{count // DRAWS:,}" for count in operations),
        " / ".join(f"{seconds / DRAWS * 1000:.0f} ms" for seconds in cpu),
        f"{slowest * 1000:.0f} ms",
        f"{proved} of {DRAWS}",
        "yes" if met else "**no**",
    )
    print("| " + " | ".join(cells) + " |", flush=True)
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tirlint", type=Path, default=Path("build/tirlint"))
    options = parser.parse_args()
    rounds = f"{FEW} / {MANY:,} rounds"
    print(f"| Pipeline | Operations, {rounds} | CPU, {rounds} | Slowest | Proved | Met |")
    print("|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "kernel.py")
        met = [row(options.tirlint, path, kind) for kind in KINDS]
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
