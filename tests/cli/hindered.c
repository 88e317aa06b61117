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
    scratch_file("lib/libz3.so.4", "not a library");
    assert_contains(run_shell(check).out, "could not be loaded");
    cr_assert_str_eq(query("r.db", "SELECT count(*) FROM cache"), "0\n");
    assert_status(run_shell("rm lib/libz3.so.4"), 0);
    assert_contains(run_shell(check).out, "error[out-of-bounds]");
    cr_assert_str_eq(query("r.db", "SELECT count(*) FROM cache"), "1\n");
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
