// GPU launches. A binding of a hardware index is no loop: it names the thread that runs the kernel.
#include "analyzer/check/facts/walk.h"
#include "ir/intrinsics/intrinsics.h"
#include "ir/make.h"
#include "ir/walk.h"

typedef struct {
    Arena *arena;
    IrVec loops[HARDWARE_INDICES];
    IrVec lanes;    // the variables that hold a lane's number
    IrThread last;  // to appear
    uint32_t inner; // a bit for each index from the first of a thread on
    // Those of blocks whose number in their cluster is bound: around the threads, and within them.
    uint32_t clustered, in_threads;
} Bindings;

static IrWalk note_binding(IrRef node, void *context) {
    Bindings *bindings = context;
    IrThread index = node->kind == IR_FOR ? ir_loop_thread(node) : IR_NO_THREAD;
    if (index <= IR_THREAD_Z) {
        bindings->last = bindings->loops[index].count ? bindings->last : index;
        if (bindings->inner || index >= IR_THREAD_X)
            bindings->inner |= 1U << index;
        VEC_PUSH(bindings->arena, bindings->loops[index], node);
    }
    if (node->kind == IR_FOR && ir_cluster_axis(node) != IR_NO_THREAD)
        *(bindings->inner ? &bindings->in_threads : &bindings->clustered) |=
            1U << ir_cluster_axis(node);
    if (node->kind == IR_BIND && ir_is_call(node->let.value, IR_OP_WARP_LANE))
        VEC_PUSH(bindings->arena, bindings->lanes, node->let.var);
    return ir_is_stmt(node) ? IR_WALK_INTO : IR_WALK_PRUNE;
}

// TVM's runtime launches one block or thread where it is asked for none. TileLang's refuses.
static Term launched_extent(Walk *w, Term asked) {
    if (ir_is_tilelangs(w->place.function))
        return asked;
    Term is_zero = term_eq(w->terms, asked, w->terms->zero);
    if (is_zero == w->terms->zero ||
        prover_prove(w->facts->prover, facts_at(w->facts, &w->place), term_not(w->terms, is_zero))
                .kind == SOLUTION_NONE)
        return asked;
    return term_choice(w->terms, is_zero, w->terms->one, asked);
}

// The largest extent that the index is bound with. `parts` are other variables made of its digits.
static Counter hardware_index(Walk *w, IrVec loops, IrVec parts) {
    Term extent = NULL;
    IrVec vars = {0};
    IR_EACH (loop, loops) {
        Term own = launched_extent(w, declared_value(w, loop->loop.extent));
        extent = extent ? term_max(w->terms, extent, own) : own;
        VEC_PUSH(w->arena, vars, loop->loop.var);
    }
    IR_EACH (part, parts)
        VEC_PUSH(w->arena, vars, part);
    return new_counter(w, ir_list_of(vars), extent ? extent : w->terms->one, true);
}

static Term instance_of(Walk *w, const Kernel *kernel, IrThread last) {
    Term args[HARDWARE_INDICES + 1] = {kernel->loop ? kernel->loop->instance : w->terms->zero};
    for (IrThread index = IR_BLOCK_X; index <= last; index++)
        args[index + 1] = kernel->indices[index].value;
    return symbol_apply(w->terms, (Symbol){SYMBOL_UNKNOWN, ++w->symbol_count, .result = IR_INT64},
                        NULL, ORIGIN_OPAQUE, args, last + 2);
}

// TVM lifts an index that is bound twice to a common loop, where their order is a hash table's.
static uint32_t innermost_indices(const Bindings *bindings) {
    for (IrThread index = IR_BLOCK_X; index <= IR_THREAD_Z; index++) {
        if (bindings->loops[index].count > 1)
            return bindings->inner | bindings->clustered | 1U << bindings->last;
    }
    return 1U << bindings->last;
}

