// One file's part of a report, while it is being written.
#pragma once

#include "viz/html/listing.h"
#include "viz/html/parcels.h"
#include "viz/revision.h"

typedef struct {
    const char *name; // as the spans have it
    Strings lines;    // none if it was not found
    int64_t parcel;
} SourceFile;

typedef struct {
    Arena *arena;
    const Scene *scene;
    MarkedListing listing;
    Json *index;
    Parcels *parcels;
    VEC(SourceFile *) sources;
    const SourceFile *source; // optional: of the function whose code was written last
    size_t runs_left;         // for the cells of witnesses
} Chapter;

// Each of these adds members to the index's open object. `position` is a subject's.
void write_code(Chapter *chapter, size_t position);
void write_findings(Chapter *chapter, size_t position);
void write_pictures(Chapter *chapter, size_t position);
void write_changes(Chapter *chapter, const Revised *revised);
void write_step(Chapter *chapter, const Revision *revision);

// Where a node, or else its statement, stands in the chapter's source; or NULL.
const IrSpan *source_span(const Chapter *chapter, const ListedNode *listed);

// The page's name for a style; empty for one that it doesn't tell from plain.
const char *style_class(Style style);
