#!/usr/bin/env python3
"""Holds tirlint's verdicts on random pipelines and their mutants against all their schedules."""

import argparse
import json
import os
import subprocess
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random

from edits import mutant_of, script_of
from explorer import GAVE_UP, faults
from kinds import KINDS

MUTANTS = 4
SEEDS_IN_A_BATCH = 9
SIZES = 1, 2, 3, 4, 6, 9
NESTED_SIZES = 1, 2, 4  # where each round is a loop over several stages
LARGEST_WITNESS = 64
LEAST_DECIDED = 0.95

# The explorer's findings that confirm an error of each rule.
CONFIRMS = {
    "async-hazard": {"hazard", "no fence"},
    "thread-race": {"race", "hazard"},
    "uninitialized-read": {"unwritten"},
    "deadlock": {"deadlock"},
    "divergent-barrier": {"divergence"},
    "out-of-bounds": {"out of bounds"},
    "misaligned-access": {"misaligned"},
}
# After one of these PTX promises nothing, so an error of any rule on order is fair.
UNDEFINED = {"misuse", "divergence"}
ON_ORDER = {"async-hazard", "thread-race", "uninitialized-read", "deadlock"}

DECIDED = "proved", "error", "error, undefined"
UNDECIDED = "unknown, clean", "unknown, faulty"
FAILURES = "false error", "false proof", "not judged"


@dataclass
class Pipeline:
    name: str
    kind: str
    script: str
    outcome: str = ""
    detail: str = ""

    def sizes(self) -> tuple[int, ...]:
        if "n = T.int32()" not in self.script:
            return (1,)
        return NESTED_SIZES if "A[t, k" in self.script else SIZES


def pipelines_of(seed: int) -> list[Pipeline]:
    """A correct pipeline, and mutants that differ from it and from each other."""
    draw, kind = Random(seed), list(KINDS)[seed % len(KINDS)]
    marked = KINDS[kind](draw, "n" if draw.random() < 0.5 else str(draw.randint(1, 8)))
    scripts = [script_of(marked)]
    while len(scripts) <= MUTANTS:
        if (script := mutant_of(marked, draw)) not in scripts:
            scripts.append(script)
    return [Pipeline(f"{seed}.{i}.py", kind, script) for i, script in enumerate(scripts)]


def judge_errors(pipeline: Pipeline, errors: list[dict]) -> tuple[str, str]:
    """Each error must be confirmed at its witness's size."""
    rules_at: dict[int, set[str]] = {}
    for error in errors:
        rules_at.setdefault(error.get("witness", {}).get("n", 1), set()).add(error["rule"])
    outcome = "error", ""
    for size, rules in rules_at.items():
        if size > LARGEST_WITNESS:
            return "not judged", f"a witness with n = {size}"
        found = set()
        for fault in faults(pipeline.script, size):
            found.add(fault)
            rules = {rule for rule in rules if fault not in CONFIRMS.get(rule, ())}
            if not rules:
                break
        detail = f"{', '.join(sorted(rules))}, where the explorer finds {sorted(found)}"
        if rules and not (found & UNDEFINED and rules <= ON_ORDER):
            return "not judged" if GAVE_UP in found else "false error", detail
        if rules:
            outcome = "error, undefined", detail
    return outcome


def judge(pipeline: Pipeline, report: dict) -> tuple[str, str]:
    """The outcome, and a line on it."""
    if len(report.get("functions", [])) != 1:
        return "not judged", "tirlint did not read it"
    errors = [finding for finding in report["findings"] if finding["severity"] == "error"]
    if errors:
        return judge_errors(pipeline, errors)
    found = ((fault, size) for size in pipeline.sizes() for fault in faults(pipeline.script, size))
    fault, size = next(found, ("", 0))
    if fault == GAVE_UP:
        return "not judged", fault
    function = report["functions"][0]
    if function["refuted"] or function["unknown"]:
        reasons = [unknown["reason"] for unknown in report.get("unknowns", [])]
        return UNDECIDED[bool(fault)], reasons[0] if reasons else "a warning"
    return ("false proof", f"{fault} at n = {size}") if fault else ("proved", "")


def run_batch(tirlint: Path, folder: Path, seeds: range) -> list[Pipeline]:
    pipelines = [pipeline for seed in seeds for pipeline in pipelines_of(seed)]
    for pipeline in pipelines:
        (folder / pipeline.name).write_text(pipeline.script)
    options = "--no-db", "--jobs=1", "--format=json", "--ignore=unwritten-output"
    command = [tirlint, *options, *(folder / pipeline.name for pipeline in pipelines)]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if done.returncode < 0:
        raise RuntimeError(f"tirlint crashed on one of the seeds in {seeds}")
    reports = {Path(file["path"]).name: file for file in json.loads(done.stdout)["files"]}
    for pipeline in pipelines:
        pipeline.outcome, pipeline.detail = judge(pipeline, reports.get(pipeline.name, {}))
    return pipelines


def run(tirlint: Path, folder: Path, seeds: range, jobs: int) -> list[Pipeline]:
    folder.mkdir(parents=True, exist_ok=True)
    batches = [seeds[i : i + SEEDS_IN_A_BATCH] for i in range(0, len(seeds), SEEDS_IN_A_BATCH)]
    with ProcessPoolExecutor(jobs) as pool:
        return [
            p for batch in pool.map(partial(run_batch, tirlint, folder), batches) for p in batch
        ]


def decided(pipelines: list[Pipeline]) -> float:
    return sum(pipeline.outcome in DECIDED for pipeline in pipelines) / len(pipelines)


def print_summary(pipelines: list[Pipeline], folder: Path, show: int) -> None:
    columns = DECIDED + UNDECIDED + FAILURES
    print(f"| Kind | count | {' | '.join(columns)} | decided |\n{'|---' * (len(columns) + 3)}|")
    for kind in *KINDS, "all":
        some = [pipeline for pipeline in pipelines if kind in (pipeline.kind, "all")]
        counts = Counter(pipeline.outcome for pipeline in some)
        if some:
            cells = " | ".join(f"{counts[column]:,}" for column in columns)
            print(f"| {kind} | {len(some):,} | {cells} | {decided(some):.1%} |")
    for outcome in UNDECIDED + FAILURES:
        names: dict[str, list[str]] = {}
        for pipeline in pipelines:
            if pipeline.outcome == outcome:
                names.setdefault(pipeline.detail, []).append(pipeline.name)
        if names:
            print(f"\n{outcome}, in {folder}:")
        for detail in sorted(names, key=lambda detail: -len(names[detail])):
            print(f"{len(names[detail]):5} {detail}: {' '.join(names[detail][:show])}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=450, help="how many; each gives five kernels")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--kernels", type=Path, default=Path("build/pipelines"), help="kept here")
    parser.add_argument("--tirlint", type=Path, default=Path("build/tirlint"))
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--show", type=int, default=6, help="files named for each reason")
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.seeds)
    pipelines = run(options.tirlint, options.kernels, seeds, options.jobs)
    print_summary(pipelines, options.kernels, options.show)
    return any(p.outcome in FAILURES for p in pipelines) or decided(pipelines) < LEAST_DECIDED


if __name__ == "__main__":
    sys.exit(main())
