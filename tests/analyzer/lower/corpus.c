// Every stage of each operator in the labelled corpus computes what the operator does.
#include "ir/read/read.h"
#include "tests/analyzer/lower/stages.h"

#include <glob.h>

static void lower_all(const char *pattern) {
    glob_t found;
    cr_assert_eq(
        glob(arena_format(test_arena(), "%s/%s", corpus_path("v0.26"), pattern), 0, NULL, &found),
        0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        IrRead read = ir_read_file(test_arena(), found.gl_pathv[i], NULL);
        cr_assert_eq(read.status, IR_READ_OK, "%s", found.gl_pathv[i]);
        checked_stage(read.module, NULL);
    }
    globfree(&found);
}

Test(corpus, cpu_schedules) {
    lower_all("operators/*.cpu.json");
}

Test(corpus, gpu_schedules) {
    lower_all("operators/*.gpu.json");
}

Test(corpus, lowered_already) {
    lower_all("operators/s*-lowered.json");
}
