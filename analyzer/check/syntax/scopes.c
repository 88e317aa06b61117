// undefined-var, redefined-var and use-after-free. Each variable is one obligation of each rule.
//
// A shared node can be right in one place and wrong in another. So the walk logs what each node
// does to variables, and where it meets the node again it replays the distinct entries.
#include "analyzer/check/syntax.h"
#include "ir/equal.h"
#include "ir/make.h"
#include "ir/print.h"
#include "ir/query.h"
#include "ir/walk.h"

#include <string.h>

typedef enum { USE, DEFINE, RELEASE, ACTION_COUNT } Action;

// Code that may be skipped. What happened in it is certain only while it is open.
typedef struct {
    bool open;
} Branch;

typedef struct {
    Verdict verdict;
    Site site;
    bool arose;
} Obligation;

typedef struct {
    IrRef var;
    IrRef definer;          // NULL while it is out of scope
    size_t level;           // 1 + its place on the stack of definitions; 0 while out of scope
    const Branch *freed_in; // NULL until it is freed
    bool ever_defined;
    Obligation obligations[ACTION_COUNT];
    const void *summarised_in[ACTION_COUNT];
} Variable;

typedef struct {
    Action action;
    Variable *variable;
    size_t level; // the variable's, just before
    Site site;
} Event;

typedef VEC(Event) Events;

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
    size_t releases;
    const Branch *branch;
    Site site;
    bool device_kernel;
} Scopes;

static void visit(IrRef node, void *context);

static Variable *variable_of(Scopes *scopes, IrRef var) {
    Variable *variable = map_get(&scopes->variables, var);
    if (!variable) {
        variable = ARENA_NEW(scopes->arena, Variable);
        variable->var = var;
        map_put(scopes->arena, &scopes->variables, var, variable);
        VEC_PUSH(scopes->arena, scopes->all, variable);
    }
    return variable;
}

// Keeps the first of the worst verdicts.
static void conclude(Obligation *obligation, Verdict verdict, Site site) {
    if (obligation->verdict != VERDICT_REFUTED && verdict != VERDICT_PROVED &&
        verdict != obligation->verdict)
        *obligation = (Obligation){verdict, site};
    obligation->arose = true;
}

static bool binds_thread(IrRef node) {
    return node->kind == IR_FOR && ir_loop_thread(node) != IR_NO_THREAD;
}

// TVM lets a thread be bound again, and a let be repeated with an equal value. A statement that
// stands twice in a sequence is what unrolling leaves.
static bool may_repeat(Arena *scratch, IrRef first, IrRef second) {
    if (first->kind == IR_UNKNOWN_STMT || (first == second && ir_defines(first)))
        return true;
    if (first->kind == IR_LET && second->kind == IR_LET)
        return ir_equal(scratch, first->let.value, second->let.value);
    return binds_thread(first) && binds_thread(second);
}

static void record(Scopes *scopes, Action action, Variable *variable, Site site) {
    VEC_PUSH(scopes->arena, scopes->log, (Event){action, variable, variable->level, site});
    Obligation *obligation = &variable->obligations[action];
    IrRef definer = variable->definer;
    if (action == DEFINE) {
        bool fine = !definer || may_repeat(scopes->arena, definer, site.node);
        conclude(obligation, fine ? VERDICT_PROVED : VERDICT_REFUTED, site);
    } else if (action == USE) {
        conclude(obligation, definer ? VERDICT_PROVED : VERDICT_REFUTED, site);
        if (definer && variable->freed_in)
            conclude(&variable->obligations[RELEASE],
                     variable->freed_in->open ? VERDICT_REFUTED : VERDICT_UNKNOWN, site);
    } else {
        conclude(obligation, VERDICT_PROVED, site);
        scopes->releases++;
        if (!variable->freed_in || !variable->freed_in->open)
            variable->freed_in = scopes->branch;
    }
}

// Brings a variable into scope unless it is there, and asks no questions.
static void provide(Scopes *scopes, IrRef var) {
    Variable *variable = variable_of(scopes, var);
    if (variable->definer)
        return;
    VEC_PUSH(scopes->arena, scopes->stack, variable);
    variable->definer = scopes->site.node;
    variable->level = scopes->stack.count;
    variable->ever_defined = true;
    variable->freed_in = NULL;
}

static void provide_all_of(Scopes *scopes, IrRef node) {
    IrList vars = ir_collect(scopes->arena, node, IR_VAR);
    IR_EACH (var, vars)
        provide(scopes, var);
}

static void define(Scopes *scopes, IrRef var) {
    Variable *variable = variable_of(scopes, var);
    record(scopes, DEFINE, variable, scopes->site);
    provide(scopes, var);
    variable->freed_in = NULL;
}

