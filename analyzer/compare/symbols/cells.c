// Memory that holds symbols. A value may be read back in another type, whole or in parts.
#include "analyzer/compare/symbols/trace.h"

#include <string.h>

enum { NO_GRANULES_YET = 7 };

SymbolStorage *storage_open(SymbolTrace *t, size_t number, uint64_t bits, uint64_t born) {
    while (t->storages.count <= number)
        VEC_PUSH(t->arena, t->storages, (SymbolStorage){.born = UINT64_MAX});
    SymbolStorage *storage = &t->storages.items[number];
    if (storage->born != born)
        *storage = (SymbolStorage){storage->cells, storage->capacity, bits, born, NO_GRANULES_YET};
    return storage;
}

static void refine(SymbolTrace *t, SymbolStorage *storage, unsigned shift) {
    size_t count = storage->bits >> shift;
    unsigned finer = storage->shift - shift;
    const SymbolCell *old = storage->cells;
    size_t old_count = storage->shift == NO_GRANULES_YET ? 0 : storage->bits >> storage->shift;
    if (count > storage->capacity) {
        storage->cells = trace_hold(t, count, sizeof(SymbolCell));
        storage->capacity = count;
    }
    if (t->m)
        spend(t->m, count / 64);
    for (size_t i = count; i--;) {
        SymbolCell cell = i >> finer < old_count ? old[i >> finer] : (SymbolCell){0};
        cell.offset = (uint8_t)(cell.offset + ((i & ((1U << finer) - 1)) << shift));
        storage->cells[i] = cell;
    }
    storage->shift = shift;
}

SymbolCell *cells_at(SymbolTrace *t, SymbolStorage *storage, uint64_t bit, IrType type) {
    unsigned alignment = (unsigned)__builtin_ctzll(bit | ir_type_storage_bits(type));
    if (alignment < storage->shift)
        refine(t, storage, alignment);
    return &storage->cells[bit >> storage->shift];
}

// A bool takes a byte.
static IrType stored_type(IrType type) {
    return ir_type_storage_bits(type) == type.bits ? type : IR_TYPE(IR_UINT, 8);
}

// The first of the granules that don't go on where the one before ends.
static size_t run_length(const SymbolCell *cells, size_t count, unsigned shift) {
    size_t length = 1;
    while (length < count && cells[length].value == cells->value &&
           (!cells->value || cells[length].offset == cells->offset + (length << shift)))
        length++;
    return length;
}

static AlgRef piece_of(SymbolTrace *t, const SymbolCell *cell, IrType type) {
    if (!cell->value)
        return fresh_symbol(t, type);
    AlgRef value = path_resolve(t, cell->value);
    return ir_type_equal(value->type, type) ? value
                                            : alg_slice(t->algebra, type, value, cell->offset);
}

AlgRef cells_read(SymbolTrace *t, SymbolStorage *storage, uint64_t bit, IrType type) {
    const SymbolCell *cells = cells_at(t, storage, bit, type);
    IrType stored = stored_type(type);
    size_t count = stored.bits >> storage->shift;
    if (run_length(cells, count, storage->shift) == count)
        return alg_cast(t->algebra, type, piece_of(t, cells, stored));
    AlgRef joined = NULL;
    for (size_t i = 0, length; i < count; i += length) {
        length = run_length(cells + i, count - i, storage->shift);
        AlgRef piece =
            piece_of(t, cells + i, IR_TYPE(IR_UINT, (uint16_t)(length << storage->shift)));
        piece = alg_placed(t->algebra, stored.bits, piece, (unsigned)i << storage->shift);
        joined = joined ? alg_binary(t->algebra, IR_OP_BITWISE_OR, joined, piece) : piece;
    }
    return alg_cast(t->algebra, type, alg_slice(t->algebra, stored, joined, 0));
}

void cells_write(SymbolTrace *t, SymbolStorage *storage, uint64_t bit, SymbolCell whole) {
    IrType stored = stored_type(whole.value->type);
    SymbolCell *cells = cells_at(t, storage, bit, stored);
    whole.value = alg_cast(t->algebra, stored, whole.value);
    for (unsigned offset = 0; offset < stored.bits; offset += 1U << storage->shift) {
        whole.offset = (uint8_t)offset;
        *cells++ = whole;
    }
    storage->input = NULL;
}
