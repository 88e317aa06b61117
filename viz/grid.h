// Draws a window on a buffer as a grid of cells, for the access view.
#pragma once

#include "viz/draw/picture.h"
#include "viz/model/cells.h"

typedef struct {
    const Window *window;
    const char *buffer;
    bool writes;    // else reads
    bool complete;  // the whole run was traced, so a cell without a write is never written
    Strings actors; // the threads and parallel loops that share the buffer
    Strings copies; // the threads that each have a copy of it
} CellGrid;

// Whether any cell has an access of this direction.
bool grid_is_touched(const CellGrid *grid);

void grid_draw(Table *table, const CellGrid *grid);
