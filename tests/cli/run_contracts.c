// tirlint run under a contract.
#include "tests/cli/kernels.h"

#define GATHER(attribute, index)                                                                   \
    PRELUDE "@T.prim_func\n"                                                                       \
            "def main(A: T.Buffer((9,), 'float32'), Ids: T.Buffer((99,), 'int32'),\n"              \
            "         B: T.Buffer((99,), 'float32')):\n" attribute "    for i in range(99):\n"     \
            "        B[i] = A[" index "]\n"
#define WITHIN(range) "all(" range " for i in range(99))"
#define ONLY_FOUR WITHIN("Ids[i] == 4")

Test(run_contracts, a_given_input_that_breaks_it_is_refused) {
    scratch_file("k.py", GATHER("", "Ids[i]"));
    assert_status(TIRLINT("run", "k.py", "--assume", ONLY_FOUR, "--output", "Ids=4.npy"), 0);
    assert_status(TIRLINT("run", "k.py", "--assume", ONLY_FOUR, "--input", "Ids=4.npy"), 0);
    Outcome outcome =
        TIRLINT("run", "k.py", "--assume", WITHIN("i < 7 or Ids[i] < 4"), "--input", "Ids=4.npy");
    assert_status(outcome, 2);
    assert_contains(outcome.err, "is false when i = 7");
}

Test(run_contracts, a_fault_that_it_allows_is_not_hidden) {
    scratch_file("k.py", GATHER("", "Ids[i]"));
    Outcome outcome = TIRLINT("run", "k.py", "--assume", WITHIN("0 <= Ids[i] <= 9"));
    assert_status(outcome, 1);
    assert_contains(outcome.out, "reads element 9 of A");
}

Test(run_contracts, it_may_come_from_the_config_or_from_either_side) {
    scratch_file("plain.py", GATHER("", "4"));
    scratch_file("k.py", GATHER("", "Ids[i]"));
    scratch_file("stated.py",
                 GATHER("    T.func_attr({'tirlint.assume': '" ONLY_FOUR "'})\n", "Ids[i]"));
    assert_status(TIRLINT("run", "k.py", "--against", "plain.py"), 1);
    assert_status(TIRLINT("run", "stated.py", "--against", "plain.py"), 0);
    assert_status(TIRLINT("run", "plain.py", "--against", "stated.py"), 0);
    scratch_file(".tirlint.ini", "[tirlint]\nassume = " ONLY_FOUR "\n");
    assert_status(TIRLINT("run", "k.py", "--against", "plain.py"), 0);
}

Test(run_contracts, a_line_for_no_function_gets_a_note) {
    scratch_file("k.py", GATHER("", "Ids[i]"));
    Outcome outcome = TIRLINT("run", "k.py", "--assume", "rows < 4", "--assume", ONLY_FOUR);
    assert_status(outcome, 0);
    assert_contains(outcome.err, "'rows < 4' applied to no function");
    assert_lacks(outcome.err, "Ids");
}

Test(run_contracts, paged_attention_agrees_with_its_cpu_form) {
    Outcome outcome = run_shell(
        "xz -dc '%s' > gpu.json && xz -dc '%s' > cpu.json && "
        "tirlint run gpu.json --against cpu.json --set B=2 --set nnz_pages=4 "
        "--assume 'page_table_indptr[0] == 0 and page_table_indptr[B] == nnz_pages' "
        "--assume 'all(page_table_indptr[b] <= page_table_indptr[b + 1] for b in range(B))' "
        "--assume 'all(0 <= page_table_values[i] < max_num_pages for i in range(nnz_pages))' "
        "--assume 'all(1 <= length_info[b] <= 16 for b in range(B))'",
        corpus_path("llm/decode.json.xz"), corpus_path("llm/decode_cpu.json.xz"));
    assert_status(outcome, 0);
    assert_contains(outcome.out, "output agrees with cpu.json in 2048 elements");
}
