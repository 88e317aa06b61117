// Reads the opening of a packed function: the bindings and asserts before anything has an effect.
#include "ir/packed/slots.h"

#include "ir/make.h"
#include "ir/query.h"
#include "ir/walk.h"

#include <string.h>

// These differ from call to call, so a variable bound to one becomes an input of the function.
static bool is_input(const Slot *slot) {
    return slot->kind == SLOT_VALUE || slot->kind == SLOT_DATA || slot->kind == SLOT_BYTE_OFFSET ||
           slot->kind >= SLOT_ELEM_OFFSET;
}

static IrWalk check_input(IrRef node, void *context) {
    const Packed *packed = context;
    if (node->kind == IR_VAR)
        return map_get(&packed->inputs, node) ? IR_WALK_INTO : IR_WALK_STOP;
    bool is_plain = node->kind == IR_INT_IMM || node->kind == IR_BINARY || node->kind == IR_CAST;
    return is_plain ? IR_WALK_INTO : IR_WALK_STOP;
}

// With the values of the slots that it reads, as far as those are known.
static IrRef resolved(IrRef expr, void *context) {
    Packed *packed = context;
    const Slot *slot = expr->kind == IR_VAR ? NULL : packed_slot(packed, expr);
    if (slot && slot->value && slot->kind >= SLOT_EXTENT)
        return ir_cast(packed->arena, expr->type, slot->value);
    bool is_plain = expr->kind == IR_BINARY || expr->kind == IR_CAST;
    return is_plain && !slot ? ir_map_children(packed->arena, expr, resolved, packed) : expr;
}

// An integer expression in terms of the inputs alone, or NULL if it has no such form.
static IrRef over_inputs(Packed *packed, IrRef expr) {
    enum { DEEPEST_SIZE = 64, DEEPEST_READ = 12 };
    if (!ir_type_is_integer(expr->type) || expr->depth > DEEPEST_SIZE)
        return NULL;
    expr = expr->depth <= DEEPEST_READ ? resolved(expr, packed) : expr;
    expr = ir_rewrite(packed->arena, expr, &packed->inlined, NULL, NULL);
    return expr->depth <= DEEPEST_SIZE && ir_walk(packed->arena, expr, check_input, packed) ? expr
                                                                                            : NULL;
}

static void set_value(Slot *slot, IrRef value) {
    slot->value = value;
    if (slot->kind >= SLOT_DATA && slot->argument)
        slot->argument->is_tensor = true;
    if (slot->kind == SLOT_STRIDE && slot->argument)
        slot->argument->has_strides = true;
}

static void study_bind(Packed *packed, IrRef var, IrRef value) {
    if (ir_is_call(value, IR_OP_ISNULLPTR) && value->call.args.count == 1 &&
        packed_slot(packed, value->call.args.items[0]))
        map_add(packed->arena, &packed->null_tests, var);
    Slot *slot = packed_slot(packed, value);
    if (slot && (!is_input(slot) || var->type.code == IR_HANDLE))
        map_put(packed->arena, &packed->aliases, var, slot);
    if (slot && is_input(slot) && !slot->value) {
        set_value(slot, var);
        map_add(packed->arena, &packed->inputs, var);
        return;
    }
    IrRef plain = over_inputs(packed, value);
    if (plain)
        map_put(packed->arena, &packed->inlined, var, plain);
}

static bool learn_equality(Packed *packed, IrRef read, IrRef other) {
    Slot *slot = packed_slot(packed, read);
    if (!slot || slot->value || slot->kind == SLOT_VALUE || read->type.code == IR_HANDLE)
        return false;
    IrRef value = over_inputs(packed, other);
    if (value)
        set_value(slot, value);
    return value;
}

static IrWalk study_condition(IrRef condition, void *context);

// Of the type codes that an argument may have, the first will do: they yield the same value. So it
// is with the types of a tensor's elements, whose bits the kernel reads as it has declared them.
static void learn_type_code(Packed *packed, IrRef choices) {
    while (choices->kind == IR_BINARY && choices->binary.op == IR_OP_OR)
        choices =
            packed_is_null_test(packed, choices->binary.a) ? choices->binary.b : choices->binary.a;
    IrRef first = choices;
    while (first->kind == IR_BINARY && first->binary.op == IR_OP_AND)
        first = first->binary.a;
    if (first->kind != IR_BINARY || first->binary.op != IR_OP_EQ)
        return;
    const Slot *slot = packed_slot(packed, first->binary.a);
    if (slot && (slot->kind == SLOT_TYPE_CODE || slot->kind == SLOT_DTYPE_CODE))
        ir_walk(packed->arena, choices, study_condition, packed);
}

static bool is_equality(IrRef node) {
    return node->kind == IR_BINARY && node->binary.op == IR_OP_EQ;
}

