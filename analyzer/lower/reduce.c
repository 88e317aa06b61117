// Expands each Reduce expression into loops that accumulate in registers before its statement.
#include "analyzer/lower/pass.h"

// The statements that must run before an expression.
typedef struct {
    Lowering *lowering;
    IrVec statements;
    Map expanded;
} Prelude;

static IrRef expand(IrRef node, void *context);

// `target = value`, after the loops of the value's own reductions.
static IrRef assignment(Lowering *lowering, IrRef target, IrRef value) {
    Prelude inner = {.lowering = lowering};
    value = expand(value, &inner);
    VEC_PUSH(lowering->arena, inner.statements, lower_assign(lowering, target, value));
    return lower_seq(lowering, inner.statements);
}

static IrRef accumulation(Lowering *lowering, IrRef node, IrList totals) {
    Prelude step = {.lowering = lowering}, test = {.lowering = lowering};
    IrVec sources = {0};
    IR_EACH (source, node->reduce.sources) {
        IrRef value = expand(source, &step);
        VEC_PUSH(lowering->arena, sources, value);
    }
    lower_combine(lowering, node->reduce.reducer, totals, totals, ir_list_of(sources),
                  &step.statements);
    IrRef condition = node->reduce.condition ? expand(node->reduce.condition, &test) : NULL;
    VEC_PUSH(lowering->arena, test.statements,
             lower_guarded(lowering, condition, lower_seq(lowering, step.statements)));
    return lower_seq(lowering, test.statements);
}

static IrRef expand_reduce(Prelude *prelude, IrRef node) {
    Lowering *lowering = prelude->lowering;
    Arena *arena = lowering->arena;
    IrRef reducer = node->reduce.reducer;
    IrList starts = node->reduce.init.count ? node->reduce.init : reducer->reducer.identities;
    IrVec totals = {0};
    IR_EACH (start, starts) {
        IrRef total = lower_register(lowering, "total", start->type, &prelude->statements);
        VEC_PUSH(arena, totals, total);
        VEC_PUSH(arena, prelude->statements, assignment(lowering, total, start));
    }
    if (node->reduce.value_index < 0 || (size_t)node->reduce.value_index >= totals.count ||
        node->reduce.sources.count != totals.count || reducer->reducer.lhs.count != totals.count ||
        reducer->reducer.rhs.count != totals.count ||
        reducer->reducer.results.count != totals.count)
        return lower_fail(lowering, node, "a reduction and its reducer differ in length");
    IrRef nest = accumulation(lowering, node, ir_list_of(totals));
    for (size_t i = node->reduce.axes.count; i--;) {
        IrRef axis = node->reduce.axes.items[i], domain = axis->axis.domain;
        if (!domain)
            return lower_fail(lowering, node, "a reduction axis has no range");
        nest = ir_for(arena, IR_LOOP_SERIAL, axis->axis.var, domain->range.min,
                      domain->range.extent, nest);
        nest = lower_with_span(lowering, nest, node->span);
    }
    // Reductions share their axes, and loops may not.
    VEC_PUSH(arena, prelude->statements, lower_copy(lowering, nest, NULL, NULL));
    return totals.items[node->reduce.value_index];
}

// A reduction in an arm runs only if the arm is chosen.
static IrRef expand_choice(Prelude *prelude, IrRef condition, IrRef then, IrRef otherwise) {
    Lowering *lowering = prelude->lowering;
    condition = expand(condition, prelude);
    IrRef chosen = lower_register(lowering, "chosen", then->type, &prelude->statements);
    VEC_PUSH(lowering->arena, prelude->statements,
             ir_if(lowering->arena, condition, assignment(lowering, chosen, then),
                   assignment(lowering, chosen, otherwise)));
    return chosen;
}

static IrRef expand_once(Prelude *prelude, IrRef node) {
    Lowering *lowering = prelude->lowering;
    if (node->kind == IR_REDUCE)
        return expand_reduce(prelude, node);
    if (node->kind == IR_SELECT && !ir_type_is_vector(node->branch.condition->type))
        return expand_choice(prelude, node->branch.condition, node->branch.then,
                             node->branch.otherwise);
    if (ir_is_call(node, IR_OP_IF_THEN_ELSE))
        return expand_choice(prelude, node->call.args.items[0], node->call.args.items[1],
                             node->call.args.items[2]);
    if (node->kind != IR_LET)
        return ir_map_children(lowering->arena, node, expand, prelude);
    IrRef var = ir_make(lowering->arena, node->let.var), value = expand(node->let.value, prelude);
    VEC_PUSH(lowering->arena, prelude->statements, ir_bind(lowering->arena, var, value));
    return expand(lower_replace(lowering, node->let.body, node->let.var, var), prelude);
}

static IrRef expand_statement(Prelude *prelude, IrRef node) {
    Lowering *lowering = prelude->lowering;
    Prelude own = {.lowering = lowering};
    IrList items = lower_items(lowering, node);
    IR_EACH (item, items) {
        size_t before = own.statements.count;
        own.expanded = (Map){0};
        IrRef result = item->kind == IR_SEQ ? expand(item, &own)
                                            : ir_map_children(lowering->arena, item, expand, &own);
        if (own.statements.count > before && (item->kind == IR_WHILE || item->kind == IR_BLOCK))
            lower_fail(lowering, item, "a reduction stands in a while's test or a block's header");
        VEC_PUSH(lowering->arena, own.statements, result);
    }
    return lower_seq(lowering, own.statements);
}

static IrRef expand(IrRef node, void *context) {
    Prelude *prelude = context;
    Lowering *lowering = prelude->lowering;
    if (lowering->error || !lower_has(lowering, node, LOWER_REDUCES))
        return node;
    if (ir_is_stmt(node))
        return expand_statement(prelude, node);
    IrRef result = map_get(&prelude->expanded, node);
    if (!result) {
        result = expand_once(prelude, node);
        map_put(lowering->arena, &prelude->expanded, node, result);
    }
    if (++lowering->growth > LOWER_MOST_GROWTH)
        lower_fail(lowering, node, "its reductions expand to over %d nodes", LOWER_MOST_GROWTH);
    return result;
}

IrRef lower_reduce(Lowering *lowering, IrRef body) {
    return expand(body, &(Prelude){.lowering = lowering});
}
