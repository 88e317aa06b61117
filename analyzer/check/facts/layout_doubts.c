// Accesses whose cells may not lie where the buffer says.
#include "analyzer/check/facts/walk.h"
#include "ir/intrinsics/intrinsics.h"
#include "ir/layout.h"
#include "ir/make.h"
#include "ir/walk.h"

enum { BYTE = 8 };

// Whether the vectoriser makes a Ramp of the index: the variable is only added to the rest.
static bool only_adds(Walk *w, IrRef index, IrRef var) {
    if (index->kind != IR_BINARY || index->binary.op != IR_OP_ADD)
        return index == var || !differs_by_lane(w, index);
    return only_adds(w, index->binary.a, var) && only_adds(w, index->binary.b, var);
}

// The vectorized loop that turns the access into one of neighbouring elements, or NULL. Its whole
// body must be a copy, which TVM never runs lane by lane.
static const Loop *packing_loop(Walk *w, const Access *access) {
    const Loop *loop = w->place.loop;
    IrRef copy = w->statement;
    if (!loop || loop != vectorized_loop(w) || loop->node->loop.body != copy ||
        copy->kind != IR_STORE || copy->access.value->kind != IR_LOAD ||
        !term_is_constant(loop->counter.extent) || loop->counter.extent->constant < 1 ||
        !term_is_constant(access->lane))
        return NULL;
    IR_EACH (index, access->site.node->access.indices) {
        if (!only_adds(w, index, loop->node->loop.var))
            return NULL;
    }
    Term start =
        term_combine(w->terms, access->address, 1, loop->counter.value, -(Wide)access->width);
    return counter_feeds(w->terms, &loop->counter, start) ? NULL : loop;
}

// C stores a whole word or byte for one such element, and LLVM gives each a byte of its own.
static bool doubt_partial_bytes(Walk *w, const Access *access) {
    IrRef node = access->site.node;
    if (access->width % BYTE == 0 || stored_bits(access->buffer->type) % BYTE == 0 ||
        ir_is_pointer_view(access->buffer))
        return false;
    Term bits =
        term_constant(w->terms, stored_bits(ir_access_type(access->buffer, node->access.indices)));
    Term start = at_lane(w, access->address, access->lane, w->terms->zero);
    const Loop *loop = packing_loop(w, access);
    if (loop) {
        bits = term_mul(w->terms, bits, loop->counter.extent);
        start = term_combine(w->terms, start, 1, loop->counter.value, -(Wide)access->width);
    }
    bool is_partial = (!loop && !ir_is_contiguous(node)) || bits->constant % BYTE ||
                      term_mod(w->terms, start, bits) != w->terms->zero ||
                      ir_target_is_llvm(ir_target(w->place.function));
    if (is_partial)
        doubt(w, node, ACT_ACCESS, "back ends disagree on an access to part of a byte");
    return is_partial;
}

// C finds the word of an index only for int4, uint4 and int1, and takes every index to count
// scalars. That is so no longer once TVM gives an allocation a vector type.
static bool is_misaddressed(Walk *w, const Access *access) {
    IrType type = access->buffer->type;
    IrList indices = access->site.node->access.indices;
    if (ir_is_pointer_view(access->buffer) || ir_target_is_llvm(ir_target(w->place.function)))
        return false;
    if (type.bits >= BYTE || type.code == IR_BOOL)
        return type.lanes > 1 && w->place.kernel && indices.count &&
               becomes_vector(w, indices.items[indices.count - 1]);
    bool is_divided =
        ir_type_is_integer(type) && (type.bits == 4 || (type.bits == 1 && type.code == IR_INT));
    if (type.lanes > 1)
        return is_divided;
    if (type.bits == BYTE / 2 && ir_is_tilelangs(w->place.function))
        return false;
    enum { WORD = 32 };
    return !is_divided || (access->storage->allocation && access->address->range.hi >= WORD &&
                           !ir_contains_kind(w->arena, w->place.function, IR_MATCH) &&
                           !ir_contains_call(w->arena, w->place.function, IR_OP_ACCESS_PTR) &&
                           !ir_is_device_kernel(w->place.function));
}

