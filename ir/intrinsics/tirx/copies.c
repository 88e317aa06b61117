// Tx.copy and Tx.copy_async. Each thread moves the cells that TVM's variant gives it.
#include "ir/intrinsics/tensor_memory.h"
#include "ir/intrinsics/tirx/tiles.h"

#include <math.h>

enum { WIDEST_BITS = 128, BOX_ALIGNMENT = 128 };

typedef struct {
    TileView *to, *from;
} TileCopy;

// `cell` is one of `leader`, which is either of the tiles.
static TileCell cell_of(const TileView *tile, const TileView *leader, TileCell cell) {
    return tile == leader ? cell : tile_matching(leader, cell, tile);
}

static void move_cell(Primitive *p, TileCopy copy, const TileView *leader, TileCell cell) {
    tile_store(p, copy.to, cell_of(copy.to, leader, cell),
               tile_load(p, copy.from, cell_of(copy.from, leader, cell)));
}

static void move_all(Primitive *p, TileCopy copy) {
    const IrOpenBody *body = p->x->body;
    TileCell cell = {0};
    tile_for_all(p, copy.to, &cell);
    move_cell(p, copy, copy.to, cell);
    x_end_to(p->x, body);
}

static bool goes(TileCopy copy, IrScope from, IrScope to) {
    return copy.from->scope == from && copy.to->scope == to;
}

static TileView *side_in(TileCopy copy, IrScope scope) {
    return copy.from->scope == scope ? copy.from : copy.to->scope == scope ? copy.to : NULL;
}

static TileView *other_side(TileCopy copy, const TileView *tile) {
    return tile == copy.to ? copy.from : copy.to;
}

static bool read_tiles(Primitive *p, TileCopy *copy) {
    copy->to = tile_at(p, 1);
    copy->from = tile_at(p, 2);
    return copy->to && copy->from && tiles_match(p, copy->to, copy->from) &&
           tile_needs(p, ir_type_equal(copy->to->buffer->type, copy->from->buffer->type),
                      "between two types");
}

// ---- Between global and shared memory, where vectors are dealt out in the order of global memory.

// Whether TVM can show that a tile starts at a multiple of `run` cells. It ignores elem_offset.
static bool starts_aligned(Primitive *p, const TileView *tile, int64_t run, bool matters) {
    IrRef start = layout_place(p->x->arena, &tile->layout, ON_MEMORY, tile->corner);
    IndexClass known = index_class(p->x->arena, start);
    bool is_aligned = known.multiple % run == 0 && known.rest % run == 0;
    tile_needs(p, is_aligned || known.is_sharp || !matters,
               "from a start whose alignment decides the size of its vectors");
    return is_aligned;
}

static bool has_aligned_rows(const TileDigits *digits, int64_t run) {
    for (size_t i = 0; i + 1 < digits->count; i++) {
        if (digits->items[i].stride % run)
            return false;
    }
    return digits->count && digits->items[digits->count - 1].extent % run == 0;
}

static TileDigits by_falling_stride(TileDigits digits) {
    for (size_t i = 1; i < digits.count; i++) {
        for (TileDigit *at = &digits.items[i]; at > digits.items && at[-1].stride < at->stride;
             at--) {
            TileDigit moved = *at;
            *at = at[-1];
            at[-1] = moved;
        }
    }
    return digits;
}

// The digits of `tile` in the order of `order`, which are those of `leader`. They take the leader's
// dimensions. False if a dimension of the two has no common digits.
static bool follow(const TileView *tile, const TileView *leader, const TileDigits *order,
                   TileDigits *result) {
    size_t own[MOST_TILE_AXES], led[MOST_TILE_AXES], count = tile_long_dimensions(tile, own);
    tile_long_dimensions(leader, led);
    for (const TileDigit *next = order->items; next < order->items + order->count; next++) {
        size_t at = 0;
        while (at + 1 < count && led[at] != next->dimension)
            at++;
        TileDigits digits = digits_along(&tile->digits, 1U << own[at]);
        int first = digits_cut(&digits, next->weight * next->extent);
        int end = first < 0 ? -1 : digits_cut(&digits, next->weight);
        for (int i = first; i < end; i++) {
            digits.items[i].dimension = next->dimension;
            if (!digits_add(result, digits.items[i]))
                return false;
        }
        if (end < 0)
            return false;
    }
    return true;
}

