// Launches each hardware index of a kernel once, at its top. Every binding of the same tag
// inside names that same thread, so it becomes a use of the one variable.
#include "analyzer/lower/pass.h"

typedef struct {
    Lowering *lowering;
    Map on_host;   // the variables that code outside the kernels uses
    IrVec pending; // allocations of device memory that stood outside the kernels
    IrRef launches[IR_THREAD_Z + 1];
} Binder;

static bool starts_kernel(Lowering *lowering, IrRef node) {
    return node->kind == IR_FOR && ir_loop_thread(node) <= IR_VIRTUAL_THREAD &&
           lower_has(lowering, node, LOWER_LAUNCHES);
}

static IrRef unbind(IrRef node, void *context) {
    Binder *binder = context;
    Lowering *lowering = binder->lowering;
    Arena *arena = lowering->arena;
    if (!ir_is_stmt(node))
        return node;
    if (!lower_is_hardware_loop(node))
        return ir_map_children(arena, node, unbind, binder);
    IrRef *launch = &binder->launches[ir_loop_thread(node)], var = node->loop.var;
    if (node->loop.step && !ir_is_int(node->loop.step, 1))
        return lower_fail(lowering, node, "the binding of %s has a step", node->loop.thread);
    if (!*launch)
        *launch = IR_MAKE(arena, .kind = IR_FOR, .span = node->span,
                          .loop = {IR_LOOP_LAUNCH, ir_make(arena, var), ir_int(arena, var->type, 0),
                                   node->loop.extent, .thread = node->loop.thread,
                                   .body = node->loop.body});
    IrRef index = lower_binary(lowering, IR_OP_ADD, ir_cast(arena, var->type, (*launch)->loop.var),
                               ir_cast(arena, var->type, node->loop.min));
    return unbind(lower_replace(lowering, node->loop.body, var, index), binder);
}

static IrRef bind_kernel(Binder *binder, IrRef root) {
    Lowering *lowering = binder->lowering;
    Binder kernel = {lowering};
    IrVec statements = {0};
    IR_EACH (alloc, binder->pending) {
        if (ir_mentions(lowering->arena, root, alloc->alloc.buffer->buffer.data))
            VEC_PUSH(lowering->arena, statements, alloc);
    }
    VEC_PUSH(lowering->arena, statements, unbind(root, &kernel));
    IrRef result = lower_seq(lowering, statements);
    Map inside = lower_set(lowering, lower_defined(lowering, root));
    for (size_t i = 0; i < COUNT_OF(kernel.launches); i++) {
        if (kernel.launches[i])
            map_add(lowering->arena, &inside, kernel.launches[i]->loop.var);
    }
    for (size_t i = COUNT_OF(kernel.launches); i--;) {
        IrRef launch = kernel.launches[i];
        if (launch && lower_mentions_any(lowering, launch->loop.extent, &inside))
            lower_fail(lowering, launch, "the extent of %s is computed inside its kernel",
                       launch->loop.thread);
        if (launch)
            result = lower_with_body(lowering, launch, result);
    }
    return result;
}

static IrWalk note_host_use(IrRef node, void *context) {
    Binder *binder = context;
    if (node->kind == IR_VAR)
        map_add(binder->lowering->arena, &binder->on_host, node);
    return node->kind == IR_ALLOC || node->kind == IR_DECL || starts_kernel(binder->lowering, node)
               ? IR_WALK_PRUNE
               : IR_WALK_INTO;
}

static IrRef bind_host(IrRef node, void *context) {
    Binder *binder = context;
    Lowering *lowering = binder->lowering;
    if (starts_kernel(lowering, node))
        return bind_kernel(binder, node);
    if (node->kind == IR_ALLOC && ir_scope(node->alloc.buffer) != IR_SCOPE_GLOBAL &&
        !map_get(&binder->on_host, node->alloc.buffer->buffer.data)) {
        VEC_PUSH(lowering->arena, binder->pending, node);
        return ir_seq(lowering->arena, (IrList){0});
    }
    if (!ir_is_stmt(node))
        return node;
    size_t in_scope = binder->pending.count;
    node = ir_map_children(lowering->arena, node, bind_host, binder);
    binder->pending.count = in_scope;
    return node;
}

static IrWalk stop_at_binding(IrRef node, void *context) {
    (void)context;
    return lower_is_hardware_loop(node) && node->loop.kind == IR_LOOP_THREAD ? IR_WALK_STOP
                                                                             : IR_WALK_INTO;
}

IrRef lower_thread_bindings(Lowering *lowering, IrRef body) {
    Binder binder = {lowering};
    if (!lower_has(lowering, body, LOWER_LAUNCHES))
        return body;
    if (ir_is_device_kernel(lowering->function)) {
        bool finished = ir_walk(lowering->arena, body, stop_at_binding, NULL) &&
                        !lower_has(lowering, body, LOWER_ALLREDUCES);
        return finished ? body : bind_kernel(&binder, body);
    }
    ir_walk(lowering->arena, body, note_host_use, &binder);
    return bind_host(body, &binder);
}
