// Fuzzes the .npy reader. An array must survive being written, and is given to each parameter of a
// kernel, as its input and as what to expect.
#include "analyzer/run/npy.h"
#include "analyzer/run/render.h"
#include "tests/fuzz/support/fuzz.h"

#include <stdlib.h>
#include <string.h>

static const char script[] =
    "from tvm.script import tirx as T\n"
    "@T.prim_func\n"
    "def main(a: T.handle, b: T.handle, c: T.handle, scale: T.float32):\n"
    "    n, m = T.int32(), T.int64()\n"
    "    A = T.match_buffer(a, (2, n, m), 'float32')\n"
    "    Ids = T.match_buffer(b, (2, n, 4), 'int32')\n"
    "    Out = T.match_buffer(c, (2, n, 2 * m), 'bfloat16')\n"
    "    for i, j in T.grid(n, 4):\n"
    "        Out[1, i, Ids[0, i, j]] = T.Cast('bfloat16', A[1, i, 0] * scale)\n";

static void require_round_trip(Arena *arena, const Array *array) {
    Text file = npy_write(arena, array);
    Array again;
    if (npy_read(arena, (const uint8_t *)file.data, file.length, &again) ||
        !shape_equal(array->shape, again.shape) ||
        memcmp(array->data, again.data, array->count * array_item_size(array->type)) != 0)
        abort();
}

static void read_and_run(Arena *arena, const char *bytes, size_t size) {
    KeyedArray keyed = {.origin = "input.npy"};
    // A copy without the NUL, so that a read one past the end shows.
    if (npy_read(arena, arena_copy(arena, bytes, size), size, &keyed.array))
        return;
    require_round_trip(arena, &keyed.array);
    IrRef module = ir_read_bytes(arena, "kernel.py", script, strlen(script), NULL).module;
    Runnable kernel = kernel_prepare(arena, "kernel.py", module, module->module.functions.items[0]);
    IR_EACH (param, kernel.function->function.params) {
        keyed.key = ir_name(param);
        RunRequest as_input = {kernel}, as_expected = {kernel};
        VEC_PUSH(arena, as_input.inputs, keyed);
        VEC_PUSH(arena, as_expected.expected, keyed);
        fuzz_run(arena, as_input);
        fuzz_run(arena, as_expected);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_guarded(read_and_run, data, size);
    return 0;
}
