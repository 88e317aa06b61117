#include "viz/model/lines.h"

#include "ir/intrinsics/intrinsics.h"
#include "ir/make.h"
#include "ir/schema.h"
#include "ir/team.h"
#include "viz/model/phrase.h"

#include <string.h>

enum { MAX_STEPS = 100000 };

typedef struct {
    Arena *arena;
    bool exact;
    IrRef nothing;
    size_t steps;
    LineTree tree;
} Builder;

static void add_statement(Builder *builder, Line *parent, IrRef node);

void line_append(Arena *arena, Line *parent, Line *child) {
    child->parent = parent;
    VEC_PUSH(arena, parent->children, child);
}

// Statements inside it, and the lists of a block or function, have their own lines.
static IrRef head_of(Builder *builder, IrRef node) {
    if (ir_expanded_statement(node))
        return node;
    IrNode head = *node;
    const IrSchema *schema = ir_schema(node->kind);
    bool is_box = false;
    for (const IrField *field = schema->fields; field < schema->fields + schema->count; field++) {
        if (field->type == IR_FIELD_NODE && field->accepts >> IR_SEQ & 1 &&
            !(field->accepts >> IR_VAR & 1)) {
            *(IrRef *)ir_field(&head, field) = builder->nothing;
            is_box = true;
        }
    }
    for (const IrField *field = schema->fields; field < schema->fields + schema->count; field++) {
        if (is_box && field->type == IR_FIELD_LIST)
            *(IrList *)ir_field(&head, field) = (IrList){0};
    }
    // An attribute only mentions its node, but a reducer there says what is computed.
    if (node->kind == IR_ATTR && node->attr.node && node->attr.node->kind != IR_REDUCER)
        head.attr.node = NULL;
    return is_box ? ir_make(builder->arena, &head) : node;
}

static Line *add_line(Builder *builder, Line *parent, IrRef node, Style style, const char *text) {
    Line *line = ARENA_NEW(builder->arena, Line);
    *line = (Line){
        .node = ir_as_written(node), .head = head_of(builder, node), .style = style, .text = text};
    line->statement = ir_is_stmt(node) || !parent ? line->node : parent->statement;
    line->is_box = line->head != node;
    if (parent)
        line_append(builder->arena, parent, line);
    VEC_PUSH(builder->arena, builder->tree.lines, line);
    builder->steps++;
    return line;
}

// A box that is no node of its own: an else or an init.
static Line *add_heading(Builder *builder, Line *parent, const char *word) {
    Line *line = add_line(builder, parent, ir_string(builder->arena, word), STYLE_BRANCH, word);
    line->is_box = true;
    return line;
}

static void add_remarks(Builder *builder, Line *parent, const char *word, IrList parts) {
    if (!builder->exact)
        return;
    IR_EACH (part, parts) {
        const char *text =
            arena_format(builder->arena, "%s %s", word, phrase_code(builder->arena, part));
        add_line(builder, parent, part, STYLE_MUTED, text)->head =
            ir_pair(builder->arena, word, part);
    }
}

static void add_storage(Builder *builder, Line *parent, IrRef node, const char *word) {
    Arena *arena = builder->arena;
    IrRef buffer = node->kind == IR_BUFFER ? node : node->alloc.buffer;
    const char *text =
        arena_format(arena, "%s %s: %s, %s, %s", word, ir_name(buffer), phrase_shape(arena, buffer),
                     phrase_scope(buffer), phrase_bytes(arena, buffer));
    if (node->kind == IR_ALLOC && node->alloc.condition && !ir_is_int(node->alloc.condition, 1))
        text = arena_format(arena, "%s, if %s", text, phrase_code(arena, node->alloc.condition));
    add_line(builder, parent, node, style_of_storage(buffer), text)->defines = buffer;
}

static void add_view(Builder *builder, Line *parent, IrRef node, IrRef buffer, IrRef source) {
    Arena *arena = builder->arena;
    const char *text = arena_format(arena, "view %s: %s of %s", ir_name(buffer),
                                    phrase_shape(arena, buffer), phrase_code(arena, source));
    IrRef offset = buffer->buffer.elem_offset;
    if (node->kind == IR_DECL && offset && !ir_is_int(offset, 0))
        text = arena_format(arena, "%s, from element %s", text, phrase_code(arena, offset));
    add_line(builder, parent, node, STYLE_MUTED, text)->defines = buffer;
}

static Style loop_style(IrRef loop) {
    IrThread thread = ir_loop_thread(loop);
    if (thread != IR_NO_THREAD)
        return thread <= IR_BLOCK_Z ? STYLE_GRID : STYLE_THREAD;
    if (loop->loop.kind == IR_LOOP_SERIAL)
        return STYLE_SERIAL;
    return loop->loop.kind == IR_LOOP_PARALLEL ? STYLE_PARALLEL : STYLE_VECTOR;
}

static void add_loop(Builder *builder, Line *parent, IrRef loop) {
    Line *line =
        add_line(builder, parent, loop, loop_style(loop), phrase_loop(builder->arena, loop));
    line->defines = loop->loop.var;
    add_remarks(builder, line, "annotation", loop->loop.annotations);
    add_statement(builder, line, loop->loop.body);
}

