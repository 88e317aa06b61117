// tirlint check: its reports, its paths and its exit codes.
#include "tests/cli/kernels.h"

#include <string.h>

Test(check, an_error_quotes_the_source_and_gives_the_witness) {
    scratch_file("k.py", FAULTY);
    Outcome outcome = TIRLINT("k.py");
    assert_status(outcome, 1);
    assert_contains(outcome.out, "error[out-of-bounds]: ");
    assert_contains(outcome.out, "  --> k.py:6:16, in main\n"
                                 "   |\n"
                                 " 6 |         B[i] = A[i + 1] - A[i]\n"
                                 "   |                ^^^^^^^^\n"
                                 "   = when i = 127\n");
    assert_contains(outcome.out, "\n1 error in 1 function: ");
    assert_lacks(outcome.out, "\033");
    cr_assert_str_empty(outcome.err);
}

Test(check, json_has_the_promised_fields) {
    scratch_file("k.py", FAULTY);
    const char *out = TIRLINT("check", "k.py", "--format=json").out;
    cr_assert_eq(json_at(out, "schema")->valueint, 1);
    cr_assert_str_eq(json_at(out, "files/0/findings/0/severity")->valuestring, "error");
    cr_assert_str_eq(json_at(out, "files/0/findings/0/location/file")->valuestring, "k.py");
    cr_assert_eq(json_at(out, "files/0/findings/0/location/column")->valueint, 16);
    cr_assert_eq(json_at(out, "files/0/findings/0/witness/i")->valueint, 127);
    cr_assert_eq(json_at(out, "files/0/functions/0/rules/out-of-bounds/refuted")->valueint, 1);
}

Test(check, a_dump_is_quoted_from_the_source_beside_it_or_else_from_its_listing) {
    scratch_file("d/k.py", FAULTY);
    assert_status(TIRLINT("print", "d/k.py", "-o", "d/k.json"), 0);
    assert_contains(TIRLINT("d/k.json").out, "--> d/k.py:6:16, in main\n   |\n 6 | ");
    Outcome alone = run_shell("rm d/k.py && tirlint d/k.json");
    assert_contains(alone.out, "(quoted from the listing of d/k.json)");
    assert_contains(alone.out, "|         B[i] = A[i + 1] - A[i]\n   |                ^^^^^^^^\n");
}

Test(check, a_race_shows_both_accesses) {
    scratch_file("k.py", SHIFT("T.parallel"));
    Outcome outcome = TIRLINT("k.py");
    assert_status(outcome, 1);
    assert_contains(outcome.out, "^ one access, when i = ");
    assert_contains(outcome.out, "^ the other, when i = ");
    assert_contains(outcome.out, "= both touch A[1]\n");
}

Test(check, loops_says_which_could_be_parallel) {
    scratch_file("shift.py", SHIFT("range"));
    scratch_file("fixed.py", FIXED);
    assert_contains(TIRLINT("--loops", "shift.py").out, "i at shift.py:5:5\n    parallel    no: ");
    assert_contains(TIRLINT("--loops", "fixed.py").out, "parallel    yes\n    vectorized  yes\n");
    assert_lacks(TIRLINT("fixed.py").out, "parallel");
}

Test(check, an_unknown_fails_only_when_strict) {
    scratch_file("k.py", PRELUDE "@T.prim_func\n"
                                 "def main(A: T.Buffer((4,), \"int32\")):\n"
                                 "    A[T.call_extern(\"int32\", \"pick\")] = 0\n");
    Outcome outcome = TIRLINT("k.py");
    assert_status(outcome, 0);
    assert_contains(outcome.out, "unknown[out-of-bounds");
    assert_status(TIRLINT("k.py", "--strict"), 1);
}

