#include "viz/model/timeline.h"

#include "ir/target.h"
#include "ir/walk.h"
#include "viz/model/roles.h"

enum { STEP_LIMIT = 20000000, MOST_SPANS = 5 };

// What a role does up to one of its synchronising steps, and that step. Its threads share the
// boxes.
typedef struct {
    TimeBox *work, *issue, *flights[IR_ENGINE_COUNT], *step;
} RoleStretch;

typedef struct {
    TimeLane *lanes[IR_ENGINE_COUNT];
    VEC(RoleStretch) stretches;
    size_t committed[IR_ENGINE_COUNT], awaited[IR_ENGINE_COUNT]; // boxes of the engine's lane
} RoleRecord;

typedef struct {
    const char *name;
    VEC(TimeBoxes) phases; // who arrives in each
    TimeLane *last_lane;   // to have arrived
    TimeBox *missing;      // in a deadlock
} BarrierRecord;

typedef struct {
    Arena *arena;
    RoleSurvey survey;
    size_t team, wanted_team;
    bool marks_faults, hides_warps;
    uint32_t *leaders;
    RoleRecord **roles; // by leader
    size_t *stretch_of; // each thread
    Map barriers;
    TimeBoxes signals; // who sends each
    Strings counters;  // of the loops that synchronise
    TimeLane nobody;
} Recorder;

static RoleRecord *role_of(Recorder *recorder, uint32_t thread) {
    RoleRecord **role = &recorder->roles[recorder->leaders[thread]];
    return *role ? *role : (*role = ARENA_NEW(recorder->arena, RoleRecord));
}

static TimeLane *lane_of(Recorder *recorder, uint32_t thread, IrEngine engine) {
    TimeLane **lane = &role_of(recorder, thread)->lanes[engine];
    uint32_t leader = recorder->leaders[thread];
    if (!*lane) {
        *lane = ARENA_NEW(recorder->arena, TimeLane);
        **lane =
            (TimeLane){roles_name(&recorder->survey, recorder->leaders, leader), leader, engine};
    }
    (*lane)->is_plural |= thread != leader;
    return *lane;
}

static RoleStretch *stretch_of(Recorder *recorder, uint32_t thread) {
    RoleRecord *role = role_of(recorder, thread);
    while (role->stretches.count <= recorder->stretch_of[thread])
        VEC_PUSH(recorder->arena, role->stretches, (RoleStretch){0});
    return &role->stretches.items[recorder->stretch_of[thread]];
}

static NamedValues round_at(const Recorder *recorder, const ExecEvent *event) {
    NamedValues position = exec_position(recorder->arena, event->machine), round = {0};
    VEC_EACH (value, position) {
        VEC_EACH (name, recorder->counters) {
            if (*name == value->name) {
                VEC_PUSH(recorder->arena, round, *value);
                break;
            }
        }
    }
    return round;
}

static TimeBox *last_box(const TimeLane *lane) {
    return lane->boxes.count ? lane->boxes.items[lane->boxes.count - 1] : NULL;
}

static TimeBox *add_box(Recorder *recorder, TimeLane *lane, BoxKind kind, const ExecEvent *event) {
    TimeBox *box = ARENA_NEW(recorder->arena, TimeBox), *before = last_box(lane);
    *box = (TimeBox){kind,
                     lane,
                     before ? before->row + 1 : 0,
                     event->site,
                     round_at(recorder, event),
                     event->thread % event->threads,
                     .last_time = event->time,
                     .engine = event->engine};
    VEC_PUSH(recorder->arena, lane->boxes, box);
    return box;
}

// The box in `slot`, which the first thread of the role to get here makes.
static TimeBox *own_box(Recorder *recorder, TimeBox **slot, BoxKind kind, const ExecEvent *event) {
    TimeLane *lane = lane_of(recorder, event->thread, IR_ENGINE_NONE);
    if (!*slot)
        *slot = add_box(recorder, lane, kind, event);
    (*slot)->last_time = event->time;
    return *slot;
}

