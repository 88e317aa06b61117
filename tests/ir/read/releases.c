// The nodes of TVM's releases, each in a small dump written by hand.
#include "ir/intrinsics/intrinsics.h"
#include "ir/print.h"
#include "ir/query.h"
#include "ir/walk.h"
#include "tests/ir/read/dump.h"

#include <math.h>

static IrRef only(IrRef root, IrKind kind) {
    IrList found = ir_collect(test_arena(), root, kind);
    cr_assert_eq(found.count, 1, "%zu nodes of kind %d", found.count, kind);
    return found.items[0];
}

static IrRef expression(int index) {
    return dump_function(dump_evaluate(index))->function.body->operand;
}

static int range(int min, int extent) {
    return dump_node("Range", "min=%d extent=%d", dump_int(min), dump_int(extent));
}

static int store(int buffer, int index, int value) {
    return dump_node(".BufferStore", "buffer=%d indices=%d value=%d", buffer, DUMP_ARRAY(index),
                     value);
}

Test(releases, constants_are_exact_in_every_form) {
    const int releases[] = {6, 19, 21, 22, 25};
    for (size_t i = 0; i < COUNT_OF(releases); i++) {
        dump_begin(releases[i]);
        IrRef value = expression(dump_node("IntImm", "dtype=int64 value=-9223372036854775807"));
        cr_assert_eq(value->int_value, -INT64_MAX);
        value = expression(dump_node("FloatImm", "dtype=float64 value=0.30000000000000004"));
        cr_assert_eq(value->float_value, 0.1 + 0.2);
        bool bare = releases[i] >= 22;
        value = expression(
            dump_node("FloatImm", "dtype=float32 value=%s", bare ? "-Infinity" : "-inf"));
        cr_assert_eq(value->float_value, -INFINITY);
        value = expression(dump_node("FloatImm", "dtype=float32 value=%s", bare ? "NaN" : "-nan"));
        cr_assert(isnan(value->float_value));
    }
}

Test(releases, the_largest_uint64) {
    dump_begin(6);
    cr_assert_eq(
        expression(dump_node("UIntImm", "dtype=uint64 value=18446744073709551615"))->int_value, -1);
    dump_begin(19);
    int low = dump_node("IntImm", "dtype=uint32 value=4294967294");
    int high = dump_node("IntImm", "dtype=uint32 value=4294967295");
    cr_assert(
        ir_is_int(expression(dump_call("large_uint_imm", "uint64", DUMP_ARRAY(low, high))), -2));
}

Test(releases, a_boxed_integer_is_told_from_a_plain_one_that_looks_like_its_index) {
    for (int release = 26; release <= 27; release++) {
        dump_begin(release);
        int boxed = dump_value("int", "\"data\": 77");
        int type = dump_node("ir.PrimType", "dtype=int32");
        IrRef value = expression(dump_node("ir.IntImm", "ty=%d value=%d", type, boxed));
        cr_assert_eq(value->int_value, release == 27 ? 77 : boxed);
    }
}

Test(releases, text_in_base64_and_empty_text) {
    dump_begin(19);
    int name = dump_value("runtime.String", "\"repr_b64\": \"AwAAAAAAAADDqQo=\"");
    cr_assert_str_eq(expression(dump_node(".StringImm", "dtype=handle value=%d", name))->string,
                     "\xc3\xa9\n");
    name = dump_value("runtime.String", "\"other\": 0");
    cr_assert_str_eq(expression(dump_node(".StringImm", "dtype=handle value=%d", name))->string,
                     "");
}

Test(releases, v21_has_its_own_null_and_plain_values) {
    dump_begin(21);
    int map = dump_value(
        "ffi.Map",
        arena_format(test_arena(), "\"keys\": [\"tir.noalias\", \"f\"], \"data\": [%d, %d]",
                     dump_node("bool", "v_int64=1"), dump_node("float", "v_float64=0.5")));
    int body = dump_node(".IfThenElse", "condition=%d then_case=%d else_case=null span=null",
                         dump_true(), dump_evaluate(dump_int(0)));
    IrRef function =
        dump_function(dump_node(".PrimFunc", "params=%d body=%d attrs=%d buffer_map=null",
                                DUMP_EMPTY, body, dump_node("ir.DictAttrs", "__dict__=%d", map)));
    cr_assert(ir_is_int(ir_lookup(function->function.attrs, "noalias"), 1));
    cr_assert_eq(ir_lookup(function->function.attrs, "f")->float_value, 0.5);
    cr_assert_null(function->function.body->branch.otherwise);
}

