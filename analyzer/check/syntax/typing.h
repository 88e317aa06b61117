// What the type rules for nodes and for calls share.
#pragma once

#include "analyzer/report/verdicts.h"

// The judgement of one node. It ends at the first fault, so that one fault is one finding.
typedef struct {
    Verdicts *verdicts;
    IrRef module;
    Site site;
    bool faulted;
    bool held[RULE_COUNT];
} Typing;

// Unless `holds`, refutes `rule` at the node; the message goes on from the node's own text.
// A macro, so that the message's arguments cost nothing on the way of correct code.
#define REQUIRE(typing, rule, holds, ...)                                                          \
    ((holds) ? (void)((typing)->held[rule] = true) : typing_refute(typing, rule, __VA_ARGS__))
__attribute__((format(printf, 3, 4))) void typing_refute(Typing *typing, Rule rule,
                                                         const char *format, ...);

#define TYPE_NAME(node) (ir_type_name((node)->type).text)

static inline bool same_element(IrType a, IrType b) {
    return a.code == b.code && a.bits == b.bits;
}

static inline bool same_lanes(IrType a, IrType b) {
    return a.lanes == b.lanes && a.scalable == b.scalable;
}

static inline bool is_integral(IrType type) {
    return ir_type_is_integer(type) || type.code == IR_BOOL;
}

// Strings and pointers are of type void in some releases.
static inline bool is_opaque(IrType type) {
    return type.code == IR_HANDLE || type.code == IR_VOID;
}

void check_call(Typing *typing, IrRef call);
