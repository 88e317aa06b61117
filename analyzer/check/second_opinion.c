#include "analyzer/check/second_opinion.h"
#include "analyzer/check/decide.h"
#include "analyzer/check/rule.h"
#include "analyzer/exec/arguments/arguments.h"
#include "analyzer/exec/exec.h"

#include "ir/intrinsics/intrinsics.h"
#include <string.h>

enum { BYTE_LIMIT = 16 << 20, SUSPECT_BYTE_LIMIT = 256 << 20, SMALL_TENSORS = 1 << 20 };

// What a run is for, which says how long it may take. An unwritten read, two stores to one cell or
// a wait that may hang is a suspect, and worth a longer search unless there is an error already.
typedef enum {
    RUN_TO_SEARCH,
    RUN_TO_PROVE,
    RUN_TO_PROVE_PIPELINE,
    RUN_TO_HANG,
    RUN_TO_SUSPECT,
    RUN_TO_SUSPECT_IN_PRODUCTS,
    RUN_TO_SUSPECT_IN_TILES,
    RUN_TO_SUSPECT_IN_ROLES, // a step costs several times as much where threads wait for each other
} RunPurpose;

static const uint64_t most_steps[] = {
    [RUN_TO_SEARCH] = 100000,
    [RUN_TO_PROVE] = 3000000,
    [RUN_TO_PROVE_PIPELINE] = 64000000,
    [RUN_TO_HANG] = 1000000,
    [RUN_TO_SUSPECT] = 8000000,
    [RUN_TO_SUSPECT_IN_PRODUCTS] = 32000000,
    [RUN_TO_SUSPECT_IN_TILES] = 12000000,
    [RUN_TO_SUSPECT_IN_ROLES] = 3000000,
};

static bool is_checked_by_running(const Open *open) {
    return rule_check(open->rule)->run_checks_it && !open->beyond_running;
}

static bool turns_on_schedule(Rule rule) {
    return rule_is_race(rule) || rule == RULE_DEADLOCK || rule == RULE_USE_AFTER_FREE;
}

static bool is_fixed(const Access *access) {
    unsigned origins = access->address->origins | access->place->path->origins;
    return !(origins & (ORIGIN_INPUT | ORIGIN_OPAQUE));
}

// Nothing orders a store that each thread makes once, and at a fixed address, unless TVM guards it
// after a reduction. So it races if any input makes its values differ.
static bool is_lone_store(const Facts *facts, IrRef node) {
    size_t count = 0;
    VEC_EACH (access, facts->accesses) {
        const Place *place = access->place;
        if (place->block && place->block->across_threads)
            return false;
        if (access->site.node != node)
            continue;
        if (!access->writes || !access->view || !is_fixed(access) || !place->kernel ||
            place->loop != place->kernel->loop)
            return false;
        count++;
    }
    return count == 1;
}

static bool races_with_itself(const Facts *facts, const Finding *finding) {
    return finding->rule == RULE_THREAD_RACE && finding->other.node == finding->site.node &&
           is_lone_store(facts, finding->site.node);
}

static bool is_worth_running(const Facts *facts) {
    VEC_EACH (open, facts->open) {
        bool may_show =
            is_checked_by_running(open) || (facts->stores_meet && open->rule == RULE_THREAD_RACE &&
                                            is_lone_store(facts, open->site.node));
        if (may_show && !facts->options->ignored[open->rule])
            return !facts->incomplete && !facts->runs_otherwise;
    }
    return false;
}

static Wide least_rounds(const Access *access) {
    Wide count = 1;
    for (const Loop *loop = access->place->loop; loop; loop = loop->parent)
        count = wide_mul(count, loop->ends_early ? 1 : wide_max(loop->counter.extent->range.lo, 1));
    return count;
}

// The stores that a run makes at least, if guards let all of them through.
static Wide estimated_steps(const Facts *facts) {
    Wide total = 0;
    VEC_EACH (access, facts->accesses) {
        Wide count = access->writes ? least_rounds(access) : 0;
        for (size_t i = 0; access->place->kernel && count && i < HARDWARE_INDICES; i++)
            count =
                wide_mul(count, wide_max(access->place->kernel->indices[i].extent->range.lo, 1));
        total = wide_min(total + count, WIDE_INFINITY);
    }
    return total;
}

