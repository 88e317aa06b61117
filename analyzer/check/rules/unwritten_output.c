#include "analyzer/check/decide.h"
#include "analyzer/check/rule.h"
#include "analyzer/prove/gaps.h"
#include "analyzer/prove/halving.h"
#include "ir/support/text.h"

#include <limits.h>

const RulePage unwritten_output_page = {
    .name = "unwritten-output",
    .severity = SEVERITY_WARNING,
    .summary = "part of an output is never written",
    .meaning =
        "A parameter is written and never read, no input steers where it is written, and some of "
        "its cells stay unwritten. Padding between rows and elements before an elem_offset are "
        "not its cells. Where this can't be decided, nothing is reported or counted.",
    .stakes = "The caller finds what was in that memory before. A loop or a grid that is rounded "
              "down passes every test whose sizes are multiples of the tile.",
    .remedy = "Round the extent up and guard the tail, or write the rest in a loop of its own. If "
              "the kernel is meant to update a part of the buffer, ignore this rule for it.",
};

enum { CONFIRMATION_BUDGET = 1 << 16, BUDGET_PER_WRITE = 256 };

typedef struct {
    Facts *facts;
    const View *view;
    VEC(const Access *) writes;
    Term *indices; // counters over its cells
    Footprint cells;
    unsigned bits; // in a cell
    Wide unit;     // the bits that addresses are counted in
    Term start;    // of the first cell, in bits
    TermVec sizes; // that its cells or its writes depend on
    Finding finding;
    IrRef blamed; // the function that the finding lies in
} Output;

// ---- Which parameters are outputs.

static bool is_fixed(Term term) {
    return term && !(term->origins & UNCERTAIN);
}

static bool is_plain_write(const Facts *facts, const Access *access) {
    for (const Loop *loop = access->place->loop; loop; loop = loop->parent) {
        if (loop->ends_early)
            return false;
    }
    return access->writes && !access->vague && !access->atomic && is_fixed(access->address) &&
           is_fixed(access->place->path) && access->place->soft == facts->terms->one;
}

static bool is_output(const Facts *facts, const Storage *storage) {
    const View *view = storage->view;
    if (storage->allocation || storage->escaped || !view || !is_fixed(storage->bits) ||
        !is_fixed(view->offset) || view->included != facts->terms->zero ||
        !stored_bits(view->buffer->type))
        return false;
    for (size_t i = 0; i < view->buffer->buffer.shape.count; i++) {
        if (!is_fixed(view->shape[i]) || !is_fixed(view->strides[i]))
            return false;
    }
    VEC_EACH (index, storage->accesses) {
        if (!is_plain_write(facts, &facts->accesses.items[*index]))
            return false;
    }
    return storage->accesses.count;
}

// A pointer of unknown origin may lead to any parameter, as the handle of its tensor does.
static bool writes_astray(const Facts *facts) {
    VEC_EACH (access, facts->accesses) {
        if (access->writes && access->storage->unfollowed)
            return true;
    }
    return false;
}

static bool has_doubtful_stores(const Facts *facts) {
    VEC_EACH (doubt, facts->doubts) {
        if (doubt->acts & ACT_STORE)
            return true;
    }
    return false;
}

// ---- Cells and writes as footprints.

// From the first cell. `parts` shares the counters over the units of one access.
static Term units_of(const Output *output, Term address, unsigned width, Map *parts) {
    Terms *terms = output->facts->terms;
    Term count = term_constant(terms, width / output->unit);
    if (!map_get(parts, count))
        map_put(terms->arena, parts, count, term_counter(terms, NULL, count));
    Term first = term_div(terms, term_sub(terms, address, output->start),
                          term_constant(terms, output->unit));
    return term_add(terms, first, map_get(parts, count));
}

static Wide common_unit(const Output *output) {
    Wide unit = output->bits;
    VEC_EACH (write, output->writes) {
        Term address = (*write)->address;
        unit = wide_gcd(wide_gcd(unit, (*write)->width),
                        wide_gcd(term_stride(address), term_offset(address)));
    }
    return unit;
}

static Footprint cells_of(Output *output) {
    Terms *terms = output->facts->terms;
    const View *view = output->view;
    size_t rank = view->buffer->buffer.shape.count;
    Term position = terms->zero, inside = terms->one;
    output->indices = ARENA_ARRAY(terms->arena, Term, rank);
    for (size_t i = 0; i < rank; i++) {
        Term index = output->indices[i] = term_counter(terms, NULL, view->shape[i]);
        position = term_add(terms, position, term_mul(terms, index, view->strides[i]));
        inside = term_and(terms, inside, term_lt(terms, index, view->shape[i]));
    }
    Term address = term_combine(terms, output->start, 1, position, output->bits);
    return footprint_new(terms, units_of(output, address, output->bits, &(Map){0}), inside);
}

