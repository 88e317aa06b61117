// A block that reduces over a thread index is an all-reduce only in the plain form that TVM's
// LowerCrossThreadReduction recognises. In any other it may be left as it is, and race.
#include "analyzer/check/facts/walk.h"
#include "ir/query.h"
#include "ir/walk.h"

typedef struct {
    Walk *w;
    const Block *block;
    IrVec loops; // between its parent and it, innermost first
    bool found;
} BlockNest;

static void find_nest(IrRef node, void *context) {
    BlockNest *nest = context;
    if (nest->found || !ir_is_stmt(node))
        return;
    nest->found = node == nest->block->node;
    if (node->kind == IR_BLOCK && node != (nest->block->parent ? nest->block->parent->node : NULL))
        return;
    ir_each_child(node, find_nest, nest);
    if (nest->found && node->kind == IR_FOR)
        VEC_PUSH(nest->w->arena, nest->loops, node);
}

enum { FEEDS_SPATIAL = 1, FEEDS_REDUCTION = 2, FEEDS_BOTH = 3 };

static unsigned axes_fed_by(const BlockNest *nest, IrRef loop) {
    unsigned fed = 0;
    IR_EACH (axis, nest->block->node->block.axes) {
        if (axis->axis.value && ir_mentions(nest->w->arena, axis->axis.value, loop->loop.var))
            fed |= axis->axis.kind == IR_AXIS_REDUCE ? FEEDS_REDUCTION : FEEDS_SPATIAL;
    }
    return fed;
}

// Which kinds of the nest's loops stand in the expression.
static unsigned loops_in(const BlockNest *nest, IrRef expr) {
    unsigned kinds = 0;
    IR_EACH (loop, nest->loops) {
        if (ir_mentions(nest->w->arena, expr, loop->loop.var))
            kinds |= axes_fed_by(nest, loop) & FEEDS_REDUCTION ? FEEDS_REDUCTION : FEEDS_SPATIAL;
    }
    return kinds;
}

static bool share_loop(const BlockNest *nest, IrRef a, IrRef b) {
    IR_EACH (loop, nest->loops) {
        if (ir_mentions(nest->w->arena, a, loop->loop.var) &&
            ir_mentions(nest->w->arena, b, loop->loop.var))
            return true;
    }
    return false;
}

// TVM judges the text before it is simplified. That may add up the nest's loops, each once, and
// scale and split them.
static bool is_written_plainly(const BlockNest *nest, IrRef expr) {
    if (expr->kind == IR_VAR || !loops_in(nest, expr))
        return true;
    if (expr->kind != IR_BINARY || !may_visit(nest->w))
        return false;
    IrOp op = expr->binary.op;
    IrRef a = expr->binary.a, b = expr->binary.b;
    if (op == IR_OP_ADD || op == IR_OP_MUL)
        return !share_loop(nest, a, b) && is_written_plainly(nest, a) &&
               is_written_plainly(nest, b);
    bool splits = (op == IR_OP_FLOORDIV || op == IR_OP_FLOORMOD) &&
                  declared_value(nest->w, b)->range.lo <= declared_value(nest->w, a)->range.hi + 1;
    return (splits || op == IR_OP_SUB) && !loops_in(nest, b) && is_written_plainly(nest, a);
}

// Loop variables in sums, quotients and remainders.
static bool is_affine(Term value) {
    if (!(value->origins & ~ORIGIN_SIZE))
        return true;
    if (value->kind == TERM_VAR)
        return value->own_origin == ORIGIN_LOOP;
    size_t varying = 0;
    for (size_t i = 0; i < value->count; i++) {
        varying += (value->args[i]->origins & ORIGIN_LOOP) != 0;
        if (!is_affine(value->args[i]))
            return false;
    }
    return value->kind == TERM_SUM ||
           (value->kind >= TERM_PRODUCT && value->kind <= TERM_MOD && varying == 1);
}

