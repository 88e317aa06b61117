// One kind is found for each variable and each storage of a thread, whatever the order of the
// statements, by joining what they are given until nothing changes.
#include "ir/intrinsics/address_bits.h"

#include "ir/intrinsics/origins.h"

#include <string.h>

enum { MOST_ROUNDS = 64 };

// Clears the lowest bit of the rank, which names the first block of a pair.
static const uint32_t to_first_of_pair = ~(uint32_t)RANK_WEIGHT;

typedef struct {
    enum { NOT_YET, PLAIN_NUMBER, SHARED_ADDRESS, EITHER } is;
    AddressBits address;
} BitsKind;

typedef struct {
    IrRef holder, source; // a variable or a storage, and a value or the call that writes it
} BitsFlow;

typedef struct {
    IrExpansion *x;
    VEC(BitsFlow) flows;
    Map held, memo; // to a BitsKind
    bool has_addresses, mixes, masks_ranks;
} BitsSurvey;

static const BitsKind number = {PLAIN_NUMBER}, either = {EITHER};

static BitsKind kind_of(BitsSurvey *survey, IrRef node);

static BitsKind joined(BitsKind a, BitsKind b) {
    if (!a.is || !b.is)
        return a.is ? a : b;
    a.address.may_be_remote |= b.address.may_be_remote;
    return a.is == b.is && a.address.storage == b.address.storage ? a : either;
}

// A mask keeps an address if it only aligns it, or moves it to the first block of a pair.
static BitsKind masked(BitsSurvey *survey, BitsKind address, IrRef mask) {
    int64_t value = 0;
    bool is_inverted = ir_is_call(mask, IR_OP_BITWISE_NOT) && mask->call.args.count == 1;
    if (!x_is_constant(survey->x, is_inverted ? mask->call.args.items[0] : mask, &value))
        return either;
    uint32_t bits = (uint32_t)(is_inverted ? ~value : value);
    if (bits < RANK_WEIGHT)
        return number;
    if (bits >= (uint32_t)-RANK_WEIGHT)
        return address;
    address.address.may_be_remote = survey->masks_ranks = true;
    return bits >= to_first_of_pair - (RANK_WEIGHT - 1) ? address : either;
}

// A kernel may add a rank to an address by itself.
static bool may_be_rank(IrRef node) {
    int64_t value = 0;
    if (ir_is_call(node, IR_OP_SHIFT_LEFT) && node->call.args.count == 2)
        return ir_is_int(node->call.args.items[1], __builtin_ctz(RANK_WEIGHT));
    return ir_as_int(node, &value) && value >= RANK_WEIGHT && value <= INT32_MAX;
}

static BitsKind combined(BitsSurvey *survey, IrOp op, IrRef left, IrRef right) {
    BitsKind a = kind_of(survey, left), b = kind_of(survey, right);
    if (!a.is || !b.is)
        return (BitsKind){NOT_YET};
    if (a.is == SHARED_ADDRESS && b.is == SHARED_ADDRESS) {
        survey->mixes |= a.address.storage != b.address.storage;
        return op == IR_OP_SUB && !a.address.may_be_remote && !b.address.may_be_remote ? number
                                                                                       : either;
    }
    if (a.is != PLAIN_NUMBER && b.is != PLAIN_NUMBER)
        return either;
    BitsKind other = a.is == PLAIN_NUMBER ? b : a;
    // Where a storage starts is not known, so neither is how its addresses compare with a number.
    survey->mixes |= other.is == SHARED_ADDRESS && ir_op_info(op)->op_class == IR_CLASS_COMPARISON;
    if (op == IR_OP_BITWISE_AND && other.is == SHARED_ADDRESS)
        return masked(survey, other, a.is == PLAIN_NUMBER ? left : right);
    bool moves = op == IR_OP_ADD || (op == IR_OP_MUL && other.is == EITHER) ||
                 op == IR_OP_BITWISE_OR || op == IR_OP_BITWISE_XOR ||
                 (op == IR_OP_SUB && b.is == PLAIN_NUMBER);
    return moves ? other : number;
}

