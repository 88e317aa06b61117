// A picture of many findings is no larger than a picture of a few.
#include "tests/viz/kernels.h"

// The layout's width and height.
typedef struct {
    double width, height;
} Extent;

static Extent extent_of(const char *source, PictureView view) {
    Drawing drawing = draw((VizRequest){script(source), .view = view});
    Extent extent = {0};
    double top = 0;
    VEC_EACH (text, drawing.texts) {
        extent.width = text->x > extent.width ? text->x : extent.width;
        top = text->y < top ? text->y : top;
    }
    extent.height = -top;
    return extent;
}

static const char *races(int count) {
    Text text = {test_arena()};
    text_format(&text,
                KERNEL "def main(A: T.Buffer((32,), 'int32'), B: T.Buffer((%d,), 'int32')):\n"
                       "    T.func_attr({'calling_conv': 2})\n",
                32 * count);
    for (int k = 0; k < count; k++)
        text_format(&text, "    S%d = T.alloc_buffer((32,), 'int32', scope='shared')\n", k);
    text_add(&text, "    tx = T.launch_thread('threadIdx.x', 32)\n");
    for (int k = 0; k < count; k++)
        text_format(&text, "    S%d[tx] = A[tx]\n", k);
    for (int k = 0; k < count; k++)
        text_format(&text, "    B[%d + tx] = S%d[31 - tx]\n", 32 * k, k);
    return text_string(&text);
}

static const char *long_sum(int count) {
    Text text = {test_arena()};
    text_add(&text, KERNEL "def main(A: T.Buffer((8,), 'int32'), B: T.Buffer((8,), 'int32')):\n"
                           "    for i in range(8):\n        B[i] = A[i]");
    for (int k = 1; k <= count; k++)
        text_format(&text, " + A[i + %d]", k);
    text_add(&text, "\n");
    return text_string(&text);
}

static void expect_no_growth(const char *(*kernel)(int)) {
    for (PictureView view = VIEW_NEST; view <= VIEW_AST; view++) {
        Extent few = extent_of(kernel(50), view), many = extent_of(kernel(150), view);
        cr_expect_lt(many.width, 1.5 * few.width, "view %d", view);
        cr_expect_lt(many.height, 1.5 * few.height, "view %d", view);
    }
}

Test(growth, with_races) {
    expect_no_growth(races);
}

Test(growth, with_faults_in_one_statement) {
    expect_no_growth(long_sum);
}

Test(growth, what_is_left_out_is_counted) {
    Drawing drawing = draw((VizRequest){script(long_sum(50))});
    cr_expect_eq(count_texts(&drawing, "Elsewhere in main"), 5);
    cr_expect(says(&drawing, "and 39 more in main"), "%s", drawing.words);
}
