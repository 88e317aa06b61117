// The type rules that TVM's constructors enforce and its loader does not.
#include "analyzer/check/syntax.h"
#include "analyzer/check/syntax/typing.h"
#include "ir/make.h"
#include "ir/print.h"
#include "ir/query.h"
#include "ir/scalar.h"
#include "ir/support/text.h"
#include "ir/walk.h"

#include <inttypes.h>
#include <math.h>

void typing_refute(Typing *typing, Rule rule, const char *format, ...) {
    if (typing->faulted)
        return;
    typing->faulted = true;
    typing->held[rule] = false;
    Text message = {.arena = typing->verdicts->arena};
    text_format(&message, "%s ", ir_brief(message.arena, typing->site.node, 60));
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&message, format, arguments);
    va_end(arguments);
    Finding finding = {.rule = rule, .message = text_string(&message), .site = typing->site};
    verdicts_refute(typing->verdicts, STEP_SYNTAX, &finding);
}

// `role` reads as in "has a stride of type int64, where int32 is needed".
static void require_type(Typing *typing, const char *role, IrType found, IrType needed) {
    if (is_opaque(found) && is_opaque(needed))
        return;
    Rule rule = same_element(found, needed) ? RULE_LANE_MISMATCH : RULE_TYPE_MISMATCH;
    typing->held[RULE_TYPE_MISMATCH] = true;
    if (ir_type_is_vector(found) || !ir_type_equal(found, needed))
        REQUIRE(typing, rule, ir_type_equal(found, needed), "has %s of type %s, where %s is needed",
                role, ir_type_name(found).text, ir_type_name(needed).text);
}

static void require_scalar(Typing *typing, const char *role, IrRef value) {
    REQUIRE(typing, RULE_LANE_MISMATCH, !ir_type_is_vector(value->type),
            "has %s of type %s, where a scalar is needed", role, TYPE_NAME(value));
}

static void require_integral(Typing *typing, const char *role, IrRef value) {
    REQUIRE(typing, RULE_TYPE_MISMATCH, is_integral(value->type) || value->kind == IR_ANY,
            "has %s of type %s, where an integer is needed", role, TYPE_NAME(value));
}

static void require_index(Typing *typing, const char *role, IrRef value) {
    require_integral(typing, role, value);
    require_scalar(typing, role, value);
}

static IrType bool_like(IrType shape) {
    return ir_type_with_lanes_of(IR_BOOL_TYPE, shape);
}

static bool fits(IrType type, int64_t value) {
    if (type.bits >= 64)
        return true;
    int64_t most = INT64_MAX >> (63 - type.bits + (type.code == IR_INT));
    bool one_bit_true = type.bits == 1 && value == 1; // TVM allows it in int1 too
    return one_bit_true || (value <= most && value >= (type.code == IR_INT ? -most - 1 : 0));
}

static void check_immediate(Typing *typing, IrRef node) {
    IrType type = node->type;
    bool is_int = node->kind == IR_INT_IMM;
    bool right_kind = is_int ? is_integral(type) : ir_type_is_float(type) || type.code == IR_CUSTOM;
    REQUIRE(typing, RULE_BAD_IMMEDIATE, right_kind && !ir_type_is_vector(type),
            "is %s constant of type %s", is_int ? "an integer" : "a float", TYPE_NAME(node));
    if (typing->faulted || type.code == IR_CUSTOM)
        return;
    bool in_range = is_int ? fits(type, node->int_value)
                           : !isfinite(node->float_value) || node->float_value == 0 ||
                                 isfinite(ir_scalar_round(type, node->float_value));
    REQUIRE(typing, RULE_BAD_IMMEDIATE, in_range, "is outside the range of %s", TYPE_NAME(node));
}

static void check_binary(Typing *typing, IrRef node) {
    IrRef a = node->binary.a, b = node->binary.b;
    if (a->kind == IR_ANY || b->kind == IR_ANY)
        return;
    Rule rule = same_element(a->type, b->type) ? RULE_LANE_MISMATCH : RULE_TYPE_MISMATCH;
    if (!ir_type_equal(a->type, b->type) && !(is_opaque(a->type) && is_opaque(b->type)))
        typing_refute(typing, rule, "mixes %s and %s", TYPE_NAME(a), TYPE_NAME(b));
    IrOpClass op_class = ir_op_info(node->binary.op)->op_class;
    if (op_class == IR_CLASS_LOGIC)
        require_type(typing, "operands", a->type, bool_like(a->type));
    require_type(typing, "a result", node->type,
                 op_class == IR_CLASS_ARITHMETIC ? a->type : bool_like(a->type));
}

static void check_select(Typing *typing, IrRef node) {
    IrType condition = node->branch.condition->type, arm = node->branch.then->type;
    require_type(typing, "a second arm", node->branch.otherwise->type, arm);
    require_type(typing, "a condition", condition,
                 ir_type_is_vector(condition) ? bool_like(arm) : IR_BOOL_TYPE);
    require_type(typing, "a result", node->type, arm);
}