static void close_scope(Scopes *scopes, size_t level) {
    while (scopes->stack.count > level) {
        Variable *variable = scopes->stack.items[--scopes->stack.count];
        variable->definer = NULL;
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

static void visit_branch(Scopes *scopes, IrRef body) {
    const Branch *outer = scopes->branch;
    Branch *branch = ARENA_NEW(scopes->arena, Branch);
    branch->open = true;
    scopes->branch = branch;
    visit_body(scopes, body);
    branch->open = false;
    scopes->branch = outer;
}

// What one iteration frees, the next one lacks. `count` is 0 if it is not known.
static void visit_iterations(Scopes *scopes, IrRef body, int64_t count) {
    size_t releases = scopes->releases;
    (count > 0 ? visit_body : visit_branch)(scopes, body);
    if (scopes->releases > releases && count != 1)
        visit_branch(scopes, body);
}

static void visit_loop(Scopes *scopes, IrRef loop) {
    int64_t count = 0;
    if (!loop->loop.step && !binds_thread(loop))
        ir_as_int(loop->loop.extent, &count);
    visit(loop->loop.min, scopes);
    visit(loop->loop.extent, scopes);
    visit(loop->loop.step, scopes);
    define(scopes, loop->loop.var);
    visit_iterations(scopes, loop->loop.body, count);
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
    if (block->block.init)
        visit_branch(scopes, block->block.init);
    (block->block.predicate ? visit_branch : visit_body)(scopes, block->block.body);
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
    case IR_FREE:
        visit(node->operand, scopes);
        record(scopes, RELEASE, variable_of(scopes, node->operand), scopes->site);
        break;
    case IR_IF:
        visit(node->branch.condition, scopes);
        visit_branch(scopes, node->branch.then);
        visit_branch(scopes, node->branch.otherwise);
        break;
    case IR_FOR: visit_loop(scopes, node); break;
    case IR_WHILE:
        visit(node->repeat.condition, scopes);
        visit_iterations(scopes, node->repeat.body, 0);
        break;
    case IR_ATTR: visit_attribute(scopes, node); break;
    case IR_BLOCK: visit_block(scopes, node); break;
    case IR_UNKNOWN_STMT:
        IR_EACH (var, node->unknown.defines)
            provide(scopes, var);
        break;
    case IR_UNKNOWN_EXPR:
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
    static const Branch unknown_branch;
    if (!past->summarised)
        summarise(scopes, past);
    const Branch *branch = scopes->branch;
    scopes->branch = &unknown_branch;
    VEC_EACH (event, past->summary) {
        IrRef statement = ir_is_stmt(node) ? event->site.statement : scopes->site.statement;
        record(scopes, event->action, event->variable, (Site){event->site.node, statement});
    }
    scopes->branch = branch;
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
        record(scopes, USE, variable_of(scopes, node), scopes->site);
        return;
    }
    if (ir_defines(node) || node->kind == IR_FREE || node->kind == IR_BUFFER) {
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

// What an unmodelled node mentions, it may define.
static void excuse_unmodelled(Scopes *scopes, IrRef function) {
    IrList statements = ir_collect(scopes->arena, function, IR_UNKNOWN_STMT);
    IrRef all = IR_MAKE(scopes->arena, .kind = IR_TUPLE, .items = statements);
    IrList vars = ir_collect(scopes->arena, all, IR_VAR);
    IR_EACH (var, vars) {
        Obligation *use = &variable_of(scopes, var)->obligations[USE];
        if (use->verdict == VERDICT_REFUTED)
            use->verdict = VERDICT_UNKNOWN;
    }
}

static void report(Verdicts *verdicts, const Variable *variable, Action action) {
    static const struct {
        Rule rule;
        const char *verb, *fault, *doubt;
    } wordings[] = {[USE] = {RULE_UNDEFINED_VAR, "uses", "which is not defined here",
                             "a statement that is not modelled may define the variable"},
                    [DEFINE] = {RULE_REDEFINED_VAR, "defines", "which is already defined", ""},
                    [RELEASE] = {RULE_USE_AFTER_FREE, "uses", "which has been freed",
                                 "the storage is freed on some paths only"}};
    const Obligation *obligation = &variable->obligations[action];
    Rule rule = wordings[action].rule;
    if (obligation->verdict == VERDICT_PROVED) {
        verdicts_prove(verdicts, rule, STEP_SYNTAX, obligation->arose);
    } else if (obligation->verdict == VERDICT_UNKNOWN) {
        verdicts_leave_unknown(verdicts, rule, obligation->site, wordings[action].doubt);
    } else {
        Arena *arena = verdicts->arena;
        Finding finding = {.rule = rule, .site = obligation->site};
        finding.message =
            arena_format(arena, "%s %s %s, %s", ir_brief(arena, finding.site.node, 60),
                         wordings[action].verb, variable->var->var.name, wordings[action].fault);
        if (action == USE && variable->ever_defined)
            VEC_PUSH(arena, finding.notes, "its definition comes later, or its scope has ended");
        verdicts_refute(verdicts, STEP_SYNTAX, &finding);
    }
}

static bool any_undefined(Scopes *scopes) {
    VEC_EACH (variable, scopes->all) {
        if ((*variable)->obligations[USE].verdict == VERDICT_REFUTED)
            return true;
    }
    return false;
}

void check_scopes(Verdicts *verdicts) {
    IrRef function = verdicts->function;
    Scopes scopes = {.arena = arena_new(verdicts->arena),
                     .branch = &(Branch){.open = true},
                     .site = {function, function->function.body},
                     .device_kernel = ir_is_device_kernel(function)};
    IR_EACH (param, function->function.params)
        provide_all_of(&scopes, param);
    visit(function->function.body, &scopes);
    if (any_undefined(&scopes))
        excuse_unmodelled(&scopes, function);
    VEC_EACH (variable, scopes.all) {
        for (Action action = USE; action < ACTION_COUNT; action++)
            report(verdicts, *variable, action);
    }
    arena_free(scopes.arena);
}
