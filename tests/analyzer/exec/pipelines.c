// Engines, barriers and clusters. The scripts name the primitives of ir/sync.h directly, so that
// these tests hold whatever the rows make of a vendor's spelling.
#include "ir/make.h"
#include "ir/walk.h"
#include "tests/analyzer/exec/harness.h"

#include <string.h>

#define CALL(name, args) "T.call_extern('int32', '" name "', " args ")\n"
#define COPY "1"
#define BULK "2"
#define WGMMA "3"
#define TCGEN "4"
_Static_assert(IR_ENGINE_COPY == 1 && IR_ENGINE_BULK == 2 && IR_ENGINE_WGMMA == 3 &&
                   IR_ENGINE_TCGEN == 4 && IR_FENCE_PROXY == 1 && IR_FENCE_REGISTERS == 2 &&
                   IR_MEETING_WARP == 1 && IR_MEETING_CLUSTER == 2 && IR_AWAIT_READS == 1,
               "the scripts spell them");
#define ON(engine) "with T.attr(0, 'operation', " engine "):\n"
#define COMMIT(engine) CALL("commit", engine)
#define AWAIT(engine, groups) CALL("await", engine ", " groups ", 0")
#define PROXY_FENCE CALL("fence", "1")
#define NAMED(number, count) CALL("meet", "0, " number ", " count ", 3")
#define SIGNAL(number, count) CALL("meet", "0, " number ", " count ", 1")
#define CLUSTER(part) CALL("meet", "2, 0, 0, " part)
#define INIT(bar, count) CALL("mbarrier_init", bar ", " count)
#define ARRIVE(bar) CALL("mbarrier_arrive", bar ", 1, 0, 0")
#define EXPECT(bar, bytes) CALL("mbarrier_arrive", bar ", 1, " bytes ", 0")
#define PAY(bar, bytes) CALL("mbarrier_pay", bar ", " bytes)
#define WAIT(bar, parity) CALL("mbarrier_wait", bar ", " parity)
#define SYNC "T.tvm_storage_sync('shared')\n"

#define PAIR F32("A", "1024") "," F32("B", "1024")
#define MEMORY                                                                                     \
    " S = T.alloc_buffer((256,), 'float32', scope='shared')\n"                                     \
    " M = T.alloc_buffer((4,), 'uint64', scope='shared')\n"
#define BLOCK(threads, body) DEVICE(PAIR, "1", threads, MEMORY body)
#define READY(first, second)                                                                       \
    " if tx == 0:\n  " INIT("M[0]", first) "  " INIT("M[1]", second) " " SYNC

static IrRef to_primitive(IrRef node, void *context) {
    (void)context;
    if (node->kind == IR_ATTR && strcmp(node->attr.key, "operation") == 0)
        return ir_operation(test_arena(), (IrEngine)node->attr.value->int_value, node->attr.body);
    IrList args = ir_is_call(node, IR_OP_CALL_EXTERN) ? node->call.args : (IrList){0};
    for (IrOp op = IR_OP_THREAD_RANK; args.count && op <= IR_OP_ALIGNED; op++) {
        if (strcmp(ir_op_info(op)->name, args.items[0]->string) == 0)
            return ir_call(test_arena(), op, node->type, (IrList){args.items + 1, args.count - 1});
    }
    return node;
}

static Run run_primitives(const char *script) {
    IrRef module = ir_rewrite(test_arena(), test_module(script), &(Map){0}, to_primitive, NULL);
    return run_module(module, (ExecRequest){.track_inputs = true});
}

static const char *outcome(const Run *run) {
    const ExecResult *result = &run->result;
    if (result->findings.count)
        return rule_name(result->findings.items[0].finding.rule);
    return result->reason                                  ? result->reason
           : result->steered || result->races_inconclusive ? "open"
                                                           : "proved";
}

// `expected` is a rule, "proved", "open" or why the run was refused.
static Run ends(const char *expected, const char *script) {
    Run run = run_primitives(script);
    cr_assert_str_eq(outcome(&run), expected, "%s\n%s: %s", script, outcome(&run),
                     run.result.findings.count ? run.result.findings.items[0].finding.message : "");
    return run;
}

