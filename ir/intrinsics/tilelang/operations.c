// TileLang's tile operations, as the loops over cells that they mean. teams.c says who runs them,
// and guards.c keeps them inside global memory.
#include "ir/equal.h"
#include "ir/intrinsics/instructions.h"
#include "ir/intrinsics/tilelang/tilelang.h"

#include <math.h>
#include <string.h>

enum { MOST_AXES = 16 };

// ---- Regions.

typedef struct {
    IrRef buffer;
    size_t rank;
    IrRef mins[MOST_AXES], extents[MOST_AXES]; // int64
} TileRegion;

// A position in a tile, along some of its axes.
typedef struct {
    size_t count;
    IrRef at[MOST_AXES];
} TilePoint;

// The load of its first cell; NULL if this is no region.
static IrRef first_cell(IrRef operand) {
    IrList parts = tile_is_call(operand, "tl.region") ? operand->call.args : (IrList){0};
    IrRef load = parts.count > 1 ? parts.items[0] : operand;
    return load->kind == IR_LOAD ? load : NULL;
}

static IrRef as_index(IrExpansion *x, IrRef value) {
    x->declined |= !ir_type_is_integer(value->type) || ir_type_is_vector(value->type);
    IrInterval values = ir_interval(&(IrRanges){x->arena, .never_wraps = true}, value);
    if (x->declined || values.low == values.high)
        return x_int(x, values.low);
    return ir_cast(x->arena, IR_INT64, x_bind(x, "operand", value));
}

// From tl.region(first cell, mask, extents...), or from a load whose indices may be ramps.
static TileRegion tile_at(IrExpansion *x, size_t operand) {
    IrRef region = x_take(x, operand), load = first_cell(region);
    IrList indices = load ? load->access.indices : (IrList){0};
    if (!load || indices.count > MOST_AXES ||
        indices.count != load->access.buffer->buffer.shape.count ||
        (region != load && region->call.args.count != indices.count + 2)) {
        x->declined = true;
        return (TileRegion){ir_buffer(x->arena, "", IR_INT32, (IrList){0}, NULL)};
    }
    TileRegion tile = {load->access.buffer, indices.count};
    for (size_t i = 0; i < tile.rank; i++) {
        IrRef index = indices.items[i];
        bool is_run = index->kind == IR_RAMP && ir_is_int(index->ramp.stride, 1);
        tile.mins[i] = as_index(x, is_run ? index->ramp.base : index);
        tile.extents[i] = region == load ? x_int(x, index->type.lanes)
                                         : as_index(x, region->call.args.items[i + 2]);
    }
    x->declined |= ir_type_is_vector(tile.buffer->type);
    return tile;
}

static bool is_long(const TileRegion *tile, size_t axis) {
    return !ir_is_int(tile->extents[axis], 1);
}

static size_t long_axes(const TileRegion *tile) {
    size_t count = 0;
    for (size_t i = 0; i < tile->rank; i++)
        count += is_long(tile, i);
    return count;
}

static IrRef counter(IrExpansion *x, IrRef extent) {
    return ir_is_int(extent, 1) ? x_int(x, 0) : x_for(x, ir_unshown_name(), extent);
}

// Opens a loop for each axis but `skipped`, which is 0 in the result.
static TilePoint each_cell(IrExpansion *x, const TileRegion *tile, size_t skipped) {
    TilePoint point = {tile->rank};
    for (size_t i = 0; i < tile->rank; i++)
        point.at[i] = i == skipped ? x_int(x, 0) : counter(x, tile->extents[i]);
    return point;
}

// The same place in a tile whose axes differ by some of extent 1.
static TilePoint matching(IrExpansion *x, const TileRegion *from, TilePoint point,
                          const TileRegion *to) {
    TilePoint other = {to->rank};
    x->declined |= long_axes(from) != long_axes(to);
    for (size_t i = 0, next = 0; i < to->rank; i++) {
        while (next < from->rank && !is_long(from, next))
            next++;
        other.at[i] = is_long(to, i) && next < from->rank ? point.at[next++] : x_int(x, 0);
    }
    return other;
}

static IrList indices_of(IrExpansion *x, const TileRegion *tile, TilePoint point) {
    IrRef *indices = ARENA_ARRAY(x->arena, IrRef, tile->rank);
    for (size_t i = 0; i < tile->rank; i++)
        indices[i] =
            ir_is_int(point.at[i], 0) ? tile->mins[i] : x_add(x, tile->mins[i], point.at[i]);
    return (IrList){indices, tile->rank};
}

static IrRef cell(IrExpansion *x, const TileRegion *tile, TilePoint point) {
    return ir_load(x->arena, tile->buffer, indices_of(x, tile, point));
}

