// The timeline view: a lane for each role and engine of a pipeline, with time running down.
#include "viz/model/timeline.h"
#include "ir/walk.h"
#include "viz/model/phrase.h"
#include "viz/model/trace.h"
#include "viz/scene.h"

#include <inttypes.h>
#include <string.h>

enum { FIRST_ROWS = 20, ROWS_BEFORE_A_LATE_FAULT = 10, LAST_ROWS = 12, MOST_ROWS = 200 };
enum { MOST_LANES = 8, MOST_LINES = 8, BYTE_LIMIT = 1 << 28, TEXT_WIDTH = 36 };

// In points. Graphviz is told where each box goes, so its size has to be estimated.
enum { LETTER_WIDTH = 6, LINE_HEIGHT = 17, BOX_MARGIN = 10, LANE_GAP = 56, ROW_GAP = 14 };

typedef struct {
    Style style;
    size_t count;
    const char *lines[MOST_LINES];
} BoxText;

typedef struct {
    Scene *scene;
    Timeline timeline;
    bool *is_shown; // by row
    double *ys;     // the middle of each row that is shown, and of the first of each fold
    double bottom;
    Map nodes; // of the boxes
} TimeChart;

static void say(BoxText *text, const char *line) {
    if (text->count < MOST_LINES)
        text->lines[text->count++] = line;
}

// "writes S[1, 0:32]": the least slices that hold the first and the last cell and all between.
static const char *phrase_span(Arena *arena, const CellSpan *span) {
    IrList shape = span->buffer->kind == IR_BUFFER ? span->buffer->buffer.shape : (IrList){0};
    int64_t stride = 1, extent;
    bool is_shaped = shape.count > 1 && !span->buffer->buffer.strides.count;
    for (size_t i = 1; is_shaped && i < shape.count; i++)
        is_shaped = ir_as_int(shape.items[i], &extent) && extent > 0 &&
                    !__builtin_mul_overflow(stride, extent, &stride);
    Text slices = {.arena = arena};
    int64_t first = span->first, last = span->last;
    stride = is_shaped ? stride : 1;
    for (size_t i = 0; i < (is_shaped ? shape.count : 1); i++) {
        text_format(&slices, "%s%" PRId64, i ? ", " : "", first / stride);
        bool spans = first / stride != last / stride;
        if (spans)
            text_format(&slices, ":%" PRId64, last / stride + 1);
        first = spans ? 0 : first % stride;
        last = spans ? stride - 1 : last % stride;
        if (is_shaped && i + 1 < shape.count)
            stride /= shape.items[i + 1]->int_value;
    }
    return arena_format(arena, "%s %s[%s]", span->writes ? "writes" : "reads",
                        ir_name(span->buffer), text_string(&slices));
}

static void describe_flight(Arena *arena, const TimeBox *box, BoxText *text) {
    text->style = STYLE_IN_FLIGHT;
    if (box->group)
        say(text, arena_format(arena, "in group %" PRIu64, box->group));
    if (box->barrier)
        say(text, arena_format(arena, "signals %s, phase %" PRIu64, box->barrier, box->phase));
    if (!text->count)
        say(text, "is in flight");
}

static void describe_issue(Arena *arena, const TimeBox *box, BoxText *text) {
    if (box->issues)
        say(text, arena_format(arena, "issues %s", ir_engine_info(box->engine)->operation));
    if (box->group)
        say(text, arena_format(arena, "commits group %" PRIu64, box->group));
}

static const char *phrase_arrival(Arena *arena, const TimeBox *box) {
    if (box->engine)
        return arena_format(arena, "has its engine arrive at %s", box->barrier);
    if (box->last_phase > box->phase)
        return arena_format(arena, "arrives at %s, phases %" PRIu64 " to %" PRIu64, box->barrier,
                            box->phase, box->last_phase);
    return arena_format(arena, "arrives at %s, phase %" PRIu64, box->barrier, box->phase);
}

