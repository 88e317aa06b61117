#include "ir/schema.h"

_Static_assert(IR_KIND_COUNT <= 64, "IrKinds has a bit for each kind");
_Static_assert(sizeof(IrLoopKind) == sizeof(int32_t), "enum fields are read as int32_t");

#define EXPR (IR_KINDS(IR_SEQ) - 1)
#define STMT (IR_KINDS(IR_BUFFER) - IR_KINDS(IR_SEQ))
#define VAR IR_KINDS(IR_VAR)
#define BUFFER IR_KINDS(IR_BUFFER)
#define PAIRS IR_KINDS(IR_PAIR)
#define ANYTHING (IR_KINDS(IR_FUNCTION) - 1)

static const char *const loop_kinds[] = {"serial", "parallel", "vectorized", "unrolled",
                                         "thread", "launch",   NULL};
static const char *const axis_kinds[] = {"spatial",    "thread",   "reduce",     "ordered",
                                         "opaque",     "unrolled", "vectorized", "parallelized",
                                         "tensorized", NULL};
static const char *const layouts[] = {"strided", "offset_ambiguous", "unmodelled", NULL};

// clang-format off
#define NODE(name, member, kinds) {name, IR_FIELD_NODE, offsetof(IrNode, member), kinds}
#define MAYBE(name, member, kinds) {name, IR_FIELD_NODE, offsetof(IrNode, member), kinds, true}
#define LIST(name, member, kinds) {name, IR_FIELD_LIST, offsetof(IrNode, member), kinds}
#define PLAIN(name, member, type) {name, IR_FIELD_##type, offsetof(IrNode, member)}
#define MAYBE_TEXT(name, member) {name, IR_FIELD_TEXT, offsetof(IrNode, member), 0, true}
#define CHOICE(name, member, names) {name, IR_FIELD_ENUM, offsetof(IrNode, member), 0, false, names}
#define SCHEMA(name, ...) {name, (const IrField[]){__VA_ARGS__}, COUNT_OF(((const IrField[]){__VA_ARGS__}))}

#define UNKNOWN_FIELDS PLAIN("reason", unknown.reason, TEXT), \
    LIST("uses", unknown.uses, EXPR | BUFFER), LIST("defines", unknown.defines, VAR)