static void put(IrExpansion *x, const TileRegion *tile, TilePoint point, IrRef value) {
    x->declined |= ir_is_opaque(value) || ir_type_is_vector(value->type);
    x_do(x, ir_store(x->arena, tile->buffer, indices_of(x, tile, point),
                     ir_cast(x->arena, tile->buffer->type, value)));
}

static void close_to(IrExpansion *x, const IrOpenBody *body) {
    while (x->body != body)
        x_end(x);
}

// ---- Annotations. The reader puts each after the operands, as a key and a value.

bool ir_is_tile_operation(const char *name) {
    return x_is_listed("tl.tileop.*", name);
}

bool ir_is_tile_hint(const char *key) {
    return x_is_listed("coalesced_width parallel_loop_layout eviction_policy disable_tma "
                       "prefer_instruction force_cp_async k_pack batch enable_fadd2 "
                       "no_implicit_async_commit_wait tl.pipeline_mbar_phase_expr",
                       key);
}

static IrRef option(const IrExpansion *x, const char *key) {
    for (size_t i = x->row->fewest; i + 1 < x->count; i++) {
        if (x_says(x, i, key))
            return x->args[i + 1];
    }
    return NULL;
}

static bool is_set(const IrExpansion *x, const char *key) {
    return option(x, key) && !ir_is_int(option(x, key), 0);
}

// Declines an annotation that is not among the words of `own`.
static void allow_options(IrExpansion *x, const char *own) {
    x->declined |= (x->count - x->row->fewest) % 2;
    for (size_t i = x->row->fewest; i + 1 < x->count; i += 2) {
        x->declined |= x->args[i]->kind != IR_STRING || !x_is_listed(own, x->args[i]->string);
        x_take(x, i + 1);
    }
}

static IrRef mbarrier_cell(IrExpansion *x, IrRef operand) {
    IrRef load = operand ? first_cell(operand) : NULL;
    x->declined |= !load || ir_scope(load->access.buffer) != IR_SCOPE_SHARED ||
                   load->type.bits != IR_INT64.bits || load->type.lanes != 1;
    return x->declined ? x_int(x, 0) : load;
}

// ---- Copies.

// That a position lies in the buffer, along the axes that a copy guards itself. NULL if it always
// does. Global memory gets its guards later.
static IrRef is_inside(IrExpansion *x, const TileRegion *tile, TilePoint point, bool guards_all) {
    IrList indices = indices_of(x, tile, point);
    IrRef inside = NULL;
    for (size_t i = 0; i < tile->rank && ir_scope(tile->buffer) != IR_SCOPE_GLOBAL; i++) {
        IrRef size = tile->buffer->buffer.shape.items[i];
        int64_t min = 0, extent = 0, room = 0;
        bool fits = ir_as_int(tile->mins[i], &min) && ir_as_int(tile->extents[i], &extent) &&
                    ir_as_int(size, &room) && min >= 0 && extent >= 0 && extent <= room &&
                    min <= room - extent;
        if (fits || !(guards_all || is_long(tile, i)))
            continue;
        IrRef own = x_both(x, x_less(x, x_int(x, -1), indices.items[i]),
                           x_less(x, indices.items[i], x_convert(x, IR_INT64, size)));
        inside = inside ? x_both(x, inside, own) : own;
    }
    return inside;
}

// Threads clip a copy to its buffers, and an engine doesn't. Which one copies is up to the target.
static IrRef unless_by_engine(IrExpansion *x, IrRef inside, const TileRegion *tile,
                              const TileRegion *other) {
    if (!inside || ir_scope(tile->buffer) != IR_SCOPE_SHARED || tile_is_fragment(tile->buffer) ||
        ir_scope(other->buffer) != IR_SCOPE_GLOBAL)
        return inside;
    return ir_binary(x->arena, IR_OP_OR, inside,
                     ir_call(x->arena, IR_OP_UNDEF, IR_BOOL_TYPE, (IrList){0}));
}

static void move(IrExpansion *x, const TileRegion *from, TilePoint source, IrRef readable,
                 const TileRegion *to, TilePoint target, IrRef writable) {
    IrRef value = cell(x, from, source);
    if (writable)
        x_if(x, writable);
    put(x, to, target,
        readable ? x_choose(x, readable, value, ir_constant(x->arena, value->type, 0)) : value);
}

static int nearness(IrRef buffer) {
    IrScope scope = ir_scope(buffer);
    return scope == IR_SCOPE_LOCAL || tile_is_fragment(buffer) ? 2 : scope == IR_SCOPE_SHARED;
}

