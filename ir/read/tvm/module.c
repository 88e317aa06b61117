// The root of a dump: a module, a function of any age, a list of them, or a bare statement.
#include "ir/read/tvm/convert.h"
#include "ir/read/tvm/tvm.h"

#include <stdlib.h>
#include <string.h>

// How large sharing may make the IR, in nodes and list items.
enum { LEAST_WORK = 1 << 20, BYTES_PER_WORK = 16 };

static void begin_function(Converter *converter, const TvmNode *node, const TvmNode *body) {
    converter->function++;
    converter->parent = node;
    converter->body = body;
    converter->writes_barriers = converter->is_dispatched = converter->may_be_bare = false;
    converter->views = converter->parameters = (Map){0};
}

static void note_buffers(Converter *converter, const TvmNode *function, const char *name,
                         Map *buffers) {
    if (!tvm_find(function, name))
        return;
    TvmEntries entries =
        tvm_entries(converter, tvm_child_of(converter->graph, function, name, TVM_MAP));
    VEC_EACH (entry, entries) {
        if (entry->key_node)
            map_put(converter->scratch, buffers, entry->key_node, entry->value);
    }
}

static void add_params(Converter *converter, const TvmNode *function, const char *name,
                       IrVec *params) {
    Map buffers = {0};
    note_buffers(converter, function, "buffer_map", &buffers);
    note_buffers(converter, function, "preflattened_buffer_map", &buffers);
    const TvmNode *list = tvm_child_of(converter->graph, function, name, TVM_ARRAY);
    tvm_spend(converter, list, list->count);
    for (size_t i = 0; i < list->count; i++) {
        TvmNode *handle = tvm_item(converter->graph, list, i);
        if (!handle)
            tvm_fail(converter->graph, list, "item %zu is null", i);
        TvmNode *buffer = tvm_is_buffer(converter, handle) ? handle : map_get(&buffers, handle);
        IrRef param = buffer ? tvm_buffer(converter, buffer) : tvm_var(converter, handle);
        if (buffer && buffer != handle && tvm_is(handle, TVM_VAR))
            tvm_set_result(converter, handle, param->buffer.data);
        map_add(converter->scratch, &converter->parameters, param);
        VEC_PUSH(converter->arena, *params, param);
    }
}

static IrList lowered_attrs(Converter *converter, const TvmNode *node) {
    enum { DEVICE_FUNC = 2, PACKED_CALL = 1, DEVICE_KERNEL = 2 };
    Arena *arena = converter->arena;
    IrVec attrs = {0};
    int64_t convention = tvm_int(converter->graph, node, "func_type") == DEVICE_FUNC ? DEVICE_KERNEL
                         : tvm_int(converter->graph, node, "is_packed_func")         ? PACKED_CALL
                                                                                     : 0;
    if (convention)
        VEC_PUSH(arena, attrs, ir_pair(arena, "calling_conv", ir_int(arena, IR_INT32, convention)));
    if (tvm_int(converter->graph, node, "is_restricted"))
        VEC_PUSH(arena, attrs, ir_pair(arena, "noalias", ir_int(arena, IR_BOOL_TYPE, 1)));
    return ir_list_of(attrs);
}

