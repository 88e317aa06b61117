"""Holds and starts the two commands. Each start waits for this module, so it imports little."""

from __future__ import annotations

import os
import signal
import sys


def program(name: str) -> str:
    """The command that came with this package. A source tree has none, and uses the PATH's."""
    path = os.path.join(os.path.dirname(__file__), "bin", name)
    return path if os.path.exists(path) else name


def environment() -> dict[str, str]:
    """Lets the commands load the Z3 of z3-solver, wherever that is installed."""
    for place in sys.path:
        z3 = os.path.abspath(os.path.join(place, "z3", "lib"))
        if os.path.exists(os.path.join(z3, "libz3.so")):
            folders = filter(None, [z3, os.environ.get("LD_LIBRARY_PATH")])
            return {**os.environ, "LD_LIBRARY_PATH": ":".join(folders)}
    return dict(os.environ)


def _become(name: str) -> None:
    # Python ignores these two, and the command would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    os.execve(program(name), [name, *sys.argv[1:]], environment())


def tirlint() -> None:
    _become("tirlint")


def tirviz() -> None:
    _become("tirviz")
