#include "analyzer/prove/footprint.h"

enum { MOST_ROUNDS = 64, MOST_AXES = 32 };

typedef struct {
    Prover *prover;
    Terms *terms;
    Term given;
    Footprint shape;
} Reshaping;

static TermVec subterms(Terms *terms, const Footprint *footprint) {
    TermSet set = {0};
    term_gather(terms->arena, &set, footprint->address);
    term_gather(terms->arena, &set, footprint->guard);
    return set.list;
}

static bool has_loops(Term term) {
    return term->origins & ORIGIN_LOOP;
}

Footprint footprint_new(Terms *terms, Term address, Term condition) {
    Footprint footprint = {address, condition};
    TermVec parts = subterms(terms, &footprint);
    VEC_EACH (part, parts) {
        Wide last = (*part)->range.hi;
        if ((*part)->kind == TERM_VAR && has_loops(*part))
            VEC_PUSH(terms->arena, footprint.axes,
                     (FootprintAxis){
                         *part, wide_is_finite(last + 1) ? term_constant(terms, last + 1) : NULL});
    }
    return footprint;
}

Term footprint_condition(Terms *terms, const Footprint *footprint) {
    Term condition = footprint->guard;
    VEC_EACH (axis, footprint->axes) {
        if (axis->extent)
            condition = term_and(terms, condition, term_lt(terms, axis->var, axis->extent));
    }
    return condition;
}

// ---- Changes of variables.

static FootprintAxis *axis_of(const Footprint *footprint, Term var) {
    VEC_EACH (axis, footprint->axes) {
        if (axis->var == var)
            return axis;
    }
    return NULL;
}

static FootprintAxis new_axis(Terms *terms, Term extent) {
    return (FootprintAxis){term_counter(terms, NULL, extent), extent};
}

static void substitute(Terms *terms, Footprint *footprint, Term var, Term value) {
    TermRewriter rewriter = {terms};
    map_put(terms->arena, &rewriter.memo, var, value);
    footprint->address = term_rewrite(&rewriter, footprint->address);
    footprint->guard = term_rewrite(&rewriter, footprint->guard);
}

static void drop_unused_axes(Terms *terms, Footprint *footprint) {
    size_t kept = 0;
    VEC_EACH (axis, footprint->axes) {
        if (axis->var->kind == TERM_VAR && (term_mentions(terms, footprint->address, axis->var) ||
                                            term_mentions(terms, footprint->guard, axis->var)))
            footprint->axes.items[kept++] = *axis;
    }
    footprint->axes.count = kept;
}

static Term lesser(const Reshaping *r, Term a, Term b) {
    Term least = term_min(r->terms, a, b);
    if (least == a || least == b)
        return least;
    if (ranges_prove(r->prover, r->given, term_le(r->terms, a, b)))
        return a;
    return ranges_prove(r->prover, r->given, term_le(r->terms, b, a)) ? b : least;
}

// Keeps the values of the axis from `first` to below `end`.
static void narrow(Reshaping *r, FootprintAxis *axis, Term first, Term end) {
    Terms *terms = r->terms;
    Term old = axis->var, extent = term_sub(terms, end, first);
    r->shape.guard = term_and(terms, r->shape.guard, term_lt(terms, terms->zero, extent));
    if (first == terms->zero && extent == old->extent) {
        axis->extent = extent;
        return;
    }
    *axis = new_axis(terms, extent);
    substitute(terms, &r->shape, old, term_add(terms, first, axis->var));
}

// ---- Guards. A function that takes the conjunct `slack >= 0` replaces it, or returns false.

static void replace_guard(Reshaping *r, Term conjunct, Term replacement) {
    r->shape.guard =
        term_and(r->terms, term_without(r->terms, r->shape.guard, conjunct), replacement);
}

// One that has a single variable bounds its axis.
static bool bound_axis(Reshaping *r, Term conjunct, Term slack) {
    Terms *terms = r->terms;
    for (size_t i = 0; i < term_parts(slack); i++) {
        FootprintAxis *axis = axis_of(&r->shape, term_part(slack, i));
        Wide factor = term_factor(slack, i);
        Term rest = axis ? term_combine(terms, slack, 1, axis->var, -factor) : NULL;
        if (!rest || has_loops(rest) || (factor > 0 && !axis->extent))
            continue;
        Term limit = term_div(terms, rest, term_constant(terms, wide_abs(factor)));
        replace_guard(r, conjunct, terms->one);
        if (factor > 0) {
            narrow(r, axis, term_scale(terms, lesser(r, limit, terms->zero), -1), axis->extent);
        } else {
            Term end = term_plus(terms, limit, 1);
            narrow(r, axis, terms->zero, axis->extent ? lesser(r, end, axis->extent) : end);
        }
        return true;
    }
    return false;
}

