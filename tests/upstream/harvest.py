#!/usr/bin/env python3
"""Saves the kernels that TVM's Python tests build. A second run goes on where the first stopped."""

import argparse
import gc
import importlib
import inspect
import multiprocessing
import os
import random
import re
import signal
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy
import pytest
from recorder import Recorder

SECONDS_PER_FILE = 600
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


def cache_frame_info() -> None:
    """TVMScript's decorators call inspect.stack(), which otherwise takes most of the time."""
    look_up = inspect.getframeinfo
    known: dict[object, inspect.Traceback] = {}

    def cached(frame: Any, context: int = 1) -> inspect.Traceback:
        place = (frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name, context)
        if place not in known:
            known[place] = look_up(frame, context)
        return known[place]

    inspect.getframeinfo = cached


def is_wanted(tests: Path, file: Path) -> bool:
    source = file.read_text()
    return bool(BUILDS_TIR.search(source)) and not (
        LEFT_OUT.search(file.relative_to(tests).as_posix()) or OPENS_SOCKETS_OR_TUNES.search(source)
    )


def run_tests(file: Path, recorder: Recorder, scratch: str) -> None:
    with open(recorder.folder / "pytest.log", "w") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    os.chdir(scratch)
    random.seed(0)
    numpy.random.seed(0)
    signal.alarm(SECONDS_PER_FILE)
    # TVM's conftest files skip the tests of devices that this machine lacks.
    options = ["--noconftest", f"--config-file={os.devnull}", f"--rootdir={file.parent}"]
    options += ["-pno:cacheprovider", "-pno:warnings", "--assert=plain", "--tb=no", "-vv"]
    pytest.main([*options, str(file)], plugins=[recorder])


def harvest_file(file: Path, folder: Path, seen: set[str]) -> str:
    """Runs one file in a process of its own, and says how that ended."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        process = multiprocessing.get_context("fork").Process(
            target=run_tests, args=(file, Recorder(folder, seen), scratch)
        )
        process.start()
        process.join()
    if process.exitcode:
        return f"cut short, with status {process.exitcode}"
    return (folder / "pytest.log").read_text(errors="replace").splitlines()[-1].strip("= ")


def hashes_in(folder: Path) -> set[str]:
    return {path.stem.rpartition(".")[2] for path in folder.rglob("*.json")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tests", type=Path, help="tests/python of a checkout of TVM")
    parser.add_argument("kernels", type=Path, help="gets a folder for each file of tests")
    options = parser.parse_args()
    tests, kernels = options.tests.resolve(), options.kernels.resolve()
    sys.dont_write_bytecode = True
    cache_frame_info()
    for name in PRELOADED:
        importlib.import_module(f"tvm.{name}")
    gc.freeze()
    seen = hashes_in(kernels)
    for file in sorted(tests.rglob("test_*.py")):
        name = file.relative_to(tests).with_suffix("")
        outcome = kernels / name / "outcome"
        if is_wanted(tests, file) and not outcome.exists():
            outcome.write_text(harvest_file(file, kernels / name, seen))
            found = hashes_in(kernels / name)
            seen |= found
            print(f"{name}: {len(found)} kernels; {outcome.read_text()}", flush=True)
    if not seen:
        sys.exit(f"harvest: {tests} gave no kernel")


if __name__ == "__main__":
    main()
