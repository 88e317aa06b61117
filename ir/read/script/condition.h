// Conditions on what a function is passed, in Python's spelling:
//     all(slot[i] != slot[j] for i in range(n) for j in range(i) if slot[i] >= 0)
// Their integers are int64 (or uint64, where a parameter is), so that nothing narrow wraps.
#pragma once

#include "ir/node.h"

// `var` runs from `start` to below `stop`, which may mention the variables of earlier ranges.
typedef struct {
    IrRef var, start, stop;
} IrQuantifier;

// For all values of the variables that pass the filter, the condition holds. Expressions are made
// of those variables, the function's sizes and scalars, and loads of its parameters.
typedef struct {
    const char *text;         // as written. `all(...) and all(...)` gives two clauses of one text
    VEC(IrQuantifier) ranges; // outermost first; none in a plain condition
    IrRef filter;             // optional
    IrRef condition;
} IrClause;

typedef VEC(IrClause) IrClauses;

typedef struct {
    IrClauses clauses;        // none if there is an error or an unknown name
    const char *error;        // bad syntax
    const char *unknown_name; // a name that is none of those given
} ScriptCondition;

// `names` are variables and buffers. Of two with one name, the later is meant.
ScriptCondition script_read_condition(Arena *arena, const char *text, IrList names);
