// What PTX's arithmetic, shuffles and atomics compute. The values are worked out from its manual.
#include "tests/analyzer/exec/harness.h"
#include "tests/support/instructions.h"

#define FORMAT(...) arena_format(test_arena(), __VA_ARGS__)

// The destination D[0], of that type, holds 7 at first. Its bits go to B in parts of 16.
static const char *computing(const char *type, const char *statement) {
    return FORMAT(DEVICE(I32("B", "4"), "1", "1",
                         " D = T.alloc_buffer((2,), '%s', scope='local')\n"
                         " D[0] = T.Cast('%s', 7)\n"
                         " %s\n"
                         " for i in range(4):\n"
                         "  B[i] = T.Cast('int32', T.Cast('uint16', T.Cast('uint64', D[0]) >> "
                         "T.Cast('uint64', i * 16)))\n"),
                  type, type, statement);
}

typedef struct {
    const char *statement;
    uint64_t bits;
} Computed;

static void expect_bits(const char *type, const Computed *cases, size_t count) {
    for (size_t i = 0; i < count; i++) {
        Run run = run_clean(computing(type, cases[i].statement));
        uint64_t bits = 0;
        for (size_t part = 0; part < 4; part++)
            bits |= (uint64_t)element(&run, 0, part) << 16 * part;
        cr_expect_eq(bits, cases[i].bits, "%s gave %#lx", cases[i].statement, bits);
    }
}

#define PTX(name, rest) "T.ptx." #name "(D[0], " rest ", '')"
#define U(value) "T.uint32(" #value "), "
#define S(value) "T.int32(" #value "), "
#define F(value) "T.float32(" #value "), "
#define H(value) "T.uint16(" #value "), "
#define BITS(value) "T.reinterpret('float32', T.uint32(" #value ")), "
#define NOT_A_NUMBER BITS(0x7fc00000)

// clang-format off
Test(computing, integers_wrap_and_shifts_clamp) {
    static const Computed cases[] = {
        {PTX(add_int, U(0xffffffff) U(3) "'u32'"), 2},
        {PTX(sub_int, U(1) U(3) "'u32'"), 0xfffffffe},
        {PTX(mul_int, U(0xffffffff) U(0xffffffff) "'lo', 'u32'"), 1},
        {PTX(mul_int, U(0xffffffff) U(0xffffffff) "'hi', 'u32'"), 0xfffffffe},
        {PTX(mul_int, S(-2) S(3) "'hi', 's32'"), 0xffffffff},
        {PTX(mad_int, U(5) U(6) U(7) "'lo', 'u32'"), 37},
        {PTX(div, S(-7) S(2) "'s32'"), 0xfffffffd},
        {PTX(rem, S(7) S(-4) "'s32'"), 3},
        {PTX(min, S(-1) S(1) "'s32'"), 0xffffffff},
        {PTX(sad, U(3) U(10) U(1) "'u32'"), 8},
        {PTX(abs, S(-9) "'s32'"), 9},
        {PTX(shl, U(3) U(31) "'b32'"), 0x80000000},
        {PTX(shl, U(3) U(70) "'b32'"), 0},
        {PTX(shr, S(-8) U(70) "'s32'"), 0xffffffff},
        {PTX(shr, S(-8) U(28) "'b32'"), 15},
        {PTX(shf, U(0x80000000) U(1) U(33) "'l', 'wrap', 'b32'"), 3},
        {PTX(shf, U(2) U(5) U(33) "'r', 'clamp', 'b32'"), 5},
        {PTX(lop3, U(0xf0) U(0xcc) U(0xaa) "0x6a, 'b32'"), 0x6a},
        {PTX(bfe, U(0xabcd) U(4) U(8) "'u32'"), 0xbc},
        {PTX(bfi, U(0x12) U(0xabcd) U(4) U(8) "'b32'"), 0xa12d},
        {PTX(bmsk, U(4) U(8) "'clamp', 'b32'"), 0xff0},
        {PTX(popc, S(-2) "'b32'"), 31},
        {PTX(clz, U(0) "'b32'"), 32},
        {PTX(bfind, S(-9) "'s32'"), 3},
        {PTX(bfind, U(0) "'shiftamt', 'u32'"), 0xffffffff},
        {PTX(brev, U(6) "'b32'"), 0x60000000},
        {PTX(prmt, U(0x33221180) U(0x77665544) U(0x8741) "'b32'"), 0xff774411},
        {PTX(fns, U(0xaaaaaaaa) U(3) S(2) "'b32'"), 5},
        {PTX(mov_pack_b16x2, "T.int16(-1), T.int16(2), 'b32'"), 0x2ffff},
        {PTX(setp, S(-1) S(0) "'lt', 's32'"), 1},
        {PTX(setp, U(0xffffffff) U(0) "'lo', 'u32'"), 0},
        {"T.ptx.selp(D[0], " U(4) U(5) U(2) "'u32', 'p3')", 4},
        {"T.ptx.xor(D[0], " U(2) U(1) "'pred', 'p1,p2')", 0},
        {"T.ptx.mov(D[0], " U(1) "tx > 0, 'u32', 'pred,keep')", 7},
        {"T.ptx.mov_unpack_b32x2(D[0], T.uint64(0x500000004), 'b64', 's0')", 5},
        {"T.ptx.mov_unpack_b32x2(D[1], D[0], T.uint64(0x500000004), 'b64', '')", 5},
        {"D[0] = T.Cast('uint32', T.cuda.ffs_u32(T.uint32(40)))", 4},
    };
    expect_bits("uint32", cases, COUNT_OF(cases));
}

