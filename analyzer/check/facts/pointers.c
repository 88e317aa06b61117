// Pointers, followed to their storage.
#include "analyzer/check/facts/walk.h"

enum { BYTE = 8 };

static Pointer advanced(Walk *w, IrRef call, IrRef pointer, IrRef count, unsigned bits) {
    Pointer base = pointer_of(w, pointer);
    Term steps = steering_value(w, count);
    if (ir_type_is_vector(count->type))
        doubt(w, call, ACT_ACCESS, "a vector of pointers is not modelled");
    else if (count->type.code == IR_UINT && count->type.bits < 64 &&
             !ranges_prove(
                 w->facts->prover, facts_at(w->facts, &w->place),
                 term_in(w->terms, steps, interval_of_type(IR_TYPE(IR_INT, count->type.bits)))))
        doubt(w, call, ACT_ACCESS, "LLVM reads an unsigned offset as a signed one, and C does not");
    return (Pointer){base.storage, term_combine(w->terms, base.offset, 1, steps, bits), true,
                     .taken = base.taken, .vouched = base.vouched};
}

// TVM counts the offset in scalars, and adds that of an inner tvm_access_ptr, in this one's type.
static void doubt_narrow_sum(Walk *w, IrRef call, Pointer pointer) {
    const IrRef *args = call->call.args.items;
    unsigned width = ir_type_storage_bits(args[0]->type);
    bool adds = args[0]->type.lanes > 1 || ir_is_call(args[1], IR_OP_ACCESS_PTR);
    if (adds && width && is_integral(args[2]->type) &&
        !is_exact_as(w, args[2],
                     term_div(w->terms, pointer.offset, term_constant(w->terms, width))))
        doubt(w, call, ACT_ACCESS, "its offset in scalars may overflow its type");
}

// tvm_access_ptr(type, data, offset, extent, mask)
static Pointer announced_pointer(Walk *w, IrRef call) {
    const IrRef *args = call->call.args.items;
    Pointer pointer = advanced(w, call, args[1], args[2], stored_bits(args[0]->type));
    doubt_narrow_sum(w, call, pointer);
    int64_t mask = MASK_READ | MASK_WRITE;
    ir_as_int(args[4], &mask);
    pointer.mask = (uint8_t)mask;
    pointer.single = term_is(value_of(w, args[3]), 1);
    return pointer;
}

static Pointer taken_address(Walk *w, IrRef call, IrRef load) {
    Pointer pointer = element_address(w, load);
    const Storage *storage = pointer.storage;
    if (storage->block && !(storage->bits && term_is(storage->bits, stored_bits(load->type))))
        doubt(w, call, ACT_ACCESS,
              "TVM may shrink a block's buffer to the one cell whose address is taken");
    pointer.taken = true;
    return pointer;
}

// The storage is NULL if the call is not one that is followed.
static Pointer call_pointer(Walk *w, IrRef call) {
    IrOp op = call->call.op;
    IrList args = call->call.args;
    if (op == IR_OP_ADDRESS_OF && args.count == 1 && args.items[0]->kind == IR_LOAD)
        return taken_address(w, call, args.items[0]);
    if (op == IR_OP_ACCESS_PTR && args.count == 5)
        return announced_pointer(w, call);
    if (op == IR_OP_HANDLE_ADD_BYTE_OFFSET && args.count == 2)
        return advanced(w, call, args.items[0], args.items[1], BYTE);
    if (op == IR_OP_REINTERPRET && args.count == 1 && args.items[0]->type.code == IR_HANDLE)
        return pointer_of(w, args.items[0]);
    if (op == IR_OP_PEER && w->place.kernel)
        return peer_pointer(w, call);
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
