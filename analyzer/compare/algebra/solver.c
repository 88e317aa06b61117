// Asks Z3 whether two flat forms can differ. Integers are bit vectors and floats are reals. What
// is not linear, or may be infinite, is a function of which nothing is known.
#include "analyzer/compare/algebra/forms.h"
#include "analyzer/prove/z3_library.h"
#include "ir/support/map.h"
#include "ir/support/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_WHOLE_WEIGHT = 300, // above this, what both sides share is not looked into,
    MOST_SHARED_WEIGHT = 6,  // unless it is this small
    MOST_NAMES = 600,
    MOST_CALLS = 400,
    MOST_FAILURES = 3,
    RESOURCE_BUDGET = 4000000,
};

typedef VEC(FormRef) FormRefs;

typedef struct {
    Arena *arena;
    Text text;
    Map names, functions;
    Map sides[2];   // the forms that each holds, where the question is large
    FormRefs named; // by the number in their names
    size_t depth;
    Interner signatures;
    bool is_too_large;
} SmtScript;

// Questions that differ only in their atoms have one text, and so one answer.
typedef struct {
    Z3_lbool answer;
    IrScalar *values; // of the named forms, if they differ
    char text[];
} SolvedScript;

static const char *sort_of(SmtScript *s, FormRef form) {
    return is_real(form) ? "Real" : arena_format(s->arena, "(_ BitVec %d)", form->ring.bits);
}

static const char *bits_text(SmtScript *s, IrType ring, int64_t value) {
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
    return arena_format(s->arena, "(%s%s)", name, text_string(&call));
}

// Expands $a and $b, the first two parts; $0, $1 and $w, the width, as constants; and $?, a value
// of which nothing is known.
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
        else
            text_add(&text, bits_text(s, ring, *at == 'w' ? ring.bits : *at - '0'));
    }
    return text_string(&text);
}

#define TEST(condition) "(ite " condition " #b1 #b0)"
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

static const char *set_text(SmtScript *s, FormRef form) {
    const char *less = is_real(form) ? "<" : form->ring.code == IR_INT ? "bvslt" : "bvult";
    Text text = {.arena = s->arena};
    for (size_t i = 1; i < form->count; i++) {
        const char *member = part_name(s, form, i), *sofar = i > 1 ? "m" : part_name(s, form, 0);
        if (form->op == IR_OP_MIN || form->op == IR_OP_MAX)
            text_format(&text, "(let ((m (ite (%s %s %s) %s %s))) ", less, sofar, member,
                        form->op == IR_OP_MIN ? sofar : member,
                        form->op == IR_OP_MIN ? member : sofar);
        else
            text_format(&text, "(let ((m (%s %s %s))) ",
                        form->op == IR_OP_BITWISE_AND ? "bvand" : "bvor", sofar, member);
    }
    text_add(&text, "m");
    for (size_t i = 1; i < form->count; i++)
        text_add(&text, ")");
    return text_string(&text);
}

static const char *resized(SmtScript *s, FormRef form) {
    IrType from = form->parts[0].form->ring;
    int more = form->ring.bits - from.bits;
    if (more <= 0)
        return arena_format(s->arena, "((_ extract %d 0) %s)", form->ring.bits - 1,
                            part_name(s, form, 0));
    return arena_format(s->arena, "((_ %s_extend %d) %s)", from.code == IR_INT ? "sign" : "zero",
                        more, part_name(s, form, 0));
}

