// A window on a buffer, and who touched each cell in it.
#pragma once

#include "analyzer/report/verdicts.h"

// The first access of one direction to a cell.
typedef struct {
    size_t count;
    NamedValues position; // threads go by their tag
    uint64_t differs;     // bit i: a later access had another value of position[i]
} CellTouch;

typedef struct {
    CellTouch read, write;
    bool faulty;
    Rule fault;
} GridCell;

// The buffer is laid out in rows of its last dimension, or wrapped if it has one long dimension.
typedef struct {
    const int64_t *shape;
    size_t rank;
    int64_t size;       // in cells
    int64_t row_length; // of the whole layout
    bool wrapped;
    int64_t first_row, first_column, rows, columns; // rows may lie outside the buffer
    GridCell *cells;
} Window;

// Around the row-major element `centre`. False if the shape is empty or too large to count.
bool window_open(Arena *arena, Window *window, const int64_t *shape, size_t rank, int64_t centre);

// Cuts a window that nothing has touched down to the row of its centre.
void window_keep_row(Window *window, int64_t centre);

// The element at a row and column of the window.
int64_t window_element(const Window *window, int64_t row, int64_t column);

// NULL if the element is not in the window.
GridCell *window_cell(const Window *window, int64_t element);

static inline bool window_is_outside(const Window *window, int64_t element) {
    return element < 0 || element >= window->size;
}

// The first `count` indices of an element: "2, 5". The first of them may be out of range.
const char *window_indices(Arena *arena, const Window *window, int64_t element, size_t count);

void touch_add(Arena *arena, CellTouch *touch, NamedValues position);

// NULL if there is no such name.
const NamedValue *position_value(NamedValues values, const char *name);
