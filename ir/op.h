// One table of operators and intrinsics. It feeds the enum, the names and the type rules.
#pragma once

#include <stdint.h>

typedef enum {
    // Binary nodes.
    IR_CLASS_ARITHMETIC,
    IR_CLASS_COMPARISON,
    IR_CLASS_LOGIC,
    // Calls that are pure and work lane by lane.
    IR_CLASS_MATH,  // floats of the call's type
    IR_CLASS_BITS,  // integers
    IR_CLASS_VALUE, // each has its own type rule
    // Other calls.
    IR_CLASS_POINTER, // pure, and touch no memory
    IR_CLASS_EFFECT,
} IrOpClass;

enum { IR_ANY_ARITY = UINT8_MAX };

// X(identifier, name without TVM's prefix, class, fewest operands, most operands)
// clang-format off
#define IR_OPS(X) \
    X(UNMODELLED, "", EFFECT, 0, IR_ANY_ARITY) /* an op of TVM's known only by call.name */ \
    X(FUNCTION, "", EFFECT, 0, IR_ANY_ARITY) /* call.name is a function of the module */ \
    X(ADD, "+", ARITHMETIC, 2, 2) \
    X(SUB, "-", ARITHMETIC, 2, 2) \
    X(MUL, "*", ARITHMETIC, 2, 2) \
    X(DIV, "/", ARITHMETIC, 2, 2) \
    X(MOD, "truncmod", ARITHMETIC, 2, 2) \
    X(FLOORDIV, "//", ARITHMETIC, 2, 2) \
    X(FLOORMOD, "%", ARITHMETIC, 2, 2) \
    X(MIN, "min", ARITHMETIC, 2, 2) \
    X(MAX, "max", ARITHMETIC, 2, 2) \
    X(EQ, "==", COMPARISON, 2, 2) \
    X(NE, "!=", COMPARISON, 2, 2) \
    X(LT, "<", COMPARISON, 2, 2) \
    X(LE, "<=", COMPARISON, 2, 2) \
    X(GT, ">", COMPARISON, 2, 2) \
    X(GE, ">=", COMPARISON, 2, 2) \
    X(AND, "and", LOGIC, 2, 2) \
    X(OR, "or", LOGIC, 2, 2) \
    X(EXP, "exp", MATH, 1, 1) \
    X(EXP2, "exp2", MATH, 1, 1) \
    X(EXP10, "exp10", MATH, 1, 1) \
    X(LOG, "log", MATH, 1, 1) \
    X(LOG2, "log2", MATH, 1, 1) \
    X(LOG10, "log10", MATH, 1, 1) \
    X(LOG1P, "log1p", MATH, 1, 1) \
    X(SQRT, "sqrt", MATH, 1, 1) \
    X(RSQRT, "rsqrt", MATH, 1, 1) \
    X(SIGMOID, "sigmoid", MATH, 1, 1) \
    X(ERF, "erf", MATH, 1, 1) \
    X(FABS, "fabs", MATH, 1, 1) \
    X(FLOOR, "floor", MATH, 1, 1) \
    X(CEIL, "ceil", MATH, 1, 1) \
    X(TRUNC, "trunc", MATH, 1, 1) \
    X(NEARBYINT, "nearbyint", MATH, 1, 1) \
    X(SIN, "sin", MATH, 1, 1) \
    X(COS, "cos", MATH, 1, 1) \
    X(TAN, "tan", MATH, 1, 1) \
    X(ASIN, "asin", MATH, 1, 1) \
    X(ACOS, "acos", MATH, 1, 1) \
    X(ATAN, "atan", MATH, 1, 1) \
    X(SINH, "sinh", MATH, 1, 1) \
    X(COSH, "cosh", MATH, 1, 1) \
    X(TANH, "tanh", MATH, 1, 1) \
    X(ASINH, "asinh", MATH, 1, 1) \
    X(ACOSH, "acosh", MATH, 1, 1) \
    X(ATANH, "atanh", MATH, 1, 1) \
    X(ROUND, "round", MATH, 1, 1) /* ties away from zero; from TVM v0.24 read as nearbyint */ \
    X(POW, "pow", MATH, 2, 2) \
    X(ATAN2, "atan2", MATH, 2, 2) \
    X(HYPOT, "hypot", MATH, 2, 2) \
    X(COPYSIGN, "copysign", MATH, 2, 2) \
    X(NEXTAFTER, "nextafter", MATH, 2, 2) \
    X(FMOD, "fmod", MATH, 2, 2) \
    X(FMA, "fma", MATH, 3, 3) \
    X(BITWISE_AND, "bitwise_and", BITS, 2, 2) \
    X(BITWISE_OR, "bitwise_or", BITS, 2, 2) \
    X(BITWISE_XOR, "bitwise_xor", BITS, 2, 2) \
    X(SHIFT_LEFT, "shift_left", BITS, 2, 2) \
    X(SHIFT_RIGHT, "shift_right", BITS, 2, 2) \
    X(BITWISE_NOT, "bitwise_not", BITS, 1, 1) \
    X(POPCOUNT, "popcount", BITS, 1, 1) \
    X(CLZ, "clz", BITS, 1, 1) \
    X(LDEXP, "ldexp", VALUE, 2, 2) \
    X(ISNAN, "isnan", VALUE, 1, 1) \
    X(IF_THEN_ELSE, "if_then_else", VALUE, 3, 3) \
    X(LIKELY, "likely", VALUE, 1, 1) \
    X(REINTERPRET, "reinterpret", VALUE, 1, 1) \
    X(UNDEF, "undef", VALUE, 0, 0) \
    X(VSCALE, "vscale", VALUE, 0, 0) \
    X(TYPE_ANNOTATION, "type_annotation", VALUE, 0, 1) \
    X(GET_ACTIVE_LANE_MASK, "get_active_lane_mask", VALUE, 2, 2) \
    X(ADDRESS_OF, "address_of", POINTER, 1, 1) \
    X(ACCESS_PTR, "tvm_access_ptr", POINTER, 5, 5) \
    X(HANDLE_ADD_BYTE_OFFSET, "handle_add_byte_offset", POINTER, 2, 2) \
    X(ISNULLPTR, "isnullptr", POINTER, 1, 1) \
    X(ASSUME, "assume", EFFECT, 1, 1) \
    X(CALL_EXTERN, "call_extern", EFFECT, 1, IR_ANY_ARITY) \
    X(CALL_PURE_EXTERN, "call_pure_extern", EFFECT, 1, IR_ANY_ARITY) \
    X(CALL_PACKED, "tvm_call_packed", EFFECT, 1, IR_ANY_ARITY) \
    X(CALL_CPACKED, "tvm_call_cpacked", EFFECT, 1, IR_ANY_ARITY) \
    X(STRUCT_GET, "tvm_struct_get", EFFECT, 3, 3) \
    X(STRUCT_SET, "tvm_struct_set", EFFECT, 4, 4) \
    X(STORAGE_SYNC, "tvm_storage_sync", EFFECT, 1, 3) \
    X(THREAD_ALLREDUCE, "tvm_thread_allreduce", EFFECT, 4, IR_ANY_ARITY) \
    X(THREAD_INVARIANT, "tvm_thread_invariant", EFFECT, 1, 1) \
    X(WARP_ACTIVEMASK, "tvm_warp_activemask", EFFECT, 0, 0) \
    X(WARP_SHUFFLE, "tvm_warp_shuffle", EFFECT, 5, 5) \
    X(WARP_SHUFFLE_UP, "tvm_warp_shuffle_up", EFFECT, 5, 5) \
    X(WARP_SHUFFLE_DOWN, "tvm_warp_shuffle_down", EFFECT, 5, 5) \
    X(WARP_SHUFFLE_XOR, "tvm_warp_shuffle_xor", EFFECT, 5, 5) \
    X(LOAD_MATRIX_SYNC, "tvm_load_matrix_sync", EFFECT, 8, 8) \
    X(STORE_MATRIX_SYNC, "tvm_store_matrix_sync", EFFECT, 8, 8) \
    X(FILL_FRAGMENT, "tvm_fill_fragment", EFFECT, 6, 6) \
    X(MMA_SYNC, "tvm_mma_sync", EFFECT, 8, 8) \
    X(BMMA_SYNC, "tvm_bmma_sync", EFFECT, 8, 8) \
    X(PTX_CP_ASYNC, "ptx_cp_async", EFFECT, 5, 6) \
    X(PTX_COMMIT_GROUP, "ptx_commit_group", EFFECT, 0, 0) \
    X(PTX_WAIT_GROUP, "ptx_wait_group", EFFECT, 1, 1) \
    X(ATOMIC_ADD, "atomic_add", EFFECT, 2, 2)
// clang-format on

typedef enum {
#define X(identifier, name, class, fewest, most) IR_OP_##identifier,
    IR_OPS(X)
#undef X
        IR_OP_COUNT
} IrOp;

typedef struct {
    const char *name;
    IrOpClass op_class;
    uint8_t fewest, most;
} IrOpInfo;

const IrOpInfo *ir_op_info(IrOp op);

// The operator or intrinsic with this name in the table, else IR_OP_UNMODELLED.
IrOp ir_op_named(const char *name);

// The operation of CUDA's or OpenCL's atomic function with this name, else IR_OP_UNMODELLED.
IrOp ir_atomic_op(const char *name);
