// Moves each kernel to a device function of its own, which the host launches by name with its
// arguments and then its extents.
#include "analyzer/lower/pass.h"

enum { DEVICE_KERNEL_CONVENTION = 2 };

// What a kernel takes from its host.
typedef struct {
    Lowering *lowering;
    Map own; // the variables and buffers that it introduces itself
    IrVec variables, buffers;
} Captures;

static IrWalk capture(IrRef node, void *context) {
    Captures *captures = context;
    Arena *arena = captures->lowering->arena;
    if (node->kind == IR_ALLOC || node->kind == IR_DECL)
        map_add(arena, &captures->own, node->alloc.buffer);
    else if (node->kind == IR_VAR && !map_get(&captures->own, node))
        VEC_PUSH(arena, captures->variables, node);
    else if (node->kind == IR_BUFFER && !map_get(&captures->own, node))
        VEC_PUSH(arena, captures->buffers, node);
    return IR_WALK_INTO;
}

// A subject is no use of a variable, so it must not become an argument.
static IrRef drop_subject(IrRef node, void *arena) {
    if (node->kind != IR_ATTR || !node->attr.node)
        return node;
    IrNode fields = *node;
    fields.attr.node = NULL;
    return ir_make(arena, &fields);
}

// Kernels of different hosts never get one name, since the host's ends where "_kernel" last stands.
static const char *kernel_name(Lowering *lowering) {
    const char *host = ir_name(lowering->function);
    for (;;) {
        size_t number = lowering->kernel_names++;
        const char *name = number ? arena_format(lowering->arena, "%s_kernel_%zu", host, number)
                                  : arena_format(lowering->arena, "%s_kernel", host);
        if (!ir_find_function(lowering->module, name))
            return name;
    }
}

static IrList kernel_attrs(Lowering *lowering, const char *name, IrRef root) {
    Arena *arena = lowering->arena;
    IrVec attrs = {0}, tags = {0};
    for (IrRef launch = root; lower_is_hardware_loop(launch); launch = launch->loop.body)
        VEC_PUSH(arena, tags, ir_string(arena, launch->loop.thread));
    VEC_PUSH(arena, attrs,
             ir_pair(arena, "calling_conv", ir_int(arena, IR_INT32, DEVICE_KERNEL_CONVENTION)));
    VEC_PUSH(arena, attrs, ir_pair(arena, "global_symbol", ir_string(arena, name)));
    VEC_PUSH(arena, attrs,
             ir_pair(arena, "kernel_launch_params",
                     IR_MAKE(arena, .kind = IR_TUPLE, .items = ir_list_of(tags))));
    static const char *const inherited[] = {"target", "noalias"};
    for (size_t i = 0; i < COUNT_OF(inherited); i++) {
        IrRef value = ir_lookup(lowering->function->function.attrs, inherited[i]);
        if (value)
            VEC_PUSH(arena, attrs, ir_pair(arena, inherited[i], value));
    }
    return ir_list_of(attrs);
}

static IrRef make_kernel(const Captures *captures, const char *name, IrRef root) {
    Lowering *lowering = captures->lowering;
    Arena *arena = lowering->arena;
    Map sizes = lower_set(lowering, ir_size_vars(arena, lowering->function));
    IrVec params = {0}, statements = {0};
    IR_EACH (var, captures->variables) {
        IrNode fields = *var;
        fields.var.is_size |= map_get(&sizes, var) != NULL;
        VEC_PUSH(arena, params, ir_make(arena, &fields));
    }
    Map outer = lower_set(lowering, ir_list_of(captures->variables));
    IR_EACH (buffer, captures->buffers) {
        if (map_get(&outer, buffer->buffer.data) &&
            !lower_mentions_any(lowering, buffer, &captures->own))
            VEC_PUSH(arena, statements,
                     IR_MAKE(arena, .kind = IR_DECL, .span = buffer->span, .alloc.buffer = buffer));
    }
    VEC_PUSH(arena, statements, root);
    IrRef body = ir_substitute(arena, lower_seq(lowering, statements),
                               ir_list_of(captures->variables), ir_list_of(params));
    return IR_MAKE(
        arena, .kind = IR_FUNCTION, .span = root->span,
        .function = {name, ir_list_of(params), kernel_attrs(lowering, name, root), body});
}

static IrRef split_off(Lowering *lowering, IrRef root) {
    Arena *arena = lowering->arena;
    root = lower_rewrite(lowering, root, drop_subject, arena);
    Captures captures = {lowering, lower_set(lowering, lower_defined(lowering, root))};
    ir_walk(arena, root, capture, &captures);
    const char *name = kernel_name(lowering);
    VEC_PUSH(arena, lowering->kernels, make_kernel(&captures, name, root));
    IrVec args = {0};
    VEC_PUSH(arena, args, ir_string(arena, name));
    IR_EACH (var, captures.variables) {
        if (var->type.code == IR_HANDLE && ir_scope(var) != IR_SCOPE_GLOBAL &&
            ir_scope(var) != IR_SCOPE_OTHER)
            lower_fail(lowering, root, "both the host and a kernel use %s, which is %s memory",
                       ir_name(var), var->var.scope);
        VEC_PUSH(arena, args, var);
    }
    for (IrRef launch = root; lower_is_hardware_loop(launch); launch = launch->loop.body)
        VEC_PUSH(arena, args, launch->loop.extent);
    IrRef call = ir_call(arena, IR_OP_CALL_PACKED, IR_INT32, ir_list_of(args));
    return ir_evaluate(arena, lower_with_span(lowering, call, root->span));
}

static IrRef split(IrRef node, void *context) {
    Lowering *lowering = context;
    if (!ir_is_stmt(node) || !lower_has(lowering, node, LOWER_LAUNCHES))
        return node;
    return lower_is_hardware_loop(node) ? split_off(lowering, node)
                                        : ir_map_children(lowering->arena, node, split, lowering);
}

// Drops the views at the top of the host that only its kernels used.
static IrRef without_idle_views(Lowering *lowering, IrRef body) {
    IrList items = lower_items(lowering, body);
    IrVec kept = {0};
    for (size_t i = 0; i < items.count; i++) {
        IrRef item = items.items[i];
        IrNode rest = {.kind = IR_SEQ, .items = {items.items + i + 1, items.count - i - 1}};
        if (item->kind != IR_DECL || ir_mentions(lowering->arena, &rest, item->alloc.buffer))
            VEC_PUSH(lowering->arena, kept, item);
    }
    return lower_seq(lowering, kept);
}

IrRef lower_split(Lowering *lowering, IrRef body) {
    if (ir_is_device_kernel(lowering->function) || !lower_has(lowering, body, LOWER_LAUNCHES))
        return body;
    return without_idle_views(lowering, split(body, lowering));
}
