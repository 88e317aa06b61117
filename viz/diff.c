// The diff: the later version's nest, with what was added, removed and changed on the way.
// It compares the modules as they were read, so that it shows passes that move allocations.
#include "viz/model/phrase.h"
#include "viz/nest.h"
#include "viz/revision.h"

enum { MAX_LISTED = 200, MAX_JUDGEMENTS = 4 };

static void list_functions(Scene *scene, RevisedList changed) {
    Table table = table_new(scene->picture);
    table_open(&table, STYLE_FUNCTION, false);
    for (size_t i = 0; i < changed.count && i < MAX_LISTED; i++) {
        const Revised *compared = &changed.items[i];
        Style change = compared->changes.tree.lines.items[0]->change;
        const char *text = arena_format(scene->arena, "%s: %s", ir_name(compared->subject.function),
                                        changes_summary(scene->arena, &compared->changes));
        table_row(&table,
                  (Row){change == STYLE_PLAIN ? STYLE_CHANGED : change, text, .width = 140});
        marks_note_undrawn(scene->picture, compared->subject.marks);
    }
    if (changed.count > MAX_LISTED)
        table_row(&table, (Row){STYLE_FOLDED, phrase_count(scene->arena, changed.count - MAX_LISTED,
                                                           "more function")});
    table_close(&table);
    picture_node(scene->picture, scene->picture->graph, &table);
    picture_note(scene->picture, "Folded: the bodies of %zu functions. Open one with --func NAME.",
                 changed.count);
    scene->found_focus = true;
}

static void note_judgements(Picture *picture, const Revision *revision) {
    size_t noted = 0, counts[COMPARE_DIFFERS + 1] = {0};
    VEC_EACH (judgement, revision->judgements) {
        counts[judgement->verdict]++;
        if (++noted > MAX_JUDGEMENTS)
            continue;
        Text note = {.arena = picture->arena};
        text_add(&note, judgement->headline);
        VEC_EACH (detail, judgement->details)
            text_format(&note, "; %s", *detail);
        picture_note(picture, "%scompare says %s", style_look(judgement_style(judgement))->sign,
                     text_string(&note));
    }
    if (noted > MAX_JUDGEMENTS)
        picture_note(picture, "Of %zu functions, %zu are equal, %zu different and %zu unknown.",
                     noted, counts[COMPARE_EQUAL], counts[COMPARE_DIFFERS],
                     counts[COMPARE_UNKNOWN]);
}

void draw_diff(Scene *scene) {
    Revision revision = revision_new(scene);
    RevisedList all = revision.functions, shown = {0};
    picture_note(scene->picture, "%s. Renaming is no change.",
                 changes_summary(scene->arena, &revision.total));
    note_judgements(scene->picture, &revision);
    VEC_EACH (compared, all) {
        if (all.count <= MAX_SUBJECTS || changes_any(&compared->changes))
            VEC_PUSH(scene->arena, shown, *compared);
        else
            marks_note_undrawn(scene->picture, compared->subject.marks);
    }
    if (shown.count < all.count)
        picture_note(scene->picture, "Left out: %s. Open one with --func NAME.",
                     phrase_count(scene->arena, all.count - shown.count, "unchanged function"));
    if (shown.count > MAX_SUBJECTS) {
        list_functions(scene, shown);
        return;
    }
    VEC_EACH (compared, shown)
        nest_draw_lines(scene, &compared->subject, compared->changes.tree, true);
}
