// Whether two values are equal wherever a condition on their indices holds.
#pragma once

#include "analyzer/compare/algebra/algebra.h"
#include "analyzer/compare/proof/value.h"

// A place where a match failed.
typedef struct {
    const char *reason;
    Term where;
    IrRef statements[SIDE_COUNT];
    AlgModel model; // each atom's key is a value
} Mismatch;

typedef struct {
    Vals *vals;
    Indices *ix;
    Algebra *algebra;
    Map answers;
    VEC(Mismatch) mismatches;      // the later, the likelier to be real
    IrRef statements[SIDE_COUNT];  // that stored what is being matched
    size_t steps, depth, failures; // left to spend
} Matcher;

static inline Sameness sameness_of_both(Sameness a, Sameness b) {
    return a < b ? a : b;
}

// ---- match.c
Sameness match_values(Matcher *m, Val before, Val after, Term known);
Sameness match_fails(Matcher *m, Term where, const char *reason);
// The first case in the value outside its loops, among those that mention one of `vars` if that is
// not NULL; else NULL.
Val first_case(Val value, const VarSet *vars, Indices *ix);

// ---- formulas.c: by the algebra of scalars. Neither value has a case.
Sameness match_formulas(Matcher *m, Val before, Val after, Term known);

// ---- places.c: of two integers that may each be the place of a maximum or a minimum.
Sameness match_places(Matcher *m, Val before, Val after, Term known);

// ---- pieces.c

// A value that a reduction takes in once for each point of a set.
typedef struct {
    const VarSet *vars;
    Term guard;
    Val value;
    Term time; // rises with the order of the reduction
} Piece;

typedef VEC(Piece) Pieces;

// Each takes more liberties than the one before.
typedef enum {
    GATHER_IN_ORDER,    // only the chain of operations on the total
    GATHER_REGROUPED,   // partial totals too
    GATHER_BY_CASES,    // with a piece for each case of a value
    GATHER_DISTRIBUTED, // with the factors of a sum taken into it
} Liberty;

// The operation of a reduction that the value is, or is a part of; else IR_OP_UNMODELLED.
IrOp reduction_in(Val value);
// False if it is too long.
bool gather_pieces(Vals *vals, Val value, IrOp op, Liberty liberty, Term known, Pieces *pieces);

// ---- reductions.c
Sameness match_reductions(Matcher *m, Val before, Val after, IrOp op, Term known);
