// --format json. Its fields are a promise: add, but never rename or remove.
#include "analyzer/report/render.h"

static const char *const verdict_names[VERDICT_COUNT] = {"proved", "refuted", "unknown"};

static void add_location(Json *json, const char *path, const Location *place) {
    IrSpan location = place_location(place, path);
    json_open(json, "location", '{');
    json_string(json, "file", location.file);
    json_int(json, "line", location.line);
    json_int(json, "column", location.column);
    if (!place->span.file)
        json_bool(json, "listing", true);
    json_close(json, '}');
}

void render_witness_json(Json *json, const char *key, NamedValues witness) {
    json_open(json, key, '{');
    VEC_EACH (value, witness)
        json_int(json, value->name, value->value);
    json_close(json, '}');
}

static void add_occurrence(Json *json, const char *path, const Occurrence *occurrence) {
    add_location(json, path, &occurrence->place);
    render_witness_json(json, "witness", occurrence->witness);
}

void render_finding_json(Json *json, const char *path, const Diagnostic *finding) {
    json_open(json, NULL, '{');
    json_string(json, "rule", rule_name(finding->rule));
    json_string(json, "severity", diagnostic_severity(finding));
    json_string(json, "function", finding->function);
    json_string(json, "message", finding->message);
    add_occurrence(json, path, &finding->first);
    if (finding->has_second) {
        json_open(json, "other", '{');
        add_occurrence(json, path, &finding->second);
        json_close(json, '}');
    }
    if (finding->buffer) {
        json_string(json, "buffer", finding->buffer);
        json_int(json, "cell", finding->cell);
    }
    json_strings(json, "notes", finding->notes.items, finding->notes.count);
    json_string(json, "id", finding->identity);
    json_close(json, '}');
}

static void add_unknown(Json *json, const char *path, const Diagnostic *unknown) {
    json_open(json, NULL, '{');
    json_string(json, "rule", rule_name(unknown->rule));
    json_string(json, "function", unknown->function);
    json_string(json, "reason", unknown->message);
    add_location(json, path, &unknown->first.place);
    json_close(json, '}');
}

static void add_rules(Json *json, const FunctionReport *function) {
    json_open(json, "rules", '{');
    for (Rule rule = 0; rule < RULE_COUNT; rule++) {
        const size_t *counts = function->counts[rule];
        if (!counts[VERDICT_PROVED] && !counts[VERDICT_REFUTED] && !counts[VERDICT_UNKNOWN])
            continue;
        json_open(json, rule_name(rule), '{');
        for (Verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
            json_int(json, verdict_names[verdict], (int64_t)counts[verdict]);
        json_close(json, '}');
    }
    json_close(json, '}');
}

static void add_advice(Json *json, const char *key, Verdict verdict, const char *why_not) {
    json_open(json, key, '{');
    json_string(json, "verdict", verdict_names[verdict]);
    if (verdict != VERDICT_PROVED)
        json_string(json, "reason", why_not);
    json_close(json, '}');
}

static void add_loops(Json *json, const char *path, const FunctionReport *function) {
    json_open(json, "loops", '[');
    VEC_EACH (loop, function->loops) {
        json_open(json, NULL, '{');
        json_string(json, "var", loop->var);
        add_location(json, path, &loop->place);
        add_advice(json, "parallel", loop->parallel, loop->why_not_parallel);
        add_advice(json, "vectorized", loop->vectorized, loop->why_not_vectorized);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void add_function(Json *json, const char *path, const FunctionReport *function, bool loops) {
    static const char *const step_names[STEP_COUNT] = {"syntax", "ranges", "isl", "z3", "run"};
    json_open(json, NULL, '{');
    json_string(json, "name", function->name);
    for (Verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        json_int(json, verdict_names[verdict], (int64_t)function_total(function, verdict));
    json_strings(json, "assumes", function->assumes.items, function->assumes.count);
    add_rules(json, function);
    json_open(json, "steps", '{');
    for (Step step = 0; step < STEP_COUNT; step++)
        json_int(json, step_names[step], (int64_t)function->steps[step]);
    json_close(json, '}');
    json_int(json, "solver_operations", (int64_t)function->solver_operations);
    if (loops)
        add_loops(json, path, function);
    json_close(json, '}');
}

static void add_diagnostics(Json *json, const FileReport *file, bool unknowns) {
    json_open(json, unknowns ? "unknowns" : "findings", '[');
    VEC_EACH (diagnostic, file->diagnostics) {
        if (diagnostic->standing == STANDING_ACTIVE && diagnostic->is_unknown == unknowns)
            (unknowns ? add_unknown : render_finding_json)(json, file->path, diagnostic);
    }
    json_close(json, ']');
}

static void add_file(Json *json, const FileReport *file, const Rendering *rendering) {
    Tally tally = report_tally(file, 1);
    json_open(json, NULL, '{');
    json_string(json, "path", file->path);
    if (file->error)
        json_string(json, "error", file->error);
    json_open(json, "functions", '[');
    VEC_EACH (function, file->functions)
        add_function(json, file->path, function, rendering->loops);
    json_close(json, ']');
    add_diagnostics(json, file, false);
    add_diagnostics(json, file, true);
    json_int(json, "skipped_functions", file->skipped);
    json_int(json, "silenced", (int64_t)tally.silenced);
    if (rendering->since)
        json_int(json, "known", (int64_t)tally.known);
    json_close(json, '}');
}

const char *render_json(Arena *arena, const Rendering *rendering) {
    Json json = {.text = {arena}};
    json_open(&json, NULL, '{');
    json_int(&json, "schema", 1);
    json_open(&json, "files", '[');
    for (size_t i = 0; i < rendering->count; i++)
        add_file(&json, &rendering->files[i], rendering);
    json_close(&json, ']');
    json_close(&json, '}');
    return json_finish(&json);
}
