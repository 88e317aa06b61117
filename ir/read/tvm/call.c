// Calls, and the constants, accesses and statements that some releases spell as calls.
#include "ir/read/tvm/convert.h"

#include "ir/intrinsics/intrinsics.h"

#include <string.h>

enum { CALL_CPP_EXTERN = 1, CALL_PURE_EXTERN, CALL_TENSOR, CALL_INTRINSIC, CALL_PURE_INTRINSIC };

const char *tvm_op_name(Converter *converter, const TvmNode *node) {
    if (!tvm_is(node, TVM_CALL))
        return "";
    if (tvm_find(node, "call_type"))
        return tvm_bounded(converter, node, "call_type", CALL_PURE_INTRINSIC) >= CALL_INTRINSIC
                   ? tvm_text(converter, node, "name")
                   : "";
    TvmNode *op = tvm_child(converter->graph, node, "op");
    return tvm_is(op, TVM_OP) ? tvm_unprefixed(tvm_text_of(converter, op)) : "";
}

static IrRef make_call(Converter *converter, const TvmNode *node, IrOp op, const char *name,
                       IrList args) {
    return TVM_MAKE(converter, node, .kind = IR_CALL, .type = tvm_expr_type(converter, node),
                    .call = {op, name ? name : ir_op_info(op)->name, args});
}

// Up to v0.6, a call that is no intrinsic.
static IrRef old_call(Converter *converter, const TvmNode *node, IrList args) {
    int32_t call_type = tvm_bounded(converter, node, "call_type", CALL_PURE_INTRINSIC);
    if (call_type == CALL_TENSOR) {
        IrType type = tvm_expr_type(converter, node);
        return TVM_MAKE(converter, node, .kind = IR_LOAD, .type = type,
                        .access = {tvm_accessed(converter, node, type, args.count), args});
    }
    IrVec all = {0};
    VEC_PUSH(converter->arena, all, ir_string(converter->arena, tvm_text(converter, node, "name")));
    IR_EACH (arg, args)
        VEC_PUSH(converter->arena, all, arg);
    IrOp op = call_type == CALL_PURE_EXTERN ? IR_OP_CALL_PURE_EXTERN : IR_OP_CALL_EXTERN;
    return make_call(converter, node, op, NULL, ir_list_of(all));
}

// The buffer that a call has as its first argument, or NULL.
static IrRef first_buffer(Converter *converter, const TvmNode *call) {
    const TvmNode *args = tvm_child_of(converter->graph, call, "args", TVM_ARRAY);
    TvmNode *first = args->count ? tvm_item(converter->graph, args, 0) : NULL;
    return first && tvm_is_buffer(converter, first) ? tvm_buffer(converter, first) : NULL;
}

// masked_load(buffer, indices..., mask) and masked_store(buffer, value, indices..., mask).
static IrRef masked_access(Converter *converter, const TvmNode *call, IrList args, IrKind kind) {
    size_t first_index = kind == IR_STORE ? 2 : 1;
    IrRef buffer = first_buffer(converter, call);
    if (!buffer || args.count <= first_index)
        return NULL;
    return TVM_MAKE(converter, call, .kind = kind,
                    .type = kind == IR_LOAD ? tvm_expr_type(converter, call) : IR_VOID_TYPE,
                    .access = {.buffer = buffer,
                               .indices = {args.items + first_index, args.count - first_index - 1},
                               .predicate = args.items[args.count - 1],
                               .value = kind == IR_STORE ? args.items[1] : NULL});
}

// NULL if the call is an ordinary one.
static IrRef call_in_disguise(Converter *converter, const TvmNode *node, const char *name,
                              IrList args) {
    int64_t low = 0, high = 0;
    if (strcmp(name, "buffer_data") == 0 && args.count == 1 && first_buffer(converter, node))
        return args.items[0];
    if (strcmp(name, "masked_load") == 0)
        return masked_access(converter, node, args, IR_LOAD);
    if (strcmp(name, "large_uint_imm") == 0 && args.count == 2 && ir_as_int(args.items[0], &low) &&
        ir_as_int(args.items[1], &high))
        return TVM_MAKE(converter, node, .kind = IR_INT_IMM, .type = tvm_expr_type(converter, node),
                        .int_value = (int64_t)((uint64_t)high << 32 | (uint32_t)low));
    return NULL;
}

