// The walk over a kernel's statements.
#include "analyzer/compare/search/planner.h"
#include "ir/intrinsics/intrinsics.h"
#include "ir/launch.h"
#include "ir/walk.h"

#include <string.h>

enum { MOST_PLAN_STEPS = 1 << 16 };

#define LONGEST_LOOP (INT64_C(1) << 40)

static void walk_statement(PlanWalk *walk, IrRef node);

static bool is_on_hardware(const PlanLoop *loop) {
    return ir_loop_thread(loop->node) <= IR_THREAD_Z;
}

// What is not understood stays in the slice, for the executor to run or refuse.
static void pin_all(PlanWalk *walk) {
    for (PlanLoop *loop = walk->loop; loop; loop = loop->outer)
        loop->is_pinned = true;
}

// Inputs that an assertion rejects show no difference, wherever it stands. `holds` is optional.
static void note_demand(PlanWalk *walk, const PlanStep *step, IrRef holds) {
    if (plan_may_run(walk->plan, step) &&
        (!holds || plan_value(walk->plan, planner_gauge(walk, holds)).low <= 0))
        pin_all(walk);
}

// Whether what it does depends on how many threads and blocks make the call.
static bool counts_threads(IrOp op) {
    return op == IR_OP_THREAD_ALLREDUCE || (op >= IR_OP_WARP_ACTIVEMASK && op <= IR_OP_EXCHANGE) ||
           op == IR_OP_WARP_LANE || op == IR_OP_THREAD_RANK;
}

// A binding that is left out shrinks the launch, and so changes such a call outside it.
static void note_call_of_threads(PlanWalk *walk) {
    unsigned around = 0;
    for (const PlanLoop *loop = walk->loop; loop; loop = loop->outer)
        around |= is_on_hardware(loop) ? 1U << ir_loop_thread(loop->node) : 0;
    walk->escaped |= around ? ~around : 0;
    walk->has_failed |= (walk->bound & walk->escaped) != 0;
}

static void walk_callee(PlanWalk *walk, IrRef callee, IrList arguments) {
    IrRef caller = walk->function;
    IR_EACH (known, walk->plan->functions)
        walk->has_failed |= known == callee;
    VEC_PUSH(walk->arena, walk->plan->functions, callee);
    IrList params = callee->function.params;
    for (size_t i = 0; i < params.count; i++) {
        IrRef param = params.items[i];
        planner_bind(walk, param->kind == IR_BUFFER ? param->buffer.data : param,
                     arguments.items[i]);
    }
    walk->function = callee;
    walk_statement(walk, callee->function.body);
    walk->function = caller;
}

// Named barriers are not among these: their rounds may pair the iterations of two loops.
static bool is_harmless(IrRef call) {
    IrOp op = call->call.op;
    if (op == IR_OP_UNMODELLED || op == IR_OP_FUNCTION)
        return false;
    return ir_op_info(op)->op_class != IR_CLASS_EFFECT || op == IR_OP_ASSUME ||
           op == IR_OP_STORAGE_SYNC ||
           (op >= IR_OP_THREAD_INVARIANT && op <= IR_OP_WARP_SHUFFLE_XOR) ||
           (op >= IR_OP_ALLOCATE && op <= IR_OP_THREAD_RANK) ||
           (op >= IR_OP_COMMIT && op <= IR_OP_FENCE) || op == IR_OP_ALIGNED;
}

typedef struct {
    PlanWalk *walk;
    PlanStep *step;
} StepSurvey;

static void add_write(StepSurvey *survey, IrRef access) {
    PlanAccess write = planner_access(survey->walk, access);
    if (write.storage)
        write.storage->is_written = true;
    VEC_PUSH(survey->walk->arena, survey->step->writes, write);
}

