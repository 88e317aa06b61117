// What one thread has Blackwell's tensor cores do: multiply or copy into tensor memory, and arrive
// at an mbarrier when that is done. Pairs of blocks and sparse matrices are not modelled.
#include "ir/intrinsics/descriptors.h"
#include "ir/intrinsics/formulas.h"
#include "ir/intrinsics/tensor_memory.h"

enum { A_IN_SHARED, A_IN_TENSOR_MEMORY };
enum { OUTPUT_MASKS = 4, MOST_COLUMNS = 256 };

// Where the fields of an instruction descriptor start.
enum {
    SPARSE_BIT = 2,
    SATURATES_BIT = 3,
    D_FORMAT_BIT = 4,
    A_FORMAT_BIT = 7,
    B_FORMAT_BIT = 10,
    NEGATES_BIT = 13,    // for A, and the next for B
    TRANSPOSES_BIT = 15, // likewise
    N_BIT = 17,
    M_BIT = 24,
    // A scaled product has these, and its D is of float32.
    B_BYTE_BIT = 4,
    SCALE_FORMAT_BIT = 23,
    A_BYTE_BIT = 29,
};

// The types that a descriptor's formats stand for. Those of A and B depend on the instruction's
// kind.
static const IrType sums[4] = {
    {IR_FLOAT, false, 16, 1}, {IR_FLOAT, false, 32, 1}, {IR_INT, false, 32, 1}};
enum { KIND_F16, KIND_TF32, KIND_F8, KIND_I8, KIND_COUNT };
static const IrType factors[KIND_COUNT][8] = {
    [KIND_F16] = {{IR_FLOAT, false, 16, 1}, {IR_BFLOAT, false, 16, 1}},
    [KIND_TF32] = {[2] = {IR_FLOAT, false, 32, 1}},
    [KIND_F8] = {{IR_FLOAT8_E4M3FN, false, 8, 1}, {IR_FLOAT8_E5M2, false, 8, 1}},
    [KIND_I8] = {{IR_UINT, false, 8, 1}, {IR_INT, false, 8, 1}},
};

// The position of the type that an operand names, among `count`.
static int64_t position_of(IrExpansion *x, size_t operand, const IrType *types, size_t count) {
    IrType type = x_named_type(x, operand);
    for (size_t i = 0; type.bits && i < count; i++) {
        if (ir_type_equal(types[i], type))
            return (int64_t)i;
    }
    return -1;
}

// 8 times its kind, plus its format.
static int64_t factor_code(IrExpansion *x, size_t operand) {
    for (int64_t kind = 0; kind < KIND_COUNT; kind++) {
        int64_t format = position_of(x, operand, factors[kind], COUNT_OF(factors[kind]));
        if (format >= 0)
            return kind * 8 + format;
    }
    x->declined = true;
    return 0;
}

// (cell, the types of D, A and B, M, N, K, transposes A and B, CTA group, negates A and B,
// saturates, is sparse)
static int64_t instruction_bits(IrExpansion *x) {
    static const int flags[][2] = {{7, TRANSPOSES_BIT}, {8, TRANSPOSES_BIT + 1},
                                   {10, NEGATES_BIT},   {11, NEGATES_BIT + 1},
                                   {12, SATURATES_BIT}, {13, SPARSE_BIT}};
    int64_t d = position_of(x, 1, sums, COUNT_OF(sums));
    uint64_t m = (uint64_t)x_immediate(x, 4), n = (uint64_t)x_immediate(x, 5);
    x->declined |= d < 0 || m > MOST_COLUMNS || n > MOST_COLUMNS;
    if (x->declined)
        return 0;
    int64_t bits = d << D_FORMAT_BIT | factor_code(x, 2) % 8 << A_FORMAT_BIT |
                   factor_code(x, 3) % 8 << B_FORMAT_BIT |
                   (int64_t)(n / 8 << N_BIT | m / 16 << M_BIT);
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        bits |= (int64_t)(x_immediate(x, (size_t)flags[i][0]) != 0) << flags[i][1];
    return bits;
}