// `name` may be NULL.
static IrRef convert_function(Converter *converter, const TvmNode *node, const char *name) {
    TvmNode *body = tvm_child(converter->graph, node, "body");
    begin_function(converter, node, body);
    IrNode fields = {.kind = IR_FUNCTION};
    IrVec params = {0};
    if (tvm_is(node, TVM_PRIM_FUNC)) {
        add_params(converter, node, "params", &params);
        fields.function.attrs = tvm_pairs(converter, node, "attrs");
        converter->may_be_bare = !ir_lookup(fields.function.attrs, "s_tir");
        fields.type = tvm_type(converter, tvm_optional(converter->graph, node, "ret_type"));
        IrRef symbol = ir_lookup(fields.function.attrs, "global_symbol");
        if (!name && symbol && symbol->kind == IR_STRING)
            name = symbol->string;
    } else {
        bool is_lowered = tvm_is(node, TVM_LOWERED_FUNC);
        add_params(converter, node, is_lowered ? "args" : "inputs", &params);
        if (is_lowered)
            fields.function.attrs = lowered_attrs(converter, node);
        else
            add_params(converter, node, "outputs", &params);
        name = arena_strdup(converter->arena, tvm_inline_text(converter->graph, node, "name"));
    }
    fields.function.name = name ? name : "main";
    fields.function.params = ir_list_of(params);
    fields.function.body = tvm_starts_with_scope_id(converter, body)
                               ? tvm_device_body(converter, node)
                               : tvm_stmt(converter, body);
    if ((converter->writes_barriers || converter->is_dispatched) && !ir_writes_barriers(&fields))
        fields.function.attrs = ir_with_written_barriers(converter->arena, fields.function.attrs);
    return tvm_make(converter, node, &fields);
}

static bool is_function(const TvmNode *node) {
    return tvm_is(node, TVM_PRIM_FUNC) || tvm_is(node, TVM_LOWERED_FUNC) ||
           tvm_is(node, TVM_HYBRID_OP);
}

static IrRef convert_bare_statement(Converter *converter, TvmNode *node) {
    begin_function(converter, node, node);
    IrRef body = tvm_stmt(converter, node);
    return IR_MAKE(
        converter->arena, .kind = IR_FUNCTION, .span = body->span,
        .function = {.name = "main", .params = tvm_free_variables(converter, body), .body = body});
}

// The candidates for functions, each with its name if the root gives it one.
static TvmEntries root_entries(Converter *converter, TvmNode *root) {
    const TvmGraph *graph = converter->graph;
    TvmEntries entries = {0};
    if (tvm_is(root, TVM_MODULE)) {
        entries = tvm_entries(converter, tvm_child_of(graph, root, "functions", TVM_MAP));
        VEC_EACH (entry, entries) {
            if (!tvm_is(entry->key_node, TVM_GLOBAL_VAR))
                tvm_fail(graph, root, "a key of \"functions\" is no GlobalVar");
            entry->key = tvm_text(converter, entry->key_node, "name_hint");
        }
    } else if (tvm_is(root, TVM_ARRAY)) {
        for (size_t i = 0; i < root->count; i++)
            VEC_PUSH(converter->scratch, entries, (TvmEntry){.value = tvm_item(graph, root, i)});
    } else {
        VEC_PUSH(converter->scratch, entries, (TvmEntry){.value = root});
    }
    return entries;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(ir_name(*(const IrRef *)a), ir_name(*(const IrRef *)b));
}

IrRef tvm_read(Reading *reading, const char *bytes, size_t size) {
    TvmGraph graph = {.reading = reading};
    tvm_parse(&graph, bytes, size);
    Converter converter = {.graph = &graph,
                           .arena = reading->arena,
                           .scratch = reading->scratch,
                           .work_left = LEAST_WORK + size / BYTES_PER_WORK};
    tvm_survey(&converter);
    TvmNode *root = graph.root;
    converter.parent = root;
    IrVec functions = {0};
    int32_t skipped = 0;
    TvmEntries entries = root_entries(&converter, root);
    VEC_EACH (entry, entries) {
        if (is_function(entry->value))
            VEC_PUSH(reading->arena, functions,
                     convert_function(&converter, entry->value, entry->key));
        else if (root->key->class >= TVM_SEQ && root->key->class <= TVM_PREFETCH)
            VEC_PUSH(reading->arena, functions, convert_bare_statement(&converter, root));
        else
            skipped++;
    }
    if (!functions.count)
        reading_stop(reading, IR_READ_FOREIGN,
                     "holds no TIR: there is no TIR function in its root, node %u (%.80s)",
                     root->index, root->key->key);
    qsort((void *)functions.items, functions.count, sizeof *functions.items, compare_names);
    return IR_MAKE(reading->arena, .kind = IR_MODULE, .module = {ir_list_of(functions), skipped});
}
