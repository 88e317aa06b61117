"""Kernels, as TVMScript, that grow with one number."""

import textwrap

DECORATOR = "@T.prim_func(s_tir=True)\n"
EIGHT = {"A": (8,), "B": (8,)}


def signature(name="main", **shapes):
    params = ", ".join(f"{key}: T.Buffer({shape}, 'float32')" for key, shape in shapes.items())
    return f"{DECORATOR}def {name}({params}):\n"


def plain_matmul(n):
    return signature(A=(n, n), B=(n, n), C=(n, n)) + textwrap.indent(
        f"""\
for i, j in T.grid({n}, {n}):
    C[i, j] = T.float32(0)
    for k in range({n}):
        C[i, j] += A[i, k] * B[k, j]
""",
        "    ",
    )


def tiled_matmul(tiles, name="main"):
    n = tiles * 4
    return signature(name, A=(n, n), B=(n, n), C=(n, n)) + textwrap.indent(
        f"""\
for tile in T.parallel({tiles * tiles}):
    total = T.alloc_buffer((4, 4), 'float32', scope='local')
    for i, j in T.grid(4, 4):
        total[i, j] = T.float32(0)
    for k, i in T.grid({n}, 4):
        for j in T.vectorized(4):
            total[i, j] += A[tile // {tiles} * 4 + i, k] * B[k, tile % {tiles} * 4 + j]
    for i, j in T.grid(4, 4):
        C[tile // {tiles} * 4 + i, tile % {tiles} * 4 + j] = total[i, j]
""",
        "    ",
    )


def guarded_transpose(rows):
    cells = rows * 7
    return signature(A=(rows, 7), B=(7, rows)) + textwrap.indent(
        f"""\
for outer in T.parallel({cells // 5 + 1}):
    for inner in range(5):
        cell = outer * 5 + inner
        if cell < {cells}:
            B[cell % 7, cell // 7] = A[cell // 7, cell % 7]
""",
        "    ",
    )


def device_kernel(blocks, threads, rounds):
    """Each round reverses a tile through shared memory."""
    shape = (rounds, blocks * threads)
    head = f"""\
T.func_attr({{'calling_conv': 2}})
bx = T.launch_thread('blockIdx.x', {blocks})
S = T.alloc_buffer(({threads},), 'float32', scope='shared')
tx = T.launch_thread('threadIdx.x', {threads})
"""
    body = "".join(
        f"""\
S[tx] = A[{row}, bx * {threads} + tx]
T.tvm_storage_sync('shared')
B[{row}, bx * {threads} + tx] = S[{threads - 1} - tx]
T.tvm_storage_sync('shared')
"""
        for row in range(rounds)
    )
    return signature(A=shape, B=shape) + textwrap.indent(head + body, "    ")


def matmul_module(count):
    functions = "".join(tiled_matmul(2 + i, f"matmul_{i}" if i else "main") for i in range(count))
    return "@I.ir_module\nclass Module:\n" + textwrap.indent(functions, "    ")


def unrolled_stores(count):
    cells = (f"i * {count} + {j}" for j in range(count))
    body = "".join(f"        B[{cell}] = B[{cell}] + A[{cell}]\n" for cell in cells)
    return signature(A=(64 * count,), B=(64 * count,)) + "    for i in T.parallel(64):\n" + body


def chained_stages(count):
    names = ["A", *(f"T{i}" for i in range(1, count)), "B"]
    body = "".join(f"    {name} = T.alloc_buffer((64,), 'float32')\n" for name in names[1:-1])
    for source, result in zip(names, names[1:], strict=False):
        body += f"    for i in T.parallel(64):\n        {result}[i] = {source}[63 - i] * 2\n"
    return signature(A=(64,), B=(64,)) + body


def function(body: list[str], name: str = "main", **shapes: tuple[int, ...]) -> str:
    return signature(name, **shapes) + "".join(f"    {line}\n" for line in body)


def sized(body: list[str], *params: str) -> str:
    """A and B have n elements."""
    head = ["n = T.int32()", *(f"{x} = T.match_buffer({x.lower()}, (n,), 'float32')" for x in "AB")]
    params = "a: T.handle", "b: T.handle", *params
    return f"{DECORATOR}def main({', '.join(params)}):\n" + "".join(
        f"    {line}\n" for line in head + body
    )


