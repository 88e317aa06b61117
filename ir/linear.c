#include "ir/linear.h"

#include "ir/equal.h"
#include "ir/make.h"
#include "ir/query.h"

#include <stdlib.h>

typedef __int128 Wide;

typedef struct {
    Wide low, high;
} Bounds;

// Keeps every sum of IR_MAX_TERMS products within Wide.
static const int64_t LARGEST_FACTOR = INT64_C(1) << 56;
static const IrInterval ANYTHING = {INT64_MIN, INT64_MAX};

static Wide smaller(Wide a, Wide b) {
    return a < b ? a : b;
}

static Wide larger(Wide a, Wide b) {
    return a > b ? a : b;
}

static int64_t floor_divide(int64_t a, int64_t positive) {
    return a / positive - (a % positive < 0);
}

static bool is_signed(IrType type) {
    return type.code == IR_INT && !ir_type_is_vector(type);
}

IrInterval ir_type_interval(IrType type) {
    if (ir_type_is_vector(type) || type.bits >= 64 || !type.bits)
        return ANYTHING;
    int64_t half = INT64_C(1) << (type.bits - 1);
    if (type.code == IR_INT)
        return (IrInterval){-half, half - 1};
    if (type.code == IR_BOOL)
        return (IrInterval){0, 1};
    return type.code == IR_UINT ? (IrInterval){0, half - 1 + half} : ANYTHING;
}

static bool fits(Bounds bounds, IrType type) {
    IrInterval limits = ir_type_interval(type);
    return bounds.low >= limits.low && bounds.high <= limits.high;
}

static IrInterval clamped(Bounds bounds, IrInterval limits) {
    return (IrInterval){(int64_t)smaller(larger(bounds.low, limits.low), limits.high),
                        (int64_t)larger(smaller(bounds.high, limits.high), limits.low)};
}

static bool is_exact(const IrRanges *ranges, Bounds bounds, IrType type) {
    return fits(bounds, type) || (ranges->never_wraps && type.bits >= 32);
}

static Bounds product(IrInterval a, IrInterval b) {
    Wide corners[] = {(Wide)a.low * b.low, (Wide)a.low * b.high, (Wide)a.high * b.low,
                      (Wide)a.high * b.high};
    Bounds bounds = {corners[0], corners[0]};
    for (size_t i = 1; i < COUNT_OF(corners); i++)
        bounds = (Bounds){smaller(bounds.low, corners[i]), larger(bounds.high, corners[i])};
    return bounds;
}

static Bounds binary_bounds(IrRanges *ranges, IrOp op, IrRef left, IrRef right) {
    IrInterval a = ir_interval(ranges, left), b = ir_interval(ranges, right);
    bool divides = b.low > 0 && (a.low >= 0 || op == IR_OP_FLOORDIV || op == IR_OP_FLOORMOD);
    if (op == IR_OP_MUL)
        return product(a, b);
    if (op == IR_OP_MIN)
        return (Bounds){smaller(a.low, b.low), smaller(a.high, b.high)};
    if (op == IR_OP_MAX)
        return (Bounds){larger(a.low, b.low), larger(a.high, b.high)};
    if (divides && (op == IR_OP_FLOORDIV || op == IR_OP_DIV))
        return (Bounds){floor_divide(a.low, a.low < 0 ? b.low : b.high),
                        floor_divide(a.high, a.high < 0 ? b.high : b.low)};
    if (divides && (op == IR_OP_FLOORMOD || op == IR_OP_MOD))
        return (Bounds){0, b.high - 1};
    IrInterval limits = ir_type_interval(left->type);
    return (Bounds){limits.low, limits.high};
}

static IrInterval measure_atom(IrRanges *ranges, IrRef atom) {
    IrInterval limits = ir_type_interval(atom->type);
    if (atom->kind == IR_INT_IMM && (atom->int_value >= 0 || atom->type.code == IR_INT))
        return (IrInterval){atom->int_value, atom->int_value};
    if (!is_signed(atom->type))
        return limits;
    Bounds bounds = {limits.low, limits.high};
    if (atom->kind == IR_BINARY) {
        bounds = binary_bounds(ranges, atom->binary.op, atom->binary.a, atom->binary.b);
    } else if (atom->kind == IR_SELECT) {
        IrInterval a = ir_interval(ranges, atom->branch.then);
        IrInterval b = ir_interval(ranges, atom->branch.otherwise);
        bounds = (Bounds){smaller(a.low, b.low), larger(a.high, b.high)};
    } else if (atom->kind == IR_CAST) {
        IrInterval operand = ir_interval(ranges, atom->operand);
        bounds = (Bounds){operand.low, operand.high};
        return fits(bounds, atom->type) ? operand : limits;
    }
    return is_exact(ranges, bounds, atom->type) ? clamped(bounds, limits) : limits;
}

