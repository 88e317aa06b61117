// Operations that engines complete later, and the events that synchronise with them.
#include "analyzer/check/facts/walk.h"

enum { MBARRIER_BYTES = 8, MOST_ARRIVALS = (1 << 20) - 1 };

static int constant_at(IrRef call, size_t operand) {
    return (int)call->call.args.items[operand]->int_value;
}

static Term value_at(Walk *w, IrRef call, size_t operand) {
    return steering_value(w, call->call.args.items[operand]);
}

static bool is_in_concurrent_loop(const Walk *w) {
    for (const Loop *loop = w->place.loop; loop != w->place.kernel->loop; loop = loop->parent) {
        if (!loop_is_serial(loop))
            return true;
    }
    return false;
}

static void record(Walk *w, IrRef call, SyncEvent event) {
    Kernel *kernel = w->place.kernel;
    event.op = call->call.op;
    event.site = site_of(w, call);
    event.at = next_instant(w);
    bool is_handshake = event.storage || (event.op == IR_OP_MEET && event.kind != IR_MEETING_WARP);
    if (is_in_concurrent_loop(w))
        doubt(w, call, ACT_ACCESS | ACT_BARRIER,
              "TVM rearranges the waits in a vectorized loop or a virtual thread");
    else if (is_handshake && !kernel->explicit_barriers)
        doubt(w, call, ACT_ACCESS | ACT_BARRIER,
              "TVM may yet insert barriers among these; if it won't, say --barriers=explicit");
    kernel->may_synchronise |=
        is_in_concurrent_loop(w) || (is_handshake && !kernel->explicit_barriers);
    kernel->is_asynchronous = true;
    if (!w->quiet)
        VEC_PUSH(w->arena, kernel->events, arena_copy(w->arena, &event, sizeof event));
}

static void walk_mbarrier(Walk *w, IrRef call) {
    IrOp op = call->call.op;
    Access cell = touch_mbarrier(w, call->call.args.items[0], op == IR_OP_MBARRIER_INIT);
    SyncEvent event = {.storage = cell.storage,
                       .address = cell.address,
                       .count = value_at(w, call, 1),
                       .bytes = w->terms->zero};
    if (op == IR_OP_MBARRIER_INIT && cell.storage) {
        RECORD(w, aligned_addresses,
               (AlignedAddress){
                   site_of(w, call), here(w), {cell.storage, cell.address}, MBARRIER_BYTES});
        if (!ranges_prove(w->facts->prover, facts_at(w->facts, &w->place),
                          term_in(w->terms, event.count, (Interval){1, MOST_ARRIVALS})))
            doubt(w, call, ACT_BARRIER, "an mbarrier's count may lie outside 1 to 1,048,575");
    } else if (op == IR_OP_MBARRIER_ARRIVE) {
        event.bytes = value_at(w, call, 2);
        event.kind = constant_at(call, 3);
    } else if (op == IR_OP_MBARRIER_PAY) {
        event.bytes = event.count;
        event.count = w->terms->zero;
        event.operation = w->operation;
    }
    if (cell.storage && cell.storage->scope == IR_SCOPE_SHARED &&
        (op != IR_OP_MBARRIER_PAY || w->operation)) {
        record(w, call, event);
    } else {
        doubt(w, call, ACT_ANY, "an mbarrier outside the block's shared memory is not modelled");
        w->place.kernel->may_synchronise = true;
    }
    if (op == IR_OP_MBARRIER_PAY && w->operation)
        w->operation->pays = true;
}

// Under lock step a warp's barrier adds nothing, and TVM's passes see none.
static void walk_warp_meeting(Walk *w, IrRef call, SyncEvent event) {
    Kernel *kernel = w->place.kernel;
    bool together = warp_is_together(w);
    kernel->joins_lanes = true;
    kernel->hides_warp_syncs |= !together;
    kernel->syncs_warps |= !together || !kernel->explicit_barriers;
    if (!together)
        doubt(w, call, ACT_BARRIER, "some lanes of a warp may not come to its barrier");
    else if (kernel->explicit_barriers)
        record(w, call, event);
}

// A wait follows its arrival in the same round and threads, and nothing else does.
static bool takes_its_turn(const Walk *w, int mode) {
    const SyncEvent *open = NULL;
    VEC_EACH (event, w->place.kernel->events) {
        if ((*event)->op == IR_OP_MEET && (*event)->kind == IR_MEETING_CLUSTER)
            open = (*event)->mode == IR_MEET_ARRIVES ? *event : NULL;
    }
    if (mode != IR_MEET_WAITS)
        return !open;
    return open && open->at.place->loop == w->place.loop && open->at.place->path == w->place.path;
}

