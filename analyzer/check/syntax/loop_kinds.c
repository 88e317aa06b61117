// non-constant-extent, nested-parallel and bad-thread-binding: the loops that TVM refuses.
#include "analyzer/check/syntax.h"
#include "analyzer/check/syntax/samples.h"
#include "ir/equal.h"
#include "ir/make.h"
#include "ir/print.h"
#include "ir/query.h"
#include "ir/walk.h"

#include <inttypes.h>
#include <string.h>

// The loops around a statement that restrict it.
typedef struct {
    IrRef parallel;
    IrRef expanded; // vectorized, or a virtual thread
} LoopNest;

// The host, or one kernel: what lies in an outermost thread binding.
typedef struct {
    IrRef root;     // NULL for the host
    IrVec bindings; // the first loop of each tag
    Map seen[2][2]; // by which members of the nest are set
} KernelBindings;

typedef struct {
    Verdicts *verdicts;
    Surroundings around;
    KernelBindings *kernel;
    LoopNest nest;
    Map proved[RULE_COUNT]; // a shared loop is one obligation
} Loops;

static void prove(Loops *loops, Rule rule, IrRef loop) {
    if (map_add(loops->around.arena, &loops->proved[rule], loop))
        verdicts_prove(loops->verdicts, rule, STEP_SYNTAX, 1);
}

static void refute(Loops *loops, Rule rule, IrRef loop, const char *message, const char *remedy) {
    Finding finding = {.rule = rule, .message = message, .site = {loop, loop}};
    VEC_PUSH(loops->verdicts->arena, finding.notes, remedy);
    verdicts_refute(loops->verdicts, STEP_SYNTAX, &finding);
}

#define FORMAT(loops, ...) arena_format((loops)->verdicts->arena, __VA_ARGS__)

static const char *brief(const Loops *loops, IrRef node) {
    return ir_brief(loops->verdicts->arena, node, 60);
}

static const char *name_of(IrRef loop) {
    return loop->loop.var->var.name;
}

static bool varies(Loops *loops, IrRef expression) {
    bool any = false;
    int64_t first = 0, value;
    for (unsigned point = 0; point < SAMPLE_COUNT; point++) {
        if (!sample_at(&loops->around, point, expression, &value))
            continue;
        if (any && value != first)
            return true;
        any = true;
        first = value;
    }
    return false;
}

static void check_constant_extent(Loops *loops, IrRef loop) {
    const Rule rule = RULE_NON_CONSTANT_EXTENT;
    const char *kind = loop->loop.kind == IR_LOOP_UNROLLED ? "unrolled" : "vectorized";
    IrRef extent = loop->loop.extent;
    int64_t count;
    if (loop->loop.kind == IR_LOOP_VECTORIZED && ir_as_int(extent, &count) && count < 1)
        refute(loops, rule, loop,
               FORMAT(loops, "the vectorized loop over %s has %" PRId64 " lanes", name_of(loop),
                      count),
               "remove the loop");
    else if (sample_constant(&loops->around, extent, &count))
        prove(loops, rule, loop);
    else if (varies(loops, extent))
        refute(loops, rule, loop,
               FORMAT(loops, "the %s loop over %s has the extent %s, which is not a constant", kind,
                      name_of(loop), brief(loops, extent)),
               "split the loop by a constant factor, or keep it serial");
    else
        verdicts_leave_unknown(loops->verdicts, rule, (Site){loop, loop},
                               "whether the extent is a constant depends on TVM's simplifier");
}

// TVM removes a loop of one iteration before it looks at its kind.
static bool is_trivial(Loops *loops, IrRef loop) {
    int64_t extent;
    return sample_constant(&loops->around, loop->loop.extent, &extent) && extent <= 1;
}

// Only LLVM's CPU back end starts threads: C and the GPU languages run the loop serially.
static bool runs_parallel_loops(const Loops *loops) {
    IrRef target = ir_lookup(loops->verdicts->function->function.attrs, "target");
    IrRef kind = target && target->kind == IR_TUPLE ? ir_lookup(target->items, "kind") : NULL;
    return !loops->kernel->root &&
           !(kind && kind->kind == IR_STRING && strcmp(kind->string, "c") == 0);
}

