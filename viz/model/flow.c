#include "viz/model/flow.h"

#include "ir/intrinsics/intrinsics.h"
#include "ir/walk.h"

enum { MAX_CALL_DEPTH = 16, RECENT_STAGES = 64 };

typedef struct {
    Arena *arena;
    Map *flows;
    IrRef module;
    unsigned depth; // of calls
    Flow *flow;
    Map carried;   // a variable or box, to the reads that its value or its condition depends on
    Map last_box;  // a box to the latest one inside it, whose condition an else shares
    Map viewed;    // buffers
    Map of_blocks; // stages
    Uses uses;     // of the line in hand
    IrRef callee;  // likewise
} FlowTracer;

static const Flow *trace_function(FlowTracer tracer, IrRef function);
static IrWalk gather(IrRef node, void *context);

static FlowStorage *storage_of(FlowTracer *tracer, IrRef node) {
    IrRef pointer = node->kind == IR_BUFFER ? node->buffer.data : node;
    FlowStorage *storage = map_get(&tracer->flow->storage_of, pointer);
    if (!storage) {
        storage = arena_copy(tracer->arena, &(FlowStorage){pointer}, sizeof *storage);
        map_put(tracer->arena, &tracer->flow->storage_of, pointer, storage);
        VEC_PUSH(tracer->arena, tracer->flow->storages, storage);
    }
    if (node->kind == IR_BUFFER && !ir_is_pointer_view(node) &&
        map_add(tracer->arena, &tracer->viewed, node))
        VEC_PUSH(tracer->arena, storage->views, node);
    return storage;
}

static void add_use(Arena *arena, Uses *uses, FlowUse use) {
    VEC_EACH (known, *uses) {
        if (known->storage == use.storage) {
            known->modes |= use.modes;
            return;
        }
    }
    if (use.modes)
        VEC_PUSH(arena, *uses, use);
}

static void use(FlowTracer *tracer, IrRef storage, unsigned modes) {
    if (!ir_is_scratch(storage))
        add_use(tracer->arena, &tracer->uses, (FlowUse){storage_of(tracer, storage), modes});
}

static void add_uses(Arena *arena, Uses *uses, const Uses *more) {
    for (size_t i = 0; more && i < more->count; i++)
        add_use(arena, uses, more->items[i]);
}

static void gather_all(FlowTracer *tracer, IrList nodes) {
    IR_EACH (node, nodes)
        ir_walk(tracer->arena, node, gather, tracer);
}

static bool is_pointer(const FlowTracer *tracer, IrRef node) {
    return node->kind == IR_VAR && map_get(&tracer->flow->storage_of, node);
}

// The callee's own flow says what becomes of each pointer.
static void gather_call(FlowTracer *tracer, IrRef callee, IrList arguments) {
    FlowTracer inner = {tracer->arena, tracer->flows, tracer->module, tracer->depth + 1};
    const Flow *flow = inner.depth < MAX_CALL_DEPTH ? trace_function(inner, callee) : NULL;
    tracer->callee = callee;
    for (size_t i = 0; i < arguments.count; i++) {
        IrRef argument = arguments.items[i];
        IrRef param = i < callee->function.params.count ? callee->function.params.items[i] : NULL;
        const FlowStorage *passed =
            flow && param
                ? map_get(&flow->storage_of, param->kind == IR_BUFFER ? param->buffer.data : param)
                : NULL;
        if (passed && is_pointer(tracer, argument))
            use(tracer, argument, passed->modes);
        else
            gather_all(tracer, (IrList){&argument, 1});
    }
}

// Its arguments are a count n, n values, a condition, n destinations and the threads.
static bool gather_allreduce(FlowTracer *tracer, IrList args) {
    int64_t count;
    if (!args.count || !ir_as_int(args.items[0], &count) || count < 1 ||
        (size_t)count >= args.count / 2)
        return false;
    gather_all(tracer, (IrList){args.items + 1, (size_t)count + 1});
    IrList destinations = {args.items + count + 2, (size_t)count};
    IR_EACH (destination, destinations) {
        if (destination->kind == IR_LOAD || destination->kind == IR_VAR)
            use(tracer, destination->kind == IR_LOAD ? destination->access.buffer : destination,
                USE_WRITE);
    }
    return true;
}

