// Blocks: their axes, regions, predicate and init.
#include "analyzer/check/facts/walk.h"
#include "ir/intrinsics/intrinsics.h"
#include "ir/make.h"
#include "ir/walk.h"

static Term exact_value(Walk *w, IrRef expr) {
    w->quiet++;
    Term value = term_exact(w->terms, value_of(w, expr));
    w->quiet--;
    w->moment++;
    return value;
}

static Region region_by(Walk *w, IrRef written, bool writable, Term (*value)(Walk *, IrRef)) {
    IrList ranges = written->region.ranges;
    const View *view = view_of(w, written->region.buffer);
    Region region = {view, .writable = writable};
    if (ranges.count == view->buffer->buffer.shape.count) {
        region.mins = ARENA_ARRAY(w->arena, Term, ranges.count);
        region.lasts = ARENA_ARRAY(w->arena, Term, ranges.count);
    }
    for (size_t i = 0; region.mins && i < ranges.count; i++) {
        region.mins[i] = value(w, ranges.items[i]->range.min);
        Term extent = value(w, ranges.items[i]->range.extent);
        region.lasts[i] = extent == w->terms->one
                              ? region.mins[i]
                              : term_plus(w->terms, term_add(w->terms, region.mins[i], extent), -1);
    }
    return region;
}

static bool depends_on_inputs(const Region *region) {
    for (size_t i = 0; region->mins && i < region->view->buffer->buffer.shape.count; i++) {
        if (region->lasts[i]->origins & ORIGIN_INPUT)
            return true;
    }
    return false;
}

// A parameter's region is never compiled, and TVM reasons about it as if nothing wrapped.
static void declare_region(Walk *w, Block *block, IrRef written, bool writable) {
    Region region = region_by(w, written, writable, declared_value);
    block_declare(w->terms, block, region);
    if (!region.view->base.storage->allocation && depends_on_inputs(&region))
        block_declare(w->terms, block, region_by(w, written, writable, exact_value));
}

static void declare_regions(Walk *w, Block *block) {
    w->declaring = block;
    IR_EACH (region, block->node->block.writes)
        declare_region(w, block, region, true);
    IR_EACH (region, block->node->block.reads)
        declare_region(w, block, region, false);
    w->declaring = NULL;
}

// Returns the condition that this axis puts on running the init.
static Term bind_axis(Walk *w, Block *block, IrRef axis) {
    Terms *terms = w->terms;
    IrRef domain = axis->axis.domain, var = axis->axis.var, written = axis->axis.value;
    Term value = written ? steering_value(w, written) : unknown_value(w, var->type);
    define_value(w, var, written, value, false);
    attach_rereads(w, var, note_rereads(w, NULL, written));
    Term min = domain ? declared_value(w, domain->range.min) : NULL;
    Term extent = domain ? declared_value(w, domain->range.extent) : NULL;
    RECORD(w, axes, (AxisValue){site_of(w, axis), here(w), value, min, extent});
    if (axis->axis.kind != IR_AXIS_REDUCE) {
        VEC_PUSH(w->arena, block->spatial, value);
        return terms->one;
    }
    VEC_PUSH(w->arena, block->reduced, value);
    return term_eq(terms, value, min ? min : terms->zero);
}

static bool is_fed_by_threads(Walk *w, TermVec values) {
    VEC_EACH (value, values) {
        if (w->place.kernel && kernel_thread_feeds(w->terms, w->place.kernel, *value))
            return true;
    }
    return false;
}

typedef struct {
    IrRef block, buffer;
} SoleWriter;

static IrWalk stop_at_other_writer(IrRef node, void *context) {
    const SoleWriter *sought = context;
    if (node->kind == IR_STORE && node->access.buffer == sought->buffer)
        return IR_WALK_STOP;
    return node == sought->block || !ir_is_stmt(node) ? IR_WALK_PRUNE : IR_WALK_INTO;
}

// TVM makes an all-reduce only of a block that is the one writer of its buffer in its scope.
static void note_totals(Walk *w, Block *block) {
    IrRef scope = block->parent ? block->parent->node : w->place.function->function.body;
    IrList stores = ir_collect(w->arena, block->node->block.init, IR_STORE);
    IR_EACH (store, stores) {
        SoleWriter sought = {block->node, store->access.buffer};
        if (ir_walk(w->arena, scope, stop_at_other_writer, &sought))
            map_put(w->arena, &w->totals, sought.buffer, block);
    }
}

// The buffers that a block declares, or that a script leaves TVM to infer.
static IrList buffers_used(Walk *w, IrRef node, bool written) {
    IrVec buffers = {0};
    IrList regions = written ? node->block.writes : node->block.reads;
    IR_EACH (region, regions)
        VEC_PUSH(w->arena, buffers, region->region.buffer);
    if (!(written ? node->block.infers_writes : node->block.infers_reads))
        return ir_list_of(buffers);
    IrList accesses = ir_collect(w->arena, node, written ? IR_STORE : IR_LOAD);
    IR_EACH (access, accesses)
        VEC_PUSH(w->arena, buffers, access->access.buffer);
    return ir_list_of(buffers);
}

