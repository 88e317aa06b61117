#include "analyzer/compare/algebra/script.h"

#include "analyzer/prove/interval.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { MOST_NAMES = 600, MOST_POWER = 4 };

static const char *sort_of(SmtScript *s, FormRef form) {
    if (is_real(form) || s->in_numbers)
        return is_real(form) ? "Real" : "Int";
    return arena_format(s->arena, "(_ BitVec %d)", form->ring.bits);
}

static bool is_bit_vector(const SmtScript *s, FormRef form) {
    return !is_real(form) && !s->in_numbers;
}

// It holds in all that follows.
static void state(SmtScript *s, const char *fact) {
    text_format(&s->body, "(and %s\n", fact);
    s->open++;
}

static void assert_range(SmtScript *s, FormRef form, const char *term) {
    double span = ldexp(1, form->ring.bits), least = form->ring.code == IR_INT ? span / 2 : 0;
    if (s->in_numbers && !is_real(form))
        state(s, arena_format(s->arena, "(<= (- %.0f) %s) (< %s %.0f)", least, term, term,
                              span - least));
}

// Z3 finds a remainder hard, so there is none where the term's range does without.
static const char *wrapped(SmtScript *s, IrType ring, const char *term, Interval range) {
    double span = ldexp(1, ring.bits), least = ring.code == IR_INT ? span / 2 : 0;
    Interval own = interval_of_type(ring);
    Wide width = own.hi - own.lo;
    if (interval_within(range, own))
        return term;
    if (range.lo < own.lo - width || range.hi > own.hi + width)
        return arena_format(s->arena, "(- (mod (+ %s %.0f) %.0f) %.0f)", term, least, span, least);
    return arena_format(
        s->arena, "(let ((w %s)) (ite (< w (- %.0f)) (+ w %.0f) (ite (< w %.0f) w (- w %.0f))))",
        term, least, span, span - least, span);
}

// Of an integer, by its type or that of what was cast to it.
static Interval range_of(FormRef form) {
    Interval own = interval_of_type(form->ring);
    if (form->kind == FORM_PRODUCT && !form->count)
        return (Interval){1, 1};
    if (form->value_kind != ALG_CAST || !ir_type_is_integer(form->parts[0].form->ring))
        return own;
    Interval inner = interval_of_type(form->parts[0].form->ring);
    return interval_within(inner, own) ? inner : own;
}

static const char *bits_text(SmtScript *s, IrType ring, int64_t value) {
    if (s->in_numbers)
        return ring.code == IR_INT && value < 0
                   ? arena_format(s->arena, "(- %" PRIu64 ")", -(uint64_t)value)
                   : arena_format(s->arena, "%" PRIu64, (uint64_t)value);
    return arena_format(s->arena, "(_ bv%" PRIu64 " %d)",
                        ir_scalar_encode(ring, (IrScalar){.i = value}), ring.bits);
}

static const char *ratio_text(SmtScript *s, IrType ring, Ratio ratio) {
    if (ring.code != IR_VOID)
        return bits_text(s, ring, ratio.top);
    int shift = abs(ratio.shift);
    return arena_format(s->arena, "(%s (/ (%s %lld.0) %u.0) %.1f %.1f)",
                        ratio.shift < 0 ? "/" : "*", ratio.top < 0 ? "-" : "+", llabs(ratio.top),
                        ratio.bottom, ldexp(1, shift / 2), ldexp(1, shift - shift / 2));
}

static const char *name_of(SmtScript *s, FormRef form);

static const char *part_name(SmtScript *s, FormRef form, size_t index) {
    return name_of(s, form->parts[index].form);
}

// One function for all forms that differ only in their parts.
static const char *unknown_function(SmtScript *s, FormRef form) {
    Text signature = {.arena = s->arena}, sorts = {.arena = s->arena}, call = {.arena = s->arena};
    text_format(&signature, "%d %d %d %s %s %p %" PRIu64, form->kind, form->value_kind, form->op,
                ir_type_name(form->ring).text, ir_type_name(form->type).text, form->key,
                form->number);
    for (size_t i = 0; i < form->count; i++) {
        FormPart part = form->parts[i];
        text_format(&signature, " %s %" PRId64 " %u %d", ir_type_name(part.form->ring).text,
                    part.ratio.top, part.ratio.bottom, part.ratio.shift);
        text_format(&sorts, " %s", sort_of(s, part.form));
        text_format(&call, " %s", part_name(s, form, i));
    }
    const void *key = intern(s->arena, &s->signatures, signature.data, 0, signature.length);
    const char *name = map_get(&s->functions, key);
    if (!name) {
        name = arena_format(s->arena, "f%zu", s->functions.count);
        map_put(s->arena, &s->functions, key, name);
        text_format(&s->text, "(declare-fun %s (%s) %s)\n", name, text_string(&sorts),
                    sort_of(s, form));
    }
    const char *term = arena_format(s->arena, "(%s%s)", name, text_string(&call));
    assert_range(s, form, term);
    return term;
}

