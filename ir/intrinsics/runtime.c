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
    return ir_constant(x->arena, ir_is_opaque(x->call) ? IR_INT32 : x->call->type, 0);
}

static IrRef anything(IrExpansion *x) {
    return ir_is_opaque(x->call) ? NULL
                                 : ir_call(x->arena, IR_OP_UNDEF, x->call->type, (IrList){0});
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

// The operands that a packed call unwraps.
enum { SHAPE = 1, TENSOR, LIST_ITEM };

// clang-format off
static const IrOpInfo rows[] = {
    {"TVMBackendAllocWorkspace", .symbols = {"TVMBackendAllocWorkspace"},
     TAKES(ANY, ANY, INTEGER, ANY, ANY), GIVES(HANDLE), .value = allocate},
    {"TVMBackendFreeWorkspace", .symbols = {"TVMBackendFreeWorkspace"}, TAKES(ANY, ANY, POINTER),
     GIVES(INT), .value = release},
    {"ptr_byte_offset", TAKES(POINTER, INTEGER, ANY), GIVES(HANDLE), .value = advance},

    {"tvm_throw_last_error", .value = trap},
    {.symbols = {"abort", "exit", "trap", "__trap"}, TAKES_ANYTHING, .value = trap},
    {"cuda.trap_when_assert_failed", {"tl.device_assert"}, TAKES(CONDITION),
     .statement = trap_unless},
    {"tl.device_assert_with_msg", TAKES(CONDITION, NAME), .statement = trap_unless},

    {.symbols = {"__tvm_set_device"}, TAKES(NUMBER, NUMBER), .traits = PURE, .value = succeed},
    {"cuda.printf", .symbols = {"printf", "puts"}, TAKES_MORE(NAME), .traits = PURE,
     .statement = print_values},
    {.symbols = {"debug_print_var", "debug_print_buffer_value", "debug_print_msg"},
     TAKES_MORE(NAME), .traits = PURE, .statement = print_values},
    {.symbols = {"__tvm_cuda_stream_set_access_policy_window",
                 "__tvm_cuda_stream_reset_access_policy_window"}, TAKES_ANYTHING,
     .statement = x_nothing},
    {"prefetch", .symbols = {"__builtin_prefetch"}, TAKES_MORE(POINTER), .statement = x_nothing},
    {"cuda.nano_sleep", TAKES(NUMBER), .traits = PURE, .statement = x_nothing},
    {"cuda.iket_mark", {"cuda.iket_range_end", "cuda.iket_range_push", "cuda.iket_range_pop"},
     TAKES_ANYTHING, .traits = PURE, .statement = print_values},
    {"cuda.clock64", {"cuda.iket_range_start", "cuda.iket_sentinel_token"}, TAKES_ANYTHING,
     .traits = PURE, .value = anything},
    {"start_profile_intrinsic", TAKES(NUMBER), .traits = PURE, .statement = x_nothing},
    {"end_profile_intrinsic", TAKES(NUMBER), .traits = PURE, .statement = x_nothing},

    {"tvm_call_trace_packed", TAKES_MORE(NAME), .traits = EXTERNAL},
    {"anylist_setitem_call_packed", TAKES_MORE(POINTER, INTEGER, NAME), .traits = EXTERNAL},
    {"anylist_setitem_call_cpacked", TAKES_MORE(POINTER, INTEGER, NAME), .traits = EXTERNAL},
    {"anylist_resetitem", TAKES(POINTER, INTEGER), .traits = EXTERNAL},
    {"anylist_getitem", TAKES_ANYTHING, GIVES(HANDLE), .variant = LIST_ITEM},
    {"tvm_stack_make_shape", TAKES_ANYTHING, GIVES(HANDLE), .variant = SHAPE},
    {"tvm_stack_make_array", TAKES_ANYTHING, GIVES(HANDLE), .variant = TENSOR},

    // Only their types are known.
    {"tvm_tuple", TAKES_ANYTHING, GIVES(VOID)},
    {"tvm_call_packed_lowered", TAKES_ANYTHING, GIVES(INT)},
    {"tvm_call_cpacked_lowered", TAKES_ANYTHING, GIVES(INT)},
    {"tvm_stack_alloca", TAKES_ANYTHING, GIVES(HANDLE)},
    {"lookup_param", TAKES_ANYTHING, GIVES(HANDLE)},
};
// clang-format on

FAMILY(runtime, rows);

static bool is_variant(IrRef node, int variant) {
    const IrOpInfo *row = node->kind == IR_CALL ? ir_intrinsic_of(node).row : NULL;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (row == &rows[i])
            return row->variant == variant;
    }
    return false;
}

static bool is_count(IrRef node) {
    return ir_type_is_integer(node->type) && !ir_type_is_vector(node->type);
}

bool ir_is_list_item(IrRef node) {
    return is_variant(node, LIST_ITEM) && node->call.args.count == 2 &&
           node->call.args.items[0]->type.code == IR_HANDLE && is_count(node->call.args.items[1]);
}

// (data, shape, strides or 0, rank, a value of the element's type, offset)
bool ir_as_tensor(IrRef node, IrTensor *tensor) {
    if (!is_variant(node, TENSOR) || node->call.args.count != 6)
        return false;
    const IrRef *args = node->call.args.items;
    if (!is_variant(args[1], SHAPE) || !ir_is_int(args[2], 0) ||
        !ir_is_int(args[3], (int64_t)args[1]->call.args.count) || !is_count(args[5]))
        return false;
    IR_EACH (extent, args[1]->call.args) {
        if (!is_count(extent))
            return false;
    }
    *tensor = (IrTensor){args[0], args[1], args[4], args[5]};
    return args[0]->type.code == IR_HANDLE && !ir_is_opaque(args[4]);
}
