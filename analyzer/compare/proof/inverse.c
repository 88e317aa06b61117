#include "analyzer/compare/proof/inverse.h"

#include <math.h>

enum { MOST_DIGITS = 16 };

// A part of a sum that has unknowns: a variable, or some digits of a fused index.
typedef struct {
    Term atom, stride;
} Column;

// What the digits that are found so far make of a fused index.
typedef struct {
    Term source, value;
} Share;

typedef struct {
    Indices *ix;
    const Inverse *inverse;
    Term known;
    const VarSet *open; // unknowns without a value
    const Valuation *at;
    VEC(Share) digits, shares; // of the former, each source is one column
} Solving;

static void assign(Solving *s, Term var, Term value) {
    s->at = valuation_with(s->ix, s->at, var, value);
    s->open = vars_without(s->ix, s->open, var);
}

static bool is_open(const Solving *s, Term term) {
    return vars_meet(vars_of(s->ix, term), s->open);
}

static bool is_digit(Term atom) {
    return atom->kind == TERM_DIV || atom->kind == TERM_MOD;
}

// The one factor of a part that has unknowns, if it can be solved for; else NULL.
static Term open_factor(const Solving *s, Term part) {
    Term found = part->kind == TERM_PRODUCT ? NULL : part;
    for (size_t i = 0; part->kind == TERM_PRODUCT && i < part->count; i++) {
        if (!is_open(s, part->args[i]))
            continue;
        if (found)
            return NULL;
        found = part->args[i];
    }
    bool solvable =
        found && (found->kind == TERM_VAR || (is_digit(found) && !is_open(s, found->args[1])));
    return solvable ? found : NULL;
}

static bool is_wider(Terms *terms, Term a, Term b) {
    if (term_is_constant(a) && term_is_constant(b))
        return wide_abs(a->constant) >= wide_abs(b->constant);
    Interval gap = term_sub(terms, term_abs(terms, a), term_abs(terms, b))->range;
    return gap.lo >= 0 || (gap.hi > 0 && a->range.hi > b->range.hi);
}

// Takes the columns out of the side, the widest first. SIZE_MAX if it is not linear in them.
static size_t split_columns(const Solving *s, Term *side, Column *columns) {
    Terms *terms = s->ix->terms;
    size_t count = 0;
    Sum rest;
    sum_start(&rest, term_offset(*side));
    for (size_t i = 0; i < term_parts(*side); i++) {
        Term part = term_part(*side, i);
        if (!is_open(s, part)) {
            sum_add(&rest, part, term_factor(*side, i));
            continue;
        }
        Term atom = open_factor(s, part);
        if (!atom)
            return SIZE_MAX;
        size_t at = 0;
        while (at < count && columns[at].atom != atom)
            at++;
        if (at == count)
            columns[count++] = (Column){atom, term_coefficient(terms, *side, atom)};
    }
    for (size_t i = 1; i < count; i++) {
        Column column = columns[i];
        size_t at = i;
        for (; at && !is_wider(terms, columns[at - 1].stride, column.stride); at--)
            columns[at] = columns[at - 1];
        columns[at] = column;
    }
    *side = sum_finish(terms, &rest);
    return count;
}

static void add_share(Solving *s, Term atom, Term value) {
    Terms *terms = s->ix->terms;
    for (; is_digit(atom); atom = atom->args[0]) {
        if (atom->kind == TERM_DIV)
            value = term_mul(terms, value, index_at(s->ix, atom->args[1], s->at, s->known));
    }
    VEC_EACH (share, s->shares) {
        if (share->source == atom) {
            share->value = term_add(terms, share->value, value);
            return;
        }
    }
    VEC_PUSH(s->ix->arena, s->shares, (Share){atom, value});
}

// A column with a negative stride counts down from this; any other has none.
static Term top_of(Terms *terms, Column column) {
    if (column.stride->range.hi >= 0)
        return NULL;
    return column.atom->extent ? term_plus(terms, column.atom->extent, -1)
                               : term_constant(terms, wide_min(column.atom->range.hi, INT32_MAX));
}

// The value of a column, which is taken out of `rest` and `offset`.
static Term take_digit(Solving *s, Column column, Term *rest, Wide *offset) {
    Terms *terms = s->ix->terms;
    Term top = top_of(terms, column);
    Term stride = term_scale(terms, index_at(s->ix, column.stride, s->at, s->known), top ? -1 : 1);
    TermDivision split = index_divide(s->ix, *rest, stride, s->known);
    *rest = split.remainder;
    Wide skipped = term_is_constant(column.stride) ? wide_div(*offset, stride->constant) : 0;
    *offset -= skipped * term_offset(stride);
    Term value = term_plus(terms, split.quotient, -skipped);
    return top ? term_sub(terms, top, value) : value;
}

