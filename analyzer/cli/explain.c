// tirlint explain
#include "analyzer/cli/commands.h"
#include "analyzer/cli/pages.h"
#include "analyzer/report/rule.h"
#include "ir/support/text.h"

#include <string.h>

// The file that is named for the rule and goes on with `infix`.
static const char *page_file(Arena *arena, Rule rule, const char *infix) {
    const char *prefix = arena_format(arena, "%s.%s", rule_name(rule), infix);
    for (const PageFile *file = page_files; file->name; file++) {
        if (strncmp(file->name, prefix, strlen(prefix)) == 0)
            return (const char *)file->text;
    }
    return "";
}

static const char *severity_of(Rule rule) {
    return rule_severity(rule) == SEVERITY_ERROR ? "error" : "warning";
}

static void add_kernel(Text *text, const char *heading, const char *kernel) {
    text_format(text, "\n%s\n", heading);
    while (*kernel) {
        int length = (int)strcspn(kernel, "\n");
        text_format(text, "%s%.*s\n", length ? "  " : "", length, kernel);
        kernel += length + (kernel[length] == '\n');
    }
}

static void add_paragraph(Text *text, const char *heading, const char *words) {
    enum { WIDTH = 78 };
    text_format(text, "\n%s\n", heading);
    while (*words) {
        size_t length = strlen(words);
        if (length > WIDTH)
            for (length = WIDTH; length > 1 && words[length] != ' ';)
                length--;
        text_format(text, "  %.*s\n", (int)length, words);
        words += length + (words[length] == ' ');
    }
}

static void add_page(Text *text, Rule rule) {
    const RulePage *page = rule_page(rule);
    text_format(text, "%s[%s]: %s\n", severity_of(rule), page->name, page->summary);
    add_paragraph(text, "What it means", page->meaning);
    add_paragraph(text, "Why it matters", page->stakes);
    add_paragraph(text, "Remedy", page->remedy);
    add_kernel(text, "A faulty kernel", page_file(text->arena, rule, "bad."));
    add_kernel(text, "The same kernel, fixed", page_file(text->arena, rule, "ok."));
}

static void add_index(Text *text) {
    for (Rule rule = 0; rule < RULE_COUNT; rule++)
        text_format(text, "%-21s%-9s%s\n", rule_name(rule), severity_of(rule),
                    rule_page(rule)->summary);
    text_add(text, "\n`tirlint explain RULE` shows a faulty and a fixed kernel, and the remedy.\n");
}

ExitStatus command_explain(Arena *arena, Strings arguments) {
    const Option options[] = {
        OPTION_NO_DB,
    };
    const Usage usage = {.command = "tirlint explain",
                         .operands = "[RULE]",
                         .summary = "Explains a rule, or lists them all.",
                         USAGE_OPTIONS(options),
                         .most = 1};
    CommandLine line = options_parse(arena, &usage, arguments);
    if (line.done)
        return line.status;
    Text text = {.arena = arena};
    Rule rule;
    if (!line.operands.count)
        add_index(&text);
    else if (rule_named(line.operands.items[0], &rule))
        add_page(&text, rule);
    else
        return terminal_fail(arena, "no rule is called '%s'; `tirlint explain` lists them",
                             line.operands.items[0]);
    terminal_print(text_string(&text));
    return EXIT_CLEAN;
}
