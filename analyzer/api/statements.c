// Constructors of control flow, blocks, functions and modules.
#include "analyzer/api/call.h"

#include "ir/query.h"

#include <string.h>

static IrRef make_seq(Call *call) {
    return ir_seq(call->arena, take_list(call, call->lists[0], WANT_STMT, "an item"));
}

TirNode tir_seq(TirContext *context, TirList statements) {
    return MAKE(make_seq, .lists = {statements});
}

TirNode tir_block_pair(TirContext *context, TirNode first, TirNode rest) {
    return MAKE(make_seq, .lists = {TIR_LIST(first, rest)});
}

static IrRef make_evaluate(Call *call) {
    return ir_evaluate(call->arena, take(call, call->nodes[0], WANT_EXPR, "the value"));
}

TirNode tir_evaluate(TirContext *context, TirNode value) {
    return MAKE(make_evaluate, .nodes = {value});
}

static IrRef take_condition(Call *call) {
    return take(call, call->nodes[0], WANT_CONDITION, "the condition");
}

static IrRef make_assert(Call *call) {
    IrRef condition = take_condition(call);
    return IR_MAKE(call->arena, .kind = IR_ASSERT,
                   .assertion = {condition, take_text(call, call->texts[0], "the message")});
}

TirNode tir_assert(TirContext *context, TirNode condition, const char *message) {
    return MAKE(make_assert, .nodes = {condition}, .texts = {message});
}

static IrRef make_if(Call *call) {
    IrRef condition = take_condition(call);
    IrRef then = take(call, call->nodes[1], WANT_STMT, "the first branch");
    return ir_if(call->arena, condition, then,
                 take_optional(call, call->nodes[2], WANT_STMT, "the second branch"));
}

TirNode tir_if(TirContext *context, TirNode condition, TirNode then, TirNode otherwise) {
    return MAKE(make_if, .nodes = {condition, then, otherwise});
}

static IrRef take_bound(Call *call, TirNode bound, IrType type, const char *role) {
    IrRef value = take(call, bound, WANT_INTEGER, role);
    if (value->type.bits > type.bits)
        call_refuse(call, "%s is %s, which is wider than the variable", role,
                    ir_type_name(value->type).text);
    if (value->kind == IR_INT_IMM && value->type.code == type.code)
        return ir_int(call->arena, type, value->int_value);
    return ir_cast(call->arena, type, value);
}

static IrRef make_loop(Call *call, IrLoopKind kind, const char *thread) {
    IrRef var = take(call, call->nodes[0], IR_VAR, "the variable");
    IrType type = take(call, call->nodes[0], WANT_INTEGER, "the variable")->type;
    IrNode loop = {.kind = IR_FOR, .loop = {kind, var, .thread = thread}};
    loop.loop.min = call->nodes[1] ? take_bound(call, call->nodes[1], type, "the minimum")
                                   : ir_int(call->arena, type, 0);
    loop.loop.extent = take_bound(call, call->nodes[2], type, "the extent");
    loop.loop.step = call->nodes[3] ? take_bound(call, call->nodes[3], type, "the step") : NULL;
    loop.loop.body = take(call, call->nodes[4], WANT_STMT, "the body");
    int64_t step;
    if (ir_as_int(loop.loop.step, &step) && step <= 0)
        call_refuse(call, "the step must be positive");
    return ir_make(call->arena, &loop);
}

static IrRef make_for(Call *call) {
    static const IrLoopKind kinds[] = {IR_LOOP_SERIAL, IR_LOOP_PARALLEL, IR_LOOP_VECTORIZED,
                                       IR_LOOP_UNROLLED};
    if ((uint64_t)call->numbers[0] >= COUNT_OF(kinds))
        call_refuse(call, "there is no such kind of loop");
    return make_loop(call, kinds[call->numbers[0]], NULL);
}

TirNode tir_for(TirContext *context, TirLoopKind kind, TirNode var, TirNode min, TirNode extent,
                TirNode step, TirNode body) {
    return MAKE(make_for, .numbers = {kind}, .nodes = {var, min, extent, step, body});
}