// Returns the condition on which the side has the target's value, or NULL if that is yet to be
// worked out. The copies of an unrolled statement differ by constants: unless it borrows, a
// constant is taken off digit by digit, so that all copies share the digits of the target.
static Term solve_side(Solving *s, Term side, Term target, bool is_final) {
    Indices *ix = s->ix;
    Terms *terms = ix->terms;
    Column columns[TERM_MAX_ARGS];
    size_t count = split_columns(s, &side, columns);
    if (count == SIZE_MAX)
        return NULL;
    bool borrows = s->inverse->borrows || !is_final;
    for (size_t i = 0; i < count; i++) {
        Term top = top_of(terms, columns[i]);
        borrows |= top != NULL;
        side = top ? term_add(terms, side, term_mul(terms, top, columns[i].stride)) : side;
    }
    Wide offset = borrows ? 0 : term_offset(side);
    Term fixed = index_at(ix, term_plus(terms, side, -offset), s->at, s->known);
    Term rest = index_tidy(ix, term_sub(terms, target, fixed));
    bool is_plain = is_final;
    for (size_t i = 0; i < count; i++) {
        Term value = take_digit(s, columns[i], &rest, &offset);
        if (is_final && columns[i].atom->kind == TERM_VAR) {
            assign(s, columns[i].atom, value);
        } else if (is_final) {
            VEC_PUSH(ix->arena, s->digits, (Share){columns[i].atom, value});
            is_plain = false;
        } else {
            add_share(s, columns[i].atom, value);
        }
    }
    return is_plain ? term_eq(terms, rest, term_constant(terms, offset)) : NULL;
}

// How fast the term grows with the variable, if no quotient were rounded and no remainder wrapped.
static double slope(Indices *ix, Term term, Term var) {
    if (term == var || !vars_have(vars_of(ix, term), var))
        return term == var;
    if (is_digit(term) && term_is_constant(term->args[1]))
        return slope(ix, term->args[0], var) /
               (term->kind == TERM_DIV ? (double)term->args[1]->constant : 1);
    double total = 0;
    for (size_t i = 0; term->kind == TERM_SUM && i < term->count; i++)
        total += (double)term->factors[i] * slope(ix, term->args[i], var);
    return total;
}

// The weight that a digit has in one number with another, given the other's; or 0.
static double weight_beside(const Solving *s, Term digit, Term other, double weight) {
    for (size_t i = 0; i < s->open->count; i++) {
        double own = slope(s->ix, digit, s->open->items[i]),
               theirs = slope(s->ix, other, s->open->items[i]);
        if (own > 0 && theirs > 0)
            return weight * theirs / own;
    }
    return 0;
}

// Moves the digits that share variables with the first to the front, and returns how many they are.
static size_t gather_digits(Solving *s, double *weights) {
    Share *digits = s->digits.items;
    size_t count = 1;
    weights[0] = 1;
    for (size_t i = 0; i < count; i++) {
        for (size_t j = count; j < s->digits.count && count < MOST_DIGITS; j++) {
            weights[count] = weight_beside(s, digits[j].source, digits[i].source, weights[i]);
            if (weights[count] > 0) {
                Share found = digits[j];
                digits[j] = digits[count];
                digits[count++] = found;
            }
        }
    }
    return count;
}

// Simplifiers leave the digits of one fused index in different forms. At their weights they add up
// to it all the same.
static void solve_digits(Solving *s) {
    Terms *terms = s->ix->terms;
    while (s->digits.count) {
        double weights[MOST_DIGITS], least = 1;
        size_t count = gather_digits(s, weights);
        for (size_t i = 0; i < count; i++)
            least = weights[i] < least ? weights[i] : least;
        Term whole = terms->zero, value = terms->zero;
        for (size_t i = 0; i < count; i++) {
            Wide weight = llround(fmin(weights[i] / least, 1e15));
            whole = term_combine(terms, whole, 1, s->digits.items[i].source, weight);
            value = term_combine(terms, value, 1, s->digits.items[i].value, weight);
        }
        whole = index_canonical(s->ix, whole);
        bool is_linear = !index_count_digits(s->ix, whole, s->open);
        if (is_linear)
            solve_side(s, whole, value, false);
        for (size_t i = 0; !is_linear && i < count; i++)
            add_share(s, s->digits.items[i].source, s->digits.items[i].value);
        s->digits.items += count;
        s->digits.count -= count;
    }
}

// The newest first, since it may add to the share of a part of it.
static void solve_shares(Solving *s) {
    while (s->shares.count) {
        Share *newest = s->shares.items;
        VEC_EACH (share, s->shares)
            newest = share->source->id > newest->source->id ? share : newest;
        Share next = *newest;
        *newest = s->shares.items[--s->shares.count];
        if (next.source->kind != TERM_VAR)
            solve_side(s, next.source, next.value, false);
        else if (vars_have(s->open, next.source))
            assign(s, next.source, next.value);
    }
}

// A guard such as threadIdx.x == k settles an unknown too.
static void solve_guard(Solving *s) {
    Term guard = s->inverse->guard;
    for (size_t i = 0; i < term_conjuncts(guard); i++) {
        Term part = term_conjunct(guard, i);
        if (part->kind == TERM_ZERO && is_open(s, part))
            solve_side(
                s,
                term_scale(s->ix->terms, part->args[0],
                           term_factor(part->args[0], term_parts(part->args[0]) - 1) < 0 ? -1 : 1),
                s->ix->terms->zero, false);
    }
    solve_shares(s);
}

