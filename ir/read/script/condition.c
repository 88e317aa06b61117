#include "ir/read/script/condition.h"

#include "ir/read/script/translate.h"
#include "ir/walk.h"

#include <string.h>

static bool calls(PyRef node, const char *name) {
    return node->kind == PY_CALL && node->a->kind == PY_NAME && strcmp(node->a->text, name) == 0;
}

static bool is_and(PyRef node) {
    return node->kind == PY_BINARY && strcmp(node->text, "and") == 0;
}

static bool quantifies(PyRef node) {
    return calls(node, "all") || (is_and(node) && (quantifies(node->a) || quantifies(node->b)));
}

static _Noreturn void expected(Translator *t, const char *what) {
    t->advice = what;
    script_give_up(t, "this");
}

// As in Python, a negative constant counts from the end.
static IrRef checked_load(IrRef node, void *context) {
    Translator *t = context;
    if (node->kind != IR_LOAD)
        return node;
    IrRef buffer = node->access.buffer;
    if (node->access.indices.count != buffer->buffer.shape.count || ir_type_is_vector(node->type))
        expected(t, arena_format(t->arena, "one element of %s, whose rank is %zu", ir_name(buffer),
                                 buffer->buffer.shape.count));
    IrVec indices = {0};
    IR_EACH (index, node->access.indices) {
        IrRef extent = buffer->buffer.shape.items[indices.count];
        if (!ir_type_is_integer(index->type))
            expected(t, "an integer as an index");
        bool from_end = index->kind == IR_INT_IMM && index->int_value < 0 && extent->kind != IR_ANY;
        IrRef wide = script_cast(t, IR_INT64, index);
        VEC_PUSH(t->arena, indices, from_end ? script_operate(t, IR_OP_ADD, extent, wide) : wide);
    }
    return ir_load(t->arena, buffer, ir_list_of(indices));
}

static IrRef expression(Translator *t, PyRef node) {
    IrRef value = script_expr(t, script_evaluate(t, node));
    return ir_rewrite(t->arena, value, NULL, checked_load, t);
}

static IrRef condition(Translator *t, PyRef node) {
    IrRef value = expression(t, node);
    if (!ir_type_equal(value->type, IR_BOOL_TYPE))
        expected(t, "a condition, such as n <= 4096");
    return value;
}

static IrRef limit(Translator *t, PyRef node) {
    IrRef value = expression(t, node);
    if (!ir_type_is_integer(value->type) || ir_type_is_vector(value->type))
        expected(t, "an integer in range()");
    return script_cast(t, IR_INT64, value);
}

static IrQuantifier quantifier(Translator *t, PyRef clause) {
    PyList limits = clause->b->items;
    if (clause->a->kind != PY_NAME || !calls(clause->b, "range") || !limits.count ||
        limits.count > 2)
        expected(t, "'for NAME in range(STOP)' or 'for NAME in range(START, STOP)'");
    IrQuantifier range = {ir_var(t->arena, clause->a->text, IR_INT64)};
    range.start = limits.count == 2 ? limit(t, limits.items[0]) : ir_int(t->arena, IR_INT64, 0);
    range.stop = limit(t, limits.items[limits.count - 1]);
    script_bind_name(t, clause->a->text, script_node(range.var));
    return range;
}

// `outer` has the ranges and the filter around the node.
static void add_clauses(Translator *t, PyRef node, IrClause outer, IrClauses *clauses) {
    if (!quantifies(node)) {
        outer.condition = condition(t, node);
        VEC_PUSH(t->arena, *clauses, outer);
        return;
    }
    if (is_and(node)) {
        add_clauses(t, node->a, outer, clauses);
        add_clauses(t, node->b, outer, clauses);
        return;
    }
    PyRef generator = node->items.count == 1 ? node->items.items[0] : NULL;
    if (!generator || generator->kind != PY_COMPREHENSION)
        expected(t, "all(CONDITION for NAME in range(...))");
    IrClause inner = {outer.text, .filter = outer.filter};
    VEC_EACH (range, outer.ranges)
        VEC_PUSH(t->arena, inner.ranges, *range);
    size_t bound = t->scope->bindings.count;
    VEC_EACH (part, generator->items) {
        if ((*part)->kind == PY_CLAUSE) {
            VEC_PUSH(t->arena, inner.ranges, quantifier(t, *part));
            continue;
        }
        IrRef filter = condition(t, *part);
        inner.filter = inner.filter ? ir_binary(t->arena, IR_OP_AND, inner.filter, filter) : filter;
    }
    add_clauses(t, generator->a, inner, clauses);
    script_unbind(t, bound);
}

// Otherwise these would be unknown names, and the line would apply to nothing.
static const char *misplaced(const char *name) {
    if (strcmp(name, "all") == 0)
        return "all(...) may only be the whole condition, or be joined to others by 'and'";
    return strcmp(name, "any") == 0 || strcmp(name, "sum") == 0
               ? "a condition can use all(...), but not any(...) or sum(...)"
               : NULL;
}

static ScriptCondition translate(Translator *t, const char *text, PyRef node) {
    if (setjmp(t->escape)) {
        if (t->unknown_name && misplaced(t->unknown_name))
            return (ScriptCondition){.error = misplaced(t->unknown_name)};
        if (t->unknown_name)
            return (ScriptCondition){.unknown_name = t->unknown_name};
        return (ScriptCondition){.error = t->advice
                                              ? arena_format(t->arena, "expected %s", t->advice)
                                              : arena_format(t->arena, "can't use %s", t->failure)};
    }
    IrClauses clauses = {0};
    add_clauses(t, node, (IrClause){text}, &clauses);
    return (ScriptCondition){clauses};
}

ScriptCondition script_read_condition(Arena *arena, const char *text, IrList names) {
    PySource source = {arena, arena_new(arena), ""};
    // This dialect promotes the sides of a comparison, so sizes of any width can be compared.
    Translator t = {.arena = arena,
                    .scratch = source.scratch,
                    .dialect = DIALECT_HYBRID,
                    .scope = &(ScriptScope){.is_script = true}};
    IR_EACH (named, names) {
        const char *name = ir_name(named);
        if (*name)
            script_bind_name(&t, py_intern(&source, name, strlen(name)), script_node(named));
    }
    PyRef parsed = py_parse_arguments(&source, text);
    ScriptCondition result = {.error = parsed ? "expected one condition" : source.error};
    if (parsed && parsed->items.count == 1)
        result = translate(&t, text, parsed->items.items[0]);
    arena_free(source.scratch);
    return result;
}