static TimeBox *take_step(Recorder *recorder, BoxKind kind, const ExecEvent *event) {
    TimeBox *box = own_box(recorder, &stretch_of(recorder, event->thread)->step, kind, event);
    recorder->stretch_of[event->thread]++;
    return box;
}

static bool add_once(Arena *arena, TimeBoxes *boxes, TimeBox *box) {
    for (size_t i = boxes->count; i-- > 0;) {
        if (boxes->items[i] == box)
            return false;
    }
    VEC_PUSH(arena, *boxes, box);
    return true;
}

static void order_after(Recorder *recorder, TimeBox *box, TimeBox *source) {
    if (source->lane == box->lane)
        return;
    add_once(recorder->arena, &box->sources, source);
    bool is_level = box->kind == BOX_FLIGHT || (box->kind == BOX_MEET && source->kind == BOX_MEET);
    if (box == last_box(box->lane) && box->row < source->row + !is_level)
        box->row = source->row + !is_level;
}

static int64_t gap_between(const CellSpan *one, const CellSpan *other) {
    return one->first > other->last ? one->first - other->last : other->first - one->last;
}

static void widen(CellSpan *span, CellSpan by) {
    span->first = by.first < span->first ? by.first : span->first;
    span->last = by.last > span->last ? by.last : span->last;
}

// A pool of shared memory holds several tiles, so it may have two spans: the closest are joined.
static void add_cell(Arena *arena, TimeBox *box, const ExecEvent *event) {
    box->last_time = event->time;
    box->is_shared |= box->thread != event->thread % event->threads;
    CellSpan own = {event->buffer, event->writes, event->cell, event->cell + event->cells - 1};
    CellSpan *near = NULL, *far = NULL;
    VEC_EACH (span, box->cells) {
        if (span->buffer != own.buffer || span->writes != own.writes)
            continue;
        bool is_nearer = !near || gap_between(span, &own) < gap_between(near, &own);
        far = is_nearer ? near : span;
        near = is_nearer ? span : near;
    }
    if (near && far && gap_between(near, far) < gap_between(near, &own)) {
        widen(far, *near);
        *near = own;
    } else if (near &&
               (far || own.buffer->kind != IR_BUFFER || !ir_is_dynamic_shared(own.buffer))) {
        widen(near, own);
    } else if (box->cells.count < MOST_SPANS) {
        VEC_PUSH(arena, box->cells, own);
    }
}

// Spans with little between them are one tile after all.
static void join_spans(TimeBox *box) {
    size_t kept = 0;
    VEC_EACH (span, box->cells) {
        CellSpan *twin = box->cells.items;
        while (twin < box->cells.items + kept &&
               (twin->buffer != span->buffer || twin->writes != span->writes))
            twin++;
        if (twin < box->cells.items + kept &&
            4 * gap_between(twin, span) <= 4 + span->last - span->first + twin->last - twin->first)
            widen(twin, *span);
        else
            box->cells.items[kept++] = *span;
    }
    box->cells.count = kept;
}

static TimeBox *flight_of(Recorder *recorder, const ExecEvent *event) {
    RoleStretch *stretch = stretch_of(recorder, event->thread);
    TimeBox **flight = &stretch->flights[event->engine];
    if (!*flight) {
        TimeBox *issue = own_box(recorder, &stretch->issue, BOX_ISSUE, event);
        issue->issues = true;
        *flight =
            add_box(recorder, lane_of(recorder, event->thread, event->engine), BOX_FLIGHT, event);
        order_after(recorder, *flight, issue);
    }
    return *flight;
}

static void on_access(Recorder *recorder, const ExecEvent *event) {
    if (event->engine)
        add_cell(recorder->arena, flight_of(recorder, event), event);
    else if (ir_scope(event->buffer) != IR_SCOPE_LOCAL)
        add_cell(recorder->arena,
                 own_box(recorder, &stretch_of(recorder, event->thread)->work, BOX_WORK, event),
                 event);
}

