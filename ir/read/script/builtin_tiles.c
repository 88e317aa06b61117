// TIRx's scope identifiers and tile primitives.
#include "ir/intrinsics/tirx/operands.h"
#include "ir/read/script/builtin.h"

#include <string.h>

static ScriptValue open_kernel(Translator *t) {
    if (t->scope_ids)
        script_give_up(t, "a device_entry inside another");
    t->scope_ids = ARENA_NEW(t->scratch, ScopeIds);
    t->writes_barriers = true;
    return script_frame(t, FRAME_KERNEL, (ScriptValue){VALUE_NONE});
}

static ScriptValue device_entry(ScriptCall *call) {
    Translator *t = call->t;
    ScriptValue frame = open_kernel(t);
    frame.frame->node.kind = IR_ATTR;
    frame.frame->node.attr.key = "device_entry";
    frame.frame->node.attr.value = script_constant(t, IR_BOOL_TYPE, 1);
    script_block(t); // there must be a body to add it to
    return script_enter(t, frame);
}

static IrList optional_list(ScriptCall *call, size_t position, const char *name) {
    ScriptValue value = script_arg(call, position, name);
    return value.kind == VALUE_NONE ? (IrList){0} : script_exprs(call->t, value);
}

// The variant is a ScopeBinding. A function that starts with one needs no device_entry.
static ScriptValue scope_id(ScriptCall *call) {
    Translator *t = call->t;
    if (!t->scope_ids && t->frames.count == 1 && !t->frames.items[0]->statements.count)
        script_enter(t, open_kernel(t));
    if (!t->scope_ids)
        script_give_up(t, "a call of %s outside a device_entry", call->name);
    ScopeId id = {script_span(t), (ScopeBinding)call->variant};
    if (id.binding == BLOCK_IN_PAIR) {
        id.extents = IR_LIST(t->arena, script_constant(t, IR_INT32, 2));
    } else {
        id.extents = optional_list(call, 0, "extents");
        id.preferred = optional_list(call, 1, "preferred");
    }
    IrType type = script_type_arg(call, BY_NAME, "dtype", IR_INT32);
    if (!ir_type_is_integer(type))
        script_give_up(t, "a scope identifier that is no integer");
    IrVec vars = {0};
    do {
        IrRef var = script_placed(t, ir_var(t->arena, call->is_statement ? "_" : "", type));
        VEC_PUSH(t->arena, vars, var);
    } while (vars.count < id.extents.count);
    id.vars = ir_list_of(vars);
    VEC_PUSH(t->scratch, *t->scope_ids, id);
    if (call->is_statement)
        return (ScriptValue){VALUE_NONE};
    return vars.count == 1 ? script_node(vars.items[0]) : script_list(t, id.vars);
}

const Builtin script_tile_builtins[] = {
    {"device_entry", device_entry},
    {"cluster_id", scope_id, CLUSTER_IN_GRID},
    {"cta_id", scope_id, BLOCK_IN_GRID},
    {"cta_id_in_cluster", scope_id, BLOCK_IN_CLUSTER},
    {"cta_id_in_pair", scope_id, BLOCK_IN_PAIR},
    {"warpgroup_id", scope_id, GROUP_IN_BLOCK},
    {"warp_id", scope_id, WARP_IN_BLOCK},
    {"warp_id_in_wg", scope_id, WARP_IN_GROUP},
    {"lane_id", scope_id, THREAD_IN_WARP},
    {"thread_id", scope_id, THREAD_IN_BLOCK},
    {"thread_id_in_wg", scope_id, THREAD_IN_GROUP},
    {0},
};

// The Python functions of the primitives. A default follows `=`: `@` is the first argument, and
// `?` leaves the operand out. `axes` is always a list.
static const struct {
    const char *names, *parameters;
} signatures[] = {
    {"zero reciprocal", "dst src=@"},
    {"sqrt exp exp2 log2", "dst src=@ bias=None scale=None"},
    {"add sub mul fdiv maximum minimum", "dst src1 src2"},
    {"fma", "dst src scale bias"},
    {"cast copy copy_async silu permute_layout", "dst src"},
    {"fill memset", "dst value"},
    {"sum max min", "dst src axes=-1 accum=False"},
    {"gemm", "D A B C transpose_A=False transpose_B=False alpha=1.0 beta=0.0"},
    {"gemm_async", "C A B SFA=? SFB=? transA=False transB=False accum=False"},
    // These are not modelled.
    {"select unary_reduce binary_reduce binary_chain reduce_negate", NULL},
};

static bool has_word(const char *words, const char *word) {
    size_t length = strlen(word);
    for (const char *at = words; length && (at = strstr(at, word)); at++) {
        if ((at == words || at[-1] == ' ') && (!at[length] || at[length] == ' '))
            return true;
    }
    return false;
}

typedef struct {
    const char *scope, *name, *parameters; // no name if it is none
} PrimitiveName;

// From "tile.cta.copy", "cta.copy" or "tile.copy".
static PrimitiveName primitive_named(const char *path) {
    static const char *const scopes[][2] = {{"cluster.", "cluster"}, {"cta.", "cta"},
                                            {"wg.", "wg"},           {"warpgroup.", "wg"},
                                            {"warp.", "warp"},       {"thread.", "thread"}};
    const char *name = script_after(path, "tile."), *scope = "thread", *rest = name ? name : path;
    for (size_t i = 0; i < COUNT_OF(scopes); i++) {
        if (script_after(rest, scopes[i][0])) {
            name = script_after(rest, scopes[i][0]);
            scope = scopes[i][1];
        }
    }
    for (size_t i = 0; name && i < COUNT_OF(signatures); i++) {
        if (has_word(signatures[i].names, name))
            return (PrimitiveName){scope, name, signatures[i].parameters};
    }
    return (PrimitiveName){0};
}

