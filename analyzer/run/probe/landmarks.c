#include "analyzer/run/probe/landmarks.h"

#include "ir/linear.h"
#include "ir/query.h"
#include "ir/scalar_inline.h"
#include "ir/walk.h"

enum {
    MOST_LANDMARKS = 256,
    MOST_VALUES = 24, // whose neighbours are tried
    MOST_SIZES = 12,
    LARGEST_SIZE = 1 << 26,
    SOLVING_FUEL = 64, // nodes that one edge is followed through
};

typedef struct {
    Arena *arena;
    const Outline *outline;
    Map sizes;   // the function's size variables
    Map scalars; // its other scalar parameters
    Map loading; // node -> whether its value comes from an input
    IrRanges ranges;
    int fuel;
    Landmarks found;
} LandmarkSurvey;

static bool has_number(Numbers numbers, long double number) {
    VEC_EACH (known, numbers) {
        if (*known == number)
            return true;
    }
    return false;
}

static void add_number(Arena *arena, Numbers *numbers, long double number) {
    if (isfinite(number) && numbers->count < MOST_LANDMARKS && !has_number(*numbers, number))
        VEC_PUSH(arena, *numbers, number);
}

static void add_size(Arena *arena, Numbers *sizes, long double size) {
    if (size >= 1 && size <= LARGEST_SIZE)
        add_number(arena, sizes, floorl(size));
}

static bool as_number(IrRef node, long double *number) {
    while (node->kind == IR_BROADCAST || node->kind == IR_CAST)
        node = node->operand;
    if (node->kind == IR_FLOAT_IMM)
        *number = node->float_value;
    else if (node->kind == IR_INT_IMM && node->type.code == IR_UINT)
        *number = (uint64_t)node->int_value;
    else if (node->kind == IR_INT_IMM)
        *number = node->int_value;
    else
        return false;
    return true;
}

static IrWalk stop_at_input(IrRef node, void *context) {
    const LandmarkSurvey *survey = context;
    bool is_input = node->kind == IR_LOAD || map_get(&survey->loading, node);
    return is_input ? IR_WALK_STOP : IR_WALK_INTO;
}

// Bindings come before their uses, so one pass over the nodes finds the variables that hold inputs.
static bool holds_input(LandmarkSurvey *survey, IrRef expression) {
    return !ir_walk(survey->arena, expression, stop_at_input, survey);
}

// The operator and operands of a binary node or a call.
static IrList operands_of(IrRef node, IrOp *op) {
    *op = node->kind == IR_CALL ? node->call.op : node->binary.op;
    return node->kind == IR_CALL ? node->call.args : (IrList){&node->binary.a, 2};
}

static uint64_t bits_of(long double number) {
    if (!(number > -0x1p63L && number < 0x1p64L))
        return UINT64_C(1) << 63;
    return number < 0 ? (uint64_t)(int64_t)number : (uint64_t)number;
}

static long double number_of(IrType type, uint64_t bits) {
    IrScalar value = ir_scalar_wrap(type, bits);
    return type.code == IR_INT ? (long double)value.i : (long double)value.u;
}

// An odd factor has an inverse where integers wrap, which Newton's method finds.
static long double factor_of(IrType type, long double product, long double known) {
    uint64_t odd = bits_of(known), inverse = odd;
    if (type.code != IR_UINT || odd % 2 == 0)
        return product / known;
    for (int round = 0; round < 5; round++)
        inverse *= 2 - odd * inverse;
    return number_of(type, bits_of(product) * inverse);
}

// The other operand, if one is `known` and the operation gives `result`.
static long double other_operand(IrOp op, IrType type, long double result, long double known,
                                 bool is_first_known) {
    switch (op) {
    case IR_OP_ADD: return result - known;
    case IR_OP_SUB: return is_first_known ? known - result : result + known;
    case IR_OP_MUL: return factor_of(type, result, known);
    case IR_OP_DIV:
    case IR_OP_FLOORDIV: return is_first_known ? known / result : result * known;
    case IR_OP_BITWISE_XOR: return number_of(type, bits_of(result) ^ bits_of(known));
    case IR_OP_SHIFT_LEFT: return is_first_known ? log2l(result / known) : result / exp2l(known);
    case IR_OP_SHIFT_RIGHT: return is_first_known ? log2l(known / result) : result * exp2l(known);
    default: return result;
    }
}

static long double only_operand(IrOp op, long double result) {
    switch (op) {
    case IR_OP_EXP: return logl(result);
    case IR_OP_EXP2: return log2l(result);
    case IR_OP_LOG: return expl(result);
    case IR_OP_SQRT: return result * result;
    case IR_OP_RSQRT: return 1 / (result * result);
    default: return result;
    }
}

static void solve(LandmarkSurvey *survey, IrRef node, long double value);