// The extents are those of the side that is nearer to the registers.
static void copy_cells(IrExpansion *x, const TileRegion *from, const TileRegion *to) {
    const IrOpenBody *outer = x->body;
    const TileRegion *base = nearness(from->buffer) >= nearness(to->buffer) ? from : to;
    TilePoint point = each_cell(x, base, SIZE_MAX);
    TilePoint source = matching(x, base, point, from), target = matching(x, base, point, to);
    // Within one storage, the cells must not depend on each other.
    bool may_overlap =
        from->buffer->buffer.data == to->buffer->buffer.data && !ir_is_in_registers(to->buffer);
    for (IrOpenBody *loop = x->body; may_overlap && loop != outer; loop = loop->outer) {
        loop->head.loop.kind = IR_LOOP_PARALLEL;
        ((IrNode *)loop->head.loop.var)->var.name = "cell";
    }
    move(x, from, source, unless_by_engine(x, is_inside(x, from, source, false), from, to), to,
         target, unless_by_engine(x, is_inside(x, to, target, false), to, from));
    close_to(x, outer);
}

// (from, to)
static void copy(IrExpansion *x) {
    allow_options(x, "");
    TileRegion from = tile_at(x, 0), to = tile_at(x, 1);
    copy_cells(x, &from, &to);
}

static bool goes(const TileRegion *from, IrScope source, const TileRegion *to, IrScope target) {
    return ir_scope(from->buffer) == source && ir_scope(to->buffer) == target &&
           !tile_is_fragment(from->buffer) && !tile_is_fragment(to->buffer);
}

static void copy_and_commit(IrExpansion *x, const TileRegion *from, const TileRegion *to,
                            IrEngine engine) {
    x_operation(x, engine);
    copy_cells(x, from, to);
    x_end(x);
    x_commit(x, engine);
}

static void copy_asynchronously(IrExpansion *x) {
    allow_options(x, "");
    TileRegion from = tile_at(x, 0), to = tile_at(x, 1);
    x->declined |= !goes(&from, IR_SCOPE_GLOBAL, &to, IR_SCOPE_SHARED);
    copy_and_commit(x, &from, &to, IR_ENGINE_COPY);
}

static IrRef bytes_of(IrExpansion *x, const TileRegion *tile) {
    int64_t bits = ir_type_storage_bits(tile->buffer->type), extent = 0;
    for (size_t i = 0; i < tile->rank; i++)
        x->declined |=
            !ir_as_int(tile->extents[i], &extent) || __builtin_mul_overflow(bits, extent, &bits);
    return x_int(x, bits / 8);
}

// A load expects its bytes on the barrier and pays them. A store is committed.
static void copy_in_bulk(IrExpansion *x) {
    allow_options(x, "barrier emit_arrive is_tma_copy");
    TileRegion from = tile_at(x, 0), to = tile_at(x, 1);
    if (goes(&from, IR_SCOPE_SHARED, &to, IR_SCOPE_GLOBAL)) {
        copy_and_commit(x, &from, &to, IR_ENGINE_BULK);
        return;
    }
    IrRef mbarrier = mbarrier_cell(x, option(x, "barrier")), bytes = bytes_of(x, &to);
    // That of a cluster expects the bytes of all its blocks.
    x->declined |=
        !goes(&from, IR_SCOPE_GLOBAL, &to, IR_SCOPE_SHARED) ||
        (!x->declined && strstr(mbarrier->access.buffer->buffer.data->var.scope, "cluster"));
    x_arrive(x, mbarrier, x_int(x, 0), bytes, IR_ENGINE_NONE);
    x_operation(x, IR_ENGINE_BULK);
    copy_cells(x, &from, &to);
    X_SYNC(x, IR_OP_MBARRIER_PAY, mbarrier, bytes);
    x_end(x);
    if (is_set(x, "emit_arrive"))
        x_arrive(x, mbarrier, x_int(x, 1), x_int(x, 0), IR_ENGINE_NONE);
}

// (from, to), whose last two axes change places.
static void transpose(IrExpansion *x) {
    allow_options(x, "");
    TileRegion from = tile_at(x, 0), to = tile_at(x, 1);
    x->declined |=
        from.rank != to.rank || from.rank < 2 || from.buffer->buffer.data == to.buffer->buffer.data;
    if (x->declined)
        return;
    TilePoint source = each_cell(x, &from, SIZE_MAX), target = source;
    target.at[to.rank - 2] = source.at[to.rank - 1];
    target.at[to.rank - 1] = source.at[to.rank - 2];
    move(x, &from, source, is_inside(x, &from, source, true), &to, target,
         is_inside(x, &to, target, true));
}

#define X_OP(op, a, b) ir_binary(x->arena, IR_OP_##op, a, b)

