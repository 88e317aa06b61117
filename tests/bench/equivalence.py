#!/usr/bin/env python3
"""Measures `tirlint compare` against its targets, as a Markdown table."""

import argparse
import importlib.util
import json
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

from measure import Measurement, best, once
from speed import IMPORT_TVM, MEGABYTE, Bench
from workloads import plain_matmul, tiled_matmul

SMALL_SECONDS, LARGE_SECONDS, LARGE_BYTES = 0.1, 60, 1000 * MEGABYTE
LEAST_EQUAL_LAYERS = 70


def functions(run: Measurement) -> list[dict]:
    return json.loads(run.output)["functions"]


class CompareBench(Bench):
    def __init__(self, tirlint: Path, corpus: Path, scratch: Path) -> None:
        super().__init__(tirlint, corpus, scratch)
        self.command = tirlint, "compare", "--no-db", "--format=json"
        self.peer = best(*IMPORT_TVM) if importlib.util.find_spec("tvm") else None

    def line(self, work: str, measured: object, target: str, met: bool, run: Measurement) -> None:
        self.missed += not met
        ratio = f"{run.cpu / self.peer.cpu:.3g}" if self.peer else "no TVM"
        counts = Counter(f["equality"] or f["verdict"] for f in functions(run))
        verdicts = ", ".join(f"{count} {name}" for name, count in sorted(counts.items()))
        cells = work, measured, ratio, target, "yes" if met else "**no**", verdicts
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)

    def matmul(self, size: int) -> Measurement:
        before = self.scratch / "plain.py"
        before.write_text(plain_matmul(size))
        return best(*self.command, before, self.script(tiled_matmul(size // 4)))

    def extents(self) -> None:
        small, large = self.matmul(64), self.matmul(4096)
        [few], [many] = functions(small), functions(large)
        work = few["solver_operations"], many["solver_operations"]
        met = many["verdict"] == "equal" and work[1] <= 1.1 * work[0]
        measured = f"{work[0]:,} and {work[1]:,} operations; {small} and {large}"
        self.line("tiled matmul at 64³ and 4096³", measured, "the same work", met, large)

    def operators(self) -> None:
        stages = sorted(self.corpus.glob("v0.26/operators/*.*.json"))
        pairs = [(p.with_name(p.name.split(".")[0] + ".blocks.json"), p) for p in stages]
        pairs = sorted((p for p in pairs if p[0] != p[1]), key=lambda p: once(*self.command, *p).cpu)
        for name, pair in ("median", pairs[len(pairs) // 2]), ("slowest", pairs[-1]):
            run = best(*self.command, *pair)
            work = f"{name} of {len(pairs)} stages of small operators, {pair[1].stem}"
            self.line(work, run, "< 100 ms", run.wall < SMALL_SECONDS, run)

    def layers(self, packed: Path) -> None:
        blocks = self.unpacked(packed.with_name("network.blocks.json.xz"))
        run = best(*self.command, blocks, self.unpacked(packed))
        equal = sum(function["verdict"] == "equal" for function in functions(run))
        met = run.wall < LARGE_SECONDS and run.peak_bytes < LARGE_BYTES
        measured = f"{run}, {run.peak_bytes / MEGABYTE:.0f} MB"
        work = f"74 layers, blocks against {packed.name.split('.')[1]}"
        self.line(work, measured, "< 60 s, < 1 GB", met and equal >= LEAST_EQUAL_LAYERS, run)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tirlint", type=Path, default=Path("build/tirlint"))
    parser.add_argument(
        "--corpus", type=Path, default=os.environ.get("TIRLINT_CORPUS", "../shared/corpus")
    )
    options = parser.parse_args()
    print("| Comparison | Measured | CPU, in imports of TVM | Target | Met | Verdicts |")
    print("|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        bench = CompareBench(options.tirlint, options.corpus, Path(scratch))
        bench.extents()
        if options.corpus.is_dir():
            bench.operators()
            for packed in sorted(options.corpus.glob("v0.26/large/*lowered*.xz")):
                bench.layers(packed)
        else:
            print(f"\nSkipped the rows that need the corpus in {options.corpus}.")
    return bench.missed > 0


if __name__ == "__main__":
    sys.exit(main())
