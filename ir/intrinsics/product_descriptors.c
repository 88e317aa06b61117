#include "ir/intrinsics/product_descriptors.h"

#include "ir/intrinsics/formulas.h"
#include "ir/intrinsics/origins.h"
#include "ir/support/wide.h"

// Where the fields start.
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

enum {
    SCALE_BYTES = 3 << A_BYTE_BIT | 3 << B_BYTE_BIT,
    // The other bits ask for sparse matrices, shifts, or the longer lines of later GPUs.
    COMMON_FIELDS = ((1 << SCALE_FORMAT_BIT) - (1 << A_FORMAT_BIT)) | 31 << M_BIT,
    PLAIN_FIELDS = COMMON_FIELDS | 1 << SATURATES_BIT | 3 << D_FORMAT_BIT,
    SCALED_FIELDS = COMMON_FIELDS | 1 << SCALE_FORMAT_BIT,
    LONGEST_SIDE = 256,
};

// The forms of the calls that write one.
enum { ENCODES_PLAIN, ENCODES_SCALED, SETS_BYTES };

static const IrType sums[4] = {
    {IR_FLOAT, false, 16, 1}, {IR_FLOAT, false, 32, 1}, {IR_INT, false, 32, 1}};
static const IrType scales[2] = {{IR_FLOAT8_E4M3FN, false, 8, 1}, {IR_FLOAT8_E8M0FNU, false, 8, 1}};
static const IrType factors[KIND_COUNT][8] = {
    [KIND_F16] = {{IR_FLOAT, false, 16, 1}, {IR_BFLOAT, false, 16, 1}},
    [KIND_TF32] = {[2] = {IR_FLOAT, false, 32, 1}},
    [KIND_F8] = {{IR_FLOAT8_E4M3FN, false, 8, 1}, {IR_FLOAT8_E5M2, false, 8, 1}},
    [KIND_I8] = {{IR_UINT, false, 8, 1}, {IR_INT, false, 8, 1}},
    [KIND_F4] = {[1] = {IR_FLOAT4_E2M1FN, false, 4, 1}},
};

// The narrowest floats have only TVM's names.
static IrType type_at(const IrExpansion *x, size_t operand) {
    IrType type = x_named_type(x, operand);
    if (!type.bits && operand < x->count && x->args[operand]->kind == IR_STRING)
        ir_type_parse(x->args[operand]->string, &type);
    return type;
}

// The position of the type that an operand names, among `count`; else -1.
static int position_of(IrExpansion *x, size_t operand, const IrType *types, size_t count) {
    IrType type = type_at(x, operand);
    for (size_t i = 0; type.bits && i < count; i++) {
        if (ir_type_equal(types[i], type))
            return (int)i;
    }
    return -1;
}

static uint32_t format_of(IrExpansion *x, size_t operand, const IrType *types, size_t count) {
    int format = position_of(x, operand, types, count);
    x->declined |= format < 0;
    return format < 0 ? 0 : (uint32_t)format;
}

ProductKind x_kind_of_type(IrExpansion *x, size_t operand) {
    for (ProductKind kind = 0; kind < KIND_COUNT; kind++) {
        if (position_of(x, operand, factors[kind], COUNT_OF(factors[kind])) >= 0)
            return kind;
    }
    x->declined = true;
    return 0;
}

// (cell, the types of D, A and B, M, N, K, transposes A and B, CTA group, negates A and B,
// saturates, is sparse). A scaled one has the factors' types and addresses before M, and does not
// saturate.
static uint32_t encoded_bits(IrExpansion *x) {
    static const int flags[][2] = {
        {3, TRANSPOSES_BIT}, {4, TRANSPOSES_BIT + 1}, {6, NEGATES_BIT}, {7, NEGATES_BIT + 1}};
    bool is_scaled = x->row->variant == WRITES_INSTRUCTION + ENCODES_SCALED;
    size_t shape = is_scaled ? 8 : 4;
    ProductKind kind = x_kind_of_type(x, 2);
    uint64_t m = (uint64_t)x_immediate(x, shape), n = (uint64_t)x_immediate(x, shape + 1);
    x->declined |= m > LONGEST_SIDE || n > LONGEST_SIDE || (kind == KIND_F4 && !is_scaled);
    uint32_t bits = format_of(x, 2, factors[kind], COUNT_OF(factors[kind])) << A_FORMAT_BIT |
                    format_of(x, 3, factors[kind], COUNT_OF(factors[kind])) << B_FORMAT_BIT |
                    (uint32_t)(n / 8 << N_BIT | m / 16 << M_BIT);
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        bits |= (uint32_t)(x_immediate(x, shape + (size_t)flags[i][0]) != 0) << flags[i][1];
    bits |= (uint32_t)(x_immediate(x, shape + 9 - is_scaled) != 0) << SPARSE_BIT;
    if (!is_scaled)
        return bits | format_of(x, 1, sums, COUNT_OF(sums)) << D_FORMAT_BIT |
               (uint32_t)(x_immediate(x, shape + 8) != 0) << SATURATES_BIT;
    x->declined |= x_immediate(x, shape + 2) * type_at(x, 2).bits != LINE_BITS;
    return bits | format_of(x, 4, scales, COUNT_OF(scales)) << SCALE_FORMAT_BIT;
}

