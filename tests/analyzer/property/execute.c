// Statements, for a set of lanes at once.
#include "tests/analyzer/property/generator.h"
#include "tests/analyzer/property/machine.h"

#include <string.h>

enum { MAX_STEPS = 3000 };

typedef struct {
    Lane *lanes[MAX_LANES];
    int count;
} Group;

static void run_body(Machine *m, const Stmt *body, const Group *group);

static void run_store(Machine *m, const Stmt *stmt, const Group *group) {
    int width = stmt->kind == RAMP_COPY ? RAMP_LANES : 1;
    Value values[MAX_LANES * RAMP_LANES] = {0};
    Address addresses[MAX_LANES * RAMP_LANES] = {0};
    for (int at = 0; at < group->count * width; at++) {
        const Lane *lane = group->lanes[at / width];
        values[at] = width > 1 ? load(m, lane, stmt->value, at % width * stmt->strides[1])
                               : evaluate(m, lane, stmt->value);
        addresses[at] = locate(m, lane, stmt->target, at % width * stmt->strides[0]);
    }
    for (int at = 0; at < group->count * width; at++)
        store(m, group->lanes[at / width], stmt->target, addresses[at], values[at]);
}

// Into the lanes for which the condition is false, and those for which it is true.
static void split(Machine *m, const Expr *condition, const Group *group, Group sides[2]) {
    sides[0].count = sides[1].count = 0;
    for (int i = 0; i < group->count; i++) {
        Group *side = &sides[!condition || evaluate_steering(m, group->lanes[i], condition).number];
        side->lanes[side->count++] = group->lanes[i];
    }
}

static void run_block(Machine *m, const Stmt *block, const Group *group) {
    Group sides[2];
    split(m, block->value, group, sides);
    for (int i = 0; i < sides[1].count; i++) {
        Lane *lane = sides[1].lanes[i];
        lane->variables[V] = evaluate_steering(m, lane, block->target->args[0]);
        locate(m, lane, block->target, 0);
    }
    m->block = block;
    run_body(m, block->body, &sides[1]);
    m->block = NULL;
}

// Each lane becomes one for each iteration.
static void run_at_once(Machine *m, const Stmt *loop, const Group *group) {
    Lane lanes[MAX_LANES];
    Group wider = {0};
    for (int i = 0; i < group->count; i++) {
        for (int iteration = 0; iteration < loop->value->value; iteration++) {
            Lane *lane = wider.lanes[wider.count] = &lanes[wider.count];
            *lane = *group->lanes[i];
            lane->variables[loop->subject] = (Value){iteration};
            lane->thread = loop->loop == GPU_THREADS ? wider.count : lane->thread;
            wider.count++;
        }
    }
    m->block_size = loop->loop == GPU_THREADS ? wider.count : m->block_size;
    m->vector_variable = loop->loop == VECTORIZED ? 1U << loop->subject : 0;
    run_body(m, loop->body, &wider);
    m->vector_variable = 0;
}

// After an iteration.
static bool goes_on(Machine *m) {
    bool stops = m->exit && m->exit->kind != CONTINUE;
    m->exit = m->exit && m->exit->kind == RETURN ? m->exit : NULL;
    return !stops && m->steps++ < MAX_STEPS;
}

static void run_while(Machine *m, const Stmt *loop, const Group *group) {
    while (goes_on(m)) {
        m->stmt = loop;
        if (!evaluate_steering(m, group->lanes[0], loop->value).number)
            break;
        run_body(m, loop->body, group);
    }
}

// A grid of no blocks runs one.
static void run_in_order(Machine *m, const Stmt *loop, const Group *group) {
    bool concurrent = loop->loop == PARALLEL || loop->loop == GPU_BLOCKS;
    Value ends[MAX_LANES] = {0};
    for (int i = 0; i < group->count; i++) {
        ends[i] = evaluate_steering(m, group->lanes[i], loop->value);
        ends[i].number += loop->loop == GPU_BLOCKS && ends[i].number == loop->start;
        m->lost |= ends[i].number - loop->start != (int32_t)(ends[i].number - loop->start);
    }
    m->region = concurrent ? ++m->regions : m->region;
    Group active = *group;
    for (int at = loop->start; active.count && goes_on(m); at++) {
        active.count = 0;
        for (int i = 0; i < group->count; i++) {
            group->lanes[i]->variables[loop->subject] =
                (Value){at, ends[i].taints & (SIZED | LOADED)};
            if (at < ends[i].number)
                active.lanes[active.count++] = group->lanes[i];
        }
        m->group = concurrent ? at : m->group;
        run_body(m, loop->body, &active);
    }
    for (int i = 0; i < group->count; i++)
        group->lanes[i]->variables[loop->subject] = (Value){0};
    m->region = concurrent ? 0 : m->region;
}

