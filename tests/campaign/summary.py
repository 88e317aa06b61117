"""The campaign's counts, as Markdown."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

from equivalence import Comparison
from judge import PROBLEMS, Judgement

VERDICTS = "proved", "unknown", "warning", "error"
OUTCOMES = "exact", "reals", "differs", "unknown", "fault"
RUNS = {"compared": "ran, against LLVM", "clean": "ran, alone", "fault": "run found a fault"}


@dataclass
class Entry:
    name: str  # the seed's folder and the file in it
    case: dict
    kernel: dict
    judgement: Judgement
    comparison: Comparison
    known: set  # faults of TVM that explain its errors

    def group(self):
        name = self.kernel["name"]
        stage = "mutants" if "edit" in self.kernel else "other passes" if "_" in name else name
        return f"{self.case['device'].upper()}, {stage}"

    def origin(self):
        return " ".join([self.case["operator"], self.case["schedule"], self.kernel.get("edit", "")])


def row(*cells):
    return "| " + " | ".join(map(str, cells)) + " |"


def print_counts(entries):
    groups = defaultdict(list)
    for entry in entries:
        groups[entry.group()].append(entry.judgement)
    print(row("Kernels", "count", *VERDICTS, *RUNS.values()))
    print("|---" * (2 + len(VERDICTS) + len(RUNS)) + "|")
    for name, members in [*sorted(groups.items()), ("all", [e.judgement for e in entries])]:
        verdicts, runs = Counter(j.verdict for j in members), Counter(j.run for j in members)
        print(row(name, len(members), *(verdicts[v] for v in VERDICTS), *(runs[r] for r in RUNS)))
    cases = {entry.name.split("/")[0]: entry.case for entry in entries}.values()
    for key in "operator", "schedule":
        counts = Counter(case[key] for case in cases).most_common()
        print(f"\nSeeds by {key}:", ", ".join(f"{name} {count}" for name, count in counts))


def print_unknowns(entries, shown):
    examples = defaultdict(list)
    for entry in entries:
        for reason in entry.judgement.unknowns:
            examples[reason].append(entry.name)
    print_reasons("Unknown", examples, shown)


def print_reasons(title, examples, shown):
    print(f"\n{title}, by the number of kernels:")
    for reason, names in sorted(examples.items(), key=lambda item: -len(item[1]))[:shown]:
        print(f"- {len(names)}: {reason} ({names[0]})")


def print_known(entries):
    seeds = {entry.name.split("/")[0] for entry in entries if entry.case["miscompiled"]}
    print(f"\nSeeds whose schedule changes the result of TVM's own build: {len(seeds)}")
    print("\nTrue errors in TVM's own output, by the number of kernels:")
    for cause, count in Counter(c for entry in entries for c in entry.known).most_common():
        print(f"- {count}: {cause} ({next(e.name for e in entries if cause in e.known)})")


def print_slowest(activity, seconds):
    times = ", ".join(f"{name} {time:.2f} s" for name, time in Counter(seconds).most_common(5))
    print(f"\n{activity} took {sum(seconds.values()):.1f} s of CPU. Slowest: {times}")


def print_problems(entries, shown):
    for kind in PROBLEMS:
        details = {e.name: (e, d) for e in entries for k, d in e.judgement.problems if k == kind}
        print(f"\n{kind}: {len(details)}")
        for entry, detail in list(details.values())[:shown]:
            print(f"- {entry.name} ({entry.origin().strip()}): {detail}")


def print_checks(entries, shown):
    print_counts(entries)
    print_unknowns(entries, shown)
    print_known(entries)
    print_slowest("Checking", {entry.name: entry.judgement.seconds for entry in entries})


def print_comparisons(entries, shown):
    groups, reasons = defaultdict(list), defaultdict(list)
    for entry in entries:
        groups[entry.group()].append(entry.comparison)
        if entry.comparison.verdict == "unknown":
            reasons[re.sub(r"\S+\.json", "it", entry.comparison.reason)].append(entry.name)
    print("\n" + row("Against its origin", "count", *OUTCOMES, "held against LLVM"))
    print("|---" * (3 + len(OUTCOMES)) + "|")
    for name, members in [*sorted(groups.items()), ("all", [e.comparison for e in entries])]:
        counts, on_llvm = Counter(c.verdict for c in members), sum(c.on_llvm for c in members)
        print(row(name, len(members), *(counts[outcome] for outcome in OUTCOMES), on_llvm))
    print_reasons("Not compared", reasons, shown)
    changed = [e for e in entries if e.comparison.verdict == "differs" and "edit" not in e.kernel]
    print(f"\nSchedules and passes that change a result: {len(changed)}")
    for entry in changed[:shown]:
        print(f"- {entry.name} ({entry.origin().strip()})")
    print_slowest("Comparing", {entry.name: entry.comparison.seconds for entry in entries})