// Expands $a, $b and $c, its parts; $0, $1 and $w, the width, in the type of the first; $T and $F,
// true and false; and $?, a value of which nothing is known.
static const char *spelled(SmtScript *s, FormRef form, const char *pattern) {
    Text text = {.arena = s->arena};
    IrType ring = form->parts[0].form->ring;
    for (const char *at = pattern; *at; at++) {
        if (*at != '$')
            text_add_bytes(&text, at, 1);
        else if (*++at == '?')
            text_add(&text, unknown_function(s, form));
        else if (*at >= 'a' && *at <= 'c')
            text_add(&text, part_name(s, form, (size_t)(*at - 'a')));
        else if (*at == 'T' || *at == 'F')
            text_add(&text, bits_text(s, IR_BOOL_TYPE, *at == 'T'));
        else
            text_add(&text, bits_text(s, ring, *at == 'w' ? ring.bits : *at - '0'));
    }
    return text_string(&text);
}

#define TEST(condition) "(ite " condition " $T $F)"
#define DIVIDING(result) "(ite (= $b $0) $? " result ")"
#define SHIFTING(function) "(ite (bvult $b $w) (" function " $a $b) $?)"
#define FLOOR(x) "(to_real (to_int " x "))"
#define ROUNDS_DOWN "(and (distinct (bvsrem $a $b) $0) (xor (bvslt $a $0) (bvslt $b $0)))"

// For signed, unsigned and real operands.
static const char *const patterns[IR_OP_COUNT][3] = {
    [IR_OP_EQ] = {TEST("(= $a $b)"), TEST("(= $a $b)"), TEST("(= $a $b)")},
    [IR_OP_NE] = {[2] = TEST("(distinct $a $b)")},
    [IR_OP_LT] = {TEST("(bvslt $a $b)"), TEST("(bvult $a $b)"), TEST("(< $a $b)")},
    [IR_OP_DIV] = {DIVIDING("(bvsdiv $a $b)"), DIVIDING("(bvudiv $a $b)")},
    [IR_OP_MOD] = {DIVIDING("(bvsrem $a $b)"), DIVIDING("(bvurem $a $b)")},
    [IR_OP_FLOORDIV] = {DIVIDING("(bvsub (bvsdiv $a $b) (ite " ROUNDS_DOWN " $1 $0))"),
                        DIVIDING("(bvudiv $a $b)")},
    [IR_OP_FLOORMOD] = {DIVIDING("(bvadd (bvsrem $a $b) (ite " ROUNDS_DOWN " $b $0))"),
                        DIVIDING("(bvurem $a $b)")},
    [IR_OP_BITWISE_XOR] = {"(bvxor $a $b)", "(bvxor $a $b)"},
    [IR_OP_SHIFT_LEFT] = {SHIFTING("bvshl"), SHIFTING("bvshl")},
    [IR_OP_SHIFT_RIGHT] = {SHIFTING("bvashr"), SHIFTING("bvlshr")},
    [IR_OP_FABS] = {[2] = "(ite (< $a 0.0) (- $a) $a)"},
    [IR_OP_FLOOR] = {[2] = FLOOR("$a")},
    [IR_OP_CEIL] = {[2] = "(- " FLOOR("(- $a)") ")"},
    [IR_OP_TRUNC] = {[2] = "(ite (< $a 0.0) (- " FLOOR("(- $a)") ") " FLOOR("$a") ")"},
};

static const char *bitwise_text(SmtScript *s, FormRef form) {
    Text text = {.arena = s->arena};
    text_add(&text, form->op == IR_OP_BITWISE_AND ? "(bvand" : "(bvor");
    for (size_t i = 0; i < form->count; i++)
        text_format(&text, " %s", part_name(s, form, i));
    text_add(&text, ")");
    return text_string(&text);
}

