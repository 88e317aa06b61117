// Comparisons and bisections for a program.
#include "analyzer/compare/render.h"
#include "analyzer/report/render.h"
#include "analyzer/run/render.h"
#include "ir/query.h"

static void add_statement(Json *json, const char *key, const Runnable *kernel, Site site) {
    Diagnostic place;
    bool is_known = kernel_place(json->text.arena, kernel, site, &place);
    render_statement_json(json, key, kernel->path, is_known ? &place : NULL);
}

static void add_parting(Json *json, const Equivalence *found) {
    const Parting *parting = &found->parting;
    json_string(json, "reason", parting->reason);
    json_string(json, "parameter", parting->parameter ? ir_name(parting->parameter) : NULL);
    render_shape_json(json, "index", (Shape){parting->cell.items, parting->cell.count});
    render_witness_json(json, "sizes", parting->sizes);
    json_open(json, "statements", '{');
    add_statement(json, "before", &found->before.kernel, parting->before);
    add_statement(json, "after", &found->after.kernel, parting->after);
    json_close(json, '}');
}

static void add_values(Json *json, const Counterexample *example) {
    json_open(json, "values", '{');
    render_scalar_json(json, "before", example->type, example->before);
    render_scalar_json(json, "after", example->type, example->after);
    json_close(json, '}');
}

static void add_errors(Json *json, const CheckedKernel *side) {
    VEC_EACH (error, side->errors)
        render_exec_finding_json(json, &side->kernel, error);
}

static void add_equivalence(Json *json, const char *key, const Equivalence *found) {
    json_open(json, key, '{');
    json_string(json, "name", equivalence_name(found));
    json_string(json, "verdict", compare_verdict_name(found->verdict));
    json_string(json, "equality", equality_name(found));
    json_strings(json, "assumes", found->assumes.items, found->assumes.count);
    add_parting(json, found);
    if (found->counterexample)
        add_values(json, found->counterexample);
    json_open(json, "findings", '[');
    add_errors(json, &found->before);
    add_errors(json, &found->after);
    json_close(json, ']');
    json_int(json, "solver_operations", (int64_t)found->solver_operations);
    json_close(json, '}');
}

const char *render_comparison_json(Arena *arena, const ModuleComparison *comparison) {
    Json json = {.text = {arena}};
    json_open(&json, NULL, '{');
    json_int(&json, "schema", RUN_SCHEMA);
    json_string(&json, "before", comparison->before);
    json_string(&json, "after", comparison->after);
    json_string(&json, "verdict", compare_verdict_name(comparison->verdict));
    json_open(&json, "functions", '[');
    VEC_EACH (found, comparison->functions)
        add_equivalence(&json, NULL, found);
    json_close(&json, ']');
    json_close(&json, '}');
    return json_finish(&json);
}

static void add_steps(Json *json, const char *key, const Bisection *bisection, BisectMethod least) {
    static const char *const names[BISECT_METHOD_COUNT] = {"unchanged", "exact", "reals", "ran",
                                                           "none"};
    json_open(json, key, '[');
    VEC_EACH (step, bisection->steps) {
        if (step->method < least)
            continue;
        json_open(json, NULL, '{');
        json_string(json, "path", step->path);
        json_string(json, "method", names[step->method]);
        json_string(json, "reason", step->reason);
        json_close(json, '}');
    }
    json_close(json, ']');
}

const char *render_bisection_json(Arena *arena, const Bisection *bisection) {
    Json json = {.text = {arena}};
    json_open(&json, NULL, '{');
    json_int(&json, "schema", RUN_SCHEMA);
    json_string(&json, "first_bad", bisection->culprit ? bisection->culprit->path : NULL);
    json_int(&json, "dumps", (int64_t)bisection->dumps);
    json_open(&json, "findings", '[');
    for (size_t i = 0; bisection->culprit && i < bisection->new_errors.count; i++)
        render_exec_finding_json(&json, bisection->culprit, &bisection->new_errors.items[i]);
    json_close(&json, ']');
    render_mismatches_json(&json, bisection->mismatch);
    if (bisection->difference)
        add_equivalence(&json, "difference", bisection->difference);
    Strings inherited = bisection_inherited(arena, bisection);
    json_strings(&json, "inherited", inherited.items, inherited.count);
    add_steps(&json, "steps", bisection, BISECT_UNCHANGED);
    add_steps(&json, "not_compared", bisection, BISECT_UNCOMPARED);
    json_close(&json, '}');
    return json_finish(&json);
}