// Two axes may share a loop only as its quotient and its remainder.
static bool is_independent(Terms *terms, const Block *block, const Term *value) {
    const TermVec *lists[] = {&block->spatial, &block->reduced};
    for (size_t i = 0; i < term_parts(*value); i++) {
        Term part = term_part(*value, i);
        for (size_t list = 0; part->origins & ORIGIN_LOOP && list < COUNT_OF(lists); list++) {
            VEC_EACH (other, *lists[list]) {
                if (other != value && part->kind == TERM_VAR && term_mentions(terms, *other, part))
                    return false;
            }
        }
    }
    return true;
}

// TVM wants the loops of an axis to fill a range: they count up, each in steps that the smaller
// ones reach. Only a predicate lets it split a range unevenly.
static bool is_dense(const Block *block, Term value) {
    IrRef predicate = block->node->block.predicate;
    for (size_t i = 0; i < term_parts(value); i++) {
        Term part = term_part(value, i);
        Wide step = term_factor(value, i), reach = 1;
        if (!(part->origins & ORIGIN_LOOP) || part->origins & ORIGIN_SIZE)
            continue;
        for (size_t j = 0; j < term_parts(value); j++) {
            Term other = term_part(value, j);
            if (term_factor(value, j) < step && other->origins & ORIGIN_LOOP)
                reach += term_factor(value, j) * wide_min(other->range.hi, INT32_MAX);
        }
        bool is_uneven = (part->kind == TERM_DIV || part->kind == TERM_MOD) &&
                         (part->args[0]->range.lo || !term_is_constant(part->args[1]) ||
                          part->args[1]->constant < 1 ||
                          (part->args[0]->range.hi + 1) % part->args[1]->constant);
        if (step < 0 || step > reach || (is_uneven && (!predicate || ir_is_int(predicate, 1))))
            return false;
    }
    return true;
}

typedef struct {
    IrRef scope, buffer;
    size_t count;
} WriterCount;

static IrWalk count_writers(IrRef node, void *context) {
    WriterCount *writers = context;
    if (node->kind != IR_BLOCK || node == writers->scope)
        return ir_is_stmt(node) ? IR_WALK_INTO : IR_WALK_PRUNE;
    IR_EACH (region, node->block.writes)
        writers->count += region->region.buffer == writers->buffer;
    return IR_WALK_PRUNE;
}

// TVM counts the regions that blocks declare, and knows a thread's own total by the scope "local".
static bool has_plain_totals(const BlockNest *nest, IrRef scope) {
    IrList stores = ir_collect(nest->w->arena, nest->block->node->block.init, IR_STORE);
    IR_EACH (store, stores) {
        WriterCount writers = {scope, store->access.buffer};
        ir_walk(nest->w->arena, scope, count_writers, &writers);
        if (writers.count > 1 || ir_has_tagged_scope(store->access.buffer->buffer.data))
            return false;
    }
    return true;
}

static bool has_plain_axes(const BlockNest *nest) {
    Walk *w = nest->w;
    const Block *block = nest->block;
    IR_EACH (axis, block->node->block.axes) {
        if ((axis->axis.kind != IR_AXIS_SPATIAL && axis->axis.kind != IR_AXIS_REDUCE) ||
            !axis->axis.value || ir_contains_kind(w->arena, axis->axis.value, IR_CAST) ||
            !is_written_plainly(nest, axis->axis.value))
            return false;
    }
    VEC_EACH (value, block->spatial) {
        if (!is_affine(*value) || !is_independent(w->terms, block, value) ||
            !is_dense(block, *value))
            return false;
    }
    VEC_EACH (value, block->reduced) {
        if (!is_affine(*value) || !is_independent(w->terms, block, value) ||
            term_stride(*value) > 1 || !is_dense(block, *value))
            return false;
    }
    return true;
}

// Each thread index that it reduces over must be bound by a loop of its own nest.
static bool has_plain_loops(const BlockNest *nest) {
    Walk *w = nest->w;
    unsigned bound = 0;
    IR_EACH (loop, nest->loops) {
        unsigned fed = axes_fed_by(nest, loop);
        if (fed == FEEDS_BOTH || loops_in(nest, loop->loop.min) ||
            loops_in(nest, loop->loop.extent))
            return false;
        if (fed == FEEDS_REDUCTION && loop->loop.kind == IR_LOOP_THREAD)
            bound |= 1U << ir_loop_thread(loop);
    }
    for (IrThread index = IR_THREAD_X; index <= IR_THREAD_Z; index++) {
        VEC_EACH (value, nest->block->reduced) {
            if (counter_feeds(w->terms, &w->place.kernel->indices[index], *value) &&
                !(bound >> index & 1))
                return false;
        }
    }
    return true;
}

