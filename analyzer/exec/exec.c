// A run from start to end: compile, execute, replay if a finding needs it, and try other schedules
// if their order matters.
#include "analyzer/exec/machine/machine.h"
#include "analyzer/exec/sweep/plan.h"

#include <string.h>

enum { STEPS_PAST_A_DOUBT = 1000000 };

static void run_machine(Machine *m, const ExecArgument *arguments) {
    const Program *program = m->program;
    if (!setjmp(m->halt)) {
        open_parameters(m, arguments);
        interpret(m,
                  arena_copy(m->scratch, program->registers,
                             program->register_count * sizeof *program->registers),
                  program->code);
        halt(m, EXEC_FINISHED, NULL);
    }
    m->launch = NULL;
    m->result.steps = steps_taken(m);
    release_storages(m, 0);
}

static ExecArgument *copy_arguments(Arena *arena, const ExecRequest *request,
                                    const ExecArgument *arguments) {
    size_t count = request->function->function.params.count;
    ExecArgument *copies = arena_copy(arena, arguments, count * sizeof *copies);
    for (size_t i = 0; i < count; i++) {
        if (copies[i].data)
            copies[i].data = arena_copy(arena, copies[i].data, copies[i].bytes);
    }
    return copies;
}

static void replay(Machine *first, const ExecArgument *arguments) {
    Machine *m = new_machine(first->scratch, first->scratch, first->request, first->program);
    m->replaying = true;
    m->wanted = first->pending;
    m->witness_arena = first->arena;
    m->next_wanted = first_wanted(&m->wanted, 0);
    run_machine(m, arguments);
    complete_findings(first);
}

// `untouched` is NULL if no finding can need it, and is never changed.
static Machine *run_once(Arena *arena, Arena *scratch, const ExecRequest *request,
                         const Program *program, const ExecArgument *untouched) {
    Machine *m = new_machine(arena, scratch, request, program);
    run_machine(m, request->arguments);
    if (untouched && m->pending.count)
        replay(m, copy_arguments(scratch, request, untouched));
    m->result.schedule = request->schedule;
    return m;
}

static ExecRequest quietly(const ExecRequest *asked) {
    ExecRequest request = *asked;
    request.on_access = NULL;
    request.on_progress = NULL;
    request.on_fault = NULL;
    request.on_event = NULL;
    request.keep_going = false;
    return request;
}

// A wait that may be passed too early or too late is a fault once some legal schedule shows it.
static void try_other_schedules(Machine *first, const ExecArgument *untouched) {
    static const ExecSchedule schedules[] = {
        {EXEC_FIRST_WARP, EXEC_EARLY},
        {EXEC_LAST_WARP, EXEC_EARLY},
        {EXEC_FIRST_WARP, EXEC_EARLY, EXEC_STARVE},
        {EXEC_LAST_WARP, EXEC_EARLY, EXEC_STARVE},
        {EXEC_FIRST_WARP, EXEC_LATE, EXEC_RUSH},
        {EXEC_LAST_WARP, EXEC_LATE_NEWEST_FIRST, EXEC_RUSH},
        {EXEC_LAST_WARP, EXEC_EARLY, EXEC_RUSH},
        {EXEC_LAST_WARP, EXEC_LATE},
        {EXEC_FIRST_WARP, EXEC_LATE_NEWEST_FIRST},
        {EXEC_FIRST_WARP, EXEC_LATE, EXEC_STARVE},
    };
    ExecRequest request = quietly(first->request);
    uint64_t enough = 2 * first->doubt_step + STEPS_PAST_A_DOUBT;
    if (!request.step_limit || request.step_limit > enough)
        request.step_limit = enough;
    for (size_t i = 0; i < COUNT_OF(schedules) && first->result.status != EXEC_FAULT; i++) {
        Arena *arena = arena_new(first->arena), *scratch = arena_new(first->scratch);
        request.schedule = schedules[i];
        request.schedule.thread = first->doubt_thread;
        request.arguments = copy_arguments(scratch, &request, untouched);
        ExecResult other = run_once(arena, scratch, &request, first->program, untouched)->result;
        arena_free(scratch);
        if (other.status != EXEC_FAULT) {
            arena_free(arena);
            continue;
        }
        first->result.status = EXEC_FAULT;
        first->result.reason = NULL;
        first->result.findings = other.findings;
        first->result.schedule = other.schedule;
    }
}

