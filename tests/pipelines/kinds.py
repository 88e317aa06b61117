"""Draws correct pipelines, with the marks of edits.py. `rounds` is a number, or the size `n`."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

Lines = list[str]

SYNC = 'T.tvm_storage_sync("shared")'
FENCE = 'T.ptx.fence.proxy_async("shared::cta")'
COMMIT = "T.ptx.cp_async.commit_group()"


def under(head: str, *body: str) -> Lines:
    return [f"{head}:", *(f"    {line}" for line in body)]


def loop(counter: str, extent: object, *body: str) -> Lines:
    return under(f"for {counter} in range(trips({extent}))", *body)


def shared(name: str, *shape: int, dtype: str = "float32") -> str:
    return f'{name} = T.alloc_buffer({shape}, "{dtype}", scope="shared")'


def kernel(shapes: dict[str, str], buffers: Lines, threads: int, body: Lines) -> str:
    handles = ", ".join(f"{name.lower()}: T.handle" for name in shapes)
    function = under(
        f"def main({handles})",
        'T.func_attr({"calling_conv": 2, "target": T.target({"kind": "cuda", "arch": "sm_90a"})})',
        *(["n = T.int32()"] if shapes["A"].startswith("n") else []),
        *(f'{p} = T.match_buffer({p.lower()}, ({s}), "float32")' for p, s in shapes.items()),
        *buffers,
        f'tx = T.launch_thread("threadIdx.x", {threads})',
        *body,
    )
    return "\n".join(["from tvm.script import tirx as T", "@T.prim_func(s_tir=True)", *function])


def wait_group(pending: object) -> str:
    return f"T.ptx.cp_async.wait_group(pending({pending}))"


def mbarrier(operation: str, barrier: str, *operands: str) -> str:
    return f"T.ptx.mbarrier.{operation}({', '.join([f'T.address_of({barrier})', *operands])})"


def initialise(depth: int, **counts: int) -> Lines:
    inits = [mbarrier("init", f"{name}[s]", f"count({count})") for name, count in counts.items()]
    return [*under("if tx == 0", *loop("s", depth, *inits), FENCE), SYNC]


def ring(draw: Random, rounds: str) -> str:
    """Every thread copies with `cp.async`, some rounds ahead of its reads."""
    threads, lanes, depth = draw.randint(2, 4), draw.choice([1, 2, 4]), draw.randint(2, 4)
    width, ahead = threads * lanes, depth - 1
    own_cells, predicated, by_address = (draw.random() < p for p in (0.2, 0.2, 0.4))
    sync = [] if own_cells else [SYNC]

    def fetch(k: str, guarded: bool = True) -> Lines:
        stage, column, test = f"slot({k}, {depth})", f"tx * {lanes}", f"{k} < guard({rounds})"
        if by_address or predicated:
            ends = f"T.address_of(S[{stage}, offset({column})]), T.address_of(A[{k}, {column}])"
        else:
            to = f"offset({stage} * {width} + {column})"
            ends = f'"float32", S.data, {to}, A.data, ({k}) * {width} + {column}'
        if guarded and predicated:
            return [f"T.ptx.cp_async({ends}, {lanes * 4}, predicate={test})", COMMIT]
        copy = f"T.ptx.cp_async({ends}, {lanes * 4})"
        return [*(under(f"if {test}", copy) if guarded else [copy]), COMMIT]

    def use(k: str) -> str:
        column = f"tx * {lanes}" if own_cells else f"{width - 1} - tx * {lanes}"
        return f"C[0] = C[0] + S[slot({k}, {depth}), {column}]"

    body = loop("p", ahead, *fetch("p"))
    style = draw.choice(["wait first", "copy first", "epilogue"])
    if style == "copy first":
        each = [*fetch(f"k + {ahead}"), wait_group(ahead), *sync, use("k"), *sync]
        body += loop("k", rounds, *each)
    elif style == "wait first":
        body += loop("k", rounds, wait_group(ahead - 1), *sync, *fetch(f"k + {ahead}"), use("k"))
    else:
        each = [wait_group(ahead - 1), *sync, *fetch(f"k + {ahead}", guarded=False), use("k")]
        k = f"{rounds} - {ahead} + e"
        body += [*loop("k", f"{rounds} - {ahead}", *each), wait_group(0), *sync]
        body += loop("e", ahead, *under(f"if {k} >= guard(0)", use(k)))
    if draw.random() < 0.2:
        body = loop("t", 2, *body, *sync)
    buffers = [shared("S", depth, width), 'C = T.alloc_buffer((1,), "float32", scope="local")']
    shapes = {"A": f"{rounds}, {width}", "B": f"{threads},"}
    return kernel(shapes, buffers, threads, ["C[0] = T.float32(0)", *body, "B[tx] = C[0]"])


def queue_scopes(draw: Random, rounds: str) -> str:
    """What TVM's software pipeline leaves, with one or two groups in a round."""
    threads, depth, tiles = draw.randint(2, 4), draw.randint(2, 4), draw.choice(["S", "SR"])
    ahead = depth - 1 if rounds == "n" else min(depth - 1, int(rounds))

    def fetch(k: str) -> Lines:
        lines = []
        for tile in tiles:
            store = f"{tile}[slot({k}, {depth}), tx] = A[{k}, tx]"
            if k == "p" and rounds == "n":
                scope = under("if p < guard(n)", *under('with T.attr(0, "async_scope", 1)', store))
            else:
                scope = under('with T.attr(0, "async_scope", 1)', store)
            lines += under('with T.attr(0, "async_commit_queue_scope", 0)', *scope)
        return lines

    def use(k: str) -> str:
        loads = (f"{tile}[slot({k}, {depth}), {threads - 1} - tx]" for tile in tiles)
        return f"B[{k}, tx] = {' + '.join(loads)}"

    def awaited(stages: object, *body: str) -> Lines:
        count = f'with T.attr(0, "async_wait_inflight_count", pending(({stages}) * {len(tiles)}))'
        return under('with T.attr(0, "async_wait_queue_scope", 0)', *under(count, SYNC, *body))

    body = under(f"for p in T.unroll(trips({ahead}))", *fetch("p"))
    body += loop(
        "k", f"{rounds} - {ahead}", SYNC, *fetch(f"k + {ahead}"), *awaited(ahead, use("k"))
    )
    k = f"{rounds} - {ahead} + e"
    if rounds == "n":
        last = awaited(0, *under(f"if {k} >= guard(0)", use(k)))
    else:
        last = awaited(f"{ahead - 1} - e", use(k))
    body += under(f"for e in T.unroll({ahead})", *last)
    shapes = dict.fromkeys("AB", f"{rounds}, {threads}")
    return kernel(shapes, [shared(tile, depth, threads) for tile in tiles], threads, body)


