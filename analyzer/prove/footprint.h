// The set of addresses that a loop nest touches, and exact ways to simplify it without a solver.
// Undoing splits, fusions and tail guards leaves most nests as one run of addresses.
#pragma once

#include "analyzer/prove/prover.h"

typedef struct {
    Term var;    // counts from 0
    Term extent; // in sizes alone, and positive where the guard holds; NULL if nothing bounds it
} FootprintAxis;

// The values of `address` at the points of the axes where `guard` holds.
typedef struct {
    Term address, guard;
    VEC(FootprintAxis) axes;
} Footprint;

typedef VEC(Footprint) Footprints;

// Its axes are the loop variables in the two terms, which may have sizes too and nothing else.
Footprint footprint_new(Terms *terms, Term address, Term condition);

// The guard, with the bounds of the axes.
Term footprint_condition(Terms *terms, const Footprint *footprint);

// The same set with as few axes and guards as can be found, at the sizes that `given` allows.
Footprint footprint_simplified(Prover *prover, Term given, const Footprint *footprint);

// True if both are boxes, and `outer` has each axis of `inner`. False means nothing.
bool footprint_contains(Prover *prover, Term given, const Footprint *outer, const Footprint *inner);

// ---- reroll.c: the same union, in which the copies that unrolling made are one footprint again.
// Of those that it gets it reads no axes, so their guards must be whole conditions.
Footprints footprints_rerolled(Terms *terms, Footprints footprints);
