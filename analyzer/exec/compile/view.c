// Buffers: their layouts, allocation and matching.
#include "analyzer/exec/compile/compiler.h"
#include "ir/layout.h"

static Reg element_lanes(Compiler *c, IrRef buffer) {
    return integer(c, (int64_t)lane_count(buffer->type));
}

void refuse_buffer(Compiler *c, IrRef buffer, const char *problem) {
    emit_unsupported(c, arena_format(c->arena, "%s %s", ir_name(buffer), problem));
}

static bool is_bound(IrRef var, void *compiler) {
    return meaning_of(compiler, var) != NULL;
}

// A device kernel's view may have a size that nothing binds. Its storage still has an end.
static Reg compile_extent(Compiler *c, IrRef extent) {
    return ir_is_stated(c->arena, extent, is_bound, c) ? compile_scalar(c, extent) : REG_UNBOUNDED;
}

static RegView *new_view(Compiler *c, IrRef buffer) {
    IrList shape = buffer->buffer.shape;
    RegView *view = ARENA_NEW(c->arena, RegView);
    *view = (RegView){buffer, REG_ZERO, ARENA_ARRAY(c->arena, Reg, shape.count),
                      ARENA_ARRAY(c->arena, Reg, shape.count)};
    for (size_t i = 0; i < shape.count; i++)
        view->extents[i] = compile_extent(c, shape.items[i]);
    define(c, buffer, (Compiled){.view = view});
    return view;
}

static Reg compile_offset(Compiler *c, IrRef buffer) {
    if (!buffer->buffer.elem_offset)
        return REG_ZERO;
    Reg offset = compile_scalar(c, buffer->buffer.elem_offset);
    if (buffer->buffer.layout == IR_LAYOUT_OFFSET_AMBIGUOUS) {
        CodeLine *zero = emit_skip_unless(c, offset);
        refuse_buffer(c, buffer,
                      "is flat and has an offset, which its indices may or may not include");
        place(c, zero);
    }
    return multiply(c, offset, element_lanes(c, buffer));
}

static bool is_shifted(const Compiler *c, IrRef view) {
    const Compiled *pointer = meaning_of(c, view->buffer.data);
    IrRef whole = pointer && pointer->lanes.count ? info(c, pointer->lanes.regs[0])->whole : NULL;
    return whole && ir_is_shifted_view(view, whole);
}

static const RegView *lay_out(Compiler *c, IrRef buffer) {
    RegView *view = new_view(c, buffer);
    IrList strides = buffer->buffer.strides;
    size_t rank = buffer->buffer.shape.count;
    if (buffer->buffer.layout == IR_LAYOUT_UNMODELLED || (strides.count && strides.count != rank)) {
        refuse_buffer(c, buffer, "has a layout that is not modelled");
        return view;
    }
    view->offset = compile_offset(c, buffer);
    if (is_shifted(c, buffer))
        view->extents[0] = REG_UNBOUNDED;
    for (size_t i = rank; i-- > 0;) {
        Reg stride = element_lanes(c, buffer);
        if (strides.count)
            stride = multiply(c, stride, compile_scalar(c, strides.items[i]));
        else if (i + 1 < rank && view->extents[i + 1] == REG_UNBOUNDED)
            refuse_buffer(c, buffer, "has rows of unknown length");
        else if (i + 1 < rank)
            stride = multiply(c, view->strides[i + 1], view->extents[i + 1]);
        view->strides[i] = stride;
    }
    return view;
}

const RegView *compile_view(Compiler *c, IrRef buffer) {
    const Compiled *known = meaning_of(c, buffer);
    return known ? known->view : lay_out(c, buffer);
}

// Up to the last element, or to the end of the padded last row if that is further. An allocation
// gets no room for its offset.
static Reg scalars_in(Compiler *c, const RegView *view) {
    Reg last = REG_ZERO, padded = REG_ZERO, filled = REG_ONE;
    for (size_t i = 0; i < view->buffer->buffer.shape.count; i++) {
        Reg extent = view->extents[i], top = apply(c, IR_OP_SUB, IR_INT64, extent, REG_ONE);
        if (extent == REG_UNBOUNDED)
            refuse_buffer(c, view->buffer, "is allocated with an unknown size");
        last = add(c, last, multiply(c, top, view->strides[i]));
        padded = i ? padded : multiply(c, extent, view->strides[0]);
        filled = apply(c, IR_OP_MIN, IR_INT64, filled, extent);
    }
    Reg end = apply(c, IR_OP_MAX, IR_INT64, add(c, last, element_lanes(c, view->buffer)), padded);
    // One of TVM's pipelines drops the strides, and the other allocates the padded rows.
    if (view->buffer->buffer.strides.count)
        emit_inexact_if(c, ir_has_offset(view->buffer) ? REG_ONE
                                                       : apply(c, IR_OP_LT, IR_INT64, padded, end));
    return multiply(c, end, apply(c, IR_OP_MAX, IR_INT64, filled, REG_ZERO));
}

