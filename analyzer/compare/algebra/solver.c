// Asks Z3 whether two flat forms can differ.
#include "analyzer/compare/algebra/script.h"
#include "analyzer/prove/z3_library.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_WHOLE_WEIGHT = 300, // above this, what both sides share is first left closed
    MOST_NONLINEAR_WEIGHT = 80,
    MOST_CALLS = 400,
    MOST_FAILURES = 4,
    BIT_BUDGET = 4000000, // in Z3's resource units
    NUMBER_BUDGET = 300000,
    WORK_OF_A_NAME = 4,
};

// Questions that differ only in their atoms have one text, and so one answer.
typedef struct {
    Z3_lbool answer;
    IrScalar *values; // of the named forms, if they differ
    char text[];
} SolvedScript;

static void gather(Algebra *algebra, Arena *arena, Map *seen, FormRef root) {
    FormRefs pending = {0};
    VEC_PUSH(arena, pending, root);
    while (pending.count) {
        FormRef form = pending.items[--pending.count];
        if (form->weight <= MOST_OPEN_WEIGHT || !map_add(arena, seen, form))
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
        Z3_sort sort = is_real(form)   ? z3->mk_real_sort(context)
                       : s->in_numbers ? z3->mk_int_sort(context)
                                       : z3->mk_bv_sort(context, form->ring.bits);
        Z3_ast numeral, named = z3->mk_const(
                            context, z3->mk_string_symbol(context, map_get(&s->names, form)), sort);
        if (!form_is_atom(form) || !z3->model_eval(context, model, named, true, &numeral))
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
    z3_configure(z3, solver, s->in_numbers ? NUMBER_BUDGET : BIT_BUDGET, false);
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

static void take_model(Algebra *algebra, const SmtScript *s, const IrScalar *values,
                       AlgModel *model) {
    model->count = 0;
    for (size_t i = 0; i < s->named.count; i++) {
        if (!form_is_atom(s->named.items[i]))
            continue;
        AlgRef atom = s->named.items[i]->witness;
        VEC_PUSH(algebra->arena, *model,
                 (AlgBinding){atom, alg_constant(algebra, atom->type, values[i])->constant});
    }
}

// Division and long sums are easier on numbers, and all else on bits.
static bool ask(Algebra *algebra, FormRef a, FormRef b, FormRef given, bool hides_shared,
                AlgModel *model) {
    Arena *arena = arena_new(algebra->arena);
    SmtScript blank = {
        arena, {.arena = arena}, .is_nonlinear = a->weight + b->weight <= MOST_NONLINEAR_WEIGHT};
    if (hides_shared) {
        gather(algebra, arena, &blank.sides[0], a);
        gather(algebra, arena, &blank.sides[1], b);
    }
    Z3_lbool answer = Z3_L_UNDEF;
    for (int round = 0; round < 2 && answer == Z3_L_UNDEF; round++) {
        SmtScript s = blank;
        s.in_numbers = !round;
        script_ask(&s, a, b, given);
        algebra->work += s.named.count * WORK_OF_A_NAME;
        if (s.is_unfit || (s.in_numbers && !s.has_arithmetic))
            continue;
        const SolvedScript *solved = answer_of(algebra, &s);
        answer = solved->answer;
        if (model && solved->values)
            take_model(algebra, &s, solved->values, model);
    }
    arena_free(arena);
    return answer == Z3_L_FALSE;
}

bool solver_proves_equal(Algebra *algebra, FormRef a, FormRef b, FormRef given, AlgModel *model) {
    if (form_is_exhausted(algebra, ALG_FLAT))
        return false;
    return (a->weight + b->weight > MOST_WHOLE_WEIGHT && ask(algebra, a, b, given, true, model)) ||
           ask(algebra, a, b, given, false, model);
}

uint64_t alg_solver_operations(const Algebra *algebra) {
    return algebra->solver_calls;
}
