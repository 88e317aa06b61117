"""Lets a program go on building kernels where it would die for want of a GPU."""

from __future__ import annotations

import glob
import importlib
import math
import re
import sys
from contextlib import ExitStack, suppress
from functools import partial
from types import SimpleNamespace
from typing import Any
from unittest import mock

from ._patches import after_import, callers, is_library, wrap

# What TVM, TileLang, PyTorch and their users say when there is no GPU, no driver or no CUDA.
COMPLAINTS = re.compile(
    r"Device API \w+ is not enabled|Cannot detect device|no GPU is available|or GPU detected"
    r"|no NVIDIA driver|No CUDA GPUs|not compiled with CUDA|no CUDA-capable device"
    r"|CUDA driver version is insufficient|Cannot find CUDA path|detect CUDA installation"
    r"|CUDA is not available|Failed to get device properties"
)
TARGET = {"kind": "cuda", "arch": "sm_90a"}
DEVICE = SimpleNamespace(
    name="H100", major=9, minor=0, multi_processor_count=132, shared_memory_per_block=48 << 10
)
# The functions of torch.cuda that need a device. A program that asks is_available can do without.
ANSWERS = {
    "get_device_properties": DEVICE,
    "get_device_capability": (DEVICE.major, DEVICE.minor),
    "get_device_name": DEVICE.name,
    "current_device": 0,
    "set_device": None,
    "synchronize": None,
}
# TileLang's own questions to the device.
QUESTIONS = [
    ("tilelang.carver.arch.driver.cuda_driver", "get_num_sms", DEVICE.multi_processor_count),
    ("tilelang.contrib.nvcc", "get_target_compute_version", f"{DEVICE.major}.{DEVICE.minor}"),
]


def machine_has_gpu() -> bool:
    return any(map(glob.glob, ["/dev/nvidia[0-9]*", "/dev/kfd", "/dev/dxg"]))


def wants_gpu(error: BaseException | None) -> bool:
    return error is not None and bool(COMPLAINTS.search(str(error)) or wants_gpu(error.__cause__))


def _tensors() -> Any:
    return importlib.import_module("._blank_tensors", __package__)


class DryRun:
    """Begins when a TileLang program first needs the GPU. No number means anything after that."""

    def __init__(self) -> None:
        self.has_begun = False
        self._undo = ExitStack()
        after_import("tilelang", self._prepare)

    def explains(self, error: BaseException) -> bool:
        return wants_gpu(error) or (self.has_begun and isinstance(error, AssertionError))

    def begin(self) -> None:
        if self.has_begun:
            return
        self.has_begun = True
        torch, tilelang = sys.modules["torch"], sys.modules["tilelang"]
        self._undo.enter_context(_tensors().ShapesOnly())
        for owner, name, answer in [
            (torch, "allclose", True),
            (torch, "equal", True),
            (torch.testing, "assert_close", None),
            (tilelang.env, "is_cache_enabled", False),
            # The tuner wants a finite time, and the program may divide by it.
            (tilelang.autotuner.AutoTuner, "_benchmark_target", (sys.float_info.max, None)),
        ]:
            self._undo.enter_context(mock.patch.object(owner, name, return_value=answer))

    def end(self) -> None:
        self._undo.close()
        self.has_begun = False

    def _prepare(self, tilelang: Any) -> None:
        if "tilelang.jit" not in sys.modules:  # Its light import has no compiler.
            return
        targets = sys.modules["tilelang.backend.target"]
        with suppress(ValueError):
            targets.auto_detect_target()
            return
        cuda = sys.modules["torch"].cuda
        if cuda.is_available():  # Only nvcc is missing.
            return
        targets.register_target_detector("tirlint", lambda: TARGET)
        _tensors().CpuForGpu(self).__enter__()
        for name, answer in ANSWERS.items():
            wrap(cuda, name, partial(self._answer, answer))
        wrap(sys.modules["torch"], "set_default_device", self._set_default_device)
        for module, name, answer in QUESTIONS:
            wrap(importlib.import_module(module), name, partial(self._if_it_fails, answer))
        wrap(sys.modules["tilelang.profiler"], "do_bench", partial(self._in_place_of, math.nan))
        wrap(sys.modules["tilelang.cache"], "cached", self._compile)
        wrap(tilelang.autotuner.AutoTuner, "run", self._tune)

    def _in_place_of(self, answer: Any, original: Any, /, *args: Any, **kwargs: Any) -> Any:
        return answer if self.has_begun else original(*args, **kwargs)

    def _if_it_fails(self, answer: Any, original: Any, /, *args: Any, **kwargs: Any) -> Any:
        try:
            return original(*args, **kwargs)
        except Exception as error:
            if not wants_gpu(error):
                raise
        self.begin()
        return answer

    def _set_default_device(self, original: Any, device: Any) -> None:
        if str(device).startswith("cuda"):
            self.begin()
        else:
            original(device)

    def _answer(self, answer: Any, original: Any, /, *args: Any, **kwargs: Any) -> Any:
        """The libraries only probe, and know what to do without a device."""
        if is_library(next(callers())):
            return original(*args, **kwargs)
        self.begin()
        return answer

    def _tune(self, original: Any, tuner: Any, /, *args: Any, **kwargs: Any) -> Any:
        if "cuda" in str(tuner.compile_args.target):
            self.begin()
        return original(tuner, *args, **kwargs)

    def _compile(self, original: Any, /, func: Any, out_idx: Any = None, **options: Any) -> Any:
        tilelang = sys.modules["tilelang"]
        target = options.get("target") or tilelang.env.get_default_target()
        is_detected = str(target) == "auto" and not tilelang.tvm.target.Target.current()
        if self.has_begun or is_detected:
            self.begin()
            return self._stand_in(func, out_idx)
        return self._if_it_fails(self._stand_in(func, out_idx), original, func, out_idx, **options)

    def _stand_in(self, func: Any, out_idx: Any) -> Any:
        def launch(*arguments: Any, **_: Any) -> Any:
            self.begin()  # TileLang keeps a kernel from one test to the next.
            return _tensors().blank_results(func, out_idx, *arguments)

        def source(*_: Any, **__: Any) -> str:
            self.begin()
            return ""

        def tuned(config: Any, **_: Any) -> Any:
            kernel.config = config
            return kernel

        kernel = mock.MagicMock(unsafe=True, side_effect=launch, prim_func=func, latency=math.nan)
        kernel.get_kernel_source.side_effect = source
        kernel.get_profiler.return_value = mock.MagicMock(unsafe=True)
        kernel.get_profiler().do_bench.return_value = math.nan
        kernel.update_tuner_result.side_effect = tuned
        return kernel
