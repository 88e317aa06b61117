// Sequences, branches, assertions and the statements that define a name.
#include "analyzer/check/facts/walk.h"

#include <string.h>

// Outside all loops a condition on what the caller passes holds for the whole function.
static void rely_on(Walk *w, Term condition, IrRef written) {
    Terms *terms = w->terms;
    Term promise = term_implies(terms, w->place.path, condition);
    bool everywhere = !w->place.loop && !(promise->origins & (ORIGIN_LOOP | ORIGIN_OPAQUE));
    if (promise == terms->one || w->quiet)
        return;
    w->place.given = term_and(terms, w->place.given, condition);
    if (everywhere && promise != terms->zero)
        w->facts->given = term_and(terms, w->facts->given, promise);
    else
        VEC_PUSH(w->arena, w->facts->preconditions, (Precondition){here(w), condition});
    if (written)
        facts_assume(w->facts, &w->place, facts_brief(w->arena, written));
}

void walk_assumption(Walk *w, IrRef condition) {
    rely_on(w, term_truth(w->terms, declared_value(w, condition)), condition);
}

void stop_unless(Walk *w, Term holds) {
    if (!((holds->origins | w->place.path->origins) & ORIGIN_OPAQUE)) {
        rely_on(w, holds, NULL);
        return;
    }
    VEC_PUSH(w->arena, w->facts->preconditions, (Precondition){here(w), holds});
    guard(w, holds);
}

static const char *describe_assertion(Arena *arena, const void *subject, Model *model) {
    (void)model;
    IrRef assertion = subject;
    const char *message = assertion->assertion.message;
    return arena_format(arena, "%s is false%s%s",
                        facts_brief(arena, assertion->assertion.condition), *message ? ": " : "",
                        message);
}

static void walk_assertion(Walk *w, IrRef statement) {
    IrRef condition = statement->assertion.condition;
    Term value = settle(w, value_of(w, condition), false);
    Term holds = term_truth(w->terms, value);
    unsigned origins = holds->origins | w->place.path->origins;
    if (holds != w->terms->one &&
        (origins & ORIGIN_INPUT || (origins == ORIGIN_SIZE && !w->place.loop)) &&
        !(origins & ORIGIN_OPAQUE)) {
        rely_on(w, holds, condition);
        return;
    }
    Claim claim = {RULE_ASSERT_FAILS, site_of(w, statement)};
    add_demand(w, &claim, (Demand){holds, describe_assertion, statement, condition, value});
    state_claim(w, &claim);
    stop_unless(w, holds);
}

static void guard_against_exits(Walk *w, size_t from) {
    Term path = w->place.path;
    for (size_t i = from; i < w->exits.count; i++)
        guard(w, term_not(w->terms, term_without(w->terms, w->exits.items[i], path)));
}

static void walk_sequence(Walk *w, IrRef sequence) {
    IR_EACH (statement, sequence->items) {
        size_t exits = w->exits.count;
        if (ir_defines(statement) || statement->kind == IR_ASSERT ||
            statement->kind == IR_EVALUATE || statement->kind == IR_STORE)
            walk_in_scope(w, statement);
        else
            walk_statement(w, statement);
        guard_against_exits(w, exits);
    }
}

bool differs_by_lane(Walk *w, Term control) {
    const Loop *loop = w->place.loop ? w->place.loop->concurrent : NULL;
    if (!loop || loop->node->loop.kind != IR_LOOP_VECTORIZED)
        return false;
    VEC_EACH (digit, loop->counter.digits) {
        if (term_mentions(w->terms, control, *digit))
            return true;
    }
    return control->origins & ORIGIN_OPAQUE && control->newest >= loop->own_from;
}

static const Scalarized *scalarize(Walk *w) {
    const Loop *loop = w->place.loop;
    return arena_copy(w->arena, &(Scalarized){loop ? loop->concurrent : NULL, loop},
                      sizeof(Scalarized));
}

// A vectorized loop runs a statement whose control differs by lane one lane after another.
void note_control(Walk *w, Term control) {
    if (!w->place.scalarized && differs_by_lane(w, control))
        w->place.scalarized = scalarize(w);
}

