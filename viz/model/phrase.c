#include "viz/model/phrase.h"

#include "ir/layout.h"
#include "ir/make.h"
#include "ir/print.h"
#include "ir/query.h"
#include "ir/support/text.h"

#include <inttypes.h>
#include <string.h>

enum { LABEL_CHARACTERS = 320, TOOLTIP_CHARACTERS = 2400, EXTENT_CHARACTERS = 100 };

const char *phrase_code(Arena *arena, IrRef node) {
    return ir_brief(arena, node, LABEL_CHARACTERS);
}

const char *phrase_fully(Arena *arena, IrRef node) {
    return ir_brief(arena, node, TOOLTIP_CHARACTERS);
}

const char *phrase_tooltip(Arena *arena, IrRef node, IrRef statement) {
    const char *code = phrase_fully(arena, node);
    const IrSpan *span = node->span || !statement ? node->span : statement->span;
    if (!span || !span->file)
        return code;
    return arena_format(arena, "%s:%" PRIu32 "\n%s", span->file, span->line, code);
}

const char *phrase_access(Arena *arena, IrRef node) {
    if (node->kind != IR_STORE)
        return arena_format(arena, "%s%s", node->kind == IR_LOAD ? "reads " : "",
                            phrase_code(arena, node));
    IrRef target = ir_load(arena, node->access.buffer, node->access.indices);
    return arena_format(arena, "writes %s", phrase_code(arena, target));
}

static const char *extent(Arena *arena, IrRef node) {
    int64_t value;
    return ir_as_int(node, &value) ? arena_format(arena, "%" PRId64, value)
                                   : ir_brief(arena, node, EXTENT_CHARACTERS);
}

const char *phrase_shape(Arena *arena, IrRef buffer) {
    Text text = {.arena = arena};
    text_format(&text, "%s[", ir_type_name(buffer->type).text);
    for (size_t i = 0; i < ir_named_shape(buffer).count; i++)
        text_format(&text, "%s%s", i ? ", " : "", extent(arena, buffer->buffer.shape.items[i]));
    text_add(&text, "]");
    return text_string(&text);
}

const char *phrase_bytes(Arena *arena, IrRef buffer) {
    Text text = {.arena = arena};
    int64_t bits = (int64_t)ir_type_storage_bits(buffer->type) * buffer->type.lanes;
    IrList factors = ir_named_shape(buffer);
    IrRef padded[2];
    if (factors.count && buffer->buffer.strides.count == factors.count) {
        padded[0] = factors.items[0];
        padded[1] = buffer->buffer.strides.items[0];
        factors = (IrList){padded, 2};
    }
    IR_EACH (factor, factors) {
        int64_t value, product;
        if (factor->kind == IR_ANY)
            return "size not stated";
        if (ir_as_int(factor, &value) && !__builtin_mul_overflow(bits, value, &product))
            bits = product;
        else
            text_format(&text, factor->kind == IR_BINARY ? "(%s) × " : "%s × ",
                        extent(arena, factor));
    }
    if (buffer->type.scalable)
        text_add(&text, "vscale × ");
    if (text.length && bits % 8)
        text_format(&text, "%" PRId64 " bits", bits);
    else
        text_format(&text, "%" PRId64 " byte%s", bits / 8 + (bits % 8 > 0), bits == 8 ? "" : "s");
    return text_string(&text);
}

static const char *phrase_range(Arena *arena, IrRef loop) {
    const char *first = extent(arena, loop->loop.min), *end = extent(arena, loop->loop.extent);
    bool steps = loop->loop.step && !ir_is_int(loop->loop.step, 1);
    int64_t min, count, sum;
    if (ir_as_int(loop->loop.min, &min) && ir_as_int(loop->loop.extent, &count) &&
        !__builtin_add_overflow(min, count, &sum))
        end = arena_format(arena, "%" PRId64, sum);
    else if (!ir_is_int(loop->loop.min, 0))
        end = arena_format(arena, "%s + (%s)", first, end);
    if (steps)
        return arena_format(arena, "%s, %s, %s", first, end, extent(arena, loop->loop.step));
    return ir_is_int(loop->loop.min, 0) ? end : arena_format(arena, "%s, %s", first, end);
}

const char *phrase_loop(Arena *arena, IrRef loop) {
    static const char *const kinds[] = {"for", "parallel for", "vectorized for", "unrolled for"};
    const char *name = ir_name(loop->loop.var), *range = phrase_range(arena, loop);
    if (loop->loop.kind < COUNT_OF(kinds))
        return arena_format(arena, "%s %s in range(%s)", kinds[loop->loop.kind], name, range);
    const char *tag = loop->loop.thread ? loop->loop.thread : "thread";
    if (strcmp(tag, name) == 0)
        return arena_format(arena, "%s in range(%s)", tag, range);
    return arena_format(arena, "%s: %s in range(%s)", tag, name, range);
}

const char *phrase_role(IrRef function) {
    return ir_is_device_kernel(function) ? "kernel" : "function";
}

const char *phrase_values(Arena *arena, NamedValues values) {
    Text text = {.arena = arena};
    VEC_EACH (value, values)
        text_format(&text, "%s%s = %" PRId64, text.length ? ", " : "", value->name, value->value);
    return text_string(&text);
}

const char *phrase_count(Arena *arena, size_t count, const char *noun) {
    return arena_format(arena, "%zu %s%s", count, noun, count == 1 ? "" : "s");
}

const char *phrase_scope(IrRef storage) {
    const char *name = (storage->kind == IR_BUFFER ? storage->buffer.data : storage)->var.scope;
    return name && *name ? name : "global";
}
