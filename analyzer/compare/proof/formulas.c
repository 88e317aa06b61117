// Hands two values to the algebra of scalars. Their inputs, indices and loops become its atoms, one
// for all that are proved equal.
#include "analyzer/compare/proof/match.h"

#include <math.h>

enum { MOST_ATOMS = 512 };

typedef struct {
    Val value;
    unsigned sides; // a bit for each that has it
    AlgRef atom;
} AtomClass;

typedef struct {
    Matcher *m;
    Term known;
    int side;
    Map formulas;
    VEC(AtomClass) classes;
    Sameness sameness; // of the atoms in each class
    bool reads_bits;   // of a float, which over the reals has none
} Handover;

static Sameness joins(Handover *h, const AtomClass *class, Val value) {
    Val other = class->value;
    if (other->kind != value->kind || other->number != value->number || value->kind == VAL_CARRY)
        return other == value ? SAME_BIT_FOR_BIT : SAME_UNPROVED;
    if (!ir_type_equal(other->type, value->type) &&
        !(ir_type_is_float(value->type) && value->kind == VAL_LOOP))
        return SAME_UNPROVED;
    if (value->kind != VAL_LOOP)
        return index_equal(h->m->ix, h->known, other->term, value->term) ? SAME_BIT_FOR_BIT
                                                                         : SAME_UNPROVED;
    return match_values(h->m, other, value, h->known);
}

// Whether an infinity in the kernel's text may come out as the value.
static bool may_be_infinite(Handover *h, Val value, Map *seen) {
    if (!ir_type_is_float(value->type) || !map_add(h->m->ix->arena, seen, value))
        return false;
    if (value->kind == VAL_FLOAT)
        return isinf((IrScalar){.u = value->number}.f);
    Indices *ix = h->m->ix;
    Val step = value->kind == VAL_LOOP ? value->args[1] : NULL;
    // A maximum that surely takes in a value loses its start.
    if (step && step->kind == VAL_APPLY && (step->op == IR_OP_MAX || step->op == IR_OP_MIN) &&
        value->args[0]->kind == VAL_FLOAT &&
        ((IrScalar){.u = value->args[0]->number}.f < 0) == (step->op == IR_OP_MAX) &&
        !step->has_case &&
        index_is_evident(ix, h->known, term_lt(ix->terms, ix->terms->zero, value->term)))
        return may_be_infinite(h, step, seen);
    bool may = false;
    for (size_t i = 0; i < value->count && !may; i++)
        may = may_be_infinite(h, value->args[i], seen);
    return may;
}

// The algebra takes an atom to be finite, but lets no choice of an infinity cancel.
static AlgRef new_atom(Handover *h, Val value) {
    Algebra *algebra = h->m->algebra;
    AlgRef atom = alg_atom(algebra, value->type, value, 0);
    if (value->kind != VAL_LOOP || !may_be_infinite(h, value, &(Map){0}))
        return atom;
    AlgRef up = alg_constant(algebra, value->type, (IrScalar){.f = INFINITY});
    AlgRef down = alg_constant(algebra, value->type, (IrScalar){.f = -INFINITY});
    return alg_select(algebra, alg_atom(algebra, IR_BOOL_TYPE, value, 1), atom,
                      alg_select(algebra, alg_atom(algebra, IR_BOOL_TYPE, value, 2), up, down));
}

static AlgRef atom_for(Handover *h, Val value) {
    VEC_EACH (class, h->classes) {
        Sameness sameness = joins(h, class, value);
        if (sameness) {
            h->sameness = sameness_of_both(h->sameness, sameness);
            class->sides |= 1U << h->side;
            return alg_cast(h->m->algebra, value->type, class->atom);
        }
    }
    if (h->classes.count == MOST_ATOMS ||
        (value->unknown && !match_values(h->m, value, value, h->known)))
        return NULL;
    AlgRef atom = new_atom(h, value);
    VEC_PUSH(h->m->ix->arena, h->classes, (AtomClass){value, 1U << h->side, atom});
    return atom;
}

static AlgRef formula_of(Handover *h, Val value);

static AlgRef formula_afresh(Handover *h, Val value) {
    Algebra *algebra = h->m->algebra;
    if (value->type.code == IR_CUSTOM)
        return NULL;
    if (value->kind == VAL_FLOAT)
        return alg_constant(algebra, value->type, (IrScalar){.u = value->number});
    if (value->kind == VAL_INDEX && term_is_constant(value->term))
        return alg_constant(algebra, value->type, (IrScalar){.u = (uint64_t)value->term->constant});
    if (value->kind == VAL_INDEX || value->kind == VAL_INPUT || value->kind == VAL_LOOP ||
        value->kind == VAL_CARRY)
        return atom_for(h, value);
    AlgRef operands[3] = {0};
    for (size_t i = 0; i < value->count; i++) {
        operands[i] = formula_of(h, value->args[i]);
        if (!operands[i])
            return NULL;
        h->reads_bits |= val_sees_bits(value);
    }
    switch (value->kind) {
    case VAL_APPLY: return alg_apply(algebra, value->op, operands);
    case VAL_CAST: return alg_cast(algebra, value->type, operands[0]);
    case VAL_REINTERPRET: return alg_reinterpret(algebra, value->type, operands[0]);
    case VAL_SELECT: return alg_select(algebra, operands[0], operands[1], operands[2]);
    default: return NULL;
    }
}

// NULL if a part of it is unknown.
static AlgRef formula_of(Handover *h, Val value) {
    AlgRef formula = map_get(&h->formulas, value);
    if (!formula) {
        formula = formula_afresh(h, value);
        formula = formula && ir_type_equal(formula->type, value->type) ? formula : NULL;
        map_put(h->m->ix->arena, &h->formulas, value, formula);
    }
    return formula;
}

Sameness match_formulas(Matcher *m, Val before, Val after, Term known) {
    Handover h = {m, known, SIDE_BEFORE, .sameness = SAME_BIT_FOR_BIT};
    AlgRef a = formula_of(&h, before);
    h.side = SIDE_AFTER;
    h.formulas = (Map){0};
    AlgRef b = a ? formula_of(&h, after) : NULL;
    if (!b)
        return before->unknown || after->unknown
                   ? match_fails(m, known, before->unknown ? before->unknown : after->unknown)
                   : SAME_UNPROVED;
    if (h.reads_bits && h.sameness != SAME_BIT_FOR_BIT)
        return SAME_UNPROVED;
    if (!ir_type_equal(a->type, b->type)) {
        a = alg_cast(m->algebra, IR_FLOAT64, a);
        b = alg_cast(m->algebra, IR_FLOAT64, b);
    }
    bool has_lone_atom = false;
    VEC_EACH (class, h.classes)
        has_lone_atom |= class->sides != (1U << SIDE_COUNT) - 1;
    // Such an atom cancels in a normal form or not at all, which spares the solver.
    if (has_lone_atom && alg_representative(m->algebra, a) != alg_representative(m->algebra, b))
        return SAME_UNPROVED;
    AlgVerdict verdict = alg_compare(m->algebra, a, b, NULL);
    size_t next = m->mismatches.count;
    if (verdict.model.count && !verdict.sameness)
        match_fails(m, known, "their values are computed differently");
    if (m->mismatches.count > next)
        m->mismatches.items[next].model = verdict.model;
    return sameness_of_both(h.sameness, verdict.sameness);
}
