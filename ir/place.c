// Moves each buffer of a block to the lowest common ancestor of its uses. On a DAG that is the
// nearest scope that dominates the buffer's pointer, found in one pass over the nodes.
#include "ir/make.h"
#include "ir/prepare.h"
#include "ir/query.h"
#include "ir/walk.h"

// The body of a loop, a block or the function, or the place just before a block.
typedef struct Home {
    struct Home *parent;
    IrRef node;
    size_t depth;
    IrVec allocs;
    IrVec hoisted; // of a block's body: regions of its buffers that now stand outside it
} Home;

typedef struct {
    Arena *arena, *scratch;
    IrRef function;
    IrVec owners;     // the blocks that have buffers
    Map owner_of;     // pointer -> its block, or the function if several claim it
    Map scope_of;     // node -> the nearest scope around all its occurrences
    Map inside;       // loop, block or function -> the scope of its body
    Map ceiling;      // pointer -> a scope that carries its values between iterations
    Map guarded;      // the pointers that are stored to in a branch
    Map seen, placed; // memos
    IrVec postorder;
    Home *current;
} Placer;

static Home *new_scope(Placer *placer, Home *parent, IrRef node) {
    Home *scope = ARENA_NEW(placer->scratch, Home);
    *scope = (Home){.parent = parent, .node = node, .depth = parent ? parent->depth + 1 : 0};
    return scope;
}

// Either may be NULL, for no use at all.
static Home *common_scope(Home *a, Home *b) {
    while (a && b && a != b) {
        if (a->depth > b->depth)
            a = a->parent;
        else
            b = b->parent;
    }
    return a ? a : b;
}

static void widen(Placer *placer, Map *scopes, IrRef node, Home *scope) {
    map_put(placer->scratch, scopes, node, common_scope(map_get(scopes, node), scope));
}

static IrWalk find_owner(IrRef node, void *context) {
    Placer *placer = context;
    if (node->kind == IR_BLOCK && node->block.buffers.count) {
        VEC_PUSH(placer->scratch, placer->owners, node);
        IR_EACH (buffer, node->block.buffers) {
            bool claimed = map_get(&placer->owner_of, buffer->buffer.data);
            map_put(placer->scratch, &placer->owner_of, buffer->buffer.data,
                    claimed ? placer->function : node);
        }
    }
    return ir_is_stmt(node) ? IR_WALK_INTO : IR_WALK_PRUNE;
}

static void order_nodes(IrRef node, void *context) {
    Placer *placer = context;
    if (node->depth == 1 && node->kind != IR_VAR)
        return;
    if (!map_add(placer->scratch, &placer->seen, node))
        return;
    ir_each_child(node, order_nodes, placer);
    VEC_PUSH(placer->scratch, placer->postorder, node);
}

static void note_use(IrRef child, void *context) {
    Placer *placer = context;
    if (map_get(&placer->seen, child))
        widen(placer, &placer->scope_of, child, placer->current);
}

// Hands a node's scope down to its children, once all its parents have done so.
static void pass_down(Placer *placer, IrRef node) {
    Home *scope = map_get(&placer->scope_of, node);
    if (!scope)
        return;
    IrNode outside = *node;
    IrRef body = NULL;
    if (node->kind == IR_FOR) {
        body = node->loop.body;
        outside.loop.body = NULL;
    } else if (node->kind == IR_BLOCK) {
        scope = new_scope(placer, scope, node);
        body = node->block.body;
        outside.block.body = NULL;
        outside.block.buffers = (IrList){0};
    } else if (node->kind == IR_ATTR) {
        outside.attr.node = NULL;
    }
    placer->current = scope;
    ir_each_child(&outside, note_use, placer);
    if (body) {
        placer->current = new_scope(placer, scope, node);
        map_put(placer->scratch, &placer->inside, node, placer->current);
        note_use(body, placer);
    }
}

// The scope around the outermost loop that feeds an axis, or NULL if none does.
static Home *scope_feeding(Placer *placer, IrRef block, IrRef axis) {
    if (axis->axis.kind == IR_AXIS_SPATIAL || !axis->axis.value)
        return NULL;
    IrList vars = ir_collect(placer->scratch, axis->axis.value, IR_VAR);
    Home *found = NULL;
    for (Home *scope = map_get(&placer->scope_of, block); scope; scope = scope->parent) {
        IR_EACH (var, vars) {
            if (scope->node->kind == IR_FOR && scope->node->loop.var == var)
                found = scope->parent;
        }
    }
    return found;
}

