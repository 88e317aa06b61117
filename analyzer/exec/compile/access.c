// Buffers: their layouts, allocation and matching, and the loads and stores through them.
#include "analyzer/exec/compile/compiler.h"
#include "ir/equal.h"
#include "ir/layout.h"
#include "ir/walk.h"

static Reg add(Compiler *c, Reg a, Reg b) {
    return apply(c, IR_OP_ADD, IR_INT64, a, b);
}

static Reg multiply(Compiler *c, Reg a, Reg b) {
    return apply(c, IR_OP_MUL, IR_INT64, a, b);
}

static Reg element_lanes(Compiler *c, IrRef buffer) {
    return integer(c, (int64_t)lane_count(buffer->type));
}

static void refuse(Compiler *c, IrRef buffer, const char *problem) {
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
        refuse(c, buffer, "is flat and has an offset, which its indices may or may not include");
        place(c, zero);
    }
    return multiply(c, offset, element_lanes(c, buffer));
}

static bool is_shifted(const Compiler *c, IrRef view) {
    const Compiled *pointer = meaning_of(c, view->buffer.data);
    IrRef whole = pointer && pointer->lanes.count ? info(c, pointer->lanes.regs[0])->whole : NULL;
    return whole && ir_is_shifted_view(view, whole);
}

static const RegView *view_of(Compiler *c, IrRef buffer) {
    const Compiled *known = meaning_of(c, buffer);
    if (known)
        return known->view;
    RegView *view = new_view(c, buffer);
    IrList strides = buffer->buffer.strides;
    size_t rank = buffer->buffer.shape.count;
    if (buffer->buffer.layout == IR_LAYOUT_UNMODELLED || (strides.count && strides.count != rank)) {
        refuse(c, buffer, "has a layout that is not modelled");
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
            refuse(c, buffer, "has rows of unknown length");
        else if (i + 1 < rank)
            stride = multiply(c, view->strides[i + 1], view->extents[i + 1]);
        view->strides[i] = stride;
    }
    return view;
}

// Up to the last element, or to the end of the padded last row if that is further.
static Reg scalars_in(Compiler *c, const RegView *view) {
    Reg last = view->offset, padded = REG_ZERO, filled = REG_ONE;
    for (size_t i = 0; i < view->buffer->buffer.shape.count; i++) {
        Reg extent = view->extents[i], top = apply(c, IR_OP_SUB, IR_INT64, extent, REG_ONE);
        if (extent == REG_UNBOUNDED)
            refuse(c, view->buffer, "is allocated with an unknown size");
        last = add(c, last, multiply(c, top, view->strides[i]));
        padded = i ? padded : multiply(c, extent, view->strides[0]);
        filled = apply(c, IR_OP_MIN, IR_INT64, filled, extent);
    }
    Reg end = apply(c, IR_OP_MAX, IR_INT64, add(c, last, element_lanes(c, view->buffer)), padded);
    return multiply(c, end, apply(c, IR_OP_MAX, IR_INT64, filled, REG_ZERO));
}

void compile_alloc(Compiler *c, IrRef statement) {
    IrRef buffer = statement->alloc.buffer;
    IrScope scope = ir_scope(buffer);
    bool shared = is_shared_scope(scope);
    Reg count = scalars_in(c, view_of(c, buffer));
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
    Allocation allocation = {buffer, statement, statement->alloc.contents, scope};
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
        refuse(c, buffer, "does not fit the region that it matches");
        return;
    }
    const RegView *source = view_of(c, whole);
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

// The operands of a load or store, evaluated.
typedef struct {
    const RegView *view;
    Reg pointer;
    Lanes *indices, predicate;
    size_t rank, element_lanes, lanes;
} Operands;

