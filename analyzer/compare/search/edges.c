// Picks one iteration of a statement, and follows what it stores to a parameter. These are guesses:
// a slice decides.
#include "analyzer/compare/search/edges.h"

#include "analyzer/exec/arguments/random.h"

enum { BOXES_A_QUESTION = 512, MOST_HOPS = 16, BOXES_A_LIST = 1 << 18 };

typedef struct {
    KernelPlan *plan;
    IterationChoice choice;
    uint64_t random;
    int fuel, total_fuel;
    RigCells cells;
} CellHunt;

// Narrows the box until the loops in `order` stand still, the step may run and the gauge, which is
// optional, may lie in `target`. If that fails, the box is as it was.
static bool narrow_box(CellHunt *hunt, const PlanStep *step, const LoopOrder *order, Gauge *gauge,
                       IrInterval target) {
    IrInterval value = gauge ? plan_value(hunt->plan, gauge) : target;
    hunt->total_fuel--;
    if (--hunt->fuel < 0 || value.high < target.low || value.low > target.high ||
        !plan_may_run(hunt->plan, step))
        return false;
    PlanLoop *loop = first_divisible(order);
    if (!loop)
        return true;
    IrInterval range = loop->now;
    bool upper = hunt->choice == ITERATION_RANDOM ? next_random(&hunt->random) % 2
                                                  : hunt->choice == ITERATION_LAST;
    for (int turn = 0; turn < 2; turn++, upper = !upper) {
        loop->now = half_of(range, upper);
        if (narrow_box(hunt, step, order, gauge, target))
            return true;
    }
    loop->now = range;
    return false;
}

static bool aim(CellHunt *hunt, const PlanStep *step, Gauge *gauge, IrInterval target) {
    LoopOrder order = plan_order(hunt->plan, step, gauge);
    hunt->fuel = BOXES_A_QUESTION;
    return narrow_box(hunt, step, &order, gauge, target);
}

static bool pick_iteration(CellHunt *hunt, const PlanStep *step) {
    LoopOrder order = {.count = step->loop ? step->loop->depth + 1 : 0};
    for (PlanLoop *loop = step->loop; loop; loop = loop->outer)
        order.items[loop->depth] = loop;
    hunt->fuel = BOXES_A_QUESTION;
    return narrow_box(hunt, step, &order, NULL, (IrInterval){0});
}

// Opens the loops around a step, but for `settled` and those around it.
static void open_loops(const PlanStep *step, const PlanLoop *settled) {
    for (PlanLoop *loop = step->loop; loop && !is_within(settled, loop); loop = loop->outer)
        loop->now = loop->whole;
}

static bool writes_elsewhere(const PlanStep *step, const PlanStorage *storage) {
    return !step->writes.count || step->writes.items[0].storage != storage;
}

// The number of a later step that reads the units, with its box narrowed to that; else 0.
static size_t find_reader(CellHunt *hunt, size_t writer, const PlanStorage *storage, int64_t bit) {
    for (size_t i = writer + 1; i < hunt->plan->steps.count && hunt->total_fuel > 0; i++) {
        const PlanStep *step = hunt->plan->steps.items[i];
        VEC_EACH (read, step->reads) {
            if (read->storage != storage || !writes_elsewhere(step, storage))
                continue;
            open_loops(step, storage->shelter);
            if (aim(hunt, step, read->address, (IrInterval){bit - read->width + 1, bit}))
                return i;
        }
    }
    return 0;
}

// The number of the first store from a step on, within its loop, that can run in the box; or the
// count of steps. The box is then one iteration of that store.
static size_t find_writer(CellHunt *hunt, size_t from) {
    const KernelPlan *plan = hunt->plan;
    const PlanLoop *loop = plan->steps.items[from]->loop;
    for (size_t i = from; i < plan->steps.count && is_within(plan->steps.items[i]->loop, loop);
         i++) {
        const PlanStep *step = plan->steps.items[i];
        open_loops(step, loop);
        if (step->writes.count && pick_iteration(hunt, step))
            return i;
    }
    return plan->steps.count;
}

void cells_add(Arena *arena, RigCells *cells, RigCell cell) {
    VEC_EACH (known, *cells) {
        if (known->parameter == cell.parameter && known->position == cell.position)
            return;
    }
    VEC_PUSH(arena, *cells, cell);
}

static void follow(CellHunt *hunt, size_t at) {
    KernelPlan *plan = hunt->plan;
    for (int hop = 0; hop < MOST_HOPS && (at = find_writer(hunt, at)) < plan->steps.count; hop++) {
        const PlanAccess *write = &plan->steps.items[at]->writes.items[0];
        const PlanStorage *storage = write->storage;
        IrInterval units = plan_units(plan, write);
        int64_t unit = hunt->choice == ITERATION_FIRST ? units.low : units.high;
        if (units.low <= units.high && storage->parameter != SIZE_MAX)
            cells_add(plan->arena, &hunt->cells, (RigCell){storage->parameter, (size_t)unit});
        if (storage->parameter != SIZE_MAX ||
            !(at = find_reader(hunt, at, storage, unit * storage->unit)))
            return;
    }
}

// The equations around an edge hold too, as far as they can.
static void follow_edge(CellHunt *hunt, size_t at, const PlanEdge *edge, int64_t distance) {
    const PlanStep *step = hunt->plan->steps.items[at];
    open_loops(step, NULL);
    if (!aim(hunt, step, edge->difference, (IrInterval){distance, distance}))
        return;
    for (const PlanStep *around = step; around; around = around->header) {
        VEC_EACH (other, around->edges) {
            if (other->is_equation)
                aim(hunt, step, other->difference, (IrInterval){0});
        }
    }
    follow(hunt, at);
}

// Whether it holds anywhere but at the start of its loops, where a sum is cleared.
static bool is_rare(CellHunt *hunt, const PlanStep *step, const PlanEdge *edge) {
    for (PlanLoop *loop = step->loop; loop; loop = loop->outer)
        loop->now = (IrInterval){loop->whole.low, loop->whole.low};
    return edge->is_equation && plan_value(hunt->plan, edge->difference).low != 0;
}

RigCells cells_at_edges(KernelPlan *plan, size_t most, uint64_t seed) {
    // The first round is for rare equations, and the second for all else.
    static const int64_t distances[] = {0, 0, -1, 1};
    CellHunt hunt = {plan, ITERATION_RANDOM, seed, .total_fuel = BOXES_A_LIST};
    for (size_t round = 0; round < COUNT_OF(distances); round++) {
        for (size_t i = 0; i < plan->steps.count; i++) {
            const PlanStep *step = plan->steps.items[i];
            VEC_EACH (edge, step->edges) {
                if (hunt.cells.count >= most || hunt.total_fuel <= 0)
                    return hunt.cells;
                if (is_rare(&hunt, step, edge) == !round &&
                    !(edge->is_equation && distances[round]))
                    follow_edge(&hunt, i, edge, distances[round]);
            }
        }
    }
    return hunt.cells;
}

RigCells cells_of_stores(KernelPlan *plan, IterationChoice choice, size_t most, uint64_t seed) {
    CellHunt hunt = {plan, choice, seed, .total_fuel = BOXES_A_LIST};
    for (size_t i = plan->steps.count; i-- && hunt.cells.count < most && hunt.total_fuel > 0;) {
        open_loops(plan->steps.items[i], NULL);
        if (plan->steps.items[i]->writes.count)
            follow(&hunt, i);
    }
    return hunt.cells;
}