// It is one of its members and beyond none, which Z3 finds far easier than a nest of choices.
static const char *extreme_text(SmtScript *s, FormRef form, bool is_least) {
    const char *order = !is_bit_vector(s, form)     ? "<="
                        : form->ring.code == IR_INT ? "bvsle"
                                                    : "bvule";
    const char *name = arena_format(s->arena, "m%zu", s->extremes++);
    Text bounds = {.arena = s->arena}, members = {.arena = s->arena};
    for (size_t i = 0; i < form->count; i++) {
        const char *member = part_name(s, form, i);
        text_format(&bounds, " (%s %s %s)", order, is_least ? name : member,
                    is_least ? member : name);
        text_format(&members, " (= %s %s)", name, member);
    }
    text_format(&s->text, "(declare-const %s %s)\n", name, sort_of(s, form));
    state(s, arena_format(s->arena, "%s (or%s)", text_string(&bounds), text_string(&members)));
    return name;
}

static const char *resized(SmtScript *s, FormRef form) {
    IrType from = form->parts[0].form->ring;
    int more = form->ring.bits - from.bits;
    if (s->in_numbers)
        return wrapped(s, form->ring, part_name(s, form, 0), interval_of_type(from));
    if (more <= 0)
        return arena_format(s->arena, "((_ extract %d 0) %s)", form->ring.bits - 1,
                            part_name(s, form, 0));
    return arena_format(s->arena, "((_ %s_extend %d) %s)", from.code == IR_INT ? "sign" : "zero",
                        more, part_name(s, form, 0));
}

// The quotient by a positive number, or the remainder.
static const char *division_text(SmtScript *s, IrOp op, FormRef dividend, uint64_t divisor) {
    const char *name = op == IR_OP_DIV || op == IR_OP_FLOORDIV ? "div" : "mod";
    const char *a = name_of(s, dividend);
    const char *down = arena_format(s->arena, "(%s %s %" PRIu64 ")", name, a, divisor);
    s->has_arithmetic = true;
    if (op >= IR_OP_FLOORDIV || dividend->ring.code != IR_INT)
        return down;
    return arena_format(s->arena, "(ite (< %s 0) (- (%s (- %s) %" PRIu64 ")) %s)", a, name, a,
                        divisor, down);
}

// An operation on integers as numbers, which serves for those that are linear.
static const char *number_text(SmtScript *s, FormRef form) {
    IrOp op = form->op;
    if (op == IR_OP_EQ || op == IR_OP_LT)
        return spelled(s, form, patterns[op][2]);
    if ((op == IR_OP_BITWISE_AND || op == IR_OP_BITWISE_OR) && form->ring.code == IR_BOOL)
        return extreme_text(s, form, op == IR_OP_BITWISE_AND);
    for (size_t i = op != IR_OP_BITWISE_AND; form->count == 2 && i < 2; i++) {
        FormRef other = form->parts[!i].form;
        Ratio by;
        if (!form_is_constant(form->parts[i].form, &by) || by.top <= 0)
            continue;
        uint64_t number = (uint64_t)by.top;
        if (op >= IR_OP_DIV && op <= IR_OP_FLOORMOD)
            return division_text(s, op, other, number);
        if (op == IR_OP_SHIFT_RIGHT && number < form->ring.bits)
            return division_text(s, IR_OP_FLOORDIV, other, UINT64_C(1) << number);
        if (op == IR_OP_BITWISE_AND && !(number & (number + 1)))
            return division_text(s, IR_OP_FLOORMOD, other, number + 1);
    }
    s->is_unfit = true;
    return "";
}

static const char *operation_text(SmtScript *s, FormRef form) {
    FormRef first = form->parts[0].form, last = form->parts[form->count - 1].form;
    if (form->value_kind == ALG_SELECT)
        return spelled(s, form, "(ite (= $a $T) $b $c)");
    if (form->value_kind == ALG_CAST && ir_type_is_integer(form->ring) &&
        ir_type_is_integer(first->ring))
        return resized(s, form);
    // A float that is compared with itself is tested for NaN.
    bool is_tame = !form->is_wild && !first->is_wild && !last->is_wild &&
                   !(is_real(first) && form->count == 2 && first == last);
    if (form->value_kind != ALG_APPLY || !is_tame || first->ring.bits != last->ring.bits)
        return unknown_function(s, form);
    if (form->op == IR_OP_MIN || form->op == IR_OP_MAX)
        return extreme_text(s, form, form->op == IR_OP_MIN);
    if (s->in_numbers && !is_real(first))
        return number_text(s, form);
    if (form->op == IR_OP_BITWISE_AND || form->op == IR_OP_BITWISE_OR)
        return bitwise_text(s, form);
    const char *pattern = patterns[form->op][is_real(first) ? 2 : first->ring.code != IR_INT];
    return spelled(s, form, pattern ? pattern : "$?");
}

