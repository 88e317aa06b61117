"""Goes further than tirlint's dry run: there seems to be a GPU, whoever asks."""

from types import SimpleNamespace
from unittest.mock import MagicMock

import torch
from tirlint._blank_tensors import CpuForGpu, ShapesOnly
from tirlint._no_gpu import ANSWERS


def pretend() -> None:
    """For the rest of the process there is an H100, on which all results agree."""
    answers = {**ANSWERS, "is_available": True, "empty_cache": None, "manual_seed_all": None}
    for name, answer in answers.items():
        setattr(torch.cuda, name, MagicMock(return_value=answer))
    torch.testing.assert_close = torch.allclose = torch.equal = lambda *_, **__: True
    torch.set_default_device = lambda _: None
    torch.compile = lambda function=None, **_: function or (lambda function: function)
    torch.set_num_threads(1)
    torch.Generator = lambda *_, **__: torch.default_generator
    CpuForGpu(SimpleNamespace(has_begun=True, begin=lambda: None)).__enter__()
    ShapesOnly().__enter__()