static const char *phrase_wait(Arena *arena, const TimeBox *box) {
    if (box->kind == BOX_AWAIT)
        return box->group ? arena_format(arena, "waits up to group %" PRIu64, box->group)
                          : "waits for no group";
    if (box->is_stuck)
        return arena_format(arena, "hangs at %s, phase %" PRIu64, box->barrier, box->phase);
    if (box->kind == BOX_MEET)
        return box->barrier;
    return box->phase
               ? arena_format(arena, "waits for %s, phase %" PRIu64, box->barrier, box->phase - 1)
               : arena_format(arena, "passes %s at once", box->barrier);
}

static BoxText describe(Arena *arena, const TimeBox *box) {
    BoxText text = {box->kind == BOX_CLASH || box->is_stuck ? STYLE_ERROR : STYLE_PLAIN};
    VEC_EACH (span, box->cells)
        say(&text, phrase_span(arena, span));
    switch (box->kind) {
    case BOX_WORK:
        if (box->lane->is_plural && !box->is_shared)
            say(&text, arena_format(arena, "in thread %u", box->thread));
        break;
    case BOX_ISSUE: describe_issue(arena, box, &text); break;
    case BOX_FLIGHT: describe_flight(arena, box, &text); break;
    case BOX_FENCE: say(&text, "fence"); break;
    case BOX_ARRIVE:
        text.style = STYLE_ARRIVAL;
        say(&text, phrase_arrival(arena, box));
        break;
    case BOX_AWAIT:
    case BOX_WAIT:
    case BOX_MEET:
        text.style = box->is_stuck           ? STYLE_ERROR
                     : box->kind == BOX_MEET ? STYLE_BARRIER
                                             : STYLE_WAIT;
        say(&text, phrase_wait(arena, box));
        break;
    case BOX_CLASH: say(&text, arena_format(arena, "too early, in thread %u", box->thread)); break;
    case BOX_MISSING:
        text.style = STYLE_NEVER;
        say(&text, box->barrier);
        break;
    }
    return text;
}

static bool same_round(const TimeBox *one, const TimeBox *other) {
    bool same = one->round.count == other->round.count;
    for (size_t i = 0; same && i < one->round.count; i++)
        same = one->round.items[i].name == other->round.items[i].name &&
               one->round.items[i].value == other->round.items[i].value;
    return same;
}

// The loops' values head the first box of each round, and the first after a fold.
static const char *heading(const TimeChart *chart, const TimeLane *lane, size_t index) {
    const TimeBox *box = lane->boxes.items[index],
                  *before = index ? lane->boxes.items[index - 1] : NULL;
    if (!box->round.count || (before && chart->is_shown[before->row] && same_round(before, box)))
        return NULL;
    return phrase_values(chart->scene->arena, box->round);
}

static void show_rows(TimeChart *chart, size_t last, size_t count) {
    for (size_t row = last + 1 > count ? last + 1 - count : 0; row <= last; row++)
        chart->is_shown[row] |= row < chart->timeline.rows;
}

static void choose_rows(TimeChart *chart) {
    const Timeline *timeline = &chart->timeline;
    unsigned depth = chart->scene->request->depth;
    chart->is_shown = ARENA_ARRAY(chart->scene->arena, bool, timeline->rows + MOST_ROWS);
    size_t first_rows = depth ? depth : FIRST_ROWS;
    VEC_EACH (lane, timeline->lanes) {
        VEC_EACH (box, (*lane)->boxes) {
            if (!(*box)->missing)
                continue;
            show_rows(chart, (*box)->row, LAST_ROWS);
            show_rows(chart, (*box)->missing->row + 1, 3);
            first_rows = depth ? depth : ROWS_BEFORE_A_LATE_FAULT;
        }
    }
    if (timeline->result.status == EXEC_FAULT && first_rows == FIRST_ROWS)
        show_rows(chart, timeline->rows - 1, LAST_ROWS);
    first_rows = first_rows < MOST_ROWS ? first_rows : MOST_ROWS;
    show_rows(chart, first_rows - 1, first_rows);
    for (size_t row = 1; row + 1 < timeline->rows; row++) // a fold of one row saves nothing
        chart->is_shown[row] |= chart->is_shown[row - 1] && chart->is_shown[row + 1];
}

