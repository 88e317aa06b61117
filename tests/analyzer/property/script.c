// A kernel as TVMScript, one statement a line.
#include "ir/support/text.h"
#include "tests/analyzer/property/kernel.h"

const char *const variable_names[VARIABLES] = {"n", "s", "bx", "ty", "tx", "i",
                                               "j", "k", "l",  "x",  "y",  "v"};
static const char *const type_names[] = {"bool",  "int8",   "uint8", "int16",
                                         "int32", "uint32", "int64"};

// clang-format off
static const struct {
    const char *function, *sign;
} spellings[] = {
    [SELECT] = {"Select"}, [IF_THEN_ELSE] = {"if_then_else"}, [NOT] = {"Not"}, [AND] = {"And"},
    [OR] = {"Or"}, [LT] = {"LT", "<"}, [LE] = {"LE", "<="}, [EQ] = {"EQ", "=="},
    [NE] = {"NE", "!="}, [ADD] = {"Add", "+"}, [SUB] = {"Sub", "-"}, [MUL] = {"Mul", "*"},
    [FLOOR_DIV] = {"FloorDiv", "//"}, [FLOOR_MOD] = {"FloorMod", "%"}, [TRUNC_DIV] = {"Div"},
    [TRUNC_MOD] = {"Mod"}, [MIN] = {"Min"}, [MAX] = {"Max"}, [BIT_AND] = {"bitwise_and"},
    [BIT_OR] = {"bitwise_or"}, [BIT_XOR] = {"bitwise_xor"}, [LEFT] = {"shift_left"},
    [RIGHT] = {"shift_right"},
};
// clang-format on

typedef struct {
    Arena *arena;
    const Kernel *kernel;
    Text text;
    unsigned line;
} Writer;

static char buffer_name(int64_t number) {
    return (char)('A' + number);
}

// The operators fold x * 0 and the like, which would drop x. The constructors don't.
static bool is_infix(const Expr *expr) {
    const Expr *a = expr->args[0], *b = expr->args[1];
    if (!spellings[expr->op].sign || a->op == CONSTANT)
        return false;
    return expr->op < MUL || (b->op == CONSTANT && b->value > 1);
}

static const char *show(Arena *arena, const Expr *expr);

static const char *show_operand(Arena *arena, const Expr *expr) {
    return is_infix(expr) ? arena_format(arena, "(%s)", show(arena, expr)) : show(arena, expr);
}

static const char *show_arguments(Arena *arena, const Expr *expr) {
    const char *text = "";
    for (int i = 0; i < 3 && expr->args[i]; i++)
        text = arena_format(arena, "%s%s%s", text, i ? ", " : "", show(arena, expr->args[i]));
    return text;
}

static const char *show(Arena *arena, const Expr *expr) {
    const char *type = type_names[expr->type];
    switch (expr->op) {
    case CONSTANT:
        return expr->type == I32 ? arena_format(arena, "%lld", (long long)expr->value)
                                 : arena_format(arena, "T.%s(%lld)", type, (long long)expr->value);
    case VARIABLE: return variable_names[expr->value];
    case CELL:
        return arena_format(arena, "%c[%s]", buffer_name(expr->value), show_arguments(arena, expr));
    case CAST: return arena_format(arena, "T.Cast(\"%s\", %s)", type, show(arena, expr->args[0]));
    default: break;
    }
    if (is_infix(expr))
        return arena_format(arena, "%s %s %s", show_operand(arena, expr->args[0]),
                            spellings[expr->op].sign, show_operand(arena, expr->args[1]));
    return arena_format(arena, "T.%s(%s)", spellings[expr->op].function,
                        show_arguments(arena, expr));
}

static const char *show_last_index(Arena *arena, const Expr *cell) {
    return show_operand(arena, cell->args[cell->args[1] ? 1 : 0]);
}

static const char *show_with_last_index(Arena *arena, const Expr *cell, const char *last) {
    const char *row = cell->args[1] ? arena_format(arena, "%s, ", show(arena, cell->args[0])) : "";
    return arena_format(arena, "%c[%s%s]", buffer_name(cell->value), row, last);
}

static const char *show_ramp(Arena *arena, const Expr *cell, int stride) {
    return show_with_last_index(arena, cell,
                                arena_format(arena, "T.Ramp(%s, %d, %d)",
                                             show_last_index(arena, cell), stride, RAMP_LANES));
}

static const char *show_region(Arena *arena, Region region) {
    const char *index = show_last_index(arena, region.cell);
    return show_with_last_index(arena, region.cell,
                                arena_format(arena, "%s + %d : %s + %d", index, region.shift, index,
                                             region.shift + region.length));
}

static const char *show_extent(Arena *arena, Extent extent) {
    return extent.per_n ? arena_format(arena, "n * %d + %d", extent.per_n, extent.fixed)
                        : arena_format(arena, "%d", extent.fixed);
}

static const char *show_layout(Arena *arena, const Buffer *buffer) {
    return arena_format(arena, "(%s,%s), \"%s\"", show_extent(arena, buffer->shape[0]),
                        buffer->rank > 1 ? show_extent(arena, buffer->shape[1]) : "",
                        type_names[buffer->type]);
}

#define LINE(w, indent, ...)                                                                       \
    ((w)->line++,                                                                                  \
     text_format(&(w)->text, "%*s%s\n", 4 * (indent), "", arena_format((w)->arena, __VA_ARGS__)))

