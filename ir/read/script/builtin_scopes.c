// TVMScript's loops, threads, blocks and attributes.
#include "ir/intrinsics/intrinsics.h"
#include "ir/read/script/host.h"

#include <string.h>

// TVM widens the literals among a loop's or an axis's bounds to its variable's type.
static IrRef widened(Translator *t, IrRef bound, IrType type) {
    return bound->kind == IR_INT_IMM ? script_cast(t, type, bound) : bound;
}

static IrType wider(IrType type, IrType other) {
    if (ir_type_is_integer(type) && ir_type_is_integer(other) && other.bits > type.bits)
        type.bits = other.bits;
    return type;
}

static ScriptValue counted_loop(ScriptCall *call, IrRef start, IrRef stop, IrRef step) {
    Translator *t = call->t;
    if (!stop) {
        stop = start;
        start = script_constant(t, ir_type_is_integer(stop->type) ? stop->type : IR_INT32, 0);
    }
    if (step && step->kind == IR_INT_IMM && step->int_value < 1)
        script_give_up(t, "a loop whose step is not positive");
    ScriptValue stated = script_arg(call, BY_NAME, "dtype");
    if (stated.kind != VALUE_NONE) {
        start = script_cast(t, script_type(t, stated), start);
        stop = script_cast(t, start->type, stop);
        step = step ? script_cast(t, start->type, step) : NULL;
    }
    IrRef extent = script_extent(t, start, stop);
    IrType type = wider(start->type, extent->type);
    ScriptValue loop = script_loop(t, (IrLoopKind)call->variant, ir_var(t->arena, "", type),
                                   widened(t, start, type), widened(t, extent, type));
    IrVec annotations = {0};
    script_add_pairs(t, script_arg(call, BY_NAME, "annotations"), &annotations);
    script_arg(call, BY_NAME, "unroll");
    loop.frame->node.loop.annotations = ir_list_of(annotations);
    loop.frame->node.loop.step = step && !ir_is_int(step, 1) ? widened(t, step, type) : NULL;
    return loop;
}

ScriptValue script_call_range(ScriptCall *call) {
    return counted_loop(call, script_expr_arg(call, 0, "start"),
                        script_optional_arg(call, 1, "stop"), script_optional_arg(call, 2, "step"));
}

static ScriptValue thread_binding(ScriptCall *call) {
    ScriptValue stop = script_arg(call, 1, "stop"), thread = script_arg(call, 2, "thread");
    bool has_stop = thread.kind != VALUE_NONE && stop.kind != VALUE_NONE;
    ScriptValue loop = counted_loop(call, script_expr_arg(call, 0, "start"),
                                    has_stop ? script_expr(call->t, stop) : NULL, NULL);
    loop.frame->node.loop.thread = script_text(call->t, thread.kind == VALUE_NONE ? stop : thread);
    return loop;
}

// An item is an extent, or a pair of start and extent.
static ScriptValue grid_loop(ScriptCall *call, ScriptValue item) {
    Translator *t = call->t;
    IrList bounds = script_exprs(t, item);
    if (bounds.count != 1 && bounds.count != 2)
        script_reject(t, item, "an extent");
    IrType type = script_type_arg(call, BY_NAME, "dtype", bounds.items[0]->type);
    IrRef min = bounds.count == 2 ? widened(t, bounds.items[0], type) : script_constant(t, type, 0);
    return script_loop(t, IR_LOOP_SERIAL, ir_var(t->arena, "", type), min,
                       widened(t, bounds.items[bounds.count - 1], type));
}

static ScriptValue grid(ScriptCall *call) {
    Translator *t = call->t;
    ScriptValue nest = script_frame(t, FRAME_BODY, (ScriptValue){VALUE_LIST, .items = {0}});
    ScriptFrame *last = nest.frame;
    VEC_EACH (item, call->args) {
        last = last->inner = grid_loop(call, *item).frame;
        VEC_PUSH(t->scratch, nest.frame->result.items, last->result);
    }
    if (call->args.count) {
        if (call->args.count > 1)
            nest.frame->inner->result = nest.frame->result;
        nest.frame = nest.frame->inner;
    }
    return nest;
}