static void encode_instruction(IrExpansion *x) {
    IrRef cell = x_named_cell(x, x_take(x, 0)), bits = ir_int(x->arena, WORD, instruction_bits(x));
    x->declined |= !cell || !ir_type_equal(cell->type, WORD);
    if (cell && !x->declined)
        x_do(x, ir_store(x->arena, cell->access.buffer, cell->access.indices, bits));
}

// Its bits are not computed, so an instruction that takes it is not modelled.
static void encode_scaled_instruction(IrExpansion *x) {
    IrRef cell = x_named_cell(x, x_take(x, 0));
    x->declined |= !cell || !ir_type_equal(cell->type, WORD);
    if (cell && !x->declined)
        x_do(x, ir_store(x->arena, cell->access.buffer, cell->access.indices,
                         x_formula(x, "?", WORD, (IrList){0})));
}

static int64_t stated_instruction(IrExpansion *x, size_t operand) {
    IrRef source = x_source_of(x, ir_as_written(x->args[operand]));
    int64_t bits = 0;
    if (cell_writer(source) != WRITES_INSTRUCTION) {
        x->declined |= !x_is_constant(x, source, &bits);
        return bits;
    }
    IrExpansion encoder = x_looking_at(x, source);
    bits = instruction_bits(&encoder);
    x->declined |= encoder.declined;
    return bits;
}

// One byte of each word from an address on. A column has the factors of 32 lines, and each quarter
// of the lanes has a copy for its own rows of D.
typedef struct {
    TensorAddress at;
    IrRef shift;
} ScaleFactors;

typedef struct {
    TensorProduct product;
    int64_t m, n, k;
    bool transposes[2];
    SharedMatrix a, b;
    TensorAddress own_a, d; // `own_a` has no memory if A is in shared memory
    IrRef keeps;
    ScaleFactors scales[2]; // of A and B; without memory if there are none
} TensorMma;

// `masks` is the first of the operands that turn lanes of D off.
static TensorMma mma_of_bits(IrExpansion *x, int64_t kind, int64_t bits, size_t masks) {
    TensorMma mma = {{factors[kind][bits >> A_FORMAT_BIT & 7],
                      factors[kind][bits >> B_FORMAT_BIT & 7], sums[bits >> D_FORMAT_BIT & 3],
                      (bits >> NEGATES_BIT ^ bits >> (NEGATES_BIT + 1)) & 1,
                      bits >> SATURATES_BIT & 1},
                     (bits >> M_BIT & 31) * 16,
                     (bits >> N_BIT & 63) * 8,
                     .transposes = {bits >> TRANSPOSES_BIT & 1, bits >> (TRANSPOSES_BIT + 1) & 1}};
    x->declined |= !is_tensor_product(&mma.product) || bits >> SPARSE_BIT & 1 || !mma.n ||
                   mma.n > MOST_COLUMNS || (mma.m != 64 && mma.m != TENSOR_LANES);
    for (size_t i = 0; masks && i < OUTPUT_MASKS; i++)
        x->declined |= x_immediate(x, masks + i) != 0;
    mma.k = x->declined ? 0 : LINE_BITS / mma.product.a.bits;
    return mma;
}

static TensorMma described_mma(IrExpansion *x, int64_t kind, size_t descriptor, size_t masks) {
    return mma_of_bits(x, kind, stated_instruction(x, descriptor), masks);
}

// 64 rows lie in the first 16 lanes of each warp's quarter.
static IrRef lane_of_row(IrExpansion *x, const TensorMma *mma, IrRef row) {
    return mma->m == TENSOR_LANES
               ? row
               : x_add(x, x_times(x, x_over(x, row, 16), WARP_LANES), x_modulo(x, row, 16));
}

// From the low bits of a word.
static IrRef unpacked(IrExpansion *x, IrType type, IrRef word) {
    return X_CALL(x, IR_OP_REINTERPRET, type, x_convert(x, IR_TYPE(IR_UINT, type.bits), word));
}

// The elements of A are packed, and those of D are not.
static IrRef element_of_a(IrExpansion *x, const TensorMma *mma, IrRef row, IrRef k) {
    IrType type = mma->product.a;
    int64_t each = REGISTER_BITS / type.bits;
    IrRef word = x_tensor_load(x, &mma->own_a, lane_of_row(x, mma, row), x_over(x, k, each));
    IrRef shift = x_convert(x, WORD, x_digit(x, k, 1, each, type.bits));
    return unpacked(x, type, X_CALL(x, IR_OP_SHIFT_RIGHT, WORD, word, shift));
}

