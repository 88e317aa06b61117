// PTX's plain ld and st, by which a kernel reaches another block's shared memory, and the helpers
// in C that TVM's tile operations leave behind.
#include "ir/intrinsics/bytes.h"
#include "ir/intrinsics/origins.h"
#include "ir/intrinsics/registers.h"

enum { LOADS, STORES };

#define PLAIN_WORDS                                                                                \
    "local ca cg cs lu wb wt nc L1::* v2 v4 v8 b8 u8 s8 b16 u16 s16 u32 s32 f32 u64 s64 f64"

// Of the word for PTX's type; 0 if there is none.
static int64_t bytes_in_word(const IrExpansion *x, size_t operand) {
    for (int64_t bytes = 1; bytes <= 8; bytes *= 2) {
        for (const char *kind = "busf"; *kind; kind++) {
            if (x_says(x, operand, arena_format(x->arena, "%c%d", *kind, (int)bytes * 8)))
                return bytes;
        }
    }
    return 0;
}

static int64_t vector_length(const IrExpansion *x) {
    return x_has_word(x, "v8") ? 8 : x_has_word(x, "v4") ? 4 : x_has_word(x, "v2") ? 2 : 1;
}

// The words that ask for an order, or for no cache between two loads.
static void expect_plain(IrExpansion *x, size_t address) {
    x->declined |= x_has_word(x, "acquire") || x_has_word(x, "release");
    x_expect_pointer(x, address,
                     x_has_word(x, "global")  ? IR_SCOPE_GLOBAL
                     : x_has_word(x, "local") ? IR_SCOPE_LOCAL
                                              : IR_SCOPE_SHARED);
}

static bool is_number(IrType type) {
    return (ir_type_is_integer(type) || ir_type_is_float(type)) && !ir_type_is_vector(type) &&
           type.bits >= 8;
}

// Part `number` of the memory, of so many bytes, and an operand that is a register or points at
// some.
static void move_part(IrExpansion *x, size_t address, size_t operand, int64_t number,
                      int64_t bytes) {
    bool loads = x->row->variant == LOADS;
    IrType type = x->args[operand]->type;
    if (!ir_is_opaque(x->args[operand])) {
        x->declined |= !is_number(type) || type.bits != bytes * 8;
        IrRef memory = x_view(x, address, type);
        if (loads)
            x_assign(x, operand, x_load(x, memory, x_int(x, number)));
        else
            x_store(x, memory, x_int(x, number), x_value(x, operand));
        return;
    }
    type = x_pointee(x, x->args[operand]);
    type = is_number(type) && bytes * 8 % type.bits == 0 ? type : BYTE;
    int64_t count = bytes * 8 / type.bits;
    IrElements memory = {x_view(x, address, type), x_int(x, number * count)};
    IrElements own = x_start_of(x, operand, type);
    x_copy(x, loads ? own : memory, loads ? memory : own, x_int(x, count));
}

// The registers are `count` operands from `first` on. `type` is the word for one of the vector.
static void move(IrExpansion *x, size_t address, size_t first, size_t count, size_t type) {
    int64_t bytes = bytes_in_word(x, type) * vector_length(x);
    x->declined |= !bytes || (count != 1 && (int64_t)count != vector_length(x));
    if (x->declined)
        return;
    expect_plain(x, address);
    x_aligned(x, x_start_of(x, address, BYTE), bytes);
    for (size_t i = 0; i < count; i++)
        move_part(x, address, first + i, (int64_t)i, bytes / (int64_t)count);
}

// TIRx's (registers, address[, cache policy]) or (address, registers[, cache policy])
static void move_as_in_ptx(IrExpansion *x) {
    size_t count = (size_t)vector_length(x);
    bool loads = x->row->variant == LOADS;
    x->declined |= x_instruction(x, PLAIN_WORDS) <= count || !x_ends_in_words(x) ||
                   (loads && x->body->outer); // a false predicate leaves the registers undefined
    move(x, loads ? count : 0, !loads, count, x->count - 2);
}

// In v0.26 the registers and the address are followed by these.
enum { LOAD_OPTIONS = 12, LOAD_TYPE = 6, STORE_OPTIONS = 10, STORE_TYPE = 5 };

