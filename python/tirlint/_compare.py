"""compare, and its result."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ._commands import call, options
from ._report import Finding, parse_finding
from ._sources import dump, ir_of


@dataclass(frozen=True)
class Equivalence:
    """The verdict on one function."""

    name: str
    verdict: str
    equality: str | None
    assumes: list[str]
    reason: str | None
    parameter: str | None
    index: tuple[int, ...]
    sizes: dict[str, int]
    values: tuple[float, float] | None
    statements: tuple[str | None, str | None]
    findings: list[Finding]

    def _headline(self) -> str:
        if self.verdict == "equal":
            return f"{self.name}, {'bit for bit' if self.equality == 'exact' else 'over the reals'}"
        place = f"{self.parameter}{list(self.index) or ''} of " if self.parameter else ""
        if self.values:
            return f"{place}{self.name} is {self.values[0]} before, and {self.values[1]} after"
        return f"{place}{self.name}: {self.reason}"

    def __str__(self) -> str:
        sides = zip(("before", "after"), self.statements)
        notes = [f"{side}: {statement}" for side, statement in sides if statement]
        notes += [f"when {name} = {value}" for name, value in self.sizes.items()]
        notes += [f"assuming {assumption}" for assumption in self.assumes]
        lines = [f"{self.verdict}: {self._headline()}", *(f"   = {note}" for note in notes)]
        return "\n".join([*map(str, self.findings), *lines])


@dataclass(frozen=True)
class Comparison:
    """True only if every function is proved equal."""

    verdict: str
    functions: list[Equivalence]

    def __bool__(self) -> bool:
        return self.verdict == "equal"

    def __str__(self) -> str:
        return "\n".join(map(str, self.functions))


def _number(value: float | str) -> float:
    """JSON has no NaN or infinity, so those come as strings, like the largest integers."""
    if isinstance(value, str):
        return int(value) if value.isdigit() else float(value)
    return value


def _parse_equivalence(fields: dict[str, Any]) -> Equivalence:
    values = fields.get("values")
    before, after = (
        place and place["statement"].strip() for place in fields["statements"].values()
    )
    return Equivalence(
        name=fields["name"],
        verdict=fields["verdict"],
        equality=fields["equality"],
        assumes=fields["assumes"],
        reason=fields["reason"],
        parameter=fields["parameter"],
        index=tuple(fields["index"]),
        sizes=fields["sizes"],
        values=values and (_number(values["before"]), _number(values["after"])),
        statements=(before, after),
        findings=[parse_finding(finding) for finding in fields["findings"]],
    )


def _as_file(kernel: Any, path: Path) -> str:
    if isinstance(kernel, (str, os.PathLike)):
        return os.path.abspath(kernel)
    path.write_text(dump(kernel), encoding="utf-8")
    return str(path)


def compare(
    before: Any,
    after: Any,
    *,
    params: Mapping[str, Any] | None = None,
    func: str | None = None,
    sizes: Mapping[str, int] | None = None,
    assume: str | Sequence[str] = (),
    flags: Sequence[str] = (),
) -> Comparison:
    """Proves that two kernels compute the same, or finds where they differ.

    `flags` are further options of `tirlint compare`, such as `--save=DIR`.
    """
    with tempfile.TemporaryDirectory() as folder:
        first = _as_file(ir_of(before, params), Path(folder, "before.json"))
        second = _as_file(ir_of(after, params), Path(folder, "after.json"))
        words = ["compare", "--no-db", "--format=json", *options(func, sizes, assume), *flags]
        report = json.loads(call("tirlint", [*words, first], second).replace(folder + os.sep, ""))
    return Comparison(report["verdict"], list(map(_parse_equivalence, report["functions"])))
