// What a cell holds, as a formula over the inputs. Values are shared, so equal pointers mean equal
// bits. A loop stays a loop, whatever its extent.
#pragma once

#include "analyzer/compare/proof/indices.h"
#include "ir/scalar.h"

typedef struct ValNode *Val;

typedef enum {
    VAL_INDEX, // an integer that is `term`
    VAL_FLOAT, // `number` has the bits of a double
    VAL_INPUT, // the element `term` of the parameter `number` on entry, or a float argument
    VAL_LOAD,  // only in a statement: the cell `term` of the plane `number`
    VAL_APPLY,
    VAL_CAST,
    VAL_REINTERPRET,
    VAL_SELECT, // by the value args[0]
    VAL_CASE,   // `term` ? args[0] : args[1]
    // Starts from args[0], and becomes args[1] for each `counter` below `term` in turn. There
    // args[2] stands for what it was.
    VAL_LOOP,
    VAL_CARRY,   // that, named by the variable `term`
    VAL_NOTHING, // a reduction of no values: op(nothing, x) is x. It may have args[0], which leaves
                 // the whole reduction as it is
    VAL_PAIR,    // a value and its place: see places.c
    VAL_UNKNOWN, // equal to nothing
} ValKind;

// How far arithmetic may be taken not to overflow: where the checker would have reported that, and
// on sizes.
typedef enum { USE_AS_VALUE, USE_AS_GUARD, USE_AS_ADDRESS, USE_COUNT } IntegerUse;

enum { SIDE_BEFORE, SIDE_AFTER, SIDE_COUNT };

struct ValNode {
    ValKind kind;
    IrOp op;
    IrType type; // one lane
    uint64_t number;
    Term term, counter;
    size_t count;
    Val args[3];
    // What follows is derived.
    uint32_t id, hash, depth;
    const VarSet *vars; // that are free
    uint64_t inputs;    // a bit for each parameter that it reads, modulo 64
    bool is_index;      // it is made of integers and reads nothing
    bool loads, has_loop, has_case;
    const char *unknown; // why a part of it is
    IrRef stored_by[SIDE_COUNT];
    Term as_term[USE_COUNT], as_bits;
    bool is_converted[USE_COUNT];
    uint64_t pass; // the last that visited it,
    Term known;    // under this,
    Val result;    // with this result
};

typedef struct {
    Indices *ix;
    VEC(Val) all;
    Val *table;
    size_t capacity;
    uint64_t passes;
    Map holes;         // a variable in an address, to the value that it stands for
    bool trusts_sizes; // some arithmetic on them was taken not to overflow
} Vals;

// ---- value.c
Val val_make(Vals *vals, const struct ValNode *shape);
#define VAL(vals, ...) val_make(vals, &(struct ValNode){__VA_ARGS__})

Val val_index(Vals *vals, IrType type, Term term);
Val val_number(Vals *vals, IrType type, double number);
Val val_unknown(Vals *vals, IrType type, const char *reason);
Val val_carry(Vals *vals, IrType type);
Val val_binary(Vals *vals, IrOp op, Val a, Val b);
Val val_cast(Vals *vals, IrType type, Val value);
// What memory that holds the value gives as another type of that width.
Val val_seen_as(Vals *vals, IrType type, Val value);
Val val_not(Vals *vals, Val condition);
Val val_select(Vals *vals, Val condition, Val then, Val otherwise);
Val val_case(Vals *vals, Term condition, Val then, Val otherwise);
Val val_loop(Vals *vals, Term counter, Term limit, Val start, Val step, Val carry);
// `old` with another term and other arguments, simplified afresh.
Val val_rebuild(Vals *vals, Val old, Term term, const Val *args);

bool val_is_number(Val value, double number);
// Whether it is associative and commutative, over the reals at least.
bool val_is_reduction(IrOp op);
// A cast that is no change over the reals. One to fewer than 16 bits is meant to quantise.
bool val_is_rounding(Val value);
// Whether it tells apart operands that are equal over the reals, such as the two zeros.
bool val_sees_bits(Val value);

static inline bool val_mentions(Val value, Val carry) {
    return carry && vars_have(value->vars, carry->term);
}

// A substitution. It also decides the cases that `known` settles.
typedef struct {
    const Valuation *at;
    Val from, to;    // optional; `from` mentions a carry
    bool everywhere; // it simplifies even the parts that it does not change
} Replacement;
Val val_replace(Vals *vals, Val value, Replacement replacement, Term known);

// ---- integers.c
// NULL unless it is an integer that a term can express. In an address, any other part becomes a
// hole, which has ORIGIN_UNSETTLED.
Term val_term(Vals *vals, Val value, IntegerUse use);
// Any value without a load or a loop. What terms can't express is a function of which nothing is
// known, such as the float arithmetic in a resize's address. Else NULL.
Term val_bits(Vals *vals, Val value);
// An element of an integer parameter is an application to its address in bits.
bool val_is_element(Term term);
unsigned val_element_bits(Term element);
size_t val_element_parameter(Term element);
// As an index, if it reads nothing.
Val val_folded(Vals *vals, Val value);

static inline Val val_without_rounding(Val value) {
    while (val_is_rounding(value))
        value = value->args[0];
    return value;
}
