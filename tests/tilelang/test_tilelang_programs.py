"""python -m tirlint and pytest --tirlint on programs that use TileLang, with no GPU."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import tirlint

pytest.importorskip("tilelang", reason="TileLang is not installed")
torch = pytest.importorskip("torch")
pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a device")

KERNELS = """\
import torch, tilelang
import tilelang.language as T

@tilelang.jit
def shift(A, by):
    N = T.const("N")
    A: T.Tensor((N,), "float32")
    B = T.empty((N,), "float32")
    with T.Kernel(N // 64, threads=64) as bx:
        tile = T.alloc_shared((64,), "float32")
        T.copy(A[bx * 64], tile)
        for i in T.Parallel(64):
            B[bx * 64 + i] = tile[i + by]
    return B

def padded(by):
    @T.prim_func
    def main(A: T.Tensor((64,), "float32"), B: T.Tensor((64,), "float32")):
        with T.Kernel(1, threads=64):
            for i in T.Parallel(64):
                B[i] = A[i + by]
    return main

@tilelang.autotune(configs=[{"size": 64}, {"size": 32}])
@tilelang.jit(out_idx=[0])
def tuned(size=64):
    @T.prim_func
    def main(B: T.Tensor((64,), "float32")):
        with T.Kernel(1, threads=32):
            tile = T.alloc_shared((size,), "float32")
            T.clear(tile)
            for i in T.Parallel(64):
                B[i] = tile[i]
    return main
"""


def python(tmp_path, *words, status):
    (tmp_path / "kernels.py").write_text(KERNELS)
    variables = f"PYTHONPATH={Path(tirlint.__file__).parents[1]}", f"TILELANG_CACHE_DIR={tmp_path}"
    command = ["env", *variables, sys.executable, "-m", *words]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def test_a_program_goes_on_to_its_last_kernel(tmp_path):
    (tmp_path / "main.py").write_text("""\
from kernels import *
from tilelang.carver.arch import driver
assert driver.get_num_sms() > 0
torch.set_default_device("cuda")
a = torch.randn(1 << 20, device="cuda")
b = shift(a, 0)
torch.cuda.synchronize()
torch.testing.assert_close(b, a)
shift(b[:128].cuda(), 1)
print("shape", tuple(b.shape), tuple(tuned()().shape), "size" in tuned().config)
""")
    done = python(tmp_path, "tirlint", "main.py", status=1)
    assert re.findall(r"--> (kernels.py:\d+)", done.stdout) == ["kernels.py:13", "kernels.py:33"]
    assert " 13 |             B[bx * 64 + i] = tile[i + by]\n" in done.stdout
    assert "shape (1048576,) (64,) True" in done.stdout
    assert "tirlint: 2 errors in 4 kernels: " in done.stdout
    assert "no kernel ran" in done.stderr


def test_under_pytest_a_test_that_ran_no_kernel_does_not_pass(tmp_path):
    (tmp_path / "test_it.py").write_text("""\
from kernels import *
import tilelang.testing
UNSAFE = {tilelang.PassConfigKey.TL_DISABLE_SAFE_MEMORY_ACCESS: True}
def test_sound(): assert shift(torch.ones(64).cuda(), 0).sum() == 64
def test_faulty(): shift(torch.ones(64).cuda(), 1)
@tilelang.testing.requires_cuda
def test_marked(): shift.compile(N=128, by=2)
def test_guarded(): tilelang.compile(padded(1), target="cuda")
def test_unguarded(): tilelang.compile(padded(1), pass_configs=UNSAFE)
def test_lowered():
    with tilelang.tvm.target.Target({"kind": "cuda", "arch": "sm_80"}) as target:
        assert "__global__" in tilelang.lower(padded(0), target=target).kernel_source
def test_numbers_are_real_again():
    assert torch.ones(1 << 20).sum() == 1 << 20 and not torch.equal(torch.ones(1), torch.zeros(1))
""")
    plugin = "-p", "no:tirlint", "-p", "tirlint._pytest_plugin"
    said = python(tmp_path, "pytest", *plugin, "--tirlint", "-v", status=1).stdout
    assert dict(re.findall(r"^test_it.py::test_(\w+) (\w+)", said, re.MULTILINE)) == {
        "sound": "SKIPPED",
        "faulty": "FAILED",
        "marked": "FAILED",
        "guarded": "SKIPPED",
        "unguarded": "FAILED",
        "lowered": "PASSED",
        "numbers_are_real_again": "PASSED",
    }
    assert said.count("\nerror[out-of-bounds]") == 3
