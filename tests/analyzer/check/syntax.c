// The rules that need no prover: each on a faulty kernel and on its correct neighbours.
#include "analyzer/check/syntax.h"
#include "analyzer/check/check.h"
#include "ir/make.h"
#include "tests/support/support.h"

#define ARENA test_arena()
#define LIST(...) IR_LIST(ARENA, __VA_ARGS__)
#define NODE(...) IR_MAKE(ARENA, __VA_ARGS__)
#define SEQ(...) NODE(.kind = IR_SEQ, .items = LIST(__VA_ARGS__))

static IrRef number(int64_t value) {
    return ir_int(ARENA, IR_INT32, value);
}

static IrRef real(double value) {
    return ir_float(ARENA, IR_FLOAT32, value);
}

static IrRef variable(const char *name) {
    return ir_var(ARENA, name, IR_INT32);
}

static IrRef use(IrRef value) {
    return ir_evaluate(ARENA, value);
}

static IrRef loop(IrLoopKind kind, IrRef var, IrRef extent, IrRef body) {
    return ir_for(ARENA, kind, var, number(0), extent, body);
}

static IrRef thread(const char *tag, IrRef var, int extent, IrRef body) {
    IrNode fields = *loop(IR_LOOP_THREAD, var, number(extent), body);
    fields.loop.thread = tag;
    return ir_make(ARENA, &fields);
}

static IrRef vector_a(void) {
    return ir_buffer(ARENA, "A", IR_FLOAT32, LIST(number(8)), NULL);
}

// `property` is all that the target says. `param` may be NULL.
static Verdicts judge_for(IrRef property, IrRef param, IrRef body) {
    IrRef target = NODE(.kind = IR_TUPLE, .items = LIST(property));
    IrRef function =
        NODE(.kind = IR_FUNCTION, .function = {"main", param ? LIST(param) : (IrList){0},
                                               LIST(ir_pair(ARENA, "target", target)), body});
    Verdicts verdicts = {ARENA, function};
    check_syntax(&verdicts, NODE(.kind = IR_MODULE, .module = {LIST(function)}), (NamedValues){0});
    return verdicts;
}

static Verdicts judge(IrRef param, IrRef body) {
    return judge_for(ir_pair(ARENA, "max_num_threads", number(1024)), param, body);
}

static void expect_fault(Verdicts verdicts, Rule rule, const char *message) {
    cr_assert_eq(verdicts.findings.count, 1, "%zu findings for: %s", verdicts.findings.count,
                 message);
    cr_assert_str_eq(rule_name(verdicts.findings.items[0].rule), rule_name(rule));
    assert_contains(verdicts.findings.items[0].message, message);
}

static void expect_proved(Verdicts verdicts, Rule rule) {
    cr_assert_eq(verdicts.findings.count, 0, "%s",
                 verdicts.findings.count ? verdicts.findings.items[0].message : "");
    cr_assert_eq(verdicts.unknowns.count, 0);
    cr_assert_gt(verdicts.counts[rule][VERDICT_PROVED], 0);
}

static void expect_unknown(Verdicts verdicts, Rule rule) {
    cr_assert_eq(verdicts.findings.count, 0);
    cr_assert_eq(verdicts.counts[rule][VERDICT_UNKNOWN], 1);
}

Test(types, a_faulty_operand_is_one_finding) {
    IrRef a = vector_a(), sum = ir_binary(ARENA, IR_OP_ADD, number(1), real(2));
    expect_fault(judge(a, ir_store(ARENA, a, LIST(number(0)), sum)), RULE_TYPE_MISMATCH,
                 "mixes int32 and float32");
    expect_proved(judge(a, ir_store(ARENA, a, LIST(number(0)), real(2))), RULE_TYPE_MISMATCH);
}

Test(types, lanes_and_ranks) {
    IrRef a = vector_a();
    IrList lanes = LIST(ir_ramp(ARENA, number(0), number(1), 4));
    expect_fault(judge(a, ir_store(ARENA, a, lanes, ir_broadcast(ARENA, real(0), 2))),
                 RULE_LANE_MISMATCH, "float32x2, where float32x4 is needed");
    expect_proved(judge(a, ir_store(ARENA, a, lanes, ir_broadcast(ARENA, real(0), 4))),
                  RULE_LANE_MISMATCH);
    expect_fault(judge(a, use(ir_load(ARENA, a, LIST(number(0), number(0))))), RULE_RANK_MISMATCH,
                 "has 2 indices, but A has 1 dimension");
}

