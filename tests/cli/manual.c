// Runs the console blocks of the manual. "$ " starts a command, and the lines below it are what it
// prints; "..." stands for any text.
#include "tests/support/support.h"

#include <string.h>

static void expect_output(const char *output, char *expected) {
    for (char *gap = expected; gap; expected = gap ? gap + strlen("...") : NULL) {
        if ((gap = strstr(expected, "...")))
            *gap = '\0';
        assert_contains(output, expected);
        output = strstr(output, expected) + strlen(expected);
    }
}

// Each line of the block starts with its newline. Returns the number of commands.
static int run_block(char *block) {
    int count = 0;
    for (char *next = strstr(block, "\n$ "); next; count++) {
        char *command = next + strlen("\n$ "), *end = strchrnul(command, '\n');
        while (*end && end[-1] == '\\')
            end = strchrnul(end + 1, '\n');
        next = strstr(end, "\n$ ");
        char *expected = arena_strndup(test_arena(), end, next ? (size_t)(next - end) : SIZE_MAX);
        Outcome outcome = run_shell("%.*s", (int)(end - command), command);
        if (!strstr(expected, "mismatch:") && !strstr(expected, "differs:") &&
            !strstr(expected, "error["))
            assert_status(outcome, 0);
        expect_output(arena_format(test_arena(), "\n%s", outcome.out), expected);
    }
    return count;
}

static void run_page(const char *path) {
    assert_status(run_shell("ln -s '" SOURCE_DIR "/fixtures' ."), 0);
    int commands = 0;
    for (const char *at = file_text(path); (at = strstr(at, "```console\n")); at++)
        commands += run_block(arena_strndup(test_arena(), at, (size_t)(strstr(at, "\n```") - at)));
    cr_assert_gt(commands, 0);
}

Test(manual, running) {
    run_page(SOURCE_DIR "/docs/run.md");
}

Test(manual, comparing) {
    run_page(SOURCE_DIR "/docs/compare.md");
}

Test(manual, contracts) {
    run_page(SOURCE_DIR "/docs/contracts.md");
}

Test(manual, splines) {
    run_page(SOURCE_DIR "/docs/spline.md");
}

Test(manual, readme) {
    run_page(SOURCE_DIR "/README.md");
}

Test(manual, pipelines) {
    run_page(SOURCE_DIR "/docs/pipelines.md");
}

Test(manual, tilelang) {
    run_page(SOURCE_DIR "/docs/tilelang.md");
}

Test(manual, tirx) {
    run_page(SOURCE_DIR "/docs/tirx.md");
}
