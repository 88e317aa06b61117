// unwritten-output agrees with brute force on random schedules of a fill, some with a constant off
// by one.
#include "analyzer/check/facts/facts.h"
#include "analyzer/check/function.h"
#include "ir/prepare.h"
#include "ir/support/text.h"
#include "tests/analyzer/property/dice.h"
#include "tests/support/support.h"

enum {
    ROWS,
    COLUMNS,
    FIRST_LOOP,
    MOST_LEVELS = 8,
    MOST_PARTS = 2,
    LARGEST = 7,
    LARGEST_WITNESS = 200
};

typedef struct Arith {
    char op; // an operator, 'c' for a constant, 'v' for a variable or 'm' for a minimum
    int value;
    const struct Arith *a, *b;
} Arith;

// Loops around one guarded store.
typedef struct {
    const Arith *extents[MOST_LEVELS], *guard, *row, *column;
    bool unrolled[MOST_LEVELS];
    int depth;
} FillNest;

typedef struct {
    Arena *arena;
    Dice dice;
    const Arith *shape[2];
    int padding;
    FillNest nests[MOST_PARTS];
    int count;
} Fill;

static const Arith *arith(Fill *fill, Arith node) {
    return arena_copy(fill->arena, &node, sizeof node);
}

static const Arith *number(Fill *fill, int value) {
    return arith(fill, (Arith){'c', value});
}

static const Arith *apply(Fill *fill, const Arith *a, char op, const Arith *b) {
    return arith(fill, (Arith){op, 0, a, b});
}

static const Arith *perhaps_off(Fill *fill, const Arith *right) {
    if (!dice_chance(&fill->dice, 8))
        return right;
    return apply(fill, right, dice_chance(&fill->dice, 70) ? '-' : '+', number(fill, 1));
}

static const Arith *add_loop(Fill *fill, FillNest *nest, const Arith *extent) {
    nest->extents[nest->depth] = perhaps_off(fill, extent);
    nest->unrolled[nest->depth] =
        nest->extents[nest->depth]->op == 'c' && extent->value < 6 && dice_chance(&fill->dice, 30);
    return arith(fill, (Arith){'v', FIRST_LOOP + nest->depth++});
}

static void add_guard(Fill *fill, FillNest *nest, const Arith *guard) {
    nest->guard = nest->guard ? apply(fill, nest->guard, '&', guard) : guard;
}

// An index that takes each value below the extent.
static const Arith *schedule(Fill *fill, FillNest *nest, const Arith *extent, int splits) {
    int style = dice_between(&fill->dice, splits ? 0 : 3, 5);
    if (style > 3)
        return add_loop(fill, nest, extent);
    if (style == 3)
        return apply(fill, apply(fill, extent, '-', number(fill, 1)), '-',
                     add_loop(fill, nest, extent));
    const Arith *tile = number(fill, dice_between(&fill->dice, 2, 4));
    const Arith *up = perhaps_off(fill, number(fill, tile->value - 1));
    const Arith *tiles = apply(fill, apply(fill, extent, '+', up), '/', tile);
    const Arith *outer = schedule(fill, nest, tiles, splits - 1);
    const Arith *start = style == 2 ? outer : apply(fill, outer, '*', perhaps_off(fill, tile));
    const Arith *left = apply(fill, tile, 'm', apply(fill, extent, '-', start));
    const Arith *inner = add_loop(fill, nest, style == 1 ? left : tile);
    const Arith *index =
        apply(fill, start, '+', style == 2 ? apply(fill, inner, '*', tiles) : inner);
    if (style != 1)
        add_guard(fill, nest, apply(fill, index, '<', perhaps_off(fill, extent)));
    return index;
}

static void add_nest(Fill *fill, int first, const Arith *width) {
    FillNest *nest = &fill->nests[fill->count++];
    const Arith *height = fill->shape[ROWS];
    if (dice_chance(&fill->dice, 40)) {
        const Arith *fused = schedule(fill, nest, apply(fill, height, '*', width), 2);
        bool by_rows = dice_chance(&fill->dice, 70);
        nest->row = apply(fill, fused, by_rows ? '/' : '%', by_rows ? width : height);
        nest->column = apply(fill, fused, by_rows ? '%' : '/', by_rows ? width : height);
    } else {
        nest->row = schedule(fill, nest, height, 1);
        nest->column = schedule(fill, nest, width, 2);
    }
    nest->column = apply(fill, nest->column, '+', perhaps_off(fill, number(fill, first)));
    if (dice_chance(&fill->dice, 15)) {
        const Arith *thread = add_loop(fill, nest, number(fill, 3));
        add_guard(fill, nest,
                  apply(fill, thread, '=', number(fill, dice_between(&fill->dice, 0, 2))));
    }
}

