#include "ir/intrinsics/tirx/tiles.h"

#include "ir/equal.h"
#include "ir/intrinsics/tensor_memory.h"
#include "ir/linear.h"
#include "ir/team.h"

#include <stdlib.h>
#include <string.h>

enum { WARPGROUP_BARRIER = 8 };

// ---- The call.

bool tile_needs(Primitive *p, bool holds, const char *problem) {
    if (!holds && !p->problem)
        p->problem = problem;
    return !p->problem && !p->x->declined;
}

void x_end_to(IrExpansion *x, const IrOpenBody *body) {
    while (x->body != body)
        x_end(x);
}

static bool is_in_tensor_memory(IrRef buffer) {
    const char *scope = buffer->buffer.data->var.scope;
    return scope && strcmp(scope, "tmem") == 0;
}

static void add_use(IrExpansion *x, IrRef operand, IrVec *uses) {
    IrList parts = {0};
    IrRef corner = ir_as_tile_region(operand, &parts);
    if (corner) {
        IrRef buffer = corner->access.buffer;
        buffer = is_in_tensor_memory(buffer) ? x_tensor_memory(x) : buffer;
        if (buffer)
            VEC_PUSH(x->arena, *uses, buffer);
    } else if (ir_as_tile_option(operand)) {
        add_use(x, operand->call.args.items[1], uses);
    } else if (ir_is_tile_list(operand)) {
        IR_EACH (item, operand->call.args)
            add_use(x, item, uses);
    } else if (operand->kind >= IR_VAR) {
        VEC_PUSH(x->arena, *uses, operand);
    }
}

static void leave_unknown(IrExpansion *x, const IrRef *args, const char *problem) {
    while (x->body->outer)
        x->body = x->body->outer;
    x->body->statements = (IrVec){0};
    IrVec uses = {0};
    for (size_t i = 0; i < x->count; i++)
        add_use(x, args[i], &uses);
    x->declined = false;
    const char *reason = arena_format(x->arena, "Tx%s %s", strchr(x->row->name, '.'), problem);
    x_do(x, IR_MAKE(x->arena, .kind = IR_UNKNOWN_STMT, .unknown = {reason, ir_list_of(uses)}));
}

// Another may be one that the author has registered.
static bool is_tvm_variant(const Primitive *p) {
    static const char *const variants[] = {
        "vec_auto",      "ldstmatrix",  "fallback",   "vec_16b",      "vec_32b",
        "vec_64b",       "vec_128b",    "vec_256b",   "ldgsts",       "tma_auto",
        "tma_explicit",  "dsmem",       "smem->tmem", "tmem<->local", "warp_xor_swizzle",
        "reg",           "smem",        "local",      "shared",       "packed_add_sum",
        "3input_maxmin", "mma.m16n8k*", "tcgen05"};
    for (size_t i = 0; i < COUNT_OF(variants); i++) {
        if (tile_may_be(p, variants[i]))
            return true;
    }
    return false;
}

void x_primitive(IrExpansion *x, void (*expand)(Primitive *p)) {
    static const char *const scopes[] = {"thread", "warp", "wg", "cta", "cluster"};
    const IrRef *args = x->args;
    Primitive p = {x, BY_THREAD, x_tile_setting(x), .arguments = 1};
    while (p.scope < BY_CLUSTER && !x_says(x, 0, scopes[p.scope]))
        p.scope++;
    while (p.arguments < x->count && !ir_as_tile_option(args[p.arguments]))
        p.arguments++;
    p.is_authors = !is_tvm_variant(&p);
    if (tile_needs(&p, p.scope != BY_CLUSTER, "by a whole cluster"))
        expand(&p);
    if (p.is_authors && !p.is_by_name)
        p.problem = "in a variant that TVM does not have";
    if (p.problem || x->declined)
        leave_unknown(x, args, p.problem ? p.problem : "with these operands");
    for (size_t i = 0; i < x->count; i++)
        x_take(x, i);
}

// ---- Options.

static size_t find_option(const Primitive *p, const char *key) {
    for (size_t i = p->arguments; i < p->x->count; i++) {
        const char *name = ir_as_tile_option(p->x->args[i]);
        if (name && strcmp(name, key) == 0)
            return i;
    }
    return 0;
}

