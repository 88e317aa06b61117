// The IR's comparisons as terms.
#pragma once

#include "analyzer/prove/term.h"
#include "ir/op.h"

// NULL for any other operator.
static inline Term term_compare(Terms *terms, IrOp op, Term a, Term b) {
    switch (op) {
    case IR_OP_EQ: return term_eq(terms, a, b);
    case IR_OP_NE: return term_ne(terms, a, b);
    case IR_OP_LT: return term_lt(terms, a, b);
    case IR_OP_LE: return term_le(terms, a, b);
    case IR_OP_GT: return term_lt(terms, b, a);
    case IR_OP_GE: return term_le(terms, b, a);
    default: return NULL;
    }
}
