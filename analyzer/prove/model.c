#include "analyzer/prove/model.h"

Model *model_new(Arena *arena) {
    Model *model = ARENA_NEW(arena, Model);
    model->arena = arena;
    return model;
}

void model_assign(Model *model, Term term, Wide value) {
    map_put(model->arena, &model->assigned, term, arena_copy(model->arena, &value, sizeof value));
}

static Wide finite(Model *model, Wide value) {
    model->overflowed |= !wide_is_finite(value);
    return wide_is_finite(value) ? value : 0;
}

static Wide accumulate(Model *model, Term term) {
    Wide total = term->kind == TERM_SUM ? term->constant : term->kind != TERM_ANY;
    for (size_t i = 0; i < term->count; i++) {
        Wide value = model_value(model, term->args[i]);
        if (term->kind == TERM_SUM)
            total = finite(model, total + finite(model, wide_mul(value, term->factors[i])));
        else
            total = term->kind == TERM_ANY ? total | value : finite(model, wide_mul(total, value));
    }
    return total;
}

static Wide compute(Model *model, Term term) {
    if (term->kind == TERM_APPLY && model->interpret)
        return model->interpret(model, term);
    if (term->kind == TERM_VAR || term->kind == TERM_APPLY)
        return wide_max(term->range.lo, wide_min(term->range.hi, 0));
    if (term->kind == TERM_SUM || term->kind == TERM_PRODUCT || term->kind >= TERM_ALL)
        return accumulate(model, term);
    Wide a = model_value(model, term->args[0]);
    if (term->kind == TERM_CHOICE)
        return model_value(model, term->args[a ? 1 : 2]);
    Wide b = term->count > 1 ? model_value(model, term->args[1]) : 0;
    switch (term->kind) {
    case TERM_DIV: return wide_div(a, b);
    case TERM_MOD: return wide_mod(a, b);
    case TERM_MIN: return wide_min(a, b);
    case TERM_MAX: return wide_max(a, b);
    case TERM_BIT_AND: return a & b;
    case TERM_BIT_OR: return a | b;
    case TERM_BIT_XOR: return a ^ b;
    case TERM_NONNEGATIVE: return a >= 0;
    case TERM_ZERO: return a == 0;
    default: return a != 0;
    }
}

Wide model_value(Model *model, Term term) {
    const Wide *known = map_get(&model->assigned, term);
    if (!known)
        known = map_get(&model->computed, term);
    if (known)
        return *known;
    Wide value = compute(model, term);
    map_put(model->arena, &model->computed, term, arena_copy(model->arena, &value, sizeof value));
    return value;
}
