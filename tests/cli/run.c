// tirlint run: its reports, its comparisons and its exit codes.
#include "ir/support/text.h"
#include "tests/cli/kernels.h"

#include <string.h>

#define ARRAYS SOURCE_DIR "/fixtures/arrays/"
#define KERNEL(params, body) PRELUDE "@T.prim_func\ndef main(" params "):\n" body
#define PAIR(shape, type) "A: T.Buffer(" shape ", '" type "'), B: T.Buffer(" shape ", '" type "')"

#define COPY(type, change)                                                                         \
    KERNEL(PAIR("(2, 3, 4)", type), "    for i, j, k in T.grid(2, 3, 4):\n"                        \
                                    "        B[i, j, k] = A[i, j, k]" change "\n")

static const char runaway[] = KERNEL("A: T.Buffer((1,), 'int32')", "    A[0] = 1\n"
                                                                   "    while A[0] > 0:\n"
                                                                   "        A[0] = 1\n");

Test(run, every_form_of_npy_comes_back_as_numpy_would_save_it) {
    static const char *const forms[] = {"float32",  "fortran",  "big_endian",
                                        "version2", "version3", "big_endian_fortran"};
    scratch_file("k.py", COPY("float32", ""));
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        assert_status(run_shell("tirlint run k.py --input A='" ARRAYS "%s.npy' --output 1=b.npy && "
                                "cmp b.npy '" ARRAYS "float32.npy' && rm b.npy",
                                forms[i]),
                      0);
}

Test(run, a_wrong_array_names_the_parameter_and_both_types) {
    scratch_file("k.py", COPY("float32", ""));
    Outcome outcome = TIRLINT("run", "k.py", "--input", "A=" ARRAYS "empty.npy");
    assert_status(outcome, 2);
    assert_contains(outcome.err, "parameter A is float32[2, 3, 4], but ");
    assert_contains(outcome.err, "empty.npy is float32[0, 3]");
    assert_contains(TIRLINT("run", "k.py", "--input", "0=" ARRAYS "int32.npy").err,
                    "is int32[2, 3, 4]");
    assert_contains(TIRLINT("run", "k.py", "--input", "A=k.py").err, "k.py: it is not a .npy file");
    assert_status(TIRLINT("run", "k.py", "--input", "C=" ARRAYS "float32.npy"), 2);
}

Test(run, a_fault_is_a_finding_and_leaves_the_outputs_as_they_were) {
    scratch_file("k.py", FAULTY);
    scratch_file("b.npy", "old");
    Outcome outcome = TIRLINT("run", "k.py", "--output", "B=b.npy", "--output", "A=a.npy");
    assert_status(outcome, 1);
    assert_contains(outcome.out, "error[out-of-bounds]: A[i + 1] reads element 128 of A");
    assert_contains(outcome.out, "--> k.py:6:16, in main");
    assert_contains(outcome.out, "= when i = 127\n");
    cr_assert_str_eq(run_shell("ls && cat b.npy").out, "b.npy\nk.py\nold");
}

Test(run, counts_the_cells_that_were_never_written) {
    scratch_file("k.py", PARTIAL("127"));
    Outcome outcome = TIRLINT("run", "k.py");
    assert_status(outcome, 0);
    assert_contains(outcome.out, "B: float32[128], 1 of 128 cells never written\n");
    assert_lacks(outcome.out, "A: ");
}

