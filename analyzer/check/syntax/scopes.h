// The walk that follows which variables are in scope.
#pragma once

#include "analyzer/check/rule.h"

// Returns the first unmodelled statement, or else expression, that the function runs. Its node is
// NULL if there is none.
Site walk_scopes(Verdicts *verdicts);

typedef enum {
    VARIABLE_USE,
    VARIABLE_DEFINITION,

    VARIABLE_ACTIONS
} VariableAction;

typedef struct {
    IrRef var;
    IrRef definer; // NULL while it is out of scope
    bool ever_defined;
    bool in_unmodelled; // an unmodelled statement mentions it; known when the walk has ended
} ScopedVariable;

// `node` is about to do something to the variable.
typedef struct {
    const ScopedVariable *variable;
    IrRef node;
    Arena *scratch;
} VariableOccurrence;

// Each variable to which `action` happens is one obligation.
struct VariableCheck {
    VariableAction action;
    bool (*holds)(const VariableOccurrence *occurrence);
    // Gives the verdict after the walk, if it did not always hold. `site` is the first such place.
    void (*report)(Verdicts *verdicts, const ScopedVariable *variable, Site site);
};
