// Checking, lowering, running and files, and the manual's example.
#include "tests/analyzer/api/builder.h"

static TirNode shifted_copy(int extent) {
    TirNode a = FLOATS("A", 4), b = FLOATS("B", 4), i = VAR("i");
    return MAIN(FOR(i, extent, SET(b, i, AT(a, ADD(i, INT(1))))), a, b);
}

Test(services, the_example_prints_what_the_manual_says) {
    Outcome outcome = RUN(BUILD_DIR "/api_example");
    assert_status(outcome, 0);
    assert_contains(file_text(SOURCE_DIR "/docs/c-api.md"),
                    arena_format(test_arena(), "```text\n%s```", outcome.out));
}

Test(services, a_lint_error_is_a_fault_and_stops_lowering) {
    TirResult checked = tir_check(C, shifted_copy(4));
    cr_assert(checked.status == TIR_FAULT && checked.errors == 1, "%s", checked.text);
    assert_contains(checked.text, "when i = 3");
    assert_contains(checked.json, "\"out-of-bounds\"");
    expect_error(tir_lower(C, shifted_copy(4), NULL), "error[out-of-bounds]");
    checked = tir_check(C, shifted_copy(3));
    cr_assert(checked.status == TIR_OK && !checked.unknowns, "%s", checked.text);
}

Test(services, lowering_stops_after_the_named_pass) {
    TirNode a = tir_buffer(C, "A", "float32", TIR_LIST(INT(2), INT(4))), i = VAR("i");
    TirNode store = tir_store(C, a, TIR_LIST(INT(1), i), REAL(0));
    TirNode function = MAIN(tir_for(C, TIR_VECTORIZED, i, NULL, INT(4), NULL, store), a);
    assert_contains(listing(tir_lower(C, function, "flatten")), "T.vectorized(4)");
    assert_lacks(listing(tir_lower(C, function, NULL)), "T.vectorized");
    expect_error(tir_lower(C, function, "polish"), "there is no pass 'polish'");
}

Test(services, a_run_that_fails_changes_no_array) {
    float b[4] = {0};
    const TirArgument fitting = {"B", "float32", (const int64_t[]){4}, 1, b};
    const TirArgument short_one = {"B", "float32", (const int64_t[]){3}, 1, b};
    TirResult faulty = tir_run(C, shifted_copy(4), NULL, &fitting, 1);
    cr_assert(faulty.status == TIR_FAULT && faulty.errors == 1, "%s", faulty.text);
    TirResult refused = tir_run(C, shifted_copy(3), NULL, &short_one, 1);
    cr_assert_eq(refused.status, TIR_ERROR);
    assert_contains(refused.text, "parameter B is float32[4], but its argument is float32[3]");
    cr_assert(b[0] == 0 && b[1] == 0 && b[2] == 0);
    assert_contains(tir_run(C, shifted_copy(3), "other", NULL, 0).text, "no function 'other'");
}

Test(services, files_that_cannot_be_read_or_written) {
    expect_error(tir_read(C, scratch_path("absent.json")), "absent.json: No such file");
    TirResult saved = tir_save(C, shifted_copy(3), scratch_path("absent/k.json"));
    cr_assert_eq(saved.status, TIR_ERROR);
    assert_contains(saved.text, "cannot write ");
    cr_assert_str_empty(run_shell("ls").out);
}
