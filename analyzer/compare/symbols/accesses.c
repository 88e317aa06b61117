// Loads, stores and atomic operations. The checker has shown them free of races and in bounds.
#include "analyzer/compare/symbols/trace.h"

enum { SMALL_TABLE = 32, MOST_CANDIDATES = 1 << 12, MOST_INDEX_WEIGHT = 64 };

typedef struct {
    const Memory *memory;
    SymbolStorage *storage;
    IrType type;
    unsigned width;
    int64_t bit;  // where it is if `index` is 0
    AlgRef index; // optional: the part of its position that depends on symbols
} SymbolPlace;

static AlgRef int32(SymbolTrace *t, int64_t value) {
    return alg_constant(t->algebra, IR_INT32, (IrScalar){.i = value});
}

// The low 32 bits tell apart all positions in a storage, whichever type a kernel counts in.
static AlgRef low_word(SymbolTrace *t, AlgRef value) {
    bool is_wide = ir_type_is_integer(value->type) && value->type.bits >= 32 &&
                   !ir_type_equal(value->type, IR_INT32) && value->weight <= MOST_INDEX_WEIGHT;
    if (is_wide && value->op >= IR_OP_ADD && value->op <= IR_OP_MUL) {
        AlgRef first = low_word(t, value->operands[0]);
        return alg_binary(t->algebra, value->op, first, low_word(t, value->operands[1]));
    }
    if (is_wide && value->kind == ALG_CAST && ir_type_is_integer(value->operands[0]->type))
        return low_word(t, value->operands[0]);
    return alg_cast(t->algebra, IR_INT32, value);
}

static AlgRef index_of(SymbolTrace *t, Value value) {
    return is_number(value) ? int32(t, value.scalar.i)
                            : low_word(t, register_as(t, value, IR_INT64));
}

static void add_term(SymbolTrace *t, SymbolPlace *place, Value index, Value stride) {
    if (is_number(index) && is_number(stride)) {
        place->bit =
            (int64_t)((uint64_t)place->bit + index.scalar.u * stride.scalar.u * place->width);
        return;
    }
    AlgRef term = index_of(t, index);
    term = alg_binary(t->algebra, IR_OP_MUL, term, index_of(t, stride));
    place->index = place->index ? alg_binary(t->algebra, IR_OP_ADD, place->index, term) : term;
}

// A constant's contents are in the machine's own memory.
static void copy_contents(SymbolTrace *t, const Memory *memory, SymbolStorage *storage) {
    uint64_t width = ir_type_storage_bits(memory->type),
             count = memory->statement->alloc.contents.count;
    for (uint64_t i = 0; i < count && (i + 1) * width <= memory->bits; i++) {
        IrScalar value =
            ir_scalar_decode(memory->type, read_bits(memory->data, i * width, (unsigned)width));
        cells_write(t, storage, i * width,
                    (SymbolCell){alg_constant(t->algebra, memory->type, value)});
    }
}

static SymbolStorage *storage_of(SymbolTrace *t, const Memory *memory) {
    bool is_new = memory->number >= t->storages.count ||
                  t->storages.items[memory->number].born != memory->born;
    SymbolStorage *storage = storage_open(t, memory->number, memory->bits, memory->born);
    if (is_new && memory->statement)
        copy_contents(t, memory, storage);
    return storage;
}

static bool aim(SymbolTrace *t, SymbolPlace *place) {
    const Instr *in = t->m->at;
    const Value *r = t->m->regs, pointer = r[in->access->pointer];
    if (!is_number(pointer))
        trace_refuse(t, "its inputs decide where a pointer points");
    *place = (SymbolPlace){storage_at(t->m, pointer.scalar), .type = in->type,
                           ir_type_storage_bits(in->type), pointer_offset(pointer.scalar) * 8};
    if (!place->memory || place->memory->freed || !place->width || place->width > 64)
        return false;
    place->storage = storage_of(t, place->memory);
    add_term(t, place, r[in->access->offset], r[REG_ONE]);
    VEC_EACH (dimension, in->access->dimensions)
        add_term(t, place, r[dimension->index], r[dimension->stride]);
    if (!place->index)
        return place->bit >= 0 && (uint64_t)place->bit + place->width <= place->memory->bits;
    if (place->bit % place->width)
        trace_refuse(t, "its inputs steer an access that is not aligned");
    place->index =
        alg_binary(t->algebra, IR_OP_ADD, place->index, int32(t, place->bit / place->width));
    return place->memory->bits >= place->width;
}

static uint64_t count_candidates(SymbolTrace *t, const SymbolPlace *place) {
    uint64_t count = place->memory->bits / place->width;
    if (count > MOST_CANDIDATES)
        trace_refuse(t, "its inputs steer an access to a large buffer that it writes");
    spend(t->m, count);
    return count;
}