static void on_commit(Recorder *recorder, const ExecEvent *event) {
    RoleStretch *stretch = stretch_of(recorder, event->thread);
    if (!stretch->step &&
        stretch->issue == last_box(lane_of(recorder, event->thread, IR_ENGINE_NONE)))
        stretch->step = stretch->issue;
    take_step(recorder, BOX_ISSUE, event)->group = event->number;
    RoleRecord *role = role_of(recorder, event->thread);
    const TimeLane *lane = role->lanes[event->engine];
    for (size_t *next = &role->committed[event->engine]; lane && *next < lane->boxes.count;
         ++*next) {
        if (!lane->boxes.items[*next]->barrier)
            lane->boxes.items[*next]->group = event->number;
    }
}

static void on_await(Recorder *recorder, const ExecEvent *event) {
    TimeBox *box = take_step(recorder, BOX_AWAIT, event);
    box->group = event->number;
    RoleRecord *role = role_of(recorder, event->thread);
    for (size_t *next = &role->awaited[event->engine]; *next < role->committed[event->engine];
         ++*next) {
        TimeBox *flight = role->lanes[event->engine]->boxes.items[*next];
        if (flight->group > event->number)
            break;
        if (flight->group)
            order_after(recorder, box, flight);
    }
}

static BarrierRecord *barrier_of(Recorder *recorder, const ExecEvent *event) {
    BarrierRecord *barrier = map_get(&recorder->barriers, event->barrier);
    if (!barrier) {
        barrier = ARENA_NEW(recorder->arena, BarrierRecord);
        barrier->name = arena_strdup(recorder->arena, event->barrier);
        map_put(recorder->arena, &recorder->barriers, event->barrier, barrier);
    }
    while (barrier->phases.count <= event->number)
        VEC_PUSH(recorder->arena, barrier->phases, (TimeBoxes){0});
    return barrier;
}

static void name_barrier(Recorder *recorder, TimeBox *box, const ExecEvent *event) {
    if (!box->barrier || event->kind == EXEC_EVENT_SIGNAL) {
        box->barrier = barrier_of(recorder, event)->name;
        box->phase = event->phase;
    }
}

static void count_in_phase(Recorder *recorder, TimeBox *box, const ExecEvent *event) {
    BarrierRecord *barrier = barrier_of(recorder, event);
    add_once(recorder->arena, &barrier->phases.items[event->number], box);
    if (!box->lane->engine || !barrier->last_lane)
        barrier->last_lane = box->lane;
    name_barrier(recorder, box, event);
    if (box->barrier == barrier->name)
        box->last_phase = event->phase;
}

// An engine's arrival follows the last thing that it was given.
static void on_promise(Recorder *recorder, const ExecEvent *event) {
    TimeBox *sender;
    if (event->kind == EXEC_EVENT_PAY) {
        sender = flight_of(recorder, event);
        name_barrier(recorder, sender, event);
    } else {
        TimeBox *step = take_step(recorder, BOX_ARRIVE, event);
        name_barrier(recorder, step, event);
        sender = last_box(lane_of(recorder, event->thread, event->engine));
        sender = sender ? sender : step;
    }
    while (recorder->signals.count <= event->signal)
        VEC_PUSH(recorder->arena, recorder->signals, sender);
}

// A call that arrives and then waits is one box.
static TimeBox *waiting_box(Recorder *recorder, const ExecEvent *event) {
    size_t stretch = recorder->stretch_of[event->thread];
    TimeBox *box =
        stretch ? role_of(recorder, event->thread)->stretches.items[stretch - 1].step : NULL;
    if (box && box->kind != BOX_WAIT && box->site.node == event->site.node)
        box->kind = BOX_MEET;
    else
        box = take_step(recorder, BOX_WAIT, event);
    name_barrier(recorder, box, event);
    return box;
}

static void on_pass(Recorder *recorder, const ExecEvent *event) {
    TimeBox *box = waiting_box(recorder, event);
    if (!event->number)
        return;
    VEC_EACH (source, barrier_of(recorder, event)->phases.items[event->number - 1]) {
        if (box->kind == BOX_MEET && (*source)->site.node == box->site.node)
            (*source)->kind = BOX_MEET;
        order_after(recorder, box, *source);
    }
}

