// Which parameters of two stages of a kernel stand for the same argument.
#pragma once

#include "analyzer/run/execution.h"

// For each parameter of `function`, the position of its partner in `other`; SIZE_MAX for a scalar
// that has none. NULL if the two differ in their number of buffers.
const size_t *pair_parameters(Arena *arena, IrRef function, IrRef other);

// The values of `lead` as arguments for another stage.
Arguments arguments_like(Arena *arena, const Runnable *kernel, const Runnable *leader,
                         const Arguments *lead, const RunOptions *options);

// The same arguments for both. `given` has an entry for each parameter of `kernel`. Returns why
// there are none, or NULL.
const char *arguments_for_both(Arena *arena, const Runnable *kernel, const Runnable *reference,
                               const Given *given, const RunOptions *options, Arguments *own,
                               Arguments *other);

// Why pair_parameters gave NULL.
const char *pairing_error(Arena *arena, const Runnable *kernel, const Runnable *other);
