// The walk that shows statements to the rules, with the loops and threads around them.
#pragma once

#include "analyzer/check/rule.h"
#include "analyzer/check/syntax/samples.h"

void walk_nests(Verdicts *verdicts, IrRef module, NamedValues settings);

// The innermost loop of each kind, or NULL. TVM removes a loop of one iteration before it looks at
// its kind, so such a loop is never here.
typedef struct {
    IrRef parallel, vectorized, virtual_thread;
} OuterLoops;

struct LoopNest {
    Verdicts *verdicts;
    IrRef module;
    IrRef targeted; // the function, with the target that an attribute around this may name
    Rule rule;      // the one that is judging
    Surroundings around;
    OuterLoops outer;
    IrRef kernel;   // the outermost thread binding, or NULL on the host
    IrVec bindings; // the kernel's first loop of each tag, before this statement
    Map proved[RULE_COUNT];
};

bool nest_is_trivial(LoopNest *nest, IrRef loop);

// A shared statement is proved once, however often it is met.
void nest_prove(LoopNest *nest, IrRef statement);
void nest_leave_unknown(LoopNest *nest, IrRef statement, const char *reason);
__attribute__((format(printf, 4, 5))) void nest_refute(LoopNest *nest, IrRef statement,
                                                       const char *remedy, const char *format, ...);
