// Dumps from TileLang, which builds on a TVM of its own.
#include "tests/cli/kernels.h"

#define FOLDER SOURCE_DIR "/fixtures/tilelang"

Test(tilelang, correct_kernels_have_no_finding) {
    Outcome outcome = TIRLINT("--no-db", FOLDER);
    assert_status(outcome, 0);
    assert_contains(outcome.out, "0 errors in 4 functions");
}

Test(tilelang, tiles_are_proved) {
    assert_status(TIRLINT("--no-db", "--strict", FOLDER "/increment.json", FOLDER "/matmul.json"),
                  0);
}

Test(tilelang, a_lowered_kernel_is_proved) {
    assert_status(TIRLINT("--no-db", "--strict", FOLDER "/increment.lowered.json"), 0);
}
