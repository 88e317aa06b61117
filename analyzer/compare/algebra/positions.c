// The position of the greatest or least of some floats, as argmax finds it. It is a function of the
// set of values and their positions, in whichever order the choices were made.
#include "analyzer/compare/algebra/forms.h"
#include "ir/scalar_inline.h"

enum { MOST_DEPTH = 2048, MOST_TEST_DEPTH = 6 };

typedef struct {
    IrOp extreme;   // min or max
    bool takes_low; // of equal values, the lowest position
} PositionRule;

typedef struct {
    FormRef members; // values, with their positions for ratios; NULL if it is no such position
    FormRef extreme;
    int64_t least, greatest;
} ExtremePosition;

// A choice between two positions, in one of the cases that its condition can tell apart.
typedef struct {
    AlgRef positions[2], values[2];
    int order;     // the sign of values[0] - values[1]
    bool is_lower; // positions[0]; where the two are equal, the choice makes no difference
} ChoiceCase;

static AlgRef first_float_test(AlgRef test, int depth) {
    if (test->kind == ALG_APPLY && test->count == 2 && ir_type_is_float(test->operands[0]->type) &&
        test->operands[0] != test->operands[1])
        return test;
    AlgRef found = NULL;
    for (size_t i = 0; !found && depth && i < test->count; i++) {
        if (test->operands[i]->type.code == IR_BOOL)
            found = first_float_test(test->operands[i], depth - 1);
    }
    return found;
}

// Whether x < y compares these two positions. A constant may have been raised by one.
static bool compares(AlgRef x, AlgRef y, AlgRef first, AlgRef second) {
    return x == first &&
           (y == second || (y->kind == ALG_CONSTANT && second->kind == ALG_CONSTANT &&
                            y->constant.i > second->constant.i && y->number == second->number + 1));
}

// 1, 0, or -1 if the case does not tell.
static int truth_of(AlgRef test, const ChoiceCase *c, int depth) {
    if (test->kind == ALG_CONSTANT || !depth || test->kind == ALG_ATOM)
        return test->kind == ALG_CONSTANT ? (int)test->number : -1;
    AlgRef x = test->operands[0], y = test->operands[test->count - 1];
    if (x->type.code == IR_BOOL) {
        int first = truth_of(x, c, depth - 1);
        if (first < 0 || test->op == IR_OP_BITWISE_NOT)
            return first < 0 ? first : !first;
        if (test->kind == ALG_SELECT)
            return truth_of(test->operands[first ? 1 : 2], c, depth - 1);
        if (test->op != IR_OP_BITWISE_AND && test->op != IR_OP_BITWISE_OR)
            return -1;
        return first == (test->op == IR_OP_BITWISE_OR) ? first : truth_of(y, c, depth - 1);
    }
    for (int i = 0; i < 2 && test->op >= IR_OP_EQ && test->op <= IR_OP_LE; i++) {
        int order = i ? -c->order : c->order;
        if (x == c->values[i] && y == c->values[!i])
            return ir_scalar_order(test->op, order<0, !order, order> 0);
        if (test->op == IR_OP_LT && compares(x, y, c->positions[i], c->positions[!i]))
            return c->is_lower != i;
    }
    return -1;
}

static bool follows_rule(AlgRef test, ChoiceCase c, PositionRule rule,
                         const ExtremePosition *arms) {
    for (int i = 0; i < 6; i++) {
        c.order = i / 2 - 1;
        c.is_lower = i % 2;
        bool is_possible = arms[!c.is_lower].least < arms[c.is_lower].greatest;
        bool takes_first =
            c.order ? (c.order > 0) == (rule.extreme == IR_OP_MAX) : c.is_lower == rule.takes_low;
        if (is_possible && truth_of(test, &c, MOST_TEST_DEPTH) != takes_first)
            return false;
    }
    return true;
}

