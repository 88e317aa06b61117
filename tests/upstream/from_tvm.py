#!/usr/bin/env python3
"""Saves the kernels that TVM's Python tests build, and keeps them from compiling."""

import argparse
import importlib
import re
import sys
import traceback
from functools import partial
from pathlib import Path
from typing import Any

import pytest
import tvm
from harvest import cache_frame_info, harvest, run_tests
from recorder import Recorder
from tirlint._patches import replace_everywhere
from tvm.script.parser.core.entry import parse

# These build next to no TIR, or need servers, other machines or other frameworks.
LEFT_OUT = re.compile(
    r"^(arith|ci|contrib|disco|nightly|support|testing|relax/(backend|nvshmem|texture))/"
    r"|iket|nvshmem|task_scheduler|nn_extern_module"
    r"|relax/test_codegen_|test_frontend_(dynamo|from_|onnx|stablehlo|tflite)"
)
BUILDS_TIR = re.compile(
    r"prim_func|PrimFunc|T\.jit|\bte\.|_te\(|LegalizeOps|Schedule|\.(compile|build)\("
)
OPENS_SOCKETS_OR_TUNES = re.compile(
    r"^\s*(import|from) .*(rpc|RPC|disco|download|socket|urllib|requests|popen)|\brpc\."
    r"|tune_tir|tune_relax|MetaScheduleTune|(Local|RPC)(Builder|Runner)",
    re.MULTILINE,
)
# Loaded once, before the tests' processes are forked. The tensor intrinsics take seconds to parse.
PRELOADED = ["relax.frontend.nn", "s_tir.dlight", "s_tir.meta_schedule", "testing", "topi.testing"]
PRELOADED += [f"script.{dialect}" for dialect in ("parser.ir", "relax", "tirx")]
PRELOADED += [f"s_tir.tensor_intrin.{name}" for name in ("arm_cpu", "cuda", "rocm", "x86")]


class TvmRecorder(Recorder):
    def save(self, built: Any) -> Any:
        """TIRx's dispatcher parses bodies to splice into a kernel, whose variables they use."""
        files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe()))
        in_tvm = (file for file in files if file.startswith(tvm.__path__[0]))
        return built if any("tile_primitive" in file for file in in_tvm) else super().save(built)

    def pytest_configure(self) -> None:
        def build(mod: Any, *_args: Any, **_kwargs: Any) -> None:
            self.save(mod)
            pytest.skip("not compiled")

        def result(schedule: Any) -> Any:
            # TVM's own rules also look at schedules, half way through.
            by_test = Path(sys._getframe(1).f_code.co_filename).name.startswith("test_")
            return self.save(module_of(schedule)) if by_test else module_of(schedule)

        module_of = tvm.s_tir.Schedule.mod.fget
        tvm.s_tir.Schedule.mod = property(result)
        replace_everywhere("tvm", parse, self.saving(parse))
        replace_everywhere("tvm", tvm.te.create_prim_func, self.saving(tvm.te.create_prim_func))
        replace_everywhere("tvm", tvm.tirx.build, build)
        super().pytest_configure()


def is_wanted(tests: Path, file: Path) -> bool:
    source = file.read_text()
    return bool(BUILDS_TIR.search(source)) and not (
        LEFT_OUT.search(file.relative_to(tests).as_posix()) or OPENS_SOCKETS_OR_TUNES.search(source)
    )


def record(file: Path, folder: Path, seen: set[str]) -> None:
    run_tests(file, TvmRecorder(folder, seen))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tests", type=Path, help="tests/python of a checkout of TVM")
    parser.add_argument("kernels", type=Path, help="gets a folder for each file of tests")
    options = parser.parse_args()
    tests = options.tests.resolve()
    cache_frame_info()
    for name in PRELOADED:
        importlib.import_module(f"tvm.{name}")
    files = [file for file in sorted(tests.rglob("test_*.py")) if is_wanted(tests, file)]
    jobs = {file.relative_to(tests).with_suffix(""): partial(record, file) for file in files}
    harvest(jobs, options.kernels.resolve())


if __name__ == "__main__":
    main()