// (image, tile, step along its rows, step along its columns, kernel, stride, dilation, padding)
static void image_to_columns(IrExpansion *x) {
    allow_options(x, "");
    TileRegion image = tile_at(x, 0), to = tile_at(x, 1);
    x->declined |= image.rank != 4 || to.rank < 2;
    if (x->declined)
        return;
    IrRef kernel = x_index(x, 4), stride = x_index(x, 5), dilation = x_index(x, 6);
    IrRef padding = x_index(x, 7), steps[] = {x_index(x, 2), x_index(x, 3)}, sizes[4], outputs[2];
    for (size_t i = 0; i < image.rank; i++)
        sizes[i] = as_index(x, image.buffer->buffer.shape.items[i]);
    IrRef reach = x_at(x, X_OP(SUB, kernel, x_int(x, 1)), dilation, x_int(x, 1));
    TilePoint target = {to.rank};
    for (size_t i = 0; i < to.rank; i++)
        target.at[i] = i + 2 < to.rank ? x_int(x, 0) : counter(x, to.extents[i]);
    for (size_t i = 0; i < 2; i++) {
        IrRef room = X_OP(SUB, x_at(x, x_int(x, 2), padding, sizes[i + 1]), reach);
        outputs[i] = x_add(x, X_OP(FLOORDIV, room, stride), x_int(x, 1));
        steps[i] = x_at(x, steps[i], to.extents[to.rank - 2 + i], target.at[to.rank - 2 + i]);
    }
    IrRef pixel = steps[0], tap = X_OP(FLOORDIV, steps[1], sizes[3]);
    IrRef pixels = X_OP(MUL, outputs[0], outputs[1]);
    IrRef row = x_at(x, X_OP(FLOORDIV, X_OP(FLOORMOD, pixel, pixels), outputs[1]), stride,
                     X_OP(MUL, X_OP(FLOORDIV, tap, kernel), dilation));
    IrRef column = x_at(x, X_OP(FLOORMOD, pixel, outputs[1]), stride,
                        X_OP(MUL, X_OP(FLOORMOD, tap, kernel), dilation));
    x->declined |= ir_scope(image.buffer) != IR_SCOPE_GLOBAL; // whose guards are the padding
    put(x, &to, target,
        ir_load(x->arena, image.buffer,
                IR_LIST(x->arena, X_OP(FLOORDIV, pixel, pixels), X_OP(SUB, row, padding),
                        X_OP(SUB, column, padding), X_OP(FLOORMOD, steps[1], sizes[3]))));
}

// (tile, value)
static void fill(IrExpansion *x) {
    allow_options(x, "");
    TileRegion to = tile_at(x, 0);
    IrRef value = x_value(x, 1);
    put(x, &to, each_cell(x, &to, SIZE_MAX), value);
}

// ---- Products.

enum { GEMM_A, GEMM_B, GEMM_C, GEMM_FLIPS_A, GEMM_FLIPS_B, GEMM_M, GEMM_N, GEMM_K };
enum { GEMM_CLEARS = 9, GEMM_MBARRIER };

static TilePoint in_matrix(IrExpansion *x, const TileRegion *tile, IrRef row, IrRef column,
                           bool flips) {
    TilePoint point = {tile->rank};
    x->declined |= tile->rank < 2;
    for (size_t i = 0; i < tile->rank; i++)
        point.at[i] = i + 2 < tile->rank               ? x_int(x, 0)
                      : (i + 2 == tile->rank) != flips ? row
                                                       : column;
    return point;
}

static void multiply(IrExpansion *x, IrEngine engine) {
    allow_options(x, "wg_wait is_wgmma is_tcgen05");
    TileRegion a = tile_at(x, GEMM_A), b = tile_at(x, GEMM_B), c = tile_at(x, GEMM_C);
    IrRef clears = x_truth(x, GEMM_CLEARS);
    for (size_t i = GEMM_MBARRIER; i < x->row->fewest; i++)
        x_take(x, i);
    IrType type = c.buffer->type;
    IrType sum = ir_type_is_float(type) && type.bits < IR_FLOAT32.bits ? IR_FLOAT32 : type;
    const IrOpenBody *outer = x->body;
    if (engine)
        x_operation(x, engine);
    IrRef m = counter(x, x_index(x, GEMM_M)), n = counter(x, x_index(x, GEMM_N));
    IrRef k = ir_var(x->arena, ir_unshown_name(), IR_INT64), zero = ir_constant(x->arena, sum, 0);
    int64_t last = x_immediate(x, GEMM_K) - 1;
    x->declined |= last < 0;
    IrRef terms[] = {k, x_int(x, last)};
    for (size_t i = 0; i < COUNT_OF(terms); i++) {
        IrRef left = cell(x, &a, in_matrix(x, &a, m, terms[i], x_immediate(x, GEMM_FLIPS_A)));
        IrRef right = cell(x, &b, in_matrix(x, &b, terms[i], n, x_immediate(x, GEMM_FLIPS_B)));
        terms[i] = X_OP(MUL, x_convert(x, sum, left), x_convert(x, sum, right));
    }
    TilePoint target = in_matrix(x, &c, m, n, false);
    IrRef start = x_convert(x, sum, cell(x, &c, target));
    if (!ir_is_int(clears, 0))
        start = ir_is_int(clears, 1) ? zero : x_choose(x, clears, zero, start);
    // The checker follows no value through a sum, so C and one term stand outside it.
    put(x, &c, target, X_OP(ADD, X_OP(ADD, x_sum(x, zero, k, last, terms[0]), terms[1]), start));
    close_to(x, outer);
}

