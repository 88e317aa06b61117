// The allocations of tensor memory, and the addresses in them.
#include "ir/intrinsics/tensor_memory.h"

#include "ir/equal.h"
#include "ir/intrinsics/block_pairs.h"
#include "ir/intrinsics/demands.h"
#include "ir/intrinsics/registers.h"
#include "ir/support/wide.h"
#include "ir/walk.h"

#include <string.h>

enum { FEWEST_COLUMNS = 32, MOST_STEPS = 256 };

// 0 if it is not modelled.
static int64_t columns_of(IrExpansion *x, IrRef allocation) {
    IrList operands = ir_intrinsic_of(allocation).operands;
    int64_t count = 0;
    bool is_legal = operands.count > 1 && x_is_constant(x, operands.items[1], &count) &&
                    count >= FEWEST_COLUMNS && count <= MOST_COLUMNS && wide_is_power_of_two(count);
    return is_legal ? count : 0;
}

// The columns of the allocations before this one, or of them all for NULL.
static int64_t columns_before(IrExpansion *x, IrRef allocation) {
    IrList all = x_cell_writers(x, WRITES_COLUMNS);
    int64_t columns = 0;
    for (size_t i = 0; i < all.count && all.items[i] != allocation; i++) {
        x->declined |= !columns_of(x, all.items[i]);
        columns += columns_of(x, all.items[i]);
    }
    return columns;
}

typedef struct {
    IrExpansion *x;
    IrList allocations;
    IrRef guard; // of a branch that has only some of them
} GuardSearch;

static size_t allocations_in(const GuardSearch *search, IrRef arm) {
    size_t count = 0;
    IR_EACH (call, search->allocations)
        count += arm && ir_mentions(search->x->arena, arm, call);
    return count;
}

static IrWalk stop_at_other_guard(IrRef node, void *context) {
    GuardSearch *search = context;
    if (node->kind != IR_IF)
        return ir_is_expr(node) ? IR_WALK_PRUNE : IR_WALK_INTO;
    size_t then = allocations_in(search, node->branch.then);
    size_t otherwise = allocations_in(search, node->branch.otherwise);
    if (then == search->allocations.count || otherwise == search->allocations.count)
        return IR_WALK_INTO;
    if (!then && !otherwise)
        return IR_WALK_PRUNE;
    search->guard = search->guard ? search->guard : node->branch.condition;
    return !otherwise && ir_equal(search->x->arena, search->guard, node->branch.condition)
               ? IR_WALK_INTO
               : IR_WALK_STOP;
}

// An allocation that a block skips takes no columns, and the next one gets them.
static bool are_made_together(IrExpansion *x) {
    GuardSearch search = {x, x_cell_writers(x, WRITES_COLUMNS)};
    return search.allocations.count < 2 ||
           ir_walk(x->arena, x->around->function, stop_at_other_guard, &search);
}

IrRef x_tensor_memory(IrExpansion *x) {
    int64_t columns = columns_before(x, NULL);
    x->declined |= !columns || columns > MOST_COLUMNS || !x_only_kernel(x) ||
                   (!x->around->tensor_memory && !are_made_together(x));
    if (!x->declined && !x->around->tensor_memory)
        x->around->tensor_memory =
            ir_buffer(x->arena, "tensor memory", WORD,
                      IR_LIST(x->arena, x_int(x, TENSOR_LANES), x_int(x, columns)), "shared.tmem");
    return x->around->tensor_memory;
}

typedef struct {
    IrExpansion *x;
    int steps;
    IrRef allocation; // the last that it met
} AddressSearch;

