// Three methods of growing cost: one box that holds it all, a list of the runs of addresses, and
// isl. Where none can speak for all sizes, the sizes are fixed one after another.
#include "analyzer/prove/gaps.h"

#include "analyzer/prove/enumerate.h"

#include <errno.h>
#include <stdlib.h>

enum {
    MOST_RUNS = 1 << 14,
    MOST_EXCLUDED = 16,
    MOST_ISL_CALLS = 8,
    MOST_CARRIES = 3,
    SMALL_VALUES = 3,
    MOST_TRIES = 24,
    MOST_FOOTPRINTS = 1024 // that are simplified, over all tries
};

// The question with some sizes fixed.
typedef struct {
    Footprint wanted;
    Footprints touched;
    Term given;
} Tiling;

typedef struct {
    Prover *prover;
    const GapSearch *search;
    Map fixed; // sizes to their constants
    size_t tries, footprints;
} GapHunt;

static const Solution undecided = {SOLUTION_UNKNOWN};

// `found` has the sizes that are not fixed.
static Solution offer(const GapHunt *hunt, Step step, Model *found, Wide address) {
    Model *sizes = model_new(found->arena);
    VEC_EACH (size, hunt->search->sizes) {
        Term fixed = map_get(&hunt->fixed, *size);
        model_assign(sizes, *size, model_value(found, fixed ? fixed : *size));
    }
    bool accepted = hunt->search->accept(hunt->search->context, sizes, address);
    return accepted ? (Solution){SOLUTION_FOUND, step, sizes} : undecided;
}

// ---- Listing, where no size is left.

typedef VEC(Interval) AddressRuns;

// Takes out the axis along which the addresses follow each other, and returns its extent.
static Wide take_run(Terms *terms, Footprint *footprint) {
    VEC_EACH (axis, footprint->axes) {
        Term rest = term_sub(terms, footprint->address, axis->var);
        if (axis->extent && !term_mentions(terms, rest, axis->var) &&
            !term_mentions(terms, footprint->guard, axis->var)) {
            footprint->address = rest;
            return axis->extent->constant;
        }
    }
    return 1;
}

static Wide count_runs(Terms *terms, Footprint footprint) {
    Wide points = 1;
    VEC_EACH (axis, footprint.axes)
        points = wide_mul(points, axis->extent ? axis->extent->constant : WIDE_INFINITY);
    if (footprint.guard == terms->zero)
        return 0;
    return wide_is_finite(points) ? points / take_run(terms, &footprint) : points;
}

static bool list_runs(Prover *prover, Footprint footprint, AddressRuns *runs) {
    Terms *terms = prover->terms;
    if (footprint.guard == terms->zero)
        return true;
    Wide length = take_run(terms, &footprint);
    const Values *starts = enumerate(prover, (Enumeration){footprint.address, footprint.guard});
    for (size_t i = 0; i < starts->count; i++)
        VEC_PUSH(terms->arena, *runs, (Interval){starts->items[i], starts->items[i] + length - 1});
    return starts->complete;
}

static int by_start(const void *first, const void *second) {
    const Interval *a = first, *b = second;
    return (a->lo > b->lo) - (a->lo < b->lo);
}

static bool has_sizes(Terms *terms, const Footprint *footprint) {
    return (footprint->address->origins | footprint_condition(terms, footprint)->origins) &
           ORIGIN_SIZE;
}

static bool can_be_listed(Terms *terms, const Tiling *tiling) {
    Wide runs =
        has_sizes(terms, &tiling->wanted) ? WIDE_INFINITY : count_runs(terms, tiling->wanted);
    for (size_t i = 0; i < tiling->touched.count && runs <= MOST_RUNS; i++) {
        const Footprint *footprint = &tiling->touched.items[i];
        runs += has_sizes(terms, footprint) ? WIDE_INFINITY : count_runs(terms, *footprint);
    }
    return runs <= MOST_RUNS;
}

static Solution ask_list(const GapHunt *hunt, const Tiling *tiling) {
    Prover *prover = hunt->prover;
    AddressRuns wanted = {0}, touched = {0};
    if (!can_be_listed(prover->terms, tiling) || !list_runs(prover, tiling->wanted, &wanted))
        return undecided;
    VEC_EACH (footprint, tiling->touched) {
        if (!list_runs(prover, *footprint, &touched))
            return undecided;
    }
    if (touched.count)
        qsort(touched.items, touched.count, sizeof *touched.items, by_start);
    Wide next = -WIDE_INFINITY;
    size_t at = 0;
    VEC_EACH (run, wanted) {
        next = wide_max(next, run->lo);
        for (; at < touched.count && touched.items[at].lo <= next; at++)
            next = wide_max(next, touched.items[at].hi + 1);
        if (next <= run->hi)
            return offer(hunt, STEP_RANGES, model_new(prover->terms->arena), next);
    }
    return (Solution){SOLUTION_NONE, STEP_RANGES};
}

