// Silencing, the config file, --new-since and the CI formats.
#include "tests/cli/kernels.h"

Test(silencing, a_comment_names_the_rule) {
    scratch_file("k.py", PRELUDE DIFFERENCE("main", "128", " # tirlint: ignore[bad-call]"));
    assert_status(TIRLINT("k.py"), 1);
    scratch_file("k.py", PRELUDE DIFFERENCE("main", "128",
                                            " # padded #tirlint:ignore[bad-call, out-of-bounds]"));
    Outcome outcome = TIRLINT("k.py");
    assert_status(outcome, 0);
    assert_contains(outcome.out, "; 1 silenced\n");
    const char *json = TIRLINT("k.py", "--format", "json").out;
    cr_assert_eq(json_count(json, "files/0/findings"), 0);
    cr_assert_eq(json_at(json, "files/0/silenced")->valueint, 1);
}

Test(silencing, an_attribute_covers_the_function) {
    scratch_file("k.py", PRELUDE "@T.prim_func\n"
                                 "def main(A: T.Buffer((4,), \"int32\")):\n"
                                 "    T.func_attr({\"tirlint.ignore\": [\"out-of-bounds\"]})\n"
                                 "    for i in range(4):\n"
                                 "        A[i] = A[i + 1]\n");
    Outcome outcome = TIRLINT("k.py");
    assert_status(outcome, 0);
    assert_contains(outcome.out, "; 1 silenced\n");
}

Test(silencing, a_comment_beside_a_cached_dump_is_never_stale) {
    scratch_file("k.py", FAULTY);
    assert_status(run_shell("tirlint print k.py -o k.json && tirlint k.json"), 1);
    scratch_file("k.py", PRELUDE DIFFERENCE("main", "128", "  # tirlint: ignore[out-of-bounds]"));
    assert_status(TIRLINT("k.json"), 0);
    scratch_file("k.py", PRELUDE DIFFERENCE("main", "128", "  # later"));
    assert_contains(TIRLINT("k.json").out, "A[i]  # later\n");
}

Test(config, lies_at_the_root_and_yields_to_select) {
    scratch_file("sub/k.py", FAULTY);
    scratch_file(".tirlint.ini",
                 "\xef\xbb\xbf[tirlint]\r\nignore = bad-call,\r\n    out-of-bounds\r\n");
    commit_all();
    assert_status(run_shell("cd sub && tirlint k.py"), 0);
    assert_status(run_shell("cd sub && tirlint k.py --select out-of-bounds"), 1);
}

Test(config, excludes_paths) {
    scratch_file("old/k.py", FAULTY);
    scratch_file("new/k.bad.py", FAULTY);
    scratch_file("new/old/k.py", FIXED);
    scratch_file(".tirlint.ini", "exclude = /old/, *.bad.py\n");
    assert_contains(TIRLINT(".").out, "0 errors in 1 function");
    Outcome named = TIRLINT("old/k.py");
    assert_status(named, 0);
    assert_contains(named.err, "old/k.py is excluded");
}

Test(config, holds_assumptions) {
    scratch_file("k.py", PRELUDE "@T.prim_func\n"
                                 "def main(a: T.handle, B: T.Buffer((64,), \"int32\")):\n"
                                 "    n = T.int32()\n"
                                 "    A = T.match_buffer(a, (n,), \"int32\")\n"
                                 "    for i in range(n):\n"
                                 "        B[i] = A[i]\n");
    assert_status(TIRLINT("k.py"), 1);
    assert_status(TIRLINT("lower", "k.py"), 1);
    assert_status(TIRLINT("lower", "k.py", "--assume", "n <= 64"), 0);
    scratch_file(".tirlint.ini", "[tirlint]\nassume = n <= 64\n");
    assert_status(TIRLINT("k.py"), 0);
    assert_status(TIRLINT("lower", "k.py"), 0);
}