static Footprints written_in(const Output *output) {
    Terms *terms = output->facts->terms;
    Footprints written = {0};
    Map parts = {0};
    VEC_EACH (write, output->writes)
        VEC_PUSH(terms->arena, written,
                 (Footprint){units_of(output, (*write)->address, (*write)->width, &parts),
                             (*write)->place->path});
    return footprints_rerolled(terms, written);
}

// False if some term grew so large that it became opaque.
static bool list_sizes(Output *output, Footprints written) {
    Facts *facts = output->facts;
    TermSet set = {0};
    for (size_t i = 0; i <= written.count; i++) {
        const Footprint *footprint = i < written.count ? &written.items[i] : &output->cells;
        unsigned origins = footprint->address->origins | footprint->guard->origins;
        if (origins & UNCERTAIN)
            return false;
        if (origins & ORIGIN_SIZE) {
            term_gather(facts->arena, &set, footprint->address);
            term_gather(facts->arena, &set, footprint->guard);
        }
    }
    VEC_EACH (size, facts->sizes) {
        if (map_get(&set.seen, *size))
            VEC_PUSH(facts->arena, output->sizes, *size);
    }
    return true;
}

static Term given_of_sizes(const Facts *facts) {
    Term given = facts->terms->one;
    for (size_t i = 0; i < term_conjuncts(facts->given); i++) {
        if (term_conjunct(facts->given, i)->origins == ORIGIN_SIZE)
            given = term_and(facts->terms, given, term_conjunct(facts->given, i));
    }
    return given;
}

// ---- A gap is confirmed on the accesses as the walk found them, and then told.

static const Trail *what_is_passed(const Output *output) {
    const Trail *step = output->writes.items[0]->place->trail;
    while (step && !step->passed)
        step = step->before;
    return step;
}

static bool is_passed(const Output *output, Term size) {
    const Trail *step = what_is_passed(output);
    while (step && step->term != size)
        step = step->before;
    return step;
}

// The least legal values of all sizes that go with the chosen ones, or NULL. A size that the
// caller doesn't pass is the machine's, and only its least value is sure to exist.
static Model *legal_sizes(const Output *output, Model *chosen) {
    Facts *facts = output->facts;
    Terms *terms = facts->terms;
    Query query = {facts->given, facts->sizes};
    VEC_EACH (size, output->sizes) {
        Wide value = model_value(chosen, *size);
        if (!is_passed(output, *size) && value != (*size)->range.lo)
            return NULL;
        query.formula =
            term_and(terms, query.formula, term_eq(terms, *size, term_constant(terms, value)));
    }
    if (facts->given->origins & ORIGIN_OPAQUE)
        return NULL;
    bool allowed = !(facts->given->origins & ORIGIN_INPUT) && model_value(chosen, facts->given);
    Model *sizes = allowed ? chosen : prover_solve(facts->prover, &query).model;
    return sizes && sizes_are_legal(facts, sizes) ? sizes : NULL;
}

// False if the machine's arithmetic on the way to a write overflows at these sizes.
static bool terms_are_exact(const Output *output, Model *sizes) {
    VEC_EACH (write, output->writes) {
        if (!replay_agrees(output->facts, sizes, &(Instance){(*write)->place}, NULL))
            return false;
    }
    return true;
}

// Looks for a write to one of these bits. `*writer` is set if there is one.
static SolutionKind find_write(const Output *output, Model *sizes, Interval bits,
                               const Access **writer) {
    Terms *terms = output->facts->terms;
    size_t budget = CONFIRMATION_BUDGET + BUDGET_PER_WRITE * output->writes.count;
    VEC_EACH (write, output->writes) {
        Term from = term_sub(terms, (*write)->address, output->start);
        Term hits = term_in(terms, model_pin(terms, from, sizes, ORIGIN_SIZE),
                            (Interval){bits.lo - (*write)->width + 1, bits.hi});
        hits = term_and(terms, hits, model_pin(terms, (*write)->place->path, sizes, ORIGIN_SIZE));
        SolutionKind kind = halving_solve(terms, hits, &budget).kind;
        if (kind == SOLUTION_FOUND)
            *writer = *write;
        if (kind != SOLUTION_NONE)
            return kind;
    }
    return SOLUTION_NONE;
}

// The indices of the cell that holds this unit, or NULL.
static Model *find_cell(const Output *output, Model *sizes, Wide address) {
    Terms *terms = output->facts->terms;
    Term there = term_eq(terms, output->cells.address, term_constant(terms, address));
    there = model_pin(terms, term_and(terms, output->cells.guard, there), sizes, ORIGIN_SIZE);
    return halving_solve(terms, there, &(size_t){CONFIRMATION_BUDGET}).model;
}

