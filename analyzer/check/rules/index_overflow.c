#include "analyzer/check/claims.h"
#include "analyzer/check/rule.h"
#include "ir/layout.h"
#include "ir/query.h"

const RulePage index_overflow_page = {
    .name = "index-overflow",
    .severity = SEVERITY_ERROR,
    .summary = "arithmetic for an index, extent or guard leaves its type",
    .meaning =
        "A sum, difference or product of 32 bits or more feeds an index, a loop's extent or a "
        "guard, and has a value that its type can't hold. Narrower types, casts and shifts wrap, "
        "and the wrapped value is checked. Arithmetic on a size variable is assumed to fit until "
        "--set or --assume bounds that variable; the report lists those assumptions.",
    .stakes = "The wrapped value addresses the wrong element or defeats the guard. LLVM also "
              "optimises as if such arithmetic never wrapped. Small tests pass, because it takes a "
              "tensor of over two billion elements to overflow int32.",
    .remedy = "Compute the index in int64 from its first operation on. Casting the finished int32 "
              "result is too late.",
};

static const char *describe_overflow(Arena *arena, const void *subject, Model *model) {
    const Arithmetic *arithmetic = subject;
    return arena_format(
        arena, "%s is %s, which %s can't hold", facts_brief(arena, arithmetic->site.node),
        wide_text(model_value(model, arithmetic->exact)).text, ir_type_name(arithmetic->type).text);
}

static const char *require_fit(Arena *arena, const void *arithmetic) {
    return arithmetic_fits_text(arena, arithmetic);
}

static void check_arithmetic(Facts *facts, const Arithmetic *arithmetic) {
    Terms *terms = facts->terms;
    if (arithmetic->fits) {
        facts_prove(facts, arithmetic->place, RULE_INDEX_OVERFLOW, arithmetic->step);
        return;
    }
    Interval range = interval_of_type(arithmetic->type);
    Term fits = term_in(terms, arithmetic->exact, range);
    Claim claim = {
        RULE_INDEX_OVERFLOW, arithmetic->site, arithmetic->place,
        .beyond_running = arithmetic->is_stored,
        .unless = arithmetic->is_stored ? "a variable overflows, and may steer afterwards" : NULL};
    claim_demand(facts, &claim,
                 (Demand){term_implies(terms, arithmetic->within, fits), describe_overflow,
                          arithmetic, arithmetic->site.node,
                          term_wrap(terms, arithmetic->exact, range), arithmetic->lane,
                          require_fit});
    claim_settle(facts, &claim);
}

// The part of an address that TVM's flattening computes in fewer than 64 bits.
typedef struct {
    const Access *access;
    IrType type;
    Term position;
    Term limit; // with every index in its dimension, the position is below this; optional
    bool may_be_widened;
} FlatIndex;

// False once the sum is wide.
static bool widen(IrType *type, IrRef operand) {
    *type = ir_widen_index(*type, operand);
    return type->bits < 64;
}

// Where the sum is wide, TVM's simplifier widens its terms, but not a product of two variables.
static FlatIndex narrow_part(Terms *terms, const Access *access, const View *view,
                             const Term *indices) {
    IrList shape = view->buffer->buffer.shape, written = access->site.node->access.indices;
    size_t surplus = shape.count - written.count;
    FlatIndex flat = {access, IR_INT64}, row = {access, IR_INT32, terms->zero, terms->one, true};
    for (size_t i = 0; i < shape.count && view->shape[i]; i++) {
        if (!widen(&row.type, shape.items[i]))
            break;
        row.position = term_mul(terms, row.position, view->shape[i]);
        row.limit = term_mul(terms, row.limit, view->shape[i]);
        if (i && !term_is_constant(view->shape[i]))
            flat = row;
        if (i >= surplus && !widen(&row.type, written.items[i - surplus]))
            break;
        row.position = term_add(terms, row.position, indices[i]);
    }
    return flat;
}