Test(config, mistakes_name_their_line) {
    const char *const wrong[][2] = {
        {"\nselect = nothing\n", "line 2: there is no rule 'nothing'"},
        {"exclued = x\n", "line 1: 'exclued'"},
        {"assume = n <\n", "line 1: "},
        {"[tirlint]\nexclude\n", "line 2: expected"},
        {"[lint]\nignore = bad-call\n", "not [lint]"},
        {arena_format(test_arena(), "exclude = %0300d\n", 1), "line 1: more than"},
    };
    scratch_file("k.py", FIXED);
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        scratch_file(".tirlint.ini", wrong[i][0]);
        Outcome outcome = TIRLINT("k.py");
        assert_status(outcome, 2);
        assert_contains(outcome.err, wrong[i][1]);
    }
}

Test(new_since, a_commit_need_not_have_been_checked) {
    scratch_file("k.py", FAULTY);
    commit_all();
    scratch_file("k.py", "# lines move\n\n" FAULTY);
    Outcome moved = TIRLINT("--new-since", "HEAD", "--no-db", "k.py");
    assert_status(moved, 0);
    assert_contains(moved.out, "; 1 already in HEAD\n");
    assert_status(run_shell("git mv k.py renamed.py && tirlint --new-since HEAD renamed.py"), 0);
    assert_status(TIRLINT("--new-since", "nowhere", "renamed.py"), 2);
}

Test(new_since, trying_again_does_not_make_a_fault_old) {
    scratch_file("k.py", FAULTY);
    commit_all();
    scratch_file("k.py", FAULTY DIFFERENCE("other", "128", ""));
    scratch_file("added.py", FAULTY);
    assert_status(TIRLINT("."), 1);
    for (int attempt = 0; attempt < 2; attempt++)
        assert_contains(TIRLINT("--new-since", "HEAD", ".").out, "2 new errors in 3 functions");
}

Test(new_since, a_file_that_git_ignores_goes_by_the_records) {
    scratch_file(".gitignore", "made/\n");
    scratch_file("made/k.py", FAULTY);
    commit_all();
    assert_status(TIRLINT("--new-since", "HEAD", "made"), 1);
    assert_status(TIRLINT("--new-since", "HEAD", "made"), 1);
    assert_status(TIRLINT("made"), 1);
    assert_status(TIRLINT("--new-since", "HEAD", "made"), 0);
}

Test(new_since, a_recorded_run) {
    scratch_file("k.py", FIXED);
    assert_status(TIRLINT("k.py"), 0);
    scratch_file("k.py", FAULTY);
    assert_status(TIRLINT("k.py"), 1);
    assert_status(TIRLINT("k.py", "--new-since", "1"), 1);
    assert_status(TIRLINT("./k.py", "--new-since", "2"), 0);
    assert_status(TIRLINT("k.py", "--new-since", "99"), 2);
}

Test(formats, github_escapes_and_names_files_from_the_root) {
    scratch_file("sub/a,b:c%.py", FAULTY);
    commit_all();
    Outcome outcome = run_shell("cd sub && tirlint --format github .");
    assert_status(outcome, 1);
    assert_contains(outcome.out, "::error file=sub/a%2Cb%3Ac%25.py,line=6,col=16,endColumn=24,"
                                 "title=tirlint out-of-bounds::");
    assert_contains(outcome.out, "%0Awhen i = 127");
}

Test(formats, sarif) {
    scratch_file("a b.py", FAULTY DIFFERENCE("other", "128", " # tirlint: ignore[out-of-bounds]"));
    const char *log = TIRLINT("--format", "sarif", "a b.py", "absent.json").out;
    const char *place = "runs/0/results/0/locations/0/physicalLocation/artifactLocation/uri";
    cr_assert_str_eq(json_at(log, "version")->valuestring, "2.1.0");
    cr_assert_str_eq(json_at(log, place)->valuestring, "a%20b.py");
    cr_assert_str_eq(json_at(log, "runs/0/results/0/ruleId")->valuestring, "out-of-bounds");
    cr_assert_eq(json_count(log, "runs/0/results/0/suppressions"), 0);
    cr_assert_eq(json_count(log, "runs/0/results/1/suppressions"), 1);
    cr_assert(cJSON_IsFalse(json_at(log, "runs/0/invocations/0/executionSuccessful")));
}