static bool is_stride(Packed *packed, IrRef expr) {
    const Slot *slot = packed_slot(packed, expr);
    return slot && slot->kind == SLOT_STRIDE;
}

static bool tests_for_few(IrRef test) {
    if (test->kind == IR_BINARY && test->binary.op == IR_OP_OR)
        return tests_for_few(test->binary.a) && tests_for_few(test->binary.b);
    return is_equality(test) && (ir_is_int(test->binary.b, 0) || ir_is_int(test->binary.b, 1));
}

// TileLang checks nothing of a null tensor, and no stride of an axis with one element or none. Of
// these alternatives, the one that says what counts, or NULL.
static IrRef unless_unused(Packed *packed, IrRef choices) {
    enum { DEEPEST_EXCUSE = 12 };
    IrRef a = choices->binary.a, b = choices->binary.b;
    bool is_excuse = b->depth <= DEEPEST_EXCUSE && tests_for_few(b);
    if (packed_is_null_test(packed, a))
        return b;
    if (!is_excuse)
        return NULL;
    if (a->kind == IR_BINARY && a->binary.op == IR_OP_OR)
        a = unless_unused(packed, a);
    return a && is_equality(a) && (is_stride(packed, a->binary.a) || is_stride(packed, a->binary.b))
               ? a
               : NULL;
}

static IrWalk study_condition(IrRef condition, void *context) {
    Packed *packed = context;
    if (condition->kind != IR_BINARY)
        return IR_WALK_PRUNE;
    IrRef a = condition->binary.a, b = condition->binary.b;
    IrRef counts = condition->binary.op == IR_OP_OR ? unless_unused(packed, condition) : NULL;
    if (counts)
        ir_walk(packed->arena, counts, study_condition, packed);
    else if (condition->binary.op == IR_OP_OR)
        learn_type_code(packed, condition);
    else if (condition->binary.op == IR_OP_EQ && !learn_equality(packed, a, b))
        learn_equality(packed, b, a);
    return condition->binary.op == IR_OP_AND ? IR_WALK_INTO : IR_WALK_PRUNE;
}

static void study_declaration(Packed *packed, IrRef buffer) {
    const Slot *slot = map_get(&packed->aliases, buffer->buffer.data);
    if (slot && slot->kind == SLOT_DATA && !slot->argument->declared)
        slot->argument->declared = buffer;
}

static IrWalk only_asserts(IrRef node, void *context) {
    (void)context;
    if (node->kind == IR_EVALUATE)
        return node->operand->kind == IR_INT_IMM ? IR_WALK_PRUNE : IR_WALK_STOP;
    if (node->kind == IR_ASSERT || !ir_is_stmt(node))
        return IR_WALK_PRUNE;
    return node->kind == IR_SEQ || node->kind == IR_IF ? IR_WALK_INTO : IR_WALK_STOP;
}

static IrWalk study_statement(IrRef node, void *context) {
    Packed *packed = context;
    switch (node->kind) {
    case IR_SEQ: return IR_WALK_INTO;
    case IR_ATTR: return strcmp(node->attr.key, "compute_scope") == 0 ? IR_WALK_STOP : IR_WALK_INTO;
    case IR_BIND: study_bind(packed, node->let.var, node->let.value); break;
    case IR_DECL: study_declaration(packed, node->alloc.buffer); break;
    case IR_ASSERT:
        ir_walk(packed->arena, node->assertion.condition, study_condition, packed);
        break;
    case IR_ALLOC: break;
    default:
        if (!ir_walk(packed->arena, node, only_asserts, NULL))
            return IR_WALK_STOP;
    }
    return IR_WALK_PRUNE;
}

bool packed_study(Packed *packed, IrRef function) {
    enum { PACKED_CALL = 1, TAGGED_PARAMETERS = 4, COUNT_AT = 2 };
    IrList params = function->function.params;
    if (!ir_is_int(ir_lookup(function->function.attrs, "calling_conv"), PACKED_CALL) ||
        params.count <= COUNT_AT)
        return false;
    IR_EACH (param, params) {
        if (param->kind != IR_VAR)
            return false;
    }
    for (SlotKind kind = 0; kind < SLOT_TYPE_CODE; kind++)
        packed->own[kind].kind = kind;
    packed->device_id.kind = SLOT_DEVICE_ID;
    packed->device_type.kind = SLOT_DEVICE_TYPE;
    bool tagged = packed->has_tagged_values = params.count == TAGGED_PARAMETERS;
    map_put(packed->arena, &packed->aliases, params.items[tagged], &packed->own[SLOT_ARGUMENTS]);
    if (!tagged)
        map_put(packed->arena, &packed->aliases, params.items[1], &packed->own[SLOT_TYPE_CODES]);
    map_put(packed->arena, &packed->aliases, params.items[COUNT_AT], &packed->own[SLOT_COUNT]);
    ir_walk(packed->arena, function->function.body, study_statement, packed);
    return true;
}
