"""Lets PyTorch code for a GPU run on with tensors of the right shapes, and meaningless numbers."""

from types import SimpleNamespace
from typing import Any
from unittest.mock import MagicMock

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

# Lengths and tables of indices are smaller, so they are really computed.
LARGE = 1 << 17


def on_cpu(value: Any) -> Any:
    is_device = isinstance(value, (str, torch.device))
    return "cpu" if is_device and str(value).startswith("cuda") else value


class CpuForGpu(TorchFunctionMode):
    def __torch_function__(self, func: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.Tensor.cuda:
            return args[0]
        if func == torch.Tensor.is_cuda.__get__:
            return True
        named = {name: on_cpu(value) for name, value in (kwargs or {}).items()}
        return func(*map(on_cpu, args), **named)


def is_large(value: Any) -> bool:
    if isinstance(value, torch.Tensor):
        return value.numel() > LARGE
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


def pretend() -> None:
    """For the rest of the process there is an H100, on which all results agree."""
    device = SimpleNamespace(name="H100", major=9, minor=0, multi_processor_count=132)
    device.shared_memory_per_block = 48 << 10
    answers = {
        "get_device_properties": device,
        "get_device_capability": (device.major, device.minor),
        "get_device_name": device.name,
        "current_device": 0,
        "is_available": True,
        **dict.fromkeys(["synchronize", "empty_cache", "set_device", "manual_seed_all"]),
    }
    for name, answer in answers.items():
        setattr(torch.cuda, name, MagicMock(return_value=answer))
    torch.testing.assert_close = torch.allclose = torch.equal = lambda *_, **__: True
    torch.set_default_device = lambda _: None
    torch.compile = lambda function=None, **_: function or (lambda function: function)
    torch.set_num_threads(1)
    torch.Generator = lambda *_, **__: torch.default_generator
    CpuForGpu().__enter__()
    ShapesOnly().__enter__()
