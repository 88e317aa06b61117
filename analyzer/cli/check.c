// tirlint check
#include "analyzer/cli/batch.h"
#include "analyzer/cli/commands.h"
#include "analyzer/report/render.h"
#include "ir/support/pool.h"

typedef enum { FORMAT_TEXT, FORMAT_JSON, FORMAT_SARIF, FORMAT_GITHUB } Format;

typedef struct {
    Analysis analysis;
    Format format;
    RuleSet selected, ignored;
    uint64_t jobs;
    bool strict, skip_foreign;
    StoreChoice store;
    const char *since;
} CheckRequest;

static CommandLine parse(Arena *arena, Strings arguments, CheckRequest *request) {
    CheckOptions *check = &request->analysis.check;
    const Option options[] = {
        {"--format", "text|json|sarif|github", "the form of the report", option_choice,
         &request->format},
        {"--select", "RULES", "only these rules, between commas", option_rules, &request->selected},
        {"--ignore", "RULES", "not these rules", option_rules, &request->ignored},
        {"--strict", NULL, "fail on warnings and unknowns too", option_flag, &request->strict},
        OPTION_ASSUME(&check->assumptions),
        OPTION_SET(&check->settings),
        OPTION_FUNC(&check->function),
        OPTION_PARAM(&request->analysis.params),
        OPTION_BARRIERS(&check->barriers),
        {"--loops", NULL, "say which serial loops could be parallel or vectorized", option_flag,
         &check->advise_loops},
        {"--skip-foreign", NULL, "pass over named files that hold no TIR", option_flag,
         &request->skip_foreign},
        OPTION_JOBS(&request->jobs),
        {"--new-since", "REF", "only findings that this run or commit did not have", option_text,
         &request->since},
        OPTIONS_STORE(&request->store),
    };
    const char *summary =
        arena_format(arena,
                     "Checks TVM's tensor IR in files, folders, or - for standard input.\n"
                     "Exits with 0 if there is no error, 1 if there is, and 2 if the job could not "
                     "be done.\n\n%s",
                     commands_overview(arena));
    const Usage usage = {.command = "tirlint",
                         .operands = "PATH...",
                         .summary = summary,
                         USAGE_OPTIONS(options),
                         .fewest = 1,
                         .most = SIZE_MAX};
    return options_parse(arena, &usage, arguments);
}

// --select replaces the config's choice of rules; --ignore and --assume add to what it says.
static void complete_options(Arena *arena, CheckRequest *request, const Config *config) {
    CheckOptions *check = &request->analysis.check;
    RuleSet selected = request->selected ? request->selected : config->selected;
    RuleSet ignored = request->ignored | (request->selected ? 0 : config->ignored);
    for (Rule rule = 0; rule < RULE_COUNT; rule++)
        check->ignored[rule] = rule_in(rule, ignored) || (selected && !rule_in(rule, selected));
    VEC_EACH (assumption, config->assumptions)
        VEC_PUSH(arena, check->assumptions, *assumption);
    check->jobs = pool_threads(request->jobs);
}

// NULL if that is all of them.
static const char *rules_checked(Arena *arena, const CheckOptions *check) {
    Text names = {.arena = arena};
    bool all = true;
    for (Rule rule = 0; rule < RULE_COUNT; rule++) {
        all &= !check->ignored[rule];
        if (!check->ignored[rule])
            text_format(&names, "%s%s", names.length ? "," : "", rule_name(rule));
    }
    return all ? NULL : text_string(&names);
}

typedef VEC(Checked) Results;

// Leaves out the files that are passed over, and says why each broken one is.
static Results sift(Arena *arena, const CheckRequest *request, Inputs inputs,
                    const Checked *checked) {
    Results results = {0};
    for (size_t i = 0; i < inputs.count; i++) {
        if (checked[i].foreign && (request->skip_foreign || !inputs.items[i].named))
            continue;
        if (checked[i].report.error)
            terminal_fail(arena, "%s: %s", checked[i].report.path, checked[i].report.error);
        VEC_PUSH(arena, results, checked[i]);
    }
    if (request->skip_foreign)
        return results;
    VEC_EACH (path, inputs.excluded)
        terminal_warn(arena, "%s is excluded by " CONFIG_NAME, *path);
    if (!results.count && !inputs.excluded.count)
        terminal_warn(arena, "found no file that holds TIR");
    return results;
}

static bool names_nothing(const char *function, Results results) {
    VEC_EACH (result, results) {
        if (result->report.error || result->report.functions.count)
            return false;
    }
    return function && results.count;
}

// False also where nobody can tell, since a file could not be checked.
static bool is_idle(size_t option, Results results) {
    VEC_EACH (result, results) {
        if (option >= result->report.applied.count || result->report.applied.items[option])
            return false;
    }
    return results.count;
}