static void solve_operation(LandmarkSurvey *survey, IrRef node, long double value) {
    IrOp op;
    IrList operands = operands_of(node, &op);
    if (op == IR_OP_REINTERPRET && operands.count == 1 && is_integral(node->type) &&
        ir_type_is_float(operands.items[0]->type))
        value = ir_scalar_decode(ir_type_element(operands.items[0]->type), bits_of(value)).f;
    for (size_t i = op == IR_OP_IF_THEN_ELSE; i < operands.count; i++) {
        long double known;
        if (operands.count == 2 && as_number(operands.items[1 - i], &known))
            solve(survey, operands.items[i], other_operand(op, node->type, value, known, i == 1));
        else if (operands.count == 2 && op == IR_OP_MUL && operands.items[0] == operands.items[1])
            solve(survey, operands.items[i], sqrtl(value));
        else
            solve(survey, operands.items[i], only_operand(op, value));
    }
}

// Notes the inputs and sizes for which an expression has the value, were each its only unknown.
static void solve(LandmarkSurvey *survey, IrRef node, long double value) {
    if (--survey->fuel < 0)
        return;
    if (node->kind == IR_LOAD || map_get(&survey->scalars, node))
        add_number(survey->arena, &survey->found.values, value);
    if (map_get(&survey->sizes, node) || map_get(&survey->scalars, node))
        add_size(survey->arena, &survey->found.sizes, value);
    if (node->kind == IR_CAST || node->kind == IR_BROADCAST)
        solve(survey, node->operand, value);
    if (node->kind == IR_BINARY || node->kind == IR_CALL)
        solve_operation(survey, node, value);
    if (node->kind == IR_SELECT) {
        solve(survey, node->branch.then, value);
        solve(survey, node->branch.otherwise, value);
    }
    IrRef var = node->kind == IR_LOAD ? node->access.buffer->buffer.data : node;
    IrList sources = outline_sources(survey->outline, var);
    IR_EACH (source, sources)
        solve(survey, source, value);
}

// A constant, or one past the most that counters reach.
static bool edge_of(LandmarkSurvey *survey, IrRef node, long double *edge) {
    if (as_number(node, edge))
        return true;
    IrInterval reach = ir_interval(&survey->ranges, node);
    *edge = (long double)reach.high + 1;
    return reach.high < LARGEST_SIZE && !holds_input(survey, node);
}

static void survey_operation(LandmarkSurvey *survey, IrRef node) {
    IrOp op;
    IrList operands = operands_of(node, &op);
    bool turns = op >= IR_OP_MIN && op <= IR_OP_GE;
    for (size_t i = 0; operands.count == 2 && i < 2; i++) {
        IrRef other = operands.items[1 - i];
        long double number;
        survey->fuel = SOLVING_FUEL;
        if (turns && edge_of(survey, operands.items[i], &number))
            solve(survey, other, number);
        if (!as_number(operands.items[i], &number))
            continue;
        if (holds_input(survey, other))
            add_number(survey->arena, &survey->found.values, number);
        else
            add_size(survey->arena, &survey->found.sizes, fabsl(number));
    }
}

// A count that passes through a narrow type is exact only so far.
static void survey_cast(LandmarkSurvey *survey, IrRef cast) {
    IrType type = ir_type_element(cast->type);
    if (!ir_type_is_integer(type) || type.bits >= cast->operand->type.bits)
        return;
    long double limit = ldexpl(1, type.bits - (type.code == IR_INT));
    survey->fuel = SOLVING_FUEL;
    solve(survey, cast->operand, limit);
    if (!holds_input(survey, cast->operand))
        add_size(survey->arena, &survey->found.sizes, limit);
}

static void survey_node(LandmarkSurvey *survey, IrRef node) {
    long double number;
    if (node->kind == IR_FOR || node->kind == IR_BIND || node->kind == IR_LET)
        ir_ranges_define(&survey->ranges, node);
    if ((node->kind == IR_BIND || node->kind == IR_LET) && holds_input(survey, node->let.value))
        map_add(survey->arena, &survey->loading, node->let.var);
    if (node->kind == IR_FOR && as_number(node->loop.extent, &number))
        add_size(survey->arena, &survey->found.sizes, number);
    if (node->kind == IR_BINARY || node->kind == IR_CALL)
        survey_operation(survey, node);
    if (node->kind == IR_CAST)
        survey_cast(survey, node);
    if ((node->kind == IR_FLOAT_IMM && as_number(node, &number)) ||
        (node->kind == IR_STORE && as_number(node->access.value, &number)))
        add_number(survey->arena, &survey->found.values, number);
}

static Landmarks survey_kernel(Arena *arena, const Outline *outline, IrRef function) {
    LandmarkSurvey survey = {arena, outline, .ranges = {arena, .never_wraps = true}};
    IrList sizes = ir_size_vars(arena, function);
    IR_EACH (size, sizes)
        map_add(arena, &survey.sizes, size);
    IR_EACH (param, function->function.params) {
        if (ir_is_scalar_var(param) && !map_get(&survey.sizes, param)) {
            map_add(arena, &survey.scalars, param);
            map_add(arena, &survey.loading, param);
        }
    }
    IR_EACH (node, outline->nodes)
        survey_node(&survey, node);
    return survey.found;
}

