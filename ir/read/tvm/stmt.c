// Statements that define nothing for the ones after them.
#include "ir/read/tvm/convert.h"

#include <string.h>

static IrRef convert_store(Converter *converter, const TvmNode *node) {
    IrNode store = {.kind = IR_STORE};
    IrRef value = store.access.value = tvm_field(converter, node, "value", tvm_expr);
    if (tvm_is(node, TVM_STORE)) {
        store.access.buffer = tvm_flat_view(converter, node, value->type);
        store.access.indices =
            IR_LIST(converter->arena, tvm_field(converter, node, "index", tvm_expr));
    } else {
        const char *field = tvm_find(node, "args") ? "args" : "indices";
        store.access.indices = tvm_list(converter, node, field, tvm_expr);
        store.access.buffer =
            tvm_accessed(converter, node, value->type, store.access.indices.count);
    }
    store.access.predicate = tvm_condition(converter, node, "predicate");
    return tvm_make(converter, node, &store);
}

static const char *thread_tag(Converter *converter, const TvmNode *node, const char *field) {
    const TvmNode *axis = tvm_child_of(converter->graph, node, field, TVM_ITER_VAR);
    const char *tag = tvm_text(converter, axis, "thread_tag");
    return *tag ? tag : NULL;
}

static IrRef convert_for(Converter *converter, const TvmNode *node) {
    IrNode fields = {.kind = IR_FOR};
    const char *kind = tvm_find(node, "for_type") ? "for_type" : "kind";
    fields.loop.kind = (IrLoopKind)tvm_bounded(converter, node, kind, IR_LOOP_THREAD);
    fields.loop.min = tvm_field(converter, node, "min", tvm_expr);
    fields.loop.extent = tvm_field(converter, node, "extent", tvm_expr);
    fields.loop.step = tvm_optional_field(converter, node, "step", tvm_expr);
    fields.loop.var = tvm_field(converter, node, "loop_var", tvm_var);
    if (tvm_optional(converter->graph, node, "thread_binding"))
        fields.loop.thread = thread_tag(converter, node, "thread_binding");
    converter->may_be_bare &= !fields.loop.thread;
    fields.loop.annotations = tvm_pairs(converter, node, "annotations");
    fields.loop.body = tvm_field(converter, node, "body", tvm_stmt);
    return tvm_make(converter, node, &fields);
}

static IrRef convert_launch(Converter *converter, const TvmNode *node) {
    IrNode fields = {.kind = IR_FOR, .loop.kind = IR_LOOP_LAUNCH};
    converter->may_be_bare = false;
    fields.loop.thread = thread_tag(converter, node, "node");
    if (tvm_is_attribute(converter, node, "virtual_thread") && !fields.loop.thread)
        fields.loop.thread = "vthread";
    fields.loop.extent = tvm_field(converter, node, "value", tvm_expr);
    fields.loop.var =
        tvm_field(converter, tvm_child(converter->graph, node, "node"), "var", tvm_var);
    fields.loop.min = ir_int(converter->arena, fields.loop.var->type, 0);
    fields.loop.body = tvm_field(converter, node, "body", tvm_stmt);
    return tvm_make(converter, node, &fields);
}

static IrRef convert_attribute(Converter *converter, const TvmNode *node) {
    bool launches = tvm_is_attribute(converter, node, "thread_extent") ||
                    tvm_is_attribute(converter, node, "virtual_thread");
    // A script can put a plain variable there, which names no thread.
    if (launches && !tvm_is(tvm_child(converter->graph, node, "node"), TVM_VAR))
        return convert_launch(converter, node);
    IrNode fields = {.kind = IR_ATTR};
    fields.attr.key = tvm_text(converter, node, "attr_key");
    fields.attr.node = tvm_optional_field(converter, node, "node", tvm_value);
    fields.attr.value = tvm_field(converter, node, "value", tvm_expr);
    fields.attr.body = tvm_is_attribute(converter, node, "tirx.device_entry")
                           ? tvm_device_body(converter, node)
                           : tvm_field(converter, node, "body", tvm_stmt);
    return tvm_make(converter, node, &fields);
}

static IrRef convert_if(Converter *converter, const TvmNode *node) {
    IrNode fields = {.kind = IR_IF};
    fields.branch.condition = tvm_field(converter, node, "condition", tvm_expr);
    fields.branch.then = tvm_field(converter, node, "then_case", tvm_stmt);
    TvmNode *otherwise = tvm_nullable(converter->graph, node, "else_case");
    fields.branch.otherwise = otherwise ? tvm_stmt(converter, otherwise) : NULL;
    return tvm_make(converter, node, &fields);
}

static IrRef convert_while(Converter *converter, const TvmNode *node) {
    IrRef condition = tvm_field(converter, node, "condition", tvm_expr);
    return TVM_MAKE(converter, node, .kind = IR_WHILE,
                    .repeat = {condition, tvm_field(converter, node, "body", tvm_stmt)});
}

static IrRef convert_match(Converter *converter, TvmNode *node) {
    if (!tvm_is(node, TVM_MATCH))
        tvm_misplaced(converter, node, "a match of a buffer");
    IrRef source = tvm_field(converter, node, "source", tvm_region);
    IrRef buffer = tvm_field(converter, node, "buffer", tvm_buffer);
    return IR_MAKE(converter->arena, .kind = IR_MATCH, .span = buffer->span,
                   .match = {buffer, source});
}

