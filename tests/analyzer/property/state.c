// Loops that carry variables, against running them at every small size and input.
#include "analyzer/check/check.h"
#include "ir/prepare.h"
#include "ir/support/text.h"
#include "tests/analyzer/property/dice.h"
#include "tests/support/support.h"

#include <string.h>

enum { VARIABLES = 3, DEEPEST = 3, MOST_PROBES = 6, FLAGS = 4, LARGEST_SIZE = 6, FUEL = 3000 };
// The slots of a run: the variables, the size, a zero, the thread, and then the loops' counters.
enum { SIZE = VARIABLES, ZERO, THREAD, COUNTERS, SLOTS = COUNTERS + DEEPEST };

// (a + sign * b + offset) // divisor
typedef struct {
    int a, sign, b, offset, divisor;
} Value;

typedef struct Line {
    enum { SET, PROBE, BREAK, CONTINUE, IF, FOR, WHILE, SYNC, PUT, GET } kind;
    int target; // a slot, or a probe's number
    Value value;
    enum { BELOW, DIFFERS, FLAG } test; // of the value against the target
    const struct Line *body, *otherwise, *next;
} Line;

typedef struct {
    Dice dice;
    int probes;
    bool shares; // memory between its two threads, in place of probes
} Author;

static Value any_value(Author *author, int a, int loops) {
    Dice *dice = &author->dice;
    Value value = {a, 1, ZERO, dice_between(dice, -1, 2), 1};
    if (dice_chance(dice, 25)) {
        value.b = dice_between(dice, 0, COUNTERS + loops - 1);
        value.sign = dice_chance(dice, 70) ? 1 : -1;
        value.divisor = dice_between(dice, 1, 2);
    }
    return value;
}

static Line *any_lines(Author *author, int depth, int loops);

// Most while loops move their variable towards its limit.
static void add_progress(Author *author, Line *loop) {
    Line *step = ARENA_NEW(test_arena(), Line);
    *step = (Line){SET, loop->value.a, {loop->value.a, 1, ZERO, 1, 1}};
    step->value.offset += dice_chance(&author->dice, 20);
    Line *last = (Line *)loop->body;
    while (last->next)
        last = (Line *)last->next;
    last->next = step;
}

static Line any_nest(Author *author, int depth, int loops) {
    Dice *dice = &author->dice;
    Line line = {depth ? DICE_PICK(dice, ((unsigned[]){IF, IF, IF, FOR, WHILE}))
                       : DICE_PICK(dice, ((unsigned[]){IF, FOR, FOR, WHILE, WHILE}))};
    int variable = dice_between(dice, 0, VARIABLES - 1);
    line.target = dice_chance(dice, 70) ? SIZE : dice_between(dice, 0, VARIABLES - 1);
    line.value = any_value(author, variable, loops);
    line.test = dice_chance(dice, line.kind == IF ? 50 : 10) ? FLAG
                : dice_chance(dice, 10)                      ? DIFFERS
                                                             : BELOW;
    if (line.kind == FOR) {
        line.target = COUNTERS + loops;
        line.value = any_value(author, dice_chance(dice, 80) ? SIZE : ZERO, 0);
        line.value.b = ZERO;
    }
    line.body = any_lines(author, depth + 1, loops + (line.kind == FOR));
    if (line.kind == WHILE)
        add_progress(author, &line);
    if (line.kind == IF && dice_chance(dice, 40))
        line.otherwise = any_lines(author, depth + 1, loops);
    return line;
}

static Line any_line(Author *author, int depth, int loops) {
    Dice *dice = &author->dice;
    int variable = dice_between(dice, 0, VARIABLES - 1), roll = dice_between(dice, 1, 100);
    if (depth < DEEPEST && roll <= (depth ? 35 : 75))
        return any_nest(author, depth, loops);
    if (author->shares && roll % 5 < 3)
        return (Line){DICE_PICK(dice, ((unsigned[]){SYNC, SYNC, SYNC, PUT, GET})),
                      .value.divisor = 1};
    if (roll % 5 < 2 && author->probes < MOST_PROBES)
        return (Line){PROBE, author->probes++, any_value(author, variable, loops)};
    int source = dice_chance(dice, 75) ? variable : dice_between(dice, 0, COUNTERS + loops - 1);
    return (Line){SET, variable, any_value(author, source, loops)};
}

