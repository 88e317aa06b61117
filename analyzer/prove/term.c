// The table that makes terms unique, and the range of each kind.
#include "analyzer/prove/term.h"

static uint32_t mix(uint32_t hash, uint64_t value) {
    return (uint32_t)(((hash ^ value) * UINT64_C(0x9E3779B97F4A7C15)) >> 32);
}

static uint32_t hash_of(const TermNode *shape) {
    uint32_t hash =
        mix(mix(shape->kind, (uint64_t)shape->constant), (uint64_t)(shape->constant >> 64));
    for (size_t i = 0; i < shape->count; i++)
        hash = mix(hash, ((uint64_t)shape->args[i]->id << 20) ^
                             (shape->factors ? (uint64_t)shape->factors[i] : 0));
    return hash;
}

static bool same_shape(Term a, const TermNode *b) {
    if (a->kind != b->kind || a->constant != b->constant || a->count != b->count ||
        a->own_origin != b->own_origin)
        return false;
    if (a->kind == TERM_APPLY && (a->range.lo != b->range.lo || a->range.hi != b->range.hi))
        return false;
    for (size_t i = 0; i < a->count; i++) {
        if (a->args[i] != b->args[i] || (b->factors && a->factors[i] != b->factors[i]))
            return false;
    }
    return true;
}

static Term *slot_for(const Terms *terms, const TermNode *shape, uint32_t hash) {
    for (size_t at = hash;; at++) {
        Term *slot = &terms->table[at & (terms->capacity - 1)];
        if (!*slot || ((*slot)->hash == hash && same_shape(*slot, shape)))
            return slot;
    }
}

static void grow_table(Terms *terms) {
    terms->capacity = terms->capacity ? terms->capacity * 4 : 256;
    terms->table = ARENA_ARRAY(terms->arena, Term, terms->capacity);
    VEC_EACH (term, terms->all) {
        if ((*term)->kind != TERM_VAR)
            *slot_for(terms, *term, (*term)->hash) = *term;
    }
}

static TermNode *new_node(Terms *terms, const TermNode *shape) {
    TermNode *node = arena_copy(terms->arena, shape, sizeof *shape);
    node->id = terms_mark(terms);
    node->origins = node->own_origin;
    VEC_PUSH(terms->arena, terms->all, node);
    return node;
}

// The smallest range of the form -2^k .. 2^k - 1, or 0 .. 2^k - 1, that holds both.
static Interval bit_hull(Interval a, Interval b) {
    Interval both = interval_hull(a, b);
    Wide reach = 1;
    while (reach <= both.hi || -reach > both.lo)
        reach *= 2;
    return (Interval){both.lo < 0 ? -reach : 0, wide_min(reach - 1, WIDE_INFINITY)};
}

static Interval bit_and_range(Interval a, Interval b) {
    if (a.lo < 0 && b.lo < 0)
        return bit_hull(a, b);
    return (Interval){0, wide_min(a.lo < 0 ? b.hi : a.hi, b.lo < 0 ? a.hi : b.hi)};
}

static Interval sum_range(Term sum, const Interval *ranges) {
    Interval range = {sum->constant, sum->constant};
    for (size_t i = 0; i < sum->count; i++)
        range = interval_add(range, interval_scale(ranges[i], sum->factors[i]));
    return range;
}

static Interval product_range(Term product, const Interval *ranges) {
    Interval range = ranges[0];
    for (size_t i = 1; i < product->count; i++)
        range = interval_mul(range, ranges[i]);
    return range;
}

