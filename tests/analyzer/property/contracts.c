// Random contracts on two small tables, against all the tables that there are.
#include "analyzer/check/check.h"
#include "ir/prepare.h"
#include "ir/support/text.h"
#include "tests/analyzer/property/dice.h"
#include "tests/support/support.h"

#include <string.h>

// The cells of P, then those of Q. Each holds 0 to VALUES - 1.
enum { CELLS = 7, P_CELLS = 4, VALUES = 4, INPUTS = 1 << 2 * CELLS, MOST_LINES = 3 };

// table[variable + offset], where variable 0 is none, 1 is i and 2 is j.
typedef struct {
    int table, variable, offset;
} Read;

// left <relation> right + constant, for i in range(start, stop), and j in range(i) if `pairs`.
typedef struct {
    int start, stop;
    bool pairs;
    int skipped; // an i that the filter leaves out, or -1
    Read left, right;
    int scale; // of the right side
    int relation, constant;
} Line;

// for i, j in grid(3, 3): if test: A[plus - minus * scale + shift] = 0
typedef struct {
    Line test;
    Read plus, minus;
    int scale, shift, size;
} Gather;

static const char *const relations[] = {"<=", "<", ">=", "==", "!="};

static int cell_count(int table) {
    return table ? CELLS - P_CELLS : P_CELLS;
}

static int read_value(unsigned input, Read read, int i, int j) {
    int index = (int[]){0, i, j}[read.variable] + read.offset;
    return (int)(input >> 2 * (read.table * P_CELLS + index)) % VALUES;
}

static bool relates(unsigned input, const Line *line, int i, int j) {
    int a = read_value(input, line->left, i, j);
    int b = read_value(input, line->right, i, j) * line->scale + line->constant;
    return (bool[]){a <= b, a < b, a >= b, a == b, a != b}[line->relation];
}

static bool keeps(unsigned input, const Line *lines, int count) {
    for (const Line *line = lines; line < lines + count; line++) {
        for (int i = line->start; i < line->stop; i++) {
            for (int j = 0; j < (line->pairs ? i : 1); j++) {
                if (i != line->skipped && !relates(input, line, i, j))
                    return false;
            }
        }
    }
    return true;
}

static bool fails_at(unsigned input, const Gather *gather, int i, int j) {
    int index = read_value(input, gather->plus, i, j) -
                read_value(input, gather->minus, i, j) * gather->scale + gather->shift;
    return relates(input, &gather->test, i, j) && (index < 0 || index >= gather->size);
}

// With its variables below `stop`, it stays in its table.
static Read random_read(Dice *dice, int variables, int stop) {
    Read read = {stop <= cell_count(1) && dice_chance(dice, 25)};
    read.variable = dice_chance(dice, 80) ? dice_between(dice, variables > 0, variables) : 0;
    read.offset = dice_between(dice, 0, cell_count(read.table) - (read.variable ? stop : 1));
    return read;
}

static void choose_relation(Dice *dice, Line *line, int variables) {
    line->left = random_read(dice, variables, line->stop);
    line->right = random_read(dice, variables, line->stop);
    line->scale = dice_chance(dice, 70);
    line->relation = dice_between(dice, 0, COUNT_OF(relations) - 1);
    line->constant = line->scale ? dice_between(dice, -2, 2) / 2 : dice_between(dice, 0, 3);
}

static Line random_line(Dice *dice) {
    Line line = {dice_chance(dice, 25)};
    line.stop = dice_between(dice, 2, P_CELLS);
    line.pairs = dice_chance(dice, 25);
    line.skipped = dice_chance(dice, 20) ? dice_between(dice, 0, 2) : -1;
    choose_relation(dice, &line, dice_chance(dice, 80) ? 1 + line.pairs : 0);
    if (line.stop < P_CELLS && dice_chance(dice, 40)) {
        line.left = (Read){0, 1, 0};
        line.right = (Read){0, 1, 1};
    }
    return line;
}

static Gather random_gather(Dice *dice) {
    Gather gather = {{.stop = 3}};
    choose_relation(dice, &gather.test, 2);
    gather.plus = random_read(dice, 2, 3);
    gather.minus = random_read(dice, 2, 3);
    gather.scale = dice_chance(dice, 60);
    gather.shift = dice_between(dice, 0, 2) * gather.scale;
    gather.size = dice_between(dice, 2, VALUES) + gather.shift;
    return gather;
}

static const char *read_text(Read read) {
    return arena_format(
        test_arena(), "%c[%s%d]", "PQ" [read.table],
        (const char *[]) { "", "i + ", "j + " }[read.variable], read.offset);
}

