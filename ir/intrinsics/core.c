// The core operations. They have no expansion: the checker and the executor know each by its IrOp.
#include "ir/intrinsics/row.h"

#define CORE(class, more) .op_class = IR_CLASS_##class, .traits = STRICT | PUBLISHED | (more)
#define BINARY(name, class)                                                                        \
    { name, CORE(class, PURE | VECTORIZABLE), TAKES(ANY, ANY) }
#define MATH(name, more, ...)                                                                      \
    { name, CORE(MATH, PURE | (more)), TAKES(__VA_ARGS__), GIVES(FIRST) }
#define BITWISE(name, ...)                                                                         \
    { name, CORE(BITS, PURE | VECTORIZABLE), TAKES(__VA_ARGS__), GIVES(FIRST) }
#define SHUFFLE(name)                                                                              \
    { name, CORE(EFFECT, COLLECTIVE), TAKES(ANY, ANY, ANY, ANY, ANY), GIVES(SECOND) }
#define PRIMITIVE(name, more) name, .op_class = IR_CLASS_EFFECT, .traits = (more)

// clang-format off
static const IrOpInfo rows[IR_OP_COUNT] = {
    [IR_OP_UNMODELLED] = {PRIMITIVE("", 0), TAKES_ANYTHING},
    [IR_OP_FUNCTION] = {PRIMITIVE("", 0), TAKES_ANYTHING},
    [IR_OP_ADD] = BINARY("+", ARITHMETIC),
    [IR_OP_SUB] = BINARY("-", ARITHMETIC),
    [IR_OP_MUL] = BINARY("*", ARITHMETIC),
    [IR_OP_DIV] = BINARY("/", ARITHMETIC),
    [IR_OP_MOD] = BINARY("truncmod", ARITHMETIC),
    [IR_OP_FLOORDIV] = BINARY("//", ARITHMETIC),
    [IR_OP_FLOORMOD] = BINARY("%", ARITHMETIC),
    [IR_OP_MIN] = BINARY("min", ARITHMETIC),
    [IR_OP_MAX] = BINARY("max", ARITHMETIC),
    [IR_OP_EQ] = BINARY("==", COMPARISON),
    [IR_OP_NE] = BINARY("!=", COMPARISON),
    [IR_OP_LT] = BINARY("<", COMPARISON),
    [IR_OP_LE] = BINARY("<=", COMPARISON),
    [IR_OP_GT] = BINARY(">", COMPARISON),
    [IR_OP_GE] = BINARY(">=", COMPARISON),
    [IR_OP_AND] = BINARY("and", LOGIC),
    [IR_OP_OR] = BINARY("or", LOGIC),
    [IR_OP_EXP] = MATH("exp", VECTORIZABLE, REAL),
    [IR_OP_EXP2] = MATH("exp2", VECTORIZABLE, REAL),
    [IR_OP_EXP10] = MATH("exp10", VECTORIZABLE, REAL),
    [IR_OP_LOG] = MATH("log", VECTORIZABLE, REAL),
    [IR_OP_LOG2] = MATH("log2", VECTORIZABLE, REAL),
    [IR_OP_LOG10] = MATH("log10", VECTORIZABLE, REAL),
    [IR_OP_LOG1P] = MATH("log1p", 0, REAL),
    [IR_OP_SQRT] = MATH("sqrt", VECTORIZABLE, REAL),
    [IR_OP_RSQRT] = MATH("rsqrt", 0, REAL),
    [IR_OP_SIGMOID] = MATH("sigmoid", VECTORIZABLE, REAL),
    [IR_OP_ERF] = MATH("erf", 0, REAL),
    [IR_OP_FABS] = MATH("fabs", VECTORIZABLE, REAL),
    [IR_OP_FLOOR] = MATH("floor", VECTORIZABLE, REAL),
    [IR_OP_CEIL] = MATH("ceil", VECTORIZABLE, REAL),
    [IR_OP_TRUNC] = MATH("trunc", VECTORIZABLE, REAL),
    [IR_OP_NEARBYINT] = MATH("nearbyint", 0, REAL),
    [IR_OP_SIN] = MATH("sin", VECTORIZABLE, REAL),
    [IR_OP_COS] = MATH("cos", VECTORIZABLE, REAL),
    [IR_OP_TAN] = MATH("tan", VECTORIZABLE, REAL),
    [IR_OP_ASIN] = MATH("asin", 0, REAL),
    [IR_OP_ACOS] = MATH("acos", 0, REAL),
    [IR_OP_ATAN] = MATH("atan", 0, REAL),
    [IR_OP_SINH] = MATH("sinh", VECTORIZABLE, REAL),
    [IR_OP_COSH] = MATH("cosh", VECTORIZABLE, REAL),
    [IR_OP_TANH] = MATH("tanh", VECTORIZABLE, REAL),
    [IR_OP_ASINH] = MATH("asinh", 0, REAL),
    [IR_OP_ACOSH] = MATH("acosh", 0, REAL),
    [IR_OP_ATANH] = MATH("atanh", 0, REAL),
    [IR_OP_ROUND] = MATH("round", VECTORIZABLE, REAL),
    [IR_OP_POW] = MATH("pow", VECTORIZABLE, REAL, REAL),
    [IR_OP_ATAN2] = MATH("atan2", 0, REAL, REAL),
    [IR_OP_HYPOT] = MATH("hypot", 0, REAL, REAL),
    [IR_OP_COPYSIGN] = MATH("copysign", 0, REAL, REAL),
    [IR_OP_NEXTAFTER] = MATH("nextafter", 0, REAL, REAL),
    [IR_OP_FMOD] = MATH("fmod", 0, REAL, REAL),
    [IR_OP_FMA] = MATH("fma", VECTORIZABLE, REAL, REAL, REAL),
    [IR_OP_BITWISE_AND] = BITWISE("bitwise_and", BITS, BITS),
    [IR_OP_BITWISE_OR] = BITWISE("bitwise_or", BITS, BITS),
    [IR_OP_BITWISE_XOR] = BITWISE("bitwise_xor", BITS, BITS),
    [IR_OP_SHIFT_LEFT] = BITWISE("shift_left", BITS, BITS),
    [IR_OP_SHIFT_RIGHT] = BITWISE("shift_right", BITS, BITS),
    [IR_OP_BITWISE_NOT] = BITWISE("bitwise_not", BITS),
    [IR_OP_POPCOUNT] = BITWISE("popcount", BITS),
    [IR_OP_CLZ] = {"clz", CORE(BITS, PURE), TAKES(BITS), GIVES(INT)},

    [IR_OP_LDEXP] = {"ldexp", CORE(VALUE, PURE), TAKES(FLOAT, ANY), GIVES(FIRST)},
    [IR_OP_ISNAN] = {"isnan", CORE(VALUE, PURE), TAKES(FLOAT), GIVES(TEST)},
    [IR_OP_IF_THEN_ELSE] = {"if_then_else", {"tvm_if_then_else"}, CORE(VALUE, PURE | VECTORIZABLE),
                            TAKES(CONDITION, SAME, SAME)},
    [IR_OP_LIKELY] = {"likely", CORE(VALUE, PURE | VECTORIZABLE), TAKES(ANY), GIVES(FIRST)},
    [IR_OP_REINTERPRET] = {"reinterpret", CORE(VALUE, PURE | VECTORIZABLE), TAKES(ANY),
                           GIVES(STATED)},
    [IR_OP_UNDEF] = {"undef", CORE(VALUE, PURE), GIVES(INT)},
    [IR_OP_VSCALE] = {"vscale", CORE(VALUE, PURE), GIVES(INT)},
    [IR_OP_TYPE_ANNOTATION] = {"type_annotation", CORE(VALUE, PURE), TAKES_FROM(0, ANY),
                               GIVES(STATED)},
    [IR_OP_GET_ACTIVE_LANE_MASK] = {"get_active_lane_mask", CORE(VALUE, PURE), TAKES(ANY, ANY)},

    [IR_OP_ADDRESS_OF] = {"address_of", {"tvm_address_of"}, CORE(POINTER, PURE), TAKES(ELEMENT),
                          GIVES(HANDLE)},
    [IR_OP_ACCESS_PTR] = {"tvm_access_ptr", CORE(POINTER, PURE),
                          TAKES(ANY, POINTER, INTEGER, INTEGER, INTEGER), GIVES(HANDLE)},
    [IR_OP_HANDLE_ADD_BYTE_OFFSET] = {"handle_add_byte_offset", CORE(POINTER, PURE),
                                      TAKES(ANY, ANY), GIVES(HANDLE)},
    [IR_OP_ISNULLPTR] = {"isnullptr", {"tvm_handle_is_null"}, CORE(POINTER, PURE), TAKES(ANY),
                         GIVES(BOOL)},

    [IR_OP_ASSUME] = {"assume", CORE(EFFECT, 0), TAKES(CONDITION), GIVES(BOOL)},
    [IR_OP_CALL_EXTERN] = {"call_extern", CORE(EFFECT, 0), TAKES_MORE(NAME)},
    [IR_OP_CALL_PURE_EXTERN] = {"call_pure_extern", CORE(EFFECT, PURE), TAKES_MORE(NAME)},
    [IR_OP_CALL_PACKED] = {"tvm_call_packed", {"call_ffi_kernel"}, CORE(EFFECT, 0), TAKES_MORE(ANY),
                           GIVES(INT)},
    [IR_OP_CALL_CPACKED] = {"tvm_call_cpacked", CORE(EFFECT, 0), TAKES_MORE(ANY), GIVES(INT)},
    [IR_OP_STRUCT_GET] = {"tvm_struct_get", CORE(EFFECT, 0), TAKES(ANY, ANY, ANY)},
    [IR_OP_STRUCT_SET] = {"tvm_struct_set", CORE(EFFECT, 0), TAKES(ANY, ANY, ANY, ANY),
                          GIVES(INT)},
    [IR_OP_STORAGE_SYNC] = {"tvm_storage_sync", CORE(EFFECT, BARRIER),
                            TAKES_FROM(1, NAME, ANY, ANY)},
    [IR_OP_THREAD_ALLREDUCE] = {"tvm_thread_allreduce", CORE(EFFECT, 0),
                                TAKES_MORE(ANY, ANY, ANY, ANY)},
    [IR_OP_THREAD_INVARIANT] = {"tvm_thread_invariant", CORE(EFFECT, PURE), TAKES(ANY),
                                GIVES(FIRST)},
    [IR_OP_WARP_ACTIVEMASK] = {"tvm_warp_activemask", {"cuda.__activemask"}, CORE(EFFECT, 0),
                               GIVES(UINT)},
    [IR_OP_WARP_SHUFFLE] = SHUFFLE("tvm_warp_shuffle"),
    [IR_OP_WARP_SHUFFLE_UP] = SHUFFLE("tvm_warp_shuffle_up"),
    [IR_OP_WARP_SHUFFLE_DOWN] = SHUFFLE("tvm_warp_shuffle_down"),
    [IR_OP_WARP_SHUFFLE_XOR] = SHUFFLE("tvm_warp_shuffle_xor"),

    [IR_OP_ATOMIC] = {PRIMITIVE("atomic", ATOMIC), TAKES(ELEMENT, NUMBER, CONSTANT)},
    [IR_OP_EXCHANGE] = {PRIMITIVE("exchange", ATOMIC), TAKES_FROM(2, ELEMENT, NUMBER, NUMBER)},
    [IR_OP_ALLOCATE] = {PRIMITIVE("allocate", 0), TAKES(INTEGER)},
    [IR_OP_RELEASE] = {PRIMITIVE("release", 0), TAKES(POINTER)},
    [IR_OP_TRAP] = {PRIMITIVE("trap", 0)},
    [IR_OP_WARP_LANE] = {PRIMITIVE("lane", COLLECTIVE), TAKES(CONSTANT)},
};
// clang-format on

FAMILY(core, rows);

const IrOpInfo *ir_op_info(IrOp op) {
    return &rows[op];
}
