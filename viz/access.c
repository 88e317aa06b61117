// The access view: one buffer, as a grid of who writes each cell and one of who reads it.
#include "ir/intrinsics/intrinsics.h"
#include "ir/walk.h"
#include "viz/grid.h"
#include "viz/model/flow.h"
#include "viz/model/phrase.h"
#include "viz/model/trace.h"
#include "viz/scene.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_MARKS = 4 };

typedef struct {
    const Subject *subject;
    IrRef buffer;
} Choice;

static bool is_eligible(const Scene *scene, IrRef buffer) {
    const char *name = scene->request->buffer;
    return buffer && !ir_is_pointer_view(buffer) && !ir_is_scratch(buffer) &&
           (!name || strcmp(name, ir_name(buffer)) == 0);
}

static Choice buffer_at_fault(const Scene *scene) {
    VEC_EACH (subject, scene->subjects) {
        VEC_EACH (mark, subject->marks->all) {
            if ((*mark)->finding && is_eligible(scene, (*mark)->finding->buffer))
                return (Choice){subject, (*mark)->finding->buffer};
        }
    }
    return (Choice){0};
}

static Choice output_buffer(const Scene *scene) {
    Map flows = {0};
    VEC_EACH (subject, scene->subjects) {
        const Flow *flow = flow_of(scene->arena, &flows, scene->module, subject->function);
        VEC_EACH (entry, flow->storages) {
            const FlowStorage *storage = *entry;
            IrRef buffer = storage->views.count ? storage->views.items[0] : NULL;
            if (storage->is_param && is_eligible(scene, buffer) &&
                (scene->request->buffer || storage->modes & ~USE_READ))
                return (Choice){subject, buffer};
        }
    }
    return (Choice){0};
}

static Choice any_buffer(const Scene *scene) {
    VEC_EACH (subject, scene->subjects) {
        IrList buffers = ir_collect(scene->arena, subject->function, IR_BUFFER);
        IR_EACH (buffer, buffers) {
            if (is_eligible(scene, buffer))
                return (Choice){subject, buffer};
        }
    }
    return (Choice){0};
}

// Says which threads and loops share the buffer, and which have a copy each.
static void sort_loops(Arena *arena, IrRef module, IrRef buffer, CellGrid *grid) {
    static const char *const tags[] = {"blockIdx.x",  "blockIdx.y",  "blockIdx.z",
                                       "threadIdx.x", "threadIdx.y", "threadIdx.z"};
    IrScope scope = ir_scope(buffer);
    for (IrThread thread = IR_BLOCK_X; thread <= IR_THREAD_Z; thread++) {
        bool has_copy =
            scope == IR_SCOPE_LOCAL || (scope != IR_SCOPE_GLOBAL && thread <= IR_BLOCK_Z);
        Strings *names = has_copy ? &grid->copies : &grid->actors;
        VEC_PUSH(arena, *names, tags[thread]);
    }
    IrList loops = ir_collect(arena, module, IR_FOR);
    IR_EACH (loop, loops) {
        if (loop->loop.kind == IR_LOOP_PARALLEL)
            VEC_PUSH(arena, grid->actors, ir_name(loop->loop.var));
    }
}

static void note_window(Scene *scene, IrRef buffer, const Window *window) {
    int64_t first = window_element(window, 0, 0);
    int64_t last = window_element(window, window->rows - 1, window->columns - 1);
    if (first > 0 || last < window->size - 1 || window->columns < window->row_length)
        picture_note(scene->picture,
                     "A window from %s[%s] to %s[%s]; the buffer has %" PRId64 " cells.",
                     ir_name(buffer), window_indices(scene->arena, window, first, window->rank),
                     ir_name(buffer), window_indices(scene->arena, window, last, window->rank),
                     window->size);
    IrScope scope = ir_scope(buffer);
    if (scope != IR_SCOPE_GLOBAL)
        picture_note(scene->picture, "Each %s has its own %s; all are drawn over each other.",
                     scope == IR_SCOPE_LOCAL ? "thread" : "block", ir_name(buffer));
    if (!scene->request->buffer)
        picture_note(scene->picture, "Choose another buffer with --buffer NAME.");
}

static void draw_findings(Table *table, Choice choice) {
    size_t drawn = 0;
    VEC_EACH (entry, choice.subject->marks->all) {
        Mark *mark = *entry;
        if (!mark->finding || mark->finding->buffer != choice.buffer || ++drawn > MAX_MARKS)
            continue;
        table_open(table, mark->style, false);
        table_row(table, (Row){mark->style, phrase_code(table->html.arena, mark->site.statement),
                               .bold = true});
        mark_draw(table, mark, NULL, 0);
        table_close(table);
    }
}

static void draw_buffer(Scene *scene, Choice choice, const Trace *trace) {
    Arena *arena = scene->arena;
    IrRef buffer = choice.buffer;
    Table table = table_new(scene->picture);
    table_open(&table, STYLE_FUNCTION, false);
    const char *title =
        arena_format(arena, "%s: %s, %s, in %s", ir_name(buffer), phrase_shape(arena, buffer),
                     phrase_scope(buffer), ir_name(choice.subject->function));
    table_row(&table, (Row){.text = title, phrase_tooltip(arena, buffer, NULL), .bold = true});
    draw_findings(&table, choice);
    CellGrid writes = {&trace->window, ir_name(buffer), true, trace->complete};
    sort_loops(arena, scene->module, buffer, &writes);
    CellGrid reads = writes;
    reads.writes = false;
    bool is_input =
        !grid_is_touched(&writes) && grid_is_touched(&reads) && ir_scope(buffer) == IR_SCOPE_GLOBAL;
    if (!is_input)
        grid_draw(&table, &writes);
    if (grid_is_touched(&reads))
        grid_draw(&table, &reads);
    table_close(&table);
    picture_node(scene->picture, scene->picture->graph, &table);
}

static Trace trace_choice(const Scene *scene, Choice choice) {
    const CheckOptions *options = &scene->request->check;
    TraceRequest request = {scene->module, choice.buffer, .settings = options->settings,
                            .barriers = options->barriers,
                            .marks_faults = !scene->request->unchecked};
    VEC_EACH (mark, choice.subject->marks->all) {
        const Finding *finding = (*mark)->finding;
        if (finding && finding->buffer == choice.buffer)
            VEC_PUSH(scene->arena, request.findings, finding);
    }
    return trace_buffer(scene->arena, &request);
}

void draw_access(Scene *scene) {
    Choice choice = buffer_at_fault(scene);
    if (!choice.buffer)
        choice = output_buffer(scene);
    if (!choice.buffer)
        choice = any_buffer(scene);
    if (!choice.buffer) {
        const char *name = scene->request->buffer;
        scene->error = name ? arena_format(scene->arena, "there is no buffer named '%s'", name)
                            : "there is no buffer to draw";
        return;
    }
    Trace trace = trace_choice(scene, choice);
    scene->error = trace.error;
    if (scene->error)
        return;
    VEC_EACH (note, trace.notes)
        picture_note(scene->picture, "%s", *note);
    picture_note(scene->picture, "A cell names who touches it first. Colours follow the names, and "
                                 "repeat.");
    note_window(scene, choice.buffer, &trace.window);
    if (scene->subjects.count > MAX_SUBJECTS)
        picture_note(scene->picture, "Choose another of the %zu functions with --func NAME.",
                     scene->subjects.count);
    draw_buffer(scene, choice, &trace);
    marks_note_undrawn(scene->picture, choice.subject->marks);
}
