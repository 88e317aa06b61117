// Works out each parameter's type, shape and place in storage, and fits given arrays to them.
#include "analyzer/exec/arguments/arguments.h"

#include "analyzer/exec/arguments/contract/reading.h"
#include "analyzer/exec/arguments/seed.h"
#include "analyzer/exec/arguments/sizes.h"
#include "ir/print.h"
#include "ir/support/text.h"
#include "ir/walk.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { LONGEST_EXTENT_TEXT = 60 };

typedef struct {
    Arena *arena;
    const ArgumentsRequest *request;
    Outline outline;
    Map picked; // the scalars that seeding may change
    bool has_open_sizes;
} Chooser;

static const char *declared_text(const Chooser *chooser, IrRef buffer) {
    Text text = {.arena = chooser->arena};
    text_format(&text, "%s[", ir_type_name(buffer->type).text);
    for (size_t i = 0; i < buffer->buffer.shape.count; i++)
        text_format(&text, "%s%s", i ? ", " : "",
                    ir_brief(chooser->arena, buffer->buffer.shape.items[i], LONGEST_EXTENT_TEXT));
    text_add(&text, "]");
    return text_string(&text);
}

static const char *size_is_unknown(const Chooser *chooser, IrRef param) {
    return arena_format(chooser->arena,
                        "the function does not state the size of parameter %s: give it an input",
                        ir_name(param));
}

// The type that the function reads a pointer as: void if it does not say.
static IrType pointee_of(const Chooser *chooser, IrRef pointer) {
    if (pointer->var.pointee.code != IR_VOID)
        return ir_type_element(pointer->var.pointee);
    IR_EACH (node, chooser->outline.nodes) {
        if (node->kind == IR_BUFFER && node->buffer.data == pointer)
            return ir_type_element(node->type);
    }
    return IR_VOID_TYPE;
}

static const char *describe_pointer(const Chooser *chooser, IrRef pointer, const Array *given,
                                    Array *values) {
    static const int64_t nothing = 0;
    values->type = pointee_of(chooser, pointer);
    values->shape = given ? given->shape : (Shape){&nothing, 1};
    if (values->type.code != IR_VOID)
        return given ? NULL : size_is_unknown(chooser, pointer);
    values->type = given ? given->type : IR_TYPE(IR_UINT, 8);
    return NULL;
}

static const char *describe_buffer(const Chooser *chooser, IrRef buffer, const Array *given,
                                   Array *values) {
    IrList shape = buffer->buffer.shape;
    int64_t *extents = ARENA_ARRAY(chooser->arena, int64_t, shape.count + 1);
    extents[shape.count] = buffer->type.lanes;
    values->type = ir_type_element(buffer->type);
    values->shape = (Shape){extents, shape.count + (buffer->type.lanes > 1)};
    for (size_t i = 0; i < shape.count; i++) {
        if (!outline_value(&chooser->outline, shape.items[i], &extents[i])) {
            if (shape.items[i]->kind != IR_ANY)
                return arena_format(chooser->arena, "the shape of parameter %s, %s, has no value",
                                    ir_name(buffer), declared_text(chooser, buffer));
            if (!given)
                return size_is_unknown(chooser, buffer);
            values->shape = given->shape;
            return NULL;
        }
        if (extents[i] < 0)
            return arena_format(chooser->arena,
                                "parameter %s, %s, would have an extent of %" PRId64,
                                ir_name(buffer), declared_text(chooser, buffer), extents[i]);
    }
    return NULL;
}