IrRef tile_option(const Primitive *p, const char *key) {
    size_t at = find_option(p, key);
    return at ? p->x->args[at]->call.args.items[1] : NULL;
}

bool tile_option_is(const Primitive *p, const char *key, const char *word) {
    IrRef value = tile_option(p, key);
    return value && value->kind == IR_STRING && strcmp(value->string, word) == 0;
}

int64_t tile_constant_option(Primitive *p, const char *key, int64_t otherwise) {
    IrRef value = tile_option(p, key);
    tile_needs(p, !value || ir_as_int(value, &otherwise), "with an option that is no constant");
    return otherwise;
}

size_t tile_option_operand(Primitive *p, const char *key) {
    size_t at = find_option(p, key);
    if (at)
        x_replace(p->x, at, tile_option(p, key));
    return at;
}

bool tile_may_be(const Primitive *p, const char *variant) {
    return !tile_option(p, "dispatch") || tile_option_is(p, "dispatch", variant);
}

// ---- Threads.

int64_t tile_threads(Primitive *p) {
    if (p->scope == BY_THREAD)
        return 1;
    int64_t block = p->setting.threads, unit = p->scope == BY_WARPGROUP ? IR_WARPGROUP : WARP_LANES;
    tile_needs(p, block, "in a block of unknown size");
    tile_needs(p, block % unit == 0, "in a block that does not consist of whole scopes");
    tile_needs(p, p->scope != BY_BLOCK || p->setting.thread_x, "in a block of several axes");
    tile_needs(p, p->scope <= p->setting.whole, "in a scope that an `if` has narrowed");
    return p->scope == BY_BLOCK && block ? block : unit;
}

IrRef tile_thread(Primitive *p) {
    return p->setting.thread_x ? x_convert(p->x, IR_INT64, p->setting.thread_x)
                               : x_thread_rank(p->x);
}

void tile_barrier(Primitive *p) {
    IrExpansion *x = p->x;
    if (p->scope == BY_WARP)
        x_meet_warp(x);
    else if (p->scope == BY_WARPGROUP)
        X_SYNC(x, IR_OP_MEET, x_int(x, IR_MEETING_NAMED), x_int(x, WARPGROUP_BARRIER),
               x_int(x, IR_WARPGROUP), x_int(x, IR_MEET_BOTH));
    else if (p->scope == BY_BLOCK)
        X_SYNC(x, IR_OP_STORAGE_SYNC, ir_string(x->arena, "shared"));
}

// ---- Indices.

static int64_t common_divisor(int64_t a, int64_t b) {
    return b ? common_divisor(b, a % b) : llabs(a);
}

static bool is_simple(IrRef atom) {
    return atom->kind == IR_VAR || atom->kind == IR_LOAD;
}

static IndexClass class_of(Arena *arena, IrRef index, int depth);

// What a quotient or a remainder by a constant is a multiple of.
static IndexClass class_of_atom(Arena *arena, IrRef atom, int depth) {
    IrOp op = atom->kind == IR_BINARY ? atom->binary.op : IR_OP_UNMODELLED;
    int64_t divisor = 0;
    if (atom->kind == IR_CAST && depth && ir_type_is_integer(atom->operand->type))
        return class_of(arena, atom->operand, depth - 1);
    if (op < IR_OP_DIV || op > IR_OP_FLOORMOD || !depth || !ir_as_int(atom->binary.b, &divisor) ||
        divisor < 1 || divisor > LARGEST_TILE)
        return (IndexClass){1, 0, is_simple(atom)};
    IndexClass inner = class_of(arena, atom->binary.a, depth - 1);
    if (op == IR_OP_MOD || op == IR_OP_FLOORMOD)
        return (IndexClass){common_divisor(inner.multiple, divisor), inner.rest, inner.is_sharp};
    bool is_exact = inner.multiple && inner.multiple % divisor == 0 && inner.rest % divisor == 0;
    return is_exact ? (IndexClass){inner.multiple / divisor, inner.rest / divisor, inner.is_sharp}
                    : (IndexClass){1, 0, inner.is_sharp};
}