// `matrix` is NULL for an A in tensor memory.
static IrRef read_lines(IrExpansion *x, const TensorMma *mma, const SharedMatrix *matrix,
                        int64_t count) {
    IrType type = summed_type(&mma->product);
    IrRef lines = x_scratch(x, type, x_int(x, count * mma->k));
    IrRef line = x_for(x, "line", x_int(x, count)), k = x_for(x, "k", x_int(x, mma->k));
    IrRef value = matrix ? x_matrix_element(x, matrix, line, k) : element_of_a(x, mma, line, k);
    x_store(x, lines, x_at(x, line, x_int(x, mma->k), k), x_convert(x, type, value));
    x_end(x);
    x_end(x);
    return lines;
}

// For a row of D, the factor of a line of A or B.
static IrRef scale_factor(IrExpansion *x, const ScaleFactors *scales, IrRef quarter, IrRef line) {
    IrRef lane = x_at(x, quarter, x_int(x, WARP_LANES), x_modulo(x, line, WARP_LANES));
    IrRef word = x_tensor_load(x, &scales->at, lane, x_over(x, line, WARP_LANES));
    IrRef factor = unpacked(x, IR_TYPE(IR_FLOAT8_E8M0FNU, 8),
                            X_CALL(x, IR_OP_SHIFT_RIGHT, WORD, word, scales->shift));
    return x_convert(x, IR_FLOAT32, factor);
}

// Those of B for each quarter in turn, and then those of A.
static IrRef read_scales(IrExpansion *x, const TensorMma *mma) {
    int64_t of_b = TENSOR_LANES / WARP_LANES * mma->n;
    IrRef all = x_scratch(x, IR_FLOAT32, x_int(x, of_b + mma->m));
    IrRef quarter = x_for(x, "quarter", x_int(x, TENSOR_LANES / WARP_LANES));
    IrRef line = x_for(x, "line", x_int(x, mma->n));
    x_store(x, all, x_at(x, quarter, x_int(x, mma->n), line),
            scale_factor(x, &mma->scales[1], quarter, line));
    x_end(x);
    x_end(x);
    line = x_for(x, "line", x_int(x, mma->m));
    x_store(x, all, x_add(x, x_int(x, of_b), line),
            scale_factor(x, &mma->scales[0], x_over(x, line, WARP_LANES), line));
    x_end(x);
    return all;
}

static IrRef scaled(IrExpansion *x, const TensorMma *mma, IrRef scales, IrRef row, IrRef column,
                    IrRef sum) {
    IrRef a = x_load(x, scales, x_add(x, x_int(x, TENSOR_LANES / WARP_LANES * mma->n), row));
    IrRef b = x_load(x, scales, x_at(x, x_over(x, row, WARP_LANES), x_int(x, mma->n), column));
    return ir_binary(x->arena, IR_OP_MUL, ir_binary(x->arena, IR_OP_MUL, a, b), sum);
}

static void multiply(IrExpansion *x, const TensorMma *mma) {
    x->declined |= mma->own_a.memory && mma->transposes[0];
    if (x->declined)
        return;
    IrType type = mma->product.d;
    x_operation(x, IR_ENGINE_TCGEN);
    IrRef rows = read_lines(x, mma, mma->own_a.memory ? NULL : &mma->a, mma->m);
    IrRef columns = read_lines(x, mma, &mma->b, mma->n);
    IrRef scales = mma->scales[0].at.memory ? read_scales(x, mma) : NULL;
    IrRef row = x_for(x, "row", x_int(x, mma->m)), column = x_for(x, "column", x_int(x, mma->n));
    IrRef lane = lane_of_row(x, mma, row);
    IrRef held = x_choose(x, mma->keeps, unpacked(x, type, x_tensor_load(x, &mma->d, lane, column)),
                          ir_constant(x->arena, type, 0));
    IrRef sum = x_line_product(x, &mma->product, scales ? NULL : held,
                               (IrElements){rows, x_times(x, row, mma->k)},
                               (IrElements){columns, x_times(x, column, mma->k)});
    if (scales)
        sum = ir_binary(x->arena, IR_OP_ADD, held, scaled(x, mma, scales, row, column, sum));
    x_tensor_store(
        x, &mma->d, lane, column,
        x_convert(x, WORD, X_CALL(x, IR_OP_REINTERPRET, IR_TYPE(IR_UINT, type.bits), sum)));
}

