// Expanding Reduce expressions, which only the builder and TE dumps make.
#include "analyzer/exec/exec.h"
#include "analyzer/lower/lower.h"
#include "ir/make.h"
#include "ir/walk.h"
#include "tests/analyzer/lower/stages.h"

static IrRef number(int64_t value) {
    return ir_int(test_arena(), IR_INT32, value);
}

// The sum of `source` for `k` below 4, where `condition` holds.
static IrRef sum(IrRef k, IrRef source, IrRef condition) {
    Arena *arena = test_arena();
    IrRef x = ir_var(arena, "x", IR_INT32), y = ir_var(arena, "y", IR_INT32);
    IrRef reducer = IR_MAKE(arena, .kind = IR_REDUCER,
                            .reducer = {IR_LIST(arena, x), IR_LIST(arena, y),
                                        IR_LIST(arena, ir_binary(arena, IR_OP_ADD, x, y)),
                                        IR_LIST(arena, number(0))});
    IrRef axis = IR_MAKE(arena, .kind = IR_AXIS,
                         .axis = {IR_AXIS_REDUCE, k, ir_range(arena, number(0), number(4))});
    return IR_MAKE(
        arena, .kind = IR_REDUCE, .type = IR_INT32,
        .reduce = {reducer, IR_LIST(arena, source), IR_LIST(arena, axis), .condition = condition});
}

// What `out[0] = value` stores once it is lowered.
static int32_t stored(IrRef value) {
    Arena *arena = test_arena();
    IrRef out = ir_buffer(arena, "out", IR_INT32, IR_LIST(arena, number(1)), NULL);
    IrRef function =
        IR_MAKE(arena, .kind = IR_FUNCTION,
                .function = {"main", IR_LIST(arena, out),
                             .body = ir_store(arena, out, IR_LIST(arena, number(0)), value)});
    IrRef module = IR_MAKE(arena, .kind = IR_MODULE, .module = {IR_LIST(arena, function)});
    LowerResult result = lower_module(arena, module, NULL);
    cr_assert_null(result.error, "%s", result.error);
    module = result.stages.items[result.stages.count - 1].module;
    cr_assert_not(ir_contains_kind(arena, module, IR_REDUCE));
    int32_t cell = -1;
    ExecArgument argument = {.data = (uint8_t *)&cell, .bytes = sizeof cell};
    ExecRequest request = {module, module->module.functions.items[0], &argument};
    cr_assert_eq(exec_run(arena, &request).status, EXEC_FINISHED);
    return cell;
}

Test(reduce, conditions_and_nesting_are_kept) {
    Arena *arena = test_arena();
    IrRef j = ir_var(arena, "j", IR_INT32), k = ir_var(arena, "k", IR_INT32);
    cr_assert_eq(stored(sum(k, k, NULL)), 6);
    cr_assert_eq(stored(sum(j, sum(k, k, ir_binary(arena, IR_OP_LE, k, j)), NULL)), 10);
    cr_assert_eq(stored(ir_binary(arena, IR_OP_MUL, sum(k, k, NULL), sum(k, number(2), NULL))), 48);
}

Test(reduce, an_arm_that_is_not_chosen_does_not_run) {
    Arena *arena = test_arena();
    IrRef j = ir_var(arena, "j", IR_INT32), k = ir_var(arena, "k", IR_INT32);
    IrRef quotients = sum(k, ir_binary(arena, IR_OP_FLOORDIV, number(6), j), NULL);
    IrList args = IR_LIST(arena, ir_binary(arena, IR_OP_GT, j, number(0)), quotients, number(1));
    cr_assert_eq(stored(sum(j, ir_call(arena, IR_OP_IF_THEN_ELSE, IR_INT32, args), NULL)), 45);
}
