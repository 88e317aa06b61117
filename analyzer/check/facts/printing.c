// What goes wrong where a back end prints source text.
#include "analyzer/check/facts/walk.h"
#include "ir/intrinsics/intrinsics.h"
#include "ir/walk.h"

#include <string.h>

bool prints_source(const Walk *w) {
    IrTarget target = ir_target(w->place.function);
    return target == IR_TARGET_NONE ? w->place.kernel != NULL
                                    : !ir_target_is_llvm(target) && target != IR_TARGET_VULKAN;
}

// It makes a name unique, and only then replaces these characters.
void doubt_name(Walk *w, IrRef var) {
    if (strpbrk(ir_name(var), "-:") && !ir_is_scratch(var) && prints_source(w))
        doubt(w, w->statement, ACT_ANY,
              "a name with - or : may hide another in the generated source");
}

static IrWalk stop_at_least_int32(IrRef node, void *context) {
    (void)context;
    return ir_is_int(node, INT32_MIN) ? IR_WALK_STOP
           : node->kind == IR_LOAD    ? IR_WALK_PRUNE
                                      : IR_WALK_INTO;
}

void doubt_long_literal(Walk *w, IrRef shift) {
    if (prints_source(w) && !ir_walk(w->arena, shift, stop_at_least_int32, NULL))
        doubt(w, shift, ACT_ANY,
              "C reads -2147483648 as a long, so this shift may keep its high bits");
}
