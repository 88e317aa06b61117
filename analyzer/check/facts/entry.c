// The start of the walk: what the caller passes, and what the options say about it.
#include "analyzer/check/facts/in_place.h"
#include "analyzer/check/facts/walk.h"
#include "ir/make.h"
#include "ir/walk.h"

#include <string.h>

// Shared nodes and calls are visited at each use, up to this many times the function's own size.
enum { VISITS = 20000, VISITS_PER_NODE = 32 };

static const NamedValue *setting_for(const Walk *w, IrRef var) {
    VEC_EACH (setting, w->facts->options->settings) {
        if (strcmp(setting->name, ir_name(var)) == 0)
            return setting;
    }
    return NULL;
}

// ---- Bare pointers. The kernel library of TIRx gives each one extents that nothing else mentions,
// and names them after it. They say nothing unless the user does.

static IrWalk note_mention(IrRef node, void *context) {
    Walk *w = context;
    IR_EACH (param, w->facts->entry->function.params) {
        if (param == node)
            return IR_WALK_PRUNE;
    }
    if (node->kind == IR_VAR && map_get(&w->unstated, node))
        map_put(w->arena, &w->unstated, node, NULL);
    return IR_WALK_INTO;
}

static void note_mentions(Walk *w, IrRef expr) {
    if (expr && w->unstated.count)
        ir_walk(w->arena, expr, note_mention, w);
}

static void find_unstated_extents(Walk *w, IrRef function, IrClauses clauses) {
    IR_EACH (param, function->function.params) {
        for (size_t i = 0; param->kind == IR_BUFFER && i < param->buffer.shape.count; i++) {
            IrRef extent = param->buffer.shape.items[i];
            if (extent->kind == IR_VAR && ir_writes_barriers(function) && !setting_for(w, extent) &&
                !strcmp(ir_name(extent), arena_format(w->arena, "%s_dim%zu", ir_name(param), i)))
                map_put(w->arena, &w->unstated, extent, param);
        }
    }
    IR_EACH (param, function->function.params) {
        IrList shape = param->kind == IR_BUFFER ? param->buffer.shape : (IrList){0};
        IR_EACH (extent, shape) {
            if (map_get(&w->unstated, extent) != param)
                note_mentions(w, extent);
        }
    }
    note_mentions(w, function->function.body);
    VEC_EACH (clause, clauses) {
        note_mentions(w, clause->condition);
        note_mentions(w, clause->filter);
        VEC_EACH (range, clause->ranges)
            note_mentions(w, range->stop);
    }
}

// ---- What is stated.

static void introduce(Walk *w, IrRef var, Origin origin, Wide least) {
    if (look_up(w, var) || map_get(&w->unstated, var))
        return;
    Interval range = interval_of_type(var->type);
    const NamedValue *setting = is_integral(var->type) ? setting_for(w, var) : NULL;
    Term term = NULL;
    if (setting && (setting->value < range.lo || setting->value > range.hi))
        w->facts->error = arena_format(w->facts->results, "--set %s: %s can't hold that value",
                                       setting->name, ir_type_name(var->type).text);
    if (setting && origin == ORIGIN_SIZE && setting->value < 0)
        w->facts->error =
            arena_format(w->facts->results, "--set %s: a size can't be negative", setting->name);
    range.lo = wide_max(range.lo, least);
    const Interval *promised = map_get(&w->promised, var);
    range = promised ? *promised : range;
    if (setting || range.lo == range.hi)
        term = term_constant(w->terms, setting ? setting->value : range.lo);
    else if (ir_type_is_vector(var->type))
        term = unknown_value(w, var->type);
    else
        term = term_var(w->terms, ir_name(var), origin, range);
    if (term->own_origin == ORIGIN_SIZE)
        VEC_PUSH(w->arena, w->facts->sizes, term);
    define_value(w, var, NULL, term, is_integral(var->type) && term->own_origin != ORIGIN_OPAQUE);
}

static void introduce_shape(Walk *w, IrRef buffer) {
    IR_EACH (extent, buffer->buffer.shape) {
        if (extent->kind == IR_VAR && is_integral(extent->type))
            introduce(w, extent, ORIGIN_SIZE, 1);
    }
}

