// Makes seeded values keep a contract. It narrows each element's bounds, draws within them, and
// then moves the elements of each false case just far enough. All of that is an estimate in
// doubles: only contract_breach decides.
#pragma once

#include "analyzer/exec/arguments/contract/reading.h"

typedef struct {
    double low, high; // inclusive; infinite if the contract states none
    bool ascends;     // it is at most the next element
    bool distinct;    // from some other element of its parameter
} Leeway;

enum { MOST_SLOPES = 12 };

// A comparison as `gap OP 0`, and how the gap moves with each seeded element.
typedef struct {
    IrOp op;
    double gap;
    double unit; // the least gap that makes a strict comparison true
    bool linear;
    size_t count;
    struct {
        InputElement element;
        double slope;
    } slopes[MOST_SLOPES];
} Gap;

typedef struct {
    InputReading reading;
    IrClauses contract;
    Map leeways; // Parameter -> a Leeway for each element
    uint64_t random;
} Keeper;

// ---- gap.c
// `truth` is what the condition should be. What is no comparison is a gap that is not linear.
Gap gap_of(const InputReading *reading, IrRef condition, bool truth);
double element_value(InputElement element);
// To the nearest value of its type. Returns that.
double element_set(InputElement element, double value);

// ---- leeway.c
// False if some element has no room.
bool leeways_find(Keeper *keeper);
Leeway *leeway_of(Keeper *keeper, InputElement element);

// ---- draw.c
// `share` is how much of each range to draw from, at its low end.
void draw_all(Keeper *keeper, double share);
void draw_again(Keeper *keeper, InputElement element);

// ---- repair.c
// Changes only seeded parameters. Adds the cases that it visited to `effort`.
bool contract_keep(Arena *scratch, const Arguments *arguments, IrClauses contract, uint64_t seed,
                   uint64_t *effort);
