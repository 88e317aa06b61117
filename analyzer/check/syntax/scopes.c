// A shared node can be right in one place and wrong in another. So the walk logs what each node
// does to variables, and where it meets the node again it replays the distinct entries.
#include "analyzer/check/syntax/scopes.h"

#include "ir/make.h"
#include "ir/query.h"
#include "ir/walk.h"

#include <string.h>

typedef struct {
    ScopedVariable scoped;
    size_t level; // 1 + its place on the stack of definitions; 0 while out of scope
    RuleSet asked, failed;
    const void *summarised_in[VARIABLE_ACTIONS];
} Variable;

typedef struct {
    VariableAction action;
    Variable *variable;
    size_t level; // the variable's, just before
    Site site;
} Event;

typedef VEC(Event) Events;

// The first place where a rule did not hold for a variable.
typedef struct {
    Rule rule;
    const Variable *variable;
    Site site;
} Breach;

typedef struct {
    size_t first, end; // in the log
    size_t level;      // how many definitions were in scope
    bool summarised;
    Events summary;
} PastVisit;

typedef struct {
    Arena *arena;
    Map variables, visits;
    VEC(Variable *) all, stack;
    Events log;
    RuleSet judges[VARIABLE_ACTIONS];
    VEC(Breach) breaches;
    IrVec unmodelled_statements;
    Site unmodelled;
    Site site;
    bool device_kernel;
} Scopes;

static void visit(IrRef node, void *context);

static Variable *variable_of(Scopes *scopes, IrRef var) {
    Variable *variable = map_get(&scopes->variables, var);
    if (!variable) {
        variable = ARENA_NEW(scopes->arena, Variable);
        variable->scoped.var = var;
        map_put(scopes->arena, &scopes->variables, var, variable);
        VEC_PUSH(scopes->arena, scopes->all, variable);
    }
    return variable;
}

static void record(Scopes *scopes, VariableAction action, Variable *variable, Site site) {
    VEC_PUSH(scopes->arena, scopes->log, (Event){action, variable, variable->level, site});
    VariableOccurrence occurrence = {&variable->scoped, site.node, scopes->arena};
    variable->asked |= scopes->judges[action];
    for (RuleSet rest = scopes->judges[action] & ~variable->failed; rest; rest &= rest - 1) {
        Rule rule = (Rule)__builtin_ctzll(rest);
        if (rule_check(rule)->variables->holds(&occurrence))
            continue;
        variable->failed |= (RuleSet)1 << rule;
        VEC_PUSH(scopes->arena, scopes->breaches, (Breach){rule, variable, site});
    }
}

// Brings a variable into scope unless it is there, and asks no questions.
static void provide(Scopes *scopes, IrRef var) {
    Variable *variable = variable_of(scopes, var);
    if (variable->scoped.definer)
        return;
    VEC_PUSH(scopes->arena, scopes->stack, variable);
    variable->scoped.definer = scopes->site.node;
    variable->level = scopes->stack.count;
    variable->scoped.ever_defined = true;
}

static void provide_all_of(Scopes *scopes, IrRef node) {
    IrList vars = ir_collect(scopes->arena, node, IR_VAR);
    IR_EACH (var, vars)
        provide(scopes, var);
}

static void define(Scopes *scopes, IrRef var) {
    record(scopes, VARIABLE_DEFINITION, variable_of(scopes, var), scopes->site);
    provide(scopes, var);
}

static void close_scope(Scopes *scopes, size_t level) {
    while (scopes->stack.count > level) {
        Variable *variable = scopes->stack.items[--scopes->stack.count];
        variable->scoped.definer = NULL;
        variable->level = 0;
    }
}

static void visit_all(Scopes *scopes, IrList nodes) {
    IR_EACH (node, nodes)
        visit(node, scopes);
}

static void visit_body(Scopes *scopes, IrRef body) {
    size_t level = scopes->stack.count;
    visit(body, scopes);
    close_scope(scopes, level);
}