static Numbers rare_first(Arena *arena, Numbers first, Numbers second) {
    Numbers all = {0};
    VEC_EACH (number, second) {
        if (!has_number(first, *number))
            add_number(arena, &all, *number);
    }
    VEC_EACH (number, first) {
        if (!has_number(second, *number))
            add_number(arena, &all, *number);
    }
    VEC_EACH (number, first)
        add_number(arena, &all, *number);
    return all;
}

Landmarks landmarks_of(Arena *arena, const Outline outlines[2], const IrRef functions[2]) {
    Arena *scratch = arena_new(arena);
    Landmarks first = survey_kernel(scratch, &outlines[0], functions[0]);
    Landmarks second = survey_kernel(scratch, &outlines[1], functions[1]);
    Landmarks both = {rare_first(arena, first.values, second.values),
                      rare_first(arena, first.sizes, second.sizes)};
    arena_free(scratch);
    return both;
}

static void add_value(Arena *arena, Scalars *values, IrType type, long double number) {
    IrScalar value = {.f = ir_scalar_round(IR_FLOAT64, (double)number)};
    if (!ir_type_is_float(type))
        value = ir_scalar_wrap(type, bits_of(number));
    else if (!isfinite(value.f = ir_scalar_round(type, value.f)))
        return;
    VEC_EACH (known, *values) {
        if (known->u == value.u)
            return;
    }
    VEC_PUSH(arena, *values, value);
}

// Some devices flush the neighbours of zero, so they show nothing.
static long double neighbour(IrType type, long double number, double direction) {
    if (!ir_type_is_float(type))
        return direction < 0 ? number - 1 : number + 1;
    IrScalar operands[] = {{.f = ir_scalar_round(type, (double)number)}, {.f = direction}}, next;
    ir_scalar_apply(IR_OP_NEXTAFTER, type, operands, &next);
    return number == 0 ? 0 : next.f;
}

static void add_extremes(Arena *arena, Scalars *values, IrType type) {
    static const double reals[] = {0,    1,   -1,   0.5, -0.5, 1.5,  2.5,
                                   -2.5, 100, -100, 6e4, -6e4, 1e30, -1e30};
    long double half = ldexpl(1, type.bits - 1), least = type.code == IR_INT ? -half : 0;
    long double wholes[] = {least, least - 1, least + 1, 0, 1, -1, 2, half / 2, half - 1, half};
    bool is_float = ir_type_is_float(type);
    for (size_t i = 0; i < (is_float ? COUNT_OF(reals) : COUNT_OF(wholes)); i++)
        add_value(arena, values, type, is_float ? reals[i] : wholes[i]);
}

Scalars landmark_values(Arena *arena, const Landmarks *landmarks, IrType type) {
    Scalars values = {0};
    Numbers marks = landmarks->values;
    marks.count = marks.count < MOST_VALUES ? marks.count : MOST_VALUES;
    VEC_EACH (mark, marks) {
        add_value(arena, &values, type, *mark);
        add_value(arena, &values, type, neighbour(type, *mark, -INFINITY));
        add_value(arena, &values, type, neighbour(type, *mark, INFINITY));
    }
    add_extremes(arena, &values, type);
    VEC_EACH (mark, marks) {
        add_value(arena, &values, type, 2 * *mark);
        add_value(arena, &values, type, *mark / 2);
        add_value(arena, &values, type, -*mark);
    }
    return values;
}

// The first sizes past a threshold that leave a landmark, or one less, as a tile's remainder.
static void add_remainders(Arena *arena, Numbers *sizes, Numbers marks, long double threshold,
                           long double tile) {
    for (size_t i = 0; tile < threshold && i < marks.count; i++) {
        long double rest = marks.items[i] == tile ? tile - 1 : marks.items[i];
        if (rest < tile)
            add_size(arena, sizes, ceill((threshold + 1 - rest) / tile) * tile + rest);
    }
}

Numbers landmark_sizes(Arena *arena, const Landmarks *landmarks) {
    Numbers sizes = {0}, marks = landmarks->sizes;
    marks.count = marks.count < MOST_SIZES ? marks.count : MOST_SIZES;
    add_size(arena, &sizes, 1);
    VEC_EACH (mark, marks) {
        add_size(arena, &sizes, *mark + 1);
        add_size(arena, &sizes, *mark - 1);
        add_size(arena, &sizes, *mark);
    }
    VEC_EACH (mark, marks) {
        for (int step = -1; step <= 1; step++)
            add_size(arena, &sizes, 2 * *mark + step);
    }
    for (int size = 2; size <= 9; size++)
        add_size(arena, &sizes, size);
    VEC_EACH (mark, marks) {
        VEC_EACH (other, marks)
            add_size(arena, &sizes, *mark + *other);
    }
    VEC_EACH (mark, marks) {
        VEC_EACH (tile, marks)
            add_remainders(arena, &sizes, marks, *mark, *tile);
    }
    return sizes;
}
