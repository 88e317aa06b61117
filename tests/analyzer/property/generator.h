// What the generators of expressions and of statements share.
#pragma once

#include "tests/analyzer/property/kernel.h"

typedef struct {
    unsigned variables, buffers; // bit sets
    unsigned counters;           // among the buffers
    int depth;                   // of loops
    bool concurrent, vectorized; // inside such a loop
} Place;

typedef struct {
    Arena *arena;
    Dice dice;
    Kernel *kernel;
    Place place;
    Expr *usual_extents[L - I + 1]; // by depth, so that sibling loops tend to be alike
} Generator;

static inline int roll(Generator *g, int lo, int hi) {
    return dice_between(&g->dice, lo, hi);
}

static inline bool chance(Generator *g, int percent) {
    return dice_chance(&g->dice, percent);
}

static inline bool sometimes(Generator *g, Feature feature, int percent) {
    return (g->kernel->features & feature) && chance(g, percent);
}

int random_member(Generator *g, unsigned set);

Expr *expr_new(Arena *arena, Op op, Type type, Expr *a, Expr *b);
Expr *expr_constant(Arena *arena, Type type, int64_t value);
Expr *expr_variable(Arena *arena, Variable variable);
Expr *expr_plus(Arena *arena, Expr *a, int64_t constant);
Expr *expr_as(Arena *arena, Type type, Expr *a);
Expr *expr_with(Arena *arena, const Expr *expr, Variable variable, Expr *value);
unsigned expr_variables(const Expr *expr);

Expr *new_cell(Generator *g, int buffer, Expr *first, Expr *second);
Expr *random_cell(Generator *g, int buffer);
Expr *random_counter(Generator *g);
Expr *random_index(Generator *g, int depth);
Expr *random_condition(Generator *g, int depth);
Expr *random_extent(Generator *g);
Expr *random_data(Generator *g);
