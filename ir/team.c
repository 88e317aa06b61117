#include "ir/team.h"

#include "ir/make.h"
#include "ir/query.h"

// Told by their addresses, which no file can spell.
static const char team_key[] = "tirlint.team", arm_key[] = "tirlint.arm",
                  promise_key[] = "tl.awaits_barriers";

IrRef ir_team_statement(Arena *arena, int64_t first, IrRef body) {
    return IR_MAKE(arena, .kind = IR_ATTR, .span = body->span,
                   .attr = {team_key, NULL, ir_int(arena, IR_INT64, first), body});
}

bool ir_as_team_statement(IrRef node, int64_t *first) {
    if (node->kind != IR_ATTR || node->attr.key != team_key)
        return false;
    *first = node->attr.value->int_value;
    return true;
}

IrRef ir_arm(Arena *arena, IrArm arm, IrRef body) {
    IrList parts = IR_LIST(arena, arm.branch, ir_int(arena, IR_INT64, arm.role.first),
                           ir_int(arena, IR_INT64, arm.role.count));
    return IR_MAKE(arena, .kind = IR_ATTR, .span = body->span,
                   .attr = {arm_key, IR_MAKE(arena, .kind = IR_TUPLE, .items = parts),
                            ir_int(arena, IR_BOOL_TYPE, arm.is_else), body});
}

bool ir_as_arm(IrRef node, IrArm *arm) {
    if (node->kind != IR_ATTR || node->attr.key != arm_key)
        return false;
    const IrRef *parts = node->attr.node->items.items;
    *arm =
        (IrArm){parts[0], node->attr.value->int_value, {parts[1]->int_value, parts[2]->int_value}};
    return true;
}

bool ir_is_team_mark(IrRef node) {
    return node->kind == IR_ATTR && (node->attr.key == team_key || node->attr.key == arm_key);
}

IrRef ir_promise_of_barriers(Arena *arena, bool is_waived) {
    return ir_pair(arena, promise_key, ir_int(arena, IR_BOOL_TYPE, !is_waived));
}

bool ir_promises_barriers(IrRef function) {
    IR_EACH (pair, function->function.attrs) {
        if (pair->pair.key == promise_key)
            return true;
    }
    return false;
}

bool ir_waives_barriers(IrRef function) {
    return ir_promises_barriers(function) &&
           ir_is_int(ir_lookup(function->function.attrs, promise_key), 0);
}