// The pool of dynamic shared memory has the bytes that the launch asks for. One that declares no
// elements has no other bound.
static Reg scalars_in_pool(Compiler *c, const RegView *view, Reg declared) {
    const Frame *frame = c->nest.frame;
    IrRef buffer = view->buffer;
    IrRef stated = ir_dynamic_shared_bytes(c->arena, frame->function, c->nest.kernel_root);
    if (!frame->launch.shared_bytes && !stated) {
        if (declared == REG_ZERO)
            refuse_buffer(c, buffer, "is allocated with an unknown size");
        return declared;
    }
    Reg bytes = frame->launch.shared_bytes ? frame->shared_bytes : compile_scalar(c, stated);
    Reg asked = apply(c, IR_OP_FLOORDIV, IR_INT64, multiply(c, bytes, integer(c, 8)),
                      integer(c, ir_type_storage_bits(ir_type_element(buffer->type))));
    if (declared != REG_ZERO)
        return apply(c, IR_OP_MIN, IR_INT64, declared, asked);
    view->extents[0] = REG_UNBOUNDED;
    return asked;
}

void compile_alloc(Compiler *c, IrRef statement) {
    IrRef buffer = statement->alloc.buffer;
    IrScope scope = ir_scope(buffer);
    bool shared = is_shared_scope(scope);
    const RegView *view = lay_out(c, buffer);
    Reg count = scalars_in(c, view);
    if (ir_is_dynamic_shared(buffer))
        count = scalars_in_pool(c, view, count);
    if (statement->alloc.condition)
        count = choose(c, compile_scalar(c, statement->alloc.condition), count, REG_ZERO);
    if (!c->nest.kernel && (shared || scope == IR_SCOPE_LOCAL)) {
        HostAlloc outside = {c->nest.host_allocs, statement};
        c->nest.host_allocs = arena_copy(c->arena, &outside, sizeof outside);
    }
    if (shared)
        share(c, scope);
    // With no moment at which all threads are here, it keeps what the last iteration left.
    if (scope == IR_SCOPE_SHARED && c->nest.in_kernel_loop && !c->nest.kernel->lock_step)
        emit(c, (Instr){OP_INEXACT});
    // TVM does not widen it, so the lanes share it.
    if (c->nest.in_vector_loop)
        emit(c, (Instr){OP_MAY_RACE});
    Allocation allocation = {buffer, statement, scope};
    Reg pointer = emit_value(
        c, (Instr){OP_ALLOC, .other_type = buffer->type, .a = count, .b = c->nest.virtual_thread,
                   .allocation = arena_copy(c->arena, &allocation, sizeof allocation)});
    const AgentRegion *region = c->nest.context.region;
    info(c, pointer)->whole = buffer;
    info(c, pointer)->owner = shared && c->nest.kernel ? NULL : region;
    for (; region; region = region->outer)
        info(c, pointer)->varies |= (Varies)(1U << (FIRST_REGION_BIT + region->depth));
    define_var(c, buffer->buffer.data, pointer);
    c->needs_replay = true;
}

static void bind_if_free(Compiler *c, IrRef expression, Reg value) {
    if (expression && expression->kind == IR_VAR && !meaning_of(c, expression))
        define_var(c, expression, value);
}

static Reg in_elements(Compiler *c, IrRef buffer, Reg scalars) {
    Reg lanes = element_lanes(c, buffer);
    return lanes == REG_ONE ? scalars : apply(c, IR_OP_FLOORDIV, IR_INT64, scalars, lanes);
}

void compile_match(Compiler *c, IrRef match) {
    IrRef buffer = match->match.buffer, whole = match->match.source->region.buffer;
    IrList ranges = match->match.source->region.ranges, shape = buffer->buffer.shape;
    if (ranges.count != whole->buffer.shape.count || shape.count > ranges.count ||
        !ir_type_equal(buffer->type, whole->type)) {
        refuse_buffer(c, buffer, "does not fit the region that it matches");
        return;
    }
    const RegView *source = compile_view(c, whole);
    size_t surplus = ranges.count - shape.count;
    Reg *mins = ARENA_ARRAY(c->arena, Reg, ranges.count), offset = source->offset;
    for (size_t i = 0; i < ranges.count; i++) {
        mins[i] = compile_scalar(c, ranges.items[i]->range.min);
        offset = add(c, offset, multiply(c, mins[i], source->strides[i]));
    }
    for (size_t i = 0; i < shape.count; i++) {
        bind_if_free(c, shape.items[i], compile_scalar(c, ranges.items[surplus + i]->range.extent));
        if (i < buffer->buffer.strides.count)
            bind_if_free(c, buffer->buffer.strides.items[i],
                         in_elements(c, buffer, source->strides[surplus + i]));
    }
    bind_if_free(c, buffer->buffer.elem_offset, in_elements(c, buffer, offset));
    define_var(c, buffer->buffer.data, compile_scalar(c, whole->buffer.data));
    RegView *view = new_view(c, buffer);
    *view = (RegView){buffer, offset, view->extents, source->strides + surplus, source, mins};
}
