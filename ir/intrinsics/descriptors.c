#include "ir/intrinsics/descriptors.h"

#include "ir/intrinsics/origins.h"

// The forms of the calls that encode one.
enum { AS_TVM, AS_TILELANG_WGMMA, AS_TILELANG_TCGEN };
enum { FIELD = 1 << 14 }; // each of the three numbers has 14 bits

#define BITS_TYPE IR_TYPE(IR_UINT, 64)

// Leaves the view and the start open. The swizzle is 0 if the call is not modelled.
static SharedMatrix encoded_layout(IrExpansion *x) {
    static const int64_t swizzles[][8] = {[AS_TVM] = {1, 2, 4, 8},
                                          [AS_TILELANG_WGMMA] = {1, 8, 4, 2},
                                          [AS_TILELANG_TCGEN] = {1, 0, 8, 0, 4, 0, 2}};
    int form = x->row->variant - WRITES_MATRIX;
    int64_t values[5] = {0};
    if (!ir_takes_count(x->row, x->count))
        return (SharedMatrix){0};
    for (size_t i = 2; i < x->count; i++) {
        if (!x_is_constant(x, x->args[i], &values[i - 2]) || (uint64_t)values[i - 2] >= FIELD)
            return (SharedMatrix){0};
    }
    const int64_t *offsets = values + (form == AS_TILELANG_WGMMA);
    int64_t mode = values[form == AS_TVM ? 2 : form == AS_TILELANG_WGMMA ? 0 : 4];
    bool is_plain = mode < 8 && (form != AS_TILELANG_TCGEN || (!values[2] && !values[3]));
    return (SharedMatrix){.leading = offsets[0], offsets[1], is_plain ? swizzles[form][mode] : 0};
}

// The cell that the first operand names, as a place that is only written.
static IrRef destination(IrExpansion *x) {
    IrRef cell = x_named_cell(x, x_take(x, 0));
    x->declined |= !cell || !ir_type_equal(cell->type, BITS_TYPE);
    return x->declined ? NULL : cell;
}

// Only the start is ever read back, so the bits hold no more.
static void encode(IrExpansion *x) {
    IrRef cell = destination(x);
    x_expect_pointer(x, 1, IR_SCOPE_SHARED);
    x->declined |= !encoded_layout(x).swizzle;
    if (!cell || x->declined)
        return;
    IrRef start = x_over(x, x_shared_offset(x, x_take(x, 1)), CHUNK_BYTES);
    x_do(x, ir_store(x->arena, cell->access.buffer, cell->access.indices,
                     x_convert(x, BITS_TYPE, start)));
}

// TileLang's (cell, bytes)
static void move_start(IrExpansion *x) {
    IrRef cell = destination(x);
    if (!cell)
        return;
    IrRef start = x_add(x, x_convert(x, IR_INT64, cell), x_over(x, x_index(x, 1), CHUNK_BYTES));
    x_do(x, ir_store(x->arena, cell->access.buffer, cell->access.indices,
                     x_convert(x, BITS_TYPE, x_modulo(x, start, FIELD))));
}

static IrRef low_bits(IrExpansion *x, IrRef bits) {
    IrRef base, offset;
    if (!split_offset(bits, &base, &offset))
        return x_convert(x, IR_INT64, bits);
    // Only its low bits count, so it need not wrap first.
    while (offset && offset->kind == IR_CAST && offset->type.bits >= 32 &&
           ir_type_is_integer(offset->operand->type))
        offset = offset->operand;
    return offset ? x_add(x, low_bits(x, base), x_convert(x, IR_INT64, offset)) : low_bits(x, base);
}

// The layout and the storage on which all the calls that may have encoded it agree.
static IrRef agreed_storage(IrExpansion *x, IrRef bits, SharedMatrix *layout) {
    IrList origins = x_origins(x, bits);
    IrRef storage = NULL;
    IR_EACH (origin, origins) {
        IrExpansion encoder = x_looking_at(x, origin);
        SharedMatrix own =
            cell_writer(origin) == WRITES_MATRIX ? encoded_layout(&encoder) : (SharedMatrix){0};
        if (!own.swizzle)
            return NULL;
        x_expect_pointer(&encoder, 1, IR_SCOPE_SHARED);
        IrRef its = encoder.declined ? NULL : x_storage(x, encoder.args[1]);
        if (!its || (storage && (its != storage || own.leading != layout->leading ||
                                 own.stride != layout->stride || own.swizzle != layout->swizzle)))
            return NULL;
        storage = its;
        *layout = own;
    }
    return storage;
}

SharedMatrix x_shared_matrix(IrExpansion *x, size_t operand, IrRef offset, IrType type,
                             bool is_transposed) {
    IrRef bits = x_take(x, operand);
    bits = ir_is_opaque(bits) ? x_named_cell(x, bits) : bits;
    SharedMatrix matrix = {0};
    IrRef storage = bits ? agreed_storage(x, bits, &matrix) : NULL;
    x->declined |= !storage || (is_transposed && type.bits > 16);
    if (!storage || x->declined)
        return (SharedMatrix){0};
    IrRef start = offset ? x_add(x, low_bits(x, bits), offset) : low_bits(x, bits);
    matrix.start = x_bind(x, "start", x_modulo(x, start, FIELD));
    matrix.view = x_view_of(x, storage, type);
    matrix.is_transposed = is_transposed;
    return matrix;
}

