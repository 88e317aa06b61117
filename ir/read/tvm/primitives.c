// TIRx's tile primitives, which become calls.
#include "ir/read/tvm/convert.h"

#include "ir/intrinsics/tirx/operands.h"

enum { SCOPE_CLUSTER = 2, SCOPE_THREAD = 6 };

static IrRef region_operand(Converter *converter, TvmNode *node) {
    const TvmGraph *graph = converter->graph;
    IrRef region = tvm_region(converter, node);
    const TvmNode *buffer = tvm_child(graph, node, tvm_find(node, "source") ? "source" : "buffer");
    const TvmNode *described = tvm_is(buffer, TVM_VAR) ? tvm_child(graph, buffer, "ty") : buffer;
    IrList address = tvm_optional(graph, described, "allocated_addr")
                         ? tvm_list(converter, described, "allocated_addr", tvm_expr)
                         : (IrList){0};
    return ir_tile_region(converter->arena, region, address.count == 1 ? address.items[0] : NULL);
}

// NULL for what no expression stands for.
static IrRef operand_of(Converter *converter, TvmNode *node, bool may_be_list) {
    if (!node)
        return ir_string(converter->arena, "None");
    if (tvm_is(node, TVM_REGION))
        return region_operand(converter, node);
    if (tvm_is(node, TVM_ARRAY) && may_be_list) {
        IrVec items = {0};
        tvm_spend(converter, node, node->count);
        for (size_t i = 0; i < node->count; i++) {
            IrRef item = operand_of(converter, tvm_item(converter->graph, node, i), false);
            if (!item)
                return NULL;
            VEC_PUSH(converter->arena, items, item);
        }
        return ir_tile_list(converter->arena, ir_list_of(items));
    }
    IrRef value = tvm_is(node, TVM_UNKNOWN) ? NULL : tvm_value(converter, node);
    return value && ir_is_expr(value) ? value : NULL;
}

static bool add_operands(Converter *converter, const TvmNode *node, IrVec *args) {
    const TvmGraph *graph = converter->graph;
    Arena *arena = converter->arena;
    const TvmNode *own = tvm_child_of(graph, node, "args", TVM_ARRAY);
    tvm_spend(converter, node, own->count);
    for (size_t i = 0; i < own->count; i++) {
        IrRef operand = operand_of(converter, tvm_item(graph, own, i), true);
        if (!operand)
            return false;
        VEC_PUSH(arena, *args, operand);
    }
    TvmNode *variant = tvm_optional(graph, node, "dispatch");
    if (variant)
        VEC_PUSH(
            arena, *args,
            ir_tile_option(arena, "dispatch", ir_string(arena, tvm_text_of(converter, variant))));
    TvmEntries options = tvm_entries(converter, tvm_child_of(graph, node, "config", TVM_MAP));
    VEC_EACH (option, options) {
        IrRef value = option->key ? operand_of(converter, option->value, true) : NULL;
        if (!value)
            return false;
        VEC_PUSH(arena, *args, ir_tile_option(arena, option->key, value));
    }
    return !tvm_child_of(graph, node, "workspace", TVM_MAP)->count;
}

IrRef tvm_tile_primitive(Converter *converter, TvmNode *node) {
    static const char *const scopes[] = {"cluster", "cta", "wg", "warp", "thread"};
    const TvmGraph *graph = converter->graph;
    TvmNode *op = tvm_optional(graph, node, "op"), *scope = tvm_optional(graph, node, "scope");
    if (!tvm_is(op, TVM_OP) || !scope)
        return tvm_unknown(converter, node, IR_UNKNOWN_STMT);
    const char *name = tvm_unprefixed(tvm_text_of(converter, op));
    int64_t kind = tvm_int(graph, scope, "kind");
    IrVec args = {0};
    if (kind >= SCOPE_CLUSTER && kind <= SCOPE_THREAD)
        VEC_PUSH(converter->arena, args, ir_string(converter->arena, scopes[kind - SCOPE_CLUSTER]));
    if (!args.count || !ir_names_tile_primitive(name) || !add_operands(converter, node, &args)) {
        IrNode unknown = *tvm_unknown(converter, node, IR_UNKNOWN_STMT);
        unknown.unknown.reason = arena_format(converter->arena, "this call of %.80s", name);
        return ir_make(converter->arena, &unknown);
    }
    IrRef call = TVM_MAKE(converter, node, .kind = IR_CALL, .type = IR_VOID_TYPE,
                          .call = {IR_OP_UNMODELLED, name, ir_list_of(args)});
    return TVM_MAKE(converter, node, .kind = IR_EVALUATE, .operand = call);
}
