// Follows one unwritten value to a parameter without running anything, which suits a kernel of any
// size. It gives up wherever an input, a choice or another write might stop the value.
#include "analyzer/check/decide.h"
#include "analyzer/check/facts/symbols.h"
#include "analyzer/check/init/init.h"
#include "ir/gpu_scalar.h"
#include "ir/query.h"

enum { MOST_STAGES = 4, MOST_LOOKED_AT = 256 };

// One execution of a store to a parameter.
typedef struct {
    const Access *store; // NULL if none was found
    Model *model;
} Sink;

static bool is_certain(const Access *access) {
    return !access->vague && !access->atomic && !access->collective &&
           !((access->address->origins | access->place->path->origins |
              access->place->soft->origins) &
             UNCERTAIN);
}

// An instruction that is not modelled needs no pointer to reach shared or tensor memory.
static bool may_be_reached_by_bits(const Facts *facts, const Storage *storage) {
    VEC_EACH (doubt, facts->doubts) {
        if (storage->scope == IR_SCOPE_SHARED && doubt->acts & ACT_ACCESS && doubt->site.node &&
            ir_is_call(doubt->site.node, IR_OP_UNMODELLED))
            return true;
    }
    return false;
}

static bool is_fully_known(const Facts *facts, const Access *sample) {
    const Storage *storage = sample->storage;
    size_t writes = 0;
    VEC_EACH (index, storage->accesses) {
        const Access *access = &facts->accesses.items[*index];
        writes += access->writes;
        if (access->writes && (!is_certain(access) || access->width != sample->width))
            return false;
    }
    return writes <= MOST_EXCLUDED_WRITES && storage->bits && !storage->escaped && !storage->racy &&
           !may_be_reached_by_bits(facts, storage) && storage->scope <= IR_SCOPE_LOCAL &&
           storage->scope != IR_SCOPE_WARP;
}

// The search for an unwritten cell looks at one iteration of a parallel loop, and at one block.
// That misses writes where the others come first: in an earlier round of a loop around, or an
// earlier lane. `model`, which is optional, may say that a round is the first.
static bool others_may_come_first(const Access *write, const Access *read, Model *model) {
    const Kernel *kernel = write->place->kernel == read->place->kernel ? read->place->kernel : NULL;
    bool concurrent = false;
    for (const Loop *loop = loop_common(write->place->loop, read->place->loop);
         loop && !loop_encloses(loop, read->storage->loop); loop = loop->parent) {
        concurrent |= kernel && loop->kernel != kernel;
        bool is_first = model && !model_value(model, loop->counter.value);
        if (loop_is_serial(loop) ? concurrent && !is_first
                                 : loop->node->loop.kind != IR_LOOP_PARALLEL)
            return true;
        concurrent |= !loop_is_serial(loop);
    }
    return false;
}

static bool has_no_unseen_writer(const Facts *facts, const Access *read, Model *model) {
    VEC_EACH (index, read->storage->accesses) {
        const Access *access = &facts->accesses.items[*index];
        if (access->writes && others_may_come_first(access, read, model))
            return false;
    }
    return true;
}

static bool carries_value(Arena *arena, Map *seen, Term value, Term loaded) {
    if (value == loaded)
        return true;
    bool operation = value->kind == TERM_APPLY ? symbol_of(value).kind != SYMBOL_LOAD &&
                                                     symbol_of(value).kind != SYMBOL_UNKNOWN &&
                                                     symbol_of(value).kind != SYMBOL_SHUFFLE
                                               : value->kind < TERM_ALL;
    operation &= value->kind != TERM_APPLY || symbol_of(value).kind != SYMBOL_GPU ||
                 !ir_gpu_packs(ir_gpu_form(symbol_of(value).detail));
    size_t operands = !operation ? 0 : value->kind == TERM_CHOICE ? 1 : value->count;
    for (size_t i = 0; i < operands; i++) {
        if (map_add(arena, seen, value->args[i]) &&
            carries_value(arena, seen, value->args[i], loaded))
            return true;
    }
    return false;
}