static bool compile_operands(Compiler *c, IrRef node, Operands *out) {
    IrRef buffer = node->access.buffer;
    IrList indices = node->access.indices;
    bool is_data = buffer->type.code != IR_HANDLE && buffer->type.code != IR_CUSTOM &&
                   buffer->type.code != IR_VOID;
    if (indices.count != buffer->buffer.shape.count || !is_data) {
        refuse(c, buffer,
               is_data ? "is accessed with the wrong number of indices"
                       : "holds elements whose type is not modelled");
        return false;
    }
    *out = (Operands){view_of(c, buffer), compile_scalar(c, buffer->buffer.data),
                      ARENA_ARRAY(c->arena, Lanes, indices.count), .rank = indices.count,
                      .element_lanes = lane_count(buffer->type)};
    out->lanes = out->element_lanes;
    for (size_t i = 0; i < indices.count; i++) {
        out->indices[i] = compile_expr(c, indices.items[i]);
        out->lanes = out->element_lanes * out->indices[i].count;
        if (ir_type_is_float(indices.items[i]->type) || out->lanes > UINT16_MAX ||
            (i + 1 < indices.count && out->indices[i].count > 1)) {
            refuse(c, buffer, "has an ill-typed index");
            return false;
        }
    }
    IrRef predicate = node->access.predicate;
    out->predicate = predicate ? compile_expr(c, predicate) : one_lane(c, REG_ONE);
    return true;
}

// An index must also lie within each buffer that the view is matched to.
static void add_source_dimensions(Compiler *c, Subscript *access, const RegView *view) {
    for (size_t own = 0; view->source; view = view->source) {
        const RegView *source = view->source;
        size_t rank = source->buffer->buffer.shape.count, next = access->dimensions.count;
        size_t surplus = rank - view->buffer->buffer.shape.count;
        for (size_t i = 0; i < rank; i++) {
            size_t at = own + i - surplus;
            Reg inner = i >= surplus && at < next ? access->dimensions.items[at].index : REG_ZERO;
            Dimension dimension = {add(c, view->mins[i], inner), source->extents[i], REG_ZERO,
                                   source->buffer, i};
            VEC_PUSH(c->arena, access->dimensions, dimension);
        }
        own = next;
    }
}

static const Subscript *lane_access(Compiler *c, const Operands *operands, size_t at) {
    const RegView *view = operands->view;
    Subscript *access = ARENA_NEW(c->arena, Subscript);
    Reg within = integer(c, (int64_t)(at % operands->element_lanes));
    *access = (Subscript){view->buffer, operands->pointer, add(c, view->offset, within)};
    for (size_t i = 0; i < operands->rank; i++) {
        Dimension dimension = {lane(operands->indices[i], at / operands->element_lanes),
                               view->extents[i], view->strides[i], view->buffer, i};
        VEC_PUSH(c->arena, access->dimensions, dimension);
    }
    add_source_dimensions(c, access, view);
    return access;
}

static Instr with_dimension(Instr instr, Reg address, Dimension dimension) {
    instr.a = address;
    instr.b = dimension.index;
    instr.c = dimension.extent;
    instr.d = dimension.stride;
    return instr;
}

// The access itself applies the index that changes most often, and trusts its extent and stride.
static Instr with_quick_address(Compiler *c, Instr instr) {
    const Subscript *access = instr.access;
    Reg address = emit_pure(c, (Instr){OP_BASE, .type = instr.type, .other_type = instr.other_type,
                                       .a = access->pointer, .b = access->offset});
    const Dimension only = {REG_ZERO, REG_ONE, REG_ZERO}, *last = &only;
    VEC_EACH (dimension, access->dimensions) {
        if (info(c, dimension->index)->level >= info(c, last->index)->level)
            last = dimension;
    }
    int64_t extent;
    if (!constant_of(c, last->extent, &extent) || extent <= 0 || !info(c, last->stride)->constant) {
        Dimension probe = {REG_ZERO, last->extent, last->stride};
        address = emit_pure(c, with_dimension((Instr){OP_INDEX}, address, probe));
    }
    VEC_EACH (dimension, access->dimensions) {
        if (dimension != last)
            address = emit_pure(c, with_dimension((Instr){OP_INDEX}, address, *dimension));
    }
    return with_dimension(instr, address, *last);
}

static bool stores_to(Compiler *c, IrRef block, IrRef buffer) {
    IrList stores = ir_collect(c->arena, block, IR_STORE);
    c->work += stores.count;
    IR_EACH (store, stores) {
        if (store->access.buffer->buffer.data == buffer->buffer.data)
            return true;
    }
    return false;
}

