// Turns a gap into conditions that the caller can state. What it can't name, such as a loop's
// counter, is cancelled against a guard or replaced by its worst value, one step at a time.
#include "analyzer/propose/draft.h"

enum { MOST_STEPS = 200, HEAVY = 16, LARGEST_BOUND = 1 << 30 };

typedef struct {
    Draft *draft;
    bool is_guess;
    int steps;
} Abduction;

static void abduce(Abduction *abduction, Term known, Term gap);

static bool can_be_stated(const Draft *draft, Term atom) {
    bool all_factors = atom->kind == TERM_PRODUCT;
    for (size_t i = 0; all_factors && i < atom->count; i++)
        all_factors = can_be_stated(draft, atom->args[i]);
    return all_factors || atom->origins == ORIGIN_SIZE || draft_is_input(draft, atom);
}

// What can't be stated weighs little if dropping it is safe and loses little.
static size_t burden_of(const Draft *draft, Term gap) {
    size_t burden = 0;
    for (size_t i = 0; i < term_parts(gap); i++) {
        Term atom = term_part(gap, i);
        if (!can_be_stated(draft, atom))
            burden += atom->kind == TERM_VAR && term_factor(gap, i) > 0 && atom->range.lo >= 0
                          ? 1
                          : HEAVY;
    }
    return burden;
}

static Term replaced(Terms *terms, Term gap, Term atom, Term value) {
    return term_combine(terms, gap, 1, term_sub(terms, value, atom), term_factor_of(gap, atom));
}

// A length that is a constant for an empty sequence matters where it is not.
static Term with_lengths_chosen(Terms *terms, Term guard) {
    Term chosen = guard;
    for (size_t i = 0; i < term_parts(guard); i++) {
        Term atom = term_part(guard, i);
        if (atom->kind == TERM_CHOICE &&
            term_is_constant(atom->args[1]) != term_is_constant(atom->args[2]))
            chosen = replaced(terms, chosen, atom, atom->args[1 + term_is_constant(atom->args[1])]);
    }
    return chosen;
}

// The gap is not negative if neither of the two is.
typedef struct {
    Term rest, guard;
    size_t burden; // of the rest
} Cancellation;

// A loop that runs up to a size, with a guard on a length inside, is limited by that length.
static size_t rank_of(const Cancellation *cancellation) {
    return cancellation->burden + (cancellation->guard->origins & ORIGIN_INPUT ? 0 : HEAVY / 4);
}

static bool is_better(const Cancellation *a, const Cancellation *b) {
    return rank_of(a) != rank_of(b) ? rank_of(a) < rank_of(b)
                                    : term_parts(a->rest) < term_parts(b->rest);
}

static void try_guard(const Draft *draft, Term gap, Term guard, Cancellation *best) {
    Terms *terms = draft->terms;
    for (size_t i = 0; i < term_parts(gap); i++) {
        Wide ours = term_factor(gap, i), theirs = term_factor_of(guard, term_part(gap, i));
        if (!theirs || (ours < 0) != (theirs < 0) || can_be_stated(draft, term_part(gap, i)))
            continue;
        // Among integers, gap >= 0 is scale * gap + scale - 1 >= 0.
        Wide common = wide_gcd(ours, theirs), scale = wide_abs(theirs) / common;
        Term rest = term_combine(terms, gap, scale, guard, -wide_abs(ours) / common);
        rest = term_plus(terms, rest, scale - 1);
        size_t burden = burden_of(draft, rest);
        Cancellation found = {rest, guard, burden};
        if (best->guard ? is_better(&found, best) : burden < best->burden)
            *best = found;
    }
}

static Cancellation best_cancellation(const Draft *draft, Term known, Term gap) {
    Cancellation best = {.burden = burden_of(draft, gap)};
    for (size_t i = 0; i < term_conjuncts(known); i++) {
        Term conjunct = term_conjunct(known, i);
        if (conjunct->kind == TERM_NONNEGATIVE)
            try_guard(draft, gap, with_lengths_chosen(draft->terms, conjunct->args[0]), &best);
    }
    return best;
}

// The inputs that limit a counter are taken for lengths.
static void cancel(Abduction *abduction, Term known, const Cancellation *cancellation) {
    Draft *draft = abduction->draft;
    size_t before = draft->requirements.count;
    abduce(abduction, known, cancellation->rest);
    if (draft->requirements.count == before || abduction->is_guess)
        return;
    TermVec inputs = draft_inputs(draft, cancellation->guard);
    VEC_EACH (input, inputs) {
        if (!map_get(&draft->segments, *input))
            draft_require(draft, *input, true);
    }
}

// Takes a choice, a minimum or a maximum apart.
static bool split_cases(Abduction *abduction, Term known, Term gap, Term atom) {
    Terms *terms = abduction->draft->terms;
    if (atom->kind != TERM_CHOICE && atom->kind != TERM_MIN && atom->kind != TERM_MAX)
        return false;
    const Term *cases = atom->args + (atom->kind == TERM_CHOICE);
    Term first = atom->kind == TERM_CHOICE ? atom->args[0]
                 : atom->kind == TERM_MIN  ? term_le(terms, cases[0], cases[1])
                                           : term_le(terms, cases[1], cases[0]);
    abduce(abduction, term_and(terms, known, first), replaced(terms, gap, atom, cases[0]));
    abduce(abduction, term_and(terms, known, term_not(terms, first)),
           replaced(terms, gap, atom, cases[1]));
    return true;
}

