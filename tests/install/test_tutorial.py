"""docs/tutorial.md as written: its sh blocks in one shell, beside the wheel of `make wheel`.

A text block is what the block before it prints, where "..." stands for any text.
"""

import re
import subprocess
from pathlib import Path

from installs import wheel_file

PAGE = (Path(__file__).parents[2] / "docs" / "tutorial.md").read_text()
STEP = re.compile(r"```sh\n(.*?)```\n(?:\n```text\n(.*?)\n```)?", re.DOTALL)


def test_the_tutorial_runs_as_written(tmp_path):
    (tmp_path / "dist").symlink_to(wheel_file().parent)
    steps = STEP.findall(PAGE)
    script = "".join(f'{commands}echo "@@ $?"\n' for commands, _ in steps)
    shell = ["bash", "-c", f"export XDG_CACHE_HOME=$PWD; exec 2>&1\n{script}"]
    printed = subprocess.run(shell, cwd=tmp_path, stdout=subprocess.PIPE, text=True).stdout
    results = re.findall(r"(.*?)@@ (\d+)\n", printed, re.DOTALL)
    assert len(results) == len(steps) == PAGE.count("```sh"), printed
    for (commands, expected), (output, status) in zip(steps, results):
        pattern = ".*".join(map(re.escape, expected.split("...")))
        assert re.search(pattern, output, re.DOTALL), f"{commands}\n{output}"
        assert int(status) == expected.startswith(("error", "differs")), f"{commands}\n{output}"
    assert "A[task * 8 + row, j]" in (tmp_path / "build/tutorial/report.html").read_text()
