// Reading, saving, printing, checking, lowering and running through the public header.
#include "analyzer/api/call.h"

#include "analyzer/check/check.h"
#include "analyzer/lower/lower.h"
#include "analyzer/report/render.h"
#include "analyzer/run/render.h"
#include "ir/prepare.h"
#include "ir/print.h"
#include "ir/read/read.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

// What reports call code that has no file.
static const char built_path[] = "<built>";

static IrRef take_code(Call *call) {
    TirNode code = call->nodes[0];
    call->scratch = arena_new(call->arena);
    if (code && code->ir && code->ir->kind == IR_MODULE)
        return take(call, code, IR_MODULE, "the code");
    IrRef function = take(call, code, IR_FUNCTION, "the code");
    return IR_MAKE(call->arena, .kind = IR_MODULE, .module = {ir_list(call->arena, &function, 1)});
}

static IrRef read_file(Call *call) {
    const char *path = take_text(call, call->texts[0], "the path");
    IrRead read = ir_read_file(call->arena, path, NULL);
    if (read.status != IR_READ_OK)
        call_refuse(call, "%s: %s", path, read.error);
    return read.module;
}

TirNode tir_read(TirContext *context, const char *path) {
    return MAKE(read_file, .texts = {path});
}

static IrRef save(Call *call) {
    IrRef module = take_code(call);
    const char *path = take_text(call, call->texts[0], "the path");
    const char *json = arena_strdup(call->arena, ir_write_json(call->scratch, module));
    const char *draft = arena_format(call->scratch, "%s.%d.tmp", path, (int)gettid());
    FILE *stream = fopen(draft, "wbx");
    if (!stream)
        call_refuse(call, "cannot write %s: %s", path, strerror(errno));
    bool written = fputs(json, stream) != EOF;
    if (fclose(stream) != 0 || !written || rename(draft, path) != 0) {
        int cause = errno;
        unlink(draft);
        call_refuse(call, "cannot write %s: %s", path, strerror(cause));
    }
    call->result = (TirResult){TIR_OK, "", json};
    return module;
}

TirResult tir_save(TirContext *context, TirNode code, const char *path) {
    return call_serve(CALL(save, .nodes = {code}, .texts = {path}));
}

static IrRef print(Call *call) {
    enum { LONGEST_LINE = 1 << 16 };
    TirNode given = call->nodes[0];
    IrRef node =
        take(call, given, given && given->ir ? (int)given->ir->kind : WANT_ANY, "the node");
    call->scratch = arena_new(call->arena);
    const char *text = ir_is_stmt(node) || node->kind >= IR_FUNCTION
                           ? ir_listing(call->scratch, node)
                           : ir_brief(call->scratch, node, LONGEST_LINE);
    call->result = (TirResult){TIR_OK, arena_strdup(call->arena, text)};
    return node;
}

TirResult tir_print(TirContext *context, TirNode node) {
    return call_serve(CALL(print, .nodes = {node}));
}

static IrRef check(Call *call) {
    IrRef module = take_code(call);
    Arena *scratch = call->scratch;
    CheckResult checked = check_module(scratch, ir_prepare(scratch, module), &(CheckOptions){0});
    if (checked.error)
        call_refuse(call, "%s", checked.error);
    FileReport report = report_resolve(scratch, built_path, module, checked.functions.items,
                                       checked.functions.count);
    const Rendering rendering = {&report, 1};
    Tally tally = report_tally(&report, 1);
    call->result = (TirResult){.status = tally.errors ? TIR_FAULT : TIR_OK,
                               .text = arena_strdup(call->arena, render_text(scratch, &rendering)),
                               .json = arena_strdup(call->arena, render_json(scratch, &rendering)),
                               .errors = tally.errors,
                               .warnings = tally.warnings,
                               .unknowns = tally.obligations[VERDICT_UNKNOWN]};
    return module;
}

TirResult tir_check(TirContext *context, TirNode code) {
    return call_serve(CALL(check, .nodes = {code}));
}

static bool is_pass(const char *name) {
    for (size_t i = 0; lower_pass_name(i); i++) {
        if (strcmp(lower_pass_name(i), name) == 0)
            return true;
    }
    return false;
}