@dataclass
class Laps:
    """How a role goes round a ring: in one loop or two, by arithmetic or with counters."""

    rounds: str
    depth: int
    inner: int = 0  # the extent of a loop inside that over the rounds
    counters: bool = False
    skips_first_lap: bool = False

    @staticmethod
    def drawn(draw: Random, rounds: str) -> "Laps":
        inner, counters = draw.choice([0, 0, 0, 2, 3]), draw.random() < 0.1
        return Laps(rounds, draw.randint(1, 3), inner, counters, draw.random() < 0.3)

    @property
    def row(self) -> str:
        return "t, k" if self.inner else "k"

    @property
    def rows(self) -> str:
        return f"{self.rounds}, {self.inner}" if self.inner else self.rounds

    @property
    def turn(self) -> str:
        return f"(t * {self.inner} + k)" if self.inner else "k"

    @property
    def stage(self) -> str:
        return "stage[0]" if self.counters else f"slot({self.turn}, {self.depth})"

    @property
    def lap(self) -> str:
        return "phase[0]" if self.counters else f"{self.turn} // {self.depth}"

    def buffers(self, width: int) -> Lines:
        counters = ("stage", "phase") if self.counters else ()
        return [
            shared("S", self.depth, width),
            *(shared(name, self.depth, dtype="uint64") for name in ("full", "empty")),
            *(f'{name} = T.alloc_buffer((1,), "int32", scope="local")' for name in counters),
        ]

    def around(self, *body: str) -> Lines:
        start = []
        if self.counters:
            start = ["stage[0] = 0", "phase[0] = 0"]
            wrap = under(f"if stage[0] == {self.depth}", start[0], "phase[0] = phase[0] ^ 1")
            body = (*body, "stage[0] = stage[0] + 1", *wrap)
        if self.inner:
            return start + loop("t", self.rounds, *loop("k", self.inner, *body))
        return start + loop("k", self.rounds, *body)

    def acquire(self) -> Lines:
        wait = mbarrier("try_wait", f"empty[{self.stage}]", f"parity({self.lap} + 1)")
        if self.skips_first_lap:
            return under(f"if {self.turn} >= guard({self.depth})", wait)
        return [wait]


