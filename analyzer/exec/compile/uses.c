// The registers that a kernel's threads need of their host's, so that a launch copies no others.
#include "analyzer/exec/compile/compiler.h"

typedef struct {
    Arena *arena;
    Grid *kernel;
    const Grid **users; // for each register, the latest
    InstrContext seen;  // of the instruction before
} UseList;

static void use(UseList *list, Reg reg) {
    if (list->users[reg] != list->kernel)
        VEC_PUSH(list->arena, list->kernel->uses, reg);
    list->users[reg] = list->kernel;
}

static bool has_subscript(const Instr *in) {
    switch (in->opcode) {
    case OP_LOAD ... OP_DOT_F32:
    case OP_CHECKED_LOAD ... OP_ATOMIC:
    case OP_MBARRIER_INIT:
    case OP_PAY:
    case OP_ARRIVE:
    case OP_WAIT: return true;
    default: return false;
    }
}

static void use_context(UseList *list, const InstrContext *context) {
    for (const Position *at = context->position; at && at != list->seen.position; at = at->outer)
        use(list, at->value);
    for (const Guard *at = context->guard; at && at != list->seen.guard; at = at->outer)
        use(list, at->condition);
    for (const AgentRegion *at = context->region; at && at != list->seen.region; at = at->outer) {
        use(list, at->epoch);
        use(list, at->agent);
        use(list, at->clock);
    }
    list->seen = *context;
}

static void use_operands(UseList *list, const Instr *in) {
    const Reg operands[] = {in->result, in->a, in->b, in->c, in->d};
    for (size_t i = 0; i < COUNT_OF(operands); i++)
        use(list, operands[i]);
    use_context(list, in->context);
    if (!has_subscript(in))
        return;
    use(list, in->access->pointer);
    use(list, in->access->offset);
    VEC_EACH (dimension, in->access->dimensions) {
        use(list, dimension->index);
        use(list, dimension->extent);
        use(list, dimension->stride);
    }
}

void list_uses_of_kernels(Arena *arena, const Program *program) {
    const Grid **users = ARENA_ARRAY(arena, const Grid *, program->register_count);
    for (const Instr *start = program->code; start < program->code + program->length; start++) {
        if (start->opcode != OP_LAUNCH)
            continue;
        UseList list = {arena, start->kernel, users};
        for (size_t axis = 0; axis < HARDWARE_INDICES; axis++)
            use(&list, start->kernel->indices[axis]);
        for (const Instr *in = start; in < start->target; in++)
            use_operands(&list, in);
    }
}
