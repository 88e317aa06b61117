// Where loaded values end up. Each evaluated term waits until an operation builds it into its own
// result, or a binding or a store takes it; any other fate makes it a use.
#include "analyzer/check/facts/walk.h"

void hold_value(Walk *w, Term value) {
    if (value->origins & ORIGIN_OPAQUE && !w->quiet)
        VEC_PUSH(w->arena, w->held, (Use){value, here(w)});
}

void use_value(Walk *w, Term value) {
    size_t from = w->held.count;
    hold_value(w, value);
    use_held(w, from);
}

void use_held(Walk *w, size_t from) {
    for (size_t i = from; i < w->held.count; i++)
        VEC_PUSH(w->arena, w->facts->uses, w->held.items[i]);
    w->held.count = from;
}

static bool is_pure_operation(IrRef expr) {
    if (expr->kind == IR_CALL) {
        IrOpClass op_class = ir_op_info(expr->call.op)->op_class;
        return op_class >= IR_CLASS_MATH && op_class <= IR_CLASS_VALUE;
    }
    return expr->kind >= IR_CAST && expr->kind <= IR_LET;
}

void pass_on_held(Walk *w, size_t from, IrRef expr, Term result, bool exact) {
    bool shuffled = result->kind == TERM_APPLY && symbol_of(result).kind == SYMBOL_SHUFFLE &&
                    expr->kind == IR_CALL;
    if (exact && (shuffled || is_pure_operation(expr)))
        w->held.count = from;
    use_held(w, from);
    hold_value(w, result);
}
