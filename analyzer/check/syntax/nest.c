#include "analyzer/check/syntax/nest.h"

#include "ir/make.h"
#include "ir/query.h"
#include "ir/support/text.h"

#include <string.h>

// How often shared statements are judged again, before the walk gives up on them.
enum { MOST_REVISITS = 1 << 16 };

// For the host or one kernel: when each statement was last seen, by which outer loops were set.
typedef struct {
    Map at[2][2][2];
} SeenStatements;

typedef struct {
    LoopNest nest;
    RuleSet of_statements, of_kernels;
    SeenStatements *seen;
    size_t revisits;
} NestWalk;

bool nest_is_trivial(LoopNest *nest, IrRef loop) {
    int64_t extent;
    return sample_constant(&nest->around, loop->loop.extent, &extent) && extent <= 1;
}

void nest_prove(LoopNest *nest, IrRef statement) {
    if (map_add(nest->around.arena, &nest->proved[nest->rule], statement))
        verdicts_prove(nest->verdicts, nest->rule, STEP_SYNTAX, 1);
}

void nest_leave_unknown(LoopNest *nest, IrRef statement, const char *reason) {
    verdicts_leave_unknown(nest->verdicts, nest->rule, (Site){statement, statement}, reason);
}

void nest_refute(LoopNest *nest, IrRef statement, const char *remedy, const char *format, ...) {
    Text message = {.arena = nest->verdicts->arena};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&message, format, arguments);
    va_end(arguments);
    Finding finding = {nest->rule, text_string(&message), {statement, statement}};
    VEC_PUSH(message.arena, finding.notes, remedy);
    verdicts_refute(nest->verdicts, STEP_SYNTAX, &finding);
}

// Gives the turn to the lowest of the rules.
static const RuleCheck *turn_of(LoopNest *nest, RuleSet rules) {
    nest->rule = (Rule)__builtin_ctzll(rules);
    return rule_check(nest->rule);
}

static void judge(NestWalk *walk, IrRef statement) {
    for (RuleSet rest = walk->of_statements; rest; rest &= rest - 1)
        turn_of(&walk->nest, rest)->judge_statement(&walk->nest, statement);
}

static void note_binding(LoopNest *nest, IrRef loop) {
    if (!loop->loop.thread)
        return;
    IR_EACH (first, nest->bindings) {
        if (strcmp(first->loop.thread, loop->loop.thread) == 0)
            return;
    }
    VEC_PUSH(nest->around.arena, nest->bindings, loop);
}

static void visit(NestWalk *walk, IrRef node);

static void visit_loop(NestWalk *walk, IrRef loop) {
    LoopNest *nest = &walk->nest;
    OuterLoops outer = nest->outer;
    IrThread thread = ir_loop_thread(loop);
    judge(walk, loop);
    size_t loops = nest->around.loops.count;
    if (thread != IR_NO_THREAD)
        note_binding(nest, loop);
    else
        VEC_PUSH(nest->around.arena, nest->around.loops, loop);
    if (loop->loop.kind == IR_LOOP_PARALLEL && !nest_is_trivial(nest, loop))
        nest->outer.parallel = loop;
    if (loop->loop.kind == IR_LOOP_VECTORIZED && !nest_is_trivial(nest, loop))
        nest->outer.vectorized = loop;
    if (thread == IR_VIRTUAL_THREAD && !nest_is_trivial(nest, loop))
        nest->outer.virtual_thread = loop;
    surroundings_define(&nest->around, loop->loop.var, loop);
    visit(walk, loop->loop.body);
    nest->outer = outer;
    nest->around.loops.count = loops;
}

static void visit_kernel(NestWalk *walk, IrRef root) {
    LoopNest *nest = &walk->nest;
    SeenStatements *of_host = walk->seen, seen = {0};
    walk->seen = &seen;
    nest->kernel = root;
    visit_loop(walk, root);
    for (RuleSet rest = walk->of_kernels; rest; rest &= rest - 1)
        turn_of(nest, rest)->judge_kernel(nest);
    nest->kernel = NULL;
    nest->bindings.count = 0;
    walk->seen = of_host;
}

// `condition` and `body` may be NULL.
static void visit_guarded(NestWalk *walk, IrRef condition, IrRef body) {
    Surroundings *around = &walk->nest.around;
    size_t guards = around->guards.count;
    if (condition)
        VEC_PUSH(around->arena, around->guards, condition);
    if (body)
        visit(walk, body);
    around->guards.count = guards;
}