// Whether `digits` can be cut wherever `order` has one end, and after a run and a round.
static bool can_be_dealt(TileDigits order, TileDigits digits, int64_t run, int64_t threads) {
    if (digits_cut(&order, run) < 0 || digits_cut(&order, run * threads) < 0)
        return false;
    int64_t size = 1;
    for (size_t i = order.count; i-- > 0;) {
        size *= order.items[i].extent;
        if (digits_cut(&digits, size) < 0)
            return false;
    }
    return true;
}

typedef struct {
    TileDigits order; // of the global tile
    int64_t run;      // the cells of a vector
} Dealing;

// TVM's align_layouts_gs.
static Dealing deal(Primitive *p, const TileView *global, const TileView *shared) {
    TileDigits order = by_falling_stride(global->digits);
    Dealing dealing = {0};
    if (!tile_needs(p, follow(shared, global, &order, &dealing.order), "between these layouts"))
        return (Dealing){.run = 1};
    TileDigits outer = digits_joined(&order), inner = digits_joined(&dealing.order);
    TileSwizzle swizzle = shared->layout.swizzle;
    int64_t bits = global->buffer->type.bits, threads = tile_threads(p);
    for (dealing.run = WIDEST_BITS % bits ? 1 : WIDEST_BITS / bits; dealing.run > 1;
         dealing.run /= 2) {
        int64_t run = dealing.run;
        if (run <= INT64_C(1) << (swizzle.is_stated ? swizzle.kept : REGISTER_BITS) &&
            has_aligned_rows(&outer, run) && has_aligned_rows(&inner, run) &&
            inner.items[inner.count - 1].stride == 1 && can_be_dealt(outer, inner, run, threads) &&
            starts_aligned(p, global, run, p->scope != BY_THREAD) &&
            starts_aligned(p, shared, run, p->scope != BY_THREAD))
            break;
    }
    tile_needs(p, dealing.run == 1 || outer.items[outer.count - 1].stride == 1,
               "on global cells that TVM wrongly takes for neighbours");
    return dealing;
}

static Dealing aligned_dealing(Primitive *p, TileCopy copy) {
    Dealing dealing = deal(p, side_in(copy, IR_SCOPE_GLOBAL), side_in(copy, IR_SCOPE_SHARED));
    tile_aligned(p, copy.to, dealing.run * copy.to->buffer->type.bits / 8);
    tile_aligned(p, copy.from, dealing.run * copy.to->buffer->type.bits / 8);
    return dealing;
}

static void move_share(Primitive *p, TileCopy copy, const Dealing *dealing) {
    TileCell cell = {0};
    tile_for_share(p, dealing->order, dealing->run, &cell);
    move_cell(p, copy, side_in(copy, IR_SCOPE_GLOBAL), cell);
}

// If it starts at a multiple of its size.
static bool is_one_run(const TileView *tile) {
    const TileLayout *layout = &tile->layout;
    TileDigits joined = digits_joined(&tile->digits);
    if (!tile->cells || layout->threads ||
        (layout->swizzle.bits && tile->cells > INT64_C(1) << layout->swizzle.kept))
        return false;
    if (tile->is_sliced)
        return !joined.count || (joined.count == 1 && joined.items[0].stride == 1);
    if (!layout->digits.count || tile->counts[tile->rank - 1] != tile->cells)
        return false;
    const TileDigit *last = &layout->digits.items[layout->digits.count - 1];
    return last->stride == 1 && last->dimension == tile->rank - 1 &&
           (layout->has_sizes || has_aligned_rows(&layout->digits, tile->cells));
}

static bool is_row_major(const TileLayout *layout) {
    TileDigits joined = digits_joined(&layout->digits);
    return !layout->offsets[ON_MEMORY] &&
           (!joined.count || (joined.count == 1 && joined.items[0].stride == 1));
}

// One instruction moves the bytes from each tile's start on. Registers are taken as whole words.
static void expect_one_vector(Primitive *p, TileCopy copy) {
    const TileView *tiles[] = {copy.to, copy.from};
    for (size_t i = 0; i < COUNT_OF(tiles); i++) {
        int64_t bytes = tiles[i]->cells * tiles[i]->buffer->type.bits / 8;
        tile_needs(p, is_one_run(tiles[i]), "as one vector of cells that are no neighbours");
        bool is_own = tiles[i]->scope == IR_SCOPE_LOCAL;
        tile_needs(p, !is_own || is_row_major(&tiles[i]->layout),
                   "as one vector of registers whose layout TVM ignores");
        if (tile_needs(p, bytes && !(bytes & (bytes - 1)), "as one vector of this size"))
            tile_aligned(p, tiles[i],
                         is_own && bytes * 8 > REGISTER_BITS ? REGISTER_BITS / 8 : bytes);
    }
}