// A tile's fault shows only at the end of a block, so a run that can't get there is not begun.
static Wide block_reads(const Facts *facts) {
    Wide total = 0;
    VEC_EACH (access, facts->accesses)
        total = wide_min(total + (access->writes ? 0 : least_rounds(access)), WIDE_INFINITY);
    return total;
}

void close_open(Facts *facts, size_t index) {
    facts->open.count--;
    for (size_t i = index; i < facts->open.count; i++)
        facts->open.items[i] = facts->open.items[i + 1];
}

// The open obligation that a finding refutes: the one at its statement, else any of its rule.
static size_t refuted_by(const Facts *facts, const ExecFinding *found) {
    size_t best = SIZE_MAX;
    for (size_t i = facts->open.count; i-- > 0;) {
        const Open *open = &facts->open.items[i];
        bool same_node = open->site.node == found->finding.site.node;
        if (open->rule != found->finding.rule || open->function != found->function)
            continue;
        if (open->beyond_running && same_node && open->rule == RULE_UNINITIALIZED_READ)
            return SIZE_MAX;
        if (open->beyond_running && !(same_node && races_with_itself(facts, &found->finding)))
            continue;
        if (same_node)
            return i;
        if (ir_as_written(open->site.statement) == ir_as_written(found->finding.site.statement) ||
            (best == SIZE_MAX &&
             (turns_on_schedule(open->rule) || open->rule == RULE_UNINITIALIZED_READ)))
            best = i;
    }
    return best;
}

// Data may have picked between values, as in an argmax, without deciding who touches what.
static bool happens_for_any_data(const Facts *facts, const Finding *finding) {
    VEC_EACH (access, facts->accesses) {
        bool matters = access->writes || access->site.node == finding->site.node ||
                       access->site.node == finding->other.node;
        bool guarded = rule_is_race(finding->rule) && access->place->soft != facts->terms->one;
        if (matters && (guarded || !is_fixed(access)))
            return false;
    }
    VEC_EACH (barrier, facts->barriers) {
        if (barrier->place->path->origins & (ORIGIN_INPUT | ORIGIN_OPAQUE))
            return false;
    }
    VEC_EACH (kernel, facts->kernels) {
        if ((*kernel)->is_asynchronous)
            return false;
    }
    return rule_is_race(finding->rule) || finding->rule == RULE_UNINITIALIZED_READ;
}

// The first fault of a run is real, though other inputs may avoid it, unless a precondition that
// stands further on would have ruled these out.
static bool take_warning(Facts *facts, const ExecResult *result) {
    const ExecFinding *found = result->findings.items;
    if (!result->findings.count || !found->by_inputs_alone || facts->preconditions.count ||
        rule_severity(found->finding.rule) != SEVERITY_ERROR ||
        found->finding.rule == RULE_ASSERT_FAILS || facts->options->ignored[found->finding.rule])
        return false;
    size_t index = refuted_by(facts, found);
    if (index == SIZE_MAX || facts->open.items[index].site.node != found->finding.site.node)
        return false;
    Finding warning = found->finding;
    warning.rule = RULE_UNCHECKED_INPUT;
    warning.notes = (Strings){0};
    VEC_PUSH(facts->results, warning.notes,
             "safe if no input leads here, as the random ones of a run did");
    close_open(facts, index);
    verdicts_refute(facts_verdicts(facts, found->function), STEP_RUN, &warning);
    return true;
}

static bool take_findings(Facts *facts, const ExecResult *result) {
    bool any = false;
    VEC_EACH (found, result->findings) {
        bool may_be_precondition = found->finding.rule == RULE_ASSERT_FAILS && facts->sizes.count;
        bool certain = !found->steered || (found == result->findings.items &&
                                           (happens_for_any_data(facts, &found->finding) ||
                                            races_with_itself(facts, &found->finding)));
        size_t index = !certain || may_be_precondition ? SIZE_MAX : refuted_by(facts, found);
        if (index != SIZE_MAX) {
            close_open(facts, index);
            verdicts_refute(facts_verdicts(facts, found->function), STEP_RUN, &found->finding);
            any = true;
        }
    }
    return any;
}

static void take_proofs(Facts *facts, const ExecResult *result) {
    bool failed[RULE_COUNT] = {0};
    VEC_EACH (found, result->findings)
        failed[found->finding.rule] = true;
    size_t kept = 0;
    VEC_EACH (open, facts->open) {
        if (is_checked_by_running(open) && !failed[open->rule] &&
            !(turns_on_schedule(open->rule) && result->races_inconclusive))
            verdicts_prove(facts_verdicts(facts, open->function), open->rule, STEP_RUN, 1);
        else
            facts->open.items[kept++] = *open;
    }
    facts->open.count = kept;
}

