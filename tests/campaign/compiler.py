"""TVM's pipeline, stage by stage, and its LLVM build."""

import tvm
import tvm_ffi
from tvm import tirx
from tvm.tirx.build import split_host_device_mods, tir_to_runtime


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
