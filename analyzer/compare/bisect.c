#include "analyzer/compare/bisect.h"

#include "ir/equal.h"
#include "ir/walk.h"

#include <string.h>

// A difference that takes longer to run is reported from its one cell alone.
enum { SHOWING_STEPS = 200000000 };

// Errors are told apart by rule alone: passes rename buffers, and unrolling multiplies findings.
static void note_finding(Bisection *bisection, bool is_first, ExecFinding found) {
    Rule rule = found.finding.rule;
    if (rule_severity(rule) != SEVERITY_ERROR)
        return;
    if (is_first)
        bisection->inherited[rule] = true;
    else if (!bisection->inherited[rule])
        VEC_PUSH(bisection->arena, bisection->new_errors, found);
}

static const char *check_dump(Bisection *bisection, Arena *scratch, const Runnable *kernel,
                              CheckedKernel *side) {
    CheckOptions options = {.assumptions = bisection->options.assumptions,
                            .barriers = bisection->options.barriers};
    CheckResult checked = check_module(scratch, kernel->module, &options);
    VEC_EACH (verdicts, checked.functions) {
        VEC_EACH (finding, verdicts->findings)
            note_finding(bisection, bisection->dumps == 1,
                         (ExecFinding){verdicts->function, *finding});
    }
    *side = kernel_with_verdicts(scratch, kernel, &checked);
    return checked.error;
}

static bool says_nothing(const Run *run) {
    VEC_EACH (comparison, run->comparisons) {
        if (difference_compared(&comparison->difference))
            return false;
    }
    return run->reference;
}

static const char *why_uncompared(Arena *arena, const Runnable *kernel, const Run *run) {
    if (run->error) // without the path, which the report puts first
        return run->error + strlen(kernel->path) + strlen(": ");
    if (run_unfinished(run))
        return run->own.result.reason;
    const ExecFinding *error = execution_error(&run->own);
    if (error)
        return arena_format(arena, "it stops at %s: %s", rule_name(error->finding.rule),
                            error->finding.message);
    if (run->own.result.status == EXEC_FAULT)
        return "it stops at a fault";
    VEC_EACH (comparison, run->comparisons) {
        if (comparison->loses_definedness)
            return "some of its results are undefined, and were not before";
    }
    return says_nothing(run) ? "it writes nothing but NaN or undefined values" : NULL;
}

static void add_step(Bisection *bisection, const Runnable *kernel, BisectMethod method,
                     const char *reason) {
    Arena *arena = bisection->arena;
    VEC_PUSH(arena, bisection->steps,
             (BisectStep){arena_strdup(arena, kernel->path), method,
                          reason ? arena_strdup(arena, reason) : NULL});
}

// Returns why its results could not be compared, or NULL.
static const char *run_dump(Bisection *bisection, Arena *arena, const Runnable *kernel,
                            bool is_first) {
    Run *run = ARENA_NEW(arena, Run);
    *run = bisection->reference
               ? run_beside(arena, kernel, bisection->reference, &bisection->options)
               : run_kernel(arena, &(RunRequest){*kernel, .options = bisection->options});
    // A fault in a run is a pass's doing only if an earlier dump ran clean on the same inputs.
    if (bisection->reference || is_first) {
        VEC_EACH (found, run->own.result.findings)
            note_finding(bisection, is_first, *found);
    }
    if (run_mismatch(run))
        bisection->mismatch = run;
    const char *reason = why_uncompared(arena, kernel, run);
    if (!reason && !bisection->reference)
        bisection->reference = &run->own;
    return reason;
}

static void run_first(Bisection *bisection) {
    const Runnable *first = bisection->first;
    bisection->first = NULL;
    const char *reason = first ? run_dump(bisection, bisection->arena, first, true) : NULL;
    if (reason)
        add_step(bisection, first, BISECT_UNCOMPARED, reason);
}

// A run on the inputs of a difference has the last word, since it knows the user's tolerances.
static void show_difference(Bisection *bisection, Arena *scratch, const Equivalence *difference) {
    RunRequest request = {difference->after.kernel, &difference->before.kernel,
                          counterexample_inputs(scratch, difference),
                          .options = bisection->options};
    request.options.settings = difference->parting.sizes;
    request.options.step_limit = SHOWING_STEPS;
    Run *run = ARENA_NEW(scratch, Run);
    *run = run_kernel(scratch, &request);
    if (run_mismatch(run))
        bisection->mismatch = run;
    if (run->error || run_unfinished(run) || run_failed(run))
        bisection->difference = difference;
}

