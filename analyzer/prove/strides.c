#include "analyzer/prove/strides.h"

enum { MAX_UNKNOWNS = 2 * TERM_MAX_ARGS, MAX_NODES = 400, MAX_EQUAL = 128, DEEPEST_EQUAL = 6 };

// An atom in the first instance, and one in the second.
typedef struct {
    Term left, right;
} Twins;

typedef struct {
    Wide factor; // positive
    Interval values;
    Twins difference_of; // the atoms that differ by this much, if any
    Interval rest;       // what the unknowns after this one can add up to
    Wide rest_stride;
} Item;

// Σ factor * value lies in `target`.
typedef struct {
    Item items[MAX_UNKNOWNS];
    size_t count;
    Interval target;
    unsigned nodes;
} Equation;

typedef struct {
    Prover *prover;
    const Instances *instances;
    Twins equal[MAX_EQUAL];
    size_t equal_count;
} Separation;

static bool noted_equal(const Separation *separation, Twins twins) {
    for (size_t i = 0; i < separation->equal_count; i++) {
        if (separation->equal[i].left == twins.left && separation->equal[i].right == twins.right)
            return true;
    }
    return false;
}

static bool known_equal(const Separation *separation, Term term) {
    if (term->newest < separation->instances->own_from ||
        noted_equal(separation, (Twins){term, term}))
        return true;
    for (size_t i = 0; i < term->count; i++) {
        if (term->depth > DEEPEST_EQUAL || !known_equal(separation, term->args[i]))
            return false;
    }
    return term->count > 0;
}

static bool twins_equal(const Separation *separation, Twins twins) {
    return twins.left == twins.right ? known_equal(separation, twins.left)
                                     : noted_equal(separation, twins);
}

static void note_equal(Separation *separation, Twins twins) {
    if (separation->equal_count < MAX_EQUAL && !noted_equal(separation, twins))
        separation->equal[separation->equal_count++] = twins;
}

static Interval values_in(const Separation *separation, bool left, Term atom) {
    const Instances *instances = separation->instances;
    return ranges_bounds(separation->prover, left ? instances->left_facts : instances->right_facts,
                         atom);
}

// Keeps the largest factor first.
static void add_item(Equation *equation, Wide factor, Interval values, Twins difference_of) {
    if (!factor)
        return;
    Item item = {wide_abs(factor), factor < 0 ? interval_scale(values, -1) : values, difference_of};
    size_t at = equation->count++;
    for (; at && equation->items[at - 1].factor < item.factor; at--)
        equation->items[at] = equation->items[at - 1];
    equation->items[at] = item;
}

static void add_twins(const Separation *separation, Equation *equation, Twins twins, Wide left,
                      Wide right) {
    Interval first = left ? values_in(separation, true, twins.left) : twins.left->range;
    Interval second = right ? values_in(separation, false, twins.right) : twins.right->range;
    if (twins_equal(separation, twins)) {
        add_item(equation, left - right, interval_meet(first, second), (Twins){0});
    } else if (left == right) {
        add_item(equation, left, interval_add(first, interval_scale(second, -1)), twins);
    } else {
        add_item(equation, left, first, (Twins){0});
        add_item(equation, -right, second, (Twins){0});
    }
}

// The part of `right` that goes with part `i` of `left`: the same atom, or else a like division of
// something else, as (x + 1) / 7 goes with x / 7. SIZE_MAX if there is none.
static size_t twin_of(Term left, size_t i, Term right, const bool *taken) {
    Term atom = term_part(left, i);
    size_t like = SIZE_MAX;
    for (size_t j = 0; j < term_parts(right); j++) {
        Term other = term_part(right, j);
        if (other == atom)
            return j;
        if ((atom->kind == TERM_DIV || atom->kind == TERM_MOD) && other->kind == atom->kind &&
            other->args[1] == atom->args[1] && term_factor(right, j) == term_factor(left, i) &&
            !taken[j] && !term_factor_of(left, other))
            like = j;
    }
    return like;
}

static void set_up(const Separation *separation, const Meeting *meeting, Equation *equation) {
    Term left = meeting->left, right = meeting->right;
    Wide shift = term_offset(right) - term_offset(left);
    bool taken[TERM_MAX_ARGS] = {0};
    equation->count = 0;
    equation->target = interval_add(meeting->gap, (Interval){shift, shift});
    for (size_t i = 0; i < term_parts(left); i++) {
        size_t j = twin_of(left, i, right, taken);
        Twins twins = {term_part(left, i),
                       j == SIZE_MAX ? term_part(left, i) : term_part(right, j)};
        add_twins(separation, equation, twins, term_factor(left, i),
                  j == SIZE_MAX ? 0 : term_factor(right, j));
        if (j != SIZE_MAX)
            taken[j] = true;
    }
    for (size_t j = 0; j < term_parts(right); j++) {
        if (!taken[j])
            add_twins(separation, equation, (Twins){term_part(right, j), term_part(right, j)}, 0,
                      term_factor(right, j));
    }
}

