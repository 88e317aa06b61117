#include "analyzer/compare/proof/match.h"

enum { MOST_MISMATCHES = 64 };

Sameness match_fails(Matcher *m, Term where, const char *reason) {
    if (m->mismatches.count < MOST_MISMATCHES)
        VEC_PUSH(
            m->ix->arena, m->mismatches,
            (Mismatch){reason, where, {m->statements[SIDE_BEFORE], m->statements[SIDE_AFTER]}});
    return SAME_UNPROVED;
}

static Sameness over_reals(Sameness sameness) {
    return sameness_of_both(sameness, SAME_OVER_REALS);
}

static Val first_case_in(Val value, const VarSet *vars, Indices *ix, size_t *steps) {
    if (!value->has_case || !*steps || (vars && !vars_meet(value->vars, vars)))
        return NULL;
    --*steps;
    if (value->kind == VAL_CASE && (!vars || vars_meet(vars_of(ix, value->term), vars)))
        return value;
    Val found = NULL;
    for (size_t i = 0; i < value->count && !found; i++)
        found = first_case_in(value->args[i], vars, ix, steps);
    return found;
}

Val first_case(Val value, const VarSet *vars, Indices *ix) {
    return first_case_in(value, vars, ix, &(size_t){UINT16_MAX});
}

static Val in_arm(Matcher *m, Val value, Val split, size_t arm, Term known) {
    return value == split ? split->args[arm]
                          : val_replace(m->vals, value,
                                        (Replacement){NULL, split, split->args[arm], true}, known);
}

static Sameness match_cases(Matcher *m, Val before, Val after, Val split, Term known) {
    Terms *terms = m->ix->terms;
    Term condition = index_decide(m->ix, known, split->term);
    bool is_outermost = split == before || split == after;
    Sameness sameness = SAME_BIT_FOR_BIT;
    for (size_t arm = 0; arm < 2 && sameness; arm++) {
        Term taken = arm ? term_not(terms, condition) : condition,
             both = term_and(terms, known, taken);
        if (taken == terms->zero)
            continue;
        Val a = is_outermost && before != split ? before : in_arm(m, before, split, arm, both);
        Val b = is_outermost && after != split ? after : in_arm(m, after, split, arm, both);
        sameness = sameness_of_both(sameness, match_values(m, a, b, both));
    }
    return sameness;
}

// To add nothing is to add 0, but for the sign of a zero.
static Sameness match_nothing(Matcher *m, Val before, Val after, Term known) {
    Val nothing = before->kind == VAL_NOTHING ? before : after;
    if (before->kind == after->kind && before->op == after->op)
        return SAME_BIT_FOR_BIT;
    if (!nothing->count)
        return match_fails(m, known, "one reduction takes in a value that the other does not");
    size_t mark = m->mismatches.count;
    Sameness sameness = match_values(m, before == nothing ? nothing->args[0] : before,
                                     after == nothing ? nothing->args[0] : after, known);
    for (size_t i = mark; i < m->mismatches.count; i++)
        m->mismatches.items[i].reason = "one reduction takes in a value that the other does not";
    return is_integral(nothing->type) ? sameness : over_reals(sameness);
}

static Sameness match_terms(Matcher *m, Term before, Term after, Term known, const char *reason) {
    if (index_equal(m->ix, known, before, after))
        return SAME_BIT_FOR_BIT;
    return match_fails(m, term_and(m->ix->terms, known, term_ne(m->ix->terms, before, after)),
                       reason);
}

// Whether the value looks at the bits of something that is computed from the carry.
static bool sees_bits_of(Vals *vals, Val value, Val carry, uint64_t pass) {
    if (!val_mentions(value, carry) || value->pass == pass)
        return false;
    value->pass = pass;
    bool sees = val_sees_bits(value) ||
                (value->kind == VAL_LOOP &&
                 sees_bits_of(vals, value->args[1], value->args[2], ++vals->passes));
    for (size_t i = 0; i < value->count && !sees; i++)
        sees = sees_bits_of(vals, value->args[i], carry, pass);
    return sees;
}

