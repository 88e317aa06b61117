// Tx.sum, Tx.max and Tx.min: (destination, source, axes, accumulates). The rows' variant is the
// IrOp.
#include "ir/intrinsics/tirx/elementwise.h"
#include "ir/support/wide.h"

#include <float.h>

// TVM starts a maximum at the least finite number. NULL for a type that is not modelled.
static IrRef identity_of(IrExpansion *x, IrOp op, IrType type) {
    enum { LARGEST_HALF = 65504 };
    if (op == IR_OP_ADD || (ir_type_is_integer(type) && type.bits <= 64))
        return x_identity(x, op, type);
    double most = type.code == IR_BFLOAT  ? 0x1.fep127
                  : type.code != IR_FLOAT ? 0
                  : type.bits == 16       ? LARGEST_HALF
                  : type.bits == 32       ? FLT_MAX
                                          : DBL_MAX;
    return most > 0 ? ir_float(x->arena, type, op == IR_OP_MIN ? most : -most) : NULL;
}

// Joins the values of the lanes whose numbers differ only in `bits`. They all get the same total,
// which shows if they take it from the first of them.
static IrRef across_lanes(Primitive *p, IrOp op, IrRef value, int64_t bits) {
    IrExpansion *x = p->x;
    if (!bits)
        return value;
    IrRef first = x_int(x, 0);
    for (int64_t bit = 1, run = 1; bit < WARP_LANES; bit *= run) {
        for (run = 2; bit * run < WARP_LANES && !(bits & bit * run) == !(bits & bit);)
            run *= 2;
        first = bits & bit ? first : x_add(x, first, x_digit(x, tile_thread(p), bit, run, bit));
    }
    value = x_butterfly(x, op, x_bind(x, "total", value), bits, NEAREST_FIRST);
    return x_from_lane(x, value, first);
}

// Each thread reduces the cells of `sources` into those of `targets`, and then joins with `lanes`.
static void reduce_own(Primitive *p, const TileReduction *call, TileDigits targets,
                       TileDigits sources, int64_t lanes) {
    IrExpansion *x = p->x;
    TileDigits kept = digits_along(&sources, ~call->axes),
               reduced = digits_along(&sources, call->axes);
    TileCell to = {0}, from = {0};
    if (!tile_needs(p, digits_size(&kept) == digits_size(&targets), "on tiles of different shapes"))
        return;
    if (lanes)
        x_converge(x);
    tile_spell(p, &targets, tile_for(p, &kept, &from), &to);
    IrRef before =
        call->accumulates && lanes ? x_bind(x, "total", tile_load(p, call->to, to)) : NULL;
    if (p->scope == BY_THREAD || call->to->buffer != call->from->buffer) {
        const IrOpenBody *body = x->body;
        if (!call->accumulates || lanes)
            tile_store(p, call->to, to, identity_of(x, call->op, call->to->buffer->type));
        tile_for(p, &reduced, &from);
        tile_store(p, call->to, to,
                   ir_binary(x->arena, call->op, tile_load(p, call->to, to),
                             tile_load(p, call->from, from)));
        x_end_to(x, body);
    }
    if (!lanes)
        return;
    IrRef total = across_lanes(p, call->op, tile_load(p, call->to, to), lanes);
    tile_store(p, call->to, to, before ? ir_binary(x->arena, call->op, total, before) : total);
}

static bool is_whole(const TileView *tile) {
    return tile->is_sliced && tile->cells == digits_size(&tile->layout.digits);
}

// A destination with copies along the lanes asks for a reduction over neighbouring lanes, of each
// register apart. TVM then ignores the regions, the axes and `accum`.
static void reduce_to_copies(Primitive *p, const TileReduction *call, int64_t width) {
    TileDigits sources = digits_where(&call->from->digits, false),
               targets = digits_where(&call->to->digits, false);
    TileDigits threads = digits_where(&call->from->digits, true);
    TileCell to = {0}, from = {0};
    if (!tile_needs(p,
                    is_whole(call->to) && is_whole(call->from) && wide_is_power_of_two(width) &&
                        width <= WARP_LANES && digits_size(&threads) == WARP_LANES &&
                        digits_size(&sources) == digits_size(&targets),
                    "on registers with this layout"))
        return;
    x_converge(p->x);
    tile_spell(p, &targets, tile_for(p, &sources, &from), &to);
    tile_store(p, call->to, to,
               across_lanes(p, call->op, tile_load(p, call->from, from), width - 1));
}

