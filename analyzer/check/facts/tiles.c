// What the wmma calls and asynchronous copies read and write. A fragment is an array of tiles.
#include "analyzer/check/facts/walk.h"

#include <string.h>

enum { BYTE = 8, LARGEST_SIDE = 256 };

typedef struct {
    Pointer pointer;
    IrType type;
    int64_t rows, columns;
} Fragment;

static bool has_scope(const Storage *storage, const char *part) {
    const char *scope = storage->pointer->kind == IR_VAR ? storage->pointer->var.scope : NULL;
    return scope && strstr(scope, part);
}

static Term counter_to(Walk *w, const char *name, Wide count) {
    return term_counter(w->terms, name, term_constant(w->terms, count));
}

static void touch_scalars(Walk *w, Access access, Pointer start, Term position) {
    access.storage = start.storage;
    access.address = term_combine(w->terms, start.offset, 1, position, access.width);
    access.lane = w->terms->zero;
    touch(w, access);
    if (access.writes)
        note_store(w, &access, IR_VOID_TYPE);
}

static bool is_fragment(Pointer pointer) {
    return pointer.storage->scope == IR_SCOPE_FRAGMENT && pointer.storage->view;
}

static void touch_fragment(Walk *w, IrRef call, Pointer fragment, IrRef index, bool writes) {
    Term tile = fragment.storage->tile;
    Term position = term_add(w->terms, term_mul(w->terms, steering_value(w, index), tile),
                             counter_to(w, "element", tile->constant));
    Access access = {site_of(w, call), call, .writes = writes, .collective = true,
                     .width = ir_type_storage_bits(fragment.storage->view->buffer->type)};
    touch_scalars(w, access, fragment, position);
}

// Loads, stores and fills begin with the fragment, m, n and k.
static bool read_fragment(Walk *w, const IrRef *args, Fragment *fragment) {
    int64_t sides[3] = {0};
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        if (!ir_as_int(args[1 + i], &sides[i]) || sides[i] < 1 || sides[i] > LARGEST_SIDE)
            return false;
    }
    Pointer pointer = pointer_of(w, args[0]);
    if (!is_fragment(pointer))
        return false;
    *fragment = (Fragment){pointer, pointer.storage->view->buffer->type,
                           sides[has_scope(pointer.storage, "matrix_b") ? 2 : 0],
                           sides[has_scope(pointer.storage, "matrix_a") ? 2 : 1]};
    pointer.storage->tile = term_constant(w->terms, (Wide)fragment->rows * fragment->columns);
    return true;
}

// (fragment, m, n, k, index, pointer, stride, layout)
static bool walk_matrix_copy(Walk *w, IrRef call, bool loads) {
    const IrRef *args = call->call.args.items;
    Fragment fragment;
    if (args[7]->kind != IR_STRING || !read_fragment(w, args, &fragment))
        return false;
    Scope scope = scope_open(w);
    Pointer memory = pointer_of(w, args[5]);
    Term stride = steering_value(w, args[6]);
    Term row = counter_to(w, "row", fragment.rows),
         column = counter_to(w, "column", fragment.columns);
    bool by_columns = strcmp(args[7]->string, "col_major") == 0;
    Term position = term_add(w->terms, term_mul(w->terms, by_columns ? column : row, stride),
                             by_columns ? row : column);
    if (!loads)
        touch_fragment(w, call, fragment.pointer, args[4], false);
    touch_scalars(w,
                  (Access){site_of(w, call), call, .width = ir_type_storage_bits(fragment.type),
                           .writes = !loads, .collective = true},
                  memory, position);
    if (loads)
        touch_fragment(w, call, fragment.pointer, args[4], true);
    scope_close(w, &scope);
    return true;
}

static bool walk_fill(Walk *w, IrRef call) {
    const IrRef *args = call->call.args.items;
    Fragment fragment;
    if (!read_fragment(w, args, &fragment))
        return false;
    value_of(w, args[5]);
    touch_fragment(w, call, fragment.pointer, args[4], true);
    return true;
}

// (d, index, a, index, b, index, c, index); only a load or a fill tells the size of a tile.
static bool walk_mma(Walk *w, IrRef call) {
    const IrRef *args = call->call.args.items;
    Pointer operands[4];
    for (size_t i = 0; i < COUNT_OF(operands); i++) {
        operands[i] = pointer_of(w, args[2 * i]);
        if (!is_fragment(operands[i]))
            return false;
    }
    if (!operands[0].storage->tile)
        operands[0].storage->tile = operands[3].storage->tile;
    if (!operands[1].storage->tile || !operands[2].storage->tile || !operands[3].storage->tile) {
        doubt(w, call, ACT_LOAD, "no load or fill comes before this operand");
        return false;
    }
    for (size_t i = COUNT_OF(operands); i-- > 0;)
        touch_fragment(w, call, operands[i], args[2 * i + 1], i == 0);
    return true;
}

static IrType pointee_of(IrRef pointer) {
    if (ir_is_call(pointer, IR_OP_ACCESS_PTR) && pointer->call.args.count)
        return pointer->call.args.items[0]->type;
    if (ir_is_call(pointer, IR_OP_ADDRESS_OF) && pointer->call.args.count)
        return ir_type_element(pointer->call.args.items[0]->type);
    return pointer->kind == IR_VAR ? pointer->var.pointee : IR_VOID_TYPE;
}

static void copy_bytes(Walk *w, IrRef call, const IrRef *side, int64_t bytes, bool writes) {
    IrType type = pointee_of(side[0]);
    Pointer start = pointer_of(w, side[0]);
    start.offset =
        term_combine(w->terms, start.offset, 1, steering_value(w, side[1]), stored_bits(type));
    unsigned width = ir_type_storage_bits(type);
    if (!width || bytes * BYTE % width)
        width = BYTE;
    touch_scalars(w, (Access){site_of(w, call), call, .width = width, .writes = writes}, start,
                  counter_to(w, "element", (Wide)bytes * BYTE / width));
}

void assume_copies_land(Walk *w) {
    facts_assume(w->facts, &w->place,
                 "each asynchronous copy is awaited before the barrier that guards its use");
}

// (destination, offset, source, offset, bytes[, predicate]); a false predicate writes zeros.
static bool walk_async_copy(Walk *w, IrRef call) {
    IrList args = call->call.args;
    int64_t bytes = 0;
    if (!ir_as_int(args.items[4], &bytes) || bytes < 1 || bytes > LARGEST_SIDE ||
        !stored_bits(pointee_of(args.items[0])) || !stored_bits(pointee_of(args.items[2])))
        return false;
    Scope scope = scope_open(w);
    if (args.count > 5)
        guard(w, term_truth(w->terms, steering_value(w, args.items[5])));
    copy_bytes(w, call, args.items + 2, bytes, false);
    scope_close(w, &scope);
    copy_bytes(w, call, args.items, bytes, true);
    assume_copies_land(w);
    return true;
}

bool walk_tile_call(Walk *w, IrRef call) {
    switch (call->call.op) {
    case IR_OP_LOAD_MATRIX_SYNC: return walk_matrix_copy(w, call, true);
    case IR_OP_STORE_MATRIX_SYNC: return walk_matrix_copy(w, call, false);
    case IR_OP_FILL_FRAGMENT: return walk_fill(w, call);
    case IR_OP_MMA_SYNC: return walk_mma(w, call);
    case IR_OP_PTX_CP_ASYNC: return walk_async_copy(w, call);
    default: return false;
    }
}
