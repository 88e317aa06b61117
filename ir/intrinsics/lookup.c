// Finds a call's row.
#include "ir/intrinsics/row.h"

#include <string.h>

enum { LONGEST_TEMPLATE = 32 };

static const IrFamily *const families[] = {
#define X(name) &ir_##name##_family,
    IR_FAMILIES(X)
#undef X
};

static bool is_spelled(const char *spelling, const char *name) {
    return spelling && *spelling == *name && strcmp(spelling, name) == 0;
}

static bool is_among(const char *const *spellings, const char *name) {
    for (size_t i = 0; i < IR_MOST_SPELLINGS && spellings[i]; i++) {
        if (is_spelled(spellings[i], name))
            return true;
    }
    return false;
}

// `op` gets the row's core op, if it has one.
static const IrOpInfo *find_op(const char *name, IrOp *op) {
    *op = IR_OP_UNMODELLED;
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        bool is_core = families[i] == &ir_core_family;
        for (size_t at = 0; at < families[i]->count; at++) {
            const IrOpInfo *row = &families[i]->rows[at];
            if ((is_spelled(row->name, name) || is_among(row->aliases, name)) &&
                (!is_core || row->traits & PUBLISHED)) {
                *op = is_core ? (IrOp)at : IR_OP_UNMODELLED;
                return row;
            }
        }
    }
    return NULL;
}

// A template is spelled up to its first angle bracket.
static const IrOpInfo *find_symbol(const char *instance) {
    char template[LONGEST_TEMPLATE] = {0};
    size_t length = strcspn(instance, "<");
    bool is_template = instance[length] && length + 1 < sizeof template;
    const char *symbol = is_template ? memcpy(template, instance, length + 1) : instance;
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        for (size_t at = 0; at < families[i]->count; at++) {
            if (is_among(families[i]->rows[at].symbols, symbol))
                return &families[i]->rows[at];
        }
    }
    return NULL;
}

IrOp ir_op_named(const char *name) {
    IrOp op;
    find_op(name, &op);
    return is_spelled(ir_op_info(op)->name, name) ? op : IR_OP_UNMODELLED;
}

const IrOpInfo *ir_intrinsic_named(const char *name) {
    IrOp op;
    const IrOpInfo *row = find_op(name, &op);
    return ir_op_info(op)->op_class <= IR_CLASS_LOGIC ? NULL : row;
}

const IrOpInfo *ir_intrinsic_published(const char *name) {
    const IrOpInfo *row = find_op(name, &(IrOp){0});
    return row && row->traits & PUBLISHED && is_spelled(row->name, name) ? row : NULL;
}

bool ir_takes_count(const IrOpInfo *row, size_t operands) {
    return operands >= row->fewest && (row->most == IR_ANY_ARITY || operands <= row->most);
}

IrNode ir_spelled_call(const char *name, IrType type, IrList args, bool rounds_to_even) {
    IrNode call = {.kind = IR_CALL, .type = type, .call = {IR_OP_UNMODELLED, name, args}};
    IrOp op;
    const IrOpInfo *row = find_op(name, &op);
    // A back end's instructions have other operands in other releases.
    if (!row || !(row->traits & PUBLISHED) || ir_op_info(op)->op_class <= IR_CLASS_LOGIC ||
        (strchr(name, '.') && !ir_takes_count(row, args.count)))
        return call;
    // The name stays, because the vectoriser treats the two differently.
    call.call.op = op == IR_OP_ROUND && rounds_to_even ? IR_OP_NEARBYINT : op;
    call.call.name = row->name;
    return call;
}

IrIntrinsic ir_intrinsic_of(IrRef call) {
    IrOp op = call->call.op;
    IrList args = call->call.args;
    if (op == IR_OP_FUNCTION)
        return (IrIntrinsic){find_symbol(call->call.name), args, true};
    if (op == IR_OP_UNMODELLED) {
        const IrOpInfo *row = find_op(call->call.name, &op);
        return (IrIntrinsic){op == IR_OP_UNMODELLED ? row : NULL, args};
    }
    bool is_external = op >= IR_OP_CALL_EXTERN && op <= IR_OP_CALL_CPACKED && args.count &&
                       args.items[0]->kind == IR_STRING;
    const IrOpInfo *row = is_external ? find_symbol(args.items[0]->string) : NULL;
    return row ? (IrIntrinsic){row, {args.items + 1, args.count - 1}, true}
               : (IrIntrinsic){ir_op_info(op), args};
}

static bool is_handed_pointer(IrList operands) {
    IR_EACH (operand, operands) {
        if (operand->kind != IR_STRING && ir_is_opaque(operand))
            return true;
    }
    return false;
}

unsigned ir_call_traits(IrRef call) {
    IrIntrinsic found = ir_intrinsic_of(call);
    if (!found.row || !ir_takes_count(found.row, found.operands.count))
        return 0;
    bool may_follow =
        ir_op_info(call->call.op)->op_class == IR_CLASS_EFFECT && is_handed_pointer(found.operands);
    return found.row->traits & ~(may_follow ? (unsigned)PURE : 0);
}

bool ir_is_vectorizable(IrRef call) {
    call = ir_as_written(call);
    if (call->kind != IR_CALL)
        return true;
    IrIntrinsic found = ir_intrinsic_of(call);
    if (call->call.op == IR_OP_NEARBYINT)
        found.row = ir_intrinsic_named(call->call.name);
    return found.row && !found.by_symbol && found.row->traits & VECTORIZABLE;
}