// D, A and B are the operands from `d` on.
static void multiply_operands(IrExpansion *x, TensorMma mma, size_t d, int place_of_a,
                              size_t keeps) {
    if (x->declined)
        return;
    mma.d = x_tensor_address(x, d, NULL, NULL);
    if (place_of_a == A_IN_TENSOR_MEMORY)
        mma.own_a = x_tensor_address(x, d + 1, NULL, NULL);
    else
        mma.a = x_shared_matrix(x, d + 1, NULL, mma.product.a, mma.transposes[0]);
    mma.b = x_shared_matrix(x, d + 2, NULL, mma.product.b, mma.transposes[1]);
    mma.keeps = x_truth(x, keeps);
    multiply(x, &mma);
}

// v0.26's (three types, D, A, B, instruction, A is in tensor memory, CTA group, keeps D, scale of
// D, is weight-stationary[, masks][, predicate]). A script may leave the masks out.
static void multiply_in_tvm(IrExpansion *x) {
    enum { MASKS = 12 };
    size_t rest = x->count - MASKS;
    x->declined |= rest % OUTPUT_MASKS > 1 || rest > OUTPUT_MASKS + 1 || x_immediate(x, 8) != 1 ||
                   x_immediate(x, 10) || x_immediate(x, 11);
    if (rest % OUTPUT_MASKS)
        x_if(x, x_truth(x, x->count - 1));
    multiply_operands(x,
                      described_mma(x, factor_code(x, 1) / 8, 6, rest < OUTPUT_MASKS ? 0 : MASKS),
                      3, x_immediate(x, 7) ? A_IN_TENSOR_MEMORY : A_IN_SHARED, 9);
}

// TIRx's (D, A, B, instruction, masks, keeps D)
static void multiply_as_in_ptx(IrExpansion *x) {
    static const char *const kinds[] = {"kind::f16", "kind::tf32", "kind::f8f6f4", "kind::i8"};
    int64_t kind = 0;
    while (kind < KIND_COUNT && !x_has_word(x, kinds[kind]))
        kind++;
    x->declined |= x_instruction(x, "mma kind::*") != 9 || kind == KIND_COUNT;
    if (!x->declined)
        multiply_operands(x, described_mma(x, kind, 3, 4), 0, x->row->variant, 8);
}

// The bits of an or of constants and of values that a mask confines to `free`; else -1.
static int64_t fixed_bits(IrExpansion *x, IrRef bits, int64_t free, int depth) {
    int64_t value = 0;
    bits = x_source_of(x, bits);
    if (x_is_constant(x, bits, &value))
        return (uint32_t)value & ~free;
    if (bits->kind != IR_CALL || bits->call.args.count != 2 || !depth)
        return -1;
    const IrRef *parts = bits->call.args.items;
    if (bits->call.op == IR_OP_BITWISE_OR)
        return fixed_bits(x, parts[0], free, depth - 1) | fixed_bits(x, parts[1], free, depth - 1);
    return bits->call.op == IR_OP_BITWISE_AND && x_is_constant(x, parts[1], &value) &&
                   !(value & ~free)
               ? 0
               : -1;
}

// Kernels keep the number of the byte in the two highest bits of the address too.
static ScaleFactors scale_factors(IrExpansion *x, size_t address, int byte_bit) {
    enum { LANES_IN_ADDRESS = 1 << 14 };
    ScaleFactors scales = {x_tensor_address(x, address, NULL, NULL)};
    scales.at.lane = x_bind(x, "lane", x_modulo(x, scales.at.lane, LANES_IN_ADDRESS));
    scales.shift = x_bind(
        x, "shift", x_convert(x, WORD, x_digit(x, x_index(x, 3), INT64_C(1) << byte_bit, 4, 8)));
    return scales;
}

