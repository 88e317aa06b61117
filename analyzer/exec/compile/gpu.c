// Kernels and the calls that only their threads make. Every thread runs the whole kernel, so a
// thread binding is no loop: it names the hardware index.
#include "analyzer/exec/compile/compiler.h"
#include "ir/intrinsics/intrinsics.h"
#include "ir/make.h"
#include "ir/walk.h"

#include <string.h>

CodeLine *emit_stop(Compiler *c, Instr instr) {
    c->stops++;
    c->nest.kernel->stops = true;
    return emit(c, instr);
}

// The current statement touches memory of this scope, which may put threads in lock step.
// Warp memory becomes shuffles, so it never has barriers.
void share(Compiler *c, IrScope scope) {
    const Nest *nest = &c->nest;
    if (!nest->kernel || !nest->yield || scope == IR_SCOPE_LOCAL)
        return;
    if (nest->kernel->lock_step || nest->reduced || scope == IR_SCOPE_WARP ||
        scope == IR_SCOPE_FRAGMENT) {
        // The yield before a vectorized loop stands for the whole loop.
        nest->yield->instr.opcode = OP_YIELD;
        c->stops += !nest->in_vector_loop;
        nest->kernel->stops = true;
    }
}

IrRef virtual_tag(Compiler *c, IrRef loop) {
    // Plain "vthread" may name several different virtual threads.
    const char *tag = loop->loop.thread;
    if (!strchr(tag, '.'))
        return ir_var(c->arena, tag, IR_INT64);
    IR_EACH (var, c->virtual_tags) {
        if (strcmp(ir_name(var), tag) == 0)
            return var;
    }
    VEC_PUSH(c->arena, c->virtual_tags, ir_var(c->arena, tag, IR_INT64));
    return c->virtual_tags.items[c->virtual_tags.count - 1];
}

// TVM's runtime launches one block or thread where it is asked for none. TileLang's refuses.
static Reg launched_extent(Compiler *c, IrRef written) {
    Reg asked = compile_scalar(c, written);
    if ((written->kind == IR_INT_IMM && written->int_value) ||
        ir_is_tilelangs(c->nest.context.function))
        return asked;
    return apply(c, IR_OP_ADD, IR_INT64, asked, apply(c, IR_OP_EQ, IR_INT64, asked, REG_ZERO));
}

static void compile_launch_extents(Compiler *c, IrRef root, Grid *kernel) {
    SavedNest scope = open_scope(c);
    Map *binds = ARENA_NEW(c->arena, Map);
    IrList lets = ir_collect(c->arena, root, IR_BIND), loops = ir_collect(c->arena, root, IR_FOR);
    c->work += lets.count + loops.count;
    IR_EACH (let, lets)
        map_put(c->arena, binds, let->let.var, let->let.value);
    c->nest.later_binds = binds;
    IR_EACH (loop, loops) {
        IrThread thread = ir_loop_thread(loop);
        if (thread > IR_THREAD_Z)
            continue;
        Reg extent = launched_extent(c, loop->loop.extent), *widest = &kernel->extents[thread];
        *widest = kernel->bound[thread] ? apply(c, IR_OP_MAX, IR_INT64, *widest, extent) : extent;
        kernel->bound[thread] = true;
    }
    close_scope(c, &scope);
}

static Grid *new_kernel(Compiler *c, IrRef root) {
    Grid *kernel = ARENA_NEW(c->arena, Grid);
    IrRef function = c->nest.context.function;
    kernel->target = ir_target(function);
    kernel->warp_size = ir_warp_size(function);
    kernel->gets_fences = ir_promises_barriers(function);
    kernel->lock_step = !barriers_are_explicit(c->request->barriers, function);
    for (size_t i = 0; i < HARDWARE_INDICES; i++)
        kernel->extents[i] = REG_ONE;
    compile_launch_extents(c, root, kernel);
    IrClusterShape cluster = ir_cluster_shape(c->arena, function, root);
    memcpy(kernel->cluster, cluster.extents, sizeof kernel->cluster);
    if (!cluster.is_known)
        emit_unsupported(c, "the shape of its clusters is not modelled");
    // A binding prints no guard, so the host's extents count. CUDA may refuse the launch instead.
    const Frame *frame = c->nest.frame;
    for (size_t i = 0; frame->launch.listed && i < HARDWARE_INDICES; i++)
        emit_inexact_if(c, apply(c, IR_OP_NE, IR_INT64, frame->extents[i], kernel->extents[i]));
    return kernel;
}

