// The timeline view.
#include "ir/walk.h"
#include "tests/viz/drawing.h"

#include <string.h>

#define PIPELINE(threads, body)                                                                    \
    KERNEL "def main(A: T.Buffer((4096,), 'float32'), B: T.Buffer((4096,), 'float32')):\n"         \
           " T.func_attr({'calling_conv': 2})\n"                                                   \
           " S = T.alloc_buffer((2, 32), 'float32', scope='shared')\n"                             \
           " tx = T.launch_thread('threadIdx.x', " threads ")\n" body

#define HANDED(rounds, number)                                                                     \
    PIPELINE("64", " if tx < 32:\n  for k in range(" rounds "):\n   S[0, tx] = A[k * 32 + tx]\n"   \
                   "   T.ptx.bar.arrive(1, 64)\n   T.ptx.bar.sync(2, 64)\n"                        \
                   " else:\n  for j in range(2):\n   T.ptx.bar.sync(" number ", 64)\n"             \
                   "   B[j * 32 + tx - 32] = S[0, 63 - tx]\n   T.ptx.bar.arrive(2, 64)\n")

#define COPIED(wait_if)                                                                            \
    PIPELINE("32",                                                                                 \
             " for k in range(100):\n"                                                             \
             "  T.ptx_cp_async('float32', S.data, k % 2 * 32 + tx, A.data, k * 32 + tx, 4)\n"      \
             "  T.ptx_commit_group()\n  if " wait_if ":\n   T.ptx_wait_group(0)\n"                 \
             "  B[k * 32 + tx] = S[k % 2, tx]\n")

static Drawing draw_time(const char *source) {
    return draw((VizRequest){script(source), .view = VIEW_TIMELINE});
}

static size_t count_arrows(const Drawing *drawing, const char *class, const char *from,
                           const char *to) {
    Agraph_t *graph = drawing->graph;
    size_t count = 0;
    for (Agnode_t *node = agfstnode(graph); node; node = agnxtnode(graph, node)) {
        for (Agedge_t *edge = agfstout(graph, node); edge; edge = agnxtout(graph, edge)) {
            const char *own = agget(edge, "class");
            count += own && strcmp(own, class) == 0 && strstr(agget(node, "label"), from) &&
                     strstr(agget(aghead(edge), "label"), to);
        }
    }
    return count;
}

Test(timeline, each_role_has_a_lane_and_each_arrival_an_arrow) {
    Drawing drawing = draw_time(HANDED("2", "1"));
    const SvgText *write = text_with(&drawing, "writes S[0, 0:32]");
    const SvgText *read = text_with(&drawing, "reads S[0, 0:32]");
    cr_expect(text_with(&drawing, "threads 0 to 31")->x <
              text_with(&drawing, "threads 32 to 63")->x);
    cr_expect(write->x < read->x && write->y < read->y);
    cr_expect_eq(count_arrows(&drawing, "order", "arrives at barrier 1", "barrier 1"), 2);
    cr_expect_eq(count_arrows(&drawing, "order", "", ""), 4);
    cr_expect_eq(count_arrows(&drawing, "missing", "", ""), 0);
}

Test(timeline, a_copy_is_in_flight_from_its_issue_to_its_wait) {
    Drawing drawing =
        draw((VizRequest){script(COPIED("k >= 0")), .view = VIEW_TIMELINE, .depth = 6});
    cr_expect(says(&drawing, "issues asynchronous copy") && !says(&drawing, "in thread"));
    cr_expect(says(&drawing, "asynchronous copy for threads 0 to 31"));
    cr_expect_eq(count_arrows(&drawing, "order", "commits group 2", "in group 2"), 1);
    cr_expect_eq(count_arrows(&drawing, "order", "in group 2", "waits up to group 2"), 1);
    cr_expect(says(&drawing, "… 294 steps") && !says(&drawing, "group 3"));
}

