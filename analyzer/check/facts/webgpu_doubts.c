// What the back end for WebGPU prints otherwise than the others.
#include "analyzer/check/facts/walk.h"

static bool is_for_webgpu(const Walk *w) {
    return w->place.kernel && ir_target(w->place.function) == IR_TARGET_WEBGPU;
}

// It prints the whole value again for each lane that it stores.
static bool reads_other_lanes(const Walk *w, const Access *write) {
    for (size_t i = w->facts->accesses.count; i-- > 0;) {
        const Access *read = &w->facts->accesses.items[i];
        if (read->statement != w->statement_count)
            break;
        if (read->storage == write->storage && read->address != write->address)
            return true;
    }
    return false;
}

void doubt_webgpu_access(Walk *w, const Access *access) {
    const View *whole = access->storage->view;
    if (!is_for_webgpu(w) || !access->buffer)
        return;
    if (whole &&
        !ir_type_equal(ir_type_element(whole->buffer->type), ir_type_element(access->buffer->type)))
        doubt(w, access->site.node, ACT_ACCESS, "WebGPU gives a view the type of its storage");
    else if (access->writes && (access->lane != w->terms->zero || vectorized_loop(w)) &&
             reads_other_lanes(w, access))
        doubt(w, access->site.node, ACT_ACCESS,
              "WebGPU loads a vector's operands again after it has stored each lane");
}

static void doubt_unless_within(Walk *w, IrRef node, Term value, Interval range, const char *need) {
    if (!is_for_webgpu(w) || w->quiet || interval_within(value->range, range))
        return;
    if (value->origins & ~ORIGIN_LOOP)
        facts_assume(w->facts, &w->place, need);
    else
        doubt(w, node, ACT_ANY, arena_format(w->arena, "it may not hold that %s", need));
}

void doubt_webgpu_integer(Walk *w, IrRef node, Term value) {
    if (node->type.bits == 64)
        doubt_unless_within(w, node, value, interval_of_type(IR_INT32),
                            "integers of 64 bits fit 32, to which WebGPU narrows them");
}

// A larger grid is folded into two axes and rounded up, and its guard lets one more block through.
void doubt_webgpu_grid(Walk *w) {
    enum { MOST_BLOCKS = 65535 };
    const Kernel *kernel = w->place.kernel;
    doubt_unless_within(w, kernel->node, kernel->indices[IR_BLOCK_X].extent,
                        (Interval){-WIDE_INFINITY, MOST_BLOCKS},
                        "a grid on WebGPU has at most 65535 blocks along x");
}
