// Statements: sequences, branches and attributes, and which file takes each of the others.
#include "analyzer/check/facts/demands.h"
#include "analyzer/check/facts/walk.h"
#include "ir/intrinsics/intrinsics.h"
#include "ir/walk.h"

static void guard_against_exits(Walk *w, size_t from) {
    Term path = w->place.path;
    for (size_t i = from; i < w->exits.count; i++) {
        Exit exit = w->exits.items[i];
        Term stays = term_not(w->terms, term_without(w->terms, exit.path, path));
        guard(w, stays);
        if (exit.reach != EXIT_LOCAL)
            w->place.staying = term_and(w->terms, w->place.staying, stays);
    }
}

static void learn_outcomes(Walk *w, size_t from) {
    for (size_t i = from; i < w->state.outcomes.count; i++) {
        Use outcome = w->state.outcomes.items[i];
        if (outcome.place->kernel == w->place.kernel)
            know(w,
                 term_implies(w->terms, term_without(w->terms, outcome.place->path, w->place.path),
                              outcome.value));
    }
}

// What follows a break or a continue may not run.
typedef struct {
    size_t first; // of its accesses
    Term phase;
} Remainder;

// TVM may insert a barrier there for any access to shared memory, and counts on it.
static void close_remainder(Walk *w, Remainder remainder) {
    Optional optional = {remainder.first};
    for (size_t i = remainder.first; i < w->facts->accesses.count; i++)
        optional.has_barrier |= w->facts->accesses.items[i].storage->scope == IR_SCOPE_SHARED;
    close_optional(w, optional, term_sub(w->terms, w->phase, remainder.phase));
}

static bool leaves_locally(const Walk *w, size_t from) {
    while (from < w->exits.count && w->exits.items[from].reach != EXIT_LOCAL)
        from++;
    return from < w->exits.count;
}

static void walk_sequence(Walk *w, IrRef sequence) {
    VEC(Remainder) remainders = {0};
    IR_EACH (statement, sequence->items) {
        size_t exits = w->exits.count, outcomes = w->state.outcomes.count;
        if (ir_defines(statement) || statement->kind == IR_ASSERT ||
            statement->kind == IR_EVALUATE || statement->kind == IR_STORE)
            walk_in_scope(w, statement);
        else
            walk_statement(w, statement);
        learn_outcomes(w, outcomes);
        guard_against_exits(w, exits);
        if (w->place.kernel && leaves_locally(w, exits))
            VEC_PUSH(w->arena, remainders, (Remainder){w->facts->accesses.count, w->phase});
    }
    VEC_EACH (remainder, remainders)
        close_remainder(w, *remainder);
}

// Whether the second says that the same sum is at least as large as the first does.
static bool tightens(Terms *terms, Term first, Term second) {
    if (first->kind != TERM_NONNEGATIVE || second->kind != TERM_NONNEGATIVE)
        return false;
    Term gap = term_sub(terms, first->args[0], second->args[0]);
    return term_is_constant(gap) && gap->constant >= 0;
}

// In a chain of `elif i < k`, each failed test says all that the one before did. That one is then
// left out, or the paths would grow with the chain.
static Term walk_otherwise(Walk *w, IrRef statement, Term fails) {
    Term path = w->place.path;
    ElseBranch outer = w->otherwise;
    bool is_link = outer.next == statement && outer.path == path;
    if (is_link && tightens(w->terms, outer.fails, fails))
        w->place.path = outer.before;
    w->otherwise = (ElseBranch){statement->branch.otherwise, w->place.path, fails,
                                term_and(w->terms, w->place.path, fails)};
    Term barriers = walk_under(w, fails, statement->branch.otherwise);
    w->otherwise = outer;
    w->place.path = path;
    return barriers;
}

