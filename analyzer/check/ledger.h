// The ledger lists what a function does, by a plain walk that shares nothing with the facts. Each
// rule must claim every entry that concerns it, and what it leaves unclaimed is unknown. So a case
// that the facts or a rule forget can't pass as proved.
#pragma once

#include "analyzer/check/acts.h"
#include "analyzer/report/verdicts.h"
#include "ir/support/map.h"

typedef struct {
    IrRef function;
    Site site;
    Acts acts;       // that the node does, or may stand for
    unsigned within; // of all the places where it stands
    RuleSet claimed;
} LedgerEntry;

typedef struct {
    VEC(LedgerEntry *) entries;
    Map by_node;
    unsigned within; // of all entries
} Ledger;

// Covers the function and all that it calls.
Ledger ledger_open(Arena *arena, IrRef module, IrRef function);
// Says that the rule has given its verdict on the node, or has seen that it needs none.
void ledger_claim(Ledger *ledger, Rule rule, IrRef node);
// All that may surround the node.
unsigned ledger_within(const Ledger *ledger, IrRef node);
// Why an entry is unknown to a rule that did not claim it.
const char *ledger_reason(const LedgerEntry *entry);