Test(computing, floats_round_as_their_modifiers_say) {
    static const Computed cases[] = {
        {PTX(add, F(1) F(1e-30) "'rn', 'f32'"), 0x3f800000},
        {PTX(add, F(1) F(1e-30) "'rp', 'f32'"), 0x3f800001},
        {PTX(sub, F(1) F(1e-30) "'rz', 'f32'"), 0x3f7fffff},
        {PTX(sub, F(1) F(1) "'rm', 'f32'"), 0x80000000},
        {PTX(mul, F(1e30) F(1e30) "'rz', 'f32'"), 0x7f7fffff},
        {PTX(mul, F(1e30) F(1e30) "'f32'"), 0x7f800000},
        {PTX(mul, BITS(1) F(2) "'f32'"), 2},
        {PTX(mul, BITS(1) F(2) "'ftz', 'f32'"), 0},
        {PTX(add, F(2) F(3) "'sat', 'f32'"), 0x3f800000},
        {PTX(add, H(0x4000) F(1) "'rn', 'f32', 'bf16'"), 0x40400000},
        {PTX(fma, BITS(0x3f800001) BITS(0x3f800001) BITS(0xbf800002) "'rn', 'f32'"), 0x28800000},
        {PTX(div_f, F(1) F(3) "'rz', 'f32'"), 0x3eaaaaaa},
        {PTX(div_f, F(1) F(3) "'rn', 'f32'"), 0x3eaaaaab},
        {PTX(div_f, F(1e38) F(1e38) "'approx', 'f32'"), 0},
        {PTX(sqrt, F(2) "'rp', 'f32'"), 0x3fb504f4},
        {PTX(ex2, F(-1) "'approx', 'ftz', 'f32'"), 0x3f000000},
        {PTX(max, NOT_A_NUMBER F(2) "'f32'"), 0x40000000},
        {PTX(max, NOT_A_NUMBER F(2) "'NaN', 'f32'"), 0x7fffffff},
        {PTX(max3, F(1) F(-4) F(2) "'abs', 'f32'"), 0x40800000},
        {PTX(copysign, F(-1) F(2) "'f32'"), 0xc0000000},
        {PTX(setp, NOT_A_NUMBER F(1) "'ne', 'f32'"), 0},
        {PTX(setp, NOT_A_NUMBER F(1) "'neu', 'f32'"), 1},
        {PTX(add_half, U(0x3c004000) U(0x3c003c00) "'f16x2'"), 0x40004200},
        {PTX(cvt, F(-2.5) "'rni', 's32', 'f32'"), 0xfffffffe},
        {PTX(cvt, F(-2.5) "'rmi', 's32', 'f32'"), 0xfffffffd},
        {PTX(cvt, F(1e20) "'rzi', 's32', 'f32'"), 0x7fffffff},
        {PTX(cvt, S(300) "'sat', 'u8', 's32'"), 255},
        {PTX(cvt, S(300) "'u8', 's32'"), 44},
        {PTX(cvt, U(0x1000003) "'rz', 'f32', 'u32'"), 0x4b800001},
        {PTX(cvt, H(0xc000) "'f32', 'f16'"), 0xc0000000},
        {PTX(cvt_tf32_f32, BITS(0x3f801000) "'rna', 'tf32', 'f32'"), 0x3f802000},
        {PTX(cvt_f16x2_f32, F(1) F(-2) "'rn', 'f16x2', 'f32'"), 0x3c00c000},
        {PTX(cvt_bf16x2_f32, F(1) F(-2) "'rn', 'relu', 'bf16x2', 'f32'"), 0x3f800000},
        {PTX(cvt_f8x2_f32, F(1000) F(-1) "'rn', 'satfinite', 'e4m3x2', 'f32'"), 0x7eb8},
        {PTX(cvt_f8x2_f32, F(0) F(-1) "'rn', 'satfinite', 'e4m3x2', 'f32'"), 0xb8},
        {PTX(cvt_f4x2_f32, F(2.5) F(-9) "'rn', 'satfinite', 'e2m1x2', 'f32'"), 0x4f},
        {PTX(cvt_f16x2_f4x2, "T.uint8(0x4f), 'rn', 'f16x2', 'e2m1x2'"), 0x4000c600},
        {PTX(cvt_ue8m0x2_f32, F(3) F(0) "'rp', 'satfinite', 'ue8m0x2', 'f32'"), 0x8100},
        {"D[0] = T.cuda.float22bfloat162_rn(T.float32(1), T.float32(2))", 0x40003f80},
        {"D[0] = T.cuda.fp8x4_e4m3_from_float4(" F(1) F(2) F(4) "T.float32(-1))", 0xb8484038},
    };
    expect_bits("uint32", cases, COUNT_OF(cases));
}

