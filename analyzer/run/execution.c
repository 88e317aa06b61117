#include "analyzer/run/execution.h"

#include "analyzer/run/proof.h"
#include "ir/prepare.h"
#include "ir/support/text.h"
#include "ir/walk.h"

#include <stdlib.h>
#include <string.h>

// A run this long takes about as much time as a check.
enum { STEPS_WORTH_A_PROOF = 1000000 };

Runnable kernel_prepare(Arena *arena, const char *path, IrRef written, IrRef function) {
    Runnable kernel = {.path = path, .written = written, .module = ir_prepare(arena, written)};
    for (size_t i = 0; i < written->module.functions.count; i++) {
        if (written->module.functions.items[i] == function)
            kernel.function = kernel.module->module.functions.items[i];
    }
    return kernel;
}

const char *kernel_error(Arena *arena, const Runnable *kernel, const char *error) {
    return error ? arena_format(arena, "%s: %s", kernel->path, error) : NULL;
}

const char *kernel_parameter(Arena *arena, const Runnable *kernel, const char *key, size_t *index) {
    IrList params = kernel->function->function.params;
    Text names = {.arena = arena};
    size_t matches = 0;
    for (size_t i = 0; i < params.count; i++) {
        text_format(&names, "%s%s", i ? ", " : "", ir_name(params.items[i]));
        if (strcmp(ir_name(params.items[i]), key) == 0 && !matches++)
            *index = i;
    }
    if (matches > 1)
        return arena_format(arena, "%zu parameters are called %s: give a position", matches, key);
    if (matches)
        return NULL;
    *index = strtoull(key, NULL, 10);
    if (*key && !key[strspn(key, "0123456789")] && *index < params.count)
        return NULL;
    return arena_format(arena, "%s has no parameter '%s'; it has %s", ir_name(kernel->function),
                        key, params.count ? text_string(&names) : "none");
}

Tolerance run_tolerance(const RunOptions *options, IrType type) {
    Tolerance tolerance = tolerance_for(type);
    if (!ir_type_is_float(type))
        return tolerance;
    return (Tolerance){options->relative ? *options->relative : tolerance.relative,
                       options->absolute ? *options->absolute : tolerance.absolute};
}

Arguments kernel_arguments(Arena *arena, const Runnable *kernel, const Given *given,
                           NamedValues suggestions, const RunOptions *options) {
    IrContract contract = ir_contract(arena, kernel->function, options->assumptions);
    if (contract.error)
        return (Arguments){.error = contract.error};
    return arguments_choose(arena, &(ArgumentsRequest){.module = kernel->module,
                                                       .function = kernel->function,
                                                       .settings = options->settings,
                                                       .suggestions = suggestions,
                                                       .given = given,
                                                       .seed = options->seed,
                                                       .byte_limit = options->byte_limit,
                                                       .barriers = options->barriers,
                                                       .contract = contract.clauses,
                                                       .leaves_zeros = options->leaves_zeros});
}

static void run_within(Arena *arena, Execution *execution, uint64_t steps) {
    execution->request = execution_again(arena, execution, false);
    uint64_t limit = execution->request.step_limit;
    execution->request.step_limit = steps;
    execution->result = exec_run(arena, &execution->request);
    execution->request.step_limit = limit;
}

// False if it takes longer than a check would, or more memory than it would under a proof.
static bool ends_soon(Arena *arena, Execution *execution) {
    Arena *own = arena_new(arena);
    run_within(own, execution, STEPS_WORTH_A_PROOF);
    if (execution->result.status != EXEC_STEP_LIMIT && !execution->result.lacked_memory)
        return true;
    arena_free(own);
    return false;
}

Execution execute(Arena *arena, const Runnable *kernel, const Arguments *arguments,
                  const RunOptions *options) {
    Execution execution = {*kernel, *arguments,
                           .request = {.step_limit = options->step_limit,
                                       .on_progress = options->on_progress,
                                       .context = options->context,
                                       .jobs = options->jobs}};
    if (options->step_limit && options->step_limit <= STEPS_WORTH_A_PROOF) {
        run_within(arena, &execution, options->step_limit);
    } else if (!ends_soon(arena, &execution)) {
        execution.request.proof = prove_run(arena, arguments, options->assumptions);
        run_within(arena, &execution, options->step_limit);
    }
    IrList stores = ir_collect(arena, kernel->function, IR_STORE);
    IR_EACH (store, stores)
        map_add(arena, &execution.stored, store->access.buffer->buffer.data);
    return execution;
}

const ExecFinding *execution_error(const Execution *execution) {
    VEC_EACH (found, execution->result.findings) {
        if (rule_severity(found->finding.rule) == SEVERITY_ERROR)
            return found;
    }
    return NULL;
}

