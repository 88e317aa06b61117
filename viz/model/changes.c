#include "viz/model/changes.h"

#include "ir/equal.h"
#include "ir/make.h"
#include "ir/walk.h"
#include "viz/model/align.h"
#include "viz/model/phrase.h"

#include <string.h>

// Lines are compared after each variable and buffer was replaced by a token that stands for it
// and for its partner in the other version.
typedef struct {
    Map tokens;  // of variables and buffers
    Map defined; // those that some line defines
    Map partner; // of lines
} Side;

typedef struct {
    Arena *arena;
    Side before, after;
    Changes changes;
} Differ;

static void pair_names(Differ *differ, IrRef before, IrRef after) {
    IrRef token = ir_var(differ->arena, "", IR_VOID_TYPE);
    map_put(differ->arena, &differ->before.tokens, before, token);
    map_put(differ->arena, &differ->after.tokens, after, token);
}

typedef struct {
    Arena *arena;
    IrVec names;
} NameList;

static IrWalk collect_name(IrRef node, void *context) {
    NameList *list = context;
    if (node->kind != IR_VAR && node->kind != IR_BUFFER)
        return IR_WALK_INTO;
    VEC_PUSH(list->arena, list->names, node);
    return IR_WALK_PRUNE;
}

static IrVec names_in(Arena *arena, IrRef node) {
    NameList list = {arena};
    ir_walk(arena, node, collect_name, &list);
    return list.names;
}

// What no pair of lines has defined is paired at its first use: by position if no line defines it
// at all, as with sizes, and else only under the same name.
static void pair_first_uses(Differ *differ, IrVec before, IrVec after) {
    for (size_t i = 0; i < before.count && i < after.count; i++) {
        IrRef a = before.items[i], b = after.items[i];
        if (a->kind != b->kind || map_get(&differ->before.tokens, a) ||
            map_get(&differ->after.tokens, b))
            continue;
        bool unbound = !map_get(&differ->before.defined, a) && !map_get(&differ->after.defined, b);
        if (unbound || strcmp(ir_name(a), ir_name(b)) == 0)
            pair_names(differ, a, b);
    }
}

static IrRef with_tokens(Arena *arena, const Side *side, IrRef node, IrVec names) {
    Map memo = {0};
    IR_EACH (name, names) {
        IrRef token = map_get(&side->tokens, name);
        map_put(arena, &memo, name, token ? token : name);
    }
    return ir_rewrite(arena, node, &memo, NULL, NULL);
}

static bool same_up_to_names(Differ *differ, IrRef before, IrRef after) {
    Arena *scratch = arena_new(differ->arena);
    IrVec a = names_in(scratch, before), b = names_in(scratch, after);
    pair_first_uses(differ, a, b);
    bool same = ir_equal(scratch, with_tokens(scratch, &differ->before, before, a),
                         with_tokens(scratch, &differ->after, after, b));
    arena_free(scratch);
    return same;
}

// All that a definition says, but the name.
static IrRef declaration(Arena *arena, IrRef name) {
    IrVec parts = {0};
    IrRef var = name->kind == IR_BUFFER ? name->buffer.data : name;
    const char *text = arena_format(arena, "%s %s %s", ir_type_name(name->type).text,
                                    ir_type_name(var->var.pointee).text, phrase_scope(var));
    if (name->kind == IR_BUFFER) {
        text = arena_format(arena, "%s %zu %d %d", text, name->buffer.shape.count,
                            name->buffer.alignment, name->buffer.offset_factor);
        VEC_PUSH(arena, parts, var);
        IR_EACH (extent, name->buffer.shape)
            VEC_PUSH(arena, parts, extent);
        IR_EACH (stride, name->buffer.strides)
            VEC_PUSH(arena, parts, stride);
        if (name->buffer.elem_offset && !ir_is_int(name->buffer.elem_offset, 0))
            VEC_PUSH(arena, parts, ir_pair(arena, "offset", name->buffer.elem_offset));
    }
    return ir_pair(arena, text, IR_MAKE(arena, .kind = IR_TUPLE, .items = ir_list_of(parts)));
}

static bool same_line(Differ *differ, const Line *before, const Line *after) {
    bool same = true;
    if (before->defines && after->defines) {
        pair_names(differ, before->defines, after->defines);
        same = same_up_to_names(differ, declaration(differ->arena, before->defines),
                                declaration(differ->arena, after->defines));
    }
    return same_up_to_names(differ, before->head, after->head) && same;
}

