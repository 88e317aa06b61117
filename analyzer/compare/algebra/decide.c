// Whether two values are equal, by the cheapest method that can tell.
#include "analyzer/compare/algebra/forms.h"

enum { MOST_FAILED_LEMMAS = 12 };

static Sameness proved(Algebra *algebra, unsigned traits) {
    if (!(traits & HOLDS_FLOAT_OP))
        return SAME_BIT_FOR_BIT;
    algebra->assumed |= traits;
    return SAME_OVER_REALS;
}

static bool have_one_form(Algebra *algebra, AlgRef a, AlgRef b, AlgDepth depth) {
    FormRef first = form_of(algebra, a, depth);
    return first == form_of(algebra, b, depth);
}

bool alg_look_alike(Algebra *algebra, AlgRef a, AlgRef b) {
    return a == b || have_one_form(algebra, a, b, ALG_FLAT);
}

static bool expand_alike(Algebra *algebra, AlgRef a, AlgRef b) {
    if (have_one_form(algebra, a, b, ALG_EXPANDED))
        return true;
    algebra->has_failed = false;
    return form_vanishes(algebra,
                         form_add(algebra, a->forms[ALG_EXPANDED], -1, b->forms[ALG_EXPANDED]));
}

static Sameness compare_quickly(Algebra *algebra, AlgRef a, AlgRef b) {
    unsigned traits = a->traits | b->traits;
    if (a == b || (traits & HOLDS_INTEGER_OP && have_one_form(algebra, a, b, ALG_EXACT)))
        return SAME_BIT_FOR_BIT;
    bool are_equal = are_one_position(algebra, a, b) || have_one_form(algebra, a, b, ALG_FLAT);
    return are_equal ? proved(algebra, traits) : SAME_UNPROVED;
}

// `given` and `model` are optional.
static Sameness compare_fully(Algebra *algebra, AlgRef a, AlgRef b, AlgRef given, AlgModel *model) {
    unsigned traits = a->traits | b->traits;
    Sameness quick = compare_quickly(algebra, a, b);
    if (quick)
        return quick;
    if (expand_alike(algebra, a, b))
        return proved(algebra, traits);
    FormRef premise =
        given ? form_of(algebra, alg_cast(algebra, IR_BOOL_TYPE, given), ALG_FLAT) : NULL;
    if (solver_proves_equal(algebra, a->forms[ALG_FLAT], b->forms[ALG_FLAT], premise, model))
        return proved(algebra, traits | (given ? given->traits : 0));
    return SAME_UNPROVED;
}

static AlgRef note_left(AlgRef node, const AlgRef *operands, void *context) {
    Algebra *algebra = context;
    (void)operands;
    const void *sample = alg_sample(algebra, node);
    if (!map_get(&algebra->sampled, sample))
        map_put(algebra->arena, &algebra->sampled, sample, node);
    return node;
}

// A part of a right side gives way to one of a left side that is proved equal to it. So a small
// rewrite is settled where it stands, however much is computed from it. Samples only suggest whom
// to try; those of conditions say too little.
static AlgRef match_right(AlgRef node, const AlgRef *operands, void *context) {
    Algebra *algebra = context;
    const void *sample = alg_sample(algebra, node);
    AlgRef twin = map_get(&algebra->sampled, sample);
    if (!node->count || alg_sees_bits(node) || twin == node)
        return node;
    AlgRef own = alg_rebuild(algebra, node, operands);
    if (!twin || twin == own || !ir_type_equal(twin->type, own->type) ||
        own->type.code == IR_BOOL || algebra->failed_lemmas >= MOST_FAILED_LEMMAS)
        return own;
    unsigned asked = algebra->solver_calls;
    Sameness sameness = compare_fully(algebra, twin, own, NULL, NULL);
    algebra->failed_lemmas += !sameness && algebra->solver_calls > asked;
    algebra->has_inexact_lemma |= sameness == SAME_OVER_REALS;
    return sameness ? twin : own;
}

AlgVerdict alg_compare(Algebra *algebra, AlgRef a, AlgRef b, AlgRef given) {
    if (!ir_type_equal(a->type, b->type))
        return (AlgVerdict){SAME_UNPROVED};
    AlgVerdict verdict = {compare_quickly(algebra, a, b)};
    if (verdict.sameness)
        return verdict;
    AlgRef matched = b;
    if (!form_is_exhausted(algebra, ALG_FLAT)) {
        alg_rewrite(algebra->arena, &algebra->rewritten[0], a, note_left, algebra);
        matched = alg_rewrite(algebra->arena, &algebra->rewritten[1], b, match_right, algebra);
    }
    verdict.sameness = compare_fully(algebra, a, matched, given, &verdict.model);
    if (verdict.sameness && matched != b && algebra->has_inexact_lemma)
        verdict.sameness = proved(algebra, b->traits | HOLDS_FLOAT_OP);
    return verdict;
}

AlgRef alg_representative(Algebra *algebra, AlgRef value) {
    AlgRef first = form_of(algebra, value, ALG_EXPANDED)->witness;
    if (first != value)
        proved(algebra, first->traits | value->traits);
    return first;
}

Strings alg_assumes(const Algebra *algebra) {
    Strings assumes = {0};
    if (algebra->assumed & HOLDS_QUOTIENT)
        VEC_PUSH(algebra->arena, assumes, "no float is divided by zero");
    if (algebra->assumed & HOLDS_EXPONENTIAL)
        VEC_PUSH(algebra->arena, assumes, "no exponential overflows");
    if (algebra->assumed & HOLDS_PARTIAL_FUNCTION)
        VEC_PUSH(algebra->arena, assumes,
                 "no root, logarithm or the like is taken outside its domain");
    return assumes;
}
