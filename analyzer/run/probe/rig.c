// The arguments of both kernels at some sizes, and single runs on them.
#include "analyzer/exec/arguments/contract/reading.h"
#include "analyzer/run/pairing.h"
#include "analyzer/run/probe/probe.h"

#include <string.h>

// What else takes about as long as so many steps.
enum {
    STEPS_A_NODE = 24,    // to compile it
    STEPS_TO_OPEN = 64,   // the same, to choose arguments
    STEPS_AN_INDEX = 4,   // to seed it
    BYTES_A_STEP = 16,    // to copy them
    UNTOUCHED_SHARE = 64, // zeros that nothing reads are this much cheaper
    STEPS_A_PAGE = 100,   // to touch one among them
    PAGE_BYTES = 4096,
    SLOW_RUN = 4, // a step that rounds otherwise
};

#define MOST_BYTES ((size_t)1 << 31) // of arguments, few of which a slice touches

// Old releases of TVM retype bool as int8, and the array is then the same.
static bool are_one_array(const Array *a, const Array *b) {
    return a->data == b->data && a->count == b->count &&
           (ir_type_equal(a->type, b->type) || a->type.code == IR_BOOL || b->type.code == IR_BOOL);
}

static bool gather_inputs(Rig *rig) {
    const Probe *probe = rig->probe;
    for (size_t i = 0; i < rig->sides[PROBE_BEFORE].function->function.params.count; i++) {
        if (probe->partners[i] == SIZE_MAX)
            continue;
        Parameter *before = &rig->sides[PROBE_BEFORE].parameters[i];
        Parameter *after = &rig->sides[PROBE_AFTER].parameters[probe->partners[i]];
        Array *values = after->values.type.code == IR_BOOL ? &after->values : &before->values;
        if (!are_one_array(&before->values, &after->values) || values->count > UINT32_MAX)
            return false;
        rig->is_too_large |= values->count > probe->step_limit / 2;
        if (!before->seeded && !after->seeded)
            continue;
        RigInput input = {i, values, .needs = before->needs | after->needs};
        input.landmarks = landmark_values(rig->arena, &probe->landmarks, values->type);
        rig->probe->budget -= input.needs ? (int64_t)(STEPS_AN_INDEX * values->count) : 0;
        if (input.needs)
            input.seeded =
                arena_copy(rig->arena, values->data, values->count * array_item_size(values->type));
        VEC_PUSH(rig->arena, rig->inputs, input);
    }
    return true;
}

Rig *rig_open(Probe *probe, NamedValues sizes) {
    Arena *arena = arena_new(probe->arena);
    Rig *rig = ARENA_NEW(arena, Rig);
    *rig = (Rig){arena, arena, probe, .step_limit = probe->step_limit};
    const Runnable *after = &probe->kernels[PROBE_AFTER];
    const Given *given = probe->given;
    RunOptions options = probe->options;
    options.leaves_zeros = true;
    if (!options.byte_limit || options.byte_limit > MOST_BYTES)
        options.byte_limit = MOST_BYTES;
    // The later of two settings counts, so the caller's own stay.
    options.settings = (NamedValues){0};
    VEC_EACH (size, sizes)
        VEC_PUSH(arena, options.settings, *size);
    VEC_EACH (setting, probe->options.settings)
        VEC_PUSH(arena, options.settings, *setting);
    probe->budget -=
        (int64_t)(STEPS_TO_OPEN * (probe->nodes[PROBE_BEFORE] + probe->nodes[PROBE_AFTER]));
    if (!given)
        given = ARENA_ARRAY(arena, Given, after->function->function.params.count);
    const char *error =
        arguments_for_both(arena, after, &probe->kernels[PROBE_BEFORE], given, &options,
                           &rig->sides[PROBE_AFTER], &rig->sides[PROBE_BEFORE]);
    for (int side = 0; side < PROBE_SIDES; side++)
        probe->budget -= (int64_t)(SLOW_RUN * rig->sides[side].effort);
    if (!error && gather_inputs(rig))
        return rig;
    arena_free(arena);
    return NULL;
}

bool rig_keeps_contracts(const Rig *rig) {
    Arena *scratch = arena_new(rig->arena);
    bool keeps = true;
    for (int side = 0; keeps && side < PROBE_SIDES; side++) {
        IrClauses contract = rig->probe->contracts[side];
        keeps = !contract.count || !contract_breach(scratch, &rig->sides[side], contract);
    }
    arena_free(scratch);
    return keeps;
}

static uint64_t steps_to_pass(const Arguments *arguments, const ExecRequest *request) {
    uint64_t steps = 0;
    for (size_t i = 0; i < arguments->function->function.params.count; i++) {
        const Positions *live = arguments->parameters[i].live;
        uint64_t copy = request->arguments[i].bytes / BYTES_A_STEP;
        if (request->arguments[i].data == arguments->parameters[i].values.data)
            continue;
        size_t page = PAGE_BYTES / array_item_size(arguments->parameters[i].values.type);
        steps += live ? live->count + copy / UNTOUCHED_SHARE : copy;
        for (size_t at = 1; live && at < live->count; at++)
            steps += live->items[at] / page == live->items[at - 1] / page ? 0 : STEPS_A_PAGE;
    }
    return steps;
}

bool rig_run(Arena *arena, Rig *rig, int side, ExecRequest manner, RigRun *run) {
    const Arguments *arguments = &rig->sides[side];
    bool is_slow = manner.jitter || manner.in_float64 || manner.on_access;
    run->request = arguments_request(arena, arguments, manner.in_float64);
    run->request.skips_replay = true;    // which would copy every argument
    run->request.keeps_constants = true; // so that an input that equals one still does
    run->request.jitter = manner.jitter;
    run->request.on_access = manner.on_access;
    run->request.context = manner.context;
    // Such a run takes the same path in more instructions.
    run->request.step_limit = rig->step_limit * (is_slow ? SLOW_RUN : 1);
    run->result = exec_run(arena, &run->request);
    uint64_t cost = run->result.steps * (rig->probe->paces[side] + (is_slow ? SLOW_RUN - 1 : 0)) +
                    STEPS_A_NODE * rig->probe->nodes[side] +
                    steps_to_pass(arguments, &run->request);
    rig->probe->budget -= (int64_t)cost;
    if (!is_slow)
        rig->cost = cost + (side == PROBE_AFTER ? rig->cost : 0);
    return run->result.status == EXEC_FINISHED && !run->result.findings.count &&
           !run->result.followed_undefined;
}

bool rig_result(const Rig *rig, int side, const RigRun *run, RigCell cell, IrScalar *value) {
    size_t index = side == PROBE_BEFORE ? cell.parameter : rig->probe->partners[cell.parameter];
    const Parameter *parameter = &rig->sides[side].parameters[index];
    IrType type = parameter->values.type;
    *value = arguments_element(&rig->sides[side], &run->request, index, cell.position);
    if (run->request.in_float64 && ir_type_is_float(type))
        return true; // its bytes have moved, and the other runs tell
    return !memchr(run->result.written[index] + parameter_byte(parameter, cell.position),
                   EXEC_UNDEFINED, (ir_type_storage_bits(type) + 7) / 8);
}