static void multiply_by_warpgroups(IrExpansion *x) {
    int64_t in_flight = -1;
    x->declined |= option(x, "wg_wait") && !ir_as_int(option(x, "wg_wait"), &in_flight);
    multiply(x, IR_ENGINE_WGMMA);
    x_commit(x, IR_ENGINE_WGMMA);
    if (in_flight >= 0)
        x_await(x, IR_ENGINE_WGMMA, x_int(x, in_flight), IR_AWAIT_ALL);
}

static IrWalk stop_at_wait_on(IrRef node, void *buffer) {
    bool waits = tile_is_call(node, "tl.mbarrier_wait_parity") && node->call.args.count;
    IrRef load = waits ? first_cell(node->call.args.items[0]) : NULL;
    return load && load->access.buffer == buffer ? IR_WALK_STOP : IR_WALK_INTO;
}

// It is complete when it ends. Only some targets leave it in flight if asked to, or arrive at its
// mbarrier, which must therefore be for TileLang's own wait alone.
static void multiply_at_once(IrExpansion *x) {
    IrRef mbarrier = first_cell(x->args[GEMM_MBARRIER]);
    x->declined |= is_set(x, "wg_wait") ||
                   (mbarrier && !ir_walk(x->arena, x->around->function, stop_at_wait_on,
                                         (void *)mbarrier->access.buffer));
    multiply(x, IR_ENGINE_NONE);
}

static void multiply_in_tensor_memory(IrExpansion *x) {
    multiply(x, IR_ENGINE_TCGEN);
    if (!ir_is_int(x->args[GEMM_MBARRIER], 0))
        x_arrive(x, mbarrier_cell(x, x->args[GEMM_MBARRIER]), x_int(x, 1), x_int(x, 0),
                 IR_ENGINE_TCGEN);
}

// (A, its metadata, B, C, whether each of the first three is transposed, M, N, K, policy, clear).
// The metadata's format differs by target, so the product reads what it would and can't be run.
static void multiply_sparse(IrExpansion *x) {
    enum { FIRST_FLIP = 4, OPERAND_M = 7, OPERAND_CLEARS = 11 };
    allow_options(x, "wg_wait");
    x->declined |= is_set(x, "wg_wait");
    TileRegion factors[] = {tile_at(x, 0), tile_at(x, 1), tile_at(x, 2)}, c = tile_at(x, 3);
    IrRef clears = x_truth(x, OPERAND_CLEARS), zero = ir_constant(x->arena, IR_FLOAT32, 0);
    IrRef m = counter(x, x_index(x, OPERAND_M)), n = counter(x, x_index(x, OPERAND_M + 1));
    IrRef lines[COUNT_OF(factors)];
    for (size_t i = 0; i < COUNT_OF(factors); i++) {
        const TileRegion *tile = &factors[i];
        bool is_b = i + 1 == COUNT_OF(factors), flips = !x_immediate(x, FIRST_FLIP + i) == is_b;
        IrRef k = ir_var(x->arena, ir_unshown_name(), IR_INT64);
        int64_t length = 0;
        x->declined |= tile->rank < 2 || !ir_as_int(tile->extents[tile->rank - 1 - flips], &length);
        IrRef term = cell(x, tile, in_matrix(x, tile, is_b ? n : m, k, flips));
        lines[i] = x_sum(x, zero, k, length, x_convert(x, IR_FLOAT32, term));
    }
    TilePoint target = in_matrix(x, &c, m, n, false);
    IrType type = c.buffer->type;
    IrNode product = ir_spelled_call("tl.sparse_product", type,
                                     ir_list(x->arena, lines, COUNT_OF(lines)), false);
    IrRef start = x_choose(x, clears, ir_constant(x->arena, type, 0), cell(x, &c, target));
    put(x, &c, target, X_OP(ADD, ir_make(x->arena, &product), start));
}

// ---- Reductions.

typedef struct {
    const char *name;
    IrOp op;
    bool of_magnitudes;
} TileCombiner;

