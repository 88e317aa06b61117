// Values for the variables and applications of terms.
#pragma once

#include "analyzer/prove/term.h"

typedef struct Model {
    Arena *arena;
    Map assigned, computed;
    bool overflowed; // some value was too large to compute with
    // Optional: the value of an application that has none assigned.
    Wide (*interpret)(struct Model *model, Term application);
    void *context;
} Model;

Model *model_new(Arena *arena);
void model_assign(Model *model, Term term, Wide value);

// What has no value counts as the value nearest to zero in its range.
Wide model_value(Model *model, Term term);

// A compound term, given the values of its arguments.
Wide term_compute(Term term, const Wide *args);

// The term with the model's values for its variables of these origins.
Term model_pin(Terms *terms, Term term, Model *model, unsigned origins);
