// Checked execution of random kernels finds the faults that the brute force finds, and no others,
// and computes the same numbers.
#include "analyzer/exec/exec.h"
#include "tests/analyzer/property/judge.h"
#include "tests/analyzer/property/oracle.h"

#include <criterion/criterion.h>

enum { SIZE = 3, STEP_LIMIT = 20000 };

static ExecArgument argument_for(Arena *arena, const Kernel *kernel, int number, int inputs) {
    const Buffer *buffer = &kernel->buffers[number];
    size_t bytes = (size_t)type_bytes(buffer->type);
    for (int i = 0; i < buffer->rank; i++)
        bytes *= (size_t)(buffer->shape[i].per_n * SIZE + buffer->shape[i].fixed);
    uint8_t *data = ARENA_ARRAY(arena, uint8_t, bytes);
    for (size_t at = 0; at < bytes; at++)
        data[at] = oracle_input(inputs, number, (int64_t)at);
    return (ExecArgument){.data = data, .bytes = bytes};
}

static ExecRequest request_for(Arena *arena, const Kernel *kernel, IrRef module, int inputs) {
    ExecRequest request = {module,
                           module->module.functions.items[0],
                           ARENA_ARRAY(arena, ExecArgument, PARAMETERS + 2),
                           .barriers = barriers_of(kernel),
                           .step_limit = STEP_LIMIT,
                           .keep_going = true};
    for (int i = 0; i < PARAMETERS; i++)
        request.arguments[i] = argument_for(arena, kernel, i, inputs);
    request.arguments[PARAMETERS].value.i = oracle_argument(inputs);
    request.arguments[PARAMETERS + 1] = (ExecArgument){
        .data = arena_array(arena, SIZE, sizeof(int32_t)), .bytes = SIZE * sizeof(int32_t)};
    IrList sizes = ir_size_vars(arena, request.function);
    IR_EACH (size, sizes)
        VEC_PUSH(arena, request.sizes, (ExecSize){size, SIZE});
    return request;
}

static uint64_t outputs_of(const ExecRequest *request, int inputs) {
    uint64_t outputs = 0;
    for (int i = 0; i < PARAMETERS; i++) {
        for (int64_t at = 0; at < (int64_t)request->arguments[i].bytes; at++)
            outputs +=
                oracle_change(i, at, oracle_input(inputs, i, at), request->arguments[i].data[at]);
    }
    return outputs;
}

static bool has_fault(const Run *run, Rule rule, Gravity least) {
    VEC_EACH (fault, run->faults) {
        if (fault->rule == rule && fault->gravity >= least)
            return true;
    }
    return false;
}

static void judge_run(Arena *arena, const Kernel *kernel, IrRef module, int inputs,
                      Judgement *judgement) {
    Run run = oracle_run(arena, kernel, SIZE, inputs);
    ExecRequest request = request_for(arena, kernel, module, inputs);
    ExecResult result = exec_run(arena, &request);
    judgement->undecided |= result.status > EXEC_FAULT;
    judgement->reported |= result.findings.count > 0;
    RuleSet found = 0;
    VEC_EACH (entry, result.findings) {
        Rule rule = entry->finding.rule;
        found |= (RuleSet)1 << rule;
        if (rule_severity(rule) == SEVERITY_ERROR && !rule_in(rule, run.excused) &&
            !has_fault(&run, rule, ARGUABLE))
            complain(judgement, "false error", rule_name(rule), entry->finding.message);
    }
    // After one fault, the two may go different ways: any finding will do.
    const char *where = arena_format(arena, "n = %d, inputs %d", SIZE, inputs);
    VEC_EACH (fault, run.faults) {
        judgement->faulty |= fault->gravity == CERTAIN;
        // The brute force knows nothing of the barriers that TVM inserts.
        bool admitted =
            result.races_inconclusive &&
            (fault->rule == RULE_VECTOR_DEPENDENCE ||
             (fault->rule == RULE_THREAD_RACE && request.barriers == BARRIERS_IMPLICIT));
        if (fault->gravity == CERTAIN && !found && !admitted && result.status <= EXEC_FAULT)
            complain(judgement, "missed", rule_name(fault->rule), where);
    }
    if (result.status == EXEC_FINISHED && !run.excused && !run.garbled && !run.faults.count &&
        outputs_of(&request, inputs) != run.outputs)
        complain(judgement, "wrong", "outputs", where);
}

static void judge_executor(Arena *arena, const Kernel *kernel, IrRef module, Judgement *judgement) {
    for (int inputs = 0; inputs < 2; inputs++)
        judge_run(arena, kernel, module, inputs, judgement);
}

Test(runs, of_serial_loops) {
    judge_many(judge_executor, WITH_TYPES | WITH_INPUTS, 300, 90);
    judge_many(judge_executor, WITH_SCRATCH | WITH_VIEWS, 300, 90);
    judge_many(judge_executor, WITH_CONTROL, 200, 90);
}

Test(runs, of_parallel_loops) {
    judge_many(judge_executor, WITH_PARALLEL, 200, 90);
    judge_many(judge_executor, WITH_PARALLEL | WITH_SCRATCH | WITH_VIEWS, 200, 90);
}

Test(runs, of_vectorized_loops) {
    judge_many(judge_executor, WITH_VECTORIZED, 400, 90);
}

Test(runs, of_threads) {
    judge_many(judge_executor, WITH_THREADS, 300, 90);
    judge_many(judge_executor, WITH_THREADS | IN_LOCK_STEP, 200, 90);
}
