// --format text: each file's findings, unknowns, assumptions and loop advice, then one summary.
#include "analyzer/report/printable.h"
#include "analyzer/report/render.h"

#include <string.h>

enum { MOST_UNKNOWN_GROUPS = 5 }; // of a file, unless strict
enum { MOST_NAMED_RULES = 3 };

// Unknowns with one reason.
typedef struct {
    const Diagnostic *first;
    RuleSet rules;
    size_t others;
} UnknownGroup;

typedef VEC(UnknownGroup) UnknownGroups;

static UnknownGroup *group_with(UnknownGroups groups, const char *reason) {
    for (size_t i = groups.count; i-- > 0;) {
        if (strcmp(groups.items[i].first->message, reason) == 0)
            return &groups.items[i];
    }
    return NULL;
}

// A doubt is listed under each rule that it reaches, one after another.
static bool is_same_doubt(const Diagnostic *a, const Diagnostic *b) {
    const Excerpt *here = &a->first.place.listing, *there = &b->first.place.listing;
    return a->is_unknown && a->standing == b->standing && a->rule != b->rule &&
           here->line == there->line && here->column == there->column &&
           strcmp(a->message, b->message) == 0;
}

static void add_rules(Text *out, RuleSet rules) {
    const char *separator = "";
    if (__builtin_popcountll(rules) > MOST_NAMED_RULES) {
        text_format(out, "%d rules", __builtin_popcountll(rules));
        return;
    }
    for (Rule rule = 0; rule < RULE_COUNT; rule++) {
        if (rule_in(rule, rules)) {
            text_format(out, "%s%s", separator, rule_name(rule));
            separator = ", ";
        }
    }
}

static void add_group(Text *out, const char *path, const UnknownGroup *group) {
    text_add(out, "unknown[");
    add_rules(out, group->rules);
    text_format(out, "]: %s\n  --> %s, in %s", printable(out->arena, group->first->message),
                render_place(out->arena, &group->first->first.place, path),
                printable(out->arena, group->first->function));
    if (group->others)
        text_format(out, ", and %zu more", group->others);
    text_add(out, "\n");
}

static void add_unknowns(Text *out, const FileReport *file, bool every_one) {
    UnknownGroups groups = {0};
    size_t left_out = 0;
    VEC_EACH (unknown, file->diagnostics) {
        if (!unknown->is_unknown || unknown->standing != STANDING_ACTIVE)
            continue;
        bool repeats = unknown > file->diagnostics.items && groups.count &&
                       is_same_doubt(unknown - 1, unknown);
        UnknownGroup *group = every_one && !repeats ? NULL : group_with(groups, unknown->message);
        RuleSet rule = (RuleSet)1 << unknown->rule;
        if (group) {
            group->rules |= rule;
            group->others += !repeats;
        } else if (every_one || groups.count < MOST_UNKNOWN_GROUPS) {
            VEC_PUSH(out->arena, groups, (UnknownGroup){unknown, rule});
        } else {
            left_out += !repeats;
        }
    }
    VEC_EACH (group, groups)
        add_group(out, file->path, group);
    if (left_out)
        text_format(out, "%zu more unknown for other reasons; --strict lists all\n", left_out);
    if (groups.count)
        text_add(out, "\n");
}

static void add_assumptions(Text *out, const char *path, const FunctionReport *function) {
    if (!function->assumes.count)
        return;
    text_format(out, "the proofs for %s in %s assume\n", printable(out->arena, function->name),
                printable(out->arena, path));
    VEC_EACH (assumption, function->assumes)
        text_format(out, "  %s\n", printable(out->arena, *assumption));
    text_add(out, "\n");
}

static void add_advice(Text *out, const char *kind, Verdict verdict, const char *why_not) {
    static const char *const answers[VERDICT_COUNT] = {"yes", "no", "unknown"};
    text_format(out, "    %-12s%s", kind, answers[verdict]);
    if (verdict != VERDICT_PROVED && why_not)
        text_format(out, ": %s", printable(out->arena, why_not));
    text_add(out, "\n");
}

static void add_loops(Text *out, const char *path, const FunctionReport *function) {
    Arena *arena = out->arena;
    text_format(out, "%sserial loops of %s in %s\n", function->loops.count ? "" : "no ",
                printable(arena, function->name), printable(arena, path));
    VEC_EACH (loop, function->loops) {
        text_format(out, "  %s at %s\n", printable(arena, loop->var),
                    render_place(arena, &loop->place, path));
        add_advice(out, "parallel", loop->parallel, loop->why_not_parallel);
        add_advice(out, "vectorized", loop->vectorized, loop->why_not_vectorized);
    }
    text_add(out, "\n");
}

static void add_count(Text *out, const char *before, size_t count, const char *noun) {
    text_format(out, "%s%zu %s%s", before, count, noun, count == 1 ? "" : "s");
}

void render_summary(Text *out, const Rendering *rendering) {
    Tally tally = report_tally(rendering->files, rendering->count);
    if (!tally.functions && !tally.skipped)
        return;
    add_count(out, "", tally.errors, rendering->since ? "new error" : "error");
    if (tally.warnings)
        add_count(out, " and ", tally.warnings, rendering->since ? "new warning" : "warning");
    add_count(out, " in ", tally.functions, "function");
    text_format(out, ": %zu proved, %zu refuted, %zu unknown", tally.obligations[VERDICT_PROVED],
                tally.obligations[VERDICT_REFUTED], tally.obligations[VERDICT_UNKNOWN]);
    if (tally.silenced)
        text_format(out, "; %zu silenced", tally.silenced);
    if (tally.known)
        text_format(out, "; %zu already in %s", tally.known,
                    printable(out->arena, rendering->since));
    if (tally.skipped)
        add_count(out, "; skipped ", tally.skipped, "non-TIR function");
    if (tally.broken_files)
        add_count(out, "; could not check ", tally.broken_files, "file");
    text_add(out, "\n");
}

const char *render_text(Arena *arena, const Rendering *rendering) {
    Text out = {.arena = arena};
    for (size_t i = 0; i < rendering->count; i++) {
        const FileReport *file = &rendering->files[i];
        VEC_EACH (finding, file->diagnostics) {
            if (!finding->is_unknown && finding->standing == STANDING_ACTIVE)
                render_finding_text(&out, file->path, finding, rendering->colour);
        }
        add_unknowns(&out, file, rendering->strict);
        VEC_EACH (function, file->functions) {
            add_assumptions(&out, file->path, function);
            if (rendering->loops)
                add_loops(&out, file->path, function);
        }
    }
    render_summary(&out, rendering);
    return text_string(&out);
}
