// TVM's overloaded operators: they promote their operands, and fold constants and identities.
#include "ir/equal.h"
#include "ir/read/script/translate.h"
#include "ir/scalar.h"

static bool is_immediate(IrRef node) {
    return node->kind == IR_INT_IMM || node->kind == IR_FLOAT_IMM;
}

static bool is_constant(IrRef node, int value) {
    return ir_is_int(node, value) || (node->kind == IR_FLOAT_IMM && node->float_value == value);
}

IrRef script_spread(Translator *t, IrRef value, IrType shape) {
    if (ir_type_is_vector(value->type) || !ir_type_is_vector(shape))
        return value;
    return IR_MAKE(t->arena, .kind = IR_BROADCAST,
                   .type = ir_type_with_lanes_of(value->type, shape), .operand = value);
}

IrRef script_constant(Translator *t, IrType type, int64_t value) {
    IrType element = ir_type_element(type);
    IrRef scalar = ir_type_is_float(type)
                       ? ir_float(t->arena, element, (double)value)
                       : ir_int(t->arena, element, type.code == IR_BOOL ? value != 0 : value);
    return script_spread(t, scalar, type);
}

// An integer keeps its value even where the type has no room for it, which TVM refuses too.
static IrRef cast_scalar(Translator *t, IrType type, IrRef value) {
    bool numeric = ir_type_is_integer(type) || ir_type_is_float(type) || type.code == IR_BOOL;
    if (!numeric || !is_immediate(value) || ir_type_equal(type, value->type))
        return ir_cast(t->arena, type, value);
    if (value->kind == IR_INT_IMM)
        return value->type.code == IR_UINT && value->int_value < 0
                   ? ir_cast(t->arena, type, value)
                   : script_constant(t, type, value->int_value);
    double real = value->float_value;
    if (ir_type_is_float(type))
        return ir_float(t->arena, type, real);
    return real > -0x1p63 && real < 0x1p63 ? script_constant(t, type, (int64_t)real)
                                           : ir_cast(t->arena, type, value);
}

IrRef script_cast(Translator *t, IrType type, IrRef value) {
    IrType element = ir_type_element(type);
    if (!ir_type_is_vector(value->type))
        return script_spread(t, cast_scalar(t, element, value), type);
    if (!ir_type_equal(type, ir_type_with_lanes_of(type, value->type)) ||
        ir_type_equal(type, value->type))
        return ir_cast(t->arena, type, value);
    if (value->kind == IR_BROADCAST)
        return script_cast(t, type, value->operand);
    if (value->kind == IR_RAMP && ir_type_is_integer(type))
        return IR_MAKE(t->arena, .kind = IR_RAMP, .type = type,
                       .ramp = {cast_scalar(t, element, value->ramp.base),
                                cast_scalar(t, element, value->ramp.stride)});
    return ir_cast(t->arena, type, value);
}

// The operand of higher rank gives the type; 0 is no number.
static unsigned promotion_rank(IrType type) {
    if (ir_type_is_float(type))
        return (type.code == IR_FLOAT ? 2000U : 1000U) + type.bits;
    if (ir_type_is_integer(type))
        return 2U * type.bits + (type.code == IR_UINT);
    return type.code == IR_CUSTOM ? 500U : type.code == IR_BOOL;
}

// Operands that can't be matched stay as they are, for the type rules to report.
void script_match_types(Translator *t, IrRef *a, IrRef *b) {
    *a = script_spread(t, *a, (*b)->type);
    *b = script_spread(t, *b, (*a)->type);
    IrType left = (*a)->type, right = (*b)->type;
    if (left.lanes != right.lanes || left.scalable != right.scalable || !promotion_rank(left) ||
        !promotion_rank(right))
        return;
    IrType type = promotion_rank(right) > promotion_rank(left) ? right : left;
    *a = script_cast(t, type, *a);
    *b = script_cast(t, type, *b);
}

// What wraps or divides by zero is not folded, so that the rules see it.
static IrRef fold_integers(Translator *t, IrOp op, IrRef a, IrRef b) {
    IrScalar operands[] = {{.i = a->int_value}, {.i = b->int_value}}, result;
    for (size_t i = 0; i < COUNT_OF(operands); i++) {
        if (ir_scalar_decode(a->type, ir_scalar_encode(a->type, operands[i])).i != operands[i].i)
            return NULL;
    }
    if (ir_scalar_apply(op, a->type, operands, &result) != IR_EVAL_OK)
        return NULL;
    bool compares = ir_op_info(op)->op_class == IR_CLASS_COMPARISON;
    return ir_int(t->arena, compares ? IR_BOOL_TYPE : a->type, result.i);
}

static IrRef fold_floats(Translator *t, IrOp op, IrRef a, IrRef b) {
    if (a->type.code != IR_FLOAT || a->type.bits < 32 || op > IR_OP_DIV ||
        (op == IR_OP_DIV && b->float_value == 0))
        return NULL;
    IrScalar operands[] = {{.f = ir_scalar_round(a->type, a->float_value)},
                           {.f = ir_scalar_round(a->type, b->float_value)}};
    IrScalar result;
    ir_scalar_apply(op, a->type, operands, &result);
    return ir_float(t->arena, a->type, result.f);
}