static FlatIndex flat_index(Terms *terms, const Access *access, const View *view,
                            const Term *indices) {
    IrRef buffer = view->buffer;
    IrType type = ir_flat_index_type(buffer, access->site.node->access.indices);
    if (type.bits == 64)
        return buffer->buffer.strides.count ? (FlatIndex){access, type}
                                            : narrow_part(terms, access, view, indices);
    Term *lasts = ARENA_ARRAY(terms->arena, Term, buffer->buffer.shape.count);
    bool shaped = true;
    for (size_t i = 0; i < buffer->buffer.shape.count; i++) {
        shaped &= view->shape[i] != NULL;
        lasts[i] = shaped ? term_plus(terms, view->shape[i], -1) : NULL;
    }
    return (FlatIndex){access, type, view_position(terms, view, indices),
                       shaped ? term_plus(terms, view_position(terms, view, lasts), 1) : NULL,
                       view != access->view};
}

static const char *describe_flat(Arena *arena, const void *subject, Model *model) {
    const FlatIndex *flat = subject;
    return arena_format(arena, "the flat index of %s reaches %s, which %s can't hold",
                        access_text(arena, flat->access),
                        wide_text(model_value(model, flat->position)).text,
                        ir_type_name(flat->type).text);
}

static const char *require_flat(Arena *arena, const void *subject) {
    const FlatIndex *flat = subject;
    return arena_format(arena, "the flat index of %s fits %s", access_text(arena, flat->access),
                        ir_type_name(flat->type).text);
}

// Like other arithmetic on sizes that nothing bounds, a buffer's own size is taken to fit.
static bool is_excused(Facts *facts, const FlatIndex *flat, const View *view, Wide most) {
    Terms *terms = facts->terms;
    const Place *place = flat->access->place;
    if (view->base.storage->free_strides && view == view->base.storage->view) {
        facts_assume(facts, place,
                     arena_format(facts->arena, "the flat indices of %s fit %s",
                                  ir_name(view->buffer), ir_type_name(flat->type).text));
        return true;
    }
    if (!flat->limit)
        return false;
    if (flat->limit->range.hi <= most + 1)
        return true;
    Term limit = term_bound_in_sizes(terms, flat->limit, true);
    Term fits = term_le(terms, limit, term_constant(terms, most + 1));
    if (ranges_prove(facts->prover, facts->given, fits))
        return true;
    Term small = facts_small_sizes(facts, limit, limit);
    if (limit->origins != ORIGIN_SIZE || small == terms->one ||
        !ranges_prove(facts->prover, term_and(terms, facts->given, small), fits))
        return false;
    facts_assume(facts, place,
                 arena_format(facts->arena, "%s <= %s", term_show(facts->arena, limit),
                              wide_text(most).text));
    return true;
}

static Term in_dimensions(Terms *terms, const View *view, const Term *indices) {
    Term inside = terms->one;
    for (size_t i = 0; i < view->buffer->buffer.shape.count; i++) {
        if (view->shape[i])
            inside = term_and(terms, inside, term_below(terms, indices[i], view->shape[i]));
    }
    return inside;
}

static bool is_flat(const Terms *terms, const Access *access, const View *view) {
    IrList written = access->site.node->access.indices;
    return view->buffer->buffer.shape.count < 2 && !view->buffer->buffer.strides.count &&
           view->offset == terms->zero &&
           (!written.count || written.items[0]->type.code != IR_UINT);
}

// The usual case, which needs no terms.
static bool is_plainly_small(const Access *access, const View *view) {
    const Storage *storage = view->base.storage;
    return storage->bits && storage->bits->range.hi <= (Wide)INT32_MAX * access->width &&
           view->base.offset->range.lo >= 0;
}

