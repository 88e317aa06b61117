// The C++ templates that TileLang's lowering calls to reduce and scan across threads. Each expands
// to what one thread does, with the template's own shuffles, barriers and cells.
#include "ir/intrinsics/registers.h"
#include "ir/support/wide.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_ARGUMENTS = 8, MOST_THREADS = 1024, LARGEST_BATCH = 256 };

// The numbers between a symbol's angle brackets, at any depth. `false` is 0.
typedef struct {
    const char *text;
    int64_t numbers[MOST_ARGUMENTS];
    size_t count;
} TemplateInstance;

static const char *symbol_of(const IrExpansion *x) {
    return x->call->call.op == IR_OP_FUNCTION ? x->call->call.name
                                              : x->call->call.args.items[0]->string;
}

static TemplateInstance instance_of(IrExpansion *x) {
    TemplateInstance instance = {strchr(symbol_of(x), '<') + 1};
    for (const char *at = instance.text; *at && !x->declined; at += strspn(at, "<>, ")) {
        size_t length = strcspn(at, "<>, ");
        bool is_true = strncmp(at, "true", length) == 0;
        if (length &&
            (strspn(at, "0123456789") == length || is_true || strncmp(at, "false", length) == 0)) {
            int64_t number = is_true ? 1 : strtoll(at, NULL, 10);
            x->declined |= instance.count == MOST_ARGUMENTS || number > LONGEST_RUN;
            instance.numbers[instance.count++ % MOST_ARGUMENTS] = number;
        } else {
            x->declined |= strncmp(at, "tl::", 4) != 0 && strncmp(at, "::run", 5) != 0;
        }
        at += length;
    }
    return instance;
}

static bool is_group_size(int64_t count) {
    return wide_is_power_of_two(count) && count <= MOST_THREADS;
}

// Reduces over the lanes, `scale` apart, in each group of `width`.
static IrRef total_of_group(IrExpansion *x, IrOp op, IrRef value, int64_t width, int64_t scale) {
    return width > scale ? x_butterfly(x, op, value, width - scale, FARTHEST_FIRST) : value;
}

// Such lanes have the same bits already, and this shows the checker that they do.
static IrRef from_first(IrExpansion *x, IrRef value, int64_t width, int64_t scale) {
    if (width <= scale)
        return value;
    IrRef lane = x_lane(x, false);
    IrRef first = x_add(x, x_times(x, x_over(x, lane, width), width), x_modulo(x, lane, scale));
    return x_bind(x, "total", x_from_lane(x, value, first));
}

// (value). The variant is the IrOp.
static IrRef warp_reduce(IrExpansion *x) {
    return from_first(x, total_of_group(x, (IrOp)x->row->variant, x_value(x, 0), WARP_LANES, 1),
                      WARP_LANES, 1);
}

// ---- AllReduce<Op, threads, scale, first thread, Barrier, batch, workspace stride>

typedef struct {
    IrOp op;
    int64_t threads, scale, first;
    int64_t waiting; // at its named barriers; 0 if it uses the block's
    int64_t batch, stride;
} AllReduce;

static IrOp reducer_of(IrExpansion *x, const char *text) {
    static const struct {
        const char *prefix;
        IrOp op;
    } reducers[] = {
        {"tl::SumOp", IR_OP_ADD},          {"tl::MaxOp", IR_OP_MAX},
        {"tl::MinOp", IR_OP_MIN},          {"tl::BitAndOp", IR_OP_BITWISE_AND},
        {"tl::BitOrOp", IR_OP_BITWISE_OR}, {"tl::BitXorOp", IR_OP_BITWISE_XOR},
    };
    for (size_t i = 0; i < COUNT_OF(reducers); i++) {
        if (strncmp(text, reducers[i].prefix, strlen(reducers[i].prefix)) == 0)
            return reducers[i].op;
    }
    x->declined = true;
    return IR_OP_ADD;
}

