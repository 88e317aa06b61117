// Pairs the lines of two versions of a function, in order.
#pragma once

#include "viz/model/lines.h"

// Either is NULL if the other has no partner.
typedef struct {
    Line *before, *after;
} LinePair;

typedef VEC(LinePair) Alignment;

// Both start with their function's line, and those two are always paired.
Alignment align_lines(Arena *arena, Lines before, Lines after);
