// Blocks, and what TVM makes of one whose reduction is bound to threads.
#include "analyzer/exec/compile/compiler.h"
#include "ir/walk.h"

static void compile_init(Compiler *c, IrRef block) {
    SavedNest scope = open_scope(c);
    CodeLine *end = new_label(c);
    IR_EACH (axis, block->block.axes) {
        if (axis->axis.kind != IR_AXIS_REDUCE)
            continue;
        Reg value = compile_scalar(c, axis->axis.var);
        Reg min = axis->axis.domain ? compile_scalar(c, axis->axis.domain->range.min) : REG_ZERO;
        c->nest.serialized |= info(c, value)->varies;
        emit_jump(c, (Instr){OP_JUMP_IF_DIFFERENT, .a = value, .b = min}, end);
    }
    compile_body(c, block->block.init);
    place(c, end);
    close_scope(c, &scope);
}

// A reducer of several values, such as argmax, binds them all and then stores them. A thread must
// do both before the next one reads.
static void begin_tuple_update(Compiler *c, IrRef body) {
    if (!c->nest.reduced || body->kind != IR_SEQ)
        return;
    IR_EACH (item, body->items) {
        if (item->kind != IR_BIND && item->kind != IR_STORE)
            return;
    }
    begin_statement(c, body);
    c->nest.in_step = true;
}

// TVM makes an all-reduce only of a block with an init. Without one, its threads race.
static void bind_axes(Compiler *c, IrRef block) {
    Varies spatial = 0, reduced = 0;
    IR_EACH (axis, block->block.axes) {
        if (!axis->axis.value)
            continue;
        Reg value = compile_scalar(c, axis->axis.value);
        *(axis->axis.kind == IR_AXIS_REDUCE ? &reduced : &spatial) |= info(c, value)->varies;
        define_var(c, axis->axis.var, value);
    }
    if (!block->block.init || !(reduced & VARIES_BY_THREAD))
        return;
    c->nest.reduced |= reduced & VARIES_BY_THREAD;
    c->nest.reduction = block;
    // Threads along a reduction never race, but these may belong to different reductions.
    if (spatial & c->nest.reduced)
        emit(c, (Instr){OP_INEXACT});
}

static bool has_other_writer(Compiler *c, IrRef block, IrRef buffer) {
    IrRef scope = c->nest.block ? c->nest.block->block.body : c->nest.frame->function;
    IrList others = ir_collect(c->arena, scope, IR_BLOCK);
    IR_EACH (other, others) {
        if (stores_to(c, other, buffer) && !ir_mentions(c->arena, block, other) &&
            !ir_mentions(c->arena, other, block))
            return true;
    }
    return false;
}

static void note_totals(Compiler *c, IrRef block) {
    IrList stores = ir_collect(c->arena, block->block.init, IR_STORE);
    IR_EACH (store, stores) {
        IrRef buffer = store->access.buffer;
        VEC_PUSH(c->arena, c->totals,
                 (Total){c->nest.kernel, buffer->buffer.data, c->nest.reduced});
        // Then TVM makes no all-reduce of it.
        if (has_other_writer(c, block, buffer))
            emit(c, (Instr){OP_MAY_RACE});
    }
    IrRef predicate = block->block.predicate;
    if (!ir_total_keeps_predicate(block) && !ir_is_int(predicate, 1) &&
        !(info(c, compile_scalar(c, predicate))->varies & VARIES_BY_THREAD))
        emit(c, (Instr){OP_INEXACT});
}

// The axes of the reductions whose totals the block uses, where nothing binds them around it.
static Varies free_reduced_axes(Compiler *c, IrRef block) {
    Varies axes = 0;
    VEC_EACH (total, c->totals) {
        if (total->kernel == c->nest.kernel && total->reduced & ~c->nest.bound &&
            ir_mentions(c->arena, block->block.body, total->data))
            axes |= total->reduced & (Varies)~c->nest.bound;
    }
    IrList stores = axes ? ir_collect(c->arena, block->block.body, IR_STORE) : (IrList){0};
    IR_EACH (store, stores) {
        if (ir_scope(store->access.buffer) == IR_SCOPE_LOCAL)
            return 0;
    }
    return axes && !ir_contains_kind(c->arena, block->block.body, IR_BLOCK) ? axes : 0;
}

// TVM runs a block that uses a total only in the first thread of that reduction.
static void skip_unless_first(Compiler *c, Varies axes, CodeLine *end) {
    for (unsigned i = 0; i < 3; i++) {
        if (axes >> i & 1)
            emit_jump(c,
                      (Instr){OP_JUMP_IF_DIFFERENT, .a = c->nest.kernel->indices[IR_THREAD_X + i]},
                      end);
    }
}

void compile_block(Compiler *c, IrRef node) {
    CodeLine *end = node->block.predicate ? branch_on(c, node->block.predicate) : new_label(c);
    skip_unless_first(c, free_reduced_axes(c, node), end);
    bind_axes(c, node);
    if (c->nest.reduction == node)
        note_totals(c, node);
    c->nest.block = node;
    IR_EACH (match, node->block.matches)
        compile_stmt(c, match);
    if (node->block.init)
        compile_init(c, node);
    bool outer_in_step = c->nest.in_step;
    begin_tuple_update(c, node->block.body);
    compile_body(c, node->block.body);
    place(c, end);
    // A thread's copy of a local total is whole only once the others have added to it.
    if (c->nest.reduction == node) {
        c->nest.in_step = outer_in_step;
        begin_statement(c, node);
        share(c, IR_SCOPE_SHARED);
    }
}
