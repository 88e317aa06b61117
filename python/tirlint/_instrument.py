"""A pass instrument that finds the pass that broke the IR."""

from __future__ import annotations

import hashlib
import importlib
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ._commands import Error
from ._kernels import check
from ._report import Finding
from ._sources import dump


class BrokenPass(Error):
    """A pass left an error that the IR did not have before it."""

    def __init__(self, name: str, findings: list[Finding]) -> None:
        super().__init__("\n\n".join([f"the pass {name} broke the IR", *map(str, findings)]))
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


class _Checker:
    def __init__(self, folder: Path | None, flags: Sequence[str]) -> None:
        self._folder = folder
        self._flags = ["--skip-foreign", *flags]
        self._errors: dict[bytes, list[Finding]] = {}
        # For each pass that is running, the rules that its input broke. Passes nest.
        self._inherited: list[set[str]] = []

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
        self._inherited.append({error.rule for error in errors})

    @_through_tvm()
    def run_after_pass(self, module: Any, info: Any) -> None:
        # By rule alone, because passes rename functions and variables, and move statements.
        inherited = self._inherited.pop()
        errors = self._errors_of(module, str(info.name))
        new = [error for error in errors if error.rule not in inherited]
        if new:
            raise BrokenPass(str(info.name), new)


def instrument(dumps: str | os.PathLike[str] | None = None, *, flags: Sequence[str] = ()) -> Any:
    """An instrument for TVM's PassContext that raises BrokenPass at the first faulty pass.

    `dumps` is an empty or new folder for the files that `tirlint bisect` reads.
    """
    folder = None if dumps is None else Path(dumps)
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.glob("*.json")):
            raise Error(f"{folder} already holds dumps, which would mix with the new ones")
    return importlib.import_module("tvm").ir.instrument.pass_instrument(_Checker)(folder, flags)