// x < min(a, b) is two guards.
static bool open_extreme(Reshaping *r, Term conjunct, Term slack) {
    Terms *terms = r->terms;
    for (size_t i = 0; i < term_parts(slack); i++) {
        Term atom = term_part(slack, i), both = terms->one;
        Wide factor = term_factor(slack, i);
        if (atom->kind != (factor > 0 ? TERM_MIN : TERM_MAX) || !has_loops(atom))
            continue;
        Term rest = term_combine(terms, slack, 1, atom, -factor);
        for (size_t j = 0; j < atom->count; j++)
            both = term_and(
                terms, both,
                term_le(terms, terms->zero, term_combine(terms, rest, 1, atom->args[j], factor)));
        replace_guard(r, conjunct, both);
        return true;
    }
    return false;
}

// 4x + y < 20 is x < 5 if y < 4.
static bool drop_low_digits(Reshaping *r, Term conjunct, Term slack) {
    Terms *terms = r->terms;
    for (size_t i = 0; i < term_parts(slack); i++) {
        Term radix = term_constant(terms, wide_abs(term_factor(slack, i)));
        Term coarse = term_div(terms, slack, radix);
        bool simpler = term_parts(coarse) < term_parts(slack);
        for (size_t j = 0; j < term_parts(coarse); j++)
            simpler &= term_factor_of(slack, term_part(coarse, j)) != 0;
        if (simpler) {
            replace_guard(r, conjunct, term_le(terms, terms->zero, coarse));
            return true;
        }
    }
    return false;
}

// Leaves out each "a or b" that stands beside "a".
static Term without_implied(Terms *terms, Term guard) {
    Term implied = terms->one;
    for (size_t i = 0; i < term_conjuncts(guard); i++) {
        Term either = term_conjunct(guard, i);
        for (size_t j = 0; either->kind == TERM_ANY && j < either->count; j++) {
            if (term_includes(guard, either->args[j]))
                implied = term_and(terms, implied, either);
        }
    }
    return implied == terms->one ? guard : term_without(terms, guard, implied);
}

static bool simplify_a_guard(Reshaping *r) {
    Terms *terms = r->terms;
    Term guard = r->shape.guard;
    for (size_t i = 0; i < term_conjuncts(guard); i++) {
        Term conjunct = term_conjunct(guard, i);
        if (!has_loops(conjunct))
            continue;
        Term slack = conjunct->args[0];
        if (conjunct->kind == TERM_ZERO) {
            replace_guard(r, conjunct, term_in(terms, slack, (Interval){0, 0}));
            return true;
        }
        if (conjunct->kind == TERM_NONNEGATIVE &&
            (bound_axis(r, conjunct, slack) || open_extreme(r, conjunct, slack) ||
             drop_low_digits(r, conjunct, slack)))
            return true;
    }
    return false;
}

// ---- Axes.

// The two become one if they only ever appear as outer * inner's extent + inner.
static bool fuse(Reshaping *r, FootprintAxis *outer, FootprintAxis *inner) {
    Terms *terms = r->terms;
    FootprintAxis both = new_axis(terms, term_mul(terms, outer->extent, inner->extent));
    Footprint fused = r->shape;
    substitute(terms, &fused, inner->var,
               term_sub(terms, both.var, term_mul(terms, outer->var, inner->extent)));
    if (term_mentions(terms, fused.address, outer->var) ||
        term_mentions(terms, fused.guard, outer->var))
        return false;
    *inner = both;
    *outer = fused.axes.items[--fused.axes.count];
    r->shape = fused;
    return true;
}

static bool fuse_within(Reshaping *r, Term sum) {
    FootprintAxis *axes = r->shape.axes.items;
    size_t count = r->shape.axes.count;
    Term strides[MOST_AXES];
    for (size_t i = 0; i < count; i++)
        strides[i] = axes[i].extent && axes[i].var->kind == TERM_VAR
                         ? term_coefficient(r->terms, sum, axes[i].var)
                         : r->terms->zero;
    for (size_t inner = 0; inner < count; inner++) {
        if (strides[inner] == r->terms->zero)
            continue;
        Term span = term_mul(r->terms, strides[inner], axes[inner].extent);
        for (size_t outer = 0; outer < count && span != r->terms->zero; outer++) {
            if (outer != inner && strides[outer] == span && fuse(r, &axes[outer], &axes[inner]))
                return true;
        }
    }
    return false;
}