// The same, and the finding's message or one of its notes has these words.
static const Finding *tells(const char *rule, const char *words, const char *script) {
    const Finding *finding = &ends(rule, script).result.findings.items[0].finding;
    const char *story = finding->message;
    VEC_EACH (note, finding->notes)
        story = arena_format(test_arena(), "%s\n%s", story, *note);
    assert_contains(story, words);
    return finding;
}

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are pieces of a string.
#define LOAD " " ON(COPY) "  S[tx] = A[tx]\n"
#define REVERSE " B[tx] = S[63 - tx]\n"

Test(pipelines, a_copy_needs_its_commit_its_wait_and_then_a_barrier) {
    Run run = ends("proved",
         BLOCK("64", LOAD " " COMMIT(COPY) " " AWAIT(COPY, "0") " " SYNC REVERSE));
    cr_expect_eq(element(&run, 1, 1), 63);
    tells("async-hazard", "has not committed it",
         BLOCK("64", LOAD " " AWAIT(COPY, "0") " " SYNC REVERSE));
    tells("async-hazard", "has not waited since",
         BLOCK("64", LOAD " " COMMIT(COPY) " " SYNC REVERSE));
    const Finding *finding = tells("async-hazard", "thread 63 has waited for it",
        BLOCK("64", LOAD " " COMMIT(COPY) " " SYNC " " AWAIT(COPY, "0") REVERSE));
    cr_expect_str_eq(values_text(finding->witness), "bx=0 tx=0");
    cr_expect_str_eq(values_text(finding->other_witness), "bx=0 tx=63");
}

Test(pipelines, a_wait_leaves_the_newest_groups_in_flight) {
#define TWO_GROUPS(allowed, cell)                                                                  \
    BLOCK("64", " for k in range(2):\n  " ON(COPY) "   S[k * 64 + tx] = A[tx]\n  " COMMIT(COPY)    \
                " " AWAIT(COPY, allowed) " B[tx] = S[" cell "]\n")
    ends("proved", TWO_GROUPS("1", "tx"));
    tells("async-hazard", "at most 0", TWO_GROUPS("1", "64 + tx"));
    tells("async-hazard", "at most 1", TWO_GROUPS("2", "tx"));
}

Test(pipelines, operations_of_one_thread_conflict_unless_the_engine_is_in_order) {
#define TWICE(engine, second)                                                                      \
    BLOCK("1", " " ON(engine) "  S[0] = A[0]\n " ON(engine) "  S[0] = A[" second "]\n")
    ends("async-hazard", TWICE(COPY, "1"));
    ends("open", TWICE(COPY, "0"));
    ends("proved", TWICE(TCGEN, "1"));
    ends("proved", BLOCK("1", " " ON(BULK) "  S[0] = A[0]\n  S[0] = A[1]\n"));
}

Test(pipelines, a_wait_for_reads_frees_only_the_source) {
#define STORED(then)                                                                               \
    BLOCK("1", " S[0] = A[0]\n " PROXY_FENCE " " ON(BULK) "  B[0] = S[0]\n " COMMIT(BULK)          \
               " " CALL("await", BULK ", 0, 1") then)
    ends("proved", STORED(" S[0] = A[1]\n"));
    tells("async-hazard", "until the source has been read", STORED(" A[0] = B[0]\n"));
}

Test(pipelines, a_proxy_fence_may_lie_anywhere_on_the_path) {
#define FENCED(before, after)                                                                      \
    BLOCK("64", " S[tx] = A[tx]\n" before " " SYNC " if tx == 0:\n" after "  " ON(BULK)            \
          "   B[0] = S[9]\n")
    ends("proved", FENCED(" " PROXY_FENCE, ""));
    ends("proved", FENCED("", "  " PROXY_FENCE));
    tells("async-hazard", "no fence.proxy.async", FENCED("", ""));
    ends("async-hazard", FENCED(" if tx == 0:\n  " PROXY_FENCE, ""));
    ends("open", BLOCK("1", " S[0] = A[0]\n " ON(BULK) "  S[0] = A[1]\n"));
    ends("proved", BLOCK("1", " S[0] = A[0]\n " PROXY_FENCE " B[0] = S[0]\n " ON(BULK)
         "  S[0] = A[1]\n"));
}