static bool may_be_quick(const Compiler *c, IrType type, Reg pointer) {
    return !c->request->on_access && is_whole_bytes(type) &&
           info(c, pointer)->owner == c->nest.context.region;
}

// The result of a reduction across threads, which TVM stores in each thread's copy.
static bool is_local_total(Compiler *c, IrRef buffer) {
    return c->nest.reduced && c->nest.reduction->block.init && ir_scope(buffer) == IR_SCOPE_LOCAL &&
           stores_to(c, c->nest.reduction->block.init, buffer);
}

static void emit_access(Compiler *c, const Operands *operands, size_t at, Reg value, bool writes) {
    const Subscript *access = lane_access(c, operands, at);
    IrRef buffer = access->buffer;
    Instr instr = {writes ? OP_CHECKED_STORE : OP_CHECKED_LOAD,
                   .type = lane_type(c->request, buffer->type),
                   .other_type = ir_type_element(buffer->type), .result = value, .access = access};
    if (c->nest.reduced && stores_to(c, c->nest.reduction, buffer))
        instr.reduced = c->nest.reduced;
    if (writes && is_local_total(c, buffer)) {
        instr.opcode = OP_STORE_COPIES;
        share(c, IR_SCOPE_SHARED);
    } else if (may_be_quick(c, instr.type, access->pointer)) {
        bool f32 = ir_type_equal(instr.type, IR_FLOAT32);
        instr.opcode = writes ? (f32 ? OP_STORE_F32 : OP_STORE) : (f32 ? OP_LOAD_F32 : OP_LOAD);
        instr = with_quick_address(c, instr);
    }
    size_t repeats = operands->predicate.count < operands->lanes ? operands->element_lanes : 1;
    Reg enabled = lane(operands->predicate, at / repeats);
    if (!writes && enabled != REG_ONE)
        emit_move(c, value, REG_ARBITRARY);
    CodeLine *off = emit_skip_unless(c, enabled);
    emit(c, instr);
    place(c, off);
    share(c, ir_scope(buffer));
}

static Varies address_varies(const Compiler *c, const Operands *operands) {
    Varies varies = info(c, operands->pointer)->varies | info(c, operands->view->offset)->varies;
    for (size_t i = 0; i < operands->rank; i++)
        varies |= info(c, lane(operands->indices[i], 0))->varies;
    return varies;
}

Lanes compile_load(Compiler *c, IrRef load) {
    Operands operands;
    if (!compile_operands(c, load, &operands))
        return one_lane(c, REG_ARBITRARY);
    Varies varies = address_varies(c, &operands);
    Reg *regs = ARENA_ARRAY(c->arena, Reg, operands.lanes);
    for (size_t i = 0; i < operands.lanes; i++) {
        Reg value = new_register(c, varies);
        emit_access(c, &operands, i, value, false);
        regs[i] = convert(c, load->access.buffer->type, load->type, value);
    }
    return (Lanes){regs, operands.lanes};
}

void compile_store(Compiler *c, IrRef access, IrType type, Lanes value) {
    Operands operands;
    if (!compile_operands(c, access, &operands))
        return;
    if (value.count != 1 && value.count != operands.lanes)
        refuse(c, access->access.buffer, "is given the wrong number of lanes");
    tick(c, c->branched);
    for (size_t i = 0; i < operands.lanes; i++) {
        Reg stored = convert(c, type, access->access.buffer->type, lane(value, i));
        emit_access(c, &operands, i, stored, true);
    }
}

Lanes compile_atomic(Compiler *c, IrRef element, IrRef operand, IrOp op) {
    Operands cells;
    if (!compile_operands(c, element, &cells))
        return one_lane(c, REG_ARBITRARY);
    Lanes value = compile_expr(c, operand);
    Reg *regs = ARENA_ARRAY(c->arena, Reg, cells.lanes);
    for (size_t i = 0; i < cells.lanes; i++) {
        regs[i] = emit_value(c, (Instr){OP_ATOMIC, (uint8_t)op,
                                        .type = lane_type(c->request, operand->type),
                                        .other_type = ir_type_element(operand->type),
                                        .b = lane(value, i), .access = lane_access(c, &cells, i)});
        info(c, regs[i])->varies |= address_varies(c, &cells);
    }
    share(c, IR_SCOPE_GLOBAL);
    return (Lanes){regs, cells.lanes};
}