void ir_ranges_set(IrRanges *ranges, IrRef var, IrInterval interval) {
    map_put(ranges->arena, &ranges->intervals, var,
            arena_copy(ranges->arena, &interval, sizeof interval));
}

static IrInterval atom_interval(IrRanges *ranges, IrRef atom) {
    const IrInterval *known = map_get(&ranges->intervals, atom);
    if (known)
        return *known;
    IrInterval interval = measure_atom(ranges, atom);
    ir_ranges_set(ranges, atom, interval);
    return interval;
}

static Bounds form_bounds(IrRanges *ranges, IrLinear form) {
    Bounds sum = {form.constant, form.constant};
    for (size_t i = 0; i < form.count; i++) {
        int64_t factor = form.terms[i].factor;
        Bounds term =
            product(atom_interval(ranges, form.terms[i].atom), (IrInterval){factor, factor});
        sum = (Bounds){sum.low + term.low, sum.high + term.high};
    }
    return sum;
}

IrInterval ir_linear_interval(IrRanges *ranges, IrLinear form) {
    return clamped(form_bounds(ranges, form), ANYTHING);
}

IrInterval ir_interval(IrRanges *ranges, IrRef expr) {
    if (!is_signed(expr->type))
        return atom_interval(ranges, expr);
    return clamped(form_bounds(ranges, ir_linear(ranges, expr)), ir_type_interval(expr->type));
}

void ir_ranges_define(IrRanges *ranges, IrRef node) {
    IrRef var = node->kind == IR_FOR ? node->loop.var : node->let.var;
    if (!is_signed(var->type))
        return;
    if (node->kind != IR_FOR) {
        ir_ranges_set(ranges, var, ir_interval(ranges, node->let.value));
        return;
    }
    IrInterval min = ir_interval(ranges, node->loop.min);
    Wide last = larger((Wide)ir_interval(ranges, node->loop.extent).high - 1, 0);
    ir_ranges_set(ranges, var,
                  clamped((Bounds){min.low, min.high + last}, ir_type_interval(var->type)));
}

static bool same_atom(IrRanges *ranges, IrRef a, IrRef b) {
    return a == b || (a->kind == b->kind && a->kind != IR_VAR && a->depth == b->depth &&
                      ir_equal(ranges->arena, a, b));
}

bool ir_linear_add(IrRanges *ranges, IrLinear *sum, IrLinear addend, int64_t factor) {
    IrTerm terms[2 * IR_MAX_TERMS];
    size_t count = sum->count, kept = 0;
    for (size_t i = 0; i < count; i++)
        terms[i] = sum->terms[i];
    for (size_t i = 0; i < addend.count; i++) {
        size_t at = 0;
        while (at < count && !same_atom(ranges, terms[at].atom, addend.terms[i].atom))
            at++;
        if (at == count)
            terms[count++] = (IrTerm){addend.terms[i].atom, 0};
        Wide total = terms[at].factor + (Wide)addend.terms[i].factor * factor;
        if (total > LARGEST_FACTOR || total < -LARGEST_FACTOR)
            return false;
        terms[at].factor = (int64_t)total;
    }
    for (size_t i = 0; i < count; i++) {
        if (terms[i].factor)
            terms[kept++] = terms[i];
    }
    Wide constant = sum->constant + (Wide)addend.constant * factor;
    if (kept > IR_MAX_TERMS || constant > INT64_MAX || constant < -INT64_MAX)
        return false;
    *sum =
        (IrLinear){arena_copy(ranges->arena, terms, kept * sizeof *terms), kept, (int64_t)constant};
    return true;
}

static IrLinear lone_atom(IrRanges *ranges, IrRef atom) {
    IrInterval interval = atom_interval(ranges, atom);
    if (interval.low == interval.high)
        return (IrLinear){.constant = interval.low};
    return (IrLinear){arena_copy(ranges->arena, &(IrTerm){atom, 1}, sizeof(IrTerm)), 1, 0};
}

