// A module as `tirlint print` lists it, with a verdict for each access.
#pragma once

#include "analyzer/report/places.h"
#include "ir/print.h"
#include "viz/scene.h"

// A statement's first line, an access, or something else that is at fault or in doubt.
typedef struct ListedNode {
    IrQuote at;
    Style style;             // a mark's, or proved, or plain if nothing is claimed
    struct ListedNode *next; // where else the node is printed
} ListedNode;

// One function's part of the listing.
typedef struct {
    uint32_t first, last; // lines
    VEC(ListedNode *) nodes;
    bool is_prepared; // it is listed as it was checked, since a finding has no place in it as read
} Passage;

typedef struct {
    Strings lines;
    Passage **passages; // for each subject
    Originals originals;
    Map nodes;  // each to its first ListedNode
    Map places; // each mark to its ListedNode
} MarkedListing;

MarkedListing listing_new(const Scene *scene);

// The line of a statement as it was read or prepared, or 0.
uint32_t listing_line(const MarkedListing *listing, IrRef statement);
