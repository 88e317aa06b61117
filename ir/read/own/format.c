#include "ir/read/own/format.h"

#include "ir/intrinsics/intrinsics.h"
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

const char *own_op_name(IrRef node) {
    IrOp op = node->kind == IR_CALL ? node->call.op : node->binary.op;
    if (op != IR_OP_UNMODELLED)
        return op == IR_OP_FUNCTION ? OWN_FUNCTION : ir_op_info(op)->name;
    const IrOpInfo *row = ir_intrinsic_of(node).row;
    return row && row == ir_intrinsic_published(node->call.name) ? row->name : OWN_UNMODELLED;
}
