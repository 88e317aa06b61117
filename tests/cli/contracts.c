// Contracts from the command line, the config file and the attribute.
#include "tests/cli/kernels.h"

#define GATHER(name, attribute)                                                                    \
    "@T.prim_func\n"                                                                               \
    "def " name "(a: T.handle, i: T.handle, b: T.handle):\n" attribute                             \
    "    n, rows = T.int32(), T.int32()\n"                                                         \
    "    A = T.match_buffer(a, (rows,), 'float32')\n"                                              \
    "    ids = T.match_buffer(i, (n,), 'int32')\n"                                                 \
    "    B = T.match_buffer(b, (n,), 'float32')\n"                                                 \
    "    for k in range(n):\n"                                                                     \
    "        B[k] = A[ids[k]]\n"
#define IN_RANGE "all(0 <= ids[i] < rows for i in range(n))"

Test(contracts, a_report_lists_the_lines_that_were_used) {
    scratch_file("k.py", PRELUDE GATHER("main", ""));
    assert_status(TIRLINT("--strict", "k.py"), 1);
    Outcome outcome = TIRLINT("--strict", "k.py", "--assume", IN_RANGE, "--assume",
                              "all(ids[i] != 7 for i in range(n))");
    assert_status(outcome, 0);
    assert_contains(outcome.out, "assume\n  " IN_RANGE "\n\n");
    cr_assert_str_empty(outcome.err);
}

Test(contracts, the_attribute_holds_one) {
    scratch_file("k.py",
                 PRELUDE GATHER("main", "    T.func_attr({'tirlint.assume': ['" IN_RANGE "']})\n"));
    assert_status(run_shell("tirlint print k.py -o k.json && tirlint --strict k.py k.json"), 0);
}

Test(contracts, a_section_of_the_config_is_for_one_function_and_in_the_cache_key) {
#define LONG "a_function_whose_name_is_longer_than_the_sections_that_inih_keeps"
    scratch_file("k.py", PRELUDE GATHER(LONG "_1", "") GATHER(LONG "_2", ""));
    scratch_file(".tirlint.ini", "[function " LONG "_1]\nassume = " IN_RANGE "\n");
    const char *out = TIRLINT("k.py").out;
    assert_contains(out, "in " LONG "_2\n");
    assert_lacks(out, "in " LONG "_1\n");
    scratch_file(".tirlint.ini", "[function " LONG "_2]\nassume = " IN_RANGE "\n");
    assert_contains(TIRLINT("k.py").out, "in " LONG "_1\n");
    scratch_file(".tirlint.ini", "[function main]\nignore = bad-call\n");
    assert_contains(TIRLINT("k.py").err, "line 2: a function's section takes only assume");
}

Test(contracts, a_contradiction_is_refused) {
    const char *const pairs[][2] = {
        {"n > 4", "n < 3"},
        {IN_RANGE, "ids[-1] == rows"},
        {"all(ids[i] > 0 for i in range(n))", "all(ids[i] < 0 for i in range(n))"},
        {"all(ids[i] <= ids[i + 1] for i in range(n - 1))", "ids[0] > ids[n - 1]"},
        {"ids[n] == 0", "n > 0"},
    };
    scratch_file("k.py", PRELUDE GATHER("main", ""));
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        Outcome outcome = TIRLINT("k.py", "--assume", pairs[i][0], "--assume", pairs[i][1]);
        assert_status(outcome, 2);
        assert_contains(outcome.err, "the contract of main contradicts itself");
    }
}

Test(contracts, nothing_is_proved_under_one_that_may_be_a_contradiction) {
    const char *distinct = "all(ids[i] != ids[j] for i in range(n) for j in range(i))";
    scratch_file("k.py", PRELUDE GATHER("main", ""));
    assert_status(
        TIRLINT("--strict", "k.py", "--set=n=4096", "--assume", IN_RANGE, "--assume", distinct), 0);
    Outcome outcome = TIRLINT("--strict", "k.py", "--set=n=4096", "--set=rows=4095", "--assume",
                              IN_RANGE, "--assume", distinct);
    assert_status(outcome, 1);
    assert_contains(outcome.out, "no input was found that keeps its contract");
}

Test(contracts, an_option_that_applies_to_nothing_gets_a_note_from_the_cache_too) {
    scratch_file("k.py", PRELUDE GATHER("main", ""));
    scratch_file("other.py", FIXED);
    scratch_file(".tirlint.ini", "[function mian]\nassume = n > 1\n");
    for (int run = 0; run < 2; run++) {
        Outcome outcome = TIRLINT("k.py", "other.py", "--set=n=4", "--set=m=4", "--assume",
                                  IN_RANGE, "--assume=idz[0] == 0");
        assert_status(outcome, 0);
        assert_contains(outcome.err, "--set m applied to no function");
        assert_contains(outcome.err, "--assume 'idz[0] == 0' applied to no function");
        assert_contains(outcome.err, "'n > 1' applied to no function: none called mian");
        assert_lacks(outcome.err, "--set n");
        assert_lacks(outcome.err, "all(");
    }
    cr_assert_str_empty(TIRLINT("--skip-foreign", "k.py").err);
}

Test(contracts, an_undeclared_read_behind_an_input_goes_with_its_rule) {
    scratch_file("k.py", PRELUDE
                 "@T.prim_func(s_tir=True)\n"
                 "def main(A: T.Buffer((1,), 'int32'), C: T.Buffer((2,), 'int32'), k: T.int32):\n"
                 "    if k > 0:\n"
                 "        with T.sblock('b'):\n"
                 "            T.reads()\n"
                 "            T.writes(A[0])\n"
                 "            A[0] = C[1]\n");
    assert_status(TIRLINT("--strict", "k.py"), 1);
    assert_contains(TIRLINT("k.py").out, "safe if it never runs, which is up to the caller's k");
    assert_status(TIRLINT("--strict", "--ignore=block-region", "k.py"), 0);
}