static bool is_idle(const TimeLane *lane) {
    return lane->boxes.count == 1 && lane->boxes.items[0]->kind == BOX_MEET &&
           !lane->boxes.items[0]->is_stuck;
}

static void drop_idle_lanes(TimeChart *chart) {
    Timeline *timeline = &chart->timeline;
    size_t kept = 0;
    VEC_EACH (lane, timeline->lanes) {
        if (!is_idle(*lane) || !kept)
            timeline->lanes.items[kept++] = *lane;
    }
    if (kept < timeline->lanes.count)
        picture_note(chart->scene->picture, "Threads that only pass one barrier are not shown.");
    timeline->lanes.count = kept;
}

static void choose_lanes(TimeChart *chart) {
    Timeline *timeline = &chart->timeline;
    drop_idle_lanes(chart);
    Map needed = {0};
    VEC_EACH (lane, timeline->lanes) {
        VEC_EACH (box, (*lane)->boxes) {
            if ((*box)->missing && needed.count + 2 <= MOST_LANES) {
                map_add(chart->scene->arena, &needed, *lane);
                map_add(chart->scene->arena, &needed, (*box)->missing->lane);
            }
        }
    }
    size_t kept = 0, spare = MOST_LANES - needed.count;
    VEC_EACH (lane, timeline->lanes) {
        if (map_get(&needed, *lane) || (spare && spare--))
            timeline->lanes.items[kept++] = *lane;
    }
    if (kept < timeline->lanes.count)
        picture_note(chart->scene->picture, "%zu more lanes are not shown.",
                     timeline->lanes.count - kept);
    timeline->lanes.count = kept;
}

static size_t wrapped_lines(const char *line, size_t width) {
    return strlen(line) <= width ? 1 : strlen(line) / (width * 3 / 4) + 1;
}

static void place_rows(TimeChart *chart) {
    Arena *arena = chart->scene->arena;
    size_t rows = chart->timeline.rows, *lines = ARENA_ARRAY(arena, size_t, rows);
    VEC_EACH (lane, chart->timeline.lanes) {
        for (size_t i = 0; i < (*lane)->boxes.count; i++) {
            const TimeBox *box = (*lane)->boxes.items[i];
            if (!chart->is_shown[box->row])
                continue;
            BoxText text = describe(arena, box);
            const char *round = heading(chart, *lane, i);
            size_t count = round ? wrapped_lines(round, TEXT_WIDTH) : 0;
            for (size_t line = 0; line < text.count; line++)
                count += wrapped_lines(text.lines[line], TEXT_WIDTH);
            lines[box->row] = count > lines[box->row] ? count : lines[box->row];
        }
    }
    chart->ys = ARENA_ARRAY(arena, double, rows);
    chart->bottom = -2.0 * LINE_HEIGHT;
    for (size_t row = 0; row < rows; row++) {
        if (!chart->is_shown[row] && !chart->is_shown[row - 1])
            continue;
        double height = (double)(lines[row] ? lines[row] : 1) * LINE_HEIGHT + BOX_MARGIN + ROW_GAP;
        chart->ys[row] = chart->bottom - height / 2;
        chart->bottom -= height;
    }
}

static Agnode_t *place_node(const TimeChart *chart, const Table *table, double x, double y) {
    Picture *picture = chart->scene->picture;
    Agnode_t *node = picture_node(picture, picture->graph, table);
    picture_set(node, "pos", arena_format(picture->arena, "%ld,%ld", (long)x, (long)y));
    return node;
}

