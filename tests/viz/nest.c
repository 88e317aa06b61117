// The nest view, its folding, and the overview.
#include "ir/make.h"
#include "tests/viz/kernels.h"

#include <string.h>

Test(nest, boxes_nest_in_program_order) {
    Drawing drawing = draw((VizRequest){script(WITH_BARRIER)});
    const SvgText *grid = text_with(&drawing, "blockIdx.x: bx in range(1)");
    const SvgText *alloc = text_with(&drawing, "alloc S: float32[64], shared, 256 bytes");
    const SvgText *thread = text_with(&drawing, "threadIdx.x: tx in range(64)");
    const SvgText *store = text_with(&drawing, "✓ S[tx] = A[tx]");
    const SvgText *barrier = text_with(&drawing, "tvm_storage_sync");
    const SvgText *load = text_with(&drawing, "✓ B[tx] = S[63 - tx]");
    cr_expect(grid->y < alloc->y && alloc->y < thread->y && thread->y < store->y);
    cr_expect(store->y < barrier->y && barrier->y < load->y);
    cr_expect(grid->x < thread->x);
    cr_expect_str_eq(store->tooltip, "kernel.py:8\nS[tx] = A[tx]");
    cr_expect(says(&drawing, "kernel.py: what runs where") && says(&drawing, "GPU threads"));
    cr_expect_null(race_edge(&drawing));
}

Test(nest, a_fault_is_marked_with_its_witness) {
    Drawing drawing = draw((VizRequest){script(OFF_BY_ONE)});
    cr_expect(text_with(&drawing, "✓ B[i] = A[i]")->y <
              text_with(&drawing, "✗ B[i] = A[i + 1]")->y);
    cr_expect(text_with(&drawing, "out-of-bounds:")->y < text_with(&drawing, "when i = 127")->y);
}

Test(nest, unchecked_leaves_all_verdicts_out) {
    Drawing drawing = draw((VizRequest){script(OFF_BY_ONE), .unchecked = true});
    cr_expect(says(&drawing, "B[i] = A[i + 1]") && says(&drawing, "Not checked."));
    cr_expect(!says(&drawing, "✓") && !says(&drawing, "✗") && !says(&drawing, "proved"));
}

Test(nest, a_race_is_an_edge_between_its_accesses) {
    Drawing drawing = draw((VizRequest){script(MISSING_BARRIER)});
    Agedge_t *race = race_edge(&drawing);
    cr_assert(race);
    cr_expect_str_neq(agget(race, "tailport"), agget(race, "headport"));
    cr_expect(says(&drawing, "✗ S[tx] = A[tx]") && says(&drawing, "✗ B[tx] = S[63 - tx]"));
}

Test(nest, a_host_points_at_its_kernel) {
    Drawing drawing = draw((VizRequest){host_and_kernel()});
    cr_expect(edge_between(&drawing, "function host", "kernel reverse"));
    drawing = draw((VizRequest){host_and_kernel(), .check.function = "host"});
    cr_expect_eq(agnnodes(drawing.graph), 1);
    cr_expect(says(&drawing, "--func reverse"));
}

static VizInput long_kernel(void) {
    Text source = {.arena = test_arena()};
    text_add(&source,
             KERNEL "def main(A: T.Buffer((400,), 'int32'), B: T.Buffer((9,), 'int32')):\n");
    for (int i = 0; i < 400; i++) {
        text_format(&source, "    %s[%d] = %d\n", i == 100 ? "B" : "A",
                    i == 100   ? 0
                    : i == 200 ? 400
                               : i,
                    i);
        if (i == 300)
            text_add(&source, "    T.tvm_storage_sync('shared')\n");
    }
    return script(text_string(&source));
}

Test(nest, folding_keeps_the_fault_and_says_how_to_open_the_rest) {
    Drawing drawing = draw((VizRequest){long_kernel()});
    cr_expect(says(&drawing, "✗ A[400] = 200") && says(&drawing, "A[199] = 199"));
    cr_expect(!says(&drawing, "B[0] = 100") && says(&drawing, "lines that write A, B"));
    cr_expect(says(&drawing, "of the 404 lines of main") && says(&drawing, "--depth"));
    cr_expect(says(&drawing, "A[300] = 300 ══ T.tvm_storage_sync"));
    cr_expect_lt(drawing.texts.count, 130);
}

Test(nest, focus_and_depth_open_what_was_folded) {
    Drawing focused = draw((VizRequest){long_kernel(), .focus = "B"});
    cr_expect(says(&focused, "B[0] = 100") && says(&focused, "✗ A[400] = 200"));
    cr_expect(!says(&focused, "A[5] = 5"));
    Drawing whole = draw((VizRequest){long_kernel(), .depth = 1});
    cr_expect_eq(count_texts(&whole, "] = "), 400);
    cr_expect(!says(&whole, "Folded"));
}

Test(nest, depth_shuts_deeper_boxes) {
    Drawing drawing = draw((VizRequest){script(WITH_BARRIER), .depth = 1});
    cr_expect(
        says(&drawing, "threadIdx.x: tx in range(64) … 3 lines that write S, B, with 1 barrier"));
}