static void walk_if(Walk *w, IrRef statement) {
    size_t accesses = w->facts->accesses.count;
    Term value = steering_value(w, statement->branch.condition);
    Term holds = term_truth(w->terms, value);
    note_value(w, statement->branch.condition, value);
    doubt_mask(w, statement->branch.condition);
    note_control(w, statement->branch.condition, holds);
    note_guard(w, statement->branch.condition);
    Optional optional = open_optional(w, statement->branch.condition, accesses);
    // TVM turns a branch that has only an else into one on the negated condition.
    IrRef first = statement->branch.then;
    bool is_idle = first->kind == IR_SEQ
                       ? !first->items.count
                       : first->kind == IR_EVALUATE && first->operand->kind == IR_INT_IMM;
    Term fails =
        is_idle ? negated_value(w, statement->branch.condition, holds) : term_not(w->terms, holds);
    const Reread *outer = w->tested;
    note_tested(w, statement->branch.condition, statement);
    Term then = walk_under(w, holds, first);
    w->tested = renew_tested(w, w->tested);
    optional.middle = w->facts->accesses.count;
    optional.has_else = statement->branch.otherwise != NULL;
    Term otherwise =
        statement->branch.otherwise ? walk_otherwise(w, statement, fails) : w->terms->zero;
    w->tested = outer;
    close_optional(w, optional, term_add(w->terms, then, otherwise));
    w->phase = term_add(w->terms, w->phase, term_choice(w->terms, holds, then, otherwise));
}

// The caller gets an unknown value, so whether this one steers is not seen.
static void walk_result(Walk *w, IrRef result) {
    Term value = value_of(w, result);
    if (w->callers.count > 1 && may_have_overflowed(w, value))
        RECORD(w, open,
               (Open){w->place.function, RULE_INDEX_OVERFLOW, site_of(w, result),
                      "this result may overflow, and its caller may steer by it",
                      .beyond_running = true});
}

static void walk_exit(Walk *w, IrRef statement) {
    if (statement->kind == IR_RETURN && statement->operand)
        walk_result(w, statement->operand);
    const Kernel *kernel = w->place.kernel;
    bool ends_thread =
        statement->kind == IR_RETURN && kernel && kernel->function == w->place.function;
    Term path = w->place.path;
    if (ends_thread && ir_may_drop_returns(kernel->function))
        path = term_and(w->terms, path,
                        facts_disagreement(w->facts, "TVM keeps a kernel's return only for CUDA"));
    VEC_PUSH(w->arena, w->exits,
             (Exit){path, ends_thread ? EXIT_THREAD : EXIT_LOCAL, statement->kind == IR_CONTINUE});
}

// For a call that has a row, and whose value is not used.
static void doubt_pure_call(Walk *w, IrRef call) {
    if (ir_is_call(call, IR_OP_CALL_PURE_EXTERN))
        doubt_meaning(w, w->statement, "TVM removes a call that is said to be pure");
}

// Its result goes nowhere, so a pointer does not escape and an unwritten value is not used.
static void walk_evaluation(Walk *w, IrRef value) {
    if (ir_as_written(value) != value)
        doubt_pure_call(w, ir_as_written(value));
    if (value->kind == IR_VAR && value->type.code == IR_HANDLE)
        pointer_of(w, value);
    else
        carried_value(w, value, value->type);
}

// An expansion counts as the one statement that it was.
static void walk_expansion(Walk *w, IrRef statement) {
    size_t accesses = w->facts->accesses.count;
    IrRef outer = w->expansion;
    doubt_pure_call(w, ir_expanded_call(statement));
    if (w->place.kernel && ir_expansion_is_collective(statement))
        w->place.kernel->joins_lanes = true;
    w->expansion = statement;
    walk_statement(w, statement->attr.body);
    w->expansion = outer;
    note_call_in_lanes(w, ir_expanded_call(statement), accesses);
}

// The buffers that it names may be touched in ways that are not seen.
static void doubt_attribute(Walk *w, IrRef statement) {
    IrRef subject = statement->attr.node;
    IrList buffers = subject ? ir_collect(w->arena, subject, IR_BUFFER) : (IrList){0};
    IR_EACH (buffer, buffers)
        pointer_of(w, buffer).storage->escaped = true;
    const char *reason =
        arena_format(w->arena, "the attribute %s is not modelled", statement->attr.key);
    if (ir_key_changes_body(statement->attr.key))
        doubt_meaning(w, statement, reason);
    else
        doubt(w, statement, ACT_ANY, reason);
}

