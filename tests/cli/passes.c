// tirlint lower and tirlint bisect.
#include "tests/cli/kernels.h"

#define SCALED(factor) PRELUDE DIFFERENCE("main", "127", " * " factor)

Test(bisect, names_the_first_dump_that_computes_something_else) {
    scratch_file("d/1.py", FIXED);
    scratch_file("d/2.py", SCALED("1.0000001"));
    scratch_file("d/3.py", SCALED("2"));
    scratch_file("d/4.py", FAULTY);
    scratch_file("d/notes.json", "{}");
    Outcome outcome = TIRLINT("bisect", "d");
    assert_status(outcome, 1);
    assert_contains(outcome.out, "differs: B[0] of main is ");
    assert_contains(outcome.out, "--> d/3.py:6:9");
    assert_contains(outcome.out, "first bad dump: d/3.py computes something else\n");
    cr_assert_str_eq(json_at(TIRLINT("bisect", "d", "--format=json").out, "first_bad")->valuestring,
                     "d/3.py");
}

Test(bisect, names_the_first_dump_with_a_new_error) {
    scratch_file("d/1.py", FIXED);
    scratch_file("d/2.py", FAULTY);
    scratch_file("d/3.json", "{\"root_index\": ");
    Outcome outcome = TIRLINT("bisect", "d");
    assert_status(outcome, 1);
    assert_contains(outcome.out, "error[out-of-bounds]");
    assert_contains(outcome.out, "first bad dump: d/2.py has a new error\n");
}

Test(bisect, blames_no_pass_for_an_error_that_was_there) {
    scratch_file("d/1.py", FAULTY);
    scratch_file("d/2.py", FAULTY);
    Outcome outcome = TIRLINT("bisect", "d", "--format", "json");
    assert_status(outcome, 1);
    cr_assert(cJSON_IsNull(json_at(outcome.out, "first_bad")));
    cr_assert_str_eq(json_at(outcome.out, "inherited/0")->valuestring, "out-of-bounds");
}

Test(bisect, does_not_pass_what_it_could_not_compare) {
    scratch_file("d/1.py", FIXED);
    scratch_file("d/2.py", SCALED("T.call_pure_extern('float32', 'gain')"));
    Outcome outcome = TIRLINT("bisect", "d");
    assert_status(outcome, 2);
    assert_contains(outcome.out, "not compared: d/2.py: the call to gain is not modelled");
    scratch_file("d/2.json", "{\"root_index\": ");
    assert_contains(TIRLINT("bisect", "d").err, "d/2.json: ");
    assert_contains(run_shell("mkdir e && tirlint bisect e").err, "e: it holds no dump");
    assert_contains(TIRLINT("bisect", "d/1.py").err, "it is not a folder");
}

Test(lower, bisect_finds_nothing_in_its_dumps) {
    const char *kernel = SOURCE_DIR "/fixtures/tensor_cores/plain.json";
    assert_status(TIRLINT("lower", kernel, "-o", "out.json", "--dump", "stages"), 0);
    Outcome outcome = TIRLINT("bisect", "stages");
    assert_status(outcome, 0);
    assert_contains(
        outcome.out,
        "in 20 dumps: 16 unchanged, 3 proved bit for bit, 0 proved over the reals, 0 ran");
    assert_contains(TIRLINT("print", "stages/00-input.json").out, "T.block");
    assert_lacks(TIRLINT("print", "out.json").out, "T.block");
}

Test(lower, until_stops_early_and_removes_the_later_dumps_of_an_earlier_run) {
    scratch_file("k.py", FIXED);
    scratch_file("stages/mine.json", "{}");
    assert_status(TIRLINT("lower", "k.py", "--dump", "stages"), 0);
    assert_status(TIRLINT("lower", "k.py", "--dump", "stages", "--until", "reduce"), 0);
    cr_assert_str_eq(run_shell("ls stages").out,
                     "00-input.json\n01-place-allocations.json\n02-reduce.json\nmine.json\n");
    assert_status(TIRLINT("lower", "k.py", "--until", "polish"), 2);
}

Test(lower, refuses_a_lint_error) {
    scratch_file("k.py", FAULTY);
    Outcome outcome = TIRLINT("lower", "k.py", "-o", "out.json");
    assert_status(outcome, 1);
    assert_contains(outcome.out, "error[out-of-bounds]");
    cr_assert_str_eq(run_shell("ls").out, "k.py\n");
}
