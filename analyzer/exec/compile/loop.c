// Loops. Parallel and vectorized ones run in order, while the machine watches for any access
// that another order would change.
#include "analyzer/exec/compile/compiler.h"
#include "ir/intrinsics/intrinsics.h"
#include "ir/walk.h"

static OpenLoop begin_loop(Compiler *c) {
    OpenLoop loop = {open_scope(c), .top = new_label(c), .next = new_label(c), .end = new_label(c),
                     .stops = c->stops};
    open_level(c);
    // Lanes that left an inner loop early would no longer go through the same phases.
    c->nest.on_break = c->nest.in_vector_loop ? NULL : loop.end;
    c->nest.on_continue = c->nest.in_vector_loop ? NULL : loop.next;
    c->nest.in_kernel_loop = c->nest.kernel != NULL;
    return loop;
}

OpenLoop open_loop(Compiler *c, IrRef var, Reg min, Reg extent, Reg step) {
    Reg end = apply(c, IR_OP_ADD, IR_INT64, min, extent);
    OpenLoop loop = begin_loop(c);
    Varies varies = info(c, end)->varies | info(c, step)->varies;
    c->nest.serialized |= varies;
    loop.header =
        (Instr){OP_LOOP, .result = new_register(c, varies), .a = min, .b = end, .c = step};
    loop.start = emit_jump(c, loop.header, loop.end);
    loop.header.opcode = OP_NEXT;
    place(c, loop.top);
    add_position(c, var, loop.header.result, IR_NO_THREAD);
    return loop;
}

void close_loop(Compiler *c, OpenLoop *loop) {
    place(c, loop->next);
    // Threads wait for each other here, so that those who meet are in the same iteration.
    if (c->nest.kernel && c->stops != loop->stops)
        emit_stop(c, (Instr){OP_YIELD, .a = REG_ONE});
    loop->header.steps = level_steps(c);
    emit_jump(c, loop->header, loop->top);
    place(c, loop->end);
    close_level(c);
    close_scope(c, &loop->scope);
}

// NULL if regions nest too deeply to be watched. Under a proof, the code stays outside it.
AgentRegion *open_region(Compiler *c, RegionKind kind, IrRef loop) {
    const AgentRegion *outer = c->nest.context.region;
    AgentRegion region = {outer, kind, outer ? outer->depth + 1 : 0, loop};
    if (region.depth >= MAX_REGIONS) {
        emit_unsupported(c, "parallel, vectorized and thread loops are nested too deeply");
        return NULL;
    }
    AgentRegion *opened = arena_copy(c->arena, &region, sizeof region);
    c->nest.context.region = c->request->proof ? NULL : opened;
    c->needs_replay = true;
    return opened;
}

static void begin_agent(Compiler *c, AgentRegion *region, Reg var) {
    region->agent = var;
    c->nest.on_break = NULL;
    if (region->kind != REGION_VECTOR)
        return;
    Varies own = (Varies)(1U << (FIRST_REGION_BIT + region->depth));
    info(c, var)->varies |= own;
    c->nest.serialized &= (Varies)~own;
    c->nest.on_continue = NULL;
    c->nest.in_vector_loop = true;
    region->clock = new_register(c, 0);
    emit_move(c, region->clock, REG_ZERO);
}

static void begin_virtual_thread(Compiler *c, IrRef node, const OpenLoop *loop, Reg extent) {
    Reg var = loop->header.result;
    define_var(c, virtual_tag(c, node), apply(c, IR_OP_SUB, IR_INT64, var, loop->header.a));
    c->nest.in_kernel_loop = loop->scope.nest.in_kernel_loop;
    c->nest.virtual_thread = apply(
        c, IR_OP_ADD, IR_INT64, apply(c, IR_OP_MUL, IR_INT64, c->nest.virtual_thread, extent), var);
}

static bool changes_bound(Compiler *c, IrRef loop, IrRef bound) {
    IrList loads = bound && bound->depth > 1 ? ir_collect(c->arena, bound, IR_LOAD) : (IrList){0};
    IR_EACH (load, loads) {
        if (stores_to(c, loop->loop.body, load->access.buffer))
            return true;
    }
    return false;
}

