// The diff: the later version's nest, with what was added, removed and changed on the way.
// It compares the modules as they were read, so that it shows passes that move allocations.
#include "viz/model/changes.h"
#include "viz/model/phrase.h"
#include "viz/nest.h"

#include <string.h>

enum { MAX_LISTED = 200 };

typedef struct {
    Subject subject;
    Changes changes;
} Compared;

typedef VEC(Compared) Comparisons;

static bool differs(const Changes *changes) {
    return changes->added || changes->removed || changes->changed;
}

static const char *count_changes(Arena *arena, const Changes *changes) {
    return arena_format(arena, "%s added, %zu removed, %zu changed",
                        phrase_count(arena, changes->added, "line"), changes->removed,
                        changes->changed);
}

// By name, except that a lone function is the other module's lone function.
static IrRef counterpart(IrRef function, IrRef own_module, IrRef other_module) {
    IrList others = other_module->module.functions;
    if (own_module->module.functions.count == 1 && others.count == 1)
        return others.items[0];
    IrRef other = ir_find_function(other_module, ir_name(function));
    return other && strcmp(ir_name(other), ir_name(function)) == 0 ? other : NULL;
}

static Comparisons compare_functions(Scene *scene) {
    Arena *arena = scene->arena;
    IrRef before = scene->request->before.module, after = scene->request->input.module;
    Comparisons all = {0};
    VEC_EACH (subject, scene->subjects) {
        IrRef earlier = counterpart(subject->as_read, after, before);
        VEC_PUSH(arena, all, (Compared){*subject, find_changes(arena, earlier, subject->as_read)});
    }
    if (scene->request->check.function)
        return all;
    IR_EACH (function, before->module.functions) {
        Subject removed = {function, function, marks_new(arena, NULL)};
        if (!counterpart(function, before, after))
            VEC_PUSH(arena, all, (Compared){removed, find_changes(arena, function, NULL)});
    }
    return all;
}

static void list_functions(Scene *scene, Comparisons changed) {
    Table table = table_new(scene->picture);
    table_open(&table, STYLE_FUNCTION, false);
    for (size_t i = 0; i < changed.count && i < MAX_LISTED; i++) {
        const Compared *compared = &changed.items[i];
        Style change = compared->changes.tree.lines.items[0]->change;
        const char *text = arena_format(scene->arena, "%s: %s", ir_name(compared->subject.function),
                                        count_changes(scene->arena, &compared->changes));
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

void draw_diff(Scene *scene) {
    Comparisons all = compare_functions(scene), shown = {0};
    Changes total = {0};
    VEC_EACH (compared, all) {
        total.added += compared->changes.added;
        total.removed += compared->changes.removed;
        total.changed += compared->changes.changed;
        if (all.count <= MAX_SUBJECTS || differs(&compared->changes))
            VEC_PUSH(scene->arena, shown, *compared);
        else
            marks_note_undrawn(scene->picture, compared->subject.marks);
    }
    picture_note(scene->picture, "%s. Renaming is no change.",
                 differs(&total) ? count_changes(scene->arena, &total) : "No change");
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
