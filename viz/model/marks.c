#include "viz/model/marks.h"

#include "ir/walk.h"
#include "viz/model/phrase.h"

#include <string.h>

enum { MAX_NOTED = 5 };

static Mark *add_mark(Marks *marks, Style style, Site site, const char *headline) {
    Mark *mark = ARENA_NEW(marks->arena, Mark);
    if (!site.statement)
        site.statement = marks->verdicts->function;
    if (!site.node)
        site.node = site.statement;
    *mark = (Mark){.style = style, .site = site, .headline = headline};
    VEC_PUSH(marks->arena, marks->all, mark);
    map_add(marks->arena, &marks->culprits, site.node);
    Mark *before = marks_on(marks, site.statement);
    if (!before || before->style < style) {
        mark->next = before;
        map_put(marks->arena, &marks->by_statement, site.statement, mark);
        return mark;
    }
    while (before->next && before->next->style >= style)
        before = before->next;
    mark->next = before->next;
    before->next = mark;
    return mark;
}

static void add_witness(Arena *arena, Mark *mark, const char *lead, NamedValues witness) {
    if (witness.count)
        VEC_PUSH(arena, mark->details,
                 arena_format(arena, "%s %s", lead, phrase_values(arena, witness)));
}

static void add_finding(Marks *marks, const Finding *finding) {
    Arena *arena = marks->arena;
    Style style = rule_severity(finding->rule) == SEVERITY_ERROR ? STYLE_ERROR : STYLE_WARNING;
    const char *rule = rule_name(finding->rule);
    Mark *mark = add_mark(marks, style, finding->site,
                          arena_format(arena, "%s: %s", rule, finding->message));
    mark->finding = finding;
    add_witness(arena, mark, "when", finding->witness);
    if (finding->other.node) {
        const char *role = rule_is_race(finding->rule)
                               ? arena_format(arena, "the other side %s",
                                              phrase_access(arena, finding->other.node))
                               : rule_roles(finding->rule).second;
        mark->other =
            add_mark(marks, style, finding->other, arena_format(arena, "%s: %s", rule, role));
        mark->other->finding = finding;
        add_witness(arena, mark->other, "when", finding->other_witness);
    }
    VEC_EACH (note, finding->notes)
        VEC_PUSH(arena, mark->details, *note);
}

// A doubt is listed under each rule that it reaches, and is drawn once.
static bool is_same_doubt(const Unknown *a, const Unknown *b) {
    return a->site.node == b->site.node && a->site.statement == b->site.statement &&
           strcmp(a->reason, b->reason) == 0;
}

// `rules` is how many share it.
static void add_unknown(Marks *marks, const Unknown *unknown, size_t rules) {
    IrRef node = unknown->site.node;
    const char *subject = "";
    if (node && ir_is_expr(node))
        subject = arena_format(marks->arena, " for %s", phrase_code(marks->arena, node));
    const char *name =
        rules > 1 ? phrase_count(marks->arena, rules, "rule") : rule_name(unknown->rule);
    Mark *mark =
        add_mark(marks, STYLE_UNKNOWN, unknown->site,
                 arena_format(marks->arena, "%s unknown%s: %s", name, subject, unknown->reason));
    IrRef function = marks->verdicts->function;
    if (mark->site.node == function || mark->site.node == function->function.body)
        marks->proves = false;
}

static void add_unknowns(Marks *marks, const Unknown *unknowns, size_t count) {
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && is_same_doubt(&unknowns[first], &unknowns[end]))
            end++;
        add_unknown(marks, &unknowns[first], end - first);
    }
}

Marks *marks_new(Arena *arena, const Verdicts *verdicts) {
    Marks *marks = ARENA_NEW(arena, Marks);
    *marks = (Marks){.arena = arena, .verdicts = verdicts};
    if (!verdicts)
        return marks;
    marks->proves = verdicts->counts[RULE_OUT_OF_BOUNDS][VERDICT_PROVED] > 0;
    VEC_EACH (finding, verdicts->findings)
        add_finding(marks, finding);
    add_unknowns(marks, verdicts->unknowns.items, verdicts->unknowns.count);
    VEC_EACH (mark, marks->all)
        (*mark)->outranked = marks_on(marks, (*mark)->site.statement)->style != (*mark)->style;
    return marks;
}

Mark *marks_on(const Marks *marks, IrRef statement) {
    return map_get(&marks->by_statement, statement);
}

bool marks_taint_body(const Marks *marks, IrRef statement) {
    return map_get(&marks->culprits, statement);
}

typedef struct {
    const Marks *marks;
    bool accesses;
} MarkSearch;

