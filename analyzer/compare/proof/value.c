#include "analyzer/compare/proof/value.h"

#include "analyzer/compare/algebra/algebra.h"
#include <string.h>

enum { DEEPEST_VALUE = 3000, DEEPEST_ARM = 6 };

static uint32_t hash_of(const struct ValNode *shape) {
    uint64_t parts[] = {shape->kind, shape->op, shape->number, shape->term ? shape->term->id : 0};
    uint64_t hash = shape->type.bits;
    for (size_t i = 0; i < COUNT_OF(parts) + shape->count; i++) {
        hash += i < COUNT_OF(parts) ? parts[i] : shape->args[i - COUNT_OF(parts)]->id;
        hash *= UINT64_C(0x9E3779B97F4A7C15);
        hash ^= hash >> 32;
    }
    return (uint32_t)hash;
}

static bool same_shape(const struct ValNode *a, const struct ValNode *b) {
    return a->kind == b->kind && a->op == b->op && ir_type_equal(a->type, b->type) &&
           a->number == b->number && a->term == b->term && a->counter == b->counter &&
           a->count == b->count && !memcmp(a->args, b->args, a->count * sizeof(Val));
}

static Val *slot_for(const Vals *vals, const struct ValNode *shape, uint32_t hash) {
    for (size_t at = hash;; at++) {
        Val *slot = &vals->table[at & (vals->capacity - 1)];
        if (!*slot || ((*slot)->hash == hash && same_shape(*slot, shape)))
            return slot;
    }
}

static void grow_table(Vals *vals) {
    vals->capacity = vals->capacity ? vals->capacity * 4 : 256;
    vals->table = ARENA_ARRAY(vals->ix->arena, Val, vals->capacity);
    VEC_EACH (value, vals->all)
        *slot_for(vals, *value, (*value)->hash) = *value;
}

static void summarise(Indices *ix, Val node) {
    ValKind kind = node->kind;
    node->vars = node->term ? vars_of(ix, node->term) : ix->none;
    bool has_holes = node->term && node->term->origins & ORIGIN_UNSETTLED;
    node->inputs = kind == VAL_INPUT ? UINT64_C(1) << node->number % 64 : 0;
    node->is_index =
        is_integral(node->type) && kind != VAL_INPUT && kind != VAL_LOAD && kind <= VAL_CASE;
    node->loads = kind == VAL_LOAD || (kind == VAL_INPUT && has_holes);
    node->has_loop = kind == VAL_LOOP;
    node->has_case = kind == VAL_CASE;
    for (size_t i = 0; i < node->count; i++) {
        Val arg = node->args[i];
        const VarSet *vars = arg->vars;
        if (kind == VAL_LOOP && i)
            vars = vars_without(ix, vars_without(ix, vars, node->counter), node->args[2]->term);
        node->vars = vars_union(ix, node->vars, vars);
        node->inputs |= arg->inputs;
        node->is_index &= arg->is_index;
        node->loads |= arg->loads;
        node->has_loop |= arg->has_loop;
        node->has_case |= arg->has_case && kind != VAL_LOOP;
        node->unknown = node->unknown ? node->unknown : arg->unknown;
        node->depth = arg->depth >= node->depth ? arg->depth + 1 : node->depth;
    }
}

Val val_make(Vals *vals, const struct ValNode *shape) {
    if (vals->all.count * 2 >= vals->capacity)
        grow_table(vals);
    uint32_t hash = hash_of(shape);
    Val *slot = slot_for(vals, shape, hash);
    if (!*slot) {
        Val node = *slot = arena_copy(vals->ix->arena, shape, sizeof *shape);
        node->id = (uint32_t)vals->all.count;
        node->hash = hash;
        summarise(vals->ix, node);
        VEC_PUSH(vals->ix->arena, vals->all, node);
    }
    return (*slot)->depth > DEEPEST_VALUE
               ? val_unknown(vals, shape->type, "its value is too long a chain of operations")
               : *slot;
}

Val val_index(Vals *vals, IrType type, Term term) {
    return VAL(vals, VAL_INDEX, .type = type, .term = term);
}

Val val_number(Vals *vals, IrType type, double number) {
    if (is_integral(type))
        return val_index(vals, type, term_constant(vals->ix->terms, (Wide)number));
    return VAL(vals, VAL_FLOAT, .type = type,
               .number = (IrScalar){.f = ir_scalar_round(type, number)}.u);
}

bool val_is_number(Val value, double number) {
    return value->kind == VAL_FLOAT
               ? (IrScalar){.u = value->number}.f == number
               : value->kind == VAL_INDEX && term_is(value->term, (Wide)number);
}

bool val_is_reduction(IrOp op) {
    return op == IR_OP_ADD || op == IR_OP_MUL || op == IR_OP_MIN || op == IR_OP_MAX ||
           op == IR_OP_AND || op == IR_OP_OR || op == IR_OP_BITWISE_AND || op == IR_OP_BITWISE_OR ||
           op == IR_OP_BITWISE_XOR;
}

