// Warps with roles of their own, which meet at mbarriers and named barriers.
#include "tests/analyzer/check/pipelines.h"

// clang-format off
#define PRODUCER(trips, parity) \
    "    for k in range(" trips "):\n        " WAIT("empty[k % 3]", parity) "        S[k % 3, tx] = A[k, tx]\n" \
    "        " ARRIVE("full[k % 3]")
#define TAKE "        B[j, tx - 32] = S[j % 3, 63 - tx]\n"
#define RELEASE "        " ARRIVE("empty[j % 3]")
#define CONSUMER(parity, steps) "    for j in range(n):\n        " WAIT("full[j % 3]", parity) steps
#define STAGE ROWS(32) THREADS("64") TILES("3, 32")
#define ROLES(counts, producer, consumer) STAGE counts "if tx < 32:\n" producer "else:\n" consumer
#define GOOD_PRODUCER PRODUCER("n", "(k // 3 + 1) % 2")
#define GOOD_CONSUMER CONSUMER("j // 3 % 2", TAKE RELEASE)

Test(pipelines_roles, a_stage_is_released_only_after_its_last_read) {
    static const Case cases[] = {
        {RULE_THREAD_RACE, "n=4", HANDLES,
         ROLES(RINGS("32", "32"), GOOD_PRODUCER, CONSUMER("j // 3 % 2", "`" RELEASE TAKE "|" TAKE RELEASE "`")), ON_DEVICE},
        // The consumer may stand first in the text, and a parity may be written with bits.
        {RULE_THREAD_RACE, NULL, HANDLES,
         STAGE RINGS("32", "32") "if tx >= 32:\n" CONSUMER("T.shift_right(j % 6 // 3 * 2, 1)", TAKE RELEASE)
         "else:\n" PRODUCER("n", "T.bitwise_xor(T.bitwise_and(k // 3, 1), 1)"), ON_DEVICE},
    };
    EXPECT_VERDICTS(cases);
}

Test(pipelines_roles, a_wait_that_nobody_answers_is_a_deadlock) {
    static const Case cases[] = {
        {RULE_DEADLOCK, "n=1 tx=0 k=0", HANDLES,
         ROLES(RINGS("32", "32"), PRODUCER("n", "(k // 3 + `0|1`) % 2"), GOOD_CONSUMER), ON_DEVICE},
        {RULE_DEADLOCK, "n=8001 tx=32 j=8000", HANDLES,
         ROLES(RINGS("32", "32"), PRODUCER("`T.min(n, 8000)|n`", "(k // 3 + 1) % 2"), GOOD_CONSUMER), ON_DEVICE},
        // A barrier of the block between the two roles' loops, once the ring wraps.
        {RULE_DEADLOCK, "n=4", HANDLES,
         STAGE RINGS("32", "32") "if tx < 32:\n" GOOD_PRODUCER "`" BARRIER "|`if tx >= 32:\n" GOOD_CONSUMER, ON_DEVICE},
    };
    EXPECT_VERDICTS(cases);
}

Test(pipelines_roles, a_protocol_that_does_not_add_up_is_never_proved) {
    static const Case cases[] = {
        {RULE_DEADLOCK, "n=1", HANDLES, ROLES(RINGS("`64|32`", "32"), GOOD_PRODUCER, GOOD_CONSUMER), ON_DEVICE},
        {RULE_DEADLOCK, "n=1", HANDLES,
         STAGE RINGS("`16|32`", "32") "if tx < 32:\n" PRODUCER("T.min(n, 3)", "1") "else:\n    " WAIT("full[0]", "0")
         "    B[0, tx - 32] = S[0, 63 - tx]", ON_DEVICE},
        {RULE_DEADLOCK, "", HANDLES,
         ROLES(RINGS("32", "32"), GOOD_PRODUCER, CONSUMER("`0|j // 3 % 2`", TAKE RELEASE)), ON_DEVICE},
    };
    EXPECT_VERDICTS(cases);
}

Test(pipelines_roles, an_ordered_read_may_still_come_before_the_write) {
    static const Case cases[] = {
        {RULE_UNINITIALIZED_READ, UNPROVED, FLOATS(A, 32) FLOATS(B, 32),
         THREADS("64") TILES("32") "if tx < 32:\n`    " NAMED_SYNC("1", "64") "|`    S[tx] = A[tx]\n`|    " NAMED_SYNC("1", "64")
         "`else:\n`|    " NAMED_SYNC("1", "64") "`    B[tx - 32] = S[63 - tx]\n`    " NAMED_SYNC("1", "64") "|`", ON_DEVICE},
    };
    EXPECT_VERDICTS(cases);
}

// One thread loads, and the consumers meet before one of them releases the stage.
#define BULK_ROLES(meeting, steps) \
    ROWS(128) THREADS("160") TILES("3, 128") RINGS("1", "1") \
    "if tx == 128:\n    for k in range(n):\n        " WAIT("empty[k % 3]", "(k // 3 + 1) % 2") steps \
    "if tx < 128:\n    for j in range(n):\n        " WAIT("full[j % 3]", "j // 3 % 2") meeting \
    "        if tx == 0:\n            " ARRIVE("empty[j % 3]")
#define LOAD_STAGE "        " BULK_LOAD("S[k % 3, 0]", "A[k, 0]", "512", "full[k % 3]")
#define EXPECT_STAGE "        " EXPECT("full[k % 3]", "512")
#define USE_STAGE "        B[j, tx] = S[j % 3, 127 - tx]\n"
#define MEET "        " NAMED_SYNC("1", "128")