Test(timeline, a_late_fault_is_drawn_after_a_fold) {
    Drawing drawing = draw_time(COPIED("k != 77"));
    cr_expect(text_with(&drawing, "k = 0")->y < text_with(&drawing, " steps")->y &&
              text_with(&drawing, " steps")->y < text_with(&drawing, "k = 77")->y);
    cr_expect_eq(count_arrows(&drawing, "missing", "in group 78", "too early"), 1);
    cr_expect(says(&drawing, "✗ reads S[1, 0]") && says(&drawing, "async-hazard"));
    drawing =
        draw((VizRequest){script(COPIED("k != 77")), .view = VIEW_TIMELINE, .unchecked = true});
    cr_expect(!says(&drawing, "✗") && says(&drawing, "The run ended early"));
}

Test(timeline, a_deadlock_shows_what_never_comes) {
    Drawing drawing = draw_time(HANDED("1", "1"));
    cr_expect_eq(count_arrows(&drawing, "missing", "barrier 1 lacks 32", "hangs at barrier 1"), 1);
    drawing = draw_time(HANDED("2", "3"));
    cr_expect_eq(count_arrows(&drawing, "missing", "lacks", "hangs at"), 2);
}

Test(timeline, a_count_that_is_too_low_spreads_arrivals_over_phases) {
    Drawing drawing = draw_time(PIPELINE(
        "32", " M = T.alloc_buffer((1,), 'uint64', scope='shared')\n if tx == 0:\n"
              "  T.ptx.mbarrier.init(T.address_of(M[0]), 16)\n T.tvm_storage_sync('shared')\n"
              " T.ptx.mbarrier.arrive(T.address_of(M[0]))\n"));
    cr_expect(says(&drawing, "arrives at M[0], phases 0 to 1"));
}

Test(timeline, the_manuals_picture_joins_the_read_and_the_refill) {
    Drawing drawing = draw_time(file_text(SOURCE_DIR "/fixtures/pictures/released_too_soon.py"));
    cr_expect_eq(count_arrows(&drawing, "missing", "reads S", "too early"), 1);
    cr_expect_eq(count_arrows(&drawing, "order", "signals full", "waits for full"), 1);
}

Test(timeline, two_tiles_of_one_pool_stay_apart) {
    Drawing drawing = draw_time(PIPELINE(
        "32", " P = T.alloc_buffer((1024,), 'uint8', scope='shared.dyn')\n"
              " V = T.decl_buffer((256,), 'float32', data=P.data, scope='shared.dyn')\n"
              " V[tx] = A[tx]\n V[128 + tx] = A[tx]\n T.ptx_commit_group()\n V[tx] = A[tx]\n"));
    cr_expect_eq(count_texts(&drawing, "writes P[0:128]"), 2);
    cr_expect(says(&drawing, "writes P[512:640]"));
}

Test(timeline, a_buffers_name_stays_text) {
    Drawing drawing = draw_time(
        PIPELINE("32", " M = T.alloc_buffer((1,), 'uint64', scope='shared')\n if tx == 0:\n"
                       "  T.ptx.mbarrier.init(T.address_of(M[0]), 1)\n  "
                       "T.ptx.mbarrier.try_wait(T.address_of(M[0]), 0)\n"));
    cr_expect(says(&drawing, "hangs at M[0], phase 0"));
    VizInput input = script(COPIED("k != 1"));
    IrList buffers = ir_collect(test_arena(), input.module, IR_BUFFER);
    IR_EACH (buffer, buffers)
        ((IrNode *)buffer)->buffer.name = arena_format(test_arena(), "<B>&\\N%s", ir_name(buffer));
    drawing = draw((VizRequest){input, .view = VIEW_TIMELINE});
    cr_expect(says(&drawing, "writes <B>&\\NS[0, 0:32]"));
}

Test(timeline, a_kernel_without_a_pipeline_is_refused) {
    VizRequest request = {script(PIPELINE("32", " B[tx] = A[tx]\n")), .view = VIEW_TIMELINE};
    assert_contains(viz_draw(test_arena(), &request).error, "no pipeline");
}
