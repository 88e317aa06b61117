"""TVM's pipeline, stage by stage, and its LLVM build."""

import os
import resource
import signal
import sys
import traceback

import tvm
import tvm_ffi
from tvm import tirx
from tvm.tirx.build import split_host_device_mods, tir_to_runtime

CPU_SECONDS = 60
CPU = tvm.target.Target({"kind": "llvm", "num-cores": 4}, host="llvm")
GPU = tvm.target.Target(
    {
        "kind": "cuda",
        "arch": "sm_80",
        "max_threads_per_block": 1024,
        "max_shared_memory_per_block": 49152,
    },
    host="llvm",
)


def isolated(work, log):
    """Calls `work` in a child, since TVM and faulty kernels can crash. Returns the exit code."""
    sys.stdout.flush()
    child = os.fork()
    if child:
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    status = 1
    try:
        os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND), 2)
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        signal.alarm(5 * CPU_SECONDS)  # a mutant that corrupts the heap may deadlock
        work()
        status = 0
    except Exception:
        traceback.print_exc()
    finally:
        sys.stderr.flush()
        os._exit(status)


@tvm.instrument.pass_instrument
class Recorder:
    """Keeps the module after each pass that changed it."""

    def __init__(self):
        self.stages = []

    def run_after_pass(self, module, info):
        if not self.stages or not tvm_ffi.structural_equal(module, self.stages[-1][1]):
            self.stages.append((info.name.split(".")[-1], module))


def lower(module, target, async_copy=False):
    """The pass names and modules before the packed API, and the module with it."""
    recorder = Recorder()
    config = {"tirx.use_async_copy": async_copy}
    with tvm.transform.PassContext(config=config, instruments=[recorder]):
        packed = tirx.get_tir_pipeline("s_tir")[0](tirx.transform.BindTarget(target)(module))
    names = [name for name, _ in recorder.stages]
    return recorder.stages[: names.index("MakePackedAPI")], packed


def run_on_llvm(lowered, target, arrays):
    """The arguments after a call of a lowered CPU module."""
    host, _ = split_host_device_mods(tirx.transform.MakePackedAPI()(lowered))
    built = tir_to_runtime(tirx.get_tir_pipeline("s_tir")[1]()(host), {}, target.host)
    tensors = [tvm.runtime.tensor(array) for array in arrays]
    built["main"](*tensors)
    return [tensor.numpy() for tensor in tensors]
