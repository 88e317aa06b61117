"""Finds the IR in what a user hands over, and lowers it. Neither needs a GPU or nvcc."""

from __future__ import annotations

import importlib
import os
import re
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from ._graph import graph_json

# Where TileLang itself keeps a function's options. Some of them withdraw a promise of the language.
PASS_CONFIGS = "tilelang_pass_configs"
LAST_FFI_THAT_SAVES = (0, 1, 14)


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
    """As tvm.ir.save_json. An old TVM has no tvm_ffi."""
    ffi_version = re.findall(r"\d+", getattr(sys.modules.get("tvm_ffi"), "__version__", ""))
    if tuple(map(int, ffi_version[:3])) > LAST_FFI_THAT_SAVES:
        return graph_json(ir, _tvm().__version__)
    text: str = _tvm().ir.save_json(ir)
    return text


def kernels_of(built: Any) -> Iterator[tuple[str, Any, Any]]:
    """Each kernel's name, module and identity. Functions that call one another stay together."""
    tvm = _tvm()
    if isinstance(built, tvm.tirx.PrimFunc):
        built = tvm.IRModule.from_expr(built)
    if not isinstance(built, tvm.IRModule):
        return
    functions = {var: f for var, f in built.functions_items() if isinstance(f, tvm.tirx.PrimFunc)}
    if len(functions) > 1 and any('"ir.GlobalVar"' in dump(f) for f in functions.values()):
        module = tvm.IRModule(functions)
        yield "module", module, module
        return
    for var, f in functions.items():
        yield var.name_hint, tvm.IRModule({var: f}), f.without_attr("global_symbol")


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
