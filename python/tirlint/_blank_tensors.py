"""Lets PyTorch code for a GPU run on with tensors of the right shapes, and meaningless numbers."""

from __future__ import annotations

from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

# Lengths and tables of indices are smaller, so they are really computed.
LARGE = 1 << 17


class CpuForGpu(TorchFunctionMode):
    """Begins a dry run when the program asks for a tensor on the GPU."""

    def __init__(self, dry_run: Any) -> None:
        super().__init__()
        self.dry_run = dry_run

    def on_cpu(self, value: Any) -> Any:
        if not (isinstance(value, (str, torch.device)) and str(value).startswith("cuda")):
            return value
        self.dry_run.begin()
        return "cpu"

    def __torch_function__(self, func: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.device:
            return func(*args, **(kwargs or {}))
        if func is torch.Tensor.cuda:
            return args[0].to(self.on_cpu("cuda"))
        if func == torch.Tensor.is_cuda.__get__:
            return self.dry_run.has_begun
        named = {name: self.on_cpu(value) for name, value in (kwargs or {}).items()}
        return func(*map(self.on_cpu, args), **named)


def is_large(value: Any) -> bool:
    if isinstance(value, torch.Tensor):
        return bool(value.numel() > LARGE)
    is_shape = isinstance(value, (list, tuple)) and all(type(size) is int for size in value)
    return is_shape and torch.Size(value).numel() > LARGE


def blank(like: Any, device: str) -> Any:
    return torch.empty_strided(like.shape, like.stride(), dtype=like.dtype, device=device)


class ShapesOnly(TorchDispatchMode):
    """An operation on a large tensor gives memory that is never touched, and so costs nothing."""

    def __torch_dispatch__(self, func: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func.is_view or not any(map(is_large, [*args, *tree_leaves(args)])):
            return func(*args, **kwargs)
        args, kwargs = tree_map_only(torch.Tensor, lambda t: blank(t, "meta"), (args, kwargs))
        if "device" in kwargs:
            kwargs["device"] = "meta"
        return tree_map(
            lambda t: blank(t, "cpu") if isinstance(t, torch.Tensor) else t, func(*args, **kwargs)
        )


def blank_results(func: Any, out_idx: Any, /, *arguments: Any, **_: Any) -> Any:
    """What a compiled TileLang kernel would return, but for the numbers."""
    outputs = func.attrs.get("tilelang_out_idx", out_idx)
    outputs = [outputs] if isinstance(outputs, int) else outputs or []
    places = [int(place) % len(func.params) for place in outputs]
    inputs = [param for place, param in enumerate(func.params) if place not in places]
    sizes: dict[Any, int] = {}
    for param, value in zip(inputs, arguments):
        if isinstance(value, torch.Tensor) and param in func.buffer_map:
            sizes.update(zip(func.buffer_map[param].shape, value.shape))
    results = []
    for buffer in (func.buffer_map[func.params[place]] for place in places):
        shape = [sizes[n] if n in sizes else int(n) for n in buffer.shape]
        results.append(torch.empty(shape, dtype=buffer.dtype.as_torch()))
    return results[0] if len(results) == 1 else results