ScriptValue script_launch(Translator *t, IrRef var, const char *tag, IrRef extent) {
    ScriptValue loop = script_loop(t, IR_LOOP_LAUNCH, var, script_constant(t, var->type, 0),
                                   script_cast(t, var->type, extent));
    loop.frame->node.loop.thread = tag;
    return loop;
}

static ScriptValue launch_known_thread(Translator *t, ScriptValue thread, IrRef extent) {
    const char *tag =
        thread.kind == VALUE_NODE && t->host ? map_get(&t->host->thread_tags, thread.node) : NULL;
    if (!tag)
        script_reject(t, thread, "a thread");
    return script_launch(t, thread.node, tag, extent);
}

static ScriptValue launch_thread(ScriptCall *call) {
    Translator *t = call->t;
    ScriptValue thread = script_arg(call, 0, "thread");
    IrRef extent = script_expr_arg(call, 1, "extent");
    if (thread.kind != VALUE_STRING)
        return launch_known_thread(t, thread, extent);
    return script_launch(t, ir_var(t->arena, "", extent->type), script_text(t, thread), extent);
}

// A thread may be made outside the kernels, and be used by several.
static ScriptValue tag_thread(Translator *t, IrRef var, const char *tag) {
    const char *earlier = t->host ? map_get(&t->host->thread_tags, var) : "";
    if (earlier && (!t->host || strcmp(earlier, tag) != 0))
        script_give_up(t, "a variable for two threads");
    map_put(t->host->scratch, &t->host->thread_tags, var, tag);
    return script_node(var);
}

static ScriptValue env_thread(ScriptCall *call) {
    Translator *t = call->t;
    IrRef var = ir_var(t->arena, "", script_type_arg(call, 1, "dtype", IR_INT32));
    return tag_thread(t, var, script_text(t, script_arg(call, 0, "thread_tag")));
}

// The variant is the position of the variable.
static ScriptValue iter_var(ScriptCall *call) {
    Translator *t = call->t;
    ScriptValue named = script_arg(call, (size_t)call->variant, call->variant ? "var" : "v");
    IrRef var = named.kind == VALUE_STRING ? ir_var(t->arena, script_text(t, named), IR_INT32)
                                           : script_expr(t, named);
    script_arg(call, !call->variant, "dom");
    script_arg(call, 2, "iter_type");
    if (var->kind != IR_VAR)
        script_reject(t, named, "a variable");
    return tag_thread(t, var, script_text(t, script_arg(call, 3, "thread_tag")));
}

static ScriptValue attr_frame(Translator *t, IrRef subject, const char *key, IrRef value) {
    ScriptValue frame = script_frame(t, FRAME_ATTR, (ScriptValue){VALUE_NONE});
    frame.frame->node.kind = IR_ATTR;
    frame.frame->node.attr.key = script_key(key);
    frame.frame->node.attr.node = subject;
    frame.frame->node.attr.value = value;
    return frame;
}

static ScriptValue attr_dictionary(Translator *t, ScriptValues items) {
    ScriptValue inner = script_frame(t, FRAME_BODY, (ScriptValue){VALUE_NONE});
    for (size_t i = items.count; i; i -= 2) {
        ScriptValue outer = attr_frame(t, NULL, script_text(t, items.items[i - 2]),
                                       script_expr(t, items.items[i - 1]));
        outer.frame->inner = inner.frame;
        inner = outer;
    }
    return inner;
}

static ScriptValue attr(ScriptCall *call) {
    Translator *t = call->t;
    ScriptValue subject = script_arg(call, 0, "node");
    if (subject.kind == VALUE_DICT && call->args.count == 1)
        return attr_dictionary(t, subject.items);
    const char *key = script_text(t, script_arg(call, 1, "attr_key"));
    IrRef value = script_expr_arg(call, 2, "value");
    if (strcmp(key, "thread_extent") == 0 || strcmp(key, "virtual_thread") == 0)
        return launch_known_thread(t, subject, value);
    if (ir_describes_fragment(key))
        return script_frame(t, FRAME_OPEN, (ScriptValue){VALUE_NONE});
    if (strcmp(key, "buffer_bind_scope") == 0)
        script_give_up(t, "the attribute %s", key);
    return attr_frame(t, script_attribute(t, subject), key, value);
}