// Local and shared memory is each thread's and block's even if it is allocated outside.
static void allocate_again(Compiler *c, IrRef root) {
    for (const HostAlloc *outside = c->nest.host_allocs; outside; outside = outside->outer) {
        if (ir_mentions(c->arena, root, outside->statement->alloc.buffer->buffer.data))
            compile_stmt(c, outside->statement);
    }
}

static void compile_kernel(Compiler *c, IrRef root) {
    Grid *kernel = new_kernel(c, root);
    SavedNest scope = open_scope(c);
    CodeLine *exit = new_label(c), *after = new_label(c);
    open_region(c, REGION_BLOCKS, root);
    open_region(c, REGION_THREADS, root);
    open_level(c);
    CodeLine *launch = emit_jump(c, (Instr){OP_LAUNCH, .kernel = kernel}, after);
    for (unsigned i = 0; i < HARDWARE_INDICES; i++)
        kernel->indices[i] = new_register(c, (Varies)(1U << i >> IR_THREAD_X));
    kernel->returned_at = new_register(c, VARIES_BY_THREAD);
    emit_move(c, kernel->returned_at, REG_ZERO);
    c->nest.kernel = kernel;
    c->nest.kernel_root = root;
    c->nest.on_break = c->nest.on_continue = NULL;
    c->nest.on_return = exit;
    if (ir_waives_barriers(c->nest.context.function))
        emit(c, (Instr){OP_MAY_RACE});
    allocate_again(c, root);
    compile_stmt(c, root);
    place(c, exit);
    emit(c, (Instr){OP_EXIT});
    place(c, after);
    launch->instr.steps = level_steps(c);
    close_level(c);
    close_scope(c, &scope);
}

static void bind_thread(Compiler *c, IrRef loop, IrThread thread, Reg index, Reg launched) {
    Reg extent = launched_extent(c, loop->loop.extent);
    CodeLine *end = emit_skip_unless(
        c, extent == launched ? REG_ONE : apply(c, IR_OP_LT, IR_INT64, index, extent));
    Reg value = apply(c, IR_OP_ADD, IR_INT64, compile_scalar(c, loop->loop.min), index);
    if (meaning_of(c, loop->loop.var))
        define_var(c, loop->loop.var, value);
    else
        add_position(c, loop->loop.var, value, thread);
    c->nest.bound |= (1U << thread >> IR_THREAD_X) & VARIES_BY_THREAD;
    compile_body(c, loop->loop.body);
    place(c, end);
}

static void bind_in_cluster(Compiler *c, IrRef loop, IrThread axis) {
    const Grid *kernel = c->nest.kernel;
    Reg extent = integer(c, kernel->cluster[axis]);
    bind_thread(c, loop, IR_OTHER_THREAD,
                apply(c, IR_OP_FLOORMOD, IR_INT64, kernel->indices[axis], extent), extent);
}

