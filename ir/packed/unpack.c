// Gives a packed function its plain signature back. Each read of an argument becomes what it
// yields, and only what that makes constant is folded away. If a read is left, nothing changes.
#include "ir/equal.h"
#include "ir/make.h"
#include "ir/packed/slots.h"
#include "ir/prepare.h"
#include "ir/query.h"
#include "ir/scalar.h"
#include "ir/walk.h"

#include <string.h>

typedef struct {
    Packed packed;
    Arena *arena;
    Map memo, params;
    IrRef unresolved; // stands for whatever has no meaning in the plain function
} Unpacker;

static IrRef truth(Arena *arena, bool value) {
    return ir_int(arena, IR_BOOL_TYPE, value);
}

static IrRef value_as(Unpacker *unpacker, IrRef value, IrType type) {
    if (!value)
        return unpacker->unresolved;
    if (value->kind != IR_INT_IMM || !ir_type_is_integer(type))
        return ir_cast(unpacker->arena, type, value);
    IrScalar cast;
    ir_scalar_cast(value->type, type, (IrScalar){.i = value->int_value}, &cast);
    return ir_int(unpacker->arena, type, cast.i);
}

static IrRef resolve(Unpacker *unpacker, const Slot *slot, IrType type) {
    bool is_dltensor = slot->kind == SLOT_VALUE && slot->argument->is_tensor;
    return value_as(unpacker, is_dltensor ? NULL : slot->value, type);
}

// A tensor without strides of its own is passed with none, which the asserts take for compact.
static IrRef null_test(Unpacker *unpacker, IrRef call) {
    const Slot *slot = call->call.args.count == 1
                           ? packed_slot(&unpacker->packed, call->call.args.items[0])
                           : NULL;
    if (!slot || (slot->kind == SLOT_VALUE && !slot->argument->is_tensor))
        return NULL;
    return truth(unpacker->arena, slot->kind == SLOT_STRIDES && !slot->argument->has_strides);
}

static IrRef fold_binary(Arena *arena, IrRef node) {
    IrOp op = node->binary.op;
    IrRef a = node->binary.a, b = node->binary.b;
    if (op == IR_OP_AND || op == IR_OP_OR) {
        bool decides = op == IR_OP_OR;
        if (ir_is_int(a, decides) || ir_is_int(b, !decides))
            return a;
        return ir_is_int(b, decides) || ir_is_int(a, !decides) ? b : node;
    }
    IrScalar operands[2], result;
    if (ir_as_int(a, &operands[0].i) && ir_as_int(b, &operands[1].i) &&
        ir_scalar_apply(op, a->type, operands, &result) == IR_EVAL_OK)
        return ir_int(arena, node->type, result.i);
    if (op == IR_OP_EQ && ir_type_is_integer(a->type) && ir_equal(arena, a, b))
        return truth(arena, true);
    return node;
}

static IrRef nothing(Arena *arena) {
    return ir_seq(arena, (IrList){0});
}

static IrRef fold(Unpacker *unpacker, IrRef node) {
    Arena *arena = unpacker->arena;
    int64_t value = 0;
    switch (node->kind) {
    case IR_BINARY: return fold_binary(arena, node);
    case IR_NOT: return ir_as_int(node->operand, &value) ? truth(arena, !value) : node;
    case IR_SEQ: return ir_seq(arena, node->items);
    case IR_ASSERT:
        if (!ir_as_int(node->assertion.condition, &value))
            return node;
        return value ? nothing(arena) : ir_evaluate(arena, unpacker->unresolved);
    case IR_IF:
        if (!ir_as_int(node->branch.condition, &value))
            return node;
        node = value ? node->branch.then : node->branch.otherwise;
        return node ? node : nothing(arena);
    default: return node;
    }
}

