"""Operators at real sizes, each as TVM lowers it for a GPU and as LLVM builds it unscheduled."""

import math
import time
from dataclasses import dataclass
from pathlib import Path

import numpy
import tvm
from measure import Measurement, least_times
from tvm import te, tirx, topi
from tvm.relax.frontend.nn.llm._prefill_kernels import _attention_sequence_prefill
from tvm.s_tir import dlight

LIMITS = {"max_threads_per_block": 1024, "max_shared_memory_per_block": 49152}
GPU = tvm.target.Target({"kind": "cuda", "arch": "sm_80", **LIMITS}, host="llvm")
ROUNDS = 3


@dataclass
class Operator:
    title: str
    dump: str
    unscheduled: tirx.PrimFunc  # its parameters are the kernel's first, and its result the last
    sizes: tuple[str, ...] = ()

    def time_on_llvm(self, folder: Path) -> Measurement:
        """On the arrays that bench_run saved. The two results must agree."""
        built = tvm.compile(self.unscheduled, target="llvm")
        count = len(self.unscheduled.params)
        tensors = [tvm.runtime.tensor(numpy.load(folder / f"in{i}.npy")) for i in range(count)]
        runs = []
        for _ in range(ROUNDS):
            wall, cpu = time.perf_counter(), time.thread_time()
            built(*tensors)
            runs.append(Measurement(time.perf_counter() - wall, time.thread_time() - cpu))
        ours = numpy.load(folder / f"out{count - 1}.npy")
        numpy.testing.assert_allclose(ours, tensors[-1].numpy(), rtol=1e-3, atol=1e-4)
        return least_times(runs)


def lowered(module: tvm.IRModule) -> str:
    pipeline = tirx.get_tir_pipeline("s_tir")[0]
    return tvm.ir.save_json(pipeline(tirx.transform.BindTarget(GPU)(module)))


def by_default_schedule(title: str, tensors: list[te.Tensor]) -> Operator:
    function = te.create_prim_func(tensors)
    with GPU:
        module = dlight.ApplyDefaultSchedule(dlight.gpu.Matmul())(tvm.IRModule({"main": function}))
    return Operator(title, lowered(module), te.create_prim_func(tensors))


def matmul() -> Operator:
    a, b = te.placeholder((1, 512, 512), name="A"), te.placeholder((512, 512), name="B")
    k = te.reduce_axis((0, 512), name="k")
    c = te.compute(a.shape, lambda n, i, j: te.sum(a[n, i, k] * b[j, k], k), name="C")
    return by_default_schedule("GPU matmul, 512³", [a, b, c])


def convolution() -> Operator:
    x, w = te.placeholder((1, 64, 56, 56), name="X"), te.placeholder((64, 64, 3, 3), name="W")
    y = topi.nn.conv2d_nchw(x, w, 1, 1, 1)
    return by_default_schedule("GPU convolution, 3 × 3 on 64 × 56 × 56", [x, w, y])


def attention() -> Operator:
    length, heads, depth = 512, 4, 64
    q, k, v = (te.placeholder((1, length, heads, depth), name=name) for name in "QKV")
    d, key = te.reduce_axis((0, depth), name="d"), te.reduce_axis((0, length), name="key")
    scores = te.compute(
        (heads, length, length), lambda h, i, j: te.sum(q[0, i, h, d] * k[0, j, h, d], d)
    )
    weights = topi.nn.softmax(scores * (1 / math.sqrt(depth)))
    out = te.compute(q.shape, lambda b, i, h, j: te.sum(weights[h, i, key] * v[b, key, h, j], key))
    flash = _attention_sequence_prefill(heads, heads, depth, "float32", GPU, 0, 1 / math.sqrt(depth))
    return Operator(
        f"GPU attention, {heads} heads of {length} × {depth}",
        lowered(tvm.IRModule({"main": flash.with_attr("global_symbol", "main")})),
        te.create_prim_func([q, k, v, out]),
        ("batch_size=1", f"qo_len={length}", f"kv_len={length}"),
    )


OPERATORS = matmul, convolution, attention