// By induction.
static Sameness match_loops(Matcher *m, Val before, Val after, Term known) {
    Indices *ix = m->ix;
    if (!index_equal(ix, known, before->term, after->term))
        return SAME_UNPROVED;
    Sameness starts = match_values(m, before->args[0], after->args[0], known);
    Term counter = index_counter(ix, before->counter->name, before->term);
    Term inside = term_and(ix->terms, known, term_lt(ix->terms, counter, before->term));
    if (!starts || index_decide(ix, known, term_lt(ix->terms, ix->terms->zero, before->term)) ==
                       ix->terms->zero)
        return starts;
    Val carry = val_carry(m->vals, before->type), steps[SIDE_COUNT];
    for (int side = 0; side < SIDE_COUNT; side++) {
        Val loop = side == SIDE_BEFORE ? before : after;
        Replacement shared = {valuation_with(ix, NULL, loop->counter, counter), loop->args[2],
                              carry};
        steps[side] = val_replace(m->vals, loop->args[1], shared, inside);
    }
    Sameness sameness = sameness_of_both(starts, match_values(m, steps[0], steps[1], inside));
    // The steps were matched as if the two carries had the same bits.
    for (int side = 0; side < SIDE_COUNT && sameness == SAME_OVER_REALS; side++) {
        if (sees_bits_of(m->vals, steps[side], carry, ++m->vals->passes))
            return SAME_UNPROVED;
    }
    return sameness;
}

static Sameness match_alike(Matcher *m, Val before, Val after, Term known);

// Only the whole of a chain is worth regrouping.
static Sameness match_operand(Matcher *m, Val parent, Val before, Val after, Term known) {
    bool goes_on = parent->kind == VAL_APPLY && val_is_reduction(parent->op) && before != after &&
                   before->kind == VAL_APPLY && after->kind == VAL_APPLY &&
                   before->op == parent->op && after->op == parent->op && m->steps && m->depth;
    if (!goes_on)
        return match_values(m, before, after, known);
    m->steps--;
    m->depth--;
    Sameness sameness = match_alike(m, before, after, known);
    m->depth++;
    return sameness;
}

// The last operand first: in a chain it is the short one.
static Sameness match_operands(Matcher *m, Val before, Val after, bool swapped, Term known) {
    Sameness sameness = SAME_BIT_FOR_BIT;
    for (size_t i = before->count; sameness && i-- > 0;)
        sameness = sameness_of_both(sameness, match_operand(m, before, before->args[i],
                                                            after->args[swapped ? !i : i], known));
    return sameness;
}

static bool reads_alike(Val before, Val after, bool swapped) {
    return before->args[0]->inputs == after->args[swapped]->inputs &&
           before->args[1]->inputs == after->args[!swapped]->inputs;
}

// Where both are the same kind of node.
static Sameness match_alike(Matcher *m, Val before, Val after, Term known) {
    if (before->kind != after->kind || before->op != after->op || before->number != after->number ||
        before->count != after->count || !ir_type_equal(before->type, after->type) ||
        before->kind == VAL_CARRY)
        return SAME_UNPROVED;
    if (before->kind == VAL_LOOP)
        return match_loops(m, before, after, known);
    if (before->term)
        return match_terms(m, before->term, after->term, known,
                           before->kind == VAL_INPUT ? "they read different cells"
                                                     : "an integer differs");
    for (size_t i = 0; i < before->count; i++) {
        IrType a = before->args[i]->type, b = after->args[i]->type;
        if (!ir_type_equal(a, b) &&
            (before->kind == VAL_REINTERPRET || !ir_type_is_float(a) || !ir_type_is_float(b)))
            return SAME_UNPROVED;
    }
    IrOp op = before->kind == VAL_APPLY ? before->op : IR_OP_UNMODELLED;
    bool commutes = val_is_reduction(op) || op == IR_OP_EQ || op == IR_OP_NE;
    Sameness sameness =
        commutes && !reads_alike(before, after, false) && reads_alike(before, after, true)
            ? SAME_UNPROVED
            : match_operands(m, before, after, false, known);
    if (!sameness && commutes && reads_alike(before, after, true)) {
        sameness = match_operands(m, before, after, true, known);
        if ((op == IR_OP_MIN || op == IR_OP_MAX) && ir_type_is_float(before->type))
            sameness = over_reals(sameness);
    }
    // Over the reals a float has no bits.
    return val_sees_bits(before) && sameness != SAME_BIT_FOR_BIT ? SAME_UNPROVED : sameness;
}

// Terms know what the guards say of integer inputs.
static Sameness match_integers(Matcher *m, Val before, Val after, Term known) {
    bool are_terms_better = before->kind == VAL_INDEX || after->kind == VAL_INDEX ||
                            known->origins & ORIGIN_INPUT || m->ix->prover->theory;
    Term a = are_terms_better ? val_term(m->vals, before, USE_AS_VALUE) : NULL;
    Term b = a ? val_term(m->vals, after, USE_AS_VALUE) : NULL;
    return b ? match_terms(m, a, b, known, "an integer differs") : SAME_UNPROVED;
}

