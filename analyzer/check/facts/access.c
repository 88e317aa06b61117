// Loads and stores: each becomes an access of one scalar, at a lane that is a variable.
#include "analyzer/check/facts/walk.h"
#include "ir/intrinsics/intrinsics.h"
#include "ir/layout.h"
#include "ir/make.h"

static const char *unmodelled_layout(IrRef node) {
    IrRef buffer = node->access.buffer;
    IrList indices = node->access.indices;
    if (buffer->buffer.layout == IR_LAYOUT_UNMODELLED || buffer->type.scalable ||
        !stored_bits(buffer->type))
        return "its buffer's layout is not modelled";
    bool fits = indices.count == buffer->buffer.shape.count;
    for (size_t i = 0; i < indices.count; i++) {
        IrType type = indices.items[i]->type;
        fits &= is_integral(type) && (i + 1 == indices.count || !ir_type_is_vector(type));
    }
    return fits ? NULL : "its indices do not fit its buffer";
}

// A matched buffer's rows lie end to end only if they do so in its source.
static bool is_compact(Terms *terms, const View *view) {
    Term row = terms->one;
    for (size_t i = view->buffer->buffer.shape.count; view->source && i-- > 0;) {
        if (!view->shape[i] || (view->shape[i] != terms->one && view->strides[i] != row))
            return false;
        row = term_mul(terms, row, view->shape[i]);
    }
    return true;
}

// The lanes of an access run over the last index's lanes, and within those over the element's.
static Access locate(Walk *w, IrRef node, Term *indices) {
    Terms *terms = w->terms;
    IrRef buffer = node->access.buffer;
    IrList written = node->access.indices;
    const View *view = view_of(w, buffer);
    Term lane = lane_of(w, ir_access_type(buffer, written));
    if (lane->extent && !term_is_constant(lane->extent))
        guard(w, term_lt(terms, lane, lane->extent));
    Term per_element = term_constant(terms, buffer->type.lanes);
    for (size_t i = 0; i < written.count; i++) {
        doubt_index_bounds(w, node, view->base.storage, indices[i]);
        indices[i] = settle(w, indices[i], true);
        if (buffer->type.lanes > 1 && ir_type_is_vector(written.items[i]->type))
            indices[i] = term_substitute(terms, indices[i], lane_of(w, written.items[i]->type),
                                         term_div(terms, lane, per_element));
    }
    unsigned width = ir_type_storage_bits(buffer->type);
    Term address = term_combine(terms, view->base.offset, 1, view_position(w->terms, view, indices),
                                stored_bits(buffer->type));
    if (buffer->type.lanes > 1)
        address = term_combine(terms, address, 1, term_mod(terms, lane, per_element), width);
    return (Access){site_of(w, node),
                    .storage = view->base.storage,
                    .buffer = buffer,
                    .view = view,
                    .indices = indices,
                    .address = address,
                    .width = width,
                    .lane = lane,
                    .writes = node->kind == IR_STORE,
                    .spans_rows = ir_may_span_rows(node) && is_compact(terms, view)};
}

static bool adds_load(IrRef expr) {
    if (expr->kind == IR_CAST)
        return adds_load(expr->operand);
    bool sums =
        expr->kind == IR_BINARY && (expr->binary.op == IR_OP_ADD || expr->binary.op == IR_OP_SUB);
    return sums ? adds_load(expr->binary.a) || adds_load(expr->binary.b) : expr->kind == IR_LOAD;
}

// Any other vector is printed as a gather.
static bool is_aligned_run(Walk *w, IrRef node, Term last) {
    Terms *terms = w->terms;
    const Loop *loop = vectorized_loop(w);
    IrRef index = node->access.indices.items[node->access.indices.count - 1];
    IrType type = index->type;
    Term lane = loop ? loop->counter.value : lane_of(w, type);
    Term lanes = loop ? loop->counter.extent : term_constant(terms, type.lanes);
    // TVM knows nothing of a loaded value, so it must be scaled. WebGPU keeps the base of any.
    if (ir_target(w->place.function) == IR_TARGET_WEBGPU)
        return false;
    IrRef base = index->kind == IR_RAMP ? index->ramp.base : index;
    return term_mod(terms, term_sub(terms, last, lane), lanes) == terms->zero && !adds_load(base);
}

