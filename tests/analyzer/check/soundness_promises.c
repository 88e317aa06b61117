// Kernels for which TileLang's passes don't keep the language's promises, beside ones for which
// they do.
#include "tests/analyzer/check/soundness.h"
#include "tests/support/tiles.h"

#define PAIR FLOATS(A, 256) FLOATS(B, 256)
#define EACH(count) "  for i in T.parallel(" #count "):\n"
#define SYNC "T.tvm_storage_sync('shared')\n"
#define ROUNDS(annotations) "  for k in T.serial(4, annotations={" annotations "}):\n"
#define PIPELINED ROUNDS("'num_stages': 2")
#define FETCH COPY("A[k * 64]", "s[0]", "64")
#define DELIVER COPY("s[0]", "B[k * 64]", "64")
#define ATOMIC_ADD(cell, value)                                                                    \
    "T.tl.atomic_add_elem_op(T.tl.access_ptr(" cell ", 1, 3), " value ")\n"

// clang-format off
Test(soundness, of_what_a_pipeline_carries) {
    static const Case cases[] = {
        {RULE_THREAD_RACE, UNPROVED, PAIR, TILE_KERNEL(1, 32, SHARED(s, "64") VARIABLE(p) PIPELINED
         "`|   p[0] = k * 64\n`   " COPY("A[p[0]]", "s[0]", "64") "   " DELIVER "`   p[0] = p[0] + 64|`"),
         .because = "reads ahead of its own stores to p"},
        {RULE_THREAD_RACE, UNPROVED, PAIR, TILE_KERNEL(1, 32, SHARED(s, "64") VARIABLE(p) PIPELINED
         "   p[0] = `p[0] + 1|k`\n   " COPY("A[p[0]]", "s[0]", "64") "   B[k * 32 + tx] = s[tx + p[0] % 2]"),
         .because = "earlier contents of p"},
        {RULE_THREAD_RACE, UNPROVED, PAIR, TILE_KERNEL(1, 32, SHARED(s, "64") ROUNDS("`'num_stages': 2|`")
         "   " FETCH "   " SYNC "   " COPY("s[0]", "A[k * 64 + 64]", "64") "   " SYNC),
         .because = "reads ahead of its own stores to A"},
        {RULE_THREAD_RACE, UNPROVED, PAIR, TILE_KERNEL(1, 32, SHARED(s, "64") ROUNDS("`'num_stages': 2|`")
         "   " CLEAR("A[k * 64]", "64") "   " SYNC "   " FETCH "   " DELIVER), .because = "reads ahead of its own stores to A"},
        {RULE_THREAD_RACE, UNPROVED, PAIR, TILE_KERNEL(1, 32, SHARED(s, "64")
         "  v = T.decl_buffer((2, 32), 'float32', data=s.data, scope='shared.dyn')\n" PIPELINED
         "   " FETCH "   B[k * 32 + tx] = `v[1, tx]|s[32 + tx]`"), .because = "two views of s"},
        {RULE_UNINITIALIZED_READ, UNPROVED, PAIR, TILE_KERNEL(1, 32, SHARED(s, "64") PIPELINED
         "   if k % 2 == 0:\n    " FETCH "`| `   " DELIVER), .because = "earlier contents of s"},
        {RULE_UNINITIALIZED_READ, UNPROVED, PAIR, TILE_KERNEL(4, 32, SHARED(s, "64") PIPELINED
         "   if `k|bx` < 2:\n    " FETCH "   if bx < 1:\n    " DELIVER), .because = "earlier contents of s"},
        {RULE_UNINITIALIZED_READ, UNPROVED, PAIR, TILE_KERNEL(4, 32, SHARED(s, "64") "`  " CLEAR("s[0]", "64") "|`" PIPELINED
         "   if bx > `0|-1`:\n    " FETCH "   if bx < 1:\n    " DELIVER), .because = "earlier contents of s"},
        {RULE_UNINITIALIZED_READ, UNPROVED, PAIR, TILE_KERNEL(1, 32, SHARED(s, "64") "  for j in range(2):\n " PIPELINED
         "    if j < 1:\n     " FETCH "    if j < `2|1`:\n     " DELIVER), .hard = true, .because = "earlier contents of s"},
        {RULE_UNINITIALIZED_READ, UNPROVED, PAIR, TILE_KERNEL(1, 32, SHARED(s, "64") "  " CLEAR("s[0]", "64")
         PIPELINED "   " COPY("A[k * 64]", "s[0]", "`32|64`") "   " DELIVER), .because = "earlier contents of s"},
        {RULE_UNINITIALIZED_READ, UNPROVED, PAIR, TILE_KERNEL(1, 32, SHARED(s, "128") PIPELINED
         "   at: T.let[T.int32] = k // 3 * 64\n   " COPY("A[k * 64]", "s[`at|0`]", "64") "   " DELIVER),
         .because = "earlier contents of s"},
        {RULE_UNINITIALIZED_READ, UNPROVED, PAIR FLOATS(C, 64), TILE_KERNEL(1, 32, SHARED(s, "64") PIPELINED
         "   " FETCH "   " DELIVER "  for i in T.parallel(`32|64`):\n   s[i] = 0.0\n  " COPY("s[0]", "C[0]", "64")),
         .because = "followed by a read of s"},
        {RULE_UNINITIALIZED_READ, NULL, PAIR, TILE_KERNEL(1, 32, SHARED(s, "64") PIPELINED
         "   " COPY("A[k * 64]", "s[0]", "32") "   " COPY("A[k]", "s[32]", "32") "   " DELIVER)},
        {RULE_UNINITIALIZED_READ, UNPROVED, PAIR FLOATS(C, 64), TILE_KERNEL(1, 32, SHARED(s, "64") PIPELINED
         "   " FETCH "   " DELIVER "`|  " COPY("A[0]", "s[0]", "64") "`  " COPY("s[0]", "C[0]", "64")),
         .because = "followed by a read of s"},
        {RULE_THREAD_RACE, UNPROVED, PAIR, TILE_KERNEL(1, 32, SHARED(s, "64") ROUNDS("`'num_stages': 2|`")
         "   if A[k] > 0.0:\n    break\n   " FETCH "   " DELIVER), .because = "break or continue"},
        {RULE_THREAD_RACE, UNPROVED, PAIR, TILE_KERNEL(1, 32, SHARED(s, "64") FRAGMENT(f, "64") "  " CLEAR("f[0]", "64")
         ROUNDS("'tl_pipeline_stage': [0, 1, 1], 'tl_pipeline_order': [0, `2, 1|1, 2`]")
         "   at: T.let[T.int32] = k * 64\n   " FETCH "   " COPY("f[0]", "B[at]", "64") "   " COPY("s[0]", "f[0]", "64")),
         .because = "reorders the uses of f"},
    };
    EXPECT_VERDICTS(cases);
}

