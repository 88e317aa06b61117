// Terms as text, for the assumptions in a report.
#include "analyzer/prove/term.h"
#include "ir/support/text.h"

enum { LONGEST = 400 };

static void show(Text *text, Term term);

static void show_operand(Text *text, Term term) {
    bool plain = term->kind == TERM_VAR || term->kind == TERM_APPLY || term->kind == TERM_MIN ||
                 term->kind == TERM_MAX || term_is_constant(term);
    text_add(text, plain ? "" : "(");
    show(text, term);
    text_add(text, plain ? "" : ")");
}

static void show_joined(Text *text, Term term, const char *separator, void (*each)(Text *, Term)) {
    for (size_t i = 0; i < term->count; i++) {
        text_add(text, i ? separator : "");
        each(text, term->args[i]);
    }
}

static void show_sign(Text *text, Wide value, bool first) {
    if (first)
        text_add(text, value < 0 ? "-" : "");
    else
        text_add(text, value < 0 ? " - " : " + ");
}

static void show_sum(Text *text, Term sum) {
    for (size_t i = 0; i < sum->count; i++) {
        Term atom = sum->args[i];
        show_sign(text, sum->factors[i], i == 0);
        bool binds =
            atom->kind == TERM_PRODUCT ||
            ((atom->kind == TERM_DIV || atom->kind == TERM_MOD) && (i || sum->factors[i] > 0));
        (binds ? show : show_operand)(text, atom);
        if (wide_abs(sum->factors[i]) != 1)
            text_format(text, " * %s", wide_text(wide_abs(sum->factors[i])).text);
    }
    if (sum->constant || !sum->count) {
        show_sign(text, sum->constant, !sum->count);
        text_add(text, wide_text(wide_abs(sum->constant)).text);
    }
}

static void show(Text *text, Term term) {
    static const char *const spellings[] = {
        [TERM_PRODUCT] = " * ",       [TERM_DIV] = " // ",   [TERM_MOD] = " % ",
        [TERM_MIN] = "min(",          [TERM_MAX] = "max(",   [TERM_CHOICE] = "select(",
        [TERM_BIT_AND] = " & ",       [TERM_BIT_OR] = " | ", [TERM_BIT_XOR] = " ^ ",
        [TERM_NONNEGATIVE] = " >= 0", [TERM_ZERO] = " == 0", [TERM_NONZERO] = " != 0",
        [TERM_ALL] = " and ",         [TERM_ANY] = " or "};
    const char *spelling = spellings[term->kind];
    if (text->length > LONGEST) {
        text_add(text, "...");
    } else if (term->kind == TERM_SUM) {
        show_sum(text, term);
    } else if (term->kind == TERM_VAR || term->kind == TERM_APPLY) {
        text_add(text, term->name ? term->name : "?");
        text_add(text, term->count ? "[...]" : "");
    } else if (term->kind >= TERM_MIN && term->kind <= TERM_CHOICE) {
        text_add(text, spelling);
        show_joined(text, term, ", ", show);
        text_add(text, ")");
    } else if (term->count == 1) {
        show(text, term->args[0]);
        text_add(text, spelling);
    } else {
        show_joined(text, term, spelling, show_operand);
    }
}

const char *term_show(Arena *arena, Term term) {
    Text text = {.arena = arena};
    show(&text, term);
    return text_string(&text);
}