static IrList bound_axes(Converter *converter, const TvmNode *realize, const TvmNode *block) {
    IrList values = tvm_list(converter, realize, "iter_values", tvm_expr);
    IrList axes = tvm_list(converter, block, "iter_vars", tvm_axis);
    if (values.count != axes.count)
        tvm_fail(converter->graph, realize, "it has %zu values for the %zu axes of its block",
                 values.count, axes.count);
    IrRef *bound = ARENA_ARRAY(converter->arena, IrRef, axes.count);
    for (size_t i = 0; i < axes.count; i++) {
        IrNode axis = *axes.items[i];
        axis.axis.value = values.items[i];
        axis.span = axis.span ? axis.span : values.items[i]->span;
        bound[i] = ir_make(converter->arena, &axis);
    }
    return (IrList){bound, axes.count};
}

static void note_inference(const Converter *converter, const TvmNode *realize, IrNode *fields) {
    enum { DETECT_READS = 1, DETECT_WRITES = 2 };
    bool declares = fields->block.reads.count || fields->block.writes.count;
    bool is_root = !fields->block.axes.count && !declares &&
                   (realize == converter->body || strcmp(fields->block.name, "root") == 0);
    // TVM's parser leaves this on a block whose regions it has yet to work out.
    int64_t detect = 0;
    ir_as_int(ir_lookup(fields->block.annotations, "script_parsing_detect_access"), &detect);
    fields->block.infers_reads = is_root || (detect & DETECT_READS);
    fields->block.infers_writes = is_root || (detect & DETECT_WRITES);
}

static IrRef convert_block(Converter *converter, const TvmNode *realize) {
    const TvmNode *block = tvm_child_of(converter->graph, realize, "block", TVM_BLOCK);
    IrNode fields = {.kind = IR_BLOCK};
    fields.block.name = tvm_text(converter, block, "name_hint");
    fields.block.predicate = tvm_condition(converter, realize, "predicate");
    fields.block.axes = bound_axes(converter, realize, block);
    fields.block.reads = tvm_list(converter, block, "reads", tvm_region);
    fields.block.writes = tvm_list(converter, block, "writes", tvm_region);
    fields.block.buffers = tvm_list(converter, block, "alloc_buffers", tvm_buffer);
    fields.block.matches = tvm_list(converter, block, "match_buffers", convert_match);
    fields.block.annotations = tvm_pairs(converter, block, "annotations");
    note_inference(converter, realize, &fields);
    fields.block.init = tvm_optional_field(converter, block, "init", tvm_stmt);
    fields.block.body = tvm_field(converter, block, "body", tvm_stmt);
    return tvm_make(converter, tvm_optional(converter->graph, realize, "span") ? realize : block,
                    &fields);
}

static IrRef convert_realize(Converter *converter, const TvmNode *node) {
    IrList bounds = tvm_list(converter, node, "bounds", tvm_range);
    IrType type = tvm_find(node, "dtype") ? tvm_dtype(converter, node) : IR_VOID_TYPE;
    IrRef buffer = tvm_accessed(converter, node, type, bounds.count);
    IrRef condition = tvm_condition(converter, node, "condition");
    size_t work_before = converter->work_left;
    IrRef body = tvm_field(converter, node, "body", tvm_stmt);
    if (map_get(&converter->parameters, buffer))
        return body;
    tvm_spend(converter, node, (work_before - converter->work_left) / 64); // it rewrites the body
    return ir_realize(converter->arena, buffer, bounds, condition, body);
}

IrRef tvm_plain_stmt(Converter *converter, TvmNode *node) {
    switch (node->key->class) {
    case TVM_STORE:
    case TVM_BUFFER_STORE: return convert_store(converter, node);
    case TVM_FOR: return convert_for(converter, node);
    case TVM_ATTR: return convert_attribute(converter, node);
    case TVM_IF: return convert_if(converter, node);
    case TVM_WHILE: return convert_while(converter, node);
    case TVM_BLOCK_REALIZE: return convert_block(converter, node);
    case TVM_REALIZE: return convert_realize(converter, node);
    case TVM_EVALUATE: return tvm_evaluate(converter, node);
    case TVM_SCOPE_ID: return tvm_scope_id(converter, node);
    case TVM_TILE_CALL: return tvm_tile_primitive(converter, node);
    case TVM_PREFETCH: return ir_seq(converter->arena, (IrList){0});
    case TVM_BREAK: return TVM_MAKE(converter, node, .kind = IR_BREAK);
    case TVM_CONTINUE: return TVM_MAKE(converter, node, .kind = IR_CONTINUE);
    case TVM_RETURN:
        return TVM_MAKE(converter, node, .kind = IR_RETURN,
                        .operand = tvm_optional_field(converter, node, "value", tvm_expr));
    case TVM_FREE:
        return TVM_MAKE(converter, node, .kind = IR_FREE,
                        .operand = tvm_field(converter, node, "buffer_var", tvm_var));
    default: return tvm_unknown(converter, node, IR_UNKNOWN_STMT);
    }
}