static IrRef lower(Call *call) {
    IrRef module = check(call);
    const char *until = call->texts[0];
    if (until && !is_pass(until))
        call_refuse(call, "there is no pass '%s'", until);
    if (call->result.errors)
        call_refuse(call, "the code has a lint error\n%s", call->result.text);
    LowerResult lowered = lower_module(call->arena, module, until);
    if (lowered.error)
        call_refuse(call, "%s", lowered.error);
    return lowered.stages.items[lowered.stages.count - 1].module;
}

TirNode tir_lower(TirContext *context, TirNode code, const char *until) {
    return MAKE(lower, .nodes = {code}, .texts = {until});
}

static IrRef function_to_run(Call *call, IrRef module) {
    const char *name = call->texts[0];
    IrRef function = ir_find_function(module, name ? name : "main");
    if (function)
        return function;
    if (name)
        call_refuse(call, "there is no function '%s'", name);
    IrList entries = ir_entry_points(call->scratch, module);
    if (entries.count != 1)
        call_refuse(call, "the module has %zu entry points: name one", entries.count);
    return entries.items[0];
}

static void add_argument(Call *call, const TirArgument *argument, RunRequest *request) {
    if (!argument->name)
        call_refuse(call, "an argument has no name");
    if (!argument->data) {
        VEC_PUSH(call->scratch, request->options.settings,
                 (NamedValue){argument->name, argument->value});
        return;
    }
    Array array = {take_type(call, argument->type), {argument->shape, argument->rank}};
    array.data = argument->data;
    bool valid = !argument->rank || argument->shape;
    for (size_t i = 0; valid && i < argument->rank; i++)
        valid = argument->shape[i] >= 0;
    if (!valid || !shape_count(array.shape, &array.count))
        call_refuse(call, "the shape of %s is not valid", argument->name);
    VEC_PUSH(call->scratch, request->inputs, (KeyedArray){argument->name, "its argument", array});
}

// All results are gathered first, so that a failure changes no array.
static void hand_back(Call *call, KeyedArrays inputs, const Execution *execution) {
    Array *results = ARENA_ARRAY(call->scratch, Array, inputs.count);
    for (size_t i = 0; i < inputs.count; i++) {
        size_t parameter = 0;
        kernel_parameter(call->scratch, &execution->kernel, inputs.items[i].key, &parameter);
        if (!execution_writes(execution, parameter))
            continue;
        results[i] = execution_values(call->scratch, execution, parameter);
        IrType type = inputs.items[i].array.type;
        if (ir_type_is_float(type) && !ir_type_equal(type, results[i].type))
            results[i] = array_convert(call->scratch, &results[i], type);
    }
    for (size_t i = 0; i < inputs.count; i++) {
        if (results[i].data)
            memcpy(inputs.items[i].array.data, results[i].data,
                   results[i].count * array_item_size(results[i].type));
    }
}

static IrRef run(Call *call) {
    IrRef module = take_code(call);
    Arena *scratch = call->scratch;
    const TirArgument *arguments = call->spec;
    if (call->numbers[0] && !arguments)
        call_refuse(call, "the arguments are NULL");
    RunRequest request = {
        kernel_prepare(scratch, built_path, module, function_to_run(call, module)),
        .options = {.step_limit = RUN_STEP_LIMIT, .checks_precision = true}};
    for (size_t i = 0; i < (size_t)call->numbers[0]; i++)
        add_argument(call, &arguments[i], &request);
    Run done = run_kernel(scratch, &request);
    if (done.error || (run_unfinished(&done) && !run_failed(&done)))
        call_refuse(call, "%s", done.error ? done.error : done.own.result.reason);
    TirResult *result = &call->result;
    result->status = run_failed(&done) ? TIR_FAULT : TIR_OK;
    result->text =
        arena_strdup(call->arena, render_run_text(scratch, &done, &request.options, false));
    result->json = arena_strdup(call->arena, render_run_json(scratch, &done, &request.options));
    VEC_EACH (found, done.own.result.findings)
        ++*(rule_severity(found->finding.rule) == SEVERITY_ERROR ? &result->errors
                                                                 : &result->warnings);
    if (result->status == TIR_OK)
        hand_back(call, request.inputs, &done.own);
    return module;
}

TirResult tir_run(TirContext *context, TirNode code, const char *function,
                  const TirArgument *arguments, size_t count) {
    return call_serve(CALL(run, .nodes = {code}, .texts = {function}, .spec = arguments,
                           .numbers = {(int64_t)count}));
}