static void check_parallel(Loops *loops, IrRef loop) {
    IrRef outer = loops->nest.parallel;
    bool starts_threads = runs_parallel_loops(loops) && !is_trivial(loops, loop);
    if (outer && starts_threads)
        refute(loops, RULE_NESTED_PARALLEL, loop,
               FORMAT(loops, "the parallel loop over %s lies inside the parallel loop over %s",
                      name_of(loop), name_of(outer)),
               "fuse the two loops, or keep one serial");
    else
        prove(loops, RULE_NESTED_PARALLEL, loop);
    if (starts_threads)
        loops->nest.parallel = loop;
}

static Verdict compare(Loops *loops, IrRef a, IrRef b) {
    Surroundings *around = &loops->around;
    int64_t left, right;
    if (sample_constant(around, a, &left) && sample_constant(around, b, &right))
        return left == right ? VERDICT_PROVED : VERDICT_REFUTED;
    if (ir_equal(around->arena, a, b))
        return VERDICT_PROVED;
    for (unsigned point = 0; point < SAMPLE_COUNT; point++) {
        if (sample_at(around, point, a, &left) && sample_at(around, point, b, &right) &&
            left != right)
            return VERDICT_REFUTED;
    }
    return VERDICT_UNKNOWN;
}

static void check_same_range(Loops *loops, IrRef first, IrRef loop) {
    const Rule rule = RULE_BAD_THREAD_BINDING;
    Verdict extents = compare(loops, first->loop.extent, loop->loop.extent);
    bool by_min = extents == VERDICT_PROVED;
    IrRef theirs = by_min ? first->loop.min : first->loop.extent;
    IrRef ours = by_min ? loop->loop.min : loop->loop.extent;
    Verdict verdict = by_min ? compare(loops, theirs, ours) : extents;
    if (verdict == VERDICT_PROVED)
        prove(loops, rule, loop);
    else if (verdict == VERDICT_UNKNOWN)
        verdicts_leave_unknown(loops->verdicts, rule, (Site){loop, loop},
                               "two ranges of one thread tag could not be compared");
    else
        refute(loops, rule, loop,
               FORMAT(loops, "%s is bound with the %s %s here, and %s earlier in the kernel",
                      loop->loop.thread, by_min ? "start" : "extent", brief(loops, ours),
                      brief(loops, theirs)),
               "bind the larger range in both places, and guard the smaller body");
}

// Each plain `vthread`, and each virtual thread after lowering, is an axis of its own.
static bool names_one_axis(IrRef loop) {
    return ir_loop_thread(loop) <= IR_THREAD_Z ||
           (loop->loop.kind == IR_LOOP_THREAD && strncmp(loop->loop.thread, "vthread.", 8) == 0);
}

static void check_binding(Loops *loops, IrRef loop) {
    if (!loop->loop.thread || !*loop->loop.thread) {
        refute(loops, RULE_BAD_THREAD_BINDING, loop,
               FORMAT(loops, "the loop over %s is a thread binding, but names no thread",
                      name_of(loop)),
               "give it a tag such as threadIdx.x");
        return;
    }
    if (names_one_axis(loop)) {
        IR_EACH (first, loops->kernel->bindings) {
            if (strcmp(first->loop.thread, loop->loop.thread) == 0) {
                check_same_range(loops, first, loop);
                return;
            }
        }
        VEC_PUSH(loops->around.arena, loops->kernel->bindings, loop);
    }
    prove(loops, RULE_BAD_THREAD_BINDING, loop);
}

// False if the target states this limit and `threads` exceeds it.
static bool within_limit(Loops *loops, IrRef loop, const char *key, int64_t threads) {
    int64_t limit;
    if (!ir_target_int(loops->verdicts->function, key, &limit) || limit <= 0)
        return true;
    if (threads <= limit)
        verdicts_prove(loops->verdicts, RULE_BAD_THREAD_BINDING, STEP_SYNTAX, 1);
    else
        refute(loops, RULE_BAD_THREAD_BINDING, loop,
               FORMAT(loops, "a block has %" PRId64 " threads, but the target's %s is %" PRId64,
                      threads, key, limit),
               "move a factor of the loop to blockIdx, or to a serial loop");
    return threads <= limit;
}