// ---- Between registers and memory, where TVM's vectors ask for more than TVM checks.

// The digits of a tile of registers that are on threads, or the others, from the longest step down.
// Each has its stride in `memory`, and its own stride as its weight. None if the two don't agree.
static TileDigits steps_in(const TileView *memory, const TileView *own, bool on_threads) {
    TileDigits order = by_falling_stride(digits_where(&own->digits, on_threads));
    TileDigits there = {0}, steps = {0};
    if (!follow(memory, own, &order, &there))
        return steps;
    for (size_t i = 0; i < there.count; i++) {
        TileDigit step = there.items[i], *last = steps.count ? &steps.items[steps.count - 1] : NULL;
        TileDigits along = digits_along(&order, 1U << step.dimension);
        step.weight = digits_place(&along, on_threads ? ON_THREAD : ON_MEMORY, step.weight);
        if (last && last->stride == step.extent * step.stride &&
            last->weight == step.extent * step.weight)
            *last = (TileDigit){last->extent * step.extent, step.stride, .weight = step.weight};
        else if (step.extent > 1)
            digits_add(&steps, step);
    }
    return steps;
}

static bool have_aligned_strides(const TileDigits *steps, size_t count, int64_t run) {
    for (size_t i = 0; i < count; i++) {
        if (steps->items[i].stride % run)
            return false;
    }
    return true;
}

// TVM's _choose_vec_len. It looks neither at the steps between threads, nor at elem_offset, nor at
// whether the registers of a vector are neighbours.
static int64_t register_run(Primitive *p, const TileView *own, const TileView *memory) {
    TileDigits all = steps_in(memory, own, false), threads = steps_in(memory, own, true);
    TileSwizzle swizzle = memory->layout.swizzle;
    int64_t bits = own->buffer->type.bits;
    for (int64_t run = WIDEST_BITS % bits ? 1 : WIDEST_BITS / bits; run > 1; run /= 2) {
        TileDigits steps = all;
        int first = digits_cut(&steps, run);
        bool fits = first >= 0 && (!swizzle.bits || run <= INT64_C(1) << swizzle.kept);
        bool are_neighbours = true;
        int64_t cells = 1;
        for (size_t i = steps.count; fits && i-- > 0; cells *= steps.items[i].extent) {
            TileDigit step = steps.items[i];
            fits = (int)i < first ? step.stride % run == 0 && step.weight % run == 0
                                  : step.stride == cells;
            are_neighbours &= (int)i < first || step.weight == cells;
        }
        bool is_risky = !are_neighbours || !tile_offset_divides(p, memory, run) ||
                        !have_aligned_strides(&threads, threads.count, run);
        if (fits && starts_aligned(p, memory, run, is_risky) &&
            starts_aligned(p, own, run, is_risky)) {
            tile_needs(p, are_neighbours, "on registers that TVM wrongly takes for neighbours");
            return run;
        }
    }
    return 1;
}

// Of a copy that suits ldmatrix in its first steps, whether TVM accepts the others too.
static bool has_whole_matrices(const TileView *own, const TileView *shared) {
    enum { ROW = 8, LANES_IN_ROW = 4 };
    TileDigits cells = steps_in(shared, own, false), threads = steps_in(shared, own, true);
    int pair = digits_cut(&cells, 2), rows = digits_cut(&threads, WARP_LANES);
    return pair >= 0 && have_aligned_strides(&cells, (size_t)pair, ROW) && rows >= 0 &&
           digits_cut(&threads, LANES_IN_ROW) == rows + 1 && threads.count == (size_t)rows + 2 &&
           !own->layout.copies.count;
}

// `place` is the thread's first cell.
static void expect_register_vectors(Primitive *p, const TileView *own, const TileView *memory,
                                    TileCell place) {
    if (own->is_sliced && memory->is_sliced && !tile_option_is(p, "dispatch", "fallback"))
        tile_cell_aligned(p, memory, tile_matching(own, place, memory),
                          register_run(p, own, memory) * own->buffer->type.bits / 8);
    else if (memory->layout.has_sizes && own->layout.threads)
        x_premise(p->x,
                  arena_format(p->x->arena,
                               "the rows of %s are aligned for the vectors that TVM chooses",
                               ir_name(memory->buffer)),
                  NULL);
}

// The rows of a warp's matrices follow the cell of its first lane in steps of 16 bytes.
static void expect_aligned_matrices(Primitive *p, const TileView *own, const TileView *shared) {
    IrExpansion *x = p->x;
    TileDigits threads = by_falling_stride(digits_where(&own->digits, true));
    TileCell first = {0};
    tile_spell(
        p, &threads,
        x_digit(x, tile_thread(p), WARP_LANES, digits_size(&threads) / WARP_LANES, WARP_LANES),
        &first);
    tile_cell_aligned(p, shared, tile_matching(own, first, shared), CHUNK_BYTES);
}

