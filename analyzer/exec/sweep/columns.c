// Gives each result of a body a column, and reuses those that are no longer needed, so that the
// columns of a long unrolled body stay in the cache.
#include "analyzer/exec/sweep/planner.h"

typedef struct {
    const Instr *top, *bottom;
} BackEdge;

typedef VEC(BackEdge) BackEdges;

typedef struct Expiry {
    struct Expiry *next;
    uint32_t column;
} Expiry;

static void need_until(RegUse *use, const Instr *in) {
    if (!use->needed_until || use->needed_until < in)
        use->needed_until = in;
}

// What a loop reads from before it is needed again in its next round.
static void note_read(SweepPlanner *p, BackEdges around, Reg reg, const Instr *in) {
    RegUse *use = &p->uses[reg];
    VEC_EACH (edge, around) {
        if (use->first_write && edge->top > use->first_write) {
            in = edge->bottom;
            break;
        }
    }
    need_until(use, in);
}

static void note_reads(SweepPlanner *p, Arena *scratch, const SweepPlan *plan,
                       const SweepStep *steps) {
    const Instr **bottoms = ARENA_ARRAY(scratch, const Instr *, (size_t)(plan->end - plan->first));
    for (const Instr *in = plan->first; in < plan->end; in++) {
        if (in->target && in->target <= in)
            bottoms[in->target - plan->first] = in;
        p->uses[in->result].needed_until = NULL;
    }
    BackEdges around = {0};
    for (const Instr *in = plan->first; in < plan->end; in++) {
        if (bottoms[in - plan->first])
            VEC_PUSH(scratch, around, (BackEdge){in, bottoms[in - plan->first]});
        const Instr *join = steps[in - plan->first].join;
        const Reg regs[] = {in->result,        in->a, in->b, in->c, in->d, join ? join->a : 0,
                            join ? join->b : 0};
        for (size_t i = 0; i < COUNT_OF(regs); i++)
            note_read(p, around, regs[i], in);
        for (const Position *at = in->context->position; at && p->request->on_access;
             at = at->outer)
            note_read(p, around, at->value, in);
        if (around.count && around.items[around.count - 1].bottom == in)
            around.count--;
    }
}

// A sum with a number that all lanes share keeps its operand's column.
static bool may_borrow_column(const Instr *in) {
    return in->opcode == OP_ADD || in->opcode == OP_ADD_I32 || in->opcode == OP_SUB ||
           in->opcode == OP_BASE || in->opcode == OP_INDEX || is_loop(in);
}

static void note_borrowing(SweepPlanner *p, const SweepPlan *plan, const SweepStep *steps) {
    for (const Instr *in = plan->end; in-- > plan->first;) {
        Reg repeats = steps[in - plan->first].repeats;
        if (repeats)
            need_until(&p->uses[repeats], p->uses[in->result].needed_until);
        if (repeats || !may_borrow_column(in))
            continue;
        need_until(&p->uses[in->a], p->uses[in->result].needed_until);
        need_until(&p->uses[in->b], p->uses[in->result].needed_until);
    }
}

void assign_columns(SweepPlanner *p, SweepPlan *plan, SweepStep *steps) {
    Arena *scratch = arena_new(p->arena);
    note_reads(p, scratch, plan, steps);
    note_borrowing(p, plan, steps);
    Expiry **expiring = ARENA_ARRAY(scratch, Expiry *, (size_t)(plan->end - plan->first));
    VEC(uint32_t) unused = {0};
    uint32_t count = FIXED_COLUMNS;
    for (const Instr *in = plan->first; in < plan->end; in++) {
        RegUse *use = &p->uses[in->result];
        if (writes_result(in) && use->first_write == in) {
            use->column = unused.count ? unused.items[--unused.count] : count++;
            Expiry **list = &expiring[use->needed_until - plan->first];
            *list = arena_copy(scratch, &(Expiry){*list, use->column}, sizeof(Expiry));
        }
        steps[in - plan->first].column = use->column;
        for (const Expiry *done = expiring[in - plan->first]; done; done = done->next)
            VEC_PUSH(scratch, unused, done->column);
    }
    if (count > p->program->column_count)
        p->program->column_count = count;
    arena_free(scratch);
}
