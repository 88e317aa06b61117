// Which solution is the smallest, and how it is told.
#include "analyzer/check/decide.h"
#include "analyzer/check/facts/symbols.h"
#include "ir/intrinsics/intrinsics.h"
#include "ir/query.h"
#include "ir/support/text.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_INPUTS = 4 };

typedef VEC(const Trail *) Steps;

static Steps shown_steps(Arena *arena, const Place *place) {
    Steps steps = {0};
    for (const Trail *step = place->trail; step; step = step->before) {
        if (step->shown)
            VEC_PUSH(arena, steps, step);
    }
    for (size_t i = 0; i < steps.count / 2; i++) {
        const Trail *swapped = steps.items[i];
        steps.items[i] = steps.items[steps.count - 1 - i];
        steps.items[steps.count - 1 - i] = swapped;
    }
    return steps;
}

static int by_age(const void *a, const void *b) {
    return ((*(const Term *)a)->id > (*(const Term *)b)->id) -
           ((*(const Term *)a)->id < (*(const Term *)b)->id);
}

typedef struct {
    Arena *arena, *scratch;
    TermSet formula;
    Map listed;
    TermVec order;
} Ordering;

static void list_variables(Ordering *ordering, TermVec terms, Origin origin) {
    size_t first = ordering->order.count;
    VEC_EACH (term, terms) {
        if ((*term)->kind == TERM_VAR && (*term)->own_origin == origin &&
            map_get(&ordering->formula.seen, *term) &&
            map_add(ordering->scratch, &ordering->listed, *term))
            VEC_PUSH(ordering->arena, ordering->order, *term);
    }
    if (ordering->order.count > first)
        qsort(ordering->order.items + first, ordering->order.count - first, sizeof(Term), by_age);
}

static void list_loops(Ordering *ordering, const Instance *instance) {
    Steps steps = instance->place ? shown_steps(ordering->scratch, instance->place) : (Steps){0};
    VEC_EACH (step, steps) {
        TermSet parts = {0};
        term_gather(ordering->scratch, &parts, instance_term(instance, (*step)->term));
        list_variables(ordering, parts.list, ORIGIN_LOOP);
    }
}

TermVec witness_order(Facts *facts, const Question *question, const Term *terms, size_t count) {
    Ordering ordering = {facts->arena, arena_new(facts->arena)};
    for (size_t i = 0; i < count; i++)
        term_gather(ordering.scratch, &ordering.formula, terms[i]);
    VEC_EACH (size, facts->sizes) {
        if (facts->contract && contract_mentions(facts->contract, *size))
            term_gather(ordering.scratch, &ordering.formula, *size);
    }
    list_variables(&ordering, ordering.formula.list, ORIGIN_SIZE);
    list_loops(&ordering, &question->first);
    list_loops(&ordering, &question->second);
    list_variables(&ordering, ordering.formula.list, ORIGIN_LOOP);
    // Small inputs only make a witness easier to read, which is not worth dozens of calls of Z3.
    bool tidy = !question->differs;
    VEC_EACH (term, ordering.formula.list)
        tidy &= !term_is_nonlinear(*term);
    size_t inputs = 0;
    VEC_EACH (term, ordering.formula.list) {
        if ((*term)->own_origin == ORIGIN_INPUT && tidy && inputs++ < MOST_INPUTS) {
            // The search starts from the low end of its range, which only the 0 makes tight.
            Term magnitude =
                term_max(facts->terms, term_abs(facts->terms, *term), facts->terms->zero);
            VEC_PUSH(facts->arena, ordering.order, magnitude);
        }
    }
    arena_free(ordering.scratch);
    return ordering.order;
}

// A name that is there with another value gets a mark, so that the witness stays a dictionary.
static void add_value(Arena *arena, NamedValues *values, const char *name, Wide value) {
    VEC_EACH (listed, *values) {
        if (strcmp(listed->name, name) != 0)
            continue;
        if (listed->value != value)
            add_value(arena, values, arena_format(arena, "%s'", name), value);
        return;
    }
    VEC_PUSH(arena, *values, (NamedValue){arena_strdup(arena, name), (int64_t)value});
}