// Terms may cancel, as in x - x % 4, unless each is a variable of its own or the first is finest.
static IndexClass class_of(Arena *arena, IrRef index, int depth) {
    IrLinear form = ir_linear(&(IrRanges){arena, .never_wraps = true}, index);
    IndexClass sum = {0, form.constant, true};
    bool all_simple = true;
    for (size_t i = 0; i < form.count; i++) {
        IndexClass term = class_of_atom(arena, form.terms[i].atom, depth);
        int64_t factor = form.terms[i].factor;
        if (factor < -LARGEST_TILE || factor > LARGEST_TILE || sum.rest < -LARGEST_TILE ||
            sum.rest > LARGEST_TILE)
            return (IndexClass){1};
        int64_t multiple = llabs(term.multiple * factor);
        all_simple &= is_simple(form.terms[i].atom);
        sum.is_sharp &= term.is_sharp && (all_simple || multiple != sum.multiple);
        sum.multiple = common_divisor(sum.multiple, multiple);
        sum.rest += term.rest * factor;
    }
    bool is_small =
        sum.multiple <= LARGEST_TILE && sum.rest >= -LARGEST_TILE && sum.rest <= LARGEST_TILE;
    return is_small ? sum : (IndexClass){1};
}

IndexClass index_class(Arena *arena, IrRef index) {
    enum { DEEPEST = 4 };
    return class_of(arena, index, DEEPEST);
}

// ---- Tiles.

// As TVM slices: whole digits from the fastest on, and then a part of one that does not carry.
static bool slice_dimension(Arena *arena, TileView *tile, size_t first, size_t end) {
    const TileDigit *digits = tile->layout.digits.items;
    size_t dimension = digits[first].dimension;
    IndexClass start = index_class(arena, tile->corner.items[dimension]);
    int64_t aligned = common_divisor(start.multiple, start.rest), left = tile->counts[dimension];
    size_t at = end;
    while (at > first && left % digits[at - 1].extent == 0 &&
           aligned % (digits[at - 1].weight * digits[at - 1].extent) == 0)
        left /= digits[--at].extent;
    for (size_t i = first; i < at; i++) {
        if (digits[i].axis == ON_THREAD && digits[i].extent > 1)
            return false;
    }
    if (left > 1) {
        at = at > first ? at - 1 : first;
        TileDigit part = digits[at++];
        bool is_first = at - 1 == first;
        bool stays = start.multiple ? part.extent % left == 0 && aligned % (part.weight * left) == 0
                                    : start.rest / part.weight % part.extent + left <= part.extent;
        part.extent = tile->counts[dimension] / part.weight;
        if ((!is_first && !stays) || part.axis == ON_THREAD || !digits_add(&tile->digits, part))
            return false;
    }
    for (; at < end; at++) {
        if (digits[at].extent > 1 && !digits_add(&tile->digits, digits[at]))
            return false;
    }
    return true;
}

static bool slice(Arena *arena, TileView *tile) {
    const TileDigits *all = &tile->layout.digits;
    if (!tile->cells || tile->layout.has_sizes || !tile->layout.fits_shape)
        return false;
    for (size_t first = 0, end = 0; first < all->count; first = end) {
        while (end < all->count && all->items[end].dimension == all->items[first].dimension)
            end++;
        if (!slice_dimension(arena, tile, first, end))
            return false;
    }
    return digits_size(&tile->digits) == tile->cells;
}

bool tile_needs_slice(Primitive *p, const TileView *tile) {
    return tile_needs(p, tile->is_sliced, "on a region that is no box in its buffer's layout");
}

static IrRef bound_index(IrExpansion *x, const char *name, IrRef index) {
    x->declined |= !ir_type_is_integer(index->type) || ir_type_is_vector(index->type);
    return index->kind == IR_INT_IMM ? x_int(x, index->int_value)
                                     : x_convert(x, IR_INT64, x_bind(x, name, index));
}

