// The functions that terms apply: loads, and the operations that the prover does not interpret.
// A float is the integer of its bits.
#pragma once

#include "analyzer/prove/model.h"
#include "ir/scalar.h"

typedef enum {
    SYMBOL_UNKNOWN,   // number `detail`
    SYMBOL_LOAD,      // of storage `detail`
    SYMBOL_OPERATION, // the IrOp `detail`
    SYMBOL_CAST,
    SYMBOL_GPU,        // the IrGpuForm `detail`
    SYMBOL_MACHINE,    // an exact integer that its type may not hold
    SYMBOL_SHUFFLE,    // another thread's value, in kernel `detail`
    SYMBOL_STATE,      // of a loop's variables: the facts' state function `detail`
    SYMBOL_PREFIX_SUM, // of the term whose id is `detail`
} SymbolKind;

// The first arguments of a shuffle. The source is a thread's number in its block.
enum { SHUFFLE_VALUE, SHUFFLE_SOURCE, SHUFFLE_PATH };

typedef struct {
    SymbolKind kind;
    uint32_t detail;
    IrType operand, result; // of one lane
} Symbol;

Wide symbol_function(Symbol symbol);
Term symbol_apply(Terms *terms, Symbol symbol, const char *name, Origin origin, const Term *args,
                  size_t count);
Symbol symbol_of(Term application);

// Why a term is opaque: for the variables of a loop, for operations that a trial can compute, or
// for something that nothing can.
enum { OPAQUE_BY_STATE = 1, OPAQUE_BY_OPERATION = 2, OPAQUE_FOR_GOOD = 4 };
unsigned opacity_of(Terms *terms, Term term);

// Terms stand for the values of an integral type, and for the bits of any other.
Wide symbol_from_scalar(IrType type, IrScalar value);
IrScalar symbol_to_scalar(IrType type, Wide value);

// Computes an operation or a cast. False for other symbols, and where the result is undefined.
bool symbol_evaluate(Symbol symbol, const Wide *operands, size_t count, Wide *result);
