// Chooses a function's sizes and integer scalar arguments.
#pragma once

#include "analyzer/exec/arguments/arguments.h"
#include "analyzer/exec/arguments/outline.h"

// Each variant orders the open sizes differently, for a contract that the others leave no room.
enum { SIZE_VARIANTS = 7 };

// Sets each of them in the outline, and adds to `picked` those that the caller left open.
// Returns why it could not, or NULL. A given shape that fits no size is for the caller to notice.
const char *sizes_choose(Outline *outline, const ArgumentsRequest *request, unsigned variant,
                         Map *picked);

// The setting of that name, the last if there are several, or NULL.
const NamedValue *setting_named(NamedValues settings, const char *name);
