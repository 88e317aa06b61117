// An iteration of T.Parallel uses the registers of whichever thread gets it. That has one meaning
// only if they are temporaries, and then each iteration may as well have its own.
#include "ir/intrinsics/tilelang/tilelang.h"

typedef struct {
    Arena *arena;
    Map allocations;    // a pointer to its buffer
    Map read_elsewhere; // pointers that something reads which has not just written them
    Map nests;          // a pointer to the nest that writes it, or to itself if several do
    Map done;
} Privatiser;

typedef struct {
    Arena *arena;
    IrVec pointers;
} WrittenLocals;

static IrWalk note_written(IrRef node, void *context) {
    WrittenLocals *written = context;
    IrRef pointer = tile_may_write(node);
    IR_EACH (known, written->pointers)
        pointer = known == pointer ? NULL : pointer;
    if (pointer && ir_scope(pointer) == IR_SCOPE_LOCAL)
        VEC_PUSH(written->arena, written->pointers, pointer);
    return node->kind == IR_BUFFER ? IR_WALK_PRUNE : IR_WALK_INTO;
}

static IrList written_locals(Arena *arena, IrRef nest) {
    WrittenLocals written = {arena};
    ir_walk(arena, nest, note_written, &written);
    return ir_list_of(written.pointers);
}

typedef enum { UNTOUCHED, ASSIGNED, MAY_BE_READ } FirstUse;

// Of a scalar. `budget` bounds the walk over shared statements.
static FirstUse first_use(Arena *arena, IrRef node, IrRef pointer, int *budget) {
    if (!node || !ir_mentions(arena, node, pointer))
        return UNTOUCHED;
    if (--*budget < 0)
        return MAY_BE_READ;
    switch (node->kind) {
    case IR_STORE:
        return ir_mentions(arena, node->access.value, pointer) ||
                       node->access.buffer->buffer.data != pointer
                   ? MAY_BE_READ
                   : ASSIGNED;
    case IR_SEQ:
        IR_EACH (item, node->items) {
            FirstUse use = first_use(arena, item, pointer, budget);
            if (use != UNTOUCHED)
                return use;
        }
        return UNTOUCHED;
    case IR_IF: {
        FirstUse then = first_use(arena, node->branch.then, pointer, budget);
        FirstUse otherwise = first_use(arena, node->branch.otherwise, pointer, budget);
        if (ir_mentions(arena, node->branch.condition, pointer) || then == MAY_BE_READ ||
            otherwise == MAY_BE_READ)
            return MAY_BE_READ;
        return then == otherwise ? then : UNTOUCHED;
    }
    case IR_FOR:
        return ir_mentions(arena, node->loop.min, pointer) ||
                       ir_mentions(arena, node->loop.extent, pointer) ||
                       first_use(arena, node->loop.body, pointer, budget) == MAY_BE_READ
                   ? MAY_BE_READ
                   : UNTOUCHED;
    default: return MAY_BE_READ;
    }
}

static bool is_scalar(IrRef buffer) {
    IR_EACH (extent, buffer->buffer.shape) {
        if (!ir_is_int(extent, 1))
            return false;
    }
    return true;
}

static bool assigns_first(const Privatiser *privatiser, IrRef nest, IrRef pointer) {
    enum { MOST_STATEMENTS = 1000 };
    return first_use(privatiser->arena, nest, pointer, &(int){MOST_STATEMENTS}) != MAY_BE_READ;
}

static void note_writer(Privatiser *privatiser, IrRef pointer, IrRef nest) {
    map_put(privatiser->arena, &privatiser->nests, pointer,
            map_get(&privatiser->nests, pointer) ? pointer : nest);
}

static void survey_nest(Privatiser *privatiser, IrRef nest) {
    IrList written = written_locals(privatiser->arena, nest);
    IrList variables = ir_collect(privatiser->arena, nest, IR_VAR);
    IR_EACH (variable, variables) {
        bool writes = false;
        IR_EACH (pointer, written)
            writes |= pointer == variable;
        if (writes)
            note_writer(privatiser, variable, nest);
        else
            map_add(privatiser->arena, &privatiser->read_elsewhere, variable);
    }
}

static IrWalk survey(IrRef node, void *context) {
    Privatiser *privatiser = context;
    Arena *arena = privatiser->arena;
    if (tile_is_dealt_out(arena, node)) {
        survey_nest(privatiser, node);
        return IR_WALK_PRUNE;
    }
    IrRef read = node->kind == IR_LOAD ? node->access.buffer->buffer.data : tile_addressed(node);
    if (read)
        map_add(arena, &privatiser->read_elsewhere, read);
    if (node->kind == IR_STORE)
        note_writer(privatiser, node->access.buffer->buffer.data, node);
    if (node->kind == IR_ALLOC)
        map_put(arena, &privatiser->allocations, node->alloc.buffer->buffer.data,
                node->alloc.buffer);
    return node->kind == IR_BUFFER ? IR_WALK_PRUNE : IR_WALK_INTO;
}

static IrRef allocating(Arena *arena, IrRef loop, IrRef buffer) {
    IrNode copy = *loop;
    IrRef body = loop->loop.body;
    IrRef alloc = IR_MAKE(arena, .kind = IR_ALLOC, .span = buffer->span, .alloc = {buffer});
    copy.loop.body = body->kind == IR_FOR && body->loop.kind == IR_LOOP_PARALLEL
                         ? allocating(arena, body, buffer)
                         : ir_seq(arena, IR_LIST(arena, alloc, body));
    return tile_standing_for(arena, copy, loop);
}

static IrRef with_own_copies(Privatiser *privatiser, IrRef nest) {
    Arena *arena = privatiser->arena;
    IrList written = written_locals(arena, nest);
    IrRef result = nest;
    IR_EACH (pointer, written) {
        IrRef buffer = map_get(&privatiser->allocations, pointer);
        if (!buffer)
            continue; // the nest allocates it itself
        bool is_temporary = is_scalar(buffer) ? assigns_first(privatiser, nest, pointer)
                                              : map_get(&privatiser->nests, pointer) == nest;
        if (!is_temporary || map_get(&privatiser->read_elsewhere, pointer))
            return tile_unmodelled(arena, nest,
                                   arena_format(arena,
                                                "a T.Parallel that carries a thread's %s in or out",
                                                ir_name(buffer)));
        result = tile_substitute(arena, allocating(arena, result, buffer), pointer,
                                 ir_make(arena, pointer));
    }
    return result;
}

static IrRef privatise(IrRef node, void *context) {
    Privatiser *privatiser = context;
    if (!ir_is_stmt(node))
        return node;
    IrRef result = map_get(&privatiser->done, node);
    if (!result) {
        result = tile_is_dealt_out(privatiser->arena, node)
                     ? with_own_copies(privatiser, node)
                     : tile_map(privatiser->arena, node, privatise, privatiser);
        map_put(privatiser->arena, &privatiser->done, node, result);
    }
    return result;
}

IrRef tile_privatise(Arena *arena, IrRef kernel) {
    Privatiser privatiser = {arena};
    ir_walk(arena, kernel, survey, &privatiser);
    return privatise(kernel, &privatiser);
}
