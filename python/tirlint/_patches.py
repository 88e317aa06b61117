"""Changes functions of TVM and TileLang once the program imports them."""

from __future__ import annotations

import functools
import importlib.util
import sys
from collections.abc import Callable, Iterator
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import FrameType
from typing import Any

Action = Callable[[Any], None]


class _AfterImport:
    """A finder that leaves the finding to the others, and acts when the module has run."""

    def __init__(self, name: str, action: Action) -> None:
        self.name = name
        self.action = action
        self.is_finding = False

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        if name != self.name or self.is_finding:
            return None
        self.is_finding = True
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self.is_finding = False
        if spec and spec.origin:
            execute = spec.loader.exec_module

            def execute_and_act(module: Any) -> None:
                execute(module)
                if module.__name__ == name:  # pytest has one loader for many modules
                    self.action(module)

            spec.loader.exec_module = execute_and_act
        return spec  # type: ignore[no-any-return]


def after_import(name: str, action: Action) -> None:
    """Imports nothing: TileLang brings its own tvm, and a program may first set variables."""
    if name in sys.modules:
        action(sys.modules[name])
    else:
        sys.meta_path.insert(0, _AfterImport(name, action))


def replace_everywhere(package: str, original: object, replacement: object) -> None:
    """A package's modules import functions by name, so each holds a reference of its own."""
    for module in [m for name, m in list(sys.modules.items()) if name.split(".")[0] == package]:
        for name in [name for name, value in vars(module).items() if value is original]:
            setattr(module, name, replacement)


def wrap(owner: Any, name: str, around: Callable[..., Any]) -> None:
    """Calls of a module's or a class's function go to `around`, with the original put first."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        return around(original, *args, **kwargs)

    setattr(owner, name, wrapper)
    if not isinstance(owner, type):
        replace_everywhere(owner.__name__.split(".")[0], original, wrapper)


def module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def callers() -> Iterator[FrameType]:
    """From the innermost outwards, without this package's own."""
    frame: FrameType | None = sys._getframe()
    folder = str(Path(__file__).parent)
    while frame:
        if frame.f_code.co_filename.rpartition("/")[0] != folder:
            yield frame
        frame = frame.f_back


def is_library(frame: FrameType) -> bool:
    return module_of(frame).split(".")[0] in {"tvm", "tvm_ffi", "tilelang", "torch"}
