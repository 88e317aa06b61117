#include "viz/model/names.h"

#include "ir/make.h"
#include "ir/query.h"
#include "ir/walk.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    IrRef buffer;
    size_t order;
} Entry;

static int compare_names(const void *left, const void *right) {
    return strcmp(ir_name(((const Entry *)left)->buffer), ir_name(((const Entry *)right)->buffer));
}

static int compare_entries(const void *left, const void *right) {
    const Entry *a = left, *b = right;
    int order = compare_names(a, b);
    return order ? order : (a->order > b->order) - (a->order < b->order);
}

// With the next number after `*number` that makes a name which no buffer has.
static IrRef renamed(Arena *arena, IrRef buffer, const Entry *sorted, size_t count,
                     size_t *number) {
    IrNode fields = *buffer;
    do {
        fields.buffer.name = arena_format(arena, "%s_%zu", ir_name(buffer), ++*number);
    } while (bsearch(&(Entry){&fields}, sorted, count, sizeof *sorted, compare_names));
    return ir_make(arena, &fields);
}

static IrRef rename_in_function(IrRef function, void *arena) {
    IrList buffers = ir_collect(arena, function, IR_BUFFER);
    Entry *sorted = ARENA_ARRAY(arena, Entry, buffers.count);
    for (size_t i = 0; i < buffers.count; i++)
        sorted[i] = (Entry){buffers.items[i], i};
    qsort(sorted, buffers.count, sizeof *sorted, compare_entries);
    Map replacements = {0};
    for (size_t i = 0, first = 0, number = 0; i < buffers.count; i++) {
        IrRef buffer = sorted[i].buffer;
        if (compare_names(&sorted[first], &sorted[i]) != 0) {
            first = i;
            number = 0;
        } else if (buffer->buffer.data != sorted[first].buffer->buffer.data) {
            map_put(arena, &replacements, buffer,
                    renamed(arena, buffer, sorted, buffers.count, &number));
        }
    }
    return replacements.count ? ir_rewrite(arena, function, &replacements, NULL, NULL) : function;
}

IrRef number_namesakes(Arena *arena, IrRef module) {
    return ir_map_children(arena, module, rename_in_function, arena);
}