// An allocation's address comes through shared memory, where the rules follow no values.
static IrRef with_known_addresses(IrRef node, void *context) {
    AddressSearch *search = context;
    IrExpansion *x = search->x;
    if (node->kind < IR_VAR || !ir_type_is_integer(node->type) || ++search->steps > MOST_STEPS)
        return node;
    if (node->kind != IR_VAR && node->kind != IR_LOAD)
        return node->kind == IR_LET ? node
                                    : ir_map_children(x->arena, node, with_known_addresses, search);
    IrRef source = x_source_of(x, node);
    if (cell_writer(source) == WRITES_COLUMNS) {
        search->allocation = source;
        return ir_int(x->arena, node->type, columns_before(x, source));
    }
    IrRef value = node->kind == IR_VAR ? x_definition(x, node) : NULL;
    IrRef known = value ? with_known_addresses(value, search) : NULL;
    known = known != value ? x_timeless_copy(x, known) : NULL;
    return known ? known : node;
}

TensorAddress x_tensor_address(IrExpansion *x, size_t operand, IrRef rows, IrRef columns) {
    IrRef read = x_index(x, operand);
    AddressSearch search = {x};
    IrRef known = with_known_addresses(x->args[operand], &search), own = search.allocation;
    int64_t end = own ? columns_before(x, own) + columns_of(x, own) : 0;
    if (known != x->args[operand])
        x_relies_on(x, operand);
    IrRef bits =
        known == x->args[operand] ? read : x_bind(x, "address", x_convert(x, IR_INT64, known));
    IrRef lane = x_over(x, bits, LANE_WEIGHT), column = x_modulo(x, bits, LANE_WEIGHT);
    return (TensorAddress){x_tensor_memory(x),
                           x_bind(x, "lane", rows ? x_add(x, rows, lane) : lane),
                           x_bind(x, "column", columns ? x_add(x, columns, column) : column),
                           end < columns_before(x, NULL) ? end : 0};
}

TensorAddress x_tensor_elements(IrExpansion *x, TensorAddress at, IrType type) {
    IrNode view = *at.memory;
    int64_t each = REGISTER_BITS / type.bits;
    view.type = type;
    view.buffer.shape = IR_LIST(x->arena, view.buffer.shape.items[0],
                                x_int(x, view.buffer.shape.items[1]->int_value * each));
    return (TensorAddress){ir_make(x->arena, &view), at.lane, x_times(x, at.column, each),
                           at.end * each};
}

static IrWalk stop_at_use(IrRef node, void *context) {
    IrExpansion *x = context;
    bool takes_addresses = node->kind == IR_CALL && strstr(node->call.name, "tcgen05");
    if (!takes_addresses)
        return IR_WALK_INTO;
    return ir_mentions(x->arena, node, x->call->call.args.items[0]->access.buffer) ? IR_WALK_STOP
                                                                                   : IR_WALK_PRUNE;
}

// Whether an address in bits is the same whenever a thread of the block computes it.
static bool is_fixed_address(IrExpansion *x, IrRef bits, int depth) {
    int64_t value = 0;
    bits = x_source_of(x, bits);
    if (!depth || x_is_constant(x, bits, &value))
        return depth;
    if (bits->kind == IR_BINARY)
        return is_fixed_address(x, bits->binary.a, depth - 1) &&
               is_fixed_address(x, bits->binary.b, depth - 1);
    IrRef part = cell_writer(bits) == WRITES_ADDRESS ? converted_address(bits)
                 : shuffled_operand(bits)            ? shuffled_operand(bits)
                                                     : address_conversion(bits);
    if (part)
        return is_fixed_address(x, part, depth - 1);
    IrRef cell = ir_is_call(bits, IR_OP_ADDRESS_OF) ? x_named_cell(x, bits) : NULL;
    return cell && constant_place(cell) >= 0 &&
           map_get(&x->around->allocated, cell->access.buffer->buffer.data);
}

// The allocation that has got the same address as a load, from the same variable; or NULL.
static IrRef allocation_by_variable(IrExpansion *x, IrRef address) {
    enum { DEEPEST = 8 };
    IrRef definition = address->kind == IR_LOAD ? x_definition(x, address) : NULL;
    IrList all = x_cell_writers(x, WRITES_COLUMNS);
    IrList operands =
        definition && all.count == 1 ? ir_intrinsic_of(all.items[0]).operands : (IrList){0};
    bool is_same = operands.count && operands.items[0]->kind == IR_LOAD &&
                   constant_place(address) >= 0 && x_definition(x, operands.items[0]) == definition;
    return is_same && is_fixed_address(x, address, DEEPEST) ? all.items[0] : NULL;
}