// An extent that is no constant is the caller's to keep within the limits.
static void check_launch_limits(Loops *loops, const KernelBindings *kernel) {
    static const char *const keys[] = {"max_block_size_x", "max_block_size_y", "max_block_size_z"};
    int64_t threads = 1, extent;
    IrRef last = NULL;
    IR_EACH (loop, kernel->bindings) {
        IrThread thread = ir_loop_thread(loop);
        if (thread < IR_THREAD_X || thread > IR_THREAD_Z ||
            !sample_constant(&loops->around, loop->loop.extent, &extent) || extent < 1)
            continue;
        if (!within_limit(loops, loop, keys[thread - IR_THREAD_X], extent))
            return;
        if (__builtin_mul_overflow(threads, extent, &threads))
            threads = INT64_MAX;
        last = loop;
    }
    if (last && within_limit(loops, last, "max_num_threads", threads))
        within_limit(loops, last, "max_threads_per_block", threads);
}

static void visit(IrRef node, void *context);

static void visit_loop(Loops *loops, IrRef loop) {
    LoopNest nest = loops->nest;
    KernelBindings *outer = loops->kernel, kernel = {.root = loop};
    IrThread thread = ir_loop_thread(loop);
    if (thread != IR_NO_THREAD) {
        loops->kernel = outer->root ? outer : &kernel;
        check_binding(loops, loop);
    } else if (loop->loop.kind == IR_LOOP_PARALLEL) {
        check_parallel(loops, loop);
    } else if (loop->loop.kind != IR_LOOP_SERIAL) {
        check_constant_extent(loops, loop);
    }
    if ((loop->loop.kind == IR_LOOP_VECTORIZED || thread == IR_VIRTUAL_THREAD) &&
        !is_trivial(loops, loop))
        loops->nest.expanded = loop;
    surroundings_define(&loops->around, loop->loop.var, loop);
    visit(loop->loop.body, loops);
    check_launch_limits(loops, &kernel);
    loops->kernel = outer;
    loops->nest = nest;
}

static void check_while(Loops *loops, IrRef repeat) {
    IrRef outer = loops->nest.expanded;
    if (!outer)
        return;
    bool vectorized = outer->loop.kind == IR_LOOP_VECTORIZED;
    refute(loops, vectorized ? RULE_NON_CONSTANT_EXTENT : RULE_BAD_THREAD_BINDING, repeat,
           FORMAT(loops, "a while loop lies inside the %s over %s",
                  vectorized ? "vectorized loop" : "virtual thread", name_of(outer)),
           "keep the outer loop serial");
}

// `condition` and `body` may be NULL.
static void visit_guarded(Loops *loops, IrRef condition, IrRef body) {
    size_t guards = loops->around.guards.count;
    if (condition)
        VEC_PUSH(loops->around.arena, loops->around.guards, condition);
    if (body)
        visit(body, loops);
    loops->around.guards.count = guards;
}

static void visit_sequence(Loops *loops, IrRef seq) {
    Surroundings *around = &loops->around;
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
            visit(item, loops);
    }
    around->guards.count = guards;
}

static void visit(IrRef node, void *context) {
    Loops *loops = context;
    Arena *arena = loops->around.arena;
    Map *seen = &loops->kernel->seen[loops->nest.parallel != NULL][loops->nest.expanded != NULL];
    if (!ir_is_stmt(node) || node->kind == IR_STORE || !map_add(arena, seen, node))
        return;
    switch (node->kind) {
    case IR_SEQ: visit_sequence(loops, node); break;
    case IR_FOR: visit_loop(loops, node); break;
    case IR_IF:
        visit_guarded(loops, node->branch.condition, node->branch.then);
        if (node->branch.otherwise)
            visit_guarded(loops, ir_not(arena, node->branch.condition), node->branch.otherwise);
        break;
    case IR_WHILE:
        check_while(loops, node);
        visit(node->repeat.body, loops);
        break;
    case IR_BLOCK:
        IR_EACH (axis, node->block.axes)
            surroundings_define(&loops->around, axis->axis.var, axis);
        visit_guarded(loops, node->block.predicate, node->block.init);
        visit_guarded(loops, node->block.predicate, node->block.body);
        break;
    case IR_ATTR: visit(node->attr.body, loops); break;
    default: break;
    }
}

void check_loop_kinds(Verdicts *verdicts) {
    IrRef function = verdicts->function;
    Arena *scratch = arena_new(verdicts->arena);
    Loops loops = {verdicts, {scratch}, &(KernelBindings){0}};
    IR_EACH (param, function->function.params) {
        IrList vars = ir_collect(scratch, param, IR_VAR);
        IR_EACH (var, vars)
            surroundings_define(&loops.around, var, function);
    }
    visit(function->function.body, &loops);
    arena_free(scratch);
}
