"""Checks the kernels of a running program, for `python -m tirlint` and `pytest --tirlint`."""

from __future__ import annotations

import hashlib
import importlib
import json
import os
import re
import tempfile
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ._commands import Error, execute
from ._hooks import Dress, Hooks
from ._no_gpu import DryRun
from ._sources import dump, kernels_of

SOURCE_NAME = re.compile(r'("ir\.SourceName",\s*"data":\s*)("(?:[^"\\]|\\.)*")')
HEADING = re.compile(r"(?P<kind>error|warning|unknown)\[[^]]*\].*\n *--> (?P<place>.*), in ")
COUNTS = re.compile(r"(\d+) proved, (\d+) refuted, (\d+) unknown")
TROUBLE = "trouble"


class Remark(NamedTuple):
    kind: str  # error, warning, unknown or trouble
    # A kernel is met again when it is scheduled or compiled, and at each size that it is built for.
    # Its faults then keep their topic.
    topic: str
    text: str


@dataclass
class Tally:
    """Holds only plain values, so that pytest-xdist can send it."""

    counts: dict[str, tuple[int, ...]] = field(default_factory=dict)
    remarks: list[Remark] = field(default_factory=list)

    def add(self, remarks: Sequence[Remark]) -> list[Remark]:
        """Keeps and returns those that are news."""
        topics = {remark.topic for remark in self.remarks}
        news = [remark for remark in remarks if remark.topic not in topics]
        self.remarks += news
        return news

    def count(self, kind: str) -> int:
        return sum(remark.kind == kind for remark in self.remarks)

    def __str__(self) -> str:
        found = [
            plural(self.count(kind), kind) for kind in ("error", "warning") if self.count(kind)
        ]
        proved, refuted, unknown = map(sum, zip((0, 0, 0), *self.counts.values()))
        trouble = f"; {self.count(TROUBLE)} could not be checked" if self.count(TROUBLE) else ""
        return (
            f"{' and '.join(found) or 'no errors'} in {plural(len(self.counts), 'kernel')}: "
            f"{proved} proved, {refuted} refuted, {unknown} unknown{trouble}"
        )


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _link_sources(text: str, folder: str) -> tuple[str, dict[str, str]]:
    """tirlint reads only sources that lie beside the dump. Also returns where each link leads."""
    links: dict[str, str] = {}

    def link(name: re.Match[str]) -> str:
        source = os.path.abspath(json.loads(name[2]))
        if not os.path.isfile(source):
            return name[0]
        path = f"{folder}/{len(links)}.py"
        os.symlink(source, path)
        links[path] = source
        return name[1] + json.dumps(path)

    return SOURCE_NAME.sub(link, text), links


class Watch:
    """From its making on, gives `report` the remarks on each kernel, every time that it is met."""

    def __init__(self, flags: Sequence[str], report: Callable[[list[Remark]], None]) -> None:
        self.strict = "--strict" in flags
        self.is_on = True
        self.tally = Tally()
        self._flags = ["check", "--no-db", "--skip-foreign", *flags]
        self._report = report
        # The program may move, and .tirlint.ini is found from here.
        self._home = os.getcwd()
        self._outputs: dict[bytes, str] = {}
        self._lock = threading.RLock()
        self._tirlint("-")  # Bad options or a bad config are an Error before anything runs.
        self.dry_run = DryRun()
        self.flush = Hooks(self._see).flush

    def fails(self, remark: Remark) -> bool:
        return self.strict or remark.kind in ("error", TROUBLE)

    def _tirlint(self, path: str) -> str:
        return execute("tirlint", [*self._flags, "--", path], cwd=self._home).stdout

    def _short(self, path: str) -> str:
        return path.removeprefix(self._home + "/")

    def _output(self, text: str) -> str:
        key = hashlib.sha256(text.encode()).digest()
        if key not in self._outputs:
            with tempfile.TemporaryDirectory() as folder:
                linked, links = _link_sources(text, folder)
                Path(folder, "kernel.json").write_text(linked, encoding="utf-8")
                output = self._tirlint(f"{folder}/kernel.json")
            for link, source in links.items():
                output = output.replace(link, self._short(source))
            self._outputs[key] = output.replace(f"{folder}/kernel.json", "<kernel>")
        return self._outputs[key]

    def _remarks(self, output: str, author: str) -> list[Remark]:
        remarks = []
        for text in output.split("\n\n"):
            heading = HEADING.match(text)
            if not heading or (heading["kind"] == "unknown" and not self.strict):
                continue
            topic = f"{text.partition(':')[0]} {heading['place']}"
            if heading["place"].startswith("<"):  # It has no source file.
                topic = text.partition("\n")[0]
                text = text.replace("--> <kernel>", f"--> {author}", 1)
                text = text.replace("--> <", f"--> {author}, at <", 1)
            remarks.append(Remark(heading["kind"], topic, text))
        return remarks

    def _check(self, built: Any, author: str, dress: Dress | None) -> list[Remark]:
        remarks = []
        for _, module, identity in kernels_of(built):
            if dress and identity is not module:
                ((name, func),) = module.functions_items()
                module = type(module)({name: dress(func)})
            output = self._output(dump(module))
            counts = COUNTS.findall(output)
            if not counts:
                raise Error("its dump is of a kind that tirlint doesn't read")
            digest = importlib.import_module("tvm_ffi").structural_hash(identity, True)
            self.tally.counts[str(digest)] = tuple(map(int, counts[-1]))
            remarks += self._remarks(output, author)
        return remarks

    def _see(self, built: Any, author: str, dress: Dress | None) -> None:
        if not self.is_on:
            return
        author = self._short(author)
        with self._lock:
            try:
                remarks = self._check(built, author, dress)
            except Exception as error:  # The program must not get it, and may swallow it.
                text = f"tirlint: {author}: the kernel could not be checked: {error}"
                remarks = [Remark(TROUBLE, text, text)]
            self._report(remarks)
