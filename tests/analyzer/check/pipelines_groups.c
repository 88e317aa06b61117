// Copies that complete in groups: cp.async, TVM's queues and bulk stores.
#include "tests/analyzer/check/pipelines.h"

#include <string.h>

// clang-format off
#define ARRAYS FLOATS(A, 64) FLOATS(B, 64)
#define BLOCK THREADS("64") TILES("64")
#define REVERSED "B[tx] = S[63 - tx]"

Test(pipelines_groups, a_copy_needs_its_commit_its_wait_and_then_a_barrier) {
    static const Case cases[] = {
        {RULE_ASYNC_HAZARD, "tx=0", ARRAYS, BLOCK COPY("tx", "tx") "`|" COMMIT "`" AWAIT("0") BARRIER REVERSED, ON_DEVICE},
        {RULE_ASYNC_HAZARD, "tx=0", ARRAYS, BLOCK COPY("tx", "tx") COMMIT AWAIT("`1|0`") BARRIER REVERSED, ON_DEVICE},
        {RULE_ASYNC_HAZARD, "tx=0", ARRAYS,
         BLOCK COPY("tx", "tx") COMMIT "`" BARRIER AWAIT("0") "|" AWAIT("0") BARRIER "`" REVERSED, ON_DEVICE},
        {RULE_ASYNC_HAZARD, "tx=0", ARRAYS, BLOCK COPY("tx", "tx") COMMIT AWAIT("0") "B[tx] = S[`63 - tx|tx`]", ON_DEVICE},
        // An empty group counts, and a wait that only some threads make speaks for those.
        {RULE_ASYNC_HAZARD, "tx=0", ARRAYS, BLOCK COPY("tx", "tx") COMMIT "`|" COMMIT "`" AWAIT("1") "B[tx] = S[tx]", ON_DEVICE},
        {RULE_ASYNC_HAZARD, "tx=40", ARRAYS,
         BLOCK COPY("tx", "tx") COMMIT "if tx < `40|64`:\n    " AWAIT("0") BARRIER REVERSED, ON_DEVICE},
    };
    EXPECT_VERDICTS(cases);
}

Test(pipelines_groups, a_copy_must_not_overtake_other_uses_of_its_cells) {
    static const Case cases[] = {
        {RULE_ASYNC_HAZARD, "tx=0", ARRAYS,
         BLOCK COPY("tx", "tx") COMMIT "`|" AWAIT("0") "`A[tx] = 0.0\n" AWAIT("0") "B[tx] = S[tx]", ON_DEVICE},
        {RULE_ASYNC_HAZARD, "tx=0", ARRAYS,
         BLOCK COPY("tx", "tx") COMMIT "`|" AWAIT("0") "`" COPY("tx", "63 - tx") COMMIT AWAIT("0") "B[tx] = S[tx]", ON_DEVICE},
        {RULE_ASYNC_HAZARD, "n=2", HANDLES,
         ROWS(64) BLOCK "for k in range(n):\n    " COPY("tx", "k * 64 + tx") "    " COMMIT "    " AWAIT("0")
         "    " BARRIER "    B[k, tx] = S[63 - tx]\n`|    " BARRIER "`", ON_DEVICE},
    };
    EXPECT_VERDICTS(cases);
}

#define RING(pending, slot, tail) \
    ROWS(64) THREADS("64") TILES("4 * 64") \
    "for p in range(3):\n    if p < n:\n        " COPY("p * 64 + tx", "p * 64 + tx") "    " COMMIT \
    "for k in range(n):\n    " AWAIT(pending) "    " BARRIER \
    "    if k + 3 < n:\n        " COPY(slot " % 4 * 64 + tx", "(k + 3) * 64 + tx") tail COMMIT \
    "    B[k, tx] = S[k % 4 * 64 + 63 - tx]"

Test(pipelines_groups, a_ring_is_proved_for_every_trip_count) {
    static const Case cases[] = {
        {RULE_ASYNC_HAZARD, "", HANDLES, RING("`3|2`", "(k + 3)", "    "), ON_DEVICE},
        {RULE_ASYNC_HAZARD, "", HANDLES, RING("2", "(k + `4|3`)", "    "), ON_DEVICE},
        {RULE_ASYNC_HAZARD, "", HANDLES, RING("2", "(k + 3)", "    `    |`"), ON_DEVICE},
    };
    EXPECT_VERDICTS(cases);
}

Test(pipelines_groups, a_wait_in_the_copys_own_round_serves_in_any_loop) {
    static const Case cases[] = {
        {RULE_ASYNC_HAZARD, UNPROVED, ARRAYS MATRIX(C, 8, 64),
         BLOCK "for i in range(8):\n    for k in range(i * i):\n        " COPY("tx", "tx") "        " COMMIT
         "        " AWAIT("`1|0`") "        C[i, tx] = S[tx]", ON_DEVICE},
    };
    EXPECT_VERDICTS(cases);
}

#define QUEUED(store) "with T.attr(0, 'async_commit_queue_scope', 0):\n    T.attr(0, 'async_scope', 1)\n    " store "\n"
#define AFTER(pending) \
    "with T.attr(0, 'async_wait_queue_scope', 0):\n    T.attr(0, 'async_wait_inflight_count', " pending ")\n    "

