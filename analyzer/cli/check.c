// tirlint check
#include "analyzer/cli/batch.h"
#include "analyzer/cli/commands.h"
#include "analyzer/report/render.h"

#include <sched.h>

enum { MOST_JOBS = 256 };

typedef enum { FORMAT_TEXT, FORMAT_JSON } Format;

typedef struct {
    Analysis analysis;
    Format format;
    RuleSet selected, ignored;
    uint64_t jobs;
    bool strict, skip_foreign, no_db;
} Request;

static CommandLine parse(Arena *arena, Strings arguments, Request *request) {
    CheckOptions *check = &request->analysis.check;
    const Option options[] = {
        {"--format", "text|json", "the form of the report", option_choice, &request->format},
        {"--select", "RULES", "only these rules, between commas", option_rules, &request->selected},
        {"--ignore", "RULES", "not these rules", option_rules, &request->ignored},
        {"--strict", NULL, "fail on warnings and unknowns too", option_flag, &request->strict},
        {"--assume", "CONDITION", "take this for granted: 'n <= 4096'", option_texts,
         &check->assumptions},
        OPTION_SET(&check->settings),
        OPTION_FUNC(&check->function),
        OPTION_PARAM(&request->analysis.params),
        OPTION_BARRIERS(&check->barriers),
        {"--loops", NULL, "say which serial loops could be parallel or vectorized", option_flag,
         &check->advise_loops},
        {"--skip-foreign", NULL, "pass over named files that hold no TIR", option_flag,
         &request->skip_foreign},
        {"--jobs", "N", "threads to use (default: one for each core)", option_count,
         &request->jobs},
        {"--no-db", NULL, "neither read nor write the database", option_flag, &request->no_db},
    };
    const char *summary =
        arena_format(arena,
                     "Checks TVM's tensor IR in files, folders, or - for standard input.\n"
                     "Exits with 0 if there is no error, 1 if there is, and 2 if the job could not "
                     "be done.\n\n%s",
                     commands_overview(arena));
    const Usage usage = {"tirlint", "PATH...", summary, options, COUNT_OF(options), 1, SIZE_MAX};
    return options_parse(arena, &usage, arguments);
}

static unsigned job_count(uint64_t asked) {
    cpu_set_t cores;
    if (!asked)
        asked = sched_getaffinity(0, sizeof cores, &cores) == 0 ? (uint64_t)CPU_COUNT(&cores) : 1;
    return asked < MOST_JOBS ? (unsigned)asked : MOST_JOBS;
}

static void complete_options(Request *request) {
    CheckOptions *check = &request->analysis.check;
    for (Rule rule = 0; rule < RULE_COUNT; rule++)
        check->ignored[rule] = rule_in(rule, request->ignored) ||
                               (request->selected && !rule_in(rule, request->selected));
    check->jobs = job_count(request->jobs);
}

static ExitStatus status_of(Tally tally, bool strict) {
    if (tally.broken_files)
        return EXIT_TROUBLE;
    return tally.errors || (strict && tally.warnings + tally.unknowns) ? EXIT_FINDINGS : EXIT_CLEAN;
}

ExitStatus command_check(Arena *arena, Strings arguments) {
    Request request = {0};
    CommandLine line = parse(arena, arguments, &request);
    if (line.done)
        return line.status;
    complete_options(&request);
    Inputs inputs = inputs_expand(arena, line.operands);
    const Checked *results = batch_check(arena, &request.analysis, inputs);
    VEC(FileReport) files = {0};
    for (size_t i = 0; i < inputs.count; i++) {
        const FileReport *report = &results[i].report;
        if (results[i].foreign && (request.skip_foreign || !inputs.items[i].named))
            continue;
        if (report->error)
            terminal_fail(arena, "%s: %s", report->path, report->error);
        VEC_PUSH(arena, files, *report);
    }
    Rendering rendering = {files.items, files.count, terminal_has_colour(), request.strict,
                           request.analysis.check.advise_loops};
    terminal_print((request.format == FORMAT_JSON ? render_json : render_text)(arena, &rendering));
    return status_of(report_tally(files.items, files.count), request.strict);
}