bool script_is_tile_primitive(const char *name) {
    return primitive_named(name).name;
}

static IrRef operand_of(Translator *t, ScriptValue value, bool may_be_list) {
    if (value.kind == VALUE_NONE)
        return ir_string(t->arena, "None");
    if (script_is(value, IR_BUFFER) || script_is(value, IR_REGION)) {
        IrRef region = script_region(t, value);
        return ir_tile_region(t->arena, region, script_placement(t, region->region.buffer).address);
    }
    if (value.kind != VALUE_LIST || !may_be_list)
        return script_expr(t, value);
    IrVec items = {0};
    VEC_EACH (item, value.items) {
        IrRef operand = operand_of(t, *item, false);
        VEC_PUSH(t->arena, items, operand);
    }
    return ir_tile_list(t->arena, ir_list_of(items));
}

static ScriptValue default_of(ScriptCall *call, const char *text, ScriptValue first) {
    if (!text)
        script_give_up(call->t, "a call of %s with too few arguments", call->name);
    switch (*text) {
    case '@': return first;
    case 'F': return script_bool(false);
    case '-': return script_int(-1);
    case '0':
    case '1': return (ScriptValue){VALUE_FLOAT, .real = *text - '0'};
    default: return (ScriptValue){VALUE_NONE};
    }
}

static void add_operands(ScriptCall *call, const char *parameters, IrVec *args) {
    Translator *t = call->t;
    char *rest = arena_strdup(t->scratch, parameters);
    ScriptValue first = {VALUE_NONE};
    size_t position = 0;
    for (char *otherwise; (otherwise = strsep(&rest, " ")); position++) {
        const char *name = strsep(&otherwise, "=");
        ScriptValue value = script_arg(call, position, name);
        value = value.kind == VALUE_NONE ? default_of(call, otherwise, first) : value;
        first = position ? first : value;
        if (value.kind == VALUE_NONE && otherwise && *otherwise == '?')
            continue;
        IrRef operand = strcmp(name, "axes") == 0
                            ? operand_of(t, script_sequence(NULL, script_items(&value)), true)
                            : operand_of(t, value, true);
        VEC_PUSH(t->arena, *args, operand);
    }
    if (call->args.count > position ||
        !(script_is(first, IR_BUFFER) || script_is(first, IR_REGION)))
        script_give_up(t, "this call of %s", call->name);
}

static void add_uses(Translator *t, ScriptValue value, IrVec *uses) {
    if (value.kind == VALUE_OPAQUE)
        script_reject(t, value, "known");
    if (value.kind == VALUE_LIST || value.kind == VALUE_DICT) {
        VEC_EACH (item, value.items)
            add_uses(t, *item, uses);
    }
    if (value.kind == VALUE_NODE && value.node->kind > IR_FLOAT_IMM) {
        bool is_part = value.node->kind == IR_REGION || value.node->kind == IR_LOAD;
        IrRef use = is_part ? script_region(t, value)->region.buffer : value.node;
        VEC_PUSH(t->arena, *uses, use);
    }
}

static IrRef unknown_primitive(ScriptCall *call, const char *name) {
    Translator *t = call->t;
    IrVec uses = {0};
    add_uses(t, script_sequence(NULL, call->args), &uses);
    VEC_EACH (keyword, call->keywords) {
        add_uses(t, keyword->value, &uses);
        keyword->taken = true;
    }
    return IR_MAKE(t->arena, .kind = IR_UNKNOWN_STMT,
                   .unknown = {arena_format(t->arena, "this call of %s", name), ir_list_of(uses)});
}

static IrRef known_primitive(ScriptCall *call, PrimitiveName primitive, const char *name) {
    Translator *t = call->t;
    IrVec args = {0};
    VEC_PUSH(t->arena, args, ir_string(t->arena, primitive.scope));
    add_operands(call, primitive.parameters, &args);
    ScriptValue variant = script_arg(call, BY_NAME, "dispatch");
    if (variant.kind != VALUE_NONE) {
        IrRef option = ir_tile_option(t->arena, "dispatch", script_expr(t, variant));
        VEC_PUSH(t->arena, args, option);
    }
    ScriptValues options = script_other_keywords(call).items;
    for (size_t i = 0; i < options.count; i += 2) {
        IrRef option = ir_tile_option(t->arena, script_text(t, options.items[i]),
                                      operand_of(t, options.items[i + 1], true));
        VEC_PUSH(t->arena, args, option);
    }
    return ir_evaluate(
        t->arena, script_placed(t, IR_MAKE(t->arena, .kind = IR_CALL, .type = IR_VOID_TYPE,
                                           .call = {IR_OP_UNMODELLED, name, ir_list_of(args)})));
}

ScriptValue script_call_tile_primitive(ScriptCall *call) {
    Translator *t = call->t;
    PrimitiveName primitive = primitive_named(call->name);
    const char *name = arena_format(t->arena, "tile.%s", primitive.name);
    if (script_has_keyword(call, "scope"))
        script_give_up(t, "the argument scope of %s", call->name);
    bool is_modelled = primitive.parameters && ir_names_tile_primitive(name) &&
                       script_truth(script_arg(call, BY_NAME, "workspace")) == TRUTH_NO;
    script_emit(t, is_modelled ? known_primitive(call, primitive, name)
                               : unknown_primitive(call, name));
    return (ScriptValue){VALUE_NONE};
}