// The canonical layouts of the PTX manual, in chunks from the start and before the swizzle.
static IrRef chunk_of(IrExpansion *x, const SharedMatrix *matrix, IrRef line, IrRef k) {
    int64_t each = CHUNK_BYTES * 8 / matrix->view->type.bits, row = matrix->swizzle;
    IrRef across = matrix->is_transposed ? k : line;
    IrRef along = x_over(x, matrix->is_transposed ? line : k, each);
    bool swaps = matrix->is_transposed && row == 1;
    IrRef rows = x_add(
        x, x_digit(x, across, 1, SWIZZLE_ROWS, row),
        x_times(x, x_over(x, across, SWIZZLE_ROWS), swaps ? matrix->leading : matrix->stride));
    if (!matrix->is_transposed && row > 1)
        return x_add(x, rows, along);
    return X_SUM(x, rows, x_modulo(x, along, row),
                 x_times(x, x_over(x, along, row), swaps ? matrix->stride : matrix->leading));
}

IrRef x_matrix_element(IrExpansion *x, const SharedMatrix *matrix, IrRef line, IrRef k) {
    int64_t each = CHUNK_BYTES * 8 / matrix->view->type.bits, row = matrix->swizzle;
    int64_t period = row * SWIZZLE_ROWS;
    IrRef chunk = chunk_of(x, matrix, line, k);
    if (row == 1) {
        chunk = x_add(x, matrix->start, chunk);
    } else {
        IrRef near = x_bind(x, "chunk", x_add(x, x_modulo(x, matrix->start, period), chunk));
        chunk = X_SUM(x, x_times(x, x_over(x, matrix->start, period), period),
                      x_times(x, x_over(x, near, row), row),
                      x_swizzled(x, x_modulo(x, near, row), near, row));
    }
    IrRef within = x_modulo(x, matrix->is_transposed ? line : k, each);
    return x_load(x, matrix->view, x_add(x, x_times(x, chunk, each), within));
}

bool is_tensor_product(const TensorProduct *product) {
    IrType a = product->a, b = product->b, d = product->d;
    if (ir_type_is_integer(a))
        return a.bits == 8 && b.bits == 8 && ir_type_is_integer(b) && ir_type_equal(d, IR_INT32) &&
               !product->negates;
    return a.bits >= 8 && a.bits <= 32 && a.bits == b.bits && ir_type_is_float(b) &&
           !product->saturates && d.code == IR_FLOAT &&
           (d.bits == 32 || (d.bits == 16 && a.bits < 32));
}

IrType summed_type(const TensorProduct *product) {
    return ir_type_is_integer(product->d) ? IR_INT64 : IR_FLOAT32;
}

IrRef x_line_product(IrExpansion *x, const TensorProduct *product, IrRef held, IrElements a,
                     IrElements b) {
    IrType type = summed_type(product);
    IrRef k = ir_var(x->arena, "k", IR_INT64), zero = ir_constant(x->arena, type, 0);
    IrRef term = ir_binary(x->arena, IR_OP_MUL, x_load(x, a.view, x_add(x, a.first, k)),
                           x_load(x, b.view, x_add(x, b.first, k)));
    if (product->negates)
        term = ir_binary(x->arena, IR_OP_SUB, zero, term);
    IrRef sum =
        x_sum(x, held ? x_convert(x, type, held) : zero, k, LINE_BITS / product->a.bits, term);
    return x_convert(x, product->d, product->saturates ? x_saturated(x, sum) : sum);
}

#define ENCODES(form) .statement = encode, .variant = WRITES_MATRIX + (form)

// clang-format off
static const IrOpInfo rows[] = {
    // (cell, address, leading offset, stride offset, swizzle)
    {"ptx.wgmma_encode_matrix_descriptor",
     {"cuda.wgmma_encode_matrix_descriptor", "ptx.tcgen05_encode_matrix_descriptor",
      "cuda.tcgen05_encode_matrix_descriptor"},
     TAKES(POINTER, ANY, INTEGER, INTEGER, INTEGER), ENCODES(AS_TVM)},
    // (cell, address, swizzle, leading offset, stride offset)
    {"tl.initialize_wgmma_descriptor", TAKES(ELEMENT, POINTER, INTEGER, INTEGER, INTEGER),
     ENCODES(AS_TILELANG_WGMMA)},
    // (cell, address, leading offset, stride offset, base offset, is absolute, swizzle)
    {"tl.initialize_tcgen05_descriptor",
     TAKES(ELEMENT, POINTER, INTEGER, INTEGER, INTEGER, INTEGER, INTEGER),
     ENCODES(AS_TILELANG_TCGEN)},
    {"tl.increase_descriptor_offset", TAKES(ELEMENT, INTEGER), .statement = move_start,
     .variant = WRITES_OFFSET},
};
// clang-format on

FAMILY(descriptors, rows);