static bool may_overflow_in_parts(Facts *facts, const Access *access, size_t dimension) {
    const View *view = access->view;
    Term index = access->indices[dimension];
    if (!view->shape[dimension] || !term_is_constant(view->strides[dimension]))
        return false;
    bool subtracts = term_offset(index) < 0, is_large = false;
    for (size_t i = 0; i < term_parts(index); i++) {
        Term part = term_part(index, i);
        Wide scale = wide_mul(wide_abs(term_factor(index, i)), view->strides[dimension]->constant);
        if (part->kind == TERM_VAR && term_mentions(facts->terms, view->shape[dimension], part))
            return false;
        subtracts |= term_factor(index, i) < 0;
        is_large |= wide_mul(part->range.hi, scale) > INT32_MAX &&
                    wide_mul(ranges_bounds(facts->prover, facts_at(facts, access->place), part).hi,
                             scale) > INT32_MAX;
    }
    return subtracts && is_large;
}

// Flattening multiplies each term of an index by the stride, even if only their difference is
// small.
static void check_multiplied_terms(Facts *facts, const Access *access) {
    IrList written = access->site.node->access.indices;
    for (size_t i = 0; i + 1 < written.count; i++) {
        if (written.items[i]->type.bits != 32 || !may_overflow_in_parts(facts, access, i))
            continue;
        if (access->indices[i]->origins == ORIGIN_LOOP)
            leave_unanswered(
                facts, access->place, RULE_INDEX_OVERFLOW, access->site,
                (Answer){.reason =
                             "flattening multiplies out this difference, whose terms then overflow",
                         .beyond_running = true});
        else
            facts_assume(
                facts, access->place,
                arena_format(facts->arena, "each term of %s, times its stride in %s, fits int32",
                             facts_brief(facts->arena, written.items[i]), ir_name(access->buffer)));
    }
}

// An index that leaves its dimension is another rule's fault.
static void check_flat_index(Facts *facts, const Access *access) {
    Terms *terms = facts->terms;
    const View *view = access->view;
    const Term *indices = access->indices;
    check_multiplied_terms(facts, access);
    for (; view->source; view = view->source)
        indices = source_indices(terms, view, indices);
    if (is_flat(terms, access, view) || is_plainly_small(access, view))
        return;
    FlatIndex flat = flat_index(terms, access, view, indices);
    if (flat.type.bits >= 64)
        return;
    Interval range = interval_of_type(flat.type);
    // LLVM reads an unsigned index as a signed one, and C does not.
    bool signs_differ = range.hi > INT32_MAX;
    range.hi = wide_min(range.hi, INT32_MAX);
    if (is_excused(facts, &flat, view, range.hi))
        return;
    Claim claim = {RULE_INDEX_OVERFLOW, access->site, access->place};
    Term fits = term_in(terms, flat.position, range);
    if (flat.may_be_widened)
        fits = term_or(terms, fits, term_opaque_condition(terms));
    else if (signs_differ)
        fits = term_or(terms, fits,
                       term_and(terms, term_in(terms, flat.position, interval_of_type(flat.type)),
                                term_opaque_condition(terms)));
    claim.beyond_running = true;
    claim_demand(facts, &claim,
                 (Demand){term_implies(terms, in_dimensions(terms, view, indices), fits),
                          describe_flat, &flat, .lane = access->lane, .require = require_flat});
    claim_settle(facts, &claim);
}

static void check_accesses(Facts *facts, const Access *accesses, size_t count) {
    for (const Access *access = accesses; count && access < accesses + count; access++) {
        if (access->view)
            check_flat_index(facts, access);
        ledger_claim(&facts->ledger, RULE_INDEX_OVERFLOW, access->site.node);
    }
}

static void check(Facts *facts) {
    VEC_EACH (arithmetic, facts->arithmetic)
        check_arithmetic(facts, arithmetic);
    check_accesses(facts, facts->accesses.items, facts->accesses.count);
    check_accesses(facts, facts->addresses.items, facts->addresses.count);
}

const RuleCheck index_overflow_check = {
    .prove = check,
    .stage = STAGE_VALUES,
    .judges = ACT_ACCESS | ACT_ADDRESS,
    .run_checks_it = true,
};
