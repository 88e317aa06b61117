// TileLang's output, with the host function that alone knows the sizes.
#include "tests/cli/kernels.h"

#define FOLDER SOURCE_DIR "/fixtures/lowered"

// It has a symbolic size, a tensor that may be null, and an all-reduce.
Test(lowered, the_host_function_gives_the_sizes) {
    assert_status(TIRLINT("--no-db", "--strict", FOLDER "/row_sums.json"), 0);
    Outcome outcome = TIRLINT("run", "--no-db", "--set", "m=3", FOLDER "/row_sums.json");
    assert_status(outcome, 0);
    assert_contains(outcome.out, "B: float32[3], 0 of 3 cells never written");
}

Test(lowered, only_the_blocks_whose_stores_meet_are_run) {
    Outcome outcome = TIRLINT("--no-db", FOLDER "/tiles_overlap.json");
    assert_status(outcome, 1);
    assert_contains(outcome.out, "error[thread-race]");
    assert_contains(outcome.out, "bx = 128");
}

Test(lowered, a_tensor_copy_gathers_the_patches_of_an_image) {
    assert_status(TIRLINT("--no-db", "--strict", FOLDER "/patches.json"), 0);
    Outcome outcome =
        TIRLINT("run", "--no-db", FOLDER "/patches.json", "--against", FOLDER "/patches.py");
    assert_status(outcome, 0);
    assert_contains(outcome.out, "Rows agrees");
}