static Line *any_lines(Author *author, int depth, int loops) {
    int count = dice_between(&author->dice, 1, 3);
    Line *lines = ARENA_ARRAY(test_arena(), Line, (size_t)count);
    for (int i = 0; i < count; i++) {
        lines[i] = any_line(author, depth, loops);
        lines[i].next = i + 1 < count ? &lines[i + 1] : NULL;
    }
    return lines;
}

// Ends some branches inside loops with a break or a continue.
static void add_exits(Dice *dice, Line *line, bool in_loop, bool in_branch) {
    for (; line; line = (Line *)line->next) {
        add_exits(dice, (Line *)line->body, in_loop || line->kind != IF, line->kind == IF);
        add_exits(dice, (Line *)line->otherwise, in_loop, true);
        if (!line->next && in_loop && in_branch && dice_chance(dice, 25)) {
            line->next = arena_copy(test_arena(), &(Line){dice_chance(dice, 60) ? BREAK : CONTINUE},
                                    sizeof *line);
            return;
        }
    }
}

static const char *const slot_names[SLOTS] = {"x[0]", "y[0]", "y[1]", "n", "0",
                                              "tx",   "i",    "j",    "k"};

static const char *value_text(Value value) {
    return arena_format(test_arena(), "(%s %c %s + %d) // %d", slot_names[value.a],
                        value.sign > 0 ? '+' : '-', slot_names[value.b], value.offset,
                        value.divisor);
}

static void write_lines(Text *text, const Line *line, int indent) {
    for (; line; line = line->next) {
        const char *value = value_text(line->value), *target = slot_names[line->target];
        text_format(text, "%*s", indent, "");
        if (line->kind == SET)
            text_format(text, "%s = %s\n", target, value);
        else if (line->kind == PROBE)
            text_format(text, "P%d[%s] = 0\n", line->target, value);
        else if (line->kind == BREAK || line->kind == CONTINUE)
            text_add(text, line->kind == BREAK ? "break\n" : "continue\n");
        else if (line->kind == SYNC)
            text_add(text, "T.tvm_storage_sync('shared')\n");
        else if (line->kind >= PUT)
            text_add(text, line->kind == PUT ? "S[tx] = 1\n" : "r[0] = S[1 - tx]\n");
        else if (line->kind == FOR)
            text_format(text, "for %s in range(%s):\n", target, value);
        else if (line->test == FLAG)
            text_format(text, "%s F[%s %% %d] > 0:\n", line->kind == IF ? "if" : "while", value,
                        FLAGS);
        else
            text_format(text, "%s %s %s %s:\n", line->kind == IF ? "if" : "while", value,
                        line->test == BELOW ? "<" : "!=", target);
        write_lines(text, line->body, indent + 4);
        if (line->otherwise)
            text_format(text, "%*selse:\n", indent, "");
        write_lines(text, line->otherwise, indent + 4);
    }
}

// Probe number p has n + p elements.
static const char *script_of(const Line *lines) {
    Text text = {.arena = test_arena()};
    text_format(&text,
                "from tvm.script import tirx as T\n@T.prim_func(s_tir=True)\n"
                "def main(n: T.int32, N: T.Buffer((n,), 'int32'), F: T.Buffer((%d,), 'int32')",
                FLAGS);
    for (int p = 0; p < MOST_PROBES; p++)
        text_format(&text, ", P%d: T.Buffer((n + %d,), 'int32')", p, p);
    text_add(&text, "):\n    tx = T.launch_thread('threadIdx.x', 2)\n"
                    "    S = T.alloc_buffer((2,), 'int32', scope='shared')\n"
                    "    r = T.alloc_buffer((1,), 'int32', scope='local')\n"
                    "    x = T.alloc_buffer((1,), 'int32', scope='local')\n"
                    "    y = T.alloc_buffer((2,), 'int32', scope='local')\n"
                    "    x[0] = 0\n    y[0] = 1\n    y[1] = n - 1\n");
    write_lines(&text, lines, 4);
    return text_string(&text);
}