static bool is_plain_f32_load(IrRef node) {
    return node->kind == IR_LOAD && !node->access.predicate &&
           ir_type_equal(node->type, IR_FLOAT32) &&
           ir_type_equal(node->access.buffer->type, IR_FLOAT32);
}

// X[i] = X[i] + y in float32, the statement that most kernels spend their time in.
static bool is_accumulation(Compiler *c, IrRef store) {
    IrRef sum = store->access.value;
    if (sum->kind != IR_BINARY || sum->binary.op != IR_OP_ADD || !is_plain_f32_load(sum->binary.a))
        return false;
    IrRef load = sum->binary.a;
    IrList indices = store->access.indices;
    bool same = load->access.buffer == store->access.buffer && !store->access.predicate &&
                load->access.indices.count == indices.count && !c->request->in_float64 &&
                !c->request->doubted_type.code && ir_type_equal(sum->type, IR_FLOAT32) &&
                ir_type_equal(sum->binary.b->type, IR_FLOAT32) &&
                !ir_contains_kind(c->arena, store, IR_CALL);
    for (size_t i = 0; same && i < indices.count; i++)
        same = ir_equal(c->arena, indices.items[i], load->access.indices.items[i]);
    return same;
}

// Gives the instruction the address of a load or store, if that is one scalar and may be quick.
static bool address_quickly(Compiler *c, IrRef node, Instr *instr) {
    Operands operands;
    if (!compile_operands(c, node, &operands) || operands.lanes != 1 ||
        !may_be_quick(c, IR_FLOAT32, operands.pointer))
        return false;
    instr->type = instr->other_type = IR_FLOAT32;
    instr->access = lane_access(c, &operands, 0);
    *instr = with_quick_address(c, *instr);
    return true;
}

// A shortcut to `done`, past the general code, for as long as nothing is unusual.
static void compile_accumulation(Compiler *c, IrRef store, CodeLine *done) {
    IrRef addend = store->access.value->binary.b;
    Instr total = {OP_ACCUMULATE_F32}, left = {OP_LOAD_F32}, right = {OP_LOAD_F32};
    if (!address_quickly(c, store, &total))
        return;
    if (addend->kind == IR_BINARY && addend->binary.op == IR_OP_MUL &&
        is_plain_f32_load(addend->binary.a) && is_plain_f32_load(addend->binary.b) &&
        address_quickly(c, addend->binary.a, &left) &&
        address_quickly(c, addend->binary.b, &right)) {
        total.opcode = OP_DOT_F32;
        emit_jump(c, total, done);
        emit(c, left);
        emit(c, right);
        return;
    }
    total.result = compile_scalar(c, addend);
    emit_jump(c, total, done);
}

void compile_assignment(Compiler *c, IrRef store) {
    CodeLine *done = new_label(c);
    if (!c->nest.in_vector_loop && !c->nest.reduced && is_accumulation(c, store))
        compile_accumulation(c, store, done);
    compile_store(c, store, store->access.value->type, compile_expr(c, store->access.value));
    place(c, done);
}

Reg advance(Compiler *c, Reg pointer, Reg elements, IrType type) {
    int64_t bits = ir_type_storage_bits(lane_type(c->request, type)) * (int64_t)lane_count(type);
    Reg bytes =
        apply(c, IR_OP_FLOORDIV, IR_INT64, multiply(c, elements, integer(c, bits)), integer(c, 8));
    return emit_pure(c, (Instr){OP_ADVANCE, .a = pointer, .b = bytes});
}

Reg compile_address(Compiler *c, IrRef load) {
    Operands operands;
    if (!compile_operands(c, load, &operands))
        return REG_ARBITRARY;
    Reg position = operands.view->offset;
    for (size_t i = 0; i < operands.rank; i++)
        position =
            add(c, position, multiply(c, lane(operands.indices[i], 0), operands.view->strides[i]));
    return advance(c, operands.pointer, position, ir_type_element(load->access.buffer->type));
}
