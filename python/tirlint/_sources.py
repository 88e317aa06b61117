"""Finds the IR in what a user hands over, and lowers it. Neither needs a GPU or nvcc."""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Mapping
from typing import Any

# Where TileLang itself keeps a function's options. Some of them withdraw a promise of the language.
PASS_CONFIGS = "tilelang_pass_configs"


def _tvm() -> Any:
    """The TVM that made the kernel: importing TileLang puts its own under this name."""
    return importlib.import_module("tvm")


def _is_from(package: str, value: Any) -> bool:
    return any(base.__module__.split(".")[0] == package for base in type(value).__mro__)


def _merged(artifact: Any) -> Any:
    """Only the host's function has the sizes and the tensor maps of a lowered kernel."""
    return _tvm().IRModule({**artifact.host_mod.functions, **artifact.device_mod.functions})


def with_pass_configs(func: Any, configs: Mapping[Any, Any] | None) -> Any:
    if not configs:
        return func
    named = {getattr(key, "value", key): value for key, value in configs.items()}
    return func.with_attr(PASS_CONFIGS, {**func.attrs.get(PASS_CONFIGS, {}), **named})


def ir_of(kernel: Any, params: Mapping[str, Any] | None = None) -> Any:
    """A function, a module or a path. `params` are the arguments of a jitted function."""
    kernel = getattr(kernel, "jit_impl", kernel)
    if hasattr(kernel, "get_tir"):
        return with_pass_configs(kernel.get_tir(**(params or {})), kernel.pass_configs)
    if type(kernel).__name__ == "TIRJit":
        return kernel.specialize(**(params or {}))
    if params:
        raise TypeError("params are for a jitted function; sizes gives a kernel's symbolic sizes")
    if isinstance(kernel, (str, os.PathLike)):
        return kernel
    if _is_from("tvm", kernel):
        return getattr(kernel, "mod", kernel)
    if _is_from("tilelang", kernel) and hasattr(kernel, "prim_func"):
        return with_pass_configs(kernel.prim_func, kernel.pass_configs)
    if _is_from("tilelang", kernel) and hasattr(kernel, "device_mod"):
        return _merged(kernel)
    raise TypeError(f"expected a TVM object or a path, not {type(kernel).__name__}")


def dump(ir: Any) -> str:
    text: str = _tvm().ir.save_json(ir)
    return text


def _lower_tilelang(func: Any, target: Any) -> Any:
    contexts = _tvm().transform.PassContext
    outer = contexts.current()
    config = {**outer.config, **func.attrs.get(PASS_CONFIGS, {})}
    with contexts(opt_level=3, config=config, instruments=outer.instruments):
        return _merged(importlib.import_module("tilelang").lower(func, target=target))


def _lower_tirx(ir: Any, target: Any) -> Any:
    tvm = _tvm()
    module = ir if isinstance(ir, tvm.IRModule) else tvm.IRModule.from_expr(ir)
    passes, *_ = tvm.tirx.get_tir_pipeline("tirx")
    return passes(tvm.tirx.transform.BindTarget(target.with_host("llvm"))(module))


def lower(kernel: Any, arch: str, *, params: Mapping[str, Any] | None = None) -> Any:
    """The module that TileLang's or TIRx's own passes make of a kernel, for an arch like sm_90a."""
    ir = ir_of(kernel, params)
    if isinstance(ir, (str, os.PathLike)):
        raise TypeError("expected a TileLang or TIRx kernel, not a path")
    is_tilelang = "tilelang" in sys.modules
    with _tvm().target.Target({"kind": "cuda", "arch": arch}) as target:
        return (_lower_tilelang if is_tilelang else _lower_tirx)(ir, target)
