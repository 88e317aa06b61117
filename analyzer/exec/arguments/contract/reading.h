// What a contract says of given arguments. As in Python, `and` and `or` are lazy and a negative
// index counts from the end. A case that has no value, as with an index outside, is not true.
#pragma once

#include "analyzer/exec/arguments/arguments.h"
#include "ir/support/map.h"

// One scalar of a parameter.
typedef struct {
    Parameter *parameter;
    size_t position;
} InputElement;

typedef struct {
    Arena *arena;
    const Arguments *arguments;
    Map parameters; // a scalar or a pointer -> Parameter
    Map values;     // a size or a counter -> int64_t
    uint64_t cases; // visited so far
} InputReading;

InputReading reading_open(Arena *arena, const Arguments *arguments);

// The parameter that a variable or a load reads, or NULL.
Parameter *reading_parameter(const InputReading *reading, IrRef node);
bool reading_element(const InputReading *reading, IrRef node, InputElement *element);

bool reading_value(const InputReading *reading, IrRef expression, IrScalar *value);
bool reading_is(const InputReading *reading, IrRef condition, bool truth);

// Calls `visit` with the clause's counters at each of their values. False if it returns false, if
// a range has no value, or after too many cases.
typedef bool CaseVisitor(const IrClause *clause, void *context);
bool reading_each_case(InputReading *reading, const IrClause *clause, CaseVisitor *visit,
                       void *context);

// For the values that the counters have now.
bool reading_case_holds(const InputReading *reading, const IrClause *clause);

// "'n < 4' is false", for the first line that the arguments break; NULL if they keep them all.
const char *contract_breach(Arena *arena, const Arguments *arguments, IrClauses contract);
