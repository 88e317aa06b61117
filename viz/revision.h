// How a scene's earlier module became its later one: what changed in the text, and in the results.
#pragma once

#include "analyzer/compare/compare.h"
#include "viz/model/changes.h"
#include "viz/scene.h"

typedef struct {
    Subject subject; // of the earlier module, if the function was removed
    Changes changes;
} Revised;

typedef VEC(Revised) RevisedList;

// What `compare` says of one function.
typedef struct {
    CompareVerdict verdict;
    const char *function, *headline;
    Strings details;
    IrRef before, after; // optional: the statements that part, as they were read
} Judgement;

typedef struct {
    RevisedList functions; // the subjects, then those that were removed
    Changes total;
    VEC(Judgement) judgements; // the worst first; none if the scene is unchecked
} Revision;

// The lines where the computations part are marked.
Revision revision_new(const Scene *scene);

static inline Style judgement_style(const Judgement *judgement) {
    return judgement->verdict == COMPARE_DIFFERS   ? STYLE_PARTED
           : judgement->verdict == COMPARE_UNKNOWN ? STYLE_UNMATCHED
                                                   : STYLE_PLAIN;
}
