"""Ways to schedule a module at random. Each returns the new module and how it was made."""

from contextlib import suppress

import tvm.s_tir.tensor_intrin  # noqa: F401 - slow, so done once before the processes fork
from compiler import CPU, GPU
from primitives import STEPS, blocks_of
from tvm import s_tir
from tvm.s_tir import dlight, meta_schedule

ATTEMPTS = 30


def new_schedule(module, rng):
    return s_tir.Schedule(module, seed=rng.randrange(1, 2**31 - 1), error_render_level="none")


def random_steps(module, target, rng):
    sch, wanted = new_schedule(module, rng), rng.randint(3, 9)
    for _ in range(ATTEMPTS):
        # A step that is refused half way must leave no trace.
        trial = sch.copy()
        with suppress(RuntimeError, ValueError, IndexError):
            rng.choice(STEPS)(trial, rng.choice(blocks_of(trial)), rng)
            sch, wanted = trial, wanted - 1
        if not wanted:
            break
    return sch.mod, str(sch.trace)


def sample_design_space(module, target, rng, rules):
    space = meta_schedule.space_generator.PostOrderApply(
        sch_rules=rules, postprocs=rules, mutator_probs={}
    )
    context = meta_schedule.TuneContext(
        module,
        target=target,
        space_generator=space,
        rand_state=rng.randrange(1, 2**31 - 1),
        num_threads=1,
    )
    for _ in range(ATTEMPTS):
        sch = rng.choice(context.generate_design_space())
        sch.enter_postproc()
        if all(step.apply(sch) for step in context.space_generator.postprocs):
            return sch.mod, str(sch.trace)
    raise ValueError("no sample of the design space is valid")


def tuner(module, target, rng):
    """What MetaSchedule would try while tuning."""
    return sample_design_space(module, target, rng, target.kind.name)


def tensor_core_tuner(module, target, rng):
    return sample_design_space(module, target, rng, "cuda-tensorcore")


def default_rules(module, target, rng):
    """The schedules that TVM applies when nothing is tuned."""
    gpu = dlight.gpu
    rules = gpu.Matmul(), gpu.GEMV(), gpu.Reduction(), gpu.GeneralReduction(), gpu.Fallback()
    with target:
        # The pass overwrites the module that it is given.
        return dlight.ApplyDefaultSchedule(*rules)(module.clone()), "dlight"


def fetch_together(sch, block, loop, threads, rng):
    """The threads copy one operand to shared memory."""
    operand = rng.randrange(len(sch.get(block).reads))
    cache = sch.cache_read(block, operand, rng.choice(["shared", "shared.dyn"]))
    depth = len(sch.get_loops(cache))
    sch.compute_at(cache, loop, preserve_unit_loops=True)
    cells = sch.fuse(*sch.get_loops(cache)[-depth:])
    sch.bind(sch.split(cells, [None, threads])[1], "threadIdx.x")


def bind_block(sch, block, rng):
    loops, axes = sch.get_loops(block), sch.get(block).iter_vars
    spatial = [loop for loop, axis in zip(loops, axes, strict=True) if axis.iter_type == 0]
    reduced = loops[len(spatial) :]
    threads = rng.choice([4, 8, 24, 32, 64])
    if reduced and rng.random() < 0.4:
        sch.bind(sch.fuse(*spatial), "blockIdx.x")
        sch.bind(sch.split(sch.fuse(*reduced), [None, threads])[1], "threadIdx.x")
        return
    factors = [None, rng.choice([1, 2]), threads, rng.choice([1, 2, 3])]
    grid, virtual, thread, _ = sch.split(sch.fuse(*spatial), factors)
    sch.bind(grid, "blockIdx.x")
    sch.bind(virtual, "vthread.x")
    sch.bind(thread, "threadIdx.x")
    if reduced and rng.random() < 0.6:
        step, _ = sch.split(reduced[0], [None, rng.choice([2, 4, 5])])
        fetch_together(sch, block, step, threads, rng)


def random_bindings(module, target, rng):
    """A kernel for each block: a thread to an element, or threads that reduce together."""
    sch = new_schedule(module, rng)
    for block in blocks_of(sch)[:-1]:
        if rng.random() < 0.6:
            with suppress(RuntimeError, ValueError):
                sch.compute_inline(block)
    for block in blocks_of(sch):
        bind_block(sch, block, rng)
    return sch.mod, str(sch.trace)


SCHEDULES = [
    (CPU, random_steps),
    (GPU, tuner),
    (CPU, tuner),
    (GPU, random_bindings),
    (CPU, random_steps),
    (GPU, default_rules),
]