static TileCombiner combiner_at(IrExpansion *x, size_t operand, IrType type) {
    static const TileCombiner combiners[] = {
        {"sum", IR_OP_ADD},          {"abssum", IR_OP_ADD, true},  {"max", IR_OP_MAX},
        {"absmax", IR_OP_MAX, true}, {"min", IR_OP_MIN},           {"bitand", IR_OP_BITWISE_AND},
        {"bitor", IR_OP_BITWISE_OR}, {"bitxor", IR_OP_BITWISE_XOR}};
    for (size_t i = 0; i < COUNT_OF(combiners); i++) {
        bool on_bits = ir_op_info(combiners[i].op)->op_class == IR_CLASS_BITS;
        if (x_says(x, operand, combiners[i].name) &&
            (is_integral(type) || (ir_type_is_float(type) && !on_bits)))
            return combiners[i];
    }
    x->declined = true;
    return combiners[0];
}

static IrRef identity(IrExpansion *x, TileCombiner with, IrType type) {
    bool is_top = with.op == IR_OP_MIN || with.op == IR_OP_BITWISE_AND;
    if (with.of_magnitudes || !(is_top || with.op == IR_OP_MAX))
        return ir_constant(x->arena, type, 0);
    if (ir_type_is_float(type))
        return ir_float(x->arena, type, is_top ? INFINITY : -INFINITY);
    uint64_t ones = type.code == IR_BOOL ? 1 : UINT64_MAX >> (IR_INT64.bits - type.bits);
    if (type.code != IR_INT)
        return ir_int(x->arena, type, is_top ? (int64_t)ones : 0);
    int64_t largest = (int64_t)(ones >> 1);
    return ir_int(x->arena, type, with.op == IR_OP_MIN ? largest : is_top ? -1 : -largest - 1);
}

static IrRef combine(IrExpansion *x, TileCombiner with, IrRef total, IrRef part) {
    part = ir_cast(x->arena, total->type, part);
    if (with.of_magnitudes && ir_type_is_float(part->type))
        part = X_CALL(x, IR_OP_FABS, part->type, part);
    else if (with.of_magnitudes && part->type.code == IR_INT)
        part = X_OP(MAX, part, X_OP(SUB, ir_int(x->arena, part->type, 0), part));
    return ir_op_info(with.op)->op_class == IR_CLASS_BITS
               ? X_CALL(x, with.op, total->type, total, part)
               : ir_binary(x->arena, with.op, total, part);
}

static size_t axis_at(IrExpansion *x, size_t operand, const TileRegion *tile) {
    int64_t axis = x_immediate(x, operand);
    x->declined |= axis < 0 || (size_t)axis >= tile->rank;
    return (size_t)axis;
}

// The lowering goes by the buffer, whatever the region says.
static void expect_whole(IrExpansion *x, const TileRegion *tile) {
    for (size_t i = 0; i < tile->rank; i++) {
        int64_t size = 0;
        x->declined |= !ir_is_int(tile->mins[i], 0) ||
                       !ir_as_int(tile->buffer->buffer.shape.items[i], &size) ||
                       !ir_is_int(tile->extents[i], size);
    }
}

// (from, to, combiner, axis, whether it starts afresh)
static void reduce(IrExpansion *x) {
    allow_options(x, "nan_propagate");
    TileRegion from = tile_at(x, 0), to = tile_at(x, 1), rest = from;
    TileCombiner with = combiner_at(x, 2, to.buffer->type);
    size_t axis = axis_at(x, 3, &from);
    expect_whole(x, &from);
    expect_whole(x, &to);
    if (x->declined)
        return;
    rest.extents[axis] = x_int(x, 1);
    TilePoint source = each_cell(x, &from, axis), target = matching(x, &rest, source, &to);
    if (x_immediate(x, 4))
        put(x, &to, target, identity(x, with, to.buffer->type));
    source.at[axis] = counter(x, from.extents[axis]);
    IrRef part = cell(x, &from, source), total = combine(x, with, cell(x, &to, target), part);
    if (is_set(x, "nan_propagate") && ir_type_is_float(part->type)) {
        IrRef both = combine(x, (TileCombiner){.op = IR_OP_ADD}, cell(x, &to, target), part);
        IrRef has_nan = X_OP(OR, X_CALL(x, IR_OP_ISNAN, IR_BOOL_TYPE, part),
                             X_CALL(x, IR_OP_ISNAN, IR_BOOL_TYPE, cell(x, &to, target)));
        total = ir_select(x->arena, has_nan, both, total);
    }
    put(x, &to, target, total);
}

// (from, to, axis, backwards), which may be in place.
static void scan(IrExpansion *x, IrOp op) {
    allow_options(x, "");
    TileRegion from = tile_at(x, 0), to = tile_at(x, 1);
    size_t axis = axis_at(x, 2, &from);
    bool backwards = x_immediate(x, 3);
    if (x->declined)
        return;
    const IrOpenBody *outer = x->body;
    TilePoint point = each_cell(x, &from, SIZE_MAX);
    put(x, &to, matching(x, &from, point, &to), cell(x, &from, point));
    close_to(x, outer);
    TilePoint before = point = each_cell(x, &from, axis);
    IrRef last = X_OP(SUB, from.extents[axis], x_int(x, 1)), step = counter(x, last);
    before.at[axis] = backwards ? X_OP(SUB, last, step) : step;
    point.at[axis] = x_add(x, before.at[axis], x_int(x, backwards ? -1 : 1));
    point = matching(x, &from, point, &to);
    put(x, &to, point,
        ir_binary(x->arena, op, cell(x, &to, matching(x, &from, before, &to)),
                  cell(x, &to, point)));
}

