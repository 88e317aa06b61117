#include "ir/read/own/format.h"

#include "ir/make.h"

bool own_default_type(const IrNode *fields, IrType *type) {
    switch (fields->kind) {
    case IR_INT_IMM:
    case IR_VAR:
    case IR_ANY: *type = IR_INT32; break;
    case IR_FLOAT_IMM: *type = IR_FLOAT32; break;
    case IR_STRING: *type = IR_HANDLE_TYPE; break;
    case IR_NOT: *type = ir_type_with_lanes_of(IR_BOOL_TYPE, fields->operand->type); break;
    case IR_SELECT: *type = fields->branch.then->type; break;
    case IR_LET: *type = fields->let.body->type; break;
    case IR_LOAD: *type = ir_access_type(fields->access.buffer, fields->access.indices); break;
    case IR_BINARY:
        *type = fields->binary.a->type;
        if (ir_op_info(fields->binary.op)->op_class != IR_CLASS_ARITHMETIC)
            *type = ir_type_with_lanes_of(IR_BOOL_TYPE, *type);
        break;
    default: *type = IR_VOID_TYPE; return !ir_is_expr(fields) && fields->kind != IR_BUFFER;
    }
    return true;
}

IrKind own_default_kind(IrKinds accepted) {
    return __builtin_popcountll(accepted) == 1 ? (IrKind)__builtin_ctzll(accepted) : IR_KIND_COUNT;
}

const char *own_op_name(IrOp op) {
    return op == IR_OP_UNMODELLED ? "unmodelled"
           : op == IR_OP_FUNCTION ? "function"
                                  : ir_op_info(op)->name;
}