// A run reads a loop's end once, as LLVM does. C reads it on every round.
static bool end_may_move(Compiler *c, IrRef loop) {
    return !ir_target_is_llvm(ir_target(c->nest.context.function)) &&
           (changes_bound(c, loop, loop->loop.min) || changes_bound(c, loop, loop->loop.extent) ||
            changes_bound(c, loop, loop->loop.step));
}

void compile_for(Compiler *c, IrRef node) {
    IrThread thread = ir_loop_thread(node);
    bool is_virtual = thread == IR_VIRTUAL_THREAD;
    if (ir_annotations_change_body(node->loop.annotations))
        emit_unsupported(c, "a pragma that changes what the loop does is not modelled");
    if (thread != IR_NO_THREAD && (!is_virtual || meaning_of(c, virtual_tag(c, node)))) {
        compile_thread_loop(c, node);
        return;
    }
    Reg min = compile_scalar(c, node->loop.min), extent = compile_scalar(c, node->loop.extent);
    Reg step = node->loop.step ? compile_scalar(c, node->loop.step) : REG_ONE;
    if (end_may_move(c, node))
        emit(c, (Instr){OP_INEXACT});
    AgentRegion *region = NULL;
    if (node->loop.kind == IR_LOOP_PARALLEL || node->loop.kind == IR_LOOP_VECTORIZED)
        region = open_region(
            c, node->loop.kind == IR_LOOP_PARALLEL ? REGION_PARALLEL : REGION_VECTOR, node);
    const ExecProof *proof = c->request->proof;
    if (region && !proof)
        region->epoch = emit_value(c, (Instr){OP_ENTER});
    OpenLoop loop = open_loop(c, node->loop.var, min, extent, step);
    loop.start->instr.op =
        proof && (node->loop.kind == IR_LOOP_PARALLEL || map_get(&proof->independent, node));
    if (region)
        begin_agent(c, region, loop.header.result);
    if (is_virtual)
        begin_virtual_thread(c, node, &loop, extent);
    compile_body(c, node->loop.body);
    close_loop(c, &loop);
    if (c->nest.yield && c->nest.yield->instr.opcode == OP_YIELD)
        c->stops += !c->nest.in_vector_loop;
    if (region && !proof)
        emit(c, (Instr){OP_LEAVE});
}

// Of an expression that this statement has compiled. It does not happen again.
static Reg value_so_far(Compiler *c, IrRef node) {
    const Compiled *known = meaning_of(c, node);
    if (known && known->lanes.count)
        return lane(known->lanes, 0);
    return node->kind == IR_INT_IMM ? integer(c, node->int_value) : REG_ZERO;
}

// The sides of a comparison of integers that must hold for the loop to go on.
static void note_bounds(Compiler *c, IrRef condition, Instr *repeat) {
    while (condition->kind == IR_BINARY && condition->binary.op == IR_OP_AND)
        condition = condition->binary.a;
    if (condition->kind != IR_BINARY || condition->binary.op < IR_OP_LT ||
        condition->binary.op > IR_OP_GE || !ir_type_is_integer(condition->binary.a->type))
        return;
    bool rises = condition->binary.op <= IR_OP_LE;
    *(rises ? &repeat->b : &repeat->c) = value_so_far(c, condition->binary.a);
    *(rises ? &repeat->c : &repeat->b) = value_so_far(c, condition->binary.b);
}

void compile_while(Compiler *c, IrRef node) {
    OpenLoop loop = begin_loop(c);
    c->nest.serialized = (Varies)~0U;
    Reg iteration = new_register(c, 0);
    loop.header =
        (Instr){OP_REPEAT, .result = new_register(c, 0), .a = iteration, .d = new_register(c, 0)};
    emit_move(c, iteration, integer(c, -1));
    place(c, loop.top);
    emit_move(c, iteration, apply(c, IR_OP_ADD, IR_INT64, iteration, REG_ONE));
    name_position(c, WHILE_COUNTER, iteration, IR_NO_THREAD);
    begin_statement(c, node);
    emit_jump(c, (Instr){OP_JUMP_IF_EQUAL, .a = compile_scalar(c, node->repeat.condition)},
              loop.end);
    note_bounds(c, node->repeat.condition, &loop.header);
    compile_body(c, node->repeat.body);
    close_loop(c, &loop);
}