// Whether the store's value is computed from the read's, whatever any condition says.
static bool stores_from(Facts *facts, const Access *write, const Access *read) {
    return write->writes && write->value && read->value && write->lane == read->lane &&
           read->value->kind == TERM_APPLY &&
           carries_value(facts->arena, &(Map){0}, write->value, read->value);
}

static bool accumulates(Facts *facts, const Access *write) {
    for (size_t i = (size_t)(write - facts->accesses.items);
         i-- > 0 && facts->accesses.items[i].statement == write->statement;) {
        const Access *read = &facts->accesses.items[i];
        if (!read->writes && read->storage == write->storage && read->address == write->address &&
            stores_from(facts, write, read))
            return true;
    }
    return false;
}

// That the variables have the model's values: the sizes, and those that the two accesses share.
static Term as_in(Facts *facts, Model *model, const Access *write, const Access *other, bool all) {
    Terms *terms = facts->terms;
    TermSet set = {0};
    term_gather(facts->arena, &set, facts_at(facts, other->place));
    term_gather(facts->arena, &set, other->address);
    if (all)
        term_gather(facts->arena, &set, other->value);
    Term same = terms->one;
    VEC_EACH (at, set.list) {
        Term var = *at;
        if (var->kind == TERM_VAR &&
            (var->own_origin == ORIGIN_SIZE ||
             (var->own_origin == ORIGIN_LOOP && (all || is_common(facts, write, other, var)))))
            same = term_and(terms, same,
                            term_eq(terms, var, term_constant(terms, model_value(model, var))));
    }
    return same;
}

static Term hits_cell(Facts *facts, Model *model, const Access *write, const Access *other) {
    Terms *terms = facts->terms;
    Term cell = term_constant(terms, model_value(model, write->address));
    return term_and(terms, facts_at(facts, other->place), term_eq(terms, other->address, cell));
}

// Each block has its own copy of what its kernel allocates.
static Term in_same_block(Facts *facts, Model *model, const Access *write) {
    Terms *terms = facts->terms;
    const Kernel *kernel = write->storage->scope == IR_SCOPE_GLOBAL ? NULL : write->storage->kernel;
    Term same = terms->one;
    for (IrThread axis = IR_BLOCK_X; kernel && axis <= IR_BLOCK_Z; axis++) {
        Term index = kernel->indices[axis].value;
        same = term_and(terms, same,
                        term_eq(terms, index, term_constant(terms, model_value(model, index))));
    }
    return same;
}

// No later write puts a clean value in the cell.
static bool stays_unwritten(Facts *facts, Model *model, const Access *write) {
    Terms *terms = facts->terms;
    VEC_EACH (index, write->storage->accesses) {
        const Access *other = &facts->accesses.items[*index];
        const Loop *common = loop_common(other->place->loop, write->place->loop);
        bool earlier = other < write && loop_encloses(common, write->storage->loop);
        if (!other->writes || earlier || accumulates(facts, other))
            continue;
        Term hits = hits_cell(facts, model, write, other);
        // A loop that moves neither its address nor its value repeats the unwritten store.
        if (other == write)
            hits = term_and(terms, hits, term_not(terms, as_in(facts, model, write, write, true)));
        hits = term_and(terms, hits, in_same_block(facts, model, write));
        hits = model_pin(terms, hits, model, ORIGIN_SIZE);
        if (prover_solve(facts->prover, &(Query){hits}).kind != SOLUTION_NONE)
            return false;
    }
    return true;
}

// The later model, with the earlier one's values for what it leaves open.
static Model *carried_over(Facts *facts, Model *earlier, const Model *later) {
    Model *model = model_new(facts->arena);
    VEC_EACH (term, facts->terms->all) {
        const Wide *value = map_get(&later->assigned, *term);
        value = value ? value : map_get(&earlier->assigned, *term);
        if (value && (*term)->kind == TERM_VAR)
            model_assign(model, *term, *value);
    }
    return model;
}

static Sink sink_of(Facts *facts, const Access *read, Model *model, int stage);

