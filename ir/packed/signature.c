// The plain parameters that the opening of a packed function describes.
#include "ir/packed/slots.h"

#include "ir/equal.h"
#include "ir/make.h"
#include "ir/query.h"

// False if the asserts do not tell.
static bool element_type(const Argument *tensor, IrType *type) {
    static const IrTypeCode codes[] = {IR_INT, IR_UINT, IR_FLOAT, IR_HANDLE, IR_BFLOAT};
    int64_t code = 0, bits = 0, lanes = 0;
    if (!ir_as_int(tensor->slots[SLOT_DTYPE_CODE].value, &code) ||
        !ir_as_int(tensor->slots[SLOT_DTYPE_BITS].value, &bits) ||
        !ir_as_int(tensor->slots[SLOT_DTYPE_LANES].value, &lanes) || bits < 1 || bits > 64 ||
        lanes < 1 || lanes > UINT16_MAX)
        return false;
    if ((uint64_t)code < COUNT_OF(codes)) {
        IrType asserted = {
            .code = (uint8_t)codes[code], .bits = (uint16_t)bits, .lanes = (uint16_t)lanes};
        if (!tensor->declared || !ir_type_is_uint1(tensor->declared->type))
            asserted = ir_type_uint1_as_bool(asserted);
        return ir_type_parse(ir_type_name(asserted).text, type); // which vets the width
    }
    // The later codes differ from release to release.
    if (!tensor->declared)
        return false;
    *type = tensor->declared->type;
    return ir_type_storage_bits(*type) == bits && type->lanes == lanes;
}

// A dimension that nothing constrains gets a variable of its own.
static IrList dimensions(Arena *arena, Slot *slots, size_t rank, const char *name,
                         const char *what) {
    IrVec list = {0};
    for (size_t i = 0; i < rank; i++) {
        if (!slots[i].value)
            slots[i].value =
                ir_var(arena, arena_format(arena, "%s_%s%zu", name, what, i), IR_INT64);
        VEC_PUSH(arena, list, slots[i].value);
    }
    return ir_list_of(list);
}

// False if the offset is no whole number of elements.
static bool element_offset(Arena *arena, const Argument *tensor, IrType type, IrRef *offset) {
    int64_t size = (ir_type_storage_bits(type) * type.lanes + 7) / 8, bytes = 0;
    *offset = tensor->slots[SLOT_ELEM_OFFSET].value;
    if (*offset)
        return tensor->element_size == size;
    *offset = tensor->slots[SLOT_BYTE_OFFSET].value;
    if (!ir_as_int(*offset, &bytes))
        return *offset && size == 1;
    *offset = bytes ? ir_int(arena, IR_INT64, bytes / size) : NULL;
    return bytes % size == 0;
}

static bool same_sizes(Arena *arena, IrList a, IrList b) {
    int64_t value = 0;
    bool same = a.count == b.count;
    for (size_t i = 0; same && i < a.count; i++)
        same = ir_as_int(a.items[i], &value) ? ir_is_int(b.items[i], value)
                                             : ir_equal(arena, a.items[i], b.items[i]);
    return same;
}

static bool same_buffer(Arena *arena, IrRef a, IrRef b) {
    const IrRef *first = &a->buffer.elem_offset, *second = &b->buffer.elem_offset;
    return a->buffer.data == b->buffer.data && ir_type_equal(a->type, b->type) &&
           same_sizes(arena, a->buffer.shape, b->buffer.shape) &&
           same_sizes(arena, a->buffer.strides, b->buffer.strides) &&
           same_sizes(arena, (IrList){first, *first != NULL}, (IrList){second, *second != NULL});
}

// TileLang asserts nothing of the stride of an axis with one element, since no index uses it.
static void fill_idle_strides(Arena *arena, Argument *tensor, size_t rank) {
    IrList declared = tensor->declared ? tensor->declared->buffer.strides : (IrList){0};
    for (size_t i = 0; i < rank; i++) {
        int64_t stride = 1;
        if (declared.count == rank)
            ir_as_int(declared.items[i], &stride);
        if (!tensor->strides[i].value && ir_is_int(tensor->extents[i].value, 1))
            tensor->strides[i].value = ir_int(arena, IR_INT64, stride);
    }
}

static IrRef in_bytes(Arena *arena, IrRef elements) {
    int64_t count = 0;
    return ir_as_int(elements, &count) && count % 2 == 0 ? ir_int(arena, IR_INT64, count / 2)
                                                         : NULL;
}

