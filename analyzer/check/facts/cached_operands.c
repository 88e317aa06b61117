// The back ends that print C keep the index of a gather or a scatter in a variable, and so the
// operands of a vector cast, call or Select. They use it again wherever the same text stands in the
// scope. A binary operator only finds what was kept, since it has a scope of its own.
#include "analyzer/check/facts/reread.h"
#include "ir/walk.h"

// The rounds that TVM writes out are one scope with the code around them.
static const Loop *printed_scope(Walk *w) {
    const Loop *lanes = vectorized_loop(w), *scope = lanes ? lanes->parent : w->place.loop;
    while (scope && scope->kernel == w->place.kernel && !ir_is_lowered(scope->function) &&
           (scope->may_write_out || scope->counter.extent == w->terms->one))
        scope = scope->parent;
    return scope;
}

typedef struct {
    bool moves;   // its text changes from one round that is written out to the next
    bool repeats; // a later round reads the same cell, after a store
} WrittenRounds;

static WrittenRounds rounds_of(Walk *w, const Access *load, const Loop *scope) {
    WrittenRounds rounds = {0};
    for (const Loop *loop = w->place.loop; loop != scope; loop = loop->parent) {
        if (loop == vectorized_loop(w) || loop->counter.extent == w->terms->one ||
            loop_is_virtual(loop))
            continue;
        if (counter_feeds(w->terms, &loop->counter, load->address))
            rounds.moves = true;
        else
            rounds.repeats |= survey_writes(&w->survey, loop->node, load->storage->pointer);
    }
    return rounds;
}

// Loads that read the same have the same storage, and the same constant in their address unless
// one of them moves. These stand for the constant in the lists of all loads, and of those that
// move.
enum { ANY_LOAD = -1, MOVING_LOAD = -2 };

static Term key_of(Walk *w, const Storage *storage, Wide constant) {
    return term_constant(w->terms, constant * UINT32_MAX + storage->number);
}

static const Reread *kept_under(Walk *w, Term key, const Loop *scope) {
    const Reread *kept = map_get(&w->cached, key);
    return kept && loop_encloses(kept->loop, scope) ? kept : NULL;
}

static bool has_changed(Walk *w, Term key, const Loop *scope) {
    const Reread *kept = kept_under(w, key, scope);
    return kept && reread_may_differ(w, kept);
}

static void keep(Walk *w, Term key, const Storage *storage, const Loop *scope) {
    Reread first = {NULL, storage, storage->pointer, storage->writes, scope};
    if (!kept_under(w, key, scope))
        map_put(w->arena, &w->cached, key, arena_copy(w->arena, &first, sizeof first));
}

static bool may_be_stale(Walk *w, const Access *load, bool keeps) {
    const Storage *storage = load->storage;
    if (storage->pointer->kind != IR_VAR)
        return false;
    const Loop *scope = printed_scope(w);
    WrittenRounds rounds = rounds_of(w, load, scope);
    Term own = key_of(w, storage, term_offset(load->address));
    if (has_changed(w, own, scope) ||
        has_changed(w, key_of(w, storage, rounds.moves ? ANY_LOAD : MOVING_LOAD), scope))
        return true;
    if (keeps) {
        keep(w, own, storage, scope);
        keep(w, key_of(w, storage, ANY_LOAD), storage, scope);
    }
    if (keeps && rounds.moves)
        keep(w, key_of(w, storage, MOVING_LOAD), storage, scope);
    return keeps && rounds.repeats;
}

static bool is_printed(const Walk *w) {
    return w->place.kernel && !w->expansion && prints_source(w);
}

static void doubt_stale(Walk *w, IrRef node) {
    doubt(w, node, ACT_ACCESS, "the back end may reuse an earlier value of this operand");
}

void note_cached_loads(Walk *w, IrRef access, size_t first_access, bool keeps) {
    for (size_t i = first_access; is_printed(w) && i < w->facts->accesses.count; i++) {
        if (may_be_stale(w, &w->facts->accesses.items[i], keeps))
            doubt_stale(w, access);
    }
}

