// Which places the barriers that a compiler has promised keep in step.
#include "analyzer/check/order/order.h"

static const RoleSplit *at_depth(const RoleSplit *parting, unsigned depth) {
    while (parting && parting->depth > depth)
        parting = parting->outer;
    return parting && parting->depth == depth ? parting : NULL;
}

// A count of 0 stands for the whole block.
static IrThreadRange role_of(const Place *place) {
    const RoleSplit *parting = place->parting;
    while (parting && !parting->arm.role.count)
        parting = parting->outer;
    return parting ? parting->arm.role : (IrThreadRange){0};
}

static bool includes(IrThreadRange outer, IrThreadRange inner) {
    return !outer.count || (inner.count && outer.first <= inner.first &&
                            inner.first + inner.count <= outer.first + outer.count);
}

Footing footing_of(const Place *a, const Place *b) {
    if (ir_waives_barriers(a->kernel->function))
        return (Footing){FOOTING_WAIVED};
    for (unsigned depth = 1;; depth++) {
        const RoleSplit *p = at_depth(a->parting, depth), *q = at_depth(b->parting, depth);
        if (!p || !q || p->arm.branch != q->arm.branch || p->loop != q->loop)
            break;
        if (p->arm.is_else != q->arm.is_else)
            return (Footing){FOOTING_OPPOSITE, p->loop};
        if (!p->arm.role.count)
            return (Footing){FOOTING_DIVERGED, p->loop};
    }
    IrThreadRange first = role_of(a), second = role_of(b);
    bool is_nested = includes(first, second) || includes(second, first);
    return (Footing){is_nested || !a->kernel->has_handshakes ? FOOTING_IN_STEP : FOOTING_TWO_ROLES};
}

bool are_in_step(const Place *a, const Place *b) {
    return a->kernel->is_promised_barriers && footing_of(a, b).kind == FOOTING_IN_STEP;
}