static bool scales_or_splits(Walk *w, IrRef axis, Term sum) {
    IrList operations = ir_collect(w->arena, axis, IR_BINARY);
    IR_EACH (operation, operations) {
        if (operation->binary.op >= IR_OP_MUL && declared_value(w, operation->binary.a) == sum)
            return true;
    }
    return false;
}

// The sum that a predicate keeps below `end` must be a whole axis, a part that the axis scales or
// splits, or its lowest part with the next one counting in steps of `end`.
static bool fits_axes(const BlockNest *nest, IrRef bounded, Term end) {
    Walk *w = nest->w;
    Term sum = declared_value(w, bounded);
    IR_EACH (axis, nest->block->node->block.axes) {
        if (!axis->axis.value || !share_loop(nest, axis->axis.value, bounded))
            continue;
        Term rest = term_sub(w->terms, declared_value(w, axis->axis.value), sum);
        bool is_lowest = !(rest->origins & ORIGIN_LOOP) || term_is(end, term_stride(rest));
        if (!is_lowest && !scales_or_splits(w, axis->axis.value, sum))
            return false;
    }
    return true;
}

// Upper bounds, each on the reduction's loops or on the others. The store of the total keeps the
// latter, but only as operands of an `and`.
static bool is_plain_predicate(const BlockNest *nest, IrRef predicate, bool in_and) {
    if (!predicate || predicate->kind == IR_INT_IMM)
        return true;
    IrOp op = predicate->kind == IR_BINARY ? predicate->binary.op : IR_OP_UNMODELLED;
    if (op == IR_OP_AND)
        return is_plain_predicate(nest, predicate->binary.a, true) &&
               is_plain_predicate(nest, predicate->binary.b, true);
    if ((op != IR_OP_LT && op != IR_OP_LE) || loops_in(nest, predicate->binary.b) ||
        ir_contains_kind(nest->w->arena, predicate->binary.a, IR_CAST))
        return false;
    Term bounded = declared_value(nest->w, predicate->binary.a);
    Term end =
        term_plus(nest->w->terms, declared_value(nest->w, predicate->binary.b), op == IR_OP_LE);
    if (!is_written_plainly(nest, predicate->binary.a) ||
        !fits_axes(nest, predicate->binary.a, end))
        return false;
    unsigned kinds = loops_in(nest, predicate->binary.a);
    return (kinds == FEEDS_REDUCTION || (in_and && kinds != FEEDS_BOTH)) &&
           (!kinds || (is_affine(bounded) && term_stride(bounded) <= 1));
}

typedef struct {
    IrRef block, total;
} TotalSought;

static IrWalk stop_at_total(IrRef node, void *context) {
    const TotalSought *sought = context;
    if (node == sought->block)
        return IR_WALK_PRUNE;
    return ir_is_access(node) && node->access.buffer->buffer.data == sought->total ? IR_WALK_STOP
                                                                                   : IR_WALK_INTO;
}

static bool ends_with(IrRef statement, IrRef last) {
    if (statement == last)
        return true;
    switch (statement->kind) {
    case IR_SEQ:
        return statement->items.count &&
               ends_with(statement->items.items[statement->items.count - 1], last);
    case IR_FOR: return ends_with(statement->loop.body, last);
    case IR_ATTR: return ends_with(statement->attr.body, last);
    case IR_IF: return !statement->branch.otherwise && ends_with(statement->branch.then, last);
    default: return false;
    }
}