static IrRef described_cell(IrExpansion *x) {
    IrRef cell = x_named_cell(x, x_take(x, 0));
    x->declined |= !cell || !ir_type_equal(cell->type, WORD);
    return x->declined ? NULL : cell;
}

// Bits that are not computed stop only an instruction that takes them.
static void encode(IrExpansion *x) {
    IrExpansion encoder = *x;
    IrRef cell = described_cell(x), bits = ir_int(x->arena, WORD, encoded_bits(&encoder));
    if (cell)
        x_do(x, ir_store(x->arena, cell->access.buffer, cell->access.indices,
                         encoder.declined ? x_formula(x, "?", WORD, (IrList){0}) : bits));
}

// (cell, the byte of both A's and B's factors)
static void set_bytes(IrExpansion *x) {
    IrRef cell = described_cell(x);
    x->declined |= cell && !can_be_repeated(x->arena, cell);
    if (!cell || x->declined)
        return;
    IrRef byte = x_bind(x, "byte", x_convert(x, WORD, x_value(x, 1)));
    IrRef bits =
        X_CALL(x, IR_OP_BITWISE_AND, WORD, cell, ir_int(x->arena, WORD, ~(uint32_t)SCALE_BYTES));
    for (int bit = B_BYTE_BIT; bit <= A_BYTE_BIT; bit += A_BYTE_BIT - B_BYTE_BIT)
        bits = X_CALL(x, IR_OP_BITWISE_OR, WORD, bits,
                      X_CALL(x, IR_OP_SHIFT_LEFT, WORD, byte, ir_int(x->arena, WORD, bit)));
    x_do(x, ir_store(x->arena, cell->access.buffer, cell->access.indices, bits));
}

// ---- The low 32 bits of a value, as far as the text shows them.

typedef struct {
    uint32_t zeros, ones;
} KnownBits;

typedef struct {
    IrExpansion *x;
    int steps;
} BitSearch;

static KnownBits known_bits(BitSearch *search, IrRef node);

static KnownBits exactly(uint32_t bits) {
    return (KnownBits){~bits, bits};
}

// A call that sets the bytes agrees with any other writer about the rest.
static KnownBits written_bits(BitSearch *search, IrRef call) {
    IrExpansion writer = x_looking_at(search->x, call);
    if (!ir_takes_count(writer.row, writer.count))
        return (KnownBits){0};
    if (writer.row->variant == WRITES_INSTRUCTION + SETS_BYTES) {
        uint32_t rest = ~known_bits(search, writer.args[1]).zeros < 4 ? ~(uint32_t)SCALE_BYTES : 0;
        return (KnownBits){rest, rest};
    }
    uint32_t bits = encoded_bits(&writer);
    return writer.declined ? (KnownBits){0} : exactly(bits);
}

static KnownBits bits_in_cell(BitSearch *search, IrRef load) {
    IrList writers = x_definitions(search->x, load);
    KnownBits all = {UINT32_MAX, UINT32_MAX};
    IR_EACH (writer, writers) {
        KnownBits own = known_bits(search, writer);
        all = (KnownBits){all.zeros & own.zeros, all.ones & own.ones};
    }
    return all.zeros & all.ones ? (KnownBits){0} : all;
}

static KnownBits combined_bits(BitSearch *search, IrOp op, IrRef left, IrRef right) {
    int64_t constant = 0;
    if (op == IR_OP_BITWISE_AND || op == IR_OP_BITWISE_OR) {
        KnownBits a = known_bits(search, left), b = known_bits(search, right);
        return op == IR_OP_BITWISE_AND ? (KnownBits){a.zeros | b.zeros, a.ones & b.ones}
                                       : (KnownBits){a.zeros & b.zeros, a.ones | b.ones};
    }
    if (!x_is_constant(search->x, right, &constant) || constant < 0 || constant >= REGISTER_BITS)
        return (KnownBits){0};
    if (op == IR_OP_FLOORMOD && wide_is_power_of_two(constant))
        return (KnownBits){(uint32_t)-constant};
    if (op != IR_OP_SHIFT_LEFT)
        return (KnownBits){0};
    KnownBits a = known_bits(search, left);
    return (KnownBits){~(~a.zeros << constant), a.ones << constant};
}

