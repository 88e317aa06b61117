// Calls: the core operations, and functions of the module, which are inlined.
#include "analyzer/exec/compile/compiler.h"
#include "ir/intrinsics/intrinsics.h"
#include "ir/make.h"
#include "ir/print.h"
#include "ir/walk.h"

enum { MAX_CALL_DEPTH = 64, MAX_RECURSIVE_COPIES = 2048, LONGEST_CALL = 80 };

Lanes refuse_call(Compiler *c, const char *name) {
    return emit_unsupported(c, arena_format(c->arena, "the call to %s is not modelled", name));
}

// How many copies of the callee recursion has made once it is inlined here.
static size_t copies_after(Compiler *c, IrRef callee) {
    const Frame *frame = c->nest.frame;
    while (frame && frame->function != callee)
        frame = frame->caller;
    if (!frame)
        return c->nest.frame->copies;
    size_t sites = 0;
    IrList calls = ir_collect(c->arena, callee, IR_CALL);
    IR_EACH (call, calls)
        sites += ir_callee(c->request->module, call, &(IrList){0}) != NULL;
    return c->nest.frame->copies * sites;
}

static Lanes compile_argument(Compiler *c, IrRef argument, IrRef param) {
    Lanes value = compile_expr(c, argument);
    if (param->kind != IR_VAR || param->type.code == IR_HANDLE || value.count != 1)
        return value;
    return one_lane(c, convert(c, argument->type, param->type, lane(value, 0)));
}

static void compile_launch(Compiler *c, Frame *frame, IrList arguments) {
    IrLaunch launch = frame->launch = ir_launch(c->arena, frame->function, arguments);
    for (size_t i = 0; i < HARDWARE_INDICES; i++)
        frame->extents[i] = launch.extents[i] ? compile_scalar(c, launch.extents[i]) : REG_ONE;
    if (launch.shared_bytes)
        frame->shared_bytes = compile_scalar(c, launch.shared_bytes);
}

static Lanes compile_inlined(Compiler *c, IrRef call, IrRef callee, IrList arguments) {
    Frame frame = {c->nest.frame, callee, c->nest.frame->depth + 1, copies_after(c, callee)};
    if (frame.depth > MAX_CALL_DEPTH || frame.copies > MAX_RECURSIVE_COPIES)
        return emit_unsupported(
            c, arena_format(c->arena, "the calls to %s nest too deeply", ir_name(callee)));
    IrList params = callee->function.params;
    Lanes *values = ARENA_ARRAY(c->arena, Lanes, params.count);
    for (size_t i = 0; i < params.count; i++)
        values[i] = compile_argument(c, arguments.items[i], params.items[i]);
    compile_launch(c, &frame, arguments);
    Reg *result = ARENA_ARRAY(c->arena, Reg, lane_count(call->type));
    frame.result = (Lanes){result, lane_count(call->type)};
    for (size_t i = 0; i < frame.result.count; i++) {
        result[i] = new_register(c, 0);
        emit_move(c, result[i], REG_ZERO);
    }
    SavedNest scope = open_scope(c);
    c->nest.frame = &frame;
    c->nest.context.function = callee;
    c->nest.on_break = c->nest.on_continue = NULL;
    c->nest.on_return = new_label(c);
    c->nest.host_allocs = NULL;
    c->nest.kernel_root = c->nest.block = NULL;
    c->nest.serialized = (Varies)~0U;
    for (size_t i = 0; i < params.count; i++) {
        IrRef param = params.items[i];
        define(c, param->kind == IR_BUFFER ? param->buffer.data : param,
               (Compiled){.lanes = values[i]});
    }
    compile_body(c, callee->function.body);
    place(c, c->nest.on_return);
    close_scope(c, &scope);
    c->branched = (Varies)~0U;
    return frame.result;
}

static Lanes compile_workspace(Compiler *c, IrRef bytes) {
    IrRef size = ir_var(c->arena, "bytes", bytes->type);
    define_var(c, size, compile_scalar(c, bytes));
    IrRef buffer =
        ir_buffer(c->arena, "the workspace", IR_TYPE(IR_UINT, 8), IR_LIST(c->arena, size), NULL);
    compile_alloc(c, ir_alloc(c->arena, buffer));
    return compile_expr(c, buffer->buffer.data);
}