Test(releases, vectors_take_their_lanes_from_their_type) {
    dump_begin(6);
    int ramp =
        dump_node("Ramp", "dtype=int32x4 base=%d stride=%d lanes=4", dump_int(0), dump_int(1));
    IrRef shuffle = expression(dump_node("Shuffle", "vectors=%d indices=%d", DUMP_ARRAY(ramp),
                                         DUMP_ARRAY(dump_int(3), dump_int(0))));
    cr_assert_str_eq(ir_type_name(shuffle->type).text, "int32x2");
    dump_begin(19);
    IrRef scalable =
        expression(dump_node(".Broadcast", "dtype=int32xvscalex4 value=%d lanes=0", dump_int(1)));
    cr_assert(scalable->type.scalable && scalable->type.lanes == 4);
}

Test(releases, calls_get_todays_meaning) {
    dump_begin(6);
    int args = DUMP_ARRAY(dump_true(), dump_int(1), dump_int(2));
    cr_assert(
        ir_is_call(expression(dump_call("tvm_if_then_else", "int32", args)), IR_OP_IF_THEN_ELSE));
    IrRef call = expression(dump_node("Call", "name=cbrt dtype=int32 args=%d call_type=2", args));
    cr_assert(ir_is_call(call, IR_OP_CALL_PURE_EXTERN));
    cr_assert_str_eq(call->call.args.items[0]->string, "cbrt");
    for (int release = 23; release <= 24; release++) {
        dump_begin(release);
        call = expression(dump_call("round", "float32", DUMP_ARRAY(dump_var("x", "float32"))));
        cr_assert(ir_is_call(call, release == 24 ? IR_OP_NEARBYINT : IR_OP_ROUND));
    }
    cr_assert(ir_call_traits(expression(dump_call("cuda.cta_sync", "", DUMP_EMPTY))) &
              IR_TRAIT_BARRIER);
    call = expression(dump_call("min", "int32", DUMP_EMPTY));
    cr_assert(ir_is_call(call, IR_OP_UNMODELLED));
    cr_assert_str_eq(call->call.name, "min");
}

Test(releases, calls_that_are_statements) {
    dump_begin(22);
    int ret = dump_evaluate(dump_call("ret", "int32", DUMP_ARRAY(dump_int(7))));
    cr_assert(ir_is_int(only(dump_function(ret), IR_RETURN)->operand, 7));
    only(dump_function(dump_evaluate(dump_call("break_loop", "", DUMP_EMPTY))), IR_BREAK);
    only(dump_function(dump_evaluate(dump_call("continue_loop", "", DUMP_EMPTY))), IR_CONTINUE);
}

Test(releases, let_and_reduce_define_their_variables) {
    dump_begin(19);
    int x = dump_var("x", "int32"), y = dump_var("y", "int32"), k = dump_var("k", "int32");
    int t = dump_var("t", "int32"),
        n = dump_node(".SizeVar", "name=%s dtype=int32", dump_text("n"));
    int reducer = dump_node(
        ".CommReducer", "lhs=%d rhs=%d result=%d identity_element=%d", DUMP_ARRAY(x), DUMP_ARRAY(y),
        DUMP_ARRAY(dump_node(".Add", "dtype=int32 a=%d b=%d", x, y)), DUMP_ARRAY(dump_int(0)));
    int axis = dump_node(".IterVar", "dom=%d var=%d iter_type=2", range(0, 4), k);
    int let = dump_node(".Let", "dtype=int32 var=%d value=%d body=%d", t, n, t);
    IrRef function = dump_function(dump_evaluate(dump_node(
        ".Reduce", "dtype=int32 combiner=%d source=%d axis=%d condition=%d value_index=0 init=%d",
        reducer, DUMP_ARRAY(let), DUMP_ARRAY(axis), dump_true(), DUMP_EMPTY)));
    cr_assert_eq(only(function, IR_AXIS)->axis.kind, IR_AXIS_REDUCE);
    cr_assert_eq(function->function.params.count, 1);
    cr_assert(function->function.params.items[0]->var.is_size);
}

