#include "ir/read/tvm/class.h"

#include "ir/support/arena.h"

#include <string.h>

// clang-format off
#define OPERATOR(key, op) {key, TVM_OPERATOR, IR_OP_##op}
static const TvmKey keys[] = {
    {"", TVM_NULL}, {"None", TVM_NULL},

    {"IntImm", TVM_INT_IMM}, {"UIntImm", TVM_INT_IMM}, {"FloatImm", TVM_FLOAT_IMM},
    {"StringImm", TVM_STRING_IMM}, {"Var", TVM_VAR}, {"Variable", TVM_VAR},
    {"SizeVar", TVM_SIZE_VAR}, {"Any", TVM_ANY}, {"Cast", TVM_CAST}, {"Not", TVM_NOT},
    {"Select", TVM_SELECT}, {"Ramp", TVM_RAMP}, {"Broadcast", TVM_BROADCAST},
    {"Shuffle", TVM_SHUFFLE}, {"Let", TVM_LET}, {"Load", TVM_LOAD},
    {"BufferLoad", TVM_BUFFER_LOAD}, {"ProducerLoad", TVM_BUFFER_LOAD},
    {"TensorLoad", TVM_BUFFER_LOAD}, {"Call", TVM_CALL}, {"Reduce", TVM_REDUCE},
    OPERATOR("Add", ADD), OPERATOR("Sub", SUB), OPERATOR("Mul", MUL), OPERATOR("Div", DIV),
    OPERATOR("Mod", MOD), OPERATOR("FloorDiv", FLOORDIV), OPERATOR("FloorMod", FLOORMOD),
    OPERATOR("Min", MIN), OPERATOR("Max", MAX), OPERATOR("EQ", EQ), OPERATOR("NE", NE),
    OPERATOR("LT", LT), OPERATOR("LE", LE), OPERATOR("GT", GT), OPERATOR("GE", GE),
    OPERATOR("And", AND), OPERATOR("Or", OR), OPERATOR("BitwiseAnd", BITWISE_AND),
    OPERATOR("BitwiseOr", BITWISE_OR), OPERATOR("BitwiseXor", BITWISE_XOR),
    OPERATOR("BitwiseNot", BITWISE_NOT), OPERATOR("LShift", SHIFT_LEFT),
    OPERATOR("RShift", SHIFT_RIGHT),

    {"SeqStmt", TVM_SEQ}, {"LetStmt", TVM_BIND}, {"Bind", TVM_BIND}, {"AttrStmt", TVM_ATTR},
    {"AssertStmt", TVM_ASSERT}, {"Store", TVM_STORE}, {"BufferStore", TVM_BUFFER_STORE},
    {"ProducerStore", TVM_BUFFER_STORE}, {"Provide", TVM_BUFFER_STORE},
    {"Allocate", TVM_ALLOCATE}, {"AllocateConst", TVM_ALLOCATE}, {"AllocBuffer", TVM_ALLOC_BUFFER},
    {"DeclBuffer", TVM_DECL_BUFFER}, {"For", TVM_FOR}, {"While", TVM_WHILE},
    {"IfThenElse", TVM_IF}, {"Evaluate", TVM_EVALUATE}, {"Break", TVM_BREAK},
    {"Continue", TVM_CONTINUE}, {"Return", TVM_RETURN}, {"Block", TVM_BLOCK}, {"SBlock", TVM_BLOCK},
    {"BlockRealize", TVM_BLOCK_REALIZE}, {"SBlockRealize", TVM_BLOCK_REALIZE},
    {"Realize", TVM_REALIZE}, {"ProducerRealize", TVM_REALIZE}, {"BufferRealize", TVM_REALIZE},
    {"ProducerConsumer", TVM_PRODUCER_CONSUMER}, {"Free", TVM_FREE}, {"Prefetch", TVM_PREFETCH},
    {"ScopeIdDefStmt", TVM_SCOPE_ID}, {"TilePrimitiveCall", TVM_TILE_CALL},

    {"Buffer", TVM_BUFFER}, {"Tensor", TVM_TENSOR}, {"Range", TVM_RANGE},
    {"BufferRegion", TVM_REGION}, {"TensorRegion", TVM_REGION}, {"MatchBufferRegion", TVM_MATCH},
    {"IterVar", TVM_ITER_VAR}, {"CommReducer", TVM_REDUCER}, {"TileLayout", TVM_TILE_LAYOUT},
    {"ComposeLayout", TVM_COMPOSE_LAYOUT},
    {"PrimType", TVM_PRIM_TYPE}, {"PointerType", TVM_POINTER_TYPE}, {"BufferType", TVM_BUFFER_TYPE},
    {"Type", TVM_NO_TYPE}, {"TupleType", TVM_NO_TYPE}, {"Op", TVM_OP},
    {"GlobalVar", TVM_GLOBAL_VAR}, {"Span", TVM_SPAN}, {"SequentialSpan", TVM_SPAN},
    {"Target", TVM_TARGET}, {"DictAttrs", TVM_DICT_ATTRS}, {"Array", TVM_ARRAY}, {"Map", TVM_MAP},
    {"StrMap", TVM_MAP}, {"String", TVM_TEXT}, {"DataType", TVM_TEXT}, {"int", TVM_PLAIN_INT},
    {"BoxInt", TVM_PLAIN_INT}, {"BigInt", TVM_PLAIN_INT},
    {"bool", TVM_PLAIN_BOOL}, {"BoxBool", TVM_PLAIN_BOOL},
    {"float", TVM_PLAIN_FLOAT}, {"BoxFloat", TVM_PLAIN_FLOAT},

    {"PrimFunc", TVM_PRIM_FUNC}, {"LoweredFunc", TVM_LOWERED_FUNC}, {"HybridOp", TVM_HYBRID_OP},
    {"IRModule", TVM_MODULE},
};
// clang-format on

const char *tvm_unprefixed(const char *name) {
    static const char *const prefixes[] = {"tir.", "tirx.", "s_tir.",  "prim.",   "ir.",
                                           "te.",  "ffi.",  "target.", "runtime."};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        size_t length = strlen(prefixes[i]);
        if (strncmp(name, prefixes[i], length) == 0)
            return name + length;
    }
    return name;
}

TvmKey tvm_classify(const char *key) {
    // Without a prefix it is HalideIR's pair of statements.
    if (strcmp(key, "Block") == 0)
        return (TvmKey){key, TVM_SEQ};
    // Data, where te.Tensor is the result of an operation.
    if (strcmp(key, "ffi.Tensor") == 0)
        return (TvmKey){key, TVM_UNKNOWN};
    const char *name = tvm_unprefixed(key);
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (strcmp(keys[i].key, name) == 0)
            return (TvmKey){key, keys[i].class, keys[i].op};
    }
    return (TvmKey){key, TVM_UNKNOWN};
}