static IrRef fold_identity(Translator *t, IrOp op, IrRef a, IrRef b) {
    switch (op) {
    case IR_OP_ADD: return is_constant(a, 0) ? b : is_constant(b, 0) ? a : NULL;
    case IR_OP_SUB:
    case IR_OP_SHIFT_LEFT:
    case IR_OP_SHIFT_RIGHT: return is_constant(b, 0) ? a : NULL;
    case IR_OP_MUL:
        if (is_constant(a, 1) || is_constant(b, 0))
            return b;
        return is_constant(b, 1) || is_constant(a, 0) ? a : NULL;
    case IR_OP_DIV:
    case IR_OP_FLOORDIV:
        return is_constant(b, 1) || (is_constant(a, 0) && !is_immediate(b)) ? a : NULL;
    case IR_OP_MOD:
    case IR_OP_FLOORMOD:
        return ir_is_int(b, 1) || (ir_is_int(a, 0) && !is_immediate(b))
                   ? script_constant(t, a->type, 0)
                   : NULL;
    default: return NULL;
    }
}

IrRef script_operate(Translator *t, IrOp op, IrRef a, IrRef b) {
    script_match_types(t, &a, &b);
    IrRef folded = NULL;
    if (ir_type_equal(a->type, b->type)) {
        if (a->kind == b->kind && is_immediate(a))
            folded = a->kind == IR_INT_IMM ? fold_integers(t, op, a, b) : fold_floats(t, op, a, b);
        folded = folded ? folded : fold_identity(t, op, a, b);
    }
    if (folded)
        return folded;
    return script_placed(t, ir_op_info(op)->op_class <= IR_CLASS_LOGIC
                                ? ir_binary(t->arena, op, a, b)
                                : ir_call(t->arena, op, a->type, IR_LIST(t->arena, a, b)));
}

IrRef script_choose(Translator *t, IrRef condition, IrRef then, IrRef otherwise) {
    script_match_types(t, &then, &otherwise);
    if (condition->kind == IR_INT_IMM)
        return condition->int_value ? then : otherwise;
    return ir_call(t->arena, IR_OP_IF_THEN_ELSE, then->type,
                   IR_LIST(t->arena, condition, then, otherwise));
}

// Enough for the bounds that people write; a longer sum is left as it is.
enum { MAX_TERMS = 16, MAX_VISITS = 256 };

typedef struct {
    struct {
        IrRef node; // NULL in the constant term
        int64_t factor;
    } terms[MAX_TERMS];
    size_t count, visits;
} Summands;

static bool add_term(Translator *t, Summands *sum, IrRef node, int64_t factor) {
    size_t at = node ? 1 : 0;
    while (node && at < sum->count && !ir_equal(t->scratch, sum->terms[at].node, node))
        at++;
    if (at == MAX_TERMS)
        return false;
    sum->count += at == sum->count;
    sum->terms[at].node = node;
    return !__builtin_add_overflow(sum->terms[at].factor, factor, &sum->terms[at].factor);
}

static bool gather(Translator *t, Summands *sum, IrRef node, int64_t factor) {
    IrOp op = node->kind == IR_BINARY ? node->binary.op : IR_OP_UNMODELLED;
    if (++sum->visits > MAX_VISITS || factor == INT64_MIN)
        return false;
    if (node->kind == IR_INT_IMM)
        return !__builtin_mul_overflow(factor, node->int_value, &factor) &&
               add_term(t, sum, NULL, factor);
    if (op == IR_OP_ADD || op == IR_OP_SUB)
        return gather(t, sum, node->binary.a, factor) &&
               gather(t, sum, node->binary.b, op == IR_OP_ADD ? factor : -factor);
    if (op != IR_OP_MUL)
        return add_term(t, sum, node, factor);
    IrRef a = node->binary.a, b = node->binary.b, scale = a->kind == IR_INT_IMM ? a : b;
    if (scale->kind != IR_INT_IMM)
        return add_term(t, sum, node, factor);
    return !__builtin_mul_overflow(factor, scale->int_value, &factor) &&
           gather(t, sum, scale == a ? b : a, factor);
}

// stop - start, in which common terms cancel: TVM simplifies the extents of loops and slices.
IrRef script_extent(Translator *t, IrRef start, IrRef stop) {
    IrRef difference = script_operate(t, IR_OP_SUB, stop, start);
    Summands sum = {.count = 1};
    if (!ir_type_is_integer(difference->type) || !gather(t, &sum, difference, 1))
        return difference;
    IrRef extent = script_constant(t, difference->type, 0);
    bool cancelled = false;
    for (size_t i = 1; i < sum.count; i++) {
        cancelled |= !sum.terms[i].factor;
        if (sum.terms[i].factor < 0)
            return difference;
        IrRef factor = script_constant(t, difference->type, sum.terms[i].factor);
        extent = script_operate(t, IR_OP_ADD, extent,
                                script_operate(t, IR_OP_MUL, sum.terms[i].node, factor));
    }
    if (!cancelled || (sum.terms[0].factor < 0 && difference->type.code == IR_UINT))
        return difference;
    return script_operate(t, IR_OP_ADD, extent,
                          script_constant(t, difference->type, sum.terms[0].factor));
}