// The view has the tile's type, and TCol counts in its elements.
static void find_in_tensor_memory(Primitive *p, TileView *tile, IrRef address) {
    IrExpansion *x = p->x;
    int64_t bits = tile->buffer->type.bits;
    if (!tile_needs(
            p, address && bits >= 8 && REGISTER_BITS % bits == 0 && tile->layout.in_tensor_memory,
            "on this tile of tensor memory"))
        return;
    x_replace(x, tile->operand, address);
    TensorAddress at = x_tensor_address(x, tile->operand, NULL, NULL);
    if (!tile_needs(p, !x->declined, "on tensor memory whose allocation is not known"))
        return;
    IrNode view = *at.memory;
    int64_t each = REGISTER_BITS / bits;
    view.type = tile->buffer->type;
    view.buffer.shape = IR_LIST(x->arena, view.buffer.shape.items[0],
                                x_int(x, view.buffer.shape.items[1]->int_value * each));
    tile->memory = ir_make(x->arena, &view);
    tile->lane = at.lane;
    tile->column = x_times(x, at.column, each);
}

static bool is_element(IrType type) {
    return !ir_type_is_vector(type) && type.bits && (is_integral(type) || ir_type_is_float(type));
}

bool is_tile(const Primitive *p, size_t operand) {
    return operand < p->arguments && ir_as_tile_region(p->x->args[operand], &(IrList){0});
}

TileView *tile_at(Primitive *p, size_t operand) {
    IrExpansion *x = p->x;
    if (!tile_needs(p, is_tile(p, operand), "with these operands"))
        return NULL;
    IrList extents = {0}, parts = x->args[operand]->call.args;
    IrRef corner = ir_as_tile_region(x->args[operand], &extents), buffer = corner->access.buffer;
    TileView *tile = ARENA_NEW(x->arena, TileView);
    *tile = (TileView){
        buffer,    operand, extents.count, ir_scope(buffer), .corner = corner->access.indices,
        .cells = 1};
    bool is_tensor = is_in_tensor_memory(buffer);
    x->declined |= parts.count > 1 + tile->rank + is_tensor;
    if (!tile_needs(p,
                    tile_layout(buffer, &tile->layout) &&
                        tile->rank == buffer->buffer.shape.count &&
                        tile->layout.in_tensor_memory == is_tensor,
                    "on a buffer with this layout") ||
        !tile_needs(p, is_element(buffer->type), "on elements of this type"))
        return NULL;
    for (size_t i = 0; i < tile->rank && !x->declined; i++) {
        IrRef extent = extents.items[i];
        tile->starts[i] = bound_index(x, "start", tile->corner.items[i]);
        x->declined |= !ir_type_is_integer(extent->type) || ir_type_is_vector(extent->type);
        IndexClass known = x->declined ? (IndexClass){1} : index_class(x->arena, extent);
        tile->counts[i] = !known.multiple && known.rest > 0 ? known.rest : 0;
        tile->extents[i] =
            tile->counts[i] ? x_int(x, tile->counts[i]) : bound_index(x, "extent", extent);
        tile->cells *= tile->counts[i];
        tile->cells = tile->cells > LARGEST_TILE ? 0 : tile->cells;
    }
    tile->is_sliced = !x->declined && slice(x->arena, tile);
    if (is_tensor)
        find_in_tensor_memory(p, tile,
                              parts.count > 1 + tile->rank ? parts.items[parts.count - 1] : NULL);
    return tile_needs(p, true, NULL) ? tile : NULL;
}

IrRef tile_index(Primitive *p, const TileView *tile, TileCell cell, size_t dimension) {
    IrRef start = tile->starts[dimension];
    return cell.along[dimension] ? x_add(p->x, start, cell.along[dimension]) : start;
}

static IrList indices_of(Primitive *p, const TileView *tile, TileCell cell) {
    IrRef indices[MOST_TILE_AXES];
    for (size_t i = 0; i < tile->rank; i++)
        indices[i] = tile_index(p, tile, cell, i);
    return ir_list(p->x->arena, indices, tile->rank);
}

static void add_digit(IrExpansion *x, const TileDigit *digit, IrRef value, TileCell *cell) {
    IrRef *along = &cell->along[digit->dimension], part = x_times(x, value, digit->weight);
    *along = *along ? x_add(x, *along, part) : part;
}

static void add_own_digits(Primitive *p, const TileView *tile, TileCell *cell) {
    TileDigits digits = digits_where(&tile->digits, true);
    for (const TileDigit *digit = digits.items; digit < digits.items + digits.count; digit++) {
        if (digit->stride)
            add_digit(p->x, digit, x_digit(p->x, tile_thread(p), digit->stride, digit->extent, 1),
                      cell);
    }
    cell->has_threads = true;
}

