// What the lanes of a warp do together.
#include "analyzer/check/facts/walk.h"

static Term guards_in_kernel(Walk *w) {
    return term_and(w->terms, term_without(w->terms, w->place.path, w->place.kernel->launched),
                    w->place.soft);
}

// Whether a thread meets the guards only if the first `count` lanes of its warp do, where they
// exist.
static bool lanes_go_together(Walk *w, Term guards, Wide count) {
    Terms *terms = w->terms;
    const Kernel *kernel = w->place.kernel;
    if (guards->origins & ORIGIN_OPAQUE && guards->newest >= kernel->own_from)
        return false;
    if (!kernel_thread_feeds(terms, kernel, guards) ||
        (guards == w->warp_guards && count <= kernel->warp_size))
        return true;
    Term size = term_constant(terms, wide_max(count, kernel->warp_size));
    Term first = term_mul(terms, term_div(terms, kernel_thread(terms, kernel), size), size);
    Term other = term_add(terms, first, term_counter(terms, "lane", term_constant(terms, count)));
    Term for_any = kernel_in_thread(terms, kernel, guards, other);
    Term known = term_and(terms, term_and(terms, facts_at(w->facts, &w->place), guards),
                          term_lt(terms, other, kernel_threads(terms, kernel)));
    if (!for_any || prover_prove(w->facts->prover, known, for_any).kind != SOLUTION_NONE)
        return false;
    w->warp_guards = count == kernel->warp_size ? guards : w->warp_guards;
    return true;
}

bool warp_is_together(Walk *w) {
    const Kernel *kernel = w->place.kernel;
    return kernel && kernel_has_full_warps(w->terms, kernel) &&
           lanes_go_together(w, guards_in_kernel(w), kernel->warp_size);
}

bool threads_are_together(Walk *w, unsigned count) {
    Term threads = kernel_threads(w->terms, w->place.kernel);
    return term_mod(w->terms, threads, term_constant(w->terms, count)) == w->terms->zero &&
           lanes_go_together(w, guards_in_kernel(w), count);
}

static Term lane_value(Walk *w, IrRef call) {
    const Kernel *kernel = w->place.kernel;
    const char *reason = NULL;
    if (!kernel || !kernel->names[IR_THREAD_X] || kernel->warp_size != IR_CUDA_WARP_SIZE ||
        !warp_is_together(w))
        reason = "a whole warp of 32 threads may not make this call together";
    else if (call->call.args.items[0]->int_value &&
             !term_is(kernel->indices[IR_THREAD_X].extent, IR_CUDA_WARP_SIZE))
        reason = "this call takes threadIdx.x for the lane, and it may not be";
    if (!reason)
        return term_mod(w->terms, kernel_thread(w->terms, kernel),
                        term_constant(w->terms, IR_CUDA_WARP_SIZE));
    doubt(w, call, ACT_ANY, reason);
    return term_opaque(w->terms, (Interval){0, IR_CUDA_WARP_SIZE - 1});
}

// The thread whose value this one gets. Beyond its group of `width` lanes it gets its own, except
// that an xor may reach an earlier group.
static Term source_thread(Walk *w, IrOp op, Term by, Term width) {
    Terms *terms = w->terms;
    Term thread = kernel_thread(terms, w->place.kernel), own = term_mod(terms, thread, width);
    Term start = term_sub(terms, thread, own);
    if (op == IR_OP_WARP_SHUFFLE)
        return term_add(terms, start, term_mod(terms, by, width));
    if (op == IR_OP_WARP_SHUFFLE_UP)
        return term_choice(terms, term_le(terms, by, own), term_sub(terms, thread, by), thread);
    if (op == IR_OP_WARP_SHUFFLE_XOR && by->range.lo >= 0 && by->range.hi < width->constant &&
        wide_is_power_of_two(width->constant))
        return term_add(terms, start, term_bitwise(terms, TERM_BIT_XOR, own, by));
    Term other = op == IR_OP_WARP_SHUFFLE_DOWN ? term_add(terms, thread, by)
                                               : term_bitwise(terms, TERM_BIT_XOR, thread, by);
    return term_choice(terms, term_lt(terms, other, term_add(terms, start, width)), other, thread);
}

static bool names_whole_warp(const Kernel *kernel, IrRef mask, Term value) {
    return ir_is_call(mask, IR_OP_WARP_ACTIVEMASK) ||
           (kernel->warp_size == IR_CUDA_WARP_SIZE &&
            (term_is(value, UINT32_MAX) || term_is(value, -1)));
}

static bool is_for_cuda(const Walk *w) {
    IrTarget target = ir_target(w->place.function);
    return target == IR_TARGET_NONE || target == IR_TARGET_CUDA;
}