static bool is_scattered(Walk *w, IrRef node, const Term *indices) {
    IrList written = node->access.indices;
    bool is_vector = false;
    IR_EACH (index, written)
        is_vector |= becomes_vector(w, index);
    return is_vector && !is_aligned_run(w, node, settle(w, indices[written.count - 1], false));
}

static Term *index_values(Walk *w, IrRef node) {
    IrList written = node->access.indices;
    Term *indices = ARENA_ARRAY(w->arena, Term, written.count);
    size_t first = w->facts->accesses.count;
    for (size_t i = 0; i < written.count; i++)
        indices[i] = value_of(w, written.items[i]);
    if (first < w->facts->accesses.count && is_scattered(w, node, indices))
        note_cached_loads(w, node, first, true);
    doubt_flattening(w, node);
    return indices;
}

static bool is_modelled(Walk *w, IrRef node) {
    const char *reason = unmodelled_layout(node);
    if (reason)
        touch_anywhere(w, (Access){site_of(w, node),
                                   .storage = pointer_of(w, node->access.buffer).storage,
                                   .writes = node->kind == IR_STORE, .vague = reason});
    return !reason;
}

// Guards what follows with the lanes that are on.
static Term apply_predicate(Walk *w, IrRef node, IrType type) {
    IrRef predicate = node->access.predicate;
    if (!predicate)
        return w->terms->one;
    Term value = steering_value(w, predicate);
    doubt_predicate(w, node);
    note_value(w, predicate, value);
    if (ir_type_is_vector(predicate->type) && predicate->type.lanes != type.lanes)
        value = unknown_value(w, ir_type_with_lanes_of(IR_BOOL_TYPE, type));
    guard(w, term_truth(w->terms, value));
    return term_truth(w->terms, value);
}

// The lanes that are off hold anything, which only a store under the same mask is sure to drop.
static void doubt_idle_lanes(Walk *w, IrRef load, Term on) {
    IrRef mask = w->statement->kind == IR_STORE ? w->statement->access.predicate : NULL;
    if (!mask || term_truth(w->terms, declared_value(w, mask)) != on)
        doubt(w, load, ACT_LOAD, "the lanes that its mask leaves undefined may be used");
}

Term load_value(Walk *w, IrRef load) {
    Term *indices = index_values(w, load);
    if (!is_modelled(w, load))
        return unknown_value(w, load->type);
    IrType type = ir_access_type(load->access.buffer, load->access.indices);
    Place before = w->place;
    Term on = apply_predicate(w, load, type);
    Access access = locate(w, load, indices);
    doubt_layout(w, &access);
    if (access.storage->holds_total && access.storage->view &&
        !ir_type_equal(type, access.storage->view->buffer->type))
        doubt(w, load, ACT_ANY, "TVM replaces any load of an all-reduce's result by the total");
    if (ir_type_equal(type, load->type))
        look_up_contents(w, &access, type);
    touch(w, access);
    // TVM's passes don't list a load again that stands in a declared index.
    if (w->declaring)
        block_declare(w->terms, w->declaring, (Region){access.view, indices, indices});
    w->place = before;
    if (on != w->terms->one)
        doubt_idle_lanes(w, load, on);
    Term value = access.value ? access.value : unknown_value(w, load->type);
    note_loaded_integer(w, &access, type, value);
    return on == w->terms->one ? value
                               : term_choice(w->terms, on, value, unknown_value(w, load->type));
}

static bool stores_what_it_read(const Walk *w, const Access *write) {
    const Facts *facts = w->facts;
    const Access *read =
        facts->accesses.count ? &facts->accesses.items[facts->accesses.count - 1] : NULL;
    return read && read->site.node == write->site.node->access.value &&
           read->storage == write->storage && read->address == write->address &&
           read->width == write->width;
}