Test(pipelines, one_thread_waits_for_its_warpgroup) {
#define MULTIPLY(fence, wait, then)                                                                \
    BLOCK("128", " C = T.alloc_buffer((1,), 'float32', scope='local')\n C[0] = 0.0\n"              \
                 " S[tx] = A[tx]\n " PROXY_FENCE " " SYNC fence " " ON(WGMMA)                      \
                 "  C[0] = C[0] + S[127 - tx]\n " COMMIT(WGMMA) wait then)
#define REGISTERS " " CALL("fence", "2")
#define USES " B[tx] = C[0]\n S[tx] = 0.0\n"
    Run run = ends("proved", MULTIPLY(REGISTERS, " " AWAIT(WGMMA, "0"), USES));
    cr_expect_eq(element(&run, 1, 0), 128);
    tells("async-hazard", "no wgmma.fence", MULTIPLY("", " " AWAIT(WGMMA, "0"), USES));
    tells("async-hazard", "element 0 of C", MULTIPLY(REGISTERS, " " AWAIT(WGMMA, "1"), USES));
    tells("async-hazard", "of S", MULTIPLY(REGISTERS, "", " S[tx] = 0.0\n"));
}

#define RING(full, empty, rounds, parity, consumer)                                                \
    BLOCK("64", READY(full, empty) " if tx < 32:\n  for k in range(" rounds "):\n"                 \
                "   " WAIT("M[1]", "(k + 1) % 2") "   S[tx] = A[k * 32 + tx]\n   " ARRIVE("M[0]")  \
                " else:\n  for j in range(8):\n   " WAIT("M[0]", parity) consumer)
#define CONSUME "   B[j * 32 + tx - 32] = S[63 - tx]\n"
#define RELEASE "   " ARRIVE("M[1]")

Test(pipelines, roles_hand_a_tile_back_and_forth) {
    Run run = ends("proved", RING("32", "32", "8", "j % 2", CONSUME RELEASE));
    cr_expect_eq(element(&run, 1, 224), 256);
    const Finding *finding = tells("thread-race", "where thread 63 arrives after",
                                   RING("32", "32", "8", "j % 2", RELEASE CONSUME));
    cr_expect_str_eq(values_text(finding->witness), "bx=0 tx=0 k=1");
    cr_expect_str_eq(values_text(finding->other_witness), "bx=0 tx=63 j=0");
}

Test(pipelines, a_deadlock_names_who_waits_for_what) {
    const Finding *finding =
        tells("deadlock", "threads 32 to 63 wait for phase 0 of M[0], which lacks 1 of its 33",
              RING("33", "32", "8", "j % 2", CONSUME RELEASE));
    cr_expect_str_eq(values_text(finding->other_witness), "bx=0 tx=0 k=1");
    tells("deadlock", "threads 0 to 31 have finished",
         RING("32", "32", "7", "j % 2", CONSUME RELEASE));
}

Test(pipelines, an_init_must_be_published) {
    ends("thread-race", BLOCK("64", " if tx == 0:\n  " INIT("M[0]", "64") " " ARRIVE("M[0]")));
    ends("thread-race", BLOCK("64", " if tx == 63:\n  " INIT("M[0]", "64") " " ARRIVE("M[0]")));
    ends("uninitialized-read", BLOCK("64", " " WAIT("M[0]", "0")));
    ends("an mbarrier's cell holds something else",
         BLOCK("1", " " INIT("M[0]", "1") " M[0] = T.uint64(1)\n " ARRIVE("M[0]")));
}

Test(pipelines, a_phase_ends_when_its_bytes_have_come) {
#define TWO_HALVES(bytes)                                                                          \
    BLOCK("64",                                                                                    \
          READY("1", "1") " if tx == 0:\n  " EXPECT("M[0]", bytes) "  for half in range(2):\n"     \
                "   " ON(BULK)                                                                     \
          "    for i in range(32):\n     S[half * 32 + i] = A[half * 32 + i]\n"                    \
                "    " PAY("M[0]", "128") " " WAIT("M[0]", "0") REVERSE)
    Run run = ends("proved", TWO_HALVES("256"));
    cr_expect_eq(element(&run, 1, 0), 64);
    tells("async-hazard", "count in phase 1 of M[0]", TWO_HALVES("128"));
    tells("deadlock", "lacks 16 bytes", TWO_HALVES("272"));
}

