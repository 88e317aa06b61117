// Calls and nodes that are not modelled: they may read and write whatever they get a pointer to.
#include "analyzer/check/facts/walk.h"
#include "ir/intrinsics/intrinsics.h"

enum { MASK_READ = 1, MASK_WRITE = 2 };

// `node` is the call, or its operand that names an element.
static void touch_all(Walk *w, IrRef call, IrRef node, Storage *storage, const char *reason) {
    Access access = {site_of(w, call), node, .storage = storage, .vague = reason};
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
    Access access = {span.site, call, .storage = pointer.storage, .address = pointer.offset,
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
        touch_all(w, node, operand, element_address(w, operand).storage,
                  reason); // it may name a tile
    } else if (operand->kind == IR_REGION) {
        touch_all(w, node, node, pointer_of(w, operand->region.buffer).storage, reason);
    } else if (operand->kind == IR_BUFFER ||
               (operand->type.code == IR_HANDLE && operand->kind != IR_STRING)) {
        Storage *storage = pointer_of(w, operand).storage;
        touch_all(w, node, node, storage, reason);
        // What comes back may point into it.
        storage->escaped |= node->type.code == IR_HANDLE &&
                            !(w->statement->kind == IR_EVALUATE && w->statement->operand == node);
        storage->escaped |=
            ir_is_call(node, IR_OP_STRUCT_SET) || ir_is_call(node, IR_OP_STRUCT_GET);
    } else if (ir_is_expr(operand)) {
        value_of(w, operand);
    }
}

static bool is_pure(IrRef node) {
    return ir_is_call(node, IR_OP_CALL_PURE_EXTERN);
}

static Term unmodelled_value(Walk *w, IrRef node, IrList operands, const char *reason) {
    Scope scope = scope_open(w);
    // An intrinsic may have a predicate of its own, or not evaluate an operand at all.
    if (node->kind != IR_CALL || node->call.op == IR_OP_UNMODELLED)
        guard(w, term_opaque_condition(w->terms));
    IR_EACH (operand, operands)
        pass_operand(w, node, operand, operands, reason);
    scope_close(w, &scope);
    if (w->place.kernel && !is_pure(node)) {
        w->place.kernel->may_synchronise = w->place.kernel->may_order_blocks = true;
        doubt(w, node, ACT_BARRIER, reason);
    }
    note_modelled(w, node, ACT_ANY);
    w->moment++;
    return unknown_value(w, node->type);
}

Term foreign_node_value(Walk *w, IrRef node) {
    if (node->kind == IR_CALL) {
        doubt(w, node, ACT_ANY, "a call has the wrong number of arguments");
        return unmodelled_value(w, node, node->call.args,
                                "a call has the wrong number of arguments");
    }
    const char *reason = arena_format(w->arena, "%s is not modelled", node->unknown.reason);
    doubt(w, node, ACT_ANY, reason);
    return unmodelled_value(w, node, node->unknown.uses, reason);
}

static const char *name_of(IrRef call) {
    IrList args = call->call.args;
    bool is_external = call->call.op >= IR_OP_CALL_EXTERN && call->call.op <= IR_OP_CALL_CPACKED &&
                       args.items[0]->kind == IR_STRING;
    return is_external ? args.items[0]->string : call->call.name;
}

static void walk_trap(Walk *w, IrRef call) {
    stop_unless(w, w->terms->zero);
    facts_assume(
        w->facts, &w->place,
        arena_format(w->arena, "the caller avoids the call to %s", name_of(ir_as_written(call))));
}

static void walk_atomic(Walk *w, IrRef call, IrRef element, IrRef operand) {
    Pointer pointer = element_address(w, element);
    value_of(w, operand);
    unsigned width = ir_type_storage_bits(operand->type);
    Term lane = lane_of(w, operand->type);
    Access access = {site_of(w, call),
                     call,
                     .storage = pointer.storage,
                     .address = term_combine(w->terms, pointer.offset, 1, lane, width),
                     .width = width,
                     .lane = lane,
                     .atomic = true};
    touch(w, access);
    access.writes = true;
    touch(w, access);
    note_store(w, &access, operand->type);
}

Term foreign_value(Walk *w, IrRef call) {
    IrOp op = call->call.op;
    IrList args = call->call.args;
    if (op == IR_OP_ATOMIC) {
        walk_atomic(w, call, args.items[0], args.items[1]);
    } else if (op == IR_OP_TRAP) {
        walk_trap(w, call);
    } else if (op == IR_OP_RELEASE) {
        pointer_of(w, args.items[0]);
    } else if (op == IR_OP_UNMODELLED && ir_call_traits(call) & IR_TRAIT_PURE) {
        IR_EACH (operand, args)
            value_of(w, operand);
    } else {
        return unmodelled_value(
            w, call, args, arena_format(w->arena, "the call to %s is not modelled", name_of(call)));
    }
    return unknown_value(w, call->type);
}
