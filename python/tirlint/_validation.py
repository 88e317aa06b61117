"""Compares what each pass of a compilation got with what it made."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ._compare import Comparison, compare
from ._sources import dump


def _functions(module: Any) -> dict[str, Any]:
    return {name.name_hint: (name, function) for name, function in module.functions.items()}


class Validator:
    def __init__(self, flags: Sequence[str]) -> None:
        self._flags = flags
        self._aside: dict[str, Any] = {}

    def _whole(self, module: Any) -> Any:
        """TVM lowers the host and the device apart, but neither means anything alone."""
        functions = dict({**self._aside, **_functions(module)}.values())
        return type(module)(functions, module.attrs)

    def step(self, name: str, before: Any, after: Any) -> Comparison | None:
        """None if the pass changed no function that both modules have."""
        old, new = _functions(before), _functions(after)
        if name.endswith(".Filter"):
            self._aside = old
            return None
        if not any(_changed(old[key][1], new[key][1]) for key in old.keys() & new.keys()):
            return None
        return compare(self._whole(before), self._whole(after), flags=self._flags)


def _changed(before: Any, after: Any) -> bool:
    is_tir = type(before).__name__ == type(after).__name__ == "PrimFunc"
    return is_tir and not before.same_as(after) and dump(before) != dump(after)
