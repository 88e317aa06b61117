#include "tests/analyzer/prove/formulas.h"

#include "ir/support/text.h"

// clang-format off
typedef enum {
    CONSTANT, VARIABLE, LOAD, ADD, SUB, MUL, DIV, MOD, TRUNC_DIV, TRUNC_MOD, MIN, MAX, ABS,
    WRAP_SIGNED, WRAP_UNSIGNED, BIT_AND, BIT_OR, BIT_XOR, LEFT, RIGHT, CHOICE,
    LE, LT, EQ, NE, BELOW, TRUTH, NOT, AND, OR, IMPLIES,
} Op;

static const char *const op_names[] = {
    "", "", "load", "add", "sub", "mul", "div", "mod", "trunc_div", "trunc_mod", "min", "max", "abs",
    "wrap_signed", "wrap_unsigned", "bit_and", "bit_or", "bit_xor", "left", "right", "choice",
    "le", "lt", "eq", "ne", "below", "truth", "not", "and", "or", "implies",
};
// clang-format on

static const char *const variable_names[] = {"n", "i", "x", "y"};
static const Interval loaded = {-2, 4};

enum { SHIFT_BITS = 8, SAMPLES = 60 };

// ---- The evaluator

static Wide floor_mod(Wide a, Wide b) {
    return b ? (a % b + b) % b : a;
}

static Wide floor_div(Wide a, Wide b) {
    return b ? (a - floor_mod(a, b)) / b : 0;
}

static Wide content_at(Wide index) {
    return floor_mod(index * 5 + floor_div(index, 3), 7) - 2;
}

static Wide apply(Op op, Wide a, Wide b, Wide c) {
    switch (op) {
    case LOAD: return content_at(a);
    case ADD: return a + b;
    case SUB: return a - b;
    case MUL: return __builtin_mul_overflow(a, b, &c) ? WIDE_INFINITY : c;
    case DIV: return floor_div(a, b);
    case MOD: return floor_mod(a, b);
    case TRUNC_DIV: return b ? a / b : 0;
    case TRUNC_MOD: return b ? a % b : a;
    case MIN: return a < b ? a : b;
    case MAX: return a < b ? b : a;
    case ABS: return a < 0 ? -a : a;
    case WRAP_SIGNED: return floor_mod(a + b / 2, b) - b / 2;
    case WRAP_UNSIGNED: return floor_mod(a, b);
    case BIT_AND: return a & b;
    case BIT_OR: return a | b;
    case BIT_XOR: return a ^ b;
    case LEFT: return a * ((Wide)1 << (int)b);
    case RIGHT: return floor_div(a, (Wide)1 << (int)b);
    case CHOICE: return a ? b : c;
    case LE: return a <= b;
    case LT: return a < b;
    case EQ: return a == b;
    case NE: return a != b;
    case BELOW: return 0 <= a && a < b;
    case TRUTH: return a != 0;
    case NOT: return !a;
    case AND: return a && b;
    case OR: return a || b;
    default: return !a || b;
    }
}

bool formula_at(Formula formula, const Point *point, Wide *value) {
    if (formula->op <= VARIABLE) {
        *value = formula->op == CONSTANT ? formula->value : point->values[(int)formula->value];
        return true;
    }
    Wide args[3] = {0};
    for (int i = 0; i < 3 && formula->args[i]; i++) {
        if (!formula_at(formula->args[i], point, &args[i]))
            return false;
    }
    *value = apply(formula->op, args[0], args[1], args[2]);
    return *value > -WIDE_INFINITY / 4 && *value < WIDE_INFINITY / 4;
}

bool formula_holds(Formula formula, const Point *point) {
    Wide value = 0;
    return formula_at(formula, point, &value) && value;
}

// ---- The same as terms

