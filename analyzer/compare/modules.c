#include "analyzer/compare/modules.h"

#include "ir/prepare.h"
#include "ir/query.h"
#include "ir/support/pool.h"
#include "ir/support/text.h"

const char *equivalence_name(const Equivalence *equivalence) {
    IrRef function = equivalence->before.kernel.function;
    return ir_name(function ? function : equivalence->after.kernel.function);
}

static void add_pair(Arena *arena, ModuleComparison *comparison, Runnable before, Runnable after) {
    VEC_PUSH(arena, comparison->functions,
             (Equivalence){.before = {before}, .after = {after}, .verdict = COMPARE_UNKNOWN});
}

static Runnable with_function(Runnable kernel, IrRef function) {
    kernel.function = function;
    return kernel;
}

// A schedule or a script often gives the only function another name.
static void pair_functions(Arena *arena, ModuleComparison *comparison, Runnable before,
                           Runnable after) {
    IrList firsts = ir_entry_points(arena, before.module);
    IrList seconds = ir_entry_points(arena, after.module);
    Map paired = {0};
    IR_EACH (first, firsts) {
        IrRef second = ir_find_function(after.module, ir_name(first));
        if (!second && firsts.count == 1 && seconds.count == 1 &&
            !ir_find_function(before.module, ir_name(seconds.items[0])))
            second = seconds.items[0];
        if (second)
            map_add(arena, &paired, second);
        add_pair(arena, comparison, with_function(before, first), with_function(after, second));
    }
    IR_EACH (second, seconds) {
        if (!map_get(&paired, second))
            add_pair(arena, comparison, before, with_function(after, second));
    }
    if (!paired.count)
        comparison->error = arena_format(arena, "%s and %s have no function of the same name",
                                         before.path, after.path);
}

static IrRef named_or_only(Arena *arena, IrRef module, const char *name) {
    IrRef function = ir_find_function(module, name);
    if (function)
        return function;
    IrList entries = ir_entry_points(arena, module);
    return entries.count == 1 ? entries.items[0] : NULL;
}

static void pair_named(Arena *arena, ModuleComparison *comparison, Runnable before, Runnable after,
                       const char *name) {
    bool is_known = ir_find_function(before.module, name) || ir_find_function(after.module, name);
    before.function = is_known ? named_or_only(arena, before.module, name) : NULL;
    after.function = named_or_only(arena, after.module, name);
    if (before.function && after.function)
        add_pair(arena, comparison, before, after);
    else
        comparison->error = arena_format(arena, "%s: no function '%s'",
                                         before.function ? after.path : before.path, name);
}

// A proof's memory is of no more use, and a module may have hundreds of functions.
static Equivalence keep_equality(Arena *arena, const Equivalence *equal) {
    Equivalence kept = {.before = {equal->before.kernel},
                        .after = {equal->after.kernel},
                        .is_exact = equal->is_exact,
                        .solver_operations = equal->solver_operations};
    VEC_EACH (assumption, equal->assumes)
        VEC_PUSH(arena, kept.assumes, arena_strdup(arena, *assumption));
    return kept;
}

typedef struct {
    Equivalence *pairs;
    RunOptions options;
} PairsToCompare;

static void compare_pair(const PoolTask *task) {
    const PairsToCompare *work = task->context;
    Equivalence *pair = &work->pairs[task->index];
    Runnable before = pair->before.kernel, after = pair->after.kernel;
    if (!before.function || !after.function) {
        pair->parting.reason = arena_format(task->arena, "%s has no function of that name",
                                            before.function ? after.path : before.path);
        return;
    }
    Arena *scratch = arena_new(task->arena);
    *pair = compare_kernels(scratch, &before, &after, &work->options);
    if (pair->verdict == COMPARE_EQUAL) {
        *pair = keep_equality(task->arena, pair);
        arena_free(scratch);
    }
}

static Runnable prepared(Arena *arena, ModuleFile file) {
    return (Runnable){file.path, file.written, ir_prepare(arena, file.written)};
}

ModuleComparison compare_modules(Arena *arena, ModuleFile before, ModuleFile after,
                                 const char *function, const RunOptions *options) {
    ModuleComparison comparison = {.before = before.path, .after = after.path};
    if (function)
        pair_named(arena, &comparison, prepared(arena, before), prepared(arena, after), function);
    else
        pair_functions(arena, &comparison, prepared(arena, before), prepared(arena, after));
    if (comparison.error)
        return comparison;
    PairsToCompare work = {comparison.functions.items, *options};
    if (comparison.functions.count > 1)
        work.options.jobs = 1; // the functions have the threads
    pool_run(arena, options->jobs ? options->jobs : 1, comparison.functions.count, compare_pair,
             &work);
    VEC_EACH (pair, comparison.functions) {
        comparison.error = comparison.error ? comparison.error : pair->error;
        if (pair->verdict > comparison.verdict)
            comparison.verdict = pair->verdict;
    }
    return comparison;
}