static AllReduce all_reduce_of(IrExpansion *x) {
    TemplateInstance instance = instance_of(x);
    const int64_t *numbers = instance.numbers;
    size_t named = strstr(instance.text, "NamedBarrier") != NULL;
    bool is_batch = strstr(instance.text, "::run_batch");
    AllReduce reduce = {reducer_of(x, instance.text), numbers[0], numbers[1], numbers[2],
                        named ? numbers[3] : 0};
    reduce.batch = is_batch ? numbers[3 + named] : 1;
    reduce.stride = numbers[4 + named];
    x->declined |= !is_group_size(reduce.threads) || !is_group_size(reduce.scale) ||
                   reduce.scale > reduce.threads || reduce.batch < 1 ||
                   reduce.batch > LARGEST_BATCH || is_batch != ir_is_opaque(x->args[0]) ||
                   (named && !reduce.waiting);
    return reduce;
}

static bool spans_warps(const AllReduce *reduce) {
    return reduce->threads > WARP_LANES && reduce->threads > reduce->scale;
}

// TileLang's own named barriers start at 3.
static IrWalk stop_at_low_barrier(IrRef node, void *context) {
    (void)context;
    int64_t number = 0;
    bool is_low = ir_is_call(node, IR_OP_STORAGE_SYNC) && node->call.args.count > 1 &&
                  !(ir_as_int(node->call.args.items[1], &number) && number > 2);
    bool arrives = node->kind == IR_CALL && strcmp(node->call.name, "tl.named_barrier_arrive") == 0;
    return is_low || arrives ? IR_WALK_STOP : IR_WALK_INTO;
}

static IrWalk note_threads(IrRef node, void *threads) {
    if (node->kind == IR_FOR && ir_loop_thread(node) == IR_THREAD_X)
        ir_as_int(node->loop.extent, threads);
    return ir_is_stmt(node) ? IR_WALK_INTO : IR_WALK_PRUNE;
}

// A named barrier for all of a block's threads is as good as the block's own, and quicker to check.
static bool is_of_block(IrExpansion *x, const AllReduce *reduce) {
    static const char question[] = "may it use the named barriers of an all-reduce";
    int64_t threads = 0;
    if (x_only_kernel(x))
        ir_walk(x->arena, x_only_kernel(x), note_threads, &threads);
    return !reduce->waiting ||
           (reduce->waiting == threads && !x_function_has(x, question, stop_at_low_barrier));
}

static void wait_for_all(IrExpansion *x, const AllReduce *reduce, int64_t number) {
    if (is_of_block(x, reduce)) {
        x_meet_block(x);
        return;
    }
    X_SYNC(x, IR_OP_MEET, x_int(x, IR_MEETING_NAMED), x_int(x, number), x_int(x, reduce->waiting),
           x_int(x, IR_MEET_BOTH));
}

// Each lane sums the cells of some warps, and then the lanes of a warp sum theirs.
static IrRef gather_warps(IrExpansion *x, const AllReduce *reduce, IrElements cells, IrRef thread) {
    int64_t scale = reduce->scale, step = scale < WARP_LANES ? WARP_LANES : scale;
    int64_t warps = reduce->threads / step, lanes = step / scale < warps ? step / scale : warps;
    IrRef first =
        X_SUM(x, cells.first, x_times(x, x_over(x, thread, reduce->threads), reduce->threads),
              x_modulo(x, thread, step), x_digit(x, thread, scale, lanes, warps / lanes * step));
    IrRef total = x_bind(x, "total", x_load(x, cells.view, first));
    for (int64_t i = 1; i < warps / lanes; i++)
        total = x_bind(x, "total",
                       x_combine(x, reduce->op, total,
                                 x_load(x, cells.view, x_add(x, first, x_int(x, i * step)))));
    return from_first(x, total_of_group(x, reduce->op, total, lanes * scale, scale), WARP_LANES,
                      scale);
}

static IrRef within_warp(IrExpansion *x, const AllReduce *reduce, IrRef value) {
    int64_t width = reduce->threads < WARP_LANES ? reduce->threads : WARP_LANES;
    return from_first(x, total_of_group(x, reduce->op, value, width, reduce->scale), width,
                      reduce->scale);
}