static Fill generate(Arena *arena, unsigned seed) {
    Fill fill = {arena, {seed}};
    const Arith *sizes[2];
    for (int i = ROWS; i <= COLUMNS; i++) {
        bool symbolic = dice_chance(&fill.dice, 35);
        sizes[i] = arith(
            &fill, (Arith){symbolic ? 'v' : 'c', symbolic ? i : dice_between(&fill.dice, 1, 12)});
    }
    int head = dice_chance(&fill.dice, 30) ? dice_between(&fill.dice, 1, 3) : 0;
    fill.shape[ROWS] = sizes[ROWS];
    fill.shape[COLUMNS] =
        head ? apply(&fill, sizes[COLUMNS], '+', number(&fill, head)) : sizes[COLUMNS];
    fill.padding = dice_chance(&fill.dice, 20) ? dice_between(&fill.dice, 1, 2) : 0;
    if (head)
        add_nest(&fill, 0, number(&fill, head));
    add_nest(&fill, head, sizes[COLUMNS]);
    return fill;
}

// ---- As a script. `values` has the copy of each unrolled loop, and -1 for the other variables.

static const char *spell(Arena *arena, const Arith *node, const int *values) {
    if (node->op == 'c' || (node->op == 'v' && values[node->value] >= 0))
        return arena_format(arena, "%d", node->op == 'c' ? node->value : values[node->value]);
    if (node->op == 'v')
        return arena_format(arena, "v%d", node->value);
    const char *a = spell(arena, node->a, values), *b = spell(arena, node->b, values);
    switch (node->op) {
    case 'm': return arena_format(arena, "T.min(%s, %s)", a, b);
    case '/': return arena_format(arena, "(%s // %s)", a, b);
    case '&': return arena_format(arena, "(%s and %s)", a, b);
    case '=': return arena_format(arena, "(%s == %s)", a, b);
    default: return arena_format(arena, "(%s %c %s)", a, node->op, b);
    }
}

static void write_nest(Text *text, const FillNest *nest, int level, int indent, int *values) {
    Arena *arena = text->arena;
    if (level == nest->depth) {
        if (nest->guard)
            text_format(text, "%*sif %s:\n", indent++, "", spell(arena, nest->guard, values));
        text_format(text, "%*sB[%s, %s] = 0.0\n", indent, "", spell(arena, nest->row, values),
                    spell(arena, nest->column, values));
        return;
    }
    int *value = &values[FIRST_LOOP + level];
    for (*value = 0; nest->unrolled[level] && *value < nest->extents[level]->value; ++*value)
        write_nest(text, nest, level + 1, indent, values);
    *value = -1;
    if (nest->unrolled[level])
        return;
    text_format(text, "%*sfor v%d in range(%s):\n", indent, "", FIRST_LOOP + level,
                spell(arena, nest->extents[level], values));
    write_nest(text, nest, level + 1, indent + 1, values);
}

static const char *script_of(const Fill *fill) {
    Text text = {fill->arena};
    int values[FIRST_LOOP + MOST_LEVELS] = {-1, -1};
    const char *columns = spell(fill->arena, fill->shape[COLUMNS], values);
    text_format(&text,
                "from tvm.script import tirx as T\n@T.prim_func(s_tir=True)\n"
                "def main(v0: T.int32, v1: T.int32, A: T.Buffer((v0, v1), 'float32'),\n"
                "         B: T.Buffer((%s, %s), 'float32', strides=(%s + %d, 1))):\n",
                spell(fill->arena, fill->shape[ROWS], values), columns, columns, fill->padding);
    for (int i = 0; i < fill->count; i++)
        write_nest(&text, &fill->nests[i], 0, 1, values);
    return text_string(&text);
}

// ---- By brute force.

static int compute(const Arith *node, const int *values) {
    if (!node->a)
        return node->op == 'c' ? node->value : values[node->value];
    int a = compute(node->a, values), b = compute(node->b, values);
    switch (node->op) {
    case '+': return a + b;
    case '-': return a - b;
    case '*': return a * b;
    case '/': return b ? a / b - (a % b < 0) : 0;
    case '%': return b ? (a % b + b) % b : 0;
    case 'm': return a < b ? a : b;
    case '<': return a < b;
    case '=': return a == b;
    default: return a && b;
    }
}

