// A matmul that TVM tensorised for wmma, at three stages, and its faulty twins.
#include "tests/support/support.h"

static const char *const correct[] = {"blocks.ok", "lowered.ok", "async.ok"};

static const struct {
    const char *name, *error;
} faulty[] = {
    {"blocks.store_overruns", "error[out-of-bounds]"},
    {"lowered.store_overruns", "error[out-of-bounds]"},
    {"async.copy_overruns", "error[out-of-bounds]"},
    {"lowered.no_barrier_before_copy", "error[thread-race]"},
    {"lowered.no_barrier_before_load", "error[thread-race]"},
    {"async.no_barrier_before_copy", "error[async-hazard]"},
};

static const char *fixture(const char *name) {
    return arena_format(test_arena(), SOURCE_DIR "/fixtures/tensor_cores/%s.json", name);
}

Test(tensor_cores, each_stage_is_proved) {
    for (size_t i = 0; i < COUNT_OF(correct); i++)
        assert_status(TIRLINT("--no-db", "--strict", fixture(correct[i])), 0);
}

Test(tensor_cores, each_stage_computes_the_plain_matmul) {
    for (size_t i = 0; i < COUNT_OF(correct); i++) {
        Outcome run = TIRLINT("run", "--no-db", fixture(correct[i]), "--against", fixture("plain"));
        assert_status(run, 0);
        assert_contains(run.out, "in 2048 elements");
    }
}

static void expect_each_fault(const char *command) {
    for (size_t i = 0; i < COUNT_OF(faulty); i++) {
        Outcome outcome = TIRLINT(command, "--no-db", fixture(faulty[i].name));
        assert_contains(outcome.out, faulty[i].error);
        assert_status(outcome, 1);
    }
}

Test(tensor_cores, checking_finds_the_fault_of_each_twin) {
    expect_each_fault("check");
}

Test(tensor_cores, running_finds_the_fault_of_each_twin) {
    expect_each_fault("run");
}