static IrWalk stop_at_act(IrRef node, void *context) {
    (void)context;
    bool divides = node->kind == IR_BINARY && node->binary.op >= IR_OP_DIV &&
                   node->binary.op <= IR_OP_FLOORMOD && is_integral(node->type);
    bool calls = node->kind == IR_CALL && ir_op_info(node->call.op)->op_class == IR_CLASS_EFFECT;
    return divides || calls || node->kind == IR_LOAD ? IR_WALK_STOP : IR_WALK_INTO;
}

static void confine_returns(Walk *w, size_t from) {
    for (size_t i = from; i < w->exits.count; i++) {
        Exit *exit = &w->exits.items[i];
        if (exit->reach == EXIT_LOCAL)
            exit->path = term_and(
                w->terms, exit->path,
                facts_disagreement(w->facts,
                                   "a return may leave only its compute_scope or device_scope"));
    }
}

// Passes don't rewrite an attribute's node, so it may name what they have since replaced.
static IrWalk stop_at_stale(IrRef node, void *w) {
    bool is_unbound = node->kind == IR_VAR && !look_up(w, node);
    bool has_effects =
        node->kind == IR_CALL && ir_op_info(node->call.op)->op_class >= IR_CLASS_POINTER;
    return is_unbound || has_effects || !ir_is_expr(node) ? IR_WALK_STOP : IR_WALK_INTO;
}

// One that names a pointer matters only in a kernel that writes through it.
static bool is_needed_premise(Walk *w, IrRef premise) {
    IrRef pointer = premise->attr.node;
    return premise->attr.value->kind == IR_STRING &&
           (!pointer || pointer->kind != IR_VAR ||
            (w->place.kernel && survey_writes(&w->survey, w->place.kernel->node, pointer)));
}

static void walk_attribute(Walk *w, IrRef statement) {
    IrAttributeMeaning meaning = ir_attribute_meaning(statement);
    if (meaning == IR_ATTRIBUTE_UNMODELLED)
        doubt_attribute(w, statement);
    else
        note_modelled(w, statement, ACT_ANY);
    if (meaning == IR_ATTRIBUTE_REDUCER && statement->attr.node &&
        !ir_walk(w->arena, statement->attr.node, stop_at_act, NULL))
        doubt(w, statement, ACT_ANY,
              "the loads, divisions and calls of a combiner are not modelled");
    if (meaning == IR_ATTRIBUTE_ASSUMPTION && statement->attr.node &&
        ir_walk(w->arena, statement->attr.node, stop_at_stale, w))
        walk_assumption(w, statement->attr.node);
    if (ir_is_team_mark(statement))
        enter_team_mark(w, statement);
    if (meaning == IR_ATTRIBUTE_PREMISE && is_needed_premise(w, statement))
        facts_assume(w->facts, &w->place, statement->attr.value->string);
    walk_demand(w, statement);
    note_partition_hint(w, statement);
    w->place.hand_threaded |= meaning == IR_ATTRIBUTE_HAND_THREADED;
    if (meaning == IR_ATTRIBUTE_DEVICE)
        doubt_device_region(w, statement->attr.body);
    size_t exits = w->exits.count;
    if (meaning == IR_ATTRIBUTE_EXPANSION)
        walk_expansion(w, statement);
    else if (meaning == IR_ATTRIBUTE_OPERATION)
        walk_operation(w, statement);
    else
        walk_statement(w, statement->attr.body);
    if (meaning == IR_ATTRIBUTE_OUTLINED || meaning == IR_ATTRIBUTE_DEVICE)
        confine_returns(w, exits);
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
    case IR_EVALUATE: walk_evaluation(w, statement->operand); break;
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
