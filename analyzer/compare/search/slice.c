// A unit of memory is wanted if it is the cell, or a statement of the slice may read it. Each loop
// keeps the range of the iterations in which some store may write a wanted unit. Once neither
// grows, every store that could reach a read of the slice is in it, in its order.
#include "analyzer/compare/search/slice.h"

#include "ir/make.h"
#include "ir/query.h"
#include "ir/walk.h"

enum { STEPS_A_BOX = 24, WORDS_A_STEP = 8, SHORT_RANGE = 2048, WIDEST_GAP = 32 };

typedef struct {
    Arena *arena;
    KernelPlan *plan;
    int64_t *budget;
    bool has_grown, shows_races;
} Slicer;

// One access of one step, over a box that is halved again and again.
typedef struct {
    Slicer *slicer;
    PlanStep *step;
    const PlanAccess *access;
    LoopOrder order;
} BoxSearch;

static uint64_t mask_of(IrInterval units, int64_t word) {
    uint64_t mask = word == units.low / 64 ? UINT64_MAX << units.low % 64 : UINT64_MAX;
    return word == units.high / 64 ? mask & UINT64_MAX >> (63 - units.high % 64) : mask;
}

// Whether some unit of a range that is not empty is wanted, or else is not.
static bool has_unit(Slicer *slicer, const PlanStorage *storage, IrInterval units, bool wanted) {
    IrInterval inside = {units.low > storage->reach.low ? units.low : storage->reach.low,
                         units.high < storage->reach.high ? units.high : storage->reach.high};
    if (!wanted && (inside.low != units.low || inside.high != units.high))
        return true;
    for (int64_t word = inside.low / 64; inside.low <= inside.high && word <= inside.high / 64;
         word++) {
        *slicer->budget -= word % WORDS_A_STEP == 0;
        if ((wanted ? storage->wanted[word] : ~storage->wanted[word]) & mask_of(inside, word))
            return true;
    }
    return false;
}

static void want(Slicer *slicer, PlanStorage *storage, IrInterval units) {
    for (int64_t word = units.low / 64; word <= units.high / 64; word++)
        storage->wanted[word] |= mask_of(units, word);
    *slicer->budget -= (units.high - units.low) / 64 / WORDS_A_STEP;
    storage->reach = storage->changes++ ? intervals_joined(storage->reach, units) : units;
    slicer->has_grown = true;
}

static void halve(BoxSearch *search, PlanLoop *loop, void (*visit)(BoxSearch *search)) {
    IrInterval range = loop->now;
    for (int upper = 0; upper < 2; upper++) {
        loop->now = half_of(range, upper);
        visit(search);
    }
    loop->now = range;
}

// False if the access touches nothing in the box.
static bool units_in_box(BoxSearch *search, IrInterval *units) {
    Slicer *slicer = search->slicer;
    *slicer->budget -= STEPS_A_BOX;
    *units = plan_units(slicer->plan, search->access);
    return *slicer->budget > 0 && units->low <= units->high &&
           plan_may_run(slicer->plan, search->step);
}

// A range is taken whole if the box has about as many reads. In a large storage, the narrow gaps of
// a short range are not worth the search.
static void want_reads(BoxSearch *search) {
    PlanStorage *storage = search->access->storage;
    IrInterval units;
    if (!units_in_box(search, &units) || !has_unit(search->slicer, storage, units, false))
        return;
    double reads = (double)search->access->width / (double)storage->unit;
    reads *= storage->units > SHORT_RANGE && size_of_range(units) <= SHORT_RANGE ? WIDEST_GAP : 1;
    for (size_t i = 0; i < search->order.count; i++)
        reads *= size_of_range(search->order.items[i]->now);
    PlanLoop *loop = first_divisible(&search->order);
    if (loop && size_of_range(units) > reads)
        halve(search, loop, want_reads);
    else
        want(search->slicer, storage, units);
}

static bool covers(IrInterval range, IrInterval part) {
    return range.low <= part.low && part.high <= range.high;
}

static bool is_box_kept(const PlanStep *step) {
    for (const PlanLoop *loop = step->loop; loop; loop = loop->outer) {
        if (!loop->is_kept || !covers(loop->kept, loop->now))
            return false;
    }
    return step->is_kept;
}

