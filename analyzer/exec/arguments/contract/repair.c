// Sweeps over a contract's cases and mends each false one, until a sweep finds none.
#include "analyzer/exec/arguments/contract/keeper.h"
#include "analyzer/exec/arguments/random.h"

#include <math.h>

enum {
    FEWEST_SWEEPS = 8,
    CASES_A_DRAW = 60000, // more sweeps are made until so many cases were visited
    DETOUR_ODDS = 8,      // against a move that is not the obvious one
};

typedef struct {
    Keeper *keeper;
    size_t mended;
} Sweep;

static bool takes_detour(Keeper *keeper) {
    return next_random(&keeper->random) % DETOUR_ODDS == 0;
}

// Spreading the distance evenly is what makes linear conditions converge. False if nothing moved.
static bool close_gap(Keeper *keeper, const Gap *gap) {
    double left = -gap->gap + gap->unit * ((gap->op == IR_OP_GT) - (gap->op == IR_OP_LT));
    size_t first = next_random(&keeper->random) % gap->count;
    bool moved = false;
    for (size_t turn = 0; turn < 2 * gap->count && left != 0; turn++) {
        size_t at = (first + turn) % gap->count,
               sharing = turn < gap->count ? gap->count - turn : 1;
        InputElement element = gap->slopes[at].element;
        double slope = gap->slopes[at].slope, step = left / slope / (double)sharing;
        if (!isfinite(step))
            continue;
        if (!ir_type_is_float(element.parameter->values.type))
            step = copysign(ceil(fabs(step)), step);
        const Leeway *leeway = leeway_of(keeper, element);
        double before = element_value(element);
        step = element_set(element, fmin(fmax(before + step, leeway->low), leeway->high)) - before;
        left = fabs(step * slope) < fabs(left) ? left - step * slope : 0;
        moved |= step != 0;
    }
    return moved;
}

// Moves a condition that is not `truth` towards it. False if it has no seeded element.
static bool mend(Keeper *keeper, IrRef condition, bool truth) {
    if (condition->kind == IR_NOT)
        return mend(keeper, condition->operand, !truth);
    IrOp op = condition->kind == IR_BINARY ? condition->binary.op : IR_OP_UNMODELLED;
    if (op == IR_OP_AND || op == IR_OP_OR) {
        IrRef sides[] = {condition->binary.a, condition->binary.b};
        if ((op == IR_OP_AND) == truth)
            return mend(keeper, sides[reading_is(&keeper->reading, sides[0], truth)], truth);
        size_t first = next_random(&keeper->random) % 2;
        return mend(keeper, sides[first], truth) || mend(keeper, sides[!first], truth);
    }
    Gap gap = gap_of(&keeper->reading, condition, truth);
    if (!gap.count)
        return false;
    if (gap.op == IR_OP_NE || (!gap.linear && takes_detour(keeper)) || !close_gap(keeper, &gap))
        draw_again(keeper, gap.slopes[next_random(&keeper->random) % gap.count].element);
    return true;
}

static bool mend_case(const IrClause *clause, void *context) {
    Sweep *sweep = context;
    Keeper *keeper = sweep->keeper;
    if (reading_case_holds(&keeper->reading, clause))
        return true;
    sweep->mended++;
    IrRef filter = clause->filter;
    bool evades = filter && (takes_detour(keeper) || !reading_is(&keeper->reading, filter, true));
    return (evades && mend(keeper, filter, false)) || mend(keeper, clause->condition, true) ||
           (filter && mend(keeper, filter, false));
}

static bool mend_all(Keeper *keeper) {
    uint64_t enough = keeper->reading.cases + CASES_A_DRAW;
    for (size_t sweeps = 0; sweeps < FEWEST_SWEEPS || keeper->reading.cases < enough; sweeps++) {
        Sweep sweep = {keeper};
        VEC_EACH (clause, keeper->contract) {
            if (!reading_each_case(&keeper->reading, clause, mend_case, &sweep))
                return false;
        }
        if (!sweep.mended)
            return true;
    }
    return false;
}

bool contract_keep(Arena *scratch, const Arguments *arguments, IrClauses contract, uint64_t seed,
                   uint64_t *effort) {
    static const double shares[] = {1, 1, 0.5, 0.125, 0};
    Keeper keeper = {reading_open(scratch, arguments), contract, .random = seed};
    bool has_room = leeways_find(&keeper), kept = false;
    for (size_t i = 0; has_room && !kept && i < COUNT_OF(shares); i++) {
        draw_all(&keeper, shares[i]);
        kept = mend_all(&keeper);
    }
    *effort += keeper.reading.cases;
    return kept;
}