Test(run, a_mismatch_shows_the_worst_element_and_who_wrote_it) {
    scratch_file("k.py", COPY("float32", " * T.if_then_else(j == 1, T.float32(1.5), 1)"));
    const char *command = "tirlint run k.py --input A='" ARRAYS "float32.npy' "
                          "--expect B='" ARRAYS "float64.npy'";
    Outcome outcome = run_shell("%s", command);
    assert_status(outcome, 1);
    assert_contains(outcome.out, "in 8 of 24 elements (rtol 0.0001, atol 0.0001)\n"
                                 "  worst: B[1, 1, 3] is 28.5, expected 19\n"
                                 "  error: 9.5 absolute, 0.5 relative, 4980736 ULP\n"
                                 "  last written at k.py:6:9, in main, when i = 1, j = 1, k = 3\n"
                                 "    B[i, j, k] = A[i, j, k] * ");
    const char *json = run_shell("%s --format json", command).out;
    cr_assert_str_eq(json_at(json, "status")->valuestring, "failed");
    cr_assert_eq(json_at(json, "comparisons/0/mismatches")->valueint, 8);
    cr_assert_eq(json_at(json, "comparisons/0/worst/written_by/witness/k")->valueint, 3);
    assert_status(run_shell("%s --rtol 0.5", command), 0);
    assert_status(run_shell("%s --rtol 0 --atol 9.4", command), 1);
}

Test(run, integers_compare_exactly) {
    scratch_file("k.py", COPY("int64", ""));
    scratch_file("other.py", COPY("int64", " ^ T.int64(1)"));
    Outcome outcome = TIRLINT("run", "k.py", "--against", "other.py", "--rtol", "1", "--atol", "9");
    assert_status(outcome, 1);
    assert_contains(outcome.out, "in 24 of 24 elements (compared exactly)");
}

Test(run, compares_different_stages) {
    scratch_file("shaped.py", COPY("float32", " * 2"));
    scratch_file("flat.py", KERNEL(PAIR("(24,)", "float32"), "    for i in range(24):\n"
                                                             "        B[i] = A[i] + A[i]\n"));
    assert_contains(TIRLINT("run", "flat.py", "--against", "shaped.py").out,
                    "B agrees with shaped.py in 24 elements");
    Outcome packed = TIRLINT("run", SOURCE_DIR "/fixtures/dumps/scale.packed.json", "--against",
                             SOURCE_DIR "/fixtures/dumps/scale.json");
    assert_status(packed, 0);
    assert_contains(packed.out, " agrees with ");
}

Test(run, nan_on_both_sides_is_no_comparison) {
    scratch_file("k.py", COPY("float32", " + T.sqrt(A[i, j, k] - 2)"));
    assert_contains(TIRLINT("run", "k.py", "--against", "k.py").out,
                    "B: nothing was compared with k.py: both sides are all NaN");
}

Test(run, the_seed_decides_the_inputs) {
    scratch_file("k.py", COPY("float32", ""));
    assert_status(TIRLINT("run", "k.py", "--seed", "5", "--output", "B=b.npy"), 0);
    assert_status(TIRLINT("run", "k.py", "--seed", "5", "--expect", "B=b.npy"), 0);
    assert_status(TIRLINT("run", "k.py", "--seed", "6", "--expect", "B=b.npy"), 1);
}

Test(run, set_fixes_sizes_and_scalars) {
    const char *kernel = SOURCE_DIR "/fixtures/dumps/scale.py";
    const char *json = TIRLINT("run", kernel, "--set", "n=5", "--set", "rows=3", "--set",
                               "factor=0.5", "--format", "json")
                           .out;
    cr_assert_eq(json_at(json, "outputs/0/shape/1")->valueint, 10);
    cr_assert_eq(json_at(json, "outputs/0/never_written")->valueint, 40 - 3 * 5);
    assert_contains(TIRLINT("run", kernel, "--set", "m=5").err, "no size or scalar parameter 'm'");
}

Test(run, a_long_float16_sum_loses_precision) {
    Outcome lossy = TIRLINT("run", SOURCE_DIR "/fixtures/explain/precision-loss.bad.py");
    assert_status(lossy, 0);
    assert_contains(lossy.out, "warning[precision-loss]: B[0] is 2048, but 8");
    assert_lacks(TIRLINT("run", SOURCE_DIR "/fixtures/explain/precision-loss.ok.py").out,
                 "warning");
}