#define LOADED FRAGMENT(f, "64") "  " COPY("A[0]", "f[0]", "64")

Test(soundness, of_fragments_whose_layout_matters) {
    static const Case cases[] = {
        {RULE_THREAD_RACE, UNPROVED, PAIR, TILE_KERNEL(1, 32, LOADED
         "  for i in T.`serial|parallel`(64):\n   B[i] = f[i]"), .because = "computed index of a fragment"},
        {RULE_THREAD_RACE, UNPROVED, PAIR, TILE_KERNEL(1, 32, FRAGMENT(f, "1") "  f[0] = A[tx]\n"
         "  r: T.let[T.int32] = 31 - tx\n  B[`r|31 - tx`] = f[0]"), .because = "leaves to one of the threads"},
        // One thread makes such a store, but every thread does in a pipeline.
        {RULE_THREAD_RACE, "", PAIR, TILE_KERNEL(1, 32, FRAGMENT(f, "1") "  f[0] = A[0]\n"
         ROUNDS("`'num_stages': 2|`") "   B[k] = B[k] + f[0]")},
        {RULE_PARALLEL_RACE, UNPROVED, PAIR, TILE_KERNEL(1, 128, LOADED EACH(64)
         "`   f[i] = f[i] * 2.0\n|`   " ATOMIC_ADD("B[i]", "f[i]")), .because = "updates other memory"},
        {RULE_PARALLEL_RACE, UNPROVED, PAIR, TILE_KERNEL(1, 128, LOADED EACH(64)
         "   f[i] = f[i] * 2.0\n   B[i] = `B|A`[i] + f[i]"), .because = "updates other memory"},
        {RULE_PARALLEL_RACE, UNPROVED, PAIR, TILE_KERNEL(1, 32, TILE_OF(r, "1", "float32", "`local.fragment|shared.dyn`")
         "  " CLEAR("r[0]", "1") EACH(64) "   " ATOMIC_ADD("r[0]", "A[i]") "  " COPY("r[0]", "B[0]", "1")),
         .because = "an atomic on a fragment"},
        {RULE_PARALLEL_RACE, UNPROVED, PAIR, TILE_KERNEL(1, 32, LOADED EACH(128)
         "   if i < 64:\n    B[i] = f[i]\n`   else:\n    B[i] = 0.0|`"), .because = "longer than its fragment"},
        {RULE_PARALLEL_RACE, UNPROVED, PAIR, TILE_KERNEL(1, 32, TILE_OF(r, "4", "float32", "`local.fragment|shared.dyn`")
         "  " CLEAR("r[0]", "4") EACH(4) "   for j in T.parallel(64):\n    if A[i * 64 + j] > 0.0:\n     r[i] = 1.0\n"
         "  " COPY("r[0]", "B[0]", "4")), .because = "each have a copy"},
        {RULE_PARALLEL_RACE, UNPROVED, PAIR, TILE_KERNEL(1, 32, EACH(64) "`|   for j in range(2):\n `"
         "   if A[i] > 0.0:\n`| `    break\n   B[i] = 0.0"), .because = "a break in T.Parallel"},
        {RULE_PARALLEL_RACE, UNPROVED, PAIR, TILE_KERNEL(1, 32, TILE_OF(r, "4", "float32", "`local.fragment|shared.dyn`")
         EACH(4) "   for j in T.parallel(64):\n    if j == 5:\n     r[i] = A[i * 64 + j]\n"
         "  " COPY("r[0]", "B[0]", "4")), .because = "each have a copy"},
        {RULE_THREAD_RACE, UNPROVED, PAIR, TILE_KERNEL(1, 64, FRAGMENT(f, "64") "  if tx < 32:\n   " COPY("A[0]", "f[0]", "64")
         "  if tx `>=|<` 32:\n   " COPY("f[0]", "B[0]", "64")), .because = "other threads work on too"},
    };
    EXPECT_VERDICTS(cases);
}