Test(pipelines, an_engine_arrives_for_what_came_before) {
#define BY_ENGINE(first, second)                                                                   \
    BLOCK("64", READY("64", "1") first second " " WAIT("M[0]", "0") REVERSE)
#define ONCE_COPIED " " CALL("mbarrier_arrive", "M[0], 1, 0, " COPY)
    ends("proved", BY_ENGINE(LOAD, ONCE_COPIED));
    ends("proved", BY_ENGINE(" S[tx] = A[tx]\n", ONCE_COPIED));
    ends("async-hazard", BY_ENGINE(ONCE_COPIED, LOAD));
    ends("async-hazard", BY_ENGINE(LOAD, " " ARRIVE("M[0]")));
#define ONE_MORE " " CALL("mbarrier_arrive", "M[0], -1, 0, 0") ONCE_COPIED
    ends("proved", BY_ENGINE(LOAD, ONE_MORE " " ARRIVE("M[0]")));
    ends("async-hazard", BY_ENGINE(LOAD, " " ARRIVE("M[0]") ONE_MORE));
}

// The usual schedule is lucky in each of these.
Test(pipelines, another_schedule_shows_a_wait_that_can_be_overrun) {
    Run run = ends("deadlock",
        BLOCK("96", READY("1", "1") " if tx == 64:\n  for i in range(4):\n   " WAIT("M[0]", "i % 2")
                    " elif tx == 32:\n  for j in range(4):\n   " WAIT("M[0]", "j % 2")
                    "   " ARRIVE("M[1]")
                    " elif tx == 0:\n  for k in range(4):\n   " WAIT("M[1]", "(k + 1) % 2")
                    "   " ARRIVE("M[0]")));
    cr_expect_neq(run.result.schedule.order, EXEC_TOGETHER);
    cr_expect(!run.result.findings.items[0].steered);
    ends("thread-race",
         BLOCK("96", READY("1", "1") " if tx == 0:\n  S[0] = A[0]\n  " ARRIVE("M[0]")
                     " elif tx == 32:\n  " WAIT("M[0]", "0") "  B[0] = S[0]\n"
                     " elif tx == 64:\n  " CALL("fence", "1") "  " ARRIVE("M[0]")));
}

Test(pipelines, arrivals_that_may_change_phases_prove_nothing) {
    ends("open", BLOCK("64", READY("32", "1") " " ARRIVE("M[0]")));
#define TWO_PHASES(between)                                                                        \
    BLOCK("1", READY("1", "1") " " ARRIVE("M[0]") between " " ARRIVE("M[0]"))
    ends("proved", TWO_PHASES(" " WAIT("M[0]", "0")));
    ends("open", TWO_PHASES(""));
#define APART(who) BLOCK("64", READY("1", "1") " if tx == " who ":\n  "                            \
    CALL("mbarrier_arrive", "M[0], 0, 4, 0") "  " ON(BULK) "   S[0] = A[0]\n   " PAY("M[0]", "4")  \
    " if tx == 32:\n  " ARRIVE("M[0]") "  " WAIT("M[0]", "0") "  B[0] = S[0]\n")
    ends("proved", APART("32"));
    ends("async-hazard", APART("0"));
}

Test(pipelines, named_barriers_count_their_threads) {
#define HANDED(producer, consumer)                                                                 \
    BLOCK("96", " if tx < 32:\n  S[tx] = A[tx]\n  " producer " elif tx < 64:\n  " consumer         \
          "  B[tx] = S[63 - tx]\n")
    ends("proved", HANDED(SIGNAL("1", "64"), NAMED("1", "64")));
    ends("proved", HANDED(NAMED("0", "0"), NAMED("0", "0")));
    ends("thread-race", HANDED(NAMED("1", "32"), NAMED("2", "32")));
    tells("deadlock", "barrier 1, which lacks 32 of its 96",
         HANDED(SIGNAL("1", "96"), NAMED("1", "96")));
    ends("there is no barrier 16", HANDED(SIGNAL("16", "64"), NAMED("16", "64")));
    ends("only a part of a warp comes to a named barrier",
         BLOCK("64", " if tx % 32 == 0:\n  " NAMED("1", "64")));
}

