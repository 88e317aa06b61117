// The access view: one buffer, as a grid of who writes each cell and one of who reads it.
#include "ir/walk.h"
#include "viz/model/flow.h"
#include "viz/model/phrase.h"
#include "viz/model/sheet.h"
#include "viz/scene.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_MARKS = 4, CELL_WIDTH = 34, CELL_HEIGHT = 18 };

// Light tints that leave orange and red to the faults. The cell's text says who it is.
static const char *const tints[SHEET_TINTS] = {"#a9d3ee", "#f8f2ae", "#a8dfcd", "#e8c4d9",
                                               "#d5d5f0"};

typedef struct {
    const Subject *subject;
    IrRef buffer;
} Choice;

static bool is_eligible(const Scene *scene, IrRef buffer) {
    const char *name = scene->request->buffer;
    return trace_can_show(buffer) && (!name || strcmp(name, ir_name(buffer)) == 0);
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

static void draw_cell(Table *table, const SheetCell *cell) {
    if (cell->style == STYLE_MUTED) {
        text_add(&table->html, "<TD BORDER=\"0\"></TD>");
        return;
    }
    const Look *look = style_look(cell->style);
    table->picture->used[cell->style] = true;
    text_format(&table->html, "<TD WIDTH=\"%d\" HEIGHT=\"%d\" COLOR=\"#999999\" BGCOLOR=\"%s\"",
                CELL_WIDTH, CELL_HEIGHT, cell->tint ? tints[cell->tint - 1] : look->fill);
    table_tooltip(table, cell->tooltip);
    text_format(&table->html, "><FONT COLOR=\"%s\">%s</FONT></TD>\n", look->ink,
                *cell->text ? cell->text : " ");
}

static void draw_heading(Table *table, const char *align, const char *text) {
    text_format(&table->html, "<TD BORDER=\"0\" ALIGN=\"%s\"><FONT COLOR=\"%s\">%s</FONT></TD>",
                align, style_look(STYLE_MUTED)->ink, text);
}

static void draw_sheet(Table *table, const Sheet *sheet) {
    table_row(table, (Row){.text = sheet->caption, .bold = true});
    text_add(&table->html, "<TR><TD><TABLE BORDER=\"0\" CELLBORDER=\"1\" CELLSPACING=\"1\" "
                           "CELLPADDING=\"1\"><TR><TD BORDER=\"0\"></TD>");
    VEC_EACH (column, sheet->columns)
        draw_heading(table, "CENTER", *column);
    text_add(&table->html, "</TR>");
    VEC_EACH (row, sheet->rows) {
        text_add(&table->html, "<TR>");
        draw_heading(table, "RIGHT", row->heading);
        VEC_EACH (cell, row->cells)
            draw_cell(table, cell);
        text_add(&table->html, "</TR>");
    }
    text_add(&table->html, "</TABLE></TD></TR>\n");
    if (sheet->has_shared_cell)
        picture_note(table->picture,
                     "After a number, + means that other threads or iterations follow.");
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
    Sheets sheets = sheets_new(arena, scene->module, buffer, trace);
    VEC_EACH (sheet, sheets)
        draw_sheet(&table, sheet);
    table_close(&table);
    picture_node(scene->picture, scene->picture->graph, &table);
}

static Trace trace_choice(const Scene *scene, Choice choice) {
    const CheckOptions *options = &scene->request->check;
    TraceRequest request = {scene->module, choice.buffer, .settings = options->settings,
                            .barriers = options->barriers,
                            .marks_faults = !scene->request->unchecked};
    VEC_EACH (mark, choice.subject->marks->all) {
        const Finding *finding = (*mark)->expanded;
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