static void on_stuck(Recorder *recorder, const ExecEvent *event) {
    TimeBox *box = waiting_box(recorder, event);
    if (box->is_stuck)
        return;
    box->is_stuck = true;
    box->phase = event->phase;
    BarrierRecord *barrier = barrier_of(recorder, event);
    if (!barrier->missing) {
        TimeLane *lane = barrier->last_lane;
        barrier->missing = ARENA_NEW(recorder->arena, TimeBox);
        *barrier->missing = (TimeBox){
            BOX_MISSING, lane && lane != box->lane ? lane : &recorder->nobody, .site = event->site,
            .barrier = arena_format(recorder->arena, "%s %s", barrier->name, event->lack)};
    }
    box->missing = barrier->missing;
    VEC_EACH (source, barrier->phases.items[event->number])
        order_after(recorder, box, *source);
}

static void on_conflict(Recorder *recorder, const ExecEvent *event) {
    TimeBox *earlier = NULL;
    const TimeLane *theirs = lane_of(recorder, event->other_thread, event->other_engine);
    for (size_t i = theirs->boxes.count; i-- > 0;) {
        TimeBox *box = theirs->boxes.items[i];
        bool fits = false;
        VEC_EACH (span, box->cells)
            fits |= span->buffer == event->buffer;
        if (box->last_time >= event->number && (fits || !earlier))
            earlier = box;
    }
    TimeBox *box = event->engine ? flight_of(recorder, event) : NULL;
    if (!box || box == earlier)
        box = add_box(recorder, lane_of(recorder, event->thread, event->engine), BOX_CLASH, event);
    box->kind = BOX_CLASH;
    box->thread = event->thread % event->threads;
    box->cells.count = 0;
    add_cell(recorder->arena, box, event);
    box->missing = earlier;
    if (earlier && box->row <= earlier->row)
        box->row = earlier->row + 1;
}

static void on_event(const ExecEvent *event, void *context) {
    Recorder *recorder = context;
    recorder->team += event->kind == EXEC_EVENT_START;
    if (recorder->team != recorder->wanted_team ||
        (event->kind >= EXEC_EVENT_STUCK && !recorder->marks_faults))
        return;
    if (event->is_warps && event->kind != EXEC_EVENT_STUCK) {
        recorder->hides_warps = true;
        return;
    }
    switch (event->kind) {
    case EXEC_EVENT_START: break;
    case EXEC_EVENT_ACCESS: on_access(recorder, event); break;
    case EXEC_EVENT_ISSUE: flight_of(recorder, event); break;
    case EXEC_EVENT_COMMIT: on_commit(recorder, event); break;
    case EXEC_EVENT_AWAIT: on_await(recorder, event); break;
    case EXEC_EVENT_FENCE: take_step(recorder, BOX_FENCE, event); break;
    case EXEC_EVENT_ARRIVE:
        count_in_phase(recorder, take_step(recorder, BOX_ARRIVE, event), event);
        break;
    case EXEC_EVENT_PROMISE:
    case EXEC_EVENT_PAY: on_promise(recorder, event); break;
    case EXEC_EVENT_SIGNAL:
        count_in_phase(recorder, recorder->signals.items[event->signal], event);
        break;
    case EXEC_EVENT_PASS: on_pass(recorder, event); break;
    case EXEC_EVENT_STUCK: on_stuck(recorder, event); break;
    case EXEC_EVENT_CONFLICT: on_conflict(recorder, event); break;
    }
}

static ExecResult run(Arena *arena, const Arguments *arguments, ExecSchedule schedule,
                      void (*listener)(const ExecEvent *, void *), void *context) {
    ExecRequest request = arguments_request(arena, arguments, false);
    request.step_limit = STEP_LIMIT;
    request.schedule = schedule;
    request.on_event = listener;
    request.context = context;
    return exec_run(arena, &request);
}

static IrWalk stop_at_step(IrRef node, void *function) {
    IrOp op = node->kind == IR_CALL ? node->call.op : IR_OP_UNMODELLED;
    bool is_step = (op >= IR_OP_COMMIT && op <= IR_OP_FENCE) || op == IR_OP_MBARRIER_ARRIVE ||
                   op == IR_OP_MBARRIER_WAIT;
    if (op == IR_OP_MEET)
        is_step = !ir_is_int(node->call.args.items[0], IR_MEETING_WARP);
    if (op == IR_OP_STORAGE_SYNC && node->call.args.count)
        is_step = ir_barrier_of(function, node->call.args.items[0]) >= IR_BARRIER_BLOCK;
    return is_step ? IR_WALK_STOP : IR_WALK_INTO;
}

