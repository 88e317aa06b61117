#include "analyzer/exec/arguments/array.h"

#include "ir/support/text.h"

#include <float.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool shape_count(Shape shape, size_t *count) {
    bool overflows = false;
    *count = 1;
    for (size_t i = 0; i < shape.rank; i++)
        overflows |= __builtin_mul_overflow(*count, shape.extents[i], count);
    return !overflows && *count <= SIZE_MAX / 128; // so that a size in bits fits too
}

bool shape_equal(Shape a, Shape b) {
    return a.rank == b.rank &&
           (!a.rank || memcmp(a.extents, b.extents, a.rank * sizeof *a.extents) == 0);
}

const char *shape_text(Arena *arena, Shape shape) {
    Text text = {.arena = arena};
    text_add(&text, "[");
    for (size_t i = 0; i < shape.rank; i++)
        text_format(&text, "%s%" PRId64, i ? ", " : "", shape.extents[i]);
    text_add(&text, "]");
    return text_string(&text);
}

Shape shape_index(Arena *arena, Shape shape, size_t position) {
    int64_t *index = ARENA_ARRAY(arena, int64_t, shape.rank);
    for (size_t i = shape.rank; i--; position /= (size_t)shape.extents[i])
        index[i] = (int64_t)(position % (size_t)shape.extents[i]);
    return (Shape){index, shape.rank};
}

size_t array_item_size(IrType type) {
    return type.bits <= 8 ? 1 : type.bits <= 16 ? 2 : type.bits <= 32 ? 4 : 8;
}

Array array_new(Arena *arena, IrType type, Shape shape) {
    Array array = {.type = type, .shape = shape};
    if (!shape_count(shape, &array.count))
        arena_exhausted(arena);
    array.data = arena_array(arena, array.count, array_item_size(type));
    return array;
}

uint64_t array_bits(const Array *array, size_t position) {
    size_t size = array_item_size(array->type);
    uint64_t bits = 0;
    for (size_t i = 0; i < size; i++)
        bits |= (uint64_t)array->data[position * size + i] << 8 * i;
    return bits;
}

void array_set_bits(Array *array, size_t position, uint64_t bits) {
    size_t size = array_item_size(array->type);
    for (size_t i = 0; i < size; i++)
        array->data[position * size + i] = (uint8_t)(bits >> 8 * i);
}

IrScalar array_get(const Array *array, size_t position) {
    return ir_scalar_decode(array->type, array_bits(array, position));
}

void array_set(Array *array, size_t position, IrScalar value) {
    array_set_bits(array, position, ir_scalar_encode(array->type, value));
}

Array array_convert(Arena *arena, const Array *array, IrType type) {
    Array converted = array_new(arena, type, array->shape);
    for (size_t i = 0; i < array->count; i++)
        array_set(&converted, i, (IrScalar){.f = ir_scalar_round(type, array_get(array, i).f)});
    return converted;
}

bool array_type_is_native(IrType type) {
    return type.code == IR_BOOL || type.code == IR_FLOAT ||
           (ir_type_is_integer(type) && type.bits == 8 * array_item_size(type));
}

bool array_adopt_type(Arena *arena, Array *array, IrType wanted) {
    IrType type = array->type;
    if (ir_type_equal(type, wanted))
        return true;
    if (array_type_is_native(wanted))
        return false;
    if (ir_type_is_float(wanted) && type.code == IR_FLOAT && type.bits >= 32) {
        *array = array_convert(arena, array, wanted);
        return true;
    }
    bool holds_bits = type.code == IR_CUSTOM || type.code == IR_UINT ||
                      (type.code == IR_BOOL && ir_type_is_uint1(wanted));
    if (!holds_bits || array_item_size(type) != array_item_size(wanted))
        return false;
    array->type = wanted;
    return true;
}

const char *array_type_text(Arena *arena, IrType type, Shape shape) {
    if (type.code == IR_CUSTOM)
        return arena_format(arena, "void%u%s", type.bits, shape_text(arena, shape));
    return arena_format(arena, "%s%s", ir_type_name(type).text, shape_text(arena, shape));
}

const char *scalar_text(Arena *arena, IrType type, IrScalar value) {
    if (type.code == IR_INT)
        return arena_format(arena, "%" PRId64, value.i);
    if (!ir_type_is_float(type))
        return arena_format(arena, "%" PRIu64, value.u);
    char text[32];
    // Fewer digits would turn 2048 into 2.05e+03.
    for (int digits = 6; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value.f);
        if (ir_scalar_round(type, strtod(text, NULL)) == value.f)
            break;
    }
    return arena_strdup(arena, text);
}