static Kernel *launch(Walk *w, IrRef node) {
    Kernel *kernel = ARENA_NEW(w->arena, Kernel);
    *kernel = (Kernel){node,
                       w->place.function,
                       w->place.loop,
                       .own_from = terms_mark(w->terms),
                       .first = w->facts->accesses.count,
                       .explicit_barriers =
                           barriers_are_explicit(w->facts->options->barriers, w->place.function)};
    kernel->is_promised_barriers = ir_promises_barriers(kernel->function);
    kernel->explicit_barriers |= kernel->is_promised_barriers;
    if (kernel->is_promised_barriers)
        facts_assume(w->facts, &w->place, "TileLang's remaining passes keep its promises");
    Bindings bindings = {w->arena};
    ir_walk_to(w->arena, node, IR_KINDS(IR_FOR) | IR_KINDS(IR_CALL), note_binding, &bindings);
    for (IrThread index = IR_BLOCK_X; index <= IR_THREAD_Z; index++) {
        IrVec loops = bindings.loops[index];
        kernel->indices[index] =
            hardware_index(w, loops, index == IR_THREAD_X ? bindings.lanes : (IrVec){0});
        if (loops.count) {
            const char *name = ir_name(loops.items[0]->loop.var);
            kernel->names[index] = *name ? name : loops.items[0]->loop.thread;
        }
    }
    kernel->innermost = innermost_indices(&bindings) | bindings.in_threads;
    kernel->in_pass = w->state.in_pass;
    kernel->warp_size = ir_warp_size(w->place.function);
    kernel->cluster = ir_cluster_shape(w->arena, w->place.function, node);
    kernel->has_handshakes = survey_effects(&w->survey, node)->hands_over;
    kernel->launched = w->place.path;
    kernel->block_instance = instance_of(w, kernel, IR_BLOCK_Z);
    kernel->thread_instance = instance_of(w, kernel, IR_THREAD_Z);
    VEC_PUSH(w->arena, w->facts->kernels, kernel);
    return kernel;
}

// A thread binding prints no guard, so a kernel has as many threads as its host asks for.
static void compare_with_launch(Walk *w, const Kernel *kernel) {
    for (IrThread index = IR_BLOCK_X; w->launch && index <= IR_THREAD_Z; index++) {
        Term asked = w->launch->extents[index] ? launched_extent(w, w->launch->extents[index])
                                               : w->terms->one;
        Term same = term_eq(w->terms, asked, kernel->indices[index].extent);
        if (same != w->terms->one &&
            prover_prove(w->facts->prover, facts_at(w->facts, &w->place), same).kind !=
                SOLUTION_NONE)
            doubt(w, kernel->node, ACT_ANY,
                  "the host may launch it with other extents than it binds");
    }
}

static void bind_cluster_index(Walk *w, IrRef node) {
    if (!counts_from_zero_by_one(node))
        doubt(w, node, ACT_ACCESS | ACT_BARRIER, "this thread binding is not modelled");
    define_value(w, node->loop.var, NULL, cluster_index(w, ir_cluster_axis(node)), false);
    walk_statement(w, node->loop.body);
}

// The host computes every extent before the launch, so no guard within the kernel holds for it.
static Term launch_extent(Walk *w, IrRef node) {
    size_t divisors = w->facts->divisors.count, accesses = w->facts->accesses.count;
    Term extent = steering_value(w, node->loop.extent);
    if (w->place.path != w->place.kernel->launched &&
        (w->facts->divisors.count > divisors || w->facts->accesses.count > accesses))
        doubt(w, node, ACT_DIVISION | ACT_ACCESS,
              "the host computes this extent before the launch, outside its guards");
    return extent;
}

static IrWalk stop_at_test(IrRef node, void *context) {
    (void)context;
    return node->kind == IR_BINARY && node->binary.op >= IR_OP_MIN && node->binary.op <= IR_OP_GE
               ? IR_WALK_STOP
               : IR_WALK_INTO;
}