static const IrSchema schemas[IR_KIND_COUNT] = {
    [IR_INT_IMM] = SCHEMA("int", PLAIN("value", int_value, INT64)),
    [IR_FLOAT_IMM] = SCHEMA("float", PLAIN("value", float_value, DOUBLE)),
    [IR_STRING] = SCHEMA("string", PLAIN("value", string, TEXT)),
    [IR_VAR] = SCHEMA("var", PLAIN("name", var.name, TEXT), PLAIN("is_size", var.is_size, BOOL),
        PLAIN("pointee", var.pointee, TYPE), MAYBE_TEXT("scope", var.scope)),
    [IR_ANY] = {"any"},
    [IR_CAST] = SCHEMA("cast", NODE("value", operand, EXPR)),
    [IR_BINARY] = SCHEMA("binary", PLAIN("op", binary.op, OP),
        NODE("a", binary.a, EXPR), NODE("b", binary.b, EXPR)),
    [IR_NOT] = SCHEMA("not", NODE("value", operand, EXPR)),
    [IR_SELECT] = SCHEMA("select", NODE("condition", branch.condition, EXPR),
        NODE("then", branch.then, EXPR), NODE("else", branch.otherwise, EXPR)),
    [IR_RAMP] = SCHEMA("ramp", NODE("base", ramp.base, EXPR), NODE("stride", ramp.stride, EXPR)),
    [IR_BROADCAST] = SCHEMA("broadcast", NODE("value", operand, EXPR)),
    [IR_SHUFFLE] = SCHEMA("shuffle", LIST("vectors", shuffle.vectors, EXPR),
        LIST("indices", shuffle.indices, EXPR)),
    [IR_LET] = SCHEMA("let", NODE("value", let.value, EXPR), NODE("var", let.var, VAR),
        NODE("body", let.body, EXPR)),
    [IR_LOAD] = SCHEMA("load", NODE("buffer", access.buffer, BUFFER),
        LIST("indices", access.indices, EXPR), MAYBE("predicate", access.predicate, EXPR)),
    [IR_CALL] = SCHEMA("call", PLAIN("op", call.op, OP), PLAIN("name", call.name, TEXT),
        LIST("args", call.args, EXPR)),
    [IR_REDUCE] = SCHEMA("reduce", NODE("reducer", reduce.reducer, IR_KINDS(IR_REDUCER)),
        LIST("init", reduce.init, EXPR), LIST("axes", reduce.axes, IR_KINDS(IR_AXIS)),
        MAYBE("condition", reduce.condition, EXPR), LIST("sources", reduce.sources, EXPR),
        PLAIN("value_index", reduce.value_index, INT32)),
    [IR_UNKNOWN_EXPR] = SCHEMA("unknown_expr", UNKNOWN_FIELDS),

    [IR_SEQ] = SCHEMA("seq", LIST("items", items, STMT)),
    [IR_BIND] = SCHEMA("bind", NODE("value", let.value, EXPR), NODE("var", let.var, VAR)),
    [IR_ALLOC] = SCHEMA("alloc", MAYBE("condition", alloc.condition, EXPR),
        NODE("buffer", alloc.buffer, BUFFER),
        LIST("contents", alloc.contents, IR_KINDS(IR_INT_IMM) | IR_KINDS(IR_FLOAT_IMM)),
        LIST("annotations", alloc.annotations, PAIRS)),
    [IR_DECL] = SCHEMA("decl", NODE("buffer", alloc.buffer, BUFFER)),
    [IR_MATCH] = SCHEMA("match", NODE("source", match.source, IR_KINDS(IR_REGION)),
        NODE("buffer", match.buffer, BUFFER)),
    [IR_FREE] = SCHEMA("free", NODE("pointer", operand, VAR)),
    [IR_STORE] = SCHEMA("store", NODE("value", access.value, EXPR),
        NODE("buffer", access.buffer, BUFFER), LIST("indices", access.indices, EXPR),
        MAYBE("predicate", access.predicate, EXPR)),
    [IR_EVALUATE] = SCHEMA("evaluate", NODE("value", operand, EXPR)),
    [IR_ASSERT] = SCHEMA("assert", NODE("condition", assertion.condition, EXPR),
        PLAIN("message", assertion.message, TEXT)),
    [IR_IF] = SCHEMA("if", NODE("condition", branch.condition, EXPR),
        NODE("then", branch.then, STMT), MAYBE("else", branch.otherwise, STMT)),
    [IR_FOR] = SCHEMA("for", CHOICE("mode", loop.kind, loop_kinds),
        MAYBE_TEXT("thread", loop.thread), NODE("min", loop.min, EXPR),
        NODE("extent", loop.extent, EXPR), MAYBE("step", loop.step, EXPR),
        NODE("var", loop.var, VAR), LIST("annotations", loop.annotations, PAIRS),
        NODE("body", loop.body, STMT)),
    [IR_WHILE] = SCHEMA("while", NODE("condition", repeat.condition, EXPR),
        NODE("body", repeat.body, STMT)),
    [IR_BREAK] = {"break"},
    [IR_CONTINUE] = {"continue"},
    [IR_RETURN] = SCHEMA("return", MAYBE("value", operand, EXPR)),
    [IR_ATTR] = SCHEMA("attr", PLAIN("key", attr.key, TEXT), MAYBE("node", attr.node, ANYTHING),
        NODE("value", attr.value, EXPR), NODE("body", attr.body, STMT)),
    [IR_BLOCK] = SCHEMA("block", PLAIN("name", block.name, TEXT),
        MAYBE("predicate", block.predicate, EXPR), LIST("axes", block.axes, IR_KINDS(IR_AXIS)),
        PLAIN("infers_reads", block.infers_reads, BOOL),
        PLAIN("infers_writes", block.infers_writes, BOOL),
        LIST("reads", block.reads, IR_KINDS(IR_REGION)), LIST("writes", block.writes, IR_KINDS(IR_REGION)),
        LIST("buffers", block.buffers, BUFFER), LIST("matches", block.matches, IR_KINDS(IR_MATCH)),
        LIST("annotations", block.annotations, PAIRS), MAYBE("init", block.init, STMT),
        NODE("body", block.body, STMT)),
    [IR_UNKNOWN_STMT] = SCHEMA("unknown_stmt", UNKNOWN_FIELDS),

    [IR_BUFFER] = SCHEMA("buffer", PLAIN("name", buffer.name, TEXT), NODE("data", buffer.data, VAR),
        LIST("shape", buffer.shape, EXPR), LIST("strides", buffer.strides, EXPR),
        MAYBE("elem_offset", buffer.elem_offset, EXPR), PLAIN("alignment", buffer.alignment, INT32),
        PLAIN("offset_factor", buffer.offset_factor, INT32),
        CHOICE("layout", buffer.layout, layouts),
        MAYBE("arrangement", buffer.arrangement, IR_KINDS(IR_TUPLE))),
    [IR_RANGE] = SCHEMA("range", NODE("min", range.min, EXPR), NODE("extent", range.extent, EXPR)),
    [IR_REGION] = SCHEMA("region", NODE("buffer", region.buffer, BUFFER),
        LIST("ranges", region.ranges, IR_KINDS(IR_RANGE))),
    [IR_AXIS] = SCHEMA("axis", CHOICE("mode", axis.kind, axis_kinds),
        MAYBE("domain", axis.domain, IR_KINDS(IR_RANGE)), MAYBE("value", axis.value, EXPR),
        NODE("var", axis.var, VAR)),
    [IR_REDUCER] = SCHEMA("reducer", LIST("lhs", reducer.lhs, VAR), LIST("rhs", reducer.rhs, VAR),
        LIST("results", reducer.results, EXPR), LIST("identities", reducer.identities, EXPR)),
    [IR_PAIR] = SCHEMA("pair", PLAIN("key", pair.key, TEXT), NODE("value", pair.value, ANYTHING)),
    [IR_TUPLE] = SCHEMA("tuple", LIST("items", items, ANYTHING)),
    [IR_FUNCTION] = SCHEMA("function", PLAIN("name", function.name, TEXT),
        LIST("params", function.params, VAR | BUFFER), LIST("attrs", function.attrs, PAIRS),
        NODE("body", function.body, STMT)),
    [IR_MODULE] = SCHEMA("module", LIST("functions", module.functions, IR_KINDS(IR_FUNCTION)),
        PLAIN("skipped", module.skipped, INT32)),
};
// clang-format on

const IrSchema *ir_schema(IrKind kind) {
    return &schemas[kind];
}

static bool well_formed(IrRef node, const IrField *field) {
    if (field->type == IR_FIELD_TEXT)
        return field->optional || *(const char *const *)ir_field(node, field);
    if (field->type == IR_FIELD_OP)
        return (ir_op_info(*(const IrOp *)ir_field(node, field))->op_class <= IR_CLASS_LOGIC) ==
               (node->kind == IR_BINARY);
    IrList children = ir_field_children(node, field);
    IR_EACH (child, children) {
        if (!child || !(field->accepts & IR_KINDS(child->kind)))
            return false;
    }
    return field->type != IR_FIELD_NODE || field->optional || children.count;
}

const IrField *ir_malformed_field(const IrNode *fields) {
    const IrSchema *schema = ir_schema(fields->kind);
    for (size_t i = 0; i < schema->count; i++) {
        if (!well_formed(fields, &schema->fields[i]))
            return &schema->fields[i];
    }
    return NULL;
}