static const char *operation_text(SmtScript *s, FormRef form) {
    FormRef first = form->parts[0].form, last = form->parts[form->count - 1].form;
    if (form->value_kind == ALG_SELECT)
        return spelled(s, form, "(ite (= $a #b1) $b $c)");
    if (form->value_kind == ALG_CAST && ir_type_is_integer(form->ring) &&
        ir_type_is_integer(first->ring))
        return resized(s, form);
    // A float that is compared with itself is tested for NaN.
    bool is_tame = !form->is_wild && !first->is_wild && !last->is_wild &&
                   !(is_real(first) && form->count == 2 && first == last);
    if (form->value_kind != ALG_APPLY || !is_tame || first->ring.bits != last->ring.bits)
        return unknown_function(s, form);
    if (form->op == IR_OP_MIN || form->op == IR_OP_MAX || form->op == IR_OP_BITWISE_AND ||
        form->op == IR_OP_BITWISE_OR)
        return set_text(s, form);
    const char *pattern = patterns[form->op][is_real(first) ? 2 : first->ring.code != IR_INT];
    return spelled(s, form, pattern ? pattern : "$?");
}

static const char *sum_text(SmtScript *s, FormRef form) {
    Text text = {.arena = s->arena};
    const char *zero = ratio_text(s, form->ring, ratio_of(0));
    text_format(&text, "(%s %s %s", is_real(form) ? "+" : "bvadd", zero, zero);
    for (size_t i = 0; i < form->count; i++)
        text_format(&text, " (%s %s %s)", is_real(form) ? "*" : "bvmul",
                    ratio_text(s, form->ring, form->parts[i].ratio), part_name(s, form, i));
    text_add(&text, ")");
    return text_string(&text);
}

static const char *product_text(SmtScript *s, FormRef form) {
    if (!form->count)
        return ratio_text(s, form->ring, RATIO_ONE);
    Text text = {.arena = s->arena};
    text_add(&text, "(bvmul");
    for (size_t i = 0; i < form->count; i++) {
        int power = ratio_small_whole(form->parts[i].ratio, 4);
        if (is_real(form) || !power)
            return unknown_function(s, form);
        while (power-- > 0)
            text_format(&text, " %s", part_name(s, form, i));
    }
    text_add(&text, ")");
    return text_string(&text);
}

