"""Runs another project's files, each in a process of its own, to save the kernels that they build.

A second run goes on where the first stopped.
"""

import dis
import gc
import importlib.abc
import importlib.machinery
import inspect
import multiprocessing
import os
import random
import re
import signal
import sys
import tempfile
import traceback
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import Any
from unittest.mock import MagicMock

import numpy
import pytest

SECONDS_PER_FILE = 600

# Gets the folder for its kernels, and the hashes of those that are saved already.
Job = Callable[[Path, set[str]], object]


def as_many_as_unpacked(value: Any) -> Iterator[Any]:
    for frame, _ in traceback.walk_stack(sys._getframe(1)):
        operation, count = frame.f_code.co_code[frame.f_lasti : frame.f_lasti + 2]
        if dis.opname[operation] == "UNPACK_SEQUENCE":
            return iter([value] * count)
    return iter([])


class StandIn(MagicMock):
    """Any function, and any result: also one that the caller takes apart."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **{**kwargs, "unsafe": True})
        self.__iter__ = as_many_as_unpacked


class StandIns(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Lets files import packages that only their reference results need."""

    def __init__(self, packages: Collection[str]) -> None:
        self.packages = packages

    def find_spec(self, name: str, *_: Any) -> importlib.machinery.ModuleSpec | None:
        if name.split(".")[0] not in self.packages:
            return None
        return importlib.machinery.ModuleSpec(name, self, is_package=True)

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> Any:
        return StandIn(name=spec.name, __file__=spec.name, __version__="0.2.0")

    def exec_module(self, module: Any) -> None:
        """A stand-in has no code."""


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


def run_tests(file: Path, plugin: object) -> None:
    # The projects' conftest files skip the tests of devices that this machine lacks.
    options = ["--noconftest", f"--config-file={os.devnull}", f"--rootdir={file.parent}"]
    options += ["-pno:cacheprovider", "-pno:warnings", "--assert=plain", "--tb=no", "-vv"]
    pytest.main([*options, str(file)], plugins=[plugin])


def run_logged(job: Job, folder: Path, seen: set[str], scratch: str) -> None:
    with open(folder / "log", "w") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    os.chdir(scratch)
    random.seed(0)
    numpy.random.seed(0)
    signal.alarm(SECONDS_PER_FILE)
    job(folder, seen)


def run_apart(job: Job, folder: Path, seen: set[str]) -> str:
    """Says how the job ended."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        process = multiprocessing.get_context("fork").Process(
            target=run_logged, args=(job, folder, seen, scratch)
        )
        process.start()
        process.join()
    lines = (folder / "log").read_text(errors="replace").splitlines() or ["done"]
    ending = f"cut short, with status {process.exitcode}: " if process.exitcode else ""
    return ending + lines[-1].strip("= ")[:200]


def hashes_in(folder: Path) -> set[str]:
    return {re.findall(r"\.([0-9a-f]{16})\.", path.name)[-1] for path in folder.rglob("*.json")}


def harvest(jobs: Mapping[Path, Job], kernels: Path) -> None:
    """Each job gets the folder of its name, below `kernels`."""
    sys.dont_write_bytecode = True
    gc.freeze()
    seen = hashes_in(kernels)
    for name, job in jobs.items():
        outcome = kernels / name / "outcome"
        if not outcome.exists():
            outcome.write_text(run_apart(job, kernels / name, seen))
            found = hashes_in(kernels / name)
            seen |= found
            print(f"{name}: {len(found)} kernels; {outcome.read_text()}", flush=True)
    if not seen:
        sys.exit(f"harvest: {kernels} got no kernel")