static void in_registers(Primitive *p, const TileReduction *call) {
    TileDigits copies = digits_where(&call->to->layout.copies, true);
    if (!tile_needs(p, p->scope != BY_BLOCK, "by a block, in registers") ||
        !tile_needs_slice(p, call->to) || !tile_needs_slice(p, call->from))
        return;
    if (p->scope == BY_WARP && copies.count) {
        reduce_to_copies(p, call, digits_size(&copies));
        return;
    }
    TileDigits threads = digits_where(&call->from->digits, true),
               across = digits_along(&threads, call->axes);
    int64_t lanes = 0;
    for (size_t i = 0; i < across.count && tile_constant_option(p, "thread_reduce", 0); i++) {
        TileDigit digit = across.items[i];
        int64_t span = digit.extent * digit.stride;
        tile_needs(p, p->scope == BY_WARP && wide_is_power_of_two(span) && span <= WARP_LANES,
                   "across these threads");
        lanes |= span - digit.stride;
    }
    reduce_own(p, call, digits_where(&call->to->digits, false),
               digits_where(&call->from->digits, false), lanes);
}

// A group of lanes takes each result in turn, and its first lane stores it. A barrier follows.
static void in_shared_memory(Primitive *p, const TileReduction *call) {
    IrExpansion *x = p->x;
    const IrOpenBody *outer = x->body;
    TileDigits sources = tile_dimensions(call->from), targets = tile_dimensions(call->to);
    TileDigits kept = digits_along(&sources, ~call->axes),
               reduced = digits_along(&sources, call->axes);
    int64_t threads = tile_threads(p), results = digits_size(&kept), terms = digits_size(&reduced),
            group = 1;
    if (!tile_needs(p, results == call->to->cells, "on tiles of different shapes"))
        return;
    while (group < terms && group < WARP_LANES)
        group *= 2;
    IrRef zero = x_int(x, 0), total = x_scratch(x, call->to->buffer->type, x_int(x, 1));
    IrRef lane = x_modulo(x, tile_thread(p), group);
    int64_t groups = threads / group;
    TileCell to = {0}, from = {0};
    IrRef result = x_at(x, x_for(x, ir_unshown_name(), x_int(x, (results + groups - 1) / groups)),
                        x_int(x, groups), x_digit(x, tile_thread(p), group, groups, 1));
    const IrOpenBody *round = x->body;
    IrRef has_result = x_less(x, result, x_int(x, results));
    x_store(x, total, zero, identity_of(x, call->op, total->type));
    IrRef term = x_at(x, x_for(x, ir_unshown_name(), x_int(x, (terms + group - 1) / group)),
                      x_int(x, group), lane);
    x_if(x, x_both(x, has_result, x_less(x, term, x_int(x, terms))));
    tile_spell(p, &kept, result, &from);
    tile_spell(p, &reduced, term, &from);
    x_store(x, total, zero,
            ir_binary(x->arena, call->op, x_load(x, total, zero), tile_load(p, call->from, from)));
    x_end_to(x, round);
    IrRef value = x_bind(x, "total", across_lanes(p, call->op, x_load(x, total, zero), group - 1));
    x_if(x, x_both(x, has_result, ir_binary(x->arena, IR_OP_EQ, lane, zero)));
    tile_spell(p, &targets, result, &to);
    tile_store(p, call->to, to,
               call->accumulates ? ir_binary(x->arena, call->op, tile_load(p, call->to, to), value)
                                 : value);
    x_end_to(x, outer);
    tile_barrier(p);
}

unsigned reduction_axes(Primitive *p, size_t operand, const TileView *from) {
    IrRef list = p->x->args[operand];
    size_t rank = from->rank;
    unsigned axes = 0;
    if (!tile_needs(p, ir_is_tile_list(list), "with these operands"))
        return 0;
    IR_EACH (item, list->call.args) {
        int64_t axis = 0;
        if (tile_needs(p, ir_as_int(item, &axis) && axis >= -(int64_t)rank && axis < (int64_t)rank,
                       "over an axis that its source does not have"))
            axes |= 1U << (axis < 0 ? axis + (int64_t)rank : axis);
    }
    return axes;
}