static void run_assertion(Machine *m, const Stmt *stmt, const Lane *lane) {
    Value condition = evaluate(m, lane, stmt->value);
    bool garbled = condition.taints & (UNDEFINED | UNWRITTEN | OVERFLOWED);
    if (!condition.number && !garbled && !(condition.taints & (SIZED | LOADED)) &&
        !m->steered_by_memory)
        note_fault(m, lane, RULE_ASSERT_FAILS, m->kernel->symbolic ? ARGUABLE : CERTAIN);
    else if (!condition.number || garbled)
        m->run.faults.count = 0; // a precondition: the caller is at fault
    m->lost |= !condition.number || garbled;
}

static bool branches_by_lane(const Machine *m, const Expr *expr) {
    if (!expr)
        return false;
    return (expr->op == IF_THEN_ELSE && (expr_variables(expr->args[0]) & m->vector_variable)) ||
           branches_by_lane(m, expr->args[0]) || branches_by_lane(m, expr->args[1]) ||
           branches_by_lane(m, expr->args[2]);
}

// TVM turns such a statement of a vectorized loop into a serial loop.
static bool is_scalarized(const Machine *m, const Stmt *stmt) {
    return m->scalarizes && m->vector_variable &&
           ((stmt->kind == IF && (expr_variables(stmt->value) & m->vector_variable)) ||
            branches_by_lane(m, stmt->value) || branches_by_lane(m, stmt->target));
}

static void run_statement(Machine *m, const Stmt *stmt, const Group *group) {
    Group sides[2];
    m->stmt = stmt;
    switch (stmt->kind) {
    case STORE:
    case RAMP_COPY: run_store(m, stmt, group); break;
    case LOOP:
        if (stmt->loop == GPU_THREADS || (stmt->loop == VECTORIZED && m->lanes_at_once))
            run_at_once(m, stmt, group);
        else
            run_in_order(m, stmt, group);
        m->flow += stmt->loop == VECTORIZED ? digest(m->writers, 0) : 0;
        break;
    case IF:
        split(m, stmt->value, group, sides);
        run_body(m, stmt->body, &sides[1]);
        run_body(m, stmt->otherwise, &sides[0]);
        break;
    case BIND:
        for (int i = 0; i < group->count; i++)
            group->lanes[i]->variables[stmt->subject] = evaluate(m, group->lanes[i], stmt->value);
        break;
    case DECLARE: memset(m->storages[stmt->subject], 0, sizeof m->storages[0]); break;
    case ASSERTION: run_assertion(m, stmt, group->lanes[0]); break;
    case BARRIER:
        if (group->count < m->block_size)
            note_fault(m, group->lanes[0], RULE_DIVERGENT_BARRIER, CERTAIN);
        m->lost |= group->count < m->block_size;
        m->phase++;
        break;
    case BLOCK: run_block(m, stmt, group); break;
    case WHILE: run_while(m, stmt, group); break;
    default: m->exit = stmt; break;
    }
}

static void run_body(Machine *m, const Stmt *body, const Group *group) {
    for (; body && group->count && !m->exit && m->steps++ < MAX_STEPS; body = body->next) {
        bool one_by_one = is_scalarized(m, body);
        for (int i = 0; one_by_one && i < group->count; i++)
            run_statement(m, body, &(Group){{group->lanes[i]}, 1});
        if (!one_by_one)
            run_statement(m, body, group);
    }
}

void run_kernel(Machine *m) {
    Lane lane = {{[N] = {m->size, SIZED}, [S] = {oracle_argument(m->inputs), LOADED}}};
    run_body(m, m->kernel->body, &(Group){{&lane}, 1});
    m->lost |= m->steps >= MAX_STEPS;
}