Test(check, folders_are_sorted_and_pass_over_hidden_and_foreign_files) {
    scratch_file("k/b.py", FIXED);
    scratch_file("k/a/z.py", FIXED);
    scratch_file("k/.hidden/k.py", FAULTY);
    scratch_file("k/package.json", "{\"name\": \"x\"}");
    scratch_file("k/setup.py", "print(1)\n");
    Outcome outcome = TIRLINT("k/", "k/b.py", "--format", "json");
    assert_status(outcome, 0);
    cr_assert_eq(json_count(outcome.out, "files"), 2);
    cr_assert_str_eq(json_at(outcome.out, "files/0/path")->valuestring, "k/a/z.py");
}

Test(check, a_named_foreign_file_is_trouble_unless_skipped) {
    scratch_file("package.json", "{\"name\": \"x\"}");
    assert_status(TIRLINT("package.json"), 2);
    assert_status(TIRLINT(".", "package.json"), 2);
    Outcome skipped = TIRLINT("--skip-foreign", "package.json");
    assert_status(skipped, 0);
    cr_assert(!*skipped.out && !*skipped.err);
}

Test(check, a_file_may_be_named_like_an_option) {
    assert_contains(TIRLINT("--no-db", "-k.py").err, "unknown option '-k.py'");
    scratch_file("-k.py", FAULTY);
    scratch_file("--db=k.py", FAULTY);
    scratch_file("--no-db", FAULTY);
    Outcome outcome = TIRLINT("check", "--skip-foreign", "--no-db", "-k.py", "--db=k.py");
    assert_status(outcome, 1);
    assert_contains(outcome.out, "--> -k.py:");
    assert_contains(outcome.out, "2 errors in 2 functions");
}

Test(check, a_bad_file_does_not_stop_the_others) {
    scratch_file("cut.json", "{\"root_index\": 3, \"nodes\": [");
    scratch_file("k.py", FAULTY);
    Outcome outcome = TIRLINT("--skip-foreign", "cut.json", "absent.json", "k.py");
    assert_status(outcome, 2);
    assert_contains(outcome.err, "tirlint: cut.json: ");
    assert_contains(outcome.err, "tirlint: absent.json: No such file");
    assert_contains(outcome.out, "when i = 127");
}

Test(check, standard_input) {
    scratch_file("k.py", FAULTY);
    assert_status(run_shell("tirlint print k.py -o k.json && cat k.json | tirlint -"), 1);
    assert_contains(run_shell("tirlint - < k.py").out, " 6 |         B[i] = A[i + 1]");
    assert_contains(run_shell("tirlint print - < k.json").out, "B[i] = A[i + 1] - A[i]");
}

Test(check, the_output_does_not_depend_on_the_jobs) {
    for (int i = 0; i < 24; i++)
        scratch_file(arena_format(test_arena(), "k/%d.py", i), i % 3 ? FIXED : FAULTY);
    Outcome alone = TIRLINT("--no-db", "--jobs", "1", "k");
    assert_contains(alone.out, "8 errors in 24 functions");
    cr_assert_str_eq(TIRLINT("--no-db", "--jobs", "7", "k").out, alone.out);
}

Test(check, select_and_ignore) {
    scratch_file("k.py", FAULTY);
    assert_status(TIRLINT("k.py", "--ignore", "bad-call,out-of-bounds"), 0);
    assert_status(TIRLINT("k.py", "--select", "bad-call"), 0);
    assert_status(TIRLINT("k.py", "--select", "bad-call", "--select", "out-of-bounds"), 1);
}

Test(check, usage_errors) {
    const char *const wrong[][2] = {
        {"--select out-of-bound", "no rule 'out-of-bound'"},
        {"--set n", "NAME=INTEGER"},
        {"--set n=8x", "'8x' is not"},
        {"--set n=9223372036854775808", "64-bit"},
        {"--assume 'n <='", "--assume: "},
        {"--jobs -1", "'-1' is not"},
        {"--format xml", "text|json|sarif|github"},
        {"--strict=1", "takes no value"},
        {"--frobnicate", "unknown option"},
        {"--func", "needs a value"},
    };
    scratch_file("k.py", FIXED);
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        Outcome outcome = run_shell("tirlint k.py %s", wrong[i][0]);
        assert_status(outcome, 2);
        assert_contains(outcome.err, wrong[i][1]);
        cr_assert_str_empty(outcome.out);
    }
    assert_status(run_shell("tirlint"), 2);
}