// ---- Tx.copy.

// Whether registers and shared memory are laid out as for ldmatrix: eight rows of four lanes, each
// with two neighbours. TVM does not ask for elements of 16 bits.
static bool suits_ldmatrix(const TileView *own, const TileView *shared) {
    enum { ROWS = 8, KEPT_BITS = 3 };
    static const struct {
        LayoutAxis axis;
        int64_t stride;
    } parts[] = {{ON_THREAD, 4}, {ON_THREAD, 1}, {ON_MEMORY, 1}};
    int64_t steps[COUNT_OF(parts)] = {0};
    for (size_t i = 0; i < COUNT_OF(parts) * own->digits.count; i++) {
        TileDigit digit = own->digits.items[i / COUNT_OF(parts)];
        int64_t stride = parts[i % COUNT_OF(parts)].stride;
        if (digit.axis != parts[i % COUNT_OF(parts)].axis || !digit.stride ||
            stride % digit.stride || stride >= digit.stride * digit.extent)
            continue;
        TileDigits step = {
            {{2, .dimension = digit.dimension, .weight = digit.weight * stride / digit.stride}}, 1};
        TileDigits there = {0};
        if (follow(shared, own, &step, &there) && there.count)
            steps[i % COUNT_OF(parts)] = there.items[0].stride;
    }
    TileSwizzle swizzle = shared->layout.swizzle;
    return (!swizzle.is_stated || swizzle.kept >= KEPT_BITS) && steps[2] &&
           steps[1] == 2 * steps[2] &&
           (steps[2] == 1 ? steps[0] % ROWS == 0 : steps[0] == 1 && steps[2] % ROWS == 0);
}

// ldmatrix and stmatrix may take its place, at which the lanes of a warp converge.
static void copy_registers(Primitive *p, TileCopy copy) {
    TileView *own = side_in(copy, IR_SCOPE_LOCAL), *other = other_side(copy, own);
    const IrOpenBody *body = p->x->body;
    TileDigits digits = digits_where(&own->digits, false);
    TileCell cell = {0};
    tile_threads(p);
    // With a size for a stride TVM may leave it to one thread, which it can't do for a tile of
    // several.
    bool has_sizes =
        other->layout.has_sizes && other->scope == IR_SCOPE_GLOBAL && own->layout.threads;
    if (!tile_needs_slice(p, own) || (!has_sizes && !tile_needs_slice(p, other)))
        return;
    bool converges = other->scope == IR_SCOPE_SHARED && tile_may_be(p, "ldstmatrix") &&
                     suits_ldmatrix(own, other);
    tile_needs(p, !converges || own->buffer->type.bits == 16,
               "of elements that TVM may wrongly move as 16 bits each");
    if (converges)
        x_converge(p->x);
    tile_own_place(p, own, &cell);
    if (converges && has_whole_matrices(own, other))
        expect_aligned_matrices(p, own, other);
    else
        expect_register_vectors(p, own, other, cell);
    tile_for(p, &digits, &cell);
    move_cell(p, copy, own, cell);
    x_end_to(p->x, body);
    if (converges)
        x_converge(p->x);
}

static void copy_in_first_thread(Primitive *p, TileCopy copy) {
    IrExpansion *x = p->x;
    int64_t threads = tile_threads(p);
    tile_needs(p, !copy.to->layout.threads && !copy.from->layout.threads,
               "by one thread, on the registers of several");
    if (threads > 1)
        x_if(x, ir_binary(x->arena, IR_OP_EQ, x_modulo(x, tile_thread(p), threads), x_int(x, 0)));
    move_all(p, copy);
}

static bool names_one_vector(const Primitive *p) {
    static const char *const variants[] = {"vec_16b", "vec_32b", "vec_64b", "vec_128b", "vec_256b"};
    for (size_t i = 0; i < COUNT_OF(variants); i++) {
        if (tile_option_is(p, "dispatch", variants[i]))
            return true;
    }
    return false;
}

// Whether TVM has a variant with vectors for it. It does not matter for one thread's registers.
static bool is_shared_out(Primitive *p, TileCopy copy) {
    if (copy.to->scope == copy.from->scope || !copy.to->cells ||
        tile_option_is(p, "dispatch", "fallback"))
        return false;
    if (side_in(copy, IR_SCOPE_LOCAL))
        return p->scope != BY_THREAD;
    if (copy.to->layout.has_sizes || copy.from->layout.has_sizes)
        return false;
    return p->scope == BY_THREAD ? copy.to->is_sliced && copy.from->is_sliced
                                 : copy.to->cells % tile_threads(p) == 0;
}

