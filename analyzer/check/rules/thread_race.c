#include "analyzer/check/races/races.h"
#include "analyzer/check/rule.h"
#include "ir/prepare.h"
#include "ir/walk.h"

const RulePage thread_race_page = {
    .name = "thread-race",
    .severity = SEVERITY_ERROR,
    .summary = "two GPU threads touch one cell with no barrier between",
    .meaning =
        "Two threads access the same cell, at least one writes it, and no barrier orders them. "
        "Threads of different blocks are never ordered. Until a kernel is split off its host, "
        "barriers are TVM's to insert and their absence is no fault; --barriers overrides that.",
    .stakes = "The result depends on how the warps are scheduled. It is often right on a lightly "
              "loaded GPU, and wrong in production.",
    .remedy = "Put T.tvm_storage_sync(\"shared\") between the write and the read. In a loop, a "
              "second one must separate the read from the next iteration's write. Between blocks, "
              "use atomics or two kernels.",
    .is_race = true,
};

static Conflict worse(Conflict a, Conflict b) {
    if (a.answer.kind == ANSWER_SAFE && b.answer.kind == ANSWER_SAFE)
        return a.answer.step > b.answer.step ? a : b;
    return b.answer.kind == ANSWER_SAFE ||
                   (a.answer.kind != ANSWER_SAFE && a.answer.kind <= b.answer.kind)
               ? a
               : b;
}

static Conflict unsure(Conflict conflict, const char *reason) {
    if (conflict.answer.kind != ANSWER_SAFE)
        conflict.answer = (Answer){ANSWER_UNKNOWN, .reason = reason, .beyond_running = true};
    return conflict;
}

// Each virtual thread has its own copy of what is allocated inside it.
static Rivals *sharers_of(Rivals *threads, const Storage *storage) {
    for (const Loop *loop = storage->loop; loop && loop->kernel == threads->kernel;
         loop = loop->parent) {
        if (loop_is_virtual(loop))
            threads = rivals_agreeing(threads, loop->counter.digits);
    }
    return threads;
}

static bool has_barriers(const Facts *facts, const Kernel *kernel) {
    VEC_EACH (barrier, facts->barriers) {
        if (barrier->place->kernel == kernel)
            return true;
    }
    return false;
}

// A barrier fences global memory on CUDA, and only shared memory on other back ends.
static Conflict in_global_memory(Rivals *threads, const Storage *storage) {
    const Kernel *kernel = threads->kernel;
    IrTarget target = ir_target(kernel->function);
    if (ir_target_is_nvidia(target) || !has_barriers(threads->facts, kernel))
        return find_conflict(threads, storage);
    Rivals *unfenced = rivals_agreeing(threads, (TermVec){0});
    unfenced->unfenced = true;
    Conflict regardless = find_conflict(unfenced, storage);
    if (regardless.answer.kind == ANSWER_SAFE)
        return regardless;
    Conflict fenced = find_conflict(threads, storage);
    if (fenced.answer.kind == ANSWER_SAFE && target != IR_TARGET_NONE)
        return unsure(regardless, "this target's barriers may not order global memory");
    if (fenced.answer.kind == ANSWER_SAFE)
        facts_assume(threads->facts, regardless.first->place,
                     "barriers order global memory too, as on CUDA");
    return fenced;
}

// Nothing in a function says which pipeline will build it, and the one for TIRx inserts none.
static void list_inserted_barriers(const Rivals *unsynced, const Storage *storage) {
    if (!may_be_built_as_tirx(unsynced->kernel->function) ||
        unsynced->facts->options->barriers == BARRIERS_IMPLICIT)
        return;
    Rivals *bare = rivals_agreeing(unsynced, (TermVec){0});
    bare->none_inserted = true;
    Conflict conflict = find_conflict(bare, storage);
    if (conflict.answer.kind != ANSWER_SAFE)
        facts_assume(bare->facts, conflict.first->place,
                     "TVM inserts barriers, which its tirx pipeline does not");
}

