// Spreads a module's functions over threads, and puts the verdicts together in the module's order.
#include "analyzer/check/check.h"

#include "analyzer/check/facts/symbols.h"
#include "analyzer/check/function.h"
#include "analyzer/check/syntax.h"
#include "ir/support/pool.h"
#include "ir/walk.h"

#include <string.h>

typedef struct {
    IrRef function;
    bool checks_syntax, proves;
    Verdicts syntax;
    Proofs proofs;
    bool started; // the prover did, from here
    bool reached; // by the prover, from here or from a caller
} Job;

typedef struct {
    IrRef module;
    const CheckOptions *options;
    Job *jobs;
    size_t count;
    bool hindered;
} Queue;

static void do_job(const PoolTask *task) {
    Arena *arena = task->arena;
    const Queue *queue = task->context;
    Job *job = &queue->jobs[task->index];
    if (job->checks_syntax) {
        job->syntax = (Verdicts){arena, job->function};
        check_syntax(&job->syntax, queue->module,
                     job->proves ? queue->options->settings : (NamedValues){0});
    }
    if (job->proves)
        job->proofs = prove_function(arena, queue->module, job->function, queue->options);
    job->started |= job->proves;
    job->checks_syntax = job->proves = false;
}

static void run_jobs(Arena *arena, Queue *queue, size_t waiting) {
    unsigned threads = queue->options->jobs;
    pool_run(arena, waiting < threads ? (unsigned)waiting : threads, queue->count, do_job, queue);
}

static void drop_ignored(Verdicts *verdicts, const bool *ignored) {
    size_t findings = 0, unknowns = 0;
    VEC_EACH (finding, verdicts->findings) {
        if (!ignored[finding->rule])
            verdicts->findings.items[findings++] = *finding;
    }
    VEC_EACH (unknown, verdicts->unknowns) {
        if (!ignored[unknown->rule])
            verdicts->unknowns.items[unknowns++] = *unknown;
    }
    verdicts->findings.count = findings;
    verdicts->unknowns.count = unknowns;
    for (size_t rule = 0; rule < RULE_COUNT; rule++) {
        if (ignored[rule])
            memset(verdicts->counts[rule], 0, sizeof verdicts->counts[rule]);
    }
}

// Returns the first error.
static const char *collect(Queue *queue, const Map *jobs) {
    const char *error = NULL;
    for (Job *job = queue->jobs; job < queue->jobs + queue->count; job++) {
        error = error ? error : job->proofs.error;
        queue->hindered |= job->proofs.hindered;
        VEC_EACH (verdicts, job->proofs.verdicts) {
            Job *owner = map_get(jobs, (*verdicts)->function);
            owner->reached = true;
            if (owner->syntax.function)
                verdicts_merge(&owner->syntax, *verdicts);
        }
        job->proofs = (Proofs){0};
    }
    return error;
}

static bool is_wanted(const CheckOptions *options, IrRef function) {
    return !options->function || strcmp(options->function, ir_name(function)) == 0;
}

static bool calls(Arena *arena, IrRef module, IrRef caller, IrRef callee) {
    IrList sites = ir_collect(arena, caller, IR_CALL);
    IR_EACH (call, sites) {
        if (ir_callee(module, call, &(IrList){0}) == callee)
            return true;
    }
    return false;
}

// A function gets its sizes from its callers, so the prover starts from those that have none.
static size_t plan_entries(Arena *arena, Queue *queue, const Map *jobs) {
    IrList entries = ir_entry_points(arena, queue->module);
    IR_EACH (entry, entries) {
        Job *job = map_get(jobs, entry);
        job->proves = job->checks_syntax;
    }
    for (Job *job = queue->jobs; job < queue->jobs + queue->count; job++) {
        if (!queue->options->function || !job->checks_syntax || job->proves)
            continue;
        IR_EACH (entry, entries)
            ((Job *)map_get(jobs, entry))->proves =
                calls(arena, queue->module, entry, job->function);
    }
    return queue->options->function ? 1 : queue->count;
}

static size_t plan_unreached(Queue *queue) {
    size_t count = 0;
    for (Job *job = queue->jobs; job < queue->jobs + queue->count; job++) {
        job->proves = job->syntax.function && !job->reached;
        count += job->proves;
    }
    return count;
}

static void note_applied(Arena *arena, IrRef function, const CheckOptions *options, bool *applied) {
    IrList names = ir_contract_names(arena, function);
    VEC_EACH (setting, options->settings) {
        IR_EACH (name, names)
            *applied |= name->kind == IR_VAR && is_integral(name->type) &&
                        strcmp(ir_name(name), setting->name) == 0;
        applied++;
    }
    IrClauses clauses = ir_contract(arena, function, options->assumptions).clauses;
    VEC_EACH (assumption, options->assumptions) {
        VEC_EACH (clause, clauses)
            *applied |= clause->text == assumption->text;
        applied++;
    }
}

// A function that another calls has its arguments from that one, and takes no option.
static Flags applied_options(Arena *arena, const Queue *queue) {
    size_t count = queue->options->settings.count + queue->options->assumptions.count;
    Flags applied = {ARENA_ARRAY(arena, bool, count), count, count};
    for (Job *job = queue->jobs; count && job < queue->jobs + queue->count; job++) {
        if (job->started)
            note_applied(arena, job->function, queue->options, applied.items);
    }
    return applied;
}

CheckResult check_module(Arena *arena, IrRef module, const CheckOptions *options) {
    IrList functions = module->module.functions;
    Queue queue = {module, options, ARENA_ARRAY(arena, Job, functions.count), functions.count};
    Map jobs = {0};
    for (size_t i = 0; i < functions.count; i++) {
        queue.jobs[i] = (Job){functions.items[i], is_wanted(options, functions.items[i])};
        map_put(arena, &jobs, functions.items[i], &queue.jobs[i]);
    }
    run_jobs(arena, &queue, plan_entries(arena, &queue, &jobs));
    CheckResult result = {collect(&queue, &jobs)};
    run_jobs(arena, &queue, plan_unreached(&queue));
    const char *error = collect(&queue, &jobs);
    result.error = result.error ? result.error : error;
    result.hindered = queue.hindered;
    result.applied = applied_options(arena, &queue);
    for (Job *job = queue.jobs; job < queue.jobs + queue.count; job++) {
        if (job->syntax.function) {
            drop_ignored(&job->syntax, options->ignored);
            VEC_PUSH(arena, result.functions, job->syntax);
        }
    }
    return result;
}