// form = divisor * quotient + rest, by the terms that the divisor divides.
static void split(IrRanges *ranges, IrLinear form, int64_t divisor, IrLinear *quotient,
                  IrLinear *rest) {
    IrTerm *whole = ARENA_ARRAY(ranges->arena, IrTerm, form.count);
    IrTerm *others = ARENA_ARRAY(ranges->arena, IrTerm, form.count);
    *quotient = (IrLinear){whole, 0, form.constant / divisor};
    *rest = (IrLinear){others, 0, form.constant % divisor};
    for (size_t i = 0; i < form.count; i++) {
        IrTerm term = form.terms[i];
        if (term.factor % divisor)
            others[rest->count++] = term;
        else
            whole[quotient->count++] = (IrTerm){term.atom, term.factor / divisor};
    }
}

typedef struct {
    IrLinear quotient, remainder;
} Division;

// Rounding down, by a positive constant.
static bool divide(IrRanges *ranges, IrLinear form, int64_t divisor, IrType type, Division *out) {
    IrLinear rest, inner, low, one = {.constant = 1};
    split(ranges, form, divisor, &out->quotient, &rest);
    IrInterval span = ir_linear_interval(ranges, rest);
    int64_t whole = floor_divide(span.low, divisor);
    if (span.low > INT64_MIN && span.high < INT64_MAX &&
        whole == floor_divide(span.high, divisor)) {
        out->remainder = rest;
        return ir_linear_add(ranges, &out->quotient, one, whole) &&
               ir_linear_add(ranges, &out->remainder, (IrLinear){.constant = divisor}, -whole);
    }
    // (4 * x + y) // 16 is x // 4 while y stays below 4.
    int64_t unit = 1;
    for (size_t i = 0; i < rest.count; i++) {
        int64_t candidate = rest.terms[i].factor;
        if (candidate <= unit || divisor % candidate)
            continue;
        split(ranges, rest, candidate, &inner, &low);
        span = ir_linear_interval(ranges, low);
        if (span.low >= 0 && span.high < candidate)
            unit = candidate;
    }
    split(ranges, rest, unit, &inner, &out->remainder);
    IrRef dividend = ir_linear_expr(ranges, inner, type);
    if (!dividend)
        return false;
    IrRef by = ir_int(ranges->arena, type, divisor / unit);
    IrRef quotient = ir_binary(ranges->arena, IR_OP_FLOORDIV, dividend, by);
    IrRef remainder = ir_binary(ranges->arena, IR_OP_FLOORMOD, dividend, by);
    return ir_linear_add(ranges, &out->quotient, lone_atom(ranges, quotient), 1) &&
           ir_linear_add(ranges, &out->remainder, lone_atom(ranges, remainder), unit);
}

static bool is_binary(IrRef node, IrOp op) {
    return node->kind == IR_BINARY && node->binary.op == op;
}

// Whether the terms are f * k * (x // k) and f * (x % k).
static bool are_digits(IrRanges *ranges, IrTerm high, IrTerm low) {
    int64_t base;
    return is_binary(high.atom, IR_OP_FLOORDIV) && is_binary(low.atom, IR_OP_FLOORMOD) &&
           is_signed(low.atom->type) && ir_as_int(low.atom->binary.b, &base) && base > 0 &&
           ir_is_int(high.atom->binary.b, base) && high.factor == (Wide)low.factor * base &&
           same_atom(ranges, high.atom->binary.a, low.atom->binary.a);
}

// Flattening the indices of a fused loop gives the fused variable back.
static IrLinear join_digits(IrRanges *ranges, IrLinear form) {
    for (size_t i = 0; i < form.count; i++) {
        for (size_t j = 0; j < form.count; j++) {
            IrTerm pair[] = {form.terms[i], form.terms[j]};
            IrLinear joined = form;
            if (are_digits(ranges, pair[0], pair[1]) &&
                ir_linear_add(ranges, &joined, (IrLinear){pair, 2, 0}, -1) &&
                ir_linear_add(ranges, &joined, ir_linear(ranges, pair[1].atom->binary.a),
                              pair[1].factor))
                return join_digits(ranges, joined);
        }
    }
    return form;
}

static bool division_form(IrRanges *ranges, IrRef node, IrLinear a, IrLinear b, IrLinear *form) {
    IrOp op = node->binary.op;
    bool truncates = op == IR_OP_DIV || op == IR_OP_MOD;
    Division division;
    if (b.count || b.constant <= 0 || (truncates && ir_linear_interval(ranges, a).low < 0) ||
        !divide(ranges, a, b.constant, node->type, &division))
        return false;
    *form = op == IR_OP_DIV || op == IR_OP_FLOORDIV ? division.quotient : division.remainder;
    return true;
}