// Also true when the search gives up.
static bool reachable(Equation *equation, size_t from, Interval target) {
    if (from == equation->count)
        return target.lo <= 0 && target.hi >= 0;
    // Unknowns of one factor, such as the rows of two loops, matter only by their sum.
    const Item *item = &equation->items[from];
    Interval sums = item->values;
    while (from + 1 < equation->count && item[1].factor == item->factor) {
        item = &equation->items[++from];
        sums = interval_add(sums, item->values);
    }
    Interval wanted = interval_add(target, interval_scale(item->rest, -1));
    if (!wide_is_finite(wanted.lo) || !wide_is_finite(wanted.hi))
        return true;
    Wide stride = wide_gcd(item->factor, item->rest_stride);
    if (wide_div(target.hi, stride) * stride < target.lo)
        return false;
    Interval values = interval_meet(
        sums, (Interval){-wide_div(-wanted.lo, item->factor), wide_div(wanted.hi, item->factor)});
    for (Wide value = values.lo; value <= values.hi; value++) {
        Wide taken = value * item->factor;
        if (++equation->nodes > MAX_NODES ||
            reachable(equation, from + 1, (Interval){target.lo - taken, target.hi - taken}))
            return true;
    }
    return false;
}

static bool solvable(Prover *prover, Equation *equation) {
    Interval rest = {0, 0};
    Wide stride = 0;
    for (size_t i = equation->count; i-- > 0;) {
        Item *item = &equation->items[i];
        if (item->values.lo > item->values.hi)
            return false;
        item->rest = rest;
        item->rest_stride = stride;
        rest = interval_add(rest, interval_scale(item->values, item->factor));
        stride = wide_gcd(stride, item->factor);
    }
    equation->nodes = 0;
    bool found = reachable(equation, 0, equation->target);
    prover->operations += equation->nodes;
    return found;
}

static bool can_be_nonzero(Prover *prover, Equation *equation, Item *item) {
    Interval values = item->values;
    item->values = interval_meet(values, (Interval){1, WIDE_INFINITY});
    bool found = solvable(prover, equation);
    item->values = interval_meet(values, (Interval){-WIDE_INFINITY, -1});
    found = found || solvable(prover, equation);
    item->values = found ? values : (Interval){0, 0};
    return found;
}

// False if the meeting is impossible. Otherwise notes the variables that it forces to be equal.
static bool learn_from(Separation *separation, const Meeting *meeting) {
    Equation equation;
    set_up(separation, meeting, &equation);
    if (!solvable(separation->prover, &equation))
        return false;
    for (size_t i = 0; i < equation.count; i++) {
        Item *item = &equation.items[i];
        if (item->difference_of.left && !can_be_nonzero(separation->prover, &equation, item))
            note_equal(separation, item->difference_of);
    }
    return true;
}

// Equal quotients and equal remainders make equal dividends. Each is learnt from again in later
// rounds, when more may be known of its parts.
static bool learn_from_dividends(Separation *separation) {
    Terms *terms = separation->prover->terms;
    for (size_t i = 0; i < separation->equal_count; i++) {
        Term left = separation->equal[i].left, right = separation->equal[i].right;
        if (left->kind != TERM_DIV || !known_equal(separation, left->args[1]))
            continue;
        Twins remainders = {term_mod(terms, left->args[0], left->args[1]),
                            term_mod(terms, right->args[0], right->args[1])};
        if (twins_equal(separation, remainders) &&
            !learn_from(separation, &(Meeting){left->args[0], right->args[0]}))
            return false;
    }
    return true;
}

static bool all_forced_equal(const Separation *separation) {
    VEC_EACH (var, separation->instances->distinct) {
        if (known_equal(separation, *var))
            continue;
        Interval both =
            interval_hull(values_in(separation, true, *var), values_in(separation, false, *var));
        if (both.lo != both.hi)
            return false;
    }
    return true;
}

bool strides_keep_apart(Prover *prover, const Instances *instances) {
    Separation separation = {.prover = prover, .instances = instances};
    VEC_EACH (var, instances->same)
        note_equal(&separation, (Twins){*var, *var});
    size_t before = 0;
    do {
        before = separation.equal_count;
        VEC_EACH (meeting, instances->meetings) {
            if (!learn_from(&separation, meeting))
                return true;
        }
        if (all_forced_equal(&separation) || !learn_from_dividends(&separation) ||
            all_forced_equal(&separation))
            return true;
    } while (separation.equal_count > before);
    return false;
}
