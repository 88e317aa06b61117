// Sequences and definitions. Up to v0.23 a definition holds the rest of its scope as its body, so
// a long function is a long chain. It is followed in a loop and does not count as nesting.
#include "ir/read/tvm/convert.h"

#include "ir/intrinsics/intrinsics.h"
#include "ir/support/text.h"

#include <string.h>

typedef struct {
    Converter *converter;
    IrVec statements;
    bool opens; // see TvmNode
} Sequence;

static void add(Sequence *sequence, IrRef statement) {
    tvm_spend(sequence->converter, sequence->converter->parent, 1);
    VEC_PUSH(sequence->converter->scratch, sequence->statements, statement);
}

static void add_converted(Sequence *sequence, TvmNode *node) {
    IrRef statement = tvm_stmt(sequence->converter, node);
    sequence->opens |= node->opens;
    if (!node->opens || statement->kind != IR_SEQ) {
        add(sequence, statement);
        return;
    }
    IR_EACH (inner, statement->items)
        add(sequence, inner);
}

static TvmNode *add_all_but_last(Sequence *sequence, const TvmNode *node) {
    const TvmGraph *graph = sequence->converter->graph;
    if (strcmp(node->key->key, "Block") == 0) {
        add_converted(sequence, tvm_child(graph, node, "first"));
        return tvm_nullable(graph, node, "rest");
    }
    const TvmNode *items = tvm_child_of(graph, node, "seq", TVM_ARRAY);
    TvmNode *item = NULL;
    for (size_t i = 0; i < items->count; i++) {
        if (item)
            add_converted(sequence, item);
        item = tvm_item(graph, items, i);
        if (!item)
            tvm_fail(graph, items, "item %zu is null", i);
    }
    return item;
}

static const char *assertion_message(Converter *converter, const TvmNode *node) {
    if (!tvm_find(node, "message_parts")) {
        IrRef message = tvm_field(converter, node, "message", tvm_expr);
        return message->kind == IR_STRING ? message->string : "";
    }
    Text message = {.arena = converter->arena};
    IrList parts = tvm_list(converter, node, "message_parts", tvm_value);
    IR_EACH (part, parts) {
        if (part->kind != IR_STRING)
            continue;
        tvm_spend(converter, node, strlen(part->string) / sizeof(IrNode));
        text_add(&message, part->string);
    }
    return text_string(&message);
}

static void add_assertion(Sequence *sequence, const TvmNode *node) {
    Converter *converter = sequence->converter;
    IrRef condition = tvm_field(converter, node, "condition", tvm_expr);
    add(sequence, TVM_MAKE(converter, node, .kind = IR_ASSERT,
                           .assertion = {condition, assertion_message(converter, node)}));
}

static void add_bind(Sequence *sequence, const TvmNode *node) {
    Converter *converter = sequence->converter;
    IrRef value = tvm_field(converter, node, "value", tvm_expr);
    TvmNode *var = tvm_child(converter->graph, node, "var");
    // All that is left to show that LowerTIRx has made the kernel.
    converter->is_dispatched |= ir_is_call(value, IR_OP_WARP_SHUFFLE) &&
                                strcmp(ir_name(tvm_var(converter, var)), "warp_id_in_cta") == 0;
    add(sequence,
        TVM_MAKE(converter, node, .kind = IR_BIND, .let = {tvm_var(converter, var), value}));
    if (tvm_is_buffer(converter, var))
        add(sequence,
            TVM_MAKE(converter, node, .kind = IR_DECL, .alloc.buffer = tvm_buffer(converter, var)));
}

static void add_declaration(Sequence *sequence, const TvmNode *node) {
    Converter *converter = sequence->converter;
    IrRef pointer = tvm_optional_field(converter, node, "data", tvm_expr);
    IrRef buffer = tvm_field(converter, node, "buffer", tvm_buffer);
    if (pointer && pointer != buffer->buffer.data)
        add(sequence,
            TVM_MAKE(converter, node, .kind = IR_BIND, .let = {buffer->buffer.data, pointer}));
    add(sequence, TVM_MAKE(converter, node, .kind = IR_DECL, .alloc.buffer = buffer));
}

// buffer_bind_scope: a view and its target, and the start and extent of each dimension.
static bool add_bound_view(Sequence *sequence, const TvmNode *node) {
    Converter *converter = sequence->converter;
    IrRef pair = tvm_optional_field(converter, node, "node", tvm_value);
    IrRef bounds = tvm_field(converter, node, "value", tvm_expr);
    if (!pair || pair->kind != IR_TUPLE || pair->items.count != 2 || bounds->kind != IR_CALL ||
        pair->items.items[0]->kind != IR_BUFFER || pair->items.items[1]->kind != IR_BUFFER)
        return false;
    IrVec ranges = {0};
    const IrRef *args = bounds->call.args.items;
    tvm_spend(converter, node, bounds->call.args.count);
    for (size_t i = 0; i + 1 < bounds->call.args.count; i += 2)
        VEC_PUSH(converter->arena, ranges, ir_range(converter->arena, args[i], args[i + 1]));
    IrRef source = TVM_MAKE(converter, node, .kind = IR_REGION,
                            .region = {pair->items.items[1], ir_list_of(ranges)});
    add(sequence,
        TVM_MAKE(converter, node, .kind = IR_MATCH, .match = {pair->items.items[0], source}));
    return true;
}

