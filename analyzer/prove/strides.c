#include "analyzer/prove/strides.h"

enum { MAX_UNKNOWNS = 2 * TERM_MAX_ARGS, MAX_NODES = 400, MAX_EQUAL = 128, DEEPEST_EQUAL = 6 };

typedef struct {
    Wide factor; // positive
    Interval values;
    Term difference_of; // the atom whose two copies differ by this much, if any
    Interval rest;      // what the unknowns after this one can add up to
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
    Term equal[MAX_EQUAL]; // the atoms known to be equal in the two instances
    size_t equal_count;
} Separation;

static bool known_equal(const Separation *separation, Term atom) {
    for (size_t i = 0; i < separation->equal_count; i++) {
        if (separation->equal[i] == atom)
            return true;
    }
    if (atom->newest < separation->instances->own_from)
        return true;
    for (size_t i = 0; i < atom->count; i++) {
        if (atom->depth > DEEPEST_EQUAL || !known_equal(separation, atom->args[i]))
            return false;
    }
    return atom->count > 0;
}

static void note_equal(Separation *separation, Term var) {
    if (separation->equal_count < MAX_EQUAL)
        separation->equal[separation->equal_count++] = var;
}

static Interval values_in(const Separation *separation, bool left, Term atom) {
    const Instances *instances = separation->instances;
    return ranges_bounds(separation->prover, left ? instances->left_facts : instances->right_facts,
                         atom);
}

// Keeps the largest factor first.
static void add_item(Equation *equation, Wide factor, Interval values, Term difference_of) {
    if (!factor)
        return;
    Item item = {wide_abs(factor), factor < 0 ? interval_scale(values, -1) : values, difference_of};
    size_t at = equation->count++;
    for (; at && equation->items[at - 1].factor < item.factor; at--)
        equation->items[at] = equation->items[at - 1];
    equation->items[at] = item;
}

static void add_atom(const Separation *separation, Equation *equation, Term atom, Wide left,
                     Wide right) {
    Interval first = left ? values_in(separation, true, atom) : atom->range;
    Interval second = right ? values_in(separation, false, atom) : atom->range;
    if (known_equal(separation, atom)) {
        add_item(equation, left - right, interval_meet(first, second), NULL);
    } else if (left == right) {
        add_item(equation, left, interval_add(first, interval_scale(second, -1)), atom);
    } else {
        add_item(equation, left, first, NULL);
        add_item(equation, -right, second, NULL);
    }
}

static void set_up(const Separation *separation, const Meeting *meeting, Equation *equation) {
    Term left = meeting->left, right = meeting->right;
    Wide shift = term_offset(right) - term_offset(left);
    equation->count = 0;
    equation->target = interval_add(meeting->gap, (Interval){shift, shift});
    for (size_t i = 0; i < term_parts(left); i++)
        add_atom(separation, equation, term_part(left, i), term_factor(left, i),
                 term_factor_of(right, term_part(left, i)));
    for (size_t i = 0; i < term_parts(right); i++) {
        if (!term_factor_of(left, term_part(right, i)))
            add_atom(separation, equation, term_part(right, i), 0, term_factor(right, i));
    }
}

// Also true when the search gives up.
static bool reachable(Equation *equation, size_t from, Interval target) {
    if (from == equation->count)
        return target.lo <= 0 && target.hi >= 0;
    const Item *item = &equation->items[from];
    Interval wanted = interval_add(target, interval_scale(item->rest, -1));
    if (!wide_is_finite(wanted.lo) || !wide_is_finite(wanted.hi))
        return true;
    Wide stride = wide_gcd(item->factor, item->rest_stride);
    if (wide_div(target.hi, stride) * stride < target.lo)
        return false;
    Interval values = interval_meet(item->values, (Interval){-wide_div(-wanted.lo, item->factor),
                                                             wide_div(wanted.hi, item->factor)});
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
        if (item->difference_of && !can_be_nonzero(separation->prover, &equation, item))
            note_equal(separation, item->difference_of);
    }
    return true;
}

// Equal quotients and equal remainders make equal dividends. Each is learnt from again in later
// rounds, when more may be known of its parts.
static bool learn_from_dividends(Separation *separation) {
    Terms *terms = separation->prover->terms;
    for (size_t i = 0; i < separation->equal_count; i++) {
        Term atom = separation->equal[i];
        if (atom->kind == TERM_DIV && known_equal(separation, atom->args[1]) &&
            !known_equal(separation, atom->args[0]) &&
            known_equal(separation, term_mod(terms, atom->args[0], atom->args[1])) &&
            !learn_from(separation, &(Meeting){atom->args[0], atom->args[0]}))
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
        note_equal(&separation, *var);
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