bool val_is_rounding(Val value) {
    return value->kind == VAL_CAST && alg_cast_only_rounds(value->args[0]->type, value->type);
}

bool val_sees_bits(Val value) {
    return value->kind == VAL_REINTERPRET || alg_op_sees_bits(value->op);
}

Val val_unknown(Vals *vals, IrType type, const char *reason) {
    return VAL(vals, VAL_UNKNOWN, .type = type, .number = vals->all.count, .unknown = reason);
}

Val val_carry(Vals *vals, IrType type) {
    Term name = term_var(vals->ix->terms, "carry", ORIGIN_UNSETTLED, (Interval){0, 1});
    return VAL(vals, VAL_CARRY, .type = type, .term = name);
}

Val val_binary(Vals *vals, IrOp op, Val a, Val b) {
    if (a->kind == VAL_NOTHING && a->op == op)
        return b;
    IrType type = ir_op_info(op)->op_class == IR_CLASS_COMPARISON ? IR_BOOL_TYPE : a->type;
    return VAL(vals, VAL_APPLY, op, type, .count = 2, .args = {a, b});
}

static Val of_scalar(Vals *vals, IrType type, IrScalar scalar) {
    if (!is_integral(type))
        return VAL(vals, VAL_FLOAT, .type = type, .number = scalar.u);
    return val_index(
        vals, type,
        term_constant(vals->ix->terms, type.code == IR_UINT ? (Wide)scalar.u : scalar.i));
}

Val val_cast(Vals *vals, IrType type, Val value) {
    if (ir_type_equal(type, value->type))
        return value;
    bool is_whole = value->kind == VAL_INDEX && term_is_constant(value->term) && !is_integral(type);
    IrScalar result, operand = {.u = is_whole ? (uint64_t)value->term->constant : value->number};
    if ((is_whole || value->kind == VAL_FLOAT) &&
        ir_scalar_cast(value->type, type, operand, &result) == IR_EVAL_OK)
        return of_scalar(vals, type, result);
    return VAL(vals, VAL_CAST, .type = type, .count = 1, .args = {value});
}

Val val_seen_as(Vals *vals, IrType type, Val value) {
    if (ir_type_equal(type, value->type) || (value->type.code == IR_BOOL && is_integral(type)))
        return val_cast(vals, type, value);
    if (value->kind == VAL_REINTERPRET)
        return val_seen_as(vals, type, value->args[0]);
    if (value->kind == VAL_CAST && value->args[0]->type.code == IR_BOOL && type.code == IR_BOOL &&
        is_integral(value->type))
        return value->args[0];
    if (type.bits != value->type.bits)
        return val_unknown(vals, type, "it reads a cell as a type of another width");
    if (value->kind == VAL_CASE && value->depth < DEEPEST_ARM)
        return val_case(vals, value->term, val_seen_as(vals, type, value->args[0]),
                        val_seen_as(vals, type, value->args[1]));
    if (value->kind == VAL_INDEX && term_is(value->term, 0) && type.code <= IR_BFLOAT)
        return val_number(vals, type, 0);
    return VAL(vals, VAL_REINTERPRET, .type = type, .count = 1, .args = {value});
}

Val val_not(Vals *vals, Val condition) {
    return val_select(vals, condition, val_number(vals, IR_BOOL_TYPE, 0),
                      val_number(vals, IR_BOOL_TYPE, 1));
}

// The arms of an if and its else each keep the other's store.
static Val arm_given(Vals *vals, Val arm, Val condition, bool truth, int depth) {
    if (arm->kind != VAL_SELECT || !depth)
        return arm;
    if (arm->args[0] == condition)
        return arm->args[truth ? 1 : 2];
    Val then = arm_given(vals, arm->args[1], condition, truth, depth - 1);
    Val otherwise = arm_given(vals, arm->args[2], condition, truth, depth - 1);
    return then == arm->args[1] && otherwise == arm->args[2]
               ? arm
               : val_select(vals, arm->args[0], then, otherwise);
}

Val val_select(Vals *vals, Val condition, Val then, Val otherwise) {
    if (condition->kind == VAL_SELECT && val_is_number(condition->args[1], 0) &&
        val_is_number(condition->args[2], 1))
        return val_select(vals, condition->args[0], otherwise, then);
    if (condition->kind == VAL_INDEX)
        return val_case(vals, term_truth(vals->ix->terms, condition->term), then, otherwise);
    then = arm_given(vals, then, condition, true, DEEPEST_ARM);
    otherwise = arm_given(vals, otherwise, condition, false, DEEPEST_ARM);
    return then == otherwise ? then
                             : VAL(vals, VAL_SELECT, .type = then->type, .count = 3,
                                   .args = {condition, then, otherwise});
}

Val val_case(Vals *vals, Term condition, Val then, Val otherwise) {
    if (term_is_constant(condition) || then == otherwise)
        return term_is(condition, 0) ? otherwise : then;
    return VAL(vals, VAL_CASE, .type = then->type, .term = condition, .count = 2,
               .args = {then, otherwise});
}

