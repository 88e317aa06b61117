#include "viz/model/fold.h"

#include "ir/support/map.h"
#include "ir/support/text.h"
#include "viz/model/phrase.h"

#include <limits.h>

enum {
    READABLE_ROWS = 130,
    MAX_ROWS = 1000,
    DEEPEST_TRIED = 32,
    SMALL_BOX = 3, // lines
    NAMED_BUFFERS = 3,
};

typedef struct {
    Arena *arena;
    unsigned depth;
    size_t margin;  // lines kept at each end of a run of small ones
    bool landmarks; // keep barriers and allocations out of such runs
    size_t room;    // rows left
    bool overflowed;
    size_t hidden;
} Folder;

static void measure(Line *line, bool whole) {
    line->size = 1;
    line->wanted_whole |= whole;
    line->wanted |= line->wanted_whole;
    VEC_EACH (child, line->children) {
        measure(*child, line->wanted_whole);
        line->size += (*child)->size;
        line->wanted |= (*child)->wanted;
    }
}

// What a reader should know of the lines that they do not see.
typedef struct {
    size_t lines, barriers;
    Text written;
    Map buffers;
} Gist;

static void sum_up(Gist *gist, const Line *line) {
    gist->lines++;
    gist->barriers += line->style == STYLE_BARRIER;
    IrRef buffer = line->node->kind == IR_STORE ? line->node->access.buffer : NULL;
    size_t named = gist->buffers.count;
    if (buffer && named <= NAMED_BUFFERS && map_add(gist->written.arena, &gist->buffers, buffer))
        text_format(&gist->written, "%s%s", named ? ", " : " that write ",
                    named < NAMED_BUFFERS ? ir_name(buffer) : "…");
    VEC_EACH (child, line->children)
        sum_up(gist, *child);
}

static void hide(Folder *folder, Line *parent, Line *const *lines, size_t count) {
    Arena *arena = folder->arena;
    Gist gist = {.written.arena = arena};
    for (size_t i = 0; i < count; i++)
        sum_up(&gist, lines[i]);
    if (gist.barriers)
        text_format(&gist.written, ", with %s", phrase_count(arena, gist.barriers, "barrier"));
    Line *fold = ARENA_NEW(arena, Line);
    fold->style = STYLE_FOLDED;
    fold->text = arena_format(arena, "%s%s", phrase_count(arena, gist.lines, "line"),
                              text_string(&gist.written));
    line_append(arena, parent, fold);
    folder->hidden += gist.lines;
    folder->room -= folder->room > 0;
}

static bool stays_shut(const Folder *folder, const Line *line, unsigned level) {
    return !line->wanted && level > folder->depth && line->size > 2;
}

// Where the run of small, unwanted lines from `start` ends.
static size_t end_of_run(const Folder *folder, const Line *parent, size_t start, unsigned level) {
    for (; start < parent->children.count; start++) {
        const Line *line = parent->children.items[start];
        bool is_landmark = line->style == STYLE_BARRIER || line->node->kind == IR_ALLOC;
        if (line->wanted || (is_landmark && folder->landmarks) ||
            (line->size > SMALL_BOX && !stays_shut(folder, line, level)))
            break;
    }
    return start;
}

static Line *fold(Folder *folder, const Line *line, unsigned level) {
    Line *copy = arena_copy(folder->arena, line, sizeof *line);
    copy->children = (Lines){0};
    folder->room -= folder->room > 0;
    Line *const *children = line->children.items;
    size_t count = line->children.count, run_start = 0, run_end = 0;
    if (stays_shut(folder, line, level)) {
        hide(folder, copy, children, count);
        return copy;
    }
    for (size_t i = 0; i < count;) {
        if (i >= run_end) {
            run_start = i;
            run_end = end_of_run(folder, line, i, level + 1);
        }
        size_t end = i + 1;
        if (!folder->room) {
            folder->overflowed = true;
            end = count;
            hide(folder, copy, children + i, end - i);
        } else if (i - run_start == folder->margin && run_end - i > folder->margin + 1) {
            end = run_end - folder->margin;
            hide(folder, copy, children + i, end - i);
        } else {
            line_append(folder->arena, copy, fold(folder, children[i], level + 1));
        }
        i = end;
    }
    return copy;
}

static bool fits(Arena *arena, const Line *root, Folder folder) {
    folder.arena = arena_new(arena);
    folder.room = READABLE_ROWS;
    fold(&folder, root, 0);
    arena_free(folder.arena);
    return !folder.overflowed;
}

// Repetition goes before depth does: an unrolled loop says little after its first lines.
static Folder readable_folder(Arena *arena, const Line *root) {
    static const size_t margins[] = {UINT_MAX, 8, 4, 2};
    for (unsigned depth = DEEPEST_TRIED; depth; depth--) {
        for (size_t i = 0; i < COUNT_OF(margins); i++) {
            Folder folder = {.depth = depth, .margin = margins[i], .landmarks = true};
            if (fits(arena, root, folder))
                return folder;
        }
    }
    return (Folder){.margin = 2};
}

Folded fold_lines(Arena *arena, Line *root, FoldOptions options) {
    measure(root, false);
    Folder folder = options.depth      ? (Folder){.depth = options.depth, .margin = UINT_MAX}
                    : options.narrowly ? (Folder){.margin = 2}
                                       : readable_folder(arena, root);
    folder.arena = arena;
    folder.room = MAX_ROWS;
    Line *copy = fold(&folder, root, 0);
    return (Folded){copy, folder.hidden};
}
