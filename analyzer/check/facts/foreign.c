// Calls and nodes that are not modelled: they may read and write whatever they get a pointer to.
// Atomics and the runtime's own helpers are known by name.
#include "analyzer/check/facts/walk.h"

#include <string.h>

enum { MASK_READ = 1, MASK_WRITE = 2 };

typedef struct {
    IrRef node;
    Term offset, extent, size; // in bits
    const Storage *storage;
    unsigned width;
} Span;

static void touch_all(Walk *w, IrRef node, Storage *storage, const char *reason) {
    touch_vaguely(w, (Access){site_of(w, node), .storage = storage, .vague = reason}, NULL);
    touch_vaguely(
        w, (Access){site_of(w, node), .storage = storage, .writes = true, .vague = reason}, NULL);
}

static const char *describe_span(Arena *arena, const void *subject, Model *model) {
    const Span *span = subject;
    Wide first = wide_div(model_value(model, span->offset), span->width);
    Wide count = wide_div(model_value(model, span->extent), span->width);
    return arena_format(arena, "%s covers elements %s to %s of %s, which has %s",
                        facts_brief(arena, span->node), wide_text(first).text,
                        wide_text(first + count - 1).text, storage_name(span->storage),
                        wide_text(wide_div(model_value(model, span->size), span->width)).text);
}

static Term rows_fit(Walk *w, const Span *span, Term row) {
    Terms *terms = w->terms;
    if (row->range.hi <= span->width || row == span->extent || row->origins & ORIGIN_UNSETTLED ||
        term_long_division(terms, span->extent, row).remainder != terms->zero)
        return terms->zero;
    Term start = term_sub(terms, span->offset, term_mod(terms, span->offset, row));
    return term_le(terms, term_add(terms, start, span->extent), span->size);
}

// The extent of a tile is whole rows, even when it starts inside one. The length of a row may be
// the storage's own, or another argument of the call.
static Term may_be_tile(Walk *w, const Span *span, IrList siblings) {
    Term fits = w->terms->zero;
    const View *whole = span->storage->view;
    for (size_t i = 0; whole && i + 1 < whole->buffer->buffer.shape.count; i++)
        fits = term_or(w->terms, fits,
                       rows_fit(w, span, term_scale(w->terms, whole->strides[i], span->width)));
    IR_EACH (sibling, siblings) {
        if (ir_type_is_integer(sibling->type) &&
            (sibling->kind == IR_INT_IMM || sibling->kind == IR_VAR))
            fits =
                term_or(w->terms, fits,
                        rows_fit(w, span, term_scale(w->terms, value_of(w, sibling), span->width)));
    }
    return fits == w->terms->zero ? fits
                                  : term_and(w->terms, fits, term_opaque_condition(w->terms));
}

static void claim_span(Walk *w, const Span *span, IrList siblings) {
    Terms *terms = w->terms;
    Claim claim = {RULE_OUT_OF_BOUNDS, site_of(w, span->node)};
    if (span->size) {
        Term ends = term_le(terms, term_add(terms, span->offset, span->extent), span->size);
        ends = term_or(terms, ends, may_be_tile(w, span, siblings));
        Term inside = term_and(terms, term_le(terms, terms->zero, span->offset), ends);
        add_demand(w, &claim,
                   (Demand){term_or(terms, inside, term_le(terms, span->extent, terms->zero)),
                            describe_span, arena_copy(w->arena, span, sizeof *span)});
    } else {
        claim.doubt =
            arena_format(w->arena, "the size of %s is not known", storage_name(span->storage));
    }
    state_claim(w, &claim);
}

// tvm_access_ptr(type, data, offset, extent, mask)
static void pass_span(Walk *w, IrRef call, IrList siblings, const char *reason) {
    const IrRef *args = call->call.args.items;
    unsigned width = stored_bits(args[0]->type);
    Pointer pointer = pointer_of(w, call);
    Term extent = term_scale(w->terms, settle(w, value_of(w, args[3]), false), width);
    claim_span(w,
               &(Span){call, pointer.offset, extent, pointer.storage->bits, pointer.storage, width},
               siblings);
    int64_t mask = MASK_READ | MASK_WRITE;
    ir_as_int(args[4], &mask);
    Access access = {site_of(w, call), .storage = pointer.storage, .address = pointer.offset,
                     .vague = reason};
    if (mask & MASK_READ)
        touch_vaguely(w, access, extent);
    access.writes = true;
    if (mask & MASK_WRITE)
        touch_vaguely(w, access, extent);
}