Test(types, immediates) {
    IrType int8 = IR_TYPE(IR_INT, 8), half = IR_TYPE(IR_FLOAT, 16);
    expect_fault(judge(NULL, use(ir_int(ARENA, int8, 128))), RULE_BAD_IMMEDIATE, "range of int8");
    expect_proved(judge(NULL, use(ir_int(ARENA, int8, -128))), RULE_BAD_IMMEDIATE);
    IrRef widest = ir_int(ARENA, IR_TYPE(IR_UINT, 63), INT64_MAX);
    expect_proved(judge(NULL, use(widest)), RULE_BAD_IMMEDIATE);
    expect_fault(judge(NULL, use(ir_float(ARENA, half, 1e5))), RULE_BAD_IMMEDIATE, "of float16");
    expect_proved(judge(NULL, use(ir_float(ARENA, half, 65504))), RULE_BAD_IMMEDIATE);
}

Test(types, calls) {
    expect_fault(judge(NULL, use(ir_call(ARENA, IR_OP_POW, IR_FLOAT32, LIST(real(1))))),
                 RULE_BAD_CALL, "has 1 argument, but pow takes 2");
    expect_proved(judge(NULL, use(ir_call(ARENA, IR_OP_POW, IR_FLOAT32, LIST(real(1), number(2))))),
                  RULE_BAD_CALL);
    expect_fault(judge(NULL, use(ir_call(ARENA, IR_OP_POPCOUNT, IR_INT32, LIST(real(1))))),
                 RULE_BAD_CALL, "where an integer is needed");
    expect_unknown(
        judge(NULL, use(IR_MAKE(ARENA, .kind = IR_CALL, .type = IR_INT32,
                                .call = {IR_OP_UNMODELLED, "ptx_cp_async", LIST(number(1))}))),
        RULE_BAD_CALL);
}

Test(types, only_llvm_lacks_the_address_of_a_scalar) {
    IrRef n = variable("n");
    IrRef body = use(ir_call(ARENA, IR_OP_ADDRESS_OF, IR_HANDLE_TYPE, LIST(n)));
    expect_proved(judge(n, body), RULE_BAD_CALL);
    expect_fault(judge_for(ir_pair(ARENA, "kind", ir_string(ARENA, "llvm")), n, body),
                 RULE_BAD_CALL, "an element of a buffer");
    expect_fault(judge(n, use(ir_call(ARENA, IR_OP_ADDRESS_OF, IR_HANDLE_TYPE, LIST(number(1))))),
                 RULE_BAD_CALL, "an element of a buffer");
}

Test(types, tvm_may_replace_the_strides_of_an_allocation) {
    IrNode fields = *ir_buffer(ARENA, "A", IR_FLOAT32, LIST(number(8), number(8)), NULL);
    fields.buffer.strides = LIST(number(1));
    IrRef a = ir_make(ARENA, &fields),
          store = ir_store(ARENA, a, LIST(number(0), number(0)), real(0));
    expect_fault(judge(a, store), RULE_RANK_MISMATCH, "has 1 stride, but A has 2 dimensions");
    expect_unknown(judge(NULL, SEQ(ir_alloc(ARENA, a), store)), RULE_RANK_MISMATCH);
}

Test(types, a_call_with_no_row_is_unknown) {
    IrRef call = NODE(.kind = IR_CALL, .type = IR_INT32, .call = {IR_OP_UNMODELLED, "novel"});
    expect_unknown(judge(NULL, use(call)), RULE_BAD_CALL);
}

Test(scopes, a_shared_statement_is_judged_in_each_place) {
    IrRef i = variable("i"), body = use(i), inside = loop(IR_LOOP_SERIAL, i, number(4), body);
    expect_proved(judge(NULL, SEQ(inside, inside)), RULE_UNDEFINED_VAR);
    expect_fault(judge(NULL, SEQ(inside, body, body)), RULE_UNDEFINED_VAR, "uses i");
    expect_fault(judge(NULL, SEQ(inside, loop(IR_LOOP_SERIAL, i, number(2), inside))),
                 RULE_REDEFINED_VAR, "defines i");
}