typedef struct {
    Placer *placer;
    IrRef block, axis;
    Home *above;
} Carrier;

static void raise_pointer(const Carrier *carrier, IrRef pointer) {
    Placer *placer = carrier->placer;
    IrRef owner = map_get(&placer->owner_of, pointer);
    Home *block = map_get(&placer->inside, carrier->block);
    // What a block allocates for itself is not among its reads and writes.
    if (owner && common_scope(block, map_get(&placer->inside, owner)) != block)
        widen(placer, &placer->ceiling, pointer, carrier->above);
}

// A read carries values only where an opaque axis picks the cell.
static void raise_read(const Carrier *carrier, IrRef buffer, IrRef read) {
    if (carrier->axis->axis.kind != IR_AXIS_REDUCE &&
        ir_mentions(carrier->placer->scratch, read, carrier->axis->axis.var))
        raise_pointer(carrier, buffer->buffer.data);
}

static IrWalk raise_inferred(IrRef node, void *context) {
    const Carrier *carrier = context;
    bool writes = carrier->block->block.infers_writes;
    if (node->kind == IR_LOAD && carrier->block->block.infers_reads)
        raise_read(carrier, node->access.buffer, node);
    else if (node->kind == IR_STORE && writes)
        raise_pointer(carrier, node->access.buffer->buffer.data);
    else if (node->kind == IR_MATCH && writes)
        raise_pointer(carrier, node->match.source->region.buffer->buffer.data);
    else if (ir_is_call(node, IR_OP_ADDRESS_OF) && writes && node->call.args.count == 1 &&
             node->call.args.items[0]->kind == IR_LOAD)
        raise_pointer(carrier, node->call.args.items[0]->access.buffer->buffer.data);
    else if (node->kind == IR_VAR && writes)
        raise_pointer(carrier, node);
    return node->kind == IR_BUFFER ? IR_WALK_PRUNE : IR_WALK_INTO;
}

static void raise_carried(Placer *placer, IrRef block) {
    IR_EACH (axis, block->block.axes) {
        Carrier carrier = {placer, block, axis, scope_feeding(placer, block, axis)};
        if (!carrier.above)
            continue;
        IR_EACH (region, block->block.writes)
            raise_pointer(&carrier, region->region.buffer->buffer.data);
        IR_EACH (region, block->block.reads)
            raise_read(&carrier, region->region.buffer, region);
        if (block->block.infers_reads || block->block.infers_writes)
            ir_walk(placer->scratch, block, raise_inferred, &carrier);
    }
}

static bool loads_from(IrList loads, IrRef pointer) {
    IR_EACH (load, loads) {
        if (load->access.buffer->buffer.data == pointer)
            return true;
    }
    return false;
}

// The scope around the outermost serial loop that might carry a store's value to the next
// iteration. A concurrent loop whose iterations would share the cell ends the search.
static Home *scope_accumulating(Placer *placer, IrRef block, IrRef store, const Home *home) {
    IrRef indices = IR_MAKE(placer->scratch, .kind = IR_TUPLE, .items = store->access.indices);
    Home *found = NULL;
    for (Home *scope = map_get(&placer->scope_of, block); scope && scope->depth > home->depth;
         scope = scope->parent) {
        IrRef loop = scope->node;
        if (loop->kind != IR_FOR)
            continue;
        if (loop->loop.kind == IR_LOOP_SERIAL || loop->loop.kind == IR_LOOP_UNROLLED)
            found = scope->parent;
        else if (!ir_mentions(placer->scratch, indices, loop->loop.var) &&
                 ir_scope(store->access.buffer) == IR_SCOPE_GLOBAL)
            break;
    }
    return found;
}

