#!/usr/bin/env python3
"""Measures tirlint beside TVM's own checkers and against its targets, as a Markdown table.

Run it with a Python that has TVM 0.26, which wrote the corpus's large modules.
"""

import argparse
import importlib.util
import json
import lzma
import os
import shutil
import sys
import tempfile
from pathlib import Path

from editor import edit_seconds
from measure import Measurement, best, least_times, once
from workloads import EDITED, WIDER

PEER = sys.executable, Path(__file__).with_name("peer.py")
IMPORT_TVM = sys.executable, "-c", "import tvm; print(tvm.__version__)"
MEGABYTE = 1_000_000
STEPS = "syntax", "ranges", "isl", "z3", "run"
MOST_SECONDS, MOST_BYTES = 2, 300 * MEGABYTE
# The corpus's folders of kernels that people ship: a title, and the limit for the median in seconds.
FAMILIES = {"llm": ("LLM", 0.1), "tilelang": ("TileLang", 0.2), "tirx": ("TIRx", 0.2)}


class Bench:
    def __init__(self, tirlint, corpus, scratch):
        self.command = tirlint, "--no-db", "--format=json"
        self.corpus, self.scratch = corpus, scratch
        self.missed = 0

    def row(self, work, ours, other, ratio, target, met, checked):
        self.missed += not met
        cells = work, ours, other, ratio, target, "yes" if met else "**no**", checked.verdicts()
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)

    def speedup(self, work, ours, theirs, target, note=""):
        wall, cpu = theirs.wall / ours.wall, theirs.cpu / ours.cpu
        ratio = f"{wall:.3g} times as fast (CPU {cpu:.3g})"
        self.row(work, ours, f"{theirs}{note}", ratio, f"≥ {target}", wall >= target, ours)

    def script(self, text):
        path = self.scratch / "kernel.py"
        path.write_text(text)
        return path

    def unpacked(self, packed: Path) -> Path:
        path = self.scratch / packed.stem
        with lzma.open(packed) as source, path.open("wb") as target:
            shutil.copyfileobj(source, target)
        return path

    def one_kernel(self):
        path = self.corpus / "v0.26/operators/conv2d.gpu-lowered.json"
        ours, theirs = best(*self.command, path), best(*PEER, path, "1")
        self.speedup("one kernel, whole process", ours, theirs, 200)

    def large_module(self, packed):
        path = self.unpacked(packed)
        ours, size = best(*self.command, path), path.stat().st_size
        runs = json.loads(once(*PEER, path, "3").output)
        theirs = least_times([Measurement(run["wall"], run["cpu"]) for run in runs])
        name = f"{path.stem}, {size / MEGABYTE:.1f} MB"
        self.speedup(name, ours, theirs, 10, f", {runs[0]['alarms']} alarms")
        contexts = min(os.cpu_count(), sum(f["steps"]["z3"] > 0 for f in ours.functions()))
        allowed = 20 * size + contexts * 50 * MEGABYTE
        peak, limit = (f"{count / MEGABYTE:.0f} MB" for count in (ours.peak_bytes, allowed))
        ratio, met = f"{ours.peak_bytes / size:.1f} times the file", ours.peak_bytes <= allowed
        work = f"{path.stem}, peak memory"
        self.row(work, peak, f"Z3 contexts: {contexts}", ratio, f"≤ {limit}", met, ours)
        return size, path.stem, ours.steps()

    def wider(self, name, kernel, count):
        small, large = (once(*self.command, self.script(kernel(n))) for n in (count, count * 1000))
        before, after = small.total("solver_operations"), large.total("solver_operations")
        settled = not any(
            m.steps()["run"] or m.total("unknown") or m.total("refuted") for m in (small, large)
        )
        ratio = f"{max(after, 1) / max(before, 1):.2f} times the operations"
        met = settled and after <= 2 * before
        self.row(f"{name}, extents × 1,000", f"{after:,}", f"{before:,}", ratio, "≤ 2", met, large)

    def edit(self, name: str, text: str, word: str, faulty_word: str) -> None:
        ours = edit_seconds(self.command[0], text, word, faulty_word)
        whole = best(*self.command, self.script(text))
        work, time = f"from an edit to its diagnostics, {name}", f"{ours * 1000:.3g} ms"
        ratio, against = f"{whole.wall / ours:.3g} times as fast", f"{whole} for the command"
        self.row(work, time, against, ratio, "< 100 ms", ours < 0.1, whole)

    def corpus_files(self):
        """Each file outside `large`, with the options that it needs."""
        options = {path: [] for path in sorted(self.corpus.glob("v*/**/*.json"))}
        for labels in sorted(self.corpus.glob("v*/*.jsonl")):
            for label in map(json.loads, labels.read_text().splitlines()):
                params = label.get("params", [])
                options[self.corpus / label["file"]] = [f"--param={param}" for param in params]
        return [(path, *words) for path, words in options.items()]

    def slowest_file(self):
        files = self.corpus_files()
        suspects = sorted(files, key=lambda words: -once(*self.command, *words).cpu)[:3]
        timed = [(best(*self.command, *words), words[0]) for words in suspects]
        ours, path = max(timed, key=lambda pair: pair[0].wall)
        theirs = best(*IMPORT_TVM)
        work = f"slowest of {len(files):,} files, {path.relative_to(self.corpus)}"
        self.speedup(work, ours, theirs, 1, " to import TVM")

    def under_contract(self, label: dict) -> list[str | Path]:
        """A kernel with its options: the corpus's contract, or else the proposed one."""
        words = [self.unpacked(self.corpus / label["file"]), *label.get("args", [])]
        lines = label.get("contract", [])
        if label.get("propose"):
            printed = once(self.command[0], "contract", *words).output.decode().splitlines()
            lines = [line for line in printed if not line.startswith("#")]
        return [*words, *(f"--assume={line}" for line in lines)]

    def cpu_time(self, work: str, words: list, limit: float, theirs: Measurement | None) -> None:
        ours = best(*self.command, *words)
        against = f"{theirs} to import TVM" if theirs else "no TVM"
        ratio = f"{theirs.cpu / ours.cpu:.3g} times as fast, by CPU" if theirs else ""
        work, target = f"{work}, {words[0].stem}", f"< {limit:g} s of CPU"
        self.row(work, ours, against, ratio, target, ours.cpu < limit, ours)

    def slowest_upstream(self, folder: Path, with_peer: bool) -> None:
        """Of the kernels that `make tvm-tests` has saved. Some are unreadable on purpose."""
        kernels = sorted(folder.glob("[0-9]*/**/*.json"))
        if not kernels:
            print(f"\nSkipped TVM's test suite, whose kernels are not in {folder}.")
            return
        slowest = max(kernels, key=lambda path: once(*self.command, path, codes=(0, 1, 2)).cpu)
        theirs = best(*IMPORT_TVM) if with_peer else None
        work = f"slowest of {len(kernels):,} kernels of TVM's tests"
        self.cpu_time(work, [slowest], MOST_SECONDS, theirs)

    def family(self, folder: str, with_peer: bool) -> None:
        """Each is timed once, and the two that the rows name again."""
        labels = (self.corpus / folder / "labels.jsonl").read_text().splitlines()
        kernels = [self.under_contract(json.loads(label)) for label in labels]
        runs = [(once(*self.command, *words), words) for words in kernels]
        runs.sort(key=lambda run: run[0].cpu)
        over = sum(run.cpu >= MOST_SECONDS for run, _ in runs)
        theirs = best(*IMPORT_TVM) if with_peer else None  # it is too old to load these dumps
        title, most_median = FAMILIES[folder]
        name = f"{len(runs)} {title} kernels"
        self.cpu_time(f"median of {name}", runs[len(runs) // 2][1], most_median, theirs)
        self.cpu_time(f"slowest of {name} ({over} over)", runs[-1][1], MOST_SECONDS, theirs)
        largest, words = max(runs, key=lambda run: run[0].peak_bytes)
        work, peak = f"peak memory of {name}, {words[0].stem}", largest.peak_bytes
        target = f"< {MOST_BYTES // MEGABYTE} MB"
        self.row(work, f"{peak / MEGABYTE:.0f} MB", "", "", target, peak < MOST_BYTES, largest)


def print_steps(name, steps):
    print(f"\n| Obligations of {name} settled by | " + " | ".join(STEPS) + " |")
    print("|---" * (1 + len(STEPS)) + "|")
    total = sum(steps.values())
    print("| count | " + " | ".join(f"{steps[step]:,}" for step in STEPS) + " |")
    print("| share | " + " | ".join(f"{steps[step] / total:.3%}" for step in STEPS) + " |")


def run_families(bench: Bench, folders: list[str], with_peer: bool) -> None:
    for folder in folders:
        if (bench.corpus / folder).is_dir():
            bench.family(folder, with_peer)
        else:
            print(f"\nSkipped the kernels of {folder}, which is not in {bench.corpus}.")


def run(bench, only, upstream):
    with_peer = bench.corpus.is_dir() and importlib.util.find_spec("tvm") is not None
    print("| Work | tirlint | Against | Ratio | Target | Met | Proved / refuted / unknown |")
    print("|---" * 7 + "|")
    if only:
        run_families(bench, only, with_peer)
        return
    if with_peer:
        bench.one_kernel()
        modules = [bench.large_module(p) for p in sorted(bench.corpus.glob("v0.26/large/*.xz"))]
    for workload in WIDER:
        bench.wider(*workload)
    for workload in EDITED:
        bench.edit(*workload)
    if with_peer:
        bench.slowest_file()
    run_families(bench, list(FAMILIES), with_peer)
    bench.slowest_upstream(upstream, with_peer)
    if with_peer:
        print_steps(*max(modules)[1:])
    else:
        print(f"\nSkipped the rows that need TVM and the corpus in {bench.corpus}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tirlint", type=Path, default=Path("build/tirlint"))
    parser.add_argument(
        "--corpus", type=Path, default=os.environ.get("TIRLINT_CORPUS", "../shared/corpus")
    )
    parser.add_argument("--only", nargs="+", choices=FAMILIES, help="only these kernels' rows")
    parser.add_argument("--upstream", type=Path, default=Path("build/upstream"))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options.tirlint, options.corpus, Path(scratch))
        run(bench, options.only, options.upstream)
    print(f"\nTargets missed: {bench.missed}")
    return 1 if bench.missed else 0


if __name__ == "__main__":
    sys.exit(main())
