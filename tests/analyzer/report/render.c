// Verdicts made by hand, resolved and rendered.
#include "analyzer/report/render.h"

#include "analyzer/report/codec.h"
#include "ir/make.h"
#include "tests/support/support.h"

// `B[1, 2] = B[1, 2]` without spans, in a function and a buffer called `name`.
static FileReport race_in(const char *name) {
    Arena *arena = test_arena();
    IrRef four = ir_int(arena, IR_INT32, 4);
    IrRef buffer = ir_buffer(arena, name, IR_INT32, IR_LIST(arena, four, four), NULL);
    IrList indices = IR_LIST(arena, ir_int(arena, IR_INT32, 1), ir_int(arena, IR_INT32, 2));
    IrRef load = ir_load(arena, buffer, indices), store = ir_store(arena, buffer, indices, load);
    IrRef function = IR_MAKE(arena, .kind = IR_FUNCTION,
                             .function = {name, IR_LIST(arena, buffer), .body = store});
    Finding race = {RULE_PARALLEL_RACE,     "they meet",      {store, store},
                    .other = {load, store}, .buffer = buffer, .cell = 6};
    VEC_PUSH(arena, race.witness, (NamedValue){"i", 0});
    VEC_PUSH(arena, race.witness, (NamedValue){"i", INT64_MAX});
    VEC_PUSH(arena, race.other_witness, (NamedValue){"i", -1});
    VEC_PUSH(arena, race.notes, "keep i serial");
    Verdicts verdicts = {arena, function};
    verdicts_refute(&verdicts, STEP_ISL, &race);
    verdicts_leave_unknown(&verdicts, RULE_OUT_OF_BOUNDS, race.site, "too hard");
    verdicts_leave_unknown(&verdicts, RULE_OUT_OF_BOUNDS, race.other, "too hard");
    verdicts_assume(&verdicts, "n <= 8");
    return report_resolve(arena, "k.json", function, &verdicts, 1);
}

Test(render, text) {
    FileReport report = race_in("B");
    cr_assert_str_eq(render_text(test_arena(), &(Rendering){&report, 1}),
                     "error[parallel-race]: they meet\n"
                     "  --> k.json, line 3 of its listing, in B\n"
                     "   |\n"
                     " 3 |     B[1, 2] = B[1, 2]\n"
                     "   |     ^^^^^^^ one access, when i = 0, i_1 = 9223372036854775807\n"
                     "   |\n"
                     " 3 |     B[1, 2] = B[1, 2]\n"
                     "   |               ^^^^^^^ the other, when i = -1\n"
                     "   = both touch B[1, 2]\n"
                     "   = keep i serial\n\n"
                     "unknown[out-of-bounds]: too hard\n"
                     "  --> k.json, line 3 of its listing, in B, and 1 more\n\n"
                     "the proofs for B in k.json assume\n"
                     "  n <= 8\n\n"
                     "1 error in 1 function: 0 proved, 1 refuted, 2 unknown\n");
}

Test(render, json_is_exact_and_always_has_a_location) {
    FileReport report = race_in("B");
    assert_contains(render_json(test_arena(), &(Rendering){&report, 1}),
                    "{\"file\": \"k.json\", \"line\": 3, \"column\": 5, \"listing\": true}, "
                    "\"witness\": {\"i\": 0, \"i_1\": 9223372036854775807}, \"other\": {");
}

Test(render, names_stay_text) {
    FileReport report = race_in("\033[2J\"\xff\xc2\x9b\xc3\xa9\n::error");
    Rendering rendering = {&report, 1};
    const char *const outputs[] = {
        render_text(test_arena(), &rendering), render_json(test_arena(), &rendering),
        render_sarif(test_arena(), &rendering), render_github(test_arena(), &rendering)};
    for (size_t i = 0; i < COUNT_OF(outputs); i++) {
        assert_contains(outputs[i], "\xc3\xa9");
        assert_lacks(outputs[i], "\033");
        assert_lacks(outputs[i], "\xff");
        assert_lacks(outputs[i], "\xc2\x9b");
        assert_lacks(outputs[i], "\n::error");
    }
    assert_contains(outputs[1], "\"\\u001b[2J\\\"\\ufffd\\u009b\xc3\xa9\\u000a::error\"");
}

Test(codec, reads_what_it_wrote_and_nothing_shorter) {
    Arena *arena = test_arena();
    FileReport report = race_in("B"), decoded;
    Text bytes = {.arena = arena};
    report_encode(&bytes, &report);
    for (size_t size = 0; size < bytes.length; size++)
        cr_assert_not(report_decode(arena, arena_copy(arena, bytes.data, size), size, &decoded));
    cr_assert(report_decode(arena, bytes.data, bytes.length, &decoded));
    cr_assert_str_eq(render_json(arena, &(Rendering){&decoded, 1}),
                     render_json(arena, &(Rendering){&report, 1}));
    cr_assert_str_eq(render_text(arena, &(Rendering){&decoded, 1}),
                     render_text(arena, &(Rendering){&report, 1}));
}