IrRef x_allocated_address(IrExpansion *x) {
    const IrRef *args = x->call->call.args.items;
    IrRef address = without_conversions(args[1]);
    IrRef slot = ir_is_call(address, IR_OP_ADDRESS_OF) ? x_named_cell(x, address) : NULL;
    IrRef source =
        slot && slot->type.bits == 32 ? x_source_of(x, slot) : allocation_by_variable(x, args[1]);
    if (!source || cell_writer(source) != WRITES_COLUMNS || args[0]->kind != IR_LOAD ||
        ir_walk(x->arena, x->around->function, stop_at_use, x))
        return NULL;
    return ir_int(x->arena, WORD, columns_before(x, source));
}

void x_load_tensor_address(IrExpansion *x, size_t operand) {
    IrRef cell = x_named_cell(x, x->args[operand]);
    x->declined |= !cell || !ir_type_equal(cell->type, WORD);
    if (!x->declined)
        x_replace(x, operand, cell);
}

bool is_in_tensor_memory(IrRef buffer) {
    const char *scope = buffer->buffer.data->var.scope;
    return scope && strcmp(scope, "tmem") == 0;
}

void x_demand_within_allocation(IrExpansion *x, IrRef column, int64_t end) {
    if (end)
        x_demand(x, IR_DEMAND_HOLDS, x_less(x, column, x_int(x, end)),
                 "an access to tensor memory stays within its allocation");
}

// The manual does not say in which order one product reads and writes.
void x_demand_apart_from_accumulator(IrExpansion *x, TensorColumns operand, TensorColumns d) {
    x_demand(x, IR_DEMAND_HOLDS,
             ir_binary(x->arena, IR_OP_OR, x_less(x, operand.last, d.first),
                       x_less(x, d.last, operand.first)),
             "a product's operands in tensor memory lie apart from its accumulator");
}

// A start at any other lane than 0 or 16 that is a multiple of 16 is out of bounds.
void x_demand_lanes_of_64_rows(IrExpansion *x, IrRef of_a, IrRef of_d) {
    x_demand(x, IR_DEMAND_HOLDS,
             x_both(x, x_less(x, x_modulo(x, of_d, 16), x_int(x, 1)),
                    ir_binary(x->arena, IR_OP_EQ, of_a, of_d)),
             "the matrices of a product of 64 rows all start at lane 0, or all at lane 16");
}

static IrList place_of(IrExpansion *x, const TensorAddress *at, IrRef lane, IrRef column) {
    column = x_add(x, at->column, column);
    x_demand_within_allocation(x, column, at->end);
    return IR_LIST(x->arena, x_add(x, at->lane, lane), column);
}

IrRef x_tensor_load(IrExpansion *x, const TensorAddress *at, IrRef lane, IrRef column) {
    return ir_load(x->arena, at->memory, place_of(x, at, lane, column));
}

void x_tensor_store(IrExpansion *x, const TensorAddress *at, IrRef lane, IrRef column, IrRef word) {
    x_do(x, ir_store(x->arena, at->memory, place_of(x, at, lane, column), word));
}

// ---- Allocation, by one warp. Each call has (address, columns[, CTA group]).

static void expect_group(IrExpansion *x, size_t operands, const char *word) {
    size_t given = x_instruction(x, arena_format(x->arena, "cta_group::2 %s", word));
    bool has_mark_of_pair = given + 1 == x->count && x_has_word(x, "cta_group::2");
    x->declined |= given < operands || given > operands + 1 ||
                   (given < x->count && !x_ends_in_words(x) && !has_mark_of_pair);
    int64_t stated = given > operands ? x_immediate(x, operands) : x_stated_group(x, 0);
    if (x_blocks_in_group(x, stated) == 2)
        x_premise(x, "the blocks of a pair allocate tensor memory together, and free it together",
                  NULL);
}