bool has_sized_storage(const Facts *facts) {
    VEC_EACH (storage, facts->storages) {
        bool used = (*storage)->accesses.count || (*storage)->escaped;
        if ((*storage)->free_strides ||
            (!(*storage)->bits && (*storage)->pointer->kind == IR_VAR && used))
            return false;
    }
    return true;
}

NamedValues run_settings(Facts *facts, Model *sizes) {
    NamedValues settings = {0};
    VEC_EACH (setting, facts->options->settings)
        VEC_PUSH(facts->arena, settings, *setting);
    VEC_EACH (size, facts->sizes)
        VEC_PUSH(facts->arena, settings,
                 (NamedValue){(*size)->name, (int64_t)model_value(sizes, *size)});
    return settings;
}

// The least sizes from `least` on that the function and the options allow, or NULL.
static Model *least_sizes(Facts *facts, Wide least) {
    Terms *terms = facts->terms;
    Query query = {facts->given, facts->sizes};
    VEC_EACH (size, facts->sizes) {
        if ((*size)->range.lo > 0)
            query.formula =
                term_and(terms, query.formula, term_le(terms, term_constant(terms, least), *size));
    }
    Solution solution = prover_solve(facts->prover, &query);
    return solution.kind == SOLUTION_FOUND ? solution.model : NULL;
}

static bool has_error(const Facts *facts) {
    VEC_EACH (verdicts, facts->verdicts) {
        VEC_EACH (finding, (*verdicts)->findings) {
            if (rule_severity(finding->rule) == SEVERITY_ERROR &&
                !facts->options->ignored[finding->rule])
                return true;
        }
    }
    return false;
}

// Blocks wait for no others, so those whose stores meet may well be the first to run.
static void choose_blocks(Facts *facts, Model *model, ExecRequest *request) {
    if (model != facts->stores_meet || !facts->meeting_blocks[0] || facts->kernels.count != 1 ||
        facts->kernels.items[0]->loop || facts->kernels.items[0]->may_order_blocks)
        return;
    for (size_t i = 0; i < COUNT_OF(facts->meeting_blocks); i++)
        VEC_PUSH(facts->arena, request->blocks,
                 (uint32_t)model_value(model, facts->meeting_blocks[i]));
}

// A product on tensor cores takes some steps for each of its terms.
static bool may_have_products(const Facts *facts) {
    bool may = false;
    VEC_EACH (access, facts->accesses)
        may |= access->operation || ir_is_scratch(access->storage->pointer);
    return may;
}

// Only a run can prove most pipelines around tcgen05, so a longer one is worth it for small
// tensors.
static bool is_small_pipeline(const Facts *facts, const Arguments *arguments) {
    size_t elements = 0;
    for (size_t i = 0; i < facts->entry->function.params.count; i++)
        elements += arguments->parameters[i].span;
    bool has_products = false;
    VEC_EACH (access, facts->accesses)
        has_products |= access->operation && access->operation->engine == IR_ENGINE_TCGEN;
    return has_products && elements <= SMALL_TENSORS && !facts->doubts.count;
}

// A scalar that the user has set is no input.
static void fix_set_scalars(const Facts *facts, Arena *arena, ExecRequest *request) {
    IR_EACH (param, facts->entry->function.params) {
        bool is_done = param->kind != IR_VAR || !ir_type_is_integer(param->type);
        VEC_EACH (size, request->sizes)
            is_done |= size->var == param;
        VEC_EACH (setting, facts->options->settings) {
            if (!is_done && strcmp(setting->name, ir_name(param)) == 0) {
                VEC_PUSH(arena, request->sizes, (ExecSize){param, setting->value});
                is_done = true;
            }
        }
    }
}

// Tiles that take too long to compute need not be computed to see their roles hang.
static bool seek_deadlock(Facts *facts, NamedValues settings) {
    Arena *arena = arena_new(facts->results);
    Arguments arguments = arguments_choose(
        arena, &(ArgumentsRequest){facts->module, facts->entry, settings, .byte_limit = BYTE_LIMIT,
                                   .trial_steps = 1, .barriers = facts->options->barriers,
                                   .contract = facts->clauses});
    ExecResult hangs = {EXEC_UNSUPPORTED};
    if (!arguments.error) {
        ExecRequest request = arguments_request(arena, &arguments, false);
        request.step_limit = most_steps[RUN_TO_HANG];
        request.track_inputs = request.skips_float_tiles = true;
        hangs = exec_run(arena, &request);
    }
    bool found = hangs.findings.count == 1 && hangs.findings.items->finding.rule == RULE_DEADLOCK &&
                 take_findings(facts, &hangs);
    if (!found)
        arena_free(arena);
    return found;
}