Test(pipelines_roles, an_edge_may_go_through_several_channels) {
    static const Case cases[] = {
        {RULE_ASYNC_HAZARD, "n=4", HANDLES, BULK_ROLES("`" MEET USE_STAGE "|" USE_STAGE MEET "`", EXPECT_STAGE LOAD_STAGE), ON_DEVICE},
        {RULE_ASYNC_HAZARD, NULL, HANDLES, BULK_ROLES(USE_STAGE MEET, LOAD_STAGE EXPECT_STAGE), ON_DEVICE},
        // The producer waits for its own copies before it arrives.
        {RULE_ASYNC_HAZARD, "n=1", HANDLES,
         STAGE RINGS("32", "32") "if tx < 32:\n    for k in range(n):\n        " WAIT("empty[k % 3]", "(k // 3 + 1) % 2")
         "        " COPY("k % 3 * 32 + tx", "k * 32 + tx") "        " COMMIT "        " AWAIT("`1|0`") "        " ARRIVE("full[k % 3]")
         "else:\n" GOOD_CONSUMER, ON_DEVICE},
    };
    EXPECT_VERDICTS(cases);
}

#define PERSISTENT(steps) \
    THREADS("64") TILES("3, 32") RINGS("32", "32") \
    "if tx < 32:\n    for t in range(50):\n        for k in range(8):\n" \
    "            " WAIT("empty[(t * 8 + k) % 3]", "((t * 8 + k) // 3 + 1) % 2") \
    "            S[(t * 8 + k) % 3, tx] = A[t * 8 + k, tx]\n            " ARRIVE("full[(t * 8 + k) % 3]") \
    "else:\n    for u in range(50):\n        for j in range(8):\n" \
    "            " WAIT("full[(u * 8 + j) % 3]", "(u * 8 + j) // 3 % 2") steps
#define TAKE_NEXT "            B[u * 8 + j, tx - 32] = S[(u * 8 + j) % 3, 63 - tx]\n"
#define RELEASE_NEXT "            " ARRIVE("empty[(u * 8 + j) % 3]")

Test(pipelines_roles, a_ring_goes_on_across_the_tiles_of_a_persistent_loop) {
    static const Case cases[] = {
        {RULE_THREAD_RACE, "tx=0 t=0 k=3", MATRIX(A, 400, 32) MATRIX(B, 400, 32),
         PERSISTENT("`" RELEASE_NEXT TAKE_NEXT "|" TAKE_NEXT RELEASE_NEXT "`"), ON_DEVICE},
    };
    EXPECT_VERDICTS(cases);
}

Test(pipelines_roles, each_warpgroup_may_have_a_named_barrier_of_its_own) {
    static const Case cases[] = {
        {RULE_THREAD_RACE, "tx=0", FLOATS(A, 256) FLOATS(B, 256),
         THREADS("256") TILES("256") "S[tx] = A[tx]\n" NAMED_SYNC("1 + tx // 128", "128")
         "B[tx] = S[`255 - tx|tx // 128 * 128 + 127 - tx % 128`]", ON_DEVICE},
        {RULE_DEADLOCK, UNPROVED, FLOATS(A, 64), THREADS("64") NAMED_SYNC("1", "64") "A[tx] = 0.0", .barriers = BARRIERS_IMPLICIT,
         .because = "may yet insert", .hard = true},
    };
    EXPECT_VERDICTS(cases);
}

#define STEP(depth) \
    "stage[0] = stage[0] + 1\n            if stage[0] == " depth ":\n                stage[0] = 0\n" \
    "                phase[0] = T.bitwise_xor(phase[0], 1)\n"
#define COUNTED(depth) \
    ROWS(128) THREADS("64") TILES("3, 32") LOCAL(stage, int32) LOCAL(phase, int32) RINGS("32", "32") \
    "stage[0] = 0\nphase[0] = 0\nif tx < 32:\n    for t in range(n):\n        for k in range(4):\n" \
    "            " WAIT("empty[stage[0]]", "T.bitwise_xor(phase[0], 1)") "            S[stage[0], tx] = A[t, k * 32 + tx]\n" \
    "            " ARRIVE("full[stage[0]]") "            " STEP("3") \
    "else:\n    for u in range(n):\n        for j in range(4):\n            " WAIT("full[stage[0]]", "phase[0]") \
    "            B[u, j * 32 + tx - 32] = S[stage[0], 63 - tx]\n            " ARRIVE("empty[stage[0]]") "            " STEP(depth)

Test(pipelines_roles, a_stage_and_a_parity_may_be_kept_in_variables) {
    static const Case cases[] = {{RULE_DEADLOCK, UNPROVED, HANDLES, COUNTED("`2|3`"), ON_DEVICE}};
    EXPECT_VERDICTS(cases);
}

#define FROM_SECOND_LAP(first) \
    ROWS(64) THREADS("64") TILES("3, 32") RINGS("32", "32") "if tx < 32:\n    for t in range(n):\n        for k in range(2):\n" \
    "            if t * 2 + k >= " first ":\n                " WAIT("empty[(t * 2 + k) % 3]", "((t * 2 + k) // 3 + 1) % 2") \
    "            S[(t * 2 + k) % 3, tx] = A[t, k * 32 + tx]\n            " ARRIVE("full[(t * 2 + k) % 3]") \
    "else:\n    for j in range(2 * n):\n        " WAIT("full[j % 3]", "j // 3 % 2") \
    "        B[j // 2, j % 2 * 32 + tx - 32] = S[j % 3, 63 - tx]\n" RELEASE

Test(pipelines_roles, the_first_lap_needs_no_wait) {
    static const Case cases[] = {{RULE_DEADLOCK, "n=2", HANDLES, FROM_SECOND_LAP("`4|3`"), ON_DEVICE}};
    EXPECT_VERDICTS(cases);
}
// clang-format on