// The loads that name an atomic's cell or an all-reduce's results count as writes too.
static void survey_call(StepSurvey *survey, IrRef call) {
    PlanWalk *walk = survey->walk;
    IrOp op = call->call.op;
    IrList arguments;
    IrRef callee = ir_callee(walk->plan->module, call, &arguments);
    if (op == IR_OP_TRAP || op == IR_OP_ASSUME)
        note_demand(walk, survey->step, call->call.args.count ? call->call.args.items[0] : NULL);
    if (counts_threads(op))
        note_call_of_threads(walk);
    if (!callee && is_harmless(call))
        return;
    survey->step->is_plain_store = false;
    if (callee) {
        walk_callee(walk, callee, arguments);
    } else if (op == IR_OP_ATOMIC || op == IR_OP_EXCHANGE) {
        add_write(survey, call->call.args.items[0]);
    } else if (op == IR_OP_THREAD_ALLREDUCE) {
        IR_EACH (argument, call->call.args) {
            walk->has_failed |= argument->type.code == IR_HANDLE;
            if (argument->kind == IR_LOAD)
                add_write(survey, argument);
        }
    } else {
        pin_all(walk);
    }
}

static void survey_edge(StepSurvey *survey, IrRef node) {
    PlanWalk *walk = survey->walk;
    IrOp op = node->binary.op;
    if (op < IR_OP_MIN || op > IR_OP_GE || !is_integral(node->binary.a->type))
        return;
    Gauge *difference = gauge_binary(walk->arena, IR_OP_SUB, planner_gauge(walk, node->binary.a),
                                     planner_gauge(walk, node->binary.b));
    if (difference->depths)
        VEC_PUSH(walk->arena, survey->step->edges,
                 (PlanEdge){difference, op == IR_OP_EQ || op == IR_OP_NE});
}

static IrWalk survey_node(IrRef node, void *context) {
    StepSurvey *survey = context;
    PlanWalk *walk = survey->walk;
    PlanAccess read;
    switch (node->kind) {
    case IR_LET: planner_bind(walk, node->let.var, node->let.value); break;
    case IR_BINARY: survey_edge(survey, node); break;
    case IR_CALL: survey_call(survey, node); break;
    case IR_VAR: planner_pointer(walk, node); break;
    case IR_LOAD:
        read = planner_access(walk, node);
        VEC_PUSH(walk->arena, survey->step->reads, read);
        break;
    case IR_REDUCE:
    case IR_UNKNOWN_EXPR:
    case IR_UNKNOWN_STMT: walk->has_failed = true; break;
    default: break;
    }
    return IR_WALK_INTO;
}

static PlanStep *new_step(PlanWalk *walk, IrRef node) {
    PlanStep *step = ARENA_NEW(walk->arena, PlanStep);
    *step = (PlanStep){node, walk->loop, walk->header, walk->guard,
                       .is_plain_store = node->kind == IR_STORE};
    VEC_PUSH(walk->arena, walk->plan->steps, step);
    walk->has_failed |= walk->plan->steps.count > MOST_PLAN_STEPS;
    return step;
}

// `part` is optional.
static void survey(PlanWalk *walk, PlanStep *step, IrRef part) {
    if (part)
        ir_walk(walk->arena, part, survey_node, &(StepSurvey){walk, step});
}

// A loop or a store that stands in two places could not be cut in two ways.
static void claim(PlanWalk *walk, IrRef node, const void *entry) {
    walk->has_failed |= map_get(&walk->plan->places, node) != NULL;
    map_put(walk->arena, &walk->plan->places, node, entry);
}

static void add_guard(PlanWalk *walk, Gauge *holds) {
    walk->guard = arena_copy(walk->arena, &(PlanGuard){walk->guard, holds}, sizeof(PlanGuard));
}

static void walk_if(PlanWalk *walk, PlanStep *step, IrRef node) {
    survey(walk, step, node->branch.condition);
    Gauge *holds = planner_gauge(walk, node->branch.condition);
    add_guard(walk, holds);
    walk_statement(walk, node->branch.then);
    walk->guard = step->guard;
    add_guard(walk, gauge_binary(walk->arena, IR_OP_EQ, holds,
                                 gauge_fixed(walk->arena, (IrInterval){0})));
    if (node->branch.otherwise)
        walk_statement(walk, node->branch.otherwise);
}