// False if the call needs no special reading.
static bool gather_special_call(FlowTracer *tracer, IrRef call) {
    IrList args = call->call.args, arguments;
    IrRef callee = ir_callee(tracer->module, call, &arguments);
    int64_t mask;
    if (callee) {
        gather_call(tracer, callee, arguments);
    } else if (call->call.op == IR_OP_ADDRESS_OF && args.count && args.items[0]->kind == IR_LOAD) {
        use(tracer, args.items[0]->access.buffer, USE_POINTER);
        gather_all(tracer, args.items[0]->access.indices);
    } else if (call->call.op == IR_OP_ACCESS_PTR && args.count == 5 &&
               is_pointer(tracer, args.items[1]) && ir_as_int(args.items[4], &mask)) {
        use(tracer, args.items[1], (unsigned)mask & (USE_READ | USE_WRITE));
        gather_all(tracer, (IrList){args.items + 2, 2});
    } else if (call->call.op == IR_OP_ATOMIC || call->call.op == IR_OP_EXCHANGE) {
        use(tracer, args.items[0]->access.buffer, USE_WRITE);
        return false;
    } else if (call->call.op == IR_OP_THREAD_ALLREDUCE) {
        return gather_allreduce(tracer, args);
    } else {
        return call->call.op == IR_OP_ISNULLPTR;
    }
    return true;
}

static void use_buffers(FlowTracer *tracer, IrList nodes) {
    IR_EACH (node, nodes) {
        if (node->kind == IR_BUFFER)
            use(tracer, node, USE_POINTER);
    }
}

static void add_alias(FlowTracer *tracer, IrRef pointer, FlowStorage *storage) {
    map_put(tracer->arena, &tracer->flow->storage_of, pointer, storage);
}

// An expansion binds a pointer, and its loads and stores then say what becomes of it.
static IrWalk gather_binding(FlowTracer *tracer, IrRef let) {
    if (!let->written || let->written->kind == let->kind || let->let.var->type.code != IR_HANDLE)
        return IR_WALK_INTO;
    Uses before = tracer->uses;
    tracer->uses = (Uses){0};
    ir_walk(tracer->arena, let->let.value, gather, tracer);
    for (size_t i = 0; i < tracer->uses.count; i++) {
        if (i)
            add_use(tracer->arena, &before, tracer->uses.items[i]);
        else
            add_alias(tracer, let->let.var, tracer->uses.items[i].storage);
    }
    tracer->uses = before;
    if (let->let.body)
        ir_walk(tracer->arena, let->let.body, gather, tracer);
    return IR_WALK_PRUNE;
}

static IrWalk gather(IrRef node, void *context) {
    FlowTracer *tracer = context;
    switch (node->kind) {
    case IR_BUFFER: return IR_WALK_PRUNE;
    case IR_LOAD: use(tracer, node->access.buffer, USE_READ); break;
    case IR_STORE: use(tracer, node->access.buffer, USE_WRITE); break;
    case IR_CALL: return gather_special_call(tracer, node) ? IR_WALK_PRUNE : IR_WALK_INTO;
    case IR_BIND:
    case IR_LET: return gather_binding(tracer, node);
    case IR_UNKNOWN_EXPR:
    case IR_UNKNOWN_STMT: use_buffers(tracer, node->unknown.uses); break;
    case IR_VAR:
        if (is_pointer(tracer, node))
            use(tracer, node, USE_POINTER);
        add_uses(tracer->arena, &tracer->uses, map_get(&tracer->carried, node));
        break;
    default: break;
    }
    return IR_WALK_INTO;
}

static bool same_uses(Uses a, Uses b) {
    bool same = a.count == b.count;
    for (size_t i = 0; same && i < a.count; i++)
        same = a.items[i].storage == b.items[i].storage && a.items[i].modes == b.items[i].modes;
    return same;
}

static IrRef enclosing_block(const Line *line) {
    while (line && line->style != STYLE_BLOCK)
        line = line->parent;
    return line ? line->node : NULL;
}

