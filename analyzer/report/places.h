// Finds sites in the user's source and in the listing. The listing is printed once for them all.
#pragma once

#include "analyzer/report/report.h"

typedef struct {
    Location *place;
    Site site;
    IrRef function;
} PlaceRequest;

typedef VEC(PlaceRequest) PlaceRequests;

// The requests of one function must be adjacent.
void places_resolve(Arena *arena, IrRef written, PlaceRequests requests);
