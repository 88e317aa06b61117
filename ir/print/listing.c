// Statements, functions and modules as indented lines, and where each node lands among them.
#include "ir/print/printer.h"
#include "ir/walk.h"

static void begin_line(Printer *printer) {
    printer->line++;
    printer->line_start = printer->out.length;
    text_format(&printer->out, "%*s", (int)printer->indent * 4, "");
}

static void end_line(Printer *printer) {
    const char *text = NULL;
    VEC_EACH (quote, printer->on_line) {
        text = text ? text : arena_strdup(printer->arena, printer->out.data + printer->line_start);
        (*quote)->text = text;
    }
    printer->on_line.count = 0;
    if (printer->printed)
        VEC_PUSH(printer->arena, printer->lines,
                 arena_strdup(printer->arena, text_string(&printer->out) + printer->line_start));
    text_add(&printer->out, "\n");
}

#define PRINT_LINE(printer, ...)                                                                   \
    (begin_line(printer), print(printer, __VA_ARGS__), end_line(printer))

static void measure(const Printer *printer, IrQuote *quote, size_t start) {
    quote->line = printer->line;
    quote->column = (uint32_t)(start - printer->line_start + 1);
    quote->end_column = (uint32_t)(printer->out.length - printer->line_start + 1);
}

static void place(Printer *printer, IrQuote *quote, size_t start) {
    measure(printer, quote, start);
    VEC_PUSH(printer->arena, printer->on_line, quote);
}

void print_found(Printer *printer, IrRef node, size_t start) {
    if (printer->printed) {
        IrQuote quote = {printer->statement, node};
        measure(printer, &quote, start);
        printer->printed(&quote, printer->context);
    }
    if (!printer->sought)
        return;
    VEC_EACH (quote, *printer->sought) {
        if ((*quote)->node == node) {
            (*quote)->node = NULL; // the first occurrence stands
            place(printer, *quote, start);
        }
    }
}

// The first line, which is also the place of each quote whose node is not printed.
static void print_head_line(Printer *printer, IrRef node, const char *prefix) {
    printer->sought = map_get(&printer->wanted, node);
    printer->statement = node;
    begin_line(printer);
    size_t start = printer->out.length;
    text_add(&printer->out, prefix);
    print_head(printer, node);
    print_found(printer, node, start);
    for (size_t i = 0; printer->sought && i < printer->sought->count; i++) {
        if (!printer->sought->items[i]->line)
            place(printer, printer->sought->items[i], start);
    }
    end_line(printer);
}

static void print_statement(Printer *printer, IrRef node);

static void print_suite(Printer *printer, IrRef body) {
    printer->indent++;
    print_statement(printer, body);
    printer->indent--;
}

static void print_buffer_line(Printer *printer, IrRef buffer, const char *maker, bool owns_data) {
    begin_line(printer);
    print(printer, "%n = T.%s(", buffer, maker);
    print_buffer_details(printer, buffer, owns_data);
    print(printer, ")");
    end_line(printer);
}

// TVM may access a view that it never declares.
static void declare_views(Printer *printer, IrRef statement) {
    const NodeUse *use = map_get(&printer->uses, statement);
    IR_EACH (buffer, use->used_buffers) {
        if (!map_get(&printer->names, buffer))
            print_buffer_line(printer, buffer, "Buffer", true);
    }
}

static IrWalk stop_at_pointer(IrRef node, void *context) {
    (void)context;
    return node->kind == IR_VAR && node->type.code == IR_HANDLE ? IR_WALK_STOP : IR_WALK_INTO;
}

static bool mentions_pointer(Printer *printer, IrList annotations) {
    IR_EACH (pair, annotations) {
        if (!ir_walk(printer->arena, pair, stop_at_pointer, NULL))
            return true;
    }
    return false;
}

static void print_block_body(Printer *printer, IrRef node) {
    IR_EACH (axis, node->block.axes)
        PRINT_LINE(printer, "%n", axis);
    if (node->block.predicate)
        PRINT_LINE(printer, "T.where(%n)", node->block.predicate);
    if (!node->block.infers_reads)
        PRINT_LINE(printer, "T.reads(%l)", node->block.reads);
    if (!node->block.infers_writes)
        PRINT_LINE(printer, "T.writes(%l)", node->block.writes);
    bool names_buffers = mentions_pointer(printer, node->block.annotations);
    if (node->block.annotations.count && !names_buffers)
        PRINT_LINE(printer, "T.block_attr({%l})", node->block.annotations);
    IR_EACH (buffer, node->block.buffers)
        print_buffer_line(printer, buffer, "sblock_alloc_buffer", true);
    if (names_buffers)
        PRINT_LINE(printer, "T.block_attr({%l})", node->block.annotations);
    Quotes *sought = printer->sought;
    IR_EACH (match, node->block.matches) {
        Quotes *own = map_get(&printer->wanted, match);
        if (own)
            print_head_line(printer, match, "");
        else
            PRINT_LINE(printer, "%n", match);
        printer->sought = sought;
    }
    if (node->block.init) {
        PRINT_LINE(printer, "with T.init():");
        print_suite(printer, node->block.init);
    }
    print_statement(printer, node->block.body);
}