static RunPurpose purpose_for_suspect(const Facts *facts) {
    if (!ir_promises_barriers(facts->entry))
        return may_have_products(facts) ? RUN_TO_SUSPECT_IN_PRODUCTS : RUN_TO_SUSPECT;
    RunPurpose purpose =
        facts->order_is_suspect ? RUN_TO_SUSPECT_IN_ROLES : RUN_TO_SUSPECT_IN_TILES;
    if (block_reads(facts) * (facts->stores_meet ? 2 : 1) <= most_steps[purpose])
        return purpose;
    return facts->order_is_suspect ? RUN_TO_HANG : RUN_TO_SEARCH;
}

// False if there is no point in trying larger sizes.
static bool run_at(Facts *facts, Model *sizes) {
    if (facts->sizes.count && (!sizes || !sizes_are_legal(facts, sizes)))
        return true;
    NamedValues settings = run_settings(facts, sizes);
    bool is_faulty = has_error(facts); // then no trial would find inputs that it accepts
    bool has_suspect = facts->suspect_sizes || facts->stores_meet || facts->order_is_suspect;
    RunPurpose purpose = has_suspect && !is_faulty ? purpose_for_suspect(facts) : RUN_TO_SEARCH;
    if (purpose == RUN_TO_HANG && seek_deadlock(facts, settings))
        return false;
    bool may_prove = !facts->sizes.count && estimated_steps(facts) <= most_steps[RUN_TO_PROVE];
    bool suspect = purpose >= RUN_TO_SUSPECT, is_costly = purpose == RUN_TO_SUSPECT_IN_PRODUCTS;
    if (!suspect)
        purpose = may_prove ? RUN_TO_PROVE : RUN_TO_SEARCH;
    Arena *arena = arena_new(facts->results);
    Arguments arguments = arguments_choose(
        arena,
        &(ArgumentsRequest){facts->module, facts->entry, settings,
                            .byte_limit = suspect ? SUSPECT_BYTE_LIMIT : BYTE_LIMIT,
                            .trial_steps = is_faulty ? 1 : most_steps[RUN_TO_SEARCH],
                            .barriers = facts->options->barriers, .contract = facts->clauses});
    ExecResult result = {EXEC_UNSUPPORTED};
    if (!arguments.error) {
        ExecRequest request = arguments_last_request(arena, &arguments);
        bool runs_whole = !facts->sizes.count && !is_faulty && is_small_pipeline(facts, &arguments);
        request.step_limit = most_steps[runs_whole ? RUN_TO_PROVE_PIPELINE : purpose];
        request.keep_going = may_prove && !is_costly;
        request.track_inputs = true;
        request.expects_no_fault = runs_whole;
        fix_set_scalars(facts, arena, &request);
        if (sizes && suspect && !runs_whole && (is_costly || !may_prove))
            choose_blocks(facts, sizes, &request);
        result = exec_run(arena, &request);
    }
    bool found = take_findings(facts, &result);
    if (result.status == EXEC_FINISHED && !result.steered && !facts->sizes.count &&
        !facts->doubts.count && !facts->mixes_atomics)
        take_proofs(facts, &result);
    bool warned = !found && take_warning(facts, &result);
    if (!found && !warned)
        arena_free(arena);
    return (warned || (!found && result.status == EXEC_FINISHED)) && facts->sizes.count;
}

void settle_by_running(Facts *facts) {
    static const Wide sizes[] = {1, 2, 3, 5, 9, 33};
    if (!is_worth_running(facts) || !has_sized_storage(facts))
        return;
    bool go_on = run_at(facts, facts->stores_meet ? facts->stores_meet : facts->suspect_sizes);
    if (facts->stores_meet && facts->suspect_sizes && facts->sizes.count && !has_error(facts))
        go_on = run_at(facts, facts->suspect_sizes);
    for (size_t i = 0; i < COUNT_OF(sizes) && go_on; i++)
        go_on = run_at(facts, least_sizes(facts, sizes[i]));
}