Test(check, a_failed_write_is_trouble) {
    scratch_file("k.py", FIXED);
    assert_status(run_shell("tirlint k.py > /dev/full"), 2);
    assert_status(TIRLINT("print", "k.py", "-o", "absent/k.json"), 2);
}

Test(check, the_manual_has_every_option) {
    const char *manual = file_text(SOURCE_DIR "/docs/cli.md");
    const char *help = run_shell("tirlint --help; tirlint print -h").out;
    assert_contains(help, "  history  ");
    for (const char *at = strstr(help, "\n  --"); at; at = strstr(at + 1, "\n  --"))
        assert_contains(manual, arena_strndup(test_arena(), at + 3, strcspn(at + 3, " \n")));
    cr_assert_str_eq(TIRLINT("--version").out, "tirlint " TIRLINT_VERSION "\n");
}

Test(print, a_failed_write_keeps_the_old_file) {
    scratch_file("k.py", FIXED);
    const char *old = scratch_file("out.json", "old");
    assert_status(run_shell("ulimit -f 0; tirlint print k.py -o out.json 2> /dev/null"), 2);
    cr_assert_str_eq(file_text(old), "old");
    cr_assert_str_eq(run_shell("ls").out, "k.py\nout.json\n");
}

Test(print, the_format_outranks_the_name) {
    scratch_file("k.py", FIXED);
    const char *listing = TIRLINT("print", "k.py").out;
    cr_assert_str_eq(run_shell("tirlint print k.py --format json | tirlint print -").out, listing);
    cr_assert_str_eq(run_shell("tirlint print k.py --format text -o k.json; cat k.json").out,
                     listing);
    assert_contains(TIRLINT("lower", "k.py", "--format", "json").out, "\"tirlint_ir\"");
}

Test(check, func_must_name_a_function_of_some_file) {
    scratch_file("a.py", FAULTY);
    scratch_file("b.py", PRELUDE DIFFERENCE("other", "127", ""));
    assert_contains(TIRLINT(".", "--func", "other").out, "0 errors in 1 function");
    Outcome mistyped = TIRLINT(".", "--func", "mian");
    assert_status(mistyped, 2);
    assert_contains(mistyped.err, "'mian'");
}

Test(check, a_folder_includes_endings_in_capitals) {
    scratch_file("d/K.PY", FAULTY);
    assert_status(TIRLINT("d"), 1);
}

Test(check, only_a_race_is_worded_as_one) {
    const char *out = TIRLINT(SOURCE_DIR "/fixtures/explain/uninitialized-read.bad.py").out;
    assert_contains(out, "^ read here, when i = 0\n");
    assert_contains(out, "^ its value is used here\n");
    assert_lacks(out, "both touch");
    out = TIRLINT(SOURCE_DIR "/fixtures/explain/divergent-barrier.bad.py").out;
    assert_contains(out, "^ reached, when tx = 0\n");
    assert_contains(out, "^ not reached, when tx = 48\n");
}

Test(check, marks_stand_under_the_access_after_wide_characters) {
    scratch_file("k.py", PRELUDE "@T.prim_func\ndef f(éé: T.Buffer((1,)), A: T.Buffer((4,))):\n"
                                 "    éé[0] = A[4]\n");
    assert_contains(TIRLINT("k.py").out, "|     éé[0] = A[4]\n   |             ^^^^\n");
    assert_contains(TIRLINT("--format=sarif", "k.py").out, "\"startColumn\": 13,");
}
