// Branches on symbols. A thread takes both sides, always going on with the one that is earliest in
// the program, and they become one again where they meet. Each side has its own registers; memory
// is shared, and a store changes it only under the condition of its path.
#include "analyzer/compare/symbols/trace.h"

#include <string.h>

enum { MOST_WAITING = 256, FIRST_CHECK = 4 };

static unsigned depth_of(const SymbolPath *path) {
    return path ? path->depth : 0;
}

static const SymbolPath *extended(SymbolTrace *t, const SymbolPath *path, AlgRef condition,
                                  bool holds) {
    bool is_negation = condition->op == IR_OP_BITWISE_NOT;
    SymbolPath *longer = trace_hold(t, 1, sizeof *longer);
    *longer = (SymbolPath){path, is_negation ? condition->operands[0] : condition,
                           holds != is_negation, depth_of(path) + 1};
    return longer;
}

static const SymbolPath *deciding(const SymbolPath *path, AlgRef condition) {
    while (path && path->condition != condition)
        path = path->parent;
    return path;
}

// What `path` adds to its ancestor.
static AlgRef condition_since(SymbolTrace *t, const SymbolPath *path, const SymbolPath *ancestor) {
    AlgRef all = alg_bool(t->algebra, true);
    for (; path != ancestor; path = path->parent)
        all = alg_binary(t->algebra, IR_OP_AND, all,
                         path->holds ? path->condition : alg_not(t->algebra, path->condition));
    return all;
}

AlgRef path_condition(SymbolTrace *t) {
    return condition_since(t, current_path(t), NULL);
}

// Leaves in `resolved` what is left of the value before each step of the path, the first step
// first.
static AlgRef resolve_by_steps(SymbolTrace *t, AlgRef value) {
    const SymbolPath *path = current_path(t);
    while (t->resolved.count < depth_of(path))
        VEC_PUSH(t->arena, t->resolved, (ResolvedStep){0});
    for (const SymbolPath *step = path; step; step = step->parent)
        t->resolved.items[step->depth - 1].step = step;
    for (size_t i = 0; i < depth_of(path); i++) {
        const SymbolPath *step = t->resolved.items[i].step;
        t->resolved.items[i].value = value;
        if (value->kind == ALG_SELECT && value->operands[0] == step->condition)
            value = value->operands[step->holds ? 1 : 2];
    }
    return value;
}

AlgRef path_resolve(SymbolTrace *t, AlgRef value) {
    return value->kind == ALG_SELECT ? resolve_by_steps(t, value) : value;
}

AlgRef path_update(SymbolTrace *t, AlgRef old, AlgRef value) {
    resolve_by_steps(t, old);
    for (const SymbolPath *step = current_path(t); step; step = step->parent) {
        AlgRef kept = t->resolved.items[step->depth - 1].value;
        value = alg_select(t->algebra, step->condition, step->holds ? value : kept,
                           step->holds ? kept : value);
        spend(t->m, 1);
    }
    return value;
}

static size_t register_bytes(const SymbolTrace *t) {
    return t->m->program->register_count * sizeof(Value);
}

static void set_aside(SymbolTrace *t, const Instr *at, const SymbolPath *path) {
    SymbolThread *thread = t->thread;
    if (thread->waiting.count >= MOST_WAITING)
        trace_refuse(t, "its inputs decide how long a loop runs");
    Value *registers = t->spare_registers.count
                           ? t->spare_registers.items[--t->spare_registers.count]
                           : trace_hold(t, 1, register_bytes(t));
    memcpy(registers, t->m->regs, register_bytes(t));
    spend(t->m, t->m->program->register_count / 32);
    VEC_PUSH(t->arena, thread->waiting, (WaitingPath){at, path, registers});
    thread->earliest = thread->waiting.count > 1 && thread->earliest < at ? thread->earliest : at;
    t->waiting++;
}