// CUDA wants the lanes that make the call, no more and no fewer. A mask that is not known is taken
// to name them if the kernel has asked which lanes are active.
static bool mask_names_callers(Walk *w, Term mask) {
    Terms *terms = w->terms;
    const Kernel *kernel = w->place.kernel;
    if (!term_is_constant(mask))
        return mask->origins & ORIGIN_OPAQUE && kernel->reads_active_mask;
    uint32_t bits = (uint32_t)mask->constant;
    Wide count = __builtin_popcount(bits);
    Term lane =
        term_mod(terms, kernel_thread(terms, kernel), term_constant(terms, IR_CUDA_WARP_SIZE));
    Term named = term_lt(terms, lane, term_constant(terms, count));
    return count && !(bits & (bits + 1)) && lanes_go_together(w, guards_in_kernel(w), count) &&
           (named == terms->one ||
            prover_prove(w->facts->prover, facts_at(w->facts, &w->place), named).kind ==
                SOLUTION_NONE);
}

// Metal and WebGPU drop the width, and the nvptx target hands it to PTX as another operand.
static void doubt_shuffle(Walk *w, IrRef call, Term mask, Term width) {
    Wide size = w->place.kernel->warp_size;
    if (width->range.hi > size)
        doubt(w, call, ACT_LOAD, "a shuffle may be wider than the target's warp");
    else if (!term_is_constant(width) || width->constant < 1 || size % width->constant)
        doubt(w, call, ACT_LOAD, "the width of a shuffle may be no power of two");
    else if (!is_for_cuda(w) &&
             (width->constant < size || ir_target(w->place.function) == IR_TARGET_NVPTX))
        doubt_meaning(w, call, "this back end does not keep to the width of a shuffle");
    else if (differs_by_thread(w, w->place.soft))
        doubt(w, call, ACT_LOAD, "some lanes may skip a shuffle in a Select, And or Or");
    else if (is_for_cuda(w) && !mask_names_callers(w, mask))
        doubt(w, call, ACT_LOAD, "the mask of a shuffle may not name the lanes that make it");
}

// What is promised of a thread's own loads is not known of another's.
static bool is_alike_in_lanes(Walk *w, Term value) {
    TermSet parts = {0};
    term_gather(w->arena, &parts, value);
    VEC_EACH (part, parts.list) {
        if ((*part)->kind == TERM_APPLY && kernel_thread_feeds(w->terms, w->place.kernel, *part))
            return false;
    }
    return true;
}

// (mask, value, lane or distance, width, warp size)
static Term shuffled_value(Walk *w, IrRef call, bool together) {
    Terms *terms = w->terms;
    const IrRef *args = call->call.args.items;
    const Kernel *kernel = w->place.kernel;
    Term mask = value_of(w, args[0]);
    use_value(w, mask);
    Term value = value_of(w, args[1]), by = steering_value(w, args[2]),
         width = steering_value(w, args[3]);
    use_value(w, by);
    value_of(w, args[4]);
    if (kernel)
        doubt_shuffle(w, call, settle(w, mask, false), width);
    if (!kernel || !term_is_constant(width) || width->constant < 1 ||
        !ir_type_equal(call->type, args[1]->type))
        return unknown_value(w, call->type);
    // The hardware drops a distance's high bits.
    if (is_for_cuda(w) && call->call.op != IR_OP_WARP_SHUFFLE)
        by = term_mod(terms, by, term_constant(terms, IR_CUDA_WARP_SIZE));
    Term source = source_thread(w, call->call.op, by, width);
    if (together && !((value->origins | source->origins) & ORIGIN_OPAQUE) &&
        names_whole_warp(kernel, args[0], mask) && is_for_cuda(w) && is_alike_in_lanes(w, value)) {
        Term exact = kernel_in_thread(terms, kernel, settle(w, value, false), source);
        if (exact && !(exact->origins & ORIGIN_OPAQUE))
            return exact;
    }
    // The last operand stands for all that the other thread's value may depend on.
    Term operands[] = {value, source, w->place.path, term_opaque(terms, (Interval){0, INT64_MAX})};
    Symbol symbol = {SYMBOL_SHUFFLE, (uint32_t)w->facts->kernels.count - 1, .result = call->type};
    return symbol_apply(terms, symbol, NULL, ORIGIN_OPAQUE, operands, COUNT_OF(operands));
}

Term warp_value(Walk *w, IrRef call) {
    note_modelled(w, call, ACT_ANY);
    if (call->call.op == IR_OP_WARP_ACTIVEMASK) {
        if (w->place.kernel)
            w->place.kernel->reads_active_mask = true;
        return unknown_value(w, call->type);
    }
    if (call->call.op == IR_OP_WARP_LANE)
        return lane_value(w, call);
    bool together = warp_is_together(w);
    if (w->place.kernel && !w->quiet && !together)
        VEC_PUSH(w->arena, w->facts->partial_shuffles, (Spot){site_of(w, call), here(w)});
    return shuffled_value(w, call, together);
}