static void visit_sequence(NestWalk *walk, IrRef seq) {
    Surroundings *around = &walk->nest.around;
    size_t guards = around->guards.count;
    IR_EACH (item, seq->items) {
        if (item->kind == IR_BIND)
            surroundings_define(around, item->let.var, item);
        else if (item->kind == IR_ASSERT)
            VEC_PUSH(around->arena, around->guards, item->assertion.condition);
        else if (item->kind == IR_EVALUATE && ir_is_call(item->operand, IR_OP_ASSUME) &&
                 item->operand->call.args.count)
            VEC_PUSH(around->arena, around->guards, item->operand->call.args.items[0]);
        else
            visit(walk, item);
    }
    around->guards.count = guards;
}

static void visit_attribute(NestWalk *walk, IrRef attr) {
    Arena *arena = walk->nest.around.arena;
    IrRef outer = walk->nest.targeted;
    if (attr->attr.node && strcmp(attr->attr.key, "target") == 0) {
        IrNode fields = *outer;
        fields.function.attrs = IR_LIST(arena, ir_pair(arena, "target", attr->attr.node));
        walk->nest.targeted = ir_make(arena, &fields);
    }
    visit(walk, attr->attr.body);
    walk->nest.targeted = outer;
}

// A shared statement is judged again if a variable that decided a verdict has been bound anew.
static bool needs_visit(NestWalk *walk, IrRef statement) {
    LoopNest *nest = &walk->nest;
    OuterLoops outer = nest->outer;
    Map *seen = &walk->seen->at[!outer.parallel][!outer.vectorized][!outer.virtual_thread];
    const void *last = map_get(seen, statement);
    if (last == nest->around.epoch)
        return false;
    map_put(nest->around.arena, seen, statement, nest->around.epoch);
    if (last && ++walk->revisits == MOST_REVISITS) {
        for (RuleSet rest = walk->of_statements | walk->of_kernels; rest; rest &= rest - 1) {
            turn_of(nest, rest);
            nest_leave_unknown(nest, statement, "the statement is shared by too many places");
        }
    }
    return !last || walk->revisits < MOST_REVISITS;
}

static void visit(NestWalk *walk, IrRef node) {
    Surroundings *around = &walk->nest.around;
    if (node->kind == IR_STORE || !needs_visit(walk, node))
        return;
    switch (node->kind) {
    case IR_SEQ: visit_sequence(walk, node); break;
    case IR_FOR:
        (ir_loop_thread(node) == IR_NO_THREAD || walk->nest.kernel ? visit_loop
                                                                   : visit_kernel)(walk, node);
        break;
    case IR_IF:
        visit_guarded(walk, node->branch.condition, node->branch.then);
        if (node->branch.otherwise)
            visit_guarded(walk, ir_not(around->arena, node->branch.condition),
                          node->branch.otherwise);
        break;
    case IR_WHILE:
        judge(walk, node);
        visit_guarded(walk, node->repeat.condition, node->repeat.body);
        break;
    case IR_BLOCK:
        IR_EACH (axis, node->block.axes)
            surroundings_define(around, axis->axis.var, axis);
        visit_guarded(walk, node->block.predicate, node->block.init);
        visit_guarded(walk, node->block.predicate, node->block.body);
        break;
    case IR_ATTR: visit_attribute(walk, node); break;
    case IR_EVALUATE: judge(walk, node); break;
    default: break;
    }
}

void walk_nests(Verdicts *verdicts, IrRef module, NamedValues settings) {
    IrRef function = verdicts->function;
    Arena *scratch = arena_new(verdicts->arena);
    SeenStatements seen = {0};
    NestWalk walk = {
        .nest = {verdicts, module, function, .around = surroundings_of(scratch, function)},
        .seen = &seen};
    walk.nest.around.settings = settings;
    for (Rule rule = 0; rule < RULE_COUNT; rule++) {
        walk.of_statements |= (RuleSet)(rule_check(rule)->judge_statement != NULL) << rule;
        walk.of_kernels |= (RuleSet)(rule_check(rule)->judge_kernel != NULL) << rule;
    }
    visit(&walk, function->function.body);
    arena_free(scratch);
}