static Term build(Terms *terms, Op op, Term a, Term b, Term c) {
    static Term (*const binary[])(Terms *, Term, Term) = {
        [ADD] = term_add, [SUB] = term_sub, [MUL] = term_mul,
        [DIV] = term_div, [MOD] = term_mod, [TRUNC_DIV] = term_trunc_div,
        [MIN] = term_min, [MAX] = term_max, [TRUNC_MOD] = term_trunc_mod,
        [LE] = term_le,   [LT] = term_lt,   [BELOW] = term_below,
        [EQ] = term_eq,   [NE] = term_ne,   [IMPLIES] = term_implies,
        [AND] = term_and, [OR] = term_or};
    switch (op) {
    case LOAD: return term_apply(terms, 1, "load", ORIGIN_INPUT, loaded, &a, 1);
    case ABS: return term_abs(terms, a);
    case WRAP_SIGNED: return term_wrap(terms, a, (Interval){-b->constant / 2, b->constant / 2 - 1});
    case WRAP_UNSIGNED: return term_wrap(terms, a, (Interval){0, b->constant - 1});
    case BIT_AND: return term_bitwise(terms, TERM_BIT_AND, a, b);
    case BIT_OR: return term_bitwise(terms, TERM_BIT_OR, a, b);
    case BIT_XOR: return term_bitwise(terms, TERM_BIT_XOR, a, b);
    case LEFT:
    case RIGHT: return term_shift(terms, a, b, op == LEFT, SHIFT_BITS);
    case CHOICE: return term_choice(terms, a, b, c);
    case TRUTH: return term_truth(terms, a);
    case NOT: return term_not(terms, a);
    default: return binary[op](terms, a, b);
    }
}

static Formula keep(World *world, struct Formula formula) {
    return arena_copy(world->arena, &formula, sizeof formula);
}

static Formula constant(World *world, Wide value) {
    return keep(world, (struct Formula){CONSTANT, value, .term = term_constant(world->terms, value),
                                        .text = arena_strdup(world->arena, wide_text(value).text)});
}

static Formula variable(World *world, int which) {
    return keep(world, (struct Formula){VARIABLE, which, .term = world->variables[which],
                                        .text = variable_names[which]});
}

static Formula make(World *world, Op op, Formula a, Formula b, Formula c) {
    Term term = build(world->terms, op, a->term, (b ? b : a)->term, (c ? c : a)->term);
    const char *text =
        arena_format(world->arena, "%s(%s%s%s%s%s)", op_names[op], a->text, b ? ", " : "",
                     b ? b->text : "", c ? ", " : "", c ? c->text : "");
    return keep(world, (struct Formula){op, 0, {a, b, c}, term, text});
}

// ---- The generator

static Wide huge_value(Dice *dice) {
    static const int bits[] = {8, 16, 31, 32, 63, 64};
    Wide power = (Wide)1 << DICE_PICK(dice, bits);
    power += dice_between(dice, -1, 1);
    return dice_chance(dice, 30) ? -power : power;
}

static Formula random_constant(World *world) {
    static const int usual[] = {-8, -4, -3, -2, -1, 0, 1, 1, 2,  2, 2,
                                3,  3,  4,  4,  5,  6, 7, 8, 12, 16};
    if ((world->features & WITH_HUGE_VALUES) && dice_chance(&world->dice, 25))
        return constant(world, huge_value(&world->dice));
    return constant(world, DICE_PICK(&world->dice, usual));
}

static Formula random_variable(World *world) {
    return variable(world, dice_between(&world->dice, 0, VARIABLES - 1));
}

Formula random_linear(World *world) {
    Formula sum = dice_chance(&world->dice, 50) ? constant(world, 0) : random_constant(world);
    for (int parts = dice_between(&world->dice, 1, 3); parts--;) {
        Formula part = random_variable(world);
        bool product = (world->features & WITH_PRODUCTS) && dice_chance(&world->dice, 25);
        if (product || dice_chance(&world->dice, 60))
            part = make(world, MUL, part, product ? variable(world, SIZE) : random_constant(world),
                        NULL);
        sum = make(world, ADD, sum, part, NULL);
    }
    return sum;
}

