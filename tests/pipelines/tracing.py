"""Runs a script as plain Python, once for each thread, and notes what the thread does.

No loaded value steers these kernels, so a thread does the same in every schedule.
"""

import itertools
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from types import CodeType, SimpleNamespace
from typing import Any, NamedTuple

WARP = 32
NEVER = sys.maxsize
ELEMENT_BYTES = 4


@dataclass
class Touch:
    """An access, which may happen at any time from `begin` to `end` on its thread's clock."""

    cells: int  # a bit for each cell
    writes: bool
    value: object  # equal for two writes only if they store the same
    begin: int
    end: int
    engine: str = ""  # "copy" or "bulk", if it is asynchronous
    group: int = NEVER


class Step(NamedTuple):
    """An operation that other threads can observe, or that waits for them."""

    name: str
    operands: tuple
    time: int


@dataclass
class Value:
    """A float: the loads that it is computed from."""

    loads: tuple["Element", ...] = ()

    def __add__(self, other: "Value") -> "Value":
        return Value(self.loads + other.loads)

    __mul__ = __add__


class Element(Value):
    def __init__(self, buffer: "Buffer", offset: int, inside: bool = True) -> None:
        super().__init__((self,))
        self.buffer, self.offset, self.inside = buffer, offset, inside


class Buffer:
    def __init__(self, thread: "Thread", shape: tuple[int, ...], scope: str) -> None:
        self.thread, self.shape, self.scope, self.data = thread, shape, scope, self
        self.size = math.prod(shape)
        self.base = thread.cells
        thread.cells += self.size
        if scope == "shared":
            thread.shared |= (1 << self.size) - 1 << self.base

    def __getitem__(self, index: int | tuple[int, ...]) -> Element:
        offset, inside = 0, True
        indices = index if isinstance(index, tuple) else (index,)
        for position, extent in zip(indices, self.shape, strict=True):
            offset, inside = offset * extent + position, inside and 0 <= position < extent
        return Element(self, offset, inside)

    def __setitem__(self, index: int | tuple[int, ...], value: Value) -> None:
        self.thread.store(self[index], value)


