// The types that TVM's constructors demand of a node's parts, and its loader does not. One rule
// judges the elements of these types, and another their lanes.
#pragma once

#include "analyzer/check/syntax/typing.h"

#define DEMANDING_KINDS                                                                            \
    (KIND_BIT(IR_BINARY) | KIND_BIT(IR_NOT) | KIND_BIT(IR_SELECT) | KIND_BIT(IR_RAMP) |            \
     KIND_BIT(IR_BROADCAST) | KIND_BIT(IR_SHUFFLE) | KIND_BIT(IR_LET) | KIND_BIT(IR_LOAD) |        \
     KIND_BIT(IR_BIND) | KIND_BIT(IR_ALLOC) | KIND_BIT(IR_MATCH) | KIND_BIT(IR_STORE) |            \
     KIND_BIT(IR_ASSERT) | KIND_BIT(IR_IF) | KIND_BIT(IR_FOR) | KIND_BIT(IR_WHILE) |               \
     KIND_BIT(IR_BLOCK) | KIND_BIT(IR_BUFFER) | KIND_BIT(IR_AXIS))

// `role` reads as in "has a stride of type int64, where int32 is needed". It is NULL for the two
// sides of an operator, of which neither is the right one.
typedef struct {
    void (*same)(Typing *typing, const char *role, IrType found, IrType needed);
    void (*integral)(Typing *typing, const char *role, IrRef value); // optional
    void (*scalar)(Typing *typing, const char *role, IrRef value);   // optional
} DemandJudge;

void judge_demands(Typing *typing, IrRef node, const DemandJudge *judge);

// Refutes the rule, because `found` is not `needed`.
void refute_difference(Typing *typing, const char *role, IrType found, IrType needed);