Test(computing, pairs_and_wide_integers_fill_64_bits) {
    static const Computed cases[] = {
        {PTX(mov_pack_b32x2, F(1) F(-2) "'b64'"), 0xc00000003f800000},
        {PTX(mul, "T.uint64(0x400000003f800000), T.uint64(0x4040000040000000), 'rz', 'f32x2'"),
         0x40c0000040000000},
        {PTX(mul_wide, U(0xffffffff) U(2) "'wide', 'u32'"), 0x1fffffffe},
        {PTX(mul_int, "T.uint64(0x4000000000000000), T.uint64(12), 'hi', 'u64'"), 3},
    };
    expect_bits("uint64", cases, COUNT_OF(cases));
}

Test(computing, what_is_not_computed_exactly_is_refused) {
    run_refused(computing("uint32", PTX(cvt_rs_f16x2_f32, F(1) F(2) U(3) "'rs', 'f16x2', 'f32'")), "is not computed");
    run_refused(computing("uint32", PTX(prmt, U(1) U(2) U(3) "'b32', 'f4e'")), "is not computed");
    run_refused(computing("uint32", PTX(add_int, S(1) S(2) "'sat', 's32'")), "is not computed");
    run_refused(computing("uint64", PTX(add, "T.float64(1), T.float64(2), 'rz', 'f64'")), "is not computed");
}

Test(computing, an_instruction_without_its_operands_is_not_modelled) {
    run_refused(computing("uint32", PTX(lop3, "'b32'")), "is not modelled");
    run_refused(computing("uint32", PTX(redux_sync, U(1) U(0xffffffff) "'cta', 'u32'")), "is not modelled");
}

