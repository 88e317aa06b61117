// Expressions and parts, each on one line.
#include "ir/intrinsics/intrinsics.h"
#include "ir/intrinsics/tirx/operands.h"
#include "ir/print/printer.h"
#include "ir/query.h"
#include "ir/schema.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void print_escaped(Printer *printer, const char *text, bool quoted) {
    for (const char *at = text; *at && !print_is_full(printer); at++) {
        unsigned char byte = (unsigned char)*at;
        if (byte < ' ' || byte == 0x7f)
            text_format(&printer->out, "\\x%02x", byte);
        else if (quoted && (byte == '"' || byte == '\\'))
            text_format(&printer->out, "\\%c", byte);
        else
            text_add_bytes(&printer->out, at, 1);
    }
}

static void print_quoted(Printer *printer, const char *text) {
    text_add(&printer->out, "\"");
    print_escaped(printer, text, true);
    text_add(&printer->out, "\"");
}

static void print_list(Printer *printer, IrList list) {
    for (size_t i = 0; i < list.count && !print_is_full(printer); i++)
        print(printer, i ? ", %n" : "%n", list.items[i]);
}

static void print_tuple(Printer *printer, IrList list) {
    print(printer, list.count == 1 ? "(%l,)" : "(%l)", list);
}

void print(Printer *printer, const char *format, ...) {
    va_list holes;
    va_start(holes, format);
    for (const char *at = format; *at && !print_is_full(printer); at++) {
        if (*at != '%') {
            text_add_bytes(&printer->out, at, 1);
            continue;
        }
        switch (*++at) {
        case 'n':
        case 'p':
            print_node(printer, va_arg(holes, IrRef), *at == 'p' ? BINDS_PRODUCT : BINDS_ANY);
            break;
        case 'l': print_list(printer, va_arg(holes, IrList)); break;
        case 'u': print_tuple(printer, va_arg(holes, IrList)); break;
        case 's': print_escaped(printer, va_arg(holes, const char *), false); break;
        case 'q': print_quoted(printer, va_arg(holes, const char *)); break;
        case 't': print_quoted(printer, ir_type_name(va_arg(holes, IrType)).text); break;
        default: text_format(&printer->out, "%" PRId64, va_arg(holes, int64_t));
        }
    }
    va_end(holes);
}

static void print_int(Printer *printer, IrRef node) {
    if (node->type.code == IR_BOOL && (uint64_t)node->int_value <= 1)
        print(printer, node->int_value ? "True" : "False");
    else if (node->type.code == IR_UINT && node->type.bits == 64)
        text_format(&printer->out, "%" PRIu64, (uint64_t)node->int_value);
    else
        print(printer, "%d", node->int_value);
}

// With the fewest digits that give the same value of the type. Only float32 goes without its type.
static void print_float(Printer *printer, IrRef node) {
    double value = node->float_value;
    char digits[40];
    for (int precision = 6; precision <= 17; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, value);
        double parsed = strtod(digits, NULL);
        if (node->type.bits <= 32 ? (float)parsed == (float)value : parsed == value)
            break;
    }
    const char *point = strpbrk(digits, ".e") ? "" : ".0";
    if (!isfinite(value))
        print(printer, "T.%s(%q)", ir_type_name(node->type).text, digits);
    else if (ir_type_equal(node->type, IR_FLOAT32))
        print(printer, "%s%s", digits, point);
    else
        print(printer, "T.%s(%s%s)", ir_type_name(node->type).text, digits, point);
}

static Binding binding_of(IrRef node) {
    if (node->kind != IR_BINARY)
        return node->kind == IR_NOT ? BINDS_NOT : BINDS_ATOM;
    switch (node->binary.op) {
    case IR_OP_OR: return BINDS_OR;
    case IR_OP_AND: return BINDS_AND;
    case IR_OP_ADD:
    case IR_OP_SUB: return BINDS_SUM;
    case IR_OP_MUL:
    case IR_OP_FLOORDIV:
    case IR_OP_FLOORMOD: return BINDS_PRODUCT;
    case IR_OP_DIV: return ir_type_is_integer(node->type) ? BINDS_ATOM : BINDS_PRODUCT;
    case IR_OP_MOD:
    case IR_OP_MIN:
    case IR_OP_MAX: return BINDS_ATOM;
    default: return BINDS_COMPARISON;
    }
}

static void print_binary(Printer *printer, IrRef node) {
    const char *name = ir_op_info(node->binary.op)->name;
    Binding binding = binding_of(node);
    if (binding == BINDS_ATOM) {
        print(printer, "T.%s(%n, %n)", node->binary.op == IR_OP_DIV ? "truncdiv" : name,
              node->binary.a, node->binary.b);
        return;
    }
    // Python would chain `a < b == c`.
    print_node(printer, node->binary.a, binding == BINDS_COMPARISON ? BINDS_SUM : binding);
    print(printer, " %s ", name);
    print_node(printer, node->binary.b, binding + 1);
}