Test(nest, names_that_match_nothing_are_errors) {
    VizRequest request = {script(OFF_BY_ONE), .focus = "j"};
    cr_expect_str_eq(viz_draw(test_arena(), &request).error,
                     "there is no block, loop or buffer named 'j'");
    request = (VizRequest){request.input, .check.function = "f"};
    cr_expect_str_eq(viz_draw(test_arena(), &request).error, "there is no function named 'f'");
}

static VizInput module_of(IrList functions) {
    return (VizInput){IR_MAKE(test_arena(), .kind = IR_MODULE, .module = {functions}), "k.json"};
}

Test(nest, different_buffers_of_one_name_are_numbered) {
    Arena *arena = test_arena();
    IrRef first = ir_buffer(arena, "A", IR_INT32, (IrList){0}, NULL);
    IrRef second = ir_buffer(arena, "A", IR_INT32, (IrList){0}, NULL);
    IrRef taken = ir_buffer(arena, "A_1", IR_INT32, (IrList){0}, NULL);
    IrRef copy = ir_store(arena, first, (IrList){0}, ir_load(arena, second, (IrList){0}));
    IrRef function = IR_MAKE(arena, .kind = IR_FUNCTION,
                             .function = {"f", IR_LIST(arena, first, second, taken), .body = copy});
    Drawing drawing = draw((VizRequest){module_of(IR_LIST(arena, function))});
    cr_expect(says(&drawing, "A[()] = A_2[()]"));
}

Test(nest, many_functions_get_an_overview_with_their_faults) {
    IrVec functions = {0};
    for (int i = 0; i < 9; i++) {
        IrNode function =
            *script(i == 7 ? OFF_BY_ONE : WITH_BARRIER).module->module.functions.items[0];
        function.function.name = arena_format(test_arena(), "layer%d", i);
        VEC_PUSH(test_arena(), functions, ir_make(test_arena(), &function));
    }
    Drawing drawing = draw((VizRequest){module_of(ir_list_of(functions))});
    cr_expect_eq(agnnodes(drawing.graph), 9);
    cr_expect(strstr(agget(node_with(&drawing, "layer7"), "label"), "i = 127"));
    cr_expect(says(&drawing, "overview") && says(&drawing, "--func NAME"));
}

Test(nest, statements_shared_exponentially_are_cut_short_in_every_view) {
    Arena *arena = test_arena();
    IrNode function = *script(OFF_BY_ONE).module->module.functions.items[0];
    for (int i = 0; i < 80; i++) {
        IrRef body = function.function.body;
        function.function.body =
            IR_MAKE(arena, .kind = IR_SEQ, .items = IR_LIST(arena, body, body));
    }
    VizInput input = module_of(IR_LIST(arena, ir_make(arena, &function)));
    Drawing nest = draw((VizRequest){input, .unchecked = true});
    cr_expect(says(&nest, "The end of main is left out"));
    Drawing flow = draw((VizRequest){input, .view = VIEW_DATAFLOW, .unchecked = true});
    cr_expect(says(&flow, "of the first"));
    Drawing ast = draw((VizRequest){input, .view = VIEW_AST, .unchecked = true});
    cr_expect_lt(agnnodes(ast.graph), 100);
}

Test(nest, an_unknown_beside_an_error_keeps_its_own_sign) {
    Drawing drawing =
        draw((VizRequest){script(KERNEL "def main(A: T.Buffer((4,), 'int32')):\n"
                                        "    A[4] = A[T.call_extern('int32', 'pick')]\n")});
    cr_expect(says(&drawing, "✗ A[4] ="), "%s", drawing.words);
    cr_expect(says(&drawing, "? out-of-bounds unknown"), "%s", drawing.words);
}

Test(nest, an_unwritten_value_is_no_race) {
    const char *source = file_text(SOURCE_DIR "/fixtures/explain/uninitialized-read.bad.py");
    Drawing drawing = draw((VizRequest){script(source)});
    cr_expect(says(&drawing, "its value is used here"), "%s", drawing.words);
    cr_expect_eq(agnedges(drawing.graph), 0);
}

Test(nest, a_statement_with_a_call_that_is_not_modelled_gets_no_tick) {
    Drawing drawing = draw((VizRequest){
        script(KERNEL "def main(A: T.Buffer((4,), 'int32'), B: T.Buffer((2,), 'int32')):\n"
                      "    B[0] = A[0]\n"
                      "    B[1] = A[1] + T.call_extern('int32', 'peek', A.data)\n")});
    cr_expect(says(&drawing, "✓ B[0] = A[0]"));
    cr_expect(says(&drawing, "B[1] = A[1]") && !says(&drawing, "✓ B[1]"));
    cr_expect(says(&drawing, "rules unknown"));
}

Test(nest, a_loop_that_retries_a_wait_is_drawn) {
    Drawing drawing =
        draw((VizRequest){script("from tvm.script import tirx as T\n@T.prim_func\ndef main():\n"
                                 " tx = T.launch_thread('threadIdx.x', 32)\n"
                                 " M = T.alloc_buffer((1,), 'uint64', scope='shared')\n"
                                 " P = T.alloc_buffer((1,), 'uint32', scope='local')\n"
                                 " while P[0] == T.uint32(0):\n"
                                 "  T.ptx.mbarrier_test_wait_parity(P[0], T.address_of(M[0]), 0, "
                                 "'test_wait', 'b64', '')\n")});
    cr_expect(says(&drawing, "mbarrier_test_wait_parity"));
}