static void keep_loop(Slicer *slicer, PlanLoop *loop, IrInterval range) {
    range = loop->is_pinned ? loop->whole : range;
    slicer->has_grown |= !loop->is_kept || !covers(loop->kept, range);
    loop->kept = loop->is_kept ? intervals_joined(loop->kept, range) : range;
    loop->is_kept = true;
}

static void keep_writes(BoxSearch *search) {
    Slicer *slicer = search->slicer;
    const PlanStorage *storage = search->access->storage;
    IrInterval units;
    if (is_box_kept(search->step) || !units_in_box(search, &units) ||
        !has_unit(slicer, storage, units, true))
        return;
    PlanLoop *divisible = first_divisible(&search->order);
    if (divisible && has_unit(slicer, storage, units, false)) {
        halve(search, divisible, keep_writes);
        return;
    }
    slicer->has_grown |= !search->step->is_kept;
    search->step->is_kept = true;
    for (PlanLoop *loop = search->step->loop; loop; loop = loop->outer)
        keep_loop(slicer, loop, loop->now);
}

// Sets the box to what is kept of `settled` and the loops around it, and to all of those inside.
// Returns a number that grows with the box; 0 if it is empty.
static uint64_t open_box(const PlanStep *step, const PlanLoop *settled) {
    uint64_t state = 1;
    for (PlanLoop *loop = step->loop; loop; loop = loop->outer) {
        bool is_settled = is_within(settled, loop);
        if (is_settled && !loop->is_kept)
            return 0;
        loop->now = is_settled ? loop->kept : loop->whole;
        state += (uint64_t)(loop->now.high - loop->now.low);
    }
    return state;
}

static void search_box(Slicer *slicer, PlanStep *step, PlanAccess *access, uint64_t state,
                       void (*visit)(BoxSearch *search)) {
    if (state == access->handled)
        return;
    access->handled = state;
    visit(&(BoxSearch){slicer, step, access, plan_order(slicer->plan, step, access->address)});
}

static bool is_run(const PlanStep *step) {
    return (step->is_kept || !step->is_plain_store) && (!step->loop || step->loop->is_kept);
}

static void grow_at(Slicer *slicer, PlanStep *step) {
    *slicer->budget -= 1;
    VEC_EACH (write, step->writes) {
        uint64_t state = write->storage->changes ? open_box(step, write->storage->owner) : 0;
        if (state)
            search_box(slicer, step, write, state + write->storage->changes, keep_writes);
    }
    uint64_t state = is_run(step) ? open_box(step, step->loop) : 0;
    for (size_t i = 0; state && i < step->reads.count; i++)
        search_box(slicer, step, &step->reads.items[i], state, want_reads);
}

// Threads share all but local memory. Shared memory is not cleared within a block.
static bool may_own(const PlanLoop *loop, const PlanStorage *storage) {
    IrScope scope = ir_scope(storage->allocation->alloc.buffer);
    for (const PlanLoop *at = loop; at != storage->home; at = at->outer) {
        IrThread thread = ir_loop_thread(at->node);
        if (scope == IR_SCOPE_GLOBAL ? thread != IR_NO_THREAD
                                     : scope != IR_SCOPE_LOCAL && thread > IR_BLOCK_Z)
            return false;
    }
    return true;
}

static PlanLoop *owner_of(const PlanStorage *storage, size_t caution) {
    PlanLoop *loop = storage->shelter;
    if (!storage->allocation || !is_within(loop, storage->home))
        return storage->home;
    while (loop != storage->home && !may_own(loop, storage))
        loop = loop->outer;
    for (; loop != storage->home && caution; caution--)
        loop = loop->outer;
    return loop;
}

static void reset(Slicer *slicer, size_t caution) {
    KernelPlan *plan = slicer->plan;
    VEC_EACH (loop, plan->loops)
        (*loop)->is_kept = false;
    VEC_EACH (at, plan->storages) {
        PlanStorage *storage = *at;
        storage->owner = owner_of(storage, caution);
        storage->wanted = ARENA_ARRAY(slicer->arena, uint64_t, (size_t)storage->units / 64 + 1);
        storage->reach = (IrInterval){0, -1};
        storage->changes = 0;
        *slicer->budget -= storage->units / 64 / WORDS_A_STEP;
    }
    VEC_EACH (step, plan->steps) {
        (*step)->is_kept = false;
        VEC_EACH (read, (*step)->reads)
            read->handled = 0;
        VEC_EACH (write, (*step)->writes)
            write->handled = 0;
    }
}

