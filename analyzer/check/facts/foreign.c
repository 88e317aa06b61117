// Calls and nodes that are not modelled: they may read and write whatever they get a pointer to.
#include "analyzer/check/facts/walk.h"
#include "ir/intrinsics/intrinsics.h"

static void touch_all(Walk *w, IrRef node, Storage *storage, const char *reason) {
    Access access = {site_of(w, node), .storage = storage, .vague = reason};
    touch_anywhere(w, access);
    access.writes = true;
    touch_anywhere(w, access);
}

// tvm_access_ptr(type, data, offset, extent, mask) says what a call may do with it.
static void pass_span(Walk *w, IrRef call, IrList siblings, const char *reason) {
    const IrRef *args = call->call.args.items;
    Pointer pointer = pointer_of(w, call);
    Span span = {site_of(w, call), here(w), pointer.storage, pointer.offset,
                 .width = stored_bits(args[0]->type)};
    span.extent = term_scale(w->terms, settle(w, value_of(w, args[3]), false), span.width);
    IR_EACH (sibling, siblings) {
        if (ir_type_is_integer(sibling->type) &&
            (sibling->kind == IR_INT_IMM || sibling->kind == IR_VAR)) {
            Term stride = value_of(w, sibling);
            VEC_PUSH(w->arena, span.strides, stride);
        }
    }
    RECORD(w, spans, span);
    int64_t mask = MASK_READ | MASK_WRITE;
    ir_as_int(args[4], &mask);
    Access access = {span.site, .storage = pointer.storage, .address = pointer.offset,
                     .vague = reason};
    if (mask & MASK_READ)
        touch_within(w, access, span.extent);
    access.writes = true;
    if (mask & MASK_WRITE)
        touch_within(w, access, span.extent);
}

static void pass_operand(Walk *w, IrRef node, IrRef operand, IrList siblings, const char *reason) {
    bool plain_call = node->kind == IR_CALL && node->call.op != IR_OP_UNMODELLED;
    if (ir_is_call(operand, IR_OP_ACCESS_PTR) && operand->call.args.count == 5 &&
        stored_bits(operand->call.args.items[0]->type)) {
        pass_span(w, operand, siblings, reason);
    } else if (operand->kind == IR_LOAD && !plain_call) {
        touch_all(w, operand, element_address(w, operand).storage, reason); // it may name a tile
    } else if (operand->kind == IR_REGION) {
        touch_all(w, node, pointer_of(w, operand->region.buffer).storage, reason);
    } else if (operand->kind == IR_BUFFER ||
               (operand->type.code == IR_HANDLE && operand->kind != IR_STRING)) {
        Storage *storage = pointer_of(w, operand).storage;
        touch_all(w, node, storage, reason);
        // What comes back may point into it.
        storage->escaped |= node->type.code == IR_HANDLE &&
                            !(w->statement->kind == IR_EVALUATE && w->statement->operand == node);
        storage->escaped |=
            ir_is_call(node, IR_OP_STRUCT_SET) || ir_is_call(node, IR_OP_STRUCT_GET);
    } else if (ir_is_expr(operand)) {
        value_of(w, operand);
    }
}

static Term unmodelled_value(Walk *w, IrRef node, IrList operands, const char *reason) {
    Scope scope = scope_open(w);
    // An intrinsic may have a predicate of its own, or not evaluate an operand at all.
    if (node->kind != IR_CALL || node->call.op == IR_OP_UNMODELLED)
        guard(w, term_opaque_condition(w->terms));
    IR_EACH (operand, operands)
        pass_operand(w, node, operand, operands, reason);
    scope_close(w, &scope);
    if (w->place.kernel && !ir_is_call(node, IR_OP_CALL_PURE_EXTERN)) {
        w->place.kernel->may_synchronise = w->place.kernel->may_order_blocks = true;
        doubt(w, node, ACT_BARRIER, reason);
    }
    w->moment++;
    return unknown_value(w, node->type);
}

Term foreign_node_value(Walk *w, IrRef node) {
    bool is_call = node->kind == IR_CALL;
    const char *reason = is_call
                             ? "a call has the wrong number of arguments"
                             : arena_format(w->arena, "%s is not modelled", node->unknown.reason);
    doubt(w, node, ACT_ANY, reason);
    return unmodelled_value(w, node, is_call ? node->call.args : node->unknown.uses, reason);
}

// Another program's function reaches memory only through the pointers that it gets. An instruction
// may also reach it by an integer address, or through the state of the hardware.
Term foreign_value(Walk *w, IrRef call) {
    IrList args = call->call.args;
    bool is_external = call->call.op >= IR_OP_CALL_EXTERN && call->call.op <= IR_OP_CALL_CPACKED &&
                       args.items[0]->kind == IR_STRING;
    const char *reason = arena_format(w->arena, "the call to %s is not modelled",
                                      is_external ? args.items[0]->string : call->call.name);
    if (is_external)
        note_modelled(w, call, ACT_ANY);
    else
        doubt(w, call, ACT_ACCESS | ACT_BARRIER, reason);
    return unmodelled_value(w, call, args, reason);
}