static Formula random_operand(World *world, Op op, int depth) {
    static const int moduli[] = {2, 3, 4, 8, 32, 64};
    Dice *dice = &world->dice;
    if (op == LOAD || op == ABS)
        return NULL;
    if (op == WRAP_SIGNED || op == WRAP_UNSIGNED)
        return constant(
            world,
            (Wide)1 << moduli[dice_between(dice, 0, world->features & WITH_HUGE_VALUES ? 5 : 3)]);
    if (op == LEFT || op == RIGHT) {
        Formula count = random_value(world, 0);
        return make(world, MOD, count, constant(world, dice_between(dice, 2, 4)), NULL);
    }
    unsigned needs = op >= MUL && op <= TRUNC_MOD     ? WITH_PRODUCTS
                     : op >= BIT_AND && op <= BIT_XOR ? WITH_BITS
                                                      : 0;
    if (needs == WITH_BITS && !(world->features & needs))
        return constant(world, (Wide)3 << dice_between(dice, 0, 2));
    if (needs && (!(world->features & needs) || dice_chance(dice, 50)))
        return random_constant(world);
    return needs && dice_chance(dice, 40) ? variable(world, SIZE) : random_value(world, depth);
}

static Formula random_operation(World *world, int depth) {
    static const Op ops[] = {LOAD, ADD,    ADD,     SUB,         SUB,           MUL,       MUL,
                             DIV,  DIV,    DIV,     MOD,         MOD,           MOD,       MIN,
                             MAX,  ABS,    LEFT,    RIGHT,       TRUNC_DIV,     TRUNC_MOD, CHOICE,
                             LE,   BIT_OR, BIT_AND, WRAP_SIGNED, WRAP_UNSIGNED, BIT_XOR};
    Op op = DICE_PICK(&world->dice, ops);
    if (op == LE)
        return random_condition(world, depth - 1);
    if (op == LOAD && !(world->features & WITH_LOADS))
        op = ADD;
    Formula a = random_value(world, depth - 1);
    Formula b = random_operand(world, op, depth - 1);
    return op == CHOICE ? make(world, op, random_condition(world, depth - 1), a, b)
                        : make(world, op, a, b, NULL);
}

Formula random_value(World *world, int depth) {
    Dice *dice = &world->dice;
    if (world->made.count && dice_chance(dice, 20))
        return world->made.items[dice_between(dice, 0, (int)world->made.count - 1)];
    if (depth <= 0)
        return dice_chance(dice, 50)   ? random_linear(world)
               : dice_chance(dice, 80) ? random_variable(world)
                                       : random_constant(world);
    Formula value = random_operation(world, depth);
    if (depth <= 2)
        VEC_PUSH(world->arena, world->made, value);
    return value;
}

Formula random_condition(World *world, int depth) {
    static const Op comparisons[] = {LE, LE, LT, LT, EQ, NE, BELOW, TRUTH};
    static const Op connectives[] = {NOT, AND, AND, OR, IMPLIES};
    if (depth > 0 && dice_chance(&world->dice, 40)) {
        Op op = DICE_PICK(&world->dice, connectives);
        Formula a = random_condition(world, depth - 1);
        return make(world, op, a, op == NOT ? NULL : random_condition(world, depth - 1), NULL);
    }
    Op op = DICE_PICK(&world->dice, comparisons);
    Formula a = random_value(world, depth);
    return make(world, op, a, op == TRUTH ? NULL : random_value(world, depth - 1), NULL);
}

Formula random_facts(World *world) {
    Formula facts = make(world, LT, variable(world, COUNTER), variable(world, SIZE), NULL);
    for (int count = dice_between(&world->dice, 0, 3); count--;) {
        Formula fact = random_condition(world, dice_between(&world->dice, 0, 1));
        facts = make(world, AND, facts, fact, NULL);
    }
    return facts;
}

Formula padded(World *world, Formula value, int shift, int divisor, int stride) {
    Formula moved = make(world, ADD, value, constant(world, shift), NULL);
    Formula length = constant(world, divisor);
    Formula row = make(world, DIV, moved, length, NULL);
    Formula start = make(world, MUL, row, constant(world, stride), NULL);
    return make(world, ADD, start, make(world, MOD, moved, length, NULL), NULL);
}