Val val_loop(Vals *vals, Term counter, Term limit, Val start, Val step, Val carry) {
    if (limit->range.hi <= 0 || step == carry)
        return start;
    return VAL(vals, VAL_LOOP, .type = step->type, .term = limit, .counter = counter, .count = 3,
               .args = {start, step, carry});
}

// An operation on float constants, which TVM may have folded on one side; else NULL.
static Val computed(Vals *vals, Val old, const Val *args) {
    IrScalar operands[3] = {0}, result;
    bool is_exact = old->op <= IR_OP_OR || (old->op >= IR_OP_FABS && old->op <= IR_OP_NEARBYINT) ||
                    old->op == IR_OP_ROUND;
    for (size_t i = 0; i < old->count; i++) {
        if (args[i]->kind != VAL_FLOAT)
            return NULL;
        operands[i].u = args[i]->number;
    }
    return is_exact && ir_scalar_apply(old->op, args[0]->type, operands, &result) == IR_EVAL_OK
               ? of_scalar(vals, old->type, result)
               : NULL;
}

Val val_rebuild(Vals *vals, Val old, Term term, const Val *args) {
    switch (old->kind) {
    case VAL_CAST: return val_cast(vals, old->type, args[0]);
    case VAL_REINTERPRET: return val_seen_as(vals, old->type, args[0]);
    case VAL_SELECT: return val_select(vals, args[0], args[1], args[2]);
    default: break;
    }
    if (term && old->kind == VAL_CASE)
        return val_case(vals, term, args[0], args[1]);
    if (term && old->kind == VAL_LOOP)
        return val_loop(vals, old->counter, term, args[0], args[1], args[2]);
    Val constant = old->kind == VAL_APPLY ? computed(vals, old, args) : NULL;
    if (constant)
        return constant;
    if (old->kind == VAL_APPLY && args[0]->kind == VAL_NOTHING && args[0]->op == old->op)
        return args[1];
    struct ValNode shape = {old->kind, old->op, old->type, old->number, term, .count = old->count};
    memcpy(shape.args, args, old->count * sizeof(Val));
    return val_make(vals, &shape);
}

// ---- Substitution

typedef struct {
    Vals *vals;
    Replacement replacement;
    const VarSet *changed;
    uint64_t pass;
    Term known;
} Replacing;

static Val replaced(const Replacing *r, Val value);

// Nothing is known of a loop's counter here, so its step is left alone unless it changes.
static Val replaced_loop(const Replacing *r, Val loop, Term limit) {
    Indices *ix = r->vals->ix;
    Val start = replaced(r, loop->args[0]), step = loop->args[1];
    if (index_is_evident(ix, r->known, term_le(ix->terms, limit, ix->terms->zero)))
        return start;
    // The same loop may stand around it, in another role.
    Replacing inner = *r;
    Replacement *own = &inner.replacement;
    if (valuation_of(own->at, loop->counter) ||
        (own->from && val_mentions(own->from, loop->args[2]))) {
        own->at = valuation_with(ix, own->at, loop->counter, loop->counter);
        own->from = own->from && val_mentions(own->from, loop->args[2]) ? NULL : own->from;
        inner.pass = ++r->vals->passes;
    }
    if (vars_meet(step->vars, r->changed))
        step = replaced(&inner, step);
    return val_loop(r->vals, loop->counter, limit, start, step, loop->args[2]);
}

static Val replaced_afresh(const Replacing *r, Val value) {
    Indices *ix = r->vals->ix;
    Term term = value->term ? index_at(ix, value->term, r->replacement.at, r->known) : NULL;
    if (term && value->kind == VAL_LOOP)
        return replaced_loop(r, value, term);
    if (term && value->kind == VAL_CASE) {
        term = index_reduce(ix, r->known, term);
        if (term_is_constant(term))
            return replaced(r, value->args[!term->constant]);
    }
    Val args[3] = {value, value, value};
    for (size_t i = 0; i < value->count; i++)
        args[i] = replaced(r, value->args[i]);
    return val_rebuild(r->vals, value, term, args);
}

static Val replaced(const Replacing *r, Val value) {
    if (value == r->replacement.from)
        return r->replacement.to;
    bool may_change = vars_meet(value->vars, r->changed) ||
                      (r->replacement.everywhere && (value->has_case || value->has_loop));
    if (!may_change || value->kind == VAL_CARRY || value->kind == VAL_UNKNOWN)
        return value;
    if (value->pass != r->pass) {
        Val result = replaced_afresh(r, value);
        value->pass = r->pass;
        value->result = result;
    }
    return value->result;
}

Val val_replace(Vals *vals, Val value, Replacement replacement, Term known) {
    Replacing r = {vals, replacement, replacement.from ? replacement.from->vars : vals->ix->none,
                   ++vals->passes, known};
    for (const Valuation *at = replacement.at; at; at = at->outer)
        r.changed = vars_union(vals->ix, r.changed, vars_of(vals->ix, at->var));
    return replaced(&r, value);
}