#define WHILE_ROUNDS "  while k[0] < 4:\n   k[0] = k[0] + 1\n"

Test(soundness, of_rounds_that_get_no_barrier) {
    static const Case cases[] = {
        {RULE_THREAD_RACE, UNPROVED, PAIR, TILE_KERNEL(1, 64, SHARED(s, "64") VARIABLE(k) WHILE_ROUNDS
         "   " COPY("A[k[0]]", "s[0]", "64") "   B[tx] = s[63 - tx]\n`|   " SYNC "`"), .because = "two rounds"},
        {RULE_THREAD_RACE, UNPROVED, PAIR, TILE_KERNEL(1, 64, SHARED(s, "64") VARIABLE(k) "  s[tx] = A[tx]\n" WHILE_ROUNDS
         "   if tx < 20:\n    s[tx + k[0] % 2 * 32] = s[63 - k[0] % 2 * 44 - tx]\n`|   " SYNC "`"), .because = "two rounds"},
        {RULE_ASYNC_HAZARD, UNPROVED, PAIR, TILE_KERNEL(1, 64, SHARED(s, "64") VARIABLE(k) WHILE_ROUNDS
         "   " TILE_OP(async_copy, FROM("A[k[0]]", "64") ", " INTO("s[0]", "64")) "   T.ptx_wait_group(0)\n"
         "   B[tx] = s[63 - tx]\n`|   " SYNC "`"), .because = "two rounds"},
        {RULE_THREAD_RACE, UNPROVED, PAIR, TILE_KERNEL(1, 64, SHARED(s, "64") "  for k in range(4):\n"
         "   s[(tx` + k|`) % 64] = A[k * 64 + tx]\n  B[tx] = s[tx]"), .because = "two rounds"},
    };
    EXPECT_VERDICTS(cases);
}

Test(soundness, of_statements_that_get_no_barrier) {
    static const Case cases[] = {
        {RULE_THREAD_RACE, UNPROVED, PAIR FLOATS(C, 64) INTS(N, 1), TILE_KERNEL(1, 64, SHARED(s, "64") SHARED(r, "64")
         "  " COPY("A[0]", "s[0]", "64") "  for k in range(N[0] % 4`| + 1`):\n   r[tx] = A[k + tx]\n   C[tx] = r[63 - tx]\n"
         "  B[tx] = s[63 - tx]"), .because = "code that does not run"},
        {RULE_THREAD_RACE, UNPROVED, PAIR INTS(N, 1), TILE_KERNEL(1, 64, SHARED(s, "64") "  s[tx] = A[tx]\n"
         "  if N[0] > 0:\n   " SYNC "`|  " SYNC "`  B[tx] = s[63 - tx]"), .because = "code that does not run"},
        {RULE_THREAD_RACE, UNPROVED, PAIR, TILE_KERNEL(1, 64, SHARED(s, "64") VARIABLE(p)
         "  p[0] = tx\n  s[p[0]] = A[tx]\n  p[0] = 63 - tx\n  B[tx] = s[`p[0]|63 - tx`]"), .because = "read the same"},
    };
    EXPECT_VERDICTS(cases);
}

