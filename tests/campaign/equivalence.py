"""Compares each kernel of a case with what it was made from, and holds the verdict against runs."""

import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from judge import (
    BROKE,
    FALSE_DIFFERS,
    FALSE_EQUAL,
    Broke,
    arrays,
    ask,
    children_cpu,
    mismatch,
    run_against,
)


@dataclass
class Comparison:
    verdict: str = "none"  # exact, reals, differs, unknown, or fault if either has an error
    reason: str = ""
    on_llvm: bool = False  # LLVM's builds of both had a say
    problems: list = field(default_factory=list)
    seconds: float = 0


def origin_of(name: str) -> str:
    """A schedule comes from the plain operator, a pass's result from the schedule."""
    if name == "blocks":
        return "plain"
    return name.split("_")[0] if "mutant" in name else "blocks"


def refute_equal(tirlint: Path, before: Path, after: Path, kernel: dict, result: Comparison):
    inputs = arrays("input", before.parent, "input")
    exactly = ["--rtol=0", "--atol=0"] if result.verdict == "exact" else []
    if detail := mismatch(ask(tirlint, "run", after, "--against", before, *inputs, *exactly)):
        yield FALSE_EQUAL, f"in a run {detail}"
    # LLVM's results of the other stages are those of the lowered module, or of the plain operator.
    result.on_llvm = kernel["expect"] in ([kernel["name"]], ["scheduled"])
    if result.on_llvm and (detail := mismatch(run_against(tirlint, before, kernel["expect"]))):
        yield FALSE_EQUAL, f"against LLVM's build {detail}"


def refute_differs(tirlint: Path, before: Path, after: Path, saved: Path, case: dict, result):
    inputs = [f"--input={path.stem}={path}" for path in saved.glob("*.npy")]
    if not mismatch(ask(tirlint, "run", after, "--against", before, *inputs)):
        yield FALSE_DIFFERS, "a run on the saved inputs agrees"
    if case["device"] == "cpu":
        from builds import builds_agree  # TVM may be missing when this file is imported

        agree = builds_agree(before, after, saved)
        result.on_llvm = agree is not None
        if agree:
            yield FALSE_DIFFERS, "LLVM's builds agree on the saved inputs"


def judge_comparison(tirlint: Path, folder: Path, case: dict, kernel: dict) -> Comparison:
    before, after = (folder / f"{n}.json" for n in (origin_of(kernel["name"]), kernel["name"]))
    result = Comparison()
    try:
        with tempfile.TemporaryDirectory() as saved:
            start = children_cpu()
            [found] = ask(tirlint, "compare", before, after, "--save", saved)["functions"]
            result.seconds = children_cpu() - start
            result.verdict = "fault" if found["findings"] else found["equality"] or found["verdict"]
            result.reason = found["reason"]
            if found["equality"]:
                result.problems += refute_equal(tirlint, before, after, kernel, result)
            elif result.verdict == "differs":
                result.problems += refute_differs(tirlint, before, after, Path(saved), case, result)
    except Broke as failure:
        result.problems.append((BROKE, str(failure)))
    return result
