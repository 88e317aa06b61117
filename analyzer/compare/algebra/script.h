// Flat forms as SMT-LIB text. Floats are reals. What has no exact meaning there, or may be
// infinite, is a function of which nothing is known.
#pragma once

#include "analyzer/compare/algebra/forms.h"
#include "ir/support/text.h"

typedef VEC(FormRef) FormRefs;

typedef struct {
    Arena *arena;
    Text text;
    bool in_numbers;     // integers are numbers in their ranges, not bit vectors
    bool is_nonlinear;   // products of reals are products
    Map sides[2];        // optional: large forms that both hold may be anything
    FormRefs named;      // by the number in their names
    bool has_arithmetic; // on integers
    bool is_unfit;       // too large, or it needs bit vectors: the text is void
    Text body;           // of the assertion, with so many parentheses open
    size_t open;
    Map names, functions;
    Interner signatures;
    size_t depth, extremes;
} SmtScript;

enum { MOST_OPEN_WEIGHT = 6 }; // of a form that is looked into although both sides hold it

// Asserts that `a` and `b` differ where `given`, which is optional, holds.
void script_ask(SmtScript *s, FormRef a, FormRef b, FormRef given);

static inline bool form_is_atom(FormRef form) {
    return form->witness && form->witness->kind == ALG_ATOM;
}