#define IN_WARPS(body) DEVICE(I32("A", "64") "," I32("B", "64"), "1", "64", \
    " " ALLOC(D, 2, "int32", "local") " " ALLOC(S, 64, "int32", "shared") " " body "\n B[tx] = D[0]\n")
#define WHOLE_WARP U(0xffffffff)

Test(computing, lanes_exchange_registers) {
    static const struct {
        const char *script;
        double in_third, in_last;
    } cases[] = {
        {IN_WARPS(PTX(shfl_sync, "A[tx], 1, 31, " WHOLE_WARP "'bfly', 'b32'")), 4, 63},
        {IN_WARPS(PTX(shfl_sync, "A[tx], 1, 0x181f, " WHOLE_WARP "'idx', 'b32'")), 2, 58},
        {IN_WARPS(PTX(shfl_sync, "A[tx], 3, 0, " WHOLE_WARP "'up', 'b32'")), 3, 61},
        {IN_WARPS("T.ptx.shfl_sync_p(D[1], D[0], A[tx], 2, 31, " WHOLE_WARP "'down', 'b32', '')"), 1, 0},
        {IN_WARPS(PTX(redux_sync, "A[tx], " WHOLE_WARP "'max', 's32'")), 32, 64},
        {IN_WARPS(PTX(vote_sync_ballot, "A[tx] < 4, " WHOLE_WARP "'ballot', 'b32'")), 7, 0},
        {IN_WARPS("D[0] = T.cuda.warp_reduce(A[tx], 'sum', 4)"), 10, 250},
        {IN_WARPS("D[0] = T.cuda.cta_reduce(A[tx], 'sum', 2, S.data) * 2"), 4160, 4160},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Run run = run_clean(cases[i].script);
        cr_expect(element(&run, 1, 2) == cases[i].in_third && element(&run, 1, 63) == cases[i].in_last,
                  "%s", cases[i].script);
    }
}

Test(computing, an_address_in_shared_memory_may_be_kept_and_computed_with) {
    Run run = run_clean(IN_WARPS(ALLOC(P, 1, "uint32", "local")
        " P[0] = T.cuda.cvta_generic_to_shared(" AT("S[tx]") ")\n"
        " T.ptx.st(P[0], A[tx], 'shared', 'b32', '')\n " BLOCK_BARRIER
        " T.ptx.xor(P[0], P[0], " U(4) "'b32', '')\n"
        " T.ptx.ld(D[0], P[0], 'shared', 'u8', '')"));
    cr_expect(element(&run, 1, 2) == 4 && element(&run, 1, 63) == 63);
}

Test(computing, a_register_of_128_bits_is_packed_and_stored) {
    Run run = run_clean(DEVICE(I32("A", "4") "," I32("B", "4"), "1", "1", " " ALLOC(W, 1, "uint128", "local")
        " T.ptx.mov_pack_b32x4(W[0], A[3], A[2], A[1], A[0], 'b128', '')\n"
        " T.ptx.st(" AT("B[0]") ", W[0], 'global', 'b128', '')\n"));
    cr_expect(element(&run, 1, 0) == 4 && element(&run, 1, 3) == 1);
}

Test(computing, a_pointer_is_not_null_and_an_element_has_a_position) {
    Run run = run_clean(IN_WARPS("D[0] = 0\n if T.reinterpret('uint64', " AT("A[0]") ") != T.uint64(0):\n"
                                 "  D[0] = T.call_intrin('int32', 'tirx.buffer_offset', S[63 - tx])"));
    cr_expect_eq(element(&run, 1, 2), 61);
}

Test(computing, atomics_yield_what_the_cell_held) {
    Run run = run_clean(IN_WARPS("T.ptx.atom(D[0], " AT("A[tx]") ", 5, 'global', 'add', 's32', '')\n"
                                 " T.ptx.red(" AT("A[tx]") ", 10, 'relaxed', 'gpu', 'global', 'max', 's32', '')"));
    cr_expect(element(&run, 1, 2) == 3 && element(&run, 0, 2) == 10 && element(&run, 0, 63) == 69);
}
// clang-format on
