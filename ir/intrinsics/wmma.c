// CUDA's tensor cores through the wmma interface. A fragment is a warp's array of row-major tiles.
#include "ir/intrinsics/row.h"
#include "ir/walk.h"

#include <string.h>

// Loads, stores and fills begin with these operands.
enum { FRAGMENT, M, N, K, INDEX, MEMORY, STRIDE, LAYOUT, FILLER = MEMORY };

enum { LARGEST_SIDE = 256 };

typedef struct {
    IrRef view, first, rows, columns;
} Tile;

// `shape` is the operands of a load, store or fill.
static Tile tile_of(IrExpansion *x, size_t fragment, size_t index, const IrRef *shape) {
    IrRef pointer = x->args[fragment];
    bool is_fragment = pointer->kind == IR_VAR && ir_scope(pointer) == IR_SCOPE_FRAGMENT;
    const char *scope = is_fragment ? pointer->var.scope : "";
    int64_t rows = shape[strstr(scope, "matrix_b") ? K : M]->int_value;
    int64_t columns = shape[strstr(scope, "matrix_a") ? K : N]->int_value;
    IrType type = x_pointee(x, pointer);
    x->declined |= !is_fragment || ir_type_is_vector(type) || rows < 1 || rows > LARGEST_SIDE ||
                   columns < 1 || columns > LARGEST_SIDE;
    IrRef size = x_int(x, x->declined ? 0 : rows * columns);
    return (Tile){x_view(x, fragment, type),
                  ir_binary(x->arena, IR_OP_MUL, x_index(x, index), size), x_int(x, rows),
                  x_int(x, columns)};
}

static IrRef position(IrExpansion *x, const Tile *tile, IrRef row, IrRef column) {
    return x_add(x, tile->first, x_at(x, row, tile->columns, column));
}

static IrRef element(IrExpansion *x, const Tile *tile, IrRef row, IrRef column, IrType type) {
    return x_convert(x, type, x_load(x, tile->view, position(x, tile, row, column)));
}

// The variant says whether it loads the fragment.
static void copy_tile(IrExpansion *x) {
    Tile tile = tile_of(x, FRAGMENT, INDEX, x->args);
    IrRef memory = x_view(x, MEMORY, tile.view->type), stride = x_index(x, STRIDE);
    bool by_columns = strcmp(x->args[LAYOUT]->string, "col_major") == 0;
    x->declined |= !by_columns && strcmp(x->args[LAYOUT]->string, "row_major") != 0;
    IrRef row = x_for(x, "row", tile.rows), column = x_for(x, "column", tile.columns);
    IrRef inside = position(x, &tile, row, column);
    IrRef outside = by_columns ? x_at(x, column, stride, row) : x_at(x, row, stride, column);
    if (x->row->variant)
        x_store(x, tile.view, inside, x_load(x, memory, outside));
    else
        x_store(x, memory, outside, x_load(x, tile.view, inside));
    x_end(x);
    x_end(x);
}

static void fill_tile(IrExpansion *x) {
    Tile tile = tile_of(x, FRAGMENT, INDEX, x->args);
    IrRef value = x_convert(x, tile.view->type, x_value(x, FILLER));
    x->declined |= ir_type_is_vector(value->type);
    IrRef row = x_for(x, "row", tile.rows), column = x_for(x, "column", tile.columns);
    x_store(x, tile.view, position(x, &tile, row, column), value);
    x_end(x);
    x_end(x);
}

// Notes, for each fragment's storage, the operands of a call that states its shape.
static void note_shapes(IrExpansion *x) {
    IrList calls = ir_collect(x->arena, x->around->function, IR_CALL);
    IR_EACH (call, calls) {
        IrIntrinsic found = ir_intrinsic_of(call);
        const IrRef *args = found.operands.items;
        if (found.row && (found.row->statement == copy_tile || found.row->statement == fill_tile) &&
            ir_takes_count(found.row, found.operands.count) && args[M]->kind == IR_INT_IMM &&
            args[N]->kind == IR_INT_IMM && args[K]->kind == IR_INT_IMM &&
            args[FRAGMENT]->kind == IR_VAR)
            map_put(x->arena, &x->around->notes, x_storage(x, args[FRAGMENT]), args);
    }
}

// An mma states no shape. As in TVM, it has the one that its fragments are loaded, stored or filled
// with. NULL if there is none, or they differ.
static const IrRef *shape_of_operands(IrExpansion *x) {
    if (map_add(x->arena, &x->around->notes, x->row))
        note_shapes(x);
    const IrRef *shape = NULL;
    for (size_t i = 0; i < x->count; i += 2) {
        IrRef storage = x_storage(x, x->args[i]);
        const IrRef *stated = storage ? map_get(&x->around->notes, storage) : NULL;
        for (size_t side = M; shape && stated && side <= K; side++) {
            if (shape[side]->int_value != stated[side]->int_value)
                return NULL;
        }
        shape = stated ? stated : shape;
    }
    return shape;
}

// D = A B + C, each with its index. Products are exact, and are summed in at least 32 bits.
static void multiply_tiles(IrExpansion *x) {
    const IrRef *shape = shape_of_operands(x);
    if (!shape) {
        x->declined = true;
        return;
    }
    Tile d = tile_of(x, 0, 1, shape), a = tile_of(x, 2, 3, shape), b = tile_of(x, 4, 5, shape);
    Tile c = tile_of(x, 6, 7, shape);
    IrType wide = d.view->type.bits == 16 ? IR_FLOAT32 : d.view->type;
    IrRef row = x_for(x, "row", d.rows), column = x_for(x, "column", d.columns);
    IrRef k = ir_var(x->arena, "k", IR_INT64);
    IrRef product = ir_binary(x->arena, IR_OP_MUL, element(x, &a, row, k, wide),
                              element(x, &b, k, column, wide));
    IrRef sum = x_sum(x, element(x, &c, row, column, wide), k, shape[K]->int_value, product);
    x_store(x, d.view, position(x, &d, row, column), x_convert(x, d.view->type, sum));
    x_end(x);
    x_end(x);
}

#define WMMA .traits = COLLECTIVE | STRICT | PUBLISHED
#define TILE POINTER, CONSTANT, CONSTANT, CONSTANT, INTEGER
#define FOUR_TILES POINTER, INTEGER, POINTER, INTEGER, POINTER, INTEGER, POINTER, INTEGER

// clang-format off
static const IrOpInfo rows[] = {
    {"tvm_load_matrix_sync", TAKES(TILE, POINTER, NUMBER, NAME), WMMA, .statement = copy_tile,
     .variant = true},
    {"tvm_store_matrix_sync", TAKES(TILE, POINTER, NUMBER, NAME), WMMA, .statement = copy_tile},
    {"tvm_fill_fragment", TAKES(TILE, NUMBER), WMMA, .statement = fill_tile},
    {"tvm_mma_sync", TAKES(FOUR_TILES), WMMA, .statement = multiply_tiles},
    {"tvm_bmma_sync", TAKES(FOUR_TILES), WMMA},
};
// clang-format on

FAMILY(wmma, rows);