static void print_branches(Printer *printer, IrRef node) {
    print_suite(printer, node->branch.then);
    IrRef otherwise = node->branch.otherwise;
    if (!otherwise)
        return;
    if (otherwise->kind == IR_IF && !print_shared(printer, otherwise)) {
        print_head_line(printer, otherwise, "el");
        print_branches(printer, otherwise);
    } else {
        PRINT_LINE(printer, "else:");
        print_suite(printer, otherwise);
    }
}

// A sequence inside another is indented, because it ends what it defines.
static void print_sequence(Printer *printer, IrRef node) {
    IR_EACH (item, node->items) {
        if (item->kind == IR_SEQ && item->items.count) {
            PRINT_LINE(printer, "with T.scope():");
            print_suite(printer, item);
        } else {
            print_statement(printer, item);
        }
    }
}

static void print_statement(Printer *printer, IrRef node) {
    NodeUse *shared = print_shared(printer, node);
    if (shared && shared->label) {
        PRINT_LINE(printer, "...  # as from line %d", (int64_t)shared->label);
        return;
    }
    if (shared)
        shared->label = printer->line + 1;
    if (node->kind == IR_SEQ && node->items.count) {
        print_sequence(printer, node);
        return;
    }
    printer->sought = NULL;
    if (node->kind != IR_BLOCK)
        declare_views(printer, node);
    print_head_line(printer, node, "");
    switch (node->kind) {
    case IR_IF: print_branches(printer, node); break;
    case IR_FOR: print_suite(printer, node->loop.body); break;
    case IR_WHILE: print_suite(printer, node->repeat.body); break;
    case IR_ATTR: print_suite(printer, node->attr.body); break;
    case IR_BLOCK:
        printer->indent++;
        print_block_body(printer, node);
        printer->indent--;
        break;
    default: break;
    }
}

static void print_function(Printer *printer, IrRef function) {
    print_survey(printer, function);
    PRINT_LINE(printer, "@T.prim_func");
    print_head_line(printer, function, "");
    printer->indent++;
    if (function->function.attrs.count)
        PRINT_LINE(printer, "T.func_attr({%l})", function->function.attrs);
    print_statement(printer, function->function.body);
    printer->indent--;
}

static void print_module(Printer *printer, IrRef module) {
    IR_EACH (function, module->module.functions) {
        if (printer->line)
            PRINT_LINE(printer, "");
        print_function(printer, function);
    }
    if (module->module.skipped)
        PRINT_LINE(printer, "# functions that are not TIR: %d", (int64_t)module->module.skipped);
}

static void print_root(Printer *printer, IrRef root) {
    if (root->kind == IR_MODULE) {
        print_module(printer, root);
    } else if (root->kind == IR_FUNCTION) {
        print_function(printer, root);
    } else {
        print_survey(printer, root);
        if (ir_is_stmt(root))
            print_statement(printer, root);
        else
            PRINT_LINE(printer, "%n", root);
    }
}

const char *ir_listing(Arena *arena, IrRef root) {
    Arena *scratch = arena_new(arena);
    Printer printer = {.arena = scratch, .out = {scratch}, .limit = SIZE_MAX};
    print_root(&printer, root);
    const char *listing = arena_strdup(arena, text_string(&printer.out));
    arena_free(scratch);
    return listing;
}

Strings ir_listing_lines(Arena *arena, IrRef root, IrPrinted *printed, void *context) {
    Printer printer = {.arena = arena,
                       .out = {arena},
                       .limit = SIZE_MAX,
                       .plain_names = true,
                       .printed = printed,
                       .context = context};
    print_root(&printer, root);
    return printer.lines;
}

static void want(Printer *printer, IrQuote *quote) {
    IrRef statement = quote->statement;
    while (statement->kind == IR_SEQ && statement->items.count)
        statement = statement->items.items[0];
    Quotes *quotes = map_get(&printer->wanted, statement);
    if (!quotes) {
        quotes = ARENA_NEW(printer->arena, Quotes);
        map_put(printer->arena, &printer->wanted, statement, quotes);
    }
    VEC_PUSH(printer->arena, *quotes, quote);
}

void ir_quote(Arena *arena, IrRef root, IrQuote *quotes, size_t count) {
    Arena *scratch = arena_new(arena);
    Printer printer = {.arena = scratch, .out = {scratch}, .limit = SIZE_MAX, .plain_names = true};
    IrQuote *working = arena_copy(scratch, quotes, count * sizeof *quotes);
    for (size_t i = 0; i < count; i++) {
        if (!working[i].line)
            want(&printer, &working[i]);
    }
    if (printer.wanted.count)
        print_root(&printer, root);
    Map copies = {0}; // quotes of one line share its text
    for (size_t i = 0; i < count; i++) {
        if (quotes[i].line || !working[i].line)
            continue;
        if (!map_get(&copies, working[i].text))
            map_put(scratch, &copies, working[i].text, arena_strdup(arena, working[i].text));
        working[i].text = map_get(&copies, working[i].text);
        working[i].node = quotes[i].node;
        quotes[i] = working[i];
    }
    arena_free(scratch);
}