// TIRx's (D, A, B, instruction, the factors of A, those of B, keeps D), for floats of 8 bits.
static void multiply_scaled(IrExpansion *x) {
    enum { DEEPEST_OR = 6, BYTES = 3 << A_BYTE_BIT | 3 << B_BYTE_BIT };
    x->declined |= x_instruction(x, "mma kind::mxf8f6f4 block_scale block32 scale_vec::1X") != 7 ||
                   !x_ends_in_words(x);
    int64_t bits = x->declined ? -1 : fixed_bits(x, ir_as_written(x->args[3]), BYTES, DEEPEST_OR);
    x->declined |=
        bits >> SCALE_FORMAT_BIT != (TENSOR_LANES / 16 << (M_BIT - SCALE_FORMAT_BIT) | 1) ||
        bits % (1 << A_FORMAT_BIT);
    if (x->declined)
        return;
    TensorMma mma = mma_of_bits(x, KIND_F8, bits | 1 << D_FORMAT_BIT, 0);
    mma.scales[0] = scale_factors(x, 4, A_BYTE_BIT);
    mma.scales[1] = scale_factors(x, 5, B_BYTE_BIT);
    multiply_operands(x, mma, 0, x->row->variant, 6);
}

// TileLang adds to an address in 32 bits.
static TensorAddress address_at(IrExpansion *x, size_t pointer) {
    x_load_tensor_address(x, pointer);
    if (x->declined)
        return (TensorAddress){0};
    IrRef offset = x_convert(x, WORD, x_take(x, pointer + 1));
    x_replace(x, pointer, ir_binary(x->arena, IR_OP_ADD, x->args[pointer], offset));
    return x_tensor_address(x, pointer, NULL, NULL);
}

// TileLang's (type, then A, B and D as a pointer and an offset, instruction, keeps D, masks[, is
// weight-stationary], is for two blocks). A warp makes it, and elects a lane.
static void multiply_in_tilelang(IrExpansion *x) {
    TensorMma mma = described_mma(x, factor_code(x, 0) / 8, 7, 9);
    for (size_t i = 13; i < x->count; i++)
        x->declined |= x_immediate(x, i) != 0;
    if (x->declined)
        return;
    x_if(x, x_elected(x));
    if (x->row->variant == A_IN_TENSOR_MEMORY)
        mma.own_a = address_at(x, 1);
    else
        mma.a = x_shared_matrix(x, 1, x_over(x, x_index(x, 2), CHUNK_BYTES), mma.product.a,
                                mma.transposes[0]);
    mma.b = x_shared_matrix(x, 3, x_over(x, x_index(x, 4), CHUNK_BYTES), mma.product.b,
                            mma.transposes[1]);
    mma.d = address_at(x, 5);
    mma.keeps = x_truth(x, 8);
    multiply(x, &mma);
}

// The row of the source that a lane gets. Where there are fewer rows, several warps get each.
static IrRef copied_row(IrExpansion *x, IrRef lane) {
    if (x_has_word(x, "32x128b") && x_has_word(x, "warpx4"))
        return x_modulo(x, lane, WARP_LANES);
    if (x_has_word(x, "64x128b") && x_has_word(x, "warpx2::02_13"))
        return x_modulo(x, lane, 64);
    if (x_has_word(x, "64x128b") && x_has_word(x, "warpx2::01_23"))
        return x_add(x, x_digit(x, lane, 64, 2, WARP_LANES), x_modulo(x, lane, WARP_LANES));
    x->declined |=
        !x_has_word(x, "128x128b") && !x_has_word(x, "128x256b") && !x_has_word(x, "4x256b");
    return lane;
}

// (address, descriptor), and in v0.26 (shape, CTA group, multicast, decompression, rows, columns)
static void copy(IrExpansion *x) {
    bool in_tvm = !x_ends_in_words(x), is_short = x_has_word(x, "4x256b");
    x->declined |= x_instruction(x, "cp 128x* 64x128b 32x128b 4x256b warpx*") != 2 ||
                   (in_tvm && (x->count != 8 || x_immediate(x, 3) != 1));
    if (x->declined)
        return;
    TensorAddress to =
        x_tensor_address(x, 0, in_tvm ? x_index(x, 6) : NULL, in_tvm ? x_index(x, 7) : NULL);
    SharedMatrix from = x_shared_matrix(x, 1, NULL, WORD, false);
    if (x->declined)
        return;
    x_operation(x, IR_ENGINE_TCGEN);
    IrRef lane = x_for(x, "lane", x_int(x, is_short ? 4 : TENSOR_LANES));
    IrRef word = x_for(x, "word", x_int(x, is_short || x_has_word(x, "128x256b") ? 8 : 4));
    x_tensor_store(x, &to, x_times(x, lane, is_short ? WARP_LANES : 1), word,
                   x_matrix_element(x, &from, copied_row(x, lane), word));
}