// An axis that is divided by a factor of its extent becomes a quotient and a remainder.
static bool split_at(Reshaping *r, Term division) {
    Terms *terms = r->terms;
    FootprintAxis *axis = axis_of(&r->shape, division->args[0]);
    Term divisor = division->args[1];
    if (!axis || !axis->extent || has_loops(divisor) || divisor->range.lo < 1 ||
        r->shape.axes.count == MOST_AXES)
        return false;
    TermDivision rows = term_long_division(terms, axis->extent, divisor);
    if (rows.remainder != terms->zero)
        return false;
    Term old = axis->var;
    FootprintAxis high = new_axis(terms, rows.quotient), low = new_axis(terms, divisor);
    *axis = high;
    VEC_PUSH(terms->arena, r->shape.axes, low);
    substitute(terms, &r->shape, old, term_add(terms, term_mul(terms, high.var, divisor), low.var));
    return true;
}

static bool regroup_axes(Reshaping *r) {
    TermVec parts = subterms(r->terms, &r->shape);
    VEC_EACH (part, parts) {
        TermKind kind = (*part)->kind;
        if (has_loops(*part) && ((kind == TERM_SUM && fuse_within(r, *part)) ||
                                 ((kind == TERM_DIV || kind == TERM_MOD) && split_at(r, *part))))
            return true;
    }
    return false;
}

static bool reverse_an_axis(Reshaping *r) {
    Terms *terms = r->terms;
    VEC_EACH (axis, r->shape.axes) {
        Term old = axis->var;
        if (!axis->extent || old->kind != TERM_VAR ||
            term_coefficient(terms, r->shape.address, old)->range.hi >= 0)
            continue;
        *axis = new_axis(terms, axis->extent);
        substitute(terms, &r->shape, old,
                   term_plus(terms, term_sub(terms, axis->extent, axis->var), -1));
        return true;
    }
    return false;
}

Footprint footprint_simplified(Prover *prover, Term given, const Footprint *footprint) {
    Terms *terms = prover->terms;
    if (!footprint->axes.count || footprint->axes.count > MOST_AXES)
        return *footprint;
    Reshaping r = {
        prover, terms, given, {footprint->address, without_implied(terms, footprint->guard)}};
    VEC_EACH (axis, footprint->axes)
        VEC_PUSH(terms->arena, r.shape.axes, *axis);
    for (size_t round = 0; round < MOST_ROUNDS; round++) {
        if (!simplify_a_guard(&r) && !regroup_axes(&r) && !reverse_an_axis(&r))
            break;
    }
    drop_unused_axes(terms, &r.shape);
    // A term that grew too large has become opaque.
    unsigned origins = r.shape.address->origins | footprint_condition(terms, &r.shape)->origins;
    return origins & ORIGIN_OPAQUE ? *footprint : r.shape;
}

// ---- Boxes: an address that is linear in the axes, under a guard on sizes alone.

// NULL if it is no box.
static Term corner_of(Terms *terms, const Footprint *footprint) {
    Term corner = footprint->address;
    VEC_EACH (axis, footprint->axes) {
        Term stride = term_coefficient(terms, footprint->address, axis->var);
        if (!axis->extent || has_loops(stride))
            return NULL;
        corner = term_sub(terms, corner, term_mul(terms, stride, axis->var));
    }
    return has_loops(corner) || has_loops(footprint->guard) ? NULL : corner;
}

bool footprint_contains(Prover *prover, Term given, const Footprint *outer,
                        const Footprint *inner) {
    Terms *terms = prover->terms;
    Term corner = corner_of(terms, inner), needed = outer->guard;
    if (!corner || corner != corner_of(terms, outer))
        return false;
    Map matched = {0};
    VEC_EACH (wanted, inner->axes) {
        Term stride = term_coefficient(terms, inner->address, wanted->var), extent = NULL;
        VEC_EACH (axis, outer->axes) {
            if (!extent && term_coefficient(terms, outer->address, axis->var) == stride &&
                map_add(terms->arena, &matched, axis))
                extent = axis->extent;
        }
        needed =
            term_and(terms, needed, term_le(terms, wanted->extent, extent ? extent : terms->one));
    }
    return ranges_prove(prover, term_and(terms, given, inner->guard), needed);
}
