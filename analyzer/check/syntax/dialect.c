// Functions that are made of TIR's nodes, but mean something else by them.
#include "analyzer/check/syntax.h"
#include "ir/walk.h"

#include <string.h>

// Until TileLang has lowered this block, it has yet to guard the accesses, place the barriers and
// spread loops and fragments over threads, and a load may stand for a whole tile.
static IrWalk find_tilelang(IrRef node, void *found) {
    if (node->kind != IR_BLOCK || strcmp(node->block.name, "tilelang_root") != 0)
        return IR_WALK_INTO;
    *(IrRef *)found = node;
    return IR_WALK_STOP;
}

bool check_dialect(Verdicts *verdicts) {
    static const Rule undecided[] = {RULE_OUT_OF_BOUNDS, RULE_THREAD_RACE, RULE_UNINITIALIZED_READ};
    IrRef block = NULL;
    ir_walk(verdicts->arena, verdicts->function, find_tilelang, &block);
    for (size_t i = 0; block && i < COUNT_OF(undecided); i++)
        verdicts_leave_unknown(verdicts, undecided[i], (Site){block, block},
                               "TileLang's tiles are not modelled; check the kernel once lowered");
    return !block;
}
