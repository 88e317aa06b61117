// Machine integers as terms. They wrap around, except where an overflow would be a fault.
#include "analyzer/compare/proof/value.h"
#include "analyzer/prove/comparisons.h"

enum { DEEPEST_TERM = 48 };

static Term element_term(Vals *vals, uint64_t parameter, IrType type, Term position) {
    Terms *terms = vals->ix->terms;
    Term address = term_scale(terms, position, ir_type_storage_bits(type));
    return term_apply(terms, (Wide)parameter << 24 | type.code << 16 | ir_type_storage_bits(type),
                      "input", ORIGIN_INPUT, interval_of_type(type), &address, 1);
}

bool val_is_element(Term term) {
    return term->kind == TERM_APPLY && term->constant >= 0;
}

unsigned val_element_bits(Term element) {
    return (uint16_t)element->constant;
}

size_t val_element_parameter(Term element) {
    return (size_t)(element->constant >> 24);
}

static bool grows_with_sizes(Terms *terms, Term term) {
    if (term->origins & (ORIGIN_INPUT | ORIGIN_UNSETTLED))
        return false;
    unsigned origins = term_bound_in_sizes(terms, term, true)->origins |
                       term_bound_in_sizes(terms, term, false)->origins;
    return origins & ORIGIN_SIZE;
}

static Term fitted(Vals *vals, Term exact, IrType type, IntegerUse use) {
    Terms *terms = vals->ix->terms;
    Interval range = interval_of_type(type);
    if (interval_within(exact->range, range))
        return exact;
    if (type.code != IR_INT || type.bits < 32 || use == USE_AS_VALUE)
        return term_wrap(terms, exact, range);
    bool by_sizes = grows_with_sizes(terms, exact);
    vals->trusts_sizes |= by_sizes;
    return by_sizes || use == USE_AS_ADDRESS ? exact : term_wrap(terms, exact, range);
}

static Term compared(Terms *terms, IrOp op, Term a, Term b) {
    switch (op) {
    case IR_OP_AND: return term_and(terms, term_truth(terms, a), term_truth(terms, b));
    case IR_OP_OR: return term_or(terms, term_truth(terms, a), term_truth(terms, b));
    default: return term_compare(terms, op, a, b);
    }
}

// NULL if the operation is not one of the integers'.
static Term applied(Terms *terms, IrOp op, IrType type, Term a, Term b) {
    switch (op) {
    case IR_OP_ADD: return term_add(terms, a, b);
    case IR_OP_SUB: return term_sub(terms, a, b);
    case IR_OP_MUL:
        return term_is_constant(a) || term_is_constant(b) || a->depth + b->depth < 12
                   ? term_mul(terms, a, b)
                   : NULL;
    case IR_OP_DIV: return term_trunc_div(terms, a, b);
    case IR_OP_MOD: return term_trunc_mod(terms, a, b);
    case IR_OP_FLOORDIV: return term_div(terms, a, b);
    case IR_OP_FLOORMOD: return term_mod(terms, a, b);
    case IR_OP_MIN: return term_min(terms, a, b);
    case IR_OP_MAX: return term_max(terms, a, b);
    case IR_OP_BITWISE_AND: return term_bitwise(terms, TERM_BIT_AND, a, b);
    case IR_OP_BITWISE_OR: return term_bitwise(terms, TERM_BIT_OR, a, b);
    case IR_OP_BITWISE_XOR: return term_bitwise(terms, TERM_BIT_XOR, a, b);
    case IR_OP_SHIFT_LEFT:
    case IR_OP_SHIFT_RIGHT:
        return b->range.lo >= 0 && b->range.hi < type.bits
                   ? term_shift(terms, a, b, op == IR_OP_SHIFT_LEFT, type.bits)
                   : NULL;
    default: return compared(terms, op, a, b);
    }
}

static Term application(Vals *vals, Val value, IntegerUse use) {
    Terms *terms = vals->ix->terms;
    IrOpClass class = ir_op_info(value->op)->op_class;
    bool is_arithmetic = class == IR_CLASS_ARITHMETIC;
    if (value->count != 2 || !is_integral(value->args[0]->type) ||
        (is_arithmetic && value->type.code == IR_BOOL))
        return NULL;
    // A hash wraps on purpose, and the checker follows an address only through plain arithmetic.
    if (use == USE_AS_ADDRESS && !is_arithmetic)
        use = USE_AS_GUARD;
    Term a = val_term(vals, value->args[0], use), b = val_term(vals, value->args[1], use);
    Term exact = a && b ? applied(terms, value->op, value->type, a, b) : NULL;
    return exact ? fitted(vals, exact, value->type, use) : NULL;
}

