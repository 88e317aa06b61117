"""The wheel needs nothing of this machine but Python and the C and C++ runtimes."""

import json
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from installs import DUMPS, assert_commands_work, pip_install, run, wheel_file

RUNTIME = re.compile(r"(ld-linux.*|lib(c|m|dl|pthread|rt|gcc_s|stdc\+\+))\.so")
# isl refutes the first, and only Z3 the second.
KERNELS = """\
from tvm.script import tirx as T

@T.prim_func(s_tir=True)
def rounded_up(a: T.handle):
    n = T.int32()
    A = T.match_buffer(a, (n,), "float32")
    for i, j in T.grid((n + 3) // 4, 4):
        A[i * 4 + j] = A[i * 4 + j] + T.float32(1)

@T.prim_func(s_tir=True)
def transposed(a: T.handle, b: T.handle):
    n, m = T.int32(), T.int32()
    B = T.match_buffer(b, (n, m), "float32")
    A = T.match_buffer(a, (n * m,), "float32")
    for i, j in T.grid(n, m):
        B[i, j] = A[j * m + i]
"""
TILES = """\
import tilelang, tilelang.language as T

@T.prim_func
def transposed(A: T.Tensor((64,), "float32")):
    with T.Kernel(1, threads=64):
        tile = T.alloc_shared((64,), "float32")
        T.copy(A, tile)
        for i in T.Parallel(64):
            A[i] = tile[i + 1]
"""
USES_THE_PACKAGE = """
import tirlint
assert "<svg" in tirlint.show(transposed).svg
assert tirlint.check(transposed).errors
print("all from", tirlint.__file__)
"""


@pytest.fixture(autouse=True)
def bare_machine(tmp_path, monkeypatch):
    """Works in an empty folder, with no fonts or Graphviz plugins."""
    monkeypatch.chdir(tmp_path)
    Path("kernels.py").write_text(KERNELS)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    for variable in "GVBINDIR", "FONTCONFIG_PATH":
        monkeypatch.setenv(variable, str(tmp_path))


@pytest.fixture
def no_libraries(tmp_path, monkeypatch):
    """The loader meets an empty file before each of the system's libraries, and gives up."""
    names = re.findall(r"^\s(\S+) \(", run("/sbin/ldconfig", "-p"), re.MULTILINE)
    # Python may link some itself. The test of what is loaded covers those.
    pythons = re.findall(r"^\s(\S+) =>", run("ldd", sys.executable), re.MULTILINE)
    Path("hidden").mkdir()
    for name in set(names) - set(pythons):
        if not RUNTIME.match(name):
            Path("hidden", name).touch()
    assert Path("hidden/libisl.so").exists() and Path("hidden/libz3.so").exists()
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path / "hidden"))
    monkeypatch.setenv("PATH", str(tmp_path))


def test_the_commands_and_every_prover_work_without_the_systems_libraries(wheel, no_libraries):
    assert_commands_work(wheel / "bin")
    assert "out-of-bounds" in run(wheel / "bin/tirlint", "history")
    (file,) = json.loads(run(wheel / "bin/tirlint", "--format=json", "kernels.py", status=1))[
        "files"
    ]
    by_isl, by_z3 = file["functions"]
    assert by_isl["steps"]["isl"] and by_isl["refuted"] and not by_isl["unknown"]
    assert by_z3["steps"]["z3"] and by_z3["refuted"] and not by_z3["unknown"]
    for view in "nest", "dataflow", "ast", "access":
        assert "<svg" in run(wheel / "bin/tirviz", "-Tsvg", f"--view={view}", "kernel.json")
    assert "no PNG" in run(wheel / "bin/tirviz", "-Tpng", "kernel.json", status=2)


@pytest.mark.parametrize(("words", "status"), [(["tirlint"], 1), (["tirviz", "-Tsvg"], 0)])
def test_each_library_that_is_loaded_came_from_pip(wheel, words, status):
    traced = {**os.environ, "LD_DEBUG": "libs"}
    said = run(wheel / "bin" / words[0], *words[1:], "kernels.py", env=traced, status=status)
    loaded = re.findall(r"calling init: (.*)", said.rpartition("find library=libcjson")[2])
    foreign = [path for path in loaded if not path.startswith(str(wheel))]
    assert any("z3/lib" in path for path in loaded)
    assert [path for path in foreign if not RUNTIME.match(Path(path).name)] == []


def test_each_library_has_its_licence():
    archive = zipfile.ZipFile(wheel_file())
    files = {Path(name).name: name for name in archive.namelist()}
    notice = archive.read(files["NOTICE"]).decode()
    packages = re.findall(r"^(\S+): apt-get source ", notice, re.MULTILINE)
    libraries = {re.match(r"lib([a-z]+)", name)[1] for name in files if ".so." in name}
    assert {"isl", "gmp", "gvc", "expat"} < libraries
    for library in libraries - {"gvplugin"} | {"xxhash"}:  # The plugins are in libgvc's package.
        (package,) = [name for name in packages if re.match(f"(lib)?{library}", name)]
        text = archive.read(files[package]).decode()
        assert set(re.findall(r"common-licenses/([-\w.]*\w)", text)) <= set(files)
    assert "LGPL-3" in files


def test_a_closed_pipe_ends_a_command_as_it_does_outside_python(wheel):
    reader, writer = os.pipe()
    os.close(reader)
    (native,) = wheel.glob("lib/*/site-packages/_tirlint/bin/tirlint")
    ends = [
        subprocess.run([program, "print", DUMPS / "off_by_one.ok.json"], stdout=writer).returncode
        for program in (native, wheel / "bin/tirlint")
    ]
    assert ends[0] == ends[1] != 0


def test_beside_the_tvm_that_pip_gives_today():
    """Its apache-tvm-ffi is not the pinned one, and may be one whose save_json crashes."""
    pytest.importorskip("tvm", reason="TVM is not installed")
    pip_install("venv", "--no-compile", wheel_file(), "apache-tvm==0.27.*", "pytest")
    Path("main.py").write_text(KERNELS + USES_THE_PACKAGE)
    said = run("venv/bin/python", "-m", "tirlint", "main.py", status=1)
    assert f"all from {Path.cwd()}/venv" in said and "--> main.py:16:" in said
    Path("test_it.py").write_text("def test_it():\n    import kernels")
    assert "1 failed" in run("venv/bin/pytest", "--tirlint", status=1)
    assert "1 passed" in run("venv/bin/pytest")


def test_beside_tilelang_and_its_z3(monkeypatch):
    python = os.environ.get("TILELANG_PYTHON")
    if not python or "tilelang" not in run(python, "-m", "pip", "freeze"):
        pytest.skip("TileLang is not installed")
    plan = run(python, "-m", "pip", "install", "--dry-run", wheel_file())
    assert re.search(r"^Would install tirlint-\S+$", plan, re.MULTILINE)
    run(python, "-m", "pip", "install", "--no-deps", "--target", "site", wheel_file())
    monkeypatch.setenv("PYTHONPATH", str(Path("site").resolve()))
    needs_z3 = "assert len(tirlint.check('kernels.py', func='transposed').errors) == 1\n"
    Path("main.py").write_text(TILES + USES_THE_PACKAGE + needs_z3)
    said = run(python, "-m", "tirlint", "main.py", status=1)
    assert f"all from {Path.cwd()}/site" in said and "--> main.py:9:" in said
    assert "Traceback" not in said