void compile_thread_loop(Compiler *c, IrRef loop) {
    IrThread thread = ir_loop_thread(loop), in_cluster = ir_cluster_axis(loop);
    const Grid *kernel = c->nest.kernel;
    if (loop->loop.step && !ir_is_int(loop->loop.step, 1))
        emit_unsupported(c, "a thread binding with a step is not modelled");
    else if (thread == IR_VIRTUAL_THREAD)
        bind_thread(c, loop, thread, compile_scalar(c, virtual_tag(c, loop)), REG_UNBOUNDED);
    else if (in_cluster != IR_NO_THREAD && kernel)
        bind_in_cluster(c, loop, in_cluster);
    else if ((thread == IR_OTHER_THREAD && in_cluster == IR_NO_THREAD) ||
             (kernel && !kernel->bound[thread]))
        emit_unsupported(c, arena_format(c->arena, "the thread tag \"%s\" is not modelled here",
                                         loop->loop.thread ? loop->loop.thread : ""));
    else if (kernel)
        bind_thread(c, loop, thread, kernel->indices[thread], kernel->extents[thread]);
    else
        compile_kernel(c, loop);
}

static Opcode barrier_opcode(IrBarrier barrier, IrTarget target) {
    switch (barrier) {
    case IR_BARRIER_BLOCK: return OP_BARRIER;
    case IR_BARRIER_GRID: return OP_GRID_BARRIER;
    case IR_BARRIER_WARP:
        return ir_warp_barrier_may_stop_block(target) ? OP_DOUBTFUL_BARRIER : OP_WARP_BARRIER;
    default: return OP_DOUBTFUL_BARRIER;
    }
}

static Lanes compile_barrier(Compiler *c, IrRef scope) {
    Grid *kernel = c->nest.kernel;
    if (!kernel)
        return one_lane(c, REG_ZERO);
    IrBarrier barrier = ir_barrier_of(c->nest.context.function, scope);
    kernel->has_grid_barrier |= barrier == IR_BARRIER_GRID;
    // TVM counts on it all the same, and inserts no other.
    if (barrier == IR_BARRIER_NOTHING && kernel->lock_step)
        emit(c, (Instr){OP_MAY_RACE});
    emit_stop(c, (Instr){(uint8_t)barrier_opcode(barrier, kernel->target),
                         .a = integer(c, (int64_t)c->statement)});
    return one_lane(c, REG_ZERO);
}

static Lanes compile_warp_shuffle(Compiler *c, IrRef call) {
    const IrRef *args = call->call.args.items;
    if (!c->nest.kernel)
        return emit_unsupported(c, "a warp operation stands outside any kernel");
    Instr instr = {OP_SHUFFLE, (uint8_t)call->call.op, .type = lane_type(c->request, call->type)};
    Lanes value = one_lane(c, REG_ZERO);
    if (call->call.op == IR_OP_WARP_LANE) {
        instr.b = compile_scalar(c, args[0]);
    } else if (call->call.op != IR_OP_WARP_ACTIVEMASK) {
        compile_expr(c, args[0]);
        value = compile_expr(c, args[1]);
        instr.b = compile_scalar(c, args[2]);
        instr.c = compile_scalar(c, args[3]);
    }
    Reg *regs = ARENA_ARRAY(c->arena, Reg, value.count);
    for (size_t i = 0; i < value.count; i++) {
        instr.a = lane(value, i);
        instr.result = regs[i] = new_register(c, info(c, instr.a)->varies | VARIES_BY_THREAD);
        emit_stop(c, instr);
    }
    return (Lanes){regs, value.count};
}

Lanes compile_gpu_call(Compiler *c, IrRef call) {
    switch (call->call.op) {
    case IR_OP_STORAGE_SYNC: return compile_barrier(c, call->call.args.items[0]);
    case IR_OP_THREAD_ALLREDUCE: return compile_allreduce(c, call);
    case IR_OP_WARP_ACTIVEMASK:
    case IR_OP_WARP_LANE:
    case IR_OP_WARP_SHUFFLE:
    case IR_OP_WARP_SHUFFLE_UP:
    case IR_OP_WARP_SHUFFLE_DOWN:
    case IR_OP_WARP_SHUFFLE_XOR: return compile_warp_shuffle(c, call);
    default: return compile_sync_call(c, call);
    }
}