static IrRef make_thread_loop(Call *call) {
    return make_loop(call, (IrLoopKind)call->numbers[0],
                     take_text(call, call->texts[0], "the thread"));
}

TirNode tir_thread_binding(TirContext *context, const char *thread, TirNode var, TirNode extent,
                           TirNode body) {
    return MAKE(make_thread_loop, .numbers = {IR_LOOP_THREAD}, .texts = {thread},
                .nodes = {var, NULL, extent, NULL, body});
}

TirNode tir_launch(TirContext *context, const char *thread, TirNode var, TirNode extent,
                   TirNode body) {
    return MAKE(make_thread_loop, .numbers = {IR_LOOP_LAUNCH}, .texts = {thread},
                .nodes = {var, NULL, extent, NULL, body});
}

static IrRef make_while(Call *call) {
    IrRef condition = take_condition(call);
    return IR_MAKE(call->arena, .kind = IR_WHILE,
                   .repeat = {condition, take(call, call->nodes[1], WANT_STMT, "the body")});
}

TirNode tir_while(TirContext *context, TirNode condition, TirNode body) {
    return MAKE(make_while, .nodes = {condition, body});
}

static IrRef make_jump(Call *call) {
    return IR_MAKE(call->arena, .kind = (IrKind)call->numbers[0],
                   .operand = take_optional(call, call->nodes[0], WANT_EXPR, "the value"));
}

TirNode tir_break(TirContext *context) {
    return MAKE(make_jump, .numbers = {IR_BREAK});
}

TirNode tir_continue(TirContext *context) {
    return MAKE(make_jump, .numbers = {IR_CONTINUE});
}

TirNode tir_return(TirContext *context, TirNode value) {
    return MAKE(make_jump, .numbers = {IR_RETURN}, .nodes = {value});
}

static IrRef make_attr(Call *call) {
    const char *key = take_text(call, call->texts[0], "the key");
    if (strcmp(key, "thread_extent") == 0 || strcmp(key, "virtual_thread") == 0)
        call_refuse(call, "%s is built by tir_launch", key);
    IrRef node = take_optional(call, call->nodes[0], WANT_ANY, "the node");
    IrRef value = take(call, call->nodes[1], WANT_EXPR, "the value");
    IrRef body = take(call, call->nodes[2], WANT_STMT, "the body");
    return IR_MAKE(call->arena, .kind = IR_ATTR, .attr = {key, node, value, body});
}

TirNode tir_attr(TirContext *context, const char *key, TirNode node, TirNode value, TirNode body) {
    return MAKE(make_attr, .texts = {key}, .nodes = {node, value, body});
}

static IrRef make_block(Call *call) {
    const TirBlockSpec *spec = call->spec;
    if (!spec)
        call_refuse(call, "the spec is NULL");
    IrNode node = {.kind = IR_BLOCK, .block.name = take_text(call, spec->name, "the name")};
    node.block.axes = take_list(call, spec->axes, IR_AXIS, "an axis");
    IR_EACH (axis, node.block.axes) {
        if (!axis->axis.value)
            call_refuse(call, "the axis %s has no value", ir_name(axis->axis.var));
    }
    node.block.predicate = take_optional(call, spec->predicate, WANT_CONDITION, "the predicate");
    node.block.infers_reads = node.block.infers_writes = !spec->reads.count && !spec->writes.count;
    node.block.reads = take_list(call, spec->reads, IR_REGION, "an item of reads");
    node.block.writes = take_list(call, spec->writes, IR_REGION, "an item of writes");
    node.block.buffers = take_list(call, spec->buffers, IR_BUFFER, "an item of buffers");
    node.block.matches = take_list(call, spec->matches, IR_MATCH, "an item of matches");
    node.block.init = take_optional(call, spec->init, WANT_STMT, "init");
    node.block.body = take(call, spec->body, WANT_STMT, "the body");
    return ir_make(call->arena, &node);
}

TirNode tir_block(TirContext *context, const TirBlockSpec *spec) {
    return MAKE(make_block, .spec = spec);
}

