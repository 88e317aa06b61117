"""pytest --tirlint."""

from __future__ import annotations

import re
import shlex
from collections.abc import Generator
from typing import Any

import pytest

from ._commands import Error
from ._no_gpu import machine_has_gpu
from ._watch import Remark, Tally, Watch

Wrapper = Generator[None, Any, None]

ABOUT_THE_GPU = re.compile(r"\b(cuda|gpu|nvcc)\b", re.IGNORECASE)
SKIPPED_FOR = pytest.StashKey[str]()


def _text(remarks: list[Remark]) -> str:
    return "\n\n".join(remark.text for remark in remarks)


def _skips_for_gpu(mark: pytest.Mark) -> bool:
    holds = mark.name == "skipif" and any(condition is True for condition in mark.args)
    return holds and bool(ABOUT_THE_GPU.search(str(mark.kwargs.get("reason"))))


class ImportedKernels(pytest.Item):
    """Fails for the kernels that a file builds when it is imported. The other tests still run."""

    remarks: list[Remark]

    def runtest(self) -> None:
        """Its remarks fail it, as any test's do."""

    def reportinfo(self) -> tuple[Any, int, str]:
        return self.path, 0, f"the kernels that {self.path.name} builds on import"


class Run:
    def __init__(self, config: pytest.Config, flags: str) -> None:
        self.config = config
        self.pending = Tally()  # since the last report
        self.told: set[str] = set()  # the topics that stand in some test's report
        try:
            self.watch = Watch(shlex.split(flags), self.note)
        except (Error, ValueError) as error:
            raise pytest.UsageError(f"--tirlint: {error}") from None

    def note(self, remarks: list[Remark]) -> None:
        self.watch.tally.add(remarks)
        self.pending.add(remarks)

    def take_failures(self) -> list[Remark]:
        self.watch.flush()
        remarks, self.pending = self.pending.remarks, Tally()
        return list(filter(self.watch.fails, remarks))

    def fail(self, report: Any, remarks: list[Remark], keeps_own: bool) -> None:
        self.told.update(remark.topic for remark in remarks)
        own = f"\n\nIt also failed by itself:\n\n{report.longrepr}" if keeps_own else ""
        report.outcome, report.longrepr = "failed", _text(remarks) + own

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Wrapper:
        report = (yield).get_result()
        if not isinstance(collector, pytest.Module):
            return
        remarks = self.take_failures()
        self.watch.dry_run.end()
        if remarks and report.passed:
            item = ImportedKernels.from_parent(collector, name="tirlint")
            item.remarks = remarks
            report.result.insert(0, item)
        elif remarks:
            self.fail(report, remarks, keeps_own=report.failed)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        """A test that is skipped for want of a GPU runs for its kernels, and is skipped after."""
        if machine_has_gpu():
            return
        owners = []
        for item in items:
            for owner, mark in item.iter_markers_with_node("skipif"):
                if _skips_for_gpu(mark) and not item.get_closest_marker("no_tirlint"):
                    item.stash[SKIPPED_FOR] = mark.kwargs["reason"]
                    owners.append(owner)
        for item in items:
            if item.get_closest_marker("no_tirlint"):
                item.own_markers += list(filter(_skips_for_gpu, item.iter_markers()))
        for owner in owners:
            owner.own_markers = [mark for mark in owner.own_markers if not _skips_for_gpu(mark)]

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Wrapper:
        self.watch.is_on = not item.get_closest_marker("no_tirlint")
        if isinstance(item, ImportedKernels) and self.watch.is_on:
            self.pending.add(item.remarks)
        yield
        self.watch.is_on = True
        self.watch.dry_run.end()

    def reason_to_skip(self, item: pytest.Item, call: pytest.CallInfo[None]) -> str | None:
        """Without its GPU a test neither passes nor fails."""
        if SKIPPED_FOR in item.stash:
            return item.stash[SKIPPED_FOR]
        dry_run = self.watch.dry_run
        lacks_gpu = dry_run.has_begun or (call.excinfo and dry_run.explains(call.excinfo.value))
        return "there is no GPU" if lacks_gpu else None

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Wrapper:
        if call.when == "setup" and not call.excinfo:
            yield
            return
        remarks = self.take_failures()
        reason = None if call.when == "teardown" else self.reason_to_skip(item, call)
        failure = None
        if remarks and not call.excinfo:  # so that xfail sees it
            with pytest.raises(pytest.fail.Exception) as failure:
                pytest.fail(_text(remarks), pytrace=False)
            call.excinfo = failure
        report = (yield).get_result()
        if remarks and not hasattr(report, "wasxfail"):
            is_own = call.excinfo is not failure
            self.fail(report, remarks, keeps_own=report.failed and is_own and not reason)
        elif reason and not remarks and not report.skipped:
            vars(report).pop("wasxfail", None)
            text = f"Skipped: {reason}; tirlint checked only the kernels that it built"
            report.outcome = "skipped"
            report.longrepr = str(item.path), (item.location[1] or 0) + 1, text

    def pytest_sessionfinish(self) -> None:
        tally = self.watch.tally
        if hasattr(self.config, "workeroutput"):
            remarks = list(map(tuple, tally.remarks))
            self.config.workeroutput["tirlint"] = tally.counts, remarks, self.told

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        """A worker of pytest-xdist is done. One that crashed has no output."""
        counts, remarks, told = getattr(node, "workeroutput", {}).get("tirlint", ({}, [], []))
        self.watch.tally.counts.update(counts)
        self.watch.tally.add([Remark(*remark) for remark in remarks])
        self.told.update(told)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        terminalreporter.section("tirlint")
        for remark in self.watch.tally.remarks:
            if remark.topic not in self.told:
                terminalreporter.line(remark.text + "\n")
        terminalreporter.line(str(self.watch.tally))
