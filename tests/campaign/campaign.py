#!/usr/bin/env python3
"""Holds tirlint's verdicts against its own execution and TVM's LLVM build, on random kernels."""

import argparse
import importlib.util
import json
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from equivalence import judge_comparison
from judge import Judgement, judge
from known import known_fault
from summary import Entry, print_checks, print_comparisons, print_problems


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--seeds", type=int, default=1000, help="how many; each gives seven kernels"
    )
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--kernels", type=Path, default=Path("build/campaign"), help="kept here")
    parser.add_argument("--tirlint", type=Path, default=Path("build/tirlint"))
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--only-compare", action="store_true", help="leave out the checks")
    parser.add_argument("--show", type=int, default=20, help="lines of each list")
    return parser.parse_args()


def generate_all(folders, jobs):
    from generate import generate

    with ProcessPoolExecutor(jobs) as pool:
        for done, _ in enumerate(pool.map(generate, folders.values(), folders), 1):
            if done % 50 == 0:
                print(f"generated {done} of {len(folders)} seeds", file=sys.stderr)


def judge_kernel(options, folder, case, kernel):
    judgement = Judgement() if options.only_compare else judge(options.tirlint, folder, kernel)
    comparison = judge_comparison(options.tirlint, folder, case, kernel)
    judgement.problems += comparison.problems
    causes = {
        problem: known_fault(folder, case, kernel, *problem) for problem in judgement.problems
    }
    judgement.problems = [problem for problem, cause in causes.items() if not cause]
    known = set(filter(None, causes.values()))
    return Entry(f"{folder.name}/{kernel['name']}.json", case, kernel, judgement, comparison, known)


def judge_case(options, folder):
    case = json.loads((folder / "case.json").read_text())
    return [judge_kernel(options, folder, case, kernel) for kernel in case["kernels"]]


def main():
    options = parse_options()
    # The jobs have the cores already, and TVM's idle workers spin.
    os.environ["TVM_NUM_THREADS"] = "1"
    seeds = range(options.first, options.first + options.seeds)
    folders = {seed: options.kernels / str(seed) for seed in seeds}
    missing = {seed: path for seed, path in folders.items() if not (path / "case.json").exists()}
    if not importlib.util.find_spec("tvm"):
        print("campaign: skipped, since TVM is not installed")
        return 0
    if missing:
        generate_all(missing, options.jobs)
    with ProcessPoolExecutor(options.jobs) as pool:
        cases = pool.map(judge_case, [options] * len(folders), folders.values())
        entries = [entry for case in cases for entry in case]
    if not options.only_compare:
        print_checks(entries, options.show)
    print_comparisons(entries, options.show)
    print_problems(entries, options.show)
    return 1 if any(entry.judgement.problems for entry in entries) else 0


if __name__ == "__main__":
    sys.exit(main())