static Conflict in_block(Rivals *threads, const Storage *storage) {
    if (storage->scope == IR_SCOPE_GLOBAL)
        return in_global_memory(threads, storage);
    threads = sharers_of(threads, storage);
    Conflict conflict = find_conflict(threads, storage);
    if (conflict.answer.kind == ANSWER_CERTAIN || storage->scope != IR_SCOPE_SHARED ||
        threads->kernel->explicit_barriers)
        return conflict;
    Rivals *unsynced = rivals_agreeing(threads, (TermVec){0});
    unsynced->unsynced = true;
    Conflict unparted =
        unsure(find_conflict(unsynced, storage),
               "it may need a barrier in a place where TVM is not sure to insert one");
    if (unparted.answer.kind == ANSWER_SAFE)
        list_inserted_barriers(unsynced, storage);
    return conflict.answer.kind == ANSWER_UNKNOWN && unparted.answer.kind == ANSWER_UNKNOWN
               ? unparted
               : worse(conflict, unparted);
}

static Conflict in_kernel(Rivals *threads, const Storage *storage) {
    Rivals *blocks = rivals_new(threads->facts, RIVALS_BLOCKS, NULL, threads->kernel);
    Conflict conflict = in_block(threads, storage);
    if (conflict.answer.kind == ANSWER_CERTAIN || !rivals_share(blocks, storage))
        return conflict;
    Conflict between = find_conflict(blocks, storage);
    if (storage->allocation && ir_was_moved_out_of_grid(storage->allocation))
        between = unsure(between,
                         "each block allocates this global buffer, and TVM may give them all one");
    return worse(conflict, between);
}

// TVM interleaves virtual threads statement by statement, and runs what does not mention them once.
static Conflict between_virtual_threads(Rivals *rivals, const Storage *storage) {
    return unsure(find_conflict(rivals_with_threads(rivals, storage), storage),
                  "virtual threads share a cell, and how TVM interleaves them is not modelled");
}

static bool is_inside(const Loop *loop, const Storage *storage) {
    return storage->allocation && storage->loop && loop_encloses(loop, storage->loop);
}

static bool is_copied(Facts *facts, const Loop *loop, const Storage *storage, int depth);

// Whether the term depends on the virtual thread's number, once the guards have simplified it.
static bool keeps_number(Facts *facts, const Loop *loop, const Access *access, Term term) {
    VEC_EACH (digit, loop->counter.digits) {
        if (!term_mentions(facts->terms, term, *digit))
            continue;
        Term known = facts_at(facts, access->place);
        Interval numbers = ranges_bounds(facts->prover, known, *digit);
        Interval values = ranges_bounds(facts->prover, known, term);
        if (numbers.lo < numbers.hi && values.lo < values.hi)
            return !ranges_prove(facts->prover, known, facts->terms->zero);
    }
    return false;
}

// An index into what the loop allocates says nothing, since TVM first shrinks that to the cells of
// one virtual thread. Nor does a value that is read there, which may differ by a guard alone.
static bool stores_number(Facts *facts, const Loop *loop, const Access *write, int depth) {
    bool reads_inside = false;
    for (size_t i = (size_t)(write - facts->accesses.items); i-- > 0;) {
        const Access *read = &facts->accesses.items[i];
        if (read->statement != write->statement)
            break;
        reads_inside |= is_inside(loop, read->storage);
        if (is_inside(loop, read->storage) ? depth && read->storage != write->storage &&
                                                 is_copied(facts, loop, read->storage, depth - 1)
                                           : keeps_number(facts, loop, read, read->address))
            return true;
    }
    return !reads_inside && write->value && keeps_number(facts, loop, write, write->value);
}

// TVM copies an allocation for each virtual thread only if that thread's number flows into it as
// data.
static bool is_copied(Facts *facts, const Loop *loop, const Storage *storage, int depth) {
    VEC_EACH (index, storage->accesses) {
        const Access *write = &facts->accesses.items[*index];
        if (write->writes && stores_number(facts, loop, write, depth))
            return true;
    }
    return false;
}

// It may count, and a guard that only mentions the virtual thread makes TVM repeat it on one copy.
static bool updates_variable(const Facts *facts, const Loop *loop, const Access *write) {
    bool reads_inside = false;
    for (size_t i = (size_t)(write - facts->accesses.items);
         i-- > 0 && facts->accesses.items[i].statement == write->statement;) {
        const Access *read = &facts->accesses.items[i];
        if (read->storage->scope == IR_SCOPE_SHARED)
            return false;
        reads_inside |= is_inside(loop, read->storage);
    }
    return reads_inside && loop->counter.extent != facts->terms->one && write->buffer &&
           is_integral(write->buffer->type);
}

