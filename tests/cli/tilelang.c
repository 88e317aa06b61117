// Dumps from TileLang, which builds on a TVM of its own.
#include "tests/cli/kernels.h"

#define FOLDER SOURCE_DIR "/fixtures/tilelang"

Test(tilelang, correct_kernels_have_no_finding) {
    Outcome outcome = TIRLINT("--no-db", FOLDER);
    assert_status(outcome, 0);
    assert_contains(outcome.out, "0 errors in 4 functions");
}

Test(tilelang, tiles_are_unknown) {
    Outcome outcome = TIRLINT("--no-db", "--strict", FOLDER "/increment.json");
    assert_status(outcome, 1);
    assert_contains(outcome.out, " rules]: TileLang's tiles are not modelled");
    outcome = TIRLINT("--no-db", "--strict", "--select", "parallel-race", FOLDER "/increment.json");
    assert_status(outcome, 1);
    assert_contains(outcome.out, "unknown[parallel-race]: TileLang's tiles are not modelled");
}

Test(tilelang, a_lowered_kernel_is_proved) {
    assert_status(TIRLINT("--no-db", "--strict", FOLDER "/increment.lowered.json"), 0);
}
