// tirlint lower
#include "analyzer/lower/lower.h"

#include "analyzer/check/check.h"
#include "analyzer/cli/commands.h"
#include "analyzer/command/config.h"
#include "analyzer/command/files.h"
#include "analyzer/command/progress.h"
#include "analyzer/report/render.h"
#include "ir/make.h"
#include "ir/prepare.h"
#include "ir/walk.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

typedef struct {
    const char *path, *output, *until, *dump, *function;
    Strings params;
    ModuleFormat format;
    CheckOptions check;
    Progress *progress;
} LowerCommand;

static const char *pass_names(Arena *arena) {
    Text names = {.arena = arena};
    for (size_t i = 0; lower_pass_name(i); i++)
        text_format(&names, "%s%s", i ? ", " : "", lower_pass_name(i));
    return text_string(&names);
}

static const char *option_pass(Arena *arena, const Option *option, const char *value) {
    for (size_t i = 0; lower_pass_name(i); i++) {
        if (strcmp(value, lower_pass_name(i)) == 0)
            return option_text(arena, option, value);
    }
    return arena_format(arena, "no pass is called '%s'; they are %s", value, pass_names(arena));
}

static CommandLine parse(Arena *arena, Strings arguments, LowerCommand *request) {
    const Option options[] = {
        {"-o, --output", "OUT", "write there: tirlint's own JSON if it ends in .json", option_text,
         &request->output},
        OPTION_MODULE_FORMAT(&request->format),
        {"--until", "PASS", "stop after this pass", option_pass, &request->until},
        {"--dump", "DIR", "write the input and each stage there, for tirlint bisect", option_text,
         &request->dump},
        OPTION_FUNC(&request->function),
        OPTION_PARAM(&request->params),
        OPTION_ASSUME(&request->check.assumptions),
        OPTION_NO_DB,
    };
    Text summary = {.arena = arena};
    text_add(&summary, "Lowers a file's IR to flat loops over flat memory, unless it has an "
                       "error.\n\nPasses, in order:");
    for (size_t i = 0; lower_pass_name(i); i++)
        text_format(&summary, "%s%s", i % 5 ? "  " : "\n  ", lower_pass_name(i));
    const Usage usage = {.command = "tirlint lower",
                         .operands = "FILE",
                         .summary = text_string(&summary),
                         USAGE_OPTIONS(options),
                         .fewest = 1,
                         .most = 1};
    return options_parse(arena, &usage, arguments);
}

// Prints the module's errors, and then `verdict` if there were any.
static ExitStatus lint(Arena *arena, const LowerCommand *request, IrRef module,
                       const char *verdict) {
    const char *path = request->path;
    progress_show(request->progress, "checking %s", path);
    CheckResult result = check_module(arena, ir_prepare(arena, module), &request->check);
    progress_hide(request->progress);
    if (result.error)
        return terminal_fail(arena, "%s: %s", path, result.error);
    Text errors = {.arena = arena};
    FileReport report =
        report_resolve(arena, path, module, result.functions.items, result.functions.count);
    report_attach_sources(arena, &report, NULL);
    VEC_EACH (diagnostic, report.diagnostics) {
        diagnostic->standing = STANDING_ACTIVE; // a silenced error would be lowered all the same
        if (strcmp(diagnostic_severity(diagnostic), "error") == 0)
            render_finding_text(&errors, path, diagnostic, terminal_has_colour());
    }
    if (!errors.length)
        return EXIT_CLEAN;
    terminal_print(text_string(&errors));
    terminal_fail(arena, "%s: %s", path, verdict);
    return EXIT_FINDINGS;
}

// The dumps of passes that did not run this time are removed, or bisect would compare them.
static ExitStatus write_dumps(Arena *arena, const char *folder, IrRef input, LowerResult result) {
    if (mkdir(folder, 0777) != 0 && errno != EEXIST)
        return terminal_fail(arena, "%s: %s", folder, strerror(errno));
    ExitStatus status =
        write_module(arena, arena_format(arena, "%s/00-input.json", folder), MODULE_JSON, input);
    for (size_t i = 0; lower_pass_name(i) && status == EXIT_CLEAN; i++) {
        const char *path =
            arena_format(arena, "%s/%02zu-%s.json", folder, i + 1, lower_pass_name(i));
        if (i < result.stages.count)
            status = write_module(arena, path, MODULE_JSON, result.stages.items[i].module);
        else if (remove(path) != 0 && errno != ENOENT)
            status = terminal_fail(arena, "%s: %s", path, strerror(errno));
    }
    return status;
}

static ExitStatus lower_and_write(Arena *arena, const LowerCommand *request, IrRef module) {
    progress_show(request->progress, "lowering %s", request->path);
    LowerResult result = lower_module(arena, module, request->until);
    if (request->dump && write_dumps(arena, request->dump, module, result) != EXIT_CLEAN)
        return EXIT_TROUBLE;
    if (result.error && result.span)
        return terminal_fail(arena, "%s: %s, at %s:%u:%u", request->path, result.error,
                             result.span->file, result.span->line, result.span->column);
    if (result.error)
        return terminal_fail(arena, "%s: %s", request->path, result.error);
    IrRef lowered = result.stages.items[result.stages.count - 1].module;
    ExitStatus status = lint(arena, request, lowered,
                             "the lowered form has an error, so it is not written; --dump and "
                             "tirlint bisect tell which pass brings it out");
    return status == EXIT_CLEAN ? write_module(arena, request->output, request->format, lowered)
                                : status;
}

ExitStatus command_lower(Arena *arena, Strings arguments) {
    LowerCommand request = {.format = MODULE_BY_NAME};
    CommandLine line = parse(arena, arguments, &request);
    if (line.done)
        return line.status;
    const char *problem = config_add_assumptions(arena, &request.check.assumptions);
    if (problem)
        return terminal_fail(arena, "%s", problem);
    request.path = line.operands.items[0];
    request.progress = progress_start(arena);
    progress_show(request.progress, "reading %s", request.path);
    IrRef module = load_module(arena, request.path, request.params);
    if (module && request.function) {
        IrRef function = choose_function(arena, request.path, module, request.function);
        module = function ? ir_module_reached(arena, module, function) : NULL;
    }
    if (!module)
        return EXIT_TROUBLE;
    ExitStatus status = lint(arena, &request, module, "not lowered, because it has an error");
    return status == EXIT_CLEAN ? lower_and_write(arena, &request, module) : status;
}