// The simplifier takes the index to be below the extent, even in the one thread of an empty launch.
static void doubt_empty_launch(Walk *w, IrRef node, Term extent) {
    if (extent->range.lo < 1 && !ir_is_lowered(w->place.function) &&
        launched_extent(w, extent) != extent &&
        !ir_walk(w->arena, node->loop.body, stop_at_test, NULL))
        RECORD(w, open,
               (Open){w->place.function, RULE_OUT_OF_BOUNDS, site_of(w, node),
                      "an extent of 0 launches one, and TVM may drop the guards against that",
                      .beyond_running = true});
}

static void bind_index(Walk *w, IrRef node) {
    if (ir_cluster_axis(node) != IR_NO_THREAD) {
        bind_cluster_index(w, node);
        return;
    }
    Terms *terms = w->terms;
    const Kernel *kernel = w->place.kernel;
    const Counter *index = &kernel->indices[ir_loop_thread(node)];
    Term min = steering_value(w, node->loop.min), extent = launch_extent(w, node);
    note_value(w, node->loop.extent, extent);
    doubt_empty_launch(w, node, extent);
    bool had_hint = w->has_partition_hint;
    w->has_partition_hint = has_partition_hint(w, node);
    Term value = term_add(terms, min, index->value);
    Term runs = extent == index->extent || launched_extent(w, extent) == index->extent
                    ? terms->one
                    : term_lt(terms, index->value, extent);
    if (!kernel->names[ir_loop_thread(node)] ||
        (kernel->function != w->place.function && runs != terms->one) ||
        (node->loop.step && !ir_is_int(node->loop.step, 1))) {
        doubt(w, node, ACT_ACCESS | ACT_BARRIER, "this thread binding is not modelled");
        value = unknown_value(w, node->loop.var->type);
    }
    define_value(w, node->loop.var, NULL, value, *ir_name(node->loop.var) != '\0');
    // TVM forgets the totals after a loop over blocks, and after the outermost thread binding.
    bool forgets_totals = ir_loop_thread(node) <= IR_BLOCK_Z ||
                          (!w->place.bound && node->loop.kind != IR_LOOP_LAUNCH);
    if (node->loop.kind != IR_LOOP_LAUNCH)
        w->place.bound |= 1U << ir_loop_thread(node);
    Term barriers = walk_under(w, runs, node->loop.body);
    w->has_partition_hint = had_hint;
    if (forgets_totals)
        w->totals = (Map){0};
    w->phase = term_add(terms, w->phase, term_choice(terms, runs, barriers, terms->zero));
}

void walk_thread_binding(Walk *w, IrRef node) {
    if (w->place.kernel) {
        bind_index(w, node);
        return;
    }
    Term phase = w->phase;
    size_t exits = w->exits.count;
    if (ir_is_device_kernel(w->place.function))
        doubt_device_region(w, w->place.function->function.body);
    Kernel *kernel = w->place.kernel = launch(w, node);
    compare_with_launch(w, kernel);
    doubt_partial_clusters(w);
    doubt_webgpu_grid(w);
    w->phase = w->terms->zero;
    bind_index(w, node);
    kernel->end = w->facts->accesses.count;
    w->totals = (Map){0};
    w->exits.count = exits;
    w->phase = phase;
}

Optional open_optional(Walk *w, IrRef condition, size_t first_access) {
    bool refuses = condition && !ir_is_call(condition, IR_OP_THREAD_INVARIANT);
    // It does not get as far as the loads in a condition.
    for (size_t i = first_access; condition && i < w->facts->accesses.count; i++)
        w->facts->accesses.items[i].hidden = true;
    return (Optional){w->facts->accesses.count, .refuses_barrier = refuses,
                      .queue_barriers = w->queue_barriers};
}

void close_optional(Walk *w, Optional optional, Term barriers) {
    optional.end = w->facts->accesses.count;
    optional.middle = optional.middle ? optional.middle : optional.end;
    optional.has_barrier |=
        barriers != w->terms->zero || optional.queue_barriers != w->queue_barriers;
    if (awaits_barriers(w->place.kernel))
        VEC_PUSH(w->arena, w->place.kernel->optionals, optional);
}