static IrRef make_function(Call *call) {
    const char *name = take_text(call, call->texts[0], "the name");
    IrList params = take_list(call, call->lists[0], WANT_ANY, "a parameter");
    Map seen = {0};
    IR_EACH (param, params) {
        if (param->kind != IR_VAR && param->kind != IR_BUFFER)
            call_refuse(call, "a parameter must be a variable or a buffer");
        if (!map_add(call->arena, &seen, param->kind == IR_VAR ? param : param->buffer.data))
            call_refuse(call, "%s is passed twice", ir_name(param));
    }
    IrType type = call->texts[1] ? take_type(call, call->texts[1]) : IR_VOID_TYPE;
    return IR_MAKE(
        call->arena, .kind = IR_FUNCTION, .type = type,
        .function = {name, params, .body = take(call, call->nodes[0], WANT_STMT, "the body")});
}

TirNode tir_function(TirContext *context, const char *name, TirList parameters,
                     const char *return_type, TirNode body) {
    return MAKE(make_function, .texts = {name, return_type}, .lists = {parameters},
                .nodes = {body});
}

static IrRef make_pair(Call *call) {
    const char *key = take_text(call, call->texts[0], "the key");
    return ir_pair(call->arena, key, take(call, call->nodes[0], WANT_ANY, "the value"));
}

TirNode tir_pair(TirContext *context, const char *key, TirNode value) {
    return MAKE(make_pair, .texts = {key}, .nodes = {value});
}

static IrRef make_tuple(Call *call) {
    return IR_MAKE(call->arena, .kind = IR_TUPLE,
                   .items = take_list(call, call->lists[0], WANT_ANY, "an item"));
}

TirNode tir_tuple(TirContext *context, TirList items) {
    return MAKE(make_tuple, .lists = {items});
}

static IrList *attributes_of(Call *call, IrNode *node) {
    switch (node->kind) {
    case IR_FUNCTION: return &node->function.attrs;
    case IR_FOR: return &node->loop.annotations;
    case IR_BLOCK: return &node->block.annotations;
    case IR_ALLOC: return &node->alloc.annotations;
    default: call_refuse(call, "only a function, loop, block or allocation has attributes");
    }
}

static IrRef make_with_attr(Call *call) {
    TirNode given = call->nodes[1];
    bool is_function = given && given->ir && given->ir->kind == IR_FUNCTION;
    IrNode node = *take(call, given, is_function ? IR_FUNCTION : WANT_ANY, "the node");
    IrList *attributes = attributes_of(call, &node);
    const char *key = call->texts[0];
    // The IR holds a function's keys without TVM's prefix, which differs between releases.
    if (is_function && key && (strncmp(key, "tir.", 4) == 0 || strncmp(key, "tirx.", 5) == 0))
        call->texts[0] = strchr(key, '.') + 1;
    IrRef added = make_pair(call);
    IrVec pairs = {0};
    IR_EACH (pair, *attributes) {
        if (strcmp(pair->pair.key, added->pair.key) != 0)
            VEC_PUSH(call->arena, pairs, pair);
    }
    VEC_PUSH(call->arena, pairs, added);
    *attributes = ir_list_of(pairs);
    return ir_make(call->arena, &node);
}

TirNode tir_with_attr(TirContext *context, TirNode node, const char *key, TirNode value) {
    return MAKE(make_with_attr, .nodes = {value, node}, .texts = {key});
}

static IrRef make_module(Call *call) {
    IrList functions = take_list(call, call->lists[0], IR_FUNCTION, "an item");
    IrRef module = IR_MAKE(call->arena, .kind = IR_MODULE, .module = {functions});
    Map listed = {0};
    IR_EACH (function, functions) {
        if (!map_add(call->arena, &listed, ir_find_function(module, ir_name(function))))
            call_refuse(call, "two functions are called %s", ir_name(function));
    }
    return module;
}

TirNode tir_module(TirContext *context, TirList functions) {
    return MAKE(make_module, .lists = {functions});
}
