// What can be proved of the indices of one access, for a reader who points at it.
#pragma once

#include "analyzer/check/check.h"

typedef struct {
    const char *index, *extent; // as text; the extent is optional
    const char *least, *most;   // proved bounds, as numbers or in sizes; each optional
    bool is_inside;             // its dimension: false only says that this was not proved
} IndexRange;

// One way in which control reaches the access: a macro or a call may give it several.
typedef struct {
    const char *buffer;
    bool never_runs;
    VEC(IndexRange) indices;
    Strings assumes;
} AccessRanges;

typedef VEC(AccessRanges) AccessRangesList;

// `module` comes from ir_prepare, and `access` is the span of a load or store.
// Empty if the function's facts are not complete, or don't have the access.
AccessRangesList index_ranges(Arena *arena, IrRef module, IrRef entry, const IrSpan *access,
                              const CheckOptions *options);
