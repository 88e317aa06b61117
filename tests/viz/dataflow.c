// The dataflow view.
#include "tests/viz/kernels.h"

#include <string.h>

Test(dataflow, stages_stand_between_buffers_grouped_by_scope) {
    Drawing drawing = draw((VizRequest){script(WITH_BARRIER), .view = VIEW_DATAFLOW});
    cr_expect_eq(agnnodes(drawing.graph), 5);
    cr_expect_eq(agnedges(drawing.graph), 4);
    cr_expect(edge_between(&drawing, "▤ A", "= A[tx") && edge_between(&drawing, "= A[tx", "▥ S"));
    cr_expect(edge_between(&drawing, "▥ S", "= S[63") && edge_between(&drawing, "= S[63", "▤ B"));
    cr_expect(strstr(cluster_label(&drawing, node_with(&drawing, "▥ S")), "shared"));
    cr_expect(strstr(cluster_label(&drawing, node_with(&drawing, "▤ B")), "global: outputs"));
}

Test(dataflow, the_temporaries_of_a_call_are_not_shown) {
    VizInput fill = script(KERNEL "def main(A: T.Buffer((8,), 'float32')):\n"
                                  "    T.mma_fill('float32', 8, A.data, 0)\n");
    Drawing drawing = draw((VizRequest){fill, .view = VIEW_DATAFLOW});
    cr_expect_eq(agnnodes(drawing.graph), 2);
    cr_expect(edge_between(&drawing, "mma_fill", "▤ A"));
}

Test(dataflow, an_init_is_told_from_the_update) {
    VizInput sum =
        script(KERNEL "def main(A: T.Buffer((8,), 'int32'), B: T.Buffer((1,), 'int32')):\n"
                      "    for k in range(8):\n"
                      "        with T.block('sum'):\n"
                      "            vk = T.axis.reduce(8, k)\n"
                      "            with T.init():\n"
                      "                B[0] = 0\n"
                      "            B[0] = B[0] + A[vk]\n");
    Drawing drawing = draw((VizRequest){sum, .view = VIEW_DATAFLOW});
    assert_contains(drawing.words, "block sum ✓ init: B[0] = 0 ✓ B[0] = B[0] + A[vk]");
}

Test(dataflow, a_race_joins_its_stages) {
    Drawing drawing = draw((VizRequest){script(MISSING_BARRIER), .view = VIEW_DATAFLOW});
    Agedge_t *race = race_edge(&drawing);
    cr_assert(race);
    cr_expect_neq(aghead(race), agtail(race));
}

Test(dataflow, a_launch_reads_and_writes_what_its_kernel_does) {
    Drawing drawing = draw((VizRequest){host_and_kernel(), .view = VIEW_DATAFLOW});
    cr_expect(edge_between(&drawing, "▤ In", "launch reverse"));
    cr_expect(edge_between(&drawing, "launch reverse", "▤ Out"));
    Agedge_t *launch = edge_between(&drawing, "launch reverse", "▥ S");
    cr_assert(launch);
    Agraph_t *target = agsubg(drawing.graph, agget(launch, "lhead"), false);
    cr_expect(strstr(agget(target, "label"), "kernel reverse"));
}

Test(dataflow, reads_flow_through_bindings_and_conditions) {
    VizInput input =
        script(KERNEL "def main(A: T.Buffer((8,), 'int32'), M: T.Buffer((8,), 'int32'),"
                      " B: T.Buffer((8,), 'int32'), C: T.Buffer((8,), 'int32')):\n"
                      "    for i in range(8):\n"
                      "        x: T.let[T.int32] = A[i]\n"
                      "        if M[i] > 0:\n"
                      "            B[i] = x\n"
                      "        else:\n"
                      "            C[i] = 7\n");
    Drawing drawing = draw((VizRequest){input, .view = VIEW_DATAFLOW});
    cr_expect(edge_between(&drawing, "▤ A", "= x") && edge_between(&drawing, "▤ M", "= x"));
    cr_expect(edge_between(&drawing, "▤ M", "= 7") && !edge_between(&drawing, "▤ A", "= 7"));
}

Test(dataflow, a_pointer_given_to_a_foreign_call_is_dashed) {
    VizInput input = script(KERNEL "def main(A: T.Buffer((8,), 'int32')):\n"
                                   "    T.call_extern('int32', 'fill', A.data)\n");
    Drawing drawing = draw((VizRequest){input, .view = VIEW_DATAFLOW});
    cr_expect_str_eq(agget(edge_between(&drawing, "fill", "▤ A"), "style"), "dashed");
}

Test(dataflow, an_intrinsic_reads_and_writes_what_its_expansion_does) {
    VizInput copy =
        script(KERNEL "def main(A: T.Buffer((8,), 'int32'), B: T.Buffer((8,), 'int32')):\n"
                      "    T.call_extern('int32', 'memcpy', T.address_of(B[1]), A.data, 32)\n");
    Drawing drawing = draw((VizRequest){copy, .view = VIEW_DATAFLOW});
    cr_expect_eq(agnnodes(drawing.graph), 3);
    cr_expect_eq(agnedges(drawing.graph), 2);
    cr_expect(edge_between(&drawing, "▤ A", "memcpy") && edge_between(&drawing, "memcpy", "▤ B"));
    for (PictureView view = VIEW_NEST; view <= VIEW_AST; view++) {
        drawing = draw((VizRequest){copy, .view = view});
        cr_expect(says(&drawing, "memcpy") && says(&drawing, "out-of-bounds"));
        assert_lacks(drawing.words, "element in range");
    }
}