// Of those that are earliest, the last to have been set aside, which is the nearest relative.
static WaitingPath take_earliest(SymbolTrace *t) {
    SymbolThread *thread = t->thread;
    WaitingPath *all = thread->waiting.items;
    size_t index = --thread->waiting.count;
    while (all[index].at != thread->earliest)
        index--;
    WaitingPath taken = all[index];
    memmove(all + index, all + index + 1, (thread->waiting.count - index) * sizeof *all);
    for (size_t i = 0; i < thread->waiting.count; i++)
        thread->earliest = i && thread->earliest < all[i].at ? thread->earliest : all[i].at;
    VEC_PUSH(t->arena, t->spare_registers, taken.registers);
    thread->checked = thread->waiting.count ? thread->checked : 0;
    t->waiting--;
    return taken;
}

static const Instr *resume_earliest(SymbolTrace *t) {
    WaitingPath next = take_earliest(t);
    memcpy(t->m->regs, next.registers, register_bytes(t));
    t->thread->path = t->thread->waiting.count ? next.path : NULL;
    return next.at;
}

static void merge_earliest(SymbolTrace *t) {
    WaitingPath other = take_earliest(t);
    const SymbolPath *own = t->thread->path, *common = own, *theirs = other.path;
    while (common && common != theirs) {
        if (theirs && theirs->depth > common->depth)
            theirs = theirs->parent;
        else
            common = common->parent;
    }
    AlgRef is_own = condition_since(t, own, common);
    AlgRef is_other = condition_since(t, other.path, common);
    Value *registers = t->m->regs;
    for (size_t i = 0; i < t->m->program->register_count; i++)
        registers[i] = register_choice(t, is_own, registers[i], other.registers[i]);
    if (!t->thread->waiting.count)
        t->thread->path = NULL;
    else if (is_own == alg_not(t->algebra, is_other))
        t->thread->path = common;
    else
        t->thread->path =
            extended(t, common, alg_binary(t->algebra, IR_OP_OR, is_own, is_other), true);
}

const Instr *path_arrive(SymbolTrace *t, const Instr *in) {
    SymbolThread *thread = t->thread = t->waiting ? map_get(&t->threads, t->m->regs) : NULL;
    while (thread && thread->waiting.count && thread->earliest <= in) {
        if (thread->earliest == in) {
            merge_earliest(t);
        } else {
            set_aside(t, in, thread->path);
            in = resume_earliest(t);
        }
    }
    return in;
}

const Instr *path_branch(SymbolTrace *t, AlgRef condition, const Instr *then,
                         const Instr *otherwise) {
    if (condition->kind == ALG_CONSTANT)
        return condition->number ? then : otherwise;
    const SymbolPath *path = current_path(t), *taken = extended(t, path, condition, true);
    const SymbolPath *known = deciding(path, taken->condition);
    if (known)
        return known->holds == taken->holds ? then : otherwise;
    t->thread = map_get(&t->threads, t->m->regs);
    if (!t->thread) {
        t->thread = trace_hold(t, 1, sizeof *t->thread);
        map_put(t->arena, &t->threads, t->m->regs, t->thread);
    }
    const SymbolPath *other = extended(t, path, condition, false);
    set_aside(t, then < otherwise ? otherwise : then, then < otherwise ? other : taken);
    t->thread->path = then < otherwise ? taken : other;
    return then < otherwise ? then : otherwise;
}

static bool is_impossible(SymbolTrace *t) {
    Sameness never =
        alg_compare(t->algebra, path_condition(t), alg_bool(t->algebra, false), NULL).sameness;
    t->is_inexact |= never == SAME_OVER_REALS;
    return never != SAME_UNPROVED;
}

// The solver is asked each time that the rounds have doubled. Those too many change nothing.
const Instr *path_repeat(SymbolTrace *t) {
    size_t count = current_path(t) ? t->thread->waiting.count : 0;
    if (count < FIRST_CHECK || count < 2 * t->thread->checked)
        return NULL;
    t->thread->checked = count;
    if (!is_impossible(t))
        return NULL;
    t->thread->checked = 0;
    return resume_earliest(t);
}

const Instr *path_abandon(SymbolTrace *t, const char *reason) {
    if (!current_path(t) || !is_impossible(t))
        trace_refuse(t, reason);
    return resume_earliest(t);
}
