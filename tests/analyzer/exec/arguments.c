// Seeded arguments, and their way into the executor's storage.
#include "analyzer/exec/arguments/arguments.h"
#include "ir/prepare.h"
#include "tests/support/support.h"

#include <string.h>

static Arguments seeded(const char *buffer, uint64_t trial_steps) {
    Arena *arena = test_arena();
    const char *script = arena_format(arena,
                                      "from tvm.script import tirx as T\n@T.prim_func\ndef f(A: "
                                      "T.Buffer(%s)):\n    T.evaluate(0)\n",
                                      buffer);
    IrRef module = ir_prepare(arena, test_module(script));
    Arguments arguments =
        arguments_choose(arena, &(ArgumentsRequest){module, ir_entry_points(arena, module).items[0],
                                                    .trial_steps = trial_steps});
    cr_assert_null(arguments.error, "%s", arguments.error);
    return arguments;
}

Test(arguments, lie_where_their_strides_say) {
    static const char *const strides[] = {"12, 4, 1", "20, 4, 1", "24, 8, 1", "1, 2, 6"};
    for (size_t i = 0; i < COUNT_OF(strides); i++) {
        Arguments arguments = seeded(
            arena_format(test_arena(), "(2, 3, 4), \"float32\", strides=(%s)", strides[i]), 0);
        const Parameter *parameter = arguments.parameters;
        const uint8_t *storage = arguments_request(test_arena(), &arguments, false).arguments->data;
        cr_assert(parameter->strides || !i);
        for (size_t at = 0; at < parameter->values.count; at++)
            cr_assert_arr_eq(storage + parameter_byte(parameter, at),
                             parameter->values.data + at * sizeof(float), sizeof(float));
    }
}

Test(arguments, repeat_themselves_only_for_short_runs) {
    enum { PERIOD = 262139, BYTES = PERIOD * sizeof(float), REST = 1000 * sizeof(float) };
    const char *buffer = "(263139,), \"float32\"";
    const uint8_t *full = seeded(buffer, 0).parameters->values.data;
    const uint8_t *sparing = seeded(buffer, 1).parameters->values.data;
    cr_assert_eq(memcmp(full, sparing, BYTES), 0);
    cr_assert_eq(memcmp(sparing, sparing + BYTES, REST), 0);
    cr_assert_neq(memcmp(full, full + BYTES, REST), 0);
}
