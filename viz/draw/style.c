// The hues are Okabe and Ito's, which stay apart under the common colour deficiencies. Fills are
// light tints of them, so that text is legible in print too.
#include "viz/draw/style.h"

#define INK "#1a1a1a"

static const Look looks[STYLE_COUNT] = {
    [STYLE_PLAIN] = {"#ffffff", "#555555", INK, ""},
    [STYLE_MUTED] = {"#ffffff", "#999999", "#595959", ""},
    [STYLE_PANEL] = {"#ffffff", "#ffffff", INK, ""},
    [STYLE_FUNCTION] = {"#ffffff", "#333333", INK, ""},
    [STYLE_SERIAL] = {"#f2f2f2", "#999999", INK, "", "serial loop"},
    [STYLE_PARALLEL] = {"#d5f0e8", "#009e73", INK, "", "parallel loop"},
    [STYLE_VECTOR] = {"#f5e2ed", "#cc79a7", INK, "", "vectorized, unrolled"},
    [STYLE_GRID] = {"#c6dff0", "#0072b2", INK, "", "GPU blocks"},
    [STYLE_THREAD] = {"#e3f3fc", "#56b4e9", INK, "", "GPU threads"},
    [STYLE_BLOCK] = {"#fdfbe0", "#a89f2e", INK, "", "TIR block"},
    [STYLE_BRANCH] = {"#fafafa", "#bbbbbb", INK, ""},
    [STYLE_BARRIER] = {"#404040", "#404040", "#ffffff", "══ ", "barrier"},
    [STYLE_IN_FLIGHT] = {"#f8f2ae", "#a89f2e", INK, "» ", "in flight"},
    [STYLE_ARRIVAL] = {"#c6dff0", "#0072b2", INK, "▲ ", "arrival"},
    [STYLE_WAIT] = {"#d5f0e8", "#009e73", INK, "▼ ", "wait"},
    [STYLE_STAGE] = {"#ffffff", "#555555", INK, "", "stage"},
    [STYLE_GLOBAL] = {"#dcdcf0", "#5a5a9e", INK, "▤ ", "global memory"},
    [STYLE_SHARED] = {"#bfe6da", "#009e73", INK, "▥ ", "shared memory"},
    [STYLE_LOCAL] = {"#f8f2ae", "#a89f2e", INK, "□ ", "local or other"},
    [STYLE_STATEMENT] = {"#c6dff0", "#0072b2", INK, "", "statement"},
    [STYLE_EXPRESSION] = {"#f2f2f2", "#777777", INK, "", "expression"},
    [STYLE_LEAF] = {"#d5f0e8", "#009e73", INK, "", "variable, constant"},
    [STYLE_PART] = {"#fdfbe0", "#a89f2e", INK, "", "other node"},
    [STYLE_ADDED] = {"#c6dff0", "#0072b2", INK, "+ ", "added"},
    [STYLE_REMOVED] = {"#f0d3e3", "#a8487e", INK, "− ", "removed"},
    [STYLE_CHANGED] = {"#f8f2ae", "#a89f2e", INK, "~ ", "changed"},
    [STYLE_PARTED] = {"#5a2d82", "#5a2d82", "#ffffff", "≠ ", "results part"},
    [STYLE_UNMATCHED] = {"#e9def3", "#5a2d82", INK, "≟ ", "not matched"},
    [STYLE_PROVED] = {"#ffffff", "#009e73", INK, "✓ ", "accesses proved"},
    [STYLE_UNKNOWN] = {"#e4e4e4", "#555555", INK, "? ", "unknown"},
    [STYLE_WARNING] = {"#fbe3b0", "#e69f00", INK, "! ", "warning"},
    [STYLE_ERROR] = {"#b84a00", "#b84a00", "#ffffff", "✗ ", "error"},
    [STYLE_CELL_OUTSIDE] = {"#b84a00", "#b84a00", "#ffffff", "✗ ", "out of bounds"},
    [STYLE_CELL_RACED] = {"#f0b035", "#b84a00", INK, "↯ ", "raced"},
    [STYLE_CELL_FAULTY] = {"#404040", "#404040", "#ffffff", "! ", "at fault"},
    [STYLE_CELL_UNWRITTEN] = {"#e4e4e4", "#999999", "#595959", "∅ ", "never written"},
    [STYLE_NEVER] = {"#ffffff", "#b84a00", "#b84a00", "∅ ", "never comes"},
    [STYLE_FOLDED] = {"#ffffff", "#999999", "#595959", "… ", "folded"},
};

const Look *style_look(Style style) {
    return &looks[style];
}

Style style_of_storage(IrRef storage) {
    switch (ir_scope(storage)) {
    case IR_SCOPE_GLOBAL: return STYLE_GLOBAL;
    case IR_SCOPE_SHARED: return STYLE_SHARED;
    default: return STYLE_LOCAL;
    }
}