Test(releases, an_old_allocation_takes_its_scope_from_the_attribute_around_it) {
    dump_begin(6);
    int pointer = dump_var("tile", "handle"), input = dump_var("input", "handle");
    int index =
        dump_node("Ramp", "dtype=int32x4 base=%d stride=%d lanes=4", dump_int(0), dump_int(1));
    int all = dump_node("Broadcast", "dtype=uint1x4 value=%d lanes=4", dump_true());
    int load =
        dump_node("Load", "dtype=float32x4 buffer_var=%d index=%d predicate=%d", input, index, all);
    int write = dump_node("Store", "buffer_var=%d value=%d index=%d predicate=%d", pointer, load,
                          index, all);
    int body =
        dump_node("Block", "first=%d rest=%d", write, dump_node("Free", "buffer_var=%d", pointer));
    int allocate =
        dump_node("Allocate", "buffer_var=%d dtype=float32 extents=%d condition=%d body=%d",
                  pointer, DUMP_ARRAY(dump_int(4)), dump_true(), body);
    IrRef function =
        dump_function(dump_node("AttrStmt", "node=%d attr_key=storage_scope value=%d body=%d",
                                pointer, dump_string("shared"), allocate));
    IrRef buffer = only(function, IR_ALLOC)->alloc.buffer, stored = only(function, IR_STORE);
    cr_assert_eq(ir_scope(buffer), IR_SCOPE_SHARED);
    cr_assert_eq(stored->access.buffer->buffer.data, buffer->buffer.data);
    cr_assert_eq(stored->access.buffer->type.lanes, 1);
    cr_assert_null(stored->access.predicate);
    cr_assert_eq(only(function, IR_FREE)->operand, buffer->buffer.data);
    cr_assert_eq(function->function.params.count, 1);
    cr_assert_str_eq(ir_name(function->function.params.items[0]), "input");
}

Test(releases, a_realize_shifts_its_indices) {
    dump_begin(19);
    int buffer = dump_buffer("B", DUMP_ARRAY(dump_int(100)), dump_int(0));
    IrRef function = dump_function(
        dump_node(".BufferRealize", "buffer=%d bounds=%d condition=%d body=%d", buffer,
                  DUMP_ARRAY(range(10, 4)), dump_true(), store(buffer, dump_int(12), dump_int(0))));
    cr_assert(ir_is_int(only(function, IR_ALLOC)->alloc.buffer->buffer.shape.items[0], 4));
    cr_assert_str_eq(ir_brief(test_arena(), only(function, IR_STORE), 80), "B[12 - 10] = 0");
}

Test(releases, producers_are_buffers) {
    dump_begin(19);
    int op = dump_node("ComputeOp", "name=C");
    int tensor = dump_node("Tensor", "op=%d value_index=0 dtype=int32 shape=%d", op,
                           DUMP_ARRAY(dump_int(4)));
    int load = dump_node(".ProducerLoad", "dtype=int32 producer=%d indices=%d", tensor,
                         DUMP_ARRAY(dump_int(1)));
    int body = dump_node(".ProducerStore", "producer=%d value=%d indices=%d", tensor, load,
                         DUMP_ARRAY(dump_int(2)));
    IrRef function = dump_function(
        dump_node(".ProducerRealize", "producer=%d bounds=%d condition=%d storage_scope=%s body=%d",
                  tensor, DUMP_ARRAY(range(0, 4)), dump_true(), dump_text("local"), body));
    cr_assert_eq(ir_scope(only(function, IR_BUFFER)), IR_SCOPE_LOCAL);
    cr_assert_str_eq(ir_brief(test_arena(), only(function, IR_STORE), 80), "C[2] = C[1]");
}

Test(releases, a_tensors_type_may_be_a_node) {
    dump_begin(26);
    int type = dump_node("ir.PrimType", "dtype=int16");
    int one = dump_node("ir.IntImm", "ty=%d value=1", dump_node("ir.PrimType", "dtype=int32"));
    int op = dump_node("te.PlaceholderOp", "name=%s", dump_text("rois"));
    int tensor =
        dump_node("te.Tensor", "op=%d value_index=0 dtype=%d shape=%d", op, type, DUMP_ARRAY(one));
    int load =
        dump_node(".ProducerLoad", "ty=%d producer=%d indices=%d", type, tensor, DUMP_ARRAY(one));
    IrRef function = dump_function(dump_node(".Evaluate", "value=%d", load));
    cr_assert_eq(only(function, IR_BUFFER)->type.bits, 16);
}