static IrWalk find_culprit(IrRef node, void *context) {
    MarkSearch *search = context;
    search->accesses |= node->kind == IR_LOAD || node->kind == IR_STORE;
    return map_get(&search->marks->culprits, node) ? IR_WALK_STOP : IR_WALK_INTO;
}

// A rule lists a node once, so a statement that shares a culprit with another is not proved.
Style marks_style(const Marks *marks, IrRef statement, IrRef head) {
    const Mark *mark = marks_on(marks, statement);
    if (mark)
        return mark->style;
    MarkSearch search = {marks};
    bool proved = marks->proves && ir_walk(marks->arena, head, find_culprit, &search);
    return proved && search.accesses ? STYLE_PROVED : STYLE_PLAIN;
}

const char *marks_summary(const Marks *marks, Style *style) {
    size_t totals[VERDICT_COUNT] = {0}, errors = 0;
    for (Rule rule = 0; rule < RULE_COUNT; rule++) {
        for (Verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
            totals[verdict] += marks->verdicts->counts[rule][verdict];
    }
    VEC_EACH (finding, marks->verdicts->findings)
        errors += rule_severity(finding->rule) == SEVERITY_ERROR;
    size_t warnings = marks->verdicts->findings.count - errors;
    Text text = {.arena = marks->arena};
    if (errors)
        text_format(&text, "%s, ", phrase_count(marks->arena, errors, "error"));
    if (warnings)
        text_format(&text, "%s, ", phrase_count(marks->arena, warnings, "warning"));
    text_format(&text, "%zu proved, %zu unknown", totals[VERDICT_PROVED], totals[VERDICT_UNKNOWN]);
    *style = errors                    ? STYLE_ERROR
             : warnings                ? STYLE_WARNING
             : totals[VERDICT_UNKNOWN] ? STYLE_UNKNOWN
             : marks->proves           ? STYLE_PROVED
                                       : STYLE_PLAIN;
    return text_string(&text);
}

void mark_draw(Table *table, Mark *mark, const char *port, size_t width) {
    Arena *arena = table->picture->arena;
    const char *tooltip = phrase_tooltip(arena, mark->site.node, mark->site.statement);
    Row row = {
        .text = mark->headline, .tooltip = tooltip, .port = port, .width = width, .bare = true};
    table_open(table, STYLE_PANEL, false);
    Row headline = row;
    headline.style = mark->outranked ? mark->style : STYLE_PLAIN;
    headline.bare = !mark->outranked;
    table_row(table, headline);
    row.port = NULL;
    VEC_EACH (detail, mark->details) {
        row.text = *detail;
        table_row(table, row);
    }
    table_close(table);
    mark->drawn = true;
}

static void set_port(Arena *arena, Agedge_t *edge, const char *end, const char *port) {
    if (port)
        picture_set(edge, end, arena_format(arena, "%s:e", port));
}

void marks_draw_races(Picture *picture, const Marks *marks) {
    VEC_EACH (entry, marks->all) {
        const Mark *mark = *entry, *other = mark->other;
        if (!other || !mark->node || !other->node || !rule_is_race(mark->finding->rule))
            continue;
        Agedge_t *edge = picture_edge(picture, mark->node, other->node, NULL);
        set_port(picture->arena, edge, "tailport", mark->port);
        set_port(picture->arena, edge, "headport", other->port);
        picture_set(edge, "class", "race");
        picture_set(edge, "tooltip", rule_name(mark->finding->rule));
        picture_set(edge, "color", style_look(mark->style)->line);
        picture_set(edge, "penwidth", "2");
        picture_set(edge, "dir", "both");
        picture_set(edge, "constraint", "false");
        picture_note(picture, "A thick arrow with two heads joins the two accesses of a race.");
    }
}

void marks_note_undrawn(Picture *picture, const Marks *marks) {
    size_t undrawn = 0;
    VEC_EACH (entry, marks->all) {
        const Mark *mark = *entry;
        bool second = mark->finding && mark->finding->other.node && !mark->other;
        if (mark->drawn || second || ++undrawn > MAX_NOTED)
            continue;
        picture->used[mark->style] = true;
        picture_note(picture, "%sElsewhere in %s: %s%s%s", style_look(mark->style)->sign,
                     ir_name(marks->verdicts->function), mark->headline,
                     mark->details.count ? "; " : "",
                     mark->details.count ? mark->details.items[0] : "");
    }
    if (undrawn > MAX_NOTED)
        picture_note(picture, "… and %zu more in %s, which tirlint lists.", undrawn - MAX_NOTED,
                     ir_name(marks->verdicts->function));
}