// The first of the footprint's rows, which has no address unless they span `total`. `*stride` is
// the length of a row, or NULL if any will do.
static Footprint first_row(Terms *terms, const Footprint *footprint, Term total, Term *stride) {
    Footprint row = {NULL, footprint->guard};
    VEC_EACH (axis, footprint->axes) {
        Term step = term_constant(terms, term_factor_of(footprint->address, axis->var));
        Term rest = term_combine(terms, footprint->address, 1, axis->var, -step->constant);
        if (!row.address && step->constant > 0 && (!*stride || step == *stride) && axis->extent &&
            term_mul(terms, step, axis->extent) == total &&
            !term_mentions(terms, rest, axis->var) && !term_mentions(terms, row.guard, axis->var)) {
            row.address = rest;
            *stride = step;
        } else {
            VEC_PUSH(terms->arena, row.axes, *axis);
        }
    }
    return row;
}

// Where all rows are written alike, as in a concatenation, listing one is enough.
static Solution ask_first_row(const GapHunt *hunt, const Tiling *tiling) {
    Terms *terms = hunt->prover->terms;
    const Footprint *wanted = &tiling->wanted;
    if (wanted->axes.count != 1 || wanted->address != wanted->axes.items->var ||
        !wanted->axes.items->extent || !tiling->touched.count)
        return undecided;
    Tiling row = {.given = tiling->given};
    Term stride = NULL;
    VEC_EACH (footprint, tiling->touched) {
        Footprint part = first_row(terms, footprint, wanted->axes.items->extent, &stride);
        if (!part.address)
            return undecided;
        VEC_PUSH(terms->arena, row.touched, part);
    }
    row.wanted = footprint_new(terms, term_counter(terms, NULL, stride), terms->one);
    return ask_list(hunt, &row);
}

// ---- isl

// isl can't multiply, so where a stride is a size, the gap must be zero on each side of it. A
// column such as m - 1 - j makes the division count one row too many.
static Term is_zero_by_rows(Terms *terms, Term gap, const Footprint *wanted, size_t axis) {
    if (axis == wanted->axes.count)
        return term_eq(terms, gap, terms->zero);
    Term stride = term_coefficient(terms, wanted->address, wanted->axes.items[axis].var);
    if (term_is_constant(stride))
        return is_zero_by_rows(terms, gap, wanted, axis + 1);
    TermDivision rows = term_long_division(terms, gap, stride);
    Term zero = terms->zero;
    for (Wide carry = 0; carry <= (axis < MOST_CARRIES); carry++) {
        Term rest = term_combine(terms, rows.remainder, 1, stride, carry);
        zero = term_or(terms, zero,
                       term_and(terms, term_eq(terms, rows.quotient, term_constant(terms, carry)),
                                is_zero_by_rows(terms, rest, wanted, axis + 1)));
    }
    return zero;
}

// That the footprint, with variables of its own, has the wanted address.
static Term meets(Terms *terms, const Footprint *footprint, const Footprint *wanted) {
    TermRewriter copier = {terms};
    VEC_EACH (axis, footprint->axes)
        map_put(terms->arena, &copier.memo, axis->var,
                term_var(terms, NULL, ORIGIN_LOOP, axis->var->range));
    Term gap = term_sub(terms, term_rewrite(&copier, footprint->address), wanted->address);
    return term_and(terms, term_rewrite(&copier, footprint_condition(terms, footprint)),
                    is_zero_by_rows(terms, gap, wanted, 0));
}

static bool is_affine(Terms *terms, Term condition) {
    TermSet set = {0};
    term_gather(terms->arena, &set, condition);
    VEC_EACH (part, set.list) {
        TermKind kind = (*part)->kind;
        bool divides = kind == TERM_DIV || kind == TERM_MOD;
        if ((*part)->origins & ORIGIN_LOOP &&
            (kind == TERM_PRODUCT || (divides && !term_is_constant((*part)->args[1])) ||
             (kind >= TERM_BIT_AND && kind <= TERM_BIT_XOR)))
            return false;
    }
    return !(condition->origins & ORIGIN_OPAQUE);
}

