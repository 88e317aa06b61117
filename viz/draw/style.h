// What each colour and sign in a picture means.
#pragma once

#include "ir/query.h"

// The legend lists styles in this order.
typedef enum {
    STYLE_PLAIN,
    STYLE_MUTED,
    STYLE_PANEL,
    STYLE_FUNCTION,
    STYLE_SERIAL,
    STYLE_PARALLEL,
    STYLE_VECTOR,
    STYLE_GRID,
    STYLE_THREAD,
    STYLE_BLOCK,
    STYLE_BRANCH,
    STYLE_BARRIER,
    STYLE_IN_FLIGHT,
    STYLE_ARRIVAL,
    STYLE_WAIT,
    STYLE_STAGE,
    STYLE_GLOBAL,
    STYLE_SHARED,
    STYLE_LOCAL,
    STYLE_STATEMENT,
    STYLE_EXPRESSION,
    STYLE_LEAF,
    STYLE_PART,
    STYLE_ADDED,
    STYLE_REMOVED,
    STYLE_CHANGED,
    STYLE_PARTED,
    STYLE_UNMATCHED,
    STYLE_PROVED,
    STYLE_UNKNOWN,
    STYLE_WARNING,
    STYLE_ERROR,
    STYLE_CELL_OUTSIDE,
    STYLE_CELL_RACED,
    STYLE_CELL_FAULTY,
    STYLE_CELL_UNWRITTEN,
    STYLE_NEVER,
    STYLE_FOLDED,
    STYLE_COUNT
} Style;

typedef struct {
    const char *fill, *line, *ink;
    const char *sign;    // says in text what the colour says; may be empty
    const char *meaning; // for the legend; optional
} Look;

const Look *style_look(Style style);

// Of a buffer or pointer, by its memory scope.
Style style_of_storage(IrRef storage);
