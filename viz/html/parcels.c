#include "viz/html/parcels.h"

#include <inttypes.h>
#include <search.h>
#include <string.h>

typedef struct {
    const char *key;
    int64_t number;
} Parcel;

static int compare_parcels(const void *a, const void *b) {
    return strcmp(((const Parcel *)a)->key, ((const Parcel *)b)->key);
}

static void leave_in_arena(void *parcel) {
    (void)parcel;
}

static void forget(void *parcels) {
    tdestroy(((Parcels *)parcels)->by_key, leave_in_arena);
}

Parcels *parcels_new(Arena *arena) {
    Parcels *parcels = arena_copy(arena, &(Parcels){{arena}}, sizeof *parcels);
    arena_defer(arena, forget, parcels);
    return parcels;
}

int64_t parcels_find(const Parcels *parcels, const char *key) {
    Parcel **found = tfind(&(Parcel){key}, &parcels->by_key, compare_parcels);
    return found ? (*found)->number : 0;
}

// With no < in it, nothing can end the element or open another.
static void add_escaped(Text *html, const char *json) {
    for (const char *end; *(end = strchrnul(json, '<')); json = end + 1) {
        text_add_bytes(html, json, (size_t)(end - json));
        text_add(html, "\\u003c");
    }
    text_add(html, json);
}

int64_t parcels_store(Parcels *parcels, const char *key, const Json *json) {
    Arena *arena = parcels->html.arena;
    Parcel parcel = {arena_strdup(arena, key), ++parcels->count};
    if (!tsearch(arena_copy(arena, &parcel, sizeof parcel), &parcels->by_key, compare_parcels))
        arena_exhausted(arena);
    text_format(&parcels->html, "<script type=\"application/json\" id=\"parcel%" PRId64 "\">",
                parcel.number);
    add_escaped(&parcels->html, text_string(&json->text));
    text_add(&parcels->html, "</script>\n");
    return parcel.number;
}

int64_t parcels_add(Parcels *parcels, const Json *json) {
    const char *text = text_string(&json->text);
    int64_t number = parcels_find(parcels, text);
    return number ? number : parcels_store(parcels, text, json);
}