// In place. No barrier follows the last loads of the workspace.
static void reduce_values(IrExpansion *x, const AllReduce *reduce, IrRef *values, IrType type) {
    bool spans = spans_warps(reduce);
    IrRef cells = spans ? x_view(x, 1, type) : NULL;
    IrRef thread = spans ? x_add(x, x_thread_x(x), x_int(x, -reduce->first)) : NULL;
    if (spans)
        wait_for_all(x, reduce, 1);
    for (int64_t i = 0; i < reduce->batch; i++) {
        values[i] = within_warp(x, reduce, values[i]);
        if (spans)
            x_store(x, cells, x_add(x, x_int(x, i * reduce->stride), thread), values[i]);
    }
    if (spans)
        wait_for_all(x, reduce, 2);
    for (int64_t i = 0; spans && i < reduce->batch; i++)
        values[i] =
            gather_warps(x, reduce, (IrElements){cells, x_int(x, i * reduce->stride)}, thread);
}

static void reduce_batch(IrExpansion *x, const AllReduce *reduce) {
    IrRef batch = x_view(x, 0, x_pointee(x, x->args[0]));
    IrRef *values = ARENA_ARRAY(x->arena, IrRef, (size_t)reduce->batch);
    for (int64_t i = 0; i < reduce->batch; i++)
        values[i] = x_bind(x, "value", x_load(x, batch, x_int(x, i)));
    reduce_values(x, reduce, values, batch->type);
    for (int64_t i = 0; i < reduce->batch; i++)
        x_store(x, batch, x_int(x, i), values[i]);
}

// (value[, workspace]), or for a batch (pointer to the values[, workspace])
static void all_reduce(IrExpansion *x) {
    AllReduce reduce = all_reduce_of(x);
    x->declined |= spans_warps(&reduce) && x->count < 2;
    if (x->declined)
        return;
    if (ir_is_opaque(x->args[0])) {
        reduce_batch(x, &reduce);
        return;
    }
    IrRef value = x_value(x, 0);
    reduce_values(x, &reduce, &value, value->type);
    x_yield(x, value);
}

static IrRef all_reduce_in_warp(IrExpansion *x) {
    AllReduce reduce = all_reduce_of(x);
    if (x->declined || spans_warps(&reduce) || !ir_type_equal(x->args[0]->type, x->call->type))
        return NULL;
    return within_warp(x, &reduce, x_value(x, 0));
}

// ---- Scans. The row's variant is the IrOp.

typedef struct {
    IrElements from, to;
    IrRef length, from_step, to_step;
    bool backwards;
} ScanLine;

static IrRef scan_lanes(IrExpansion *x, IrRef value, IrRef lane, bool backwards) {
    IrOp shuffle = backwards ? IR_OP_WARP_SHUFFLE_DOWN : IR_OP_WARP_SHUFFLE_UP;
    for (int64_t distance = 1; distance < WARP_LANES; distance *= 2) {
        IrRef both = x_bind(x, "total",
                            x_combine(x, (IrOp)x->row->variant, value,
                                      x_shuffle(x, shuffle, value, x_int(x, distance))));
        IrRef has_neighbour = backwards ? x_less(x, lane, x_int(x, WARP_LANES - distance))
                                        : x_less(x, x_int(x, distance - 1), lane);
        value = x_bind(x, "total", ir_select(x->arena, has_neighbour, both, value));
    }
    return value;
}

// A warp takes 32 elements at a time, and carries their total to the next.
static void scan_line(IrExpansion *x, ScanLine line) {
    IrType type = line.from.view->type;
    IrRef lane = x_lane(x, false), zero = x_int(x, 0), carry = x_scratch(x, type, x_int(x, 1));
    IrRef rounds = x_over(x, x_add(x, line.length, x_int(x, WARP_LANES - 1)), WARP_LANES);
    x_store(x, carry, zero, x_identity(x, (IrOp)x->row->variant, type));
    IrRef round = x_for(x, "segment", rounds);
    if (line.backwards)
        round = X_SUM(x, rounds, x_int(x, -1), x_times(x, round, -1));
    IrRef at = x_at(x, round, x_int(x, WARP_LANES), lane), is_inside = x_less(x, at, line.length);
    IrRef own = x_load(x, line.from.view, x_at(x, at, line.from_step, line.from.first));
    own = x_bind(x, "element",
                 x_choose(x, is_inside, own, x_identity(x, (IrOp)x->row->variant, type)));
    IrRef total =
        x_bind(x, "total",
               x_combine(x, (IrOp)x->row->variant, scan_lanes(x, own, lane, line.backwards),
                         x_load(x, carry, zero)));
    x_if(x, is_inside);
    x_store(x, line.to.view, x_at(x, at, line.to_step, line.to.first), total);
    x_end(x);
    x_store(x, carry, zero, x_from_lane(x, total, x_int(x, line.backwards ? 0 : WARP_LANES - 1)));
    x_end(x);
}