// The IR has no attributes on a call, so those that change its meaning follow its operands: the
// options of TIRx's tensor maps, and TileLang's mark on what a pair of blocks does together.
static IrList with_attributes(Converter *converter, const TvmNode *node, IrList args) {
    static const char *const options[] = {"rank",         "interleave", "swizzle",
                                          "l2_promotion", "oob_fill",   "force_cu_dtype"};
    const TvmGraph *graph = converter->graph;
    Arena *arena = converter->arena;
    const TvmNode *attrs = tvm_optional(graph, node, "attrs");
    bool is_map = attrs && tvm_find(attrs, "descriptor_dtype");
    IrRef pair = tvm_find(node, "annotations")
                     ? ir_lookup(tvm_pairs(converter, node, "annotations"), "use_2cta")
                     : NULL;
    bool is_for_pair = pair && !ir_is_int(pair, 0);
    IrVec all = {0};
    for (size_t i = 0; (is_map || is_for_pair) && i < args.count; i++)
        VEC_PUSH(arena, all, args.items[i]);
    if (is_for_pair)
        VEC_PUSH(arena, all, ir_string(arena, "cta_group::2"));
    if (is_map)
        VEC_PUSH(arena, all,
                 ir_string(arena,
                           arena_strdup(arena, tvm_inline_text(graph, attrs, "descriptor_dtype"))));
    for (size_t i = 0; is_map && i < COUNT_OF(options); i++)
        VEC_PUSH(arena, all, ir_int(arena, IR_INT64, tvm_int(graph, attrs, options[i])));
    return all.count ? ir_list_of(all) : args;
}

// Those of a tile operation follow its operands too, each as a key and a value.
static IrList with_options(Converter *converter, const TvmNode *node, IrList args) {
    Arena *arena = converter->arena;
    IrList options =
        tvm_find(node, "annotations") ? tvm_pairs(converter, node, "annotations") : (IrList){0};
    IrVec all = {0};
    IR_EACH (operand, args)
        VEC_PUSH(arena, all, operand);
    IR_EACH (option, options) {
        IrRef value = option->pair.value;
        if (ir_is_tile_hint(option->pair.key))
            continue;
        VEC_PUSH(arena, all, ir_string(arena, option->pair.key));
        VEC_PUSH(arena, all, ir_is_expr(value) ? value : ir_string(arena, "..."));
    }
    return ir_list_of(all);
}

IrRef tvm_call(Converter *converter, TvmNode *node) {
    const char *name = tvm_op_name(converter, node);
    TvmNode *callee = tvm_optional(converter->graph, node, "op");
    if (callee && !*name && !tvm_is(callee, TVM_GLOBAL_VAR))
        return tvm_unknown(converter, node, IR_UNKNOWN_EXPR);
    IrList args = tvm_list(converter, node, "args", tvm_expr);
    if (tvm_is(callee, TVM_GLOBAL_VAR))
        return make_call(converter, node, IR_OP_FUNCTION, tvm_text(converter, callee, "name_hint"),
                         args);
    if (!*name)
        return old_call(converter, node, args);
    IrList operands =
        (ir_is_tile_operation(name) ? with_options : with_attributes)(converter, node, args);
    IrNode call =
        ir_spelled_call(name, tvm_expr_type(converter, node), operands, converter->rounds_to_even);
    IrRef other =
        call.call.op == IR_OP_UNMODELLED ? call_in_disguise(converter, node, name, args) : NULL;
    return other ? other : tvm_make(converter, node, &call);
}

IrRef tvm_evaluate(Converter *converter, TvmNode *node) {
    TvmNode *source = tvm_child(converter->graph, node, "value");
    IrRef value = tvm_expr(converter, source), statement = NULL;
    if (ir_is_call(value, IR_OP_UNMODELLED)) {
        const char *name = value->call.name;
        IrList args = value->call.args;
        if (strcmp(name, "ret") == 0 && args.count == 1)
            statement = TVM_MAKE(converter, node, .kind = IR_RETURN, .operand = args.items[0]);
        else if (strcmp(name, "thread_return") == 0 && !args.count)
            statement = TVM_MAKE(converter, node, .kind = IR_RETURN);
        else if ((strcmp(name, "break_loop") == 0 || strcmp(name, "tl.loop_break") == 0) &&
                 !args.count)
            statement = TVM_MAKE(converter, node, .kind = IR_BREAK);
        else if (strcmp(name, "continue_loop") == 0 && !args.count)
            statement = TVM_MAKE(converter, node, .kind = IR_CONTINUE);
        else if (strcmp(name, "masked_store") == 0)
            statement = masked_access(converter, source, args, IR_STORE);
    }
    return statement ? statement : TVM_MAKE(converter, node, .kind = IR_EVALUATE, .operand = value);
}
