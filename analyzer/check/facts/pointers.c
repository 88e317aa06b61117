// Pointers, followed to their storage.
#include "analyzer/check/facts/walk.h"

enum { BYTE = 8 };

static Pointer advanced(Walk *w, IrRef pointer, IrRef count, unsigned bits) {
    Pointer result = pointer_of(w, pointer);
    result.offset = term_combine(w->terms, result.offset, 1, steering_value(w, count), bits);
    return result;
}

// The storage is NULL if the call is not one that is followed.
static Pointer call_pointer(Walk *w, IrRef call) {
    IrOp op = call->call.op;
    IrList args = call->call.args;
    if (op == IR_OP_ADDRESS_OF && args.count == 1 && args.items[0]->kind == IR_LOAD)
        return element_address(w, args.items[0]);
    if (op == IR_OP_ACCESS_PTR && args.count == 5)
        return advanced(w, args.items[1], args.items[2], stored_bits(args.items[0]->type));
    if (op == IR_OP_HANDLE_ADD_BYTE_OFFSET && args.count == 2)
        return advanced(w, args.items[0], args.items[1], BYTE);
    if (op == IR_OP_REINTERPRET && args.count == 1 && args.items[0]->type.code == IR_HANDLE)
        return pointer_of(w, args.items[0]);
    if (op == IR_OP_ALLOCATE) {
        Pointer pointer = allocate(w, call, call);
        pointer.storage->bits = term_scale(w->terms, steering_value(w, args.items[0]), BYTE);
        return pointer;
    }
    return (Pointer){0};
}

static Pointer derived_pointer(Walk *w, IrRef expr) {
    if (expr->kind == IR_CAST && expr->operand->type.code == IR_HANDLE)
        return pointer_of(w, expr->operand);
    return expr->kind == IR_CALL && may_visit(w) ? call_pointer(w, expr) : (Pointer){0};
}

Pointer compute_pointer(Walk *w, IrRef expr) {
    if (expr->kind == IR_BUFFER)
        expr = expr->buffer.data;
    if (expr->kind == IR_VAR) {
        const Meaning *meaning = look_up(w, expr);
        if (!meaning || !meaning->pointer.storage)
            give_meaning(w, expr, (Meaning){.pointer = stray_pointer(w, expr)});
        return look_up(w, expr)->pointer;
    }
    Pointer pointer = derived_pointer(w, expr);
    if (pointer.storage) {
        note_modelled(w, expr, ACT_ANY);
        return pointer;
    }
    if (expr->kind != IR_CALL || ir_op_info(expr->call.op)->op_class != IR_CLASS_POINTER)
        value_of(w, expr);
    return stray_pointer(w, expr);
}