static void visit_loop(Scopes *scopes, IrRef loop) {
    visit(loop->loop.min, scopes);
    visit(loop->loop.extent, scopes);
    visit(loop->loop.step, scopes);
    define(scopes, loop->loop.var);
    visit_body(scopes, loop->loop.body);
}

// An access needs the pointer and what the address is computed from. The sizes of a device
// kernel's views may be bound by nothing.
static void visit_accessed(Scopes *scopes, IrRef buffer) {
    IrList shape = buffer->buffer.shape;
    visit(buffer->buffer.data, scopes);
    if (scopes->device_kernel || buffer->buffer.layout != IR_LAYOUT_STRIDED)
        return;
    for (size_t i = 1; i < shape.count && !buffer->buffer.strides.count; i++)
        visit(shape.items[i], scopes);
}

// Strides and an offset may be variables that only lowering gives a value.
static void visit_allocated(Scopes *scopes, IrRef buffer) {
    visit_all(scopes, buffer->buffer.shape);
    define(scopes, buffer->buffer.data);
    provide_all_of(scopes, buffer);
}

static void visit_axes(Scopes *scopes, IrList axes) {
    IR_EACH (axis, axes)
        visit(axis->axis.value, scopes);
    IR_EACH (axis, axes)
        define(scopes, axis->axis.var);
}

// Domains, reads and writes are declarations: nothing evaluates them.
static void visit_block(Scopes *scopes, IrRef block) {
    visit(block->block.predicate, scopes);
    visit_axes(scopes, block->block.axes);
    IR_EACH (buffer, block->block.buffers)
        visit_allocated(scopes, buffer);
    visit_all(scopes, block->block.matches);
    visit_body(scopes, block->block.init);
    visit_body(scopes, block->block.body);
}

static void visit_reduce(Scopes *scopes, IrRef reduce) {
    IrRef reducer = reduce->reduce.reducer;
    visit_all(scopes, reduce->reduce.init);
    visit_axes(scopes, reduce->reduce.axes);
    visit(reduce->reduce.condition, scopes);
    visit_all(scopes, reduce->reduce.sources);
    IR_EACH (var, reducer->reducer.lhs)
        provide(scopes, var);
    IR_EACH (var, reducer->reducer.rhs)
        provide(scopes, var);
    visit_all(scopes, reducer->reducer.results);
}

static void visit_attribute(Scopes *scopes, IrRef attr) {
    visit(attr->attr.value, scopes);
    if (attr->attr.node && strcmp(attr->attr.key, "buffer_bind_scope") == 0)
        provide_all_of(scopes, attr->attr.node);
    visit(attr->attr.body, scopes);
}

static void visit_unmodelled(Scopes *scopes, IrRef node) {
    IrRef first = scopes->unmodelled.node;
    if (!first || (ir_is_stmt(node) && !ir_is_stmt(first)))
        scopes->unmodelled = scopes->site;
    if (!ir_is_stmt(node))
        return;
    VEC_PUSH(scopes->arena, scopes->unmodelled_statements, node);
    IR_EACH (var, node->unknown.defines)
        provide(scopes, var);
}

static void visit_fields(Scopes *scopes, IrRef node) {
    switch (node->kind) {
    case IR_LET:
    case IR_BIND:
        visit(node->let.value, scopes);
        define(scopes, node->let.var);
        visit(node->let.body, scopes);
        break;
    case IR_BUFFER: visit_accessed(scopes, node); break;
    case IR_REDUCE: visit_reduce(scopes, node); break;
    case IR_ALLOC:
        visit(node->alloc.condition, scopes);
        visit_allocated(scopes, node->alloc.buffer);
        break;
    case IR_MATCH:
        visit(node->match.source, scopes);
        provide_all_of(scopes, node->match.buffer);
        break;
    case IR_IF:
        visit(node->branch.condition, scopes);
        visit_body(scopes, node->branch.then);
        visit_body(scopes, node->branch.otherwise);
        break;
    case IR_FOR: visit_loop(scopes, node); break;
    case IR_ATTR: visit_attribute(scopes, node); break;
    case IR_BLOCK: visit_block(scopes, node); break;
    case IR_UNKNOWN_STMT:
    case IR_UNKNOWN_EXPR: visit_unmodelled(scopes, node); break;
    case IR_DECL: break;
    default: ir_each_child(node, visit, scopes);
    }
}