IrRef tile_load(Primitive *p, const TileView *tile, TileCell cell) {
    IrExpansion *x = p->x;
    IrList indices = indices_of(p, tile, cell);
    if (tile->memory) {
        IrRef lane = layout_place(x->arena, &tile->layout, ON_TENSOR_LANE, indices);
        IrRef column = layout_place(x->arena, &tile->layout, ON_TENSOR_COLUMN, indices);
        return ir_load(
            x->arena, tile->memory,
            IR_LIST(x->arena, x_add(x, tile->lane, lane), x_add(x, tile->column, column)));
    }
    if (tile->layout.threads && !cell.has_threads && p->setting.threads) {
        cell.place = layout_place(x->arena, &tile->layout, ON_MEMORY, indices);
        add_own_digits(p, tile, &cell);
        indices = indices_of(p, tile, cell);
    }
    IrRef load = layout_load(x->around, tile->buffer, &tile->layout, indices, cell.place);
    if (!tile->peer)
        return load;
    IrNode view = *load->access.buffer;
    view.buffer.data = tile->peer;
    return ir_load(x->arena, ir_make(x->arena, &view), load->access.indices);
}

void tile_store(Primitive *p, const TileView *tile, TileCell cell, IrRef value) {
    IrRef place = tile_load(p, tile, cell);
    x_do(p->x, ir_store(p->x->arena, place->access.buffer, place->access.indices,
                        x_convert(p->x, tile->buffer->type, value)));
}

// By a byte offset, since an address that TMA clips may lie outside its buffer.
void tile_cell_aligned(Primitive *p, const TileView *tile, TileCell cell, int64_t bytes) {
    IrExpansion *x = p->x;
    IrRef offset = tile->buffer->buffer.elem_offset;
    if (tile->layout.has_sizes || tile->buffer->type.bits % 8 ||
        bytes * 8 <= tile->buffer->type.bits)
        return;
    IrRef first = layout_place(x->arena, &tile->layout, ON_MEMORY, indices_of(p, tile, cell));
    x_aligned(x,
              (IrElements){tile->buffer,
                           offset ? x_add(x, first, x_convert(x, IR_INT64, offset)) : first},
              bytes);
}

void tile_aligned(Primitive *p, const TileView *tile, int64_t bytes) {
    tile_cell_aligned(p, tile, (TileCell){0}, bytes);
}

bool tile_offset_divides(Primitive *p, const TileView *tile, int64_t cells) {
    IrRef offset = tile->buffer->buffer.elem_offset;
    if (!offset)
        return true;
    IndexClass start = ir_type_is_integer(offset->type) && !ir_type_is_vector(offset->type)
                           ? index_class(p->x->arena, offset)
                           : (IndexClass){1};
    return start.multiple % cells == 0 && start.rest % cells == 0;
}

typedef struct {
    IrExpansion *x;
    const TileView *to;
} OverlapSearch;

// Whether a region, or a load, plainly shares cells with the tile and is not the tile.
static IrWalk stop_at_overlap(IrRef node, void *context) {
    const OverlapSearch *search = context;
    const TileView *to = search->to;
    IrExpansion *x = search->x;
    IrList extents = {0};
    IrRef corner = node->kind == IR_LOAD ? ir_as_written(node) : ir_as_tile_region(node, &extents);
    if (!corner || corner->kind != IR_LOAD)
        return IR_WALK_INTO;
    if (corner->access.buffer != to->buffer || corner->access.indices.count != to->rank)
        return IR_WALK_PRUNE;
    bool is_same = true;
    for (size_t i = 0; i < to->rank; i++) {
        IrRef start = corner->access.indices.items[i];
        if (!ir_type_is_integer(start->type) || ir_type_is_vector(start->type))
            return IR_WALK_PRUNE;
        IndexClass apart =
            index_class(x->arena, ir_binary(x->arena, IR_OP_SUB, x_convert(x, IR_INT64, start),
                                            x_convert(x, IR_INT64, to->corner.items[i])));
        int64_t count = extents.count ? index_class(x->arena, extents.items[i]).rest : 1;
        if (apart.multiple || apart.rest >= to->counts[i] || -apart.rest >= count)
            return IR_WALK_PRUNE;
        is_same &= !apart.rest && count == to->counts[i];
    }
    return is_same ? IR_WALK_PRUNE : IR_WALK_STOP;
}

