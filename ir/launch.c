#include "ir/launch.h"

#include "ir/walk.h"

#include <string.h>

enum { LARGEST_CLUSTER = 16 };

// After its arguments comes one value for each tag that the kernel lists.
IrLaunch ir_launch(Arena *arena, IrRef callee, IrList arguments) {
    IrRef tags = ir_lookup(callee->function.attrs, "kernel_launch_params");
    size_t next = callee->function.params.count;
    IrLaunch launch = {tags && tags->kind == IR_TUPLE && next < arguments.count};
    for (size_t i = 0; launch.listed && i < tags->items.count && next < arguments.count; i++) {
        IrRef item = tags->items.items[i];
        const char *tag = item->kind == IR_STRING ? item->string : "";
        IrThread index = ir_thread_tagged(tag);
        if (index <= IR_THREAD_Z)
            launch.extents[index] = arguments.items[next++];
        else if (strstr(tag, "use_dyn_shared_memory"))
            launch.shared_bytes = arguments.items[next++];
        else if (!strstr(tag, ".use_")) // a flag has no value
            VEC_PUSH(arena, launch.others, arguments.items[next++]);
    }
    for (; next < arguments.count; next++)
        VEC_PUSH(arena, launch.others, arguments.items[next]);
    return launch;
}

static IrWalk stop_at_bytes(IrRef node, void *context) {
    if (node->kind != IR_ATTR || !strstr(node->attr.key, "dyn_smem_bytes"))
        return ir_is_stmt(node) ? IR_WALK_INTO : IR_WALK_PRUNE;
    *(IrRef *)context = node->attr.value;
    return IR_WALK_STOP;
}

IrRef ir_dynamic_shared_bytes(Arena *scratch, IrRef function, IrRef kernel) {
    IrRef bytes = NULL;
    ir_walk(scratch, kernel && !ir_is_device_kernel(function) ? kernel : function->function.body,
            stop_at_bytes, (void *)&bytes);
    return bytes;
}

IrThread ir_cluster_axis(IrRef loop) {
    static const char *const tags[] = {"clusterCtaIdx.x", "clusterCtaIdx.y", "clusterCtaIdx.z"};
    bool is_tagged = ir_loop_thread(loop) == IR_OTHER_THREAD && loop->loop.thread;
    for (IrThread axis = IR_BLOCK_X; is_tagged && axis <= IR_BLOCK_Z; axis++) {
        if (strcmp(loop->loop.thread, tags[axis]) == 0)
            return axis;
    }
    return IR_NO_THREAD;
}

static void state_extent(IrClusterShape *shape, size_t axis, IrRef stated) {
    int64_t extent;
    if (axis <= IR_BLOCK_Z && ir_as_int(stated, &extent) && extent >= 1 &&
        extent <= LARGEST_CLUSTER && (shape->extents[axis] == 1 || shape->extents[axis] == extent))
        shape->extents[axis] = (uint32_t)extent;
    else
        shape->is_known = false;
}

IrClusterShape ir_cluster_shape(Arena *scratch, IrRef function, IrRef kernel) {
    IrRef dims = ir_lookup(function->function.attrs, "cluster_dims");
    IrClusterShape shape = {!dims || dims->kind == IR_TUPLE, {1, 1, 1}};
    for (size_t i = 0; dims && shape.is_known && i < dims->items.count; i++)
        state_extent(&shape, i, dims->items.items[i]);
    IrList loops = ir_collect(scratch, kernel, IR_FOR);
    IR_EACH (loop, loops) {
        if (ir_cluster_axis(loop) != IR_NO_THREAD)
            state_extent(&shape, ir_cluster_axis(loop), loop->loop.extent);
    }
    return shape;
}
