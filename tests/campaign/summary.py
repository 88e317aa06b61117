"""The campaign's counts, as Markdown."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from judge import PROBLEMS, Judgement

VERDICTS = "proved", "unknown", "warning", "error"
RUNS = {"compared": "ran, against LLVM", "clean": "ran, alone", "fault": "run found a fault"}


@dataclass
class Entry:
    name: str  # the seed's folder and the file in it
    case: dict
    kernel: dict
    judgement: Judgement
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
    print("\nUnknown, by the number of kernels:")
    for reason, names in sorted(examples.items(), key=lambda item: -len(item[1]))[:shown]:
        print(f"- {len(names)}: {reason} ({names[0]})")


def print_known(entries):
    seeds = {entry.name.split("/")[0] for entry in entries if entry.case["miscompiled"]}
    print(f"\nSeeds whose schedule changes the result of TVM's own build: {len(seeds)}")
    print("\nTrue errors in TVM's own output, by the number of kernels:")
    for cause, count in Counter(c for entry in entries for c in entry.known).most_common():
        print(f"- {count}: {cause} ({next(e.name for e in entries if cause in e.known)})")


def print_slowest(entries):
    slowest = sorted(entries, key=lambda entry: -entry.judgement.seconds)[:5]
    times = ", ".join(f"{e.name} {e.judgement.seconds:.2f} s" for e in slowest)
    total = sum(entry.judgement.seconds for entry in entries)
    print(f"\nChecking took {total:.1f} s of CPU. Slowest: {times}")


def print_problems(entries, shown):
    for kind in PROBLEMS:
        details = {e.name: (e, d) for e in entries for k, d in e.judgement.problems if k == kind}
        print(f"\n{kind}: {len(details)}")
        for entry, detail in list(details.values())[:shown]:
            print(f"- {entry.name} ({entry.origin().strip()}): {detail}")


def print_summary(entries, shown):
    print_counts(entries)
    print_unknowns(entries, shown)
    print_known(entries)
    print_slowest(entries)
    print_problems(entries, shown)