void tile_needs_no_overlap(Primitive *p, const TileView *to, size_t from) {
    if (tile_needs(p, true, NULL))
        tile_needs(
            p, ir_walk(p->x->arena, p->x->args[from], stop_at_overlap, &(OverlapSearch){p->x, to}),
            "with a source that it overwrites in part");
}

size_t tile_long_dimensions(const TileView *tile, size_t *dimensions) {
    size_t count = 0;
    for (size_t i = 0; i < tile->rank; i++) {
        if (tile->counts[i] != 1)
            dimensions[count++] = i;
    }
    return count;
}

static IrRef written_extent(const Primitive *p, const TileView *tile, size_t dimension) {
    return ir_intrinsic_of(p->x->call)
        .operands.items[tile->operand]
        ->call.args.items[1 + dimension];
}

bool tiles_match(Primitive *p, const TileView *a, const TileView *b) {
    size_t of_a[MOST_TILE_AXES], of_b[MOST_TILE_AXES], count = tile_long_dimensions(a, of_a);
    bool match = count == tile_long_dimensions(b, of_b);
    for (size_t i = 0; match && i < count; i++)
        match = a->counts[of_a[i]] == b->counts[of_b[i]] &&
                (a->counts[of_a[i]] || ir_equal(p->x->arena, written_extent(p, a, of_a[i]),
                                                written_extent(p, b, of_b[i])));
    return tile_needs(p, match, "on tiles of different shapes");
}

TileCell tile_matching(const TileView *from, TileCell cell, const TileView *to) {
    size_t own[MOST_TILE_AXES] = {0}, other[MOST_TILE_AXES] = {0};
    TileCell matching = {0};
    tile_long_dimensions(to, other);
    for (size_t i = tile_long_dimensions(from, own); i-- > 0;)
        matching.along[other[i]] = cell.along[own[i]];
    return matching;
}

// ---- Loops.

TileDigits tile_dimensions(const TileView *tile) {
    TileDigits digits = {0};
    for (size_t i = 0; i < tile->rank; i++) {
        if (tile->counts[i] > 1)
            digits_add(&digits, (TileDigit){tile->counts[i], .dimension = i, .weight = 1});
    }
    return digits;
}

IrRef tile_for(Primitive *p, const TileDigits *digits, TileCell *cell) {
    IrExpansion *x = p->x;
    IrRef number = x_int(x, 0);
    for (const TileDigit *digit = digits->items; digit < digits->items + digits->count; digit++) {
        IrRef extent = x_int(x, digit->extent), value = x_for(x, ir_unshown_name(), extent);
        add_digit(x, digit, value, cell);
        number = x_at(x, number, extent, value);
    }
    return number;
}

// The digit of a tile that holds all that its swizzle permutes, or NULL.
static const TileDigit *swizzled_row(Primitive *p, const TileView *tile) {
    TileSwizzle swizzle = tile->layout.swizzle;
    int64_t cells = INT64_C(1) << (swizzle.to + swizzle.bits);
    const TileDigit *row = NULL;
    if (!tile->is_sliced || !swizzle.bits || swizzle.from < swizzle.to)
        return NULL;
    for (const TileDigit *digit = tile->digits.items;
         digit < tile->digits.items + tile->digits.count; digit++) {
        if (!row && digit->stride == 1 && digit->weight == 1 && digit->extent % cells == 0)
            row = digit;
        else if (digit->stride % cells)
            return NULL;
    }
    IndexClass start =
        index_class(p->x->arena, layout_place(p->x->arena, &tile->layout, ON_MEMORY, tile->corner));
    return start.multiple % cells || start.rest % cells ? NULL : row;
}

static void for_places(Primitive *p, const TileView *tile, const TileDigit *row, TileCell *cell) {
    IrExpansion *x = p->x;
    IrRef place = layout_place(x->arena, &tile->layout, ON_MEMORY, indices_of(p, tile, *cell));
    for (const TileDigit *digit = tile->digits.items;
         digit < tile->digits.items + tile->digits.count; digit++) {
        if (digit == row)
            continue;
        IrRef value = x_for(x, ir_unshown_name(), x_int(x, digit->extent));
        add_digit(x, digit, value, cell);
        place = x_at(x, value, x_int(x, digit->stride), place);
    }
    IrRef column = x_for(x, ir_unshown_name(), x_int(x, row->extent));
    cell->place = x_add(x, place, column);
    add_digit(x, row, layout_swizzled(x, tile->layout.swizzle, column, cell->place), cell);
}

