#include "tests/analyzer/lower/stages.h"

#include "analyzer/exec/arguments/arguments.h"
#include "analyzer/lower/lower.h"
#include "ir/prepare.h"
#include "ir/print.h"
#include "ir/walk.h"

#include <math.h>
#include <string.h>

static ExecRequest run(Arguments arguments, LowerStage stage) {
    arguments.module = stage.module;
    arguments.function = ir_find_function(stage.module, ir_name(arguments.function));
    ExecRequest request = arguments_request(test_arena(), &arguments, false);
    ExecResult result = exec_run(test_arena(), &request);
    const char *why = result.findings.count            ? result.findings.items[0].finding.message
                      : result.status == EXEC_FINISHED ? NULL
                                                       : result.reason;
    cr_assert_null(why, "after %s: %s\n%s", stage.pass, why,
                   why ? ir_listing(test_arena(), stage.module) : "");
    return request;
}

// The count if there is none.
static size_t first_difference(const Array *expected, const Array *actual) {
    double tolerance = expected->type.bits < 32 ? 1e-2 : 1e-4;
    for (size_t i = 0; i < expected->count; i++) {
        IrScalar a = array_get(actual, i), b = array_get(expected, i);
        if (a.u != b.u &&
            !(ir_type_is_float(expected->type) && fabs(a.f - b.f) <= tolerance * (1 + fabs(b.f))))
            return i;
    }
    return expected->count;
}

static void compare(const Arguments *arguments, const ExecRequest *before, LowerStage stage) {
    ExecRequest after = run(*arguments, stage);
    for (size_t i = 0; i < arguments->function->function.params.count; i++) {
        if (!arguments->parameters[i].has_storage)
            continue;
        Array expected = arguments_result(test_arena(), arguments, before, i);
        Array actual = arguments_result(test_arena(), arguments, &after, i);
        size_t at = first_difference(&expected, &actual);
        if (at < expected.count)
            cr_assert_fail("%s changed element %zu of parameter %zu from %s to %s\n%s", stage.pass,
                           at, i, scalar_text(test_arena(), actual.type, array_get(&expected, at)),
                           scalar_text(test_arena(), actual.type, array_get(&actual, at)),
                           ir_listing(test_arena(), stage.module));
    }
}

static IrWalk stop_at_leftover(IrRef node, void *context) {
    (void)context;
    bool accesses = node->kind == IR_LOAD || node->kind == IR_STORE;
    bool left = node->kind == IR_BLOCK || node->kind == IR_MATCH || node->kind == IR_REDUCE ||
                (accesses && node->access.indices.count != 1) ||
                (node->kind == IR_FOR && node->loop.kind >= IR_LOOP_VECTORIZED &&
                 node->loop.kind <= IR_LOOP_THREAD);
    return left ? IR_WALK_STOP : IR_WALK_INTO;
}

IrRef checked_stage(IrRef module, const char *pass) {
    Arena *arena = test_arena();
    LowerResult result = lower_module(arena, module, NULL);
    cr_assert_null(result.error, "%s", result.error);
    IrRef prepared = ir_prepare(arena, module), wanted = NULL, last = NULL;
    IrRef entry = ir_entry_points(arena, prepared).items[0];
    Arguments arguments = arguments_choose(arena, &(ArgumentsRequest){prepared, entry, .seed = 1});
    cr_assert_null(arguments.error, "%s", arguments.error);
    ExecRequest before = run(arguments, (LowerStage){"reading", prepared});
    VEC_EACH (stage, result.stages) {
        compare(&arguments, &before, *stage);
        last = stage->module;
        if (!pass || strcmp(pass, stage->pass) == 0)
            wanted = last;
    }
    cr_assert(ir_walk(arena, last, stop_at_leftover, NULL), "%s", ir_listing(arena, last));
    cr_assert_not_null(wanted);
    return wanted;
}

const char *lowered(const char *script, const char *pass) {
    return ir_listing(test_arena(), checked_stage(test_module(script), pass));
}

const char *refusal(const char *script) {
    const char *error = lower_module(test_arena(), test_module(script), NULL).error;
    cr_assert_not_null(error);
    return error;
}

size_t occurrences(const char *text, const char *part) {
    size_t count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}