static BitsKind address_from(BitsSurvey *survey, IrRef source, bool is_remote) {
    BitsKind kind = ir_is_opaque(source)
                        ? (BitsKind){SHARED_ADDRESS, {x_storage(survey->x, source)}}
                        : kind_of(survey, source);
    if (kind.is != SHARED_ADDRESS)
        return kind.is ? either : kind;
    kind.address.may_be_remote |= is_remote;
    return kind.address.storage && ir_scope(kind.address.storage) == IR_SCOPE_SHARED ? kind
                                                                                     : either;
}

// Of the value that an instruction writes to its only destination.
static BitsKind kind_of_result(BitsSurvey *survey, IrRef call) {
    static const struct {
        const char *name;
        IrOp op;
    } operations[] = {{"ptx.add_int", IR_OP_ADD},
                      {"ptx.sub_int", IR_OP_SUB},
                      {"ptx.and", IR_OP_BITWISE_AND},
                      {"ptx.or", IR_OP_BITWISE_OR},
                      {"ptx.xor", IR_OP_BITWISE_XOR}};
    const IrRef *args = call->call.args.items;
    const char *name = call->call.name;
    if (call->call.args.count < 4)
        return number;
    for (size_t i = 0; i < COUNT_OF(operations); i++) {
        if (strcmp(name, operations[i].name) == 0)
            return combined(survey, operations[i].op, args[1], args[2]);
    }
    if (strcmp(name, "ptx.selp") == 0)
        return joined(kind_of(survey, args[1]), kind_of(survey, args[2]));
    bool copies = strcmp(name, "ptx.mov") == 0 || strcmp(name, "ptx.shfl_sync") == 0 ||
                  (strcmp(name, "ptx.cvt") == 0 && ir_type_is_integer(args[0]->type) &&
                   args[0]->type.bits >= 32);
    return copies ? kind_of(survey, args[1]) : number;
}

static BitsKind kind_of_call(BitsSurvey *survey, IrRef call) {
    IrList args = call->call.args;
    IrOp op = call->call.op;
    if (cell_writer(call) == WRITES_PEER || cell_writer(call) == WRITES_ADDRESS)
        return address_from(survey, converted_address(call), cell_writer(call) == WRITES_PEER);
    if (address_conversion(call))
        return op == IR_OP_UNMODELLED ? address_from(survey, args.items[0], false)
                                      : kind_of(survey, args.items[0]);
    if (op == IR_OP_IF_THEN_ELSE && args.count == 3)
        return joined(kind_of(survey, args.items[1]), kind_of(survey, args.items[2]));
    if (ir_op_info(op)->op_class == IR_CLASS_BITS && args.count == 2)
        return combined(survey, op, args.items[0], args.items[1]);
    if (args.count > 2 &&
        (op == IR_OP_WARP_SHUFFLE || !strcmp(call->call.name, "cuda.__shfl_sync")))
        return kind_of(survey, args.items[1]);
    return op == IR_OP_UNMODELLED ? kind_of_result(survey, call) : number;
}

static IrRef holder_of(IrExpansion *x, IrRef access) {
    IrRef storage = x_storage(x, access->access.buffer->buffer.data);
    return storage && ir_scope(storage) == IR_SCOPE_LOCAL ? storage : NULL;
}

static BitsKind held_by(const BitsSurvey *survey, IrRef holder) {
    const BitsKind *kind = holder ? map_get(&survey->held, holder) : NULL;
    return kind ? *kind : number;
}

static BitsKind compute_kind(BitsSurvey *survey, IrRef node) {
    switch (node->kind) {
    case IR_VAR: return held_by(survey, node);
    case IR_LOAD: return held_by(survey, holder_of(survey->x, node));
    case IR_CAST: return node->type.bits >= 32 ? kind_of(survey, node->operand) : number;
    case IR_BINARY: return combined(survey, node->binary.op, node->binary.a, node->binary.b);
    case IR_SELECT:
        return joined(kind_of(survey, node->branch.then), kind_of(survey, node->branch.otherwise));
    case IR_CALL: return kind_of_call(survey, node);
    default: return number;
    }
}