Test(releases, a_plain_variable_launches_nothing) {
    dump_begin(19);
    IrRef function = dump_function(dump_node(".AttrStmt", "node=%d attr_key=%s value=%d body=%d",
                                             dump_var("tx", "int32"), dump_text("thread_extent"),
                                             dump_int(128), dump_evaluate(dump_int(1))));
    cr_assert_str_eq(only(function, IR_ATTR)->attr.key, "thread_extent");
}

Test(releases, buffer_bind_scope_is_a_match) {
    dump_begin(19);
    int whole = dump_buffer("A", DUMP_ARRAY(dump_int(8)), dump_int(0));
    int view = dump_buffer("V", DUMP_ARRAY(dump_int(2)), dump_var("offset", "int32"));
    int bounds = dump_call("tvm_tuple", "handle", DUMP_ARRAY(dump_int(4), dump_int(2)));
    int hint = dump_node(".Prefetch", "buffer=%d bounds=%d", view, DUMP_EMPTY);
    int body =
        dump_node(".SeqStmt", "seq=%d", DUMP_ARRAY(hint, store(view, dump_int(1), dump_int(0))));
    IrRef function = dump_function(dump_node(".AttrStmt", "node=%d attr_key=%s value=%d body=%d",
                                             DUMP_ARRAY(view, whole),
                                             dump_text("buffer_bind_scope"), bounds, body));
    IrRef match = only(function, IR_MATCH);
    cr_assert_str_eq(ir_brief(test_arena(), match->match.source, 80), "A[4:6]");
    cr_assert_eq(match->match.buffer->buffer.layout, IR_LAYOUT_STRIDED);
    cr_assert_eq(function->function.params.count, 1);
}

Test(releases, a_flat_buffer_with_an_offset_is_ambiguous_from_v9) {
    for (int release = 8; release <= 9; release++) {
        dump_begin(release);
        int buffer = dump_buffer("A", DUMP_ARRAY(dump_int(8)), dump_int(2));
        cr_assert_eq(
            only(dump_function(store(buffer, dump_int(0), dump_int(0))), IR_BUFFER)->buffer.layout,
            release == 9 ? IR_LAYOUT_OFFSET_AMBIGUOUS : IR_LAYOUT_STRIDED);
    }
}

static IrLayout tiled(int outer_stride, int inner_stride) {
    dump_begin(25);
    int axis = dump_value("tirx.Axis", "\"data\": \"m\"");
    int outer = dump_node(".Iter", "extent=%d stride=%d axis=%d", dump_int(2),
                          dump_int(outer_stride), axis);
    int inner = dump_node(".Iter", "extent=%d stride=%d axis=%d", dump_int(4),
                          dump_int(inner_stride), axis);
    int layout = dump_node(".TileLayout", "shard=%d replica=%d offset=0", DUMP_ARRAY(outer, inner),
                           DUMP_EMPTY);
    int buffer =
        dump_node(".Buffer",
                  "name=%s data=%d dtype=int32 shape=%d strides=0 elem_offset=0 data_alignment=0 "
                  "offset_factor=0 layout=%d",
                  dump_text("A"), dump_var("A", "handle"), DUMP_ARRAY(dump_int(8)), layout);
    return only(dump_function(store(buffer, dump_int(0), dump_int(0))), IR_BUFFER)->buffer.layout;
}

Test(releases, only_a_row_major_layout_is_modelled) {
    cr_assert_eq(tiled(4, 1), IR_LAYOUT_STRIDED);
    cr_assert_eq(tiled(1, 2), IR_LAYOUT_UNMODELLED);
}

Test(releases, a_constant_allocation_has_its_contents) {
    dump_begin(19);
    // int16 [-2, 300]
    int data =
        dump_value("runtime.NDArray",
                   "\"repr_str\": "
                   "\"P6G0lvBAXt0AAAAAAAAAAAEAAAAAAAAAAQAAAAAQAQACAAAAAAAAAAQAAAAAAAAA/v8sAQ==\"");
    IrRef function = dump_function(dump_node(
        ".AllocateConst", "buffer_var=%d data=%d dtype=int16 extents=%d body=%d",
        dump_var("K", "handle"), data, DUMP_ARRAY(dump_int(2)), dump_evaluate(dump_int(0))));
    IrList contents = only(function, IR_ALLOC)->alloc.contents;
    cr_assert(contents.count == 2 && ir_is_int(contents.items[0], -2) &&
              ir_is_int(contents.items[1], 300));
}

