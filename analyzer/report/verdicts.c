#include "analyzer/report/verdicts.h"

#include <string.h>

void verdicts_prove(Verdicts *verdicts, Rule rule, Step step, size_t obligations) {
    verdicts->counts[rule][VERDICT_PROVED] += obligations;
    verdicts->steps[step] += obligations;
}

static bool same_site(Site a, Site b) {
    return a.node == b.node && a.statement == b.statement;
}

void verdicts_refute(Verdicts *verdicts, Step step, const Finding *finding) {
    verdicts->counts[finding->rule][VERDICT_REFUTED]++;
    verdicts->steps[step]++;
    VEC_EACH (listed, verdicts->findings) {
        if (listed->rule == finding->rule && same_site(listed->site, finding->site))
            return;
    }
    VEC_PUSH(verdicts->arena, verdicts->findings, *finding);
}

void verdicts_leave_unknown(Verdicts *verdicts, Rule rule, Site site, const char *reason) {
    verdicts->counts[rule][VERDICT_UNKNOWN]++;
    VEC_EACH (listed, verdicts->unknowns) {
        if (listed->rule == rule && same_site(listed->site, site))
            return;
    }
    VEC_PUSH(verdicts->arena, verdicts->unknowns, (Unknown){rule, site, reason});
}

void verdicts_assume(Verdicts *verdicts, const char *assumption) {
    VEC_EACH (listed, verdicts->assumes) {
        if (strcmp(*listed, assumption) == 0)
            return;
    }
    VEC_PUSH(verdicts->arena, verdicts->assumes, assumption);
}
