// What the machine or the file system kept from being checked is neither passed nor remembered.
#include "tests/cli/kernels.h"

// A transpose with the wrong stride, which only Z3 refutes.
static const char needs_z3[] = PRELUDE "@T.prim_func\n"
                                       "def main(a: T.handle, b: T.handle):\n"
                                       "    n, m = T.int32(), T.int32()\n"
                                       "    A = T.match_buffer(a, (n, m), 'float32')\n"
                                       "    B = T.match_buffer(b, (m, n), 'float32')\n"
                                       "    A1 = T.decl_buffer((n * m,), 'float32', data=A.data)\n"
                                       "    B1 = T.decl_buffer((n * m,), 'float32', data=B.data)\n"
                                       "    for i, j in T.grid(n, m):\n"
                                       "        B1[j * m + i] = A1[i * m + j]\n";

Test(hindered, a_check_that_could_not_load_z3_is_not_cached) {
    static const char check[] = "LD_LIBRARY_PATH=lib tirlint --db r.db --strict k.py";
    scratch_file("k.py", needs_z3);
    // A library that loads, and has none of Z3's functions.
    assert_status(run_shell("mkdir lib && ln -s $(ldd $(which tirlint) | awk '/libisl/ {print $3}')"
                            " lib/libz3.so"),
                  0);
    assert_contains(run_shell(check).out, "could not be loaded");
    cr_assert_str_eq(query("r.db", "SELECT count(*) FROM cache"), "0\n");
    assert_status(run_shell("rm lib/libz3.so"), 0);
    assert_contains(run_shell(check).out, "error[out-of-bounds]");
    cr_assert_str_eq(query("r.db", "SELECT count(*) FROM cache"), "1\n");
}

// The sanitizers reserve more address space than any cap allows.
#ifndef __SANITIZE_ADDRESS__
Test(hindered, many_jobs_under_a_cap_on_memory_end_without_a_signal) {
    static const char check[] = "ulimit -v %d; tirlint --no-db --strict --jobs 16 d";
    for (int i = 0; i < 16; i++)
        scratch_file(arena_format(test_arena(), "d/%d.py", i), needs_z3);
    assert_contains(run_shell(check, 1 << 20).out, "16 errors");
    Outcome starved = run_shell(check, 48 << 10);
    assert_status(starved, 1);
    assert_contains(starved.out, "too little memory is left for Z3");
}
#endif

Test(hindered, an_interrupt_while_saving_leaves_no_draft) {
    scratch_file("k.py", PRELUDE "@T.prim_func\ndef main(A: T.Buffer((4000000,), 'int64')):\n"
                                 "    A[0] = A[1]\n");
    Outcome outcome = run_shell("mkdir out; tirlint run --no-db k.py --output A=out/a.npy >log & "
                                "until set -- out/.*.tmp; test -e \"$1\" -o -e out/a.npy; do :; "
                                "done; kill $!; wait; ls -A out");
    cr_assert_str_eq(outcome.out, "a.npy\n");
}

Test(hindered, an_output_may_have_the_longest_name) {
    scratch_file("k.py", FIXED);
    assert_status(run_shell("tirlint print k.py -o %0250d.json && test -s 0*.json", 0), 0);
}

Test(hindered, z3_is_found_under_the_name_of_a_release) {
    scratch_file("k.py", needs_z3);
    scratch_file("lib/libz3.so", "not a library");
    scratch_file("lib/libz3.so.4", "not a library");
    Outcome outcome =
        run_shell("ln -s $(pkg-config --variable=libdir z3)/libz3.so lib/libz3.so.4.15"
                  " && LD_LIBRARY_PATH=lib tirlint --no-db k.py");
    assert_contains(outcome.out, "error[out-of-bounds]");
}

Test(hindered, utf16_in_a_folder_is_not_passed_over) {
    static const char *const names[] = {"k.py", "k.json"};
    scratch_file("k.py", FAULTY);
    scratch_file("d/ok.py", FIXED);
    assert_status(TIRLINT("print", "k.py", "-o", "k.json"), 0);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_status(run_shell("rm -f d/k.*; iconv -t UTF-16 %s > d/%s", names[i], names[i]), 0);
        Outcome outcome = TIRLINT("--no-db", "--skip-foreign", "d");
        assert_status(outcome, 2);
        assert_contains(outcome.err, arena_format(test_arena(), "d/%s: it has NUL", names[i]));
        assert_status(TIRLINT("bisect", "--no-db", "d"), 2);
    }
}

Test(hindered, a_link_that_leads_nowhere_is_not_passed_over) {
    scratch_file("d/ok.py", FIXED);
    assert_status(run_shell("ln -s editor.123 'd/.#ok.py' && tirlint --no-db d"), 0);
    Outcome outcome = run_shell("ln -s gone.json d/k.json && tirlint --no-db d");
    assert_status(outcome, 2);
    assert_contains(outcome.err, "d/k.json: No such file");
}
