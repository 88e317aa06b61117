// Recognises the expressions that read an argument, in every release's spelling.
#include "ir/packed/slots.h"

#include "ir/query.h"

// The fields of tvm_struct_get. Those from data to device type are in the order of SlotKind.
enum {
    FIELD_DATA = 1,
    FIELD_DEVICE_ID = 9,
    FIELD_DEVICE_TYPE,
    FIELD_OLD_VALUE = 12,
    FIELD_TAG,
    FIELD_FIRST_PAYLOAD, // v0.21 only
    FIELD_PAYLOAD,
    FIELD_ARRAY_ITEM = 17,
};

Argument *packed_argument(Packed *packed, size_t position) {
    while (packed->arguments.count <= position)
        VEC_PUSH(packed->arena, packed->arguments, NULL);
    if (packed->arguments.items[position])
        return packed->arguments.items[position];
    Argument *argument = packed->arguments.items[position] = ARENA_NEW(packed->arena, Argument);
    for (SlotKind kind = 0; kind < SLOT_EXTENT; kind++)
        argument->slots[kind] = (Slot){kind, argument};
    for (size_t i = 0; i < PACKED_MOST_DIMENSIONS; i++) {
        argument->extents[i] = (Slot){SLOT_EXTENT, argument};
        argument->strides[i] = (Slot){SLOT_STRIDE, argument};
    }
    return argument;
}

static bool is_kind(const Slot *slot, SlotKind kind) {
    return slot && slot->kind == kind;
}

static Slot *array_item(Packed *packed, const Slot *array, IrRef index) {
    int64_t at = 0;
    if (!array || !ir_as_int(index, &at) || at < 0)
        return NULL;
    if (array->kind == SLOT_TYPE_CODES && at < PACKED_MOST_ARGUMENTS)
        return &packed_argument(packed, (size_t)at)->slots[SLOT_TYPE_CODE];
    if (at >= PACKED_MOST_DIMENSIONS)
        return NULL;
    if (array->kind == SLOT_SHAPE)
        return &array->argument->extents[at];
    return array->kind == SLOT_STRIDES ? &array->argument->strides[at] : NULL;
}

static Slot *struct_field(Packed *packed, IrList args) {
    int64_t at = 0, field = 0;
    if (args.count != 3 || !ir_as_int(args.items[1], &at) || !ir_as_int(args.items[2], &field))
        return NULL;
    Slot *base = packed_slot(packed, args.items[0]);
    if (field == FIELD_ARRAY_ITEM)
        return is_kind(base, SLOT_TYPE_CODES) ? NULL : array_item(packed, base, args.items[1]);
    if (is_kind(base, SLOT_ARGUMENTS) && at >= 0 && at < PACKED_MOST_ARGUMENTS &&
        field >= FIELD_OLD_VALUE && field <= FIELD_PAYLOAD)
        return &packed_argument(packed, (size_t)at)
                    ->slots[field == FIELD_TAG ? SLOT_TYPE_CODE : SLOT_VALUE];
    if (!is_kind(base, SLOT_VALUE) || at != 0 || field < FIELD_DATA || field > FIELD_DEVICE_TYPE)
        return NULL;
    if (field >= FIELD_DEVICE_ID)
        return field == FIELD_DEVICE_ID ? &packed->device_id : &packed->device_type;
    return &base->argument->slots[SLOT_DATA + field - FIELD_DATA];
}

bool packed_is_null_test(const Packed *packed, IrRef condition) {
    return ir_is_int(condition, 0) || map_get(&packed->null_tests, condition);
}

// A choice by the type code between two ways to get at one value, or a stride with its default.
static Slot *choice(Packed *packed, IrRef condition, IrRef then, IrRef otherwise) {
    if (condition->kind == IR_NOT && packed_is_null_test(packed, condition->operand)) {
        Slot *field = packed_slot(packed, then); // TileLang lets an unused tensor be null
        return field && field->kind >= SLOT_DATA ? field : NULL;
    }
    const Slot *tested = NULL;
    if (ir_is_call(condition, IR_OP_ISNULLPTR) && condition->call.args.count == 1)
        tested = packed_slot(packed, condition->call.args.items[0]);
    else if (condition->kind == IR_BINARY && condition->binary.op == IR_OP_EQ)
        tested = packed_slot(packed, condition->binary.a);
    Slot *slot = tested ? packed_slot(packed, otherwise) : NULL;
    if (!slot || slot->argument != tested->argument)
        return NULL;
    if (tested->kind == SLOT_STRIDES)
        return slot->kind == SLOT_STRIDE ? slot : NULL;
    if (ir_is_call(then, IR_OP_HANDLE_ADD_BYTE_OFFSET) && then->call.args.count == 2)
        then = then->call.args.items[0]; // from a tensor object to the DLTensor in it
    bool same = tested->kind == SLOT_TYPE_CODE && slot->kind == SLOT_VALUE &&
                packed_slot(packed, then) == slot;
    return same ? slot : NULL;
}

static Slot *element_offset(Packed *packed, IrRef bytes, int64_t size) {
    const Slot *slot = packed_slot(packed, bytes);
    if (!is_kind(slot, SLOT_BYTE_OFFSET) || size < 1 ||
        (slot->argument->element_size && slot->argument->element_size != size))
        return NULL;
    slot->argument->element_size = size;
    return &slot->argument->slots[SLOT_ELEM_OFFSET];
}

static Slot *called_slot(Packed *packed, IrRef call) {
    enum { LARGEST_SHIFT = 16 };
    IrList args = call->call.args;
    int64_t shift = 0;
    if (call->call.op == IR_OP_STRUCT_GET)
        return struct_field(packed, args);
    if (call->call.op == IR_OP_REINTERPRET && args.count == 1 && call->type.code == IR_HANDLE &&
        args.items[0]->type.code == IR_HANDLE)
        return packed_slot(packed, args.items[0]);
    if (call->call.op == IR_OP_IF_THEN_ELSE && args.count == 3)
        return choice(packed, args.items[0], args.items[1], args.items[2]);
    if (call->call.op == IR_OP_SHIFT_RIGHT && args.count == 2 && ir_as_int(args.items[1], &shift) &&
        shift >= 0 && shift <= LARGEST_SHIFT)
        return element_offset(packed, args.items[0], INT64_C(1) << shift);
    return NULL;
}

Slot *packed_slot(Packed *packed, IrRef expr) {
    enum { DEEPEST_READ = 10 };
    int64_t size = 0;
    if (expr->kind == IR_LOAD && expr->access.indices.count == 1 && !expr->access.predicate &&
        !expr->access.buffer->buffer.elem_offset)
        return array_item(packed, map_get(&packed->aliases, expr->access.buffer->buffer.data),
                          expr->access.indices.items[0]);
    if (expr->depth > DEEPEST_READ)
        return NULL;
    switch (expr->kind) {
    case IR_VAR: return map_get(&packed->aliases, expr);
    case IR_CALL: return called_slot(packed, expr);
    case IR_SELECT:
        return choice(packed, expr->branch.condition, expr->branch.then, expr->branch.otherwise);
    case IR_CAST: // of a variable, it is the kernel's own
        if (expr->operand->kind == IR_VAR || expr->operand->kind == IR_CAST)
            return NULL;
        return packed_slot(packed, expr->operand);
    case IR_BINARY:
        if ((expr->binary.op == IR_OP_DIV || expr->binary.op == IR_OP_FLOORDIV) &&
            ir_as_int(expr->binary.b, &size))
            return element_offset(packed, expr->binary.a, size);
        return NULL;
    default: return NULL;
    }
}