def launches(count: int) -> str:
    body = [
        "for bx in T.thread_binding(4, thread='blockIdx.x'):",
        "    for tx in T.thread_binding(32, thread='threadIdx.x'):",
        "        B[bx * 32 + tx] = B[bx * 32 + tx] + A[bx * 32 + tx]",
    ]
    return function(body * count, A=(128,), B=(128,))


def guarded_stores(count: int) -> str:
    cells = (f"i * {count} + {k}" for k in range(count))
    body = [f"    if {cell} < n: B[{cell}] = A[{cell}]" for cell in cells]
    return sized([f"for i in T.parallel((n + {count - 1}) // {count}):", *body])


def branches(count: int) -> str:
    body = [
        f"    {'elif' if k else 'if'} i < {4 * k + 4}: B[i] = A[i - {4 * k}]" for k in range(count)
    ]
    return function([f"for i in T.parallel({4 * count}):", *body], A=(4,), B=(4 * count,))


def inner_loops(count: int) -> str:
    body = ["    for j in range(8): B[i, j] = B[i, j] + A[i, 7 - j]"] * count
    return function(["for i in T.parallel(4):", *body], A=(4, 8), B=(4, 8))


def blocks(count: int) -> str:
    names = ["A", *(f"T{i}" for i in range(1, count)), "B"]
    body = [f"{name} = T.sblock_alloc_buffer((64,), 'float32')" for name in names[1:-1]]
    for source, result in zip(names, names[1:], strict=False):
        body += [
            "for i in range(64):",
            f"    with T.sblock('{result}'):",
            "        v = T.axis.spatial(64, i)",
            f"        {result}[v] = {source}[63 - v]",
        ]
    return function(body, A=(64,), B=(64,))


def scratch_steps(count: int) -> str:
    """Each step fills a row of one buffer from the row before."""
    body = [f"R = T.alloc_buffer(({count}, 8), 'float32')", "for j in range(8): R[0, j] = A[j]"]
    body += [f"for j in range(8): R[{k}, j] = R[{k - 1}, 7 - j]" for k in range(1, count)]
    return function([*body, f"for j in range(8): B[j] = R[{count - 1}, j]"], A=(8,), B=(8,))


def awaiting_barriers(count: int) -> str:
    head = [
        "for bx in T.thread_binding(2, thread='blockIdx.x'):",
        "    S = T.alloc_buffer((32,), 'float32', scope='shared')",
        "    for tx in T.thread_binding(32, thread='threadIdx.x'):",
    ]
    body = [
        f"        {line}"
        for k in range(count)
        for line in (f"S[tx] = A[{k}, bx * 32 + tx]", f"B[{k}, bx * 32 + tx] = S[31 - tx]")
    ]
    return function(head + body, A=(count, 64), B=(count, 64))


def pipeline_stages(count: int) -> str:
    """A ring of `cp.async` copies, with each stage written out."""

    def fetch(k: int) -> list[str]:
        ends = f"T.address_of(S[{k % 3}, tx * 4]), T.address_of(A[{k}, tx * 4])"
        return [f"T.ptx.cp_async({ends}, 16)", "T.ptx.cp_async.commit_group()"]

    body = [
        "T.func_attr({'calling_conv': 2})",
        "S = T.alloc_buffer((3, 16), 'float32', scope='shared')",
        "tx = T.launch_thread('threadIdx.x', 4)",
        *fetch(0),
    ]
    for k in range(count):
        body += [*fetch(k + 1), "T.ptx.cp_async.wait_group(1)", "T.tvm_storage_sync('shared')"]
        body.append(f"B[{k}, tx] = S[{k % 3}, 15 - tx]")
    return function([*body, "T.ptx.cp_async.wait_group(0)"], A=(count + 1, 16), B=(count, 4))