// The nearest enclosing line that is in both versions. The function's line always is.
static Line *lasting_ancestor(const Side *side, const Line *line) {
    Line *ancestor = line->parent;
    while (ancestor && !map_get(&side->partner, ancestor))
        ancestor = ancestor->parent;
    return ancestor;
}

// Where both lines were cut short before they differ, both are shown in full.
static const char *earlier_text(Arena *arena, const Line *before, Line *after) {
    const char *text = before->text;
    if (strcmp(text, after->text) == 0) {
        const char *later = phrase_fully(arena, after->node);
        text = phrase_fully(arena, before->node);
        if (strcmp(text, later) == 0)
            return "  reads the same, but a type, a declaration or a variable differs";
        after->text = later;
    }
    return arena_format(arena, "  was %s", text);
}

static const char *what_it_was(Differ *differ, const Line *before, Line *after) {
    if (!same_line(differ, before, after))
        return earlier_text(differ->arena, before, after);
    const Line *home = lasting_ancestor(&differ->before, before);
    if (home && map_get(&differ->before.partner, home) != lasting_ancestor(&differ->after, after))
        return arena_format(differ->arena, "  moved here from %s", home->text);
    return NULL;
}

static void note_lines(Arena *arena, Side *side, Lines lines) {
    VEC_EACH (entry, lines) {
        if ((*entry)->defines)
            map_add(arena, &side->defined, (*entry)->defines);
    }
}

static bool is_removed_whole(const Differ *differ, const Line *line) {
    VEC_EACH (child, line->children) {
        if (!is_removed_whole(differ, *child))
            return false;
    }
    return !map_get(&differ->before.partner, line);
}

// A removed line goes where its surroundings went. It stays a box only if all in it went too.
static void put_back(Differ *differ, Line *line) {
    line->change = STYLE_REMOVED;
    differ->changes.removed++;
    if (line->parent->change == STYLE_REMOVED && line->parent->is_box)
        return;
    line->is_box &= is_removed_whole(differ, line);
    Line *home = map_get(&differ->before.partner, lasting_ancestor(&differ->before, line));
    VEC_PUSH(differ->arena, home->children, line);
    if (!line->is_box)
        line->children = (Lines){0};
}

static void merge(Differ *differ, LinePair pair) {
    Line *line = pair.after ? pair.after : pair.before;
    VEC_PUSH(differ->arena, differ->changes.tree.lines, line);
    if (!pair.after) {
        put_back(differ, line);
        return;
    }
    line->children = (Lines){0};
    line->earlier = pair.before ? pair.before->node : NULL;
    line->was = pair.before ? what_it_was(differ, pair.before, line) : NULL;
    line->change = !pair.before ? STYLE_ADDED : line->was ? STYLE_CHANGED : STYLE_PLAIN;
    bool is_idle_remark = line->head->kind == IR_PAIR && line->change == STYLE_PLAIN;
    if (line->parent && !is_idle_remark)
        line_append(differ->arena, line->parent, line);
    differ->changes.added += line->change == STYLE_ADDED;
    differ->changes.changed += line->change == STYLE_CHANGED;
}

static Changes whole_function(Arena *arena, IrRef function, Style change) {
    Changes changes = {line_tree_new(arena, function, true)};
    VEC_EACH (line, changes.tree.lines)
        (*line)->change = change;
    *(change == STYLE_ADDED ? &changes.added : &changes.removed) = changes.tree.lines.count;
    return changes;
}

Changes find_changes(Arena *arena, IrRef before, IrRef after) {
    if (!before || !after)
        return whole_function(arena, after ? after : before, after ? STYLE_ADDED : STYLE_REMOVED);
    LineTree earlier = line_tree_new(arena, before, true),
             later = line_tree_new(arena, after, true);
    Differ differ = {arena, .changes.tree.cut = earlier.cut || later.cut};
    note_lines(arena, &differ.before, earlier.lines);
    note_lines(arena, &differ.after, later.lines);
    Alignment pairs = align_lines(arena, earlier.lines, later.lines);
    VEC_EACH (pair, pairs) {
        if (pair->before && pair->after) {
            map_put(arena, &differ.before.partner, pair->before, pair->after);
            map_put(arena, &differ.after.partner, pair->after, pair->before);
        }
    }
    VEC_EACH (pair, pairs)
        merge(&differ, *pair);
    return differ.changes;
}

const char *changes_summary(Arena *arena, const Changes *changes) {
    if (!changes_any(changes))
        return "No change";
    return arena_format(arena, "%s added, %zu removed, %zu changed",
                        phrase_count(arena, changes->added, "line"), changes->removed,
                        changes->changed);
}