Interval term_range_from(Term term, const Interval *ranges) {
    const Interval *a = &ranges[0], *b = &ranges[1];
    switch (term->kind) {
    case TERM_SUM: return sum_range(term, ranges);
    case TERM_VAR:
    case TERM_APPLY: return term->range;
    case TERM_PRODUCT: return product_range(term, ranges);
    case TERM_DIV: return interval_div(*a, *b);
    case TERM_MOD: return interval_mod(*a, *b);
    case TERM_MIN: return (Interval){wide_min(a->lo, b->lo), wide_min(a->hi, b->hi)};
    case TERM_MAX: return (Interval){wide_max(a->lo, b->lo), wide_max(a->hi, b->hi)};
    case TERM_CHOICE: return interval_hull(ranges[1], ranges[2]);
    case TERM_BIT_AND: return bit_and_range(*a, *b);
    case TERM_BIT_OR:
    case TERM_BIT_XOR: return bit_hull(*a, *b);
    default: return (Interval){0, 1};
    }
}

static void summarise_arguments(TermNode *node) {
    Interval ranges[TERM_MAX_ARGS];
    ranges[0] = ranges[1] = ranges[2] = (Interval){0, 0};
    for (size_t i = 0; i < node->count; i++) {
        Term arg = node->args[i];
        ranges[i] = arg->range;
        node->origins |= arg->origins;
        node->newest = arg->newest > node->newest ? arg->newest : node->newest;
        node->depth = arg->depth >= node->depth ? (uint16_t)(arg->depth + 1) : node->depth;
    }
    node->range = term_range_from(node, ranges);
}

Term term_intern(Terms *terms, const TermNode *shape) {
    if (terms->all.count * 2 >= terms->capacity)
        grow_table(terms);
    uint32_t hash = hash_of(shape);
    Term *slot = slot_for(terms, shape, hash);
    if (!*slot) {
        TermNode *node = new_node(terms, shape);
        node->hash = hash;
        node->args = arena_copy(terms->arena, shape->args, shape->count * sizeof *shape->args);
        if (shape->factors)
            node->factors =
                arena_copy(terms->arena, shape->factors, shape->count * sizeof *shape->factors);
        summarise_arguments(node);
        *slot = node;
    }
    Term term = *slot;
    if (term->depth <= TERM_MAX_DEPTH)
        return term;
    VEC_PUSH(terms->arena, terms->cut, term);
    Term cut = term_opaque(terms, term->range);
    return term_is_condition(term) ? term_truth(terms, cut) : cut;
}

Term term_atom(Terms *terms, TermKind kind, const Term *args, size_t count) {
    Term atom =
        term_intern(terms, &(TermNode){.kind = kind, .args = args, .count = (uint16_t)count});
    return atom->range.lo == atom->range.hi ? term_constant(terms, atom->range.lo) : atom;
}

Term term_apply(Terms *terms, Wide function, const char *name, unsigned origin, Interval range,
                const Term *args, size_t count) {
    return term_intern(terms, &(TermNode){.kind = TERM_APPLY,
                                          .constant = function,
                                          .name = name,
                                          .own_origin = (uint8_t)origin,
                                          .range = range,
                                          .args = args,
                                          .count = (uint16_t)count});
}

static TermNode *new_var(Terms *terms, const char *name, Origin origin, Interval range) {
    TermNode *var = new_node(
        terms,
        &(TermNode){.kind = TERM_VAR, .name = name, .own_origin = (uint8_t)origin, .range = range});
    var->newest = var->id;
    return var;
}

Term term_var(Terms *terms, const char *name, Origin origin, Interval range) {
    return new_var(terms, name, origin, range);
}

Term term_counter(Terms *terms, const char *name, Term extent) {
    Wide most = extent->range.hi;
    if (most <= 1)
        return terms->zero;
    TermNode *var = new_var(terms, name, ORIGIN_LOOP, (Interval){0, most - wide_is_finite(most)});
    var->extent = extent;
    return var;
}

Term term_opaque(Terms *terms, Interval range) {
    return new_var(terms, NULL, ORIGIN_OPAQUE, range);
}

Terms *terms_new(Arena *arena) {
    Terms *terms = ARENA_NEW(arena, Terms);
    terms->arena = arena;
    terms->zero = term_constant(terms, 0);
    terms->one = term_constant(terms, 1);
    return terms;
}
