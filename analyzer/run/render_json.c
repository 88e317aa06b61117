// Runs and bisections for a program.
#include "analyzer/report/render.h"
#include "analyzer/run/render.h"

#include <math.h>

enum { SCHEMA = 1 };

const char *run_status(const Run *run) {
    return run_failed(run) ? "failed" : run_unfinished(run) ? "unfinished" : "passed";
}

static void add_finding(Json *json, const Runnable *kernel, const ExecFinding *found) {
    Diagnostic diagnostic = report_finding(json->text.arena, kernel->path, kernel->written,
                                           found->function, &found->finding);
    render_finding_json(json, kernel->path, &diagnostic);
}

static void add_shape(Json *json, const char *key, Shape shape) {
    json_open(json, key, '[');
    for (size_t i = 0; i < shape.rank; i++)
        json_int(json, NULL, shape.extents[i]);
    json_close(json, ']');
}

// What JSON's numbers, as we write them, cannot hold is a string: "nan", "inf".
static void add_scalar(Json *json, const char *key, IrType type, IrScalar value) {
    if (ir_type_is_float(type) && isfinite(value.f))
        json_real(json, key, value.f);
    else if (!ir_type_is_float(type) && (type.code == IR_INT || value.i >= 0))
        json_int(json, key, value.i);
    else
        json_string(json, key, scalar_text(json->text.arena, type, value));
}

static void add_writer(Json *json, const Run *run, const Comparison *comparison) {
    Diagnostic writer;
    if (!comparison_writer(json->text.arena, run, comparison, &writer)) {
        json_string(json, "written_by", NULL);
        return;
    }
    IrSpan location = place_location(&writer.first.place, run->own.kernel.path);
    json_open(json, "written_by", '{');
    json_string(json, "function", writer.function);
    json_string(json, "statement", writer.first.place.listing.text);
    json_open(json, "location", '{');
    json_string(json, "file", location.file);
    json_int(json, "line", location.line);
    json_int(json, "column", location.column);
    json_close(json, '}');
    render_witness_json(json, "witness", writer.first.witness);
    json_close(json, '}');
}

static void add_worst(Json *json, const Run *run, const Comparison *comparison) {
    const Difference *difference = &comparison->difference;
    json_open(json, "worst", '{');
    add_shape(json, "index", shape_index(json->text.arena, comparison->shape, difference->worst));
    add_scalar(json, "actual", comparison->type, difference->actual);
    add_scalar(json, "expected", comparison->expected_type, difference->expected);
    json_real(json, "absolute", difference->absolute);
    json_real(json, "relative", difference->relative);
    json_real(json, "ulps", difference->ulps);
    add_writer(json, run, comparison);
    json_close(json, '}');
}

static void add_comparisons(Json *json, const Run *run) {
    json_open(json, "comparisons", '[');
    for (size_t i = 0; run && i < run->comparisons.count; i++) {
        const Comparison *comparison = &run->comparisons.items[i];
        const Difference *difference = &comparison->difference;
        json_open(json, NULL, '{');
        json_string(
            json, "parameter",
            ir_name(run->own.kernel.function->function.params.items[comparison->parameter]));
        json_string(json, "against", comparison->origin);
        json_int(json, "compared", (int64_t)difference_compared(difference));
        json_int(json, "undefined", (int64_t)difference->undefined);
        json_int(json, "mismatches", (int64_t)difference->mismatches);
        json_real(json, "rtol", comparison->tolerance.relative);
        json_real(json, "atol", comparison->tolerance.absolute);
        if (difference->mismatches)
            add_worst(json, run, comparison);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void add_outputs(Json *json, const Execution *execution) {
    IrList params = execution->kernel.function->function.params;
    json_open(json, "outputs", '[');
    for (size_t i = 0; execution_succeeded(execution) && i < params.count; i++) {
        if (!execution_writes(execution, i))
            continue;
        const Array *values = &execution->arguments.parameters[i].values;
        json_open(json, NULL, '{');
        json_string(json, "parameter", ir_name(params.items[i]));
        json_string(json, "dtype", ir_type_name(values->type).text);
        add_shape(json, "shape", values->shape);
        json_int(json, "never_written", (int64_t)execution_unwritten(execution, i));
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void add_findings(Json *json, const Execution *execution) {
    VEC_EACH (found, execution->result.findings)
        add_finding(json, &execution->kernel, found);
}

const char *render_run_json(Arena *arena, const Run *run, const RunOptions *options) {
    Json json = {.text = {arena}};
    const Execution *unfinished = run_unfinished(run);
    json_open(&json, NULL, '{');
    json_int(&json, "schema", SCHEMA);
    json_string(&json, "path", run->own.kernel.path);
    json_string(&json, "function", ir_name(run->own.kernel.function));
    json_string(&json, "status", run_status(run));
    json_string(&json, "reason", unfinished ? unfinished->result.reason : NULL);
    add_scalar(&json, "seed", IR_TYPE(IR_UINT, 64), (IrScalar){.u = options->seed});
    render_witness_json(&json, "sizes", arguments_named_values(arena, &run->own.arguments));
    json_int(&json, "steps", (int64_t)run->own.result.steps);
    json_open(&json, "findings", '[');
    add_findings(&json, &run->own);
    if (run->reference)
        add_findings(&json, run->reference);
    json_close(&json, ']');
    add_outputs(&json, &run->own);
    add_comparisons(&json, run);
    json_string(&json, "precision_unchecked", run->precision_unchecked);
    json_close(&json, '}');
    return json_finish(&json);
}

const char *render_bisection_json(Arena *arena, const Bisection *bisection) {
    Json json = {.text = {arena}};
    json_open(&json, NULL, '{');
    json_int(&json, "schema", SCHEMA);
    json_string(&json, "first_bad", bisection->culprit ? bisection->culprit->path : NULL);
    json_int(&json, "dumps", (int64_t)bisection->dumps);
    json_open(&json, "findings", '[');
    for (size_t i = 0; bisection->culprit && i < bisection->new_errors.count; i++)
        add_finding(&json, bisection->culprit, &bisection->new_errors.items[i]);
    json_close(&json, ']');
    add_comparisons(&json, bisection->mismatch);
    Strings inherited = bisection_inherited(arena, bisection);
    json_strings(&json, "inherited", inherited.items, inherited.count);
    json_open(&json, "not_compared", '[');
    VEC_EACH (dump, bisection->uncompared) {
        json_open(&json, NULL, '{');
        json_string(&json, "path", dump->path);
        json_string(&json, "reason", dump->reason);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    json_close(&json, '}');
    return json_finish(&json);
}
