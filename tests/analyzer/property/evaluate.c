// Machine arithmetic for the brute force.
#include "tests/analyzer/property/machine.h"

__extension__ typedef __int128 Exact;

void note_fault(Machine *m, const Lane *lane, Rule rule, Gravity gravity) {
    if (m->unchosen && gravity == CERTAIN && rule == RULE_OUT_OF_BOUNDS)
        rule = RULE_UNGUARDED_LOAD;
    else if (m->unchosen && gravity == CERTAIN)
        gravity = ARGUABLE;
    Fault fault = {rule, gravity, m->stmt->line};
    for (int i = 0; i < VARIABLES; i++)
        fault.variables[i] = lane->variables[i].number;
    if (!m->lost)
        VEC_PUSH(m->arena, m->run.faults, fault);
}

int64_t wrapped(Type type, uint64_t bits) {
    switch (type) {
    case BOOL: return bits != 0;
    case I8: return (int8_t)bits;
    case U8: return (uint8_t)bits;
    case I16: return (int16_t)bits;
    case I32: return (int32_t)bits;
    case U32: return (uint32_t)bits;
    default: return (int64_t)bits;
    }
}

static Exact exact_result(Op op, Exact a, Exact b) {
    switch (op) {
    case LT: return a < b;
    case LE: return a <= b;
    case EQ: return a == b;
    case NE: return a != b;
    case ADD: return a + b;
    case SUB: return a - b;
    case MUL: return a * b;
    case FLOOR_DIV: return (a - (a % b + b) % b) / b;
    case FLOOR_MOD: return (a % b + b) % b;
    case TRUNC_DIV: return a / b;
    case TRUNC_MOD: return a % b;
    case MIN: return a < b ? a : b;
    case MAX: return a < b ? b : a;
    case BIT_AND: return a & b;
    case BIT_OR: return a | b;
    case BIT_XOR: return a ^ b;
    case LEFT: return a * ((Exact)1 << (int)b);
    default: return a >> (int)b;
    }
}

static Value arithmetic(Machine *m, const Lane *lane, const Expr *expr) {
    Value a = evaluate(m, lane, expr->args[0]), b = evaluate(m, lane, expr->args[1]);
    Value undefined = {0, a.taints | b.taints | UNDEFINED};
    if (expr->op >= FLOOR_DIV && expr->op <= TRUNC_MOD) {
        m->lost |= b.taints & (UNDEFINED | UNWRITTEN | OVERFLOWED);
        m->steered_by_memory |= b.taints & LOADED;
        if (b.number == 0) {
            note_fault(m, lane, RULE_DIVISION_BY_ZERO, CERTAIN);
            m->lost = true;
            return undefined;
        }
    }
    if (expr->op >= LEFT && (b.number < 0 || b.number >= 8 * (int64_t)type_bytes(expr->type)))
        return undefined;
    Exact exact = exact_result(expr->op, a.number, b.number);
    Value result = {wrapped(expr->type, (uint64_t)exact), a.taints | b.taints};
    if (m->unbounded && expr->type >= I32)
        result.number = (int64_t)exact;
    if (result.number != exact && expr->type >= I32 && expr->op != LEFT)
        result.taints |= OVERFLOWED;
    return result;
}

static void evaluate_unchosen(Machine *m, const Lane *lane, const Expr *expr) {
    bool outer = m->unchosen;
    m->unchosen = true;
    // Whether an overflow there feeds the result is a matter of taste.
    if (evaluate(m, lane, expr).taints & OVERFLOWED)
        note_fault(m, lane, RULE_INDEX_OVERFLOW, ARGUABLE);
    m->unchosen = outer;
}

// Select, And and Or may evaluate both sides, and are no branches.
static Value select_value(Machine *m, const Lane *lane, const Expr *expr) {
    Value condition = evaluate(m, lane, expr->args[0]), result = condition;
    const Expr *then = expr->op == OR ? NULL : expr->args[1];
    const Expr *otherwise = expr->op == OR ? expr->args[1] : expr->args[2];
    const Expr *chosen = condition.number ? then : otherwise;
    const Expr *other = condition.number ? otherwise : then;
    m->steered_by_memory |= condition.taints & LOADED;
    if (condition.taints & (UNDEFINED | OVERFLOWED | UNWRITTEN)) {
        note_fault(m, lane,
                   condition.taints & UNWRITTEN ? RULE_UNINITIALIZED_READ : RULE_INDEX_OVERFLOW,
                   ARGUABLE);
        m->run.overflowed |= condition.taints & OVERFLOWED;
        m->lost = true;
    }
    if (chosen)
        result = evaluate(m, lane, chosen);
    if (other)
        evaluate_unchosen(m, lane, other);
    result.taints |= condition.taints;
    return result;
}

Value evaluate(Machine *m, const Lane *lane, const Expr *expr) {
    Value a, chosen;
    switch (expr->op) {
    case CONSTANT: return (Value){expr->value};
    case VARIABLE: return lane->variables[expr->value];
    case CELL: return load(m, lane, expr, 0);
    case CAST:
    case NOT:
        a = evaluate(m, lane, expr->args[0]);
        return (Value){expr->op == NOT ? !a.number : wrapped(expr->type, (uint64_t)a.number),
                       a.taints};
    case IF_THEN_ELSE:
        a = evaluate_steering(m, lane, expr->args[0]);
        chosen = evaluate(m, lane, expr->args[a.number ? 1 : 2]);
        return (Value){chosen.number, chosen.taints | a.taints};
    case SELECT:
    case AND:
    case OR: return select_value(m, lane, expr);
    default: return arithmetic(m, lane, expr);
    }
}

static bool overflow_matters(const Machine *m, const Lane *lane, const Expr *expr, Value value) {
    Machine ideal = *m;
    ideal.unbounded = ideal.lost = true;
    ideal.region = 0;
    return !(value.taints & (LOADED | SIZED)) &&
           evaluate(&ideal, lane, expr).number != value.number;
}

// The value of an index, extent or guard.
Value evaluate_steering(Machine *m, const Lane *lane, const Expr *expr) {
    Value value = evaluate(m, lane, expr);
    bool defined = !(value.taints & UNDEFINED);
    if (defined && (value.taints & UNWRITTEN))
        note_fault(m, lane, RULE_UNINITIALIZED_READ, m->disturbed ? ARGUABLE : CERTAIN);
    if (defined && (value.taints & OVERFLOWED))
        note_fault(m, lane, RULE_INDEX_OVERFLOW,
                   overflow_matters(m, lane, expr, value) ? CERTAIN : ARGUABLE);
    m->steering += digest((uint64_t)value.number, m->stmt->line);
    m->run.overflowed |= value.taints & OVERFLOWED;
    m->steered_by_memory |= value.taints & LOADED;
    m->lost |= value.taints & (UNDEFINED | UNWRITTEN | OVERFLOWED);
    return value;
}