// Strides that the caller chooses are taken to keep the elements apart, and nothing else is known
// of them.
static bool introduce_strides(Walk *w, IrRef buffer) {
    bool free_strides = false;
    IR_EACH (stride, buffer->buffer.strides) {
        if (stride->kind == IR_VAR && !map_get(&w->survey.in_shapes, stride))
            introduce(w, stride, ORIGIN_OPAQUE, 1);
        free_strides |= stride->kind == IR_VAR && look_up(w, stride) &&
                        look_up(w, stride)->term->origins & ORIGIN_OPAQUE;
    }
    return free_strides;
}

static void introduce_offset(Walk *w, IrRef buffer) {
    IrRef offset = buffer->buffer.elem_offset;
    IrList vars = offset ? ir_collect(w->arena, offset, IR_VAR) : (IrList){0};
    IR_EACH (var, vars) {
        if (var == offset || (is_integral(var->type) && !map_get(&w->survey.in_shapes, var)))
            introduce(w, var, ORIGIN_SIZE, 0);
    }
}

static void introduce_scalars(Walk *w, IrRef function) {
    IrList params = function->function.params, sizes = ir_size_vars(w->arena, function);
    IR_EACH (param, params) {
        if (param->kind == IR_BUFFER)
            introduce_shape(w, param);
    }
    IR_EACH (param, params) {
        if (param->kind == IR_BUFFER)
            introduce_strides(w, param);
    }
    IR_EACH (param, params) {
        if (param->kind == IR_BUFFER)
            introduce_offset(w, param);
    }
    IR_EACH (size, sizes)
        introduce(w, size, ORIGIN_SIZE, 1);
    IR_EACH (param, params) {
        if (param->kind != IR_VAR || param->type.code == IR_HANDLE || look_up(w, param))
            continue;
        bool size = is_integral(param->type) &&
                    (param->var.is_size || map_get(&w->survey.in_shapes, param));
        introduce(w, param, size ? ORIGIN_SIZE : ORIGIN_INPUT, size ? 1 : -WIDE_INFINITY);
    }
}

static void give(Walk *w, Term condition) {
    w->facts->given = term_and(w->terms, w->facts->given, condition);
}

static void walk_clauses(Walk *w, IrClauses clauses, bool on_scalars) {
    VEC_EACH (clause, clauses) {
        if (clause_is_on_scalars(w->arena, clause) == on_scalars)
            walk_clause(w, clause);
    }
}

// Terms are simplified by the ranges of their variables, so a first reading of the contract finds
// the range that each scalar argument is to have.
static void find_promised_ranges(Walk *w, IrRef function, IrClauses clauses) {
    Facts *facts = w->facts;
    Scope scope = scope_open(w);
    introduce_scalars(w, function);
    walk_clauses(w, clauses, true);
    IR_EACH (param, function->function.params) {
        const Meaning *meaning = param->kind == IR_VAR ? look_up(w, param) : NULL;
        if (!meaning || meaning->term->own_origin != ORIGIN_INPUT || !is_integral(param->type))
            continue;
        Interval range = ranges_bounds(facts->prover, facts->given, meaning->term);
        if (range.lo <= range.hi)
            map_put(w->arena, &w->promised, param, arena_copy(w->arena, &range, sizeof range));
    }
    scope_close(w, &scope);
    facts->given = w->terms->one;
    facts->sizes.count = 0;
}

static void note_bounded_sizes(Walk *w) {
    VEC_EACH (size, w->facts->sizes) {
        if (ranges_bounds(w->facts->prover, w->facts->given, *size).hi < (*size)->range.hi)
            map_add(w->arena, &w->facts->bounded, *size);
    }
}

