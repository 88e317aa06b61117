"""Random steps of a CPU schedule. TVM refuses those that it holds to be illegal."""


def blocks_of(sch, parent=None):
    """The innermost blocks."""
    found = []
    for block in sch.get_child_blocks(parent or sch.get_sblock("root")):
        found += blocks_of(sch, block) or [block]
    return found


def any_loop(sch, block, rng):
    return rng.choice(sch.get_loops(block))


def split(sch, block, rng):
    factors = [None, *rng.choices([2, 3, 4, 8], k=rng.choice([1, 1, 2]))]
    if rng.random() < 0.3:
        factors.reverse()
    sch.split(any_loop(sch, block, rng), factors)


def fuse(sch, block, rng):
    loops = sch.get_loops(block)
    first = rng.randrange(len(loops))
    sch.fuse(*loops[first : first + rng.choice([2, 3])])


def reorder(sch, block, rng):
    loops = list(sch.get_loops(block))
    sch.reorder(*rng.sample(loops, min(len(loops), rng.choice([2, 3, 4]))))


def parallel(sch, block, rng):
    sch.parallel(rng.choice(sch.get_loops(block)[:2]))


def short_inner_loop(sch, block, rng):
    return sch.split(rng.choice(sch.get_loops(block)[-2:]), [None, rng.choice([2, 4, 8])])[1]


def vectorize(sch, block, rng):
    sch.vectorize(short_inner_loop(sch, block, rng))


def unroll(sch, block, rng):
    sch.unroll(short_inner_loop(sch, block, rng))


def inline(sch, block, rng):
    rng.choice([sch.compute_inline, sch.reverse_compute_inline])(block)


def compute_at(sch, block, rng):
    loop = any_loop(sch, rng.choice(sch.get_consumers(block)), rng)
    sch.compute_at(block, loop, preserve_unit_loops=rng.random() < 0.5)


def reverse_compute_at(sch, block, rng):
    sch.reverse_compute_at(block, any_loop(sch, rng.choice(sch.get_producers(block)), rng))


def cache_read(sch, block, rng):
    operand = rng.choice(range(len(sch.get(block).reads)))
    cache = sch.cache_read(block, operand, rng.choice(["global", "local"]))
    sch.compute_at(cache, any_loop(sch, block, rng))


def cache_write(sch, block, rng):
    cache = sch.cache_write(block, 0, rng.choice(["global", "local"]))
    sch.reverse_compute_at(cache, any_loop(sch, block, rng))


def decompose_reduction(sch, block, rng):
    sch.decompose_reduction(block, any_loop(sch, block, rng))


def rfactor(sch, block, rng):
    sch.rfactor(any_loop(sch, block, rng), 0)


def decompose_padding(sch, block, rng):
    sch.decompose_padding(block, any_loop(sch, block, rng))


def storage_align(sch, block, rng):
    sch.storage_align(block, 0, -2, rng.choice([4, 8]), rng.choice([1, 2]))


def blockize(sch, block, rng):
    sch.blockize(any_loop(sch, block, rng))


STEPS = [
    *[split, reorder, compute_at, parallel] * 2,
    fuse,
    vectorize,
    unroll,
    inline,
    reverse_compute_at,
    cache_read,
    cache_write,
    decompose_reduction,
    rfactor,
    decompose_padding,
    storage_align,
    blockize,
]
