#include "ir/intrinsics/peeks.h"

#include "ir/equal.h"
#include "ir/intrinsics/origins.h"

enum { MOST_STEPS = 1 << 18 };

// What the cell may hold of the peek's result, as a set. It is empty once the cell is overwritten.
enum {
    FRESH = 1,
    AFTER_WAIT = 2,
    STALE = 4, // the thread has acted since, or the operands have changed
};

typedef struct {
    IrExpansion *x;
    IrRef cell, mbarrier, parity;
    Map inputs;            // the variables and the thread's storages that those two read
    unsigned held, jumped; // here, and at a break or continue of the innermost loop
    int steps;
    bool is_misused, passes_a_wait;
} PeekFlow;

static IrRef storage_of(const PeekFlow *flow, IrRef access) {
    return x_storage(flow->x, access->access.buffer->buffer.data);
}

static bool is_own(const PeekFlow *flow, IrRef access) {
    IrRef storage = storage_of(flow, access);
    return storage && ir_scope(storage) == IR_SCOPE_LOCAL;
}

static bool mentions_cell(const PeekFlow *flow, IrRef node) {
    return ir_mentions(flow->x->arena, node, flow->cell->access.buffer->buffer.data);
}

static IrWalk note_input(IrRef node, void *context) {
    PeekFlow *flow = context;
    if (node->kind == IR_VAR)
        map_add(flow->x->arena, &flow->inputs, node);
    else if (node->kind == IR_LOAD && is_own(flow, node))
        map_add(flow->x->arena, &flow->inputs, storage_of(flow, node));
    else if (node->kind == IR_LOAD)
        flow->is_misused |= !ir_is_call(flow->mbarrier, IR_OP_ADDRESS_OF) ||
                            !flow->mbarrier->call.args.count ||
                            flow->mbarrier->call.args.items[0] != node;
    return IR_WALK_INTO;
}

static void note_inputs(PeekFlow *flow, IrRef operand) {
    flow->is_misused |= !can_be_repeated(flow->x->arena, operand) || mentions_cell(flow, operand);
    ir_walk(flow->x->arena, operand, note_input, flow);
}

static void go_stale(PeekFlow *flow) {
    flow->held = flow->held ? STALE : 0;
}

static void assign(PeekFlow *flow, IrRef holder) {
    if (map_get(&flow->inputs, holder))
        go_stale(flow);
}

static void evaluate(PeekFlow *flow, IrRef expr) {
    flow->is_misused |= flow->held && mentions_cell(flow, expr);
    if (flow->held && !can_be_repeated(flow->x->arena, expr))
        go_stale(flow);
}

// The operands from the mbarrier on, if the statement does nothing but wait, perhaps by a loop
// with a flag of its own; else none.
static IrList only_awaited(const PeekFlow *flow, IrRef statement) {
    if (statement->kind == IR_EVALUATE)
        return awaited_phase(statement->operand);
    IrList parts = statement->kind == IR_SEQ ? statement->items : (IrList){0};
    if (parts.count == 1)
        return only_awaited(flow, parts.items[0]);
    if (parts.count != 3 || parts.items[0]->kind != IR_ALLOC || parts.items[1]->kind != IR_STORE ||
        parts.items[2]->kind != IR_WHILE)
        return (IrList){0};
    IrRef start = parts.items[1], call = retried_call(flow->x->arena, parts.items[2]);
    IrRef flag = call ? call->call.args.items[0] : NULL;
    bool retries = flag && call->call.args.count > 2 &&
                   flag->access.buffer == parts.items[0]->alloc.buffer &&
                   ir_is_int(start->access.value, 0) &&
                   ir_equal(flow->x->arena, flag,
                            ir_load(flow->x->arena, start->access.buffer, start->access.indices));
    return retries ? (IrList){call->call.args.items + 1, call->call.args.count - 1} : (IrList){0};
}

// A test of the result leads to a wait with these operands.
static void retry(PeekFlow *flow, IrList awaited) {
    Arena *arena = flow->x->arena;
    flow->is_misused |= flow->held & STALE || awaited.count < 2 ||
                        !ir_equal(arena, without_conversions(awaited.items[0]), flow->mbarrier) ||
                        !ir_equal(arena, awaited.items[1], flow->parity);
    flow->passes_a_wait |= (flow->held & AFTER_WAIT) != 0;
}

static bool tests_result(const PeekFlow *flow, IrRef condition) {
    IrRef cell = flow->held ? tested_for_zero(condition) : NULL;
    return cell && ir_equal(flow->x->arena, cell, flow->cell);
}

static void pass_wait(PeekFlow *flow, IrRef wait) {
    flow->is_misused |= flow->held && mentions_cell(flow, wait);
    flow->held = flow->held & FRESH ? (flow->held & STALE) | AFTER_WAIT : flow->held;
}

static void follow(PeekFlow *flow, IrRef statement);