static Sameness match_unlike(Matcher *m, Val before, Val after, Term known) {
    Val a = val_without_rounding(before), b = val_without_rounding(after);
    if (a != before || b != after)
        return over_reals(match_values(m, a, b, known));
    if (before->kind == after->kind && before->term && before->kind != VAL_LOOP)
        return SAME_UNPROVED;
    if (is_integral(before->type) && (before->has_loop || after->has_loop) &&
        match_places(m, before, after, known))
        return SAME_OVER_REALS;
    IrOp op = reduction_in(before);
    op = op ? op : reduction_in(after);
    Sameness sameness = op ? match_reductions(m, before, after, op, known) : SAME_UNPROVED;
    if (sameness || (before->kind == VAL_LOOP && after->kind == VAL_LOOP))
        return sameness;
    Val split = first_case(before, NULL, m->ix);
    split = split ? split : first_case(after, NULL, m->ix);
    if (split)
        return match_cases(m, before, after, split, known);
    sameness = match_integers(m, before, after, known);
    return sameness ? sameness : match_formulas(m, before, after, known);
}

// A loop that surely does not run is its start.
static Val unless_empty(Matcher *m, Val value, Term known) {
    Terms *terms = m->ix->terms;
    while (value->kind == VAL_LOOP &&
           index_is_evident(m->ix, known, term_le(terms, value->term, terms->zero)))
        value = value->args[0];
    return value;
}

static Sameness match_afresh(Matcher *m, Val before, Val after, Term known) {
    before = unless_empty(m, before, known);
    after = unless_empty(m, after, known);
    if (before == after && !before->unknown)
        return SAME_BIT_FOR_BIT;
    if (before->kind == VAL_CASE || after->kind == VAL_CASE)
        return match_cases(m, before, after, before->kind == VAL_CASE ? before : after, known);
    if (before->kind == VAL_UNKNOWN || after->kind == VAL_UNKNOWN)
        return match_fails(m, known,
                           before->kind == VAL_UNKNOWN ? before->unknown : after->unknown);
    if (before->kind == VAL_NOTHING || after->kind == VAL_NOTHING)
        return match_nothing(m, before, after, known);
    if (ir_type_is_float(before->type) != ir_type_is_float(after->type) ||
        (is_integral(before->type) && !ir_type_equal(before->type, after->type)))
        return SAME_UNPROVED;
    Sameness sameness = match_alike(m, before, after, known);
    return sameness ? sameness : match_unlike(m, before, after, known);
}

Sameness match_values(Matcher *m, Val before, Val after, Term known) {
    static const Sameness answers[] = {SAME_UNPROVED, SAME_OVER_REALS, SAME_BIT_FOR_BIT};
    Indices *ix = m->ix;
    if (before == after && !before->unknown)
        return SAME_BIT_FOR_BIT;
    if (!m->steps || !m->depth || !m->failures || index_is_exhausted(ix))
        return m->mismatches.count
                   ? SAME_UNPROVED
                   : match_fails(m, known, "the budget for matching their values ran out");
    // A reduction is often matched again for other cells, on which it does not depend.
    if (before->kind == VAL_LOOP || after->kind == VAL_LOOP)
        known = index_linked(ix, known, vars_union(ix, before->vars, after->vars));
    Term pair = term_constant(ix->terms, (Wide)before->id << 32 | after->id);
    Term key = index_tuple(ix, (Term[]){pair, known}, 2);
    const Sameness *answer = map_get(&m->answers, key);
    if (answer)
        return *answer;
    map_put(ix->arena, &m->answers, key, &answers[SAME_UNPROVED]); // meanwhile
    Matcher outer = *m;
    m->steps--;
    m->depth--;
    for (int side = 0; side < SIDE_COUNT; side++) {
        IrRef statement = (side == SIDE_BEFORE ? before : after)->stored_by[side];
        m->statements[side] = statement ? statement : m->statements[side];
    }
    Sameness sameness = match_afresh(m, before, after, known);
    if (!ir_type_equal(before->type, after->type))
        sameness = over_reals(sameness);
    if (sameness)
        m->mismatches.count = outer.mismatches.count;
    else if (m->mismatches.count == outer.mismatches.count)
        match_fails(m, known, "their values are computed differently");
    m->depth++;
    m->failures -= !sameness && m->failures;
    for (int side = 0; side < SIDE_COUNT; side++)
        m->statements[side] = outer.statements[side];
    map_put(ix->arena, &m->answers, key, &answers[sameness]);
    return sameness;
}
