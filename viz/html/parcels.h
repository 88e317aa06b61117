// The bulk of a report, as numbered pieces of JSON that the page parses only when it shows them.
// Passes leave most functions alone, so a piece that repeats is stored once.
#pragma once

#include "analyzer/report/json.h"

typedef struct {
    Text html;
    int64_t count;
    void *by_key; // a tsearch tree
} Parcels;

Parcels *parcels_new(Arena *arena);

// Numbers start at 1. 0 means that nothing was stored under the key.
int64_t parcels_find(const Parcels *parcels, const char *key);
int64_t parcels_store(Parcels *parcels, const char *key, const Json *json);

// With its own text as the key.
int64_t parcels_add(Parcels *parcels, const Json *json);