bool execution_succeeded(const Execution *execution) {
    return execution->result.status == EXEC_FINISHED && !execution_error(execution);
}

Array execution_values(Arena *arena, const Execution *execution, size_t parameter) {
    return arguments_result(arena, &execution->arguments, &execution->request, parameter);
}

size_t execution_unwritten(const Execution *execution, size_t parameter) {
    const Parameter *described = &execution->arguments.parameters[parameter];
    const uint8_t *written = execution->result.written[parameter];
    size_t count = 0;
    for (size_t i = 0; i < described->values.count; i++)
        count += !written || !written[parameter_byte(described, i)];
    return count;
}

bool execution_writes(const Execution *execution, size_t parameter) {
    const Parameter *described = &execution->arguments.parameters[parameter];
    if (!described->has_storage)
        return false;
    if (execution_unwritten(execution, parameter) < described->values.count)
        return true;
    IrRef function = execution->kernel.function, param = function->function.params.items[parameter];
    IrRef pointer = param->kind == IR_BUFFER ? param->buffer.data : param;
    return map_get(&execution->stored, pointer);
}

static void flag_undefined(const ExecResult *result, const Parameter *described, size_t parameter,
                           bool *flags) {
    const uint8_t *written = result->written[parameter];
    size_t size = (ir_type_storage_bits(described->values.type) + 7) / 8;
    for (size_t i = 0; written && i < described->values.count; i++)
        flags[i] |= result->followed_undefined ||
                    memchr(written + parameter_byte(described, i), EXEC_UNDEFINED, size);
}

void execution_flag_undefined(const Execution *execution, size_t parameter, bool *flags) {
    flag_undefined(&execution->result, &execution->arguments.parameters[parameter], parameter,
                   flags);
}

ExecRequest execution_again(Arena *arena, const Execution *execution, bool in_float64) {
    ExecRequest request = arguments_request(arena, &execution->arguments, in_float64);
    request.step_limit = execution->request.step_limit;
    request.on_progress = execution->request.on_progress;
    request.context = execution->request.context;
    request.proof = execution->request.proof;
    request.jobs = execution->request.jobs;
    return request;
}

void execution_flag_rounded(Arena *arena, const Execution *execution, size_t parameter, IrType type,
                            bool *flags) {
    Arena *scratch = arena_new(arena);
    ExecRequest request = execution_again(scratch, execution, false);
    request.doubted_type = type;
    request.step_limit = 0; // it takes the same path, in more instructions
    ExecResult result = exec_run(scratch, &request);
    flag_undefined(&result, &execution->arguments.parameters[parameter], parameter, flags);
    arena_free(scratch);
}

typedef struct {
    Arena *arena, *latest; // `latest` holds the position of the last write so far
    const ExecRequest *original;
    size_t parameter;
    int64_t first_byte, end_byte;
    LastWriter writer;
} Watch;

static void watch_access(const ExecAccess *access, void *context) {
    Watch *watch = context;
    if (!access->writes || access->parameter != watch->parameter)
        return;
    int64_t bytes = (ir_type_storage_bits(access->buffer->type) + 7) / 8;
    if (access->byte_offset >= watch->end_byte || access->byte_offset + bytes <= watch->first_byte)
        return;
    arena_free(watch->latest);
    watch->latest = arena_new(watch->arena);
    watch->writer.site = access->site;
    watch->writer.position = exec_position(watch->latest, access->machine);
}

static void pass_on_progress(uint64_t steps, void *context) {
    const ExecRequest *original = ((const Watch *)context)->original;
    original->on_progress(steps, original->context);
}

static IrRef function_holding(Arena *arena, const Runnable *kernel, IrRef statement) {
    IR_EACH (function, kernel->module->module.functions) {
        if (statement && ir_mentions(arena, function, statement))
            return function;
    }
    return kernel->function;
}

LastWriter execution_last_writer(Arena *arena, const Execution *execution, size_t parameter,
                                 size_t element) {
    const Parameter *described = &execution->arguments.parameters[parameter];
    Watch watch = {.arena = arena, .original = &execution->request, .parameter = parameter};
    watch.first_byte = (int64_t)parameter_byte(described, element);
    watch.end_byte = watch.first_byte + (int64_t)array_item_size(described->values.type);
    ExecRequest request = execution_again(arena, execution, false);
    request.on_access = watch_access;
    request.watched = (ExecBytes){parameter, watch.first_byte, watch.end_byte - watch.first_byte};
    request.on_progress = execution->request.on_progress ? pass_on_progress : NULL;
    request.context = &watch;
    exec_run(arena, &request);
    watch.writer.function =
        function_holding(arena, &execution->kernel, watch.writer.site.statement);
    return watch.writer;
}