static void copy_by_name(Primitive *p, TileCopy copy) {
    TileCell cell = {0};
    tile_take_by_name(p, copy.to);
    tile_needs_any_share(p, copy.from);
    tile_needs_no_overlap(p, copy.to, 2);
    tile_for_any_share(p, copy.to, &cell);
    move_cell(p, copy, copy.to, cell);
}

static void copy_tile(Primitive *p) {
    TileCopy copy;
    if (!read_tiles(p, &copy))
        return;
    if (p->is_authors || copy.to->scope > IR_SCOPE_LOCAL || copy.from->scope > IR_SCOPE_LOCAL) {
        copy_by_name(p, copy);
        return;
    }
    if (tile_option_is(p, "cache", "nc"))
        x_reads_cached(p->x, copy.from->buffer->buffer.data);
    if (names_one_vector(p)) {
        expect_one_vector(p, copy);
        tile_needs(p, p->scope == BY_THREAD, "as one vector, by several threads");
        move_all(p, copy);
    } else if (!is_shared_out(p, copy)) {
        TileView *own = side_in(copy, IR_SCOPE_LOCAL);
        if (own && copy.to->scope != copy.from->scope)
            expect_register_vectors(p, own, other_side(copy, own), (TileCell){0});
        copy_in_first_thread(p, copy);
    } else if (side_in(copy, IR_SCOPE_LOCAL)) {
        copy_registers(p, copy);
    } else if (tile_needs_slice(p, copy.to) && tile_needs_slice(p, copy.from)) {
        Dealing dealing = aligned_dealing(p, copy);
        move_share(p, copy, &dealing);
    }
}

// ---- Tx.copy_async.

static IrRef truth_of_option(Primitive *p, const char *key) {
    size_t operand = tile_option_operand(p, key);
    return operand ? x_truth(p->x, operand) : NULL;
}

// cp.async. Where its predicate fails it does nothing, or writes zeros.
static void copy_by_threads(Primitive *p, TileCopy copy) {
    IrExpansion *x = p->x;
    bool is_direct = tile_constant_option(p, "direct", 0),
         fills = tile_option_is(p, "fill_mode", "zero");
    Dealing dealing = {tile_dimensions(copy.from), 1};
    if (is_direct)
        expect_one_vector(p, copy);
    else if (tile_needs_slice(p, copy.to) && tile_needs_slice(p, copy.from))
        dealing = aligned_dealing(p, copy);
    tile_needs(p,
               is_direct ? p->scope == BY_THREAD
                         : dealing.run * copy.to->buffer->type.bits >= REGISTER_BITS,
               "in pieces that cp.async does not have");
    if (!tile_needs(p, copy.to->cells % tile_threads(p) == 0,
                    "of a tile that its threads can't share evenly"))
        return;
    IrRef reads =
        ir_is_int(tile_option(p, "predicate"), -1) ? NULL : truth_of_option(p, "predicate");
    if (reads)
        x_if(x, reads);
    const IrOpenBody *body = x->body;
    x_operation(x, IR_ENGINE_COPY);
    move_share(p, copy, &dealing);
    x_end_to(x, body);
    if (reads && fills) {
        TileCell cell = {0};
        x_else(x);
        x_operation(x, IR_ENGINE_COPY);
        tile_for_share(p, dealing.order, dealing.run, &cell);
        tile_store(p, copy.to, tile_matching(copy.from, cell, copy.to),
                   ir_constant(x->arena, copy.to->buffer->type, 0));
    }
}

static IrRef mbarrier_of(Primitive *p) {
    size_t operand = tile_option_operand(p, "mbar");
    return tile_needs(p, operand, "without an mbarrier") ? x_mbarrier(p->x, operand) : NULL;
}

static void pay(Primitive *p, const TileView *tile, IrRef mbarrier, IrRef rank) {
    IrExpansion *x = p->x;
    X_SYNC(x, IR_OP_MBARRIER_PAY, x_in_block(x, mbarrier, rank),
           x_int(x, tile->cells * tile->buffer->type.bits / 8));
}

static TileView in_block(Primitive *p, const TileView *tile, IrRef rank) {
    TileView moved = *tile;
    if (rank)
        moved.peer =
            x_bind(p->x, "pointer",
                   X_CALL(p->x, IR_OP_PEER, IR_HANDLE_TYPE, tile->buffer->buffer.data, rank));
    return moved;
}

