// Static checking of a module.
#pragma once

#include "analyzer/exec/barriers.h"
#include "analyzer/report/verdicts.h"
#include "ir/read/contract.h"

typedef struct {
    const char *function;      // optional: only this one
    NamedValues settings;      // --set: sizes and scalar arguments
    IrAssumptions assumptions; // --assume, and the config's
    BarrierMode barriers;
    bool ignored[RULE_COUNT]; // neither counted nor reported
    bool advise_loops;
    unsigned jobs; // threads to spread the functions over; 0 means 1
} CheckOptions;

typedef struct {
    const char *error;       // why the job could not be done, or NULL
    VEC(Verdicts) functions; // in the module's order
    bool hindered;           // the machine cut a solver short: the verdicts must not be kept
    Flags applied;           // for each setting, then each assumption: some function took it
} CheckResult;

// `module` comes from ir_prepare.
CheckResult check_module(Arena *arena, IrRef module, const CheckOptions *options);
