#!/usr/bin/env python3
"""The smallest reproducers of the faults that the campaign found in TVM 0.27. Needs no tirlint."""

import numpy
import schedules
import tvm
from compiler import CPU, GPU, lower, run_on_llvm

from tvm import s_tir, te, tirx, topi


def module_of(*tensors):
    return tvm.IRModule({"main": te.create_prim_func(list(tensors))})


def run(sch, *arguments):
    arrays = [argument.astype("float32") for argument in arguments]
    return run_on_llvm(lower(sch.mod, CPU)[0][-1][1], CPU, arrays)[-1]


def lanes_share_a_buffer():
    """A buffer that is computed inside a vectorized loop gets no copy for each lane."""
    x = te.placeholder((4,), name="X")
    doubled = te.compute((4,), lambda i: x[i] * 2, name="doubled")
    sch = s_tir.Schedule(module_of(x, te.compute((4,), lambda i: doubled[i] + 1, name="Y")))
    [loop] = sch.get_loops(sch.get_sblock("Y"))
    sch.compute_at(sch.get_sblock("doubled"), loop)
    sch.vectorize(loop)
    print("2 * [0, 1, 2, 3] + 1:", run(sch, numpy.arange(4), numpy.zeros(4)))


def border_is_dropped():
    """reverse_compute_at computes only the cells of a padding that read the producer."""
    x = te.placeholder((4,), name="X")
    doubled = te.compute((4,), lambda i: x[i] * 2, name="doubled")
    sch = s_tir.Schedule(module_of(x, topi.nn.pad(doubled, [1], name="Y")))
    sch.reverse_compute_at(sch.get_sblock("Y"), sch.get_loops(sch.get_sblock("doubled"))[0])
    print("padding with 0, over a result that held 9:", run(sch, numpy.ones(4), numpy.full(6, 9)))


def predicate_is_dropped():
    """blockize drops the guard of a split, so that 1 row becomes 2."""
    x = te.placeholder((3, 1, 3), name="X")
    sch = s_tir.Schedule(module_of(x, te.compute(x.shape, lambda *i: x[i], name="Y")))
    first, rows, last = sch.get_loops(sch.get_sblock("Y"))
    outer, inner = sch.split(rows, [None, 2])
    sch.fuse(inner, last)
    sch.blockize(sch.fuse(first, outer))
    print(sch.mod)


def reduction_is_not_lowered():
    """With a cast in a binding, the threads all add to the result at once."""
    x = te.placeholder([tirx.const(n, "int64") for n in (2, 1, 4, 4)], name="X")
    sch = s_tir.Schedule(module_of(x, topi.nn.adaptive_pool(x, (1, 2), "max")))
    loops = sch.get_loops(sch.get_sblock("adaptive_pool_max"))
    sch.bind(sch.fuse(*loops[:4]), "blockIdx.x")
    sch.bind(sch.fuse(*loops[4:]), "threadIdx.x")
    print(lower(sch.mod, GPU)[0][-1][1]["main_kernel"])


def rows_past_the_end():
    """The default GPU schedule stores 32 rows of a result that has 24."""
    x, w = te.placeholder((1, 8), name="X"), te.placeholder((24, 8), name="W")
    scheduled, _ = schedules.default_rules(module_of(x, w, topi.nn.dense(x, w)), GPU, None)
    print(lower(scheduled, GPU)[0][-1][1]["main_kernel"])


def registers_on_the_host():
    """The scan's local scalars stay on the host, and all threads get one pointer to each."""
    x = te.placeholder((1, 8), name="X")
    with GPU:
        scan = module_of(x, topi.gpu.cumsum(x, axis=1, exclusive=True))
    print(lower(scan, GPU)[0][-1][1]["main"])


FAULTS = (
    lanes_share_a_buffer,
    border_is_dropped,
    predicate_is_dropped,
    reduction_is_not_lowered,
    rows_past_the_end,
    registers_on_the_host,
)

if __name__ == "__main__":
    for show in FAULTS:
        print(f"\n# {show.__doc__}")
        show()
