// Matches arguments against a table of options, and prints the table as help.
#include "analyzer/command/options.h"

#include "analyzer/command/files.h"
#include "ir/support/text.h"

#include <string.h>
#include <unistd.h>

enum { HELP_COLUMN = 26 };

static void add_help_row(Text *help, const char *name, const char *value, const char *meaning) {
    size_t start = help->length;
    text_format(help, "  %s%s%s", name, value ? " " : "", value ? value : "");
    size_t width = help->length - start;
    if (width + 2 > HELP_COLUMN) {
        text_add(help, "\n");
        width = 0;
    }
    text_format(help, "%*s%s\n", (int)(HELP_COLUMN - width), "", meaning);
}

static const char *help_text(Arena *arena, const Usage *usage) {
    Text help = {.arena = arena};
    text_format(&help, "usage: %s [OPTION...] %s\n\n%s\n\nOptions:\n", usage->command,
                usage->operands, usage->summary);
    for (size_t i = 0; i < usage->option_count; i++) {
        const Option *option = &usage->options[i];
        add_help_row(&help, option->name, option->value, option->help);
    }
    add_help_row(&help, "-h, --help", NULL, "show this help");
    add_help_row(&help, "--version", NULL, "show the version");
    return text_string(&help);
}

static bool has_spelling(const Option *option, const char *word, size_t length) {
    for (const char *at = option->name; *at; at += strspn(at, ", ")) {
        size_t spelling = strcspn(at, ",");
        if (spelling == length && memcmp(at, word, length) == 0)
            return true;
        at += spelling;
    }
    return false;
}

static const Option *find_option(const Usage *usage, const char *word, size_t length) {
    for (size_t i = 0; i < usage->option_count; i++) {
        if (has_spelling(&usage->options[i], word, length))
            return &usage->options[i];
    }
    return NULL;
}

// Reads the option at `*at`, and leaves `*at` on its last word. Returns what is wrong, or NULL.
static const char *read_option(Arena *arena, const Usage *usage, Strings arguments, size_t *at) {
    const char *word = arguments.items[*at];
    // A short option's value may follow at once: -Tsvg.
    size_t length = word[1] != '-' && find_option(usage, word, 2) ? 2 : strcspn(word, "=");
    const char *name = arena_strndup(arena, word, length);
    const Option *option = find_option(usage, word, length);
    if (!option)
        return arena_format(arena, "unknown option '%s'", name);
    const char *value = word[length] ? word + length + (word[length] == '=') : NULL;
    if (value && !option->value)
        return arena_format(arena, "%s takes no value", name);
    if (option->value && !value && *at + 1 < arguments.count)
        value = arguments.items[++*at];
    if (option->value && (!value || !*value))
        return arena_format(arena, "%s needs a value: %s", name, option->value);
    const char *problem = option->read(arena, option, value);
    return problem ? arena_format(arena, "%s: %s", name, problem) : NULL;
}

static const char *count_problem(Arena *arena, const Usage *usage, Strings operands) {
    if (operands.count < usage->fewest)
        return arena_format(arena, "expected %s", usage->operands);
    if (operands.count > usage->most)
        return arena_format(arena, "unexpected argument '%s'", operands.items[usage->most]);
    return NULL;
}

// What --help or --version prints; NULL for any other word.
static const char *answer_to(Arena *arena, const Usage *usage, const char *word) {
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0)
        return help_text(arena, usage);
    if (strcmp(word, "--version") != 0)
        return NULL;
    int program = (int)strcspn(usage->command, " ");
    return arena_format(arena, "%.*s %s\n", program, usage->command, TIRLINT_VERSION);
}

// pre-commit puts no -- between the user's options and the files, so -k.py may be a file.
static bool is_operand(const char *word) {
    return word[0] != '-' || !word[1] || (has_kernel_ending(word) && access(word, F_OK) == 0);
}

CommandLine options_parse(Arena *arena, const Usage *usage, Strings arguments) {
    CommandLine line = {0};
    const char *problem = NULL;
    bool options_ended = false;
    for (size_t at = 0; at < arguments.count && !problem; at++) {
        const char *word = arguments.items[at];
        if (options_ended || is_operand(word)) {
            VEC_PUSH(arena, line.operands, word);
            continue;
        }
        const char *answer = answer_to(arena, usage, word);
        if (answer) {
            terminal_print(answer);
            return (CommandLine){.done = true, .status = EXIT_CLEAN};
        }
        options_ended = strcmp(word, "--") == 0;
        size_t first = at;
        problem = options_ended ? NULL : read_option(arena, usage, arguments, &at);
        for (; first <= at && !options_ended; first++)
            VEC_PUSH(arena, line.options, arguments.items[first]);
    }
    problem = problem ? problem : count_problem(arena, usage, line.operands);
    if (problem) {
        line.done = true;
        line.status = terminal_fail(arena, "%s (see '%s --help')", problem, usage->command);
    }
    return line;
}