// One box holds all the rounds of any other loop, and the loops of an expansion are not the user's.
static Strings counter_names(Arena *arena, IrRef module) {
    Strings names = {0};
    IR_EACH (function, module->module.functions) {
        IrList loops = ir_collect(arena, function, IR_FOR);
        IR_EACH (loop, loops) {
            if (ir_loop_thread(loop) == IR_NO_THREAD && ir_as_written(loop)->kind == IR_FOR &&
                !ir_walk(arena, loop, stop_at_step, (void *)function))
                VEC_PUSH(arena, names, ir_name(loop->loop.var));
        }
    }
    return names;
}

// What never comes stands last in the lane that it should have come from.
static void place_missing(Recorder *recorder, Timeline *timeline) {
    size_t below = timeline->rows;
    VEC_EACH (lane, timeline->lanes) {
        for (size_t i = 0; i < (*lane)->boxes.count; i++) {
            const TimeBox *stuck = (*lane)->boxes.items[i];
            if (!stuck->is_stuck || stuck->missing->row)
                continue;
            TimeBox *missing = stuck->missing, *last = last_box(missing->lane);
            missing->row = last && last->row >= below ? last->row + 1 : below;
            timeline->rows = missing->row < timeline->rows ? timeline->rows : missing->row + 1;
            VEC_PUSH(recorder->arena, missing->lane->boxes, missing);
        }
    }
}

static void gather_lanes(Recorder *recorder, Timeline *timeline) {
    for (uint32_t thread = 0; thread < recorder->survey.size; thread++) {
        for (IrEngine engine = 0; recorder->roles[thread] && engine < IR_ENGINE_COUNT; engine++) {
            TimeLane *lane = recorder->roles[thread]->lanes[engine];
            if (!lane || !lane->boxes.count)
                continue;
            VEC_PUSH(recorder->arena, timeline->lanes, lane);
            VEC_EACH (box, lane->boxes)
                join_spans(*box);
            if (timeline->rows <= last_box(lane)->row)
                timeline->rows = last_box(lane)->row + 1;
        }
    }
    place_missing(recorder, timeline);
    if (recorder->nobody.boxes.count)
        VEC_PUSH(recorder->arena, timeline->lanes, &recorder->nobody);
}

// One run finds the fault and its schedule, the next the roles, and the last fills the lanes.
Timeline timeline_record(Arena *arena, const Arguments *arguments, bool marks_faults) {
    Recorder *recorder = ARENA_NEW(arena, Recorder);
    RoleSurvey *survey = &recorder->survey;
    *survey = (RoleSurvey){arena, .keeps_first = true};
    Timeline timeline = {.result = run(arena, arguments, (ExecSchedule){0}, roles_observe, survey)};
    bool is_faulty = timeline.result.status == EXEC_FAULT;
    timeline.teams = survey->teams;
    if (is_faulty) {
        *survey = (RoleSurvey){arena};
        run(arena, arguments, timeline.result.schedule, roles_observe, survey);
    }
    if (!survey->teams)
        return timeline;
    recorder->arena = arena;
    recorder->wanted_team = is_faulty ? survey->teams : 1;
    recorder->marks_faults = marks_faults;
    recorder->leaders = roles_leaders(survey, timeline.result.status != EXEC_FINISHED);
    recorder->roles = ARENA_ARRAY(arena, RoleRecord *, survey->size);
    recorder->stretch_of = ARENA_ARRAY(arena, size_t, survey->size);
    recorder->counters = counter_names(arena, arguments->module);
    recorder->nobody.name = "no arrival yet";
    run(arena, arguments, timeline.result.schedule, on_event, recorder);
    gather_lanes(recorder, &timeline);
    timeline.hides_warps = recorder->hides_warps;
    return timeline;
}
