#include "ir/read/spellings.h"

#include "ir/make.h"

#include <string.h>

// Other names of the ops in the table, with the same arguments.
static const struct {
    const char *name;
    IrOp op;
} spellings[] = {
    {"tvm_if_then_else", IR_OP_IF_THEN_ELSE},
    {"tvm_address_of", IR_OP_ADDRESS_OF},
    {"tvm_handle_is_null", IR_OP_ISNULLPTR},
    {"call_ffi_kernel", IR_OP_CALL_PACKED},
    {"cuda.atomic_add", IR_OP_ATOMIC_ADD},
    {"cuda.__activemask", IR_OP_WARP_ACTIVEMASK},
    {"ptx.cp_async_raw", IR_OP_PTX_CP_ASYNC},
    {"s_tir.cp_async_raw", IR_OP_PTX_CP_ASYNC},
    {"ptx.cp_async_commit_group", IR_OP_PTX_COMMIT_GROUP},
    {"ptx.cp_async_wait_group", IR_OP_PTX_WAIT_GROUP},
};

static IrOp op_spelled(const char *name, size_t arguments) {
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        if (strcmp(name, spellings[i].name) != 0)
            continue;
        // A back end's instructions have other operands in other releases.
        const IrOpInfo *info = ir_op_info(spellings[i].op);
        bool fits = arguments >= info->fewest && arguments <= info->most;
        return fits || !strchr(name, '.') ? spellings[i].op : IR_OP_UNMODELLED;
    }
    IrOp op = ir_op_named(name);
    return ir_op_info(op)->op_class <= IR_CLASS_LOGIC ? IR_OP_UNMODELLED : op;
}

IrNode spelled_call(Arena *arena, const char *name, IrType type, IrList args) {
    IrOp op = op_spelled(name, args.count);
    if (strcmp(name, "cuda.cta_sync") == 0 && !args.count) {
        op = IR_OP_STORAGE_SYNC;
        args = ir_list(arena, &(IrRef){ir_string(arena, "shared")}, 1);
    }
    return (IrNode){.kind = IR_CALL,
                    .type = type,
                    .call = {op, op == IR_OP_UNMODELLED ? name : ir_op_info(op)->name, args}};
}

bool describes_fragment(const char *attribute_key) {
    return strcmp(attribute_key, "fragment_shape") == 0 ||
           strcmp(attribute_key, "fragment_layout") == 0;
}