typedef struct {
    int values[FIRST_LOOP + MOST_LEVELS];
    int stride, size;
    bool *written;
} FillRun;

static void run_nest(FillRun *run, const FillNest *nest, int level) {
    int *values = run->values;
    if (level < nest->depth) {
        int *value = &values[FIRST_LOOP + level], extent = compute(nest->extents[level], values);
        for (*value = 0; *value < extent; ++*value)
            run_nest(run, nest, level + 1);
    } else if (!nest->guard || compute(nest->guard, values)) {
        int address = compute(nest->row, values) * run->stride + compute(nest->column, values);
        if (address >= 0 && address < run->size)
            run->written[address] = true;
    }
}

// The first unwritten cell, or -1.
static int first_gap(const Fill *fill, int rows_size, int columns_size) {
    FillRun run = {{rows_size, columns_size}};
    int rows = compute(fill->shape[ROWS], run.values);
    int columns = compute(fill->shape[COLUMNS], run.values);
    run.stride = columns + fill->padding;
    run.size = rows * run.stride;
    run.written = ARENA_ARRAY(fill->arena, bool, (size_t)run.size);
    for (int i = 0; i < fill->count; i++)
        run_nest(&run, &fill->nests[i], 0);
    for (int cell = 0; cell < rows * columns; cell++) {
        if (!run.written[cell / columns * run.stride + cell % columns])
            return cell;
    }
    return -1;
}

static bool has_small_gap(const Fill *fill) {
    for (int i = 0; i < LARGEST * LARGEST; i++) {
        if (first_gap(fill, 1 + i / LARGEST, 1 + i % LARGEST) >= 0)
            return true;
    }
    return false;
}

// Its cell is the first gap at its sizes, and there is none if either is made smaller.
static bool is_least_gap(const Fill *fill, const Finding *finding) {
    int rows = (int)finding->witness.items[ROWS].value;
    int columns = (int)finding->witness.items[COLUMNS].value;
    if (rows > LARGEST_WITNESS || columns > LARGEST_WITNESS)
        return false;
    bool least = first_gap(fill, rows, columns) == finding->cell;
    for (int smaller = 1; smaller < rows; smaller++)
        least &= first_gap(fill, smaller, columns) < 0;
    for (int smaller = 1; smaller < columns; smaller++)
        least &= first_gap(fill, rows, smaller) < 0;
    return least;
}

// The other rules would spend most of the time, on the stores that leave the buffer.
static const Verdicts *judge_output(Arena *arena, const char *script) {
    static const CheckOptions options = {0};
    IrRef module = ir_prepare(arena, test_module(script));
    Facts *facts = function_open(arena, module, module->module.functions.items[0], &options);
    facts_gather(facts);
    function_apply_rule(facts, RULE_UNWRITTEN_OUTPUT);
    return facts_verdicts(facts, facts->entry);
}

Test(outputs, are_judged_as_brute_force_does) {
    Seeds seeds = dice_seeds(150);
    unsigned count = seeds.end - seeds.first, proved = 0, warned = 0, missed = 0;
    for (unsigned seed = seeds.first; seed < seeds.end; seed++) {
        Arena *arena = arena_new(NULL);
        Fill fill = generate(arena, seed);
        const char *script = script_of(&fill);
        const Verdicts *verdicts = judge_output(arena, script);
        bool is_proved = verdicts->counts[RULE_UNWRITTEN_OUTPUT][VERDICT_PROVED];
        bool has_gap = has_small_gap(&fill);
        cr_expect(!is_proved || !has_gap, "seed %u, false proof\n%s", seed, script);
        VEC_EACH (finding, verdicts->findings)
            cr_expect(is_least_gap(&fill, finding), "seed %u, %s\n%s", seed, finding->message,
                      script);
        proved += is_proved;
        warned += verdicts->findings.count > 0;
        missed += has_gap && !verdicts->findings.count;
        arena_free(arena);
    }
    cr_log_info("%u fills: %u proved, %u warned of, %u gaps missed", count, proved, warned, missed);
    cr_expect(proved * 3 >= count && warned * 5 >= count && missed * 30 <= count,
              "of %u fills, %u were proved and %u warned of, and %u gaps were missed", count,
              proved, warned, missed);
}
