#!/usr/bin/env python3
"""Saves what each pass and schedule in TVM's or TileLang's tests gets, beside what it makes."""

import argparse
import importlib.util
import re
from functools import partial
from pathlib import Path
from typing import Any

if importlib.util.find_spec("tilelang"):
    import tilelang  # noqa: F401 - it brings its own tvm

import pytest
import tvm
import tvm_ffi
from from_tvm import OPENS_SOCKETS_OR_TUNES
from harvest import cache_frame_info, harvest, run_tests
from recorder import Recorder
from tirlint._patches import replace_everywhere


class StepRecorder(Recorder):
    """Writes FOLDER/TEST.STEP.HASH.before.json and .after.json for each step that changes TIR."""

    def __init__(self, folder: Path, seen: set[str]) -> None:
        super().__init__(folder, seen)
        self.schedules: list[tuple[Any, Any]] = []

    def save_step(self, name: str, before: Any, after: Any) -> None:
        hashes = [tvm_ffi.structural_hash(side, map_free_vars=True) for side in (before, after)]
        digest = f"{hash(tuple(hashes)) % 2**64:016x}"
        is_tir = any(isinstance(f, tvm.tirx.PrimFunc) for f in before.functions.values())
        if not is_tir or hashes[0] == hashes[1] or digest in self.seen:
            return
        self.seen.add(digest)
        stem = ".".join(re.sub(r"\W+", "_", word).strip("_")[:80] for word in (self.test, name))
        for side, module in ("after", after), ("before", before):
            (self.folder / f"{stem}.{digest}.{side}.json").write_text(tvm.ir.save_json(module))

    def pytest_configure(self) -> None:
        apply, start = tvm.ir.transform.Pass.__call__, tvm.s_tir.Schedule.__init__

        def recorded(step: Any, module: Any) -> Any:
            before = module.clone()  # a pass may overwrite its module
            after = apply(step, module)
            self.save_step(str(step.info.name), before, after)
            return after

        def watched(schedule: Any, *args: Any, **kwargs: Any) -> None:
            start(schedule, *args, **kwargs)
            self.schedules.append((schedule.mod.clone(), schedule))

        tvm.ir.transform.Pass.__call__ = recorded
        tvm.s_tir.Schedule.__init__ = watched
        replace_everywhere("tvm", tvm.tirx.build, lambda *_, **__: pytest.skip("not compiled"))
        super().pytest_configure()

    def pytest_runtest_makereport(self, call: Any) -> None:
        """A test that fails may have left its schedule half way."""
        if call.when == "call" and not call.excinfo:
            for before, schedule in self.schedules:
                self.save_step("schedule", before, schedule.mod)
        self.schedules.clear()


def record(file: Path, folder: Path, seen: set[str]) -> None:
    run_tests(file, StepRecorder(folder, seen))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", type=Path, help="gets a folder for each file of tests")
    parser.add_argument("tests", type=Path, nargs="+", help="folders of tests")
    options = parser.parse_args()
    cache_frame_info()
    jobs = {
        Path(folder.name, file.stem): partial(record, file.resolve())
        for folder in options.tests
        for file in sorted(folder.glob("test_*.py"))
        if not OPENS_SOCKETS_OR_TUNES.search(file.read_text())
    }
    harvest(jobs, options.steps.resolve())


if __name__ == "__main__":
    main()
