"""Hands a kernel to one of the two commands."""

from __future__ import annotations

import os
import subprocess
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import _tirlint

from ._sources import dump


class Error(Exception):
    """The job could not be done."""


def options(
    func: str | None, sizes: Mapping[str, float] | None, assume: str | Sequence[str] = ()
) -> list[str]:
    words = [f"--set={name}={value}" for name, value in (sizes or {}).items()]
    text = assume if isinstance(assume, str) else "\n".join(assume)
    conditions = (line.partition("#")[0].strip() for line in text.splitlines())
    words += [f"--assume={condition}" for condition in conditions if condition]
    return words + ([f"--func={func}"] if func else [])


def execute(
    name: str, words: Sequence[str], text: str = "", cwd: str | None = None
) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(
        [_tirlint.program(name), *words],
        input=text,
        capture_output=True,
        encoding="utf-8",
        cwd=cwd,
        env=_tirlint.environment(),
        check=False,
    )
    if done.returncode not in (0, 1):
        raise Error(done.stderr.strip() or f"{name} ended with status {done.returncode}")
    return done


def call(name: str, arguments: Sequence[str], kernel: Any) -> str:
    """The standard output of a command on a function, a module or a path."""
    is_path = isinstance(kernel, (str, os.PathLike))
    words = [*arguments, "--", os.fspath(kernel) if is_path else "-"]
    done = execute(name, words, "" if is_path else dump(kernel))
    for line in done.stderr.splitlines():
        if "applied to no function" in line:
            warnings.warn(line, stacklevel=3)
    return done.stdout
