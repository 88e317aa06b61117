// Floor divisions in an index, which flattening reads as digits of loop variables and writes anew.
// Compaction reads them alike, with those of the guards, to bound an allocation's indices.
//
// It pads a variable so that a dividend starts at a multiple of its divisor, and keeps one padding
// for each variable. So an index keeps its value if each dividend counts up from 0, or else shares
// its variables with no other division and is padded at the end where it starts.
#include "analyzer/check/facts/symbols.h"
#include "analyzer/check/facts/walk.h"
#include "ir/intrinsics/intrinsics.h"
#include "ir/walk.h"

struct Split {
    Term dividend, divisor;
    bool counts_from_zero, is_right_alone;
    bool is_remainder;
    bool divides_split, drops_remainder; // of its dividend
};

typedef struct {
    Walk *w;
    Splits splits;
} SplitSearch;

// Only int32 and int64 have digits.
static bool is_flattened(const Walk *w, IrRef node) {
    return node->type.code == IR_INT && node->type.bits >= 32 &&
           !ir_is_lowered(w->place.function) &&
           (!w->expansion || ir_mentions(w->arena, ir_expanded_call(w->expansion), node));
}

static IrWalk stop_at_loop_variable(IrRef node, void *w) {
    const Meaning *meaning = node->kind == IR_VAR ? look_up(w, node) : NULL;
    return meaning && meaning->term && meaning->term->origins & ORIGIN_LOOP ? IR_WALK_STOP
           : node->kind == IR_LOAD                                          ? IR_WALK_PRUNE
                                                                            : IR_WALK_INTO;
}

static Term as_symbol_if_loaded(TermRewriter *rewriter, Term term) {
    if (!(term->origins & ORIGIN_LOOP))
        return term;
    bool is_load = term->kind == TERM_APPLY && symbol_of(term).kind == SYMBOL_LOAD;
    return is_load ? term_var(rewriter->terms, NULL, ORIGIN_INPUT, term->range) : NULL;
}

// TVM inlines no binding that loads, so its variable is a symbol, whatever the load's index.
static bool has_digits(Terms *terms, Term dividend) {
    TermRewriter rewriter = {terms, .replace = as_symbol_if_loaded};
    return term_rewrite_once(rewriter, dividend)->origins & ORIGIN_LOOP;
}

static Split split_of(Terms *terms, Term dividend, Term divisor) {
    Term start = dividend;
    bool rises = false, falls = false;
    for (size_t i = 0; i < term_parts(dividend); i++) {
        Term part = term_part(dividend, i);
        Wide factor = term_factor(dividend, i);
        if (!(part->origins & ORIGIN_LOOP))
            continue;
        start = term_combine(terms, start, 1, part, -factor);
        // The simplifier has taken out the multiples of the divisor.
        if (!term_is_constant(divisor) || !divisor->constant || factor % divisor->constant) {
            rises |= factor > 0;
            falls |= factor < 0;
        }
    }
    bool is_backwards = divisor->range.lo < 0 || (falls && !rises);
    return (Split){dividend, divisor, start == terms->zero && !falls,
                   !is_backwards || term_mod(terms, start, divisor) == terms->zero};
}

// A remainder, scaled, shifted or divided. A variable may stand for one.
static bool is_one_digit(Walk *w, IrRef expr) {
    if (expr->kind != IR_BINARY || expr->binary.op == IR_OP_FLOORMOD)
        return true;
    IrRef a = expr->binary.a, b = expr->binary.b;
    bool first_is_fixed = ir_walk(w->arena, a, stop_at_loop_variable, w);
    return (first_is_fixed || ir_walk(w->arena, b, stop_at_loop_variable, w)) &&
           is_one_digit(w, first_is_fixed ? b : a);
}

static bool has_all_loops_of(Terms *terms, Term term, Term other) {
    TermVec vars = term_variables(terms, other);
    VEC_EACH (var, vars) {
        if ((*var)->origins & ORIGIN_LOOP && !term_mentions(terms, term, *var))
            return false;
    }
    return true;
}

// It takes the remainder of a remainder from the variable, even if the divisors don't go together.
static bool drops_remainder(Walk *w, IrRef division, const Split *outer) {
    Interval range = outer->dividend->range;
    if (!outer->is_remainder || !term_is_constant(outer->divisor) || outer->divisor->constant < 1 ||
        range.hi < outer->divisor->constant || !is_one_digit(w, division->binary.a))
        return false;
    const Splits *inner = splits_in(w, division->binary.a);
    for (size_t i = 0; inner && i < inner->count; i++) {
        const Split *split = inner->items[i];
        if (split->is_remainder && has_all_loops_of(w->terms, split->dividend, outer->dividend) &&
            split->dividend->range.hi >= split->divisor->range.lo &&
            (!term_is_constant(split->divisor) || (range.hi + 1) % outer->divisor->constant))
            return true;
    }
    return false;
}

