// Questions about a resolved report.
#include "analyzer/report/report.h"

IrSpan place_location(const Location *place, const char *path) {
    const Excerpt *listing = &place->listing;
    if (place->span.file)
        return place->span;
    return (IrSpan){path, listing->line, listing->column, listing->line, listing->end_column};
}

const char *diagnostic_severity(const Diagnostic *diagnostic) {
    if (diagnostic->is_unknown)
        return "unknown";
    return rule_severity(diagnostic->rule) == SEVERITY_ERROR ? "error" : "warning";
}

size_t function_total(const FunctionReport *function, Verdict verdict) {
    size_t total = 0;
    for (Rule rule = 0; rule < RULE_COUNT; rule++)
        total += function->counts[rule][verdict];
    return total;
}

static size_t *counter_of(Tally *tally, const Diagnostic *diagnostic) {
    if (diagnostic->standing != STANDING_ACTIVE)
        return diagnostic->standing == STANDING_SILENCED ? &tally->silenced : &tally->known;
    if (diagnostic->is_unknown)
        return &tally->unknowns;
    return rule_severity(diagnostic->rule) == SEVERITY_ERROR ? &tally->errors : &tally->warnings;
}

Tally report_tally(const FileReport *files, size_t count) {
    Tally tally = {0};
    for (const FileReport *file = files; count--; file++) {
        tally.broken_files += file->error != NULL;
        tally.skipped += (size_t)file->skipped;
        tally.functions += file->functions.count;
        VEC_EACH (diagnostic, file->diagnostics)
            ++*counter_of(&tally, diagnostic);
        VEC_EACH (function, file->functions) {
            for (Verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
                tally.obligations[verdict] += function_total(function, verdict);
        }
    }
    return tally;
}
