"""One edit to a dump of TVM 0.27. The result may be faulty, or safe and compute something else."""

import json

SERIAL, PARALLEL, VECTORIZED = range(3)


class Dump:
    """TVM's table of nodes, in which a field holds the index of another node."""

    def __init__(self, text, rng):
        self.graph = json.loads(text)
        self.nodes = self.graph["nodes"]
        self.rng = rng

    def __getitem__(self, index):
        return self.nodes[index].get("data")

    def kind(self, index):
        return self.nodes[index]["type"].split(".")[-1]

    def pick(self, *kinds, where=lambda data: True):
        """A random node of one of these kinds. Raises IndexError if there is none."""
        indices = range(len(self.nodes))
        return self.rng.choice([i for i in indices if self.kind(i) in kinds and where(self[i])])

    def add(self, kind, data):
        self.nodes.append({"type": kind, "data": data})
        return len(self.nodes) - 1

    def expression(self, kind, like, **fields):
        span = self.add("None", None)
        return self.add(kind, {"span": span, "ty": self[like]["ty"], **fields})

    def constant(self, value, like):
        return self.expression("ir.IntImm", like, value=self.add("int", value))

    def value(self, index):
        """Of an integer literal, else 0."""
        return self[self[index]["value"]] if self.kind(index) == "IntImm" else 0

    def nudged(self, literal):
        return self.constant(self.value(literal) + self.rng.choice([-1, 1]), literal)

    def erase(self, statement):
        int32 = self.pick("IntImm", where=lambda data: self[data["ty"]]["dtype"].startswith("int"))
        data = {"span": self[statement]["span"], "value": self.constant(0, int32)}
        self.nodes[statement] = {"type": "tirx.Evaluate", "data": data}

    def change_index(self, access, kind, operand):
        indices = list(self[self[access]["indices"]])
        axis = self.rng.choice(range(len(indices)))

        def changed(index):
            return self.expression(kind, index, a=index, b=self.constant(operand, index))

        if self.kind(indices[axis]) == "Ramp":
            ramp = self[indices[axis]]
            indices[axis] = self.add("prim.Ramp", {**ramp, "base": changed(ramp["base"])})
        elif "x" not in self[self[indices[axis]]["ty"]]["dtype"]:
            indices[axis] = changed(indices[axis])
        else:
            raise IndexError("a gather")
        self[access]["indices"] = self.add("ffi.Array", indices)


def shift_index(dump):
    dump.change_index(dump.pick("BufferStore", "TensorLoad"), "prim.Add", dump.rng.choice([-1, 1]))


def halve_index(dump):
    dump.change_index(dump.pick("BufferStore"), "prim.FloorDiv", 2)


def change_factor(dump):
    node = dump.pick("Mul", "FloorDiv", "FloorMod", where=lambda data: dump.value(data["b"]) > 1)
    dump[node]["b"] = dump.nudged(dump[node]["b"])


def change_extent(dump):
    loop = dump.pick(
        "For", where=lambda data: data["kind"] <= PARALLEL and dump.value(data["extent"])
    )
    dump[loop]["extent"] = dump.nudged(dump[loop]["extent"])


def loosen_guard(dump):
    dump.nodes[dump.pick("LT")]["type"] = "prim.LE"


def drop_guard(dump):
    branch = dump[dump.pick("IfThenElse")]
    branch["condition"] = dump.constant(1, branch["condition"])


def drop_store(dump):
    dump.erase(dump.pick("BufferStore"))


def drop_barrier(dump):
    def is_barrier(data):
        call = data["value"]
        return dump.kind(call) == "Call" and dump[dump[call]["op"]] == "tirx.tvm_storage_sync"

    dump.erase(dump.pick("Evaluate", where=is_barrier))


def shrink_allocation(dump):
    buffer = dump[dump[dump.pick("AllocBuffer")]["buffer"]]
    layout = dump[buffer["ty"]]
    first, *rest = dump[layout["shape"]]
    if dump.value(first) < 2:
        raise IndexError("nothing to take away")
    shape = dump.add("ffi.Array", [dump.constant(dump.value(first) - 1, first), *rest])
    buffer["ty"] = dump.add("tirx.BufferType", {**layout, "shape": shape})


def make_parallel(dump):
    dump[dump.pick("For", where=lambda data: data["kind"] == SERIAL)]["kind"] = PARALLEL


def make_vectorized(dump):
    loop = dump.pick(
        "For", where=lambda data: data["kind"] == SERIAL and dump.value(data["extent"])
    )
    dump[loop]["kind"] = VECTORIZED


def change_constant(dump):
    node = dump.pick("FloatImm")
    value = dump[dump[node]["value"]]
    changed = dump.rng.choice([value * 1.5, -value, 0.0]) if value else dump.rng.choice([1.0, 0.01])
    dump[node]["value"] = dump.add("float", changed)


def change_operator(dump):
    others = {"Add": "Sub", "Sub": "Add", "Mul": "Add", "Div": "Mul", "Max": "Min", "Min": "Max"}
    node = dump.pick(*others, where=lambda data: "float" in dump[data["ty"]]["dtype"])
    dump.nodes[node]["type"] = f"prim.{others[dump.kind(node)]}"


def shorten_loop(dump):
    loop = dump.pick(
        "For", where=lambda data: data["kind"] == SERIAL and dump.value(data["extent"]) > 1
    )
    extent = dump[loop]["extent"]
    dump[loop]["extent"] = dump.constant(dump.value(extent) - 1, extent)


def halve_load(dump):
    dump.change_index(dump.pick("TensorLoad"), "prim.FloorDiv", 2)


def tighten_guard(dump):
    node = dump.pick("LT", where=lambda data: dump.value(data["b"]) > 1)
    dump[node]["b"] = dump.constant(dump.value(dump[node]["b"]) - 1, dump[node]["b"])


COMMON = [
    shift_index,
    halve_index,
    change_factor,
    change_extent,
    loosen_guard,
    drop_guard,
    drop_store,
    shrink_allocation,
]
EDITS = {
    "cpu": [*COMMON, make_parallel, make_parallel, make_vectorized],
    "gpu": [*COMMON, drop_barrier, drop_barrier, drop_barrier],
    # These mostly leave a kernel safe.
    "value": [change_constant, change_operator, shorten_loop, halve_load, tighten_guard],
}


def mutate(text, family, rng):
    """The name of an edit that applies, and the edited dump."""
    while True:
        dump, edit = Dump(text, rng), rng.choice(EDITS[family])
        try:
            edit(dump)
        except IndexError:
            continue
        return edit.__name__, json.dumps(dump.graph)
