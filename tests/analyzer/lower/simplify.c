// The simplifier and the linear forms under it keep every value, wrapped ones too.
#include "analyzer/lower/pass.h"
#include "ir/print.h"
#include "ir/scalar.h"
#include "tests/analyzer/lower/stages.h"

enum { VARS = 3 };

typedef struct {
    uint64_t seed;
    IrType type;
    IrRef vars[VARS];
    int64_t mins[VARS], extents[VARS], values[VARS];
    bool undefined;
} Trial;

static int64_t below(Trial *trial, int64_t count) {
    trial->seed = trial->seed * 6364136223846793005U + 1442695040888963407U;
    return (int64_t)(trial->seed >> 33) % count;
}

static IrRef random_constant(Trial *trial) {
    static const int64_t usual[] = {0, 1, 2, 3, 4, 4, 8, 16, -1, -4};
    uint64_t large = (UINT64_C(1) << (trial->type.bits - 2)) + (uint64_t)below(trial, 3);
    uint64_t bits = below(trial, 12) ? (uint64_t)usual[below(trial, COUNT_OF(usual))] : large;
    bits &= UINT64_MAX >> (64 - trial->type.bits);
    return ir_int(test_arena(), trial->type, ir_scalar_decode(trial->type, bits).i);
}

static IrRef random_expr(Trial *trial, int depth) {
    Arena *arena = test_arena();
    if (!depth)
        return below(trial, 4) ? trial->vars[below(trial, VARS)] : random_constant(trial);
    IrRef a = random_expr(trial, depth - 1), b = random_expr(trial, (int)below(trial, depth));
    IrRef constant = random_constant(trial);
    switch (below(trial, 8)) {
    case 0:
        return ir_cast(arena, trial->type,
                       ir_cast(arena, below(trial, 2) ? IR_INT64 : IR_TYPE(IR_INT, 8), a));
    case 1:
        return ir_select(arena, ir_binary(arena, (IrOp)(IR_OP_EQ + below(trial, 6)), a, b),
                         constant, b);
    case 2:
    case 3: return ir_binary(arena, IR_OP_ADD, ir_binary(arena, IR_OP_MUL, a, constant), b);
    case 4:
        b = ir_binary(arena, IR_OP_MUL, ir_binary(arena, IR_OP_FLOORDIV, a, constant), constant);
        return ir_binary(arena, IR_OP_ADD, b, ir_binary(arena, IR_OP_FLOORMOD, a, constant));
    case 5: return ir_binary(arena, (IrOp)(IR_OP_DIV + below(trial, 4)), a, constant);
    default: return ir_binary(arena, (IrOp)(IR_OP_ADD + below(trial, 9)), a, b);
    }
}

static IrScalar evaluate(Trial *trial, IrRef node) {
    IrScalar result = {.i = node->int_value};
    for (size_t i = 0; i < VARS; i++) {
        if (node == trial->vars[i])
            return (IrScalar){.i = trial->values[i]};
    }
    if (node->kind == IR_SELECT)
        return evaluate(trial, evaluate(trial, node->branch.condition).i ? node->branch.then
                                                                         : node->branch.otherwise);
    if (node->kind == IR_CAST)
        ir_scalar_cast(node->operand->type, node->type, evaluate(trial, node->operand), &result);
    if (node->kind == IR_BINARY) {
        IrScalar operands[] = {evaluate(trial, node->binary.a), evaluate(trial, node->binary.b)};
        trial->undefined |= ir_scalar_apply(node->binary.op, node->binary.a->type, operands,
                                            &result) > IR_EVAL_WRAPPED;
    }
    return result;
}

// The expression as the simplifier leaves it inside loops over the variables.
static IrRef simplified(Trial *trial, IrRef expr) {
    Arena *arena = test_arena();
    IrRef out = ir_buffer(arena, "out", trial->type, (IrList){0}, NULL);
    IrRef body = ir_store(arena, out, (IrList){0}, expr);
    for (size_t i = 0; i < VARS; i++)
        body = ir_for(arena, IR_LOOP_SERIAL, trial->vars[i],
                      ir_int(arena, trial->type, trial->mins[i]),
                      ir_int(arena, trial->type, trial->extents[i]), body);
    IrRef function = IR_MAKE(arena, .kind = IR_FUNCTION, .function = {"main", .body = body});
    body = lower_simplify(&(Lowering){arena, arena, .function = function}, body);
    return ir_collect(arena, body, IR_STORE).items[0]->access.value;
}

static void start(Trial *trial, IrType type) {
    trial->type = type;
    for (size_t i = 0; i < VARS; i++) {
        trial->vars[i] = ir_var(test_arena(), (const char *[]){"x", "y", "z"}[i], type);
        trial->mins[i] = type.code == IR_INT && !below(trial, 3) ? below(trial, 20) - 10 : 0;
        trial->extents[i] = 1 + below(trial, below(trial, 4) ? 5 : 100);
    }
}

Test(simplify, random_expressions_keep_their_values) {
    const IrType types[] = {IR_TYPE(IR_INT, 8), IR_INT32, IR_INT64, IR_TYPE(IR_UINT, 32)};
    Trial trial = {.seed = 1};
    size_t shortened = 0, rounds = 4000;
    for (size_t round = 0; round < rounds; round++) {
        start(&trial, types[round % COUNT_OF(types)]);
        IrRef before = random_expr(&trial, 1 + (int)below(&trial, 4));
        IrRef after = simplified(&trial, before);
        shortened += after->depth < before->depth;
        for (int sample = 0; sample < 16; sample++) {
            for (size_t i = 0; i < VARS; i++)
                trial.values[i] = trial.mins[i] + below(&trial, trial.extents[i]);
            trial.undefined = false;
            int64_t expected = evaluate(&trial, before).i;
            if (!trial.undefined && (evaluate(&trial, after).i != expected || trial.undefined ||
                                     !ir_type_equal(after->type, before->type)))
                cr_assert_fail("%s became %s", ir_brief(test_arena(), before, 999),
                               ir_brief(test_arena(), after, 999));
        }
    }
    cr_assert_gt(shortened, rounds / 3);
}

Test(simplify, ranges_settle_divisions_and_tests) {
    const char *text = lowered(KERNEL "def main(B: T.Buffer((32,), 'int32')):\n"
                                      "  for i, j in T.grid(8, 4):\n"
                                      "    if i * 4 + j < 32:\n"
                                      "      B[(i * 4 + j) % 16] = (i * 4 + j) // 4\n",
                               NULL);
    assert_contains(text, "B[T.truncmod(i, 4) * 4 + j] = i\n");
    assert_lacks(text, "if ");
}

Test(simplify, what_may_wrap_or_round_stays) {
    const char *text = lowered(KERNEL "def main(A: T.Buffer((1,), 'int8'), F: T.Buffer((1,))):\n"
                                      "  A[0] = A[0] * T.int8(4) // T.int8(4)\n"
                                      "  F[0] = F[0] - F[0]\n",
                               NULL);
    assert_contains(text, "//");
    assert_contains(text, "F[0] - F[0]");
}
