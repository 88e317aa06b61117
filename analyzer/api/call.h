// How a public function runs: under a guard, with checked arguments, and with errors as values.
#pragma once

#include "analyzer/api/tirlint.h"
#include "ir/make.h"
#include "ir/support/map.h"

struct TirContext {
    Arena *arena;
    Map flat_views; // buffer -> the one flat view of its storage
};

struct TirNodeData {
    const TirContext *context;
    IrRef ir; // NULL in an error
    const char *error;
};

typedef struct Call Call;
typedef IrRef Maker(Call *call);

// A public function's arguments in order, by their C types.
struct Call {
    TirNode nodes[5];
    TirList lists[4];
    const char *texts[2];
    int64_t numbers[2];
    double real;
    const void *spec;

    TirContext *context;
    const char *function;
    Maker *make;
    Arena *arena;   // the context's
    Arena *scratch; // optional; freed when the call ends
    TirNode made;
    TirResult result; // of the functions that return one
};

TirNode call_make(Call *call);
TirResult call_serve(Call *call);

#define CALL(maker, ...)                                                                           \
    (&(Call){.context = context, .function = __func__, .make = (maker), __VA_ARGS__})
#define MAKE(...) call_make(CALL(__VA_ARGS__))

// Ends the call with an error.
__attribute__((format(printf, 2, 3))) _Noreturn void call_refuse(Call *call, const char *format,
                                                                 ...);

// What an argument must be: an IrKind, or one of these.
enum { WANT_EXPR = IR_KIND_COUNT, WANT_STMT, WANT_INTEGER, WANT_CONDITION, WANT_ANY };

// Each ends the call unless the argument is as wanted. `role` names it in the message.
__attribute__((returns_nonnull)) IrRef take(Call *call, TirNode node, int want, const char *role);
IrRef take_optional(Call *call, TirNode node, int want, const char *role);
IrList take_list(Call *call, TirList list, int want, const char *role);
__attribute__((returns_nonnull)) const char *take_text(Call *call, const char *text,
                                                       const char *role);
IrType take_type(Call *call, const char *text);
void require_type(Call *call, IrRef value, IrType type, const char *role);

// A binary node over operands whose types are matched first.
IrRef matched_binary(Call *call, IrOp op, IrRef a, IrRef b);