static bool binary_form(IrRanges *ranges, IrRef node, IrLinear *form) {
    IrOp op = node->binary.op;
    IrLinear a = ir_linear(ranges, node->binary.a), b = ir_linear(ranges, node->binary.b);
    if (op == IR_OP_MUL) {
        *form = (IrLinear){0};
        return (!a.count || !b.count) &&
               ir_linear_add(ranges, form, a.count ? a : b, a.count ? b.constant : a.constant);
    }
    if (op >= IR_OP_DIV && op <= IR_OP_FLOORMOD)
        return division_form(ranges, node, a, b, form);
    *form = a;
    if (!ir_linear_add(ranges, form, b, op == IR_OP_ADD ? 1 : -1))
        return false;
    *form = join_digits(ranges, *form);
    if (op == IR_OP_ADD || op == IR_OP_SUB)
        return true;
    IrInterval difference = ir_linear_interval(ranges, *form);
    *form = (difference.high <= 0) == (op == IR_OP_MIN) ? a : b;
    return difference.high <= 0 || difference.low >= 0;
}

static IrLinear find_form(IrRanges *ranges, IrRef expr) {
    IrLinear form;
    if (!is_signed(expr->type))
        return lone_atom(ranges, expr);
    if (expr->kind == IR_BINARY && binary_form(ranges, expr, &form) &&
        is_exact(ranges, form_bounds(ranges, form), expr->type))
        return form;
    if (expr->kind == IR_CAST && is_signed(expr->operand->type)) {
        IrInterval operand = ir_interval(ranges, expr->operand);
        if (fits((Bounds){operand.low, operand.high}, expr->type))
            return ir_linear(ranges, expr->operand);
    }
    return lone_atom(ranges, expr);
}

IrLinear ir_linear(IrRanges *ranges, IrRef expr) {
    const IrLinear *known = map_get(&ranges->forms, expr);
    if (known)
        return *known;
    IrLinear form = find_form(ranges, expr);
    map_put(ranges->arena, &ranges->forms, expr, arena_copy(ranges->arena, &form, sizeof form));
    return form;
}

// What is added comes before what is subtracted.
static bool comes_before(IrTerm a, IrTerm b) {
    return (a.factor > 0) != (b.factor > 0) ? a.factor > 0 : llabs(a.factor) > llabs(b.factor);
}

static bool no_step_wraps(IrRanges *ranges, IrLinear form, IrType type) {
    Wide limit = ir_type_interval(type).high, size = larger(form.constant, -(Wide)form.constant);
    for (size_t i = 0; i < form.count; i++) {
        IrInterval atom = atom_interval(ranges, form.terms[i].atom);
        if (form.count == 1 && form.terms[i].factor == 1 && !form.constant)
            return fits((Bounds){atom.low, atom.high}, type);
        size += larger(larger(atom.high, -(Wide)atom.low), 1) * llabs(form.terms[i].factor);
    }
    return size <= limit;
}

IrRef ir_linear_expr(IrRanges *ranges, IrLinear form, IrType type) {
    Arena *arena = ranges->arena;
    if (!no_step_wraps(ranges, form, type))
        return NULL;
    IrTerm terms[IR_MAX_TERMS];
    for (size_t i = 0; i < form.count; i++) {
        size_t at = i;
        for (; at && comes_before(form.terms[i], terms[at - 1]); at--)
            terms[at] = terms[at - 1];
        terms[at] = form.terms[i];
    }
    bool constant_leads = !form.count || terms[0].factor < 0;
    IrRef sum = constant_leads ? ir_int(arena, type, form.constant) : NULL;
    for (size_t i = 0; i < form.count; i++) {
        IrRef term = ir_cast(arena, type, terms[i].atom);
        if (llabs(terms[i].factor) != 1)
            term = ir_binary(arena, IR_OP_MUL, term, ir_int(arena, type, llabs(terms[i].factor)));
        sum = sum ? ir_binary(arena, terms[i].factor > 0 ? IR_OP_ADD : IR_OP_SUB, sum, term) : term;
    }
    if (constant_leads || !form.constant)
        return sum;
    return ir_binary(arena, form.constant > 0 ? IR_OP_ADD : IR_OP_SUB, sum,
                     ir_int(arena, type, llabs(form.constant)));
}
