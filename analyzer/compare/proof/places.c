// The place of a maximum is a reduction too: the maximum of pairs of a value and an index. A kernel
// keeps the two apart, so it must be shown that the value beside each index is that pair's.
#include "analyzer/compare/proof/match.h"

enum { MOST_CONTESTS = 4096 };

#define PAIR_TYPE IR_TYPE(IR_CUSTOM, 128)

// An index is that of `pair`, whose value is `value`.
typedef struct {
    Val pair, value;
} Paired;

// The value that the kernel has beside an index is the pair's.
typedef struct {
    Val kept, value;
    Term known;
} PairClaim;

typedef struct {
    Matcher *m;
    bool seeks_least, seeks_last; // value, and index among equals
    Map carries;                  // of indices, to their Paired
    VEC(PairClaim) claims;
    size_t contests;
} PlaceSearch;

static bool is_test(Val value, IrOp op) {
    return value->kind == VAL_APPLY && value->op == op;
}

// For Select(x beats y or x == y and ..., i, j), sets x and y.
static bool as_contest(const PlaceSearch *s, Val select, Val *values) {
    if (select->kind != VAL_SELECT || !is_test(select->args[0], IR_OP_OR))
        return false;
    Val wins = select->args[0]->args[0], ties = select->args[0]->args[1];
    if (!is_test(wins, IR_OP_LT) || !is_test(ties, IR_OP_AND) || !is_test(ties->args[0], IR_OP_EQ))
        return false;
    Val x = values[0] = wins->args[!s->seeks_least], y = values[1] = wins->args[s->seeks_least];
    const Val *equals = ties->args[0]->args;
    return (equals[0] == x && equals[1] == y) || (equals[0] == y && equals[1] == x);
}

static Val at_first_iteration(const PlaceSearch *s, Val value, Val loop, Term known) {
    Indices *ix = s->m->ix;
    Replacement first = {valuation_with(ix, NULL, loop->counter, ix->terms->zero)};
    return value ? val_replace(s->m->vals, value, first, known) : NULL;
}

// A guess at the value that stands beside the carry in a step, or NULL.
static Val value_beside(const PlaceSearch *s, Val step, Val carry, Term known) {
    Val values[2];
    if (step->kind == VAL_LOOP && step->args[0] == carry)
        return at_first_iteration(s, value_beside(s, step->args[1], step->args[2], known), step,
                                  known);
    bool is_contest = as_contest(s, step, values);
    if (!is_contest && step->kind != VAL_CASE && step->kind != VAL_LOOP)
        return NULL;
    for (size_t i = 0; i < 2; i++) {
        Val operand = step->args[i + is_contest];
        if (operand == carry && is_contest)
            return values[i];
        if (operand != carry && val_mentions(operand, carry))
            return value_beside(s, operand, carry, known);
    }
    return NULL;
}

// `kept` is a guess at the value, and optional. The pair is NULL if there is none.
static Paired pair_up(PlaceSearch *s, Val index, Val kept, Term known);

static Paired pair_contest(PlaceSearch *s, Val select, const Val *values, Term known) {
    Vals *vals = s->m->vals;
    const Val *indices = select->args + 1;
    Val order = val_folded(
        vals, val_binary(vals, IR_OP_LT, indices[s->seeks_last], indices[!s->seeks_last]));
    if (++s->contests > MOST_CONTESTS ||
        !match_values(s->m, select->args[0]->args[1]->args[1], order, known))
        return (Paired){0};
    Paired parts[2];
    for (size_t i = 0; i < 2; i++) {
        parts[i] = pair_up(s, indices[i], values[i], known);
        if (!parts[i].pair)
            return parts[i];
        VEC_PUSH(s->m->ix->arena, s->claims, (PairClaim){values[i], parts[i].value, known});
        // The kernel's own form is quicker to match with what follows.
        parts[i].value =
            vars_include(values[i]->vars, parts[i].value->vars) ? values[i] : parts[i].value;
    }
    Val wins =
        val_binary(vals, IR_OP_LT, parts[!s->seeks_least].value, parts[s->seeks_least].value);
    return (Paired){val_binary(vals, IR_OP_MAX, parts[0].pair, parts[1].pair),
                    val_select(vals, wins, parts[0].value, parts[1].value)};
}