static const char *relation_text(const Line *line) {
    return arena_format(test_arena(), "%s %s %s * %d + %d", read_text(line->left),
                        relations[line->relation], read_text(line->right), line->scale,
                        line->constant);
}

static const char *script_of(const Gather *gather, const Line *lines, int count) {
    Text text = {test_arena()};
    text_add(&text, "from tvm.script import tir as T\n@T.prim_func\n");
    text_format(&text,
                "def f(P: T.Buffer((4,), 'int32'), Q: T.Buffer((3,), 'int32'), "
                "A: T.Buffer((%d,), 'int32')):\n T.func_attr({'tirlint.assume': [\n"
                "  'all(0 <= P[i] < 4 for i in range(4)) and all(0 <= Q[i] < 4 for i in range(3))'",
                gather->size);
    for (const Line *line = lines; line < lines + count; line++) {
        text_format(&text, ",\n  'all(%s for i in range(%d, %d)%s", relation_text(line),
                    line->start, line->stop, line->pairs ? " for j in range(i)" : "");
        text_format(&text, " if i != %d)'", line->skipped);
    }
    text_format(&text, "]})\n for i, j in T.grid(3, 3):\n  if %s:\n   A[%s - %s * %d + %d] = 0\n",
                relation_text(&gather->test), read_text(gather->plus), read_text(gather->minus),
                gather->scale, gather->shift);
    return text_string(&text);
}

static bool agrees(const Finding *finding, unsigned input, int i, int j) {
    for (size_t k = 0; finding && k < finding->witness.count; k++) {
        const char *name = finding->witness.items[k].name;
        int value = *name == 'i' ? i
                    : *name == 'j'
                        ? j
                        : read_value(input, (Read){*name == 'Q', 0, name[2] - '0'}, 0, 0);
        if (value != finding->witness.items[k].value)
            return false;
    }
    return true;
}

typedef struct {
    bool kept, fails; // by some input; it fails as the finding says, if there is one
} Truth;

static Truth truth_of(const Gather *gather, const Line *lines, int count, const Finding *finding) {
    Truth truth = {0};
    for (unsigned input = 0; input < INPUTS && !truth.fails; input++) {
        if (!keeps(input, lines, count))
            continue;
        truth.kept = true;
        for (int step = 0; step < 9; step++)
            truth.fails |= fails_at(input, gather, step / 3, step % 3) &&
                           agrees(finding, input, step / 3, step % 3);
    }
    return truth;
}

typedef enum { REFUSED, PROVED, REFUTED, LEFT_OPEN, ENDING_COUNT } Ending;

static Ending judge_seed(unsigned seed) {
    Dice dice = {seed};
    Line lines[MOST_LINES];
    int count = dice_between(&dice, 1, MOST_LINES);
    for (int i = 0; i < count; i++)
        lines[i] = random_line(&dice);
    Gather gather = random_gather(&dice);
    const char *script = script_of(&gather, lines, count);
    Arena *arena = test_arena();
    CheckOptions options = {.ignored[RULE_UNWRITTEN_OUTPUT] = true};
    CheckResult result = check_module(arena, ir_prepare(arena, test_module(script)), &options);
    const Verdicts *verdicts = &result.functions.items[0];
    const Finding *finding = verdicts->findings.count ? verdicts->findings.items : NULL;
    Truth truth = truth_of(&gather, lines, count, finding);
    if (result.error) {
        cr_assert(!truth.kept, "seed %u: %s\n%s", seed, result.error, script);
        return REFUSED;
    }
    if (!finding && verdicts->unknowns.count)
        return LEFT_OPEN;
    cr_assert(truth.kept && truth.fails == (finding != NULL), "seed %u: %s\n%s", seed,
              finding ? finding->message : "proved", script);
    return finding ? REFUTED : PROVED;
}

Test(contracts, verdicts_agree_with_all_inputs) {
    Seeds seeds = dice_seeds(80);
    unsigned endings[ENDING_COUNT] = {0}, total = seeds.end - seeds.first;
    for (unsigned seed = seeds.first; seed < seeds.end; seed++)
        endings[judge_seed(seed)]++;
    cr_log_info("%u refused, %u proved, %u refuted, %u unknown", endings[REFUSED], endings[PROVED],
                endings[REFUTED], endings[LEFT_OPEN]);
    for (Ending ending = REFUSED; ending < LEFT_OPEN; ending++)
        cr_assert_geq(endings[ending], total / 10, "too few end as %d", ending);
    cr_assert_leq(endings[LEFT_OPEN], total / 20);
}
