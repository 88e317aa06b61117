#include "analyzer/compare/modules.h"

#include "ir/prepare.h"
#include "ir/query.h"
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

static void compare_pair(Arena *arena, Equivalence *pair, const RunOptions *options) {
    Runnable before = pair->before.kernel, after = pair->after.kernel;
    if (before.function && after.function)
        *pair = compare_kernels(arena, &before, &after, options);
    else
        pair->parting.reason = arena_format(arena, "%s has no function of that name",
                                            before.function ? after.path : before.path);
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
    for (size_t i = 0; i < comparison.functions.count && !comparison.error; i++) {
        Equivalence *pair = &comparison.functions.items[i];
        compare_pair(arena, pair, options);
        comparison.error = pair->error;
        if (pair->verdict > comparison.verdict)
            comparison.verdict = pair->verdict;
    }
    return comparison;
}