static Stage *stage_for(FlowTracer *tracer, const Line *line) {
    Flow *flow = tracer->flow;
    IrRef block = tracer->callee ? NULL : enclosing_block(line);
    Stage *stage = block ? map_get(&tracer->of_blocks, block) : NULL;
    for (size_t age = 1; !block && !stage && age <= flow->stages.count && age <= RECENT_STAGES;
         age++) {
        Stage *known = flow->stages.items[flow->stages.count - age];
        if (!known->block && known->callee == tracer->callee &&
            same_uses(known->uses, tracer->uses))
            stage = known;
    }
    if (stage)
        return stage;
    stage = arena_copy(tracer->arena, &(Stage){block, tracer->callee}, sizeof *stage);
    VEC_PUSH(tracer->arena, flow->stages, stage);
    if (block)
        map_put(tracer->arena, &tracer->of_blocks, block, stage);
    return stage;
}

static void add_to_stage(FlowTracer *tracer, Line *line) {
    Stage *stage = stage_for(tracer, line);
    VEC_PUSH(tracer->arena, stage->lines, line);
    add_uses(tracer->arena, &stage->uses, &tracer->uses);
    VEC_EACH (made, tracer->uses)
        made->storage->modes |= made->modes;
}

static void declare(FlowTracer *tracer, const Line *line) {
    IrRef node = line->node, name = line->defines;
    if (node->kind == IR_MATCH)
        add_alias(tracer, name->buffer.data, storage_of(tracer, node->match.source->region.buffer));
    storage_of(tracer, name)->is_param |= node == name && line->statement->kind == IR_FUNCTION;
}

static bool has_effect(const FlowTracer *tracer) {
    VEC_EACH (made, tracer->uses) {
        if (made->modes != USE_READ)
            return true;
    }
    return tracer->callee;
}

// A value that is only read flows on: into the variable that holds it, or the box that it steers.
static void carry(FlowTracer *tracer, const Line *line) {
    const Uses *uses = arena_copy(tracer->arena, &tracer->uses, sizeof tracer->uses);
    if (line->defines)
        map_put(tracer->arena, &tracer->carried, line->defines, uses);
    if (line->is_box) {
        map_put(tracer->arena, &tracer->carried, line, uses);
        map_put(tracer->arena, &tracer->last_box, line->parent, line);
    }
}

static void trace_line(FlowTracer *tracer, Line *line) {
    IrRef name = line->defines;
    bool is_address = name && name->kind == IR_VAR && name->type.code == IR_HANDLE;
    if (name && (name->kind == IR_BUFFER || (is_address && name == line->node))) {
        declare(tracer, line);
        return;
    }
    tracer->uses = (Uses){0};
    tracer->callee = NULL;
    IrRef head = line->head;
    ir_walk(tracer->arena, ir_expanded_statement(head) ? head->attr.body : head, gather, tracer);
    if (is_address && tracer->uses.count && !tracer->callee) {
        add_alias(tracer, name, tracer->uses.items[0].storage);
        return;
    }
    const Line *previous = map_get(&tracer->last_box, line->parent);
    if (line->node->kind == IR_STRING && line->parent->node->kind != IR_BLOCK && previous)
        add_uses(tracer->arena, &tracer->uses, map_get(&tracer->carried, previous));
    add_uses(tracer->arena, &tracer->uses, map_get(&tracer->carried, line->parent));
    if (has_effect(tracer) && line->node->kind != IR_FREE)
        add_to_stage(tracer, line);
    else
        carry(tracer, line);
}

static const Flow *trace_function(FlowTracer tracer, IrRef function) {
    tracer.flow = map_get(tracer.flows, function);
    if (tracer.flow)
        return tracer.flow;
    tracer.flow = ARENA_NEW(tracer.arena, Flow);
    map_put(tracer.arena, tracer.flows, function, tracer.flow);
    LineTree tree = line_tree_new(tracer.arena, function, false);
    tracer.flow->cut = tree.cut;
    for (size_t i = 1; i < tree.lines.count; i++)
        trace_line(&tracer, tree.lines.items[i]);
    return tracer.flow;
}

const Flow *flow_of(Arena *arena, Map *flows, IrRef module, IrRef function) {
    return trace_function((FlowTracer){arena, flows, module}, function);
}
