"""Runs two dumps for the CPU, from any stage, as TVM's LLVM build."""

from pathlib import Path

import numpy
import tvm
from compiler import CPU, isolated, lower, run_on_llvm


def results(path: Path, arguments: list) -> list:
    module = tvm.ir.load_json(path.read_text())
    if not path.stem.startswith("lowered"):
        module = lower(module, CPU)[0][-1][1]
    return run_on_llvm(module, CPU, arguments)


def builds_agree(before: Path, after: Path, saved: Path) -> bool | None:
    """On the saved inputs. None if TVM can't build or run one of them."""
    agreement = saved / "agreement"
    # Blocks are built by lowering them, so a fault of the lowering shows only beside the plain form.
    others = [after, before.with_name("plain.json")] if before.stem == "blocks" else [after]

    def work() -> None:
        arguments = [numpy.load(saved / f"{i}.npy") for i in range(len(list(saved.glob("*.npy"))))]
        wanted = results(before, arguments)
        pairs = [
            pair for path in others for pair in zip(wanted, results(path, arguments), strict=True)
        ]
        if all(numpy.allclose(a, b, 1e-5, 0, equal_nan=True) for a, b in pairs):
            agreement.touch()

    return None if isolated(work, before.with_name("log.txt")) else agreement.exists()
