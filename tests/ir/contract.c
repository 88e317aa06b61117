// Reading conditions, and finding the contract of a function.
#include "ir/read/contract.h"
#include "ir/print.h"
#include "ir/support/text.h"
#include "tests/support/support.h"

static IrRef kernel(const char *attribute) {
    const char *text = arena_format(test_arena(),
                                    "from tvm.script import tir as T\n"
                                    "@T.prim_func\n"
                                    "def f(a: T.handle, b: T.handle, k: T.uint8):\n"
                                    "    T.func_attr({'tirlint.assume': %s})\n"
                                    "    n = T.int64()\n"
                                    "    A = T.match_buffer(a, (n,), 'int64')\n"
                                    "    B = T.match_buffer(b, (2, n), 'int64')\n"
                                    "    A[0] = B[0, 0]\n",
                                    attribute);
    return test_module(text)->module.functions.items[0];
}

static const char *shown(IrClauses clauses) {
    Arena *arena = test_arena();
    Text text = {arena};
    VEC_EACH (clause, clauses) {
        VEC_EACH (range, clause->ranges)
            text_format(&text, "%s in %s..%s: ", ir_brief(arena, range->var, 80),
                        ir_brief(arena, range->start, 80), ir_brief(arena, range->stop, 80));
        if (clause->filter)
            text_format(&text, "if %s: ", ir_brief(arena, clause->filter, 80));
        text_format(&text, "%s;", ir_brief(arena, clause->condition, 80));
    }
    return text_string(&text);
}

static ScriptCondition read_line(const char *text) {
    return script_read_condition(test_arena(), text, ir_contract_names(test_arena(), kernel("''")));
}

Test(contract, reads_ranges_filters_and_elements) {
    const char *const cases[][2] = {
        {" 1 < n <= 4096 and n % 4 == 0", "1 < n and n <= 4096 and n % 4 == 0;"},
        {"A[-1] <= B[1, 0]", "A[n + -1] <= B[1, 0];"},
        {"all(A[i] != A[j] for i in range(n) for j in range(i) if A[i] >= 0)",
         "i in 0..n: j in 0..i: if A[i] >= 0: A[i] != A[j];"},
        {"all([all(B[r, c] > 0 for c in range(A[r], n)) for r in range(2)]) and n > 2",
         "r in 0..2: c in A[r]..n: B[r, c] > 0;n > 2;"},
        {"all(A[n] > 0 for n in range(n)) and n > 2", "n in 0..n: A[n] > 0;n > 2;"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        cr_assert_str_eq(shown(read_line(cases[i][0]).clauses), cases[i][1]);
}

Test(contract, narrow_integers_do_not_wrap) {
    IrRef sum = read_line("k + 1 > 255").clauses.items[0].condition->binary.a;
    cr_assert(ir_type_equal(sum->type, IR_INT64));
}

Test(contract, mistakes_are_named) {
    const char *const cases[][2] = {
        {"n <", "column 4"},
        {"n + 1", "expected a condition"},
        {"B[0] > 0", "whose rank is 2"},
        {"A[0.5] > 0", "an integer as an index"},
        {"all(A)", "expected all(CONDITION"},
        {"all(x > 0 for x in A)", "for NAME in range"},
        {"all(A[i] > 0 for i in range(0, n, 2))", "for NAME in range"},
        {"n > 1 or all(A[i] > 0 for i in range(n))", "the whole condition"},
        {"any(A[i] > 0 for i in range(n))", "not any"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(read_line(cases[i][0]).error, cases[i][1]);
    cr_assert_str_eq(read_line("all(A[i] > 0 for i in range(n)) and i > 0").unknown_name, "i");
}

Test(contract, has_the_lines_that_are_meant_for_the_function) {
    IrAssumption lines[] = {{"n > 1"}, {"m > 2"}, {"n > 3", "f"}, {"n > 4", "g"}};
    IrContract contract = ir_contract(test_arena(), kernel("['n > 5  # why\\n\\n n > 6', 'n > 7']"),
                                      (IrAssumptions){lines, COUNT_OF(lines)});
    cr_assert_null(contract.error);
    cr_assert_str_eq(shown(contract.clauses), "n > 1;n > 3;n > 5;n > 6;n > 7;");
    cr_assert_str_eq(contract.clauses.items[2].text, "n > 5");
}

Test(contract, an_attribute_must_speak_of_its_function) {
    assert_contains(ir_contract(test_arena(), kernel("'m > 1'"), (IrAssumptions){0}).error,
                    "no parameter or size is called m");
    assert_contains(ir_contract(test_arena(), kernel("3"), (IrAssumptions){0}).error, "a string");
}
