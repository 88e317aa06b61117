// mbarriers, and the signals that engines send them.
#include "analyzer/exec/pipeline/team.h"

#include <inttypes.h>

enum { LARGEST_COUNT = (1 << 20) - 1 };

// What its cell holds, above the count: a store over it shows, and unequal inits race.
#define INITIALISED (UINT64_C(0x6d626172) << 32)

// A count of arrivals or bytes, in the range that PTX gives them.
static int64_t amount(Team *team, Reg reg, int64_t least) {
    int64_t value = steering_operand(team, reg);
    if (value < least || value > LARGEST_COUNT)
        halt(team->m, EXEC_UNSUPPORTED,
             arena_format(team->m->arena, "an mbarrier cannot count %" PRId64, value));
    return value;
}

static const void *key_of(const Target *place) {
    return map_integer(place->pointer.u + (uint64_t)place->position * sizeof(uint64_t));
}

static const char *name_of(const Team *team, const Target *place) {
    const Memory *storage = storage_at(team->m, place->pointer);
    const char *whose =
        team->block_count > 1 ? arena_format(team->arena, " of block %u", storage->block) : "";
    return arena_format(team->arena, "%s[%" PRId64 "]%s", ir_name(storage->buffer),
                        storage_cell(team->m, place), whose);
}

void run_mbarrier_init(Team *team, Member *member) {
    Machine *m = team->m;
    int64_t count = amount(team, m->at->a, 1);
    Target place;
    if (!aim_access(m, TOUCH_WRITE, &place))
        return;
    write_place(m, &place, (Value){.scalar.u = INITIALISED | (uint64_t)count});
    Gate *gate = map_get(&team->gates, key_of(&place));
    gate = gate ? gate : new_gate(team, key_of(&place), name_of(team, &place));
    GateVisits *arrivals = &gate->arrivals[gate->phase % REMEMBERED_PHASES];
    if (gate->in_flight || arrivals->count ||
        !knows_phases(gate, gate->phase, member, &member->knows.known, 0))
        doubt_order(team, member->number);
    arrivals->count = gate->passages.count = gate->expectations.count = 0;
    gate->first_phase = gate->phase;
    gate->pending = gate->count = count;
    gate->bytes = 0;
    assign_tidings(team, &gate->gathered, (Tidings){0});
    assign_tidings(team, &gate->released, (Tidings){0});
}

// NULL after a fault. The run goes on, since a later init would show that the fault is a race.
static Gate *find_mbarrier(Team *team) {
    Machine *m = team->m;
    Target place;
    if (aim_access(m, TOUCH_READ, &place)) {
        Value cell = read_place(m, &place);
        Gate *gate = map_get(&team->gates, key_of(&place));
        bool is_own = !cell.taint || m->request->proof; // which keeps no taints in memory
        if (gate && is_own && cell.scalar.u == (INITIALISED | (uint64_t)gate->count))
            return gate;
        if (cell.taint & TAINT_UNWRITTEN)
            observe(m, cell.taint, USE_BRANCH);
        else if (!m->result.findings.count)
            halt(m, EXEC_UNSUPPORTED, "an mbarrier's cell holds something else");
    }
    team->is_broken = m->raced = true;
    return NULL;
}

static void settle(Team *team, Gate *gate, uint32_t member) {
    if (gate->pending < 0)
        doubt_order(team, member);
    if (!gate->pending && !gate->bytes)
        complete_phase(team, gate);
}

// What is expected apart counts in this phase only if one of its arrivals comes after, other than
// the engine's that was asked for. PTX also wants some wait to have seen the phase before end.
static void arrive(Team *team, Gate *gate, const Knowledge *knowledge, GateVisit visit,
                   int64_t arrivals) {
    note_arrival(team, gate, knowledge, visit);
    team->m->result.races_inconclusive |=
        gate->phase > gate->first_phase &&
        clock_at(knowledge->known.others, gate->component) < gate->phase;
    size_t kept = 0;
    VEC_EACH (expected, gate->expectations) {
        if ((expected->asks_arrival && visit.batch.component) ||
            !knows_moment(&team->members[visit.member], &knowledge->known, expected->at))
            gate->expectations.items[kept++] = *expected;
    }
    gate->expectations.count = kept;
    gate->pending -= arrivals;
    settle(team, gate, visit.member);
}

static void expect(Team *team, Member *member, Gate *gate, bool asks_arrival) {
    if (!knows_phases(gate, gate->phase, member, &member->knows.known, 0))
        doubt_order(team, member->number);
    VEC_PUSH(
        team->arena, gate->expectations,
        (GateVisit){member->number, present_moment(team, member), .asks_arrival = asks_arrival});
}