static bool is_whole_axis(IrRef corner, IrList extents, size_t axis) {
    IrList shape = corner->access.buffer->buffer.shape;
    IrRef extent = extents.items[axis];
    return axis < shape.count && ir_is_int(corner->access.indices.items[axis], 0) &&
           (extent == shape.items[axis] ||
            (extent->kind == IR_INT_IMM && ir_is_int(shape.items[axis], extent->int_value)));
}

static void print_tile(Printer *printer, IrRef corner, IrList extents) {
    bool is_whole = true;
    for (size_t i = 0; i < extents.count; i++)
        is_whole &= is_whole_axis(corner, extents, i);
    print(printer, "%n", corner->access.buffer);
    for (size_t i = 0; i < extents.count && !is_whole; i++) {
        IrRef start = corner->access.indices.items[i];
        print(printer, i ? ", " : "[");
        print(printer, is_whole_axis(corner, extents, i) ? ":" : "%n", start);
        if (!is_whole_axis(corner, extents, i) && !ir_is_int(extents.items[i], 1)) {
            print(printer, ":");
            print_end_of_range(printer, start, extents.items[i]);
        }
    }
    print(printer, is_whole ? "" : "]");
}

// A tile primitive or one of its operands, as TIRx writes them. False for any other call.
static bool print_tile_call(Printer *printer, IrRef node) {
    IrList args = node->call.args, extents = {0};
    IrRef corner = ir_as_tile_region(node, &extents);
    if (corner) {
        print_tile(printer, corner, extents);
    } else if (ir_as_tile_option(node)) {
        print(printer, "%s=%n", ir_as_tile_option(node), args.items[1]);
    } else if (ir_is_tile_list(node)) {
        print(printer, "[%l]", args);
    } else if (ir_as_tile_primitive(node)) {
        const char *scope = args.items[0]->string;
        print(printer, strcmp(scope, "thread") == 0 ? "Tx." : "Tx.%s.", scope);
        print(printer, "%s(%l)", ir_as_tile_primitive(node),
              (IrList){args.items + 1, args.count - 1});
    } else {
        return false;
    }
    return true;
}

static void print_call(Printer *printer, IrRef node) {
    node = printer->brief ? ir_tile_shorthand(printer->arena, node) : node;
    IrOp op = node->call.op;
    if (print_tile_call(printer, node))
        return;
    print(printer, op == IR_OP_FUNCTION ? "Module.%s(" : "T.%s(", node->call.name);
    if (op == IR_OP_REINTERPRET || op == IR_OP_TYPE_ANNOTATION || op == IR_OP_CALL_EXTERN ||
        op == IR_OP_CALL_PURE_EXTERN)
        print(printer, node->call.args.count ? "%t, " : "%t", node->type);
    print(printer, "%l)", node->call.args);
}

static void print_load(Printer *printer, IrRef node) {
    IrRef buffer = node->access.buffer;
    IrList indices = node->access.indices;
    if (node->access.predicate)
        print(printer, "%n.vload([%l], predicate=%n)", buffer, indices, node->access.predicate);
    else
        print(printer, indices.count ? "%n[%l]" : "%n[()]", buffer, indices);
}

static void print_lanes(Printer *printer, IrType type) {
    print(printer, type.scalable ? ", %d * T.vscale())" : ", %d)", (int64_t)type.lanes);
}

static void print_reduce(Printer *printer, IrRef node) {
    print(printer, "T.reduce(%n, source=[%l], axis=[%l]", node->reduce.reducer,
          node->reduce.sources, node->reduce.axes);
    if (node->reduce.init.count)
        print(printer, ", init=[%l]", node->reduce.init);
    if (node->reduce.condition)
        print(printer, ", where=%n", node->reduce.condition);
    print(printer, node->reduce.value_index ? ")[%d]" : ")", (int64_t)node->reduce.value_index);
}

void print_end_of_range(Printer *printer, IrRef min, IrRef extent) {
    int64_t start, length, end;
    if (ir_is_int(min, 0)) {
        print(printer, "%n", extent);
    } else if (ir_as_int(min, &start) && ir_as_int(extent, &length) &&
               !__builtin_add_overflow(start, length, &end)) {
        print(printer, "%d", end);
    } else {
        print_node(printer, min, BINDS_SUM);
        print(printer, " + %p", extent);
    }
}

static void print_range(Printer *printer, IrRef range) {
    print(printer, "%n", range->range.min);
    if (ir_is_int(range->range.extent, 1))
        return;
    print(printer, ":");
    print_end_of_range(printer, range->range.min, range->range.extent);
}

