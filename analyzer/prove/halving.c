#include "analyzer/prove/halving.h"

enum { DEEPEST = 512 };

typedef struct Cut {
    Term term;
    struct Cut **args;
    Interval range;
    Wide weight;  // of a variable: its largest factor
    bool matters; // to what is still undecided
} Cut;

typedef struct {
    Cut *cuts; // arguments first, the formula last
    size_t count, *budget;
} Halving;

static bool is_point(Interval range) {
    return range.lo == range.hi;
}

static Interval truth_of(bool possible, bool certain) {
    return (Interval){certain, possible};
}

static Interval range_of(Term term, const Interval *args) {
    Interval first = args[0], hull = first, least = first;
    bool has_zero = first.lo <= 0 && first.hi >= 0;
    for (size_t i = 1; i < term->count; i++) {
        hull = (Interval){wide_max(hull.lo, args[i].lo), wide_max(hull.hi, args[i].hi)};
        least = (Interval){wide_min(least.lo, args[i].lo), wide_min(least.hi, args[i].hi)};
    }
    switch (term->kind) {
    case TERM_NONNEGATIVE: return truth_of(first.hi >= 0, first.lo >= 0);
    case TERM_ZERO: return truth_of(has_zero, has_zero && is_point(first));
    case TERM_NONZERO: return truth_of(!has_zero || !is_point(first), !has_zero);
    case TERM_ALL: return least;
    case TERM_ANY: return hull;
    case TERM_CHOICE: return is_point(first) ? args[first.lo ? 1 : 2] : term_range_from(term, args);
    default: return term_range_from(term, args);
    }
}

static void evaluate(Cut *cut) {
    Interval ranges[TERM_MAX_ARGS];
    // range_of names these three, however many arguments there are.
    ranges[0] = ranges[1] = ranges[2] = cut->range;
    Wide values[TERM_MAX_ARGS];
    bool points = true;
    for (size_t i = 0; i < cut->term->count; i++) {
        ranges[i] = cut->args[i]->range;
        values[i] = ranges[i].lo;
        points &= is_point(ranges[i]) && wide_is_finite(values[i]);
    }
    if (points)
        cut->range.lo = cut->range.hi = term_compute(cut->term, values);
    else
        cut->range = range_of(cut->term, ranges);
}

// The variable that moves the undecided part of the formula furthest, or NULL.
static Cut *widest(const Halving *halving) {
    Cut *best = NULL;
    Wide reach = 0;
    for (size_t i = 0; i < halving->count; i++)
        halving->cuts[i].matters = i + 1 == halving->count;
    for (size_t i = halving->count; i-- > 0;) {
        Cut *cut = &halving->cuts[i];
        if (!cut->matters || is_point(cut->range))
            continue;
        for (size_t j = 0; j < cut->term->count; j++)
            cut->args[j]->matters = true;
        Wide own = wide_mul(cut->weight, cut->range.hi - cut->range.lo);
        if (cut->term->kind == TERM_VAR && own > reach) {
            best = cut;
            reach = own;
        }
    }
    return best;
}

// If it finds a solution, every point of the variables' ranges is one.
static SolutionKind search(const Halving *halving, unsigned depth) {
    if (!*halving->budget || depth == DEEPEST)
        return SOLUTION_UNKNOWN;
    --*halving->budget;
    for (size_t i = 0; i < halving->count; i++) {
        if (halving->cuts[i].term->count)
            evaluate(&halving->cuts[i]);
    }
    Interval truth = halving->cuts[halving->count - 1].range;
    if (is_point(truth))
        return truth.lo ? SOLUTION_FOUND : SOLUTION_NONE;
    Cut *var = widest(halving);
    if (!var || !wide_is_finite(var->range.lo) || !wide_is_finite(var->range.hi))
        return SOLUTION_UNKNOWN;
    Interval whole = var->range;
    Wide middle = whole.lo + (whole.hi - whole.lo) / 2;
    var->range.hi = middle;
    SolutionKind kind = search(halving, depth + 1);
    if (kind == SOLUTION_NONE) {
        var->range = (Interval){middle + 1, whole.hi};
        kind = search(halving, depth + 1);
    }
    if (kind == SOLUTION_NONE)
        var->range = whole;
    return kind;
}

static Cut *lay_out(Arena *arena, TermVec terms) {
    Cut *cuts = ARENA_ARRAY(arena, Cut, terms.count);
    Map places = {0};
    for (size_t i = 0; i < terms.count; i++) {
        Term term = terms.items[i];
        cuts[i] = (Cut){term, ARENA_ARRAY(arena, Cut *, term->count), term->range, 1};
        map_put(arena, &places, term, &cuts[i]);
        for (size_t j = 0; j < term->count; j++) {
            Cut *arg = cuts[i].args[j] = map_get(&places, term->args[j]);
            arg->weight = wide_max(arg->weight, wide_abs(term_factor(term, j)));
        }
    }
    return cuts;
}

Solution halving_solve(Terms *terms, Term formula, size_t *budget) {
    if (formula == terms->zero)
        return (Solution){SOLUTION_NONE, STEP_RANGES};
    Arena *scratch = arena_new(terms->arena);
    TermSet set = {0};
    term_gather(scratch, &set, formula);
    Halving halving = {lay_out(scratch, set.list), set.list.count, budget};
    Solution solution = {search(&halving, 0), STEP_RANGES};
    if (solution.kind == SOLUTION_FOUND)
        solution.model = model_new(terms->arena);
    for (size_t i = 0; solution.model && i < halving.count; i++) {
        if (halving.cuts[i].term->kind == TERM_VAR)
            model_assign(solution.model, halving.cuts[i].term, halving.cuts[i].range.lo);
    }
    arena_free(scratch);
    return solution;
}
