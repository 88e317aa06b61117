// TileLang's kernels as scripts, in the words of their dumps.
#pragma once

// The lines of the body are indented by two spaces.
#define TILE_KERNEL(blocks, threads, body)                                                         \
    "for bx in T.thread_binding(" #blocks ", thread='blockIdx.x'):\n"                              \
    " tx: T.let[T.int32] = T.tl.launch_thread_idx(0)\n"                                            \
    " with T.sblock('tilelang_root'):\n"                                                           \
    "  T.sblock_attr({'tl.launch_threads': [" #threads ", 1, 1]})\n" body

#define TILE_OF(name, shape, type, scope)                                                          \
    "  " #name " = T.sblock_alloc_buffer((" shape ",), '" type "', scope='" scope "')\n"
#define SHARED(name, shape) TILE_OF(name, shape, "float32", "shared.dyn")
#define FRAGMENT(name, shape) TILE_OF(name, shape, "float32", "local.fragment")
#define VARIABLE(name) TILE_OF(name, "1", "int32", "local.var")

#define FROM(cell, extents) "T.tl.region(" cell ", 1, " extents ")"
#define INTO(cell, extents) "T.tl.region(" cell ", 2, " extents ")"
#define TILE_OP(name, operands) "T.tl.tileop." #name "(" operands ")\n"
#define COPY(from, to, extents) TILE_OP(copy, FROM(from, extents) ", " INTO(to, extents))
#define CLEAR(cell, extents) TILE_OP(fill, INTO(cell, extents) ", 0")
// Of square tiles. `flips` says whether A and B are transposed.
#define PRODUCT(name, a, b, c, size, flips, clears)                                                \
    TILE_OP(name,                                                                                  \
            FROM(a "[0, 0]", size ", " size) ", " FROM(b "[0, 0]", size ", " size) ", " INTO(      \
                c "[0, 0]", size ", " size) ", " flips ", " size ", " size ", " size               \
                                            ", 0, " clears ", 0, 0, 0")