static bool is_bound_on_the_way(Steps steps, Term index) {
    VEC_EACH (step, steps) {
        if ((*step)->term == index)
            return true;
    }
    return false;
}

// A thread runs the code outside its binding too.
static void add_unbound_threads(Facts *facts, NamedValues *values, Model *model,
                                const Instance *instance, Steps steps, Term fault) {
    const Kernel *kernel = instance->place->kernel;
    for (size_t i = 0; kernel && i < HARDWARE_INDICES; i++) {
        const Counter *index = &kernel->indices[i];
        if (index->digits.count && !is_bound_on_the_way(steps, index->value) &&
            term_mentions(facts->terms, fault, index->digits.items[0]))
            add_value(facts->results, values, kernel->names[i],
                      model_value(model, instance_term(instance, index->value)));
    }
}

// Such as the length of its vectors, which no caller passes.
static void add_machine_sizes(Facts *facts, NamedValues *values, Model *model, Term fault) {
    VEC_EACH (size, facts->sizes) {
        if ((*size)->id >= facts->body_from && term_mentions(facts->terms, fault, *size))
            add_value(facts->results, values, (*size)->name, model_value(model, *size));
    }
}

static void add_loaded_values(Facts *facts, NamedValues *values, Model *model, Term fault) {
    TermSet set = {0};
    term_gather(facts->arena, &set, fault);
    size_t count = 0;
    VEC_EACH (at, set.list) {
        Term load = *at;
        if (load->kind != TERM_APPLY || load->own_origin != ORIGIN_INPUT ||
            !is_integral(symbol_of(load).result) || count++ >= MOST_INPUTS)
            continue;
        Wide cell = wide_div(model_value(model, load->args[0]),
                             ir_type_storage_bits(symbol_of(load).result));
        add_value(facts->results, values,
                  arena_format(facts->arena, "%s[%s]", load->name, wide_text(cell).text),
                  model_value(model, load));
    }
}

// Which thread makes a team's access is not known.
static bool is_idle_thread(Facts *facts, const Instance *instance, Term term, Term fault) {
    const Place *place = instance->place;
    return place->team && !place->parting && term == place->kernel->indices[IR_THREAD_X].value &&
           !kernel_thread_feeds(facts->terms, place->kernel, fault);
}

NamedValues witness_values(Facts *facts, Model *model, const Instance *instance, Term fault,
                           bool sizes) {
    NamedValues values = {0};
    Steps steps = shown_steps(facts->arena, instance->place);
    VEC_EACH (step, steps) {
        Term term = instance_term(instance, (*step)->term);
        bool irrelevant =
            term->own_origin == ORIGIN_INPUT && !term_mentions(facts->terms, fault, term);
        irrelevant |= (*step)->var && ir_is_scratch((*step)->var);
        irrelevant |= is_idle_thread(facts, instance, (*step)->term, fault);
        if (!(*step)->var)
            VEC_PUSH(facts->results, values,
                     (NamedValue){WHILE_COUNTER, (int64_t)model_value(model, term)});
        else if (!irrelevant && (sizes || !(*step)->passed))
            add_value(facts->results, &values, ir_name((*step)->var), model_value(model, term));
    }
    add_unbound_threads(facts, &values, model, instance, steps, fault);
    Term lane = instance->lane ? instance_term(instance, instance->lane) : facts->terms->zero;
    if (!term_is_constant(lane) && term_mentions(facts->terms, fault, lane))
        add_value(facts->results, &values, "lane", model_value(model, lane));
    if (sizes) {
        add_machine_sizes(facts, &values, model, fault);
        add_loaded_values(facts, &values, model, fault);
    }
    return values;
}

const char *witness_advice(Facts *facts, Term fault, const char *condition) {
    TermSet set = {0};
    term_gather(facts->arena, &set, fault);
    Text names = {facts->arena};
    Map listed = {0};
    VEC_EACH (term, set.list) {
        if ((*term)->own_origin == ORIGIN_INPUT && map_add(facts->arena, &listed, (*term)->name))
            text_format(&names, "%s%s", names.length ? " and " : "", (*term)->name);
    }
    return arena_format(facts->results, "safe if %s, which is up to the caller's %s", condition,
                        text_string(&names));
}
