// How far a comparison is from true, and which seeded elements move it.
#include "analyzer/exec/arguments/contract/keeper.h"
#include "ir/walk.h"

#include <math.h>

static const double float_margin = 0x1p-6; // that even bfloat16 can tell from 1

typedef struct {
    const InputReading *reading;
    Gap *gap;
    double factor;
    size_t *found; // seeded elements so far, with repeats
} Sloping;

static double as_double(IrType type, IrScalar value) {
    if (ir_type_is_float(type))
        return value.f;
    return type.code == IR_UINT ? (double)value.u : (double)value.i;
}

double element_value(InputElement element) {
    const Array *array = &element.parameter->values;
    return as_double(array->type, array_get(array, element.position));
}

double element_set(InputElement element, double value) {
    Array *array = &element.parameter->values;
    IrType type = array->type;
    IrScalar scalar;
    if (ir_type_is_float(type)) {
        scalar.f = ir_scalar_round(type, value);
    } else {
        int bits = type.code == IR_BOOL ? 1 : type.bits - (type.code == IR_INT);
        double top = fmin(ldexp(1, bits), 0x1p62);
        scalar.i = (int64_t)fmin(fmax(round(value), type.code == IR_INT ? -top : 0), top - 1);
    }
    array_set(array, element.position, scalar);
    return element_value(element);
}

static double value_or_nan(const InputReading *reading, IrRef node) {
    IrScalar value;
    return reading_value(reading, node, &value) ? as_double(node->type, value) : NAN;
}

static void add_element(const Sloping *sloping, InputElement element) {
    Gap *gap = sloping->gap;
    size_t at = 0;
    while (at < gap->count && (gap->slopes[at].element.parameter != element.parameter ||
                               gap->slopes[at].element.position != element.position))
        at++;
    ++*sloping->found;
    if (at == MOST_SLOPES) {
        gap->linear = false;
        return;
    }
    gap->count += at == gap->count;
    gap->slopes[at].element = element;
    gap->slopes[at].slope += sloping->factor;
}

static void add_slopes(IrRef node, void *context);

// True if it has a seeded element.
static bool add_scaled(Sloping sloping, IrRef node, double factor) {
    size_t before = *sloping.found;
    sloping.factor *= factor;
    add_slopes(node, &sloping);
    return *sloping.found > before;
}

// Returns whether it is linear.
static bool add_binary(const Sloping *sloping, IrRef node) {
    IrOp op = node->binary.op;
    IrRef a = node->binary.a, b = node->binary.b;
    bool sums = op == IR_OP_ADD || op == IR_OP_SUB;
    double left = 1, right = op == IR_OP_SUB ? -1 : 1;
    if (op == IR_OP_MUL) {
        left = value_or_nan(sloping->reading, b);
        right = value_or_nan(sloping->reading, a);
    } else if (op == IR_OP_DIV || op == IR_OP_FLOORDIV) {
        left = 1 / value_or_nan(sloping->reading, b);
        right = 0;
    }
    int moving = add_scaled(*sloping, a, left);
    moving += add_scaled(*sloping, b, right);
    return sums || moving <= (op == IR_OP_MUL);
}

static void add_slopes(IrRef node, void *context) {
    const Sloping *sloping = context;
    size_t before = *sloping->found;
    bool linear = true;
    if (node->kind == IR_BINARY) {
        linear = add_binary(sloping, node);
    } else if (node->kind == IR_LOAD || node->kind == IR_VAR) {
        IrList indices = node->kind == IR_LOAD ? node->access.indices : (IrList){0};
        IR_EACH (index, indices)
            linear &= !add_scaled(*sloping, index, 0);
        InputElement element;
        if (reading_element(sloping->reading, node, &element) && element.parameter->seeded)
            add_element(sloping, element);
    } else {
        ir_each_child(node, add_slopes, context);
        linear = *sloping->found == before ||
                 (node->kind == IR_CAST &&
                  (ir_type_is_float(node->type) || !ir_type_is_float(node->operand->type)));
    }
    sloping->gap->linear &= linear;
}

Gap gap_of(const InputReading *reading, IrRef condition, bool truth) {
    static const IrOp opposites[] = {
        [IR_OP_EQ] = IR_OP_NE, [IR_OP_NE] = IR_OP_EQ, [IR_OP_LT] = IR_OP_GE,
        [IR_OP_LE] = IR_OP_GT, [IR_OP_GT] = IR_OP_LE, [IR_OP_GE] = IR_OP_LT};
    Gap gap = {IR_OP_NE, NAN};
    Sloping sloping = {reading, &gap, 1, &(size_t){0}};
    IrOp op = condition->kind == IR_BINARY ? condition->binary.op : IR_OP_UNMODELLED;
    if (op < IR_OP_EQ || op > IR_OP_GE) {
        add_slopes(condition, &sloping);
        return gap;
    }
    IrRef a = condition->binary.a, b = condition->binary.b;
    gap.op = truth ? op : opposites[op];
    gap.gap = value_or_nan(reading, a) - value_or_nan(reading, b);
    gap.unit = ir_type_is_float(a->type) ? float_margin : 1;
    gap.linear = isfinite(gap.gap);
    add_scaled(sloping, a, 1);
    add_scaled(sloping, b, -1);
    return gap;
}
