// tirlint contract: what it prints, and its exit codes.
#include "tests/cli/kernels.h"

#define GATHER(store, index)                                                                       \
    PRELUDE "@T.prim_func\n"                                                                       \
            "def main(A: T.Buffer((9,), 'float32'), Ids: T.Buffer((5,), 'int32'),\n"               \
            "         B: T.Buffer((5,), 'float32')):\n"                                            \
            "    for i in range(5):\n"                                                             \
            "        B[" store "] = A[" index "]\n"

Test(propose, its_lines_can_be_pasted_into_check_and_run) {
    scratch_file("k.py", GATHER("i", "Ids[i]"));
    Outcome outcome = TIRLINT("contract", "k.py", "--strict");
    assert_status(outcome, 0);
    cr_expect_str_eq(outcome.out, "# What the caller of main must guarantee.\n"
                                  "all(0 <= Ids[i] <= 8 for i in range(5))\n"
                                  "# Checked: everything is proved.\n");
    assert_status(TIRLINT("k.py", "--strict"), 1);
    const char *line = "\"$(tirlint contract k.py | grep -v '^#')\"";
    assert_status(run_shell("tirlint k.py --strict --assume %s", line), 0);
    assert_status(run_shell("tirlint run k.py --assume %s", line), 0);
}

Test(propose, says_what_is_left) {
    scratch_file("error.py", GATHER("i + 1", "Ids[i]"));
    Outcome outcome = TIRLINT("contract", "error.py");
    assert_status(outcome, 1);
    assert_contains(outcome.out, "# Checked: not a proof. It leaves 1 error");
    scratch_file("float.py", GATHER("i", "T.Cast('int32', A[i])"));
    outcome = TIRLINT("contract", "float.py");
    assert_status(outcome, 0);
    assert_contains(outcome.out,
                    "# No condition was found that helps main.\n# Checked: not a proof");
    assert_status(TIRLINT("contract", "float.py", "--strict"), 1);
}

Test(propose, takes_the_config_and_notes_idle_options) {
    scratch_file("k.py", GATHER("i", "Ids[i]"));
    scratch_file(".tirlint.ini", "[tirlint]\nassume = all(0 <= Ids[b] < 3 for b in range(5))\n");
    Outcome outcome = TIRLINT("contract", "k.py", "--set", "rows=4", "--assume", "columns < 4");
    assert_status(outcome, 0);
    assert_contains(outcome.out, "# main needs no further condition.\n");
    assert_contains(outcome.err, "--set rows applied to no function");
    assert_contains(outcome.err, "'columns < 4' applied to no function");
    assert_status(TIRLINT("contract", "k.py", "--assume", "Ids[0] > 5"), 2);
    assert_status(TIRLINT("contract", "absent.py"), 2);
}

// Its length is a long sum of inputs, each step of which could overflow without a contract.
Test(propose, a_lowered_sliding_window_is_proved_under_its_proposal) {
    Outcome outcome = run_shell("xz -dc '%s' | tirlint contract - --strict",
                                corpus_path("llm/decode_sliding.lowered.json.xz"));
    assert_status(outcome, 0);
    assert_contains(outcome.out, "\npage_table_indptr[B] <= nnz_pages\n");
    assert_contains(outcome.out, "\nall(0 <= length_info[0, i] <= 16 for i in range(B))\n");
}
