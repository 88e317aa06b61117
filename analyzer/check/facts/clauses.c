// A contract's clauses as terms. They speak of numbers, not of machine arithmetic.
#include "analyzer/check/facts/walk.h"
#include "ir/make.h"
#include "ir/query.h"
#include "ir/walk.h"

typedef struct {
    Walk *w;
    Term known;    // within the ranges
    Term readable; // no index leaves its dimension
    bool modelled;
} ClauseReader;

static Term exact_value(Walk *w, IrRef expr) {
    return term_exact(w->terms, value_of(w, expr));
}

static Term element_at(Walk *w, const View *view, const Term *indices) {
    IrType type = view->buffer->type;
    Symbol symbol = {SYMBOL_LOAD, view->base.storage->number, .result = type};
    Term address = term_combine(w->terms, view->base.offset, 1,
                                view_position(w->terms, view, indices), stored_bits(type));
    return symbol_apply(w->terms, symbol, ir_name(view->buffer), ORIGIN_INPUT, &address, 1);
}

// As in Python, a negative index counts from the end, and a line with an index outside is not true.
static Term read_element(ClauseReader *reader, IrRef load, Term reached) {
    Walk *w = reader->w;
    Terms *terms = w->terms;
    const View *view = view_of(w, load->access.buffer);
    size_t rank = load->access.indices.count;
    Term *indices = ARENA_ARRAY(w->arena, Term, rank), *zeros = ARENA_ARRAY(w->arena, Term, rank);
    Term known = term_and(terms, reader->known, reached);
    for (size_t i = 0; i < rank; i++) {
        Term index = exact_value(w, load->access.indices.items[i]), extent = view->shape[i];
        Term from_start = term_le(terms, terms->zero, index);
        if (extent && !ranges_prove(w->facts->prover, known, from_start))
            index = term_choice(terms, from_start, index, term_add(terms, index, extent));
        Term inside = extent ? term_below(terms, index, extent) : terms->one;
        if (!ranges_prove(w->facts->prover, known, inside))
            reader->readable =
                term_and(terms, reader->readable, term_implies(terms, reached, inside));
        indices[i] = index;
        zeros[i] = terms->zero;
    }
    reader->modelled &= view->buffer->buffer.layout != IR_LAYOUT_UNMODELLED &&
                        stored_bits(load->type) && load->type.code != IR_HANDLE;
    if (reader->modelled)
        contract_add_table(w->facts->contract,
                           (ContractTable){element_at(w, view, zeros), stored_bits(load->type)});
    return element_at(w, view, indices);
}

typedef struct {
    ClauseReader *reader;
    Term reached; // Python evaluates the part only if this holds
} Part;

static IrRef without_loads(IrRef expr, void *context);

static Term part_value(Part part, IrRef expr) {
    return exact_value(part.reader->w, without_loads(expr, &part));
}

static IrRef lazily(Part part, Term condition, IrRef expr) {
    part.reached = term_and(part.reader->w->terms, part.reached, condition);
    return without_loads(expr, &part);
}

static IrRef without_loads(IrRef expr, void *context) {
    const Part *part = context;
    Walk *w = part->reader->w;
    if (!ir_is_expr(expr) || !may_visit(w))
        return expr;
    IrOp op = expr->kind == IR_BINARY ? expr->binary.op : IR_OP_UNMODELLED;
    bool chooses = ir_is_call(expr, IR_OP_IF_THEN_ELSE);
    if (op != IR_OP_AND && op != IR_OP_OR && !chooses) {
        expr = ir_map_children(w->arena, expr, without_loads, context);
        if (expr->kind != IR_LOAD)
            return expr;
        IrRef var = ir_var(w->arena, ir_name(expr->access.buffer), expr->type);
        give_meaning(w, var, (Meaning){read_element(part->reader, expr, part->reached)});
        return var;
    }
    IrRef test = without_loads(chooses ? expr->call.args.items[0] : expr->binary.a, context);
    Term yes = term_truth(w->terms, exact_value(w, test)), no = term_not(w->terms, yes);
    if (!chooses)
        return ir_binary(w->arena, op, test,
                         lazily(*part, op == IR_OP_AND ? yes : no, expr->binary.b));
    IrRef then = lazily(*part, yes, expr->call.args.items[1]);
    return ir_select(w->arena, test, then, lazily(*part, no, expr->call.args.items[2]));
}

