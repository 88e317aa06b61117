// Seeded chance for the property tests. C leaves the order of arguments open, so roll at most once
// in an expression: a seed must mean the same with every compiler.
#pragma once

#include "ir/support/arena.h"

#include <stdlib.h>

typedef struct {
    uint64_t state;
} Dice;

// SplitMix64.
static inline uint64_t dice_bits(Dice *dice) {
    uint64_t bits = dice->state += UINT64_C(0x9E3779B97F4A7C15);
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94D049BB133111EB);
    return bits ^ (bits >> 31);
}

// From lo to hi, both included.
static inline int dice_between(Dice *dice, int lo, int hi) {
    return lo + (int)(dice_bits(dice) % (uint64_t)(hi - lo + 1));
}

static inline bool dice_chance(Dice *dice, int percent) {
    return dice_between(dice, 1, 100) <= percent;
}

#define DICE_PICK(dice, array) ((array)[dice_between(dice, 0, (int)COUNT_OF(array) - 1)])

typedef struct {
    unsigned first, end;
} Seeds;

// TIRLINT_ROUNDS=50 tries fifty times the usual number of seeds; TIRLINT_SEED=7 starts at 7.
static inline Seeds dice_seeds(unsigned usual) {
    const char *rounds = getenv("TIRLINT_ROUNDS"), *seed = getenv("TIRLINT_SEED");
    unsigned first = seed ? (unsigned)strtoul(seed, NULL, 10) : 0;
    return (Seeds){first, first + usual * (rounds ? (unsigned)strtoul(rounds, NULL, 10) : 1)};
}
