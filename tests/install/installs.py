"""What the tests of each way to install share."""

import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
DUMPS = ROOT / "fixtures" / "dumps"


def run(*words, status=0, **options):
    done = subprocess.run(
        words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False, **options
    )
    assert done.returncode == status, done.stdout
    return done.stdout


def wheel_file():
    (path,) = ROOT.glob("dist/tirlint-*.whl")
    return path


def pip_install(venv, *requirements):
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    run(sys.executable, "-m", "pip", "--python", f"{venv}/bin/python", "install", *requirements)


def assert_commands_work(folder):
    shutil.copy(DUMPS / "off_by_one.bad.json", "kernel.json")
    assert "i = 127" in run(f"{folder}/tirlint", "kernel.json", status=1)
    run(f"{folder}/tirviz", "kernel.json", "-o", "kernel.svg")
    assert "<svg" in Path("kernel.svg").read_text()