static void scan_sums(IrExpansion *x) {
    scan(x, IR_OP_ADD);
}

static void scan_maxima(IrExpansion *x) {
    scan(x, IR_OP_MAX);
}

static void update(IrExpansion *x, IrRef target, IrOp op, IrRef part) {
    x->declined |= ir_is_opaque(part) || ir_type_is_vector(part->type);
    x_do(x, ir_evaluate(x->arena, X_CALL(x, IR_OP_ATOMIC, target->type, target,
                                         ir_cast(x->arena, target->type, part),
                                         ir_int(x->arena, IR_INT32, op))));
}

// (tile or value, tile)
static void update_cells(IrExpansion *x, IrOp op) {
    allow_options(x, "use_tma memory_order");
    x->declined |= is_set(x, "memory_order");
    TileRegion to = tile_at(x, 1), from = first_cell(x->args[0]) ? tile_at(x, 0) : (TileRegion){0};
    IrRef value = from.buffer ? NULL : x_value(x, 0);
    TilePoint target = each_cell(x, &to, SIZE_MAX);
    if (from.buffer)
        value = cell(x, &from, matching(x, long_axes(&from) ? &to : &from, target, &from));
    update(x, cell(x, &to, target), op, value);
}

static void add_to_cells(IrExpansion *x) {
    update_cells(x, IR_OP_ADD);
}

static void raise_cells(IrExpansion *x) {
    update_cells(x, IR_OP_MAX);
}

static void lower_cells(IrExpansion *x) {
    update_cells(x, IR_OP_MIN);
}

// (reducer[, first value], combiner). kernels.c has added the combiner, here and below.
static void open_reducer(IrExpansion *x) {
    TileRegion to = tile_at(x, 0);
    TileCombiner with = combiner_at(x, x->count - 1, to.buffer->type);
    IrRef value = x->count > 2 ? x_value(x, 1) : identity(x, with, to.buffer->type);
    put(x, &to, each_cell(x, &to, SIZE_MAX), value);
}

// (cell, part, combiner)
static void update_reducer(IrExpansion *x) {
    x->declined |= x->count < 3;
    IrRef target = x_take(x, 0);
    update(x, target, combiner_at(x, x->count - 1, target->type).op, x_value(x, 1));
}

static void close_reducer_in_place(IrExpansion *x) {
    allow_options(x, "");
    tile_at(x, 0);
}

// (first cell, extent, mask). Its receiver says how much it touches.
static IrRef address_of_cell(IrExpansion *x) {
    x_take(x, 1);
    return X_CALL(x, IR_OP_ADDRESS_OF, IR_HANDLE_TYPE, x_take(x, 0));
}

#undef X_OP

// The variant says who does it, unless it has a thread's own memory for an operand.
#define BY_TEAM(function, ...)                                                                     \
    TAKES_MORE(__VA_ARGS__), .statement = function, .variant = TILE_BY_TEAM
#define BY_ONE(function, ...)                                                                      \
    TAKES_MORE(__VA_ARGS__), .statement = function, .variant = TILE_BY_ONE_THREAD
#define OF_GEMM                                                                                    \
    ANY, ANY, ANY, CONSTANT, CONSTANT, CONSTANT, CONSTANT, CONSTANT, ANY, CONDITION, ANY, ANY, ANY