static Sink sink_through(Facts *facts, const Access *write, Model *model, int stage) {
    if (stage == MOST_STAGES || !is_fully_known(facts, write) ||
        !stays_unwritten(facts, model, write))
        return (Sink){0};
    size_t tried = 0;
    VEC_EACH (index, write->storage->accesses) {
        const Access *read = &facts->accesses.items[*index];
        if (read < write || read->writes || !is_certain(read) || read->width != write->width ||
            !write_can_reach(write, read) || tried++ >= MOST_STAGES)
            continue;
        Term hits = term_and(facts->terms, hits_cell(facts, model, write, read),
                             as_in(facts, model, write, read, false));
        Solution next = prover_solve(facts->prover, &(Query){hits});
        Sink sink = next.kind == SOLUTION_FOUND
                        ? sink_of(facts, read, carried_over(facts, model, next.model), stage + 1)
                        : (Sink){0};
        if (sink.store)
            return sink;
    }
    return (Sink){0};
}

static bool runs_in(Model *model, const Access *access) {
    Wide address = model_value(model, access->address);
    return is_certain(access) && model_value(model, access->place->path) &&
           model_value(model, access->place->soft) && address >= 0 &&
           (!access->storage->bits || address < model_value(model, access->storage->bits));
}

// The store that puts the value of this execution of the read in a parameter, or NULL.
static Sink sink_of(Facts *facts, const Access *read, Model *model, int stage) {
    const Access *end = facts->accesses.items + facts->accesses.count;
    for (const Access *write = read + 1;
         runs_in(model, read) && write < end && write - read < MOST_LOOKED_AT; write++) {
        if (!stores_from(facts, write, read) || !runs_in(model, write) || write->storage->escaped)
            continue;
        Sink sink = write->storage->allocation ? sink_through(facts, write, model, stage)
                                               : (Sink){write, model};
        if (sink.store)
            return sink;
    }
    return (Sink){0};
}

static void report(Facts *facts, const Access *read, Model *model, Sink sink) {
    Arena *arena = facts->results;
    Wide cell = model_value(model, access_cell(facts->terms, read));
    Finding finding = {
        RULE_UNINITIALIZED_READ,
        arena_format(arena,
                     "%s reads element %s of %s, which nothing wrote, and the value reaches %s",
                     access_text(arena, read), wide_text(cell).text, ir_name(read->buffer),
                     access_text(arena, sink.store)),
        read->site,
        witness_values(facts, model, &(Instance){read->place, read->lane},
                       unwritten_turns_on(facts, read), true),
        sink.store->site,
        witness_values(facts, sink.model, &(Instance){sink.store->place, sink.store->lane},
                       sink.store->address, false),
        .buffer = read->buffer,
        .cell = (int64_t)cell};
    finding_note_allocation(arena, &finding, read->storage->allocation);
    verdicts_refute(facts_verdicts(facts, read->place->function), STEP_ISL, &finding);
}

static bool may_hang_before(Facts *facts, const Access *read) {
    const Kernel *kernel = read->place->kernel;
    return kernel && kernel->is_asynchronous &&
           find_standstill(order_of(facts, kernel)).answer.kind != ANSWER_SAFE;
}

bool refute_unwritten(Facts *facts, const Access *read) {
    if (!read->view || !is_certain(read) || is_handed_over(facts, read) ||
        may_hang_before(facts, read) || !is_fully_known(facts, read) ||
        (!read->place->team && !has_no_unseen_writer(facts, read, NULL)) ||
        facts_at(facts, read->place)->origins & ORIGIN_OPAQUE)
        return false;
    Solution found = find_unwritten(facts, read);
    if (found.kind != SOLUTION_FOUND || !sizes_are_legal(facts, found.model) ||
        !has_no_unseen_writer(facts, read, found.model) ||
        !replay_agrees(facts, found.model, &(Instance){read->place}, NULL))
        return false;
    Sink sink = sink_of(facts, read, found.model, 0);
    if (sink.store)
        report(facts, read, found.model, sink);
    return sink.store != NULL;
}
