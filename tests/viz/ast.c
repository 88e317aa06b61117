// The ast view.
#include "tests/viz/kernels.h"

#include <string.h>

Test(ast, a_shared_node_is_drawn_once_with_its_type) {
    Drawing drawing = draw((VizRequest){script(OFF_BY_ONE), .view = VIEW_AST});
    cr_expect_eq(count_texts(&drawing, "var i : int32"), 1);
    cr_expect_eq(count_texts(&drawing, "load : float32"), 2);
    cr_expect_eq(agdegree(drawing.graph, node_with(&drawing, "var i : int32"), true, false), 5);
    cr_expect_str_eq(agget(edge_between(&drawing, "binary + : int32", "int 1 :"), "label"), "b");
}

Test(ast, depth_folds_all_but_the_way_to_a_fault) {
    VizRequest request = {script(OFF_BY_ONE), .view = VIEW_AST, .depth = 1, .unchecked = true};
    Drawing drawing = draw(request);
    cr_expect(says(&drawing, "buffer A : float32[128]") && !says(&drawing, "store"));
    cr_expect(says(&drawing, "… 4 below") && says(&drawing, "--depth"));
    request.unchecked = false;
    drawing = draw(request);
    cr_expect_eq(count_texts(&drawing, "load : float32"), 1);
    cr_expect(strstr(agget(node_with(&drawing, "load : float32"), "label"), "i = 127"));
}

Test(ast, focus_starts_at_the_named_node) {
    Drawing drawing = draw((VizRequest){script(WITH_BARRIER), .view = VIEW_AST, .focus = "tx"});
    cr_expect(says(&drawing, "var tx") && !says(&drawing, "var bx"));
}