static void follow_branch(PeekFlow *flow, IrRef branch) {
    if (tests_result(flow, branch->branch.condition)) {
        retry(flow,
              branch->branch.otherwise ? (IrList){0} : only_awaited(flow, branch->branch.then));
        go_stale(flow);
        return;
    }
    evaluate(flow, branch->branch.condition);
    unsigned before = flow->held;
    follow(flow, branch->branch.then);
    unsigned after = flow->held;
    flow->held = before;
    if (branch->branch.otherwise)
        follow(flow, branch->branch.otherwise);
    flow->held |= after;
}

static void follow_loop(PeekFlow *flow, IrRef loop) {
    unsigned outer = flow->jumped, head = flow->held, known;
    flow->jumped = 0;
    do {
        flow->held = known = head;
        if (loop->kind == IR_WHILE) {
            evaluate(flow, loop->repeat.condition);
        } else {
            evaluate(flow, loop->loop.min);
            evaluate(flow, loop->loop.extent);
            assign(flow, loop->loop.var);
        }
        head |= flow->held;
        follow(flow, loop->kind == IR_WHILE ? loop->repeat.body : loop->loop.body);
        head |= flow->held | flow->jumped;
    } while (head != known);
    flow->held = head;
    flow->jumped = outer;
}

static void follow_retries(PeekFlow *flow, IrRef loop, IrRef call) {
    IrList args = call->call.args;
    if (tests_result(flow, loop->repeat.condition)) {
        retry(flow, (IrList){args.items + 1, args.count - 1});
        flow->held = 0;
        return;
    }
    pass_wait(flow, loop);
    assign(flow, storage_of(flow, args.items[0]));
}

static void follow_store(PeekFlow *flow, IrRef store) {
    Arena *arena = flow->x->arena;
    evaluate(flow, store->access.value);
    if (!store->access.predicate &&
        ir_equal(arena, ir_load(arena, store->access.buffer, store->access.indices), flow->cell))
        flow->held = 0;
    evaluate(flow, store);
    if (is_own(flow, store))
        assign(flow, storage_of(flow, store));
    else
        go_stale(flow);
}

static void follow_call(PeekFlow *flow, IrRef call) {
    if (call == flow->x->call)
        flow->held = FRESH;
    else if (awaited_phase(call).count)
        pass_wait(flow, call);
    else
        evaluate(flow, call);
}

static void follow(PeekFlow *flow, IrRef statement) {
    flow->is_misused |= ++flow->steps > MOST_STEPS;
    if (flow->is_misused)
        return;
    IrRef retried = statement->kind == IR_WHILE ? retried_call(flow->x->arena, statement) : NULL;
    switch (statement->kind) {
    case IR_SEQ:
        IR_EACH (item, statement->items)
            follow(flow, item);
        break;
    case IR_ATTR:
        evaluate(flow, statement->attr.value);
        follow(flow, statement->attr.body);
        break;
    case IR_IF: follow_branch(flow, statement); break;
    case IR_FOR: follow_loop(flow, statement); break;
    case IR_WHILE:
        if (retried)
            follow_retries(flow, statement, retried);
        else
            follow_loop(flow, statement);
        break;
    case IR_BREAK:
    case IR_CONTINUE: flow->jumped |= flow->held; break;
    case IR_STORE: follow_store(flow, statement); break;
    case IR_EVALUATE: follow_call(flow, statement->operand); break;
    case IR_ALLOC:
        assign(flow, statement->alloc.buffer->buffer.data);
        flow->held = statement->alloc.buffer == flow->cell->access.buffer ? 0 : flow->held;
        break;
    case IR_BIND:
        flow->is_misused |= ir_is_opaque(statement->let.var) && mentions_cell(flow, statement);
        evaluate(flow, statement->let.value);
        assign(flow, statement->let.var);
        break;
    default: // it may give the cell another name, or hide the peek
        flow->is_misused |= mentions_cell(flow, statement);
        go_stale(flow);
    }
}

PeekUse x_peek_use(IrExpansion *x) {
    const IrRef *args = x->call->call.args.items;
    PeekFlow flow = {x, args[0], without_conversions(args[1]), args[2]};
    IrList indices = args[0]->access.indices;
    if (args[0]->kind != IR_LOAD || indices.count != 1 || indices.items[0]->kind != IR_INT_IMM ||
        !is_own(&flow, args[0]) ||
        storage_of(&flow, args[0]) != args[0]->access.buffer->buffer.data)
        return PEEK_DECIDES_MORE;
    note_inputs(&flow, flow.mbarrier);
    note_inputs(&flow, flow.parity);
    follow(&flow, x->around->function->function.body);
    return flow.is_misused      ? PEEK_DECIDES_MORE
           : flow.passes_a_wait ? PEEK_PASSES_A_WAIT
                                : PEEK_SAVES_A_WAIT;
}
