// The wmma calls. A fragment is a warp's array of row-major tiles, and the warp's first thread does
// the work of all.
#include "analyzer/exec/machine/machine.h"

#include <string.h>

enum { M, N, K, LARGEST_SIDE = 256 };

typedef struct {
    Target place; // of its first element
    int64_t rows, columns, row_stride, column_stride;
} Tile;

static Value argument(Machine *m, size_t index) {
    Value value = m->regs[m->at->arguments[index]];
    observe(m, value.taint, USE_INDEX);
    return value;
}

static Memory *fragment_of(Machine *m, size_t index) {
    Memory *storage = storage_at(m, argument(m, index).scalar);
    if (!storage || storage->scope != IR_SCOPE_FRAGMENT)
        halt(m, EXEC_UNSUPPORTED, "a wmma call is given something other than a fragment");
    return storage;
}

static Tile fragment_tile(Machine *m, size_t pointer, size_t index) {
    const Memory *storage = fragment_of(m, pointer);
    const char *scope = storage->buffer->buffer.data->var.scope;
    int64_t rows = storage->tile[strstr(scope, "matrix_b") ? K : M];
    int64_t columns = storage->tile[strstr(scope, "matrix_a") ? K : N];
    uint64_t first = argument(m, index).scalar.u * (uint64_t)(rows * columns);
    Target place = {argument(m, pointer).scalar, (int64_t)first,
                    lane_type(m->request, storage->type), storage->type};
    return (Tile){place, rows, columns, columns, 1};
}

// Loads, stores and fills begin with the fragment, m, n, k and the index.
static Tile shaped_tile(Machine *m) {
    Memory *storage = fragment_of(m, 0);
    for (size_t i = 0; i < COUNT_OF(storage->tile); i++) {
        storage->tile[i] = argument(m, 1 + i).scalar.i;
        if (storage->tile[i] < 1 || storage->tile[i] > LARGEST_SIDE)
            halt(m, EXEC_UNSUPPORTED, "a wmma call has a shape that no hardware has");
    }
    return fragment_tile(m, 0, 4);
}

static Tile memory_tile(Machine *m, Tile fragment) {
    int64_t stride = argument(m, 6).scalar.i;
    bool column_major = argument(m, 7).scalar.u;
    fragment.place.pointer = argument(m, 5).scalar;
    fragment.place.position = 0;
    fragment.row_stride = column_major ? 1 : stride;
    fragment.column_stride = column_major ? stride : 1;
    return fragment;
}

static Target element(const Tile *tile, int64_t row, int64_t column, TouchKind kind) {
    Target place = tile->place;
    place.position = (int64_t)((uint64_t)place.position + (uint64_t)row * tile->row_stride +
                               (uint64_t)column * tile->column_stride);
    place.kind = kind;
    return place;
}

static Value get(Machine *m, const Tile *tile, int64_t row, int64_t column) {
    Target place = element(tile, row, column, TOUCH_READ);
    return read_place(m, &place);
}

static void set(Machine *m, const Tile *tile, int64_t row, int64_t column, Value value) {
    Target place = element(tile, row, column, TOUCH_WRITE);
    spend(m, 1);
    write_place(m, &place, value);
}

static Value converted(Value value, IrType from, IrType to) {
    ir_scalar_cast(from, to, value.scalar, &value.scalar);
    return value;
}

static Value combined(IrOp op, IrType type, Value a, Value b) {
    Value result = {.taint = taint_merge(a.taint, b.taint)};
    ir_scalar_apply(op, type, (IrScalar[]){a.scalar, b.scalar}, &result.scalar);
    return result;
}

// An mma states no shape, so it takes that of an operand that was loaded or filled.
static void agree_on_shape(Machine *m) {
    const Memory *shaped = NULL;
    for (size_t i = 0; i < 8; i += 2)
        shaped = fragment_of(m, i)->tile[M] ? fragment_of(m, i) : shaped;
    if (!shaped)
        halt(m, EXEC_UNSUPPORTED, "an mma has no operand that was loaded or filled");
    for (size_t i = 0; i < 8; i += 2)
        memmove(fragment_of(m, i)->tile, shaped->tile, sizeof shaped->tile);
}

// Products are exact and are summed in at least 32 bits.
static void multiply_tiles(Machine *m) {
    agree_on_shape(m);
    Tile d = fragment_tile(m, 0, 1), a = fragment_tile(m, 2, 3), b = fragment_tile(m, 4, 5);
    Tile c = fragment_tile(m, 6, 7);
    IrType wide = d.place.type.bits == 16 ? IR_FLOAT32 : d.place.type;
    for (int64_t at = 0; at < d.rows * d.columns; at++) {
        int64_t row = at / d.columns, column = at % d.columns;
        Value sum = converted(get(m, &c, row, column), c.place.type, wide);
        for (int64_t k = 0; k < a.columns; k++) {
            Value left = converted(get(m, &a, row, k), a.place.type, wide);
            Value right = converted(get(m, &b, k, column), b.place.type, wide);
            sum = combined(IR_OP_ADD, wide, sum, combined(IR_OP_MUL, wide, left, right));
        }
        spend(m, (uint64_t)a.columns);
        sum = converted(after_rounding(m, wide, sum), wide, d.place.type);
        set(m, &d, row, column, after_rounding(m, d.place.type, sum));
    }
}

static void fill_tile(Machine *m) {
    Tile tile = shaped_tile(m);
    Value value = converted(m->regs[m->at->arguments[5]], m->at->type, tile.place.type);
    for (int64_t at = 0; at < tile.rows * tile.columns; at++)
        set(m, &tile, 0, at, value);
}

static void copy_tile(Machine *m, bool loads) {
    Tile fragment = shaped_tile(m), memory = memory_tile(m, fragment);
    for (int64_t row = 0; row < fragment.rows; row++) {
        for (int64_t column = 0; column < fragment.columns; column++)
            set(m, loads ? &fragment : &memory, row, column,
                get(m, loads ? &memory : &fragment, row, column));
    }
}

void run_matrix(Machine *m) {
    if (m->launch && m->launch->thread % m->launch->warp)
        return;
    // The other threads of the warp might race with it.
    m->result.races_inconclusive |= m->launch && m->launch->warp > 1;
    if (m->at->op == IR_OP_MMA_SYNC)
        multiply_tiles(m);
    else if (m->at->op == IR_OP_FILL_FRAGMENT)
        fill_tile(m);
    else
        copy_tile(m, m->at->op == IR_OP_LOAD_MATRIX_SYNC);
}
