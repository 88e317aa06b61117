// The back ends that print C keep the index of a gather or a scatter in a variable, and so the
// operands of a vector cast, call or Select. They use it again wherever the same text stands in the
// scope. A binary operator only finds what was kept, since it has a scope of its own.
#include "analyzer/check/facts/reread.h"

// The rounds of an unrolled loop are one scope.
static const Loop *printed_scope(Walk *w) {
    const Loop *lanes = vectorized_loop(w), *scope = lanes ? lanes->parent : w->place.loop;
    while (scope && scope->kernel == w->place.kernel && scope->node->kind == IR_FOR &&
           !ir_is_lowered(scope->function) &&
           may_be_unrolled(w, scope->node, scope->counter.extent))
        scope = scope->parent;
    return scope;
}

// Whether a later round of an unrolled loop reads the same cell, after a store.
static bool is_repeated(Walk *w, const Access *load) {
    const Loop *scope = printed_scope(w);
    for (const Loop *loop = w->place.loop; loop != scope; loop = loop->parent) {
        if (loop != vectorized_loop(w) && loop->counter.extent != w->terms->one &&
            !loop_is_virtual(loop) && !counter_feeds(w->terms, &loop->counter, load->address) &&
            survey_writes(&w->survey, loop->node, load->storage->pointer))
            return true;
    }
    return false;
}

static bool may_be_stale(Walk *w, const Access *load, bool keeps) {
    const Storage *storage = load->storage;
    const Loop *scope = printed_scope(w);
    if (storage->pointer->kind != IR_VAR)
        return false;
    // Loads that read the same have the same storage, and the same constant in their address.
    Term key = term_constant(w->terms, term_offset(load->address) * UINT32_MAX + storage->number);
    const Reread *kept = map_get(&w->cached, key);
    if (kept && loop_encloses(kept->loop, scope))
        return reread_may_differ(w, kept);
    if (keeps) {
        Reread first = {NULL, storage, storage->pointer, storage->writes, scope};
        map_put(w->arena, &w->cached, key, arena_copy(w->arena, &first, sizeof first));
    }
    return keeps && is_repeated(w, load);
}

static bool is_printed(const Walk *w) {
    return w->place.kernel && !w->expansion && !ir_target_is_llvm(ir_target(w->place.function));
}

static void doubt_stale(Walk *w, IrRef node) {
    doubt(w, node, ACT_ACCESS, "the back end may reuse an earlier value of this vector operand");
}

void note_cached_index(Walk *w, IrRef access, size_t first_access) {
    for (size_t i = first_access; is_printed(w) && i < w->facts->accesses.count; i++) {
        if (may_be_stale(w, &w->facts->accesses.items[i], true))
            doubt_stale(w, access);
    }
}

// Any other operand is a temporary, whose name stands nowhere else.
static bool is_plain_operand(Walk *w, IrRef expr, IrRef load) {
    IrList args = expr->kind == IR_CALL ? expr->call.args : (IrList){0};
    IR_EACH (operand, args) {
        if (operand == load)
            return true;
    }
    return (expr->kind == IR_CAST && expr->operand == load) ||
           (expr->kind == IR_SELECT &&
            (expr->branch.then == load || expr->branch.otherwise == load)) ||
           (expr->kind != IR_CAST && load->kind == IR_LOAD && !becomes_vector(w, load));
}

static bool keeps_operands(IrRef expr) {
    if (expr->kind != IR_CALL)
        return expr->kind == IR_CAST || expr->kind == IR_SELECT;
    IrOp op = expr->call.op;
    bool is_operator = op >= IR_OP_BITWISE_AND && op <= IR_OP_BITWISE_NOT;
    return !is_operator && op != IR_OP_IF_THEN_ELSE && op != IR_OP_REINTERPRET;
}

void note_cached_operands(Walk *w, IrRef expr, size_t first_access) {
    bool keeps = !w->operators && keeps_operands(expr);
    if (first_access == w->facts->accesses.count || !(keeps || w->cached.count) ||
        expr->kind == IR_LOAD || !is_printed(w) || !becomes_vector(w, expr))
        return;
    for (size_t i = first_access; i < w->facts->accesses.count; i++) {
        const Access *load = &w->facts->accesses.items[i];
        if (may_be_stale(w, load, keeps && is_plain_operand(w, expr, load->site.node))) {
            doubt_stale(w, w->statement);
            return;
        }
    }
}