// Once TVM has placed the buffers it strips the blocks of their axes, so that no reduction axis
// tells what such a block accumulates.
static void raise_accumulated(Placer *placer, IrRef block) {
    if (block->block.axes.count || ir_contains_kind(placer->scratch, block->block.body, IR_BLOCK))
        return;
    IrList stores = ir_collect(placer->scratch, block->block.body, IR_STORE);
    IrList loads = ir_collect(placer->scratch, block->block.body, IR_LOAD);
    IR_EACH (store, stores) {
        IrRef pointer = store->access.buffer->buffer.data;
        IrRef owner = map_get(&placer->owner_of, pointer);
        const Home *home = owner ? map_get(&placer->inside, owner) : NULL;
        if (home && owner != block && loads_from(loads, pointer))
            widen(placer, &placer->ceiling, pointer,
                  scope_accumulating(placer, block, store, home));
    }
}

// The outermost loop over blocks around the scope, if the buffer is global.
static const Home *grid_around(const Home *scope, IrRef buffer) {
    const Home *grid = NULL;
    for (; scope->parent && ir_scope(buffer) == IR_SCOPE_GLOBAL; scope = scope->parent) {
        if (scope->node->kind == IR_FOR && ir_loop_thread(scope->node) <= IR_BLOCK_Z)
            grid = scope;
    }
    return grid;
}

static Home *raised(Home *scope, IrRef buffer) {
    const Home *grid = grid_around(scope, buffer);
    scope = grid ? grid->parent : scope;
    // To TVM a launch is an attribute, which holds no allocations.
    while (scope->parent && scope->node->kind == IR_FOR && scope->node->loop.kind == IR_LOOP_LAUNCH)
        scope = scope->parent;
    return scope;
}

static bool sized_by_parameters(Placer *placer, IrRef buffer) {
    IrList vars = ir_collect(placer->scratch, buffer, IR_VAR);
    IR_EACH (var, vars) {
        bool known = var == buffer->buffer.data;
        IR_EACH (param, placer->function->function.params)
            known = known || ir_mentions(placer->scratch, param, var);
        if (!known)
            return false;
    }
    return true;
}

// The buffer as it reads just before its block, where the axes are not bound yet.
static IrRef before_axes(Placer *placer, IrRef block, IrRef buffer) {
    Map values = {0};
    IR_EACH (axis, block->block.axes) {
        if (axis->axis.value)
            map_put(placer->arena, &values, axis->axis.var, axis->axis.value);
    }
    return ir_rewrite(placer->arena, buffer, &values, NULL, NULL);
}

static const char guarded_in_loop[] = "tirlint.moved_into_loop";
static const char out_of_grid[] = "tirlint.moved_out_of_grid";

// For an allocation that moves into a serial loop, of which only some rounds may write it, or out
// of a loop over blocks. NULL for any other.
static const char *move_of(Placer *placer, const Home *from, const Home *to, IrRef buffer) {
    const Home *grid = grid_around(from, buffer);
    if (grid && to->depth < grid->depth && grid->node->loop.kind != IR_LOOP_LAUNCH)
        return out_of_grid;
    IrRef loop = to->node;
    return to->depth > from->depth && loop->kind == IR_FOR &&
                   (loop->loop.kind == IR_LOOP_SERIAL || loop->loop.kind == IR_LOOP_UNROLLED) &&
                   map_get(&placer->guarded, buffer->buffer.data)
               ? guarded_in_loop
               : NULL;
}

static IrList marks_of(Arena *arena, const char *move) {
    return move ? IR_LIST(arena, ir_pair(arena, move, ir_int(arena, IR_BOOL_TYPE, 1)))
                : (IrList){0};
}

static bool has_mark(IrRef allocation, const char *move) {
    return allocation->kind == IR_ALLOC && ir_lookup(allocation->alloc.annotations, move);
}

bool ir_was_moved_into_loop(IrRef allocation) {
    return has_mark(allocation, guarded_in_loop);
}

bool ir_was_moved_out_of_grid(IrRef allocation) {
    return has_mark(allocation, out_of_grid);
}

static IrWalk note_guarded_stores(IrRef node, void *context) {
    Placer *placer = context;
    if (node->kind != IR_IF)
        return ir_is_stmt(node) ? IR_WALK_INTO : IR_WALK_PRUNE;
    IrList stores = ir_collect(placer->scratch, node, IR_STORE);
    IR_EACH (store, stores)
        map_add(placer->scratch, &placer->guarded, store->access.buffer->buffer.data);
    return IR_WALK_PRUNE;
}