static void add_block(Builder *builder, Line *parent, IrRef block) {
    Arena *arena = builder->arena;
    IrRef predicate = block->block.predicate;
    const char *text =
        arena_format(arena, "block%s%s", *block->block.name ? " " : "", block->block.name);
    if (predicate && !ir_is_int(predicate, 1))
        text = arena_format(arena, "%s where %s", text, phrase_code(arena, predicate));
    Line *line = add_line(builder, parent, block, STYLE_BLOCK, text);
    if (!block->block.axes.count && strcmp(block->block.name, "root") == 0)
        line->style = STYLE_BRANCH;
    IR_EACH (axis, block->block.axes)
        add_line(builder, line, axis, STYLE_MUTED, phrase_code(arena, axis))->defines =
            axis->axis.var;
    add_remarks(builder, line, "reads", block->block.reads);
    add_remarks(builder, line, "writes", block->block.writes);
    add_remarks(builder, line, "annotation", block->block.annotations);
    IR_EACH (buffer, block->block.buffers)
        add_storage(builder, line, buffer, "alloc");
    IR_EACH (match, block->block.matches)
        add_statement(builder, line, match);
    if (block->block.init)
        add_statement(builder, add_heading(builder, line, "init"), block->block.init);
    add_statement(builder, line, block->block.body);
}

static Line *add_code(Builder *builder, Line *parent, IrRef statement, Style style) {
    const char *text = phrase_code(builder->arena, statement);
    Line *line = add_line(builder, parent, statement, style, text);
    size_t length = strlen(text);
    if (line->is_box && length && text[length - 1] == ':')
        line->text = arena_strndup(builder->arena, text, length - 1);
    return line;
}

static void add_branch(Builder *builder, Line *parent, IrRef branch) {
    add_statement(builder, add_code(builder, parent, branch, STYLE_BRANCH), branch->branch.then);
    if (branch->branch.otherwise)
        add_statement(builder, add_heading(builder, parent, "else"), branch->branch.otherwise);
}

static void add_evaluate(Builder *builder, Line *parent, IrRef statement) {
    IrRef value = ir_as_written(statement)->operand;
    bool barrier = value->kind == IR_CALL && ir_call_traits(value) & IR_TRAIT_BARRIER;
    add_code(builder, parent, statement, barrier ? STYLE_BARRIER : STYLE_PLAIN);
}

static void add_statement(Builder *builder, Line *parent, IrRef node) {
    builder->tree.cut |= ++builder->steps > MAX_STEPS;
    if (builder->tree.cut)
        return;
    // Preparation puts marks and guards around what was written.
    while (ir_is_team_mark(node) || (node->kind == IR_IF && ir_as_written(node)->kind != IR_IF))
        node = node->kind == IR_IF ? node->branch.then : node->attr.body;
    bool is_own = node->kind == IR_UNKNOWN_STMT || node->kind == IR_ALLOC;
    switch (is_own ? node->kind : ir_as_written(node)->kind) {
    case IR_SEQ:
        IR_EACH (item, node->items)
            add_statement(builder, parent, item);
        break;
    case IR_FOR: add_loop(builder, parent, node); break;
    case IR_BLOCK: add_block(builder, parent, node); break;
    case IR_IF: add_branch(builder, parent, node); break;
    case IR_WHILE:
        add_statement(builder, add_code(builder, parent, node, STYLE_SERIAL), node->repeat.body);
        break;
    case IR_ATTR:
        add_statement(builder, add_code(builder, parent, node, STYLE_BRANCH), node->attr.body);
        break;
    case IR_ALLOC: add_storage(builder, parent, node, "alloc"); break;
    case IR_DECL:
        add_view(builder, parent, node, node->alloc.buffer, node->alloc.buffer->buffer.data);
        break;
    case IR_MATCH: add_view(builder, parent, node, node->match.buffer, node->match.source); break;
    case IR_BIND: add_code(builder, parent, node, STYLE_PLAIN)->defines = node->let.var; break;
    case IR_EVALUATE: add_evaluate(builder, parent, node); break;
    default: add_code(builder, parent, node, STYLE_PLAIN);
    }
}

static void add_parameter(Builder *builder, Line *parent, IrRef param) {
    if (param->kind == IR_BUFFER) {
        add_storage(builder, parent, param, "param");
        return;
    }
    const char *text = arena_format(builder->arena, "param %s: %s", ir_name(param),
                                    ir_type_name(param->type).text);
    add_line(builder, parent, param, STYLE_MUTED, text)->defines = param;
}

LineTree line_tree_new(Arena *arena, IrRef function, bool exact) {
    Builder builder = {.arena = arena, .exact = exact, .nothing = ir_seq(arena, (IrList){0})};
    const char *text = arena_format(arena, "%s %s", phrase_role(function), ir_name(function));
    Line *root = add_line(&builder, NULL, function, STYLE_FUNCTION, text);
    add_remarks(&builder, root, "attribute", function->function.attrs);
    IR_EACH (param, function->function.params)
        add_parameter(&builder, root, param);
    add_statement(&builder, root, function->function.body);
    return builder.tree;
}