def with_consumers(draw: Random, laps: Laps, producer: Lines, first: int, arrivals: int) -> str:
    """The threads below `first` fill rows of 8 cells. One or two groups read them."""
    groups, members = draw.choice([(1, 1), (1, 2), (1, 2), (2, 1)])
    readers, roles = groups * members, under(f"if tx < {first}", *producer)
    late = laps.depth > 2 and draw.random() < 0.4  # a stage is released in the round after its own
    for group in range(groups):
        column = f"{7 - group * 4} - (tx - {first + group * members}) * 4"
        use = [
            mbarrier("try_wait", f"full[{laps.stage}]", f"parity({laps.lap})"),
            f"B[{laps.row}, tx - {first}] = S[{laps.stage}, {column}]",
        ]
        if late:
            release = mbarrier("arrive", f"empty[slot({laps.turn} - 1, {laps.depth})]")
            each = laps.around(*use, *under(f"if {laps.turn} >= guard(1)", release))
        else:
            each = laps.around(*use, mbarrier("arrive", f"empty[{laps.stage}]"))
        last = f"elif tx < {first + (group + 1) * members}"
        roles += under("else" if group == groups - 1 and first < 32 else last, *each)
    body = initialise(laps.depth, full=arrivals, empty=readers) + roles
    shapes = {"A": f"{laps.rows}, 8", "B": f"{laps.rows}, {readers}"}
    return kernel(shapes, laps.buffers(8), first + readers if first < 32 else 64, body)