void note_split(Walk *w, IrRef division, Term dividend, Term divisor) {
    Split split = {0};
    if (dividend->origins & ORIGIN_LOOP && !(divisor->origins & ORIGIN_LOOP) &&
        is_flattened(w, division) && !ir_walk(w->arena, division, stop_at_loop_variable, w) &&
        (!(dividend->origins & ORIGIN_INPUT) || has_digits(w->terms, dividend)))
        split = split_of(w->terms, settle(w, dividend, false), divisor);
    split.is_remainder =
        split.dividend && division->kind == IR_BINARY && division->binary.op == IR_OP_FLOORMOD;
    split.divides_split =
        split.dividend && division->kind == IR_BINARY && splits_in(w, division->binary.a);
    split.drops_remainder = split.dividend && drops_remainder(w, division, &split);
    if (split.dividend || map_get(&w->splits, division))
        map_put(w->arena, &w->splits, division, arena_copy(w->arena, &split, sizeof split));
}

static void add_split(SplitSearch *search, const Split *split) {
    if (!split || !split->dividend)
        return;
    VEC_EACH (known, search->splits) {
        if ((*known)->dividend == split->dividend && (*known)->divisor == split->divisor)
            return;
    }
    VEC_PUSH(search->w->arena, search->splits, split);
}

static IrWalk gather_splits(IrRef node, void *context) {
    SplitSearch *search = context;
    const Meaning *meaning = node->kind == IR_VAR ? look_up(search->w, node) : NULL;
    if (meaning && meaning->splits) {
        VEC_EACH (split, *meaning->splits)
            add_split(search, *split);
    }
    if (node->kind == IR_BINARY || node->kind == IR_CALL)
        add_split(search, map_get(&search->w->splits, node));
    return node->kind == IR_LOAD ? IR_WALK_PRUNE : IR_WALK_INTO;
}

const Splits *splits_in(Walk *w, IrRef expr) {
    SplitSearch search = {w};
    if (expr && w->splits.count)
        ir_walk(w->arena, expr, gather_splits, &search);
    return search.splits.count ? arena_copy(w->arena, &search.splits, sizeof search.splits) : NULL;
}

static bool share_loop_variable(Terms *terms, const Split *a, const Split *b) {
    TermVec vars = term_variables(terms, a->dividend);
    VEC_EACH (var, vars) {
        if ((*var)->origins & ORIGIN_LOOP && term_mentions(terms, b->dividend, *var))
            return true;
    }
    return false;
}

static bool keeps_value(Terms *terms, const Split *split, Splits all) {
    if (split->drops_remainder || split->counts_from_zero)
        return !split->drops_remainder;
    VEC_EACH (other, all) {
        if (*other != split && share_loop_variable(terms, split, *other))
            return false;
    }
    return split->is_right_alone;
}

static IrWalk stop_at_varying(IrRef node, void *context) {
    Walk *w = context;
    const Meaning *meaning = node->kind == IR_VAR ? look_up(w, node) : NULL;
    if (!meaning || !meaning->term)
        return IR_WALK_INTO;
    if (meaning->is_one_of_passes)
        return IR_WALK_STOP;
    if (meaning->term->origins != ORIGIN_LOOP)
        return IR_WALK_INTO;
    Interval values = bounds_here(w, meaning->term);
    return values.lo < values.hi ? IR_WALK_STOP : IR_WALK_INTO;
}

// An index stays as it is if a loop variable stands where no digit can: in a load or in bits.
static IrWalk stop_at_no_digit(IrRef node, void *context) {
    Walk *w = context;
    IrOp op = node->kind == IR_CALL ? node->call.op : IR_OP_ADD;
    if (node->kind != IR_LOAD && op != IR_OP_SHIFT_LEFT && op != IR_OP_SHIFT_RIGHT &&
        op != IR_OP_BITWISE_XOR)
        return IR_WALK_INTO;
    IrList operands = node->kind == IR_LOAD ? node->access.indices : node->call.args;
    IR_EACH (operand, operands) {
        if (!ir_walk(w->arena, operand, stop_at_varying, w))
            return IR_WALK_STOP;
    }
    return IR_WALK_PRUNE;
}

static bool is_dead(Walk *w) {
    return ranges_prove(w->facts->prover, facts_at(w->facts, &w->place), w->terms->zero);
}