static KnownBits known_bits(BitSearch *search, IrRef node) {
    enum { MOST_STEPS = 256 };
    int64_t value = 0;
    if (!node || ++search->steps > MOST_STEPS)
        return (KnownBits){0};
    if (node->kind == IR_STORE)
        return known_bits(search, node->access.value);
    if (cell_writer(node) == WRITES_INSTRUCTION)
        return written_bits(search, node);
    if (!ir_type_is_integer(node->type) || node->type.bits < REGISTER_BITS ||
        ir_type_is_vector(node->type))
        return (KnownBits){0};
    if (x_is_constant(search->x, node, &value))
        return exactly((uint32_t)value);
    switch (node->kind) {
    case IR_VAR: return known_bits(search, x_definition(search->x, node));
    case IR_LOAD: return bits_in_cell(search, node);
    case IR_CAST: return known_bits(search, node->operand);
    case IR_BINARY: return combined_bits(search, node->binary.op, node->binary.a, node->binary.b);
    default:
        return node->kind == IR_CALL && node->call.args.count == 2
                   ? combined_bits(search, node->call.op, node->call.args.items[0],
                                   node->call.args.items[1])
                   : (KnownBits){0};
    }
}

DescribedProduct x_described_product(IrExpansion *x, size_t operand, ProductKind kind,
                                     bool is_scaled) {
    KnownBits known = known_bits(&(BitSearch){x}, ir_as_written(x->args[operand]));
    uint32_t open = is_scaled ? SCALE_BYTES : 0, bits = known.ones & ~open;
    DescribedProduct shape = {
        {factors[kind][bits >> A_FORMAT_BIT & 7], factors[kind][bits >> B_FORMAT_BIT & 7],
         is_scaled ? IR_FLOAT32 : sums[bits >> D_FORMAT_BIT & 3],
         (bits >> NEGATES_BIT ^ bits >> (NEGATES_BIT + 1)) & 1, bits >> SATURATES_BIT & 1},
        (int64_t)(bits >> M_BIT & 31) * 16,
        (int64_t)(bits >> N_BIT & 63) * 8,
        .transposes = {bits >> TRANSPOSES_BIT & 1, bits >> (TRANSPOSES_BIT + 1) & 1},
        is_scaled ? scales[bits >> SCALE_FORMAT_BIT & 1] : IR_VOID_TYPE};
    bool is_of_nibbles = is_scaled && shape.product.a.bits == 4 && shape.product.b.bits == 4 &&
                         !shape.transposes[0] && !shape.transposes[1];
    x->declined |= (known.zeros | known.ones | open) != UINT32_MAX ||
                   bits & ~(uint32_t)(is_scaled ? SCALED_FIELDS : PLAIN_FIELDS) ||
                   (!is_of_nibbles && !is_tensor_product(&shape.product)) || !shape.n ||
                   shape.n > LONGEST_SIDE;
    shape.k = x->declined ? 0 : LINE_BITS / shape.product.a.bits;
    return shape;
}

IrRef x_scale_byte(IrExpansion *x, size_t operand, size_t matrix) {
    return x_digit(x, x_index(x, operand), INT64_C(1) << (matrix ? B_BYTE_BIT : A_BYTE_BIT), 4, 1);
}

#define WRITES(form, expansion) .statement = (expansion), .variant = WRITES_INSTRUCTION + (form)

// clang-format off
static const IrOpInfo rows[] = {
    {"ptx.tcgen05_encode_instr_descriptor", {"cuda.tcgen05_encode_instr_descriptor"},
     TAKES_MORE(POINTER, NAME, NAME, NAME), WRITES(ENCODES_PLAIN, encode)},
    {"cuda.tcgen05_encode_instr_descriptor_block_scaled", TAKES_MORE(POINTER, NAME, NAME, NAME),
     WRITES(ENCODES_SCALED, encode)},
    {"cuda.runtime_instr_desc", TAKES(POINTER, INTEGER), WRITES(SETS_BYTES, set_bytes)},
};
// clang-format on

FAMILY(product_descriptors, rows);
