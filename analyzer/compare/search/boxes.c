// What a step does over a range of each loop around it.
#include "analyzer/compare/search/plan.h"
#include "ir/scalar_inline.h"

IrInterval plan_value(KernelPlan *plan, Gauge *gauge) {
    return gauge_value(gauge, ++plan->moment);
}

bool plan_may_run(KernelPlan *plan, const PlanStep *step) {
    plan->moment++;
    for (const PlanGuard *guard = step->guard; guard; guard = guard->outer) {
        IrInterval truth = gauge_value(guard->holds, plan->moment);
        if (!truth.low && !truth.high)
            return false;
    }
    return true;
}

IrInterval plan_units(KernelPlan *plan, const PlanAccess *access) {
    const PlanStorage *storage = access->storage;
    IrInterval bits = plan_value(plan, access->address);
    int64_t last = storage->units * storage->unit - 1;
    bits.high = bits.high < last - access->width ? bits.high + access->width - 1 : last;
    return (IrInterval){bits.low > 0 ? bits.low / storage->unit : 0,
                        ir_scalar_divide(IR_OP_FLOORDIV, bits.high, storage->unit)};
}

// How far the gauge moves with one counter, while the others stand still.
static double influence(KernelPlan *plan, const PlanStep *step, Gauge *gauge,
                        const PlanLoop *moved) {
    IrInterval saved[DEEPEST_PLAN];
    for (PlanLoop *loop = step->loop; loop; loop = loop->outer) {
        saved[loop->depth] = loop->now;
        loop->now = loop == moved ? loop->whole : (IrInterval){loop->whole.low, loop->whole.low};
    }
    double size = size_of_range(plan_value(plan, gauge));
    for (PlanLoop *loop = step->loop; loop; loop = loop->outer)
        loop->now = saved[loop->depth];
    return size;
}

LoopOrder plan_order(KernelPlan *plan, const PlanStep *step, Gauge *gauge) {
    LoopOrder order = {0};
    double influences[DEEPEST_PLAN];
    for (PlanLoop *loop = step->loop; loop; loop = loop->outer) {
        if (!(gauge->depths >> loop->depth & 1))
            continue;
        double own = influence(plan, step, gauge, loop);
        size_t at = order.count++;
        for (; at && influences[at - 1] <= own; at--) {
            influences[at] = influences[at - 1];
            order.items[at] = order.items[at - 1];
        }
        influences[at] = own;
        order.items[at] = loop;
    }
    return order;
}

PlanLoop *first_divisible(const LoopOrder *order) {
    for (size_t i = 0; i < order->count; i++) {
        if (order->items[i]->now.low < order->items[i]->now.high)
            return order->items[i];
    }
    return NULL;
}

double plan_steps(const KernelPlan *plan) {
    double total = 0;
    VEC_EACH (step, plan->steps) {
        double count = 1;
        for (const PlanLoop *loop = (*step)->loop; loop; loop = loop->outer)
            count *= size_of_range(loop->whole);
        total += count;
    }
    return total;
}