static Agnode_t *draw_box(TimeChart *chart, const TimeLane *lane, size_t index, double x) {
    Arena *arena = chart->scene->arena;
    const TimeBox *box = lane->boxes.items[index];
    BoxText text = describe(arena, box);
    const char *round = heading(chart, lane, index);
    const char *tooltip =
        arena_format(arena, "%s%s%s", phrase_tooltip(arena, box->site.statement, NULL),
                     box->round.count ? "\n" : "", phrase_values(arena, box->round));
    Table table = table_new(chart->scene->picture);
    table_open(&table, text.style, false);
    if (round)
        table_row(&table, (Row){text.style, round, tooltip, .width = TEXT_WIDTH + 4,
                                .statement = box->site.statement, .bold = true, .bare = true});
    for (size_t i = 0; i < text.count; i++)
        table_row(&table, (Row){text.style, text.lines[i], tooltip, .width = TEXT_WIDTH + 4,
                                .statement = box->site.statement, .bare = i > 0});
    table_close(&table);
    Agnode_t *node = place_node(chart, &table, x, chart->ys[box->row]);
    map_put(arena, &chart->nodes, box, node);
    return node;
}

static Agnode_t *draw_heading(const TimeChart *chart, const TimeLane *lane, double x) {
    Style style = lane->engine ? STYLE_IN_FLIGHT : STYLE_FUNCTION;
    Table table = table_new(chart->scene->picture);
    table_open(&table, style, true);
    if (lane->engine)
        table_row(&table, (Row){style, ir_engine_info(lane->engine)->operation, .bold = true,
                                .bare = true});
    const char *name =
        lane->engine ? arena_format(table.html.arena, "for %s", lane->name) : lane->name;
    table_row(&table, (Row){style, name, .bold = !lane->engine, .bare = true});
    table_close(&table);
    return place_node(chart, &table, x, 0);
}

static Agnode_t *draw_fold(const TimeChart *chart, size_t boxes, size_t row, double x) {
    while (!chart->is_shown[row - 1])
        row--;
    Table table = table_new(chart->scene->picture);
    table_open(&table, STYLE_PANEL, false);
    table_row(&table, (Row){STYLE_FOLDED, phrase_count(table.html.arena, boxes, "step")});
    table_close(&table);
    return place_node(chart, &table, x, chart->ys[row]);
}

// A thread's steps are ordered, and an engine's are not.
static void continue_lane(const TimeChart *chart, const TimeLane *lane, Agnode_t **last,
                          Agnode_t *next) {
    Agedge_t *edge = picture_edge(chart->scene->picture, *last, next, NULL);
    picture_set(edge, "dir", "none");
    picture_set(edge, "color", "#b0b0b0");
    picture_set(edge, "style", lane->engine ? "dotted" : "solid");
    *last = next;
}

static void draw_lane(TimeChart *chart, const TimeLane *lane, double x) {
    Agnode_t *last = draw_heading(chart, lane, x);
    for (size_t i = 0; i < lane->boxes.count;) {
        size_t row = lane->boxes.items[i]->row, end = row, first = i;
        if (chart->is_shown[row]) {
            continue_lane(chart, lane, &last, draw_box(chart, lane, i++, x));
            continue;
        }
        while (end < chart->timeline.rows && !chart->is_shown[end])
            end++;
        while (i < lane->boxes.count && lane->boxes.items[i]->row < end)
            i++;
        continue_lane(chart, lane, &last, draw_fold(chart, i - first, row, x));
    }
}

static double lane_width(const TimeChart *chart, const TimeLane *lane) {
    size_t letters = strlen(lane->name) + strlen("for ");
    VEC_EACH (box, lane->boxes) {
        BoxText text =
            chart->is_shown[(*box)->row] ? describe(chart->scene->arena, *box) : (BoxText){0};
        for (size_t i = 0; i < text.count; i++) {
            size_t length = strlen(text.lines[i]) < TEXT_WIDTH ? strlen(text.lines[i]) : TEXT_WIDTH;
            letters = length + 2 > letters ? length + 2 : letters;
        }
    }
    return (double)letters * LETTER_WIDTH + BOX_MARGIN;
}