// r + x // d >= 0 is r * d + x >= 0, and r - x // d >= 0 is r * d + d - 1 - x >= 0.
static bool multiply_out(Abduction *abduction, Term known, Term gap, Term atom) {
    Terms *terms = abduction->draft->terms;
    Wide sign = term_factor_of(gap, atom);
    if (atom->kind != TERM_DIV || wide_abs(sign) != 1 || atom->args[1]->range.lo < 1 ||
        atom->args[1]->origins & ~ORIGIN_SIZE)
        return false;
    Term rest = term_plus(terms, replaced(terms, gap, atom, terms->zero), sign < 0);
    Term scaled = term_combine(terms, term_mul(terms, rest, atom->args[1]), 1, atom->args[0], sign);
    abduce(abduction, known, term_plus(terms, scaled, -(sign < 0)));
    return true;
}

// NULL if nothing tells. A value that is not followed is taken to be a position, and so not
// negative.
static Term worst_value(Draft *draft, Term known, Term atom, bool highest) {
    Terms *terms = draft->terms;
    Term extent = atom->kind == TERM_MOD ? atom->args[1] : atom->extent;
    if (extent && (atom->kind == TERM_MOD || !term_is_constant(extent)))
        return highest ? term_plus(terms, draft_exact(draft, extent), -1) : terms->zero;
    Interval range = ranges_bounds(draft->facts->prover, known, atom);
    Wide bound = highest ? range.hi : range.lo;
    if (wide_abs(bound) < LARGEST_BOUND)
        return term_constant(terms, bound);
    Term in_sizes = term_bound_in_sizes(terms, atom, highest);
    if (in_sizes->origins == ORIGIN_SIZE)
        return in_sizes;
    return !highest && atom->origins & ORIGIN_OPAQUE ? terms->zero : NULL;
}

// Those without inputs go first, which may leave a factor that the others share.
static void take_worst(Abduction *abduction, Term known, Term gap) {
    Draft *draft = abduction->draft;
    for (int with_inputs = 0; with_inputs <= 1; with_inputs++) {
        for (size_t i = 0; i < term_parts(gap); i++) {
            Term atom = term_part(gap, i);
            bool has_inputs = atom->origins & ORIGIN_INPUT && atom->kind != TERM_MOD;
            if (can_be_stated(draft, atom) || has_inputs != with_inputs)
                continue;
            Term worst = worst_value(draft, known, atom, term_factor(gap, i) < 0);
            if (worst) {
                abduce(abduction, known, replaced(draft->terms, gap, atom, worst));
                return;
            }
        }
    }
}

// Without the constant or the size that all its parts are multiples of.
static Term reduced(Terms *terms, Term gap) {
    for (size_t i = 0; i < term_parts(gap); i++) {
        Term atom = term_part(gap, i);
        for (size_t j = 0; atom->kind == TERM_PRODUCT && j < atom->count; j++) {
            Term size = atom->args[j];
            if (size->origins != ORIGIN_SIZE || size->range.lo < 1)
                continue;
            TermDivision split = term_long_division(terms, gap, size);
            if (split.remainder == terms->zero)
                return reduced(terms, split.quotient);
        }
    }
    Wide stride = term_stride(gap);
    return stride > 1 ? term_long_division(terms, gap, term_constant(terms, stride)).quotient : gap;
}

static void abduce(Abduction *abduction, Term known, Term gap) {
    Draft *draft = abduction->draft;
    Terms *terms = draft->terms;
    if (++abduction->steps > MOST_STEPS || known == terms->zero ||
        ranges_prove(draft->facts->prover, known, term_le(terms, terms->zero, gap)))
        return;
    gap = reduced(terms, gap);
    if (!burden_of(draft, gap)) {
        // The value just outside may be one that the kernel skips, as -1 often is.
        Term skips = term_ne(terms, gap, term_constant(terms, -1));
        bool has_marker = skips->kind == TERM_NONZERO && term_includes(known, skips);
        draft_require(draft, term_plus(terms, gap, has_marker), abduction->is_guess);
        return;
    }
    Cancellation best = best_cancellation(draft, known, gap);
    for (size_t i = 0; best.burden >= HEAVY && i < term_parts(gap); i++) {
        Term atom = term_part(gap, i);
        if (atom->origins != ORIGIN_SIZE &&
            (split_cases(abduction, known, gap, atom) || multiply_out(abduction, known, gap, atom)))
            return;
    }
    if (best.guard)
        cancel(abduction, known, &best);
    else
        take_worst(abduction, known, gap);
}

void draft_abduce(Draft *draft, Term known, Term gap, bool is_guess) {
    abduce(&(Abduction){draft, is_guess}, known, gap);
}
