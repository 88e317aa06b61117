// Whether two values are equal, by the cheapest method that can tell.
#include "analyzer/compare/algebra/forms.h"

static AlgVerdict proved(Algebra *algebra, unsigned traits) {
    if (!(traits & HOLDS_FLOAT_OP))
        return (AlgVerdict){SAME_BIT_FOR_BIT};
    algebra->assumed |= traits;
    return (AlgVerdict){SAME_OVER_REALS};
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

AlgVerdict alg_compare(Algebra *algebra, AlgRef a, AlgRef b, AlgRef given) {
    unsigned traits = a->traits | b->traits;
    if (!ir_type_equal(a->type, b->type))
        return (AlgVerdict){SAME_UNPROVED};
    if (a == b || (traits & HOLDS_INTEGER_OP && have_one_form(algebra, a, b, ALG_EXACT)))
        return (AlgVerdict){SAME_BIT_FOR_BIT};
    if (have_one_form(algebra, a, b, ALG_FLAT) || expand_alike(algebra, a, b))
        return proved(algebra, traits);
    AlgVerdict verdict = {SAME_UNPROVED};
    FormRef premise =
        given ? form_of(algebra, alg_cast(algebra, IR_BOOL_TYPE, given), ALG_FLAT) : NULL;
    if (solver_proves_equal(algebra, a->forms[ALG_FLAT], b->forms[ALG_FLAT], premise,
                            &verdict.model))
        return proved(algebra, traits | (given ? given->traits : 0));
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
    return assumes;
}