static void place_buffer(Placer *placer, IrRef owner, IrRef buffer) {
    Home *home = map_get(&placer->inside, owner);
    if (!home)
        return; // the block is only the subject of an attribute
    IrRef pointer = buffer->buffer.data;
    Home *before = home->parent, *scope = map_get(&placer->scope_of, pointer);
    if (!scope) {
        scope = home;
    } else if (map_get(&placer->owner_of, pointer) != owner ||
               common_scope(scope, before) != before) {
        scope = before; // defined twice or used outside its block: the fault must stay visible
    } else {
        scope = raised(common_scope(scope, map_get(&placer->ceiling, pointer)), buffer);
        if (scope->depth < before->depth && !sized_by_parameters(placer, buffer))
            scope = before;
    }
    IrRef alloc =
        IR_MAKE(placer->arena, .kind = IR_ALLOC, .span = buffer->span ? buffer->span : owner->span,
                .alloc.buffer = scope == before ? before_axes(placer, owner, buffer) : buffer,
                .alloc.annotations = marks_of(placer->arena, move_of(placer, home, scope, buffer)));
    VEC_PUSH(placer->scratch, scope->allocs, alloc);
    if (scope->depth < home->depth && !owner->block.infers_writes)
        VEC_PUSH(placer->arena, home->hoisted, ir_whole_region(placer->arena, buffer));
}

static IrRef with_allocs(Placer *placer, Home *scope, IrRef body) {
    if (!scope->allocs.count)
        return body;
    VEC_PUSH(placer->scratch, scope->allocs, body);
    return ir_seq(placer->arena, ir_list(placer->arena, scope->allocs.items, scope->allocs.count));
}

static IrRef rebuild(IrRef node, void *context) {
    Placer *placer = context;
    if (!ir_is_stmt(node))
        return node;
    IrRef result = map_get(&placer->placed, node);
    if (result)
        return result;
    result = ir_map_children(placer->arena, node, rebuild, placer);
    Home *inside = map_get(&placer->inside, node);
    IrNode fields = *result;
    if (inside && node->kind == IR_FOR && inside->allocs.count) {
        fields.loop.body = with_allocs(placer, inside, fields.loop.body);
        result = ir_make(placer->arena, &fields);
    } else if (inside && node->kind == IR_BLOCK) {
        if (inside->allocs.count || node->block.buffers.count) {
            fields.block.buffers = (IrList){0};
            // A block does not declare its own buffers, but must once they are no longer its own.
            IrVec writes = {0};
            IR_EACH (region, fields.block.writes)
                VEC_PUSH(placer->arena, writes, region);
            IR_EACH (region, inside->hoisted)
                VEC_PUSH(placer->arena, writes, region);
            fields.block.writes = ir_list_of(writes);
            fields.block.body = with_allocs(placer, inside, fields.block.body);
            result = ir_make(placer->arena, &fields);
        }
        result = with_allocs(placer, inside->parent, result);
    }
    map_put(placer->scratch, &placer->placed, node, result);
    return result;
}

static IrRef place_all(Placer *placer) {
    IrNode fields = *placer->function;
    Home *root = new_scope(placer, NULL, placer->function);
    order_nodes(fields.function.body, placer);
    map_put(placer->scratch, &placer->scope_of, fields.function.body, root);
    for (size_t i = placer->postorder.count; i--;)
        pass_down(placer, placer->postorder.items[i]);
    IR_EACH (node, placer->postorder) {
        if (node->kind == IR_BLOCK) {
            raise_carried(placer, node);
            raise_accumulated(placer, node);
        }
    }
    ir_walk_to(placer->scratch, fields.function.body, IR_KINDS(IR_IF), note_guarded_stores, placer);
    IR_EACH (owner, placer->owners) {
        IR_EACH (buffer, owner->block.buffers)
            place_buffer(placer, owner, buffer);
    }
    fields.function.body = with_allocs(placer, root, rebuild(fields.function.body, placer));
    return ir_make(placer->arena, &fields);
}

IrRef ir_place_allocations(Arena *arena, IrRef function) {
    Placer placer = {.arena = arena, .scratch = arena_new(arena), .function = function};
    ir_walk_to(placer.scratch, function->function.body, IR_KINDS(IR_BLOCK), find_owner, &placer);
    IrRef result = placer.owners.count ? place_all(&placer) : function;
    arena_free(placer.scratch);
    return result;
}