static bool only_unpacks(Unpacker *unpacker, IrRef node) {
    const Packed *packed = &unpacker->packed;
    if (node->kind == IR_BIND)
        return map_get(&packed->aliases, node->let.var) || map_get(&packed->inputs, node->let.var);
    if (node->kind != IR_DECL)
        return false;
    const Slot *slot = map_get(&packed->aliases, node->alloc.buffer->buffer.data);
    return map_get(&unpacker->params, node->alloc.buffer) ||
           (slot && slot->kind != SLOT_DATA && slot->kind != SLOT_VALUE);
}

static IrRef rewrite(IrRef node, void *context) {
    Unpacker *unpacker = context;
    IrRef result = map_get(&unpacker->memo, node);
    if (result)
        return result;
    const Slot *slot = packed_slot(&unpacker->packed, node);
    if (slot)
        result = resolve(unpacker, slot, node->type);
    else if (only_unpacks(unpacker, node))
        result = nothing(unpacker->arena);
    else if (ir_is_call(node, IR_OP_ISNULLPTR))
        result = null_test(unpacker, node);
    if (!result) {
        result = ir_map_children(unpacker->arena, node, rewrite, unpacker);
        result = result == node ? node : fold(unpacker, result);
    }
    map_put(unpacker->packed.arena, &unpacker->memo, node, result);
    return result;
}

// The status that ends a packed function; NULL if it does not end in one.
static IrRef final_status(IrRef node) {
    while (node->kind == IR_ATTR || (node->kind == IR_SEQ && node->items.count))
        node = node->kind == IR_ATTR ? node->attr.body : node->items.items[node->items.count - 1];
    return node->kind == IR_RETURN && ir_is_int(node->operand, 0) ? node : NULL;
}

static IrRef without_status(Arena *arena, IrRef node) {
    if (node->kind == IR_RETURN)
        return nothing(arena);
    IrNode fields = *node;
    if (node->kind == IR_ATTR) {
        fields.attr.body = without_status(arena, node->attr.body);
        return ir_make(arena, &fields);
    }
    IrRef *items = arena_copy(arena, node->items.items, node->items.count * sizeof *items);
    items[node->items.count - 1] = without_status(arena, items[node->items.count - 1]);
    return ir_seq(arena, (IrList){items, node->items.count});
}

static IrRef unpack(Unpacker *unpacker, IrRef function) {
    enum { CPU = 1 };
    Packed *packed = &unpacker->packed;
    Arena *arena = unpacker->arena;
    IrVec params = {0}, attrs = {0};
    if (!packed_study(packed, function) || !packed_signature(packed, &params))
        return function;
    IR_EACH (param, params)
        map_add(arena, &unpacker->params, param);
    if (!packed->device_id.value)
        packed->device_id.value = ir_int(arena, IR_INT32, 0);
    if (!packed->device_type.value)
        packed->device_type.value = ir_int(arena, IR_INT32, CPU);
    unpacker->unresolved = ir_var(arena, "unresolved", IR_HANDLE_TYPE);
    IR_EACH (param, function->function.params) {
        if (!map_get(&packed->aliases, param))
            map_put(packed->arena, &unpacker->memo, param, unpacker->unresolved);
    }
    IrNode fields = *function;
    IrRef body = rewrite(function->function.body, unpacker);
    if (ir_mentions(arena, body, unpacker->unresolved))
        return function;
    fields.function.body = final_status(body) ? without_status(arena, body) : body;
    if (!ir_contains_kind(arena, fields.function.body, IR_RETURN))
        fields.type = IR_VOID_TYPE;
    IR_EACH (attr, function->function.attrs) {
        if (strcmp(attr->pair.key, "calling_conv") != 0)
            VEC_PUSH(arena, attrs, attr);
    }
    fields.function.params = ir_list_of(params);
    fields.function.attrs = ir_list_of(attrs);
    return ir_make(arena, &fields);
}

IrRef ir_unpack_arguments(Arena *arena, IrRef function) {
    return unpack(&(Unpacker){.packed.arena = arena, .arena = arena}, function);
}