@dataclass
class Thread:
    index: int
    size: int  # the value of the size variable
    block: int = 1
    touches: list[Touch] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    faults: set[str] = field(default_factory=set)  # those that need no schedule
    cells: int = 0
    shared: int = 0
    clock: Iterator[int] = field(default_factory=lambda: itertools.count(1))
    commits: dict[str, int] = field(default_factory=lambda: {"copy": 0, "bulk": 0})
    stores_are_copies: bool = False

    def cells_of(self, first: Element, count: int = 1) -> int:
        if not first.inside or not 0 <= first.offset <= first.buffer.size - count:
            self.faults.add("out of bounds")
        start, stop = max(first.offset, 0), min(first.offset + count, first.buffer.size)
        if first.buffer.scope == "local" or stop <= start:
            return 0
        return (1 << stop - start) - 1 << first.buffer.base + start

    def touch(self, cells: int, writes: bool, value: object = None, engine: str = "") -> Touch:
        now = next(self.clock)
        return Touch(cells, writes, value, now, NEVER if engine else now, engine)

    def step(self, name: str, *operands: object) -> None:
        self.steps.append(Step(name, operands, next(self.clock)))

    def store(self, target: Element, value: Value) -> None:
        for load in value.loads:
            self.touches.append(self.touch(self.cells_of(load), False))
        engine = "copy" if self.stores_are_copies else ""
        self.touches.append(self.touch(self.cells_of(target), True, copied(target, value), engine))

    def transfer(self, to: Element, source: Element, size: int, engine: str) -> list[Touch]:
        """The read and the write of an asynchronous copy."""
        alignment = 16 if engine == "bulk" else size
        if any(end.offset * ELEMENT_BYTES % alignment for end in (to, source)):
            self.faults.add("misaligned")
        count = size // ELEMENT_BYTES
        read = self.touch(self.cells_of(source, count), False, None, engine)
        return [read, self.touch(self.cells_of(to, count), True, copied(to, source), engine)]

    def copy(self, *operands: Any, predicate: bool = True) -> None:
        if len(operands) == 6:
            _, to, to_offset, source, source_offset, size = operands
            operands = Element(to, to_offset), Element(source, source_offset), size
        if predicate:
            self.touches += self.transfer(*operands, "copy")

    def bulk_load(self, to: Element, source: Element, size: int, barrier: Element) -> None:
        _, write = self.transfer(to, source, size, "bulk")
        self.on_barrier("bulk load", barrier, size, write)

    def bulk_store(self, to: Element, source: Element, size: int) -> None:
        self.step("bulk store", self.cells_of(source, size // ELEMENT_BYTES))
        read, write = self.transfer(to, source, size, "bulk")
        # Threads that send the same cells in the same round store the same.
        write.value = read.cells, write.cells, sum(s.name == "bulk store" for s in self.steps)
        self.touches += read, write

    def commit(self, engine: str) -> None:
        for touch in self.touches:
            if touch.engine == engine and touch.group == NEVER:
                touch.group = self.commits[engine]
        self.commits[engine] += 1

    def wait_group(self, engine: str, pending: int, read: bool = False) -> None:
        """A copy that ends sooner than its wait only has fewer chances to clash."""
        now, done = next(self.clock), self.commits[engine] - pending
        for touch in self.touches:
            if touch.engine == engine and touch.group < done and not (read and touch.writes):
                touch.end = min(touch.end, now)

    def on_barrier(self, name: str, barrier: Element, *operands: object) -> None:
        self.step(name, self.cells_of(barrier), *operands)

    def named_sync(self, name: int, count: int) -> None:
        self.step("named arrive", name, count)
        self.step("named wait", name)

    def launch(self, _tag: str, extent: int) -> int:
        self.block = extent
        return self.index

    def allocate(self, shape: tuple[int, ...], dtype: str, scope: str) -> Buffer | list[int]:
        return [0] * shape[0] if dtype == "int32" else Buffer(self, shape, scope)

    @contextmanager
    def attribute(self, _node: int, key: str, value: int) -> Iterator[None]:
        before = self.stores_are_copies
        self.stores_are_copies |= key == "async_scope"
        if key == "async_wait_inflight_count":
            self.wait_group("copy", value)
        yield
        self.stores_are_copies = before
        if key == "async_commit_queue_scope":
            self.commit("copy")


def copied(to: Element, value: Value) -> object:
    """Names what a store leaves in its cells, if it copies from a parameter."""
    if isinstance(value, Element) and value.buffer.scope == "global":
        return value.buffer.base + value.offset - to.buffer.base - to.offset
    return object()


def with_members(function: Callable, **members: object) -> Callable:
    wrapped = partial(function)
    vars(wrapped).update(members)
    return wrapped


def instructions(thread: Thread) -> SimpleNamespace:
    """`T.ptx`"""
    on = thread.on_barrier
    tracked = with_members(
        lambda barrier: on("track copies", barrier, 1),
        noinc=lambda barrier: on("track copies", barrier, 0),
    )
    return SimpleNamespace(
        cp_async=with_members(
            thread.copy,
            commit_group=partial(thread.commit, "copy"),
            wait_group=partial(thread.wait_group, "copy"),
            mbarrier=SimpleNamespace(arrive=tracked),
            bulk=SimpleNamespace(
                commit_group=partial(thread.commit, "bulk"),
                wait_group=lambda pending, read=True: thread.wait_group("bulk", pending, read),
            ),
        ),
        cp_async_bulk_g2s_cta=thread.bulk_load,
        cp_async_bulk_s2g=thread.bulk_store,
        mbarrier=SimpleNamespace(
            init=partial(on, "init"),
            arrive=with_members(lambda at: on("arrive", at, 0), expect_tx=partial(on, "arrive")),
            try_wait=partial(on, "wait"),
        ),
        bar=SimpleNamespace(sync=thread.named_sync, arrive=partial(thread.step, "named arrive")),
        fence=SimpleNamespace(proxy_async=lambda _space: thread.step("fence")),
        elect_sync=lambda: thread.index % WARP == 0,
    )


def dialect(thread: Thread) -> SimpleNamespace:
    """`T`"""
    return SimpleNamespace(
        prim_func=lambda **_: lambda main: main(*[None] * main.__code__.co_argcount),
        handle=None,
        func_attr=id,
        target=id,
        int32=lambda: thread.size,
        float32=lambda _: Value(),
        match_buffer=lambda _handle, shape, _dtype: Buffer(thread, shape, "global"),
        alloc_buffer=thread.allocate,
        address_of=lambda element: element,
        launch_thread=thread.launch,
        unroll=range,
        attr=thread.attribute,
        tvm_storage_sync=lambda _scope: thread.step("block", sys._getframe(1).f_lineno),
        ptx=instructions(thread),
    )


def run(code: CodeType, index: int, size: int) -> Thread:
    thread = Thread(index, size)
    exec(code, {"T": dialect(thread)})
    return thread


def trace(script: str, size: int) -> list[Thread]:
    code = compile(script.replace("from tvm", "# from tvm"), "kernel", "exec")
    first = run(code, 0, size)
    return [first, *(run(code, index, size) for index in range(1, first.block))]
