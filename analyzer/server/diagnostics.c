// Findings as diagnostics, and the edits that silence them.
#include "analyzer/report/annotation.h"
#include "analyzer/report/printable.h"
#include "analyzer/report/render.h"
#include "analyzer/server/answers.h"

#include <string.h>

enum { LSP_ERROR = 1, LSP_WARNING, LSP_INFORMATION };

static int severity_of(const Diagnostic *finding) {
    if (!finding || finding->is_unknown)
        return LSP_INFORMATION;
    return rule_severity(finding->rule) == SEVERITY_ERROR ? LSP_ERROR : LSP_WARNING;
}

static const char *second_message(Arena *arena, const Diagnostic *finding) {
    Text text = {.arena = arena};
    text_add(&text, rule_roles(finding->rule).second);
    if (finding->second.witness.count)
        text_format(&text, ", when %s", render_witness(arena, finding->second.witness));
    if (finding->buffer && rule_is_race(finding->rule))
        text_format(&text, "; both touch %s", finding->cell_name);
    return printable(arena, text_string(&text));
}

static void add_second_place(Json *json, const char *uri, const Review *review,
                             const Diagnostic *finding) {
    json_open(json, "relatedInformation", '[');
    json_open(json, NULL, '{');
    json_open(json, "location", '{');
    json_string(json, "uri", uri);
    add_range(json, review->lines, annotation_span(&finding->second.place, uri));
    json_close(json, '}');
    json_string(json, "message", second_message(json->text.arena, finding));
    json_close(json, '}');
    json_close(json, ']');
}

static void add_diagnostic(Json *json, const char *uri, const Review *review,
                           const Remark *remark) {
    const Diagnostic *finding = remark->finding;
    json_open(json, NULL, '{');
    add_range(json, review->lines, remark->span);
    json_int(json, "severity", severity_of(finding));
    if (finding && remark->rules == (RuleSet)1 << finding->rule)
        json_string(json, "code", rule_name(finding->rule));
    json_string(json, "source", "tirlint");
    json_string(json, "message", remark->message);
    if (finding && finding->has_second)
        add_second_place(json, uri, review, finding);
    json_close(json, '}');
}

void answer_diagnostics(Json *json, const char *uri, const Review *review) {
    json_open(json, "diagnostics", '[');
    VEC_EACH (remark, review->remarks)
        add_diagnostic(json, uri, review, remark);
    json_close(json, ']');
}

static const char *rule_names(Arena *arena, RuleSet rules) {
    Text names = {.arena = arena};
    for (Rule rule = 0; rule < RULE_COUNT; rule++) {
        if (rule_in(rule, rules))
            text_format(&names, "%s%s", names.length ? ", " : "", rule_name(rule));
    }
    return text_string(&names);
}

// After a backslash it would be a syntax error, and inside a long string it would be no comment.
static bool takes_comment(const char *line) {
    size_t long_quotes = 0;
    for (const char *at = line; *at; at++)
        long_quotes += strncmp(at, "\"\"\"", 3) == 0 || strncmp(at, "'''", 3) == 0;
    return *line && line[strlen(line) - 1] != '\\' && long_quotes % 2 == 0;
}

// Adds to the comment that the line ends with, if it has one.
static void add_edit(Json *json, const Review *review, uint32_t number, const char *names) {
    Arena *arena = json->text.arena;
    const char *line = line_text(arena, review->lines, number);
    const char *comment = strstr(line, "# tirlint: ignore[");
    bool joins = comment && strcmp(strchrnul(comment, ']'), "]") == 0;
    uint32_t end = position_column(review->lines, (EditorPosition){number - 1, UINT32_MAX}) - joins;
    json_open(json, NULL, '{');
    add_range(json, review->lines, (IrSpan){NULL, number, end, number, end});
    json_string(json, "newText",
                arena_format(arena, joins ? ", %s" : "  # tirlint: ignore[%s]", names));
    json_close(json, '}');
}

static void add_action(Json *json, const char *uri, const Review *review, const Remark *remark) {
    const char *names = rule_names(json->text.arena, remark->rules);
    bool is_one = remark->rules == (RuleSet)1 << remark->finding->rule;
    json_open(json, NULL, '{');
    json_string(json, "title",
                arena_format(json->text.arena, "tirlint: silence %s on this line",
                             is_one ? names : "what is unknown"));
    json_string(json, "kind", "quickfix");
    json_open(json, "diagnostics", '[');
    add_diagnostic(json, uri, review, remark);
    json_close(json, ']');
    json_open(json, "edit", '{');
    json_open(json, "changes", '{');
    json_open(json, uri, '[');
    add_edit(json, review, remark->span.line, names);
    json_close(json, ']');
    json_close(json, '}');
    json_close(json, '}');
    json_close(json, '}');
}

static bool repeats(const Review *review, const Remark *remark) {
    for (const Remark *other = review->remarks.items; other < remark; other++) {
        if (other->span.line == remark->span.line && other->rules == remark->rules)
            return true;
    }
    return false;
}

void answer_actions(Json *json, const char *uri, const Review *review, uint32_t first_line,
                    uint32_t last_line) {
    json_open(json, "result", '[');
    VEC_EACH (remark, review->remarks) {
        uint32_t line = remark->span.line;
        if (line >= first_line && line <= last_line && remark->finding &&
            remark->finding->first.place.source.text && !repeats(review, remark) &&
            takes_comment(line_text(json->text.arena, review->lines, line)))
            add_action(json, uri, review, remark);
    }
    json_close(json, ']');
}
