#include "viz/model/cells.h"

#include "ir/support/text.h"

#include <inttypes.h>
#include <string.h>

enum { WRAP = 16, MAX_COLUMNS = 32, MAX_ROWS = 20, CONTEXT_ROWS = 8 };

// Leaves room to count rows beyond either end.
static const int64_t max_element = INT64_MAX / 4;

static int64_t floor_divide(int64_t a, int64_t b) {
    return a / b - (a % b < 0);
}

static int64_t clamp(int64_t value, int64_t low, int64_t high) {
    return value < low ? low : value > high ? high : value;
}

// Without a fault, the window starts at the first row. One row more than the fault needs shows
// where a run of cells out of bounds ends.
static void choose_rows(Window *window, int64_t centre) {
    int64_t row = floor_divide(centre, window->row_length);
    int64_t low = 0, high = (window->size + window->row_length - 1) / window->row_length;
    if (window_is_outside(window, centre)) {
        low = centre < 0 ? row - 1 : low;
        high = centre < 0 ? high : row + 2;
    }
    window->rows = high - low <= MAX_ROWS ? high - low : centre ? CONTEXT_ROWS : MAX_ROWS;
    window->first_row = clamp(row - window->rows / 2, low, high - window->rows);
}

bool window_open(Arena *arena, Window *window, const int64_t *shape, size_t rank, int64_t centre) {
    int64_t size = 1;
    for (size_t i = 0; i < rank; i++) {
        if (shape[i] < 1 || __builtin_mul_overflow(size, shape[i], &size) || size > max_element)
            return false;
    }
    centre = clamp(centre, -max_element, max_element);
    bool wrapped = !rank || shape[rank - 1] == size || shape[rank - 1] == 1;
    *window = (Window){shape, rank, size, wrapped ? WRAP : shape[rank - 1], wrapped};
    window->columns = clamp(window->row_length, 1, MAX_COLUMNS);
    int64_t column = centre - floor_divide(centre, window->row_length) * window->row_length;
    window->first_column =
        clamp(column - window->columns / 2, 0, window->row_length - window->columns);
    choose_rows(window, centre);
    window->cells = ARENA_ARRAY(arena, GridCell, (size_t)(window->rows * window->columns));
    return true;
}

void window_keep_row(Window *window, int64_t centre) {
    window->first_row = floor_divide(clamp(centre, -max_element, max_element), window->row_length);
    window->rows = 1;
}

int64_t window_element(const Window *window, int64_t row, int64_t column) {
    return (window->first_row + row) * window->row_length + window->first_column + column;
}

GridCell *window_cell(const Window *window, int64_t element) {
    if (element < window_element(window, 0, 0) ||
        element >= window_element(window, window->rows, 0))
        return NULL;
    int64_t offset = element - window_element(window, 0, 0), column = offset % window->row_length;
    if (column >= window->columns)
        return NULL;
    return &window->cells[offset / window->row_length * window->columns + column];
}

const char *window_indices(Arena *arena, const Window *window, int64_t element, size_t count) {
    Text text = {.arena = arena};
    int64_t stride = window->size;
    for (size_t i = 0; i < count; i++) {
        stride /= window->shape[i];
        int64_t index = floor_divide(element, stride);
        element -= index * stride;
        text_format(&text, "%s%" PRId64, i ? ", " : "", index);
    }
    return text_string(&text);
}

const NamedValue *position_value(NamedValues values, const char *name) {
    VEC_EACH (value, values) {
        if (strcmp(value->name, name) == 0)
            return value;
    }
    return NULL;
}

void touch_add(Arena *arena, CellTouch *touch, NamedValues position) {
    if (!touch->count++) {
        VEC_EACH (value, position) {
            if (!position_value(touch->position, value->name))
                VEC_PUSH(arena, touch->position,
                         (NamedValue){arena_strdup(arena, value->name), value->value});
        }
        return;
    }
    for (size_t i = 0; i < touch->position.count && i < 64; i++) {
        const NamedValue *first = &touch->position.items[i];
        const NamedValue *now = position_value(position, first->name);
        touch->differs |= (uint64_t)(now && now->value != first->value) << i;
    }
}