// False if a stride or the offset is unknown or negative, or the storage would be absurdly large.
static bool place_buffer(const Chooser *chooser, IrRef buffer, Parameter *parameter) {
    IrList strides = buffer->buffer.strides;
    Shape shape = parameter->values.shape;
    int64_t lanes = buffer->type.lanes, offset = 0, last = 0;
    IrRef stated = buffer->buffer.elem_offset;
    if ((stated && !outline_value(&chooser->outline, stated, &offset)) || offset < 0 ||
        offset > INT64_C(1) << 40)
        return false;
    parameter->offset = (size_t)(offset * lanes);
    if (!strides.count || !parameter->values.count)
        return true;
    if (strides.count + (lanes > 1) != shape.rank)
        return false;
    int64_t *steps = ARENA_ARRAY(chooser->arena, int64_t, strides.count + 1);
    steps[strides.count] = 1;
    for (size_t i = 0; i < strides.count; i++) {
        int64_t reach;
        if (!outline_value(&chooser->outline, strides.items[i], &steps[i]) || steps[i] < 0 ||
            __builtin_mul_overflow(steps[i], lanes, &steps[i]) ||
            __builtin_mul_overflow(steps[i], shape.extents[i] - 1, &reach) ||
            __builtin_add_overflow(last, reach, &last))
            return false;
    }
    parameter->strides = steps;
    parameter->span = (size_t)last + (size_t)lanes;
    return last < INT64_C(1) << 50;
}

static bool can_hold(IrRef param, IrType type) {
    bool is_number = ir_type_is_float(type) || is_integral(type);
    return is_number && !ir_type_is_vector(type) && !param->type.scalable;
}

static const char *describe(const Chooser *chooser, IrRef param, const Array *given,
                            Parameter *parameter) {
    Arena *arena = chooser->arena;
    Array *values = &parameter->values;
    const char *error = NULL;
    values->type = param->type;
    parameter->has_storage = param->kind == IR_BUFFER || param->type.code == IR_HANDLE;
    if (param->kind == IR_BUFFER)
        error = describe_buffer(chooser, param, given, values);
    else if (parameter->has_storage)
        error = describe_pointer(chooser, param, given, values);
    if (error)
        return error;
    if (!can_hold(param, values->type))
        return arena_format(arena, "parameter %s has the type %s, which cannot be passed",
                            ir_name(param), ir_type_name(param->type).text);
    if (!shape_count(values->shape, &values->count))
        return arena_format(arena, "parameter %s, %s, is too large", ir_name(param),
                            array_type_text(arena, values->type, values->shape));
    parameter->span = values->count;
    if (param->kind == IR_BUFFER &&
        (param->buffer.layout == IR_LAYOUT_UNMODELLED || !place_buffer(chooser, param, parameter)))
        return arena_format(arena, "the layout of parameter %s is not modelled", ir_name(param));
    parameter->span += parameter->offset;
    return NULL;
}

static bool shape_fits(const Given *given, const Parameter *parameter) {
    const Array *array = given->array, *wanted = &parameter->values;
    bool either_is_flat = array->shape.rank == 1 || wanted->shape.rank == 1;
    if (!parameter->has_storage || (given->other_stage && either_is_flat))
        return array->count == wanted->count;
    return shape_equal(array->shape, wanted->shape);
}

// Old releases of TVM retype bool as int8 when they flatten a buffer.
static bool is_bool_byte(IrType type) {
    return type.code == IR_BOOL || ir_type_equal(type, IR_TYPE(IR_INT, 8));
}

static const char *take_given(const Chooser *chooser, IrRef param, const Given *given,
                              Parameter *parameter) {
    Arena *arena = chooser->arena;
    Array array = *given->array, *values = &parameter->values;
    bool retyped = given->other_stage && is_bool_byte(array.type) && is_bool_byte(values->type);
    retyped |= given->shape_only && ir_type_is_float(array.type) && ir_type_is_float(values->type);
    if (shape_fits(given, parameter) &&
        (retyped || array_adopt_type(arena, &array, values->type))) {
        values->data = given->shape_only ? NULL : array.data;
        return NULL;
    }
    const char *wanted = array_type_text(arena, values->type, values->shape);
    if (param->kind == IR_BUFFER) {
        const char *declared = declared_text(chooser, param);
        if (strcmp(declared, wanted) != 0)
            wanted = arena_format(arena, "%s, here %s", declared, wanted);
    }
    return arena_format(arena, "parameter %s is %s, but %s is %s", ir_name(param), wanted,
                        given->origin, array_type_text(arena, array.type, array.shape));
}

