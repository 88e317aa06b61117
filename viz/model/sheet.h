// A traced buffer as labelled cells: one sheet of who writes each, and one of who reads it.
#pragma once

#include "viz/draw/style.h"
#include "viz/model/trace.h"

// Tints tell neighbours with different labels apart. 0 is none.
enum { SHEET_TINTS = 5 };

typedef struct {
    int64_t element;
    Style style; // muted if it lies outside the buffer and nothing touches it
    size_t tint;
    const char *text, *tooltip; // the text holds no name of the user's
} SheetCell;

typedef struct {
    const char *heading;
    VEC(SheetCell) cells;
} SheetRow;

typedef struct {
    const char *caption;
    Strings columns;
    VEC(SheetRow) rows;
    bool has_shared_cell; // its text ends in +
} Sheet;

typedef VEC(Sheet) Sheets;

// The parallel loops in `root` share the buffer.
Sheets sheets_new(Arena *arena, IrRef root, IrRef buffer, const Trace *trace);
