// The first line of each statement, and declarations.
#include "ir/print/printer.h"
#include "ir/query.h"

#include <string.h>

// Calls the pointer after the buffer that defines it. False if it has a name already.
static bool name_data(Printer *printer, IrRef buffer) {
    if (printer->brief)
        return true;
    if (map_get(&printer->names, buffer->buffer.data))
        return false;
    map_put(printer->arena, &printer->names, buffer->buffer.data,
            arena_format(printer->arena, "%s.data", printed_name(printer, buffer)));
    return true;
}

void print_buffer_details(Printer *printer, IrRef buffer, bool owns_data) {
    IrRef data = buffer->buffer.data, offset = buffer->buffer.elem_offset;
    print(printer, "%u, %t", buffer->buffer.shape, buffer->type);
    if (!owns_data || !name_data(printer, buffer))
        print(printer, ", data=%n", data);
    if (buffer->buffer.strides.count)
        print(printer, ", strides=%u", buffer->buffer.strides);
    if (offset && !ir_is_int(offset, 0))
        print(printer, ", elem_offset=%n", offset);
    if (data->var.scope && *data->var.scope && strcmp(data->var.scope, "global") != 0)
        print(printer, ", scope=%q", data->var.scope);
    if (buffer->buffer.arrangement)
        print(printer, ", layout=%n", buffer->buffer.arrangement);
    else if (buffer->buffer.layout == IR_LAYOUT_UNMODELLED)
        print(printer, ", layout=?");
    if (buffer->buffer.offset_factor > 1)
        print(printer, ", offset_factor=%d", (int64_t)buffer->buffer.offset_factor);
}

static void print_annotations(Printer *printer, IrList annotations) {
    if (annotations.count)
        print(printer, ", annotations={%l}", annotations);
}

static void print_alloc(Printer *printer, IrRef node) {
    bool allocates = node->kind == IR_ALLOC;
    print(printer, "%n = T.%s_buffer(", node->alloc.buffer, allocates ? "alloc" : "decl");
    print_buffer_details(printer, node->alloc.buffer, allocates);
    if (node->alloc.condition)
        print(printer, ", condition=%n", node->alloc.condition);
    if (node->alloc.contents.count)
        print(printer, ", contents=[%l]", node->alloc.contents);
    print_annotations(printer, node->alloc.annotations);
    print(printer, ")");
}

static void print_store(Printer *printer, IrRef node) {
    IrRef buffer = node->access.buffer;
    IrList indices = node->access.indices;
    size_t start = printer->out.length;
    if (node->access.predicate) {
        print(printer, "%n.vstore([%l], %n, predicate=%n)", buffer, indices, node->access.value,
              node->access.predicate);
        return;
    }
    print(printer, indices.count ? "%n[%l]" : "%n[()]", buffer, indices);
    print_found(printer, node, start);
    print(printer, " = %n", node->access.value);
}

static void print_loop(Printer *printer, IrRef node) {
    static const char *const iterators[] = {"range",    "T.parallel",       "T.vectorized",
                                            "T.unroll", "T.thread_binding", "T.launch_thread"};
    bool annotated_range = node->loop.kind == IR_LOOP_SERIAL && node->loop.annotations.count;
    print(printer, "for %n in %s(", node->loop.var,
          annotated_range ? "T.serial" : iterators[node->loop.kind]);
    bool steps = node->loop.step && !ir_is_int(node->loop.step, 1);
    if (steps || !ir_is_int(node->loop.min, 0))
        print(printer, "%n, ", node->loop.min);
    print_end_of_range(printer, node->loop.min, node->loop.extent);
    if (steps)
        print(printer, ", %n", node->loop.step);
    if (node->loop.thread)
        print(printer, ", thread=%q", node->loop.thread);
    print_annotations(printer, node->loop.annotations);
    print(printer, "):");
}

static void print_attr(Printer *printer, IrRef node) {
    print(printer, node->attr.node ? "with T.attr(%n" : "with T.attr(None", node->attr.node);
    print(printer, ", %q, %n):", node->attr.key, node->attr.value);
}

static void print_unknown(Printer *printer, IrRef node) {
    if (node->unknown.defines.count)
        print(printer, "%l = ", node->unknown.defines);
    print(printer, node->unknown.uses.count ? "T.unknown(%q, %l)" : "T.unknown(%q)",
          node->unknown.reason, node->unknown.uses);
}

static void print_signature(Printer *printer, IrRef function) {
    IrList params = function->function.params;
    print(printer, "def %s(", function->function.name);
    for (size_t i = 0; i < params.count && !print_is_full(printer); i++) {
        IrRef param = params.items[i];
        print(printer, i ? ", %n: T." : "%n: T.", param);
        if (param->kind == IR_BUFFER) {
            print(printer, "Buffer(");
            print_buffer_details(printer, param, true);
            print(printer, ")");
        } else {
            print(printer, "%s", ir_type_name(param->type).text);
        }
    }
    print(printer,
          function->type.code == IR_VOID ? "):" : ") -> T.%s:", ir_type_name(function->type).text);
}

static void print_match(Printer *printer, IrRef node) {
    print(printer, "%n = T.match_buffer(%n, ", node->match.buffer, node->match.source);
    print_buffer_details(printer, node->match.buffer, true);
    print(printer, ")");
}

void print_head(Printer *printer, IrRef node) {
    switch (node->kind) {
    case IR_SEQ:
        print(printer, node->items.count ? "%n" : "pass",
              node->items.count ? node->items.items[0] : NULL);
        break;
    case IR_BIND:
        print(printer, "%n: T.%s = %n", node->let.var, ir_type_name(node->let.var->type).text,
              node->let.value);
        break;
    case IR_ALLOC:
    case IR_DECL: print_alloc(printer, node); break;
    case IR_MATCH: print_match(printer, node); break;
    case IR_FREE: print(printer, "T.free(%n)", node->operand); break;
    case IR_STORE: print_store(printer, node); break;
    case IR_EVALUATE:
        print(printer, node->operand->kind == IR_CALL ? "%n" : "T.evaluate(%n)", node->operand);
        break;
    case IR_ASSERT:
        print(printer, "assert %n, %q", node->assertion.condition, node->assertion.message);
        break;
    case IR_IF: print(printer, "if %n:", node->branch.condition); break;
    case IR_FOR: print_loop(printer, node); break;
    case IR_WHILE: print(printer, "while %n:", node->repeat.condition); break;
    case IR_BREAK: print(printer, "break"); break;
    case IR_CONTINUE: print(printer, "continue"); break;
    case IR_RETURN: print(printer, node->operand ? "return %n" : "return", node->operand); break;
    case IR_ATTR: print_attr(printer, node); break;
    case IR_BLOCK: print(printer, "with T.block(%q):", node->block.name); break;
    case IR_FUNCTION: print_signature(printer, node); break;
    case IR_MODULE: print(printer, "class Module:"); break;
    default: print_unknown(printer, node);
    }
}