// A store that differs between them by its guard alone, or that a binding makes TVM repeat for
// each; an access that TVM does not move to the thread's copy; or a store by a call, which it may
// not see. NULL if there is none.
static const Access *access_to_wrong_copy(Facts *facts, const Loop *loop, const Storage *storage) {
    enum { DEEPEST_COPY = 2 };
    bool copied = is_copied(facts, loop, storage, DEEPEST_COPY);
    bool repeats = !copied && ir_contains_kind(facts->arena, loop->node, IR_BIND);
    VEC_EACH (index, storage->accesses) {
        const Access *access = &facts->accesses.items[*index];
        const View *view = view_root(access->view);
        if (view && storage->view && view->buffer != storage->view->buffer)
            return access;
        if (access->atomic || (access->vague && access->site.statement->kind != IR_EVALUATE))
            return access;
        Term guards = term_without(facts->terms, access->place->path, loop->entered);
        if (access->writes && !copied &&
            (repeats || counter_feeds(facts->terms, &loop->counter, guards) ||
             updates_variable(facts, loop, access)))
            return access;
    }
    return NULL;
}

// TVM lifts a virtual thread to the top of its kernel. So it copies what the kernel allocates
// outside the loop too, and repeats all that follows a binding or touches what the loop writes.
// NULL if none of that shows.
static const Access *access_beyond_loop(Facts *facts, const Loop *loop) {
    const Kernel *kernel = loop->kernel;
    bool binds = kernel && ir_contains_kind(facts->arena, loop->node, IR_BIND);
    Map written = {0};
    for (size_t i = loop->first; kernel && i < loop->end; i++) {
        const Access *access = &facts->accesses.items[i];
        if (access->writes)
            map_add(facts->arena, &written, access->storage);
    }
    for (size_t i = kernel ? kernel->first : 0; kernel && i < kernel->end; i++) {
        const Access *access = &facts->accesses.items[i];
        bool is_outside = i < loop->first || i >= loop->end;
        if (access->writes ? binds && i >= loop->end
                           : is_outside && map_get(&written, access->storage))
            return access;
    }
    return NULL;
}

// TVM does not see that an all-reduce writes its result. NULL if the loop has none.
static const Access *total_in(const Facts *facts, const Loop *loop) {
    for (size_t i = loop->first; i < loop->end; i++) {
        const Access *access = &facts->accesses.items[i];
        const Block *block = access->place->block;
        if (access->writes && (access->storage->holds_total || (block && block->across_threads)))
            return access;
    }
    return NULL;
}

static void doubt_access(Facts *facts, const Access *access, const char *reason) {
    if (access)
        leave_unanswered(facts, access->place, RULE_THREAD_RACE, access->site,
                         (Answer){.reason = reason, .beyond_running = true});
}

static void check_virtual_thread(Facts *facts, const Loop *loop) {
    races_check(rivals_new(facts, RIVALS_ITERATIONS, loop, NULL), RULE_THREAD_RACE,
                between_virtual_threads);
    VEC_EACH (storage, facts->storages) {
        if (is_inside(loop, *storage))
            doubt_access(facts, access_to_wrong_copy(facts, loop, *storage),
                         "TVM may give the virtual threads one copy of this buffer");
    }
    doubt_access(facts, total_in(facts, loop),
                 "TVM may give the virtual threads one copy of this total");
    doubt_access(
        facts, access_beyond_loop(facts, loop),
        "TVM extends a virtual thread over its whole kernel, and may repeat this for each");
}

static void check(Facts *facts) {
    VEC_EACH (kernel, facts->kernels)
        races_check(rivals_new(facts, RIVALS_THREADS, NULL, *kernel), RULE_THREAD_RACE, in_kernel);
    races_leave_peers_open(facts, RULE_THREAD_RACE);
    VEC_EACH (loop, facts->loops) {
        if (loop_is_virtual(*loop))
            check_virtual_thread(facts, *loop);
    }
}

const RuleCheck thread_race_check = {
    .prove = check,
    .stage = STAGE_ORDER,
    .judges = ACT_ACCESS,
    .within = WITHIN_THREADS,
    .run_checks_it = true,
};
