// Comparing the product with the brute force on many kernels.
#pragma once

#include "analyzer/exec/barriers.h"
#include "tests/analyzer/property/kernel.h"

typedef struct {
    char complaint[96]; // empty if they agree
    char detail[400];
    bool faulty;    // the brute force met a certain fault
    bool reported;  // the product has a finding
    bool undecided; // or an unknown
} Judgement;

// `module` is the kernel as the product read it.
typedef void (*Judge)(Arena *arena, const Kernel *kernel, IrRef module, Judgement *judgement);

// The first complaint stands.
void complain(Judgement *judgement, const char *kind, const char *subject, const char *detail);

// Fails the test at a complaint, and prints the kernel, shrunk. Also fails if less than the given
// share is decided, or if hardly any kernel is correct or hardly any faulty. dice.h tells how to
// try more seeds, or others.
void judge_many(Judge judge, unsigned features, unsigned usual, unsigned percent_decided);

static inline BarrierMode barriers_of(const Kernel *kernel) {
    return kernel->features & IN_LOCK_STEP ? BARRIERS_IMPLICIT : BARRIERS_EXPLICIT;
}
