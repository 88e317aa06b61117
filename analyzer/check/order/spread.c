// Follows the news of one instance of a source through the channels, to the earliest generation of
// each that waits for it. That finds the chain which orders two accesses, or shows that none does.
#include "analyzer/check/order/channel.h"

enum { MOST_STEPS = 96 };

// The groups of a channel that are not the source's or the target's count as one, which can only
// make the news spread further.
typedef enum { SIDE_SOURCE, SIDE_TARGET, SIDE_OTHER, SIDE_COUNT } Side;

typedef struct {
    Chain chain; // ends in its channel
    Side side;
    bool fenced;
    Wide generation;
} Reached;

typedef struct {
    Order *order;
    const Precedence *claim;
    Model *model;
    Term *pinned;
    VEC(Reached) reached;
    bool failed;
} Spreading;

typedef struct {
    Model *model;
    uint32_t below;
    Term *pinned;
} Pinning;

static Term pin_leaf(TermRewriter *rewriter, Term term) {
    const Pinning *pinning = rewriter->context;
    Terms *terms = rewriter->terms;
    if ((term->kind != TERM_VAR && term->kind != TERM_APPLY) || term->newest >= pinning->below)
        return NULL;
    Term value = term_constant(terms, model_value(pinning->model, term));
    *pinning->pinned = term_and(terms, *pinning->pinned, term_eq(terms, term, value));
    for (size_t i = 0; i < term->count; i++)
        term_rewrite(rewriter, term->args[i]);
    return value;
}

Term pin_to_model(Order *order, Term term, Model *model, uint32_t below, Term *pinned) {
    return term_rewrite(&(TermRewriter){order->terms, .replace = pin_leaf,
                                        .context = &(Pinning){model, below, pinned}},
                        term);
}

static Wide value_of(const Spreading *spreading, Term term) {
    pin_to_model(spreading->order, term, spreading->model, UINT32_MAX, spreading->pinned);
    return model_value(spreading->model, term);
}

static const Channel *channel_of(const Reached *reached) {
    return reached->chain.links[reached->chain.count - 1];
}

// The group on that side, or for the others a new variable. `condition` keeps it apart from both.
static Term group_on(const Spreading *spreading, const Channel *channel, Side side,
                     Term *condition) {
    Order *order = spreading->order;
    Terms *terms = order->terms;
    if (!channel->width) {
        *condition = side == SIDE_SOURCE ? *condition : terms->zero;
        return terms->zero;
    }
    const Party *from =
        spreading->claim->from.channel ? &spreading->claim->to : &spreading->claim->from;
    Term source = term_constant(terms, value_of(spreading, group_of(order, channel, from)));
    Term target =
        term_constant(terms, value_of(spreading, group_of(order, channel, &spreading->claim->to)));
    if (side == SIDE_SOURCE)
        return source;
    Term group =
        side == SIDE_TARGET ? target : term_var(terms, NULL, ORIGIN_LOOP, (Interval){0, INT32_MAX});
    *condition = term_and(terms, *condition, term_ne(terms, group, source));
    if (side == SIDE_OTHER)
        *condition = term_and(terms, *condition, term_ne(terms, group, target));
    return group;
}

static Front front_of(const Spreading *spreading, const Reached *reached, Term *condition) {
    return (Front){channel_of(reached), term_constant(spreading->order->terms, reached->generation),
                   group_on(spreading, channel_of(reached), reached->side, condition)};
}

// The variables from `own_from` on are to be solved for, and `least` is optional.
static Solution solve(Spreading *spreading, Term formula, uint32_t own_from, Term least) {
    Order *order = spreading->order;
    formula = pin_to_model(order, formula, spreading->model, own_from, spreading->pinned);
    Solution solution =
        formula == order->terms->one && !least
            ? (Solution){SOLUTION_FOUND}
            : prover_solve(order->facts->prover,
                           &(Query){formula, {&least, least != NULL}, .seeks_proof = true});
    spreading->failed |= solution.kind == SOLUTION_UNKNOWN;
    return solution;
}

static const Reached *earliest(const Spreading *spreading, const Reached *like) {
    const Reached *best = NULL;
    VEC_EACH (reached, spreading->reached) {
        if (channel_of(reached) == channel_of(like) && reached->side == like->side &&
            reached->fenced >= like->fenced && (!best || reached->generation < best->generation))
            best = reached;
    }
    return best;
}

