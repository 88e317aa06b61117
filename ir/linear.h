// Signed integer expressions as sums of multiples of atoms, and the values that they can take.
// A form equals its expression on the machine: an operation that might wrap stays an atom.
#pragma once

#include "ir/node.h"
#include "ir/support/map.h"

typedef struct {
    int64_t low, high; // both included
} IrInterval;

typedef struct {
    IrRef atom; // may be of another integer type than the expression
    int64_t factor;
} IrTerm;

enum { IR_MAX_TERMS = 16 };

typedef struct {
    const IrTerm *terms; // no atom twice and no factor of zero
    size_t count;
    int64_t constant;
} IrLinear;

// What is known of the variables, each of which must have one definition. Start from
// `(IrRanges){.arena = arena}`. Equal atoms count as one, so they must have no effects.
typedef struct {
    Arena *arena;
    bool never_wraps; // at 32 bits and more: holds for indices, where wrapping is a fault
    Map intervals, forms;
} IrRanges;

// Each must come before any question about the variable.
void ir_ranges_set(IrRanges *ranges, IrRef var, IrInterval interval);
void ir_ranges_define(IrRanges *ranges, IrRef node); // a loop or a binding

// The whole of int64 for what is no scalar integer or bool, and for most of uint64.
IrInterval ir_interval(IrRanges *ranges, IrRef expr);
IrInterval ir_type_interval(IrType type);

// `expr` is a scalar integer.
IrLinear ir_linear(IrRanges *ranges, IrRef expr);

// `*sum += factor * addend`. False, with `sum` unchanged, if the result is too large to hold.
bool ir_linear_add(IrRanges *ranges, IrLinear *sum, IrLinear addend, int64_t factor);

// Cut off at the ends of int64.
IrInterval ir_linear_interval(IrRanges *ranges, IrLinear form);

// The form in a signed type, largest factor first; NULL if a step of it might wrap.
IrRef ir_linear_expr(IrRanges *ranges, IrLinear form, IrType type);