// The caller is to avoid a trap, so to reach one is no fault of the kernel's.
static Lanes compile_trap(Compiler *c, IrRef call) {
    return emit_unsupported(
        c, arena_format(c->arena, "it stops at %s", ir_brief(c->arena, call, LONGEST_CALL)));
}

static Lanes compile_effect(Compiler *c, IrRef call) {
    IrList args = call->call.args, passed;
    IrRef callee = ir_callee(c->request->module, call, &passed);
    if (callee)
        return compile_inlined(c, call, callee, passed);
    switch (call->call.op) {
    case IR_OP_ASSUME:
        emit(c, (Instr){OP_ASSERT, .a = compile_scalar(c, args.items[0])});
        return one_lane(c, REG_ZERO);
    case IR_OP_THREAD_INVARIANT: return compile_expr(c, args.items[0]);
    case IR_OP_ATOMIC:
    case IR_OP_EXCHANGE: return compile_atomic(c, call);
    case IR_OP_ALLOCATE: return compile_workspace(c, args.items[0]);
    case IR_OP_RELEASE:
        emit(c, (Instr){OP_FREE, .a = compile_scalar(c, args.items[0])});
        return one_lane(c, REG_ZERO);
    case IR_OP_TRAP: return compile_trap(c, call);
    case IR_OP_CALL_EXTERN:
    case IR_OP_CALL_PURE_EXTERN:
    case IR_OP_CALL_PACKED:
    case IR_OP_CALL_CPACKED:
        return refuse_call(c, args.items[0]->kind == IR_STRING ? args.items[0]->string
                                                               : call->call.name);
    default: return compile_gpu_call(c, call);
    }
}

static Reg reinterpret(Compiler *c, IrType from, IrType to, Reg value) {
    return emit_pure(c, (Instr){OP_REINTERPRET, .type = from, .other_type = to, .a = value});
}

// One lane of the result, from the bits of the lanes that it overlaps. The first lane is lowest.
static Reg regrouped_lane(Compiler *c, Lanes value, IrType from, IrType to, size_t at) {
    const IrType raw = IR_TYPE(IR_UINT, 64);
    size_t from_bits = ir_type_storage_bits(from), to_bits = ir_type_storage_bits(to);
    size_t start = at * to_bits;
    Reg bits = REG_ZERO;
    for (size_t i = start / from_bits; i * from_bits < start + to_bits; i++) {
        int64_t up = (int64_t)(i * from_bits) - (int64_t)start;
        Reg part = apply(c, up < 0 ? IR_OP_SHIFT_RIGHT : IR_OP_SHIFT_LEFT, raw,
                         reinterpret(c, from, raw, lane(value, i)), integer(c, up < 0 ? -up : up));
        bits = apply(c, IR_OP_BITWISE_OR, raw, bits, part);
    }
    return reinterpret(c, raw, to, bits);
}

static Lanes compile_reinterpret(Compiler *c, IrRef call) {
    IrRef operand = call->call.args.items[0];
    IrType from = ir_type_element(operand->type), to = ir_type_element(call->type);
    Lanes value = compile_expr(c, operand);
    size_t count = lane_count(call->type);
    if (from.code == IR_HANDLE && to.code == IR_HANDLE)
        return value;
    if (from.code == IR_HANDLE || to.code == IR_HANDLE)
        return lane(value, 0) == REG_ZERO
                   ? value
                   : emit_unsupported(c, "the bits of a pointer are not modelled");
    if (!from.bits || !to.bits || from.bits > 64 || to.bits > 64 ||
        ir_type_storage_bits(from) * value.count != ir_type_storage_bits(to) * count)
        return emit_unsupported(c, "a reinterpret changes the number of bits");
    Reg *regs = ARENA_ARRAY(c->arena, Reg, count);
    for (size_t i = 0; i < count; i++)
        regs[i] = count == value.count ? reinterpret(c, from, to, lane(value, i))
                                       : regrouped_lane(c, value, from, to, i);
    return (Lanes){regs, count};
}

static Lanes compile_lane_mask(Compiler *c, IrRef call) {
    size_t count = lane_count(call->type);
    Reg base = compile_scalar(c, call->call.args.items[0]);
    Reg limit = compile_scalar(c, call->call.args.items[1]);
    Reg *regs = ARENA_ARRAY(c->arena, Reg, count);
    for (size_t i = 0; i < count; i++)
        regs[i] = apply(c, IR_OP_LT, IR_INT64,
                        apply(c, IR_OP_ADD, IR_INT64, base, integer(c, (int64_t)i)), limit);
    return (Lanes){regs, count};
}

