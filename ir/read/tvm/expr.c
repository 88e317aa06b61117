// Expressions other than calls.
#include "ir/read/tvm/convert.h"

static IrRef operand(Converter *converter, const TvmNode *node, const char *name) {
    return tvm_field(converter, node, name, tvm_expr);
}

static bool is_variable(const TvmNode *node) {
    return tvm_is(node, TVM_VAR) || tvm_is(node, TVM_SIZE_VAR);
}

static void fill_var(Converter *converter, TvmNode *node, IrNode *var) {
    const TvmGraph *graph = converter->graph;
    var->kind = IR_VAR;
    var->var.name = tvm_name(converter, node);
    var->var.is_size = tvm_is(node, TVM_SIZE_VAR);
    var->var.scope = tvm_scope(converter, node->related);
    TvmNode *type = tvm_optional(graph, node, tvm_find(node, "ty") ? "ty" : "type_annotation");
    if (!tvm_is(type, TVM_POINTER_TYPE))
        return;
    var->var.pointee = tvm_type(converter, tvm_nullable(graph, type, "element_type"));
    if (!var->var.scope)
        var->var.scope = tvm_scope(converter, tvm_optional(graph, type, "storage_scope"));
}

static void fill_operator(Converter *converter, const TvmNode *node, IrNode *fields) {
    const IrOpInfo *info = ir_op_info(node->key->op);
    IrRef a = operand(converter, node, "a");
    IrRef b = info->most == 2 ? operand(converter, node, "b") : NULL;
    if (info->op_class == IR_CLASS_BITS) {
        fields->kind = IR_CALL;
        fields->call.op = node->key->op;
        fields->call.name = info->name;
        fields->call.args = ir_list(converter->arena, (IrRef[]){a, b}, info->most);
        return;
    }
    fields->kind = IR_BINARY;
    fields->binary.op = node->key->op;
    fields->binary.a = a;
    fields->binary.b = b;
}

static void fill_shuffle(Converter *converter, const TvmNode *node, IrNode *fields) {
    fields->kind = IR_SHUFFLE;
    IrList vectors = fields->shuffle.vectors = tvm_list(converter, node, "vectors", tvm_expr);
    IrList indices = fields->shuffle.indices = tvm_list(converter, node, "indices", tvm_expr);
    if (tvm_find(node, "dtype") || tvm_find(node, "ty") || !vectors.count || !indices.count)
        fields->type = tvm_expr_type(converter, node);
    else // not written before v0.8
        fields->type = ir_type_with_lanes(vectors.items[0]->type, (unsigned)indices.count);
}

static void fill_load(Converter *converter, const TvmNode *node, IrNode *load) {
    load->kind = IR_LOAD;
    if (tvm_is(node, TVM_LOAD)) {
        load->access.buffer = tvm_flat_view(converter, node, load->type);
        load->access.indices = IR_LIST(converter->arena, operand(converter, node, "index"));
    } else {
        load->access.indices = tvm_list(converter, node, "indices", tvm_expr);
        load->access.buffer = tvm_accessed(converter, node, load->type, load->access.indices.count);
    }
    load->access.predicate = tvm_condition(converter, node, "predicate");
}

static void fill_reduce(Converter *converter, const TvmNode *node, IrNode *fields) {
    fields->kind = IR_REDUCE;
    fields->reduce.reducer = tvm_field(converter, node, "combiner", tvm_reducer);
    if (tvm_find(node, "init"))
        fields->reduce.init = tvm_list(converter, node, "init", tvm_expr);
    fields->reduce.axes = tvm_list(converter, node, "axis", tvm_axis);
    fields->reduce.condition = tvm_condition(converter, node, "condition");
    fields->reduce.sources = tvm_list(converter, node, "source", tvm_expr);
    fields->reduce.value_index = tvm_bounded(converter, node, "value_index", INT32_MAX);
}

static void fill_leaf(Converter *converter, TvmNode *node, IrNode *fields) {
    switch (node->key->class) {
    case TVM_INT_IMM:
        fields->kind = IR_INT_IMM;
        if (converter->boxes_integers)
            node = tvm_child_of(converter->graph, node, "value", TVM_PLAIN_INT);
        fields->int_value = tvm_int(converter->graph, node, "value");
        break;
    case TVM_FLOAT_IMM:
        fields->kind = IR_FLOAT_IMM;
        fields->float_value = tvm_double(converter->graph, node, "value");
        break;
    case TVM_STRING_IMM:
        fields->kind = IR_STRING;
        fields->type = IR_HANDLE_TYPE;
        fields->string = tvm_text_of(converter, node);
        break;
    case TVM_ANY: fields->kind = IR_ANY; break;
    default: fill_var(converter, node, fields);
    }
}

