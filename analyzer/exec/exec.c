// A run from start to end: compile, execute, and replay if a finding needs it.
#include "analyzer/exec/machine/machine.h"

static void release_machine(void *machine) {
    release_storages(machine, 0);
}

static Machine *new_machine(Arena *arena, Arena *scratch, const ExecRequest *request,
                            const Program *program) {
    Machine *m = ARENA_NEW(scratch, Machine);
    m->arena = arena;
    m->scratch = scratch;
    m->request = request;
    m->program = program;
    arena_defer(scratch, release_machine, m);
    return m;
}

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
    m->result.steps += (uint64_t)(m->granted - m->fuel);
    release_storages(m, 0);
}

static const ExecArgument *copy_arguments(Arena *arena, const ExecRequest *request) {
    size_t count = request->function->function.params.count;
    ExecArgument *copies = arena_copy(arena, request->arguments, count * sizeof *copies);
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

static ExecResult run_program(Arena *arena, Arena *scratch, const ExecRequest *request,
                              const Program *program) {
    const ExecArgument *untouched = program->needs_replay ? copy_arguments(scratch, request) : NULL;
    Machine *m = new_machine(arena, scratch, request, program);
    run_machine(m, request->arguments);
    if (untouched && m->pending.count)
        replay(m, untouched);
    ExecResult result = m->result;
    result.steered = request->track_inputs && (result.steered || m->inputs_steered || m->raced);
    VEC_EACH (found, result.findings)
        found->steered &= request->track_inputs;
    return result;
}

ExecResult exec_run(Arena *arena, const ExecRequest *request) {
    Arena *scratch = arena_new(arena);
    Program program = compile_program(scratch, request);
    ExecResult result = {EXEC_UNSUPPORTED, "it is too large once its shared parts are written out"};
    if (program.code)
        result = run_program(arena, scratch, request, &program);
    else
        result.written = ARENA_ARRAY(arena, uint8_t *, request->function->function.params.count);
    arena_free(scratch);
    return result;
}