Test(scopes, a_thread_may_be_bound_again) {
    IrRef t = variable("t");
    expect_proved(judge(NULL, thread("threadIdx.x", t, 4, thread("threadIdx.x", t, 4, use(t)))),
                  RULE_REDEFINED_VAR);
}

Test(scopes, an_unmodelled_statement_may_define_what_it_mentions) {
    IrRef x = variable("x"), unknown = NODE(.kind = IR_UNKNOWN_STMT, .unknown = {"it", LIST(x)});
    Verdicts verdicts = judge(NULL, SEQ(unknown, use(x)));
    cr_assert_eq(verdicts.findings.count, 0);
    assert_contains(verdicts.unknowns.items[0].reason, "may define the variable");
}

Test(syntax, an_unmodelled_node_is_unknown_to_each_rule_that_it_could_break) {
    IrRef expression = use(NODE(.kind = IR_UNKNOWN_EXPR, .type = IR_INT32, .unknown = {"it"}));
    Verdicts verdicts = judge(NULL, expression);
    expect_unknown(verdicts, RULE_BAD_IMMEDIATE);
    expect_unknown(verdicts, RULE_UNDEFINED_VAR);
    cr_assert_eq(verdicts.counts[RULE_NESTED_PARALLEL][VERDICT_UNKNOWN], 0);
    verdicts = judge(NULL, SEQ(expression, NODE(.kind = IR_UNKNOWN_STMT, .unknown = {"it"})));
    expect_unknown(verdicts, RULE_TYPE_MISMATCH);
    expect_unknown(verdicts, RULE_NESTED_PARALLEL);
}

Test(types, an_operand_of_no_known_type_proves_no_lanes) {
    IrRef a = vector_a(), index = NODE(.kind = IR_UNKNOWN_EXPR, .unknown = {"it"});
    IrRef store = ir_store(ARENA, a, LIST(index), real(0));
    Verdicts verdicts = judge(a, store);
    cr_assert_eq(verdicts.findings.count, 0);
    RuleSet open = 0;
    VEC_EACH (unknown, verdicts.unknowns)
        open |= (RuleSet)(unknown->site.node == store) << unknown->rule;
    cr_assert_eq(open, (RuleSet)1 << RULE_TYPE_MISMATCH | (RuleSet)1 << RULE_LANE_MISMATCH);
}

Test(types, a_fault_of_one_rule_hides_none_of_another) {
    IrRef a = vector_a(), sum = ir_binary(ARENA, IR_OP_ADD, number(1), real(2));
    Verdicts verdicts = judge(a, ir_store(ARENA, a, LIST(number(0), number(0)), sum));
    cr_assert_eq(verdicts.counts[RULE_RANK_MISMATCH][VERDICT_REFUTED], 1);
    cr_assert_eq(verdicts.counts[RULE_TYPE_MISMATCH][VERDICT_REFUTED], 1);
    cr_assert_eq(verdicts.counts[RULE_TYPE_MISMATCH][VERDICT_UNKNOWN], 1); // the stored value
}

Test(loop_kinds, a_shared_loop_is_judged_under_each_binding) {
    IrRef n = variable("n"), count = variable("count");
    IrRef shared = loop(IR_LOOP_UNROLLED, variable("i"), count, use(number(0)));
    expect_fault(judge(n, SEQ(SEQ(ir_bind(ARENA, count, number(4)), shared),
                              SEQ(ir_bind(ARENA, count, n), shared))),
                 RULE_NON_CONSTANT_EXTENT, "the extent count");
}

Test(loop_kinds, too_many_bindings_of_a_shared_loop_are_unknown) {
    IrRef count = variable("count");
    IrRef body = loop(IR_LOOP_UNROLLED, variable("i"), count, use(number(0)));
    for (int level = 0; level < 60; level++)
        body = SEQ(SEQ(ir_bind(ARENA, count, number(2)), body),
                   SEQ(ir_bind(ARENA, count, number(4)), body));
    cr_assert_eq(judge(NULL, body).counts[RULE_NON_CONSTANT_EXTENT][VERDICT_UNKNOWN], 1);
}

