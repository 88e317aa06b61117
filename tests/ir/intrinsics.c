// The rows, and what expansion keeps and makes.
#include "ir/intrinsics/row.h"
#include "ir/prepare.h"
#include "ir/print.h"
#include "ir/read/read.h"
#include "ir/walk.h"
#include "tests/support/support.h"

#include <string.h>

#define HEAD "from tvm.script import ir as I, tirx as T\n"
#define PARAMS "(A: T.Buffer((256,), 'float32'), n: T.int32):\n"
#define MEMSET "T.call_extern('int32', 'memset', A.data, 0, 16)"
#define FRAGMENT "F = T.alloc_buffer((256,), 'float32', scope='wmma.accumulator')\n "

static IrRef module_of(const char *body) {
    return test_module(
        arena_format(test_arena(), HEAD "@T.prim_func\ndef main" PARAMS " %s\n", body));
}

static IrRef last_statement(IrRef module) {
    IrRef body = module->module.functions.items[0]->function.body;
    return body->kind == IR_SEQ ? body->items.items[body->items.count - 1] : body;
}

static IrRef prepared(const char *body) {
    return last_statement(ir_prepare(test_arena(), module_of(body)));
}

Test(intrinsics, every_spelling_finds_its_own_row) {
#define X(name) &ir_##name##_family,
    const IrFamily *const families[] = {IR_FAMILIES(X)};
    for (size_t i = 1; i < COUNT_OF(families); i++) {
        for (const IrOpInfo *row = families[i]->rows; row < families[i]->rows + families[i]->count;
             row++) {
            cr_expect(row->name ? ir_intrinsic_named(row->name) == row : !!row->symbols[0]);
            for (size_t at = 0; at < IR_MOST_SPELLINGS; at++) {
                IrNode call = {IR_CALL, .call = {IR_OP_FUNCTION, row->symbols[at]}};
                cr_expect(!row->aliases[at] || ir_intrinsic_named(row->aliases[at]) == row);
                cr_expect(!row->symbols[at] || ir_intrinsic_of(&call).row == row);
            }
        }
    }
    for (IrOp op = IR_OP_ADD; op < IR_OP_COUNT; op++)
        cr_expect_eq(ir_op_named(ir_op_info(op)->name), op < IR_OP_ATOMIC ? op : IR_OP_UNMODELLED);
}

Test(intrinsics, a_function_without_them_keeps_its_identity) {
    IrRef module = module_of("A[0] = T.exp(A[1]) + T.call_extern('float32', 'other', A.data)");
    cr_expect_eq(ir_prepare(test_arena(), module), module);
}

Test(intrinsics, an_expansion_leads_back_to_its_statement) {
    IrRef module = module_of(FRAGMENT "T.tvm_fill_fragment(F.data, 16, 16, 16, 0, T.float32(0))");
    IrRef written = last_statement(module), attr = last_statement(ir_prepare(test_arena(), module));
    cr_assert(ir_expanded_statement(attr) == written && attr->attr.node == written);
    cr_expect(ir_expansion_is_collective(attr));
    IrRef store = ir_collect(test_arena(), attr->attr.body, IR_STORE).items[0];
    cr_expect(ir_as_written(store) == written && store->span == written->span);
    cr_expect(!ir_expansion_is_collective(prepared(MEMSET)));
}

Test(intrinsics, a_form_that_no_row_covers_stays) {
    const char *const bodies[] = {
        FRAGMENT "T.tvm_fill_fragment(F.data, n, 16, 16, 0, T.float32(0))",
        FRAGMENT "T.tvm_fill_fragment(F.data, 16, 16, 16, T.Ramp(0, 1, 2), T.float32(0))",
        FRAGMENT "T.tvm_mma_sync(F.data, 0, F.data, 0, F.data, 0, F.data, 0)",
        "T.tvm_fill_fragment(A.data, 16, 16, 16, 0, T.float32(0))",
        "T.ptx_cp_async('float32', A.data, A.data, 16)",
        "T.call_extern('int32', 'printf', '%n', A.data)",
        "A[0] = T.Cast('float32', " MEMSET ")",
    };
    for (size_t i = 0; i < COUNT_OF(bodies); i++)
        cr_expect(!prepared(bodies[i])->written, "%s", bodies[i]);
}

Test(intrinsics, a_function_of_the_module_takes_precedence) {
    IrRef module =
        test_module(HEAD "@I.ir_module\nclass M:\n @T.prim_func\n def main" PARAMS "  " MEMSET
                         "\n @T.prim_func\n def memset" PARAMS "  A[0] = 0.0\n");
    cr_expect_eq(ir_prepare(test_arena(), module), module);
}

Test(intrinsics, a_pure_call_that_gets_a_pointer_may_follow_it) {
#define LLVM(operand) "T.evaluate(T.call_llvm_pure_intrin('int32', T.uint32(1), " operand "))"
    cr_expect(ir_call_traits(prepared(LLVM("n"))->operand) & IR_TRAIT_PURE);
    cr_expect_not(ir_call_traits(prepared(LLVM("A.data"))->operand) & IR_TRAIT_PURE);
    cr_expect_eq(ir_call_traits(prepared("T.no_such_op(n)")->operand), 0);
}

Test(intrinsics, attributes_have_a_meaning_and_no_file_can_forge_an_expansion) {
    const struct {
        const char *key;
        IrAttributeMeaning meaning;
    } cases[] = {{"pragma_unroll_explicit", IR_ATTRIBUTE_HINT},
                 {"tirx.dyn_smem_bytes", IR_ATTRIBUTE_HINT},
                 {"async_scope", IR_ATTRIBUTE_ASYNC},
                 {"reduce_scope", IR_ATTRIBUTE_REDUCER},
                 {"hand_threaded", IR_ATTRIBUTE_HAND_THREADED},
                 {"pragma_parallel_launch_point", IR_ATTRIBUTE_UNMODELLED},
                 {"compute_scope_2", IR_ATTRIBUTE_UNMODELLED},
                 {prepared(MEMSET)->attr.key, IR_ATTRIBUTE_UNMODELLED}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        IrRef attr = prepared(
            arena_format(test_arena(), "with T.attr(0, '%s', 1):\n  " MEMSET, cases[i].key));
        cr_expect_eq(ir_attribute_meaning(attr), cases[i].meaning, "%s", cases[i].key);
    }
    cr_expect_eq(ir_attribute_meaning(prepared(MEMSET)), IR_ATTRIBUTE_EXPANSION);
}

Test(intrinsics, our_json_names_a_published_one_as_its_op) {
    Arena *arena = test_arena();
    const char *json = ir_write_json(
        arena, module_of(FRAGMENT "T.tvm_fill_fragment(F.data, 16, 16, 16, 0, T.float32(0))"));
    assert_contains(json, "\"op\": \"tvm_fill_fragment\", \"args\"");
    IrRead read = ir_read_bytes(arena, "own.json", json, strlen(json), NULL);
    cr_assert_eq(read.status, IR_READ_OK, "%s", read.error);
    cr_expect(ir_expanded_statement(last_statement(ir_prepare(arena, read.module))));
}
