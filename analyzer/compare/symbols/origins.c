// Where two values that were not proved equal part.
#include "analyzer/compare/symbols/trace.h"

enum { MOST_DESCENTS = 1 << 12 };

static void take_origin(const SymbolTrace *t, AlgRef value, Site *site) {
    if (value->count && value->id < t->origins.count && t->origins.items[value->id])
        *site = t->sites.items[t->origins.items[value->id]];
}

// Moves to the operands, if just one of each has no match.
static bool descend(Algebra *algebra, AlgRef *a, AlgRef *b) {
    AlgRef x = *a, y = *b;
    if (x->kind != y->kind || x->op != y->op || x->key != y->key || x->count != y->count)
        return false;
    // The operands of what commutes may stand either way round.
    for (uint32_t turn = 0; turn < (x->count == 2 ? 2U : 1U); turn++) {
        uint32_t unmatched = 0, at = 0;
        for (uint32_t i = 0; i < x->count; i++) {
            if (!alg_look_alike(algebra, x->operands[i], y->operands[i ^ turn]) && !unmatched++)
                at = i;
        }
        if (unmatched == 1) {
            *a = x->operands[at];
            *b = y->operands[at ^ turn];
            return true;
        }
    }
    return false;
}

void trace_parting(const SymbolTrace *before, const SymbolTrace *after, AlgRef a, AlgRef b,
                   Parting *parting) {
    for (int i = 0; i < MOST_DESCENTS; i++) {
        take_origin(before, a, &parting->before);
        take_origin(after, b, &parting->after);
        if (!descend(before->algebra, &a, &b))
            return;
    }
}
