// Comparisons, connectives and choices. Negations are pushed down to the comparisons.
#include "analyzer/prove/term.h"

static Term truth_value(const Terms *terms, bool value) {
    return value ? terms->one : terms->zero;
}

// Each factor over `divisor`, and the offset rounded down.
static Term reduced(Terms *terms, Term a, Wide divisor) {
    if (divisor == 1)
        return a;
    Sum sum;
    sum_start(&sum, wide_div(term_offset(a), divisor));
    for (size_t i = 0; i < term_parts(a); i++)
        sum_add(&sum, term_part(a, i), wide_div(term_factor(a, i), divisor));
    return sum_finish(terms, &sum);
}

static Term nonnegative(Terms *terms, Term a) {
    if (a->range.lo >= 0 || a->range.hi < 0)
        return truth_value(terms, a->range.lo >= 0);
    a = reduced(terms, a, term_stride(a));
    if (term_parts(a) == 1 && term_is_condition(term_part(a, 0)))
        return term_factor(a, 0) > 0 ? term_part(a, 0) : term_not(terms, term_part(a, 0));
    return term_atom(terms, TERM_NONNEGATIVE, &a, 1);
}

Term term_le(Terms *terms, Term a, Term b) {
    return a->range.hi <= b->range.lo ? terms->one : nonnegative(terms, term_sub(terms, b, a));
}

Term term_lt(Terms *terms, Term a, Term b) {
    return a->range.hi < b->range.lo ? terms->one : term_le(terms, term_plus(terms, a, 1), b);
}

Term term_eq(Terms *terms, Term a, Term b) {
    Term gap = term_sub(terms, a, b);
    if (gap->range.lo >= 0)
        return nonnegative(terms, term_scale(terms, gap, -1));
    if (gap->range.hi <= 0)
        return nonnegative(terms, gap);
    Wide stride = term_stride(gap);
    if (wide_mod(term_offset(gap), stride))
        return terms->zero;
    gap = reduced(terms, gap, term_factor(gap, 0) < 0 ? -stride : stride);
    return term_atom(terms, TERM_ZERO, &gap, 1);
}

Term term_ne(Terms *terms, Term a, Term b) {
    return term_not(terms, term_eq(terms, a, b));
}

Term term_in(Terms *terms, Term a, Interval range) {
    Term above =
        a->range.lo >= range.lo ? terms->one : term_le(terms, term_constant(terms, range.lo), a);
    Term below =
        a->range.hi <= range.hi ? terms->one : term_le(terms, a, term_constant(terms, range.hi));
    return term_and(terms, above, below);
}

Term term_below(Terms *terms, Term a, Term extent) {
    Term above = term_le(terms, terms->zero, a);
    return term_and(terms, above, term_lt(terms, a, extent));
}

Term term_truth(Terms *terms, Term a) {
    return term_is_condition(a) ? a : term_ne(terms, a, terms->zero);
}

Term term_opaque_condition(Terms *terms) {
    return term_truth(terms, term_opaque(terms, (Interval){0, 1}));
}

static size_t members(Term term, TermKind kind) {
    return term->kind == kind ? term->count : 1;
}

static Term member(Term term, TermKind kind, size_t i) {
    return term->kind == kind ? term->args[i] : term;
}

// Merges two sorted sets. One that would be too long stays nested.
static Term join(Terms *terms, TermKind kind, Term a, Term b) {
    size_t in_a = members(a, kind), in_b = members(b, kind), count = 0;
    if (in_a + in_b > TERM_MAX_ARGS)
        return term_atom(terms, kind, a->id < b->id ? (Term[]){a, b} : (Term[]){b, a}, 2);
    Term merged[TERM_MAX_ARGS];
    for (size_t i = 0, j = 0; i < in_a || j < in_b;) {
        bool from_a = j == in_b || (i < in_a && member(a, kind, i)->id <= member(b, kind, j)->id);
        Term next = from_a ? member(a, kind, i++) : member(b, kind, j++);
        if (!count || merged[count - 1] != next)
            merged[count++] = next;
    }
    return term_atom(terms, kind, merged, count);
}

Term term_and(Terms *terms, Term a, Term b) {
    if (a == b || a == terms->zero || b == terms->one)
        return a;
    return a == terms->one || b == terms->zero ? b : join(terms, TERM_ALL, a, b);
}

// Inserts it into a sorted set, and returns the set's new size.
static size_t insert_member(Term *set, size_t count, Term term) {
    size_t at = count;
    while (at && set[at - 1]->id > term->id)
        at--;
    if (at && set[at - 1] == term)
        return count;
    for (size_t i = count; i > at; i--)
        set[i] = set[i - 1];
    set[at] = term;
    return count + 1;
}

static Term all_of_set(Terms *terms, const Term *set, size_t count) {
    return count > 1 ? term_atom(terms, TERM_ALL, set, count) : count ? set[0] : terms->one;
}

