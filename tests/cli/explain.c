// tirlint explain, the kernels on its pages, and the other faulty and fixed scripts.
#include "analyzer/report/rule.h"
#include "tests/support/support.h"

#include <string.h>

// Exit 0 under --strict leaves no room for a warning or an unknown.
static void check_pair(const char *stem, const char *ending, const char *rule) {
    Arena *arena = test_arena();
    const char *path = arena_format(arena, SOURCE_DIR "/fixtures/%s.bad.%s", stem, ending);
    Outcome faulty = TIRLINT("--no-db", "--strict", path);
    cr_expect(faulty.status == 1 && strstr(faulty.out, arena_format(arena, "[%s]:", rule)),
              "%s must report %s:\n%s%s", path, rule, faulty.out, faulty.err);
    path = arena_format(arena, SOURCE_DIR "/fixtures/%s.ok.%s", stem, ending);
    Outcome fixed = TIRLINT("--no-db", "--strict", path);
    cr_expect_eq(fixed.status, 0, "%s must be proved:\n%s%s", path, fixed.out, fixed.err);
}

Test(explain, lists_every_rule_and_has_a_page_for_each) {
    Outcome index = TIRLINT("explain");
    assert_status(index, 0);
    for (Rule rule = 0; rule < RULE_COUNT; rule++) {
        assert_contains(index.out, rule_name(rule));
        Outcome page = TIRLINT("explain", rule_name(rule));
        assert_status(page, 0);
        assert_contains(page.out, "What it means\n  ");
        assert_contains(page.out, "Why it matters\n  ");
        assert_contains(page.out, "Remedy\n  ");
        assert_contains(page.out, "A faulty kernel\n  ");
        assert_contains(page.out, "The same kernel, fixed\n  ");
    }
}

Test(explain, an_unknown_rule_is_a_usage_error) {
    Outcome outcome = TIRLINT("explain", "out-of-luck");
    assert_status(outcome, 2);
    assert_contains(outcome.err, "out-of-luck");
}

Test(explain, each_faulty_kernel_breaks_its_rule_and_each_fixed_one_is_proved) {
    for (Rule rule = 0; rule < RULE_COUNT; rule++) {
        if (rule != RULE_PRECISION_LOSS)
            check_pair(arena_format(test_arena(), "explain/%s", rule_name(rule)),
                       rule == RULE_USE_AFTER_FREE ? "json" : "py", rule_name(rule));
    }
}

Test(explain, precision_loss_shows_in_a_run) {
    Outcome faulty =
        TIRLINT("run", "--no-db", SOURCE_DIR "/fixtures/explain/precision-loss.bad.py");
    assert_contains(faulty.out, "[precision-loss]");
    Outcome fixed = TIRLINT("run", "--no-db", SOURCE_DIR "/fixtures/explain/precision-loss.ok.py");
    assert_status(fixed, 0);
    assert_lacks(fixed.out, "[precision-loss]");
}

Test(script_fixtures, views_pointers_and_predicates_are_checked) {
    static const char *const names[] = {"match_view", "elem_offset", "strides",
                                        "access_ptr", "address_of",  "predicated_vector"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        check_pair(arena_format(test_arena(), "scripts/%s", names[i]), "py", "out-of-bounds");
    check_pair("scripts/loaded_extent", "py", "unchecked-input");
}
