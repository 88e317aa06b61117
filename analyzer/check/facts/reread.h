// Lists of loads that TVM may make at another time than the text says.
#pragma once

#include "analyzer/check/facts/walk.h"

struct Reread {
    const Reread *next;
    const Storage *storage;
    IrRef pointer;
    uint32_t writes;  // to the storage, and
    const Loop *loop; // the innermost loop, when it was first read
    IrRef load;       // of a condition,
    bool is_stale;    // and whether it is known to have been written since
};

bool reread_may_differ(Walk *w, const Reread *read); // here, from when it was first read
bool rereads_touch(const Reread *list, const Storage *storage);
const Reread *with_reread(Walk *w, const Reread *list, const Reread *load); // a copy of it in front
