#include "viz/grid.h"

#include "viz/model/phrase.h"

#include <inttypes.h>
#include <string.h>

enum { CELL_HEIGHT = 18, CHARACTER_WIDTH = 6, CELL_MARGIN = 10 };

// Light tints that leave orange and red to the faults. The cell's text says who it is.
static const char *const tints[] = {"#a9d3ee", "#f8f2ae", "#a8dfcd", "#e8c4d9", "#d5d5f0"};

typedef struct {
    const CellGrid *grid;
    Table *table;
    Arena *arena;
    Strings keys;   // the names whose values label a cell
    Strings owners; // the distinct labels, in order
    VEC(size_t) tint_of_owner;
    size_t cell_count;
} Painter;

static const CellTouch *touch_at(const CellGrid *grid, size_t index) {
    const GridCell *cell = &grid->window->cells[index];
    return grid->writes ? &cell->write : &cell->read;
}

bool grid_is_touched(const CellGrid *grid) {
    for (size_t i = 0; i < (size_t)(grid->window->rows * grid->window->columns); i++) {
        if (touch_at(grid, i)->count)
            return true;
    }
    return false;
}

static size_t position_in(Strings names, const char *name) {
    size_t position = 0;
    while (position < names.count && strcmp(names.items[position], name) != 0)
        position++;
    return position;
}

static bool is_among(Strings names, const char *name) {
    return position_in(names, name) < names.count;
}

static bool tells_cells_apart(const Painter *painter, const NamedValue *first) {
    for (size_t i = 0; i < painter->cell_count; i++) {
        const NamedValue *value = position_value(touch_at(painter->grid, i)->position, first->name);
        if (value && value->value != first->value)
            return true;
    }
    return false;
}

// The threads that tell cells apart. Failing that, the outermost loop that does.
static void choose_keys(Painter *painter) {
    const CellGrid *grid = painter->grid;
    Strings asked = {0};
    const char *loop = NULL;
    for (size_t i = 0; i < painter->cell_count; i++) {
        VEC_EACH (value, touch_at(grid, i)->position) {
            if (is_among(asked, value->name) || is_among(grid->copies, value->name))
                continue;
            VEC_PUSH(painter->arena, asked, value->name);
            if (!tells_cells_apart(painter, value))
                continue;
            if (is_among(grid->actors, value->name))
                VEC_PUSH(painter->arena, painter->keys, value->name);
            else if (!loop)
                loop = value->name;
        }
    }
    if (!painter->keys.count && loop)
        VEC_PUSH(painter->arena, painter->keys, loop);
}

static const char *owner_of(const Painter *painter, const CellTouch *touch) {
    Text text = {.arena = painter->arena};
    VEC_EACH (key, painter->keys) {
        const NamedValue *value = position_value(touch->position, *key);
        text_add(&text, text.length ? "," : "");
        text_add(&text, value ? arena_format(painter->arena, "%" PRId64, value->value) : "•");
    }
    return text.length ? text_string(&text) : "•";
}

static bool is_shared(const Painter *painter, const CellTouch *touch) {
    for (size_t i = 0; i < touch->position.count && i < 64; i++) {
        const char *name = touch->position.items[i].name;
        if (touch->differs >> i & 1 &&
            (is_among(painter->keys, name) || is_among(painter->grid->actors, name)))
            return true;
    }
    return false;
}

static Style style_of(const CellGrid *grid, int64_t element, const CellTouch *touch) {
    const GridCell *cell = window_cell(grid->window, element);
    if (window_is_outside(grid->window, element))
        return touch->count ? STYLE_CELL_OUTSIDE : STYLE_MUTED;
    if (cell->faulty && rule_is_race(cell->fault) && touch->count)
        return STYLE_CELL_RACED;
    if (grid->writes && !touch->count && grid->complete)
        return STYLE_CELL_UNWRITTEN;
    if (cell->faulty && touch->count && (cell->fault != RULE_UNINITIALIZED_READ || !grid->writes))
        return cell->fault == RULE_OUT_OF_BOUNDS ? STYLE_CELL_OUTSIDE : STYLE_CELL_FAULTY;
    return STYLE_PLAIN;
}

static const char *tooltip_of(const Painter *painter, int64_t element, const CellTouch *touch) {
    const CellGrid *grid = painter->grid;
    const GridCell *cell = window_cell(grid->window, element);
    Text text = {.arena = painter->arena};
    text_format(&text, "%s[%s]: %s", grid->buffer,
                window_indices(painter->arena, grid->window, element, grid->window->rank),
                phrase_count(painter->arena, touch->count, grid->writes ? "write" : "read"));
    if (touch->position.count)
        text_format(&text, "\nfirst when %s", phrase_values(painter->arena, touch->position));
    if (cell->faulty)
        text_format(&text, "\n%s", rule_name(cell->fault));
    return text_string(&text);
}