static bool has_source(const TimeBox *box, const TimeBox *source) {
    VEC_EACH (each, box->sources) {
        if (*each == source)
            return true;
    }
    return false;
}

// Of the roles that meet it, the next to its left: one arrow between neighbours stands for all.
static const TimeBox *left_partner(const TimeChart *chart, const TimeBox *box) {
    const TimeBox *partner = NULL;
    int64_t nearest = -1;
    VEC_EACH (source, box->sources) {
        uint32_t leader = (*source)->lane->leader;
        if (leader < box->lane->leader && leader > nearest && has_source(*source, box) &&
            map_get(&chart->nodes, *source)) {
            partner = *source;
            nearest = leader;
        }
    }
    return partner;
}

static void draw_arrows(const TimeChart *chart, const TimeBox *box, Agnode_t *node) {
    Picture *picture = chart->scene->picture;
    const TimeBox *partner = left_partner(chart, box);
    VEC_EACH (source, box->sources) {
        Agnode_t *from = map_get(&chart->nodes, *source);
        bool is_mutual = has_source(*source, box);
        if (!from || (is_mutual && *source != partner))
            continue;
        Agedge_t *edge = picture_edge(picture, from, node, NULL);
        picture_set(edge, "class", "order");
        picture_set(edge, "color", style_look(STYLE_ARRIVAL)->line);
        picture_set(edge, "dir", is_mutual ? "both" : "forward");
    }
    if (!box->missing || !map_get(&chart->nodes, box->missing))
        return;
    Agedge_t *edge = picture_edge(picture, map_get(&chart->nodes, box->missing), node, NULL);
    picture_set(edge, "class", "missing");
    picture_set(edge, "color", style_look(STYLE_ERROR)->line);
    picture_set(edge, "style", "dashed");
    picture_set(edge, "penwidth", "2.5");
    if (box->missing->lane == box->lane) {
        picture_set(edge, "tailport", "e");
        picture_set(edge, "headport", "e");
    }
    picture_note(picture, "The thick dashed arrow is the one that is missing.");
}

static void draw_fault(const TimeChart *chart, const Finding *finding, double middle) {
    Arena *arena = chart->scene->arena;
    const size_t width = 80;
    const char *message = arena_format(arena, "%s: %s", rule_name(finding->rule), finding->message);
    size_t lines = wrapped_lines(message, width);
    Table table = table_new(chart->scene->picture);
    table_open(&table, STYLE_ERROR, false);
    table_row(&table, (Row){STYLE_ERROR, message, .width = width, .bold = true});
    VEC_EACH (note, finding->notes) {
        table_row(&table, (Row){STYLE_PLAIN, *note, .width = width});
        lines += wrapped_lines(*note, width);
    }
    table_close(&table);
    place_node(chart, &table, middle, chart->bottom - ROW_GAP - (double)lines * LINE_HEIGHT / 2);
    VEC_EACH (subject, chart->scene->subjects) {
        VEC_EACH (mark, subject->marks->all)
            (*mark)->drawn |= (*mark)->finding && (*mark)->finding->rule == finding->rule &&
                              ((*mark)->site.statement == finding->site.statement ||
                               (*mark)->site.statement == finding->other.statement);
    }
}

