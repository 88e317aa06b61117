// The saved spline kernels: that they are fresh, and what the checker says of them.
#include "tests/support/support.h"

#define SAVED SOURCE_DIR "/fixtures/spline"

Test(files, are_what_the_builder_makes_today) {
    Outcome outcome = run_shell("build_splines fresh && diff -rq -x '*.[ch]' -x '*.txt' -x data "
                                "fresh '" SAVED "'");
    cr_assert_eq(outcome.status, 0, "run build/build_splines fixtures/spline\n%s%s", outcome.out,
                 outcome.err);
}

Test(files, have_no_error_and_warn_of_what_the_caller_must_guarantee) {
    Outcome outcome = run_shell("tirlint --no-db '" SAVED "'/spline_*.json");
    assert_status(outcome, 0);
    assert_contains(outcome.out, " in 12 functions");
    outcome = TIRLINT("--no-db", SAVED "/spline_vertex.float32.degree2.json");
    assert_contains(outcome.out, "warning[unchecked-input]");
    assert_contains(outcome.out, "kernel_size[d]");
    assert_contains(outcome.out, "row_starts[i]");
}

Test(files, stating_the_guarantees_removes_the_warnings) {
    Outcome outcome = TIRLINT("--no-db", SAVED "/variants/assumed.json");
    assert_status(outcome, 0);
    assert_lacks(outcome.out, "warning");
}