// An attribute whose body stands in its place.
static bool is_dropped(Converter *converter, const TvmNode *node) {
    return tvm_states_scope(converter, node) ||
           (tvm_is(node, TVM_ATTR) && ir_describes_fragment(tvm_text(converter, node, "attr_key")));
}

static bool is_link(Converter *converter, const TvmNode *node) {
    switch (node->key->class) {
    case TVM_SEQ:
    case TVM_BIND:
    case TVM_ASSERT:
    case TVM_DECL_BUFFER:
    case TVM_PRODUCER_CONSUMER:
    case TVM_ALLOCATE:
    case TVM_ALLOC_BUFFER: return true;
    default: return is_dropped(converter, node);
    }
}

// An attribute opens no braces in C. TileLang counts on that where it lowers an all-reduce: it
// allocates the total inside the reducer's attribute, and reads it afterwards.
static IrRef without_allocations(Sequence *sequence, IrRef attr) {
    Arena *arena = sequence->converter->arena;
    IrList body = attr->attr.body->items;
    size_t count = 0;
    for (; count < body.count && body.items[count]->kind == IR_ALLOC; count++)
        add(sequence, body.items[count]);
    sequence->opens |= count;
    IrNode rest = *attr;
    rest.attr.body = ir_seq(arena, (IrList){body.items + count, body.count - count});
    return count ? ir_make(arena, &rest) : attr;
}

static void add_plain(Sequence *sequence, TvmNode *node) {
    IrRef statement = tvm_plain_stmt(sequence->converter, node);
    if (statement->kind == IR_ATTR && ir_attribute_meaning(statement) == IR_ATTRIBUTE_REDUCER &&
        statement->attr.body->kind == IR_SEQ && statement->attr.body->items.count &&
        strcmp(node->key->key, "tirx.AttrStmt") == 0)
        statement = without_allocations(sequence, statement);
    sequence->opens |= ir_defines(statement);
    add(sequence, statement);
}

// Returns the statement that goes on in the same scope, if any.
static TvmNode *add_link(Sequence *sequence, TvmNode *node) {
    Converter *converter = sequence->converter;
    switch (node->key->class) {
    case TVM_SEQ: return add_all_but_last(sequence, node);
    case TVM_BIND: add_bind(sequence, node); break;
    case TVM_ASSERT: add_assertion(sequence, node); break;
    case TVM_DECL_BUFFER: add_declaration(sequence, node); break;
    case TVM_PRODUCER_CONSUMER: break;
    case TVM_ALLOCATE:
    case TVM_ALLOC_BUFFER: {
        IrList statements = tvm_allocate(converter, node);
        IR_EACH (statement, statements)
            add(sequence, statement);
        break;
    }
    default:
        if (is_dropped(converter, node) ||
            (tvm_is_attribute(converter, node, "buffer_bind_scope") &&
             add_bound_view(sequence, node)))
            return tvm_child(converter->graph, node, "body");
        add_plain(sequence, node);
        return NULL;
    }
    // The prefix came with v0.24, as did definitions without a body.
    if (tvm_find(node, "body") || strncmp(node->key->key, "tirx.", strlen("tirx.")) != 0)
        return tvm_child(converter->graph, node, "body");
    sequence->opens |= !tvm_is(node, TVM_ASSERT);
    return NULL;
}

static void expect_statement(const Converter *converter, const TvmNode *node) {
    TvmClass class = node->key->class;
    if (class != TVM_UNKNOWN && (class < TVM_SEQ || class > TVM_PREFETCH))
        tvm_misplaced(converter, node, "a statement");
}

__attribute__((nonnull)) static IrRef convert_chain(Converter *converter, TvmNode *first) {
    Sequence sequence = {.converter = converter};
    uint32_t mark = ++converter->marks;
    for (TvmNode *node = first; node;) {
        expect_statement(converter, node);
        if (node->mark == mark || (node->is_active && node != first))
            tvm_fail(converter->graph, node, "a cycle of indices leads back to it");
        if (node != first && (tvm_result(converter, node) || !is_link(converter, node))) {
            add_converted(&sequence, node);
            break;
        }
        tvm_spend(converter, node, 1);
        node->mark = mark;
        converter->parent = node;
        node = add_link(&sequence, node);
    }
    first->opens = sequence.opens;
    if (sequence.statements.count == 1 && !ir_defines(sequence.statements.items[0]))
        return sequence.statements.items[0];
    IrRef result = ir_seq(converter->arena, ir_list_of(sequence.statements));
    tvm_spend(converter, first, result->kind == IR_SEQ ? result->items.count / 16 : 0);
    return result;
}

IrRef tvm_stmt(Converter *converter, TvmNode *node) {
    expect_statement(converter, node);
    IrRef result = tvm_once(converter, node, convert_chain);
    if (!ir_is_stmt(result))
        tvm_misplaced(converter, node, "a statement");
    return result;
}
