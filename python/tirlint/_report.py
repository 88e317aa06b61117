"""The commands' JSON as objects."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Location:
    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


@dataclass(frozen=True)
class Finding:
    rule: str
    severity: str
    function: str
    message: str
    location: Location
    witness: dict[str, int]
    notes: list[str]

    def __str__(self) -> str:
        when = ", ".join(f"{name} = {value}" for name, value in self.witness.items())
        lines = [
            f"{self.severity}[{self.rule}]: {self.message}",
            f"  --> {self.location}, in {self.function}",
        ]
        notes = ([f"when {when}"] if when else []) + self.notes
        return "\n".join(lines + [f"   = {note}" for note in notes])


@dataclass(frozen=True)
class Report:
    findings: list[Finding]
    proved: int
    refuted: int
    unknown: int
    assumes: list[str]

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "error"]

    def __str__(self) -> str:
        counts = f"{self.proved} proved, {self.refuted} refuted, {self.unknown} unknown"
        return "\n\n".join([*map(str, self.findings), counts])


def parse_finding(fields: dict[str, Any]) -> Finding:
    place = fields["location"]
    return Finding(
        rule=fields["rule"],
        severity=fields["severity"],
        function=fields["function"],
        message=fields["message"],
        location=Location(place["file"], place["line"], place["column"]),
        witness=fields["witness"],
        notes=fields["notes"],
    )


def parse_report(files: list[dict[str, Any]]) -> Report:
    functions = [function for file in files for function in file["functions"]]
    return Report(
        findings=[parse_finding(finding) for file in files for finding in file["findings"]],
        proved=sum(function["proved"] for function in functions),
        refuted=sum(function["refuted"] for function in functions),
        unknown=sum(function["unknown"] for function in functions),
        assumes=[text for function in functions for text in function["assumes"]],
    )
