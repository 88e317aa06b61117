// Hybrid script, the Python front end of early TVM: its signature, its result and its functions.
#include "ir/read/script/builtin.h"

#include <string.h>

static IrRef hybrid_size(Translator *t, PyRef size) {
    if (size->kind != PY_NAME)
        return script_expr(t, script_evaluate(t, size));
    IrRef var = map_get(&t->early_sizes, size->text);
    if (!var) {
        var = ir_var(t->arena, size->text, IR_INT32);
        map_put(t->scratch, &t->early_sizes, size->text, var);
    }
    return var;
}

// float32[12, n] is a tensor, int32 a scalar, and anything else a constant.
static ScriptValue argument_of_type(Translator *t, PyRef stated) {
    PyRef element = stated->a->kind == PY_SUBSCRIPT ? stated->a->a : stated->a;
    IrType type;
    if (element->kind != PY_NAME)
        return script_evaluate(t, stated->a);
    if (!script_type_named(t->dialect, element->text, &type))
        script_give_up(t, "the type %s of %s", element->text, stated->text);
    if (element == stated->a && ir_type_equal(type, IR_INT32))
        return script_node(hybrid_size(t, &(PyNode){PY_NAME, .text = stated->text}));
    if (element == stated->a)
        return script_node(ir_var(t->arena, stated->text, type));
    PyRef index = stated->a->b;
    PyList sizes = index->kind == PY_TUPLE ? index->items : (PyList){&index, 1, 1};
    IrVec shape = {0};
    VEC_EACH (size, sizes) {
        IrRef extent = hybrid_size(t, *size);
        VEC_PUSH(t->arena, shape, extent);
    }
    return script_node(ir_buffer(t->arena, stated->text, type, ir_list_of(shape), NULL));
}

void script_hybrid_signature(Translator *t, PyList types) {
    VEC_EACH (at, t->kernel->def->items) {
        const char *name = (*at)->text;
        size_t found = 0;
        while (found < types.count && types.items[found]->text != name)
            found++;
        t->span = (*at)->span;
        if (found == types.count) {
            t->advice = arena_format(t->arena,
                                     "give it with --param '%s=float32[8,n]', or in a comment: "
                                     "# tirlint: %s=float32[8,n]",
                                     name, name);
            script_give_up(t, "the argument %s, whose type is not stated", name);
        }
        t->in_quotes = true;
        ScriptValue value = argument_of_type(t, types.items[found]);
        t->in_quotes = false;
        script_bind_name(t, name, value);
        if (script_is(value, IR_BUFFER) || script_is(value, IR_VAR))
            VEC_PUSH(t->arena, t->params, script_placed(t, value.node));
    }
}

void script_hybrid_return(Translator *t, ScriptValue outputs) {
    ScriptValues values = script_items(&outputs);
    if (t->frames.count > 1)
        script_give_up(t, "a return inside a loop or a branch");
    VEC_EACH (value, values) {
        IrRef buffer = script_buffer(t, *value);
        size_t at = 0;
        while (at < t->outputs.count && t->outputs.items[at] != buffer)
            at++;
        if (at == t->outputs.count)
            script_give_up(t, "the result %s, which is no output_tensor", buffer->buffer.name);
        t->outputs.items[at] = t->outputs.items[--t->outputs.count];
        VEC_PUSH(t->arena, t->params, buffer);
    }
}

static IrRef tensor(ScriptCall *call) {
    Translator *t = call->t;
    ScriptValue scope = script_arg(call, 2, "scope");
    return script_placed(t, ir_buffer(t->arena, "", script_type_arg(call, 1, "dtype", IR_FLOAT32),
                                      script_exprs(t, script_arg(call, 0, "shape")),
                                      scope.kind == VALUE_NONE ? NULL : script_text(t, scope)));
}

static ScriptValue output_tensor(ScriptCall *call) {
    IrRef buffer = tensor(call);
    VEC_PUSH(call->t->scratch, call->t->outputs, buffer);
    return script_node(buffer);
}

static ScriptValue allocate(ScriptCall *call) {
    Translator *t = call->t;
    IrRef buffer = tensor(call);
    IrRef mark = ir_pair(t->arena, "hybrid_allocate", script_constant(t, IR_INT32, 1));
    script_allocate(t, IR_MAKE(t->arena, .kind = IR_ALLOC,
                               .alloc = {buffer, .annotations = IR_LIST(t->arena, mark)}));
    return script_node(buffer);
}

// Back ends want parallel and vectorized loops to start at 0, which TVM arranges here too.
static ScriptValue loop_from_zero(ScriptCall *call) {
    Translator *t = call->t;
    ScriptValue loop = script_call_range(call);
    ScriptFrame *frame = loop.frame;
    IrRef min = frame->node.loop.min, var = frame->node.loop.var;
    if (ir_is_int(min, 0))
        return loop;
    IrRef count = script_placed(t, ir_var(t->arena, "iteration", var->type));
    frame->node.loop.var = count;
    frame->node.loop.min = script_constant(t, var->type, 0);
    IrRef value = script_operate(t, IR_OP_ADD, count, min);
    VEC_PUSH(t->scratch, frame->statements, script_placed(t, ir_bind(t->arena, var, value)));
    return loop;
}

static ScriptValue bind(ScriptCall *call) {
    Translator *t = call->t;
    const char *tag = script_text(t, script_arg(call, 0, "tag"));
    IrRef extent = script_expr_arg(call, 1, "extent");
    return script_launch(t, ir_var(t->arena, "", extent->type), tag, extent);
}

static ScriptValue length(ScriptCall *call) {
    ScriptValue value = script_arg(call, 0, "");
    if (value.kind == VALUE_LIST)
        return script_int((int64_t)value.items.count);
    IrList shape = script_buffer(call->t, value)->buffer.shape;
    return shape.count ? script_node(shape.items[0]) : script_int(0);
}

static ScriptValue likely(ScriptCall *call) {
    return script_arg(call, 0, "");
}

const Builtin script_hybrid_builtins[] = {
    {"range", script_call_range, IR_LOOP_SERIAL},
    {"const_range", script_call_range, IR_LOOP_SERIAL},
    {"unroll", script_call_range, IR_LOOP_UNROLLED},
    {"parallel", loop_from_zero, IR_LOOP_PARALLEL},
    {"vectorize", loop_from_zero, IR_LOOP_VECTORIZED},
    {"bind", bind},
    {"allocate", allocate},
    {"output_tensor", output_tensor},
    {"sqrt", script_call_intrinsic},
    {"rsqrt", script_call_intrinsic},
    {"log", script_call_intrinsic},
    {"exp", script_call_intrinsic},
    {"tanh", script_call_intrinsic},
    {"sigmoid", script_call_intrinsic},
    {"round", script_call_intrinsic},
    {"popcount", script_call_intrinsic},
    {"power", script_call_operator, IR_OP_POW},
    {"min", script_call_operator, IR_OP_MIN},
    {"max", script_call_operator, IR_OP_MAX},
    {"abs", script_call_abs},
    {"ceil_div", script_call_ceildiv},
    {"len", length},
    {"likely", likely},
    {0},
};