Test(soundness, of_indices_that_a_branch_makes_negative) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, "", PAIR, TILE_KERNEL(1, 32, SHARED(s, "64") "  " COPY("A[0]", "s[0]", "64")
         EACH(64) "   if i < `5|4`:\n    B[i] = s[i - 4]")},
        {RULE_OUT_OF_BOUNDS, "", PAIR, TILE_KERNEL(1, 32, SHARED(s, "64") "  " COPY("A[0]", "s[0]", "64")
         EACH(64) "   B[i] = T.if_then_else(i `>|>=` 1, 0.0, s[i - 1])")},
    };
    EXPECT_VERDICTS(cases);
}

#define FILLED SHARED(s, "64") "  " COPY("A[0]", "s[0]", "64")

Test(soundness, of_indices_that_only_a_simplifier_shows_negative) {
    static const Case cases[] = {
        {RULE_OUT_OF_BOUNDS, UNPROVED, PAIR, TILE_KERNEL(1, 32, FILLED "  B[tx] = s[`tx // 2 * 2 - tx - 1|tx`]"),
         .because = "count from the end"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, PAIR, TILE_KERNEL(1, 32, FILLED "  B[tx] = s[T.`min|max`(tx - 5, 5 - tx)` - 1|`]"),
         .because = "count from the end"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, PAIR, TILE_KERNEL(1, 32, FILLED
         "  for i in range(8):\n   for j in range(i):\n    B[tx] = s[`j - i|i - j`]"),
         .because = "count from the end"},
        {RULE_OUT_OF_BOUNDS, UNPROVED, PAIR SCALAR(n), TILE_KERNEL(1, 32, FILLED
         "  assert n < 4\n  assert n > 0\n  B[tx] = s[n` - 4|`]"), .because = "count from the end"},
        // TileLang learns nothing of a variable from a branch.
        {RULE_OUT_OF_BOUNDS, UNPROVED, PAIR, TILE_KERNEL(1, 32, FILLED VARIABLE(p)
         "  p[0] = tx - 8\n  if p[0] < 0:\n   B[tx] = s[`p[0]|tx`]"), .because = "count from the end"},
        {RULE_OUT_OF_BOUNDS, NULL, PAIR, TILE_KERNEL(1, 32, FILLED "  if tx * tx == 2:\n   B[tx] = s[tx - 1]")},
        {RULE_OUT_OF_BOUNDS, NULL, PAIR SCALAR(n), TILE_KERNEL(1, 32,
         "  if n >= 4194304 and n < 8388608:\n   B[tx] = A[n - 4194304]")},
        {RULE_OUT_OF_BOUNDS, NULL, PAIR SCALAR(n), TILE_KERNEL(1, 32, "  B[tx] = A[T.max(n, 0) - 4194304]")},
        // One value that is not negative keeps the others from being wrapped.
        {RULE_OUT_OF_BOUNDS, "", PAIR, TILE_KERNEL(1, 32, FILLED "  B[tx] = s[tx - `31|32`]")},
        {RULE_OUT_OF_BOUNDS, "", PAIR, TILE_KERNEL(1, 32, FILLED "  if tx == 7 or tx == 19:\n   B[tx] = s[tx - `19|7`]")},
        {RULE_OUT_OF_BOUNDS, "", PAIR, TILE_KERNEL(1, 32, FILLED "  B[T.Ramp(tx * 4, 1, 4)] = s[T.Ramp(tx - `65|2`, 1, 4)]")},
        // The guard would skip a store that TileLang wraps onto another thread's cell.
        {RULE_THREAD_RACE, UNPROVED, PAIR, TILE_KERNEL(1, 32, "  B[`tx // 2 * 2 - tx - 1|tx`] = A[tx]"),
         .because = "count from the end"},
    };
    EXPECT_VERDICTS(cases);
}

Test(soundness, of_tilelang_lists_its_promises_as_assumed) {
    const Case kernel = {RULE_THREAD_RACE, NULL, PAIR, TILE_KERNEL(1, 32, FILLED "  B[tx] = s[63 - tx]"),
                         .barriers = BARRIERS_EXPLICIT};
    Verdicts verdicts = case_verdicts(&kernel, false);
    cr_expect(!verdicts.findings.count && !verdicts.unknowns.count);
    cr_assert_eq(verdicts.assumes.count, 1);
    cr_expect_str_eq(verdicts.assumes.items[0], "TileLang's remaining passes keep its promises");
}
// clang-format on
