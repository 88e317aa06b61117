// `warp` memory is spread over the lanes' registers. TVM takes the factor of threadIdx.x in the
// stores for each lane's share of a row, and makes a shuffle of a load from another lane.
#include "analyzer/check/facts/walk.h"

// In bits; NULL if it is no positive constant.
static Term share_in(Walk *w, const Access *access) {
    Terms *terms = w->terms;
    Term first = kernel_in_thread(terms, w->place.kernel, access->address, terms->zero);
    Term second = kernel_in_thread(terms, w->place.kernel, access->address, terms->one);
    Term share = first && second ? term_sub(terms, second, first) : terms->zero;
    return term_is_constant(share) && share->constant > 0 ? share : NULL;
}

static bool is_own_cell(Walk *w, const Access *access, Term share) {
    Terms *terms = w->terms;
    const Counter *lane = &w->place.kernel->indices[IR_THREAD_X];
    if (!share)
        return false;
    Term owner = term_mod(terms, term_div(terms, access->address, share), lane->extent);
    return prover_prove(w->facts->prover, facts_at(w->facts, &w->place),
                        term_eq(terms, owner, lane->value))
               .kind == SOLUTION_NONE;
}

// TVM rewrites only one such buffer of a kernel, after it has shrunk or padded the rows, and takes
// all of a vector from one lane. A buffer that it leaves is private.
static bool becomes_shuffle(Walk *w, IrRef load) {
    IrRef function = w->place.function;
    IrTarget target = ir_target(function);
    return (target == IR_TARGET_NONE || target == IR_TARGET_CUDA) && !ir_is_lowered(function) &&
           load->access.indices.count == 1 && !becomes_vector(w, load) &&
           !differs_in_warp(w, w->place.soft) && w->survey.warp_buffers <= 1;
}

// Compaction drops the cells before the first that is named, which moves the rest to other lanes.
static bool keeps_start(Walk *w, const Storage *storage) {
    return storage->has_first_cell_stored || !map_get(&w->warp_shares, storage);
}

// The lane that a shuffle takes from picks the register.
static bool names_one_register(Walk *w, const Access *access, Term share) {
    Terms *terms = w->terms;
    if (!share)
        return false;
    Term row = term_mul(terms, share, w->place.kernel->indices[IR_THREAD_X].extent);
    return !differs_in_warp(w, term_div(terms, access->address, row)) &&
           !differs_in_warp(w, term_mod(terms, access->address, share));
}

static void doubt_load(Walk *w, const Access *access, bool is_partial) {
    IrRef node = access->site.node;
    Term share = map_get(&w->warp_shares, access->storage);
    share = share ? share : share_in(w, access);
    if (is_partial)
        doubt(w, node, ACT_LOAD, "the lane that holds this cell may skip the load");
    else if (!w->expansion && node->kind == IR_LOAD &&
             !(becomes_shuffle(w, node) && keeps_start(w, access->storage) &&
               names_one_register(w, access, share)) &&
             !is_own_cell(w, access, share))
        doubt(w, node, ACT_LOAD,
              "another lane may hold this cell, and TVM may make no shuffle of it");
}

// TVM doesn't see the lane's number in it.
static bool has_loaded_index(Walk *w, IrRef store) {
    IR_EACH (index, store->access.indices) {
        if (loads_behind(w, index))
            return true;
    }
    return false;
}

// It goes to the lane's own registers, whichever lane holds the cell. If some lanes skip it, TVM
// may shift the allocation, and its cells to other lanes.
static void doubt_store(Walk *w, const Access *access, bool is_partial) {
    Term share = has_loaded_index(w, access->site.node) ? NULL : share_in(w, access);
    map_put(w->arena, &w->warp_shares, access->storage, share);
    access->storage->has_first_cell_stored |= access->address->range.lo == 0;
    if (is_partial || !is_own_cell(w, access, share))
        doubt(w, access->site.node, ACT_ACCESS, "a lane may store to a cell that another holds");
}

void doubt_warp_memory(Walk *w, const Access *access) {
    const Kernel *kernel = w->place.kernel;
    if (access->storage->scope != IR_SCOPE_WARP || !kernel || !kernel->names[IR_THREAD_X])
        return;
    bool is_partial = differs_in_warp(w, term_without(w->terms, w->place.path, kernel->launched));
    if (!access->writes)
        doubt_load(w, access, is_partial);
    else if (access->site.node->kind == IR_STORE && !w->expansion)
        doubt_store(w, access, is_partial);
}
