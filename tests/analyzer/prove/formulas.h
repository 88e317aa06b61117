// Random formulas, each built twice: as a term, and as a plain tree that is evaluated here with
// none of the prover's code.
#pragma once

#include "analyzer/prove/prover.h"
#include "tests/analyzer/property/dice.h"

#include <criterion/criterion.h>

// The size comes first, and the counter stays below it.
enum { SIZE, COUNTER, VARIABLES = 4 };

typedef enum {
    WITH_PRODUCTS = 1, // also division by variables
    WITH_BITS = 2,
    WITH_LOADS = 4,
    WITH_HUGE_VALUES = 8, // too many to enumerate
} Features;

typedef const struct Formula {
    int op;
    Wide value;
    const struct Formula *args[3];
    Term term;
    const char *text;
} * Formula;

typedef struct {
    Wide values[VARIABLES];
} Point;

typedef struct {
    Arena *arena;
    Dice dice;
    unsigned seed, features;
    Terms *terms;
    Prover *prover;
    Term variables[VARIABLES];
    VEC(Point) points; // all of them in lexicographic order, or a sample if values are huge
    VEC(Formula) made; // to be used again, so that parts of a formula are related
} World;

World *world_new(unsigned seed, unsigned features);
void world_free(World *world);

Formula random_value(World *world, int depth);
Formula random_linear(World *world);
Formula random_condition(World *world, int depth);
Formula random_facts(World *world);

// (value + shift) // divisor * stride + (value + shift) % divisor, as an index into padded rows.
Formula padded(World *world, Formula value, int shift, int divisor, int stride);

// A comparison of `value` with another that, where `facts` hold, is barely true or barely false.
Formula tight_goal(World *world, Formula facts, Formula value);

// False if a value on the way is too large to compute with.
bool formula_at(Formula formula, const Point *point, Wide *value);
bool formula_holds(Formula formula, const Point *point);

Model *model_at(World *world, const Point *point);
Point point_of(const World *world, Model *model);

// The seed, the ranges of the variables and, if given, a point.
const char *world_text(const World *world, const Point *point);

// Criterion's own assertions are too slow for an inner loop.
#define REQUIRE(condition, ...)                                                                    \
    do {                                                                                           \
        if (!(condition))                                                                          \
            cr_assert_fail(__VA_ARGS__);                                                           \
    } while (0)