static const char *describe_all(const Chooser *chooser, Parameter *parameters) {
    const ArgumentsRequest *request = chooser->request;
    IrList params = request->function->function.params;
    double bytes = 0;
    for (size_t i = 0; i < params.count; i++) {
        Parameter *parameter = &parameters[i];
        Given given = request->given ? request->given[i] : (Given){0};
        const char *error = describe(chooser, params.items[i], given.array, parameter);
        if (!error && given.array)
            error = take_given(chooser, params.items[i], &given, parameter);
        if (error)
            return error;
        bytes += fmax((double)parameter->span, (double)parameter->values.count) *
                 (double)array_item_size(parameter->values.type);
    }
    if (request->byte_limit && bytes > (double)request->byte_limit)
        return arena_format(chooser->arena, "the arguments take %.0f bytes, past the limit of %zu",
                            bytes, request->byte_limit);
    return NULL;
}

// True if the value of a scalar is settled, so that the seed must leave it alone.
static bool settle_scalar(const Chooser *chooser, IrRef var, Array *values) {
    IrScalar value;
    if (outline_value(&chooser->outline, var, &value.i)) {
        array_set(values, 0, value);
        return !map_get(&chooser->picked, var);
    }
    const NamedValue *setting = setting_named(chooser->request->settings, ir_name(var));
    if (!setting)
        return false;
    ir_scalar_cast(IR_INT64, var->type, (IrScalar){.i = setting->value}, &value);
    array_set(values, 0, value);
    return true;
}

static void allocate(Chooser *chooser, Arguments *arguments) {
    IrList sizes = ir_size_vars(chooser->arena, arguments->function);
    IR_EACH (var, sizes) {
        ExecSize size = {.var = var};
        outline_value(&chooser->outline, var, &size.value);
        VEC_PUSH(chooser->arena, arguments->sizes, size);
        map_put(chooser->arena, &chooser->picked, var, NULL);
    }
    IrList params = arguments->function->function.params;
    for (size_t i = 0; i < params.count; i++) {
        Parameter *parameter = &arguments->parameters[i];
        Array *values = &parameter->values;
        if (values->data)
            continue;
        *values = array_new(chooser->arena, values->type, values->shape);
        parameter->seeded =
            parameter->has_storage || !settle_scalar(chooser, params.items[i], values);
    }
}

static Arguments choose_variant(Chooser *chooser, unsigned variant) {
    Arena *arena = chooser->arena;
    const ArgumentsRequest *request = chooser->request;
    IrRef function = request->function;
    Arguments arguments = {.module = request->module,
                           .function = function,
                           .barriers = request->barriers,
                           .parameters =
                               ARENA_ARRAY(arena, Parameter, function->function.params.count)};
    chooser->outline = outline_function(arena, request->module, function);
    VEC_EACH (clause, request->contract) {
        if (!clause->ranges.count && !ir_contains_kind(arena, clause->condition, IR_LOAD))
            outline_assume(&chooser->outline, clause->condition);
    }
    arguments.error = sizes_choose(&chooser->outline, request, variant, &chooser->picked);
    chooser->has_open_sizes = chooser->picked.count > 0;
    if (!arguments.error)
        arguments.error = describe_all(chooser, arguments.parameters);
    if (arguments.error)
        return arguments;
    allocate(chooser, &arguments);
    seed_parameters(&chooser->outline, &arguments, request);
    return arguments;
}

Arguments arguments_choose(Arena *arena, const ArgumentsRequest *request) {
    Chooser chooser = {arena, request};
    Arguments first = choose_variant(&chooser, 0);
    const char *breach = first.error ? NULL : contract_breach(arena, &first, request->contract);
    if (!breach)
        return first;
    for (unsigned variant = 1; chooser.has_open_sizes && variant < SIZE_VARIANTS; variant++) {
        Arguments other = choose_variant(&(Chooser){arena, request}, variant);
        if (!other.error && !contract_breach(arena, &other, request->contract))
            return other;
    }
    first.error = arena_format(arena, "found no inputs that keep the contract: %s", breach);
    return first;
}
