// Operations on int64 that come out otherwise once TVM has narrowed them to 32 bits.
#include "analyzer/check/facts/walk.h"

// TVM narrows an int64 whose bounds fit 32 bits, whatever it is then shifted right by. A literal
// count that is too large for the result stops the build.
Term narrowed_shift(Walk *w, IrRef expr, Term a, Term count, Term shifted) {
    Terms *terms = w->terms;
    if (expr->type.code != IR_INT || expr->type.bits != 64 || count->range.hi < 32 ||
        term_is_constant(count) || ir_is_lowered(w->place.function))
        return shifted;
    Interval bounds = bounds_here(w, settle(w, a, false));
    if (!interval_within(bounds, interval_of_type(IR_INT32)))
        return shifted;
    Term narrows = facts_disagreement(
        w->facts, "TVM may narrow this int64 to fewer bits than it is shifted by");
    return term_choice(terms,
                       term_and(terms, narrows, term_le(terms, term_constant(terms, 32), count)),
                       unknown_value(w, expr->type), shifted);
}

// TVM narrows an int64 remainder whose operands fit 32 bits, and the least of those traps by -1.
void doubt_narrowed_remainder(Walk *w, IrRef expr, Term a, Term b) {
    if (expr->type.code == IR_INT && expr->type.bits == 64 && b->range.lo < 0 &&
        !ir_is_lowered(w->place.function) && bounds_here(w, b).lo < 0 &&
        bounds_here(w, settle(w, a, false)).lo == INT32_MIN)
        doubt(w, expr, ACT_DIVISION, "TVM may narrow this remainder to 32 bits, where it may trap");
}

// TVM counts the leading zeros of a narrowed operand and adds 32, whatever its sign.
void doubt_narrowed_count(Walk *w, IrRef call, IrType type, Term operand) {
    if (type.code != IR_INT || type.bits != 64 || ir_is_lowered(w->place.function))
        return;
    Interval bounds = bounds_here(w, settle(w, operand, false));
    if (bounds.lo < 0 && interval_within(bounds, interval_of_type(IR_INT32)))
        doubt(w, call, ACT_ANY,
              "TVM may narrow this operand, and miscount the leading zeros of a negative one");
}

// TVM gives a bound variable the type to which it narrows its value, and so an operation on two.
static bool may_be_narrowed(Walk *w, IrRef operand) {
    enum { DEEPEST = 8 };
    if (operand->kind == IR_BINARY)
        return operand->depth < DEEPEST && may_be_narrowed(w, operand->binary.a) &&
               may_be_narrowed(w, operand->binary.b);
    const Meaning *meaning = operand->kind == IR_VAR ? look_up(w, operand) : NULL;
    return meaning && meaning->term && meaning->term->origins & ORIGIN_LOOP &&
           meaning->term->origins & ~(ORIGIN_LOOP | ORIGIN_SIZE) &&
           interval_within(meaning->term->range, interval_of_type(IR_INT32));
}

void doubt_narrowed_operands(Walk *w, IrRef expr, const IrRef *operands, Term result) {
    if (expr->type.bits == 64 && !ir_is_lowered(w->place.function) &&
        may_be_narrowed(w, operands[0]) && may_be_narrowed(w, operands[1]) &&
        !interval_within(result->range, interval_of_type(IR_INT32)))
        doubt(w, expr, ACT_ANY,
              "TVM may narrow these bindings to 32 bits, which their result does not fit");
}
