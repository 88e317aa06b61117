// Step 1 for races: whether two instances of linear addresses can meet, by a search over their
// strides. When the strides nest, it takes a node for each.
#pragma once

#include "analyzer/prove/prover.h"

// left, in the first instance, minus right, in the second, lies in `gap`.
typedef struct {
    Term left, right;
    Interval gap;
} Meeting;

typedef struct {
    VEC(Meeting) meetings;
    Term left_facts, right_facts;
    uint32_t own_from; // each instance has its own copy of the variables from this id on
    TermVec same;      // such variables that are equal all the same
    TermVec distinct;  // at least one of these differs
} Instances;

// True if the meetings can't all happen. False means nothing.
bool strides_keep_apart(Prover *prover, const Instances *instances);