// clang-format off
static const IrOpInfo rows[] = {
    {"tl.launch_thread_idx", TAKES(CONSTANT), GIVES(INT)},
    {"tl.region", TAKES_MORE(ELEMENT, CONSTANT), GIVES(HANDLE)},
    {"tl.access_ptr", TAKES(ELEMENT, INTEGER, CONSTANT), GIVES(HANDLE), .value = address_of_cell},
    {"tl.tileop.copy", BY_TEAM(copy, ANY, ANY)},
    {"tl.tileop.async_copy", BY_TEAM(copy_asynchronously, ANY, ANY)},
    {"tl.tileop.tma_copy", BY_ONE(copy_in_bulk, ANY, ANY)},
    {"tl.tileop.transpose", BY_TEAM(transpose, ANY, ANY)},
    {"tl.tileop.im2col", {"tl.tileop.c2d_im2col"},
     BY_TEAM(image_to_columns, ANY, ANY, INTEGER, INTEGER, INTEGER, INTEGER, INTEGER, INTEGER)},
    {"tl.tileop.fill", BY_TEAM(fill, ANY, NUMBER)},
    {"tl.tileop.gemm", BY_TEAM(multiply_at_once, OF_GEMM)},
    {"tl.tileop.wgmma_gemm", BY_TEAM(multiply_by_warpgroups, OF_GEMM)},
    {"tl.tileop.tcgen05_gemm", BY_ONE(multiply_in_tensor_memory, OF_GEMM)},
    {"tl.tileop.gemm_sp", BY_TEAM(multiply_sparse, ANY, ANY, ANY, ANY, CONSTANT, CONSTANT, CONSTANT,
                                  CONSTANT, CONSTANT, CONSTANT, ANY, CONDITION)},
    {"tl.sparse_product", TAKES(NUMBER, NUMBER, NUMBER), .traits = PURE}, // only the row above makes it
    {"tl.tileop.reduce", BY_TEAM(reduce, ANY, ANY, NAME, CONSTANT, CONSTANT)},
    {"tl.tileop.cumsum", BY_TEAM(scan_sums, ANY, ANY, CONSTANT, CONSTANT)},
    {"tl.tileop.cummax", BY_TEAM(scan_maxima, ANY, ANY, CONSTANT, CONSTANT)},
    {"tl.tileop.atomicadd", BY_TEAM(add_to_cells, ANY, ANY)},
    {"tl.tileop.atomicmax", BY_TEAM(raise_cells, ANY, ANY)},
    {"tl.tileop.atomicmin", BY_TEAM(lower_cells, ANY, ANY)},
    {"tl.tileop.reducer_init", BY_TEAM(open_reducer, ANY)},
    {"tl.reducer_update", TAKES_MORE(ELEMENT, NUMBER), .statement = update_reducer},
    {"tl.tileop.finalize_reducer_v2", BY_TEAM(copy, ANY, ANY)},
    {"tl.tileop.finalize_reducer", BY_TEAM(close_reducer_in_place, ANY)},
};
// clang-format on

FAMILY(tile_operations, rows);

// ---- As the author wrote it.

static IrRef sliced(Arena *arena, IrRef region) {
    IrRef load = first_cell(region);
    IrList indices = load->access.indices, shape = load->access.buffer->buffer.shape;
    if (region->call.args.count != indices.count + 2 || shape.count != indices.count)
        return region;
    IrVec ranges = {0};
    bool is_whole = true;
    for (size_t i = 0; i < indices.count; i++) {
        IrRef extent = region->call.args.items[i + 2];
        is_whole &= ir_is_int(indices.items[i], 0) && ir_equal(arena, extent, shape.items[i]);
        VEC_PUSH(arena, ranges, ir_range(arena, indices.items[i], extent));
    }
    return is_whole ? load->access.buffer
                    : IR_MAKE(arena, .kind = IR_REGION,
                              .region = {load->access.buffer, ir_list_of(ranges)});
}

IrRef ir_tile_shorthand(Arena *arena, IrRef call) {
    if (!tile_is_call(call, "tl.tileop.*"))
        return call;
    IrNode shorter = *call;
    shorter.call.name += strlen("tl.tileop.");
    IrVec operands = {0};
    IR_EACH (operand, call->call.args) {
        if (tile_is_call(operand, "tl.region") && first_cell(operand))
            VEC_PUSH(arena, operands, sliced(arena, operand));
        else if (operand->kind == IR_STRING && tile_is_call(&shorter, "reduce"))
            shorter.call.name = arena_format(arena, "reduce_%s", operand->string);
        else if (tile_is_call(&shorter, "fill") || tile_is_call(&shorter, "atomic*"))
            VEC_PUSH(arena, operands, operand);
    }
    if (tile_is_call(&shorter, "atomic*") && operands.count > 1) {
        shorter.call.name = arena_format(arena, "atomic_%s", shorter.call.name + strlen("atomic"));
        shorter.call.args = IR_LIST(arena, operands.items[1], operands.items[0]);
    } else {
        shorter.call.args = ir_list_of(operands);
    }
    return ir_make(arena, &shorter);
}

TileDoer tile_doer(IrRef statement) {
    if (statement->kind != IR_EVALUATE || !tile_is_call(statement->operand, "tl.tileop.*"))
        return TILE_NO_OPERATION;
    IR_EACH (operand, statement->operand->call.args) {
        if (tile_is_call(operand, "tl.region") && first_cell(operand) &&
            ir_scope(first_cell(operand)->access.buffer) == IR_SCOPE_LOCAL)
            return TILE_BY_EACH_THREAD;
    }
    const IrOpInfo *row = ir_intrinsic_of(statement->operand).row;
    return row ? (TileDoer)row->variant : TILE_BY_TEAM;
}