Term walk_under(Walk *w, Term condition, IrRef statement) {
    Scope scope = scope_open(w);
    Term before = w->phase;
    guard(w, condition);
    walk_statement(w, statement);
    Term barriers = term_sub(w->terms, w->phase, before);
    w->phase = before;
    scope_close(w, &scope);
    return barriers;
}

static void walk_if(Walk *w, IrRef statement) {
    Term value = steering_value(w, statement->branch.condition);
    Term holds = term_truth(w->terms, value);
    note_value(w, statement->branch.condition, value);
    note_control(w, holds);
    Term then = walk_under(w, holds, statement->branch.then);
    Term otherwise = statement->branch.otherwise
                         ? walk_under(w, term_not(w->terms, holds), statement->branch.otherwise)
                         : w->terms->zero;
    w->phase = term_add(w->terms, w->phase, term_choice(w->terms, holds, then, otherwise));
}

static void walk_exit(Walk *w, IrRef statement) {
    if (statement->kind == IR_RETURN && statement->operand)
        value_of(w, statement->operand);
    VEC_PUSH(w->arena, w->exits, w->place.path);
}

static void walk_attribute(Walk *w, IrRef statement) {
    IrRef bound = statement->attr.node;
    if (strcmp(statement->attr.key, "buffer_bind_scope") == 0 && bound && bound->kind == IR_TUPLE) {
        IR_EACH (buffer, bound->items) {
            if (buffer->kind == IR_BUFFER)
                pointer_of(w, buffer).storage->escaped = true;
        }
        leave_open(w, RULE_OUT_OF_BOUNDS, statement, "buffer_bind_scope is not modelled");
    }
    if (strcmp(statement->attr.key, "async_scope") == 0)
        assume_copies_land(w);
    walk_statement(w, statement->attr.body);
}

static void walk_unknown(Walk *w, IrRef statement) {
    const char *reason = arena_format(w->arena, "%s is not modelled", statement->unknown.reason);
    leave_open(w, RULE_OUT_OF_BOUNDS, statement, reason);
    unmodelled_value(w, statement, statement->unknown.uses, reason);
    IR_EACH (var, statement->unknown.defines) {
        if (var->kind == IR_VAR && var->type.code != IR_HANDLE)
            define_value(w, var, NULL, unknown_value(w, var->type), false);
    }
}

static void dispatch(Walk *w, IrRef statement) {
    switch (statement->kind) {
    case IR_SEQ: walk_sequence(w, statement); break;
    case IR_BIND: bind_variable(w, statement->let.var, statement->let.value); break;
    case IR_ALLOC: walk_alloc(w, statement); break;
    case IR_DECL: walk_decl(w, statement); break;
    case IR_MATCH: walk_match(w, statement); break;
    case IR_STORE: walk_store(w, statement); break;
    case IR_EVALUATE: value_of(w, statement->operand); break;
    case IR_ASSERT: walk_assertion(w, statement); break;
    case IR_IF: walk_if(w, statement); break;
    case IR_FOR: walk_for(w, statement); break;
    case IR_WHILE: walk_while(w, statement); break;
    case IR_BREAK:
    case IR_CONTINUE:
    case IR_RETURN: walk_exit(w, statement); break;
    case IR_ATTR: walk_attribute(w, statement); break;
    case IR_BLOCK: walk_block(w, statement); break;
    case IR_UNKNOWN_STMT: walk_unknown(w, statement); break;
    default: break;
    }
}

void walk_in_scope(Walk *w, IrRef statement) {
    if (!may_visit(w, statement))
        return;
    IrRef outer = w->statement;
    w->statement = statement;
    w->statement_count++;
    w->by_lanes = false;
    w->moment++;
    w->depth++;
    size_t first = w->facts->accesses.count, held = w->held.count;
    dispatch(w, statement);
    use_held(w, held);
    const Scalarized *scalarized = w->by_lanes && !w->place.scalarized ? scalarize(w) : NULL;
    for (size_t i = first; scalarized && i < w->facts->accesses.count; i++)
        w->facts->accesses.items[i].scalarized = scalarized;
    w->by_lanes = false;
    w->depth--;
    w->moment++;
    w->statement = outer;
}

void walk_statement(Walk *w, IrRef statement) {
    Scope scope = scope_open(w);
    walk_in_scope(w, statement);
    scope_close(w, &scope);
}
