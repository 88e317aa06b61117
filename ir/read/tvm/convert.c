// What every part of the converter uses: the memo, lists, text, types and spans.
#include "ir/read/tvm/convert.h"

#include <string.h>

IrRef tvm_result(const Converter *converter, const TvmNode *node) {
    return node->function == converter->function ? node->result : NULL;
}

void tvm_set_result(const Converter *converter, TvmNode *node, IrRef result) {
    node->function = converter->function;
    node->result = result;
}

void tvm_spend(Converter *converter, const TvmNode *node, size_t work) {
    if (work > converter->work_left)
        tvm_fail(converter->graph, node, "shared nodes unfold past the limit for a file this size");
    converter->work_left -= work;
}

static _Noreturn void too_deep(const Converter *converter, const TvmNode *node) {
    tvm_fail(converter->graph, node, "nesting is deeper than the limit of %d", IR_MAX_DEPTH);
}

IrRef tvm_once(Converter *converter, TvmNode *node, TvmConvert convert) {
    IrRef result = tvm_result(converter, node);
    if (result)
        return result;
    if (node->is_active)
        tvm_fail(converter->graph, node, "a cycle of indices leads back to it");
    if (++converter->depth > IR_MAX_DEPTH)
        too_deep(converter, node);
    tvm_spend(converter, node, 1);
    const TvmNode *parent = converter->parent;
    converter->parent = node;
    node->is_active = true;
    result = convert(converter, node);
    node->is_active = false;
    converter->parent = parent;
    converter->depth--;
    // The function and the module come on top.
    if (result->depth > IR_MAX_DEPTH - 3)
        too_deep(converter, node);
    tvm_set_result(converter, node, result);
    return result;
}

void tvm_misplaced(const Converter *converter, const TvmNode *node, const char *expected) {
    tvm_fail(converter->graph, converter->parent,
             "it needs %s where it has node %u, which is %.80s", expected, node->index,
             node->key->key);
}

IrRef tvm_field(Converter *converter, const TvmNode *node, const char *name, TvmConvert convert) {
    return convert(converter, tvm_child(converter->graph, node, name));
}

IrRef tvm_optional_field(Converter *converter, const TvmNode *node, const char *name,
                         TvmConvert convert) {
    TvmNode *child = tvm_optional(converter->graph, node, name);
    return child ? convert(converter, child) : NULL;
}

IrList tvm_items(Converter *converter, const TvmNode *array, TvmConvert convert) {
    if (!array->count)
        return (IrList){0};
    tvm_spend(converter, array, array->count);
    IrRef *items = ARENA_ARRAY(converter->arena, IrRef, array->count);
    for (size_t i = 0; i < array->count; i++) {
        TvmNode *item = tvm_item(converter->graph, array, i);
        if (!item)
            tvm_fail(converter->graph, array, "item %zu is null", i);
        items[i] = convert(converter, item);
    }
    return (IrList){items, array->count};
}

IrList tvm_list(Converter *converter, const TvmNode *node, const char *name, TvmConvert convert) {
    return tvm_items(converter, tvm_child_of(converter->graph, node, name, TVM_ARRAY), convert);
}

const char *tvm_text_of(Converter *converter, TvmNode *node) {
    if (!node)
        return "";
    if (tvm_is(node, TVM_STRING_IMM)) {
        if (converter->has_inline_text)
            return tvm_text(converter, node, "value");
        node = tvm_child_of(converter->graph, node, "value", TVM_TEXT);
    }
    if (!tvm_is(node, TVM_TEXT) && !tvm_is(node, TVM_OP) && !tvm_is(node, TVM_UNKNOWN))
        tvm_misplaced(converter, node, "text");
    if (!node->cached) {
        const char *text = node->count ? tvm_inline_text(converter->graph, node, "value") : "";
        node->cached = arena_strdup(converter->arena, text);
    }
    return node->cached;
}

const char *tvm_text(Converter *converter, const TvmNode *node, const char *name) {
    if (converter->has_inline_text)
        return arena_strdup(converter->arena, tvm_inline_text(converter->graph, node, name));
    return tvm_text_of(converter, tvm_nullable(converter->graph, node, name));
}

// A name is written out at each use, in listings and in findings.
const char *tvm_name(Converter *converter, const TvmNode *node) {
    enum { LONGEST_NAME = 4096 };
    const char *name =
        tvm_text(converter, node, tvm_find(node, "name_hint") ? "name_hint" : "name");
    if (strnlen(name, LONGEST_NAME + 1) > LONGEST_NAME)
        tvm_fail(converter->graph, node, "its name is longer than the limit of %d bytes",
                 LONGEST_NAME);
    return *name ? name : "_";
}