static ScanLine line_at_operands(IrExpansion *x, IrRef length, bool backwards) {
    IrType type = x_pointee(x, x->args[0]);
    x->declined |= ir_type_is_vector(type) || type.bits < 8 ||
                   !(ir_type_is_integer(type) || ir_type_is_float(type));
    IrElements from = {x_view(x, 0, type), x_int(x, 0)}, to = {x_view(x, 1, type), x_int(x, 0)};
    return (ScanLine){from, to, length, x_int(x, 1), x_int(x, 1), backwards};
}

// <threads, backwards, first thread>(from, to, length), by the first warp
static void scan_vector(IrExpansion *x) {
    TemplateInstance instance = instance_of(x);
    ScanLine line = line_at_operands(x, x_index(x, 2), instance.numbers[1]);
    if (x->declined)
        return;
    IrRef thread = x_add(x, x_thread_x(x), x_int(x, -instance.numbers[2]));
    x_if(x, x_both(x, x_less(x, x_int(x, -1), thread), x_less(x, thread, x_int(x, WARP_LANES))));
    scan_line(x, line);
}

// <threads, axis, backwards, first thread>(from, to, height, width, the row stride of each). The
// warps take the lines in turn.
static void scan_matrix(IrExpansion *x) {
    TemplateInstance instance = instance_of(x);
    int64_t warps = instance.numbers[0] / WARP_LANES;
    bool along_rows = instance.numbers[1];
    ScanLine line = line_at_operands(x, x_index(x, 2 + along_rows), instance.numbers[2]);
    IrRef lines = x_index(x, 3 - along_rows), from_row = x_index(x, 4), to_row = x_index(x, 5);
    x->declined |= !warps;
    if (x->declined)
        return;
    IrRef warp = x_over(x, x_add(x, x_thread_x(x), x_int(x, -instance.numbers[3])), WARP_LANES);
    IrRef turn = x_for(x, "turn", x_over(x, x_add(x, lines, x_int(x, warps - 1)), warps));
    IrRef number = x_at(x, turn, x_int(x, warps), warp);
    x_if(x, x_less(x, number, lines));
    line.from.first = along_rows ? ir_binary(x->arena, IR_OP_MUL, number, from_row) : number;
    line.to.first = along_rows ? ir_binary(x->arena, IR_OP_MUL, number, to_row) : number;
    if (!along_rows) {
        line.from_step = from_row;
        line.to_step = to_row;
    }
    scan_line(x, line);
}

#define REDUCES(op) TAKES(SAME), GIVES(FIRST), .value = warp_reduce, .variant = IR_OP_##op
#define SCANS_VECTOR(op)                                                                           \
    TAKES(POINTER, POINTER, INTEGER), .statement = scan_vector, .variant = IR_OP_##op
#define SCANS_MATRIX(op)                                                                           \
    TAKES(POINTER, POINTER, INTEGER, INTEGER, INTEGER, INTEGER), .statement = scan_matrix,         \
                                                                 .variant = IR_OP_##op

// clang-format off
static const IrOpInfo rows[] = {
    {"tl.warp_reduce_sum", REDUCES(ADD)},
    {"tl.warp_reduce_max", REDUCES(MAX)},
    {"tl.warp_reduce_min", REDUCES(MIN)},
    {"tl.warp_reduce_bitand", REDUCES(BITWISE_AND)},
    {"tl.warp_reduce_bitor", REDUCES(BITWISE_OR)},
    {.symbols = {"tl::AllReduce<"}, TAKES_FROM(1, ANY, POINTER), GIVES(FIRST),
     .statement = all_reduce, .value = all_reduce_in_warp},
    {.symbols = {"tl::CumSum1D<"}, SCANS_VECTOR(ADD)},
    {.symbols = {"tl::CumMax1D<"}, SCANS_VECTOR(MAX)},
    {.symbols = {"tl::CumSum2D<"}, SCANS_MATRIX(ADD)},
    {.symbols = {"tl::CumMax2D<"}, SCANS_MATRIX(MAX)},
};
// clang-format on

FAMILY(templates, rows);
