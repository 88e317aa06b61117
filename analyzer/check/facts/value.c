// Expressions as terms. A vector's term speaks of one lane, which is a variable.
#include "analyzer/check/facts/walk.h"

enum { LARGEST_VSCALE = 16, LONGEST_SHUFFLE = 64, SHALLOW = 2 };

typedef struct {
    Term term;
    size_t moment;
    Term path, soft; // under which its obligations were recorded; NULL if it has none
} Memo;

Term vscale_of(Walk *w) {
    if (!w->vscale) {
        w->vscale = term_var(w->terms, "vscale", ORIGIN_SIZE, (Interval){1, LARGEST_VSCALE});
        VEC_PUSH(w->arena, w->facts->sizes, w->vscale);
    }
    return w->vscale;
}

// Each loop and kernel has lanes of its own, so that two iterations don't share them.
static Map *lanes_here(Walk *w) {
    Loop *loop = w->place.loop;
    Kernel *kernel = w->place.kernel;
    if (kernel && kernel->loop == loop)
        return &kernel->lanes;
    return loop ? &loop->lanes : &w->lanes;
}

Term lane_of(Walk *w, IrType type) {
    if (!ir_type_is_vector(type))
        return w->terms->zero;
    Term count = term_constant(w->terms, type.lanes);
    if (type.scalable)
        count = term_mul(w->terms, count, vscale_of(w));
    Term lane = map_get(lanes_here(w), count);
    if (!lane) {
        lane = term_counter(w->terms, "lane", count);
        map_put(w->arena, lanes_here(w), count, lane);
        w->facts->given = term_and(w->terms, w->facts->given, term_lt(w->terms, lane, count));
    }
    return lane;
}

Term unknown_value(Walk *w, IrType type) {
    w->unknown_count++;
    Term fresh = term_opaque(w->terms, interval_of_type(type));
    if (!ir_type_is_vector(type))
        return fresh;
    Symbol symbol = {SYMBOL_UNKNOWN, ++w->symbol_count, .result = type};
    return symbol_apply(w->terms, symbol, NULL, ORIGIN_OPAQUE, (Term[]){fresh, lane_of(w, type)},
                        2);
}

static Term at_lane(Walk *w, Term term, Term lane, Term wanted) {
    return lane == wanted || term_is_constant(lane) ? term
                                                    : term_substitute(w->terms, term, lane, wanted);
}

static Term variable_value(Walk *w, IrRef var) {
    const Meaning *meaning = look_up(w, var);
    if (meaning && meaning->term)
        return meaning->lane ? at_lane(w, meaning->term, meaning->lane, lane_of(w, var->type))
                             : meaning->term;
    if (meaning && meaning->pointer.storage)
        meaning->pointer.storage->escaped = true;
    return unknown_value(w, var->type);
}

static Term immediate_value(Walk *w, IrRef immediate) {
    IrType type = immediate->type;
    if (immediate->kind == IR_FLOAT_IMM && ir_type_is_float(type)) {
        IrScalar rounded = {.f = ir_scalar_round(type, immediate->float_value)};
        return term_constant(w->terms, symbol_from_scalar(type, rounded));
    }
    if (immediate->kind == IR_FLOAT_IMM || !is_integral(type))
        return unknown_value(w, type);
    Wide value = symbol_from_scalar(type, (IrScalar){.i = immediate->int_value});
    return term_wrap(w->terms, term_constant(w->terms, value), interval_of_type(type));
}

// An arm that is not `lazy` may be evaluated even when it is not chosen.
static Term value_under(Walk *w, IrRef test, Term tested, Term condition, IrRef arm, bool lazy) {
    if (arm->kind <= IR_ANY)
        return value_of(w, arm);
    Scope scope = scope_open(w);
    note_value(w, test, tested);
    if (lazy)
        guard(w, condition);
    else
        w->place.soft = term_and(w->terms, w->place.soft, condition);
    Term value = value_of(w, arm);
    scope_close(w, &scope);
    return value;
}

Term branch_value(Walk *w, IrRef condition, IrRef then, IrRef otherwise, bool lazy) {
    Term raw = value_of(w, condition);
    if (lazy)
        use_value(w, raw);
    if (then == otherwise)
        return value_of(w, then);
    // Arithmetic on data is no fault, even where it picks a value.
    Term tested = settle(w, raw, lazy && !(raw->origins & (ORIGIN_INPUT | ORIGIN_OPAQUE)));
    Term holds = term_truth(w->terms, tested);
    w->by_lanes |= lazy && differs_by_lane(w, holds);
    Term first = value_under(w, condition, tested, holds, then, lazy);
    Term second = value_under(w, condition, tested, term_not(w->terms, holds), otherwise, lazy);
    return term_choice(w->terms, lazy ? holds : term_truth(w->terms, raw), first, second);
}

static Term logic_value(Walk *w, IrRef expr) {
    Terms *terms = w->terms;
    bool both = expr->binary.op == IR_OP_AND;
    Term raw = value_of(w, expr->binary.a);
    Term tested = settle(w, raw, false);
    Term needed = both ? term_truth(terms, tested) : term_not(terms, term_truth(terms, tested));
    Term right = value_under(w, expr->binary.a, tested, needed, expr->binary.b, false);
    return (both ? term_and : term_or)(terms, term_truth(terms, raw), term_truth(terms, right));
}

