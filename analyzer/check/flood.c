// A list of the elements that pass a test overflows soonest if all do, which random inputs never
// show. So the prover finds one element that passes, and the kernel runs on nothing but that.
#include "analyzer/check/decide.h"
#include "analyzer/check/facts/symbols.h"
#include "analyzer/check/second_opinion.h"
#include "analyzer/exec/arguments/arguments.h"

enum { STEP_LIMIT = 1000000, BYTE_LIMIT = 16 << 20, MOST_FLOODS = 2 };

// The conditions on inputs under which an access is made, at an index that is not modelled.
static Term test_of(Facts *facts, const Open *open) {
    VEC_EACH (access, facts->accesses) {
        if (access->site.node != open->site.node || !access->writes ||
            access->address->origins != ORIGIN_OPAQUE + (access->address->origins & ORIGIN_LOOP))
            continue;
        Term path = access->place->path, test = facts->terms->one;
        for (size_t i = 0; i < term_conjuncts(path); i++) {
            if (!(term_conjunct(path, i)->origins & ORIGIN_OPAQUE))
                test = term_and(facts->terms, test, term_conjunct(path, i));
        }
        return test->origins & ORIGIN_INPUT ? test : NULL;
    }
    return NULL;
}

// False if the load is not of a parameter's own integers.
static bool flood(Facts *facts, const Arguments *arguments, Term load, Wide value) {
    Symbol symbol = symbol_of(load);
    IrList params = facts->entry->function.params;
    VEC_EACH (storage, facts->storages) {
        for (size_t i = 0; (*storage)->number == symbol.detail && i < params.count; i++) {
            Array *array = &arguments->parameters[i].values;
            if (params.items[i]->kind != IR_BUFFER ||
                params.items[i]->buffer.data != (*storage)->pointer ||
                !is_integral(symbol.result) || !ir_type_equal(array->type, symbol.result))
                continue;
            for (size_t at = 0; at < array->count; at++)
                array_set(array, at, symbol_to_scalar(array->type, value));
            return true;
        }
    }
    return false;
}

// What was done to the inputs, in words; NULL if nothing was.
static const char *flood_inputs(Facts *facts, const Arguments *arguments, Term test, Model *model) {
    TermSet set = {0};
    term_gather(facts->arena, &set, test);
    VEC_EACH (at, set.list) {
        Term load = *at;
        if (load->kind == TERM_APPLY && load->own_origin == ORIGIN_INPUT &&
            symbol_of(load).kind == SYMBOL_LOAD &&
            flood(facts, arguments, load, model_value(model, load)))
            return arena_format(facts->results,
                                "when every element of %s is %s: stop at the end, or promise that "
                                "fewer pass the test",
                                load->name, wide_text(model_value(model, load)).text);
    }
    return NULL;
}

static bool refute(Facts *facts, const Open *open, Term test) {
    Term formula = term_and(facts->terms, facts->given, test);
    Solution passing = prover_solve(
        facts->prover, &(Query){formula, witness_order(facts, &(Question){0}, &formula, 1)});
    if (passing.kind != SOLUTION_FOUND || !sizes_are_legal(facts, passing.model))
        return false;
    Arena *arena = arena_new(facts->results);
    Arguments arguments = arguments_choose(
        arena, &(ArgumentsRequest){facts->module, facts->entry, run_settings(facts, passing.model),
                                   .byte_limit = BYTE_LIMIT, .barriers = facts->options->barriers});
    const char *inputs =
        arguments.error ? NULL : flood_inputs(facts, &arguments, test, passing.model);
    ExecResult result = {EXEC_UNSUPPORTED};
    if (inputs) {
        ExecRequest request = arguments_request(arena, &arguments, false);
        request.step_limit = STEP_LIMIT;
        result = exec_run(arena, &request);
    }
    Finding *finding = result.findings.count ? &result.findings.items[0].finding : NULL;
    if (!finding || finding->rule != RULE_OUT_OF_BOUNDS || result.followed_undefined ||
        finding->site.node != site_as_written(open->site).node) {
        arena_free(arena);
        return false;
    }
    finding->rule = RULE_UNCHECKED_INPUT;
    VEC_PUSH(arena, finding->notes, inputs);
    verdicts_refute(facts_verdicts(facts, open->function), STEP_RUN, finding);
    return true;
}

void refute_by_flooding(Facts *facts) {
    if (facts->incomplete || facts->runs_otherwise || facts->clauses.count ||
        facts->preconditions.count || facts->options->ignored[RULE_UNCHECKED_INPUT])
        return;
    for (size_t i = facts->open.count, floods = 0; i-- > 0 && floods < MOST_FLOODS;) {
        const Open *open = &facts->open.items[i];
        Term test =
            open->rule == RULE_OUT_OF_BOUNDS && !open->beyond_running ? test_of(facts, open) : NULL;
        floods += test != NULL;
        if (test && has_sized_storage(facts) && refute(facts, open, test))
            close_open(facts, i);
    }
}