Test(releases, the_true_shape_of_a_flattened_parameter) {
    dump_begin(9);
    int handle = dump_var("a", "handle");
    int flat = dump_buffer("A", DUMP_ARRAY(dump_int(6)), dump_int(0));
    int whole = dump_buffer("A", DUMP_ARRAY(dump_int(2), dump_int(3)), dump_int(0));
    IrRef function = dump_function(
        dump_node(".PrimFunc", "params=%d body=%d buffer_map=%d preflattened_buffer_map=%d",
                  DUMP_ARRAY(handle), dump_evaluate(handle), DUMP_MAP(handle, flat),
                  DUMP_MAP(handle, whole)));
    IrRef param = function->function.params.items[0];
    cr_assert_eq(param->buffer.shape.count, 2);
    cr_assert_eq(function->function.body->operand, param->buffer.data);
}

Test(releases, a_definition_with_a_body_ends_with_it) {
    dump_begin(19);
    int x = dump_var("x", "int32"), use = dump_evaluate(x);
    int let = dump_node(".LetStmt", "var=%d value=%d body=%d", x, dump_int(1), use);
    IrList items =
        dump_function(dump_node(".SeqStmt", "seq=%d", DUMP_ARRAY(let, use)))->function.body->items;
    cr_assert(items.count == 2 && items.items[0]->kind == IR_SEQ);
}

Test(releases, a_definition_without_a_body_outlasts_its_sequence) {
    dump_begin(24);
    int x = dump_var("x", "int32"), use = dump_evaluate(x);
    int inner = dump_node(".SeqStmt", "seq=%d",
                          DUMP_ARRAY(dump_node(".Bind", "var=%d value=%d", x, dump_int(1)), use));
    IrList items = dump_function(dump_node(".SeqStmt", "seq=%d", DUMP_ARRAY(inner, use)))
                       ->function.body->items;
    cr_assert(items.count == 3 && items.items[0]->kind == IR_BIND);
}

Test(releases, a_long_chain_of_definitions_is_not_nesting) {
    enum { LENGTH = 5 * IR_MAX_DEPTH };
    dump_begin(19);
    int one = dump_int(1), body = dump_evaluate(one);
    for (int i = 0; i < LENGTH; i++)
        body = dump_node(".LetStmt", "var=%d value=%d body=%d", dump_var("x", "int32"), one, body);
    cr_assert_eq(dump_function(body)->function.body->items.count, LENGTH + 1);
}

Test(releases, thread_attributes_are_launches) {
    dump_begin(6);
    int axis =
        dump_node("IterVar", "dom=0 var=%d iter_type=1 thread_tag=vthread", dump_var("v", "int32"));
    IrRef loop =
        dump_function(dump_node("AttrStmt", "node=%d attr_key=virtual_thread value=%d body=%d",
                                axis, dump_int(2), dump_evaluate(dump_int(0))))
            ->function.body;
    cr_assert_eq(loop->loop.kind, IR_LOOP_LAUNCH);
    cr_assert_eq(ir_loop_thread(loop), IR_VIRTUAL_THREAD);
}

Test(releases, an_unknown_node_keeps_what_it_reaches) {
    dump_begin(25);
    int buffer = dump_buffer("A", DUMP_ARRAY(dump_int(8)), dump_int(0)),
        id = dump_var("id", "int32");
    int region = dump_node(".BufferRegion", "buffer=%d region=%d", buffer, DUMP_EMPTY);
    int unknown = dump_node(".TilePrimitiveCall", "args=%d", DUMP_ARRAY(region, id));
    int before = store(buffer, dump_int(0), dump_int(0)), after = store(buffer, id, dump_int(0));
    IrRef function =
        dump_function(dump_node(".SeqStmt", "seq=%d", DUMP_ARRAY(before, unknown, after)));
    IrRef statement = only(function, IR_UNKNOWN_STMT);
    cr_assert_str_eq(statement->unknown.reason, "the node tirx.TilePrimitiveCall");
    cr_assert_eq(statement->unknown.uses.count, 2);
    cr_assert_eq(statement->unknown.defines.count, 1);
    cr_assert_str_eq(ir_name(statement->unknown.defines.items[0]), "id");
    cr_assert_eq(function->function.body->items.count, 3);
}