static void allocate(IrExpansion *x) {
    expect_group(x, 2, "alloc");
    x_expect_own_shared(x, 0);
    x_tensor_memory(x);
    x_relies_on(x, 1);
    IrRef slot = x_view(x, 0, WORD);
    x_aligned(x, (IrElements){slot, x_int(x, 0)}, WORD.bits / 8);
    x_if(x, x_elected(x));
    x_store(x, slot, x_int(x, 0), ir_int(x->arena, WORD, columns_before(x, x->call)));
    x_end(x);
    x_meet_warp(x);
}

static IrWalk stop_at_access(IrRef node, void *context) {
    (void)context;
    if (node->kind == IR_LOAD && is_in_tensor_memory(node->access.buffer))
        return IR_WALK_STOP;
    bool accesses = node->kind == IR_CALL &&
                    x_is_listed("ptx.tcgen05_ld* ptx.tcgen05_st* ptx.tcgen05_mma* ptx.tcgen05_cp "
                                "tl.tcgen05_ld tl.tcgen05_st tl.ptx_tcgen05_mma*",
                                node->call.name);
    return accesses ? IR_WALK_STOP : IR_WALK_INTO;
}

// A branch right after the release may be another role's, which runs beside it.
static IrWalk stop_at_later_access(IrRef node, void *context) {
    IrExpansion *x = context;
    if (!ir_mentions(x->arena, node, x->call))
        return IR_WALK_PRUNE;
    IrList statements = node->kind == IR_SEQ ? node->items : (IrList){0};
    bool is_released = false, is_beside = true;
    IR_EACH (statement, statements) {
        is_beside &= !is_released || statement->kind == IR_IF;
        if (!is_beside && !ir_walk(x->arena, statement, stop_at_access, NULL))
            return IR_WALK_STOP;
        is_released = is_released || ir_mentions(x->arena, statement, x->call);
    }
    return IR_WALK_INTO;
}

// Another block may get the columns at once, so this counts as a write of them.
static void release(IrExpansion *x) {
    expect_group(x, 2, "dealloc");
    x->declined |= x_cell_writers(x, WRITES_COLUMNS).count == 1 &&
                   !ir_walk(x->arena, x->around->function, stop_at_later_access, x);
    if (ir_is_opaque(x->args[0]))
        x_load_tensor_address(x, 0);
    TensorAddress at = x_tensor_address(x, 0, NULL, NULL);
    if (x->declined)
        return;
    IrRef columns = x_index(x, 1);
    x_if(x, x_elected(x));
    IrRef lane = x_for(x, "lane", x_int(x, TENSOR_LANES)), column = x_for(x, "column", columns);
    x_tensor_store(x, &at, lane, column, ir_constant(x->arena, WORD, 0));
}

static void relinquish(IrExpansion *x) {
    expect_group(x, 0, "relinquish_alloc_permit");
    x_lane(x, false);
}

// (address, rows, columns)
static IrRef moved_address(IrExpansion *x) {
    IrRef parts[3];
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        parts[i] = x_convert(x, IR_INT64, x_take(x, i));
    return x_convert(x, WORD, X_SUM(x, parts[0], x_times(x, parts[1], LANE_WEIGHT), parts[2]));
}

// clang-format off
static const IrOpInfo rows[] = {
    {"ptx.tcgen05_alloc", {"tl.ptx_init_tensor_memory"}, TAKES_MORE(ANY, INTEGER),
     .statement = allocate, .variant = WRITES_COLUMNS},
    {"ptx.tcgen05_dealloc", {"tl.ptx_deallocate_tensor_memory"}, TAKES_MORE(ANY, INTEGER),
     .statement = release},
    {"ptx.tcgen05_relinquish_alloc_permit", TAKES_ANYTHING, .statement = relinquish},
    {"cuda.get_tmem_addr", TAKES(INTEGER, INTEGER, INTEGER), GIVES(UINT), .value = moved_address},
};
// clang-format on

FAMILY(tensor_memory, rows);