typedef struct {
    int64_t slots[SLOTS];
    unsigned flags, faults; // a bit for each flag, and for each probe that left its buffer
    int fuel;
    uint64_t barriers;   // a hash of those that it has passed
    int phase;           // their number
    uint64_t puts, gets; // a bit for each of the first phases that has one
} Run;

static int64_t evaluate(const Run *run, Value value) {
    int64_t sum = run->slots[value.a] + value.sign * run->slots[value.b] + value.offset;
    return (sum - (sum < 0 ? value.divisor - 1 : 0)) / value.divisor;
}

static bool passes(const Run *run, const Line *line) {
    int64_t value = evaluate(run, line->value), target = run->slots[line->target];
    if (line->test == FLAG)
        return run->flags >> (value & (FLAGS - 1)) & 1;
    return line->test == BELOW ? value < target : value != target;
}

static void share(Run *run, const Line *line) {
    uint64_t bit = run->phase < 64 ? UINT64_C(1) << run->phase : 0;
    run->puts |= line->kind == PUT ? bit : 0;
    run->gets |= line->kind == GET ? bit : 0;
    if (line->kind == SYNC) {
        run->barriers = run->barriers * 1000003 + (uintptr_t)line;
        run->phase++;
    }
}

static unsigned run_lines(Run *run, const Line *line);

static void run_loop(Run *run, const Line *loop) {
    int64_t count = evaluate(run, loop->value);
    for (int64_t i = 0; run->fuel > 0 && (loop->kind == FOR ? i < count : passes(run, loop)); i++) {
        if (loop->kind == FOR)
            run->slots[loop->target] = i;
        if (run_lines(run, loop->body) == BREAK)
            return;
    }
}

// Returns BREAK or CONTINUE if one ended them.
static unsigned run_lines(Run *run, const Line *line) {
    for (; line && run->fuel-- > 0; line = line->next) {
        if (line->kind == BREAK || line->kind == CONTINUE)
            return line->kind;
        int64_t value = evaluate(run, line->value);
        unsigned exit = SET;
        if (llabs(value) > INT32_MAX / 4)
            run->fuel = 0;
        else if (line->kind == SET)
            run->slots[line->target] = value;
        else if (line->kind == PROBE)
            run->faults |= (unsigned)(value < 0 || value >= run->slots[SIZE] + line->target)
                           << line->target;
        else if (line->kind >= SYNC)
            share(run, line);
        else if (line->kind == IF)
            exit = run_lines(run, passes(run, line) ? line->body : line->otherwise);
        else
            run_loop(run, line);
        if (exit != SET)
            return exit;
    }
    return SET;
}

// A bit for each probe, and then these.
enum { RACE = 1 << MOST_PROBES, DIVERGENCE = RACE << 1, ENDLESS = RACE << 2 };

// What fails for some input, and for each. A run that never ends counts for the second.
typedef struct {
    unsigned some, each;
} Faults;

static unsigned faults_for(const Line *lines, int64_t n, unsigned flags) {
    Run a = {{0, 1, n - 1, n, 0, 0}, flags, .fuel = FUEL};
    Run b = {{0, 1, n - 1, n, 0, 1}, flags, .fuel = FUEL};
    run_lines(&a, lines);
    run_lines(&b, lines);
    unsigned faults = a.faults | b.faults | ((a.puts & b.gets) | (a.gets & b.puts) ? RACE : 0);
    if (a.fuel <= 0 || b.fuel <= 0)
        return faults | ENDLESS;
    return faults | (a.barriers != b.barriers ? DIVERGENCE : 0);
}