// NULL unless each value is the extreme of its arm, which a constant position says nothing of.
static FormRef joined_members(Algebra *algebra, const AlgRef *values, const ExtremePosition *arms) {
    FormRef forms[2];
    for (size_t i = 0; i < 2; i++) {
        forms[i] = form_of(algebra, values[i], ALG_FLAT);
        if ((forms[i]->is_wild && !form_infinite_sign(forms[i])) ||
            (arms[i].members && arms[i].extreme != forms[i]))
            return NULL;
    }
    size_t mark = algebra->parts.count, kept = mark;
    for (size_t i = 0; i < 2; i++) {
        if (!arms[i].members)
            form_push(algebra, forms[i], (Ratio){arms[i].least, 1, 0});
        for (size_t k = 0; arms[i].members && k < arms[i].members->count; k++)
            form_push(algebra, arms[i].members->parts[k].form, arms[i].members->parts[k].ratio);
    }
    form_sort(algebra, mark);
    FormPart *parts = algebra->parts.items;
    for (size_t i = mark; i < algebra->parts.count; i++) {
        if (kept == mark || memcmp(&parts[kept - 1], &parts[i], sizeof *parts) != 0)
            parts[kept++] = parts[i];
    }
    algebra->parts.count = kept;
    return form_finish(algebra, &(struct NormalForm){.kind = FORM_MEMBERS}, mark);
}

static ExtremePosition position_of(Algebra *algebra, AlgRef value, PositionRule rule, int depth);

static ExtremePosition position_of_choice(Algebra *algebra, AlgRef choice, PositionRule rule,
                                          int depth) {
    AlgRef test = first_float_test(choice->operands[0], MOST_TEST_DEPTH);
    ExtremePosition arms[2], none = {0};
    if (!test)
        return none;
    for (size_t i = 0; i < 2; i++) {
        AlgRef arm = choice->operands[1 + i];
        if (arm->kind == ALG_CONSTANT)
            arms[i] = (ExtremePosition){.least = arm->constant.i, .greatest = arm->constant.i};
        else
            arms[i] = position_of(algebra, arm, rule, depth + 1);
        if (arm->kind != ALG_CONSTANT && !arms[i].members)
            return none;
    }
    for (size_t i = 0; i < 2; i++) {
        ChoiceCase c = {{choice->operands[1], choice->operands[2]},
                        {test->operands[i], test->operands[!i]}};
        if (!follows_rule(choice->operands[0], c, rule, arms))
            continue;
        AlgRef extreme = alg_binary(algebra, rule.extreme, c.values[0], c.values[1]);
        ExtremePosition both = {joined_members(algebra, c.values, arms)};
        both.extreme = form_of(algebra, extreme, ALG_FLAT);
        both.least = arms[arms[1].least < arms[0].least].least;
        both.greatest = arms[arms[1].greatest > arms[0].greatest].greatest;
        return both;
    }
    return none;
}

static ExtremePosition position_of(Algebra *algebra, AlgRef value, PositionRule rule, int depth) {
    Map *known = &algebra->positions[(rule.extreme == IR_OP_MAX) * 2 + rule.takes_low];
    if (value->kind != ALG_SELECT || depth > MOST_DEPTH || form_is_exhausted(algebra, ALG_FLAT))
        return (ExtremePosition){0};
    if (!map_get(known, value)) {
        ExtremePosition found = position_of_choice(algebra, value, rule, depth);
        map_put(algebra->arena, known, value, arena_copy(algebra->arena, &found, sizeof found));
    }
    return *(ExtremePosition *)map_get(known, value);
}

bool are_one_position(Algebra *algebra, AlgRef a, AlgRef b) {
    for (int i = 0; i < 4 && a->type.code == IR_INT; i++) {
        PositionRule rule = {i / 2 ? IR_OP_MIN : IR_OP_MAX, i % 2};
        FormRef members = position_of(algebra, a, rule, 0).members;
        if (members && members == position_of(algebra, b, rule, 0).members)
            return true;
    }
    return false;
}
