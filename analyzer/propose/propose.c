// Checks the function under a draft, and keeps the lines that its proofs need.
#include "analyzer/propose/propose.h"

#include "analyzer/check/function.h"
#include "analyzer/check/syntax.h"
#include "analyzer/propose/draft.h"
#include "ir/query.h"

#include <string.h>

typedef struct {
    Arena *arena;
    IrRef module, function;
    const CheckOptions *options;
} Proposer;

typedef struct {
    Proposal proposal;
    size_t open; // obligations that are not proved
    Strings used;
} Attempt;

static void count_verdicts(const Proposer *proposer, const Verdicts *verdicts, Attempt *attempt) {
    const bool *ignored = proposer->options->ignored;
    for (Rule rule = 0; rule < RULE_COUNT; rule++) {
        const size_t *counts = verdicts->counts[rule];
        size_t open = ignored[rule] ? 0 : counts[VERDICT_REFUTED] + counts[VERDICT_UNKNOWN];
        attempt->open += open;
        attempt->proposal.unknowns += ignored[rule] ? 0 : counts[VERDICT_UNKNOWN];
    }
    VEC_EACH (finding, verdicts->findings) {
        bool is_error = rule_severity(finding->rule) == SEVERITY_ERROR;
        attempt->proposal.errors += !ignored[finding->rule] && is_error;
        attempt->proposal.warnings += !ignored[finding->rule] && !is_error;
    }
    VEC_EACH (assumption, verdicts->assumes)
        VEC_PUSH(proposer->arena, attempt->used, *assumption);
}

static Attempt check_under(const Proposer *proposer, Strings lines) {
    Arena *arena = proposer->arena;
    CheckOptions options = *proposer->options;
    options.assumptions = (IrAssumptions){0};
    VEC_EACH (stated, proposer->options->assumptions)
        VEC_PUSH(arena, options.assumptions, *stated);
    VEC_EACH (line, lines)
        VEC_PUSH(arena, options.assumptions, (IrAssumption){*line});
    Proofs proofs = prove_function(arena, proposer->module, proposer->function, &options);
    Attempt attempt = {{proofs.error, lines}};
    VEC_EACH (verdicts, proofs.verdicts) {
        bool is_entry = (*verdicts)->function == proposer->function;
        check_syntax(*verdicts, proposer->module, is_entry ? options.settings : (NamedValues){0});
        count_verdicts(proposer, *verdicts, &attempt);
    }
    return attempt;
}

// Those that the function can read, which a size with an odd name may prevent.
static void add_readable(const Proposer *proposer, Strings *lines, Strings drafted) {
    Arena *arena = proposer->arena;
    IrList names = ir_contract_names(arena, proposer->function);
    VEC_EACH (line, drafted) {
        if (script_read_condition(arena, *line, names).clauses.count)
            strings_add_once(arena, lines, arena_strdup(arena, *line));
    }
}

static DraftLines draft_lines(const Proposer *proposer, bool is_modest) {
    Facts *facts =
        function_open(proposer->arena, proposer->module, proposer->function, proposer->options);
    facts->never_overflows = true;
    facts_gather(facts);
    DraftLines drafted = facts->error ? (DraftLines){0} : draft_contract(facts, is_modest),
               lines = {0};
    add_readable(proposer, &lines.needed, drafted.needed);
    add_readable(proposer, &lines.against_races, drafted.against_races);
    arena_free(facts->arena);
    return lines;
}

static bool is_among(Strings strings, const char *wanted) {
    VEC_EACH (string, strings) {
        if (strcmp(*string, wanted) == 0)
            return true;
    }
    return false;
}

static Strings lines_among(Arena *arena, Strings lines, Strings others, bool among) {
    Strings kept = {0};
    VEC_EACH (line, lines) {
        if (is_among(others, *line) == among)
            VEC_PUSH(arena, kept, *line);
    }
    return kept;
}

static Attempt with_distinct(const Proposer *proposer, Attempt best, Strings distinct) {
    VEC_EACH (line, distinct) {
        if (!best.open)
            break;
        Strings lines = lines_among(proposer->arena, best.proposal.lines, (Strings){0}, false);
        VEC_PUSH(proposer->arena, lines, *line);
        Attempt next = check_under(proposer, lines);
        if (!next.proposal.error && next.open < best.open)
            best = next;
    }
    return best;
}

// Short of a proof, a line that nothing used may be what an open obligation will need.
static Attempt without_unused(const Proposer *proposer, Attempt best) {
    Strings used = lines_among(proposer->arena, best.proposal.lines, best.used, true);
    if (best.open || used.count == best.proposal.lines.count)
        return best;
    Attempt next = check_under(proposer, used);
    return !next.proposal.error && !next.open ? next : best;
}

static Strings stated_lines(const Proposer *proposer) {
    IrContract stated =
        ir_contract(proposer->arena, proposer->function, proposer->options->assumptions);
    Strings lines = {0};
    VEC_EACH (clause, stated.clauses)
        VEC_PUSH(proposer->arena, lines, clause->text);
    return lines;
}

static Attempt attempt_draft(const Proposer *proposer, bool is_modest) {
    DraftLines drafted = draft_lines(proposer, is_modest);
    Attempt attempt = check_under(
        proposer, lines_among(proposer->arena, drafted.needed, stated_lines(proposer), false));
    // The checker refuses lines that contradict each other, or what the function has already.
    if (attempt.proposal.error && attempt.proposal.lines.count)
        return check_under(proposer, (Strings){0});
    return with_distinct(proposer, attempt, drafted.against_races);
}

Proposal propose_contract(Arena *arena, IrRef module, IrRef function, const CheckOptions *options) {
    Proposer proposer = {arena, module, function, options};
    Attempt best = attempt_draft(&proposer, false);
    // TileLang guards global memory, so there the accesses ask little of the inputs.
    if (best.open && !best.proposal.errors && ir_promises_barriers(function)) {
        Attempt modest = attempt_draft(&proposer, true);
        best = !modest.proposal.error && modest.open < best.open ? modest : best;
    }
    best = without_unused(&proposer, best);
    size_t count = best.proposal.lines.count;
    if (count <= PROPOSAL_MOST_LINES)
        return best.proposal;
    best = check_under(&proposer, (Strings){best.proposal.lines.items, PROPOSAL_MOST_LINES});
    best.proposal.left_out = count - PROPOSAL_MOST_LINES;
    return best.proposal;
}