// The all-reduce is made, and the total stored, once all the reduction's loops have ended.
static bool may_wait_for_loops(const BlockNest *nest) {
    IrRef outermost = NULL, node = nest->block->node;
    IR_EACH (loop, nest->loops)
        outermost = axes_fed_by(nest, loop) == FEEDS_REDUCTION ? loop : outermost;
    IrList stores = ir_collect(nest->w->arena, node->block.init, IR_STORE);
    IR_EACH (store, stores) {
        TotalSought total = {node, store->access.buffer->buffer.data};
        if (outermost && !ir_walk(nest->w->arena, outermost, stop_at_total, &total))
            return false;
    }
    return !outermost || ends_with(outermost, node);
}

// The total's buffer lies around the reduction's loops, and shuffles work in it.
static bool leaves_total_on_host(const BlockNest *nest) {
    const Kernel *kernel = nest->w->place.kernel;
    IR_EACH (loop, nest->loops) {
        if (loop == kernel->node && axes_fed_by(nest, loop) == FEEDS_REDUCTION)
            return kernel_threads(nest->w->terms, kernel)->range.lo <= kernel->warp_size;
    }
    return false;
}

static TermVec reduced_digits(const BlockNest *nest) {
    Walk *w = nest->w;
    TermVec digits = {0};
    IR_EACH (loop, nest->loops) {
        if (axes_fed_by(nest, loop) != FEEDS_REDUCTION)
            continue;
        IrThread index = ir_loop_thread(loop);
        const Counter *counter = index <= IR_THREAD_Z ? &w->place.kernel->indices[index] : NULL;
        for (const Loop *serial = w->place.loop; serial && !counter; serial = serial->parent)
            counter = serial->node == loop ? &serial->counter : NULL;
        for (size_t i = 0; counter && i < counter->digits.count; i++)
            VEC_PUSH(w->arena, digits, counter->digits.items[i]);
    }
    return digits;
}

// The total is stored even if the predicate or an empty loop leaves nothing to add.
static bool may_have_no_terms(const BlockNest *nest) {
    Walk *w = nest->w;
    Terms *terms = w->terms;
    TermVec digits = reduced_digits(nest);
    Term outside = w->place.path, at_first = w->place.path;
    VEC_EACH (digit, digits) {
        outside = term_without(terms, outside, conjuncts_with(terms, *digit, outside));
        at_first = term_substitute(terms, at_first, *digit, terms->zero);
    }
    return prover_prove(w->facts->prover, term_and(terms, w->place.given, outside), at_first)
               .kind != SOLUTION_NONE;
}

void doubt_across_threads(Walk *w, const Block *block, Term runs, Term first) {
    Terms *terms = w->terms;
    IrRef node = block->node;
    BlockNest nest = {w, block};
    IrRef scope = block->parent ? block->parent->node : w->place.function->function.body;
    find_nest(scope, &nest);
    if (!has_plain_axes(&nest) || !has_plain_loops(&nest) || !may_wait_for_loops(&nest))
        doubt(w, node, ACT_ACCESS, "TVM may make no all-reduce of a block with such axes or loops");
    else if (!is_plain_predicate(&nest, node->block.predicate, false))
        doubt(w, node, ACT_ACCESS, "TVM may make no all-reduce with this predicate, or drop it");
    else if (!has_plain_totals(&nest, scope))
        doubt(w, node, ACT_ACCESS,
              "TVM may make no all-reduce of a total that another block writes, or whose scope has "
              "a tag");
    else if (leaves_total_on_host(&nest))
        doubt(w, node, ACT_ACCESS,
              "TVM allocates its total outside the kernel, where all threads share it");
    else if (may_have_no_terms(&nest))
        doubt(w, node, ACT_ACCESS, "TVM stores its total even where there is nothing to add");
    Term around =
        term_without(terms, term_without(terms, w->place.path, runs), w->place.kernel->launched);
    if (differs_by_thread(w, around))
        doubt(w, node, ACT_ACCESS | ACT_BARRIER,
              "some threads may skip the all-reduce that TVM makes of it");
    if (runs != terms->one &&
        prover_prove(w->facts->prover, facts_at(w->facts, &w->place), term_not(terms, first))
                .kind == SOLUTION_NONE)
        doubt_meaning(w, node,
                      "its predicate rules its init out, which an all-reduce does not need");
}
