// Most conditions that a proof asks about are sometimes true and sometimes false. Two points show
// that sooner than a solver.
#include "analyzer/compare/proof/indices.h"

static const int64_t sizes[] = {1, 2, 3, 5, 8, 17, 33, 64, 70, 129, 257, 600, 1025, 4099};

enum { SMALL = 4, LARGEST = 1 << 20 };

static uint64_t scramble(uint64_t seed, uint64_t more) {
    uint64_t x = (seed ^ (seed >> 31)) * UINT64_C(0x9E3779B97F4A7C15) + more;
    x = (x ^ (x >> 29)) * UINT64_C(0xBF58476D1CE4E5B9);
    return x ^ (x >> 32);
}

static const TermSamples *samples_of(Indices *ix, Term term);

static int64_t value_at(const TermSamples *samples, size_t point) {
    return samples->values ? samples->values[point] : (int64_t)(samples->nonzero >> point & 1);
}

// Guards mostly cut near an end of a range, so half of the points keep near its start.
static int64_t draw(Interval range, size_t point, uint64_t random) {
    int64_t least = (int64_t)wide_min(wide_max(range.lo, -LARGEST), INT32_MAX);
    int64_t most = (int64_t)wide_max(wide_min(range.hi, least + 2 * (Wide)LARGEST), least);
    int64_t start = least < 0 && most >= 0 ? 0 : least;
    unsigned style = point < 2 ? (unsigned)point * 7 : (unsigned)(random % (point % 2 ? 8 : 5));
    random >>= 8;
    if (style < 3 - point % 2 * 2)
        return start;
    if (style == 7)
        return most;
    if (style < 4 && most - start >= SMALL)
        return start + (int64_t)(random % SMALL);
    return least + (int64_t)(random % (uint64_t)(most - least + 1));
}

static int64_t variable_at(Indices *ix, Term var, size_t point) {
    uint64_t random = scramble(var->id, point);
    if (var->own_origin == ORIGIN_SIZE)
        return (int64_t)wide_min(wide_max(var->range.lo, 1) + sizes[random % COUNT_OF(sizes)] - 1,
                                 var->range.hi);
    Interval range = var->range;
    if (var->extent)
        range.hi = wide_min(range.hi, (Wide)value_at(samples_of(ix, var->extent), point) - 1);
    return draw(range, point, random);
}

static bool fits(Wide value) {
    return value > INT64_MIN && value <= INT64_MAX;
}

static Wide compound_at(Term term, const TermSamples *const *args, size_t point) {
    if (term->kind == TERM_SUM) {
        Wide total = term->constant;
        for (size_t i = 0; i < term->count; i++) {
            if (wide_abs(term->factors[i]) > (Wide)1 << 48)
                return WIDE_INFINITY;
            total += (Wide)(int64_t)term->factors[i] * value_at(args[i], point);
        }
        return total;
    }
    if (term->kind == TERM_APPLY) {
        uint64_t random = scramble((uint64_t)term->constant, point);
        for (size_t i = 0; i < term->count; i++)
            random = scramble(random, (uint64_t)value_at(args[i], point));
        return draw(term->range, point, random);
    }
    Wide values[TERM_MAX_ARGS];
    for (size_t i = 0; i < term->count; i++)
        values[i] = value_at(args[i], point);
    return term_compute(term, values);
}

static uint64_t truth_of(Term term, const TermSamples *const *args) {
    uint64_t truth = term->kind == TERM_ALL ? UINT64_MAX : 0;
    if (term->kind == TERM_ZERO || term->kind == TERM_NONZERO)
        return term->kind == TERM_ZERO ? ~args[0]->nonzero : args[0]->nonzero;
    for (size_t point = 0; term->kind == TERM_NONNEGATIVE && point < SAMPLE_COUNT; point++)
        truth |= (uint64_t)(value_at(args[0], point) >= 0) << point;
    for (size_t i = 0; term->kind != TERM_NONNEGATIVE && i < term->count; i++)
        truth = term->kind == TERM_ALL ? truth & args[i]->nonzero : truth | args[i]->nonzero;
    return truth;
}

static const TermSamples *samples_of(Indices *ix, Term term) {
    TermNote *note = index_note(ix, term);
    if (note->samples)
        return note->samples;
    const TermSamples *args[TERM_MAX_ARGS];
    TermSamples *samples = ARENA_NEW(ix->arena, TermSamples);
    args[0] = samples;
    // Elements drawn at random would not keep a contract.
    samples->valid = term->kind == TERM_APPLY && ix->prover->theory ? 0 : UINT64_MAX;
    for (size_t i = 0; i < term->count; i++) {
        args[i] = samples_of(ix, term->args[i]);
        samples->valid &= args[i]->valid;
    }
    if (term_is_condition(term)) {
        samples->nonzero = truth_of(term, args);
        return note->samples = samples;
    }
    int64_t *values = ARENA_ARRAY(ix->arena, int64_t, SAMPLE_COUNT);
    for (size_t point = 0; point < SAMPLE_COUNT; point++) {
        Wide value =
            term->kind == TERM_VAR ? variable_at(ix, term, point) : compound_at(term, args, point);
        values[point] = fits(value) ? (int64_t)value : 0;
        samples->valid &= ~((uint64_t)!fits(value) << point);
        samples->nonzero |= (uint64_t)(value != 0) << point;
    }
    samples->values = values;
    return note->samples = samples;
}

uint64_t samples_where(Indices *ix, Term condition) {
    const TermSamples *samples = samples_of(ix, condition);
    return samples->valid & samples->nonzero;
}

bool sample_value(Indices *ix, Term term, Term known, int64_t *value) {
    if (term_is_constant(term) && fits(term->constant)) {
        *value = (int64_t)term->constant;
        return true;
    }
    const TermSamples *samples = samples_of(ix, term);
    uint64_t points = samples_where(ix, known) & samples->valid;
    if (points)
        *value = value_at(samples, (size_t)(SAMPLE_COUNT - 1 - __builtin_clzll(points)));
    return points;
}
