"""check, show and run. Each takes a kernel of TVM or TileLang, or a file's path."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ._commands import Error, call, options
from ._report import Finding, Report, parse_finding, parse_report
from ._sources import ir_of


class Fault(Error):
    """The kernel went wrong while it ran."""

    def __init__(self, findings: list[Finding]) -> None:
        super().__init__("\n\n".join(map(str, findings)))
        self.findings = findings


@dataclass(frozen=True)
class Picture:
    """A drawing that a notebook displays."""

    svg: str = field(repr=False)

    def _repr_svg_(self) -> str:
        return self.svg


def check(
    kernel: Any,
    *,
    params: Mapping[str, Any] | None = None,
    func: str | None = None,
    sizes: Mapping[str, int] | None = None,
    assume: str | Sequence[str] = (),
    flags: Sequence[str] = (),
) -> Report:
    """Checks a kernel statically. `flags` are further options of `tirlint check`."""
    arguments = ["check", "--no-db", "--format=json", *options(func, sizes, assume), *flags]
    return parse_report(json.loads(call("tirlint", arguments, ir_of(kernel, params)))["files"])


def show(
    kernel: Any,
    view: str = "nest",
    *,
    params: Mapping[str, Any] | None = None,
    func: str | None = None,
    sizes: Mapping[str, int] | None = None,
    assume: str | Sequence[str] = (),
    flags: Sequence[str] = (),
) -> Picture:
    """Draws a kernel. `flags` are further options of `tirviz`."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "kernel.svg")
        words = [f"--view={view}", "-o", str(path), *options(func, sizes, assume), *flags]
        call("tirviz", words, ir_of(kernel, params))
        return Picture(path.read_text(encoding="utf-8"))


def run(
    kernel: Any,
    *arguments: Any,
    params: Mapping[str, Any] | None = None,
    func: str | None = None,
    sizes: Mapping[str, int] | None = None,
    flags: Sequence[str] = (),
) -> list[Finding]:
    """Executes a kernel on NumPy arrays and numbers, and updates the arrays in place.

    Returns the warnings. On an error it raises Fault, and leaves the arrays as they were.
    """
    import numpy

    with tempfile.TemporaryDirectory() as folder:
        words = ["run", "--no-db", "--format=json", *options(func, sizes), *flags]
        results = {}
        for position, value in enumerate(arguments):
            path = Path(folder, f"{position}.npy")
            if isinstance(value, numpy.ndarray):
                numpy.save(path, value)
                words += [f"--input={position}={path}", f"--output={position}={path}"]
                results[path] = value
            elif isinstance(value, (int, float, numpy.number, numpy.bool_)):
                words.append(f"--set={position}={value + 0}")
            else:
                raise TypeError(f"argument {position} is neither a NumPy array nor a number")
        report = json.loads(call("tirlint", words, ir_of(kernel, params)))
        findings = [parse_finding(finding) for finding in report["findings"]]
        if any(finding.severity == "error" for finding in findings):
            raise Fault(findings)
        for path, array in results.items():
            result = numpy.load(path).reshape(array.shape)
            # An input may be read-only.
            if result.tobytes() != array.tobytes():
                array[...] = result.view(array.dtype) if result.dtype.kind == "V" else result
        return findings
