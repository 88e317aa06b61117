"""python -m tirlint and pytest --tirlint on programs that use TVM."""

import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import tirlint
from tirlint._graph import graph_json

tvm = pytest.importorskip("tvm", reason="TVM is not installed")

PYTEST = "pytest", "-p", "no:tirlint", "-p", "tirlint._pytest_plugin", "-rA"
KERNELS = """\
import numpy, tvm
from tvm import te
from tvm.script import tirx as T

def shifted(n, by):
    @T.prim_func(s_tir=True)
    def shift(A: T.Buffer((n,), "float32"), B: T.Buffer((n,), "float32")):
        for i in range(n):
            with T.sblock("copy"):
                vi = T.axis.spatial(n, i)
                B[vi] = A[vi + by]
    return shift

def use_gpu():
    tvm.runtime.tensor(numpy.zeros(8), tvm.cuda())
"""
without_gpu = pytest.mark.skipif(tvm.cuda().exist, reason="this machine has a device")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(Path(tirlint.__file__).parents[1]))
    Path("src").mkdir()
    Path("src/kernels.py").write_text(KERNELS)


def python(*words, status):
    # Where CI is set, pytest repeats each failure in its summary.
    command = ["env", "-u", "CI", "-u", "BUILD_NUMBER", sys.executable, "-m", *words]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def watch(program, *options, status):
    Path("src/main.py").write_text(program)
    return python("tirlint", *options, "src/main.py", "-m", "--strict", status=status)


def findings(text):
    return re.findall(r"^(\w+\[.*?\]).*\n *--> ([^:]*:\d+)", text, re.MULTILINE)


def test_each_way_to_build_is_checked_and_each_fault_is_told_once():
    program = """\
from kernels import *
from tvm.script.ir_builder import IRBuilder, tirx as B
schedule = tvm.s_tir.Schedule(shifted(8, 1))
schedule.split(schedule.get_loops("copy")[0], [None, 4])
tvm.compile(schedule.mod)
shifted(16, 1)
A = te.placeholder((8,), name="A")
tvm.compile(te.create_prim_func([A, te.compute((8,), lambda i: A[i + 2])]))
with IRBuilder() as builder, B.prim_func():
    B.buffer_store(B.arg("C", B.Buffer((4,), "int32")), 0, [4])
builder.get()
seen_once = tvm.s_tir.Schedule(shifted(8, 0))
for step in range(3):
    seen_once.annotate(seen_once.get_loops("copy")[0], f"step{step}", 1)
    seen_once.mod
wide = tvm.s_tir.Schedule(shifted(2048, 0))
wide.bind(wide.get_loops("copy")[0], "threadIdx.x")
tvm.compile(wide.mod, {"kind": "cuda", "arch": "sm_80"})
@T.prim_func(s_tir=True)
def silenced(A: T.Buffer((4,), "int32")):
    A[4] = 0  # tirlint: ignore[out-of-bounds]
"""
    said = watch(program, "--ignore", "unwritten-output", status=1).stdout
    assert [rule for rule, _ in findings(said)] == 3 * ["error[out-of-bounds]"] + [
        "error[bad-thread-binding]"
    ]
    places = [place for _, place in findings(said)]
    assert places[:3] == ["src/kernels.py:11", "src/main.py:8", "src/main.py:11"]
    assert " 11 |                 B[vi] = A[vi + by]\n" in said
    assert "tirlint: 4 errors in 10 kernels: " in said


def test_what_tvm_builds_for_itself_is_checked_only_when_compiled():
    program = """\
from kernels import *
exec("shifted(4, 1)", {"__name__": "tvm.being_imported", "shifted": shifted})
replace = lambda *_: tvm.IRModule({"main": shifted(8, 1)})
module = tvm.transform.module_pass(replace, opt_level=0, name="replace")(tvm.IRModule())
print("compiling")
tvm.compile(module)
"""
    said = watch(program, status=1).stdout
    assert said.startswith("compiling\nerror[") and "1 error in 1 kernel: " in said


def test_the_program_runs_as_under_python_and_keeps_its_status():
    program = """\
import os, sys
assert "tvm" not in sys.modules
from kernels import *
os.chdir("/")
shifted(8, 0)
print(__name__, sys.argv[1:])
sys.exit(7)
"""
    said = watch(program, status=7).stdout
    assert said.startswith("__main__ ['-m', '--strict']\ntirlint: no errors in 1 kernel: ")


def test_an_exception_is_trouble_and_shows_only_the_programs_frames():
    said = watch("1 / 0", status=2).stderr
    assert re.findall(r'File ".*/(.*)"', said) == ["main.py"]
    assert "ZeroDivisionError" in said and "built no kernel" in said


def test_a_fault_is_told_before_the_program_crashes():
    program = "from kernels import *\nimport os\nshifted(8, 1)\nos.kill(os.getpid(), 9)"
    said = watch(program, status=-signal.SIGKILL).stdout
    assert findings(said) == [("error[out-of-bounds]", "src/kernels.py:11")]


