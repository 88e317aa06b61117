#include "analyzer/check/claims.h"
#include "analyzer/check/rule.h"
#include "ir/query.h"

const RulePage misaligned_offset_page = {
    .name = "misaligned-offset",
    .severity = SEVERITY_ERROR,
    .summary = "a view's offset is no multiple of its offset_factor",
    .meaning = "A buffer promises, with offset_factor, that its elem_offset is a multiple of that "
               "number, and the offset that it gets is not. The base of a Ramp promises nothing "
               "and may be any index.",
    .stakes = "Tensor intrinsics and wide loads rely on the promise. At another address they trap, "
              "or round the address down and read the wrong elements.",
    .remedy = "Start the view at a multiple of the factor, by padding the rows if need be. Lower "
              "offset_factor only if nothing that uses the view needs the alignment.",
};

static const char *describe_offset(Arena *arena, const void *subject, Model *model) {
    const View *view = subject;
    return arena_format(arena, "%s starts at element %s, which is no multiple of %d",
                        ir_name(view->buffer), wide_text(model_value(model, view->offset)).text,
                        view->buffer->buffer.offset_factor);
}

static void check(Facts *facts) {
    Terms *terms = facts->terms;
    VEC_EACH (alignment, facts->alignments) {
        const View *view = alignment->view;
        Term rest =
            term_mod(terms, view->offset, term_constant(terms, view->buffer->buffer.offset_factor));
        Claim claim = {RULE_MISALIGNED_OFFSET, alignment->site, alignment->place};
        claim_demand(facts, &claim,
                     (Demand){term_eq(terms, rest, terms->zero), describe_offset, view,
                              view->source ? NULL : view->buffer->buffer.elem_offset,
                              view->offset});
        claim_settle(facts, &claim);
    }
}

const RuleCheck misaligned_offset_check = {
    .prove = check,
    .stage = STAGE_VALUES,
    .judges = ACT_VIEW,
};
