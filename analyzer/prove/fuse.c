#include "analyzer/prove/fuse.h"

enum { MOST_DIGITS = 96, LARGEST_DIGIT = 1 << 8, LONGEST_FUSION = 10 };

typedef struct Digit {
    Term var;
    TermVec sums;  // that it stands in
    bool is_alone; // somewhere, so it stays
    struct Digit *higher;
    bool has_lower;
} Digit;

typedef struct {
    Arena *arena;
    VEC(Digit *) digits;
    Map by_var;
    TermSet parts;
} DigitSurvey;

static Wide size_of(Term var) {
    return var->range.hi + 1;
}

static void keep_alone(DigitSurvey *survey, Term term) {
    Digit *digit = map_get(&survey->by_var, term);
    if (digit)
        digit->is_alone = true;
}

static void note_part(DigitSurvey *survey, Term term) {
    if (term->kind == TERM_VAR && term->origins == ORIGIN_LOOP && !term->range.lo &&
        term->range.hi > 0 && term->range.hi < LARGEST_DIGIT &&
        survey->digits.count < MOST_DIGITS) {
        Digit *digit = arena_copy(survey->arena, &(Digit){term}, sizeof *digit);
        VEC_PUSH(survey->arena, survey->digits, digit);
        map_put(survey->arena, &survey->by_var, term, digit);
    }
    for (size_t i = 0; i < term->count; i++) {
        Digit *digit = map_get(&survey->by_var, term->args[i]);
        if (digit && term->kind == TERM_SUM)
            VEC_PUSH(survey->arena, digit->sums, term);
        else
            keep_alone(survey, term->args[i]);
    }
}

// A model must name the applications, and the terms to minimise, as they were asked.
static void survey_digits(DigitSurvey *survey, const Query *query) {
    TermSet kept = {0};
    term_gather(survey->arena, &survey->parts, query->formula);
    VEC_EACH (condition, query->excluded)
        term_gather(survey->arena, &survey->parts, *condition);
    VEC_EACH (part, survey->parts.list) {
        note_part(survey, *part);
        if ((*part)->kind == TERM_APPLY)
            term_gather(survey->arena, &kept, *part);
    }
    VEC_EACH (term, query->minimise)
        term_gather(survey->arena, &kept, *term);
    VEC_EACH (part, kept.list)
        keep_alone(survey, *part);
    keep_alone(survey, query->formula);
    VEC_EACH (condition, query->excluded)
        keep_alone(survey, *condition);
}

static bool is_bound(const Query *query, Term var) {
    return query->excluded.count && var->id >= query->bound_from;
}

static bool comes_next(const Query *query, const Digit *low, const Digit *high) {
    if (low->is_alone || high->is_alone || high->has_lower || !low->sums.count ||
        low->sums.count != high->sums.count ||
        is_bound(query, low->var) != is_bound(query, high->var))
        return false;
    VEC_EACH (sum, low->sums) {
        if (term_factor_of(*sum, high->var) !=
            wide_mul(term_factor_of(*sum, low->var), size_of(low->var)))
            return false;
    }
    return true;
}

// False if no two are neighbours.
static bool link_digits(const DigitSurvey *survey, const Query *query) {
    bool any = false;
    VEC_EACH (low, survey->digits) {
        for (size_t i = 0; i < survey->digits.count && !(*low)->higher; i++) {
            Digit *high = survey->digits.items[i];
            if (comes_next(query, *low, high)) {
                (*low)->higher = high;
                any = high->has_lower = true;
            }
        }
    }
    return any;
}

// The lowest digit becomes the whole, and the others 0.
static FusedDigits fuse_run(TermRewriter *rewriter, const Digit *lowest) {
    Terms *terms = rewriter->terms;
    FusedDigits fused = {0};
    Wide size = 1;
    for (const Digit *digit = lowest; digit && fused.digits.count < LONGEST_FUSION;
         digit = digit->higher) {
        VEC_PUSH(terms->arena, fused.digits, digit->var);
        map_put(terms->arena, &rewriter->memo, digit->var, terms->zero);
        size *= size_of(digit->var);
    }
    fused.whole = term_var(terms, lowest->var->name, ORIGIN_LOOP, (Interval){0, size - 1});
    map_put(terms->arena, &rewriter->memo, lowest->var, fused.whole);
    return fused;
}

static Fusion fuse_runs(const DigitSurvey *survey, const Query *query, TermRewriter *rewriter,
                        bool bound) {
    Fusion fusion = {0};
    VEC_EACH (digit, survey->digits) {
        if ((*digit)->higher && !(*digit)->has_lower && is_bound(query, (*digit)->var) == bound)
            VEC_PUSH(rewriter->terms->arena, fusion, fuse_run(rewriter, *digit));
    }
    return fusion;
}

// Bound variables are told by being the newest, so all of them are made afresh.
static void renew_bound(const DigitSurvey *survey, const Query *query, TermRewriter *rewriter) {
    fuse_runs(survey, query, rewriter, true);
    VEC_EACH (at, survey->parts.list) {
        Term var = *at;
        if (var->kind == TERM_VAR && is_bound(query, var) && !map_get(&rewriter->memo, var))
            map_put(rewriter->terms->arena, &rewriter->memo, var,
                    term_var(rewriter->terms, var->name, var->own_origin, var->range));
    }
}

Fusion fuse_digits(Terms *terms, Query *query) {
    DigitSurvey survey = {arena_new(terms->arena)};
    Fusion fusion = {0};
    survey_digits(&survey, query);
    if (link_digits(&survey, query)) {
        TermRewriter rewriter = {terms};
        TermVec excluded = {0};
        fusion = fuse_runs(&survey, query, &rewriter, false);
        uint32_t bound_from = terms_mark(terms);
        renew_bound(&survey, query, &rewriter);
        VEC_EACH (condition, query->excluded)
            VEC_PUSH(terms->arena, excluded, term_rewrite(&rewriter, *condition));
        query->formula = term_rewrite(&rewriter, query->formula);
        query->excluded = excluded;
        query->bound_from = bound_from;
    }
    arena_free(survey.arena);
    return fusion;
}

void unfuse_digits(Fusion fusion, Model *model) {
    VEC_EACH (fused, fusion) {
        Wide rest = model_value(model, fused->whole);
        VEC_EACH (digit, fused->digits) {
            model_assign(model, *digit, rest % size_of(*digit));
            rest /= size_of(*digit);
        }
    }
}