static void note_float_types(Arena *arena, IrRef module, IrKind kind, IrType *seen, bool *mixed) {
    IrList nodes = ir_collect(arena, module, kind);
    IR_EACH (node, nodes) {
        IrType type = ir_type_element(node->type);
        if (!ir_type_is_float(type))
            continue;
        *mixed |= seen->bits && !ir_type_equal(*seen, type);
        *seen = type;
    }
}

// Over the reals, a pass that narrows a sum changes nothing. Only a run shows what it loses.
static bool may_lose_precision(Arena *arena, const Equivalence *equal) {
    IrType seen = {0};
    bool mixed = false;
    IrRef modules[] = {equal->before.kernel.module, equal->after.kernel.module};
    for (size_t i = 0; i < COUNT_OF(modules) && !equal->is_exact; i++) {
        note_float_types(arena, modules[i], IR_LOAD, &seen, &mixed);
        note_float_types(arena, modules[i], IR_CAST, &seen, &mixed);
    }
    return mixed;
}

static bool has_culprit(const Bisection *bisection) {
    return bisection->new_errors.count || bisection->mismatch || bisection->difference;
}

static void compare_dump(Bisection *bisection, Arena *scratch, const CheckedKernel *side) {
    Equivalence *found = ARENA_NEW(scratch, Equivalence);
    *found = compare_checked(scratch, &bisection->previous, side, &bisection->options);
    if (found->verdict == COMPARE_DIFFERS)
        show_difference(bisection, scratch, found);
    bool is_equal = found->verdict == COMPARE_EQUAL;
    const char *failure = NULL;
    if (!has_culprit(bisection) &&
        (!is_equal || bisection->is_adrift || may_lose_precision(scratch, found))) {
        run_first(bisection);
        failure = run_dump(bisection, scratch, &side->kernel, false);
        bisection->is_adrift = failure && (!is_equal || bisection->is_adrift);
    }
    if (has_culprit(bisection))
        return;
    if (is_equal)
        add_step(bisection, &side->kernel,
                 found->is_exact ? BISECT_PROVED_EXACT : BISECT_PROVED_OVER_REALS, NULL);
    else
        add_step(bisection, &side->kernel, failure ? BISECT_UNCOMPARED : BISECT_RAN,
                 failure ? failure : found->parting.reason);
}

static void start_with(Bisection *bisection, Arena *scratch, const CheckedKernel *side) {
    bisection->first = arena_copy(scratch, &side->kernel, sizeof side->kernel);
    if (side->errors.count || side->unknown) // a run may find more that no pass is to blame for
        run_first(bisection);
}

const char *bisect_next(Bisection *bisection, Arena *scratch, const Runnable *kernel) {
    bool is_first = !bisection->dumps++;
    if (!is_first && ir_isomorphic(scratch, bisection->previous.kernel.written, kernel->written)) {
        add_step(bisection, kernel, BISECT_UNCHANGED, NULL);
        arena_free(scratch);
        return NULL;
    }
    CheckedKernel side;
    const char *error = check_dump(bisection, scratch, kernel, &side);
    if (error)
        return error;
    const Execution *reference = bisection->reference;
    if (is_first)
        start_with(bisection, scratch, &side);
    else if (!has_culprit(bisection))
        compare_dump(bisection, scratch, &side);
    if (has_culprit(bisection)) {
        bisection->culprit = arena_copy(scratch, kernel, sizeof *kernel);
        return NULL;
    }
    arena_free(bisection->previous_arena);
    bool holds_reference =
        bisection->reference != reference && bisection->reference->kernel.module == kernel->module;
    bisection->previous_arena = is_first || holds_reference ? NULL : scratch;
    bisection->previous = side;
    return NULL;
}

size_t bisection_count(const Bisection *bisection, BisectMethod method) {
    size_t count = 0;
    VEC_EACH (step, bisection->steps)
        count += step->method == method;
    return count;
}

Strings bisection_inherited(Arena *arena, const Bisection *bisection) {
    Strings rules = {0};
    for (Rule rule = 0; rule < RULE_COUNT; rule++) {
        if (bisection->inherited[rule])
            VEC_PUSH(arena, rules, rule_name(rule));
    }
    return rules;
}
