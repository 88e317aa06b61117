"""Makes the case of one seed: a folder of kernels, their inputs, and the results of TVM's LLVM build."""

import json
import shutil
import signal
from random import Random

import library
import numpy
import schedules
import tvm
from compiler import CPU, GPU, isolated, lower, run_on_llvm
from mutants import mutate
from operators import OPERATORS, Shapes, half_matmul
from schedules import SCHEDULES
from tvm import te

LIBRARY = [
    (CPU, library.cumsum),
    (GPU, library.cumsum),
    (GPU, library.hierarchical_cumsum),
    (GPU, library.flash_attention),
]
LIBRARY_EVERY = 25


def as_module(function):
    return tvm.IRModule({"main": function.with_attr("global_symbol", "main")})


def draw(seed, shapes):
    """The target, a description, the scheduled module, its trace, and an equivalent CPU module."""
    if seed % LIBRARY_EVERY == 0:
        target, make = LIBRARY[seed // LIBRARY_EVERY % len(LIBRARY)]
        kernel, plain = make(shapes, target)
        return target, (make.__name__, "library"), as_module(kernel), "", as_module(plain)
    operator = shapes.rng.choice(OPERATORS)
    target, schedule = SCHEDULES[seed % len(SCHEDULES)]
    if operator is half_matmul and target is GPU and schedule is not schedules.default_rules:
        schedule = schedules.tensor_core_tuner
    plain = as_module(te.create_prim_func(list(operator(shapes))))
    scheduled, trace = schedule(plain, target, shapes.rng)
    return target, (operator.__name__, schedule.__name__), scheduled, trace, plain


def random_arguments(function, sizes, seed):
    generator = numpy.random.default_rng(seed)
    for buffer in function.params:
        shape = [sizes[e.name] if isinstance(e, tvm.ir.Var) else int(e) for e in buffer.shape]
        dtype = numpy.dtype(str(buffer.dtype))
        if dtype.kind == "f":
            yield generator.uniform(-1, 1, shape).astype(dtype)
        else:
            # Sums of signed numbers must not overflow.
            limit = numpy.iinfo(dtype).max if dtype.kind == "u" else 127
            low = 0 if dtype.kind == "u" else -limit
            yield generator.integers(low, limit, shape, dtype, endpoint=True)


def save_results(folder, stem, arguments, results):
    """Saves the arguments that changed, and the last, which is always a result."""
    for position, (before, after) in enumerate(zip(arguments, results, strict=True)):
        if position == len(arguments) - 1 or not numpy.array_equal(before, after):
            numpy.save(folder / f"{stem}.{position}.npy", after)


def save_references(folder, plain, lowered, target, arguments):
    """Returns the names of the results that a stage may have: two if TVM's builds disagree."""
    reference = run_on_llvm(lower(plain, CPU)[0][-1][1], CPU, arguments)
    save_results(folder, "plain", arguments, reference)
    if target is GPU:
        return ["plain"]
    own = run_on_llvm(lowered, CPU, arguments)
    save_results(folder, "scheduled", arguments, own)
    agree = all(numpy.allclose(a, b, 1e-4, 1e-4) for a, b in zip(own, reference, strict=True))
    return ["scheduled"] if agree else ["plain", "scheduled"]


def add_mutant(folder, name, original, family, rng, arguments=None):
    edit, text = mutate(tvm.ir.save_json(original), family, rng)
    module = tvm.ir.load_json(text)
    (folder / f"{name}.json").write_text(tvm.ir.save_json(module))
    entry = {"name": name, "edit": edit, "expect": []}
    if arguments:
        status = isolated(
            lambda: save_results(folder, name, arguments, run_on_llvm(module, CPU, arguments)),
            folder / "log.txt",
        )
        entry |= {"expect": [] if status else [name], "crashes": status == -signal.SIGSEGV}
    return entry


def write_case(folder, seed, rng):
    shapes = Shapes(rng)
    target, (operator, schedule), scheduled, trace, plain = draw(seed, shapes)
    device = "cpu" if target is CPU else "gpu"
    stages, packed = lower(scheduled, target, async_copy=schedule == "tensor_core_tuner")
    lowered = stages[-1][1]
    arguments = list(random_arguments(plain["main"], shapes.sizes, seed))
    for position, array in enumerate(arguments):
        numpy.save(folder / f"input.{position}.npy", array)
    references = save_references(folder, plain, lowered, target, arguments)

    after, other = rng.choice([*stages[1:-1], *[("MakePackedAPI", packed)] * 3])
    modules = {"blocks": scheduled, "lowered": lowered, f"after_{after}": other}
    for name, module in modules.items():
        (folder / f"{name}.json").write_text(tvm.ir.save_json(module))
    kernels = [{"name": n, "expect": references[-1 if n == "lowered" else 0 :]} for n in modules]
    kernels.append(add_mutant(folder, "blocks_mutant", scheduled, device, rng))
    for name in "lowered_mutant_1", "lowered_mutant_2":
        kernels.append(add_mutant(folder, name, lowered, device, rng, target is CPU and arguments))
    stage = rng.choice(["blocks", "lowered"])
    kernels.append(add_mutant(folder, f"{stage}_value_mutant", modules[stage], "value", rng))
    (folder / "plain.json").write_text(tvm.ir.save_json(plain))
    (folder / "schedule.txt").write_text(f"{plain}\n\n{trace}\n")
    case = {"operator": operator, "schedule": schedule, "device": device}
    case |= {"miscompiled": len(references) > 1, "kernels": kernels}
    (folder / "case.json").write_text(json.dumps(case, indent=1))


def generate(folder, seed, attempts=12):
    """Draws until TVM compiles one, which is what makes a schedule legal."""
    for attempt in range(attempts):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        rng = Random(f"{seed}.{attempt}")
        if not isolated(lambda rng=rng: write_case(folder, seed, rng), folder / "log.txt"):
            return
    raise RuntimeError(f"TVM compiled no draw of seed {seed}: see {folder / 'log.txt'}")
