// The access view.
#include "ir/make.h"
#include "ir/walk.h"
#include "tests/viz/kernels.h"
#include "viz/scene.h"

#include <string.h>

// The text of the cell whose tooltip starts with `tooltip`.
static const char *cell(const Drawing *drawing, const char *tooltip) {
    VEC_EACH (text, drawing->texts) {
        if (strncmp(text->tooltip, tooltip, strlen(tooltip)) == 0)
            return text->text;
    }
    return "no such cell";
}

static Drawing draw_cells(const char *source, const char *buffer) {
    return draw((VizRequest){script(source), .view = VIEW_ACCESS, .buffer = buffer});
}

Test(access, cells_name_the_thread_that_writes_and_the_one_that_reads) {
    Drawing drawing = draw_cells(WITH_BARRIER, "S");
    cr_expect(says(&drawing, "Written by threadIdx.x") && says(&drawing, "Read by threadIdx.x"));
    cr_expect_str_eq(cell(&drawing, "S[5]: 1 write"), "5");
    cr_expect_str_eq(cell(&drawing, "S[5]: 1 read"), "58");
    cr_expect(!says(&drawing, "raced"));
}

Test(access, the_buffer_at_fault_is_the_default_and_shows_the_cell_outside) {
    Drawing drawing = draw_cells(OFF_BY_ONE, NULL);
    cr_expect_str_eq(cell(&drawing, "A[128]: 1 read"), "✗127");
    cr_expect_str_eq(cell(&drawing, "A[3]: 2 reads"), "2+");
    cr_expect(says(&drawing, "when i = 127") && !says(&drawing, "never written"));
}

Test(access, every_raced_cell_is_marked) {
    Drawing drawing = draw_cells(MISSING_BARRIER, NULL);
    cr_expect_str_eq(cell(&drawing, "S[9]: 1 write"), "↯9");
    cr_expect_str_eq(cell(&drawing, "S[60]: 1 read"), "↯3");
    drawing = draw((VizRequest){script(MISSING_BARRIER), .view = VIEW_ACCESS, .buffer = "S",
                                .unchecked = true});
    cr_expect(!says(&drawing, "↯"));
}

Test(access, cells_never_written_are_marked) {
    Drawing drawing = draw_cells(KERNEL "def main(B: T.Buffer((3, 4), 'int32')):\n"
                                        "    for i, j in T.grid(3, 3):\n"
                                        "        B[i, j] = 1\n",
                                 NULL);
    cr_expect_str_eq(cell(&drawing, "B[2, 1]: 1 write"), "2");
    cr_expect_str_eq(cell(&drawing, "B[2, 3]: 0 writes"), "∅");
}

Test(access, a_host_buffer_shows_what_its_kernel_does) {
    Drawing drawing = draw((VizRequest){host_and_kernel(), .view = VIEW_ACCESS, .buffer = "Out"});
    cr_expect_str_eq(cell(&drawing, "Out[17]: 1 write"), "17");
}

Test(access, a_view_of_unbound_size_is_as_large_as_what_the_host_passes) {
    Arena *arena = test_arena();
    VizInput input = host_and_kernel();
    IrRef output = input.module->module.functions.items[1]->function.params.items[1];
    IrNode unsized = *output;
    unsized.buffer.shape = IR_LIST(arena, ir_var(arena, "size", IR_INT32));
    input.module = ir_substitute(arena, input.module, IR_LIST(arena, output),
                                 IR_LIST(arena, ir_make(arena, &unsized)));
    Drawing drawing =
        draw((VizRequest){input, .view = VIEW_ACCESS, .buffer = "B", .unchecked = true});
    cr_expect_str_eq(cell(&drawing, "B[63]: 1 write"), "63", "%s", drawing.words);
}

Test(access, a_long_kernel_is_traced_around_its_fault_and_says_so) {
    Drawing drawing = draw_cells(KERNEL "def main(B: T.Buffer((5000000,), 'int8')):\n"
                                        "    for i in range(5000001):\n"
                                        "        B[i] = T.int8(1)\n",
                                 NULL);
    cr_expect_str_eq(cell(&drawing, "B[5000000]: 1 write"), "✗5000000");
    cr_expect_str_eq(cell(&drawing, "B[4999990]: 1 write"), "4999990");
    cr_expect(says(&drawing, "i within 4999489..5000000") && says(&drawing, "A window from B["));
    cr_expect(!says(&drawing, "never written"));
}

Test(access, a_buffer_too_large_to_hold_still_shows_its_fault) {
    Drawing drawing = draw_cells(KERNEL "def main(B: T.Buffer((2000000000,), 'float32')):\n"
                                        "    for i in range(2000000001):\n"
                                        "        B[i] = T.float32(1)\n",
                                 NULL);
    cr_expect_str_eq(cell(&drawing, "B[2000000000]: 1 write"), "✗2000000000");
    cr_expect_str_eq(cell(&drawing, "B[1999999999]: 1 write"), "1999999999");
}

Test(access, an_unknown_buffer_is_an_error) {
    VizRequest request = {script(OFF_BY_ONE), .view = VIEW_ACCESS, .buffer = "Z"};
    cr_expect_str_eq(viz_draw(test_arena(), &request).error, "there is no buffer named 'Z'");
}

Test(access, neighbours_of_different_threads_differ_in_colour) {
    Drawing drawing = draw_cells(KERNEL "def main(A: T.Buffer((2, 5), 'int32')):\n"
                                        "    ty = T.launch_thread('threadIdx.y', 2)\n"
                                        "    tx = T.launch_thread('threadIdx.x', 5)\n"
                                        "    A[ty, tx] = 0\n",
                                 NULL);
    const char *lead = "COLOR=\"#999999\" BGCOLOR=\"", *tints[10];
    const char *at = agget(node_with(&drawing, "Written by"), "label");
    for (size_t i = 0; i < COUNT_OF(tints); i++) {
        at = strstr(at, lead);
        cr_assert(at);
        at += strlen(lead);
        tints[i] = arena_strndup(test_arena(), at, strcspn(at, "\""));
    }
    for (size_t i = 5; i < COUNT_OF(tints); i++) {
        cr_expect_str_neq(tints[i], tints[i - 5]);
        cr_expect_str_neq(tints[i], tints[i - 1]);
    }
}

// A run that is cut short may never get to it, so the finding alone must say so.
Test(access, a_witness_in_a_call_that_writes_is_a_write) {
    VizRequest request = {script(KERNEL "def main(A: T.Buffer((8,), 'int32')):\n"
                                        "    T.func_attr({'calling_conv': 2})\n"
                                        "    S = T.alloc_buffer((4,), 'int32', scope='shared')\n"
                                        "    tx = T.launch_thread('threadIdx.x', 2)\n"
                                        "    T.ptx.cp_async('int32', S.data, 0, A.data, tx, 4)\n")};
    const Mark *mark = scene_open(test_arena(), &request).subjects.items[0].marks->all.items[0];
    cr_expect_eq(mark->finding->site.node->kind, IR_CALL);
    cr_expect_eq(mark->expanded->site.node->kind, IR_STORE);
}