// Only whole blocks are left out, and only along an axis that the kernel binds once.
static void note_thread(PlanWalk *walk, PlanLoop *loop) {
    IrThread thread = ir_loop_thread(loop->node);
    bool in_kernel = false;
    for (const PlanLoop *outer = loop->outer; outer; outer = outer->outer)
        in_kernel |= is_on_hardware(outer);
    if (is_on_hardware(loop) && !in_kernel) {
        IrClusterShape cluster = ir_cluster_shape(walk->arena, walk->function, loop->node);
        walk->has_failed |=
            !cluster.is_known || cluster.extents[0] * cluster.extents[1] * cluster.extents[2] != 1;
        memset(walk->blocks, 0, sizeof walk->blocks);
        walk->bound = walk->escaped = 0;
    }
    walk->bound |= is_on_hardware(loop) ? 1U << thread : 0;
    walk->has_failed |= (walk->bound & walk->escaped) != 0;
    loop->is_pinned |= thread > IR_BLOCK_Z && thread != IR_NO_THREAD;
    if (thread <= IR_BLOCK_Z && walk->blocks[thread])
        loop->is_pinned = walk->blocks[thread]->is_pinned = true;
    if (thread <= IR_BLOCK_Z)
        walk->blocks[thread] = loop;
}

static void walk_for(PlanWalk *walk, PlanStep *step, IrRef node) {
    Arena *arena = walk->arena;
    survey(walk, step, node->loop.min);
    survey(walk, step, node->loop.extent);
    survey(walk, step, node->loop.step);
    Gauge *first = planner_gauge(walk, node->loop.min),
          *extent = planner_gauge(walk, node->loop.extent);
    // A launch of no threads has one.
    if (ir_loop_thread(node) <= IR_THREAD_Z)
        extent = gauge_binary(arena, IR_OP_MAX, extent, gauge_fixed(arena, (IrInterval){1, 1}));
    Gauge *end = gauge_binary(arena, IR_OP_ADD, first, extent);
    IrInterval start = plan_value(walk->plan, first), stop = plan_value(walk->plan, end);
    PlanLoop *loop = ARENA_NEW(arena, PlanLoop);
    *loop = (PlanLoop){node, walk->loop, walk->loop ? walk->loop->depth + 1 : 0,
                       .is_pinned = node->loop.step && !ir_is_int(node->loop.step, 1)};
    walk->has_failed |=
        loop->depth >= DEEPEST_PLAN || start.low < -LONGEST_LOOP || stop.high > LONGEST_LOOP;
    if (walk->has_failed || stop.high <= start.low)
        return;
    loop->now = loop->whole = (IrInterval){start.low, stop.high - 1};
    loop->is_pinned |= is_on_hardware(loop) && end->depths;
    note_thread(walk, loop);
    claim(walk, node, loop);
    VEC_PUSH(arena, walk->plan->loops, loop);
    Gauge *counter = gauge_counter(arena, &loop->now, loop->depth);
    if (first->depths || end->depths)
        add_guard(walk,
                  gauge_binary(arena, IR_OP_AND, gauge_binary(arena, IR_OP_LE, first, counter),
                               gauge_binary(arena, IR_OP_LT, counter, end)));
    Gauge *shadowed = map_get(&walk->values, node->loop.var);
    planner_define(walk, node->loop.var, counter);
    walk->loop = loop;
    walk_statement(walk, node->loop.body);
    walk->loop = loop->outer;
    if (shadowed)
        planner_define(walk, node->loop.var, shadowed);
}

static void walk_block(PlanWalk *walk, PlanStep *step, IrRef node) {
    survey(walk, step, node->block.predicate);
    if (node->block.predicate)
        add_guard(walk, planner_gauge(walk, node->block.predicate));
    IR_EACH (axis, node->block.axes) {
        survey(walk, step, axis->axis.value);
        survey(walk, step, axis->axis.domain);
        if (axis->axis.value)
            planner_bind(walk, axis->axis.var, axis->axis.value);
    }
    IR_EACH (match, node->block.matches)
        walk_statement(walk, match);
    if (node->block.init)
        walk_statement(walk, node->block.init);
    walk_statement(walk, node->block.body);
}