void tile_for_all(Primitive *p, const TileView *tile, TileCell *cell) {
    const TileDigit *row = swizzled_row(p, tile);
    if (row) {
        for_places(p, tile, row, cell);
        return;
    }
    if (tile->is_sliced) {
        tile_for(p, &tile->digits, cell);
        return;
    }
    for (size_t i = 0; i < tile->rank; i++)
        cell->along[i] =
            tile->counts[i] == 1 ? NULL : x_for(p->x, ir_unshown_name(), tile->extents[i]);
}

void tile_spell(Primitive *p, const TileDigits *digits, IrRef number, TileCell *cell) {
    int64_t weight = 1;
    for (size_t i = digits->count; i-- > 0; weight *= digits->items[i].extent) {
        IrRef value = x_over(p->x, number, weight);
        add_digit(p->x, &digits->items[i],
                  i ? x_modulo(p->x, value, digits->items[i].extent) : value, cell);
    }
}

static TileDigits digits_between(const TileDigits *digits, size_t first, size_t end) {
    TileDigits part = {.count = end - first};
    memcpy(part.items, digits->items + first, part.count * sizeof *part.items);
    return part;
}

IrRef tile_for_share(Primitive *p, TileDigits digits, int64_t run, TileCell *cell) {
    IrExpansion *x = p->x;
    int64_t threads = tile_threads(p), cells = digits_size(&digits), round = threads * run;
    IrRef thread = p->scope == BY_BLOCK ? tile_thread(p) : x_modulo(x, tile_thread(p), threads);
    int rounds = digits_cut(&digits, round), runs = rounds < 0 ? -1 : digits_cut(&digits, run);
    if (runs < 0) {
        IrRef turn = x_for(x, ir_unshown_name(), x_int(x, (cells + round - 1) / round));
        IrRef within = x_for(x, ir_unshown_name(), x_int(x, run));
        IrRef number = x_at(x, x_at(x, turn, x_int(x, threads), thread), x_int(x, run), within);
        if (cells % round)
            x_if(x, x_less(x, number, x_int(x, cells)));
        tile_spell(p, &digits, number, cell);
        return x_at(x, turn, x_int(x, run), within);
    }
    TileDigits parts[] = {digits_between(&digits, 0, (size_t)rounds),
                          digits_between(&digits, (size_t)rounds, (size_t)runs),
                          digits_between(&digits, (size_t)runs, digits.count)};
    IrRef turn = tile_for(p, &parts[0], cell);
    tile_spell(p, &parts[1], thread, cell);
    return x_at(x, turn, x_int(x, run), tile_for(p, &parts[2], cell));
}

// A pointer that is bound to another may differ from thread to thread, as may an offset. A kernel's
// allocation of global memory is each thread's own.
static bool is_alike_view(Primitive *p, IrRef buffer) {
    IrExpansion *x = p->x;
    bool is_alike = x_storage(x, buffer->buffer.data) == buffer->buffer.data &&
                    x_is_alike_in_block(x, buffer->buffer.elem_offset) &&
                    x_is_alike_in_block(x, buffer->buffer.arrangement);
    is_alike &=
        ir_scope(buffer) != IR_SCOPE_GLOBAL || !map_get(&x->around->allocated, buffer->buffer.data);
    IR_EACH (extent, buffer->buffer.shape)
        is_alike &= x_is_alike_in_block(x, extent);
    IR_EACH (stride, buffer->buffer.strides)
        is_alike &= x_is_alike_in_block(x, stride);
    return is_alike;
}

