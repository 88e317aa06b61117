// TVM's simplifier keeps the bounds that a condition gives a load, whatever is stored afterwards.
#include "analyzer/check/facts/reread.h"
#include "ir/equal.h"
#include "ir/walk.h"

// Whatever TVM simplifies or unrolls, the two loads will not read the same.
static bool stay_apart(Walk *w, IrRef a, IrRef b) {
    IrList first = a->access.indices, second = b->access.indices;
    bool apart = a->access.buffer != b->access.buffer || first.count != second.count;
    for (size_t i = 0; !apart && i < first.count; i++) {
        if (ir_contains_kind(w->arena, first.items[i], IR_LOAD) ||
            ir_contains_kind(w->arena, second.items[i], IR_LOAD))
            continue;
        Term distance = term_sub(w->terms, declared_value(w, first.items[i]),
                                 declared_value(w, second.items[i]));
        apart = distance->range.lo > 0 || distance->range.hi < 0;
    }
    return apart;
}

static bool is_listed(Walk *w, const Reread *list, IrRef load) {
    while (list && !ir_equal(w->arena, list->load, load))
        list = list->next;
    return list != NULL;
}

// What loads nothing may be a constant by the time that the simplifier sees it.
static bool may_bound_a_load(Walk *w, IrRef test) {
    return test->binary.op >= IR_OP_EQ && test->binary.op <= IR_OP_GE &&
           ir_contains_kind(w->arena, test->binary.a, IR_LOAD) !=
               ir_contains_kind(w->arena, test->binary.b, IR_LOAD);
}

void note_tested(Walk *w, IrRef condition, IrRef code) {
    const Reread *list = NULL;
    for (const Reread *outer = w->tested; outer; outer = outer->next) {
        Reread load = *outer;
        load.is_stale |= load.storage->writes != load.writes;
        list = with_reread(w, list, &load);
    }
    IrList tests = ir_collect(w->arena, condition, IR_BINARY);
    IR_EACH (test, tests) {
        if (!may_bound_a_load(w, test))
            continue;
        for (const Reread *load = note_rereads(w, NULL, test); load; load = load->next) {
            if (survey_writes(&w->survey, code, load->pointer) && !is_listed(w, list, load->load))
                list = with_reread(w, list, load);
        }
    }
    w->tested = list;
}

const Reread *renew_tested(Walk *w, const Reread *list) {
    const Reread *renewed = NULL;
    for (; list; list = list->next) {
        Reread load = *list;
        load.writes = load.storage->writes;
        renewed = with_reread(w, renewed, &load);
    }
    return renewed;
}

bool has_stale_bounds(Walk *w, IrRef expr) {
    IrList loads = w->tested ? ir_collect(w->arena, expr, IR_LOAD) : (IrList){0};
    IR_EACH (load, loads) {
        for (const Reread *tested = w->tested; tested; tested = tested->next) {
            if (!stay_apart(w, tested->load, load) &&
                (tested->is_stale || reread_may_differ(w, tested)))
                return true;
        }
    }
    return false;
}
