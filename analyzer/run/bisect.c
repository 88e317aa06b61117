#include "analyzer/run/bisect.h"

#include "analyzer/check/check.h"
#include "ir/read/read.h"

#include <string.h>

// Errors are told apart by rule alone: passes rename buffers, and unrolling multiplies findings.
static void note_finding(Bisection *bisection, IrRef function, const Finding *finding) {
    if (rule_severity(finding->rule) != SEVERITY_ERROR)
        return;
    if (bisection->dumps == 1)
        bisection->inherited[finding->rule] = true;
    else if (!bisection->inherited[finding->rule])
        VEC_PUSH(bisection->arena, bisection->new_errors, (ExecFinding){function, *finding});
}

static const char *check_dump(Bisection *bisection, Arena *scratch, const Runnable *kernel) {
    CheckOptions options = {.assumptions = bisection->options.assumptions,
                            .barriers = bisection->options.barriers};
    CheckResult checked = check_module(scratch, kernel->module, &options);
    VEC_EACH (verdicts, checked.functions) {
        VEC_EACH (finding, verdicts->findings)
            note_finding(bisection, verdicts->function, finding);
    }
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

// True if the run must be kept.
static bool run_dump(Bisection *bisection, Arena *scratch, const Runnable *kernel) {
    Run *run = ARENA_NEW(scratch, Run);
    *run = bisection->reference
               ? run_beside(scratch, kernel, bisection->reference, &bisection->options)
               : run_kernel(scratch, &(RunRequest){*kernel, .options = bisection->options});
    // A fault in a run is a pass's doing only if an earlier dump ran clean on the same inputs.
    if (bisection->reference || bisection->dumps == 1) {
        VEC_EACH (found, run->own.result.findings)
            note_finding(bisection, found->function, &found->finding);
    }
    if (run_mismatch(run))
        bisection->mismatch = run;
    if (bisection->mismatch || bisection->new_errors.count)
        return true;
    const char *reason = why_uncompared(scratch, kernel, run);
    if (reason) {
        Arena *arena = bisection->arena;
        VEC_PUSH(arena, bisection->uncompared,
                 (Uncompared){arena_strdup(arena, kernel->path), arena_strdup(arena, reason)});
        return false;
    }
    bisection->compared++;
    if (bisection->reference)
        return false;
    bisection->reference = &run->own;
    return true;
}

// Most passes change nothing in most kernels, and a run may take minutes.
static bool repeats_previous(Bisection *bisection, const Runnable *kernel) {
    Arena *arena = arena_new(bisection->arena);
    const char *text = ir_write_json(arena, kernel->written);
    bool repeats = bisection->previous && !bisection->uncompared.count &&
                   strcmp(bisection->previous, text) == 0;
    arena_free(bisection->previous_arena);
    bisection->previous_arena = arena;
    bisection->previous = text;
    return repeats;
}

const char *bisect_next(Bisection *bisection, Arena *scratch, const Runnable *kernel) {
    bisection->dumps++;
    if (repeats_previous(bisection, kernel)) {
        bisection->compared++;
        arena_free(scratch);
        return NULL;
    }
    const char *error = check_dump(bisection, scratch, kernel);
    if (error)
        return error;
    if (!bisection->new_errors.count && !run_dump(bisection, scratch, kernel))
        arena_free(scratch);
    else if (bisection->new_errors.count || bisection->mismatch)
        bisection->culprit = arena_copy(scratch, kernel, sizeof *kernel);
    return NULL;
}