static Faults faults_at(const Line *lines, int64_t n) {
    Faults faults = {0, ~0U};
    for (unsigned flags = 0; flags < 1U << FLAGS; flags++) {
        unsigned found = faults_for(lines, n, flags);
        faults.some |= found;
        faults.each &= found & ENDLESS ? ~0U : found;
    }
    return faults;
}

static unsigned fault_bit(Rule rule, IrRef node) {
    const char *name =
        node->kind == IR_STORE || node->kind == IR_LOAD ? node->access.buffer->buffer.name : "";
    if (name[0] == 'P')
        return 1U << (name[1] - '0');
    if (rule == RULE_THREAD_RACE || name[0] == 'S')
        return RACE;
    return node->kind == IR_CALL ? DIVERGENCE : 0;
}

typedef struct {
    unsigned claims, proved, refuted;
} Tally;

// Threads may pass one barrier equally often in different iterations, so divergence is not judged.
static unsigned judge_finding(const Line *lines, const Finding *finding, const char *story) {
    unsigned bit = fault_bit(finding->rule, finding->site.node);
    cr_assert_str_eq(finding->witness.items[0].name, "n");
    int64_t n = finding->witness.items[0].value;
    if (!bit || bit == DIVERGENCE || n > FUEL)
        return bit;
    Faults faults = faults_at(lines, n);
    unsigned real = finding->rule == RULE_UNCHECKED_INPUT ? faults.some : faults.each;
    cr_expect(real & (bit | ENDLESS | (bit == RACE ? DIVERGENCE : 0)), "%s\nhas no such fault: %s",
              story, finding->message);
    return bit;
}

static void judge_program(unsigned seed, bool shares, Tally *tally) {
    Author author = {{seed}, shares ? MOST_PROBES : 0, shares};
    Line *lines = any_lines(&author, 0, 0);
    add_exits(&author.dice, lines, false, false);
    const char *script = script_of(lines);
    const char *story = arena_format(test_arena(), "seed %u\n%s", seed, script);
    CheckOptions options = {.barriers = BARRIERS_EXPLICIT,
                            .ignored[RULE_UNWRITTEN_OUTPUT] = true,
                            .ignored[RULE_UNINITIALIZED_READ] = true};
    CheckResult result =
        check_module(test_arena(), ir_prepare(test_arena(), test_module(script)), &options);
    const Verdicts *verdicts = &result.functions.items[0];
    unsigned refuted = 0, unknown = 0;
    unsigned all = shares ? RACE | DIVERGENCE : (1U << author.probes) - 1;
    VEC_EACH (finding, verdicts->findings)
        refuted |= judge_finding(lines, finding, story);
    VEC_EACH (open, verdicts->unknowns)
        unknown |= fault_bit(open->rule, open->site.node);
    unsigned proved = all & ~refuted & ~unknown;
    for (int n = 1; n <= LARGEST_SIZE; n++)
        cr_expect(!(faults_at(lines, n).some & proved), "%s\nis faulty at n = %d", story, n);
    tally->claims += (unsigned)__builtin_popcount(all);
    tally->proved += (unsigned)__builtin_popcount(proved);
    tally->refuted += (unsigned)__builtin_popcount(refuted);
}

static void judge_programs(bool shares, unsigned usual, unsigned percent_refuted) {
    Seeds seeds = dice_seeds(usual);
    Tally tally = {0};
    for (unsigned seed = seeds.first; seed < seeds.end; seed++)
        judge_program(seed, shares, &tally);
    cr_log_info("%u claims: %u proved, %u refuted", tally.claims, tally.proved, tally.refuted);
    cr_expect(
        tally.proved * 4 >= tally.claims && tally.refuted * 100 >= tally.claims * percent_refuted,
        "of %u claims, %u were proved and %u refuted", tally.claims, tally.proved, tally.refuted);
}

Test(property_state, of_addresses) {
    judge_programs(false, 40, 20);
}

Test(property_state, of_barriers_and_shared_memory) {
    judge_programs(true, 40, 2);
}