static void pass_operand(Walk *w, IrRef node, IrRef operand, IrList siblings, const char *reason) {
    bool plain_call = node->kind == IR_CALL && node->call.op != IR_OP_UNMODELLED;
    if (ir_is_call(operand, IR_OP_ACCESS_PTR) && operand->call.args.count == 5 &&
        stored_bits(operand->call.args.items[0]->type)) {
        pass_span(w, operand, siblings, reason);
    } else if (operand->kind == IR_LOAD && !plain_call) {
        touch_all(w, node, element_address(w, operand).storage, reason); // it may name a tile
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

static bool is_pure(IrRef node) {
    return node->kind == IR_CALL &&
           (node->call.op == IR_OP_CALL_PURE_EXTERN || node->call.op == IR_OP_PTX_COMMIT_GROUP ||
            node->call.op == IR_OP_PTX_WAIT_GROUP);
}

Term unmodelled_value(Walk *w, IrRef node, IrList operands, const char *reason) {
    Scope scope = scope_open(w);
    // An intrinsic may have a predicate of its own, or not evaluate an operand at all.
    if (node->kind != IR_CALL || node->call.op == IR_OP_UNMODELLED)
        guard(w, term_opaque_condition(w->terms));
    IR_EACH (operand, operands)
        pass_operand(w, node, operand, operands, reason);
    scope_close(w, &scope);
    if (w->place.kernel && !is_pure(node))
        w->place.kernel->may_synchronise = w->place.kernel->may_order_blocks = true;
    w->moment++;
    return unknown_value(w, node->type);
}

static bool never_returns(const char *name) {
    static const char *const names[] = {"tvm_throw_last_error", "abort", "exit", "__trap", "trap"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcmp(name, names[i]) == 0)
            return true;
    }
    return false;
}

static void walk_abort(Walk *w, const char *name) {
    stop_unless(w, w->terms->zero);
    facts_assume(w->facts, &w->place,
                 arena_format(w->arena, "the caller avoids the call to %s", name));
}

static void walk_atomic(Walk *w, IrRef call, IrRef target, IrRef operand) {
    Pointer pointer = pointer_of(w, target);
    value_of(w, operand);
    unsigned width = ir_type_storage_bits(operand->type);
    Term lane = lane_of(w, operand->type);
    Access access = {site_of(w, call),
                     .storage = pointer.storage,
                     .address = term_combine(w->terms, pointer.offset, 1, lane, width),
                     .width = width,
                     .lane = lane,
                     .atomic = true};
    record_access(w, access);
    access.writes = true;
    if (ir_is_call(target, IR_OP_ADDRESS_OF) && term_is_constant(lane))
        record_access(w, access);
    else
        touch(w, access);
    note_store(w, &access, operand->type);
}

Term foreign_value(Walk *w, IrRef call) {
    IrOp op = call->call.op;
    IrList args = call->call.args;
    const char *name =
        op == IR_OP_UNMODELLED || op == IR_OP_FUNCTION ? call->call.name : ir_op_info(op)->name;
    if (op >= IR_OP_CALL_EXTERN && op <= IR_OP_CALL_CPACKED && args.items[0]->kind == IR_STRING) {
        name = args.items[0]->string;
        args = (IrList){args.items + 1, args.count - 1};
    }
    if (ir_atomic_op(name) != IR_OP_UNMODELLED && args.count == 2 &&
        ir_type_storage_bits(args.items[1]->type))
        walk_atomic(w, call, args.items[0], args.items[1]);
    else if (never_returns(name))
        walk_abort(w, name);
    else if (strcmp(name, "TVMBackendFreeWorkspace") != 0)
        return unmodelled_value(w, call, args,
                                arena_format(w->arena, "the call to %s is not modelled", name));
    return unknown_value(w, call->type);
}
