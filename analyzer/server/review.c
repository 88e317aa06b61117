#include "analyzer/server/review.h"

#include "analyzer/command/config.h"
#include "analyzer/report/annotation.h"
#include "analyzer/report/printable.h"
#include "ir/equal.h"
#include "ir/make.h"
#include "ir/prepare.h"
#include "ir/query.h"
#include "ir/read/read.h"
#include "ir/walk.h"

#include <stdlib.h>
#include <string.h>

// What spans call the document, whose own name may be anything.
static const char script_name[] = "document.py";

static void add_obstacle(Review *review, IrSpan span, const char *cause) {
    const char *message =
        arena_format(review->arena, "not checked: %s", printable(review->arena, cause));
    VEC_PUSH(review->arena, review->remarks, (Remark){span, message});
}

static IrSpan whole_line(uint32_t line) {
    return (IrSpan){script_name, line, 1, line, UINT32_MAX};
}

// False if the document is not to be checked.
static bool configure(Review *review, const char *path) {
    Arena *arena = review->arena;
    Workspace workspace = path ? workspace_around(arena, path) : workspace_find(arena);
    Config config = config_load(arena, &workspace);
    if (path && config_excludes(&config, workspace_relative(arena, &workspace, path)))
        return false;
    Text key = {.arena = arena};
    for (Rule rule = 0; rule < RULE_COUNT; rule++) {
        review->options.ignored[rule] = config_ignores(&config, rule);
        text_format(&key, "%d", review->options.ignored[rule]);
    }
    review->options.assumptions = config.assumptions;
    VEC_EACH (line, config.assumptions)
        text_format(&key, "\n%s\n%s", line->function ? line->function : "", line->text);
    review->options_key = text_string(&key);
    if (config.error)
        add_obstacle(review, whole_line(1), config.error);
    return !config.error;
}

static void add_unit(Review *review, IrList functions) {
    IrRef module = IR_MAKE(review->arena, .kind = IR_MODULE, .module = {functions});
    VEC_PUSH(review->arena, review->units, (ReviewUnit){module});
}

static void divide(Review *review, IrRef module) {
    Arena *arena = review->arena;
    Map linked = {0};
    IR_EACH (function, module->module.functions) {
        IrList calls = ir_collect(arena, function, IR_CALL);
        IR_EACH (call, calls) {
            IrRef callee = ir_callee(module, call, &(IrList){0});
            if (callee) {
                map_add(arena, &linked, function);
                map_add(arena, &linked, callee);
            }
        }
    }
    IrVec together = {0};
    IR_EACH (function, module->module.functions) {
        if (map_get(&linked, function))
            VEC_PUSH(arena, together, function);
        else
            add_unit(review, IR_LIST(arena, function));
    }
    if (together.count)
        add_unit(review, ir_list_of(together));
}

// The reader's errors start with their place: "line 3, column 7: ".
static void add_read_error(Review *review, const char *error) {
    static const char line[] = "line ", column[] = ", column ";
    IrSpan span = whole_line(1);
    if (strncmp(error, line, strlen(line)) == 0) {
        char *end = NULL;
        span = whole_line((uint32_t)strtoul(error + strlen(line), &end, 10));
        if (strncmp(end, column, strlen(column)) == 0)
            span.column = (uint32_t)strtoul(end + strlen(column), &end, 10);
        error = end + strspn(end, ": ");
    }
    add_obstacle(review, span, error);
}

Review *review_start(Arena *parent, const char *path, const char *text) {
    Arena *arena = arena_new(parent);
    Review *review = ARENA_NEW(arena, Review);
    *review = (Review){arena, arena_strdup(arena, text), .options_key = ""};
    review->lines = line_starts(arena, review->text);
    IrRead read = ir_read_bytes(arena, script_name, review->text, strlen(text), NULL);
    if (read.status == IR_READ_FOREIGN || !configure(review, path))
        return review;
    if (read.status == IR_READ_OK)
        divide(review, read.module);
    else
        add_read_error(review, read.error);
    return review;
}

static bool was_clean(Arena *scratch, const Review *review, const Review *earlier, IrRef module) {
    if (!earlier || strcmp(earlier->options_key, review->options_key) != 0)
        return false;
    const char *name = ir_name(module->module.functions.items[0]);
    VEC_EACH (unit, earlier->units) {
        if (unit->is_clean && strcmp(ir_name(unit->module->module.functions.items[0]), name) == 0)
            return ir_isomorphic(scratch, unit->module, module);
    }
    return false;
}

static const char *message_of(Arena *arena, const Diagnostic *finding) {
    if (finding->is_unknown)
        return arena_format(arena, "unknown: %s", printable(arena, finding->message));
    Diagnostic alone = *finding; // its second place goes with it as related information
    alone.has_second = false;
    const char *text = annotation_text(arena, script_name, &alone);
    bool is_one_of_several = strchr(finding->function, '[');
    return is_one_of_several
               ? arena_format(arena, "%s\nin %s", text, printable(arena, finding->function))
               : text;
}

// Unknowns with one reason become one remark, and so does a fault of several forms of a kernel.
static bool absorbs(const Remark *remark, const Remark *other) {
    if (!remark->finding || remark->span.line != other->span.line ||
        remark->span.column != other->span.column ||
        remark->finding->is_unknown != other->finding->is_unknown)
        return false;
    if (other->finding->is_unknown)
        return strcmp(remark->message, other->message) == 0;
    return remark->rules == other->rules &&
           strcmp(remark->finding->function, other->finding->function) != 0;
}

static void add_remark(Review *review, const Diagnostic *finding) {
    Remark remark = {annotation_span(&finding->first.place, script_name),
                     message_of(review->arena, finding), finding, (RuleSet)1 << finding->rule};
    if (!remark.span.column)
        remark.span = whole_line(remark.span.line);
    VEC_EACH (earlier, review->remarks) {
        if (absorbs(earlier, &remark)) {
            earlier->rules |= remark.rules;
            return;
        }
    }
    VEC_PUSH(review->arena, review->remarks, remark);
}

static void check_unit(Arena *scratch, Review *review, ReviewUnit *unit) {
    CheckResult result = check_module(scratch, ir_prepare(scratch, unit->module), &review->options);
    if (result.error) {
        add_obstacle(review, *unit->module->module.functions.items[0]->span, result.error);
        return;
    }
    FileReport report = report_resolve(review->arena, script_name, unit->module,
                                       result.functions.items, result.functions.count);
    unit->is_clean = !report.diagnostics.count;
    report_attach_sources(review->arena, &report, review->text);
    VEC_EACH (finding, report.diagnostics) {
        if (finding->standing == STANDING_ACTIVE)
            add_remark(review, finding);
    }
}

void review_step(Review *review, const Review *earlier) {
    ReviewUnit *unit = &review->units.items[review->done++];
    Arena *scratch = arena_new(review->arena);
    unit->is_clean = was_clean(scratch, review, earlier, unit->module);
    if (!unit->is_clean)
        check_unit(scratch, review, unit);
    arena_free(scratch);
}
