"""python -m tirlint: runs a program, and checks each kernel that it builds or compiles."""

from __future__ import annotations

import argparse
import importlib.util
import os
import runpy
import sys
import traceback
from typing import TextIO

from ._commands import Error
from ._watch import TROUBLE, Remark, Watch

FINDINGS, NOT_DONE = 1, 2
PASSED_ON = {
    "select": "RULES",
    "ignore": "RULES",
    "assume": "CONDITION",
    "set": "NAME=VALUE",
    "barriers": "MODE",
}


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m tirlint",
        usage="%(prog)s [OPTION...] (SCRIPT | -m MODULE) [ARGUMENT...]",
        description="Runs a program, and checks each kernel that it builds or compiles with TVM "
        "or TileLang. The options are those of `tirlint check`.",
        epilog="Exits with 1 if a kernel has an error, and with 2 if the program raised an "
        "exception or a kernel could not be checked. Otherwise the program's status stands.",
        allow_abbrev=False,
    )
    parser.add_argument("--strict", action="store_true", help="fail on warnings and unknowns too")
    for name, value in PASSED_ON.items():
        parser.add_argument(f"--{name}", metavar=value, action="append", default=[])
    parser.add_argument("-m", dest="is_module", action="store_true", help="run a module")
    parser.add_argument("program", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.program[:1] == ["--"]:
        del options.program[0]
    if not options.program:
        parser.error("expected a script")
    name = options.program[0]
    if options.is_module and not importlib.util.find_spec(name.partition(".")[0]):
        parser.error(f"there is no module {name}")
    if not options.is_module and (name.endswith(".json") or not os.path.isfile(name)):
        parser.error(
            f"{name} is no Python script. To check files without running them, use tirlint"
        )
    options.flags = ["--strict"] if options.strict else []
    for key in PASSED_ON:
        options.flags += [f"--{key}={value}" for value in getattr(options, key)]
    return options


def run(words: list[str], is_module: bool) -> BaseException | None:
    """As Python itself would. Returns what ended the program early."""
    sys.argv[:] = words
    try:
        if is_module:
            runpy.run_module(words[0], run_name="__main__", alter_sys=True)
        else:
            sys.path[0] = os.path.dirname(os.path.realpath(words[0]))
            runpy.run_path(os.path.abspath(words[0]), run_name="__main__")
    except BaseException as ending:
        return ending
    return None


def note(text: str) -> None:
    print(f"tirlint: {text}", file=sys.__stderr__, flush=True)


def status_of(ending: BaseException | None) -> int:
    """Also prints what Python would."""
    if not isinstance(ending, (SystemExit, type(None))):
        frames = ending.__traceback__
        while frames and frames.tb_frame.f_globals.get("__file__") in (__file__, runpy.__file__):
            frames = frames.tb_next
        traceback.print_exception(type(ending), ending, frames)
        note("the program failed: kernels that it would build later are not checked")
        return 130 if isinstance(ending, KeyboardInterrupt) else NOT_DONE
    code = ending.code if ending else None
    if code is None or isinstance(code, int):
        return code or 0
    print(code, file=sys.stderr)
    return 1


class Session:
    def __init__(self, flags: list[str]) -> None:
        # A copy, which the program can't redirect or close.
        self.output: TextIO = os.fdopen(os.dup(1), "w", encoding="utf-8")
        self.watch = Watch(flags, self.report)

    def say(self, text: str) -> None:
        """At once, since a faulty kernel may crash the program when it runs."""
        if sys.__stdout__ and not sys.__stdout__.closed:
            sys.__stdout__.flush()
        print(text, file=self.output, flush=True)

    def report(self, remarks: list[Remark]) -> None:
        for remark in self.watch.tally.add(remarks):
            self.say(remark.text + "\n")

    def finish(self, ending: BaseException | None) -> int:
        watch, tally = self.watch, self.watch.tally
        watch.flush()
        if watch.dry_run.has_begun:
            note(
                "there is no GPU, so no kernel ran: the program's results and timings mean nothing"
            )
        if ending and watch.dry_run.explains(ending):
            cause = traceback.format_exception_only(type(ending), ending)[0].splitlines()[0]
            note(f"for want of a GPU the program stopped, with {cause}")
            note("kernels that it would build later are not checked")
            status = 0 if tally.counts and not watch.strict else NOT_DONE
        else:
            status = status_of(ending)
        if not tally.counts and not tally.remarks:
            note("the program built no kernel")
        self.say(f"tirlint: {tally}")
        if any(watch.fails(remark) and remark.kind != TROUBLE for remark in tally.remarks):
            return FINDINGS
        return NOT_DONE if tally.count(TROUBLE) else status


def main() -> int:
    options = parse()
    try:
        session = Session(options.flags)
    except Error as error:
        print(error, file=sys.stderr)
        return NOT_DONE
    return session.finish(run(options.program, options.is_module))


if __name__ == "__main__":
    sys.exit(main())