// The hook checks a few files at a time, so most of the config's lines are not for those.
static void note_idle_options(Arena *arena, const CheckRequest *request, const Config *config,
                              Results results) {
    const CheckOptions *check = &request->analysis.check;
    size_t option = 0;
    VEC_EACH (setting, check->settings) {
        if (is_idle(option++, results))
            terminal_warn(
                arena, "--set %s applied to no function: none has such a size or integer argument",
                setting->name);
    }
    size_t first_of_config = option + check->assumptions.count - config->assumptions.count;
    VEC_EACH (assumption, check->assumptions) {
        bool of_config = option >= first_of_config;
        if (!is_idle(option++, results) || (of_config && request->skip_foreign))
            continue;
        terminal_warn(arena, "%s '%s' applied to no function: none %shas all of its names",
                      of_config ? CONFIG_NAME ": assume" : "--assume", assumption->text,
                      assumption->function ? arena_format(arena, "called %s ", assumption->function)
                                           : "");
    }
}

static void record(Arena *arena, const CheckRequest *request, const Store *store, Strings options,
                   Results results) {
    VEC(DbCheck) checks = {0};
    VEC_EACH (result, results) {
        DbCheck check = store_rows(arena, store, &result->report);
        check.hash = result->hash;
        check.size = (int64_t)result->size;
        check.cache_key = result->cache_key;
        check.report = result->cache_entry;
        VEC_PUSH(arena, checks, check);
    }
    store_record(arena, store, options,
                 (DbRun){.command = "check",
                         .rules = rules_checked(arena, &request->analysis.check),
                         .function = request->analysis.check.function,
                         .since = request->since,
                         .checks = checks.items,
                         .check_count = checks.count});
}

static void anchor_place(Arena *arena, const Workspace *workspace, Location *place) {
    if (place->source.text)
        place->span.file = workspace_relative(arena, workspace, place->span.file);
}

// CI services know a file by its path from the repository's root.
static void anchor_paths(Arena *arena, const Workspace *workspace, FileReport *report) {
    report->path = workspace_relative(arena, workspace, report->path);
    VEC_EACH (diagnostic, report->diagnostics) {
        anchor_place(arena, workspace, &diagnostic->first.place);
        anchor_place(arena, workspace, &diagnostic->second.place);
    }
}

static ExitStatus status_of(Tally tally, bool strict) {
    if (tally.broken_files)
        return EXIT_TROUBLE;
    return tally.errors || (strict && tally.warnings + tally.unknowns) ? EXIT_FINDINGS : EXIT_CLEAN;
}

static ExitStatus show(Arena *arena, const CheckRequest *request, const Workspace *workspace,
                       const char *since, Results results) {
    static const char *(*const renderers[])(Arena *, const Rendering *) = {
        render_text, render_json, render_sarif, render_github};
    FileReport *files = ARENA_ARRAY(arena, FileReport, results.count);
    for (size_t i = 0; i < results.count; i++) {
        files[i] = results.items[i].report;
        if (request->format >= FORMAT_SARIF)
            anchor_paths(arena, workspace, &files[i]);
    }
    Rendering rendering = {.files = files,
                           .count = results.count,
                           .colour = terminal_has_colour(),
                           .strict = request->strict,
                           .loops = request->analysis.check.advise_loops,
                           .since = since};
    terminal_print(renderers[request->format](arena, &rendering));
    return status_of(report_tally(files, results.count), request->strict);
}

ExitStatus command_check(Arena *arena, Strings arguments) {
    CheckRequest request = {0};
    CommandLine line = parse(arena, arguments, &request);
    if (line.done)
        return line.status;
    Store store = store_open(arena, request.store);
    Config config = config_load(arena, &store.workspace);
    if (config.error)
        return terminal_fail(arena, "%s", config.error);
    complete_options(arena, &request, &config);
    Baseline baseline = request.since ? baseline_find(arena, &store, request.since) : (Baseline){0};
    if (baseline.error)
        return terminal_fail(arena, "--new-since: %s", baseline.error);
    Progress *progress = progress_start(arena);
    progress_show(progress, "looking for files");
    Inputs inputs = inputs_select(arena, &store.workspace, &config, line.operands);
    const Checked *checked = batch_check(arena, &request.analysis, store.db,
                                         request.since ? &baseline : NULL, inputs, progress);
    progress_hide(progress);
    Results results = sift(arena, &request, inputs, checked);
    if (names_nothing(request.analysis.check.function, results))
        return terminal_fail(arena, "--func: no function is called '%s'",
                             request.analysis.check.function);
    note_idle_options(arena, &request, &config, results);
    if (store.db)
        record(arena, &request, &store, line.options, results);
    return show(arena, &request, &store.workspace, baseline.label, results);
}
