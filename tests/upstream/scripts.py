#!/usr/bin/env python3
"""Counts the kernels in a folder's Python files that tirlint reads without executing them."""

import argparse
import re
import subprocess
from collections import Counter, defaultdict
from pathlib import Path

FUNCTION = re.compile(r"^def ([\w.@]+).*\n(?:.+\n)*", re.MULTILINE)
UNREAD = re.compile(r'.*\(\):\n *T\.unknown\("(.*) on line (\d+) \(')


def kernels(tirlint: Path, file: Path) -> dict[str, list[str]]:
    """For each kernel of the text, the listings of its functions."""
    done = subprocess.run([tirlint, "print", file], capture_output=True, text=True, check=False)
    if done.returncode and "holds no" not in done.stderr:
        raise SystemExit(f"{file}: status {done.returncode}: {done.stderr}")
    found = defaultdict(list)
    for function in FUNCTION.finditer(done.stdout):
        found[function[1]].append(function[0])
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tirlint", type=Path, default=Path("build/tirlint"))
    parser.add_argument("--list", action="store_true", help="each kernel that is not wholly read")
    options = parser.parse_args()
    counts: Counter[str] = Counter()
    without_layout = 0
    for file in sorted(options.folder.rglob("*.py")):
        if not re.search(r"prim_func|\.jit", file.read_text()):
            continue
        for name, functions in kernels(options.tirlint, file).items():
            unread = [reason for reason in map(UNREAD.match, functions) if reason]
            state = "not" if len(unread) == len(functions) else "partly" if unread else "wholly"
            counts[state] += 1
            without_layout += not unread and any("layout=?" in each for each in functions)
            if unread and options.list:
                print(state, f"{file}:{unread[0][2]}", name, unread[0][1], sep="\t")
    shares = (
        f"{counts[s]} {s} ({counts[s] / counts.total():.1%})" for s in ("wholly", "partly", "not")
    )
    print(f"{options.folder}: {counts.total()} kernels, read {', '.join(shares)}")
    print(f"{without_layout} of the first have a layout that is not read")


if __name__ == "__main__":
    main()
