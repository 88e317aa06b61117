// PTX's instructions and CUDA's helpers that touch only registers. formulas.h says how to read
// them, and "?" is a result that can be checked but not run.
#include "ir/intrinsics/formulas.h"

#define IS(text)                                                                                   \
    TAKES_MORE(ELEMENT), .traits = ASSIGNS, .statement = x_compute_into, .formula = (text)
#define ITSELF "a"
#define RETURNS(text, ...) TAKES(__VA_ARGS__), .value = x_computed, .formula = (text)

// clang-format off
static const IrOpInfo rows[] = {
    {"ptx.mov", IS(ITSELF)},
    {"ptx.mov_pack_b16x2", {"ptx.mov_pack_b32x2"}, IS("pack(a, b)")},
    {"ptx.mov_pack_b16x4", IS("pack(pack(a, b), pack(c, d))")},
    {"ptx.mov_unpack_b16x2", IS("and(bits(a), 0xffff), shr(bits(a), 16)")},
    {"ptx.mov_unpack_b32x2", IS("first(a), second(a)")},
    {"ptx.mov_unpack_b16x4", IS("a, shr(bits(a), 16), shr(bits(a), 32), shr(bits(a), 48)")},

    {"ptx.add", {"ptx.add_int", "ptx.add_half"}, IS("add(widen(a), b)")},
    {"ptx.sub", {"ptx.sub_int", "ptx.sub_half"}, IS("sub(widen(a), b)")},
    {"ptx.mul", {"ptx.mul_half", "ptx.mul_wide"}, IS("mul(a, b)")},
    {"ptx.fma", {"ptx.fma_half", "ptx.mad_f"}, IS("fma(widen(a), widen(b), c)")},
    {"ptx.mul_int", IS("hi: u64: high(a, b); hi: s64: high(a, b); hi: shr(mul(a, b), W); mul(a, b)")},
    {"ptx.mad_int", {"ptx.mad_wide"}, IS("hi: add(high(a, b), c); add(mul(a, b), c)")},
    {"ptx.div", {"ptx.div_f"}, IS("div(a, b)")},
    {"ptx.rem", IS("rem(a, b)")},
    {"ptx.sad", IS("add(sub(max(a, b), min(a, b)), c)")},
    {"ptx.min", IS("min(a, b)")},
    {"ptx.max", IS("max(a, b)")},
    {"ptx.min3", IS("min(min(a, b), c)")},
    {"ptx.max3", IS("max(max(a, b), c)")},
    {"ptx.abs", IS("max(a, sub(0, a))")},
    {"ptx.neg_int", IS("sub(0, a)")},
    {"ptx.abs_f", {"ptx.abs_half"}, IS("abs(a)")},
    {"ptx.neg", {"ptx.neg_half"}, IS("neg(a)")},
    {"ptx.copysign", IS("copysign(a, b)")},
    {"ptx.rcp", IS("rcp(a)")},
    {"ptx.sqrt", IS("sqrt(a)")},
    {"ptx.rsqrt", IS("rsqrt(a)")},
    {"ptx.ex2", {"ptx.ex2_half"}, IS("ex2(a)")},
    {"ptx.lg2", IS("lg2(a)")},
    {"ptx.sin", IS("sin(a)")},
    {"ptx.cos", IS("cos(a)")},
    {"ptx.tanh", {"ptx.tanh_half"}, IS("tanh(a)")},

    {"ptx.and", IS("and(a, b)")},
    {"ptx.or", IS("or(a, b)")},
    {"ptx.xor", IS("xor(a, b)")},
    {"ptx.not", IS("pred: equal(a, 0); not(a)")},
    {"ptx.cnot", IS("equal(a, 0)")},
    {"ptx.lop3", IS("table(a, b, c)")},
    {"ptx.shl", IS("if(less(b, W), shl(a, b), 0)")},
    {"ptx.shr", IS("s16: shr(a, min(b, 15)); s32: shr(a, min(b, 31)); s64: shr(a, min(b, 63)); "
                   "if(less(b, W), shr(bits(a), b), 0)")},
    {"ptx.shf", IS("l: wrap: or(shl(bits(b), and(c, 31)), shr(bits(a), sub(32, and(c, 31)))); "
                   "l: clamp: or(shl(bits(b), min(c, 32)), shr(bits(a), sub(32, min(c, 32)))); "
                   "r: wrap: or(shr(bits(a), and(c, 31)), shl(bits(b), sub(32, and(c, 31)))); "
                   "r: clamp: or(shr(bits(a), min(c, 32)), shl(bits(b), sub(32, min(c, 32))))")},
    {"ptx.bfe", IS("u32: and(shr(a, min(and(b, 255), 32)), sub(shl(1, min(and(c, 255), 32)), 1))")},
    {"ptx.bfi", IS("b32: xor(b, and(xor(b, shl(bits(a), min(and(c, 255), 32))), "
                   "shl(sub(shl(1, min(and(d, 255), 32)), 1), min(and(c, 255), 32))))")},
    {"ptx.bmsk", IS("clamp: shl(sub(shl(1, min(bits(b), 32)), 1), min(bits(a), 32)); "
                    "wrap: shl(sub(shl(1, and(b, 31)), 1), and(a, 31))")},
    {"ptx.popc", IS("popc(bits(a))")},
    {"ptx.clz", IS("sub(W, length(a))")},
    {"ptx.bfind", IS("shiftamt: if(length(a), sub(W, length(a)), -1); sub(length(a), 1)")},
    {"ptx.brev", IS("reverse(a)")},
    {"ptx.prmt", IS("permute(a, b, c)")},
    {"ptx.fns", IS("nth(a, b, c)")},

    {"ptx.setp", {"ptx.setp_half"}, IS("compare(a, b)")},
    {"ptx.setp_pq", IS("compare(a, b), equal(compare(a, b), 0)")},
    {"ptx.setp_bool", {"ptx.setp_half_bool"},
     IS("and: and(compare(a, b), c); or: or(compare(a, b), c); xor: xor(compare(a, b), c)")},
    {"ptx.selp", IS("if(c, a, b)")},

    {"ptx.cvt", {"ptx.cvt_tf32_f32"}, IS("convert(a)")},
    {"ptx.cvt_f8x2_fp16x2", {"ptx.cvt_f6x2_fp16x2", "ptx.cvt_f4x2_fp16x2", "ptx.cvt_ue8m0x2_bf16x2"},
     IS("convert(a)")},
    {"ptx.cvt_f16x2_f8x2", {"ptx.cvt_f16x2_f6x2", "ptx.cvt_f16x2_f4x2"}, IS("convert(a)")},
    {"ptx.cvt_bf16x2_f8x2", {"ptx.cvt_bf16x2_f6x2", "ptx.cvt_bf16x2_f4x2", "ptx.cvt_bf16x2_ue8m0x2"},
     IS("convert(a)")},
    {"ptx.cvt_f16x2_f32", {"ptx.cvt_bf16x2_f32"}, IS("convert(a, b)")},
    {"ptx.cvt_f8x2_f32", {"ptx.cvt_f6x2_f32", "ptx.cvt_f4x2_f32", "ptx.cvt_ue8m0x2_f32"},
     IS("convert(a, b)")},

    {"ptx.cvt_rs_f16x2_f32", {"ptx.cvt_rs_bf16x2_f32", "ptx.cvt_rs_f8x4_f32", "ptx.cvt_rs_f6x4_f32",
                              "ptx.cvt_rs_f4x4_f32"}, IS("?")},
    {"ptx.cvt_pack", {"ptx.cvt_pack_c", "ptx.szext", "ptx.testp", "ptx.slct"}, IS("?")},
    {"ptx.mul24", {"ptx.mad24", "ptx.dp4a", "ptx.dp2a", "ptx.clmad"}, IS("?")},
    {"ptx.set", {"ptx.set_bool", "ptx.set_half", "ptx.set_half_bool", "ptx.set_packed"}, IS("?")},
    {"ptx.lop3_bool", IS("?, ?")},
    {"ptx.setp_half_pq", {"ptx.setp_bool_pq", "ptx.setp_half_bool_pq"}, IS("?, ?")},

    {"cuda.uint_as_float", RETURNS(ITSELF, INTEGER)},
    {"cuda.float_as_uint", RETURNS(ITSELF, FLOAT), GIVES(UINT)},
    {"cuda.make_float2", RETURNS("pack(a, b)", FLOAT, FLOAT)},
    {"cuda.float2_x", RETURNS("first(a)", INTEGER)},
    {"cuda.float2_y", RETURNS("second(a)", INTEGER)},
    {"cuda.fadd2_rn", RETURNS("f32x2 = add(a, b)", INTEGER, INTEGER), GIVES(FIRST)},
    {"cuda.fmul2_rn", RETURNS("f32x2 = mul(a, b)", INTEGER, INTEGER), GIVES(FIRST)},
    {"cuda.fdividef", RETURNS("approx f32 = div(a, b)", FLOAT, FLOAT), GIVES(FIRST)},
    {"cuda.hmin2", RETURNS("bf16x2 = min(a, b)", INTEGER, INTEGER), GIVES(UINT)},
    {"cuda.hmax2", RETURNS("bf16x2 = max(a, b)", INTEGER, INTEGER), GIVES(UINT)},
    {"cuda.half2float", RETURNS("f32 f16 = convert(a)", FLOAT)},
    {"cuda.bfloat162float", RETURNS("f32 bf16 = convert(a)", FLOAT)},
    {"cuda.bfloat1622float2", RETURNS("f32x2 bf16x2 = convert(a)", INTEGER)},
    {"cuda.float22bfloat162_rn", RETURNS("bf16x2 f32 = convert(b, a)", FLOAT, FLOAT), GIVES(UINT)},
    {"cuda.float22bfloat162_rn_from_float2", RETURNS("bf16x2 f32x2 = convert(a)", INTEGER), GIVES(UINT)},
    {"cuda.fp8x4_e4m3_from_float4",
     RETURNS("satfinite e4m3x2 f32 = pack(convert(b, a), convert(d, c))", FLOAT, FLOAT, FLOAT, FLOAT),
     GIVES(UINT)},
    {"cuda.ffs_u32", RETURNS("u32 = length(and(a, sub(0, a)))", INTEGER), GIVES(INT)},
};
// clang-format on

FAMILY(computing, rows);
