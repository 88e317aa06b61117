#include "analyzer/cli/batch.h"

#include "analyzer/cli/cache.h"
#include "ir/prepare.h"
#include "ir/read/read.h"
#include "ir/support/pool.h"

#include <string.h>

typedef struct {
    Analysis analysis;
    Db *cache;
    const char *cache_context;
    const Baseline *baseline;
    Inputs inputs;
    Checked *results;
    Progress *progress;
} Batch;

typedef struct {
    Batch *batch;
    Arena *arena;   // holds its results
    Arena *scratch; // holds one file's IR
    size_t index;
} BatchWorker;

static Checked failed(Arena *arena, const char *path, const char *error) {
    return (Checked){.report = {.path = path, .error = arena_strdup(arena, error)}};
}

static Checked analyse(Arena *arena, Arena *scratch, const Analysis *analysis, const char *path,
                       FileBytes content) {
    IrRead read = ir_read_bytes(scratch, path, content.bytes, content.size,
                                &(IrReadOptions){analysis->params});
    if (read.status != IR_READ_OK) {
        Checked checked = failed(arena, path, read.error);
        checked.foreign = read.status == IR_READ_FOREIGN;
        return checked;
    }
    CheckResult result = check_module(scratch, ir_prepare(scratch, read.module), &analysis->check);
    if (result.error)
        return failed(arena, path, result.error);
    FileReport report =
        report_resolve(arena, path, read.module, result.functions.items, result.functions.count);
    VEC_EACH (applied, result.applied)
        VEC_PUSH(arena, report.applied, *applied);
    return (Checked){report, .hindered = result.hindered};
}

// From the cache if it is there. The result lives in `arena`.
static Checked answer(const BatchWorker *worker, Arena *arena, const char *path,
                      FileBytes content) {
    const Batch *batch = worker->batch;
    if (!batch->cache)
        return analyse(arena, worker->scratch, &batch->analysis, path, content);
    const char *hash = content_hash(arena, content.bytes, content.size);
    const char *key = cache_key(arena, batch->cache_context, path, hash);
    Checked checked = {0};
    if (!cache_fetch(arena, batch->cache, key, &checked.report)) {
        checked = analyse(arena, worker->scratch, &batch->analysis, path, content);
        if (!checked.report.error && !checked.hindered)
            checked.cache_entry = cache_entry(arena, &checked.report);
    }
    checked.hash = hash;
    checked.cache_key = key;
    checked.size = content.size;
    return checked;
}

static void mark_known(const BatchWorker *worker, FileReport *report, FileBytes content) {
    const Baseline *baseline = worker->batch->baseline;
    FileBytes old = baseline_content(worker->scratch, baseline, report->path);
    if (!old.bytes) {
        baseline_mark_by_records(worker->scratch, baseline, report);
        return;
    }
    bool same = old.size == content.size && memcmp(old.bytes, content.bytes, old.size) == 0;
    FileReport earlier = same ? *report : answer(worker, worker->scratch, report->path, old).report;
    baseline_mark_by_report(report, &earlier);
}

static void check_one(void *context) {
    BatchWorker *worker = context;
    Input input = worker->batch->inputs.items[worker->index];
    Checked *result = &worker->batch->results[worker->index];
    size_t count = worker->batch->inputs.count;
    if (count == 1)
        progress_show(worker->batch->progress, "checking %s", input.path);
    else
        progress_show(worker->batch->progress, "checking file %zu of %zu", worker->index + 1,
                      count);
    worker->scratch = arena_new(worker->arena);
    FileBytes content = input.error ? (FileBytes){.error = input.error}
                                    : file_read(worker->scratch, input.path, IR_MAX_FILE_SIZE);
    if (!content.bytes) {
        *result = failed(worker->arena, input.path, content.error);
        return;
    }
    *result = answer(worker, worker->arena, input.path, content);
    report_attach_sources(worker->arena, &result->report, content.bytes);
    if (worker->batch->baseline && result->report.diagnostics.count)
        mark_known(worker, &result->report, content);
}

// A file that takes too much memory doesn't stop the others.
static void check_guarded(const PoolTask *task) {
    Batch *batch = task->context;
    BatchWorker worker = {batch, task->arena, .index = task->index};
    if (!arena_guard(task->arena, check_one, &worker))
        batch->results[task->index] = (Checked){
            .report = {.path = batch->inputs.items[task->index].path, .error = "out of memory"}};
    arena_free(worker.scratch);
}

Checked *batch_check(Arena *arena, const Analysis *analysis, Db *cache, const Baseline *baseline,
                     Inputs inputs, Progress *progress) {
    Batch batch = {*analysis, cache,  cache ? cache_context(arena, analysis) : NULL,
                   baseline,  inputs, ARENA_ARRAY(arena, Checked, inputs.count),
                   progress};
    size_t jobs = analysis->check.jobs ? analysis->check.jobs : 1;
    size_t wanted = jobs < inputs.count ? jobs : inputs.count;
    if (!wanted)
        return batch.results;
    batch.analysis.check.jobs = (unsigned)(jobs / wanted);
    pool_run(arena, (unsigned)wanted, inputs.count, check_guarded, &batch);
    return batch.results;
}
