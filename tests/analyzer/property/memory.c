// The brute force's memory: bytes that know whether, and by whom, they were written.
#include "tests/analyzer/property/machine.h"

enum { MODEST = 150 };

static int64_t extent_at(const Machine *m, Extent extent) {
    return (int64_t)extent.per_n * m->size + extent.fixed;
}

static int64_t bytes_of(const Machine *m, const Buffer *buffer) {
    return extent_at(m, buffer->shape[0]) *
           (buffer->rank > 1 ? extent_at(m, buffer->shape[1]) : 1) * type_bytes(buffer->type);
}

static Storage *storage_of(Machine *m, const Lane *lane, int number) {
    const Buffer *buffer = &m->kernel->buffers[number];
    Storage **slot = &m->storages[number][buffer->scope == LOCAL ? lane->thread : 0];
    if (!*slot) {
        *slot = ARENA_NEW(m->arena, Storage);
        **slot = (Storage){buffer->scope, .size = bytes_of(m, buffer), .number = number};
    }
    return *slot;
}

uint8_t oracle_input(int inputs, int buffer, int64_t at) {
    static const struct { int lo, count; } ranges[INPUT_SETS] = {{0}, {-1, 8}, {0, 3}, {0, 1}};
    uint64_t bits = digest(digest((uint64_t)buffer, (uint64_t)at / 4), (uint64_t)inputs);
    if (inputs)
        bits = bits % (uint64_t)ranges[inputs].count + (uint64_t)ranges[inputs].lo;
    return (uint8_t)(bits >> at % 4 * 8);
}

uint64_t oracle_change(int buffer, int64_t at, uint64_t from, uint64_t to) {
    uint64_t place = digest((uint64_t)buffer, (uint64_t)at);
    return digest(place, to) - digest(place, from);
}

// Made on first use, because most of a buffer is never touched.
static Byte *byte_at(Machine *m, Storage *storage, int64_t at) {
    const void *key = (const void *)(uintptr_t)(at + 1); // NOLINT(performance-no-int-to-ptr)
    Byte *byte = map_get(&storage->bytes, key);
    if (!byte) {
        byte = ARENA_NEW(m->arena, Byte);
        *byte = storage->scope == PARAMETER ? (Byte){oracle_input(m->inputs, storage->number, at)}
                                            : (Byte){m->filler, UNWRITTEN};
        map_put(m->arena, &storage->bytes, key, byte);
    }
    return byte;
}

static void widen(Span *span, int64_t index) {
    if (index < span->lo && index >= -MODEST)
        span->lo = index;
    if (index > span->hi && index <= MODEST)
        span->hi = index;
}

static void note_outside(Machine *m, const Lane *lane, const Buffer *buffer) {
    note_fault(m, lane, buffer->scope == DOMAIN ? RULE_BLOCK_DOMAIN : RULE_OUT_OF_BOUNDS, CERTAIN);
    m->lost |= buffer->scope == DOMAIN;
    m->disturbed = true;
    m->run.excused |= RACE_RULES | RULE_BIT(RULE_UNINITIALIZED_READ);
}

Address locate(Machine *m, const Lane *lane, const Expr *cell, int shift) {
    const Buffer *buffer = &m->kernel->buffers[cell->value];
    Address address = {0};
    bool inside = true;
    for (int i = 0; i < buffer->rank; i++) {
        int64_t index =
            evaluate_steering(m, lane, cell->args[i]).number + (i == buffer->rank - 1 ? shift : 0);
        int64_t extent = extent_at(m, buffer->shape[i]);
        m->lost |= index != (int32_t)index;
        widen(&m->run.spans[cell->value][i], index);
        inside &= index >= 0 && index < extent;
        address.indices[i] = index;
        address.start = address.start * extent + index;
    }
    int owner = buffer->scope == VIEW ? buffer->base : (int)cell->value;
    Storage *storage = storage_of(m, lane, owner);
    address.start = (address.start + buffer->offset) * type_bytes(buffer->type);
    int64_t end = address.start + type_bytes(buffer->type);
    if (buffer->scope == VIEW && end > 0)
        widen(&m->run.spans[owner][0], (end - 1) / type_bytes(I32));
    if (inside && end <= storage->size)
        address.storage = storage;
    else
        note_outside(m, lane, buffer);
    return address;
}

static bool region_holds(Machine *m, const Lane *lane, Region region, const Expr *cell,
                         const Address *address) {
    bool holds = region.cell->value == cell->value;
    for (int i = 0; holds && i < 2 && cell->args[i]; i++) {
        int64_t gap = address->indices[i] - evaluate_steering(m, lane, region.cell->args[i]).number;
        holds = cell->args[i + 1] ? gap == 0
                                  : gap >= region.shift && gap < region.shift + region.length;
    }
    return holds;
}

static void check_declared(Machine *m, const Lane *lane, const Expr *cell, const Address *address,
                           bool writes) {
    if (m->block && !region_holds(m, lane, m->block->writes, cell, address) &&
        (writes || !region_holds(m, lane, m->block->reads, cell, address)))
        note_fault(m, lane, RULE_BLOCK_REGION, CERTAIN);
}

// The same in whichever order the iterations run.
static uint64_t name_of(const Machine *m, const Lane *lane, const Address *address) {
    uint64_t name = digest(m->stmt->line, (uint64_t)address->start);
    for (Variable variable = BX; variable <= L; variable++)
        name = digest(name, (uint64_t)lane->variables[variable].number);
    return name;
}

Value load(Machine *m, const Lane *lane, const Expr *cell, int shift) {
    Address address = locate(m, lane, cell, shift);
    check_declared(m, lane, cell, &address, false);
    if (!address.storage)
        return (Value){0, UNDEFINED};
    Access access = {.start = address.start, .bytes = type_bytes(cell->type)};
    Value value = {0, LOADED};
    uint64_t bits = 0, name = name_of(m, lane, &address);
    for (int64_t i = access.bytes; i-- > 0;) {
        const Byte *byte = byte_at(m, address.storage, address.start + i);
        bits = bits << 8 | byte->bits;
        value.taints |= byte->taints;
        access.source = byte->writer;
        m->flow += digest(name, byte->writer);
    }
    access.number = value.number = wrapped(cell->type, bits);
    note_access(m, lane, address.storage, access);
    return value;
}

void store(Machine *m, const Lane *lane, const Expr *cell, Address address, Value value) {
    check_declared(m, lane, cell, &address, true);
    if (!address.storage)
        return;
    bool is_output = address.storage->scope == PARAMETER;
    m->run.garbled |= value.taints & (UNDEFINED | UNWRITTEN);
    if (is_output && (value.taints & UNWRITTEN))
        note_fault(m, lane, RULE_UNINITIALIZED_READ, m->disturbed ? ARGUABLE : CERTAIN);
    if (value.taints & (UNDEFINED | UNWRITTEN))
        m->run.excused |= RACE_RULES;
    Access access = {true,          false,
                     address.start, type_bytes(cell->type),
                     value.number,  name_of(m, lane, &address)};
    for (int64_t i = 0; i < access.bytes; i++) {
        Byte *byte = byte_at(m, address.storage, address.start + i);
        Byte next = {(uint8_t)((uint64_t)value.number >> 8 * i), (uint8_t)value.taints,
                     access.name};
        int buffer = address.storage->number;
        access.changes |= next.bits != byte->bits;
        m->writers += oracle_change(buffer, address.start + i, byte->writer, next.writer);
        m->run.outputs +=
            is_output ? oracle_change(buffer, address.start + i, byte->bits, next.bits) : 0;
        *byte = next;
    }
    note_access(m, lane, address.storage, access);
}