static bool is_shared(const SmtScript *s, FormRef form) {
    return form->weight > MOST_SHARED_WEIGHT && map_get(&s->sides[0], form) &&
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

static bool is_atom(FormRef form) {
    return form->witness && form->witness->kind == ALG_ATOM;
}

static const char *name_of(SmtScript *s, FormRef form) {
    const char *name = map_get(&s->names, form);
    s->is_too_large |=
        s->named.count + s->depth > MOST_NAMES || (form->count > MOST_NAMES && !is_shared(s, form));
    if (name || s->is_too_large)
        return name ? name : "";
    s->depth++;
    const char *definition = definition_of(s, form);
    s->depth--;
    name = arena_format(s->arena, "v%zu", s->named.count);
    map_put(s->arena, &s->names, form, name);
    VEC_PUSH(s->arena, s->named, form);
    if (definition && !is_atom(form))
        text_format(&s->text, "(define-fun %s () %s %s)\n", name, sort_of(s, form), definition);
    else
        text_format(&s->text, "(declare-const %s %s)\n", name, sort_of(s, form));
    if (definition && is_atom(form))
        text_format(&s->text, "(assert (= %s %s))\n", name, definition);
    return name;
}

static void gather(Algebra *algebra, Arena *arena, Map *seen, FormRef root) {
    FormRefs pending = {0};
    VEC_PUSH(arena, pending, root);
    while (pending.count) {
        FormRef form = pending.items[--pending.count];
        if (form->weight <= MOST_SHARED_WEIGHT || !map_add(arena, seen, form))
            continue;
        algebra->work++;
        for (size_t i = 0; i < form->count; i++)
            VEC_PUSH(arena, pending, form->parts[i].form);
    }
}

static IrScalar *read_values(Algebra *algebra, SmtScript *s, Z3_model model) {
    Z3 *z3 = algebra->z3;
    Z3_context context = z3->context;
    IrScalar *values = ARENA_ARRAY(algebra->arena, IrScalar, s->named.count);
    z3->model_inc_ref(context, model);
    for (size_t i = 0; i < s->named.count; i++) {
        FormRef form = s->named.items[i];
        Z3_sort sort =
            is_real(form) ? z3->mk_real_sort(context) : z3->mk_bv_sort(context, form->ring.bits);
        Z3_ast numeral, named = z3->mk_const(
                            context, z3->mk_string_symbol(context, map_get(&s->names, form)), sort);
        if (!z3->model_eval(context, model, named, true, &numeral))
            continue;
        const char *digits = z3->get_numeral_string(context, numeral), *bar = strchr(digits, '/');
        if (is_real(form))
            values[i].f = strtod(digits, NULL) / (bar ? strtod(bar + 1, NULL) : 1);
        else
            values[i].u = strtoull(digits, NULL, 10);
    }
    z3->model_dec_ref(context, model);
    return values;
}

static void solve(Algebra *algebra, SmtScript *s, SolvedScript *solved) {
    if (algebra->solver_calls >= MOST_CALLS || algebra->solver_failures >= MOST_FAILURES)
        return;
    Z3 *z3 = algebra->z3 = algebra->z3 ? algebra->z3 : z3_open(algebra->arena);
    if (!z3) {
        algebra->solver_failures = MOST_FAILURES;
        return;
    }
    Z3_solver solver = z3->mk_simple_solver(z3->context);
    if (!solver)
        arena_exhausted(algebra->arena);
    z3->solver_inc_ref(z3->context, solver);
    z3_configure(z3, solver, RESOURCE_BUDGET, false);
    z3->solver_from_string(z3->context, solver, solved->text);
    if (z3->get_error_code(z3->context) == Z3_OK)
        solved->answer = z3->solver_check(z3->context, solver);
    if (z3->get_error_code(z3->context) != Z3_OK)
        solved->answer = Z3_L_UNDEF;
    Z3_model model = solved->answer == Z3_L_TRUE ? z3->solver_get_model(z3->context, solver) : NULL;
    if (model)
        solved->values = read_values(algebra, s, model);
    z3->solver_dec_ref(z3->context, solver);
    algebra->solver_calls++;
    algebra->solver_failures += solved->answer == Z3_L_UNDEF;
}

static const SolvedScript *answer_of(Algebra *algebra, SmtScript *s) {
    size_t size = sizeof(SolvedScript) + s->text.length + 1, asked = algebra->questions.count;
    SolvedScript *draft = alg_draft(algebra, size);
    memcpy(draft->text, s->text.data, s->text.length);
    SolvedScript *solved =
        intern(algebra->arena, &algebra->questions, draft, offsetof(SolvedScript, text), size);
    if (algebra->questions.count > asked)
        solve(algebra, s, solved);
    return solved;
}

bool solver_proves_equal(Algebra *algebra, FormRef a, FormRef b, FormRef given, AlgModel *model) {
    Arena *arena = arena_new(algebra->arena);
    SmtScript s = {arena, {.arena = arena}};
    if (a->weight + b->weight > MOST_WHOLE_WEIGHT) {
        gather(algebra, arena, &s.sides[0], a);
        gather(algebra, arena, &s.sides[1], b);
    }
    const char *left = name_of(&s, a), *right = name_of(&s, b);
    const char *premise = given ? name_of(&s, given) : "#b1";
    text_format(&s.text, "(assert (and (= %s #b1) (distinct %s %s)))\n", premise, left, right);
    const SolvedScript *solved = s.is_too_large ? NULL : answer_of(algebra, &s);
    for (size_t i = 0; model && solved && solved->values && i < s.named.count; i++) {
        if (!is_atom(s.named.items[i]))
            continue;
        AlgRef atom = s.named.items[i]->witness;
        IrScalar value = alg_constant(algebra, atom->type, solved->values[i])->constant;
        VEC_PUSH(algebra->arena, *model, (AlgBinding){atom, value});
    }
    arena_free(arena);
    return solved && solved->answer == Z3_L_FALSE;
}

uint64_t alg_solver_operations(const Algebra *algebra) {
    return algebra->solver_calls;
}
