#include "ir/launch.h"

#include "ir/walk.h"

#include <string.h>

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