int32_t tvm_bounded(Converter *converter, const TvmNode *node, const char *name, int32_t most) {
    int64_t value = tvm_int(converter->graph, node, name);
    if (value < 0 || value > most)
        tvm_fail(converter->graph, node, "the field \"%s\" is %lld, outside 0 to %d", name,
                 (long long)value, most);
    return (int32_t)value;
}

IrType tvm_dtype(Converter *converter, const TvmNode *node) {
    const char *text = tvm_inline_text(converter->graph, node, "dtype");
    IrType type;
    if (!ir_type_parse(text, &type))
        tvm_fail(converter->graph, node, "\"%.80s\" is not a known dtype", text);
    return converter->has_uint1 ? type : ir_type_uint1_as_bool(type);
}

IrType tvm_type(Converter *converter, TvmNode *type) {
    if (!type || tvm_is(type, TVM_NO_TYPE))
        return IR_VOID_TYPE;
    if (tvm_is(type, TVM_POINTER_TYPE) || tvm_is(type, TVM_BUFFER_TYPE) ||
        tvm_is(type, TVM_UNKNOWN))
        return IR_HANDLE_TYPE;
    if (!tvm_is(type, TVM_PRIM_TYPE))
        tvm_misplaced(converter, type, "a type");
    if (!type->cached) {
        IrType parsed = tvm_dtype(converter, type);
        type->cached = arena_copy(converter->scratch, &parsed, sizeof parsed);
    }
    return *(const IrType *)type->cached;
}

IrType tvm_expr_type(Converter *converter, const TvmNode *node) {
    if (tvm_find(node, "dtype"))
        return tvm_dtype(converter, node);
    if (!tvm_find(node, "ty"))
        tvm_fail(converter->graph, node, "its type is missing: there is no \"ty\" or \"dtype\"");
    return tvm_type(converter, tvm_nullable(converter->graph, node, "ty"));
}

static uint32_t position(Converter *converter, const TvmNode *span, const char *name) {
    int64_t value = tvm_int(converter->graph, span, name);
    return value < 0 || value > INT32_MAX ? 0 : (uint32_t)value;
}

// Of the spans from the call of a macro to the line in it, the last that is not in TVM's own
// library, such as its pipelines.
static TvmNode *last_of_author(Converter *converter, const TvmNode *spans) {
    TvmNode *span = NULL;
    tvm_spend(converter, spans, spans->count);
    for (size_t i = spans->count; i-- > 0;) {
        span = tvm_item(converter->graph, spans, i);
        if (!tvm_is(span, TVM_SPAN) || !tvm_optional(converter->graph, span, "source_name") ||
            !strstr(tvm_text(converter, span, "source_name"), "tvm/backend/"))
            break;
    }
    return span;
}

static const IrSpan *span_of(Converter *converter, const TvmNode *node) {
    const TvmGraph *graph = converter->graph;
    if (!tvm_optional(graph, node, "span"))
        return NULL;
    TvmNode *span = tvm_child_of(graph, node, "span", TVM_SPAN);
    if (tvm_find(span, "spans"))
        span = last_of_author(converter, tvm_child_of(graph, span, "spans", TVM_ARRAY));
    if (!tvm_is(span, TVM_SPAN) || !tvm_optional(graph, span, "source_name") ||
        !position(converter, span, "line"))
        return NULL;
    if (!span->cached) {
        IrSpan result = {tvm_text(converter, span, "source_name"),
                         position(converter, span, "line"), position(converter, span, "column"),
                         position(converter, span, "end_line"),
                         position(converter, span, "end_column")};
        span->cached = arena_copy(converter->arena, &result, sizeof result);
    }
    return span->cached;
}

static bool is_in_tilelang(const IrSpan *span) {
    static const char *const folders[] = {"tilelang/language/", "tilelang/cuda/",
                                          "tilelang/intrinsics/", "tilelang/tileop/"};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        if (strstr(span->file, folders[i]))
            return true;
    }
    return false;
}

// A macro of TileLang's own keeps no trace of its caller. The nearest line of the author's is the
// one after the statement before.
static const IrSpan *authors_span(Converter *converter, const IrSpan *span, IrKind kind) {
    const IrSpan *before = converter->last_statement;
    if (span && before && is_in_tilelang(span)) {
        IrSpan after = {before->file, before->line + 1, before->column};
        return arena_copy(converter->arena, &after, sizeof after);
    }
    if (span && (kind == IR_STORE || kind == IR_EVALUATE || kind == IR_BIND) &&
        !is_in_tilelang(span))
        converter->last_statement = span;
    return span;
}

IrRef tvm_make(Converter *converter, const TvmNode *source, IrNode *fields) {
    fields->span = authors_span(converter, span_of(converter, source), fields->kind);
    return ir_make(converter->arena, fields);
}