// It moves bytes, so the two swizzles must be alike.
static void copy_to_peer(Primitive *p, TileCopy copy) {
    IrExpansion *x = p->x;
    TileSwizzle to = copy.to->layout.swizzle, from = copy.from->layout.swizzle;
    IrRef mbarrier = mbarrier_of(p);
    size_t operand = tile_option_operand(p, "remote_cta_id");
    if (!tile_needs(p, operand && p->scope == BY_THREAD, "with these operands") ||
        !tile_needs_slice(p, copy.to) || !tile_needs_slice(p, copy.from) ||
        !tile_needs(p, to.bits == from.bits && to.to == from.to && to.from == from.from,
                    "between two swizzles"))
        return;
    IrRef rank = x_index(x, operand);
    tile_aligned(p, copy.to, CHUNK_BYTES);
    tile_aligned(p, copy.from, CHUNK_BYTES);
    TileView remote = in_block(p, copy.to, rank);
    x_operation(x, IR_ENGINE_BULK);
    move_all(p, (TileCopy){&remote, copy.from});
    pay(p, copy.to, mbarrier, rank);
}

// ---- TMA, which leaves out what lies outside the global buffer.

static IrRef is_inside(Primitive *p, const TileView *global, TileCell cell) {
    IrExpansion *x = p->x;
    IrRef inside = ir_int(x->arena, IR_BOOL_TYPE, 1);
    for (size_t i = 0; i < global->rank; i++) {
        IrRef at = tile_index(p, global, cell, i);
        IrRef extent = x_convert(x, IR_INT64, global->buffer->buffer.shape.items[i]);
        IrRef fits = x_both(x, x_less(x, x_int(x, -1), at), x_less(x, at, extent));
        inside = i ? x_both(x, inside, fits) : fits;
    }
    return inside;
}

static void load_box(Primitive *p, TileCopy copy) {
    IrExpansion *x = p->x;
    IrType type = copy.to->buffer->type;
    IrRef mbarrier = mbarrier_of(p), mask = tile_option(p, "cta_mask");
    bool fills_with_nan = tile_option_is(p, "oob", "nan");
    if (!tile_needs(p, !fills_with_nan || ir_type_is_float(type), "with these operands"))
        return;
    IrRef outside = fills_with_nan ? ir_float(x->arena, type, NAN) : ir_constant(x->arena, type, 0);
    Receivers to = {
        mask && names_several_blocks(mask) ? x_index(x, tile_option_operand(p, "cta_mask")) : NULL};
    while (x_next_receiver(x, &to)) {
        const IrOpenBody *outer = x->body;
        TileView tile = in_block(p, copy.to, to.rank);
        TileCell cell = {0};
        x_operation(x, IR_ENGINE_BULK);
        const IrOpenBody *operation = x->body;
        tile_for_all(p, &tile, &cell);
        TileCell source = tile_matching(&tile, cell, copy.from);
        tile_store(
            p, &tile, cell,
            x_choose(x, is_inside(p, copy.from, source), tile_load(p, copy.from, source), outside));
        x_end_to(x, operation);
        pay(p, &tile, mbarrier, to.rank);
        x_end_to(x, outer);
    }
}

static void store_box(Primitive *p, TileCopy copy) {
    IrExpansion *x = p->x;
    size_t word = tile_option_operand(p, "use_tma_reduce");
    IrOp reduction = x_named_reduction(x);
    IrType type = copy.to->buffer->type;
    tile_needs(p,
               !word || (reduction && (ir_op_info(reduction)->op_class != IR_CLASS_BITS ||
                                       ir_type_is_integer(type))),
               "with this reduction");
    TileCell cell = {0};
    x_operation(x, IR_ENGINE_BULK);
    tile_for(p, &copy.from->digits, &cell);
    TileCell target = tile_matching(copy.from, cell, copy.to);
    x_if(x, is_inside(p, copy.to, target));
    IrRef value = tile_load(p, copy.from, cell);
    if (reduction)
        x_do(x, ir_evaluate(x->arena, X_CALL(x, IR_OP_ATOMIC, type, tile_load(p, copy.to, target),
                                             value, ir_int(x->arena, IR_INT32, reduction))));
    else
        tile_store(p, copy.to, target, value);
}