Test(pipelines_groups, tvm_puts_a_barrier_after_the_wait_of_a_queue) {
    static const Case cases[] = {
        {RULE_ASYNC_HAZARD, "tx=0", ARRAYS, BLOCK QUEUED("S[tx] = A[tx]") AFTER("`1|0`") REVERSED},
        {RULE_ASYNC_HAZARD, "tx=0", ARRAYS, BLOCK QUEUED("S[tx] = A[tx]") AFTER("0") "`|" BARRIER "    `" REVERSED, ON_DEVICE},
        // Only a plain copy becomes cp.async.
        {RULE_ASYNC_HAZARD, "tx=0", ARRAYS, BLOCK QUEUED("S[tx] = A[tx]`| * 2.0`") REVERSED},
        {RULE_ASYNC_HAZARD, UNPROVED, ARRAYS, BLOCK COPY("tx", "tx") COMMIT AWAIT("0") "`|" BARRIER "`" REVERSED,
         .because = "no chain"},
    };
    EXPECT_VERDICTS(cases);
}

#define STORED(before, after, pending) \
    ROWS(64) THREADS("64") TILES("2, 64") "for k in range(n):\n    S[k % 2, tx] = A[k, tx]\n" before "    " BARRIER \
    "    if tx == 0:\n" after "        " BULK_STORE("B[k, 0]", "S[k % 2, 0]", "256") "        " BULK_COMMIT \
    "        " BULK_AWAIT(pending) "    " BARRIER

Test(pipelines_groups, a_bulk_store_needs_a_proxy_fence_on_either_side_of_the_barrier) {
    static const Case cases[] = {
        {RULE_ASYNC_HAZARD, "n=1", HANDLES, STORED("`|    " PROXY_FENCE "`", "", "1"), ON_DEVICE},
        {RULE_ASYNC_HAZARD, "n=1", HANDLES, STORED("", "`|        " PROXY_FENCE "`", "1"), ON_DEVICE},
        {RULE_ASYNC_HAZARD, "n=1", HANDLES, STORED("    if tx < `32|64`:\n        " PROXY_FENCE, "", "1"), ON_DEVICE},
        {RULE_ASYNC_HAZARD, "n=3", HANDLES, STORED("    " PROXY_FENCE, "", "`2|1`"), ON_DEVICE},
        {RULE_ASYNC_HAZARD, "tx=0", ARRAYS FLOATS(C, 64),
         BLOCK "S[tx] = A[tx]\n" PROXY_FENCE BARRIER "if tx == 0:\n    " BULK_STORE("B[0]", "S[0]", "256")
         "    " BULK_COMMIT "    " BULK_AWAIT("0, `True|False`") BARRIER "C[tx] = B[tx]", ON_DEVICE},
    };
    EXPECT_VERDICTS(cases);
}

Test(pipelines_groups, an_instruction_needs_its_alignment) {
    static const Case cases[] = {
        {RULE_MISALIGNED_ACCESS, "tx=1", FLOATS(A, 128),
         THREADS("16") TILES("128") "T.ptx.cp_async('float32', S.data, tx * `6|8`, A.data, tx * 4, 16)", ON_DEVICE},
        {RULE_MISALIGNED_ACCESS, "tx=0", FLOATS(A, 128),
         THREADS("16") TILES("128") "T.ptx.cp_async('float32', S.data, tx * 2, A.data, tx * 2 + `1|2`, 8)", ON_DEVICE},
    };
    EXPECT_VERDICTS(cases);
}

Test(pipelines_groups, a_bulk_clear_is_its_threads_own_store) {
    static const Case cases[] = {
        {RULE_THREAD_RACE, "tx=1", ARRAYS,
         BLOCK "if tx == 0:\n    T.ptx.st_bulk(T.address_of(S[0]), 256)\n`|" BARRIER "`if tx < 40:\n    S[tx] = A[tx]\n"
         BARRIER REVERSED, ON_DEVICE},
    };
    EXPECT_VERDICTS(cases);
}

Test(pipelines_groups, a_list_overflows_when_every_element_passes_its_test) {
    static const Case cases[] = {
        {RULE_UNCHECKED_INPUT, "", INTS(X, 64) INTS(kept, 16) INTS(count, 1),
         THREADS("64") "N = T.alloc_buffer((1,), 'int32', scope='shared')\nif tx == 0:\n    N[0] = 0\n" BARRIER
         "if X[tx] == 12345:\n    slot = T.bind(T.call_extern('int32', 'atomicAdd', T.address_of(N[0]), 1))\n"
         "    if slot < `64|16`:\n        kept[slot] = tx", ON_DEVICE, .hard = true},
    };
    EXPECT_VERDICTS(cases);
}
// clang-format on

Test(pipelines_groups, a_finding_names_the_wait_to_change) {
    static const struct {
        const char *steps, *remedy;
    } cases[] = {
        {COMMIT BARRIER, "no cp.async.wait_group comes before"},
        {AWAIT("0") BARRIER, "comes before the asynchronous copy is committed"},
        {COMMIT COMMIT AWAIT("2") BARRIER,
         "leaves 2 groups in flight, this one among them: it may leave 1"},
        {COMMIT BARRIER AWAIT("0"), "speaks for its own thread alone"},
        {COMMIT "if tx < 32:\n    " NAMED_ARRIVE("1", "64") "    " AWAIT("0") "else:\n    " AWAIT(
             "0") "    " NAMED_SYNC("1", "64") "if tx >= 32:\n    ",
         "before its thread arrives"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *body =
            arena_format(test_arena(), BLOCK COPY("tx", "tx") "%s" REVERSED, cases[i].steps);
        Verdicts verdicts = case_verdicts(&(Case){.params = ARRAYS, .body = body, ON_DEVICE}, true);
        cr_assert_eq(verdicts.findings.count, 1, "%s", body);
        const char *remedy = verdicts.findings.items[0].notes.items[0];
        cr_expect(strstr(remedy, cases[i].remedy), "%s\n%s", body, remedy);
    }
}