Test(run, what_cannot_be_finished_is_exit_2) {
    scratch_file("runaway.py", runaway);
    Outcome outcome = TIRLINT("run", "runaway.py", "--max-steps", "1000");
    assert_status(outcome, 2);
    cr_assert_str_eq(outcome.err,
                     "tirlint: runaway.py: it did not end within 1000 steps (see --max-steps)\n");
    scratch_file("extern.py", KERNEL("A: T.Buffer((1,), 'int32')",
                                     "    T.call_extern('int32', 'cblas_sgemm', A.data)\n"));
    outcome = TIRLINT("run", "extern.py");
    assert_status(outcome, 2);
    assert_contains(outcome.err, "the call to cblas_sgemm is not modelled");
}

Test(run, a_while_that_gets_nowhere_is_stopped_early) {
    static const char *const loops[] = {
        "A[0] > 0:\n        A[0] = 1", "A[0] != 0:\n        A[0] = A[0] + 2",
        "A[0] < 9:\n        for i in range(99):\n            A[0] = i % 2"};
    for (size_t i = 0; i < COUNT_OF(loops); i++) {
        scratch_file("k.py", arena_format(test_arena(),
                                          KERNEL("A: T.Buffer((1,), 'int32')",
                                                 "    A[0] = 1\n    while %s\n"),
                                          loops[i]));
        Outcome outcome = TIRLINT("run", "k.py");
        assert_status(outcome, 2);
        assert_contains(outcome.err, "a while loop was not near its end after 5000000 steps");
    }
}

Test(run, a_long_while_that_nears_its_end_goes_on) {
    scratch_file("k.py", KERNEL("A: T.Buffer((1,), 'int32')", "    A[0] = 0\n"
                                                              "    while A[0] < 8000000:\n"
                                                              "        A[0] = A[0] + 1\n"));
    assert_status(TIRLINT("run", "k.py"), 0);
}

Test(run, a_size_meets_hundreds_of_preconditions) {
    Text script = {.arena = test_arena()};
    text_add(&script, KERNEL("a: T.handle", "    n = T.int32()\n"
                                            "    A = T.match_buffer(a, (n,), 'float32')\n"
                                            "    assert n % 64 == 0, 'ragged'\n"));
    for (int k = 0; k < 500; k++)
        text_format(&script, "    assert n > %d, 'small'\n    A[%d] = A[0]\n", 7 * k, 7 * k);
    scratch_file("k.py", text_string(&script));
    Outcome outcome = TIRLINT("run", "k.py");
    assert_status(outcome, 0);
    assert_contains(outcome.out, "n = 3520");
}

Test(run, a_long_run_gives_the_same_on_any_number_of_threads) {
    scratch_file("k.py", KERNEL(PAIR("(200, 200)", "float32"),
                                "    for i, j, k in T.grid(200, 200, 200):\n"
                                "        B[i, j] = B[i, j] + A[i, k] * A[k, j]\n"));
    assert_status(
        run_shell("for n in 1 3; do tirlint run k.py --jobs $n --output B=$n.npy > $n.txt "
                  "|| exit; done; cmp 1.npy 3.npy && cmp 1.txt 3.txt"),
        0);
}

// The sanitizers reserve more address space than any cap allows.
#ifndef __SANITIZE_ADDRESS__
Test(run, a_cap_on_memory_refuses_arguments_at_once_or_drops_the_run_in_float64) {
    scratch_file("k.py", KERNEL(PAIR("(4000000,)", "float16"), "    B[0] = A[0]\n"));
    Outcome outcome = run_shell("ulimit -v 80000; tirlint run k.py");
    assert_status(outcome, 2);
    assert_contains(outcome.err, "the arguments take 16000000 bytes, past the limit");
    outcome = run_shell("ulimit -v 110000; tirlint run k.py");
    assert_status(outcome, 0);
    assert_contains(outcome.out, "in float64 it takes too much memory");
}
#endif