// tma_auto leaves an axis of one cell out of the map, and with it the index that TMA would clip.
// It makes an instruction for each step of an axis that is too long for a box.
static void plan_as_tvm(Primitive *p, TileView *global, const TileView *shared) {
    enum { LONGEST_BOX = 256 };
    for (size_t i = 0; i < global->rank; i++) {
        if (global->counts[i] == 1 && ir_is_int(global->buffer->buffer.shape.items[i], 1))
            global->starts[i] = x_int(p->x, 0);
    }
    for (size_t i = 0; i < shared->digits.count; i++) {
        TileDigit digit = shared->digits.items[i];
        tile_needs(p,
                   digit.extent <= LONGEST_BOX || digit.stride == 1 ||
                       digit.stride * shared->buffer->type.bits / 8 % BOX_ALIGNMENT == 0,
                   "of more than 256 rows that TVM may copy to misaligned addresses");
    }
}

static void copy_box(Primitive *p, TileCopy copy) {
    TileView *shared = side_in(copy, IR_SCOPE_SHARED), *global = other_side(copy, shared);
    tile_needs(p, p->scope == BY_THREAD, "through TMA, by several threads");
    tile_needs(p, tile_constant_option(p, "cta_group", 1) == 1, "for a pair of blocks");
    tile_needs(p, shared->buffer->type.bits % 8 == 0, "on elements of less than a byte");
    if (!tile_needs_slice(p, shared) || !tile_needs_hardware_swizzle(p, shared))
        return;
    if (tile_may_be(p, "tma_auto"))
        plan_as_tvm(p, global, shared);
    tile_aligned(p, shared, BOX_ALIGNMENT);
    tile_aligned(p, global, CHUNK_BYTES);
    if (shared == copy.to)
        load_box(p, copy);
    else
        store_box(p, copy);
}

// ---- Tensor memory.

// tcgen05.cp, which also fills each copy that the layout has of a cell.
static void copy_to_tensor_memory(Primitive *p, TileCopy copy) {
    IrExpansion *x = p->x;
    TileView to = *copy.to;
    tile_needs(p, p->scope == BY_THREAD, "into tensor memory, by several threads");
    tile_needs(p, tile_constant_option(p, "cta_group", 1) == 1, "for a pair of blocks");
    tile_needs(p, !tile_option(p, "decompress"), "with decompression");
    if (!tile_needs_slice(p, &to) || !tile_needs_hardware_swizzle(p, copy.from))
        return;
    x_operation(x, IR_ENGINE_TCGEN);
    for (size_t i = 0; i < to.layout.copies.count; i++) {
        TileDigit digit = to.layout.copies.items[i];
        tile_needs(p, digit.axis == ON_TENSOR_LANE, "on a buffer with this layout");
        to.lane = x_at(x, x_for(x, ir_unshown_name(), x_int(x, digit.extent)),
                       x_int(x, digit.stride), to.lane);
    }
    move_all(p, (TileCopy){&to, copy.from});
}

// A warp reaches only its own quarter of the lanes. So 64 rows lie in the first 16 lanes of each,
// even where the buffer says that they are its first 64.
static void match_quarters(Primitive *p, TileView *tensor, const TileView *own) {
    enum { SLAB = 16 };
    size_t rows = tensor->rank - 2;
    TileDigits *digits = &tensor->layout.digits;
    if (!tile_needs(p,
                    own->rank == 2 && tensor->rank >= 2 && own->counts[0] == tensor->counts[rows] &&
                        own->layout.threads == IR_WARPGROUP,
                    "on registers with this layout"))
        return;
    if (own->counts[0] == TENSOR_LANES / 2 && ir_is_int(tensor->starts[rows], 0) &&
        ir_is_int(tensor->buffer->buffer.shape.items[rows], TENSOR_LANES)) {
        int first =
            digits_cut(digits, SLAB * tensor->buffer->buffer.shape.items[rows + 1]->int_value);
        if (tile_needs(p, first > 0 && digits->items[first - 1].stride == SLAB,
                       "on a buffer with this layout"))
            digits->items[first - 1].stride = WARP_LANES;
        return;
    }
    TileDigits held = digits_along(&own->digits, 1),
               lanes = digits_along(&tensor->digits, 1U << rows);
    for (int64_t row = 0; row < own->counts[0]; row++)
        tile_needs(p,
                   digits_place(&held, ON_THREAD, row) / WARP_LANES ==
                       digits_place(&lanes, ON_TENSOR_LANE, row) / WARP_LANES,
                   "on lanes of tensor memory that a warp can't reach");
}

