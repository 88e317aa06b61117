#include "analyzer/prove/enumerate.h"

#include <stdlib.h>

enum { MOST_CASES = 1 << 16, MOST_STEPS = 1 << 21 };

// Terms in the order of their evaluation, with the positions of their arguments.
typedef struct {
    TermVec terms;
    Interpreter interpret;
    size_t **operands;
    int64_t *values;
    VEC(size_t) variables; // the first changes fastest
    size_t *fastest;       // for each term, the number of its first variable, or SIZE_MAX
} Tape;

static size_t position_of(const Map *positions, Term term) {
    return *(const size_t *)map_get(positions, term);
}

// False unless everything fits a machine word, and the cases are few.
static bool compile(Arena *arena, Tape *program, Map *positions, size_t most_steps) {
    Wide cases = 1;
    program->operands = ARENA_ARRAY(arena, size_t *, program->terms.count);
    program->values = ARENA_ARRAY(arena, int64_t, program->terms.count);
    program->fastest = ARENA_ARRAY(arena, size_t, program->terms.count);
    for (size_t i = 0; i < program->terms.count; i++) {
        Term term = program->terms.items[i];
        if (!interval_within(term->range, (Interval){INT64_MIN, INT64_MAX - 1}) &&
            term->kind != TERM_APPLY)
            return false;
        map_put(arena, positions, term, arena_copy(arena, &i, sizeof i));
        program->operands[i] = ARENA_ARRAY(arena, size_t, term->count);
        program->fastest[i] = term->kind == TERM_VAR ? program->variables.count : SIZE_MAX;
        for (size_t j = 0; j < term->count; j++) {
            size_t operand = program->operands[i][j] = position_of(positions, term->args[j]);
            if (program->fastest[operand] < program->fastest[i])
                program->fastest[i] = program->fastest[operand];
        }
        if (term->kind == TERM_VAR) {
            cases = wide_mul(cases, term->range.hi - term->range.lo + 1);
            program->values[i] = (int64_t)term->range.lo;
            VEC_PUSH(arena, program->variables, i);
        }
    }
    return cases <= MOST_CASES && cases * (Wide)program->terms.count <= (Wide)most_steps;
}

// Its range fits a word, so whatever wraps on the way cancels.
static int64_t sum_in_words(const Tape *program, size_t at) {
    Term sum = program->terms.items[at];
    uint64_t total = (uint64_t)sum->constant;
    for (size_t j = 0; j < sum->count; j++)
        total += (uint64_t)sum->factors[j] * (uint64_t)program->values[program->operands[at][j]];
    return (int64_t)total;
}

static bool compute(const Tape *program, size_t at) {
    Term term = program->terms.items[at];
    Wide arguments[TERM_MAX_ARGS], value = 0;
    for (size_t j = 0; j < term->count; j++)
        arguments[j] = program->values[program->operands[at][j]];
    if (term->kind != TERM_APPLY)
        value = term_compute(term, arguments);
    else if (!program->interpret || !program->interpret(term, arguments, &value))
        return false;
    program->values[at] = (int64_t)value;
    return value >= INT64_MIN && value <= INT64_MAX;
}

// Only the terms of the variables up to number `changed`.
static bool evaluate(const Tape *program, size_t changed) {
    for (size_t i = 0; i < program->terms.count; i++) {
        TermKind kind = program->terms.items[i]->kind;
        if (program->fastest[i] > changed || kind == TERM_VAR)
            continue;
        if (kind == TERM_SUM && !program->interpret)
            program->values[i] = sum_in_words(program, i);
        else if (!compute(program, i))
            return false;
    }
    return true;
}

static bool next_case(const Tape *program, size_t *changed) {
    for (*changed = 0; *changed < program->variables.count; ++*changed) {
        size_t at = program->variables.items[*changed];
        Interval range = program->terms.items[at]->range;
        if (program->values[at]++ < range.hi)
            return true;
        program->values[at] = (int64_t)range.lo;
    }
    return false;
}

static int ascending(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static Values distinct(Arena *arena, int64_t *items, size_t count) {
    size_t kept = 0;
    if (count)
        qsort(items, count, sizeof *items, ascending);
    for (size_t i = 0; i < count; i++) {
        if (!kept || items[i] != items[kept - 1])
            items[kept++] = items[i];
    }
    return (Values){arena_copy(arena, items, kept * sizeof *items), kept, true};
}

const Values *enumerate(Prover *prover, Enumeration request) {
    Term term = request.term, condition = request.condition;
    Arena *scratch = arena_new(prover->terms->arena);
    Values *values = ARENA_NEW(prover->terms->arena, Values);
    TermSet set = {0};
    term_gather(scratch, &set, term);
    term_gather(scratch, &set, condition);
    Tape program = {set.list, request.interpret};
    Map positions = {0};
    if (compile(scratch, &program, &positions,
                request.most_steps ? request.most_steps : MOST_STEPS)) {
        const int64_t *value = &program.values[position_of(&positions, term)];
        const int64_t *holds = &program.values[position_of(&positions, condition)];
        VEC(int64_t) found = {0};
        bool computed = true;
        size_t changed = SIZE_MAX;
        do {
            computed = evaluate(&program, changed);
            if (*holds && (!found.count || found.items[found.count - 1] != *value))
                VEC_PUSH(scratch, found, *value);
        } while (computed && next_case(&program, &changed));
        if (computed)
            *values = distinct(prover->terms->arena, found.items, found.count);
    }
    prover->operations++;
    arena_free(scratch);
    return values;
}

bool has_only_variables(Terms *terms, Term term, const TermSet *allowed) {
    TermSet set = {0};
    term_gather(terms->arena, &set, term);
    VEC_EACH (part, set.list) {
        if ((*part)->kind == TERM_APPLY ||
            ((*part)->kind == TERM_VAR && !map_get(&allowed->seen, *part)))
            return false;
    }
    return true;
}

Term conjuncts_on(Terms *terms, Term term, Term path) {
    TermSet allowed = {0};
    term_gather(terms->arena, &allowed, term);
    Term guards = terms->one;
    for (size_t i = 0; i < term_conjuncts(path); i++) {
        if (has_only_variables(terms, term_conjunct(path, i), &allowed))
            guards = term_and(terms, guards, term_conjunct(path, i));
    }
    return guards;
}
