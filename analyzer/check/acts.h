// The things that rules judge, and where they stand. Rules, doubts and the ledger speak in these.
#pragma once

typedef enum {
    ACT_LOAD = 1 << 0,
    ACT_STORE = 1 << 1,
    ACT_ADDRESS = 1 << 2, // of an element, taken without touching it
    ACT_DIVISION = 1 << 3,
    ACT_ASSERTION = 1 << 4,
    ACT_AXIS = 1 << 5, // of a block
    ACT_VIEW = 1 << 6, // whose offset must be aligned
    ACT_BARRIER = 1 << 7,
    ACT_ACCESS = ACT_LOAD | ACT_STORE,
    ACT_ANY = (1 << 8) - 1,
} Act;
typedef unsigned Acts;

typedef enum {
    WITHIN_PARALLEL = 1 << 0,
    WITHIN_VECTORIZED = 1 << 1,
    WITHIN_THREADS = 1 << 2,
    WITHIN_REGIONS = 1 << 3, // a block that declares what it touches
    WITHIN_ANY = (1 << 4) - 1,
} Within;