static void walk_compound(PlanWalk *walk, PlanStep *step, IrRef node) {
    walk->header = step;
    if (node->kind == IR_IF) {
        walk_if(walk, step, node);
    } else if (node->kind == IR_FOR) {
        walk_for(walk, step, node);
    } else if (node->kind == IR_BLOCK) {
        walk_block(walk, step, node);
    } else {
        if (node->kind == IR_ATTR && ir_attribute_meaning(node) == IR_ATTRIBUTE_ASSUMPTION) {
            survey(walk, step, node->attr.node);
            note_demand(walk, step, node->attr.node);
        }
        survey(walk, step, node->kind == IR_WHILE ? node->repeat.condition : node->attr.value);
        walk_statement(walk, node->kind == IR_WHILE ? node->repeat.body : node->attr.body);
    }
    walk->header = step->header;
    walk->guard = step->guard;
}

// An iteration that leaves its loop decides whether the later ones run.
static void walk_leap(PlanWalk *walk, IrRef node) {
    for (PlanLoop *loop = walk->loop; loop && !is_on_hardware(loop); loop = loop->outer) {
        loop->is_pinned = true;
        if (node->kind == IR_BREAK)
            return;
    }
}

static void walk_simple(PlanWalk *walk, PlanStep *step, IrRef node) {
    survey(walk, step, node);
    switch (node->kind) {
    case IR_BIND: planner_bind(walk, node->let.var, node->let.value); break;
    case IR_ALLOC: planner_allocate(walk, node); break;
    case IR_MATCH: planner_match(walk, node); break;
    case IR_ASSERT: note_demand(walk, step, node->assertion.condition); break;
    case IR_BREAK:
    case IR_RETURN: walk_leap(walk, node); break;
    case IR_STORE:
        claim(walk, node, step);
        add_write(&(StepSurvey){walk, step}, node);
        break;
    default: break;
    }
}

static void walk_statement(PlanWalk *walk, IrRef node) {
    IrKind kind = node->kind;
    if (walk->has_failed || kind == IR_DECL)
        return;
    if (kind == IR_SEQ) {
        IR_EACH (item, node->items)
            walk_statement(walk, item);
    } else if (kind == IR_IF || kind == IR_FOR || kind == IR_WHILE || kind == IR_ATTR ||
               kind == IR_BLOCK) {
        walk_compound(walk, new_step(walk, node), node);
    } else {
        walk_simple(walk, new_step(walk, node), node);
    }
}

// A unit of its storage is then an element of its array.
static bool is_dense(const Parameter *parameter) {
    Shape shape = parameter->values.shape;
    int64_t stride = 1;
    for (size_t i = shape.rank; parameter->strides && i--; stride *= shape.extents[i]) {
        if (shape.extents[i] > 1 && parameter->strides[i] != stride)
            return false;
    }
    return !parameter->offset;
}

static void open_parameters(PlanWalk *walk, const Arguments *arguments) {
    IrList params = arguments->function->function.params;
    walk->plan->parameters = ARENA_ARRAY(walk->arena, PlanStorage *, params.count);
    for (size_t i = 0; i < params.count; i++) {
        const Parameter *parameter = &arguments->parameters[i];
        const Array *values = &parameter->values;
        if (parameter->has_storage) {
            walk->plan->parameters[i] =
                planner_storage(walk, params.items[i], values->type, (int64_t)values->count);
            walk->plan->parameters[i]->parameter = i;
            walk->has_failed |= !is_dense(parameter);
        } else if (ir_type_is_integer(values->type)) {
            int64_t value = array_get(values, 0).i;
            planner_define(walk, params.items[i],
                           gauge_fixed(walk->arena, (IrInterval){value, value}));
        }
    }
    VEC_EACH (size, arguments->sizes)
        planner_define(walk, size->var,
                       gauge_fixed(walk->arena, (IrInterval){size->value, size->value}));
}

KernelPlan *plan_kernel(Arena *arena, const Arguments *arguments) {
    KernelPlan *plan = ARENA_NEW(arena, KernelPlan);
    *plan = (KernelPlan){arena, arguments->module};
    PlanWalk walk = {plan, arena, .function = arguments->function};
    VEC_PUSH(arena, plan->functions, walk.function);
    open_parameters(&walk, arguments);
    walk_statement(&walk, walk.function->function.body);
    return walk.has_failed ? NULL : plan;
}
