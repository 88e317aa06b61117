// One execution of a kernel, and what can be asked of it afterwards.
#pragma once

#include "analyzer/exec/arguments/arguments.h"
#include "analyzer/run/compare.h"
#include "ir/read/contract.h"
#include "ir/support/map.h"

enum { RUN_STEP_LIMIT = 2000000000 };

typedef struct {
    const char *path;
    IrRef written;          // the module as it was read
    IrRef module, function; // after ir_prepare
} Runnable;

// `function` is one of `written`'s.
Runnable kernel_prepare(Arena *arena, const char *path, IrRef written, IrRef function);

// The error after the kernel's path, or NULL if there is none.
const char *kernel_error(Arena *arena, const Runnable *kernel, const char *error);

// The parameter with that name, else at that position. Returns why there is none, or NULL.
const char *kernel_parameter(Arena *arena, const Runnable *kernel, const char *key, size_t *index);

typedef struct {
    NamedValues settings;
    IrAssumptions assumptions;
    uint64_t seed;
    const double *relative, *absolute; // optional: in place of each type's own tolerance
    BarrierMode barriers;
    bool checks_precision;
    bool keeps_precision; // only the reference's float types may loosen a tolerance
    uint64_t step_limit;  // 0 means none
    unsigned jobs;        // 0 means 1
    size_t byte_limit;    // for one side's arguments; 0 means none
    bool leaves_zeros;    // as in an ArgumentsRequest
    void (*on_progress)(uint64_t steps, void *context); // optional
    void *context;
} RunOptions;

Tolerance run_tolerance(const RunOptions *options, IrType type);

// Arguments that keep the kernel's contract. `given` has an entry for each parameter.
Arguments kernel_arguments(Arena *arena, const Runnable *kernel, const Given *given,
                           NamedValues suggestions, const RunOptions *options);

typedef struct {
    Runnable kernel;
    Arguments arguments;
    ExecRequest request;
    ExecResult result;
    Map stored; // the pointers that the function has a store to
} Execution;

Execution execute(Arena *arena, const Runnable *kernel, const Arguments *arguments,
                  const RunOptions *options);

// The first finding that is an error, or NULL.
const ExecFinding *execution_error(const Execution *execution);

// It ran to the end without an error, so that its results mean something.
bool execution_succeeded(const Execution *execution);

Array execution_values(Arena *arena, const Execution *execution, size_t parameter);

// Whether the kernel wrote to the parameter, or has a store to it that never ran.
bool execution_writes(const Execution *execution, size_t parameter);

// How many of a parameter's elements were never written.
size_t execution_unwritten(const Execution *execution, size_t parameter);

// A request for another run on the same arguments.
ExecRequest execution_again(Arena *arena, const Execution *execution, bool in_float64);

// Each sets the flags of some of a parameter's elements: those whose value is undefined; and with
// them those that depend on a rounding to `type`, for which it runs the kernel again.
void execution_flag_undefined(const Execution *execution, size_t parameter, bool *flags);
void execution_flag_rounded(Arena *arena, const Execution *execution, size_t parameter, IrType type,
                            bool *flags);

typedef struct {
    Site site; // all NULL if nothing wrote it
    IrRef function;
    NamedValues position;
} LastWriter;

// What last wrote an element of a parameter. It runs the kernel again to find out.
LastWriter execution_last_writer(Arena *arena, const Execution *execution, size_t parameter,
                                 size_t element);

// Runs it again in float64, and adds a precision-loss finding for each result that is far off.
// Returns why that could not be done, or NULL.
const char *execution_check_precision(Arena *arena, Execution *execution,
                                      const RunOptions *options);
