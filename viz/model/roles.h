// Sorts the threads of a pipeline into roles: those of one block that synchronise at the same
// places.
#pragma once

#include "analyzer/exec/exec.h"

typedef struct {
    uint64_t first_move;
    Flags threads; // that came to it
} SyncSite;

typedef struct {
    Arena *arena;
    size_t teams;     // that have started
    bool keeps_first; // of them, and not the last
    uint32_t size, block_size;
    uint64_t last_move;
    Map by_node;
    VEC(SyncSite *) sites;
} RoleSurvey;

// An ExecRequest's on_event, with a RoleSurvey.
void roles_observe(const ExecEvent *event, void *context);

// For each thread, the first of its role. A run that `was_cut` ended amid its last move.
uint32_t *roles_leaders(const RoleSurvey *survey, bool was_cut);

// "threads 0 to 31"
const char *roles_name(const RoleSurvey *survey, const uint32_t *leaders, uint32_t leader);
