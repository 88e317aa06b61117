"""Kernels that TVM writes out by hand, with no schedule left to choose.

Each returns the kernel, and a CPU function that computes the same.
"""

from operators import Shapes
from tvm import te, tirx, topi
from tvm.relax.backend.gpu_generic import gpu_2d_continuous_cumsum
from tvm.relax.frontend.nn.llm._prefill_kernels import _attention_sequence_prefill
from tvm.topi import gpu


def function(*tensors):
    return te.create_prim_func(list(tensors))


def cumsum(s: Shapes, target):
    x = s.tensor("X", s.few(), s.pick(s.many(), 130), dtype=s.pick("float32", "int32"))
    if target.kind.name == "llvm":
        scan = function(x, topi.cumsum(x, axis=s.pick(0, 1), exclusive=s.pick(False, True)))
        return scan, scan
    # Any other kind leaves loops around the scan that are bound to no thread.
    options = {"axis": 1, "exclusive": True}
    with target:
        return function(x, gpu.cumsum(x, **options)), function(x, topi.cumsum(x, **options))


def hierarchical_cumsum(s: Shapes, target):
    x = s.tensor("X", s.few(), s.pick(33, 130, 300), dtype="int32")
    kernel = gpu_2d_continuous_cumsum(s.pick(1, 2), 32, s.pick(2, 4), in_dtype="int32")
    return kernel, function(x, topi.cumsum(x, axis=1))


def flash_attention(s: Shapes, target):
    heads, length, depth, causal = s.pick(1, 2), s.many(), s.pick(32, 64), s.pick(0, 1)
    q, k, v = (s.tensor(name, 1, length, heads, depth) for name in "QKV")
    d, j, jj = (te.reduce_axis((0, q.shape[axis])) for axis in (3, 1, 1))
    scale = depth**-0.5
    scores = te.compute(
        (*q.shape[:3], length), lambda b, i, h, t: te.sum(q[b, i, h, d] * k[b, t, h, d], axis=d)
    )

    def weight(b, i, h, t):
        return tirx.if_then_else(
            t <= i + (1 - causal) * length, te.exp(scores[b, i, h, t] * scale), 0.0
        )

    total = te.compute(q.shape[:3], lambda b, i, h: te.sum(weight(b, i, h, j), axis=j))
    out = te.compute(
        q.shape,
        lambda b, i, h, c: te.sum(weight(b, i, h, jj) / total[b, i, h] * v[b, jj, h, c], axis=jj),
    )
    log_total = te.compute(total.shape, lambda b, i, h: te.log2(total[b, i, h]))
    kernel = _attention_sequence_prefill(heads, heads, depth, "float32", target, causal, scale)
    return kernel, function(q, k, v, out, log_total)