// Only a run that might be a proof is worth repeating to find that out.
static bool may_need_doubtful_order(const Machine *first, const ExecArgument *untouched) {
    const ExecResult *result = &first->result;
    if (!untouched || !first->request->track_inputs || result->status != EXEC_FINISHED ||
        result->steered || first->inputs_steered || result->races_inconclusive ||
        first->order_matters)
        return true;
    Arena *scratch = arena_new(first->scratch);
    ExecRequest request = quietly(first->request);
    request.schedule.is_wary = true;
    request.arguments = copy_arguments(scratch, &request, untouched);
    const Machine *m = run_once(scratch, scratch, &request, first->program, NULL);
    bool needs =
        m->result.status != EXEC_FINISHED || m->result.races_inconclusive || m->order_matters;
    arena_free(scratch);
    return needs;
}

static bool has_error(const ExecResult *result) {
    VEC_EACH (found, result->findings) {
        if (rule_severity(found->finding.rule) == SEVERITY_ERROR)
            return true;
    }
    return false;
}

static ExecResult run_program(Arena *arena, Arena *scratch, const ExecRequest *request,
                              const Program *program) {
    const ExecArgument *untouched = program->needs_replay && !request->skips_replay
                                        ? copy_arguments(scratch, request, request->arguments)
                                        : NULL;
    Machine *m = run_once(arena, scratch, request, program, untouched);
    if (untouched && m->order_matters && !has_error(&m->result))
        try_other_schedules(m, untouched);
    ExecResult result = m->result;
    result.steered = request->track_inputs &&
                     (result.steered || m->inputs_steered || m->raced || m->order_matters);
    result.races_inconclusive |=
        m->order_matters || (m->took_doubtful_order && may_need_doubtful_order(m, untouched));
    VEC_EACH (found, result.findings)
        found->steered &= request->track_inputs;
    return result;
}

static bool watches_each_step(const ExecRequest *request) {
    return request->pace == EXEC_PLAIN || request->track_inputs ||
           announces_every_access(request) || request->stand_in || request->doubted_type.code ||
           request->jitter || request->blocks.count;
}

static Program planned_program(Arena *arena, const ExecRequest *request) {
    Program program = compile_program(arena, request);
    if (program.code && !watches_each_step(request))
        plan_program(arena, request, &program);
    return program;
}

// False, with the arguments as they were, if it met anything that a checked run must explain.
static bool run_under_proof(Arena *arena, const ExecRequest *request, ExecResult *result) {
    Arena *own = arena_new(arena), *scratch = arena_new(own);
    const ExecArgument *untouched = copy_arguments(scratch, request, request->arguments);
    Program program = planned_program(scratch, request);
    *result = program.code ? run_once(own, scratch, request, &program, NULL)->result
                           : (ExecResult){EXEC_UNSUPPORTED};
    bool stands = result->status == EXEC_FINISHED || result->status == EXEC_STEP_LIMIT;
    for (size_t i = 0; !stands && i < request->function->function.params.count; i++) {
        if (untouched[i].data)
            memcpy(request->arguments[i].data, untouched[i].data, untouched[i].bytes);
    }
    arena_free(stands ? scratch : own);
    return stands;
}

ExecResult exec_run(Arena *arena, const ExecRequest *request) {
    ExecResult result;
    if (request->proof && !watches_each_step(request) && run_under_proof(arena, request, &result))
        return result;
    ExecRequest checked = *request;
    checked.proof = NULL;
    Arena *scratch = arena_new(arena);
    Program program = planned_program(scratch, &checked);
    result =
        (ExecResult){EXEC_UNSUPPORTED, "it is too large once its shared parts are written out"};
    if (program.code)
        result = run_program(arena, scratch, &checked, &program);
    else
        result.written = ARENA_ARRAY(arena, uint8_t *, request->function->function.params.count);
    arena_free(scratch);
    return result;
}
