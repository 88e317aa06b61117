// tirviz: the command line.
#include "analyzer/command/config.h"
#include "analyzer/command/files.h"
#include "analyzer/command/options.h"
#include "analyzer/command/progress.h"
#include "ir/node.h"
#include "ir/support/pool.h"
#include "viz/draw/render.h"
#include "viz/html/gather.h"

#include <string.h>
#include <strings.h>

typedef struct {
    VizRequest request;
    const char *output, *format, *other;
    Strings params;
    uint64_t depth, jobs;
    bool is_report;
    ImageFormat image; // unless it is one
    Progress *progress;
} DrawJob;

static const char *read_depth(Arena *arena, const Option *option, const char *value) {
    const char *problem = option_count(arena, option, value);
    return problem || *(uint64_t *)option->target ? problem : "it must be at least 1";
}

static CommandLine parse(Arena *arena, Strings arguments, DrawJob *job) {
    VizRequest *request = &job->request;
    const Option options[] = {
        {"-o, --output", "FILE", "write here: .html, .svg, .png, .pdf or .dot", option_text,
         &job->output},
        {"-T, --format", "html|dot|svg|png|pdf", "the format, whatever the extension", option_text,
         &job->format},
        {"--view", "nest|dataflow|ast|access|timeline", "what to draw; nest by default",
         option_choice, &request->view},
        {"--diff", "OTHER", "what changed from PATH to OTHER, and where their results part",
         option_text, &job->other},
        OPTION_FUNC(&request->check.function),
        {"--focus", "NAME", "open this block, loop or buffer, and fold the rest", option_text,
         &request->focus},
        {"--depth", "N", "fold below this level", read_depth, &job->depth},
        {"--buffer", "NAME", "the buffer of the access view", option_text, &request->buffer},
        {"--no-check", NULL, "leave findings out", option_flag, &request->unchecked},
        OPTION_SET(&request->check.settings),
        OPTION_PARAM(&job->params),
        OPTION_ASSUME(&request->check.assumptions),
        OPTION_BARRIERS(&request->check.barriers),
        OPTION_JOBS(&job->jobs),
        OPTION_NO_DB,
    };
    Usage usage = {.command = "tirviz",
                   .operands = "PATH...",
                   .summary = "Draws a TIR kernel and its faults, or writes a report on files and "
                              "folders to explore in a browser. Without -o, prints DOT.",
                   USAGE_OPTIONS(options),
                   .fewest = 1,
                   .most = SIZE_MAX};
    return options_parse(arena, &usage, arguments);
}

static bool take_format(DrawJob *job, const char *name) {
    job->is_report = strcasecmp(name, "html") == 0;
    return job->is_report || image_format_named(name, &job->image);
}

static const char *choose_format(Arena *arena, DrawJob *job) {
    if (job->format && !take_format(job, job->format))
        return arena_format(arena, "-T takes html, dot, svg, png or pdf, not '%s'", job->format);
    if (job->format || !job->output || strcmp(job->output, "-") == 0)
        return NULL;
    const char *dot = strrchr(job->output, '.');
    if (dot && take_format(job, dot + 1))
        return NULL;
    return arena_format(arena, "%s: end the name in .html, .svg, .png, .pdf or .dot, or give -T",
                        job->output);
}

static const char *find_conflict(const DrawJob *job, size_t paths) {
    const VizRequest *request = &job->request;
    if (paths > 1 && (job->other || !job->is_report))
        return job->other ? "--diff takes one other path"
                          : "a picture shows one file; a report takes several: -o report.html";
    if (job->is_report && (request->view || request->focus || request->buffer || job->depth))
        return "a report has several views, and takes no --view, --focus, --buffer or --depth";
    if (job->other && request->view != VIEW_NEST)
        return "--diff draws the nest view only";
    if (request->buffer && request->view != VIEW_ACCESS)
        return "--buffer needs --view access";
    if (request->view == VIEW_ACCESS && (request->focus || job->depth))
        return "the access view takes --buffer, not --focus or --depth";
    if (request->view == VIEW_TIMELINE && request->focus)
        return "the timeline takes --depth, not --focus";
    return NULL;
}

static bool load(Arena *arena, const DrawJob *job, const char *path, VizInput *input) {
    progress_show(job->progress, "reading %s", path);
    *input = viz_input(load_module(arena, path, job->params), path);
    return input->module;
}

static ExitStatus report(Arena *arena, const DrawJob *job, Strings paths) {
    if (job->other)
        VEC_PUSH(arena, paths, job->other);
    return gather_report(arena,
                         &(ReportJob){paths, job->params, job->other, job->output, job->progress},
                         &job->request);
}

static ExitStatus draw(Arena *arena, DrawJob *job, const char *path) {
    VizRequest *request = &job->request;
    if (!load(arena, job, path, job->other ? &request->before : &request->input) ||
        (job->other && !load(arena, job, job->other, &request->input)))
        return EXIT_TROUBLE;
    request->depth = job->depth < IR_MAX_DEPTH ? (unsigned)job->depth : IR_MAX_DEPTH;
    progress_show(job->progress, "drawing %s", request->input.path);
    VizResult result = viz_draw(arena, request);
    if (result.error)
        return terminal_fail(arena, "%s: %s", request->input.path, result.error);
    Image image = picture_render(result.picture, job->image);
    progress_hide(job->progress);
    if (image.error)
        return terminal_fail(arena, "%s: Graphviz failed: %s", request->input.path, image.error);
    return write_output(arena, job->output, image.bytes, image.size);
}

static ExitStatus tirviz(Arena *arena, Strings arguments) {
    DrawJob job = {0};
    CommandLine line = parse(arena, arguments, &job);
    if (line.done)
        return line.status;
    const char *problem = choose_format(arena, &job);
    if (!problem)
        problem = find_conflict(&job, line.operands.count);
    if (!problem)
        problem = config_add_assumptions(arena, &job.request.check.assumptions);
    if (problem)
        return terminal_fail(arena, "%s", problem);
    job.progress = progress_start(arena);
    job.request.check.jobs = pool_threads(job.jobs);
    return job.is_report ? report(arena, &job, line.operands)
                         : draw(arena, &job, line.operands.items[0]);
}

int main(int argc, char **argv) {
    return terminal_main(argc, argv, tirviz);
}
