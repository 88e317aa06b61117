// The search over strides against every pair of points.
#include "analyzer/prove/strides.h"

#include "tests/analyzer/prove/formulas.h"

enum { MEETINGS = 2 };

typedef enum { FREE, SAME, DISTINCT } Role;

typedef struct {
    Formula facts[2], addresses[MEETINGS][2];
    Role roles[VARIABLES];
    Instances instances;
} Pair;

static void choose_meetings(World *world, Pair *pair) {
    Dice *dice = &world->dice;
    for (int i = 0, count = dice_between(dice, 1, MEETINGS); i < count; i++) {
        Formula left = dice_chance(dice, 80) ? random_linear(world) : random_value(world, 1);
        Formula right = dice_chance(dice, 70) ? left : random_linear(world);
        if (dice_chance(dice, 35)) {
            int divisor = dice_between(dice, 2, 5), stride = divisor + dice_between(dice, -1, 2);
            right = padded(world, right, dice_between(dice, 0, 1), divisor, stride);
            left = padded(world, left, 0, divisor, stride);
        }
        Interval gap = {0, 0};
        gap.lo = dice_chance(dice, 60) ? 0 : dice_between(dice, -3, 2);
        gap.hi = gap.lo + (dice_chance(dice, 60) ? 0 : dice_between(dice, 1, 3));
        pair->addresses[i][0] = left;
        pair->addresses[i][1] = right;
        VEC_PUSH(world->arena, pair->instances.meetings, (Meeting){left->term, right->term, gap});
    }
}

static Pair random_pair(World *world) {
    Pair pair = {.roles[SIZE] = SAME, .facts[0] = random_facts(world)};
    pair.facts[1] = dice_chance(&world->dice, 50) ? pair.facts[0] : random_facts(world);
    Instances *instances = &pair.instances;
    instances->left_facts = pair.facts[0]->term;
    instances->right_facts = pair.facts[1]->term;
    instances->own_from = world->variables[COUNTER]->id;
    int distinct = dice_between(&world->dice, COUNTER, VARIABLES - 1);
    for (int which = COUNTER; which < VARIABLES; which++) {
        Role role = which == distinct ? DISTINCT : (Role)dice_between(&world->dice, FREE, DISTINCT);
        pair.roles[which] = role;
        if (role == SAME)
            VEC_PUSH(world->arena, instances->same, world->variables[which]);
        if (role == DISTINCT)
            VEC_PUSH(world->arena, instances->distinct, world->variables[which]);
    }
    choose_meetings(world, &pair);
    return pair;
}

static bool roles_allow(const Pair *pair, const Point *left, const Point *right) {
    bool differ = false;
    for (int which = 0; which < VARIABLES; which++) {
        bool equal = left->values[which] == right->values[which];
        if (pair->roles[which] == SAME && !equal)
            return false;
        differ |= pair->roles[which] == DISTINCT && !equal;
    }
    return differ;
}

typedef struct {
    const Point *point;
    Wide addresses[MEETINGS];
} Visit;
typedef VEC(Visit) Visits;

static Visits visits_of(World *world, const Pair *pair, int side) {
    Visits visits = {0};
    VEC_EACH (point, world->points) {
        Visit visit = {point};
        bool happens = formula_holds(pair->facts[side], point);
        for (size_t i = 0; happens && i < pair->instances.meetings.count; i++)
            happens = formula_at(pair->addresses[i][side], point, &visit.addresses[i]);
        if (happens)
            VEC_PUSH(world->arena, visits, visit);
    }
    return visits;
}

static bool meet(const Pair *pair, const Visit *left, const Visit *right) {
    for (size_t i = 0; i < pair->instances.meetings.count; i++) {
        Wide gap = left->addresses[i] - right->addresses[i];
        if (!interval_within((Interval){gap, gap}, pair->instances.meetings.items[i].gap))
            return false;
    }
    return roles_allow(pair, left->point, right->point);
}

// Where the two instances meet, or NULL.
static const char *find_meeting(World *world, const Pair *pair) {
    Visits lefts = visits_of(world, pair, 0), rights = visits_of(world, pair, 1);
    VEC_EACH (left, lefts) {
        VEC_EACH (right, rights) {
            if (meet(pair, left, right))
                return arena_format(world->arena, "%s\n%s", world_text(world, left->point),
                                    world_text(world, right->point));
        }
    }
    return NULL;
}

Test(strides, keep_apart_only_what_never_meets) {
    Seeds seeds = dice_seeds(2000);
    unsigned apart = 0, proofs = 0;
    for (unsigned seed = seeds.first; seed < seeds.end; seed++) {
        World *world = world_new(seed, (seed % 4 ? 0 : WITH_PRODUCTS | WITH_LOADS) |
                                           (seed % 9 ? 0 : WITH_HUGE_VALUES));
        Pair pair = random_pair(world);
        bool proved = strides_keep_apart(world->prover, &pair.instances);
        const char *meeting = find_meeting(world, &pair);
        REQUIRE(!proved || !meeting, "%s meets %s\n%s", pair.addresses[0][0]->text,
                pair.addresses[0][1]->text, meeting);
        apart += !meeting;
        proofs += proved;
        world_free(world);
    }
    cr_assert_gt(proofs, apart / 2, "%u of %u", proofs, apart);
}

// They meet at i = 5000 and j = 5001, which is further than the search goes.
Test(strides, a_search_that_gives_up_proves_nothing) {
    World *world = world_new(0, 0);
    Terms *terms = world->terms;
    Instances instances = {.left_facts = terms->one, .right_facts = terms->one};
    instances.own_from = terms_mark(terms);
    Term i = term_counter(terms, "i", term_constant(terms, 100000));
    Term j = term_counter(terms, "j", term_constant(terms, 100000));
    Term left = term_scale(terms, i, 10007), right = term_scale(terms, j, 9973);
    Wide gap = 10007 * 5000 - 9973 * 5001;
    VEC_PUSH(world->arena, instances.meetings, (Meeting){left, right, {gap, gap}});
    VEC_PUSH(world->arena, instances.distinct, i);
    cr_assert_not(strides_keep_apart(world->prover, &instances));
    world_free(world);
}
