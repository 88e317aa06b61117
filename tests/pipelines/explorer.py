"""Visits every state that a block's threads and asynchronous completions can reach.

An agent is a thread, or a warp where there are named barriers. Between two of its steps it may
make any access of that stretch at any time, so two accesses race if some state has both at hand.
There are no clocks and no pairing of waits with phases: barriers just count, as PTX describes.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import reduce
from operator import or_
from typing import NamedTuple

from tracing import NEVER, WARP, Step, Thread, Touch, trace

MOST_STATES = 200_000
GAVE_UP = "too many states"


def union(masks: Iterator[int]) -> int:
    return reduce(or_, masks, 0)


def clash(a: Touch, b: Touch) -> bool:
    if not a.cells & b.cells:
        return False
    return a.value != b.value if a.writes and b.writes else a.writes or b.writes


@dataclass
class Stretch:
    """What an agent may touch between two steps."""

    touches: list[Touch] = field(default_factory=list)
    touched: int = 0
    changed: int = 0
    stored: int = 0  # by the threads themselves
    written: int = 0  # for certain, before the stretch
    needed: int = 0  # shared cells that it reads and hasn't written itself
    faults: set[str] = field(default_factory=set)

    def races(self, other: "Stretch") -> Iterator[str]:
        if self.changed & other.touched or self.touched & other.changed:
            for a in self.touches:
                for b in other.touches:
                    if clash(a, b):
                        yield "hazard" if a.engine or b.engine else "race"

    def add(self, other: "Stretch") -> "Stretch":
        self.faults.update(other.faults, self.races(other))
        self.touches += other.touches
        for mask in "touched", "changed", "stored", "written", "needed":
            setattr(self, mask, getattr(self, mask) | getattr(other, mask))
        return self


def stretch_of(touches: list[Touch]) -> Stretch:
    changed = union(t.cells for t in touches if t.writes)
    stored = union(t.cells for t in touches if t.writes and not t.engine)
    return Stretch(touches, union(t.cells for t in touches), changed, stored)


def thread_stretch(thread: Thread, position: int, landed: int) -> Stretch:
    """The `cp.async` copies that began before time `landed` are complete."""
    start = thread.steps[position - 1].time if position else 0
    stop = thread.steps[position].time if position < len(thread.steps) else NEVER
    open_touches, written = [], 0
    for touch in thread.touches:
        if touch.end < start or touch.engine == "copy" and touch.begin < landed:
            written |= touch.cells if touch.writes else 0
        elif touch.begin < stop and touch.cells:
            open_touches.append(touch)
    stretch = stretch_of(open_touches)
    stretch.written = written
    for touch in (t for t in open_touches if t.begin > start):
        earlier = [t for t in open_touches if t.begin < touch.begin]
        if any(t.end > touch.begin and clash(t, touch) for t in earlier):
            stretch.faults.add("hazard")
        if not touch.writes:
            own = union(t.cells for t in earlier if t.writes and t.end < touch.begin)
            stretch.needed |= touch.cells & thread.shared & ~own
    return stretch


class Agent:
    def __init__(self, lanes: list[Thread]) -> None:
        self.lanes, self.steps = lanes, [*lanes[0].steps, Step("exit", (), NEVER)]
        self.stretches: dict[tuple[int, int], Stretch] = {}

    def stretch(self, position: int, landed: int) -> Stretch:
        if (position, landed) not in self.stretches:
            parts = (thread_stretch(lane, position, landed) for lane in self.lanes)
            self.stretches[position, landed] = reduce(Stretch.add, parts)
        return self.stretches[position, landed]


class Mbarrier(NamedTuple):
    count: int
    arrivals: int  # still to come
    bytes: int = 0
    parity: int = 0
    observed: bool = True  # some wait has seen that the last phase ended


class Named(NamedTuple):
    count: int
    warps: frozenset[int]


class State(NamedTuple):
    positions: tuple[int, ...]
    landed: tuple[int, ...]
    barriers: tuple[Mbarrier | Named | None, ...]
    flights: frozenset[tuple[int, int]] = frozenset()  # the agents and steps that began them
    loaded: int = 0  # cells that bulk copies have written
    unfenced: frozenset[tuple[int, int, int]] = frozenset()  # storer, issuer and cells


def replaced(items: tuple, index: int, item: object) -> tuple:
    return (*items[:index], item, *items[index + 1 :])


class Explorer:
    def __init__(self, agents: list[Agent]) -> None:
        self.agents = agents
        self.faults: set[str] = set()
        self.slots: dict[tuple[bool, int], int] = {}
        self.issuers = [
            i for i, agent in enumerate(agents) if any(s.name == "bulk store" for s in agent.steps)
        ]
        for step in (step for agent in agents for step in agent.steps):
            if step.name not in ("block", "fence", "bulk store", "exit"):
                self.slots.setdefault(self.key(step), len(self.slots))

    @staticmethod
    def key(step: Step) -> tuple[bool, int]:
        return step.name.startswith("named"), step.operands[0]

    def count(self, state: State, slot: int, arrivals: int, size: int) -> State | None:
        barrier = state.barriers[slot]
        if barrier is None or barrier.arrivals < arrivals:
            self.faults.add("misuse")
            return None
        if arrivals > 0 and not barrier.observed:
            self.faults.add("misuse")
        count, left, parity = barrier.count, barrier.arrivals - arrivals, barrier.parity
        if left == 0 and barrier.bytes + size == 0:
            barrier = Mbarrier(count, count, 0, 1 - parity, False)
        else:
            barrier = Mbarrier(count, left, barrier.bytes + size, parity, barrier.observed)
        return self.with_barrier(state, slot, barrier)

    @staticmethod
    def with_barrier(state: State, slot: int, barrier: Mbarrier | Named | None) -> State:
        return State(*state[:2], replaced(state.barriers, slot, barrier), *state[3:])

    def mbarrier_step(self, state: State, who: int, step: Step) -> State | None:
        slot, operand = self.slots[self.key(step)], step.operands[1]
        barrier = state.barriers[slot]
        if step.name == "init":
            if barrier is not None or operand < 1:
                self.faults.add("misuse")
            return self.with_barrier(state, slot, Mbarrier(operand, operand))
        if step.name == "arrive":
            return self.count(state, slot, 1, operand)
        if barrier is None:
            self.faults.add("misuse")
            return None
        if step.name == "wait":
            if barrier.parity == operand:
                return None
            return self.with_barrier(state, slot, Mbarrier(*barrier[:4], True))
        state = state._replace(flights=state.flights | {(who, state.positions[who])})
        return self.count(state, slot, -operand, 0) if step.name == "track copies" else state

    def named_step(self, state: State, who: int, step: Step) -> State | None:
        slot = self.slots[self.key(step)]
        barrier = state.barriers[slot]
        if step.name == "named wait":
            return None if barrier and who in barrier.warps else state
        count = step.operands[1]
        barrier = barrier or Named(count, frozenset())
        if who in barrier.warps or count != barrier.count or count % WARP or count < 1:
            self.faults.add("misuse")
            return None
        warps = barrier.warps | {who}
        full = len(warps) * WARP == count
        return self.with_barrier(state, slot, None if full else Named(count, warps))

    def note_stores(self, state: State, who: int) -> State:
        """Each thread that issues bulk stores may miss these until it or the storer fences."""
        cells = self.agents[who].stretch(state.positions[who], state.landed[who]).stored
        kept = {(a, b, old & ~cells) for a, b, old in state.unfenced if old & ~cells}
        new = {(who, issuer, cells) for issuer in self.issuers if cells}
        return state._replace(unfenced=frozenset(kept | new))

    def advance(self, state: State, who: int, step: Step) -> State | None:
        """The state after an agent's step, unless the agent is blocked."""
        if self.issuers:
            state = self.note_stores(state, who)
        if step.name == "fence":
            left = frozenset(entry for entry in state.unfenced if who not in entry[:2])
            state = state._replace(unfenced=left)
        elif step.name == "bulk store":
            if any(b == who and cells & step.operands[0] for _, b, cells in state.unfenced):
                self.faults.add("no fence")
        elif step.name.startswith("named"):
            state = self.named_step(state, who, step)
        elif step.name != "block":
            state = self.mbarrier_step(state, who, step)
        return state and State(replaced(state[0], who, state[0][who] + 1), *state[1:])

    def complete(self, state: State, who: int, position: int) -> State | None:
        step = self.agents[who].steps[position]
        slot = self.slots[self.key(step)]
        state = state._replace(flights=state.flights - {(who, position)})
        if step.name == "bulk load":
            _, size, write = step.operands
            return self.count(state._replace(loaded=state.loaded | write.cells), slot, 0, -size)
        landed = replaced(state.landed, who, max(state.landed[who], step.time))
        return self.count(state._replace(landed=landed), slot, 1, 0)

    def successors(self, state: State) -> Iterator[tuple[State | None, list[int]]]:
        """Each with the agents that moved."""
        steps = [agent.steps[at] for agent, at in zip(self.agents, state.positions, strict=True)]
        for flight in state.flights:
            yield self.complete(state, *flight), []
        for who, step in enumerate(steps):
            if step.name not in ("block", "exit"):
                yield self.advance(state, who, step), [who]
        if all(step.name == "block" for step in steps):
            for who, step in enumerate(steps):
                state = self.advance(state, who, step)
            yield state, list(range(len(steps)))

    def inspect(self, state: State, moved: list[int]) -> None:
        """Only those who moved can have a new fault: the others were inspected when they did."""
        stretches = list(map(Agent.stretch, self.agents, state.positions, state.landed))
        written = reduce(or_, [stretch.written for stretch in stretches], state.loaded)
        fresh = list(moved)
        for who, position in state.flights:
            step = self.agents[who].steps[position]
            if step.name == "bulk load":
                if who in moved and position == state.positions[who] - 1:
                    fresh.append(len(stretches))
                write = step.operands[2]
                stretches.append(Stretch([write], write.cells, write.cells))
        for index in fresh:
            stretch = stretches[index]
            self.faults |= stretch.faults
            if stretch.needed & ~written:
                self.faults.add("unwritten")
            for other in stretches if stretch.touched else ():
                if other is not stretch:
                    self.faults.update(stretch.races(other))

    def explore(self) -> Iterator[str]:
        zeros = (0,) * len(self.agents)
        first = State(zeros, zeros, (None,) * len(self.slots))
        last = tuple(len(agent.steps) - 1 for agent in self.agents)
        self.inspect(first, list(range(len(zeros))))
        seen, stack, told = {first}, [first], set()
        while stack and len(seen) < MOST_STATES:
            state = stack.pop()
            successors = [pair for pair in self.successors(state) if pair[0]]
            if not successors and state.positions != last:
                self.faults.add("deadlock")
            for successor, moved in successors:
                if successor not in seen:
                    seen.add(successor)
                    stack.append(successor)
                    if moved:
                        self.inspect(successor, moved)
            yield from sorted(self.faults - told)
            told |= self.faults
        if stack:
            yield GAVE_UP


def differ(threads: list[Thread], prefix: str) -> bool:
    """Whether the threads disagree on their steps of one kind."""
    return len({tuple(s[:2] for s in t.steps if s.name.startswith(prefix)) for t in threads}) > 1


def is_idle(thread: Thread) -> bool:
    return not thread.touches and all(step.name == "block" for step in thread.steps)


def faults(script: str, size: int) -> Iterator[str]:
    """Each kind of fault that some schedule has, as soon as it is found."""
    threads = trace(script, size)
    yield from sorted(set().union(*(thread.faults for thread in threads)))
    names = {step.name for thread in threads for step in thread.steps}
    width = WARP if "named arrive" in names else 1
    groups = [threads[first : first + width] for first in range(0, len(threads), width)]
    if differ(threads, "block") or width > 1 and any(differ(warp, "") for warp in groups):
        yield "divergence"
        return
    if "bulk store" not in names:
        for thread in threads:
            thread.steps = [step for step in thread.steps if step.name != "fence"]
    agents = [Agent(lanes) for lanes in groups if not all(map(is_idle, lanes))]
    if agents:
        yield from Explorer(agents).explore()