def storing_roles(draw: Random, rounds: str) -> str:
    """Producers that store, and mbarriers that say which stages are full and empty."""
    laps, producers = Laps.drawn(draw, rounds), draw.randint(1, 2)
    column = f"tx * {8 // producers} + i"
    store = f"S[{laps.stage}, {column}] = A[{laps.row}, {column}]"
    publish = mbarrier("arrive", f"full[{laps.stage}]")
    producer = laps.around(*laps.acquire(), *loop("i", 8 // producers, store), publish)
    return with_consumers(draw, laps, producer, producers, producers)


def copying_roles(draw: Random, rounds: str) -> str:
    """Producers that use `cp.async`, and wait for it or have it arrive for them."""
    laps, producers = Laps.drawn(draw, rounds), draw.randint(1, 2)
    column, full = "tx * 4" if producers == 2 else "i * 4", f"full[{laps.stage}]"
    ends = f"T.address_of(S[{laps.stage}, {column}]), T.address_of(A[{laps.row}, {column}])"
    copy = f"T.ptx.cp_async({ends}, 16)"
    each = [*laps.acquire(), *([copy] if producers == 2 else loop("i", 2, copy))]
    style, after = draw.choice(["wait", "wait late", "noinc", "inc"]), []
    if style == "noinc":
        each += [f"T.ptx.cp_async.mbarrier.arrive.noinc(T.address_of({full}))"]
    elif style == "inc":
        each += [f"T.ptx.cp_async.mbarrier.arrive(T.address_of({full}))", mbarrier("arrive", full)]
    elif style == "wait" or laps.depth == 1 or laps.inner or laps.counters:
        each += [COMMIT, wait_group(0), mbarrier("arrive", full)]
    else:
        previous = mbarrier("arrive", f"full[slot(k - 1, {laps.depth})]")
        each += [COMMIT, wait_group(1), *under("if k >= guard(1)", previous)]
        after = [wait_group(0), mbarrier("arrive", f"full[slot({rounds} - 1, {laps.depth})]")]
    return with_consumers(draw, laps, laps.around(*each) + after, producers, producers)


def bulk_fetch(draw: Random, stage: str, row: str) -> Lines:
    """A row of 8 cells, whole or in halves, with the bytes announced before or after."""
    full, parts = f"full[{stage}]", draw.randint(1, 2)
    lines = [
        f"T.ptx.cp_async_bulk_g2s_cta(T.address_of(S[{stage}, offset({part * 4})]), "
        f"T.address_of(A[{row}, {part * 4}]), {'size(32)' if parts == 1 else 16}, "
        f"T.address_of({full}))"
        for part in range(parts)
    ]
    lines.insert(draw.choice([0, 0, parts]), mbarrier("arrive.expect_tx", full, "size(32)"))
    return lines


def bulk_roles(draw: Random, rounds: str) -> str:
    """Two producers issue bulk copies, or one does, which may be elected from a warp."""
    laps = Laps.drawn(draw, rounds)
    if draw.random() < 0.25:
        full, each_expects = f"full[{laps.stage}]", draw.random() < 0.5
        expect = [mbarrier("arrive.expect_tx", full, f"size({16 if each_expects else 32})")]
        ends = f"T.address_of(S[{laps.stage}, tx * 4]), T.address_of(A[{laps.row}, tx * 4])"
        producer = laps.around(
            *laps.acquire(),
            *(expect if each_expects else under("if tx < guard(1)", *expect)),
            f"T.ptx.cp_async_bulk_g2s_cta({ends}, 16, T.address_of({full}))",
        )
        return with_consumers(draw, laps, producer, 2, 1 + each_expects)
    producer = laps.around(*laps.acquire(), *bulk_fetch(draw, laps.stage, laps.row))
    if draw.random() < 0.3:
        elected = draw.choice(["if T.ptx.elect_sync()", "if tx == 0"])
        return with_consumers(draw, laps, under(elected, *producer), 32, 1)
    return with_consumers(draw, laps, producer, 1, 1)


def bulk_ring(draw: Random, rounds: str) -> str:
    """No roles: one thread issues bulk copies ahead, and the block's barrier frees a stage."""
    threads, depth = draw.randint(2, 3), draw.randint(1, 3)
    issuer = draw.randrange(threads)

    def fetch(k: str) -> Lines:
        copies = bulk_fetch(draw, f"slot({k}, {depth})", k)
        return under(f"if tx == {issuer}", *under(f"if {k} < guard({rounds})", *copies))

    use = [
        mbarrier("try_wait", f"full[slot(k, {depth})]", f"parity(k // {depth})"),
        f"B[k, tx] = S[slot(k, {depth}), 7 - tx * 3]",
        *draw.choice([[SYNC], [FENCE, SYNC]]),
    ]
    ahead = depth - draw.randint(0, 1)
    each = use + fetch(f"k + {ahead}") if ahead == depth else fetch(f"k + {ahead}") + use
    body = initialise(depth, full=1) + (loop("p", ahead, *fetch("p")) if ahead else [])
    shapes = {"A": f"{rounds}, 8", "B": f"{rounds}, {threads}"}
    buffers = [shared("S", depth, 8), shared("full", depth, dtype="uint64")]
    return kernel(shapes, buffers, threads, body + loop("k", rounds, *each))


def bulk_stores(draw: Random, rounds: str) -> str:
    """The block fills a stage, which one thread sends out. Some read the result back."""
    threads, depth = draw.choice([2, 4]), draw.randint(1, 3)
    issuer, stage = f"if tx == {draw.randrange(threads)}", f"slot(k, {depth})"
    column = f"tx * {8 // threads} + i"
    fill = loop("i", 8 // threads, f"S[{stage}, {column}] = A[k, {column}]")
    send = [
        f"T.ptx.cp_async_bulk_s2g(T.address_of(B[k, 0]), T.address_of(S[{stage}, offset(0)]), 32)",
        "T.ptx.cp_async.bulk.commit_group()",
    ]
    wait = f"T.ptx.cp_async.bulk.wait_group(pending({depth - 1}))"
    by_storers, wait_first = draw.random() < 0.6, draw.random() < 0.5
    each = fill + ([FENCE, SYNC] if by_storers else [SYNC])
    send = send if by_storers else [FENCE, *send]
    if wait_first:
        each = [*under(issuer, wait), SYNC, *each, *under(issuer, *send)]
    else:
        each += [*under(issuer, *send, wait), SYNC]
    shapes, body = dict.fromkeys("AB", f"{rounds}, 8"), loop("k", rounds, *each)
    if draw.random() < 0.3:
        shapes["D"] = f"{threads},"
        body += under(issuer, "T.ptx.cp_async.bulk.wait_group(pending(0), reads(False))")
        body += [SYNC, f"D[tx] = B[{rounds} - 1, tx]"]
    else:
        body += under(issuer, "T.ptx.cp_async.bulk.wait_group(0)")
    return kernel(shapes, [shared("S", depth, 8)], threads, body)


def three_roles(draw: Random, rounds: str) -> str:
    """A loader, a worker and a sender, with a ring between each two."""
    inputs, outputs, worker_fences = draw.randint(1, 2), draw.randint(1, 2), draw.random() < 0.5
    first, second = f"slot(k, {inputs})", f"slot(k, {outputs})"
    loader = [*Laps(rounds, inputs).acquire(), *bulk_fetch(draw, first, "k")]
    worker = [
        mbarrier("try_wait", f"full[{first}]", f"parity(k // {inputs})"),
        mbarrier("try_wait", f"sent[{second}]", f"parity(k // {outputs} + 1)"),
        *loop("i", 4, f"R[{second}, i] = S[{first}, i] + S[{first}, i + 4]"),
        *([FENCE] if worker_fences else []),
        mbarrier("arrive", f"ready[{second}]"),
        mbarrier("arrive", f"empty[{first}]"),
    ]
    release = mbarrier("arrive", f"sent[slot(k - {outputs - 1}, {outputs})]")
    sender = [
        mbarrier("try_wait", f"ready[{second}]", f"parity(k // {outputs})"),
        *([] if worker_fences else [FENCE]),
        f"T.ptx.cp_async_bulk_s2g(T.address_of(B[k, 0]), T.address_of(R[{second}, 0]), 16)",
        "T.ptx.cp_async.bulk.commit_group()",
        f"T.ptx.cp_async.bulk.wait_group(pending({outputs - 1}))",
        *under(f"if k >= guard({outputs - 1})", release),
    ]
    body = initialise(2, full=1, empty=1, ready=1, sent=1)
    body += under("if tx == 0", *loop("k", rounds, *loader))
    body += under("elif tx == 1", *loop("k", rounds, *worker))
    body += under("else", *loop("k", rounds, *sender), "T.ptx.cp_async.bulk.wait_group(0)")
    barriers = [shared(name, 2, dtype="uint64") for name in ("full", "empty", "ready", "sent")]
    buffers = [shared("S", inputs, 8), shared("R", outputs, 4), *barriers]
    return kernel({"A": f"{rounds}, 8", "B": f"{rounds}, 4"}, buffers, 3, body)


def named_barriers(draw: Random, rounds: str) -> str:
    """A warp fills stages for one or two others, with two barriers for each stage."""
    depth, readers = draw.randint(1, 2), 32 * draw.randint(1, 2)
    stage = f"slot(k, {depth})"

    def bar(operation: str, first: int, stage: str = stage) -> str:
        return f"T.ptx.bar.{operation}(name({first} + {stage}), warps({32 + readers}))"

    fill = [f"S[{stage}, tx] = A[k, tx]"]
    if draw.random() < 0.3:
        copy = f"T.ptx.cp_async(T.address_of(S[{stage}, tx]), T.address_of(A[k, tx]), 4)"
        fill = [copy, COMMIT, wait_group(0)]
    fill += [bar("arrive", 1)]
    use = [bar("sync", 1), f"B[k, tx - 32] = S[{stage}, 31 - tx % 32]"]
    style, start, release = draw.choice(["lock step", "guards", "primed"]), [], [bar("arrive", 3)]
    if style == "lock step":
        fill += [bar("sync", 3)]
    elif style == "guards":
        fill = under(f"if k >= guard({depth})", bar("sync", 3)) + fill
        release = under(f"if k + {depth} < guard({rounds})", *release)
    else:
        start, fill = loop("s", depth, bar("arrive", 3, "s")), [bar("sync", 3), *fill]
    body = under("if tx < 32", *loop("k", rounds, *fill))
    body += under(f"elif tx < {32 + readers}", *start, *loop("k", rounds, *use, *release))
    shapes = {"A": f"{rounds}, 32", "B": f"{rounds}, {readers}"}
    # With two idle warps no count is the whole block's, whose barrier an exit would release.
    return kernel(shapes, [shared("S", depth, 32)], 96 + readers, body)


KINDS: dict[str, Callable[[Random, str], str]] = {
    "cp.async ring": ring,
    "queue scopes": queue_scopes,
    "roles, stores": storing_roles,
    "roles, cp.async": copying_roles,
    "roles, bulk loads": bulk_roles,
    "ring of bulk loads": bulk_ring,
    "bulk stores": bulk_stores,
    "three roles": three_roles,
    "named barriers": named_barriers,
}
