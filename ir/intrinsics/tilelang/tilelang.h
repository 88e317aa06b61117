// What the steps that prepare a TileLang kernel share. docs/tilelang.md gives their meaning.
#pragma once

#include "ir/intrinsics/row.h"
#include "ir/linear.h"

// ---- stages.c: which of the language's promises a function is still owed.
typedef struct {
    bool has_tiles; // T.Parallel and the tile operations are yet to be dealt out to threads
    bool awaits_guards, awaits_barriers;
    bool is_tilelangs;
    bool waives_barriers; // the pass that inserts them will do nothing
} TileStage;

bool tile_is_root(IrRef node); // the block that T.Kernel opens
TileStage tile_stage_of(Arena *scratch, IrRef function);

// ---- parts.c
bool tile_is_call(IrRef node, const char *name); // a final * stands for any ending

// The copy, which says that it stands for what the original stands for.
IrRef tile_standing_for(Arena *arena, IrNode copy, IrRef original);
// ir_map_children, with that done where something changes.
IrRef tile_map(Arena *arena, IrRef node, IrRef (*map)(IrRef, void *), void *context);
IrRef tile_substitute(Arena *arena, IrRef root, IrRef from, IrRef to);

// In the place of the statement, one that is not modelled and may touch all that it names.
IrRef tile_unmodelled(Arena *arena, IrRef statement, const char *what);

// What a block's annotation says of a buffer, or NULL.
IrRef tile_annotation(IrList blocks, const char *key, IrRef buffer);

IrRanges tile_ranges(Arena *arena, IrRef function);

// The pointer of the storage whose address an expression is, or NULL.
IrRef tile_addressed(IrRef node);
// Likewise, or of the one that a store or a tile operation's region writes.
IrRef tile_may_write(IrRef node);
bool tile_only_reads(IrRef node); // an address whose mask says so

// Whether a break of the loop's own stands in it, or if `or_round`, a continue.
bool tile_leaves_loop(Arena *scratch, IrRef loop, bool or_round);

// A logical tile of the block, which layout inference will deal out to registers.
bool tile_is_fragment(IrRef storage);

// ---- dialect.c: of a function, or of a statement whose blocks have been opened.
#define TILE_FIRST_VALUE "tl.local_var_init"
IrRef tile_read_dialect(Arena *arena, IrRef node);

// ---- operations.c
typedef enum {
    TILE_NO_OPERATION,
    TILE_BY_EACH_THREAD, // it has a thread's own memory for an operand
    TILE_BY_TEAM,
    TILE_BY_ONE_THREAD, // which hands it to an engine
} TileDoer;

TileDoer tile_doer(IrRef statement);

// ---- alike.c: what is the same in all threads of a team.
enum { TILE_MOST_THREADS = 1024 };

typedef struct TileTeam TileTeam;

typedef struct {
    Arena *arena;
    IrRef body;
    IrVec indices;   // the variables of threadIdx that have more than one value
    IrRef x;         // threadIdx.x, if it is the only one and its extent is a constant
    int64_t threads; // then that extent, and else 1
    Map bound;       // a variable to its value
    Map tables;      // an expression to its value in each thread
    VEC(TileTeam *) teams;
} TileLaunch;

struct TileTeam {
    TileLaunch *launch;
    const bool *members;
    int64_t first, last, count;
    bool is_studied;
    Map differing; // variables, storages, and the statements that some of its threads leave early
    Map alike;     // a memo
    Map done[2];   // for teams.c
};

TileTeam *tile_whole_team(TileLaunch *launch);
// The threads that take an arm. NULL unless they are the same whenever any does.
TileTeam *tile_team_under(TileTeam *team, IrRef condition, bool holds);
bool tile_is_alike(TileTeam *team, IrRef expr);
// Whether the team goes through a loop, or the kernel's body, together.
bool tile_stays_together(TileTeam *team, IrRef statement);
// Whether a team's statement does the same whichever thread does it.
bool tile_ignores_thread(TileTeam *team, IrRef statement);
// Whether the iterations of a parallel loop are dealt out. If not, every thread runs them all.
bool tile_is_dealt_out(Arena *scratch, IrRef statement);

// ---- signs.c
typedef struct TileDemand {
    IrRef expr; // a scalar integer or bool
    int64_t low, high;
    const struct TileDemand *outer;
} TileDemand;

// Whether values were found that meet them all. `definitions` has each variable's loop or binding.
bool tile_can_meet(IrRanges *ranges, const Map *definitions, const TileDemand *demands);

// ---- negative.c
IrRef tile_wrap_negative_indices(Arena *arena, IrRef body);
// The last lane's value, or the first's, of a ramp or of one that has been wrapped. Else NULL.
IrRef tile_end_of_slice(Arena *arena, IrRef index, bool is_last);

// ---- pipelines.c: makes each T.Pipelined unmodelled that may not compute what the serial loop
// does.
IrRef tile_review_pipelines(Arena *arena, IrRef kernel);

// ---- fragments.c
// The uses of fragments outside T.Parallel and the tile operations.
typedef struct {
    // The stores, as written, that AddWrapperForSingleBufStore makes a T.Parallel of one iteration:
    // those that name no index of the thread, outside T.Pipelined.
    Map wrapped;
    Map replicated; // the fragments that have any other such use: each thread gets all of them
} TileLoneStores;

TileLoneStores tile_lone_stores(Arena *arena, IrRef kernel, IrList indices);
// Whether a wrapped store computes which cell it takes of a fragment that may be dealt out.
bool tile_picks_scattered_cell(Arena *scratch, const TileLoneStores *lone, IrRef store);
// Of a team's statement. NULL if any layout gives the same.
const char *tile_why_layout_matters(Arena *scratch, IrRef statement);

// ---- scratch.c: gives each iteration that is dealt out its own copy of the thread's temporaries.
IrRef tile_privatise(Arena *arena, IrRef kernel);

// ---- teams.c: marks the roles and the statements of teams in a kernel.
IrRef tile_mark_teams(Arena *arena, IrRef kernel, TileStage stage);

// ---- guards.c: the guards of atomics, external calls and cp.async, which go before expansion.
IrRef tile_guard_calls(Arena *arena, IrRef function);
