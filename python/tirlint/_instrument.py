"""A pass instrument that finds the pass that broke the IR."""

from __future__ import annotations

import hashlib
import importlib
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ._commands import Error
from ._compare import Comparison
from ._kernels import check
from ._report import Finding
from ._sources import dump
from ._validation import Validator


class BrokenPass(Error):
    """A pass left an error that the IR did not have before it, or changed a result."""

    def __init__(
        self, name: str, findings: list[Finding], comparison: Comparison | None = None
    ) -> None:
        causes = findings if comparison is None else [comparison]
        super().__init__("\n\n".join([f"the pass {name} broke the IR", *map(str, causes)]))
        self.comparison = comparison
        self.name = name
        self.findings = findings


@contextmanager
def _through_tvm() -> Iterator[None]:
    """TVM passes on only an exception's registered name and message, and makes it anew."""
    try:
        yield
    except Error as error:
        register = importlib.import_module("tvm.error").register_error
        name = f"tirlint.{type(error).__name__}"
        register(name, type(error))
        # What makes it must be a class: this one hands back the original.
        register(name, type(name, (), {"__new__": lambda *_, original=error: original}))
        raise


@dataclass
class _RunningPass:
    module: Any
    inherited: set[str]  # the rules that its input broke
    holds_passes: bool = False


class _Checker:
    def __init__(self, folder: Path | None, flags: Sequence[str], validate: bool) -> None:
        self.comparisons: list[tuple[str, Comparison]] = []
        self._validator = Validator(flags) if validate else None
        self._folder = folder
        self._flags = ["--skip-foreign", *flags]
        self._errors: dict[bytes, list[Finding]] = {}
        self._running: list[_RunningPass] = []

    def _errors_of(self, module: Any, label: str) -> list[Finding]:
        """Checks and saves each distinct module once: most passes change nothing."""
        text = dump(module)
        key = hashlib.sha256(text.encode()).digest()
        if key not in self._errors:
            stem = re.sub(r"[^\w.]", "_", label)
            with tempfile.TemporaryDirectory() as scratch:
                path = Path(self._folder or scratch, f"{len(self._errors):04}_{stem}.json")
                path.write_text(text, encoding="utf-8")
                self._errors[key] = check(path, flags=self._flags).errors
        return self._errors[key]

    @_through_tvm()
    def run_before_pass(self, module: Any, info: Any) -> None:
        errors = self._errors_of(module, f"before_{info.name}")
        if self._running:
            self._running[-1].holds_passes = True
        # A pass may change its module in place.
        copy = type(module)(dict(module.functions.items()), module.attrs)
        self._running.append(_RunningPass(copy, {error.rule for error in errors}))

    @_through_tvm()
    def run_after_pass(self, module: Any, info: Any) -> None:
        # By rule alone, because passes rename functions and variables, and move statements.
        done = self._running.pop()
        errors = self._errors_of(module, str(info.name))
        new = [error for error in errors if error.rule not in done.inherited]
        if new:
            raise BrokenPass(str(info.name), new)
        if self._validator and not done.holds_passes:
            self._judge(str(info.name), self._validator.step(str(info.name), done.module, module))

    def _judge(self, name: str, comparison: Comparison | None) -> None:
        if comparison is None:
            return
        self.comparisons.append((name, comparison))
        if comparison.verdict == "differs":
            raise BrokenPass(name, [], comparison)


def instrument(
    dumps: str | os.PathLike[str] | None = None,
    *,
    validate: bool = False,
    flags: Sequence[str] = (),
) -> Any:
    """An instrument for TVM's PassContext that raises BrokenPass at the first faulty pass.

    `dumps` is an empty or new folder for the files that `tirlint bisect` reads. With `validate`,
    each pass's result is compared with its input, and the instrument keeps the `comparisons`.
    """
    folder = None if dumps is None else Path(dumps)
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.glob("*.json")):
            raise Error(f"{folder} already holds dumps, which would mix with the new ones")
    wrap = importlib.import_module("tvm").ir.instrument.pass_instrument
    return wrap(_Checker)(folder, flags, validate)