static void enter_ranges(ClauseReader *reader, const IrClause *clause, Axiom *axiom) {
    Walk *w = reader->w;
    Terms *terms = w->terms;
    VEC_EACH (range, clause->ranges) {
        Term start = part_value((Part){reader, terms->one}, range->start);
        Term count = term_sub(terms, part_value((Part){reader, terms->one}, range->stop), start);
        Term counter = term_counter(terms, ir_name(range->var), count);
        if (!term_is_constant(counter))
            VEC_PUSH(w->arena, axiom->vars, counter);
        axiom->guard = term_and(terms, axiom->guard, term_lt(terms, counter, count));
        reader->known = term_and(terms, reader->known, axiom->guard);
        give_meaning(w, range->var, (Meaning){term_add(terms, start, counter)});
    }
}

// Whether it has more than the caller's values and exact arithmetic.
static bool is_inexact(Walk *w, const Axiom *axiom, uint32_t from, TermKind kind) {
    TermSet set = {0};
    term_gather(w->arena, &set, axiom->guard);
    term_gather(w->arena, &set, axiom->body);
    VEC_EACH (term, set.list) {
        if ((*term)->kind == kind && (*term)->own_origin == ORIGIN_OPAQUE && (*term)->id >= from)
            return true;
    }
    return false;
}

static void add_clause(Walk *w, const IrClause *clause, bool *used) {
    Terms *terms = w->terms;
    uint32_t from = terms_mark(terms);
    ClauseReader reader = {w, w->facts->given, .readable = terms->one, .modelled = true};
    Axiom axiom = {.guard = terms->one, .used = used};
    enter_ranges(&reader, clause, &axiom);
    Term passes = clause->filter
                      ? term_truth(terms, part_value((Part){&reader, terms->one}, clause->filter))
                      : terms->one;
    axiom.guard = term_and(terms, axiom.guard, passes);
    reader.known = term_and(terms, reader.known, passes);
    // Only the condition is sure to be evaluated wherever the whole guard holds.
    reader.readable = terms->one;
    Term holds = term_truth(terms, part_value((Part){&reader, terms->one}, clause->condition));
    axiom.body = term_and(terms, reader.readable, holds);
    if (!reader.modelled || is_inexact(w, &axiom, from, TERM_VAR))
        facts_give_up(w->facts, arena_format(w->arena, "the contract's line '%s' is not modelled",
                                             clause->text));
    else
        contract_add(w->facts->contract, axiom, is_inexact(w, &axiom, 0, TERM_APPLY));
}

bool clause_is_on_scalars(Arena *arena, const IrClause *clause) {
    return !clause->ranges.count && !ir_contains_kind(arena, clause->condition, IR_LOAD);
}

void walk_clause(Walk *w, const IrClause *clause) {
    Facts *facts = w->facts;
    w->quiet++;
    if (clause_is_on_scalars(w->arena, clause)) {
        Term holds = term_truth(w->terms, exact_value(w, clause->condition));
        facts->given = term_and(w->terms, facts->given, holds);
        facts_assume(facts, &w->place, clause->text);
    } else {
        ContractLine *line = arena_copy(w->arena, &(ContractLine){clause->text}, sizeof *line);
        VEC_PUSH(w->arena, facts->lines, line);
        facts->contract = facts->contract ? facts->contract : contract_new(facts->prover);
        Scope scope = scope_open(w);
        add_clause(w, clause, &line->used);
        scope_close(w, &scope);
    }
    w->quiet--;
    w->moment++;
}
