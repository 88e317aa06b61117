// Tx.copy and Tx.permute_layout. Each thread moves the cells that TVM's variant gives it.
#include "ir/intrinsics/tirx/copies.h"
#include "ir/support/wide.h"

enum { WIDEST_BITS = 128 };

TileCell copy_cell_of(const TileView *tile, const TileView *leader, TileCell cell) {
    return tile == leader ? cell : tile_matching(leader, cell, tile);
}

static void move_cell(Primitive *p, TileCopy copy, const TileView *leader, TileCell cell) {
    tile_store(p, copy.to, copy_cell_of(copy.to, leader, cell),
               tile_load(p, copy.from, copy_cell_of(copy.from, leader, cell)));
}

void copy_move_all(Primitive *p, TileCopy copy) {
    const IrOpenBody *body = p->x->body;
    TileCell cell = {0};
    tile_for_all(p, copy.to, &cell);
    move_cell(p, copy, copy.to, cell);
    x_end_to(p->x, body);
}

bool copy_goes(TileCopy copy, IrScope from, IrScope to) {
    return copy.from->scope == from && copy.to->scope == to;
}

TileView *copy_side_in(TileCopy copy, IrScope scope) {
    return copy.from->scope == scope ? copy.from : copy.to->scope == scope ? copy.to : NULL;
}

TileView *copy_other_side(TileCopy copy, const TileView *tile) {
    return tile == copy.to ? copy.from : copy.to;
}

bool copy_read_tiles(Primitive *p, TileCopy *copy) {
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

Dealing copy_aligned_dealing(Primitive *p, TileCopy copy) {
    Dealing dealing =
        deal(p, copy_side_in(copy, IR_SCOPE_GLOBAL), copy_side_in(copy, IR_SCOPE_SHARED));
    tile_aligned(p, copy.to, dealing.run * copy.to->buffer->type.bits / 8);
    tile_aligned(p, copy.from, dealing.run * copy.to->buffer->type.bits / 8);
    return dealing;
}

void copy_move_share(Primitive *p, TileCopy copy, const Dealing *dealing) {
    TileCell cell = {0};
    tile_for_share(p, dealing->order, dealing->run, &cell);
    move_cell(p, copy, copy_side_in(copy, IR_SCOPE_GLOBAL), cell);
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

void copy_expect_one_vector(Primitive *p, TileCopy copy) {
    const TileView *tiles[] = {copy.to, copy.from};
    for (size_t i = 0; i < COUNT_OF(tiles); i++) {
        int64_t bytes = tiles[i]->cells * tiles[i]->buffer->type.bits / 8;
        tile_needs(p, is_one_run(tiles[i]), "as one vector of cells that are no neighbours");
        bool is_own = tiles[i]->scope == IR_SCOPE_LOCAL;
        tile_needs(p, !is_own || is_row_major(&tiles[i]->layout),
                   "as one vector of registers whose layout TVM ignores");
        if (tile_needs(p, wide_is_power_of_two(bytes), "as one vector of this size"))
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
    TileView *own = copy_side_in(copy, IR_SCOPE_LOCAL), *other = copy_other_side(copy, own);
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
    copy_move_all(p, copy);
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
    if (copy_side_in(copy, IR_SCOPE_LOCAL))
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
    if (!copy_read_tiles(p, &copy))
        return;
    if (p->is_authors || copy.to->scope > IR_SCOPE_LOCAL || copy.from->scope > IR_SCOPE_LOCAL) {
        copy_by_name(p, copy);
        return;
    }
    if (tile_option_is(p, "cache", "nc"))
        x_reads_cached(p->x, copy.from->buffer->buffer.data);
    if (names_one_vector(p)) {
        copy_expect_one_vector(p, copy);
        tile_needs(p, p->scope == BY_THREAD, "as one vector, by several threads");
        copy_move_all(p, copy);
    } else if (!is_shared_out(p, copy)) {
        TileView *own = copy_side_in(copy, IR_SCOPE_LOCAL);
        if (own && copy.to->scope != copy.from->scope)
            expect_register_vectors(p, own, copy_other_side(copy, own), (TileCell){0});
        copy_in_first_thread(p, copy);
    } else if (copy_side_in(copy, IR_SCOPE_LOCAL)) {
        copy_registers(p, copy);
    } else if (tile_needs_slice(p, copy.to) && tile_needs_slice(p, copy.from)) {
        Dealing dealing = copy_aligned_dealing(p, copy);
        copy_move_share(p, copy, &dealing);
    }
}

// A warp reads all of the tile before it writes any, and meets after both.
static void permute(Primitive *p) {
    IrExpansion *x = p->x;
    TileCopy copy;
    if (!copy_read_tiles(p, &copy) ||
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
PRIMITIVE(permute)

static const IrOpInfo rows[] = {
    {"tile.copy", AS_PRIMITIVE(copy_tile)},
    {"tile.permute_layout", AS_PRIMITIVE(permute)},
};

FAMILY(tirx_copies, rows);
