// Expressions as terms. A vector's term speaks of one lane, which is a variable.
#include "analyzer/check/facts/walk.h"

enum { LONGEST_SHUFFLE = 64 };

static Term variable_value(Walk *w, IrRef var) {
    const Meaning *meaning = look_up(w, var);
    if (meaning && meaning->rereads)
        doubt_rereads(w, meaning->rereads);
    if (meaning && meaning->term)
        return meaning->lane ? at_lane(w, meaning->term, meaning->lane, lane_of(w, var->type))
                             : meaning->term;
    if (meaning && meaning->pointer.storage)
        meaning->pointer.storage->escaped = true;
    return unknown_value(w, var->type);
}

static Term immediate_value(Walk *w, IrRef immediate) {
    IrType type = immediate->type;
    if (immediate->kind == IR_FLOAT_IMM && ir_type_is_float(type))
        return literal_value(w, immediate, false);
    if (immediate->kind == IR_FLOAT_IMM || !is_integral(type))
        return unknown_value(w, type);
    Wide value = symbol_from_scalar(type, (IrScalar){.i = immediate->int_value});
    return term_wrap(w->terms, term_constant(w->terms, value), interval_of_type(type));
}

static Term ramp_value(Walk *w, IrRef ramp) {
    size_t accesses = w->facts->accesses.count;
    Term base = value_of(w, ramp->ramp.base), stride = value_of(w, ramp->ramp.stride);
    doubt_repeated_operand(w, accesses);
    if (!ir_type_is_integer(ramp->type) || ir_type_is_vector(ramp->ramp.base->type))
        return unknown_value(w, ramp->type);
    if (differs_by_lane(w, ramp) && !term_is(vectorized_loop(w)->counter.extent, ramp->type.lanes))
        doubt(w, ramp, ACT_ACCESS,
              "the vectoriser may merge this ramp wrongly with the loop's own");
    Term step = term_mul(w->terms, stride, lane_of(w, ramp->type));
    return machine_value(w, ramp, term_add(w->terms, base, step), false);
}

static Term broadcast_value(Walk *w, IrRef broadcast) {
    size_t accesses = w->facts->accesses.count;
    Term value = value_of(w, broadcast->operand);
    doubt_repeated_operand(w, accesses);
    if (!w->quiet && !w->place.scalarized && differs_by_lane(w, broadcast->operand))
        note_operands_in_lanes(w, (IrList){&broadcast->operand, 1});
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

void bind_variable(Walk *w, IrRef binding) {
    IrRef var = binding->let.var, value = binding->let.value;
    if (var->type.code == IR_HANDLE) {
        Pointer pointer = pointer_of(w, value);
        // TVM counts the access where the user binds the pointer, and not where it is used.
        if (binding->kind == IR_BIND && !w->expansion)
            pointer.mask = 0;
        give_meaning(w, var, (Meaning){.pointer = pointer});
        note_modelled(w, binding, ACT_ACCESS);
        return;
    }
    Term term = carried_value(w, value, var->type);
    if (term && binding->kind == IR_BIND)
        doubt_lane_operand(w, term);
    define_value(w, var, term ? value : NULL,
                 term ? named_value(w, term) : unknown_value(w, var->type), false);
    attach_loads(w, var, value);
    note_fixed_binding(w, var, value);
}

static Term let_value(Walk *w, IrRef let) {
    Scope scope = scope_open(w);
    bind_variable(w, let);
    Term bound = look_up(w, let->let.var)->term, earlier = map_get(&w->lets, let->let.var);
    w->moment += !bound || (earlier && earlier != bound);
    map_put(w->arena, &w->lets, let->let.var, bound);
    Term value = value_of(w, let->let.body);
    scope_close(w, &scope);
    return value;
}

static bool compares_lanes(Walk *w, IrRef condition) {
    if (condition->kind == IR_NOT)
        return compares_lanes(w, condition->operand);
    if (condition->kind != IR_BINARY)
        return false;
    IrOpClass op_class = ir_op_info(condition->binary.op)->op_class;
    return op_class == IR_CLASS_LOGIC
               ? compares_lanes(w, condition->binary.a) && compares_lanes(w, condition->binary.b)
               : op_class == IR_CLASS_COMPARISON && becomes_vector(w, condition);
}

// OpenCL selects a lane by its top bit, which only a comparison of vectors sets.
static Term select_value(Walk *w, IrRef select) {
    if (ir_target(w->place.function) == IR_TARGET_OPENCL && becomes_vector(w, select) &&
        !compares_lanes(w, select->branch.condition))
        doubt_meaning(w, w->statement,
                      "OpenCL may take this condition of a vector Select for false");
    return branch_value(w, select->branch.condition, select->branch.then, select->branch.otherwise,
                        false);
}

// Bounds let TVM's simplifier decide a comparison, and remove a clamp, a quotient or a remainder.
static Term binary_value(Walk *w, IrRef expr) {
    IrRef operands[] = {expr->binary.a, expr->binary.b};
    Term value = operation_value(w, expr, expr->binary.op, operands, COUNT_OF(operands));
    doubt_hinted_cut(w, expr);
    if (expr->binary.op < IR_OP_DIV || expr->binary.op > IR_OP_GE ||
        !is_integral(operands[0]->type) || !has_stale_bounds(w, expr))
        return value;
    Term drops = facts_disagreement(
        w->facts, "TVM may take an earlier test of this cell to hold after it was written");
    return term_choice(w->terms, drops, unknown_value(w, expr->type), value);
}

static Term node_value(Walk *w, IrRef expr) {
    switch (expr->kind) {
    case IR_INT_IMM:
    case IR_FLOAT_IMM: return immediate_value(w, expr);
    case IR_VAR: return variable_value(w, expr);
    case IR_CAST: return cast_value(w, expr);
    case IR_BINARY:
        if (ir_op_info(expr->binary.op)->op_class == IR_CLASS_LOGIC)
            return logic_value(w, expr);
        return binary_value(w, expr);
    case IR_NOT:
        return negated_value(w, expr->operand, term_truth(w->terms, value_of(w, expr->operand)));
    case IR_SELECT: return select_value(w, expr);
    case IR_RAMP: return ramp_value(w, expr);
    case IR_BROADCAST: return broadcast_value(w, expr);
    case IR_SHUFFLE: return shuffle_value(w, expr);
    case IR_LET: return let_value(w, expr);
    case IR_LOAD: return load_value(w, expr);
    case IR_CALL: return call_value(w, expr);
    case IR_REDUCE: return reduce_value(w, expr);
    case IR_UNKNOWN_EXPR: return foreign_node_value(w, expr);
    default: return unknown_value(w, expr->type);
    }
}

Term compute_value(Walk *w, IrRef expr) {
    size_t accesses = w->facts->accesses.count;
    bool has_scope = is_printed_operator(w, expr);
    bool is_expanded = ir_is_call(ir_as_written(expr), IR_OP_UNMODELLED);
    w->operators += has_scope;
    w->formulas += is_expanded;
    w->differences += is_integer_difference(expr);
    Term value = node_value(w, expr);
    note_cached_operands(w, expr, accesses);
    w->operators -= has_scope;
    w->formulas -= is_expanded;
    w->differences -= is_integer_difference(expr);
    return value;
}
