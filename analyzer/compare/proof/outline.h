// A kernel reduced to loops and guarded stores. Threads go in lock step and blocks in order, which
// is as good as any other schedule where nothing races. What is private to a thread has the
// thread's number as its first index.
#pragma once

#include "analyzer/compare/proof/value.h"
#include "analyzer/compare/question.h"

typedef struct FlowLine FlowLine;

// A storage as one type sees it. A store of another type is repeated here.
typedef struct {
    uint64_t number;
    IrType type;
    size_t parameter;       // its position in `before`, or SIZE_MAX
    IrType passed_as;       // of a parameter's elements
    Term shape;             // a tuple, if its cells have an index for each dimension; else NULL
    const FlowLine *home;   // the loop in which it is allocated
    bool is_private;        // to a thread
    VEC(FlowLine *) stores; // in the order of the text
} Plane;

struct FlowLine {
    FlowLine *parent;  // NULL for the whole kernel
    size_t first, end; // the numbers of the stores in it
    // Of a loop.
    Term counter, extent;
    // Of a store.
    Plane *plane;
    Term cell;              // a tuple
    Term guard;             // with the bounds of all that is around
    const VarSet *together; // threads and lanes: all read before any writes
    const VarSet *rivals;   // those of them that need not store the same value in one cell
    Val value;
    Val predicate; // optional: a guard that is no term
    bool halves;   // it may be a step of a tree of threads: value = op(a cell, another cell)
    IrRef statement;
};

typedef struct {
    FlowLine root;
    VEC(Plane *) planes;
    Plane **parameters; // by position in `before`; NULL for a scalar, or a pointer that is not used
    bool reorders;      // the back end chooses the order of a reduction, or how an intrinsic rounds
} KernelOutline;

typedef struct {
    const char *name;
    Term term;
} NamedTerm;

typedef struct {
    KernelOutline sides[SIDE_COUNT];
    Term *shapes;           // of the parameters of `before`, as tuples; NULL where there is none
    VEC(NamedTerm) scalars; // and sizes
    Strings assumes;
    TermVec rejections;  // conditions under which an assertion or assumption of `before` fails
    const char *refusal; // why there are no outlines
    Site refused[SIDE_COUNT];
} OutlinePair;

// Also sets what is given of the sizes, and the prover's theory.
OutlinePair *outline_pair(Vals *vals, const KernelPair *kernels);

// The row-major position of a cell, and back. `shape` is NULL if the cell has one index.
Term cell_position(Indices *ix, Term shape, Term cell);
Term cell_at(Indices *ix, Term shape, Term position, Term known);
// What a cell of a parameter holds on entry.
Val plane_on_entry(Vals *vals, const Plane *plane, Term cell);
