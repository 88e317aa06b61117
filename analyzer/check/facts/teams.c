// Where a place stands among the threads of a kernel whose barriers are promised.
//
// Which thread gets which part of a team's statement is not known, so here each of them does all of
// it. That covers every way of dealing it out, and races/teams.c clears what it adds.
#include "analyzer/check/facts/walk.h"
#include "ir/intrinsics/intrinsics.h"

void enter_team_mark(Walk *w, IrRef mark) {
    IrArm arm;
    if (ir_as_arm(mark, &arm)) {
        const RoleSplit *outer = w->place.parting;
        RoleSplit parting = {outer, outer ? outer->depth + 1 : 1, arm, w->place.loop};
        w->place.parting = arena_copy(w->arena, &parting, sizeof parting);
    } else {
        TeamStatement team = {w->place.loop, ir_expanded_statement(mark->attr.body) != NULL};
        w->place.team = arena_copy(w->arena, &team, sizeof team);
    }
}