// The first event of each kind that concerns what lies outside the node.
static void summarise(Scopes *scopes, PastVisit *past) {
    for (size_t i = past->first; i < past->end && i < scopes->log.count; i++) {
        Event event = scopes->log.items[i];
        const void **mark = &event.variable->summarised_in[event.action];
        if (*mark != past && event.level <= past->level) {
            *mark = past;
            VEC_PUSH(scopes->arena, past->summary, event);
        }
    }
    past->summarised = true;
}

static void replay(Scopes *scopes, IrRef node, PastVisit *past) {
    if (!past->summarised)
        summarise(scopes, past);
    VEC_EACH (event, past->summary) {
        IrRef statement = ir_is_stmt(node) ? event->site.statement : scopes->site.statement;
        record(scopes, event->action, event->variable, (Site){event->site.node, statement});
    }
}

// A variable's own span is where it was declared, so a use is placed at the node around it.
static void enter(Scopes *scopes, IrRef node) {
    Site outer = scopes->site;
    if (node->kind != IR_BUFFER)
        scopes->site = (Site){node, ir_is_stmt(node) ? node : outer.statement};
    visit_fields(scopes, node);
    scopes->site = outer;
}

// `node` may be NULL.
static void visit(IrRef node, void *context) {
    Scopes *scopes = context;
    if (!node || node->kind < IR_VAR)
        return;
    if (node->kind == IR_VAR) {
        record(scopes, VARIABLE_USE, variable_of(scopes, node), scopes->site);
        return;
    }
    if (ir_defines(node) || node->kind == IR_BUFFER) {
        enter(scopes, node);
        return;
    }
    PastVisit *past = map_get(&scopes->visits, node);
    if (past) {
        replay(scopes, node, past);
        return;
    }
    past = ARENA_NEW(scopes->arena, PastVisit);
    *past = (PastVisit){.first = scopes->log.count, .level = scopes->stack.count};
    enter(scopes, node);
    close_scope(scopes, past->level);
    past->end = scopes->log.count;
    map_put(scopes->arena, &scopes->visits, node, past);
}

static void report_breaches(Scopes *scopes, Verdicts *verdicts) {
    IrRef unmodelled = IR_MAKE(scopes->arena, .kind = IR_TUPLE,
                               .items = ir_list_of(scopes->unmodelled_statements));
    IrList vars = ir_collect(scopes->arena, unmodelled, IR_VAR);
    IR_EACH (var, vars)
        variable_of(scopes, var)->scoped.in_unmodelled = true;
    VEC_EACH (breach, scopes->breaches)
        rule_check(breach->rule)
            ->variables->report(verdicts, &breach->variable->scoped, breach->site);
}

Site walk_scopes(Verdicts *verdicts) {
    IrRef function = verdicts->function;
    Scopes scopes = {.arena = arena_new(verdicts->arena),
                     .site = {function, function->function.body},
                     .device_kernel = ir_is_device_kernel(function)};
    for (Rule rule = 0; rule < RULE_COUNT; rule++) {
        if (rule_check(rule)->variables)
            scopes.judges[rule_check(rule)->variables->action] |= (RuleSet)1 << rule;
    }
    IR_EACH (param, function->function.params)
        provide_all_of(&scopes, param);
    visit(function->function.body, &scopes);
    if (scopes.breaches.count)
        report_breaches(&scopes, verdicts);
    VEC_EACH (variable, scopes.all) {
        for (RuleSet held = (*variable)->asked & ~(*variable)->failed; held; held &= held - 1)
            verdicts_prove(verdicts, (Rule)__builtin_ctzll(held), STEP_SYNTAX, 1);
    }
    arena_free(scopes.arena);
    return scopes.unmodelled;
}