void tile_needs_any_share(Primitive *p, const TileView *tile) {
    tile_needs(p,
               !tile->memory && !tile->layout.threads && !tile->layout.copies.count &&
                   (p->scope == BY_THREAD || tile->scope <= IR_SCOPE_SHARED),
               "in this memory");
    for (size_t i = 0; p->scope != BY_THREAD && i < tile->rank; i++)
        tile_needs(p,
                   x_is_alike_in_block(p->x, tile->corner.items[i]) &&
                       x_is_alike_in_block(p->x, written_extent(p, tile, i)),
                   "with no CUDA code in TVM, on a region that its threads may disagree on");
    tile_needs(p, p->scope == BY_THREAD || is_alike_view(p, tile->buffer),
               "with no CUDA code in TVM, on a view that its threads may disagree on");
}

void tile_take_by_name(Primitive *p, const TileView *to) {
    p->is_by_name = true;
    tile_needs_any_share(p, to);
    x_premise(p->x,
              "a primitive that TVM has no CUDA code for does what its name says and no more, and "
              "deals out its cells alike each time",
              NULL);
}

void tile_for_any_share(Primitive *p, const TileView *to, TileCell *cell) {
    IrExpansion *x = p->x;
    if (p->scope == BY_THREAD) {
        tile_for_all(p, to, cell);
        return;
    }
    tile_needs(
        p, tile_threads(p) == p->setting.threads && p->setting.thread_x && p->setting.is_in_step,
        "with no CUDA code in TVM, by what may be less than a whole block");
    IrRef mark = ir_team_statement(x->arena, 0, ir_seq(x->arena, (IrList){0}));
    x->body = arena_copy(x->arena, &(IrOpenBody){x->body, *mark}, sizeof(IrOpenBody));
    for (size_t i = 0; i < to->rank; i++) {
        if (to->counts[i] == 1)
            continue;
        cell->along[i] = x_for(x, "cell", to->extents[i]);
        x->body->head.loop.kind = IR_LOOP_PARALLEL;
    }
}

void tile_own_place(Primitive *p, const TileView *tile, TileCell *cell) {
    TileDigits digits = digits_where(&tile->digits, true);
    int64_t reached = 1, threads = tile->layout.threads;
    threads = threads == WHOLE_BLOCK ? (p->setting.thread_x ? p->setting.threads : 0) : threads;
    for (size_t round = 0; round < digits.count; round++) {
        for (size_t i = 0; i < digits.count; i++)
            reached *= digits.items[i].stride == reached ? digits.items[i].extent : 1;
    }
    tile_needs(p,
               !tile->layout.threads || (reached == threads && digits_size(&digits) == threads &&
                                         threads <= tile_threads(p)),
               "on registers that are not spread over each thread of the scope once");
    add_own_digits(p, tile, cell);
}

// Its digits on threads, with the cells after each as its weight, and joined where they go on.
static TileDigits holders_of(const TileView *tile) {
    TileDigits holders = {0};
    int64_t cells = 1;
    for (size_t i = tile->digits.count; i-- > 0; cells *= tile->digits.items[i].extent) {
        TileDigit digit = tile->digits.items[i];
        TileDigit *last = holders.count ? &holders.items[holders.count - 1] : NULL;
        if (digit.axis != ON_THREAD)
            continue;
        if (last && last->weight * last->extent == cells &&
            last->stride * last->extent == digit.stride)
            last->extent *= digit.extent;
        else
            digits_add(&holders, (TileDigit){digit.extent, digit.stride, .weight = cells});
    }
    return holders;
}

bool tiles_share_threads(const TileView *a, const TileView *b) {
    TileDigits first = a->cells == b->cells ? holders_of(a) : digits_where(&a->digits, true);
    TileDigits second = a->cells == b->cells ? holders_of(b) : digits_where(&b->digits, true);
    bool same = first.count == second.count;
    for (size_t i = 0; same && i < first.count; i++) {
        TileDigit one = first.items[i], other = second.items[i];
        same = one.extent == other.extent && one.stride == other.stride &&
               one.weight == other.weight &&
               (a->cells == b->cells || a->rank - one.dimension == b->rank - other.dimension);
    }
    return same;
}

bool tile_needs_hardware_swizzle(Primitive *p, const TileView *tile) {
    TileSwizzle swizzle = tile->layout.swizzle;
    int64_t pattern =
        INT64_C(1) << (swizzle.bits + (swizzle.from > swizzle.to ? swizzle.from : swizzle.to));
    return tile_needs(p, !swizzle.bits || tile_offset_divides(p, tile, pattern),
                      "on a buffer that may start within its swizzle's pattern");
}