// TileLang packs such elements, and stores one by rewriting its byte, which no other thread may do.
static bool is_packed_by_tilelang(Walk *w, const Access *access) {
    const TeamStatement *team = w->place.team;
    if (!ir_promises_barriers(w->place.function) || stored_bits(access->buffer->type) != BYTE / 2)
        return false;
    if (!access->writes || ir_is_in_registers(access->buffer))
        return true;
    if (team && team->is_operation)
        facts_assume(w->facts, &w->place, "a tile operation stores packed elements in whole bytes");
    return team && team->is_operation;
}

// TVM shrinks and pads an allocation, taking each index to stay in its dimension.
static void doubt_run_on(Walk *w, const Access *access) {
    size_t rank = access->buffer->buffer.shape.count;
    bool may_shrink = access->storage->allocation && ir_awaits_lowering(access->storage->function);
    if (!access->spans_rows || !may_shrink || rank < 2 || !access->view->shape[rank - 1])
        return;
    Term stays = term_lt(w->terms, access->indices[rank - 1], access->view->shape[rank - 1]);
    if (prover_prove(w->facts->prover, facts_at(w->facts, &w->place), stays).kind != SOLUTION_NONE)
        doubt(w, access->site.node, ACT_ACCESS, "it runs on into the next row, which TVM may move");
}

// TVM tells LLVM that a view of a computed pointer overlaps no other buffer. Only the parameters of
// a function without `noalias` are spared.
static void doubt_second_root(Walk *w, const Access *access) {
    const Storage *storage = access->storage;
    IrRef function = w->place.function;
    IrTarget target = ir_target(function);
    bool is_llvm = target == IR_TARGET_NONE ? !w->place.kernel : ir_target_is_llvm(target);
    if (!is_llvm || w->quiet || ir_is_pointer_view(access->buffer) ||
        function != (storage->allocation ? storage->function : w->facts->entry) ||
        !(storage->allocation || ir_is_int(ir_lookup(function->function.attrs, "noalias"), 1)))
        return;
    const View *view = view_root(access->view);
    const void *root = view->base.derived ? view->buffer->buffer.data : storage->pointer;
    const void *first = map_get(&w->alias_root, storage);
    bool has_several = first && first != root;
    map_put(w->arena, &w->alias_root, storage, has_several ? storage : root);
    if (has_several && (access->writes || storage->writes))
        doubt(w, access->site.node, ACT_ACCESS,
              "LLVM is told that a view of a computed pointer overlaps no other buffer");
}

void doubt_layout(Walk *w, const Access *access) {
    doubt_second_root(w, access);
    doubt_run_on(w, access);
    IrRef node = access->site.node;
    IrType type = access->buffer->type;
    bool is_vector_of_bools = type.code == IR_BOOL && w->place.kernel &&
                              !ir_target_is_llvm(ir_target(w->place.function)) &&
                              (access->lane != w->terms->zero || becomes_vector(w, node));
    // LLVM allocates a bit for each lane, and addresses a byte.
    is_vector_of_bools |= type.code == IR_BOOL && type.lanes > 1 && access->storage->allocation;
    const View *whole = access->storage->view;
    if (type.code == IR_BOOL && !access->writes && whole && whole->buffer->type.code != IR_BOOL &&
        access->storage->scope == IR_SCOPE_GLOBAL)
        doubt(w, node, ACT_LOAD, "a byte that is read as a bool may be neither 0 nor 1");
    else if (is_vector_of_bools || !wide_is_power_of_two(stored_bits(type)))
        doubt(w, node, ACT_ACCESS, "back ends give this type different sizes");
    else if (!is_packed_by_tilelang(w, access) && !doubt_partial_bytes(w, access) &&
             is_misaddressed(w, access))
        doubt(w, node, ACT_ACCESS, "C computes another address for an element of this type");
}
