#include "tests/analyzer/property/judge.h"

#include "ir/prepare.h"
#include "ir/read/read.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

enum { MOST_COMPLAINTS = 4 };

void complain(Judgement *judgement, const char *kind, const char *subject, const char *detail) {
    if (*judgement->complaint)
        return;
    snprintf(judgement->complaint, sizeof judgement->complaint, "%s: %s", kind, subject);
    snprintf(judgement->detail, sizeof judgement->detail, "%s", detail);
}

static Judgement judge_one(Judge judge, Kernel *kernel) {
    Judgement judgement = {0};
    Arena *arena = arena_new(NULL);
    const char *script = kernel_script(arena, kernel);
    IrRead read = ir_read_bytes(arena, "kernel.py", script, strlen(script), NULL);
    if (read.status == IR_READ_OK)
        judge(arena, kernel, ir_prepare(arena, read.module), &judgement);
    else
        complain(&judgement, "unreadable", "script", read.error);
    arena_free(arena);
    return judgement;
}

typedef struct {
    Judge judge;
    const char *complaint;
} Charge;

static bool charge_stands(Kernel *kernel, const void *context) {
    const Charge *charge = context;
    return strcmp(judge_one(charge->judge, kernel).complaint, charge->complaint) == 0;
}

static void report(Arena *arena, Kernel *kernel, unsigned seed, Charge charge) {
    kernel_shrink(kernel, charge_stands, &charge);
    cr_expect_fail("seed %u, %s (%s)\n%s", seed, charge.complaint,
                   judge_one(charge.judge, kernel).detail, kernel_script(arena, kernel));
}

void judge_many(Judge judge, unsigned features, unsigned usual, unsigned percent_decided) {
    Seeds seeds = dice_seeds(usual);
    unsigned count = 0, complaints = 0, proved = 0, caught = 0, decided = 0;
    for (unsigned seed = seeds.first; seed < seeds.end && complaints < MOST_COMPLAINTS; seed++) {
        Arena *arena = arena_new(NULL);
        Kernel *kernel = kernel_generate(arena, seed, features);
        Judgement judgement = judge_one(judge, kernel);
        if (*judgement.complaint) {
            report(arena, kernel, seed, (Charge){judge, judgement.complaint});
            complaints++;
        }
        count++;
        decided += !judgement.undecided;
        proved += !judgement.undecided && !judgement.reported;
        caught += judgement.faulty && judgement.reported;
        arena_free(arena);
    }
    cr_log_info("%u kernels: %u decided, %u proved, %u faulty and reported", count, decided, proved,
                caught);
    cr_expect(complaints || (decided * 100 >= count * percent_decided && proved * 8 >= count &&
                             caught * 8 >= count),
              "of %u kernels, %u were decided, %u proved, and %u faulty and reported", count,
              decided, proved, caught);
}