static Paired pair_cases(PlaceSearch *s, Val index, Val kept, Term known) {
    Vals *vals = s->m->vals;
    Terms *terms = s->m->ix->terms;
    Paired arms[2];
    for (size_t i = 0; i < 2; i++) {
        Term taken = term_and(terms, known, i ? term_not(terms, index->term) : index->term);
        Val guess = kept ? val_replace(vals, kept, (Replacement){.everywhere = true}, taken) : NULL;
        arms[i] = pair_up(s, index->args[i], guess, taken);
        if (!arms[i].pair)
            return arms[i];
    }
    return (Paired){val_case(vals, index->term, arms[0].pair, arms[1].pair),
                    val_case(vals, index->term, arms[0].value, arms[1].value)};
}

// By induction, the carry is the index of the pairs so far.
static Paired pair_loop(PlaceSearch *s, Val loop, Term known) {
    Vals *vals = s->m->vals;
    Indices *ix = s->m->ix;
    Val kept =
        at_first_iteration(s, value_beside(s, loop->args[1], loop->args[2], known), loop, known);
    Paired start = pair_up(s, loop->args[0], kept, known);
    if (!start.pair)
        return start;
    Paired carry = {val_carry(vals, PAIR_TYPE), val_carry(vals, start.value->type)};
    map_put(ix->arena, &s->carries, loop->args[2], arena_copy(ix->arena, &carry, sizeof carry));
    size_t first = s->claims.count;
    Term inside = term_and(ix->terms, known, term_lt(ix->terms, loop->counter, loop->term));
    Paired step = pair_up(s, loop->args[1], NULL, inside);
    if (!step.pair)
        return step;
    Term earlier = index_counter(ix, loop->counter->name, loop->counter);
    Replacement renamed = {valuation_with(ix, NULL, loop->counter, earlier), carry.value,
                           val_carry(vals, start.value->type)};
    Val so_far = val_loop(vals, earlier, loop->counter, start.value,
                          val_replace(vals, step.value, renamed, known), renamed.to);
    for (PairClaim *claim = s->claims.items + first; claim < s->claims.items + s->claims.count;
         claim++)
        claim->value =
            val_replace(vals, claim->value, (Replacement){NULL, carry.value, so_far}, claim->known);
    return (Paired){
        val_loop(vals, loop->counter, loop->term, start.pair, step.pair, carry.pair),
        val_loop(vals, loop->counter, loop->term, start.value, step.value, carry.value)};
}

static Paired pair_up(PlaceSearch *s, Val index, Val kept, Term known) {
    const Paired *carry = map_get(&s->carries, index);
    Val values[2];
    if (carry)
        return *carry;
    if (as_contest(s, index, values))
        return pair_contest(s, index, values, known);
    if (index->kind == VAL_CASE && ++s->contests <= MOST_CONTESTS)
        return pair_cases(s, index, kept, known);
    if (index->kind == VAL_LOOP)
        return pair_loop(s, index, known);
    // Such an index mentions no carry.
    if (!kept || (index->kind != VAL_INDEX && index->kind != VAL_INPUT))
        return (Paired){0};
    return (Paired){VAL(s->m->vals, VAL_PAIR, .type = PAIR_TYPE, .count = 2, .args = {kept, index}),
                    kept};
}

static bool claims_hold(const PlaceSearch *s) {
    VEC_EACH (claim, s->claims) {
        if (!match_values(s->m, claim->kept, claim->value, claim->known))
            return false;
    }
    return true;
}

Sameness match_places(Matcher *m, Val before, Val after, Term known) {
    for (unsigned order = 0; order < 4; order++) {
        size_t mark = m->mismatches.count;
        PlaceSearch s = {m, order / 2, order % 2};
        Val a = pair_up(&s, before, NULL, known).pair;
        Val b = a ? pair_up(&s, after, NULL, known).pair : NULL;
        if (b && claims_hold(&s))
            return sameness_of_both(match_values(m, a, b, known), SAME_OVER_REALS);
        m->mismatches.count = mark;
    }
    return SAME_UNPROVED;
}
