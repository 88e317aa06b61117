#include "analyzer/check/rule.h"
#include "analyzer/check/syntax/launch.h"
#include "analyzer/check/syntax/launch_limits.h"
#include "ir/equal.h"
#include "ir/linear.h"
#include "ir/print.h"
#include "ir/query.h"

#include <inttypes.h>
#include <string.h>

const RulePage bad_thread_binding_page = {
    .name = "bad-thread-binding",
    .severity = SEVERITY_ERROR,
    .summary = "a thread binding is inconsistent or too large",
    .meaning =
        "One kernel binds the same thread tag with different extents, a thread loop has no tag, or "
        "a launch has more blocks or threads than the target allows, along one axis or in all. "
        "A limit that the target states, such as max_num_threads, replaces that of its kind.",
    .stakes =
        "A kernel is launched once, with one size for each tag. TVM refuses conflicting sizes when "
        "it lowers the function, and the driver refuses a launch that is too large.",
    .remedy = "Bind a tag with the same extent throughout the kernel, and guard the stages that "
              "need fewer threads. Split a loop that is too large between blocks and threads.",
};

static const char *brief(const LoopNest *nest, IrRef node) {
    return ir_brief(nest->verdicts->arena, node, 60);
}

static Verdict compare(LoopNest *nest, IrRef a, IrRef b) {
    Surroundings *around = &nest->around;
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

static void check_same_range(LoopNest *nest, IrRef first, IrRef loop) {
    Verdict extents = compare(nest, first->loop.extent, loop->loop.extent);
    bool by_min = extents == VERDICT_PROVED;
    IrRef theirs = by_min ? first->loop.min : first->loop.extent;
    IrRef ours = by_min ? loop->loop.min : loop->loop.extent;
    Verdict verdict = by_min ? compare(nest, theirs, ours) : extents;
    if (verdict == VERDICT_PROVED)
        nest_prove(nest, loop);
    else if (verdict == VERDICT_UNKNOWN)
        nest_leave_unknown(nest, loop, "two ranges of one thread tag could not be compared");
    else
        nest_refute(nest, loop, "bind the larger range in both places, and guard the smaller body",
                    "%s is bound with the %s %s here, and %s earlier in the kernel",
                    loop->loop.thread, by_min ? "start" : "extent", brief(nest, ours),
                    brief(nest, theirs));
}

// Each plain `vthread`, and each virtual thread after lowering, is an axis of its own.
static bool names_one_axis(IrRef loop) {
    return ir_loop_thread(loop) <= IR_THREAD_Z ||
           (loop->loop.kind == IR_LOOP_THREAD && strncmp(loop->loop.thread, "vthread.", 8) == 0);
}

static void check_binding(LoopNest *nest, IrRef loop) {
    if (!loop->loop.thread || !*loop->loop.thread) {
        nest_refute(nest, loop, "give it a tag such as threadIdx.x",
                    "the loop over %s is a thread binding, but names no thread",
                    ir_name(loop->loop.var));
        return;
    }
    IR_EACH (first, nest->bindings) {
        if (strcmp(first->loop.thread, loop->loop.thread) == 0 && names_one_axis(first) &&
            names_one_axis(loop)) {
            check_same_range(nest, first, loop);
            return;
        }
    }
    nest_prove(nest, loop);
}

// What has been found of one launch, which is one obligation.
typedef struct {
    LoopNest *nest;
    const KernelLaunch *launch;
    bool limited, refuted;
    IrRef doubted; // a statement
    const char *doubt;
    Strings assumptions;
} LaunchCheck;

static void doubt(LaunchCheck *check, IrRef statement, const char *reason) {
    check->doubted = statement;
    check->doubt = reason;
}

static void refute_size(LaunchCheck *check, LaunchSize size, Peak peak, const char *what,
                        int64_t limit) {
    Arena *arena = check->nest->verdicts->arena;
    int64_t count;
    bool huge = __builtin_mul_overflow(size.factor, peak.value, &count) || count == INT64_MAX;
    Finding finding = {RULE_BAD_THREAD_BINDING, .site = {size.statement, size.statement}};
    finding.message =
        arena_format(arena, "the launch has %s%" PRId64 " %s, but the target allows %" PRId64,
                     huge ? "at least " : "", huge ? INT64_MAX : count, what, limit);
    VEC_EACH (value, peak.witness)
        VEC_PUSH(arena, finding.witness, *value);
    VEC_PUSH(arena, finding.notes, "move a factor of the loop to blockIdx.x, or to a serial loop");
    verdicts_refute(check->nest->verdicts, STEP_SYNTAX, &finding);
    check->refuted = true;
}

static Peak peak_of(LoopNest *nest, LaunchSize size, int64_t limit) {
    if (size.factor > limit || !size.rest)
        return (Peak){size.factor > limit ? VERDICT_REFUTED : VERDICT_PROVED, 1};
    return sample_peak(&nest->around, size.rest, limit / size.factor);
}

// An extent that depends on the parameters alone is the caller's to keep within the limit.
static void bound_symbolically(LaunchCheck *check, LaunchSize size, int64_t limit) {
    LoopNest *nest = check->nest;
    IrRef rest = surroundings_inline(&nest->around, size.rest);
    Arena *arena = nest->verdicts->arena;
    if (ir_interval(&(IrRanges){nest->around.arena}, rest).high <= limit)
        return;
    if (is_up_to_caller(nest, rest))
        VEC_PUSH(arena, check->assumptions,
                 arena_format(arena, "%s <= %" PRId64, ir_brief(arena, rest, 400), limit));
    else
        doubt(check, size.statement, "the size of the launch could not be bounded");
}

static void check_size(LaunchCheck *check, unsigned axes, const char *what, LaunchLimit limit) {
    LaunchSize size = launch_size(check->nest->around.arena, check->launch, axes);
    if (check->refuted || !limit.sure || !size.statement)
        return;
    check->limited = true;
    Peak peak = peak_of(check->nest, size, limit.sure);
    if (peak.verdict == VERDICT_UNKNOWN)
        bound_symbolically(check, size, limit.sure / size.factor);
    if (peak.verdict != VERDICT_REFUTED)
        return;
    if (limit.most > limit.sure)
        peak = peak_of(check->nest, size, limit.most);
    if (limit.most && peak.verdict == VERDICT_REFUTED)
        refute_size(check, size, peak, what, limit.most);
    else
        doubt(check, size.statement,
              arena_format(check->nest->verdicts->arena,
                           "only some devices of the target allow more than %" PRId64 " %s",
                           limit.sure, what));
}

static void check_constant_block(LaunchCheck *check, IrThread thread) {
    LoopNest *nest = check->nest;
    IrRef extent = check->launch->extents[thread], statement = check->launch->statements[thread];
    if (check->refuted || !extent || statement->kind != IR_FOR ||
        sample_constant(&nest->around, extent, &(int64_t){0}))
        return;
    check->refuted = sample_varies(&nest->around, extent);
    if (check->refuted)
        nest_refute(nest, statement, "bind a constant number of threads, and guard the body",
                    "%s has the extent %s, but the target needs a constant", statement->loop.thread,
                    brief(nest, extent));
    else
        doubt(check, statement, "whether the extent is a constant depends on TVM's simplifier");
}

static void check_launch(LoopNest *nest, const KernelLaunch *launch) {
    static const char *const along[] = {"blocks along x",  "blocks along y",  "blocks along z",
                                        "threads along x", "threads along y", "threads along z"};
    LaunchLimits limits;
    if (!launch_limits_of(launch->targeted, &limits))
        return;
    if (limits.has_no_block_z && launch->extents[IR_BLOCK_Z]) {
        nest_refute(nest, launch->statements[IR_BLOCK_Z], "fuse the loop with that of blockIdx.x",
                    "the kernel binds blockIdx.z, which the target does not have");
        return;
    }
    LaunchCheck check = {nest, launch};
    for (IrThread thread = IR_BLOCK_X; thread <= IR_THREAD_Z; thread++) {
        if (thread >= IR_THREAD_X && limits.has_constant_block)
            check_constant_block(&check, thread);
        check_size(&check, 1U << thread, along[thread], limits.axes[thread]);
    }
    check_size(&check, 1U << IR_THREAD_X | 1U << IR_THREAD_Y | 1U << IR_THREAD_Z,
               "threads in a block", limits.block);
    check_size(&check, 1U << IR_BLOCK_X | 1U << IR_THREAD_X, "threads along x in all blocks",
               limits.threads_x);
    if (check.refuted)
        return;
    if (check.doubt) {
        nest_leave_unknown(nest, check.doubted, check.doubt);
        return;
    }
    verdicts_prove(nest->verdicts, nest->rule, STEP_SYNTAX, check.limited);
    VEC_EACH (assumption, check.assumptions)
        verdicts_assume(nest->verdicts, *assumption);
}

static void judge_statement(LoopNest *nest, IrRef node) {
    KernelLaunch launch;
    if (node->kind == IR_FOR && ir_loop_thread(node) != IR_NO_THREAD)
        check_binding(nest, node);
    else if (node->kind == IR_EVALUATE && launch_of_call(nest, node, &launch))
        check_launch(nest, &launch);
    else if (node->kind == IR_WHILE && nest->outer.virtual_thread)
        nest_refute(nest, node, "keep the outer loop serial",
                    "a while loop lies inside the virtual thread over %s",
                    ir_name(nest->outer.virtual_thread->loop.var));
}

static void judge_kernel(LoopNest *nest) {
    KernelLaunch launch = launch_of_kernel(nest);
    check_launch(nest, &launch);
}

const RuleCheck bad_thread_binding_check = {.judge_statement = judge_statement,
                                            .judge_kernel = judge_kernel};
