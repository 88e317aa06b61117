// Statements: sequences, branches and attributes, and which file takes each of the others.
#include "analyzer/check/facts/walk.h"
#include "ir/intrinsics/intrinsics.h"

#include <string.h>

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
        doubt(w, statement, ACT_ANY, "buffer_bind_scope is not modelled");
    } else {
        note_modelled(w, statement, ACT_ANY);
    }
    if (strcmp(statement->attr.key, "async_scope") == 0)
        facts_assume(w->facts, &w->place,
                     "each asynchronous copy is awaited before the barrier that guards its use");
    if (ir_expansion_assumes(statement))
        facts_assume(w->facts, &w->place, ir_expansion_assumes(statement));
    w->expansion = ir_expanded_statement(statement) ? statement : NULL;
    walk_statement(w, statement->attr.body);
    w->by_lanes = w->expansion;
    w->expansion = NULL;
}

static void walk_unknown(Walk *w, IrRef statement) {
    foreign_node_value(w, statement);
    IR_EACH (var, statement->unknown.defines) {
        if (var->kind == IR_VAR && var->type.code != IR_HANDLE)
            define_value(w, var, NULL, unknown_value(w, var->type), false);
    }
}

void dispatch_statement(Walk *w, IrRef statement) {
    switch (statement->kind) {
    case IR_SEQ: walk_sequence(w, statement); break;
    case IR_BIND: bind_variable(w, statement); break;
    case IR_ALLOC: walk_alloc(w, statement); break;
    case IR_DECL: walk_decl(w, statement); break;
    case IR_MATCH: walk_match(w, statement); break;
    case IR_FREE: release(w, statement, statement->operand); break;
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