static Reg compile_gpu_scalar(Compiler *c, IrRef call) {
    IrList args = call->call.args;
    Reg regs[4] = {0};
    for (size_t i = 0; i < args.count; i++)
        regs[i] = compile_scalar(c, args.items[i]);
    const char *reason =
        arena_format(c->arena, "this form of %s is not computed", ir_as_written(call)->call.name);
    return emit_value(c, (Instr){OP_GPU_SCALAR, .type = call->type, .a = regs[1], .b = regs[2],
                                 .c = regs[3], .d = regs[0], .reason = reason});
}

static Reg compile_pointer(Compiler *c, IrRef call) {
    const IrRef *args = call->call.args.items;
    if (call->call.op == IR_OP_ADDRESS_OF)
        return args[0]->kind == IR_LOAD ? compile_address(c, args[0])
                                        : lane(refuse_call(c, "address_of a variable"), 0);
    Reg pointer = compile_scalar(c, args[call->call.op == IR_OP_ACCESS_PTR]);
    if (call->call.op == IR_OP_ISNULLPTR)
        return apply(c, IR_OP_EQ, IR_INT64, pointer, REG_ZERO);
    if (call->call.op == IR_OP_OFFSET)
        return reinterpret(c, IR_TYPE(IR_UINT, 64), IR_TYPE(IR_INT, OFFSET_BITS), pointer);
    if (call->call.op == IR_OP_ACCESS_PTR)
        return advance(c, pointer, compile_scalar(c, args[2]), args[0]->type);
    return advance(c, pointer, compile_scalar(c, args[1]), IR_TYPE(IR_UINT, 8));
}

static IrWalk stop_at_lane(IrRef node, void *context) {
    const Compiler *c = context;
    const Compiled *meaning = node->kind == IR_VAR ? meaning_of(c, node) : NULL;
    bool differs = meaning && meaning->lanes.count &&
                   info(c, lane(meaning->lanes, 0))->varies >> FIRST_REGION_BIT;
    return differs ? IR_WALK_STOP : IR_WALK_INTO;
}

// The vectoriser may make a call that mentions no lane once, where a run makes it for each.
void doubt_uniform_call(Compiler *c, IrRef call) {
    if (c->nest.in_vector_loop && ir_walk(c->arena, ir_as_written(call), stop_at_lane, c))
        emit(c, (Instr){OP_INEXACT});
}

static Lanes compile_operation(Compiler *c, IrRef call) {
    const IrOpInfo *op = ir_op_info(call->call.op);
    IrList args = call->call.args;
    if (!ir_takes_count(op, args.count))
        return emit_unsupported(
            c, arena_format(c->arena, "%s has the wrong number of arguments", call->call.name));
    if (op->op_class == IR_CLASS_POINTER)
        return one_lane(c, compile_pointer(c, call));
    if (op->op_class == IR_CLASS_EFFECT) {
        if (!c->nest.in_step && !(ir_call_traits(call) & IR_TRAIT_PURE))
            doubt_uniform_call(c, call);
        Lanes result = compile_effect(c, call);
        c->statement++; // memory may have changed
        return result;
    }
    switch (call->call.op) {
    case IR_OP_IF_THEN_ELSE: return compile_if_then_else(c, call);
    case IR_OP_LIKELY: return compile_expr(c, args.items[0]);
    case IR_OP_REINTERPRET: return compile_reinterpret(c, call);
    case IR_OP_GPU_SCALAR: return one_lane(c, compile_gpu_scalar(c, call));
    case IR_OP_GET_ACTIVE_LANE_MASK: return compile_lane_mask(c, call);
    case IR_OP_VSCALE: return one_lane(c, preset(c, (Value){{.i = VSCALE}, {TAINT_INPUT}}));
    case IR_OP_UNDEF:
    case IR_OP_TYPE_ANNOTATION: return one_lane(c, REG_ARBITRARY);
    default: return compile_lanewise(c, call->call.op, args, lane_count(call->type));
    }
}

Lanes compile_call(Compiler *c, IrRef call) {
    Lanes result = compile_operation(c, call);
    if (c->nest.in_vector_loop && result.count && !ir_is_vectorizable(call))
        c->branched |= info(c, lane(result, 0))->varies;
    return result;
}