// A ramp or a broadcast.
static void check_vector(Typing *typing, IrRef node, IrRef scalar) {
    require_scalar(typing, "an operand", scalar);
    if (node->kind == IR_RAMP)
        require_type(typing, "a stride", node->ramp.stride->type, scalar->type);
    REQUIRE(typing, RULE_LANE_MISMATCH, ir_type_is_vector(node->type), "has only one lane");
    require_type(typing, "a result", node->type, ir_type_with_lanes_of(scalar->type, node->type));
}

static void check_shuffle(Typing *typing, IrRef node) {
    size_t lanes = 0, picked = node->shuffle.indices.count;
    IR_EACH (vector, node->shuffle.vectors) {
        lanes += vector->type.lanes;
        require_type(typing, "an operand", vector->type,
                     ir_type_with_lanes_of(node->type, vector->type));
    }
    REQUIRE(typing, RULE_LANE_MISMATCH, picked && picked <= lanes, "picks %zu of %zu lanes", picked,
            lanes);
    REQUIRE(typing, RULE_LANE_MISMATCH, picked == node->type.lanes,
            "picks %zu lanes for a result of type %s", picked, TYPE_NAME(node));
    IR_EACH (index, node->shuffle.indices) {
        int64_t lane = 0;
        ir_as_int(index, &lane);
        require_index(typing, "an index", index);
        REQUIRE(typing, RULE_LANE_MISMATCH, lane >= 0 && (size_t)lane < lanes,
                "picks lane %" PRId64 " of %zu", lane, lanes);
    }
}

static void require_rank(Typing *typing, IrRef buffer, size_t count, const char *what) {
    size_t rank = buffer->buffer.shape.count;
    REQUIRE(typing, RULE_RANK_MISMATCH, count == rank, "has %zu %s, but %s has %zu dimension%s",
            count, what, buffer->buffer.name, rank, rank == 1 ? "" : "s");
}

static void check_access(Typing *typing, IrRef node) {
    IrList indices = node->access.indices;
    require_rank(typing, node->access.buffer, indices.count,
                 indices.count == 1 ? "index" : "indices");
    for (size_t i = 0; i < indices.count; i++) {
        require_integral(typing, "an index", indices.items[i]);
        if (i + 1 < indices.count)
            require_scalar(typing, "an index before the last", indices.items[i]);
    }
    IrType type = ir_access_type(node->access.buffer, indices);
    if (node->kind == IR_STORE)
        require_type(typing, "a value", node->access.value->type, type);
    else
        require_type(typing, "a result", node->type, type);
    if (node->access.predicate) // TVM takes a mask of uint1 too
        require_type(typing, "a predicate", ir_type_uint1_as_bool(node->access.predicate->type),
                     bool_like(type));
}

static void check_loop(Typing *typing, IrRef loop) {
    IrRef var = loop->loop.var;
    IrRef bounds[] = {loop->loop.min, loop->loop.extent, loop->loop.step};
    require_index(typing, "a variable", var);
    for (size_t i = 0; i < COUNT_OF(bounds) && bounds[i]; i++) {
        require_index(typing, "a bound", bounds[i]);
        // TVM converts literals, and never compares a launch's extent with its variable.
        if (bounds[i]->kind != IR_INT_IMM && bounds[i]->kind != IR_ANY &&
            loop->loop.kind != IR_LOOP_LAUNCH)
            require_type(typing, "a bound", bounds[i]->type, var->type);
    }
}

static void check_buffer(Typing *typing, IrRef buffer) {
    IrList strides = buffer->buffer.strides;
    IR_EACH (extent, buffer->buffer.shape)
        require_index(typing, "an extent", extent);
    IR_EACH (stride, strides)
        require_index(typing, "a stride", stride);
    if (strides.count)
        require_rank(typing, buffer, strides.count, strides.count == 1 ? "stride" : "strides");
}

static void check_allocation(Typing *typing, IrRef alloc) {
    IrRef buffer = alloc->alloc.buffer;
    IrType pointee = buffer->buffer.data->var.pointee;
    bool stands_for_bool = buffer->type.code == IR_BOOL || pointee.code == IR_BOOL;
    if (pointee.code != IR_VOID && !stands_for_bool)
        require_type(typing, "a pointer to elements", ir_type_element(pointee),
                     ir_type_element(buffer->type));
    if (alloc->alloc.condition)
        require_type(typing, "a condition", alloc->alloc.condition->type, IR_BOOL_TYPE);
}

static void check_match(Typing *typing, IrRef match) {
    IrRef view = match->match.buffer, source = match->match.source->region.buffer;
    IrList shape = view->buffer.shape, ranges = match->match.source->region.ranges;
    require_type(typing, "a view", view->type, source->type);
    REQUIRE(typing, RULE_TYPE_MISMATCH, ir_scope(view) == ir_scope(source),
            "has another storage scope than %s", source->buffer.name);
    REQUIRE(typing, RULE_RANK_MISMATCH, shape.count <= ranges.count,
            "views a region of rank %zu with rank %zu", ranges.count, shape.count);
    for (size_t i = 0; i < ranges.count && !typing->faulted; i++) {
        size_t surplus = ranges.count - shape.count;
        int64_t extent, needed = 1;
        if (ir_as_int(ranges.items[i]->range.extent, &extent) &&
            (i < surplus || ir_as_int(shape.items[i - surplus], &needed)))
            REQUIRE(typing, RULE_RANK_MISMATCH, extent == needed,
                    "takes %" PRId64
                    " elements of dimension %zu of %s, where the view has %" PRId64,
                    extent, i, source->buffer.name, needed);
    }
}

