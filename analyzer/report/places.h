// Finds sites in the user's source and in the listing. The listing is printed once for them all.
#pragma once

#include "analyzer/report/report.h"

typedef struct {
    Location *place;
    Site site;
    IrRef function;
} PlaceRequest;

typedef VEC(PlaceRequest) PlaceRequests;

// The statements of a module as it was read, to be found by what preparation made of them.
typedef struct {
    Arena *arena;
    Map statements; // each by itself and by its anchor
} Originals;

Originals originals_new(Arena *arena, IrRef written);

// NULL if preparation made the statement anew.
IrRef originals_find(const Originals *originals, IrRef statement);

// The requests of one function must be adjacent.
void places_resolve(Arena *arena, IrRef written, PlaceRequests requests);