static Term ramp_value(Walk *w, IrRef ramp) {
    Term base = value_of(w, ramp->ramp.base), stride = value_of(w, ramp->ramp.stride);
    if (!ir_type_is_integer(ramp->type) || ir_type_is_vector(ramp->ramp.base->type))
        return unknown_value(w, ramp->type);
    Term step = term_mul(w->terms, stride, lane_of(w, ramp->type));
    return machine_value(w, ramp, term_add(w->terms, base, step), false);
}

static Term broadcast_value(Walk *w, IrRef broadcast) {
    Term value = value_of(w, broadcast->operand);
    return ir_type_is_vector(broadcast->operand->type) ? unknown_value(w, broadcast->type) : value;
}

static Term shuffled_lane(Walk *w, IrRef shuffle, const Term *vectors, IrRef index) {
    int64_t at = index->kind == IR_INT_IMM ? index->int_value : -1;
    for (size_t i = 0; i < shuffle->shuffle.vectors.count && at >= 0; i++) {
        IrType type = shuffle->shuffle.vectors.items[i]->type;
        if (type.scalable)
            break;
        if (at < type.lanes)
            return at_lane(w, vectors[i], lane_of(w, type), term_constant(w->terms, at));
        at -= type.lanes;
    }
    return unknown_value(w, ir_type_element(shuffle->type));
}

static Term shuffle_value(Walk *w, IrRef shuffle) {
    IrList vectors = shuffle->shuffle.vectors, indices = shuffle->shuffle.indices;
    Term *values = ARENA_ARRAY(w->arena, Term, vectors.count);
    for (size_t i = 0; i < vectors.count; i++)
        values[i] = value_of(w, vectors.items[i]);
    if (indices.count != shuffle->type.lanes || !indices.count || indices.count > LONGEST_SHUFFLE)
        return unknown_value(w, shuffle->type);
    Term lane = lane_of(w, shuffle->type);
    Term value = shuffled_lane(w, shuffle, values, indices.items[0]);
    for (size_t i = 1; i < indices.count; i++) {
        Term here_on = term_le(w->terms, term_constant(w->terms, (Wide)i), lane);
        value = term_choice(w->terms, here_on, shuffled_lane(w, shuffle, values, indices.items[i]),
                            value);
    }
    return value;
}

void bind_variable(Walk *w, IrRef var, IrRef value) {
    if (var->type.code == IR_HANDLE) {
        give_meaning(w, var, (Meaning){.pointer = pointer_of(w, value)});
        return;
    }
    Term term = carried_value(w, value, var->type);
    define_value(w, var, term ? value : NULL, term ? term : unknown_value(w, var->type), false);
}

static Term let_value(Walk *w, IrRef let) {
    Scope scope = scope_open(w);
    bind_variable(w, let->let.var, let->let.value);
    Term bound = look_up(w, let->let.var)->term, earlier = map_get(&w->lets, let->let.var);
    w->moment += !bound || (earlier && earlier != bound);
    map_put(w->arena, &w->lets, let->let.var, bound);
    Term value = value_of(w, let->let.body);
    scope_close(w, &scope);
    return value;
}

static Term compute_value(Walk *w, IrRef expr) {
    switch (expr->kind) {
    case IR_INT_IMM:
    case IR_FLOAT_IMM: return immediate_value(w, expr);
    case IR_VAR: return variable_value(w, expr);
    case IR_CAST: return cast_value(w, expr);
    case IR_BINARY:
        if (ir_op_info(expr->binary.op)->op_class == IR_CLASS_LOGIC)
            return logic_value(w, expr);
        return operation_value(w, expr, expr->binary.op, (IrRef[]){expr->binary.a, expr->binary.b},
                               2);
    case IR_NOT: return term_not(w->terms, term_truth(w->terms, value_of(w, expr->operand)));
    case IR_SELECT:
        return branch_value(w, expr->branch.condition, expr->branch.then, expr->branch.otherwise,
                            false);
    case IR_RAMP: return ramp_value(w, expr);
    case IR_BROADCAST: return broadcast_value(w, expr);
    case IR_SHUFFLE: return shuffle_value(w, expr);
    case IR_LET: return let_value(w, expr);
    case IR_LOAD: return load_value(w, expr);
    case IR_CALL: return call_value(w, expr);
    case IR_REDUCE: return reduce_value(w, expr);
    case IR_UNKNOWN_EXPR:
        return unmodelled_value(w, expr, expr->unknown.uses, expr->unknown.reason);
    default: return unknown_value(w, expr->type);
    }
}

static bool still_valid(const Walk *w, const Memo *memo) {
    return memo->moment == w->moment && (!memo->path || (term_includes(w->place.path, memo->path) &&
                                                         term_includes(w->place.soft, memo->soft)));
}

Term value_of(Walk *w, IrRef expr) {
    Memo *memo = expr->depth > SHALLOW ? map_get(&w->memo, expr) : NULL;
    if (memo && still_valid(w, memo)) {
        hold_value(w, memo->term);
        return memo->term;
    }
    if (!may_visit(w, expr))
        return unknown_value(w, expr->type);
    size_t moment = w->moment, records = w->records;
    size_t held = w->held.count, unknown_count = w->unknown_count;
    w->depth++;
    Term term = compute_value(w, expr);
    w->depth--;
    pass_on_held(w, held, expr, term, unknown_count == w->unknown_count);
    w->unknown_count = unknown_count;
    if (expr->depth > SHALLOW) {
        if (!memo) {
            memo = ARENA_NEW(w->arena, Memo);
            map_put(w->arena, &w->memo, expr, memo);
        }
        *memo = (Memo){term, moment, records == w->records ? NULL : w->place.path, w->place.soft};
    }
    return term;
}
