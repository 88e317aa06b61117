// Calls into TVM's runtime and C's: workspaces, traps, and those that change nothing in memory.
#include "ir/intrinsics/row.h"

// (device type, device, bytes, type code, bits). The pointer stays outermost, where it is followed.
static IrRef allocate(IrExpansion *x) {
    return X_CALL(x, IR_OP_ALLOCATE, IR_HANDLE_TYPE, x_after_operands(x, x_take(x, 2)));
}

// (device type, device, pointer)
static IrRef release(IrExpansion *x) {
    return X_CALL(x, IR_OP_RELEASE, x->call->type, x_take(x, 2));
}

static IrRef trap(IrExpansion *x) {
    return ir_call(x->arena, IR_OP_TRAP, x->call->type, (IrList){0});
}

static void trap_unless(IrExpansion *x) {
    x_if(x, ir_not(x->arena, x_convert(x, IR_BOOL_TYPE, x_value(x, 0))));
    x_do(x, ir_evaluate(x->arena, trap(x)));
    x_end(x);
}

// Its status, which is success.
static IrRef succeed(IrExpansion *x) {
    return x_like(x, ir_is_opaque(x->call) ? IR_INT32 : x->call->type, 0);
}

// A format may read or write through a pointer.
static void print_values(IrExpansion *x) {
    for (size_t i = 0; i < x->count; i++)
        x->declined |= ir_is_opaque(x->args[i]) && x->args[i]->kind != IR_STRING;
}

// (pointer, bytes[, type])
static IrRef advance(IrExpansion *x) {
    return X_CALL(x, IR_OP_HANDLE_ADD_BYTE_OFFSET, IR_HANDLE_TYPE, x_take(x, 0),
                  x_after_operands(x, x_take(x, 1)));
}

// clang-format off
static const IrOpInfo rows[] = {
    {"TVMBackendAllocWorkspace", .symbols = {"TVMBackendAllocWorkspace"},
     TAKES(ANY, ANY, INTEGER, ANY, ANY), GIVES(HANDLE), .value = allocate},
    {"TVMBackendFreeWorkspace", .symbols = {"TVMBackendFreeWorkspace"}, TAKES(ANY, ANY, POINTER),
     GIVES(INT), .value = release},
    {"ptr_byte_offset", TAKES(POINTER, INTEGER, ANY), GIVES(HANDLE), .value = advance},

    {"tvm_throw_last_error", .value = trap},
    {.symbols = {"abort", "exit", "trap", "__trap"}, TAKES_ANYTHING, .value = trap},
    {"cuda.trap_when_assert_failed", TAKES(CONDITION), .statement = trap_unless},

    {.symbols = {"__tvm_set_device"}, TAKES(NUMBER, NUMBER), .traits = PURE, .value = succeed},
    {"cuda.printf", .symbols = {"printf", "puts"}, TAKES_MORE(NAME), .traits = PURE,
     .statement = print_values},
    {"prefetch", .symbols = {"__builtin_prefetch"}, TAKES_MORE(POINTER), .statement = x_nothing},
    {"cuda.nano_sleep", TAKES(NUMBER), .traits = PURE, .statement = x_nothing},
    {"start_profile_intrinsic", TAKES(NUMBER), .traits = PURE, .statement = x_nothing},
    {"end_profile_intrinsic", TAKES(NUMBER), .traits = PURE, .statement = x_nothing},

    // Only their types are known.
    {"tvm_tuple", TAKES_ANYTHING, GIVES(VOID)},
    {"tvm_call_packed_lowered", TAKES_ANYTHING, GIVES(INT)},
    {"tvm_call_cpacked_lowered", TAKES_ANYTHING, GIVES(INT)},
    {"tvm_stack_alloca", TAKES_ANYTHING, GIVES(HANDLE)},
    {"tvm_stack_make_shape", TAKES_ANYTHING, GIVES(HANDLE)},
    {"tvm_stack_make_array", TAKES_ANYTHING, GIVES(HANDLE)},
    {"lookup_param", TAKES_ANYTHING, GIVES(HANDLE)},
    {"anylist_getitem", TAKES_ANYTHING, GIVES(HANDLE)},
};
// clang-format on

FAMILY(runtime, rows);
