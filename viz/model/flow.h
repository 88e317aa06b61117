// Which statements of a function read and write which storage.
#pragma once

#include "ir/support/map.h"
#include "viz/model/lines.h"

typedef enum {
    USE_READ = 1,
    USE_WRITE = 2,
    USE_POINTER = 4, // a call that is not modelled gets the address
} UseMode;

typedef struct {
    IrRef pointer;
    IrVec views; // the buffers over it, in order of appearance
    bool is_param;
    unsigned modes; // of all its uses
} FlowStorage;

typedef struct {
    FlowStorage *storage;
    unsigned modes;
} FlowUse;

typedef VEC(FlowUse) Uses;

// The statements of a block or, outside blocks, those that use the same storage in the same way.
typedef struct {
    IrRef block;  // optional
    IrRef callee; // optional: the function that it launches or calls
    Lines lines;
    Uses uses;
} Stage;

typedef struct {
    VEC(FlowStorage *) storages;
    VEC(Stage *) stages;
    Map storage_of; // pointers
    bool cut;       // as in LineTree
} Flow;

// `flows` remembers the flow of each function of the module.
const Flow *flow_of(Arena *arena, Map *flows, IrRef module, IrRef function);