// TVM runs a block that reads a total and writes no local memory in the first of the threads that
// made the total, unless the block binds their index itself.
static Term first_thread_guard(Walk *w, IrRef node) {
    Terms *terms = w->terms;
    Term first = terms->one, unguarded = terms->zero;
    if (!w->totals.count)
        return first;
    IrList written = buffers_used(w, node, true), read = buffers_used(w, node, false);
    IR_EACH (buffer, written) {
        if (ir_scope(buffer) != IR_SCOPE_LOCAL || ir_has_tagged_scope(buffer->buffer.data))
            continue;
        if (!node->block.infers_writes || look_up(w, buffer->buffer.data))
            return first;
        unguarded = term_opaque_condition(terms); // it counts only if it was placed here
    }
    IR_EACH (buffer, read) {
        const Block *reduction = map_get(&w->totals, buffer);
        for (IrThread index = IR_THREAD_X; reduction && index <= IR_THREAD_Z; index++) {
            const Counter *thread = &w->place.kernel->indices[index];
            VEC_EACH (value, reduction->reduced) {
                if (!(w->place.bound >> index & 1) && counter_feeds(terms, thread, *value))
                    first = term_and(terms, first, term_eq(terms, thread->value, terms->zero));
            }
        }
    }
    return term_or(terms, first, unguarded);
}

static void note_cross_thread_reduction(Walk *w, Block *block, Term runs, Term first) {
    block->across_threads = true;
    note_totals(w, block);
    doubt_across_threads(w, block, runs, first);
}

// Returns the guard that TVM adds to it.
static Term walk_inside(Walk *w, Block *block, Term runs) {
    IrRef node = block->node;
    Term first = w->terms->one;
    IR_EACH (axis, node->block.axes)
        first = term_and(w->terms, first, bind_axis(w, block, axis));
    if (node->block.init && is_fed_by_threads(w, block->reduced))
        note_cross_thread_reduction(w, block, runs, first);
    Term added = block->across_threads ? w->terms->one : first_thread_guard(w, node);
    guard(w, added);
    // For that it binds the index again, after which any index of a thread may be the innermost.
    for (IrThread index = IR_THREAD_X; added != w->terms->one && index <= IR_THREAD_Z; index++)
        w->place.kernel->innermost |= 1U << index;
    IR_EACH (match, node->block.matches) {
        walk_in_scope(w, match);
        doubt_moved_layout(w, match, node->block.body);
    }
    declare_regions(w, block);
    w->place.block = block;
    IR_EACH (buffer, node->block.buffers)
        walk_alloc(w, ir_alloc(w->arena, buffer));
    if (node->block.init) {
        Optional optional = open_optional(w, NULL, 0);
        Term barriers = walk_under(w, first, node->block.init);
        if (barriers != w->terms->zero)
            close_optional(w, optional, barriers);
        w->phase =
            term_add(w->terms, w->phase, term_choice(w->terms, first, barriers, w->terms->zero));
    }
    walk_statement(w, node->block.body);
    return added;
}

// Only a matched buffer whose strides are variables learns of the padding.
static IrWalk stop_at_flat_use(IrRef node, void *context) {
    IrRef buffer = context;
    if (node->kind == IR_MATCH && node->match.source->region.buffer == buffer) {
        IrList strides = node->match.buffer->buffer.strides;
        bool has_rows = node->match.buffer->buffer.shape.count > 1;
        return has_rows && (!strides.count || strides.items[0]->kind != IR_VAR) ? IR_WALK_STOP
                                                                                : IR_WALK_PRUNE;
    }
    if (node->kind == IR_BUFFER)
        return node != buffer && node->buffer.data == buffer->buffer.data ? IR_WALK_STOP
                                                                          : IR_WALK_PRUNE;
    IrRef element = ir_is_call(node, IR_OP_ADDRESS_OF) && node->call.args.count
                        ? node->call.args.items[0]
                        : NULL;
    bool points = node == buffer->buffer.data ||
                  (element && element->kind == IR_LOAD && element->access.buffer == buffer);
    return points ? IR_WALK_STOP : IR_WALK_INTO;
}

static void doubt_annotations(Walk *w, IrRef node) {
    if (ir_annotations_change_body(node->block.annotations))
        doubt_meaning(w, node, "an annotation that changes what the block does is not modelled");
    IrList padded = ir_lookup(node->block.annotations, "buffer_dim_align")
                        ? buffers_used(w, node, true)
                        : (IrList){0};
    IR_EACH (buffer, padded) {
        if (!ir_walk(w->arena, w->place.function->function.body, stop_at_flat_use, (void *)buffer))
            doubt(w, node, ACT_ACCESS,
                  "TVM pads the rows of a buffer that is also used as if flat");
    }
}

void walk_block(Walk *w, IrRef node) {
    Terms *terms = w->terms;
    Term runs = terms->one, before = w->phase;
    doubt_annotations(w, node);
    if (node->block.predicate) {
        Term value = steering_value(w, node->block.predicate);
        note_value(w, node->block.predicate, value);
        runs = term_truth(terms, value);
        doubt_mask(w, node->block.predicate);
        note_control(w, node->block.predicate, runs);
        note_guard(w, node->block.predicate);
        guard(w, runs);
        note_tested(w, node->block.predicate, node);
    }
    Optional optional = open_optional(w, node->block.predicate, w->facts->accesses.count);
    Block *block = arena_copy(w->arena, &(Block){node, w->place.block}, sizeof *block);
    Term added = walk_inside(w, block, runs);
    doubt_staged_copy(w, node, optional.first);
    optional.refuses_barrier |= added != terms->one;
    runs = term_and(terms, runs, added);
    // Under the predicate of an all-reduce, TVM leaves only each thread's own partial total.
    if (runs != terms->one && !block->across_threads)
        close_optional(w, optional, term_sub(terms, w->phase, before));
    w->phase = term_add(terms, before,
                        term_choice(terms, runs, term_sub(terms, w->phase, before), terms->zero));
}