static bool is_in_tvm(IrExpansion *x, size_t options) {
    return x->count > options && x->args[x->count - options + 3]->kind == IR_STRING &&
           x->args[x->count - options]->kind != IR_STRING &&
           x->args[x->count - 4]->kind != IR_STRING;
}

// (pointers to the registers, address, options)
static void load_registers(IrExpansion *x) {
    if (!is_in_tvm(x, LOAD_OPTIONS)) {
        move_as_in_ptx(x);
        return;
    }
    size_t count = x->count - LOAD_OPTIONS - 1, type = count + 1 + LOAD_TYPE;
    x->declined |=
        x_has_word(x, "cv") || !count || (bytes_in_word(x, type) == 1 && vector_length(x) > 1);
    for (size_t i = 0; i < count; i++)
        x->declined |= !ir_is_opaque(x->args[i]);
    move(x, count, 0, count, type);
}

static IrRef load_value(IrExpansion *x) {
    if (x->count != LOAD_OPTIONS + 1 || !is_in_tvm(x, LOAD_OPTIONS) || !is_number(x->call->type) ||
        bytes_in_word(x, 1 + LOAD_TYPE) * 8 != x->call->type.bits || x_has_word(x, "cv"))
        return NULL;
    expect_plain(x, 0);
    return x_load(x, x_view(x, 0, x->call->type), x_int(x, 0));
}

// (address, the values or one pointer to them, options). C converts a value to PTX's type.
static void store_registers(IrExpansion *x) {
    if (!is_in_tvm(x, STORE_OPTIONS)) {
        move_as_in_ptx(x);
        return;
    }
    size_t count = x->count - STORE_OPTIONS - 1, type = count + 1 + STORE_TYPE;
    bool of_floats = x_says(x, type, "f32") || x_says(x, type, "f64");
    bool from_pointer = x_immediate(x, x->count - 1);
    x->declined |= !count || (bytes_in_word(x, type) == 1 && vector_length(x) > 1);
    for (size_t i = 1; i <= count; i++)
        x->declined |= from_pointer ? !ir_is_opaque(x->args[i])
                                    : ir_is_opaque(x->args[i]) ||
                                          ir_type_is_float(x->args[i]->type) != of_floats;
    move(x, 0, 1, count, type);
}

// (name, pointer, elements, source text)
static IrRef offset_pointer(IrExpansion *x) {
    IrType type = tvm_helper(x->call) == HELPER_POINTER ? x_pointee(x, x->args[1]) : IR_VOID_TYPE;
    if (!is_number(type) || !ir_type_is_integer(x->args[2]->type))
        return NULL;
    IrRef elements = x_convert(x, IR_INT64, x_convert(x, IR_INT32, x_take(x, 2)));
    return X_CALL(x, IR_OP_HANDLE_ADD_BYTE_OFFSET, IR_HANDLE_TYPE, x_take(x, 1),
                  x_times(x, elements, type.bits / 8));
}

// (name, pointer to a descriptor, source text): each lane gets the first one's.
static void share_descriptor(IrExpansion *x) {
    IrRef cell = tvm_helper(x->call) == HELPER_UNIFORM ? x_named_cell(x, x_take(x, 1)) : NULL;
    x->declined = !cell;
    if (cell)
        x_do(x, ir_store(x->arena, cell->access.buffer, cell->access.indices,
                         x_from_lane(x, x_bind(x, "descriptor", cell), x_int(x, 0))));
}

// clang-format off
static const IrOpInfo rows[] = {
    {"ptx.ld", {"ptx.ld_vec"}, TAKES_MORE(ANY, ANY, ANY, ANY), .traits = ASSIGNS,
     .statement = load_registers, .value = load_value, .variant = LOADS},
    {"ptx.st", {"ptx.st_vec"}, TAKES_MORE(ANY, ANY, ANY, ANY), .statement = store_registers,
     .variant = STORES},
    {"cuda.func_call", TAKES_MORE(NAME), .traits = ASSIGNS, .statement = share_descriptor,
     .value = offset_pointer},
};
// clang-format on

FAMILY(loads, rows);