static void introduce_buffer(Walk *w, IrRef buffer) {
    Terms *terms = w->terms;
    const Meaning *twin = look_up(w, buffer->buffer.data);
    Storage *storage =
        twin && twin->pointer.storage ? twin->pointer.storage : new_storage(w, buffer->buffer.data);
    size_storage(w, storage, buffer);
    if (twin)
        storage->bits = NULL;
    IR_EACH (extent, buffer->buffer.shape)
        storage->is_bare |= map_get(&w->unstated, extent) != NULL;
    storage->free_strides = introduce_strides(w, buffer);
    if (storage->free_strides)
        facts_assume(
            w->facts, &w->place,
            arena_format(w->arena, "the strides of %s keep its elements apart", ir_name(buffer)));
    const View *view = storage->view;
    for (size_t i = 0; i < buffer->buffer.shape.count; i++) {
        if (view->shape[i] && view->shape[i]->origins == ORIGIN_SIZE)
            give(w, term_le(terms, terms->zero, view->shape[i]));
    }
    if (buffer->buffer.offset_factor > 1 && view->offset->kind == TERM_VAR)
        give(w, term_eq(terms, terms->zero,
                        term_mod(terms, view->offset,
                                 term_constant(terms, buffer->buffer.offset_factor))));
    else
        note_alignment(w, buffer, view);
}

static void introduce_pointers(Walk *w, IrRef function) {
    IR_EACH (param, function->function.params) {
        if (param->kind == IR_BUFFER)
            introduce_buffer(w, param);
    }
    IR_EACH (param, function->function.params) {
        if (param->kind == IR_VAR && !look_up(w, param))
            give_meaning(w, param, (Meaning){.pointer = {new_storage(w, param), w->terms->zero}});
    }
}

static void introduce_arguments(Walk *w, IrRef function) {
    Facts *facts = w->facts;
    IrContract contract = ir_contract(w->arena, function, facts->options->assumptions);
    facts->clauses = contract.clauses;
    if (contract.error)
        facts->error = arena_strdup(facts->results, contract.error);
    find_unstated_extents(w, function, contract.clauses);
    if (contract.clauses.count)
        find_promised_ranges(w, function, contract.clauses);
    introduce_scalars(w, function);
    walk_clauses(w, contract.clauses, true);
    note_bounded_sizes(w);
    introduce_pointers(w, function);
    walk_clauses(w, contract.clauses, false);
    facts->prover->theory = facts->contract ? &facts->contract->theory : NULL;
    // Everything follows from a contradiction.
    if (contract.clauses.count && !facts->error && facts_find_input(facts) == SOLUTION_NONE)
        facts->error =
            arena_format(facts->results, "the contract of %s contradicts itself: no input keeps it",
                         ir_name(function));
}

void facts_gather(Facts *facts) {
    Terms *terms = facts->terms;
    IrRef function = facts->entry;
    Walk walk = {facts,
                 facts->arena,
                 terms,
                 survey_function(facts->arena, facts->module, function),
                 .dispatch = {compute_value, compute_pointer, dispatch_statement},
                 .place = {terms->one, terms->one, terms->one, terms->one, .function = function},
                 .statement = function,
                 .phase = terms->zero};
    Walk *w = &walk;
    w->budget = VISITS + VISITS_PER_NODE * w->survey.node_count;
    // Most of the ledger's entries are accesses, and an array that grows leaves its copies behind.
    facts->accesses.capacity = facts->ledger.entries.count;
    facts->accesses.items = ARENA_ARRAY(facts->arena, Access, facts->accesses.capacity);
    facts->given = terms->one;
    facts_verdicts(facts, function);
    VEC_PUSH(w->arena, w->callers, function);
    w->offset_reading = term_opaque_condition(w->terms);
    w->promotes = facts_disagreement(
        facts, "C computes arithmetic on fewer than 32 bits as int, and LLVM wraps it");
    IrRef premise = ir_lookup(function->function.attrs, "tirlint.premise");
    if (premise && premise->kind == IR_STRING)
        facts_assume(facts, &w->place, premise->string);
    introduce_arguments(w, function);
    facts->body_from = terms_mark(terms);
    if (!facts->error)
        walk_statement(w, function->function.body);
    doubt_windows(w);
    doubt_retyped_allocations(w);
    if (!w->facts->error && w->budget)
        doubt_in_place(w);
}