static void walk_meeting(Walk *w, IrRef call) {
    Kernel *kernel = w->place.kernel;
    SyncEvent event = {.kind = constant_at(call, 0), .mode = constant_at(call, 3)};
    event.address = value_at(w, call, 1);
    event.count = value_at(w, call, 2);
    Term all = kernel_threads(w->terms, kernel);
    event.count = event.count == w->terms->zero ? all : event.count;
    bool is_blocks = event.address == w->terms->zero && event.count == all &&
                     !differs_by_thread(w, term_without(w->terms, w->place.path, kernel->launched));
    kernel->may_order_blocks |= event.kind == IR_MEETING_CLUSTER;
    if (event.kind == IR_MEETING_CLUSTER && differs_by_block(w))
        doubt(w, call, ACT_BARRIER, "some blocks of a cluster may not come to its barrier");
    if (event.kind == IR_MEETING_CLUSTER && !w->quiet && !takes_its_turn(w, event.mode))
        facts_leave_open(w->facts, here(w), RULE_DEADLOCK, site_of(w, call),
                         "the arrivals and waits at a cluster's barrier may not alternate");
    if (event.kind != IR_MEETING_WARP && !is_blocks &&
        (!warp_is_together(w) ||
         term_mod(w->terms, event.count, term_constant(w->terms, IR_CUDA_WARP_SIZE)) !=
             w->terms->zero))
        doubt(w, call, ACT_BARRIER, "this barrier counts whole warps, and may not get them");
    if (event.kind == IR_MEETING_WARP)
        walk_warp_meeting(w, call, event);
    else if (is_blocks && event.mode == IR_MEET_BOTH)
        walk_block_barrier(
            w, call, event.kind == IR_MEETING_CLUSTER ? BARRIER_OF_CLUSTER : BARRIER_OF_BLOCK);
    else
        record(w, call, event);
}

static void walk_wait(Walk *w, IrRef call) {
    SyncEvent event = {
        .kind = constant_at(call, 0), .mode = constant_at(call, 2), .count = value_at(w, call, 1)};
    if (event.mode == IR_AWAIT_THEN_BLOCK)
        doubt_queue_barrier(w, call, w->terms->one);
    record(w, call, event);
}

static void walk_aligned(Walk *w, IrRef call) {
    Pointer pointer = pointer_of(w, call->call.args.items[0]);
    RECORD(w, aligned_addresses,
           (AlignedAddress){site_of(w, call), here(w), pointer, constant_at(call, 1)});
}

bool walk_event(Walk *w, IrRef call) {
    if (!w->place.kernel)
        return false;
    switch (call->call.op) {
    case IR_OP_COMMIT:
    case IR_OP_FENCE: record(w, call, (SyncEvent){.kind = constant_at(call, 0)}); break;
    case IR_OP_AWAIT: walk_wait(w, call); break;
    case IR_OP_MEET: walk_meeting(w, call); break;
    case IR_OP_MBARRIER_INIT:
    case IR_OP_MBARRIER_ARRIVE:
    case IR_OP_MBARRIER_PAY:
    case IR_OP_MBARRIER_WAIT: walk_mbarrier(w, call); break;
    case IR_OP_ALIGNED: walk_aligned(w, call); break;
    default: return false;
    }
    note_modelled(w, call, ACT_ANY);
    return true;
}

void walk_operation(Walk *w, IrRef attr) {
    Operation operation = {ir_operation_engine(attr), site_of(w, attr), next_instant(w)};
    if (w->place.kernel)
        w->place.kernel->is_asynchronous = true;
    else
        doubt(w, attr, ACT_ACCESS, "an asynchronous operation outside a kernel is not modelled");
    if (operation.engine >= IR_ENGINE_TCGEN)
        facts_assume(w->facts, &w->place,
                     "tensor memory is allocated once, by one warp, and used only within its "
                     "columns and until it is freed");
    unsigned threads = ir_engine_info(operation.engine)->threads;
    if (w->place.kernel && threads > 1 && !threads_are_together(w, threads))
        doubt(w, attr, ACT_ACCESS | ACT_BARRIER,
              "a whole warpgroup may not make this call together");
    w->operation = w->place.kernel ? arena_copy(w->arena, &operation, sizeof operation) : NULL;
    walk_statement(w, attr->attr.body);
    w->operation = NULL;
}
