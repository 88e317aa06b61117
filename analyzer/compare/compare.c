// Tries the methods in turn, the cheapest first.
#include "analyzer/compare/compare.h"

#include "analyzer/compare/proof/proof.h"
#include "analyzer/compare/search/search.h"
#include "analyzer/compare/symbols/symbols.h"
#include "analyzer/run/pairing.h"
#include "ir/support/text.h"

const char *compare_verdict_name(CompareVerdict verdict) {
    static const char *const names[] = {"equal", "unknown", "differs"};
    return names[verdict];
}

// True if that settles the comparison.
static bool take_proof(Arena *arena, Equivalence *result, const EqualityProof *proof) {
    result->solver_operations += proof->solver_operations;
    if (proof->sameness == SAME_UNPROVED) {
        // A reason that names a cell says more than one that names a limit.
        if (!result->parting.parameter && proof->partings.count &&
            (!result->parting.reason || proof->partings.items[0].parameter))
            result->parting = proof->partings.items[0];
        return false;
    }
    const char *missing = premise_missing(arena, &result->before, &result->after);
    if (missing) {
        result->parting = (Parting){
            arena_format(arena, "they agree if both are free of faults, but %s", missing)};
        return true;
    }
    result->verdict = COMPARE_EQUAL;
    result->parting = (Parting){0};
    result->is_exact = proof->sameness == SAME_BIT_FOR_BIT;
    result->assumes = proof->assumes;
    premises_assume(arena, &result->before, &result->after, &result->assumes);
    return true;
}

// The same.
static bool take_counterexample(Equivalence *result, const Counterexample *counterexample) {
    if (!counterexample)
        return false;
    result->verdict = COMPARE_DIFFERS;
    result->parting = counterexample->parting;
    result->counterexample = counterexample;
    return true;
}

static void try_methods(Arena *arena, const KernelPair *pair, Equivalence *result) {
    EqualityProof general = prove_equal(arena, pair);
    if (take_proof(arena, result, &general) ||
        take_counterexample(result, search_difference(arena, pair, general.partings)))
        return;
    EqualityProof on_symbols = prove_on_symbols(arena, pair);
    if (!take_proof(arena, result, &on_symbols))
        take_counterexample(result, search_hints(arena, pair, on_symbols.partings));
}

Equivalence compare_checked(Arena *arena, const CheckedKernel *before, const CheckedKernel *after,
                            const RunOptions *options) {
    Equivalence result = {.before = *before, .after = *after, .verdict = COMPARE_UNKNOWN};
    KernelPair pair = {before->kernel, after->kernel, .options = *options};
    pair.partners = pair_parameters(arena, pair.before.function, pair.after.function);
    if (before->errors.count || after->errors.count)
        result.parting.reason = arena_format(arena, "%s has an error, so it has no one result",
                                             (before->errors.count ? before : after)->kernel.path);
    else if (!pair.partners)
        result.parting.reason = pairing_error(arena, &pair.after, &pair.before);
    else
        try_methods(arena, &pair, &result);
    if (result.verdict == COMPARE_EQUAL)
        premises_assume_settings(arena, options->settings, &result.assumes);
    return result;
}

Equivalence compare_kernels(Arena *arena, const Runnable *before, const Runnable *after,
                            const RunOptions *options) {
    CheckedKernel first, second;
    const char *error = kernel_check(arena, before, options, &first);
    error = error ? error : kernel_check(arena, after, options, &second);
    if (error)
        return (Equivalence){error, {*before}, {*after}, COMPARE_UNKNOWN, .parting = {error}};
    return compare_checked(arena, &first, &second, options);
}

KeyedArrays counterexample_inputs(Arena *arena, const Equivalence *equivalence) {
    const Counterexample *found = equivalence->counterexample;
    IrRef before = equivalence->before.kernel.function;
    const size_t *partners = pair_parameters(arena, before, equivalence->after.kernel.function);
    KeyedArrays inputs = {0};
    for (size_t i = 0; i < before->function.params.count; i++) {
        if (partners[i] != SIZE_MAX)
            VEC_PUSH(arena, inputs,
                     (KeyedArray){arena_format(arena, "%zu", partners[i]), "the input",
                                  found->input(arena, found->context, i)});
    }
    return inputs;
}