static const char *sum_text(SmtScript *s, FormRef form) {
    Ratio constant;
    if (form_is_constant(form, &constant))
        return ratio_text(s, form->ring, constant);
    bool is_number = s->in_numbers && !is_real(form), is_bits = is_bit_vector(s, form);
    if (is_number && form->ring.code == IR_BOOL && form->count == 2) {
        for (size_t i = 0; i < 2; i++) {
            if (form_is_constant(form->parts[i].form, &constant))
                return arena_format(s->arena, "(- 1 %s)", part_name(s, form, !i));
        }
    }
    // As numbers, the coefficients nearest to zero wrap least.
    IrType ring = is_number ? IR_TYPE(IR_INT, form->ring.bits) : form->ring;
    Text text = {.arena = s->arena};
    Interval range = {0};
    text_format(&text, "(%s %s", is_bits ? "bvadd" : "+", ratio_text(s, ring, ratio_of(0)));
    for (size_t i = 0; i < form->count; i++) {
        Ratio by = is_number ? ring_integer(ring, form->parts[i].ratio.top) : form->parts[i].ratio;
        const char *name = part_name(s, form, i);
        if (is_number)
            range = interval_add(
                range, interval_mul(range_of(form->parts[i].form), (Interval){by.top, by.top}));
        text_format(&text, " (%s %s %s)", is_bits ? "bvmul" : "*", ratio_text(s, ring, by), name);
    }
    text_add(&text, ")");
    s->has_arithmetic |= is_number;
    return is_number ? wrapped(s, form->ring, text_string(&text), range) : text_string(&text);
}

// Z3 takes a quotient by zero for an unknown function of the dividend.
static const char *product_text(SmtScript *s, FormRef form) {
    const char *product = ratio_text(s, form->ring, ring_integer(form->ring, 1));
    s->is_unfit |= form->count && s->in_numbers && !is_real(form);
    for (size_t i = 0; i < form->count; i++) {
        int power = ratio_small_whole(form->parts[i].ratio, MOST_POWER);
        if ((is_real(form) && !s->is_nonlinear) || !power)
            return unknown_function(s, form);
        const char *by = !is_real(form) ? "bvmul" : power < 0 ? "/" : "*";
        for (int k = 0; k < abs(power); k++)
            product = arena_format(s->arena, "(%s %s %s)", by, product, part_name(s, form, i));
    }
    return product;
}

static bool is_shared(const SmtScript *s, FormRef form) {
    return form->weight > MOST_OPEN_WEIGHT && map_get(&s->sides[0], form) &&
           map_get(&s->sides[1], form);
}

// NULL if it may be anything.
static const char *definition_of(SmtScript *s, FormRef form) {
    if (is_shared(s, form) || (form->kind > FORM_PRODUCT && !form->count))
        return NULL;
    if (form->kind == FORM_SUM && !form->is_wild)
        return sum_text(s, form);
    if (form->kind == FORM_PRODUCT)
        return product_text(s, form);
    return form->kind == FORM_OPERATION ? operation_text(s, form) : unknown_function(s, form);
}

static const char *name_of(SmtScript *s, FormRef form) {
    const char *name = map_get(&s->names, form);
    s->is_unfit |= form->ring.bits > 64;
    s->is_unfit |=
        s->named.count + s->depth > MOST_NAMES || (form->count > MOST_NAMES && !is_shared(s, form));
    if (name || s->is_unfit)
        return name ? name : "";
    s->depth++;
    const char *definition = definition_of(s, form);
    s->depth--;
    name = arena_format(s->arena, "v%zu", s->named.count);
    map_put(s->arena, &s->names, form, name);
    VEC_PUSH(s->arena, s->named, form);
    if (definition && !form_is_atom(form)) {
        text_format(&s->body, "(let ((%s %s))\n", name, definition);
        s->open++;
        return name;
    }
    text_format(&s->text, "(declare-const %s %s)\n", name, sort_of(s, form));
    if (!definition)
        assert_range(s, form, name);
    else
        state(s, arena_format(s->arena, "(= %s %s)", name, definition));
    return name;
}

// One assertion, with a `let` for each form: Z3 walks the whole body of each `define-fun`.
void script_ask(SmtScript *s, FormRef a, FormRef b, FormRef given) {
    s->text = s->body = (Text){.arena = s->arena};
    const char *left = name_of(s, a), *right = name_of(s, b),
               *truth = bits_text(s, IR_BOOL_TYPE, 1);
    const char *premise = given ? name_of(s, given) : truth;
    text_format(&s->text, "(assert %s(and (= %s %s) (distinct %s %s))", text_string(&s->body),
                premise, truth, left, right);
    for (size_t i = 0; i <= s->open; i++)
        text_add(&s->text, ")");
}
