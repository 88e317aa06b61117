// The listing: IR as text that a TVM user reads at a glance.
#pragma once

#include "ir/node.h"

// An expression or part as one line, or a statement's first line without its indentation. For
// messages and labels: past `limit` characters it is cut with "...", at a cost bounded by that.
const char *ir_brief(Arena *arena, IrRef node, size_t limit);

// A module, function or statement in full. Its size is linear in the number of nodes.
const char *ir_listing(Arena *arena, IrRef root);

// Where a node stands in a listing. Lines and columns count from 1, and columns in bytes.
typedef struct {
    IrRef statement; // or a function
    IrRef node;      // optional: a part of it; if it is not printed there, the whole first line
    uint32_t line;   // stays 0 if the statement is not below the root
    uint32_t column, end_column;
    const char *text; // that line
} IrQuote;

// Fills in each quote whose line is 0. The lines are those of ir_listing, but variables keep
// their own names, as in ir_brief, so that a quote agrees with the message above it.
void ir_quote(Arena *arena, IrRef root, IrQuote *quotes, size_t count);

typedef void IrPrinted(const IrQuote *quote, void *context);

// The lines that ir_quote counts. `printed` learns where each node stands, with no text yet: first
// the parts of a line, then its statement. A store comes twice, as its target and as the statement.
Strings ir_listing_lines(Arena *arena, IrRef root, IrPrinted *printed, void *context);