static void draw_chart(TimeChart *chart) {
    Scene *scene = chart->scene;
    const ExecResult *result = &chart->timeline.result;
    choose_lanes(chart);
    choose_rows(chart);
    place_rows(chart);
    picture_set(scene->picture->graph, "layout", "nop");
    picture_set(scene->picture->graph, "splines", "true");
    double x = 0;
    VEC_EACH (lane, chart->timeline.lanes) {
        double width = lane_width(chart, *lane);
        draw_lane(chart, *lane, x + width / 2);
        x += width + LANE_GAP;
    }
    picture_note(scene->picture, "Time runs down. An arrow orders its head after its tail.");
    VEC_EACH (lane, chart->timeline.lanes) {
        VEC_EACH (box, (*lane)->boxes) {
            if (chart->is_shown[(*box)->row])
                draw_arrows(chart, *box, map_get(&chart->nodes, *box));
        }
    }
    if (result->status == EXEC_FAULT && !scene->request->unchecked)
        draw_fault(chart, &result->findings.items[result->findings.count - 1].finding,
                   (x - LANE_GAP) / 2);
    else if (result->status != EXEC_FINISHED)
        picture_note(scene->picture, "The run ended early: %s.",
                     result->reason ? result->reason : "it met a fault");
}

static IrWalk stop_at_pipeline(IrRef node, void *context) {
    bool synchronises = node->kind == IR_CALL && node->call.op >= IR_OP_COMMIT &&
                        node->call.op <= IR_OP_MBARRIER_WAIT;
    *(IrRef *)context = synchronises || ir_operation_engine(node) ? node : NULL;
    return *(IrRef *)context ? IR_WALK_STOP : IR_WALK_INTO;
}

// The first pipeline with a finding, at the sizes of its witness; or else the first.
static ArgumentsRequest choose_run(const Scene *scene) {
    const CheckOptions *options = &scene->request->check;
    ArgumentsRequest wanted = {scene->module, .byte_limit = BYTE_LIMIT,
                               .barriers = options->barriers};
    const Finding *finding = NULL;
    VEC_EACH (subject, scene->subjects) {
        IrRef step = NULL;
        if (finding || ir_walk(scene->arena, subject->function, stop_at_pipeline, (void *)&step))
            continue;
        VEC_EACH (mark, subject->marks->all) {
            if (!finding && (*mark)->style == STYLE_ERROR)
                finding = (*mark)->finding;
        }
        if (finding || !wanted.function)
            wanted.function = trace_entry(scene->arena, scene->module, step);
    }
    wanted.settings = trace_settings(scene->arena, finding, options->settings);
    return wanted;
}

void draw_timeline(Scene *scene) {
    Arena *arena = scene->arena;
    ArgumentsRequest wanted = choose_run(scene);
    Arguments arguments = {.error = "there is no pipeline to draw: no asynchronous operation, "
                                    "mbarrier or named barrier"};
    if (wanted.function)
        arguments = arguments_choose(arena, &wanted);
    scene->error = arguments.error;
    if (scene->error)
        return;
    TimeChart chart = {scene, timeline_record(arena, &arguments, !scene->request->unchecked)};
    const ExecResult *result = &chart.timeline.result;
    if (!chart.timeline.lanes.count) {
        const char *why = result->status == EXEC_FAULT ? "it met a fault" : result->reason;
        scene->error = arena_format(arena, "the run does not get to the pipeline%s%s",
                                    why ? ": " : "", why ? why : "");
        return;
    }
    NamedValues values = arguments_named_values(arena, &arguments);
    picture_note(scene->picture, "From a run of %s on seeded values%s%s.", ir_name(wanted.function),
                 values.count ? ", with " : "", phrase_values(arena, values));
    if (chart.timeline.teams > 1)
        picture_note(scene->picture, "It shows the %s block or cluster.",
                     result->status == EXEC_FAULT ? "faulty" : "first");
    if (chart.timeline.hides_warps)
        picture_note(scene->picture, "A warp's own barriers are not shown.");
    draw_chart(&chart);
    VEC_EACH (subject, scene->subjects) {
        VEC_EACH (mark, subject->marks->all) // a run claims no proof, so it owes no doubts
            (*mark)->drawn |= !(*mark)->finding;
        marks_note_undrawn(scene->picture, subject->marks);
    }
}
