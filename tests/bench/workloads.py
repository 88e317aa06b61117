"""Correct kernels, as TVMScript, that grow with one number."""

import textwrap

DECORATOR = "@T.prim_func(s_tir=True)\n"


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
    functions = "".join(tiled_matmul(2 + i, f"matmul_{i}") for i in range(count))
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


# What grows, the kernel for a count, and the smaller count.
LONGER = [
    ("functions", matmul_module, 100),
    ("stores in one parallel loop", unrolled_stores, 200),
    ("loops, each with a buffer", chained_stages, 200),
    ("rounds between barriers", lambda rounds: device_kernel(4, 64, rounds), 100),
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