Term term_all(Terms *terms, TermVec conditions) {
    Term set[TERM_MAX_ARGS], earlier = terms->one;
    size_t count = 0;
    VEC_EACH (condition, conditions) {
        if (*condition == terms->zero)
            return *condition;
        for (size_t i = 0; i < term_conjuncts(*condition); i++) {
            if (count == TERM_MAX_ARGS) {
                earlier = term_and(terms, earlier, all_of_set(terms, set, count));
                count = 0;
            }
            count = insert_member(set, count, term_conjunct(*condition, i));
        }
    }
    return term_and(terms, earlier, all_of_set(terms, set, count));
}

Term term_or(Terms *terms, Term a, Term b) {
    if (a == b || a == terms->one || b == terms->zero)
        return a;
    return a == terms->zero || b == terms->one ? b : join(terms, TERM_ANY, a, b);
}

Term term_implies(Terms *terms, Term a, Term b) {
    return term_or(terms, term_not(terms, a), b);
}

static Term negate_members(Terms *terms, Term condition) {
    bool all = condition->kind == TERM_ALL;
    Term result = truth_value(terms, !all);
    for (size_t i = 0; i < condition->count; i++) {
        Term negated = term_not(terms, condition->args[i]);
        result = all ? term_or(terms, result, negated) : term_and(terms, result, negated);
    }
    return result;
}

Term term_not(Terms *terms, Term condition) {
    switch (condition->kind) {
    case TERM_NONNEGATIVE:
        return nonnegative(terms, term_combine(terms, condition->args[0], -1, terms->one, -1));
    case TERM_ZERO: return term_atom(terms, TERM_NONZERO, condition->args, 1);
    case TERM_NONZERO: return term_atom(terms, TERM_ZERO, condition->args, 1);
    case TERM_ALL:
    case TERM_ANY: break;
    default: return term_eq(terms, condition, terms->zero);
    }
    // Remembered, because conditions share their members.
    Term negation = map_get(&terms->negations, condition);
    if (!negation) {
        negation = negate_members(terms, condition);
        map_put(terms->arena, &terms->negations, condition, negation);
    }
    return negation;
}

Term term_choice(Terms *terms, Term condition, Term then, Term otherwise) {
    if (then == otherwise || term_is_constant(condition))
        return condition == terms->zero ? otherwise : then;
    bool conditions =
        (term_is_condition(then) || term_is(then, 0) || term_is(then, 1)) &&
        (term_is_condition(otherwise) || term_is(otherwise, 0) || term_is(otherwise, 1));
    if (!conditions)
        return term_atom(terms, TERM_CHOICE, (Term[]){condition, then, otherwise}, 3);
    Term taken = term_and(terms, condition, then);
    return term_or(terms, taken, term_and(terms, term_not(terms, condition), otherwise));
}

static Term extreme(Terms *terms, TermKind kind, Term a, Term b) {
    Interval gap = term_sub(terms, a, b)->range;
    if (gap.hi <= 0 || gap.lo >= 0)
        return (gap.hi <= 0) == (kind == TERM_MIN) ? a : b;
    return term_atom(terms, kind, a->id < b->id ? (Term[]){a, b} : (Term[]){b, a}, 2);
}

Term term_min(Terms *terms, Term a, Term b) {
    return extreme(terms, TERM_MIN, a, b);
}

Term term_max(Terms *terms, Term a, Term b) {
    return extreme(terms, TERM_MAX, a, b);
}

Term term_abs(Terms *terms, Term a) {
    return a->range.lo >= 0 ? a : term_max(terms, a, term_scale(terms, a, -1));
}

static bool has_conjunct(Term whole, Term conjunct) {
    for (size_t i = 0; i < term_conjuncts(whole); i++) {
        if (term_conjunct(whole, i) == conjunct)
            return true;
    }
    return false;
}

bool term_includes(Term whole, Term part) {
    for (size_t i = 0; whole != part && i < term_conjuncts(part); i++) {
        if (!has_conjunct(whole, term_conjunct(part, i)))
            return false;
    }
    return true;
}

Term term_without(Terms *terms, Term whole, Term part) {
    TermVec rest = {.items = (Term[TERM_MAX_ARGS]){0}};
    for (size_t i = 0; whole != part && i < term_conjuncts(whole); i++) {
        if (!has_conjunct(part, term_conjunct(whole, i)))
            rest.items[rest.count++] = term_conjunct(whole, i);
    }
    return term_all(terms, rest);
}

static Term open_alternatives(Terms *terms, Term any, Term known) {
    Term open = terms->zero;
    for (size_t i = 0; i < any->count; i++) {
        if (term_includes(known, any->args[i]))
            return terms->one;
        if (!term_includes(known, term_not(terms, any->args[i])))
            open = term_or(terms, open, any->args[i]);
    }
    return open;
}

Term term_under(Terms *terms, Term condition, Term known) {
    TermVec rest = {.items = (Term[TERM_MAX_ARGS]){0}, .count = term_conjuncts(condition)};
    for (size_t i = 0; i < rest.count; i++) {
        Term part = term_conjunct(condition, i);
        rest.items[i] = part->kind == TERM_ANY ? open_alternatives(terms, part, known) : part;
    }
    return term_all(terms, rest);
}