static bool has_tint(const Painter *painter, size_t index, size_t tint) {
    const CellTouch *touch = touch_at(painter->grid, index);
    size_t position = position_in(painter->owners, owner_of(painter, touch));
    return touch->count && position < painter->tint_of_owner.count &&
           painter->tint_of_owner.items[position] == tint;
}

// A new owner differs from the cells above and before its first, so that tiles have edges.
static const char *tint_of(Painter *painter, const char *owner, size_t index) {
    size_t position = position_in(painter->owners, owner);
    if (position < painter->tint_of_owner.count)
        return tints[painter->tint_of_owner.items[position]];
    size_t columns = (size_t)painter->grid->window->columns, tint = position % COUNT_OF(tints);
    while ((index && has_tint(painter, index - 1, tint)) ||
           (index >= columns && has_tint(painter, index - columns, tint)))
        tint = (tint + 1) % COUNT_OF(tints);
    VEC_PUSH(painter->arena, painter->owners, owner);
    VEC_PUSH(painter->arena, painter->tint_of_owner, tint);
    return tints[tint];
}

static void draw_cell(Painter *painter, int64_t element, size_t index) {
    const CellTouch *touch = touch_at(painter->grid, index);
    Text *html = &painter->table->html;
    Picture *picture = painter->table->picture;
    Style style = style_of(painter->grid, element, touch);
    if (style == STYLE_MUTED) {
        text_add(html, "<TD BORDER=\"0\"></TD>");
        return;
    }
    const Look *look = style_look(style);
    const char *owner = touch->count ? owner_of(painter, touch) : "";
    bool shared = is_shared(painter, touch);
    picture->used[style] = true;
    if (shared)
        picture_note(picture, "After a number, + means that other threads or iterations follow.");
    text_format(html, "<TD WIDTH=\"%d\" HEIGHT=\"%d\" COLOR=\"#999999\" BGCOLOR=\"%s\"",
                4 * CHARACTER_WIDTH + CELL_MARGIN, CELL_HEIGHT,
                style == STYLE_PLAIN && touch->count ? tint_of(painter, owner, index) : look->fill);
    table_tooltip(painter->table, tooltip_of(painter, element, touch));
    text_format(html, "><FONT COLOR=\"%s\">%.*s%s%s</FONT></TD>\n", look->ink,
                (int)strcspn(look->sign, " "), look->sign, *owner || *look->sign ? owner : " ",
                shared ? "+" : "");
}

static void draw_heading(Painter *painter, const char *align, const char *text) {
    text_format(&painter->table->html,
                "<TD BORDER=\"0\" ALIGN=\"%s\"><FONT COLOR=\"%s\">%s</FONT></TD>", align,
                style_look(STYLE_MUTED)->ink, text);
}

static void draw_row(Painter *painter, int64_t row) {
    const Window *window = painter->grid->window;
    int64_t first = window_element(window, row, 0);
    const char *leading =
        window->wrapped ? NULL : window_indices(painter->arena, window, first, window->rank - 1);
    text_add(&painter->table->html, "<TR>");
    draw_heading(painter, "RIGHT",
                 leading ? arena_format(painter->arena, "[%s, :]", leading)
                         : arena_format(painter->arena, "%" PRId64, first));
    for (int64_t column = 0; column < window->columns; column++)
        draw_cell(painter, first + column, (size_t)(row * window->columns + column));
    text_add(&painter->table->html, "</TR>");
}

// Outside the buffer, and untouched.
static bool is_blank(const CellGrid *grid, int64_t row) {
    const Window *window = grid->window;
    for (int64_t column = 0; column < window->columns; column++) {
        if (!window_is_outside(window, window_element(window, row, column)) ||
            touch_at(grid, (size_t)(row * window->columns + column))->count)
            return false;
    }
    return true;
}

static const char *caption(const Painter *painter) {
    Text text = {.arena = painter->arena};
    text_add(&text, painter->grid->writes ? "Written" : "Read");
    VEC_EACH (key, painter->keys)
        text_format(&text, "%s%s", key == painter->keys.items ? " by " : ", ", *key);
    return text_string(&text);
}

void grid_draw(Table *table, const CellGrid *grid) {
    const Window *window = grid->window;
    Painter painter = {grid, table, table->picture->arena,
                       .cell_count = (size_t)(window->rows * window->columns)};
    choose_keys(&painter);
    table_row(table, (Row){.text = caption(&painter), .bold = true});
    text_add(&table->html, "<TR><TD><TABLE BORDER=\"0\" CELLBORDER=\"1\" CELLSPACING=\"1\" "
                           "CELLPADDING=\"1\"><TR><TD BORDER=\"0\"></TD>");
    for (int64_t column = 0; column < window->columns; column++)
        draw_heading(&painter, "CENTER",
                     arena_format(painter.arena, "%s%" PRId64, window->wrapped ? "+" : "",
                                  window->first_column + column));
    text_add(&table->html, "</TR>");
    for (int64_t row = 0; row < window->rows; row++) {
        if (!is_blank(grid, row))
            draw_row(&painter, row);
    }
    text_add(&table->html, "</TABLE></TD></TR>\n");
}