@without_gpu
def test_a_program_may_stop_for_want_of_a_gpu():
    done = watch("from kernels import *\nshifted(8, 0)\nuse_gpu()", status=0)
    assert "for want of a GPU" in done.stderr and "Traceback" not in done.stderr
    watch("from kernels import *\nuse_gpu()", status=2)


def test_options_and_the_config_count():
    program = """\
from kernels import *
shifted(8, 1)
@T.prim_func(s_tir=True)
def external(A: T.Buffer((4,), "int32")):
    T.call_extern("int32", "f", A.data)
"""
    Path(".tirlint.ini").write_text("[tirlint]\nignore = out-of-bounds, block-region\n")
    ((rule, place),) = findings(watch(program, "--strict", status=1).stdout)
    assert rule.startswith("unknown[") and place == "src/main.py:5"


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ([], "expected a script"),
        (["gone.py"], "gone.py is no Python script"),
        (["-m", "gone"], "no module gone"),
        (["--ignore=typo", "src/kernels.py"], "typo"),
    ],
)
def test_bad_usage(words, complaint):
    assert complaint in python("tirlint", *words, status=2).stderr


def test_a_module():
    Path("tool.py").write_text("import sys\nprint(__name__, sys.argv[1:])")
    assert python("tirlint", "-m", "tool", "-h", status=0).stdout.startswith("__main__ ['-h']\n")


SUITE = """\
import pytest
from kernels import *

ON_IMPORT = shifted(4, 1)

@pytest.fixture
def faulty():
    return shifted(8, 1)

def test_sound(): tvm.compile(shifted(8, 0))
def test_builds(): shifted(8, 1)
def test_builds_the_same(): shifted(8, 1)
def test_compiles(): tvm.compile(ON_IMPORT)
def test_fixture(faulty): pass
def test_fails_too(): shifted(8, 1); assert 1 == 2
def test_skips(): shifted(8, 1); pytest.skip()
def test_swallows():
    with pytest.raises(ZeroDivisionError): shifted(8, 1); 1 / 0
@pytest.mark.xfail(strict=True)
def test_known(): shifted(8, 1)
@pytest.mark.no_tirlint
def test_on_purpose(): shifted(8, 1)
def test_sound_on_gpu(): shifted(8, 0); use_gpu()
@pytest.mark.skipif(True, reason="need cuda")
@pytest.mark.parametrize("by", [0, 1])
def test_marked(by): shifted(8, by); use_gpu()
@pytest.mark.skipif(True, reason="too slow")
def test_marked_otherwise(): shifted(8, 1)
"""


@without_gpu
@pytest.mark.parametrize("workers", [[], ["-n", "2"]], ids=["alone", "xdist"])
def test_pytest_fails_the_tests_that_built_a_faulty_kernel(workers):
    if workers:
        pytest.importorskip("xdist", reason="pytest-xdist is not installed")
    Path("src/test_it.py").write_text(SUITE)
    said = python(*PYTEST, "--tirlint", *workers, status=1).stdout

    def outcome(word):
        return set(re.findall(rf"^{word} src/test_it.py::(?:test_)?(\S+)", said, re.MULTILINE))

    assert outcome("PASSED") == {"sound", "on_purpose"}
    assert outcome("XFAIL") == {"known"}
    assert outcome("FAILED") == {
        *("tirlint", "builds", "builds_the_same", "compiles", "fixture", "fails_too"),
        *("skips", "swallows", "marked[1]"),
    }
    assert "9 failed, 2 passed, 3 skipped, 1 xfailed" in said
    assert findings(said) == 9 * [("error[out-of-bounds]", "src/kernels.py:11")]
    assert said.count("It also failed by itself") == 1
    assert "\n1 error in 3 kernels: " in said


def test_without_the_flag_the_plugin_does_nothing():
    Path("test_it.py").write_text(
        "import sys\ndef test_it(): assert not {'tvm', 'tirlint._watch'} & set(sys.modules)"
    )
    assert "= tirlint =" not in python(*PYTEST, status=0).stdout
    assert "typo" in python(*PYTEST, "--tirlint", "--tirlint-flags=--select=typo", status=4).stderr


def test_the_dump_by_reflection_is_tvms_own():
    kernel = tvm.script.from_source(
        """
@T.prim_func(s_tir=True)
def main(A: T.Buffer((8,), "float32"), n: T.int64):
    T.func_attr({"target": T.target("llvm"), "flag": True, "scale": 0.5})
    for i in T.serial(8, annotations={"note": "é"}):
        A[i] = T.exp(A[i]) + T.float32("inf") + T.Cast("float32", n + T.int64(4611686018427387905))
"""
    )
    module = tvm.IRModule({"main": kernel})
    assert json.loads(graph_json(module, tvm.__version__)) == json.loads(tvm.ir.save_json(module))


def test_the_dump_by_reflection_takes_deep_nests():
    total = x = tvm.tirx.Var("x", "int32")
    for _ in range(sys.getrecursionlimit()):
        total = tvm.tirx.Add(total, x)
    assert graph_json(total, "").count("Add") == sys.getrecursionlimit()