static BitsKind kind_of(BitsSurvey *survey, IrRef node) {
    node = ir_as_written(node);
    if (may_be_rank(node))
        return either;
    if (node->kind < IR_VAR || ir_type_is_float(node->type) || ir_type_is_vector(node->type))
        return number;
    const BitsKind *known = map_get(&survey->memo, node);
    if (known)
        return *known;
    BitsKind kind = compute_kind(survey, node);
    Arena *arena = survey->x->arena;
    map_put(arena, &survey->memo, node, arena_copy(arena, &kind, sizeof kind));
    return kind;
}

static void note_flow(BitsSurvey *survey, IrRef holder, IrRef source) {
    static const BitsKind nothing = {NOT_YET};
    if (!holder)
        return;
    VEC_PUSH(survey->x->arena, survey->flows, (BitsFlow){holder, source});
    map_put(survey->x->arena, &survey->held, holder, &nothing);
}

// A call writes a number through any pointer that it gets.
static void note_call(BitsSurvey *survey, IrRef call) {
    IrExpansion *x = survey->x;
    IrList args = call->call.args;
    survey->has_addresses |= address_conversion(call) || cell_writer(call);
    if (ir_op_info(call->call.op)->op_class != IR_CLASS_EFFECT)
        return;
    size_t destinations = x_possible_destinations(x, call);
    for (size_t i = 0; i < args.count; i++) {
        IrRef operand = args.items[i];
        IrRef storage = ir_is_opaque(operand) ? x_storage(x, operand) : NULL;
        if (operand->kind == IR_LOAD && i < destinations && !ir_type_is_float(operand->type))
            note_flow(survey, holder_of(x, operand), i ? x_int(x, 0) : call);
        else if (storage && ir_scope(storage) == IR_SCOPE_LOCAL)
            note_flow(survey, storage, x_int(x, 0));
    }
}

static IrWalk note_node(IrRef node, void *context) {
    BitsSurvey *survey = context;
    if (node->kind == IR_BIND && node->let.var->type.code != IR_HANDLE)
        note_flow(survey, node->let.var, node->let.value);
    else if (node->kind == IR_STORE)
        note_flow(survey, holder_of(survey->x, node), node->access.value);
    else if (node->kind == IR_CALL)
        note_call(survey, node);
    return IR_WALK_INTO;
}

static bool spread_once(BitsSurvey *survey) {
    Arena *arena = survey->x->arena;
    bool changes = false;
    survey->memo = (Map){0};
    VEC_EACH (flow, survey->flows) {
        BitsKind old = held_by(survey, flow->holder);
        BitsKind kind = joined(old, kind_of(survey, flow->source));
        if (kind.is == old.is && kind.address.may_be_remote == old.address.may_be_remote)
            continue;
        map_put(arena, &survey->held, flow->holder, arena_copy(arena, &kind, sizeof kind));
        changes = true;
    }
    return changes;
}

static IrWalk look_at_operation(IrRef node, void *survey) {
    if (node->kind == IR_BINARY || node->kind == IR_CALL)
        kind_of(survey, node);
    return IR_WALK_INTO;
}

static BitsSurvey *surveyed_bits(IrExpansion *x) {
    static const char key[] = "the bits of addresses";
    BitsSurvey *survey = map_get(&x->around->notes, key);
    if (survey) {
        survey->x = x;
        return survey;
    }
    survey = arena_copy(x->arena, &(BitsSurvey){x}, sizeof *survey);
    map_put(x->arena, &x->around->notes, key, survey);
    ir_walk(x->arena, x->around->function, note_node, survey);
    int rounds = 0;
    while (survey->has_addresses && rounds < MOST_ROUNDS && spread_once(survey))
        rounds++;
    survey->mixes |= rounds == MOST_ROUNDS;
    ir_walk(x->arena, x->around->function, look_at_operation, survey);
    return survey;
}

AddressBits x_address_bits(IrExpansion *x, IrRef bits) {
    BitsSurvey *survey = surveyed_bits(x);
    BitsKind kind = survey->mixes ? either : kind_of(survey, bits);
    return kind.is == SHARED_ADDRESS ? kind.address : (AddressBits){0};
}

bool x_mixes_addresses(IrExpansion *x) {
    return surveyed_bits(x)->mixes;
}

bool x_masks_ranks(IrExpansion *x) {
    return surveyed_bits(x)->masks_ranks;
}
