#include "analyzer/prove/enumerate.h"

#include <stdlib.h>

enum { MOST_CASES = 1 << 16, MOST_STEPS = 1 << 21 };

// Terms in the order of their evaluation, with the positions of their arguments.
typedef struct {
    TermVec terms;
    Interpreter interpret;
    size_t **operands;
    int64_t *values;
    VEC(size_t) variables;
} Tape;

static size_t position_of(const Map *positions, Term term) {
    return *(const size_t *)map_get(positions, term);
}

// False unless everything fits a machine word, and the cases are few.
static bool compile(Arena *arena, Tape *program, Map *positions, size_t most_steps) {
    Wide cases = 1;
    program->operands = ARENA_ARRAY(arena, size_t *, program->terms.count);
    program->values = ARENA_ARRAY(arena, int64_t, program->terms.count);
    for (size_t i = 0; i < program->terms.count; i++) {
        Term term = program->terms.items[i];
        if (!interval_within(term->range, (Interval){INT64_MIN, INT64_MAX - 1}) &&
            term->kind != TERM_APPLY)
            return false;
        map_put(arena, positions, term, arena_copy(arena, &i, sizeof i));
        program->operands[i] = ARENA_ARRAY(arena, size_t, term->count);
        for (size_t j = 0; j < term->count; j++)
            program->operands[i][j] = position_of(positions, term->args[j]);
        if (term->kind == TERM_VAR) {
            cases = wide_mul(cases, term->range.hi - term->range.lo + 1);
            program->values[i] = (int64_t)term->range.lo;
            VEC_PUSH(arena, program->variables, i);
        }
    }
    return cases <= MOST_CASES && cases * (Wide)program->terms.count <= (Wide)most_steps;
}

static bool evaluate(const Tape *program) {
    for (size_t i = 0; i < program->terms.count; i++) {
        Term term = program->terms.items[i];
        Wide arguments[TERM_MAX_ARGS], value = program->values[i];
        for (size_t j = 0; j < term->count; j++)
            arguments[j] = program->values[program->operands[i][j]];
        if (term->kind == TERM_APPLY &&
            !(program->interpret && program->interpret(term, arguments, &value)))
            return false;
        if (term->kind != TERM_VAR && term->kind != TERM_APPLY)
            value = term_compute(term, arguments);
        if (value < INT64_MIN || value > INT64_MAX)
            return false;
        program->values[i] = (int64_t)value;
    }
    return true;
}

static bool next_case(const Tape *program) {
    VEC_EACH (at, program->variables) {
        Interval range = program->terms.items[*at]->range;
        if (program->values[*at]++ < range.hi)
            return true;
        program->values[*at] = (int64_t)range.lo;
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
        do {
            computed = evaluate(&program);
            if (*holds)
                VEC_PUSH(scratch, found, *value);
        } while (computed && next_case(&program));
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