static void arrive_when_done(IrExpansion *x, IrRef mask) {
    IrRef mbarrier = x_mbarrier(x, 0);
    for (Receivers to = {mask}; x_next_receiver(x, &to);)
        x_arrive(x, x_in_block(x, mbarrier, to.rank), x_int(x, 1), x_int(x, 0), IR_ENGINE_TCGEN);
}

// TIRx's (mbarrier[, mask]), or v0.26's (mbarrier, CTA group, mask[, predicate])
static void commit(IrExpansion *x) {
    size_t operands = x_instruction(x, "commit mbarrier::arrive::one multicast::cluster*");
    if (x_ends_in_words(x)) {
        arrive_when_done(x, operands > 1 ? x_index(x, 1) : NULL);
        return;
    }
    x->declined |= operands != x->count || operands < 3 || operands > 4 || x_immediate(x, 1) != 1;
    if (x->declined)
        return;
    if (operands == 4)
        x_if(x, x_truth(x, 3));
    arrive_when_done(x, names_several_blocks(x->args[2]) ? x_index(x, 2) : NULL);
}

static void commit_in_tilelang(IrExpansion *x) {
    x_if(x, x_elected(x));
    arrive_when_done(x, NULL);
}

#define IN_TILELANG(form)                                                                          \
    TAKES_MORE(NAME, POINTER, INTEGER, POINTER, INTEGER, POINTER, INTEGER, INTEGER, CONDITION),    \
        .statement = multiply_in_tilelang, .variant = A_IN_##form

// clang-format off
static const IrOpInfo rows[] = {
    {"ptx.tcgen05_encode_instr_descriptor", {"cuda.tcgen05_encode_instr_descriptor"},
     TAKES_MORE(POINTER, NAME, NAME, NAME), .statement = encode_instruction,
     .variant = WRITES_INSTRUCTION},
    {"cuda.tcgen05_encode_instr_descriptor_block_scaled", TAKES_MORE(POINTER, NAME, NAME, NAME),
     .statement = encode_scaled_instruction},
    {"ptx.tcgen05_mma", TAKES_MORE(NAME, NAME, NAME, INTEGER, INTEGER, INTEGER, INTEGER, CONSTANT,
                                   CONSTANT, CONDITION, CONSTANT, CONSTANT),
     .statement = multiply_in_tvm},
    {"ptx.tcgen05_mma_ss", TAKES_ANYTHING, .statement = multiply_as_in_ptx, .variant = A_IN_SHARED},
    {"ptx.tcgen05_mma_ts", TAKES_ANYTHING, .statement = multiply_as_in_ptx,
     .variant = A_IN_TENSOR_MEMORY},
    {"ptx.tcgen05_mma_block_scale_ss", {"ptx.tcgen05_mma_block_scale_block_ss"}, TAKES_ANYTHING,
     .statement = multiply_scaled, .variant = A_IN_SHARED},
    {"tl.ptx_tcgen05_mma_ss", IN_TILELANG(SHARED)},
    {"tl.ptx_tcgen05_mma_ts", IN_TILELANG(TENSOR_MEMORY)},
    {"ptx.tcgen05_cp", TAKES_MORE(INTEGER, INTEGER), .statement = copy},
    {"ptx.tcgen05_commit", {"ptx.tcgen05_commit_multicast", "ptx.tcgen05_commit_multicast_width"},
     TAKES_MORE(ANY), .statement = commit},
    {"tl.tcgen05_mma_arrive", TAKES(ANY), .statement = commit_in_tilelang},
};
// clang-format on

FAMILY(tcgen05, rows);