static ScriptValue hint(ScriptCall *call) {
    script_arg(call, 0, "message");
    script_other_keywords(call);
    return attr_frame(call->t, NULL, "tirx_hint", script_constant(call->t, IR_INT32, 1));
}

static ScriptValue func_attr(ScriptCall *call) {
    script_add_pairs(call->t, script_arg(call, 0, "attrs"), &call->t->attrs);
    return (ScriptValue){VALUE_NONE};
}

ScriptValue script_open_block(Translator *t, const char *name) {
    ScriptValue frame = script_frame(t, FRAME_BLOCK, (ScriptValue){VALUE_NONE});
    IrNode *node = &frame.frame->node;
    node->kind = IR_BLOCK;
    node->block.name = name;
    node->block.infers_reads = node->block.infers_writes = true;
    return frame;
}

static ScriptValue block(ScriptCall *call) {
    ScriptValue name = script_arg(call, 0, "name");
    script_arg(call, 1, "no_realize");
    return script_open_block(call->t, name.kind == VALUE_STRING ? script_text(call->t, name) : "");
}

static ScriptFrame *written_block(ScriptCall *call) {
    ScriptFrame *frame = script_block(call->t);
    if (frame == call->t->frames.items[0])
        script_give_up(call->t, "a call of %s outside a block", call->name);
    return frame;
}

static ScriptValue block_attr(ScriptCall *call) {
    script_add_pairs(call->t, script_arg(call, 0, "attrs"), &written_block(call)->annotations);
    return (ScriptValue){VALUE_NONE};
}

static ScriptValue init(ScriptCall *call) {
    written_block(call);
    return script_frame(call->t, FRAME_INIT, (ScriptValue){VALUE_NONE});
}

static ScriptValue where(ScriptCall *call) {
    ScriptValue predicate = script_arg(call, 0, "predicate");
    if (predicate.kind == VALUE_INT)
        predicate = script_bool(predicate.integer);
    IrRef node = script_expr(call->t, predicate);
    written_block(call)->node.block.predicate = ir_is_int(node, 1) ? NULL : node;
    return (ScriptValue){VALUE_NONE};
}

// The variant tells writes from reads.
static ScriptValue regions(ScriptCall *call) {
    Translator *t = call->t;
    ScriptValues values = call->args;
    if (values.count == 1 && values.items[0].kind == VALUE_LIST)
        values = values.items[0].items;
    IrVec list = {0};
    VEC_EACH (value, values) {
        IrRef region = script_region(t, *value);
        VEC_PUSH(t->arena, list, region);
    }
    IrNode *node = &written_block(call)->node;
    *(call->variant ? &node->block.writes : &node->block.reads) = ir_list_of(list);
    *(call->variant ? &node->block.infers_writes : &node->block.infers_reads) = false;
    return (ScriptValue){VALUE_NONE};
}

static ScriptValue add_axis(ScriptCall *call, IrAxisKind kind, IrType type, IrRef domain,
                            IrRef value) {
    Translator *t = call->t;
    IrRef var = script_placed(t, ir_var(t->arena, "", type));
    ScriptFrame *frame = written_block(call);
    VEC_PUSH(
        t->arena, frame->axes,
        script_placed(t, IR_MAKE(t->arena, .kind = IR_AXIS, .axis = {kind, var, domain, value})));
    return script_node(var);
}

static ScriptValue axis(ScriptCall *call) {
    Translator *t = call->t;
    ScriptValue domain = script_arg(call, 0, "dom");
    IrList bounds = script_exprs(t, domain);
    if (bounds.count != 1 && bounds.count != 2)
        script_reject(t, domain, "an extent or a pair of bounds");
    IrRef stop = bounds.items[bounds.count - 1];
    IrRef min = bounds.count == 2 ? bounds.items[0] : script_constant(t, stop->type, 0);
    IrRef extent = bounds.count == 2 ? script_extent(t, min, stop) : stop;
    IrType type =
        wider(wider(script_type_arg(call, 2, "dtype", IR_INT32), min->type), extent->type);
    return add_axis(call, (IrAxisKind)call->variant, type,
                    ir_range(t->arena, widened(t, min, type), widened(t, extent, type)),
                    script_expr_arg(call, 1, "binding"));
}