def ring_slots(count: int) -> str:
    """The same in a loop, with this many stages in flight."""

    def fetch(k: str) -> list[str]:
        ends = f"T.address_of(S[({k}) % {count + 2}, tx * 4]), T.address_of(A[{k}, tx * 4])"
        return [f"    T.ptx.cp_async({ends}, 16)", "    T.ptx.cp_async.commit_group()"]

    body = [
        "T.func_attr({'calling_conv': 2})",
        f"S = T.alloc_buffer(({count + 2}, 16), 'float32', scope='shared')",
        "tx = T.launch_thread('threadIdx.x', 4)",
        f"for p in range({count}):",
        *fetch("p"),
        "for k in range(200):",
        *fetch(f"k + {count}"),
        f"    T.ptx.cp_async.wait_group({count})",
        "    T.tvm_storage_sync('shared')",
        f"    B[k, tx] = S[k % {count + 2}, 15 - tx]",
        "T.ptx.cp_async.wait_group(0)",
    ]
    return function(body, A=(200 + count, 16), B=(200, 4))


def gathers(count: int, stated: bool = False) -> str:
    """Each gather needs a line of contract."""
    lines = "\\n".join(f"all(0 <= I{k}[i] < n for i in range(4))" for k in range(count))
    body = [f"T.func_attr({{'tirlint.assume': '{lines}'}})"] if stated else []
    body += [f"for i in range(4): B[0] = B[0] + A[I{k}[i]]" for k in range(count)]
    return sized(body, *(f"I{k}: T.Buffer((4,), 'int32')" for k in range(count)))


def bounds_on_a_size(count: int) -> str:
    lines = "\\n".join(f"n > {k}" for k in range(count))
    attribute = f"T.func_attr({{'tirlint.assume': '{lines}'}})"
    return sized([attribute, *(f"B[{k}] = B[{k}] + A[{k}]" for k in range(count))])


def assertions(count: int) -> str:
    pairs = ((f"assert n > {k}, 'small'", f"B[{k}] = B[{k}] + A[{k}]") for k in range(count))
    return sized([line for pair in pairs for line in pair])


def faulty_functions(count: int) -> str:
    return "".join(
        function([f"for i in range(8): B[i] = A[i + {k + 1}]"], f"f{k}" if k else "main", **EIGHT)
        for k in range(count)
    )


def faults(count: int) -> str:
    return function([f"for i in range(8): B[i] = A[i + {k + 1}]" for k in range(count)], **EIGHT)


def races(count: int) -> str:
    body = ["T.func_attr({'calling_conv': 2})"]
    body += [f"S{k} = T.alloc_buffer((8,), 'float32', scope='shared')" for k in range(count)]
    body += ["tx = T.launch_thread('threadIdx.x', 8)", *(f"S{k}[tx] = A[tx]" for k in range(count))]
    body += [f"B[{k}, tx] = S{k}[(tx + 1) % 8]" for k in range(count)]
    return function(body, A=(8,), B=(count, 8))


# What grows, the kernel for a count, and the smaller count.
LONGER = [
    ("functions", matmul_module, 100),
    ("launches", launches, 100),
    ("stores in a parallel loop", unrolled_stores, 200),
    ("guarded stores in a parallel loop", guarded_stores, 100),
    ("branches of an elif chain", branches, 90),
    ("loops in a parallel loop", inner_loops, 100),
    ("loops, each with a buffer", chained_stages, 200),
    ("loops over one buffer", scratch_steps, 100),
    ("blocks", blocks, 100),
    ("assertions", assertions, 100),
    ("rounds between barriers", lambda rounds: device_kernel(4, 64, rounds), 100),
    ("rounds that await barriers", awaiting_barriers, 100),
    ("pipeline stages, written out", pipeline_stages, 30),
    ("gathers", gathers, 20),
    ("contract lines on elements", lambda count: gathers(count, stated=True), 20),
    ("contract lines on a size", bounds_on_a_size, 100),
    ("faulty functions", faulty_functions, 100),
    ("faults in a function", faults, 100),
    ("races", races, 30),
    ("pipeline stages in flight", ring_slots, 4),
]
WIDER = [
    ("tiled matmul", tiled_matmul, 3),
    ("guarded transpose", guarded_transpose, 9),
    ("shared-memory kernel", lambda count: device_kernel(count, count * 4, 2), 2),
]
# A file, and the edit that puts a fault into it.
EDITED = [
    ("shared-memory kernel", device_kernel(64, 256, 4), "S[255 - tx]", "S[256 - tx]"),
    ("one of 100 matmuls", matmul_module(100), "B[k, ", "B[k + 1, "),
]