static void check_expression(Typing *typing, IrRef node) {
    switch (node->kind) {
    case IR_INT_IMM:
    case IR_FLOAT_IMM: check_immediate(typing, node); break;
    case IR_CAST:
        REQUIRE(typing, RULE_LANE_MISMATCH,
                same_lanes(node->type, node->operand->type) || is_opaque(node->operand->type),
                "casts %s to %s, which has other lanes", TYPE_NAME(node->operand), TYPE_NAME(node));
        break;
    case IR_BINARY: check_binary(typing, node); break;
    case IR_NOT:
        require_type(typing, "an operand", node->operand->type, bool_like(node->operand->type));
        require_type(typing, "a result", node->type, node->operand->type);
        break;
    case IR_SELECT: check_select(typing, node); break;
    case IR_RAMP: check_vector(typing, node, node->ramp.base); break;
    case IR_BROADCAST: check_vector(typing, node, node->operand); break;
    case IR_SHUFFLE: check_shuffle(typing, node); break;
    case IR_LET:
        require_type(typing, "a value", node->let.value->type, node->let.var->type);
        require_type(typing, "a result", node->type, node->let.body->type);
        break;
    case IR_LOAD: check_access(typing, node); break;
    case IR_CALL: check_call(typing, node); break;
    default: break;
    }
}

static void check_statement_or_part(Typing *typing, IrRef node) {
    switch (node->kind) {
    case IR_BIND:
        require_type(typing, "a value", node->let.value->type, node->let.var->type);
        break;
    case IR_ALLOC: check_allocation(typing, node); break;
    case IR_MATCH: check_match(typing, node); break;
    case IR_STORE: check_access(typing, node); break;
    case IR_ASSERT: require_index(typing, "a condition", node->assertion.condition); break;
    case IR_IF: require_integral(typing, "a condition", node->branch.condition); break;
    case IR_WHILE: require_index(typing, "a condition", node->repeat.condition); break;
    case IR_FOR: check_loop(typing, node); break;
    case IR_BLOCK:
        if (node->block.predicate)
            require_type(typing, "a predicate", node->block.predicate->type, IR_BOOL_TYPE);
        break;
    case IR_BUFFER: check_buffer(typing, node); break;
    case IR_REGION:
        require_rank(typing, node->region.buffer, node->region.ranges.count,
                     node->region.ranges.count == 1 ? "range" : "ranges");
        break;
    case IR_AXIS:
        require_index(typing, "a variable", node->axis.var);
        if (node->axis.value)
            require_index(typing, "a value", node->axis.value);
        break;
    default: break;
    }
}

typedef struct {
    Verdicts *verdicts;
    Arena *scratch;
    IrRef module, statement;
    Map seen, distrusted;
    bool child_distrusted;
} TypeWalk;

// True if the node is faulty.
static bool judge(const TypeWalk *walk, IrRef node) {
    Typing typing = {walk->verdicts, walk->module, {node, walk->statement}};
    if (ir_is_expr(node))
        check_expression(&typing, node);
    else
        check_statement_or_part(&typing, node);
    for (Rule rule = 0; rule < RULE_COUNT && !typing.faulted; rule++)
        verdicts_prove(walk->verdicts, rule, STEP_SYNTAX, typing.held[rule]);
    return typing.faulted;
}

// Children come first. The type of a faulty or unmodelled operand means nothing, so its parent is
// not judged by it.
static void visit(IrRef node, void *context) {
    TypeWalk *walk = context;
    if (node->kind == IR_VAR || node->kind == IR_PAIR)
        return;
    if (map_add(walk->scratch, &walk->seen, node)) {
        IrRef outer = walk->statement;
        bool sibling_distrusted = walk->child_distrusted;
        walk->statement = ir_is_stmt(node) ? node : outer;
        walk->child_distrusted = false;
        ir_each_child(node, visit, walk);
        bool untyped = node->kind == IR_UNKNOWN_EXPR && node->type.code == IR_VOID;
        if (untyped || (!walk->child_distrusted && judge(walk, node) && ir_is_expr(node)))
            map_add(walk->scratch, &walk->distrusted, node);
        walk->statement = outer;
        walk->child_distrusted = sibling_distrusted;
    }
    walk->child_distrusted |= map_get(&walk->distrusted, node) != NULL;
}

void check_types(Verdicts *verdicts, IrRef module) {
    IrRef function = verdicts->function;
    TypeWalk walk = {verdicts, arena_new(verdicts->arena), module, function->function.body};
    visit(function, &walk);
    arena_free(walk.scratch);
}
