"""Times whole processes."""

import json
import os
import subprocess
import tempfile
import time
from collections import Counter
from dataclasses import dataclass

REPEATS = 10
# A measurement is not repeated once it has taken this long.
ENOUGH_SECONDS = 6


@dataclass
class Measurement:
    wall: float
    cpu: float
    peak_bytes: int = 0
    output: bytes = b""

    def __str__(self):
        scale, unit = (1, "s") if self.wall >= 1 else (1000, "ms")
        return f"{self.wall * scale:.3g} {unit} (CPU {self.cpu * scale:.4g})"

    def functions(self):
        return [f for file in json.loads(self.output)["files"] for f in file["functions"]]

    def total(self, field):
        return sum(function[field] for function in self.functions())

    def steps(self):
        return sum((Counter(function["steps"]) for function in self.functions()), Counter())

    def verdicts(self):
        return " / ".join(f"{self.total(field):,}" for field in ("proved", "refuted", "unknown"))


def once(*command, codes=(0, 1)):
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        text = output.read()
        if process.returncode not in codes or not (text or process.returncode < 0):
            log.seek(0)
            raise SystemExit(f"{' '.join(map(str, command))} failed:\n{log.read().decode()}")
    return Measurement(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, text)


def least_times(runs):
    """Other work on the machine only ever adds time."""
    wall, cpu = min(run.wall for run in runs), min(run.cpu for run in runs)
    return Measurement(wall, cpu, max(run.peak_bytes for run in runs), runs[0].output)


def best(*command):
    runs = []
    while len(runs) < REPEATS and sum(run.wall for run in runs) < ENOUGH_SECONDS:
        runs.append(once(*command))
    return least_times(runs)