static Verdicts prove(IrRef param, IrRef body) {
    IrRef function = NODE(.kind = IR_FUNCTION, .function = {"main", LIST(param), .body = body});
    IrRef module = NODE(.kind = IR_MODULE, .module = {LIST(function)});
    CheckOptions options = {0};
    for (Rule rule = 0; rule < RULE_COUNT; rule++)
        options.ignored[rule] = rule != RULE_USE_AFTER_FREE;
    return check_module(ARENA, module, &options).functions.items[0];
}

Test(use_after_free, freed_storage) {
    IrRef a = vector_a(), n = variable("n"), alloc = ir_alloc(ARENA, a);
    IrRef store = ir_store(ARENA, a, LIST(number(0)), real(0));
    IrRef release = NODE(.kind = IR_FREE, .operand = a->buffer.data);
    expect_proved(prove(n, SEQ(alloc, store, release)), RULE_USE_AFTER_FREE);
    expect_fault(prove(n, SEQ(alloc, store, release, store)), RULE_USE_AFTER_FREE, "freed");
    IrRef twice = loop(IR_LOOP_SERIAL, variable("i"), number(2), SEQ(store, release));
    cr_assert_eq(prove(n, SEQ(alloc, twice)).findings.count, 2); // the store and the second Free
}

Test(loop_kinds, constant_extents) {
    IrRef n = variable("n"), k = variable("k"), body = use(number(0));
    IrRef over_n = loop(IR_LOOP_UNROLLED, variable("i"), n, body);
    expect_fault(judge(n, over_n), RULE_NON_CONSTANT_EXTENT, "the extent n");
    expect_proved(judge(NULL, SEQ(ir_bind(ARENA, n, number(4)), over_n)), RULE_NON_CONSTANT_EXTENT);
    expect_proved(judge(NULL, loop(IR_LOOP_UNROLLED, n, number(4), over_n)),
                  RULE_NON_CONSTANT_EXTENT);
    expect_unknown(judge(n, ir_if(ARENA, ir_binary(ARENA, IR_OP_EQ, n, number(2)), over_n, NULL)),
                   RULE_NON_CONSTANT_EXTENT);
    IrRef repeat = NODE(.kind = IR_WHILE, .repeat = {n, body});
    expect_fault(judge(n, loop(IR_LOOP_VECTORIZED, k, number(4), repeat)), RULE_NON_CONSTANT_EXTENT,
                 "while");
}

Test(loop_kinds, nested_parallel) {
    IrRef i = variable("i"),
          inner = loop(IR_LOOP_PARALLEL, variable("j"), number(4), use(number(0)));
    expect_fault(judge(NULL, SEQ(inner, loop(IR_LOOP_PARALLEL, i, number(4), inner))),
                 RULE_NESTED_PARALLEL, "over j lies inside the parallel loop over i");
    expect_proved(judge(NULL, loop(IR_LOOP_PARALLEL, i, number(1), inner)), RULE_NESTED_PARALLEL);
}

Test(loop_kinds, thread_bindings) {
    IrRef b = variable("b"), t = variable("t"), body = use(t);
    IrRef both = SEQ(thread("threadIdx.x", t, 32, body), thread("threadIdx.x", t, 16, body));
    expect_proved(judge(NULL, both), RULE_BAD_THREAD_BINDING);
    expect_fault(judge(NULL, thread("blockIdx.x", b, 4, both)), RULE_BAD_THREAD_BINDING,
                 "extent 16 here, and 32 earlier");
    expect_fault(judge(NULL, thread(NULL, t, 4, body)), RULE_BAD_THREAD_BINDING, "names no thread");
    expect_fault(judge(NULL, thread("threadIdx.y", b, 64, thread("threadIdx.x", t, 32, body))),
                 RULE_BAD_THREAD_BINDING, "2048 threads");
}

Test(syntax, a_dag_of_sixty_levels_is_not_walked_as_a_tree) {
    IrRef n = variable("n"), sum = n;
    for (int level = 0; level < 60; level++)
        sum = ir_binary(ARENA, IR_OP_MAX, sum, sum);
    IrRef body = loop(IR_LOOP_UNROLLED, variable("u"), sum, use(sum));
    for (int level = 0; level < 60; level++)
        body = SEQ(loop(IR_LOOP_SERIAL, variable("i"), n, body),
                   loop(IR_LOOP_SERIAL, variable("j"), n, body));
    expect_fault(judge(n, body), RULE_NON_CONSTANT_EXTENT, "not a constant");
}
