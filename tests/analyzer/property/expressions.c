// Random expressions. All are int32 or bool on the outside.
#include "tests/analyzer/property/generator.h"

Expr *expr_new(Arena *arena, Op op, Type type, Expr *a, Expr *b) {
    return arena_copy(arena, &(Expr){op, type, 0, {a, b}}, sizeof(Expr));
}

Expr *expr_constant(Arena *arena, Type type, int64_t value) {
    return arena_copy(arena, &(Expr){CONSTANT, type, value}, sizeof(Expr));
}

Expr *expr_variable(Arena *arena, Variable variable) {
    return arena_copy(arena, &(Expr){VARIABLE, I32, variable}, sizeof(Expr));
}

Expr *expr_plus(Arena *arena, Expr *a, int64_t constant) {
    Expr *amount = expr_constant(arena, a->type, constant < 0 ? -constant : constant);
    return constant ? expr_new(arena, constant < 0 ? SUB : ADD, a->type, a, amount) : a;
}

Expr *expr_as(Arena *arena, Type type, Expr *a) {
    return a->type == type ? a : expr_new(arena, CAST, type, a, NULL);
}

Expr *expr_with(Arena *arena, const Expr *expr, Variable variable, Expr *value) {
    if (!expr || (expr->op == VARIABLE && expr->value == variable))
        return expr ? value : NULL;
    Expr *copy = arena_copy(arena, expr, sizeof *expr);
    for (int i = 0; i < 3; i++)
        copy->args[i] = expr_with(arena, expr->args[i], variable, value);
    return copy;
}

unsigned expr_variables(const Expr *expr) {
    unsigned set = expr->op == VARIABLE ? 1U << expr->value : 0;
    for (int i = 0; i < 3 && expr->args[i]; i++)
        set |= expr_variables(expr->args[i]);
    return set;
}

int random_member(Generator *g, unsigned set) {
    for (int skip = roll(g, 0, __builtin_popcount(set) - 1); skip; skip--)
        set &= set - 1;
    return __builtin_ctz(set);
}

static Expr *number(Generator *g, int lo, int hi) {
    return expr_constant(g->arena, I32, roll(g, lo, hi));
}

static Expr *binary(Generator *g, Op op, Expr *a, Expr *b) {
    return expr_new(g->arena, op, op >= ADD ? a->type : BOOL, a, b);
}

static Expr *choice(Generator *g, Op op, Expr *condition, Expr *then, Expr *otherwise) {
    Expr *result = expr_new(g->arena, op, then->type, condition, then);
    result->args[2] = otherwise;
    return result;
}

Expr *random_counter(Generator *g) {
    return random_cell(g, random_member(g, g->place.counters));
}

static Expr *random_variable(Generator *g) {
    if (g->place.counters && chance(g, 35))
        return random_counter(g);
    unsigned set = g->place.variables;
    if (set >> BX && chance(g, 85))
        set = set >> BX << BX;
    return set ? expr_variable(g->arena, (Variable)random_member(g, set)) : number(g, 0, 3);
}

static Expr *random_factor(Generator *g) {
    return g->kernel->symbolic && chance(g, 8) ? expr_variable(g->arena, N) : number(g, 2, 4);
}

// Most of the loop variables, as the digits of one number.
static Expr *fused(Generator *g) {
    Expr *sum = NULL;
    for (Variable variable = BX; variable <= L; variable++) {
        if (!(g->place.variables >> variable & 1) || chance(g, 15))
            continue;
        Expr *digit = expr_variable(g->arena, variable);
        Expr *radix = variable >= I && chance(g, 70) ? g->usual_extents[variable - I] : NULL;
        if (sum)
            sum = binary(g, MUL, sum, radix ? radix : number(g, 3, 5));
        sum = sum ? binary(g, ADD, sum, digit) : digit;
    }
    return sum ? sum : random_variable(g);
}

static Expr *awkward_constant(Generator *g, Type type) {
    static const int64_t largest[] = {[I8] = INT8_MAX,   [U8] = UINT8_MAX,   [I16] = INT16_MAX,
                                      [I32] = INT32_MAX, [U32] = UINT32_MAX, [I64] = INT64_MAX};
    int64_t value = chance(g, 60) ? roll(g, 1, 5) : largest[type] / roll(g, 1, 4);
    value -= roll(g, 0, 1);
    return expr_constant(g->arena, type,
                         type != U8 && type != U32 && chance(g, 25) ? -value : value);
}

static Expr *awkward(Generator *g, Type type, int depth) {
    static const Op ops[] = {ADD,       ADD,       SUB,       SUB,   MUL,       MUL,
                             FLOOR_DIV, FLOOR_MOD, TRUNC_DIV, MIN,   MAX,       BIT_AND,
                             BIT_OR,    BIT_XOR,   LEFT,      RIGHT, TRUNC_MOD, CAST};
    if (depth == 0)
        return expr_as(g->arena, type, random_index(g, 0));
    Op op = DICE_PICK(&g->dice, ops);
    if (op == CAST)
        return expr_as(g->arena, type, awkward(g, (Type)roll(g, I8, I64), depth));
    Expr *a = awkward(g, type, depth - 1);
    if (op >= LEFT && chance(g, 70))
        return binary(g, op, a,
                      expr_constant(g->arena, type, roll(g, 1, 8 * type_bytes(type) - 1)));
    Expr *b = op < LEFT && chance(g, 75) ? awkward_constant(g, type) : awkward(g, type, 0);
    return chance(g, 80) ? binary(g, op, a, b) : binary(g, op, b, a);
}