static void start(Spreading *spreading, const Channel *channel) {
    Entries entries = entries_into(spreading->order, channel, &spreading->claim->from);
    VEC_EACH (entry, entries) {
        if (value_of(spreading, entry->when))
            VEC_PUSH(spreading->order->facts->arena, spreading->reached,
                     (Reached){{{channel}, 1},
                               SIDE_SOURCE,
                               channel->kind == CHANNEL_FENCE,
                               value_of(spreading, entry->number)});
    }
}

static void relay(Spreading *spreading, Reached from, const Channel *channel, Side side) {
    Order *order = spreading->order;
    Terms *terms = order->terms;
    Reached next = {from.chain, side, from.fenced || channel->kind == CHANNEL_FENCE};
    next.chain.links[next.chain.count++] = channel;
    const Reached *known = earliest(spreading, &next);
    if (known && !known->generation)
        return;
    uint32_t own_from = terms_mark(terms);
    Term generation = term_var(terms, NULL, ORIGIN_LOOP,
                               (Interval){0, known ? known->generation - 1 : INT64_MAX});
    Term formula = terms->one;
    Front first = front_of(spreading, &from, &formula);
    Front second = {channel, generation, group_on(spreading, channel, side, &formula)};
    if (formula != terms->zero)
        formula = term_and(terms, formula, front_leads_to(order, spreading->claim, first, second));
    Solution solution = solve(spreading, formula, own_from, generation);
    if (solution.kind != SOLUTION_FOUND)
        return;
    next.generation = model_value(solution.model, generation);
    VEC_PUSH(order->facts->arena, spreading->reached, next);
}

static void relay_everywhere(Spreading *spreading, Reached from) {
    VEC_EACH (at, spreading->order->channels) {
        const Channel *channel = *at;
        if (channel == channel_of(&from) || channel->kind == CHANNEL_QUEUE ||
            !is_usable(spreading->order, channel, spreading->claim) ||
            (from.fenced && channel->kind == CHANNEL_FENCE))
            continue;
        spreading->failed |= from.chain.count == LONGEST_CHAIN;
        for (Side side = 0; side < (channel->width ? SIDE_COUNT : 1) && !spreading->failed; side++)
            relay(spreading, from, channel, side);
    }
}

static bool reaches_target(Spreading *spreading, const Reached *reached) {
    Order *order = spreading->order;
    if (spreading->claim->fence && !reached->fenced)
        return false;
    uint32_t own_from = terms_mark(order->terms);
    Term formula = order->terms->one;
    Front front = front_of(spreading, reached, &formula);
    formula = term_and(order->terms, formula, front_reaches(order, spreading->claim, front, true));
    return solve(spreading, formula, own_from, NULL).kind == SOLUTION_FOUND;
}

// A renamer makes its variables when it first meets them, and none may pass for a relay's.
static void meet_variables(Order *order, const Party *party) {
    if (party->channel)
        return;
    party_term(party, kernel_thread(order->terms, order->kernel));
    party_term(party, party->at.place->path);
    party_term(party, barriers_before(order, party->at));
    for (const Loop *loop = party->at.place->loop; loop; loop = loop->parent)
        party_term(party, loop->counter.value);
}

Spread spread_in(Order *order, const Precedence *claim, Model *model, Term *pinned) {
    Spreading spreading = {order, claim, model, pinned};
    meet_variables(order, &claim->from);
    meet_variables(order, &claim->to);
    if (value_of(&spreading, precedes_at_once(order, claim)))
        return (Spread){SPREAD_REACHES};
    VEC_EACH (channel, order->channels) {
        if (is_usable(order, *channel, claim))
            start(&spreading, *channel);
    }
    for (size_t next = 0, tried = 0; next < spreading.reached.count; next++) {
        for (; tried < spreading.reached.count; tried++) {
            if (reaches_target(&spreading, &spreading.reached.items[tried]))
                return (Spread){SPREAD_REACHES, spreading.reached.items[tried].chain};
        }
        Reached from = spreading.reached.items[next];
        if (spreading.failed || next >= MOST_STEPS)
            return (Spread){SPREAD_UNKNOWN};
        if (earliest(&spreading, &from)->generation == from.generation)
            relay_everywhere(&spreading, from);
    }
    return (Spread){spreading.failed ? SPREAD_UNKNOWN : SPREAD_ENDS};
}