Test(pipelines, the_blocks_barrier_still_wants_every_thread) {
    ends("divergent-barrier", BLOCK("64", READY("1", "1") " if tx < 32:\n  " SYNC));
    ends("divergent-barrier",
         BLOCK("64", READY("1", "1") " if tx < 32:\n  " SYNC " else:\n  " SYNC));
    ends("proved", BLOCK("64", " S[tx] = A[tx]\n if tx < 32:\n  " SYNC " else:\n  "
         NAMED("0", "64") REVERSE));
    ends("divergent-barrier", BLOCK("64", LOAD " for k in range(2):\n  if k == tx % 2:\n   " SYNC));
}

Test(pipelines, a_warps_barrier_orders_its_own_lanes) {
#define IN_WARP(barrier, cell)                                                                     \
    BLOCK("64", " " COMMIT(COPY) " S[tx] = A[tx]\n " barrier " B[tx] = S[" cell "]\n")
    ends("proved", IN_WARP(CALL("meet", "1, 0, 0, 3"), "tx // 32 * 32"));
    ends("thread-race", IN_WARP(CALL("meet", "1, 0, 0, 3"), "0"));
    ends("open", IN_WARP("T.tvm_storage_sync('warp')\n", "tx // 32 * 32"));
    ends("proved", IN_WARP("T.tvm_storage_sync('warp')\n", "tx"));
}

Test(pipelines, a_shuffle_waits_for_a_lane_that_is_blocked) {
    Run run = ends("proved",
        BLOCK("64", READY("1", "1") " if tx < 32:\n  if tx == 0:\n   " WAIT("M[0]", "0")
                    "  B[tx] = T.tvm_warp_shuffle(T.uint32(0xffffffff), A[tx], 0, 32, 32)\n"
                    " elif tx == 32:\n  " ARRIVE("M[0]")));
    cr_expect_eq(element(&run, 1, 31), 1);
}

Test(pipelines, lock_step_spreads_only_the_wait_of_a_queue) {
#define SCHEDULED(wait)                                                                            \
    SCRIPT(PAIR, MEMORY " tx = T.launch_thread('threadIdx.x', 64)\n" LOAD " " COMMIT(COPY) wait    \
          REVERSE)
    ends("proved", SCHEDULED(" " CALL("await", COPY ", 0, 2")));
    ends("open", SCHEDULED(" " AWAIT(COPY, "0")));
    ends("async-hazard", SCHEDULED(" " CALL("await", COPY ", 1, 2")));
}

Test(pipelines, a_store_of_the_same_bits_must_follow_the_earlier_reads) {
    ends("thread-race", BLOCK("96", " S[0] = 1.0\n " SYNC " if tx < 64:\n  B[tx] = S[0]\n  "
         NAMED("1", "64")
                                    "  S[0] = 2.0\n else:\n  " PROXY_FENCE "  S[0] = 2.0\n"));
    ends("proved", BLOCK("64", " " COMMIT(COPY) " for k in range(3):\n  S[0] = 1.0\n  " SYNC));
}

Test(pipelines, a_view_of_narrower_cells_keeps_what_is_in_flight) {
    ends("async-hazard",
         BLOCK("1", " V = T.decl_buffer((8,), 'uint8', data=S.data, scope='shared')\n"
                                    LOAD " V[5] = T.uint8(1)\n V[2] = T.uint8(1)\n"));
}

Test(pipelines, an_address_must_be_a_multiple_of_the_size) {
#define AT(cell) BLOCK("4", " " CALL("aligned", "T.address_of(S[" cell "]), 16"))
    ends("proved", AT("tx * 4"));
    cr_expect_eq(tells("misaligned-access", "gets byte 8 of S", AT("tx * 2"))->cell, 2);
}

#define IN_CLUSTERS(body)                                                                          \
    DEVICE(PAIR, "4", "32", " cx = T.launch_thread('clusterCtaIdx.x', 2)\n" MEMORY                 \
           " p = T.call_extern('handle', 'peer', S.data, 1 - cx)\n"                                \
           " q = T.call_extern('handle', 'peer', M.data, 1 - cx)\n"                                \
           " R = T.decl_buffer((256,), 'float32', data=p, scope='shared')\n"                       \
           " N = T.decl_buffer((4,), 'uint64', data=q, scope='shared')\n" body)