static bool describe_gap(Output *output, Model *sizes, Model *cell, bool whole) {
    Arena *arena = output->facts->results;
    IrRef buffer = output->view->buffer;
    const char *name = ir_name(buffer);
    Text indices = {arena}, shape = {arena};
    Wide element = 0;
    for (size_t i = 0; i < buffer->buffer.shape.count; i++) {
        Wide index = model_value(cell, output->indices[i]);
        Wide extent = model_value(sizes, output->view->shape[i]);
        text_format(&indices, "%s%s", i ? ", " : "", wide_text(index).text);
        text_format(&shape, "%s%s", i ? " x " : "", wide_text(extent).text);
        element = wide_min(wide_mul(element, extent) + index, WIDE_INFINITY);
    }
    output->finding = (Finding){
        RULE_UNWRITTEN_OUTPUT,
        arena_format(arena, "nothing writes %s%s[%s] of the output %s, which has %s",
                     whole ? "" : "part of ", name, indices.length ? text_string(&indices) : "()",
                     name, shape.length ? text_string(&shape) : "1"),
        .buffer = buffer, .cell = (int64_t)element};
    VEC_PUSH(arena, output->finding.notes,
             arena_format(arena,
                          "safe if the caller fills %s first, or never reads what stays unwritten",
                          name));
    return element <= INT64_MAX && !sizes->overflowed;
}

static bool accept_gap(void *context, Model *chosen, Wide address) {
    Output *output = context;
    Model *sizes = legal_sizes(output, chosen);
    Model *cell =
        sizes && terms_are_exact(output, sizes) ? find_cell(output, sizes, address) : NULL;
    Wide bit = address * output->unit, first = bit - wide_mod(bit, output->bits);
    const Access *culprit = output->writes.items[0];
    if (!cell || find_write(output, sizes, (Interval){bit, bit + output->unit - 1}, &culprit) !=
                     SOLUTION_NONE)
        return false;
    bool whole = output->unit == output->bits ||
                 find_write(output, sizes, (Interval){first, first + output->bits - 1}, &culprit) ==
                     SOLUTION_NONE;
    // The write that stops just short of the gap is the likeliest to be at fault.
    find_write(output, sizes, (Interval){bit - 1, bit - 1}, &culprit);
    if (!describe_gap(output, sizes, cell, whole))
        return false;
    Place entry = {.trail = what_is_passed(output)};
    output->finding.witness =
        witness_values(output->facts, sizes, &(Instance){&entry}, output->facts->terms->one, true);
    output->finding.site = culprit->site;
    output->blamed = culprit->place->function;
    return true;
}

static void check_output(Facts *facts, const Storage *storage, Facts *thrifty) {
    const View *view = storage->view;
    Output output = {thrifty, view, .bits = stored_bits(view->buffer->type)};
    VEC_EACH (index, storage->accesses)
        VEC_PUSH(facts->arena, output.writes, &facts->accesses.items[*index]);
    output.start = term_scale(facts->terms, view->offset, output.bits);
    output.unit = common_unit(&output);
    output.cells = cells_of(&output);
    Footprints written = written_in(&output);
    if (!list_sizes(&output, written))
        return;
    Solution gap =
        gaps_find(thrifty->prover, &(GapSearch){output.cells, written, given_of_sizes(facts),
                                                output.sizes, accept_gap, &output});
    if (gap.kind == SOLUTION_NONE)
        facts_prove(facts, &(Place){.function = facts->entry}, RULE_UNWRITTEN_OUTPUT, gap.step);
    if (gap.kind == SOLUTION_FOUND && !writes_astray(facts))
        verdicts_refute(facts_verdicts(facts, output.blamed), gap.step, &output.finding);
}

// Silence is an answer here, so the rule has a prover of its own, for which Z3 is out of bounds.
static void check_outputs(Facts *facts) {
    if (has_doubtful_stores(facts))
        return;
    Facts thrifty = *facts;
    thrifty.prover = prover_new(facts->terms);
    thrifty.prover->spent.failures[SOLVER_Z3_LINEAR] = UINT_MAX;
    thrifty.prover->spent.failures[SOLVER_Z3] = UINT_MAX;
    VEC_EACH (storage, facts->storages) {
        if (is_output(facts, *storage))
            check_output(facts, *storage, &thrifty);
    }
    facts->prover->operations += thrifty.prover->operations;
    facts->prover->hindered |= thrifty.prover->hindered;
}

const RuleCheck unwritten_output_check = {.prove = check_outputs, .stage = STAGE_LAST};
