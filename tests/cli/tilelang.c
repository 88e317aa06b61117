// Dumps from TileLang, which builds on a TVM of its own.
#include "tests/cli/kernels.h"

#define FOLDER SOURCE_DIR "/fixtures/tilelang"

// Its loop is a T.Persistent, and its fault lies in a macro of TileLang's.
Test(tilelang, a_finding_names_the_authors_line_and_tiles) {
    Outcome outcome = TIRLINT("--no-db", FOLDER "/row_maxima.json");
    assert_status(outcome, 1);
    assert_contains(outcome.out, "T.reduce_max(rows, peak) reads element 0 of peak");
    assert_contains(outcome.out, "reaches T.copy(peak, B[tile * 8:tile * 8 + 8])");
    assert_contains(outcome.out, "make_dumps.py:43:");
    assert_contains(outcome.out, "when bx = 0, w = 0\n");
    assert_contains(outcome.out, "1 error in 1 function");
}

Test(tilelang, tiles_are_proved) {
    assert_status(TIRLINT("--no-db", "--strict", FOLDER "/increment.json", FOLDER "/matmul.json"),
                  0);
}

Test(tilelang, a_lowered_kernel_is_proved) {
    assert_status(TIRLINT("--no-db", "--strict", FOLDER "/increment.lowered.json"), 0);
}

Test(tilelang, tiles_are_not_lowered) {
    Outcome outcome = TIRLINT("lower", FOLDER "/matmul.json");
    assert_status(outcome, 2);
    assert_contains(outcome.err, "its tiles are for TileLang to lower");
}

Test(tilelang, a_script_is_unknown_and_the_message_says_what_to_run) {
    Outcome outcome = TIRLINT("--no-db", FOLDER "/make_dumps.py");
    assert_status(outcome, 0);
    assert_contains(outcome.out, "run 'python -m tirlint script.py' or 'pytest --tirlint'");
    assert_contains(outcome.out, " 0 proved");
}