Test(clusters, a_block_reads_its_peer_between_two_barriers) {
#define SWAPPED(before, after)                                                                     \
    IN_CLUSTERS(" S[tx] = A[bx * 32 + tx]\n" before " B[bx * 32 + tx] = R[tx]\n" after)
    Run run = ends("proved", SWAPPED(" " CLUSTER("3"), " " CLUSTER("3")));
    cr_expect(element(&run, 1, 0) == 33 && element(&run, 1, 96) == 65);
    ends("proved", SWAPPED(" " CLUSTER("1") " " CLUSTER("2"), " " CLUSTER("3")));
    ends("thread-race", SWAPPED(" " SYNC, " " CLUSTER("3")));
    ends("thread-race", SWAPPED(" " CLUSTER("1"), " " CLUSTER("2")));
    tells("use-after-free", "may have finished", SWAPPED(" " CLUSTER("3"), ""));
}

Test(clusters, a_copy_into_a_peer_pays_the_peers_mbarrier) {
#define SENT(bar)                                                                                  \
    IN_CLUSTERS(" if tx == 0:\n  " INIT("M[0]", "1") " " CLUSTER("3") " if tx == 0:\n  "           \
          EXPECT("M[0]", "4")                                                                      \
                "  " ON(BULK) "   R[0] = A[bx]\n   " PAY(bar, "4") " " WAIT("M[0]",                \
          "0") " B[bx * 32 + tx] = S[0]\n")
    Run run = ends("proved", SENT("N[0]"));
    cr_expect_eq(element(&run, 1, 64), 4);
    ends("async-hazard", SENT("M[0]"));
}

Test(clusters, a_block_outside_the_cluster_has_no_memory) {
#define BEYOND(guard)                                                                              \
    IN_CLUSTERS(" r = T.call_extern('handle', 'peer', S.data, cx + 1)\n"                           \
                " V = T.decl_buffer((256,), 'float32', data=r, scope='shared')\n " CLUSTER("3")    \
                " if " guard ":\n  V[tx] = A[tx]\n " CLUSTER("3"))
    ends("proved", BEYOND("cx == 0"));
    tells("out-of-bounds", "in a block that its cluster does not have", BEYOND("cx >= 0"));
}

Test(clusters, nothing_orders_two_clusters) {
    ends("thread-race", IN_CLUSTERS(" if cx == 0:\n  B[tx] = A[bx]\n " CLUSTER("3")));
    ends("proved", IN_CLUSTERS(" B[bx * 32 + tx] = A[tx]\n " CLUSTER("3")
                               " A[512 + bx * 32 + tx] = B[(bx + 1 - 2 * cx) * 32]\n"));
}

Test(clusters, ranks_count_x_first) {
    Run run = ends("proved", SCRIPT(I32("B", "48"),
        " T.func_attr({'calling_conv': 2, 'cluster_dims': [2, 2, 1]})\n"
        " bx = T.launch_thread('blockIdx.x', 4)\n by = T.launch_thread('blockIdx.y', 2)\n"
        " tx = T.launch_thread('threadIdx.x', 2)\n ty = T.launch_thread('threadIdx.y', 3)\n"
        " B[(by * 4 + bx) * 6 + T.call_extern('int32', 'thread_rank')] = "
        "T.call_extern('int32', 'cluster_rank') * 10 + ty\n"));
    cr_expect_eq(element(&run, 0, (1 * 4 + 2) * 6 + 5), 22);
}

Test(clusters, the_grids_barrier_orders_all_blocks) {
#define ACROSS(scope)                                                                              \
    DEVICE(PAIR, "3", "32", " B[bx * 32 + tx] = A[tx]\n T.tvm_storage_sync('" scope "')\n"         \
                            " A[512 + bx * 32 + tx] = B[(bx + 1) % 3 * 32 + 5]\n")
    Run run = ends("proved", ACROSS("global"));
    cr_expect_eq(element(&run, 0, 512), 6);
    ends("thread-race", ACROSS("shared"));
}
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on