static void write_body(Writer *w, Stmt *body, int indent);

static void write_loop(Writer *w, Stmt *loop, int indent) {
    static const char *const kinds[] = {"serial", "parallel", "vectorized"};
    static const char *const tags[] = {
        [BX] = "blockIdx.x", [TY] = "threadIdx.y", [TX] = "threadIdx.x"};
    const char *name = variable_names[loop->subject], *extent = show(w->arena, loop->value);
    if (loop->loop >= GPU_BLOCKS)
        LINE(w, indent, "for %s in T.thread_binding(%s, thread=\"%s\"):", name, extent,
             tags[loop->subject]);
    else if (loop->start)
        LINE(w, indent, "for %s in T.serial(%d, %s):", name, loop->start, extent);
    else
        LINE(w, indent, "for %s in T.%s(%s):", name, kinds[loop->loop], extent);
    write_body(w, loop->body, indent + 1);
}

static void write_declaration(Writer *w, int number, int indent) {
    const Buffer *buffer = &w->kernel->buffers[number];
    const char *layout = show_layout(w->arena, buffer);
    Scope scope = w->kernel->buffers[buffer->scope == VIEW ? buffer->base : number].scope;
    const char *where = scope == PARAMETER ? "global" : scope == LOCAL ? "local" : "shared";
    if (buffer->scope == VIEW)
        LINE(w, indent, "%c = T.decl_buffer(%s, data=%c.data, elem_offset=%d, scope=\"%s\")",
             buffer_name(number), layout, buffer_name(buffer->base), buffer->offset, where);
    else
        LINE(w, indent, "%c = T.alloc_buffer(%s, scope=\"%s\")", buffer_name(number), layout,
             where);
}

static void write_block(Writer *w, Stmt *block, int indent) {
    Arena *arena = w->arena;
    LINE(w, indent++, "with T.sblock(\"b%u\"):", block->line);
    LINE(w, indent, "v = T.axis.spatial(%s, %s)",
         show_extent(arena, w->kernel->buffers[block->target->value].shape[0]),
         show(arena, block->target->args[0]));
    if (block->value)
        LINE(w, indent, "T.where(%s)", show(arena, block->value));
    LINE(w, indent, "T.reads(%s)", show_region(arena, block->reads));
    LINE(w, indent, "T.writes(%s)", show_region(arena, block->writes));
    write_body(w, block->body, indent);
}

static void write_statement(Writer *w, Stmt *stmt, int indent) {
    Arena *arena = w->arena;
    stmt->line = w->line + 1;
    switch (stmt->kind) {
    case STORE:
        LINE(w, indent, "%s = %s", show(arena, stmt->target), show(arena, stmt->value));
        break;
    case RAMP_COPY:
        LINE(w, indent, "%s = %s", show_ramp(arena, stmt->target, stmt->strides[0]),
             show_ramp(arena, stmt->value, stmt->strides[1]));
        break;
    case LOOP: write_loop(w, stmt, indent); break;
    case IF:
        LINE(w, indent, "if %s:", show(arena, stmt->value));
        write_body(w, stmt->body, indent + 1);
        if (stmt->otherwise) {
            LINE(w, indent, "else:");
            write_body(w, stmt->otherwise, indent + 1);
        }
        break;
    case BIND:
        LINE(w, indent, "%s = T.bind(%s)", variable_names[stmt->subject], show(arena, stmt->value));
        break;
    case DECLARE: write_declaration(w, stmt->subject, indent); break;
    case ASSERTION: LINE(w, indent, "assert %s, \"failed\"", show(arena, stmt->value)); break;
    case BARRIER: LINE(w, indent, "T.tvm_storage_sync(\"shared\")"); break;
    case BLOCK: write_block(w, stmt, indent); break;
    case WHILE:
        LINE(w, indent, "while %s:", show(arena, stmt->value));
        write_body(w, stmt->body, indent + 1);
        break;
    case BREAK: LINE(w, indent, "break"); break;
    case CONTINUE: LINE(w, indent, "continue"); break;
    case RETURN: LINE(w, indent, "T.evaluate(T.ret(0))"); break;
    }
}

static void write_body(Writer *w, Stmt *body, int indent) {
    if (!body)
        LINE(w, indent, "T.evaluate(0)");
    for (; body; body = body->next)
        write_statement(w, body, indent);
}

const char *kernel_script(Arena *arena, Kernel *kernel) {
    Writer writer = {arena, kernel, {.arena = arena}}, *w = &writer;
    LINE(w, 0, "from tvm.script import tirx as T");
    LINE(w, 0, "@T.prim_func(s_tir=True)");
    LINE(w, 0, "def main(a: T.handle, b: T.handle, c: T.handle, s: T.int32%s):",
         kernel->symbolic ? ", rows: T.handle" : "");
    if (kernel->symbolic) {
        LINE(w, 1, "n = T.int32()");
        LINE(w, 1, "Rows = T.match_buffer(rows, (n,), \"int32\")");
    }
    for (int i = 0; i < PARAMETERS; i++)
        LINE(w, 1, "%c = T.match_buffer(%c, %s)", buffer_name(i), 'a' + i,
             show_layout(arena, &kernel->buffers[i]));
    write_body(w, kernel->body, 1);
    return text_string(&w->text);
}