static AlgRef is_at(SymbolTrace *t, const SymbolPlace *place, uint64_t position) {
    return alg_binary(t->algebra, IR_OP_EQ, place->index, int32(t, (int64_t)position));
}

static AlgRef load(SymbolTrace *t, const SymbolPlace *place) {
    SymbolStorage *storage = place->storage;
    if (!place->index)
        return cells_read(t, storage, (uint64_t)place->bit, place->type);
    // A large input is a function of the position, which the cells' own symbols know nothing of.
    if (storage->input && ir_type_equal(storage->type, place->type) &&
        storage->bits / place->width > SMALL_TABLE)
        return alg_function(t->algebra, place->type, storage->input, 0, &place->index, 1);
    uint64_t position = count_candidates(t, place) - 1;
    AlgRef value = cells_read(t, storage, position * place->width, place->type);
    while (position--) {
        AlgRef held = cells_read(t, storage, position * place->width, place->type);
        value = alg_select(t->algebra, is_at(t, place, position), held, value);
    }
    return value;
}

static uint32_t note_writer(SymbolTrace *t, AlgRef value) {
    uint32_t writer = 1 + (uint32_t)(t->m->at - t->m->program->code);
    while (t->sites.count <= writer)
        VEC_PUSH(t->arena, t->sites, (Site){0});
    t->sites.items[writer] = t->m->at->context->site;
    while (t->origins.count <= value->id)
        VEC_PUSH(t->arena, t->origins, 0);
    if (!t->origins.items[value->id])
        t->origins.items[value->id] = writer;
    return writer;
}

// What the cell holds on every path.
static AlgRef whole_contents(SymbolTrace *t, const SymbolPlace *place, uint64_t bit) {
    SymbolThread *thread = t->thread;
    t->thread = NULL;
    AlgRef old = cells_read(t, place->storage, bit, place->type);
    t->thread = thread;
    return old;
}

// `atomic` is the operation that combines the value with the old one, if any. `here` is optional.
static void store_at(SymbolTrace *t, const SymbolPlace *place, uint64_t bit, AlgRef value,
                     IrOp atomic, AlgRef here) {
    IrOp earlier = cells_at(t, place->storage, bit, place->type)->atomic;
    if (atomic && earlier && earlier != atomic)
        trace_refuse(t, "the order of its atomic operations matters");
    AlgRef old = atomic || here || current_path(t) ? whole_contents(t, place, bit) : NULL;
    if (atomic)
        value = alg_binary(t->algebra, atomic, path_resolve(t, old), value);
    if (!value)
        trace_refuse(t, "an atomic operation is ill-typed");
    if (here)
        value = alg_select(t->algebra, here, value, path_resolve(t, old));
    value = path_update(t, old, value);
    cells_write(t, place->storage, bit,
                (SymbolCell){value, note_writer(t, value), .atomic = (uint8_t)atomic});
}

static void store(SymbolTrace *t, const SymbolPlace *place, Value operand, IrOp atomic) {
    AlgRef value = register_as(t, operand, place->type);
    t->is_inexact |= t->m->at->reduced;
    if (!place->index) {
        store_at(t, place, (uint64_t)place->bit, value, atomic, NULL);
        return;
    }
    for (uint64_t position = count_candidates(t, place); position--;)
        store_at(t, place, position * place->width, value, atomic, is_at(t, place, position));
}

// Threads come in any order, so the old value is unknown, and the operation must commute.
static void update(SymbolTrace *t, const SymbolPlace *place) {
    const Instr *in = t->m->at;
    if (in->op != IR_OP_ADD && in->op != IR_OP_MIN && in->op != IR_OP_MAX &&
        (in->op < IR_OP_BITWISE_AND || in->op > IR_OP_BITWISE_XOR))
        trace_refuse(t, "the order of its atomic operations matters");
    store(t, place, t->m->regs[in->b], in->op);
    t->m->regs[in->result] = (Value){.taint = TAINT_UNDEFINED};
    t->has_floats |= ir_type_is_float(in->type);
    t->is_inexact |= ir_type_is_float(in->type);
}

bool trace_access(SymbolTrace *t, TouchKind kind) {
    const Instr *in = t->m->at;
    Value *value = &t->m->regs[in->result];
    SymbolPlace place;
    if (!aim(t, &place)) {
        // A Select makes the load whether or not it needs the value.
        bool may_be_idle = kind == TOUCH_READ && in->context->guard;
        *value = may_be_idle ? (Value){.taint = TAINT_UNDEFINED} : *value;
        return may_be_idle;
    }
    if (kind == TOUCH_READ)
        *value = register_of(load(t, &place));
    else if (kind == TOUCH_WRITE)
        store(t, &place, *value, IR_OP_UNMODELLED);
    else
        update(t, &place);
    return true;
}