static Expr *awkward_index(Generator *g) {
    Type type = (Type)roll(g, I8, I64);
    Expr *value = awkward(g, type, roll(g, 1, 2));
    if (chance(g, 60))
        value = binary(g, FLOOR_MOD, value, expr_constant(g->arena, type, roll(g, 3, 9)));
    return expr_as(g->arena, I32, value);
}

static Expr *random_load(Generator *g) {
    return expr_as(g->arena, I32, random_cell(g, random_member(g, g->place.buffers)));
}

static Expr *random_operation(Generator *g, int depth) {
    static const Op ops[] = {ADD,       ADD,       SUB,       MUL, MUL, FLOOR_DIV, FLOOR_DIV,
                             FLOOR_MOD, FLOOR_MOD, TRUNC_DIV, MIN, MAX, TRUNC_MOD, SELECT};
    Op op = DICE_PICK(&g->dice, ops);
    Expr *a = random_index(g, depth - 1);
    if (op == SELECT) {
        Expr *condition = random_condition(g, 0);
        op = chance(g, 50) ? SELECT : IF_THEN_ELSE;
        return choice(g, op, condition, a, random_index(g, 0));
    }
    bool scales = op >= MUL && op <= TRUNC_MOD;
    return binary(g, op, a,
                  scales && chance(g, op == MUL ? 93 : 96) ? random_factor(g) : random_index(g, 0));
}

Expr *random_index(Generator *g, int depth) {
    if (depth > 0 && sometimes(g, WITH_TYPES, 40))
        return awkward_index(g);
    if (depth > 0 && g->place.buffers && sometimes(g, WITH_INPUTS, 12))
        return random_load(g);
    if (depth > 0 && chance(g, 60))
        return random_operation(g, depth);
    Expr *base = chance(g, g->place.concurrent ? 75 : 35) ? fused(g)
                 : chance(g, 85)                          ? random_variable(g)
                                                          : number(g, 0, 4);
    return chance(g, 25) ? expr_plus(g->arena, base, roll(g, -2, 2)) : base;
}

Expr *random_condition(Generator *g, int depth) {
    static const Op comparisons[] = {LT, LT, LT, LE, LE, EQ, NE};
    if (depth > 0 && chance(g, 30)) {
        Op op = (Op)roll(g, NOT, OR);
        Expr *a = random_condition(g, depth - 1);
        return binary(g, op, a, op == NOT ? NULL : random_condition(g, depth - 1));
    }
    Op op = DICE_PICK(&g->dice, comparisons);
    if (sometimes(g, WITH_TYPES, 25)) {
        Expr *a = awkward(g, (Type)roll(g, I8, I64), 1);
        return binary(g, op, a, awkward_constant(g, a->type));
    }
    Expr *a = random_index(g, 1);
    Expr *b = chance(g, 50)   ? number(g, 0, 6)
              : chance(g, 50) ? random_factor(g)
                              : random_variable(g);
    return chance(g, 75) ? binary(g, op, a, b) : binary(g, op, b, a);
}

Expr *random_extent(Generator *g) {
    if (!g->kernel->symbolic || chance(g, 45))
        return number(g, 2, 5);
    Expr *size = expr_variable(g->arena, N);
    if (chance(g, 65))
        return size;
    size = expr_plus(g->arena, size, roll(g, -1, 2));
    return chance(g, 50) ? size : binary(g, FLOOR_DIV, size, number(g, 2, 3));
}

Expr *new_cell(Generator *g, int buffer, Expr *first, Expr *second) {
    Expr *cell = expr_new(g->arena, CELL, g->kernel->buffers[buffer].type, first, second);
    cell->value = buffer;
    VEC_PUSH(g->arena, g->kernel->cells, cell);
    return cell;
}

static bool is_plain(const Expr *expr) {
    return !expr || (expr->op != CELL && is_plain(expr->args[0]) && is_plain(expr->args[1]) &&
                     is_plain(expr->args[2]));
}

// The latest access to the buffer whose indices mean something here, or NULL.
static const Expr *earlier_cell(const Generator *g, int buffer) {
    for (size_t i = g->kernel->cells.count; i-- > 0;) {
        const Expr *cell = g->kernel->cells.items[i];
        if (cell->value == buffer && !(expr_variables(cell) & ~g->place.variables) &&
            is_plain(cell->args[0]) && is_plain(cell->args[1]))
            return cell;
    }
    return NULL;
}

Expr *random_cell(Generator *g, int buffer) {
    if (g->kernel->buffers[buffer].is_counter)
        return new_cell(g, buffer, number(g, 0, chance(g, 20)), NULL);
    const Expr *earlier = chance(g, 65) ? earlier_cell(g, buffer) : NULL;
    Expr *indices[2] = {0};
    for (int i = 0; i < g->kernel->buffers[buffer].rank; i++) {
        if (!earlier)
            indices[i] = random_index(g, roll(g, 0, g->place.concurrent ? 1 : 2));
        else
            indices[i] = expr_plus(g->arena, earlier->args[i], chance(g, 70) ? 0 : roll(g, -1, 1));
    }
    return new_cell(g, buffer, indices[0], indices[1]);
}

Expr *random_data(Generator *g) {
    if (chance(g, 15))
        return chance(g, 60) ? number(g, 0, 1) : random_variable(g);
    Expr *value = random_load(g);
    if (chance(g, 25))
        return binary(g, ADD, value, chance(g, 70) ? random_load(g) : number(g, 1, 2));
    if (chance(g, 80))
        return value;
    Expr *condition = random_condition(g, 1);
    return choice(g, chance(g, 25) ? SELECT : IF_THEN_ELSE, condition, value,
                  expr_constant(g->arena, I32, 0));
}