static Term conversion(Vals *vals, Val value, IntegerUse use) {
    Val operand = value->args[0];
    Term term = is_integral(operand->type) ? val_term(vals, operand, use) : NULL;
    if (!term || value->type.code == IR_BOOL)
        return term ? term_truth(vals->ix->terms, term) : NULL;
    if (interval_within(interval_of_type(operand->type), interval_of_type(value->type)))
        return term;
    return fitted(vals, term, value->type, use == USE_AS_ADDRESS ? USE_AS_GUARD : use);
}

static Term choice(Vals *vals, Term condition, const Val *arms, IntegerUse use) {
    Terms *terms = vals->ix->terms;
    Term then = condition ? val_term(vals, arms[0], use) : NULL;
    Term otherwise = then ? val_term(vals, arms[1], use) : NULL;
    return otherwise ? term_choice(terms, term_truth(terms, condition), then, otherwise) : NULL;
}

static Term converted(Vals *vals, Val value, IntegerUse use) {
    if (!is_integral(value->type) || value->depth > DEEPEST_TERM ||
        (value->loads && value->kind == VAL_INPUT))
        return NULL;
    switch (value->kind) {
    case VAL_INDEX: return value->term;
    case VAL_INPUT: return element_term(vals, value->number, value->type, value->term);
    case VAL_APPLY: return application(vals, value, use);
    case VAL_CAST: return conversion(vals, value, use);
    case VAL_CASE: return choice(vals, value->term, value->args, use);
    case VAL_SELECT:
        return choice(vals, val_term(vals, value->args[0], use ? USE_AS_GUARD : use),
                      value->args + 1, use);
    default: return NULL;
    }
}

static Wide type_number(IrType type) {
    return type.code << 16 | type.bits;
}

Term val_bits(Vals *vals, Val value) {
    if (value->as_bits || value->loads || value->has_loop || value->unknown ||
        value->kind > VAL_CASE || value->depth > DEEPEST_TERM)
        return value->as_bits;
    Terms *terms = vals->ix->terms;
    Term known = val_term(vals, value, USE_AS_VALUE),
         args[3] = {terms->zero, terms->zero, terms->zero};
    if (known || value->kind == VAL_FLOAT)
        return value->as_bits = known ? known : term_constant(terms, value->number);
    if (value->kind == VAL_INPUT)
        return value->as_bits = element_term(vals, value->number, value->type, value->term);
    Wide function = (Wide)value->op << 8 | value->kind;
    for (size_t i = 0; i < value->count; i++) {
        args[i] = val_bits(vals, value->args[i]);
        function = function << 21 | type_number(value->args[i]->type);
        if (!args[i])
            return NULL;
    }
    if (value->kind == VAL_CASE)
        return value->as_bits = term_choice(terms, value->term, args[0], args[1]);
    // Inputs have the numbers from 0 on, and tuples -1.
    function = -2 - ((function << 21 | type_number(value->type)) << 2 | value->count);
    Interval range =
        interval_of_type(is_integral(value->type) ? value->type : IR_TYPE(IR_UINT, 64));
    return value->as_bits =
               term_apply(terms, function, "computed", ORIGIN_INPUT, range, args, value->count);
}

Term val_term(Vals *vals, Val value, IntegerUse use) {
    if (value->is_converted[use])
        return value->as_term[use];
    Term term = converted(vals, value, use);
    if (!term && use == USE_AS_ADDRESS)
        term = val_bits(vals, value);
    if (!term && use == USE_AS_ADDRESS) {
        term = term_var(vals->ix->terms, "loaded", ORIGIN_UNSETTLED, interval_of_type(value->type));
        map_put(vals->ix->arena, &vals->holes, term, value);
    }
    value->is_converted[use] = true;
    return value->as_term[use] = term;
}

Val val_folded(Vals *vals, Val value) {
    Term term = value->is_index ? val_term(vals, value, USE_AS_VALUE) : NULL;
    return term ? val_index(vals, value->type, term) : value;
}
