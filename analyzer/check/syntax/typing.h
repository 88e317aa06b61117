// The walk that shows each node to the rules that judge nodes one by one.
#pragma once

#include "analyzer/check/rule.h"

void walk_types(Verdicts *verdicts, IrRef module);

#define KIND_BIT(kind) ((IrKinds)1 << (kind))

// One rule's judgement of one node, which is one obligation. It ends at the first fault.
struct Typing {
    Verdicts *verdicts;
    IrRef module;
    Rule rule;
    Site site;
    const char *doubt; // why the types of the operands can't be trusted, or NULL
    bool held, faulted;
    const char *unknown; // why there is no verdict, or NULL
};

// Unless `holds`, refutes the rule at the node; the message goes on from the node's own text.
// A macro, so that the message's arguments cost nothing on the way of correct code.
#define REQUIRE(typing, holds, ...)                                                                \
    ((holds) ? (void)((typing)->held = true) : typing_refute(typing, __VA_ARGS__))
__attribute__((format(printf, 2, 3))) void typing_refute(Typing *typing, const char *format, ...);

void typing_leave_unknown(Typing *typing, const char *reason);

#define TYPE_NAME(node) (ir_type_name((node)->type).text)

static inline bool same_element(IrType a, IrType b) {
    return a.code == b.code && a.bits == b.bits;
}

static inline bool same_lanes(IrType a, IrType b) {
    return a.lanes == b.lanes && a.scalable == b.scalable;
}

// Strings and pointers are of type void in some releases.
static inline bool is_opaque(IrType type) {
    return type.code == IR_HANDLE || type.code == IR_VOID;
}