static void print_axis(Printer *printer, IrRef axis) {
    IrRef domain = axis->axis.domain;
    const char *kind = ir_schema(IR_AXIS)->fields[0].choices[axis->axis.kind];
    print(printer, "%n = T.axis.%s(", axis->axis.var, kind);
    if (!domain) {
        print(printer, "None");
    } else if (print_shared(printer, domain)) {
        print(printer, "%n", domain);
    } else if (ir_is_int(domain->range.min, 0)) {
        print(printer, "%n", domain->range.extent);
    } else {
        print(printer, "(%n, ", domain->range.min);
        print_end_of_range(printer, domain->range.min, domain->range.extent);
        print(printer, ")");
    }
    print(printer, axis->axis.value ? ", %n)" : ")", axis->axis.value);
}

static void print_part(Printer *printer, IrRef node) {
    switch (node->kind) {
    case IR_RANGE: print_range(printer, node); break;
    case IR_REGION: print(printer, "%n[%l]", node->region.buffer, node->region.ranges); break;
    case IR_AXIS: print_axis(printer, node); break;
    case IR_REDUCER:
        print(printer, "T.comm_reducer(lambda %l, %l: %l, [%l])", node->reducer.lhs,
              node->reducer.rhs, node->reducer.results, node->reducer.identities);
        break;
    case IR_PAIR: print(printer, "%q: %n", node->pair.key, node->pair.value); break;
    case IR_TUPLE:
        print(printer, node->items.count && node->items.items[0]->kind == IR_PAIR ? "{%l}" : "[%l]",
              node->items);
        break;
    default: print_head(printer, node);
    }
}

static void print_bare(Printer *printer, IrRef node) {
    switch (node->kind) {
    case IR_INT_IMM: print_int(printer, node); break;
    case IR_FLOAT_IMM: print_float(printer, node); break;
    case IR_STRING: print_quoted(printer, node->string); break;
    case IR_VAR:
    case IR_BUFFER: print(printer, "%s", printed_name(printer, node)); break;
    case IR_ANY: print(printer, "?"); break;
    case IR_CAST: print(printer, "T.Cast(%t, %n)", node->type, node->operand); break;
    case IR_BINARY: print_binary(printer, node); break;
    case IR_NOT:
        print(printer, "not ");
        print_node(printer, node->operand, BINDS_NOT);
        break;
    case IR_SELECT:
        print(printer, "T.Select(%n, %n, %n)", node->branch.condition, node->branch.then,
              node->branch.otherwise);
        break;
    case IR_RAMP:
        print(printer, "T.Ramp(%n, %n", node->ramp.base, node->ramp.stride);
        print_lanes(printer, node->type);
        break;
    case IR_BROADCAST:
        print(printer, "T.Broadcast(%n", node->operand);
        print_lanes(printer, node->type);
        break;
    case IR_SHUFFLE:
        print(printer, "T.Shuffle([%l], [%l])", node->shuffle.vectors, node->shuffle.indices);
        break;
    case IR_LET:
        print(printer, "T.Let(%n, where={%n: %n})", node->let.body, node->let.var, node->let.value);
        break;
    case IR_LOAD: print_load(printer, node); break;
    case IR_CALL: print_call(printer, node); break;
    case IR_REDUCE: print_reduce(printer, node); break;
    case IR_UNKNOWN_EXPR: print_head(printer, node); break;
    default: print_part(printer, node);
    }
}

// A large shared node is named at its first use, as in `(_1 := ...) + _1`.
void print_node(Printer *printer, IrRef node, Binding least) {
    if (print_is_full(printer))
        return;
    NodeUse *shared = ir_is_stmt(node) ? NULL : print_shared(printer, node);
    size_t start = printer->out.length;
    if (shared && shared->label) {
        print(printer, "_%d", (int64_t)shared->label);
    } else if (shared) {
        shared->label = ++printer->labels;
        print(printer, "(_%d := ", (int64_t)shared->label);
        print_bare(printer, node);
        print(printer, ")");
    } else if (binding_of(node) < least) {
        print(printer, "(");
        print_bare(printer, node);
        print(printer, ")");
    } else {
        print_bare(printer, node);
    }
    print_found(printer, node, start);
}

const char *ir_brief(Arena *arena, IrRef node, size_t limit) {
    Printer printer = {
        .arena = arena, .out = {arena}, .limit = limit, .brief = true, .plain_names = true};
    print_node(&printer, ir_as_written(node), BINDS_ANY);
    const char *text = text_string(&printer.out);
    if (!print_is_full(&printer))
        return text;
    size_t kept = limit > 3 ? limit - 3 : 0;
    while (kept && (text[kept] & 0xc0) == 0x80) // not inside a UTF-8 character
        kept--;
    return arena_format(arena, "%.*s...", (int)kept, text);
}
