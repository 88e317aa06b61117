// The Graphviz layer: text stays text, errors are noticed, and bytes repeat.
#include "tests/viz/drawing.h"

#include <stdlib.h>
#include <string.h>

static Picture *picture_of(Row row) {
    Picture *picture = picture_new(test_arena());
    Table table = table_new(picture);
    table_open(&table, STYLE_PLAIN, false);
    table_row(&table, row);
    table_close(&table);
    picture_node(picture, picture->graph, &table);
    return picture;
}

static const char *const awkward[][2] = {
    {"a\"b'c", "a\"b'c"},
    {"<script>x</script>", "<script>x</script>"},
    {"</TD></TR>", "</TD></TR>"},
    {"]", "]"},
    {"]]>", "]]>"},
    {"\\N \\G \\E \\L \\l", "\\N \\G \\E \\L \\l"},
    {"ends\\", "ends\\"},
    {"two\\\\", "two\\\\"},
    {"&amp; &#65; &x", "&amp; &#65; &x"},
    {"a--b", "a--b"},
    {"Größe 行列 😀", "Größe 行列 😀"},
    {"bell\a\x7f", "bell\\x07\\x7f"},
    {"cut\xe2\x82", "cut\\xe2\\x82"},
    {"\xed\xa0\x80\xef\xbf\xbf", "\\xed\\xa0\\x80\\xef\\xbf\\xbf"},
};

Test(render, awkward_names_stay_text_in_labels_and_tooltips) {
    for (size_t i = 0; i < COUNT_OF(awkward); i++) {
        Drawing drawing = read_back(picture_of((Row){.text = awkward[i][0], awkward[i][0]}));
        cr_assert_eq(drawing.texts.count, 1);
        cr_expect_str_eq(drawing.texts.items[0].text, awkward[i][1]);
        cr_expect_str_eq(drawing.texts.items[0].tooltip, awkward[i][1]);
    }
}

Test(render, a_newline_is_spelled_out_in_a_label_and_kept_in_a_tooltip) {
    Drawing drawing = read_back(picture_of((Row){.text = "a\nb", "a\nb"}));
    cr_expect_str_eq(text_with(&drawing, "a\\x0ab")->tooltip, "a\nb");
}

Test(render, dot_reads_back_as_the_same_label) {
    for (size_t i = 0; i < COUNT_OF(awkward); i++) {
        Picture *picture = picture_of((Row){.text = awkward[i][0], awkward[i][0]});
        Agraph_t *again = agmemread(picture_render(picture, FORMAT_DOT).bytes);
        cr_assert(again, "%s", awkward[i][1]);
        cr_expect_eq(agnnodes(again), 1);
        cr_expect_str_eq(agget(agfstnode(again), "label"),
                         agget(agfstnode(picture->graph), "label"));
        agclose(again);
    }
}

Test(render, long_text_wraps_outside_brackets_and_loses_nothing) {
    const char *code =
        "C[i, j] = A[i + 1, k + 2] + B[k + 3, j + 4] * averyveryverylongnamewithoutaspace";
    Drawing drawing = read_back(picture_of((Row){.text = code, .width = 36}));
    cr_assert_eq(drawing.texts.count, 4);
    cr_expect_str_eq(drawing.texts.items[0].text, "C[i, j] = A[i + 1, k + 2] + ");
    cr_expect_str_eq(drawing.texts.items[1].text, "    B[k + 3, j + 4] * ");
    cr_expect_str_eq(drawing.texts.items[2].text, "    averyveryverylongnamewithoutaspa");
    cr_expect_str_eq(drawing.texts.items[3].text, "    ce");
}

Test(render, an_early_break_is_better_than_a_broken_name) {
    Drawing drawing =
        read_back(picture_of((Row){.text = "x[0] = a_rather_long_name[0]", .width = 26}));
    cr_expect_str_eq(drawing.texts.items[1].text, "    a_rather_long_name[0]");
}

static long svg_width(const char *text) {
    Image image = picture_render(picture_of((Row){.text = text}), FORMAT_SVG);
    return strtol(strstr(image.bytes, "width=\"") + strlen("width=\""), NULL, 10);
}

Test(render, in_svg_each_column_is_six_points_wide_whatever_the_fonts) {
    long narrow = svg_width("iiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiii");
    cr_expect_eq(svg_width("WWWWWWWWWWWWWWWWWWWWWWWWWWWWWW✓✓✓✓✓ééééé"), narrow);
    long wide = svg_width("iiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiii行列行列行");
    cr_expect(wide - narrow == 60 || wide - narrow == 61, "%ld", wide - narrow);
}

Test(render, a_bad_label_is_an_error_though_the_layout_succeeds) {
    Picture *picture = picture_new(test_arena());
    Table table = table_new(picture);
    text_add(&table.html, "<TABLE><TD>");
    picture_node(picture, picture->graph, &table);
    cr_expect_not_null(picture_render(picture, FORMAT_SVG).error);
    cr_expect_null(picture_render(picture_of((Row){.text = "fine"}), FORMAT_SVG).error);
}

Test(render, every_format_repeats_its_bytes_and_holds_no_date) {
    static const char *const starts[FORMAT_COUNT] = {"digraph", "<?xml", "\x89PNG", "%PDF"};
    for (ImageFormat format = 0; format < FORMAT_COUNT; format++) {
        Image first = picture_render(picture_of((Row){.text = "<é>"}), format);
        Image second = picture_render(picture_of((Row){.text = "<é>"}), format);
        cr_assert(!first.error && !second.error && first.size == second.size);
        cr_expect_arr_eq(first.bytes, second.bytes, first.size);
        cr_expect_arr_eq(first.bytes, starts[format], strlen(starts[format]));
        cr_expect_null(memmem(first.bytes, first.size, "Date", 4));
    }
}

Test(render, no_style_with_a_verdict_relies_on_colour) {
    for (Style style = STYLE_ADDED; style < STYLE_COUNT; style++)
        cr_expect(*style_look(style)->sign && style_look(style)->meaning, "style %d", style);
}
