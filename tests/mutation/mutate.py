"""Break the checker on purpose, in a scratch copy, and show that a test notices each break."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
FOLDERS = ["analyzer/check", "analyzer/prove"]
SUITES = ["test_analyzer_check", "test_analyzer_prove", "test_analyzer_property"]
SECONDS_PER_SUITE = 300


def copy_tree(scratch):
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).splitlines():
        (scratch / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, scratch / name)


def cmake(scratch, *arguments):
    done = subprocess.run(
        ["cmake", *arguments], cwd=scratch, capture_output=True, text=True, check=False
    )
    if done.returncode:
        sys.exit(f"the scratch copy does not build:\n{done.stdout}{done.stderr}")


def first_failure(scratch, options):
    """The name of a test that fails, or None. Tests that need the corpus skip."""
    cmake(scratch, "--build", "build", "-j", options.jobs, "--target", *options.suites)
    for suite in options.suites:
        done = subprocess.run(
            [scratch / "build" / suite, "--jobs", options.jobs, "--fail-fast"],
            capture_output=True,
            text=True,
            check=False,
            timeout=SECONDS_PER_SUITE,
            env={**os.environ, "TIRLINT_CORPUS": str(scratch / "no-corpus")},
        )
        failed = re.search(r"\[FAIL\] (\w+::\w+)", done.stderr)
        if failed:
            return failed[1]
        if done.returncode:
            sys.exit(f"{suite} failed without naming a test:\n{done.stderr}")
    return None


def place_of(tree, edit):
    sources = [path for folder in FOLDERS for path in (tree / folder).rglob("*.c")]
    places = [path for path in sources for _ in range(path.read_text().count(edit["sound"]))]
    if len(places) != 1:
        sys.exit(f"{edit['name']}: its sound text occurs {len(places)} times, not once")
    return places[0]


def try_break(scratch, edit, options):
    path = place_of(scratch, edit)
    sound = path.read_text()
    path.write_text(sound.replace(edit["sound"], edit["broken"]))
    failure = first_failure(scratch, options)
    path.write_text(sound)
    print(f"{edit['name']}: {failure or 'NOT NOTICED'}", flush=True)
    return failure is not None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="only the breaks with such a name")
    parser.add_argument("--jobs", default="1")
    parser.add_argument("--suites", nargs="+", default=SUITES, help="the programs that may notice")
    options = parser.parse_args()
    edits = tomllib.loads((HERE / "breaks.toml").read_text())["break"]
    edits = [edit for edit in edits if re.search(options.pattern, edit["name"])]
    if not edits:
        sys.exit("no break has such a name")
    for edit in edits:
        place_of(ROOT, edit)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder).resolve() / "tirlint"
        copy_tree(scratch)
        cmake(scratch, "-B", "build", "-DTIRLINT_TESTS=ON")
        failure = first_failure(scratch, options)
        if failure:
            sys.exit(f"{failure} fails with nothing broken")
        noticed = sum(try_break(scratch, edit, options) for edit in edits)
    print(f"{noticed} of {len(edits)} breaks were noticed")
    return noticed < len(edits)


if __name__ == "__main__":
    sys.exit(main())