static bool needs_known_types(Primitive *p, const TileReduction *call) {
    IrType type = call->to->buffer->type;
    bool converts = p->is_by_name && ir_type_is_float(type);
    return tile_needs(p,
                      (converts || ir_type_equal(type, call->from->buffer->type)) &&
                          identity_of(p->x, call->op, type),
                      "on elements of this type");
}

// Opens a loop for each dimension of a set.
static void for_dimensions(Primitive *p, const TileView *tile, unsigned set, TileCell *cell) {
    for (size_t i = 0; i < tile->rank; i++) {
        if (set >> i & 1 && tile->counts[i] != 1)
            cell->along[i] = x_for(p->x, ir_unshown_name(), tile->extents[i]);
    }
}

void reduction_by_name(Primitive *p, const TileReduction *call) {
    IrExpansion *x = p->x;
    IrType type = call->to->buffer->type;
    TileView kept = *call->from;
    TileCell from = {0};
    for (size_t i = 0; i < kept.rank; i++)
        kept.counts[i] = call->axes >> i & 1 ? 1 : kept.counts[i];
    tile_take_by_name(p, call->to);
    tile_needs_any_share(p, call->from);
    tile_needs_no_overlap(p, call->to, call->from->operand);
    if (!tile_needs(p, p->scope == BY_THREAD, "in this memory") || !needs_known_types(p, call) ||
        !tiles_match(p, &kept, call->to))
        return;
    for_dimensions(p, call->from, ~call->axes, &from);
    const IrOpenBody *body = x->body;
    TileCell to = tile_matching(&kept, from, call->to);
    if (!call->accumulates)
        tile_store(p, call->to, to, identity_of(x, call->op, type));
    for_dimensions(p, call->from, call->axes, &from);
    IrRef term = x_convert(x, type, tile_load(p, call->from, from));
    tile_store(p, call->to, to, ir_binary(x->arena, call->op, tile_load(p, call->to, to), term));
    x_end_to(x, body);
    if (call->negates)
        tile_store(p, call->to, to,
                   ir_binary(x->arena, IR_OP_SUB, ir_constant(x->arena, type, 0),
                             tile_load(p, call->to, to)));
}

static void reduce(Primitive *p) {
    TileReduction call = {(IrOp)p->x->row->variant, tile_at(p, 1)};
    call.from = tile_at(p, 2);
    if (!call.to || !call.from || !tile_needs(p, p->arguments == 5, "with these operands"))
        return;
    call.axes = reduction_axes(p, 3, call.from);
    call.accumulates = x_immediate(p->x, 4);
    IrScope scope = call.to->scope;
    tile_needs(p, p->scope != BY_THREAD || !(call.to->layout.threads || call.from->layout.threads),
               "by one thread, on the registers of several");
    if (p->is_authors || scope != call.from->scope ||
        (scope != IR_SCOPE_LOCAL && scope != IR_SCOPE_SHARED)) {
        reduction_by_name(p, &call);
        return;
    }
    if (!needs_known_types(p, &call) ||
        !tile_needs(p, call.to->cells && call.from->cells, "on a tile whose size is no constant"))
        return;
    if (p->scope == BY_THREAD) {
        tile_needs_no_overlap(p, call.to, 2);
        reduce_own(p, &call, tile_dimensions(call.to), tile_dimensions(call.from), 0);
    } else if (scope == IR_SCOPE_LOCAL) {
        in_registers(p, &call);
    } else {
        in_shared_memory(p, &call);
    }
}

PRIMITIVE(reduce)

static const IrOpInfo rows[] = {
    {"tile.sum", AS_PRIMITIVE(reduce), .variant = IR_OP_ADD},
    {"tile.max", AS_PRIMITIVE(reduce), .variant = IR_OP_MAX},
    {"tile.min", AS_PRIMITIVE(reduce), .variant = IR_OP_MIN},
};

FAMILY(tirx_reductions, rows);
