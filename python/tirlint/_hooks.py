"""The places where TVM and TileLang build or compile a kernel."""

from __future__ import annotations

import inspect
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from types import FrameType
from typing import Any

from ._patches import after_import, callers, is_library, module_of, wrap
from ._sources import with_pass_configs

Dress = Callable[[Any], Any]

BUILDS_PARTS = re.compile(r"^tvm\.ir\.transform$|\.tensor_intrin|\.tile_primitive")


def author() -> str:
    """The line of the program that is running."""
    frame = next(frame for frame in callers() if not is_library(frame))
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


def _is_libraries_own(frame: FrameType) -> bool:
    """Passes and intrinsics build parts of kernels, and an import builds what may never be used."""
    is_import = frame.f_code.co_name == "<module>"
    return is_library(frame) and (is_import or bool(BUILDS_PARTS.search(module_of(frame))))


def _arguments(function: Any, args: Any, kwargs: Any) -> dict[str, Any]:
    """By name. The function itself complains of a call that doesn't fit."""
    with suppress(TypeError):
        return inspect.signature(function).bind(*args, **kwargs).arguments
    return {}


def _with_target(target: Any, func: Any) -> Any:
    """As tvm.tirx.build binds it. The target has limits, and settles what back ends differ on."""
    targets = sys.modules["tvm"].target.Target
    if "target" in func.attrs or func.attrs.get("tirx.is_host_func"):
        return func
    with suppress(ValueError, TypeError, RuntimeError):  # The build will refuse it too.
        chosen = targets(target or targets.current() or "llvm")
        return func.with_attr("target", chosen if chosen.host else chosen.with_host("llvm"))
    return func


class Hooks:
    """`see` gets what was built, who built it, and what adds the compiler's options to a kernel."""

    def __init__(self, see: Callable[[Any, str, Dress | None], None]) -> None:
        self._see = see
        self._schedule: tuple[Callable[[], Any], str] | None = None
        self._scheduled: Any = None
        after_import("tvm.script.parser.core.entry", lambda m: wrap(m, "parse", self._build))
        after_import("tvm.script.ir_builder.base", lambda m: wrap(m.IRBuilder, "get", self._get))
        after_import("tvm.te.operation", lambda m: wrap(m, "create_prim_func", self._build))
        after_import("tvm.s_tir.schedule.schedule", self._watch_schedules)
        after_import("tvm.tirx.build", lambda m: wrap(m, "build", self._compile))
        after_import("tilelang", self._watch_tilelang)

    def flush(self) -> None:
        """A schedule is seen only when the program is done with it: half way it may well race."""
        if self._schedule:
            module, place = self._schedule
            self._schedule = self._scheduled = None
            self._see(module(), place, None)

    def _build(self, original: Any, /, *args: Any, **kwargs: Any) -> Any:
        built = original(*args, **kwargs)
        if not any(map(_is_libraries_own, callers())):
            self._see(built, author(), None)
        return built

    def _get(self, original: Any, builder: Any) -> Any:
        """The parsers use a builder too, and may yet refuse or change what it made."""
        return original(builder) if is_library(next(callers())) else self._build(original, builder)

    def _watch_schedules(self, module: Any) -> None:
        module_of_schedule = module.Schedule.mod.fget

        def mod(schedule: Any) -> Any:
            if not is_library(next(callers())):
                if schedule is not self._scheduled:
                    self.flush()
                self._scheduled = schedule
                self._schedule = partial(module_of_schedule, schedule), author()
            return module_of_schedule(schedule)

        module.Schedule.mod = property(mod, doc=module_of_schedule.__doc__)

    def _compile(self, original: Any, /, *args: Any, **kwargs: Any) -> Any:
        given = _arguments(original, args, kwargs)
        self._see(given.get("mod"), author(), partial(_with_target, given.get("target")))
        return original(*args, **kwargs)

    def _watch_tilelang(self, tilelang: Any) -> None:
        if "tilelang.jit" not in sys.modules:  # Its light import has no compiler.
            return
        # Both T.prim_func and the eager jit end in this function.
        wrap(sys.modules["tilelang.language.eager.builder"], "_patch_prim_func_attrs", self._build)
        wrap(sys.modules["tilelang.jit"].JITImpl, "get_tir", self._elaborate)
        wrap(sys.modules["tilelang.cache"], "cached", self._compile_tiles)
        wrap(tilelang.JITKernel, "__init__", self._compile_tiles)
        wrap(sys.modules["tilelang.engine.lower"], "lower", self._lower_tiles)

    def _see_tiles(self, built: Any, configs: Any) -> None:
        self._see(built, author(), partial(with_pass_configs, configs=configs))

    def _elaborate(self, original: Any, jitted: Any, /, *args: Any, **kwargs: Any) -> Any:
        built = original(jitted, *args, **kwargs)
        self._see_tiles(built, jitted.pass_configs)
        return built

    def _compile_tiles(self, original: Any, /, *args: Any, **kwargs: Any) -> Any:
        given = _arguments(original, args, kwargs)
        if not given.get("from_database"):
            self._see_tiles(given.get("func"), given.get("pass_configs"))
        return original(*args, **kwargs)

    def _lower_tiles(self, original: Any, /, *args: Any, **kwargs: Any) -> Any:
        configs = sys.modules["tvm"].transform.PassContext.current().config
        self._see_tiles(_arguments(original, args, kwargs).get("func_or_mod"), dict(configs))
        return original(*args, **kwargs)