static void require(const Solving *s, Preimage *preimage, Term about, Term condition) {
    Indices *ix = s->ix;
    preimage->hit = term_and(ix->terms, preimage->hit, condition);
    const VarSet *vars = vars_of(ix, about);
    for (size_t i = 0; i < vars->count; i++) {
        if (vars_have(s->inverse->unknowns, vars->items[i]) &&
            !vars_have(s->inverse->owned, vars->items[i]))
            return;
    }
    preimage->may = term_and(ix->terms, preimage->may, condition);
}

// The guard states a bound that is no constant.
static Term in_range(Terms *terms, Term var, Term value) {
    bool is_stated = var->range.hi >= INT16_MAX && !(var->extent && term_is_constant(var->extent));
    return term_in(terms, value, (Interval){0, is_stated ? WIDE_INFINITY : var->range.hi});
}

static Term reaches(const Solving *s, Term side, Term target) {
    Terms *terms = s->ix->terms;
    Term gap = term_sub(terms, index_at(s->ix, side, s->at, s->known), target);
    Term plain = index_canonical(s->ix, gap);
    return term_eq(terms, term_is_constant(plain) ? plain : index_tidy(s->ix, gap), terms->zero);
}

Preimage inverse_apply(Indices *ix, const Inverse *inverse, Term targets, const Valuation *outer,
                       Term known) {
    Terms *terms = ix->terms;
    Solving s = {ix, inverse, known, inverse->unknowns, outer};
    Term sides = inverse->sides, reached[TERM_MAX_ARGS] = {0};
    for (const Valuation *pin = inverse->pinned; pin; pin = pin->outer)
        assign(&s, pin->var, pin->value);
    for (size_t i = 0; i < sides->count; i++)
        reached[i] = solve_side(&s, sides->args[i], targets->args[i], true);
    solve_digits(&s);
    solve_shares(&s);
    solve_guard(&s);
    while (s.open->count)
        assign(&s, s.open->items[0], terms->zero);

    Preimage preimage = {s.at, terms->one, terms->one};
    for (size_t i = 0; i < sides->count; i++)
        require(&s, &preimage, sides->args[i],
                reached[i] ? reached[i] : reaches(&s, sides->args[i], targets->args[i]));
    for (size_t i = 0; i < inverse->unknowns->count; i++) {
        Term var = inverse->unknowns->items[i];
        require(&s, &preimage, var, in_range(terms, var, valuation_of(s.at, var)));
    }
    for (size_t i = 0; i < term_conjuncts(inverse->guard) && preimage.may != terms->zero; i++) {
        Term part = term_conjunct(inverse->guard, i);
        require(&s, &preimage, part, index_at(ix, part, s.at, known));
    }
    return preimage;
}

// Makes the guess for the cell of any one instance, and sees how much of that it finds again.
static void verify(Indices *ix, Inverse *inverse, Term known) {
    inverse->owned = inverse->unknowns;
    Preimage again = inverse_apply(ix, inverse, inverse->sides, NULL, known);
    for (size_t i = 0; i < inverse->unknowns->count; i++) {
        Term var = inverse->unknowns->items[i], guess = valuation_of(again.at, var);
        bool is_told = vars_have(vars_of(ix, inverse->sides), var) || guess != ix->terms->zero ||
                       valuation_of(inverse->pinned, var);
        if (!is_told || !index_equal(ix, known, guess, var))
            inverse->owned = vars_without(ix, inverse->owned, var);
    }
    inverse->is_complete = inverse_is_unique(inverse) || index_holds(ix, known, again.hit);
}

const Inverse *inverse_new(Indices *ix, const VarSet *unknowns, Term sides, Term guard,
                           Term known) {
    Inverse inverse = {unknowns, sides, guard};
    known = term_and(ix->terms, known, guard);
    for (size_t i = 0; i < unknowns->count; i++) {
        Term var = unknowns->items[i];
        Interval range =
            vars_have(vars_of(ix, guard), var) ? ranges_bounds(ix->prover, guard, var) : var->range;
        if (range.lo == range.hi)
            inverse.pinned =
                valuation_with(ix, inverse.pinned, var, term_constant(ix->terms, range.lo));
    }
    verify(ix, &inverse, known);
    bool has_offset = false;
    for (size_t i = 0; i < sides->count; i++)
        has_offset |= term_offset(sides->args[i]) && !term_is_constant(sides->args[i]);
    if (has_offset && !inverse_is_unique(&inverse)) {
        Inverse other = inverse;
        other.borrows = true;
        verify(ix, &other, known);
        if (other.owned->count + other.is_complete > inverse.owned->count + inverse.is_complete)
            inverse = other;
    }
    return arena_copy(ix->arena, &inverse, sizeof inverse);
}