static void fill(Converter *converter, TvmNode *node, IrNode *fields) {
    switch (node->key->class) {
    case TVM_CAST:
    case TVM_BROADCAST:
        fields->kind = tvm_is(node, TVM_CAST) ? IR_CAST : IR_BROADCAST;
        fields->operand = operand(converter, node, "value");
        break;
    case TVM_NOT:
        fields->kind = IR_NOT;
        fields->operand = operand(converter, node, "a");
        break;
    case TVM_SELECT:
        fields->kind = IR_SELECT;
        fields->branch.condition = operand(converter, node, "condition");
        fields->branch.then = operand(converter, node, "true_value");
        fields->branch.otherwise = operand(converter, node, "false_value");
        break;
    case TVM_RAMP:
        fields->kind = IR_RAMP;
        fields->ramp.base = operand(converter, node, "base");
        fields->ramp.stride = operand(converter, node, "stride");
        break;
    case TVM_LET:
        fields->kind = IR_LET;
        fields->let.value = operand(converter, node, "value");
        fields->let.var = tvm_field(converter, node, "var", tvm_var);
        fields->let.body = operand(converter, node, "body");
        break;
    case TVM_OPERATOR: fill_operator(converter, node, fields); break;
    case TVM_SHUFFLE: fill_shuffle(converter, node, fields); break;
    case TVM_LOAD:
    case TVM_BUFFER_LOAD: fill_load(converter, node, fields); break;
    case TVM_REDUCE: fill_reduce(converter, node, fields); break;
    default: fill_leaf(converter, node, fields);
    }
}

static IrRef convert_expr(Converter *converter, TvmNode *node) {
    if (tvm_is(node, TVM_CALL))
        return tvm_call(converter, node);
    IrNode fields = {.type = IR_INT32};
    if (!tvm_is(node, TVM_SHUFFLE) && !tvm_is(node, TVM_ANY))
        fields.type = tvm_expr_type(converter, node);
    fill(converter, node, &fields);
    return tvm_make(converter, node, &fields);
}

static IrRef convert_unknown(Converter *converter, TvmNode *node) {
    return tvm_unknown(converter, node, IR_UNKNOWN_EXPR);
}

static bool is_other_expr(const TvmNode *node) {
    return tvm_is(node, TVM_UNKNOWN) || tvm_is(node, TVM_GLOBAL_VAR) || tvm_is(node, TVM_OP) ||
           (tvm_is(node, TVM_REGION) && tvm_find(node, "ty"));
}

IrRef tvm_expr(Converter *converter, TvmNode *node) {
    if (tvm_is_buffer(converter, node) && is_variable(node))
        return tvm_buffer(converter, node)->buffer.data;
    if (tvm_is(node, TVM_REGION) && is_other_expr(node))
        return convert_unknown(converter, node); // its memo is for the region
    if (!is_other_expr(node) && (node->key->class < TVM_INT_IMM || node->key->class > TVM_REDUCE))
        tvm_misplaced(converter, node, "an expression");
    IrRef result = tvm_once(converter, node, is_other_expr(node) ? convert_unknown : convert_expr);
    if (!ir_is_expr(result))
        tvm_misplaced(converter, node, "an expression");
    return result;
}

IrRef tvm_var(Converter *converter, TvmNode *node) {
    if (!is_variable(node))
        tvm_misplaced(converter, node, "a variable");
    return tvm_expr(converter, node);
}

IrRef tvm_condition(Converter *converter, const TvmNode *node, const char *name) {
    IrRef condition = tvm_optional_field(converter, node, name, tvm_expr);
    if (!condition || condition->type.code != IR_BOOL)
        return condition;
    // A predicate of a vector access keeps its lanes, which a type rule compares.
    bool is_old_access = tvm_is(node, TVM_LOAD) || tvm_is(node, TVM_STORE);
    IrRef lane = is_old_access && condition->kind == IR_BROADCAST ? condition->operand : condition;
    return ir_is_int(lane, 1) ? NULL : condition;
}
