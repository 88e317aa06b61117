// --format sarif: a log in SARIF 2.1.0.
#include "analyzer/report/annotation.h"
#include "analyzer/report/render.h"

#include <ctype.h>
#include <string.h>

static const char *uri_of(Arena *arena, const char *path) {
    Text uri = {.arena = arena};
    text_add(&uri, *path == '/' ? "file://" : "");
    for (const unsigned char *at = (const unsigned char *)path; *at; at++) {
        bool plain = *at < 0x80 && (isalnum(*at) || strchr("/-._~", *at));
        text_format(&uri, plain ? "%c" : "%%%02X", *at);
    }
    return text_string(&uri);
}

static void add_message(Json *json, const char *key, const char *text) {
    json_open(json, key, '{');
    json_string(json, "text", text);
    json_close(json, '}');
}

// An array of one location. `function` is optional.
static void add_locations(Json *json, const char *key, IrSpan span, const char *function) {
    json_open(json, key, '[');
    json_open(json, NULL, '{');
    json_open(json, "physicalLocation", '{');
    json_open(json, "artifactLocation", '{');
    json_string(json, "uri", uri_of(json->text.arena, span.file));
    json_close(json, '}');
    json_open(json, "region", '{');
    json_int(json, "startLine", span.line);
    json_int(json, "startColumn", span.column ? span.column : 1);
    json_int(json, "endLine", span.line);
    json_int(json, "endColumn", span.column ? span.end_column : 2);
    json_close(json, '}');
    json_close(json, '}');
    if (function) {
        json_open(json, "logicalLocations", '[');
        json_open(json, NULL, '{');
        json_string(json, "name", function);
        json_string(json, "kind", "function");
        json_close(json, '}');
        json_close(json, ']');
    }
    json_close(json, '}');
    json_close(json, ']');
}

static void add_rule(Json *json, Rule rule) {
    const RulePage *page = rule_page(rule);
    json_open(json, NULL, '{');
    json_string(json, "id", rule_name(rule));
    add_message(json, "shortDescription", page->summary);
    add_message(json, "fullDescription", page->meaning);
    add_message(json, "help",
                arena_format(json->text.arena,
                             "%s\n\n%s\n\nFor an example, run 'tirlint explain %s'.", page->stakes,
                             page->remedy, page->name));
    json_open(json, "defaultConfiguration", '{');
    json_string(json, "level", rule_severity(rule) == SEVERITY_ERROR ? "error" : "warning");
    json_close(json, '}');
    json_close(json, '}');
}

static void add_tool(Json *json) {
    json_open(json, "tool", '{');
    json_open(json, "driver", '{');
    json_string(json, "name", "tirlint");
    json_string(json, "version", TIRLINT_VERSION);
    json_open(json, "rules", '[');
    for (Rule rule = 0; rule < RULE_COUNT; rule++)
        add_rule(json, rule);
    json_close(json, ']');
    json_close(json, '}');
    json_close(json, '}');
}

static void add_standing(Json *json, Standing standing, bool has_baseline) {
    if (has_baseline && standing != STANDING_SILENCED)
        json_string(json, "baselineState", standing == STANDING_KNOWN ? "unchanged" : "new");
    json_open(json, "suppressions", '[');
    if (standing == STANDING_SILENCED) {
        json_open(json, NULL, '{');
        json_string(json, "kind", "inSource");
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void add_result(Json *json, const char *path, const Diagnostic *result, bool has_baseline) {
    json_open(json, NULL, '{');
    json_string(json, "ruleId", rule_name(result->rule));
    json_int(json, "ruleIndex", result->rule);
    json_string(json, "kind", result->is_unknown ? "open" : "fail");
    json_string(json, "level", result->is_unknown ? "none" : diagnostic_severity(result));
    add_message(json, "message", annotation_text(json->text.arena, path, result));
    add_locations(json, "locations", annotation_span(&result->first.place, path), result->function);
    if (result->has_second)
        add_locations(json, "relatedLocations", annotation_span(&result->second.place, path), NULL);
    json_open(json, "partialFingerprints", '{');
    json_string(json, "tirlint/v1", result->identity);
    // GitHub reads no other. Its own would be the same for all findings on a dump's first line.
    json_string(json, "primaryLocationLineHash", result->identity);
    json_close(json, '}');
    add_standing(json, result->standing, has_baseline);
    json_open(json, "properties", '{');
    render_witness_json(json, "witness", result->first.witness);
    json_close(json, '}');
    json_close(json, '}');
}

static void add_invocation(Json *json, const Rendering *rendering) {
    json_open(json, "invocations", '[');
    json_open(json, NULL, '{');
    json_bool(json, "executionSuccessful",
              !report_tally(rendering->files, rendering->count).broken_files);
    json_open(json, "toolExecutionNotifications", '[');
    for (size_t i = 0; i < rendering->count; i++) {
        const FileReport *file = &rendering->files[i];
        if (!file->error)
            continue;
        json_open(json, NULL, '{');
        json_string(json, "level", "error");
        add_message(json, "message", file->error);
        add_locations(json, "locations", (IrSpan){file->path, 1}, NULL);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
    json_close(json, ']');
}

const char *render_sarif(Arena *arena, const Rendering *rendering) {
    Json json = {.text = {arena}};
    json_open(&json, NULL, '{');
    json_string(&json, "$schema",
                "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/"
                "sarif-schema-2.1.0.json");
    json_string(&json, "version", "2.1.0");
    json_open(&json, "runs", '[');
    json_open(&json, NULL, '{');
    add_tool(&json);
    add_invocation(&json, rendering);
    json_string(&json, "columnKind", "unicodeCodePoints");
    json_open(&json, "results", '[');
    for (size_t i = 0; i < rendering->count; i++) {
        VEC_EACH (result, rendering->files[i].diagnostics) {
            if (rendering->strict || !result->is_unknown)
                add_result(&json, rendering->files[i].path, result, rendering->since);
        }
    }
    json_close(&json, ']');
    json_close(&json, '}');
    json_close(&json, ']');
    json_close(&json, '}');
    return json_finish(&json);
}
