#include "viz/revision.h"

#include "analyzer/compare/render.h"
#include "analyzer/report/places.h"
#include "viz/model/phrase.h"

#include <string.h>

enum { BYTE_LIMIT = 1 << 28 };

// By name, except that a lone function is the other module's lone function.
static IrRef counterpart(IrRef function, IrRef own_module, IrRef other_module) {
    IrList others = other_module->module.functions;
    if (own_module->module.functions.count == 1 && others.count == 1)
        return others.items[0];
    IrRef other = ir_find_function(other_module, ir_name(function));
    return other && strcmp(ir_name(other), ir_name(function)) == 0 ? other : NULL;
}

static void add_function(Arena *arena, Revision *revision, Subject subject, Changes changes) {
    VEC_PUSH(arena, revision->functions, (Revised){subject, changes});
    revision->total.added += changes.added;
    revision->total.removed += changes.removed;
    revision->total.changed += changes.changed;
}

static void find_all_changes(const Scene *scene, Revision *revision) {
    Arena *arena = scene->arena;
    IrRef before = scene->request->before.module, after = scene->request->input.module;
    VEC_EACH (subject, scene->subjects) {
        IrRef earlier = counterpart(subject->as_read, after, before);
        add_function(arena, revision, *subject, find_changes(arena, earlier, subject->as_read));
    }
    if (scene->request->check.function)
        return;
    IR_EACH (function, before->module.functions) {
        if (!counterpart(function, before, after))
            add_function(arena, revision, (Subject){function, function, marks_new(arena, NULL)},
                         find_changes(arena, function, NULL));
    }
}

typedef struct {
    Arena *arena;
    Originals before, after;
} Judge;

static IrRef name_statement(Judge *judge, Judgement *judgement, const Originals *originals,
                            Site site, const char *side) {
    IrRef statement = site_as_written(site).statement;
    VEC_PUSH(judge->arena, judgement->details,
             arena_format(judge->arena, "%s: %s", side, phrase_code(judge->arena, statement)));
    return originals_find(originals, statement);
}

static Judgement judge_function(Judge *judge, const Equivalence *found) {
    Arena *arena = judge->arena;
    const Parting *parting = &found->parting;
    Judgement judgement = {found->verdict, equivalence_name(found)};
    judgement.headline = arena_format(arena, "%s: %s", compare_verdict_name(found->verdict),
                                      equivalence_summary(arena, found));
    VEC_EACH (assumption, found->assumes)
        VEC_PUSH(arena, judgement.details, arena_format(arena, "assuming %s", *assumption));
    if (parting->sizes.count)
        VEC_PUSH(arena, judgement.details,
                 arena_format(arena, "when %s", phrase_values(arena, parting->sizes)));
    if (found->counterexample && parting->reason)
        VEC_PUSH(arena, judgement.details, parting->reason);
    if (parting->before.statement)
        judgement.before =
            name_statement(judge, &judgement, &judge->before, parting->before, "before");
    if (parting->after.statement)
        judgement.after = name_statement(judge, &judgement, &judge->after, parting->after, "after");
    return judgement;
}

static void judge_functions(const Scene *scene, Revision *revision) {
    Arena *arena = scene->arena;
    const VizRequest *request = scene->request;
    VizInput before = request->before, after = request->input;
    RunOptions options = {request->check.settings, request->check.assumptions,
                          .barriers = request->check.barriers, .step_limit = RUN_STEP_LIMIT,
                          .byte_limit = BYTE_LIMIT};
    ModuleComparison comparison = compare_modules(
        arena, (ModuleFile){viz_file_name(before), before.module},
        (ModuleFile){viz_file_name(after), after.module}, request->check.function, &options);
    if (comparison.error) {
        VEC_PUSH(arena, revision->judgements,
                 (Judgement){COMPARE_UNKNOWN,
                             .headline = arena_format(arena, "unknown: %s", comparison.error)});
        return;
    }
    Judge judge = {arena, originals_new(arena, before.module), originals_new(arena, after.module)};
    for (int verdict = COMPARE_DIFFERS; verdict >= COMPARE_EQUAL; verdict--) {
        VEC_EACH (found, comparison.functions) {
            if ((int)found->verdict == verdict)
                VEC_PUSH(arena, revision->judgements, judge_function(&judge, found));
        }
    }
}

static void mark_lines(Arena *arena, const Revision *revision) {
    Map parted = {0};
    VEC_EACH (judgement, revision->judgements) {
        if (judgement->before && !map_get(&parted, judgement->before))
            map_put(arena, &parted, judgement->before, judgement);
        if (judgement->after && !map_get(&parted, judgement->after))
            map_put(arena, &parted, judgement->after, judgement);
    }
    VEC_EACH (revised, revision->functions) {
        VEC_EACH (entry, revised->changes.tree.lines) {
            Line *line = *entry;
            const Judgement *own = map_get(&parted, line->node);
            const Judgement *earlier = line->earlier ? map_get(&parted, line->earlier) : NULL;
            if (!own && !earlier)
                continue;
            line->parting = judgement_style(own ? own : earlier);
            bool is_before = earlier || own->before == line->node,
                 is_after = own && own->after == line->node;
            line->parted =
                arena_format(arena, "%s%s",
                             line->parting == STYLE_PARTED ? "the results part here"
                                                           : "compare could not match this",
                             is_before == is_after ? ""
                             : is_before           ? " (before)"
                                                   : " (after)");
        }
    }
}

Revision revision_new(const Scene *scene) {
    Revision revision = {0};
    find_all_changes(scene, &revision);
    if (!scene->request->unchecked)
        judge_functions(scene, &revision);
    mark_lines(scene->arena, &revision);
    return revision;
}