// The signal carries what the thread knows now.
static Knowledge *send(Team *team, Signal signal) {
    Member *member = signal.member;
    signal.instr = team->m->at;
    signal.serial = ++team->signal_serials;
    signal.gate->in_flight++;
    assign_knowledge(team, &signal.knows, &member->knows);
    member->knows.known.own[IR_ENGINE_NONE]++;
    VEC_PUSH(team->arena, team->signals, signal);
    announce_at_gate(team, member, signal.gate,
                     (ExecEvent){signal.payment ? EXEC_EVENT_PAY : EXEC_EVENT_PROMISE,
                                 .engine = signal.engine, .signal = signal.serial});
    return &team->signals.items[team->signals.count - 1].knows;
}

// An arrival of -1 asks for one more in this phase.
void run_arrive(Team *team, Member *member) {
    const Instr *in = team->m->at;
    int64_t arrivals = amount(team, in->a, in->op ? 0 : -1), bytes = amount(team, in->b, 0);
    Gate *gate = find_mbarrier(team);
    if (!gate)
        return;
    gate->bytes += bytes;
    if (arrivals < 0 || (bytes && (in->op || !arrivals)))
        expect(team, member, gate, arrivals < 0);
    if (arrivals < 0) {
        gate->pending++;
    } else if (in->op && arrivals) {
        Moment batch = end_batch(team, member, in->op);
        Knowledge *told = send(team, (Signal){member, .engine = in->op, .gate = gate,
                                              .batch = batch, .arrivals = arrivals});
        told->known.own[in->op] = told->known.own[track_of(in->op, TOUCH_READ)] = batch.tick;
    } else if (arrivals) {
        announce_at_gate(team, member, gate, (ExecEvent){EXEC_EVENT_ARRIVE});
        arrive(team, gate, &member->knows,
               (GateVisit){member->number, present_moment(team, member)}, arrivals);
        member->knows.known.own[IR_ENGINE_NONE]++;
    } else if (bytes) {
        settle(team, gate, member->number);
    }
}

// What the operation does after this belongs to its next payment.
void run_pay(Team *team, Member *member) {
    int64_t bytes = amount(team, team->m->at->a, 0);
    Gate *gate = find_mbarrier(team);
    if (!gate || !bytes || !member->payment)
        return;
    team->payments.items[member->payment].gate = gate;
    send(team, (Signal){member, .engine = member->engine, .gate = gate, .bytes = bytes,
                        .payment = member->payment});
    member->payment = (uint32_t)team->payments.count;
    VEC_PUSH(team->arena, team->payments, (Payment){0});
}

static void deliver(Team *team, Signal *signal) {
    Gate *gate = signal->gate;
    uint32_t member = signal->member->number;
    announce_at_gate(team, signal->member, gate,
                     (ExecEvent){EXEC_EVENT_SIGNAL, signal->instr->context->site,
                                 .engine = signal->engine, .signal = signal->serial});
    gate->in_flight--;
    if (signal->payment) {
        Moment paid = {gate->component, gate->phase + 1};
        team->payments.items[signal->payment].phase = paid.tick;
        note_arrival(team, gate, &signal->knows, (GateVisit){member, paid});
        gate->bytes -= signal->bytes;
        settle(team, gate, member);
    } else {
        arrive(team, gate, &signal->knows, (GateVisit){member, .batch = signal->batch},
               signal->arrivals);
    }
    assign_knowledge(team, &signal->knows, &(Knowledge){0});
}

// Payments may overtake each other. A thread's arrivals keep their order.
bool deliver_signals(Team *team) {
    bool any = false, ended_phase = false;
    while (!ended_phase && team->first_signal < team->signals.count) {
        bool newest = team->schedule.signals == EXEC_LATE_NEWEST_FIRST &&
                      team->signals.items[team->signals.count - 1].payment;
        Signal *signal =
            &team->signals.items[newest ? --team->signals.count : team->first_signal++];
        uint32_t phase = signal->gate->phase;
        deliver(team, signal);
        ended_phase = signal->gate->phase != phase;
        any = true;
    }
    if (team->first_signal == team->signals.count)
        team->first_signal = team->signals.count = 0;
    return any;
}

void begin_wait(Team *team, Member *member) {
    member->awaited = (uint32_t)steering_operand(team, team->m->at->a) & 1;
    member->gate = find_mbarrier(team);
    if (!member->gate) {
        member->gate = ARENA_NEW(team->arena, Gate); // which never opens
        member->awaited = 0;
    }
}

// Whoever hears that the warpgroup's next wgmma is complete knows that this wait is over.
void end_wait(Team *team, Member *member) {
    Gate *gate = member->gate;
    if (gate->phase && !team->m->order_matters &&
        !knows_phases(gate, gate->phase - 1, member, &member->knows.known, 0))
        doubt_order(team, member->number);
    Moment batch = {0, member->queues[IR_ENGINE_WGMMA].batches + 1};
    if (team->kernel->watches_registers)
        batch.component = component_of(team, member, IR_ENGINE_WGMMA);
    VEC_PUSH(team->arena, gate->passages,
             (GateVisit){member->number, present_moment(team, member), batch});
    acquire_from(team, member, &gate->released);
}