void doubt_flattening(Walk *w, IrRef access) {
    if (w->quiet || w->declaring || !w->splits.count)
        return;
    SplitSearch search = {w};
    IR_EACH (index, access->access.indices)
        ir_walk(w->arena, index, gather_splits, &search);
    bool is_kept = true;
    VEC_EACH (split, search.splits)
        is_kept &= keeps_value(w->terms, *split, search.splits);
    IR_EACH (index, access->access.indices)
        is_kept = is_kept || !ir_walk(w->arena, index, stop_at_no_digit, w);
    if (!is_kept && !is_dead(w))
        doubt(w, access, ACT_ACCESS,
              "TVM may flatten this index wrongly, since a dividend does not count up from 0 or is "
              "an uneven remainder");
}

void note_guard_splits(Walk *w, IrRef condition) {
    SplitSearch search = {w};
    IrList tests = w->splits.count ? ir_collect(w->arena, condition, IR_BINARY) : (IrList){0};
    IR_EACH (test, tests) {
        if (test->binary.op >= IR_OP_LT && test->binary.op <= IR_OP_GE &&
            ir_walk(w->arena, test, stop_at_no_digit, w))
            ir_walk(w->arena, test, gather_splits, &search);
    }
    if (!search.splits.count)
        return;
    for (size_t i = 0; w->guards.splits && i < w->guards.splits->count; i++)
        add_split(&search, w->guards.splits->items[i]);
    w->guards.splits = arena_copy(w->arena, &search.splits, sizeof search.splits);
}

// To compaction, a loop around the allocation is a constant, unless its threads share that.
static bool varies_for(Walk *w, const Storage *storage, Term part) {
    return part->origins & ORIGIN_LOOP && (part->newest >= storage->allocated_at ||
                                           (storage->scope != IR_SCOPE_LOCAL && w->place.kernel &&
                                            kernel_thread_feeds(w->terms, w->place.kernel, part)));
}

static bool falls_for(Walk *w, const Storage *storage, const Split *split) {
    bool rises = false, falls = false;
    if (split->counts_from_zero && split->divisor->range.lo >= 0)
        return false;
    for (size_t i = 0; i < term_parts(split->dividend); i++) {
        Term part = term_part(split->dividend, i);
        Interval values = varies_for(w, storage, part) ? bounds_here(w, part) : (Interval){0, 0};
        if (values.lo < values.hi)
            *(term_factor(split->dividend, i) > 0 ? &rises : &falls) = true;
    }
    return split->divisor->range.lo < 0 ? rises || falls : falls && !rises;
}

static bool stands_in_guard(const Walk *w, const Split *split) {
    for (size_t i = 0; w->guards.splits && i < w->guards.splits->count; i++) {
        if (w->guards.splits->items[i]->dividend == split->dividend)
            return true;
    }
    return false;
}

// It leaves a division of one value as it is, and so gives the allocation a window that moves. It
// can't solve a guard that has the division itself.
static bool is_pinned(Walk *w, const Storage *storage, const Split *split) {
    if (split->divides_split || stands_in_guard(w, split))
        return false;
    Term varying = w->terms->zero;
    for (size_t i = 0; i < term_parts(split->dividend); i++) {
        Term part = term_part(split->dividend, i);
        if (varies_for(w, storage, part))
            varying = term_combine(w->terms, varying, 1, part, term_factor(split->dividend, i));
    }
    Interval values = term_is_constant(varying) ? (Interval){0, 1} : bounds_here(w, varying);
    return values.lo == values.hi;
}

static bool is_bounded_by(Walk *w, const Access *access, const Split *split) {
    TermVec vars = term_variables(w->terms, split->dividend);
    VEC_EACH (var, vars) {
        if (varies_for(w, access->storage, *var) && term_mentions(w->terms, access->address, *var))
            return true;
    }
    return false;
}

static bool is_misread(Walk *w, const Access *access, IrRef index) {
    for (size_t i = 0; w->guards.splits && i < w->guards.splits->count; i++) {
        const Split *split = w->guards.splits->items[i];
        if (!split->counts_from_zero && is_bounded_by(w, access, split))
            return true;
    }
    const Splits *splits = splits_in(w, index);
    for (size_t i = 0; splits && i < splits->count; i++) {
        if (!keeps_value(w->terms, splits->items[i], *splits) ||
            falls_for(w, access->storage, splits->items[i]) ||
            is_pinned(w, access->storage, splits->items[i]))
            return true;
    }
    return false;
}

// Each dimension is read by itself, if need be.
bool has_misread_digits(Walk *w, const Access *access) {
    if (!w->splits.count || !ir_is_access(access->site.node))
        return false;
    IR_EACH (index, access->site.node->access.indices) {
        if (is_misread(w, access, index) && ir_walk(w->arena, index, stop_at_no_digit, w))
            return !is_dead(w);
    }
    return false;
}