static void grow(Slicer *slicer) {
    KernelPlan *plan = slicer->plan;
    while (slicer->has_grown && *slicer->budget > 0) {
        slicer->has_grown = false;
        VEC_EACH (loop, plan->loops) {
            if ((*loop)->is_pinned && (!(*loop)->outer || (*loop)->outer->is_kept))
                keep_loop(slicer, *loop, (*loop)->whole);
        }
        for (size_t i = plan->steps.count; i--;)
            grow_at(slicer, plan->steps.items[i]);
    }
}

static IrRef cut(IrRef node, void *context);

// The iterations are those of the loop that lie in the kept range.
static void narrow(Arena *arena, const PlanLoop *loop, IrNode *node) {
    IrType type = node->loop.var->type;
    IrRef min = ir_cast(arena, IR_INT64, node->loop.min);
    IrRef end = ir_binary(arena, IR_OP_ADD, min, ir_cast(arena, IR_INT64, node->loop.extent));
    min = ir_binary(arena, IR_OP_MAX, min, ir_int(arena, IR_INT64, loop->kept.low));
    end = ir_binary(arena, IR_OP_MIN, end, ir_int(arena, IR_INT64, loop->kept.high + 1));
    IrRef extent = ir_binary(arena, IR_OP_MAX, ir_binary(arena, IR_OP_SUB, end, min),
                             ir_int(arena, IR_INT64, 0));
    node->loop.min = ir_cast(arena, type, min);
    node->loop.extent = ir_cast(arena, type, extent);
}

// Loops that may run in any order run in theirs, which spares the records that races need.
static IrRef cut_loop(Slicer *slicer, const PlanLoop *loop) {
    Arena *arena = slicer->arena;
    IrNode node = *loop->node;
    IrVec body = {0};
    VEC_EACH (storage, slicer->plan->storages) {
        if ((*storage)->owner == loop && (*storage)->home != loop)
            VEC_PUSH(arena, body, (*storage)->allocation);
    }
    node.loop.body = cut(node.loop.body, slicer);
    VEC_PUSH(arena, body, node.loop.body);
    if (body.count > 1)
        node.loop.body = IR_MAKE(arena, .kind = IR_SEQ, .items = ir_list_of(body));
    if (!slicer->shows_races &&
        (node.loop.kind == IR_LOOP_PARALLEL || node.loop.kind == IR_LOOP_VECTORIZED))
        node.loop.kind = IR_LOOP_SERIAL;
    if (!covers(loop->kept, loop->whole))
        narrow(arena, loop, &node);
    return ir_make(arena, &node);
}

static IrRef cut(IrRef node, void *context) {
    Slicer *slicer = context;
    const void *place = map_get(&slicer->plan->places, node);
    if (!ir_is_stmt(node))
        return node;
    if (!place)
        return ir_map_children(slicer->arena, node, cut, slicer);
    if (node->kind == IR_FOR ? !((const PlanLoop *)place)->is_kept : !is_run(place))
        return IR_MAKE(slicer->arena, .kind = IR_SEQ);
    return node->kind == IR_FOR ? cut_loop(slicer, place) : node;
}

static double kept_steps(const KernelPlan *plan) {
    double total = 0;
    VEC_EACH (step, plan->steps) {
        double count = is_run(*step);
        for (const PlanLoop *loop = (*step)->loop; loop; loop = loop->outer)
            count *= size_of_range(loop->kept);
        total += count;
    }
    return total;
}

KernelSlice slice_kernel(Arena *arena, KernelPlan *plan, size_t parameter, size_t position,
                         size_t caution, int64_t *budget) {
    Slicer slicer = {arena, plan, budget, .shows_races = caution == SLICE_TRUSTS_NOTHING};
    reset(&slicer, caution);
    want(&slicer, plan->parameters[parameter], (IrInterval){(int64_t)position, (int64_t)position});
    grow(&slicer);
    if (*budget <= 0)
        return (KernelSlice){0};
    KernelSlice slice = {.steps = kept_steps(plan)};
    IrVec functions = {0};
    VEC_EACH (function, plan->functions) {
        VEC_PUSH(arena, functions, ir_map_children(arena, *function, cut, &slicer));
        slice.function = functions.items[0];
    }
    slice.module = IR_MAKE(arena, .kind = IR_MODULE, .module = {ir_list_of(functions)});
    return slice;
}

const uint64_t *slice_reads(const KernelPlan *plan, size_t parameter) {
    return plan->parameters[parameter]->wanted;
}
