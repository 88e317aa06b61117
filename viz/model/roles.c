#include "viz/model/roles.h"

#include "ir/support/text.h"

enum { MOST_RANGES = 2 };

void roles_observe(const ExecEvent *event, void *context) {
    RoleSurvey *survey = context;
    if (event->kind == EXEC_EVENT_START && (!survey->teams++ || !survey->keeps_first))
        *survey = (RoleSurvey){survey->arena, survey->teams, survey->keeps_first,
                               (uint32_t)event->number, event->threads};
    if (survey->keeps_first && survey->teams > 1)
        return;
    survey->last_move = event->move;
    if (event->is_warps || event->kind == EXEC_EVENT_START || event->kind == EXEC_EVENT_ACCESS ||
        event->kind == EXEC_EVENT_CONFLICT)
        return;
    SyncSite *site = map_get(&survey->by_node, event->site.node);
    if (!site) {
        site = ARENA_NEW(survey->arena, SyncSite);
        *site = (SyncSite){event->move, {ARENA_ARRAY(survey->arena, bool, survey->size)}};
        map_put(survey->arena, &survey->by_node, event->site.node, site);
        VEC_PUSH(survey->arena, survey->sites, site);
    }
    site->threads.items[event->thread] = true;
}

static bool act_alike(const RoleSurvey *survey, bool was_cut, uint32_t one, uint32_t other) {
    VEC_EACH (site, survey->sites) {
        if ((*site)->threads.items[one] != (*site)->threads.items[other] &&
            !(was_cut && (*site)->first_move == survey->last_move))
            return false;
    }
    return true;
}

uint32_t *roles_leaders(const RoleSurvey *survey, bool was_cut) {
    uint32_t *leaders = ARENA_ARRAY(survey->arena, uint32_t, survey->size);
    for (uint32_t thread = 0; thread < survey->size; thread++) {
        uint32_t leader = thread - thread % survey->block_size;
        while (leader < thread &&
               (leaders[leader] != leader || !act_alike(survey, was_cut, leader, thread)))
            leader++;
        leaders[thread] = leader;
    }
    return leaders;
}

const char *roles_name(const RoleSurvey *survey, const uint32_t *leaders, uint32_t leader) {
    Text text = {.arena = survey->arena};
    size_t ranges = 0, count = 0;
    for (uint32_t thread = leader; thread < survey->size; thread++) {
        if (leaders[thread] != leader)
            continue;
        bool starts = thread == leader || leaders[thread - 1] != leader;
        bool ends = thread + 1 == survey->size || leaders[thread + 1] != leader;
        count++;
        ranges += starts;
        if (ranges <= MOST_RANGES && (starts || ends))
            text_format(&text, "%s%u",
                        thread == leader ? ""
                        : starts         ? ", "
                                         : " to ",
                        thread % survey->block_size);
    }
    if (ranges > MOST_RANGES)
        text_add(&text, ", …");
    if (survey->size > survey->block_size)
        text_format(&text, " of block %u", leader / survey->block_size);
    return arena_format(survey->arena, "thread%s %s", count == 1 ? "" : "s", text_string(&text));
}
