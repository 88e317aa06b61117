#!/usr/bin/env python3
"""The smallest reproducers of the faults that the campaign found in TVM 0.27. Needs no tirlint."""

import numpy
import schedules
import tvm
from compiler import lower, run_on_llvm
from schedules import CPU, GPU
from tvm import s_tir, te, topi


def module_of(*tensors):
    return tvm.IRModule({"main": te.create_prim_func(list(tensors))})


def lanes_share_a_buffer():
    """A buffer that is computed inside a vectorized loop gets no copy for each lane."""
    x = te.placeholder((4,), name="X")
    doubled = te.compute((4,), lambda i: x[i] * 2, name="doubled")
    sch = s_tir.Schedule(module_of(x, te.compute((4,), lambda i: doubled[i] + 1, name="Y")))
    [loop] = sch.get_loops(sch.get_sblock("Y"))
    sch.compute_at(sch.get_sblock("doubled"), loop)
    sch.vectorize(loop)
    values = numpy.arange(4, dtype="float32")
    _, result = run_on_llvm(lower(sch.mod, CPU)[0][-1][1], CPU, [values, values * 0])
    print(f"2 * {values} + 1 gives {result}")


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


if __name__ == "__main__":
    for show in lanes_share_a_buffer, rows_past_the_end, registers_on_the_host:
        print(f"\n# {show.__doc__}")
        show()
