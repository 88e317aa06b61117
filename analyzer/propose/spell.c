// Writes the requirements as lines, with an input's two bounds on one.
#include "analyzer/propose/draft.h"
#include "ir/support/text.h"

#include <string.h>

static bool is_upper(const Requirement *bound) {
    return bound->left == bound->subject;
}

static bool shares_subject(const Requirement *a, const Requirement *b) {
    return a->subject && a->subject == b->subject && strcmp(a->over, b->over) == 0;
}

// Of guesses, the first stands.
static bool is_superseded(const Draft *draft, const Requirement *bound) {
    Terms *terms = draft->terms;
    Term slack = term_sub(terms, bound->right, bound->left);
    VEC_EACH (other, draft->requirements) {
        if (other == bound || !shares_subject(bound, other) || is_upper(bound) != is_upper(other))
            continue;
        Term tighter = term_le(terms, term_sub(terms, other->right, other->left), slack);
        if (bound->is_guess ? !other->is_guess || other < bound
                            : !other->is_guess && tighter == terms->one)
            return true;
    }
    return false;
}

// What is added comes before what is subtracted.
static const char *side_text(const Draft *draft, Term side) {
    Terms *terms = draft->terms;
    Term added = terms->zero;
    for (size_t i = 0; i < term_parts(side); i++)
        added =
            term_combine(terms, added, 1, term_part(side, i), wide_max(term_factor(side, i), 0));
    if (added == terms->zero)
        added = term_constant(terms, wide_max(term_offset(side), 0));
    const char *rest = term_show(draft->arena, term_sub(terms, side, added));
    if (added == side || added == terms->zero)
        return term_show(draft->arena, side);
    return arena_format(draft->arena, "%s %c %s", term_show(draft->arena, added),
                        *rest == '-' ? '-' : '+', rest + (*rest == '-'));
}

static const char *line_of(const Draft *draft, const Requirement *lower, const Requirement *bound) {
    Text text = {.arena = draft->arena};
    text_add(&text, *bound->over ? "all(" : "");
    if (lower)
        text_format(&text, "%s <= ", side_text(draft, lower->left));
    bool strict = term_offset(bound->right) == -1 && !term_is_constant(bound->right);
    text_format(&text, "%s %s %s", side_text(draft, bound->left), strict ? "<" : "<=",
                side_text(draft, term_plus(draft->terms, bound->right, strict)));
    text_format(&text, "%s%s", bound->over, *bound->over ? ")" : "");
    return text_string(&text);
}

static const Requirement *opposite_bound(const Draft *draft, const Requirement *bound, Map *done) {
    VEC_EACH (other, draft->requirements) {
        if (shares_subject(bound, other) && is_upper(bound) != is_upper(other) &&
            map_add(draft->arena, done, other))
            return other;
    }
    return NULL;
}

Strings draft_spell(Draft *draft) {
    Map done = {0};
    VEC_EACH (requirement, draft->requirements) {
        if (is_superseded(draft, requirement))
            map_add(draft->arena, &done, requirement);
    }
    Strings lines = {0};
    VEC_EACH (requirement, draft->requirements) {
        if (!map_add(draft->arena, &done, requirement))
            continue;
        const Requirement *other = opposite_bound(draft, requirement, &done);
        strings_add_once(draft->arena, &lines,
                         other && is_upper(other) ? line_of(draft, requirement, other)
                                                  : line_of(draft, other, requirement));
    }
    return lines;
}