// In a reduction across threads, a cell ends with the total of them all.
static Term stored_value(Walk *w, Term value) {
    if (!value || !w->place.block || !w->place.block->across_threads)
        return value;
    use_value(w, value);
    return NULL;
}

void walk_store(Walk *w, IrRef store) {
    size_t first = w->facts->accesses.count;
    IrType type = ir_access_type(store->access.buffer, store->access.indices);
    Term value =
        carried_value(w, store->access.value, unmodelled_layout(store) ? IR_VOID_TYPE : type);
    value = value ? narrowed_value(w, value) : NULL;
    Term *indices = index_values(w, store);
    if (w->cached.count && is_scattered(w, store, indices))
        note_cached_loads(w, store, first, false);
    if (!is_modelled(w, store))
        return;
    Place before = w->place;
    apply_predicate(w, store, type);
    Access access = locate(w, store, indices);
    access.value = stored_value(w, value);
    access.idle = stores_what_it_read(w, &access);
    doubt_layout(w, &access);
    if (access.storage->holds_shared_total)
        doubt(w, store, ACT_STORE,
              "TVM may replace the result of an all-reduce by one cell that all threads share");
    touch(w, access);
    note_stored_integer(w, &access, type, value);
    note_store(w, &access, type);
    w->place = before;
}

static void note_atomic(Walk *w, Storage *storage, IrOp op) {
    op = op == IR_OP_SUB ? IR_OP_ADD : op;
    w->facts->mixes_atomics |= storage->atomic != IR_OP_UNMODELLED && storage->atomic != op;
    storage->atomic = op;
}

void walk_atomic(Walk *w, IrRef call) {
    IrList operands = call->call.args;
    IrOp op = call->call.op == IR_OP_ATOMIC ? (IrOp)operands.items[2]->int_value : IR_OP_EXCHANGE;
    IrRef element = operands.items[0];
    Term *indices = index_values(w, element);
    for (size_t i = 1; i < operands.count; i++)
        value_of(w, operands.items[i]);
    if (!is_modelled(w, element))
        return;
    Access access = locate(w, element, indices);
    note_atomic(w, access.storage, op);
    access.atomic = true;
    touch(w, access);
    access.writes = true;
    touch(w, access);
    note_store(w, &access, element->type);
}

Access touch_mbarrier(Walk *w, IrRef element, bool writes) {
    Term *indices = index_values(w, element);
    if (!is_modelled(w, element))
        return (Access){0};
    Operation *operation = w->operation;
    Access access = locate(w, element, indices);
    access.writes = writes;
    if (writes) {
        access.value = w->terms->zero; // its count is compared elsewhere
        note_store(w, &access, element->type);
    } else {
        look_up_contents(w, &access, element->type);
        use_value(w, access.value ? access.value : unknown_value(w, element->type));
    }
    w->operation = NULL;
    touch(w, access);
    w->operation = operation;
    return access;
}

Pointer element_address(Walk *w, IrRef load) {
    Term *indices = index_values(w, load);
    const char *reason = unmodelled_layout(load);
    if (reason) {
        doubt(w, load, ACT_ADDRESS, reason);
        return (Pointer){pointer_of(w, load->access.buffer).storage, unknown_value(w, IR_INT64),
                         true};
    }
    for (size_t i = 0; i < load->access.indices.count; i++) {
        IrRef index = load->access.indices.items[i];
        indices[i] = settle(w, indices[i], true);
        if (ir_type_is_vector(index->type))
            indices[i] =
                term_substitute(w->terms, indices[i], lane_of(w, index->type), w->terms->zero);
    }
    Access access = locate(w, load, indices);
    if (!term_is_constant(access.lane))
        access.address = term_substitute(w->terms, access.address, access.lane, w->terms->zero);
    access.lane = w->terms->zero;
    access.vague = "only its address is taken";
    access.place = here(w);
    RECORD(w, addresses, access);
    return (Pointer){access.storage, access.address, true, .vouched = vouched_bits(w, access.view)};
}