// TileLang takes elements of four bits in a tensor of any type, as long as the bits add up. This
// makes it one of bytes, if the rows have a constant length.
static bool is_packed_in_bytes(Arena *arena, Argument *tensor) {
    IrRef declared = tensor->declared;
    size_t rank = declared ? declared->buffer.shape.count : 0;
    if (!rank || rank > PACKED_MOST_DIMENSIONS || declared->type.bits * declared->type.lanes != 4 ||
        tensor->slots[SLOT_DTYPE_BITS].value || declared->buffer.strides.count != rank ||
        !ir_is_int(declared->buffer.strides.items[rank - 1], 1))
        return false;
    for (size_t i = 0; i < rank; i++) {
        IrRef extent = declared->buffer.shape.items[i], stride = declared->buffer.strides.items[i];
        Slot *halved = i + 1 < rank ? &tensor->strides[i] : &tensor->extents[i];
        Slot *other = i + 1 < rank ? &tensor->extents[i] : &tensor->strides[i];
        halved->value = in_bytes(arena, i + 1 < rank ? stride : extent);
        other->value = other->value ? other->value : i + 1 < rank ? extent : stride;
        if (!halved->value)
            return false;
    }
    tensor->slots[SLOT_RANK].value = ir_int(arena, IR_INT32, (int64_t)rank);
    tensor->slots[SLOT_DTYPE_BITS].value = ir_int(arena, IR_INT32, 8);
    tensor->slots[SLOT_DTYPE_LANES].value = ir_int(arena, IR_INT32, 1);
    return tensor->has_strides = true;
}

static IrRef tensor_parameter(Arena *arena, Argument *tensor, const char *name) {
    if (is_packed_in_bytes(arena, tensor))
        return tensor->declared;
    IrNode fields = {.kind = IR_BUFFER};
    int64_t rank = 0;
    if (!ir_as_int(tensor->slots[SLOT_RANK].value, &rank) ||
        (uint64_t)rank > PACKED_MOST_DIMENSIONS || !element_type(tensor, &fields.type) ||
        !element_offset(arena, tensor, fields.type, &fields.buffer.elem_offset))
        return NULL;
    Slot *data = &tensor->slots[SLOT_DATA];
    if (!data->value)
        data->value = ir_pointer_var(arena, name, fields.type, NULL);
    fields.buffer.data = data->value;
    name = fields.buffer.name = ir_name(tensor->declared ? tensor->declared : data->value);
    fields.buffer.shape = dimensions(arena, tensor->extents, (size_t)rank, name, "size");
    fill_idle_strides(arena, tensor, (size_t)rank);
    if (tensor->has_strides)
        fields.buffer.strides = dimensions(arena, tensor->strides, (size_t)rank, name, "stride");
    IrRef buffer = ir_make(arena, &fields);
    return tensor->declared && same_buffer(arena, buffer, tensor->declared) ? tensor->declared
                                                                            : buffer;
}

// Of a scalar that the function never reads, so that only its type code tells.
static IrType unread_type(const Packed *packed, const Argument *argument) {
    enum { OLD_INT = 0, OLD_FLOAT = 2, INT = 1, BOOL, FLOAT };
    IrRef code = argument->slots[SLOT_TYPE_CODE].value;
    bool tagged = packed->has_tagged_values;
    if (ir_is_int(code, tagged ? INT : OLD_INT) || (tagged && ir_is_int(code, BOOL)))
        return IR_INT64;
    return ir_is_int(code, tagged ? FLOAT : OLD_FLOAT) ? IR_FLOAT64 : IR_HANDLE_TYPE;
}

bool packed_signature(Packed *packed, IrVec *params) {
    Arena *arena = packed->arena;
    int64_t count = 0;
    if (!ir_as_int(packed->own[SLOT_COUNT].value, &count) ||
        (uint64_t)count > PACKED_MOST_ARGUMENTS || packed->arguments.count > (size_t)count)
        return false;
    for (size_t i = 0; i < (size_t)count; i++) {
        Argument *argument = packed_argument(packed, i);
        IrRef param = argument->slots[SLOT_VALUE].value;
        const char *name = arena_format(arena, "arg%zu", i);
        if (argument->is_tensor)
            param = tensor_parameter(arena, argument, name);
        else if (!param)
            param = ir_var(arena, name, unread_type(packed, argument));
        if (!param)
            return false;
        VEC_PUSH(arena, *params, param);
    }
    return true;
}