static Solution ask_isl(const GapHunt *hunt, const Tiling *tiling) {
    Prover *prover = hunt->prover;
    Terms *terms = prover->terms;
    const Footprint *wanted = &tiling->wanted;
    if (tiling->touched.count > MOST_EXCLUDED || prover->spent.effort[SOLVER_ISL] >= MOST_ISL_CALLS)
        return undecided;
    Query query = {term_and(terms, tiling->given, footprint_condition(terms, wanted)),
                   .bound_from = terms_mark(terms)};
    VEC_EACH (footprint, tiling->touched) {
        Term condition = meets(terms, footprint, wanted);
        if (!is_affine(terms, condition))
            return undecided;
        VEC_PUSH(terms->arena, query.excluded, condition);
    }
    VEC_EACH (size, hunt->search->sizes) {
        if (!map_get(&hunt->fixed, *size))
            VEC_PUSH(terms->arena, query.minimise, *size);
    }
    VEC_EACH (axis, wanted->axes)
        VEC_PUSH(terms->arena, query.minimise, axis->var);
    prover->spent.effort[SOLVER_ISL]++;
    prover->operations++;
    errno = 0;
    Solution solution = isl_solve(prover, &query);
    prover->hindered |= errno == ENOMEM;
    if (solution.kind != SOLUTION_FOUND)
        return (Solution){solution.kind, STEP_ISL};
    return offer(hunt, STEP_ISL, solution.model, model_value(solution.model, wanted->address));
}

// ---- The order of the methods, and of the sizes.

static bool has_sized_stride(Terms *terms, const Footprint *footprint) {
    VEC_EACH (axis, footprint->axes) {
        if (!term_is_constant(term_coefficient(terms, footprint->address, axis->var)))
            return true;
    }
    return false;
}

static Solution ask_in_turn(const GapHunt *hunt, const Tiling *tiling) {
    Prover *prover = hunt->prover;
    Tiling simple = {footprint_simplified(prover, tiling->given, &tiling->wanted),
                     .given = tiling->given};
    VEC_EACH (footprint, tiling->touched) {
        Footprint simplified = footprint_simplified(prover, tiling->given, footprint);
        if (footprint_contains(prover, tiling->given, &simplified, &simple.wanted))
            return (Solution){SOLUTION_NONE, STEP_RANGES};
        VEC_PUSH(prover->terms->arena, simple.touched, simplified);
    }
    Solution solution = ask_first_row(hunt, &simple);
    if (solution.kind == SOLUTION_UNKNOWN)
        solution = ask_list(hunt, &simple);
    if (solution.kind == SOLUTION_UNKNOWN)
        solution = ask_isl(hunt, &simple);
    // Simplifying has joined the rows.
    if (solution.kind == SOLUTION_UNKNOWN && has_sized_stride(prover->terms, &tiling->wanted))
        solution = ask_isl(hunt, tiling);
    return solution;
}

static Footprint rewritten(TermRewriter *rewriter, const Footprint *footprint) {
    Terms *terms = rewriter->terms;
    Footprint result = {term_rewrite(rewriter, footprint->address),
                        term_rewrite(rewriter, footprint->guard)};
    VEC_EACH (axis, footprint->axes)
        VEC_PUSH(
            terms->arena, result.axes,
            (FootprintAxis){axis->var, axis->extent ? term_rewrite(rewriter, axis->extent) : NULL});
    return result;
}

static Tiling with_size(Terms *terms, const Tiling *tiling, Term size, Term value) {
    TermRewriter rewriter = {terms};
    map_put(terms->arena, &rewriter.memo, size, value);
    Tiling fixed = {rewritten(&rewriter, &tiling->wanted),
                    .given = term_rewrite(&rewriter, tiling->given)};
    VEC_EACH (footprint, tiling->touched)
        VEC_PUSH(terms->arena, fixed.touched, rewritten(&rewriter, footprint));
    return fixed;
}

// The sizes before `first` are fixed.
static Solution hunt_from(GapHunt *hunt, const Tiling *tiling, size_t first) {
    Terms *terms = hunt->prover->terms;
    hunt->footprints += tiling->touched.count;
    if (tiling->given == terms->zero || ++hunt->tries > MOST_TRIES ||
        hunt->footprints > MOST_FOOTPRINTS)
        return undecided;
    Solution solution = ask_in_turn(hunt, tiling);
    if (solution.kind != SOLUTION_UNKNOWN || first == hunt->search->sizes.count)
        return solution;
    Term size = hunt->search->sizes.items[first];
    Interval range = ranges_bounds(hunt->prover, tiling->given, size);
    for (Wide value = range.lo; value < range.lo + SMALL_VALUES && value <= range.hi; value++) {
        Term constant = term_constant(terms, value);
        Tiling fixed = with_size(terms, tiling, size, constant);
        map_put(terms->arena, &hunt->fixed, size, constant);
        solution = hunt_from(hunt, &fixed, first + 1);
        map_put(terms->arena, &hunt->fixed, size, NULL);
        if (solution.kind == SOLUTION_FOUND)
            return solution;
    }
    return undecided;
}

Solution gaps_find(Prover *prover, const GapSearch *search) {
    return hunt_from(&(GapHunt){prover, search},
                     &(Tiling){search->wanted, search->touched, search->given}, 0);
}
