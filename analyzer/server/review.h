// The check of one version of a document. It goes kernel by kernel, so that the next edit need not
// wait for a long file.
#pragma once

#include "analyzer/check/check.h"
#include "analyzer/report/report.h"
#include "analyzer/server/positions.h"

// One kernel, or all those that call one another.
typedef struct {
    IrRef module;
    bool is_clean; // checked, with nothing to report
} ReviewUnit;

// What the editor underlines.
typedef struct {
    IrSpan span;
    const char *message;
    const Diagnostic *finding; // NULL where the file as a whole could not be checked
    RuleSet rules;             // several may be unknown at one place for one reason
} Remark;

typedef struct {
    Arena *arena;
    const char *text;
    LineStarts lines;
    CheckOptions options;
    const char *options_key; // equal for equal options
    VEC(ReviewUnit) units;
    size_t done;
    VEC(Remark) remarks;
} Review;

// Reads the text, and the config file that applies at `path` (optional). It has an arena of its
// own.
Review *review_start(Arena *parent, const char *path, const char *text);

static inline bool review_is_done(const Review *review) {
    return review->done == review->units.count;
}

// Checks the next unit, unless `earlier` (optional) found the same one clean.
void review_step(Review *review, const Review *earlier);