static IrRef domain_of_loop(Translator *t, IrRef var) {
    VEC_EACH (frame, t->frames) {
        IrRef loop = &(*frame)->node;
        if ((*frame)->kind == FRAME_LOOP && loop->loop.var == var)
            return ir_range(t->arena, loop->loop.min, loop->loop.extent);
    }
    script_give_up(t, "a remap of something that is no loop variable");
}

static ScriptValue remap(ScriptCall *call) {
    Translator *t = call->t;
    const char *kinds = script_text(t, script_arg(call, 0, "kinds"));
    IrList vars = script_exprs(t, script_arg(call, 1, "bindings"));
    script_arg(call, 2, "dtype");
    if (strlen(kinds) != vars.count || strspn(kinds, "SR") != vars.count)
        script_give_up(t, "a remap without an S or R for each variable");
    ScriptValue axes = {VALUE_LIST, .items = {0}};
    IR_EACH (var, vars) {
        ScriptValue added = add_axis(call, *kinds++ == 'S' ? IR_AXIS_SPATIAL : IR_AXIS_REDUCE,
                                     var->type, domain_of_loop(t, var), var);
        VEC_PUSH(t->scratch, axes.items, added);
    }
    return axes.items.count == 1 ? axes.items.items[0] : axes;
}

static ScriptValue assertion(ScriptCall *call) {
    Translator *t = call->t;
    IrRef condition = script_expr_arg(call, 0, "condition");
    const char *message = script_message(t, script_arg(call, 1, "message"));
    script_arg(call, 2, "error_kind");
    return script_frame_after(
        t, IR_MAKE(t->arena, .kind = IR_ASSERT, .assertion = {condition, message}),
        (ScriptValue){VALUE_NONE});
}

// T.LetStmt is a frame; T.Bind, the variant, takes effect at once.
static ScriptValue let_statement(ScriptCall *call) {
    Translator *t = call->t;
    IrRef value = script_expr_arg(call, 0, "value");
    ScriptValue stated = script_arg(call, BY_NAME, "var");
    if (stated.kind == VALUE_NONE)
        stated = script_arg(call, 1, "type_annotation");
    IrRef var = stated.kind == VALUE_NONE ? script_var_for(t, value) : script_declare(t, stated);
    if (var->kind != IR_VAR)
        script_reject(t, stated, "a variable");
    ScriptValue frame =
        script_frame_after(t, ir_bind(t->arena, script_placed(t, var), value), script_node(var));
    return call->variant ? script_continue_in(t, frame) : frame;
}

const Builtin script_scope_builtins[] = {
    {"serial", script_call_range, IR_LOOP_SERIAL},
    {"parallel", script_call_range, IR_LOOP_PARALLEL},
    {"vectorized", script_call_range, IR_LOOP_VECTORIZED},
    {"unroll", script_call_range, IR_LOOP_UNROLLED},
    {"thread_binding", thread_binding, IR_LOOP_THREAD},
    {"grid", grid},
    {"launch_thread", launch_thread},
    {"env_thread", env_thread},
    {"iter_var", iter_var, 0},
    {"IterVar", iter_var, 1},
    {"attr", attr},
    {"hint", hint},
    {"func_attr", func_attr},
    {"block", block},
    {"sblock", block},
    {"block_attr", block_attr},
    {"sblock_attr", block_attr},
    {"init", init},
    {"where", where},
    {"reads", regions, false},
    {"writes", regions, true},
    {"axis.spatial", axis, IR_AXIS_SPATIAL},
    {"axis.S", axis, IR_AXIS_SPATIAL},
    {"axis.reduce", axis, IR_AXIS_REDUCE},
    {"axis.R", axis, IR_AXIS_REDUCE},
    {"axis.scan", axis, IR_AXIS_ORDERED},
    {"axis.opaque", axis, IR_AXIS_OPAQUE},
    {"axis.remap", remap},
    {"Assert", assertion},
    {"LetStmt", let_statement, false},
    {"Bind", let_statement, true},
    {"bind", let_statement, true},
    {0},
};