// TVM ignores a layout that is none of the instruction's, and gives each thread the row of its
// number, in the order of its registers. The instruction's others share a row among lanes.
static bool is_as_instruction_fills(const TileLayout *layout) {
    TileDigits columns = digits_along(&layout->digits, 2), joined = digits_joined(&layout->digits);
    bool is_plain = joined.count <= 2 && !layout->offsets[ON_MEMORY];
    for (size_t i = 0; i < joined.count; i++)
        is_plain &= joined.items[i].stride == 1;
    return is_plain || digits_where(&columns, true).count;
}

// tcgen05.ld and tcgen05.st. As for those, only tensor memory is in flight.
static void copy_tensor_registers(Primitive *p, TileCopy copy) {
    IrExpansion *x = p->x;
    TileView *own = side_in(copy, IR_SCOPE_LOCAL), *tensor = other_side(copy, own);
    tile_needs(p, p->scope == BY_WARPGROUP, "of tensor memory, by other than a warpgroup");
    if (!tile_needs_slice(p, own) || !tile_needs_slice(p, tensor))
        return;
    tile_needs(p, is_as_instruction_fills(&own->layout), "on registers whose layout TVM ignores");
    match_quarters(p, tensor, own);
    TileDigits digits = digits_where(&own->digits, false);
    TileCell place = {0};
    tile_own_place(p, own, &place);
    x_lane(x, false);
    IrRef held = x_scratch(x, own->buffer->type, x_int(x, digits_size(&digits)));
    const TileView *sides[] = {copy.from, copy.to};
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        const IrOpenBody *body = x->body;
        TileCell cell = place;
        if (sides[i] == tensor)
            x_operation(x, i ? IR_ENGINE_TENSOR_STORE : IR_ENGINE_TENSOR_LOAD);
        IrRef at = tile_for(p, &digits, &cell);
        if (i)
            tile_store(p, sides[i], cell_of(sides[i], own, cell), x_load(x, held, at));
        else
            x_store(x, held, at, tile_load(p, sides[i], cell_of(sides[i], own, cell)));
        x_end_to(x, body);
    }
}

static void start_copy(Primitive *p) {
    TileCopy copy;
    tile_needs(p, !tile_option(p, "gather4"), "with gather4");
    if (!read_tiles(p, &copy))
        return;
    bool loads = goes(copy, IR_SCOPE_GLOBAL, IR_SCOPE_SHARED);
    if (loads && tile_may_be(p, "ldgsts"))
        copy_by_threads(p, copy);
    else if (loads || goes(copy, IR_SCOPE_SHARED, IR_SCOPE_GLOBAL))
        copy_box(p, copy);
    else if (goes(copy, IR_SCOPE_SHARED, IR_SCOPE_SHARED))
        copy_to_peer(p, copy);
    else if (copy.to->memory && copy.from->scope == IR_SCOPE_SHARED)
        copy_to_tensor_memory(p, copy);
    else if (tile_needs(p, (copy.to->memory || copy.from->memory) && side_in(copy, IR_SCOPE_LOCAL),
                        "between these memories"))
        copy_tensor_registers(p, copy);
}

// A warp reads all of the tile before it writes any, and meets after both.
static void permute(Primitive *p) {
    IrExpansion *x = p->x;
    TileCopy copy;
    if (!read_tiles(p, &copy) ||
        !tile_needs(p,
                    p->scope == BY_WARP && copy.to->cells && copy.to->cells % WARP_LANES == 0 &&
                        !copy.to->layout.threads && !copy.from->layout.threads &&
                        copy.to->scope <= IR_SCOPE_SHARED && copy.from->scope <= IR_SCOPE_SHARED,
                    "with these operands"))
        return;
    IrRef held = x_scratch(x, copy.to->buffer->type, x_int(x, copy.to->cells / WARP_LANES));
    for (int writes = 0; writes < 2; writes++) {
        const IrOpenBody *body = x->body;
        TileCell cell = {0};
        IrRef at = tile_for_share(
            p, copy.to->is_sliced ? copy.to->digits : tile_dimensions(copy.to), 1, &cell);
        if (writes)
            tile_store(p, copy.to, cell, x_load(x, held, at));
        else
            x_store(x, held, at, tile_load(p, copy.from, tile_matching(copy.to, cell, copy.from)));
        x_end_to(x, body);
        tile_barrier(p);
    }
}

PRIMITIVE(copy_tile)
PRIMITIVE(start_copy)
PRIMITIVE(permute)

static const IrOpInfo rows[] = {
    {"tile.copy", AS_PRIMITIVE(copy_tile)},
    {"tile.copy_async", AS_PRIMITIVE(start_copy)},
    {"tile.permute_layout", AS_PRIMITIVE(permute)},
};

FAMILY(tirx_copies, rows);