Formula tight_goal(World *world, Formula facts, Formula value) {
    Formula other = dice_chance(&world->dice, 50) ? constant(world, 0) : random_value(world, 0);
    Formula gap = dice_chance(&world->dice, 50) ? make(world, SUB, value, other, NULL)
                                                : make(world, SUB, other, value, NULL);
    Wide least = WIDE_INFINITY, here = 0;
    VEC_EACH (point, world->points) {
        if (formula_holds(facts, point) && formula_at(gap, point, &here) && here < least)
            least = here;
    }
    least = least == WIDE_INFINITY ? 0 : least + dice_between(&world->dice, -1, 1);
    static const Op comparisons[] = {LE, LE, LE, LT, NE, EQ};
    return make(world, DICE_PICK(&world->dice, comparisons), constant(world, least), gap, NULL);
}

// ---- Worlds

static Interval random_range(World *world) {
    static const Interval huge[] = {{INT32_MIN, INT32_MAX}, {0, UINT32_MAX},
                                    {INT64_MIN, INT64_MAX}, {0, UINT64_MAX},
                                    {1, WIDE_INFINITY},     {-WIDE_INFINITY, WIDE_INFINITY},
                                    {-WIDE_INFINITY, -1}};
    if ((world->features & WITH_HUGE_VALUES) && dice_chance(&world->dice, 70))
        return DICE_PICK(&world->dice, huge);
    int lo = dice_chance(&world->dice, 50) ? 0 : dice_between(&world->dice, -6, 3);
    return (Interval){lo, lo + dice_between(&world->dice, 0, 5)};
}

static Wide sample(Dice *dice, Interval range) {
    Wide value = dice_chance(dice, 50) ? dice_between(dice, -9, 9) : huge_value(dice);
    return value < range.lo ? range.lo : value > range.hi ? range.hi : value;
}

static void add_points(World *world, Point point, int which) {
    if (which == VARIABLES) {
        VEC_PUSH(world->arena, world->points, point);
        return;
    }
    Interval range =
        which == COUNTER ? (Interval){0, point.values[SIZE] - 1} : world->variables[which]->range;
    if (world->features & WITH_HUGE_VALUES)
        range.lo = range.hi = sample(&world->dice, range);
    for (point.values[which] = range.lo; point.values[which] <= range.hi; point.values[which]++)
        add_points(world, point, which + 1);
}

World *world_new(unsigned seed, unsigned features) {
    Arena *arena = arena_new(NULL);
    World *world = ARENA_NEW(arena, World);
    *world = (World){arena, {seed}, seed, features, terms_new(arena)};
    world->prover = prover_new(world->terms);
    bool huge = features & WITH_HUGE_VALUES;
    Term *variables = world->variables;
    variables[SIZE] = term_var(world->terms, "n", ORIGIN_SIZE,
                               (Interval){1, huge ? INT32_MAX : dice_between(&world->dice, 2, 5)});
    variables[COUNTER] = term_counter(world->terms, "i", variables[SIZE]);
    for (int which = COUNTER + 1; which < VARIABLES; which++)
        variables[which] =
            term_var(world->terms, variable_names[which], ORIGIN_LOOP, random_range(world));
    for (int i = 0; i < (huge ? SAMPLES : 1); i++)
        add_points(world, (Point){0}, 0);
    return world;
}

void world_free(World *world) {
    arena_free(world->arena);
}

static Wide interpret_load(Model *model, Term application) {
    return content_at(model_value(model, application->args[0]));
}

Model *model_at(World *world, const Point *point) {
    Model *model = model_new(world->arena);
    model->interpret = interpret_load;
    for (int which = 0; which < VARIABLES; which++)
        model_assign(model, world->variables[which], point->values[which]);
    return model;
}

Point point_of(const World *world, Model *model) {
    Point point;
    for (int which = 0; which < VARIABLES; which++)
        point.values[which] = model_value(model, world->variables[which]);
    return point;
}

const char *world_text(const World *world, const Point *point) {
    Text text = {.arena = world->arena};
    text_format(&text, "seed %u", world->seed);
    for (int which = 0; which < VARIABLES; which++) {
        Interval range = world->variables[which]->range;
        text_format(&text, ", %s in %s..%s", variable_names[which], wide_text(range.lo).text,
                    wide_text(range.hi).text);
        if (point)
            text_format(&text, " is %s", wide_text(point->values[which]).text);
    }
    return text_string(&text);
}
