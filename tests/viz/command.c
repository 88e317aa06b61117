// tirviz as a user runs it.
#include "tests/viz/kernels.h"

Test(command, prints_dot_without_an_output) {
    scratch_file("k.py", OFF_BY_ONE);
    Outcome outcome = TIRVIZ("k.py", "--no-db");
    assert_status(outcome, 0);
    assert_contains(outcome.out, "digraph tirviz {");
    assert_contains(outcome.out, "i = 127");
    assert_lacks(TIRVIZ("k.py", "--no-check").out, "i = 127");
}

Test(command, the_extension_picks_the_format_unless_T_does) {
    scratch_file("k.py", OFF_BY_ONE);
    assert_status(TIRVIZ("k.py", "-o", "a.SVG"), 0);
    assert_contains(file_text(scratch_path("a.SVG")), "<svg");
    assert_status(TIRVIZ("-Tpdf", "k.py", "-o", "a.svg"), 0);
    assert_contains(file_text(scratch_path("a.svg")), "%PDF");
    assert_contains(TIRVIZ("k.py", "-T", "png").out, "PNG");
}

Test(command, another_process_and_folder_give_the_same_bytes) {
    scratch_file("k.py", MISSING_BARRIER);
    scratch_file("copy/k.py", MISSING_BARRIER);
    assert_status(run_shell("set -e; for format in dot svg png pdf; do"
                            "  tirviz k.py --view dataflow -o first.$format;"
                            "  (cd copy; tirviz k.py --jobs 2 --view dataflow -o second.$format);"
                            "  cmp first.$format copy/second.$format; done"),
                  0);
}

Test(command, a_diff_goes_from_the_file_to_the_other) {
    scratch_file("before.py", MISSING_BARRIER);
    scratch_file("after.py", WITH_BARRIER);
    Outcome outcome = TIRVIZ("before.py", "--diff", "after.py");
    assert_contains(outcome.out, "before.py → after.py");
    assert_contains(outcome.out, "1 line added, 0 removed");
}

Test(command, the_assumptions_of_the_config_hold) {
    scratch_file("k.py", KERNEL "def main(a: T.handle, B: T.Buffer((64,), 'int32')):\n"
                                "    n = T.int32()\n"
                                "    A = T.match_buffer(a, (n,), 'int32')\n"
                                "    for i in range(n):\n"
                                "        B[i] = B[i] + A[i]\n");
    assert_contains(TIRVIZ("k.py").out, "✗");
    scratch_file(".tirlint.ini", "assume = n <= 64\n");
    Outcome outcome = TIRVIZ("k.py");
    assert_contains(outcome.out, "✓");
    assert_lacks(outcome.out, "✗");
}

Test(command, trouble_is_exit_2_and_leaves_the_output_as_it_was) {
    static const char *const cases[][2] = {
        {"missing.json", "missing.json"},
        {"k.py --func nothing", "no function named 'nothing'"},
        {"k.py -T gif", "not 'gif'"},
        {"k.py --depth 0", "at least 1"},
        {"k.py --buffer A", "--view access"},
        {"k.py --view ast --diff k.py", "nest view only"},
        {"k.py k.py", "a report takes several"},
        {"k.py k.py -T html --diff k.py", "one other path"},
        {"k.py -T html --view ast", "takes no --view"},
        {"k.py -T html --func nothing", "no function named 'nothing'"},
        {"missing.json -T html", "missing.json"},
        {"k.py --diff missing.json -T html", "missing.json"},
        {"k.py -o out.txt", "out.txt: end the name in"},
    };
    scratch_file("k.py", OFF_BY_ONE);
    const char *output = scratch_file("out.svg", "precious");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Outcome outcome = run_shell("tirviz -o out.svg %s", cases[i][0]);
        assert_status(outcome, 2);
        assert_contains(outcome.err, cases[i][1]);
        cr_expect_str_eq(file_text(output), "precious");
    }
}

Test(command, a_graphviz_without_plugins_is_exit_2_and_leaves_the_output_as_it_was) {
    scratch_file("k.py", OFF_BY_ONE);
    const char *output = scratch_file("out.svg", "precious");
    Outcome outcome = run_shell("mkdir empty && GVBINDIR=empty tirviz k.py -o out.svg");
    assert_status(outcome, 2);
    assert_contains(outcome.err, "Graphviz failed");
    cr_expect_str_eq(file_text(output), "precious");
}