static bool stays_operand(Walk *w, IrRef operand) {
    return operand->kind == IR_FLOAT_IMM ? operand->float_value != 0 && operand->float_value != 1
                                         : ir_contains_kind(w->arena, operand, IR_LOAD);
}

bool is_integer_difference(IrRef expr) {
    return expr->kind == IR_BINARY && expr->binary.op == IR_OP_SUB && is_integral(expr->type);
}

// The simplifier may remove a neutral operand of floats, and any arithmetic on integers but the sum
// or product of two loaded values that nothing is subtracted from.
bool is_printed_operator(Walk *w, IrRef expr) {
    if (expr->kind != IR_BINARY || !is_printed(w))
        return false;
    bool may_cancel =
        is_integral(expr->binary.a->type) &&
        (w->differences || (expr->binary.op != IR_OP_ADD && expr->binary.op != IR_OP_MUL));
    return ir_is_lowered(w->place.function) ||
           (!may_cancel && stays_operand(w, expr->binary.a) && stays_operand(w, expr->binary.b));
}

typedef struct {
    Walk *w;
    IrRef expr;
    Map loads;
} PlainOperands;

// Any other operand is a temporary, whose name stands nowhere else.
static IrWalk note_plain_operand(IrRef node, void *context) {
    PlainOperands *plain = context;
    Walk *w = plain->w;
    if (node == plain->expr || node->kind == IR_BROADCAST || node->kind == IR_RAMP ||
        node->kind == IR_SHUFFLE ||
        (node->kind == IR_BINARY && !is_integer_difference(node) && !is_printed_operator(w, node)))
        return IR_WALK_INTO;
    IrList loads = node->kind == IR_LOAD || is_integer_difference(node) ||
                           (ir_is_expr(node) && !becomes_vector(w, node))
                       ? ir_collect(w->arena, node, IR_LOAD)
                       : (IrList){0};
    IR_EACH (load, loads)
        map_add(w->arena, &plain->loads, load);
    return IR_WALK_PRUNE;
}

static bool keeps_operands(IrRef expr) {
    if (expr->kind != IR_CALL)
        return expr->kind == IR_CAST || expr->kind == IR_SELECT;
    IrOp op = expr->call.op;
    bool is_operator = op >= IR_OP_BITWISE_AND && op <= IR_OP_BITWISE_NOT;
    return !is_operator && op != IR_OP_IF_THEN_ELSE && op != IR_OP_REINTERPRET;
}

// The back end for processors keeps the operands of a scalar min or max, which a reinterpret finds
// too.
static void note_clamped_scalars(Walk *w, IrRef expr, size_t first_access) {
    bool clamps =
        expr->kind == IR_BINARY && (expr->binary.op == IR_OP_MIN || expr->binary.op == IR_OP_MAX);
    if (!(clamps || ir_is_call(expr, IR_OP_REINTERPRET)) ||
        ir_target(w->place.function) != IR_TARGET_C)
        return;
    bool is_stale = false;
    for (size_t i = first_access; i < w->facts->accesses.count; i++)
        is_stale |= may_be_stale(w, &w->facts->accesses.items[i], clamps);
    if (is_stale)
        doubt_stale(w, w->statement);
}

void note_cached_operands(Walk *w, IrRef expr, size_t first_access) {
    note_clamped_scalars(w, expr, first_access);
    bool keeps = !w->operators && keeps_operands(expr);
    if (first_access == w->facts->accesses.count || !(keeps || w->cached.count) ||
        expr->kind == IR_LOAD || !is_printed(w) || !becomes_vector(w, expr))
        return;
    PlainOperands plain = {w, expr};
    if (keeps)
        ir_walk(w->arena, expr, note_plain_operand, &plain);
    for (size_t i = first_access; i < w->facts->accesses.count; i++) {
        const Access *load = &w->facts->accesses.items[i];
        if (may_be_stale(w, load, map_get(&plain.loads, load->site.node) != NULL)) {
            doubt_stale(w, w->statement);
            return;
        }
    }
}
