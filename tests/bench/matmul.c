// A checked 256 x 256 x 256 float32 matmul against the same loops in C. Prints the ratio of their
// CPU times, and fails if it is over the limit or if the results differ.
#include "analyzer/exec/exec.h"
#include "ir/prepare.h"
#include "ir/read/read.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { N = 256, CELLS = N * N, ROUNDS = 5, RATIO_LIMIT = 15 };

#define KERNEL(shape)                                                                              \
    "@T.prim_func\n"                                                                               \
    "def main(A: T.Buffer(" shape ", 'float32'), B: T.Buffer(" shape ", 'float32'),\n"             \
    "         C: T.Buffer(" shape ", 'float32')):\n"

static const struct {
    const char *name, *script;
} forms[] = {
    {"loops", KERNEL("(256, 256)") "    for i, j in T.grid(256, 256):\n"
                                   "        C[i, j] = T.float32(0)\n"
                                   "        for k in range(256):\n"
                                   "            C[i, j] = C[i, j] + A[i, k] * B[k, j]\n"},
    {"block", KERNEL("(256, 256)") "    for i, j, k in T.grid(256, 256, 256):\n"
                                   "        with T.sblock('C'):\n"
                                   "            vi, vj, vk = T.axis.remap('SSR', [i, j, k])\n"
                                   "            with T.init():\n"
                                   "                C[vi, vj] = T.float32(0)\n"
                                   "            C[vi, vj] = C[vi, vj] + A[vi, vk] * B[vk, vj]\n"},
    {"flat", KERNEL("(65536,)") "    for i, j in T.grid(256, 256):\n"
                                "        C[i * 256 + j] = T.float32(0)\n"
                                "        for k in range(256):\n"
                                "            C[i * 256 + j] += A[i * 256 + k] * B[k * 256 + j]\n"},
};

// Called through a volatile pointer, so that the compiler knows no more than a library would.
static void multiply_in_c(const float *a, const float *b, float *c) {
    for (int i = 0; i < N; i++) {
        for (int j = 0; j < N; j++) {
            c[i * N + j] = 0;
            for (int k = 0; k < N; k++)
                c[i * N + j] = c[i * N + j] + a[i * N + k] * b[k * N + j];
        }
    }
}

static double seconds(void) {
    return (double)clock() / CLOCKS_PER_SEC;
}

static bool measure(Arena *arena, const char *name, const char *script) {
    float *a = ARENA_ARRAY(arena, float, CELLS), *b = ARENA_ARRAY(arena, float, CELLS);
    float *c = ARENA_ARRAY(arena, float, CELLS), *expected = ARENA_ARRAY(arena, float, CELLS);
    for (int i = 0; i < CELLS; i++) {
        a[i] = (float)(i % 17) / 7;
        b[i] = (float)(i % 13) / 3;
    }
    IrRead read = ir_read_bytes(arena, "matmul.py", script, strlen(script), NULL);
    if (read.status != IR_READ_OK)
        return false;
    IrRef module = ir_prepare(arena, read.module);
    size_t bytes = CELLS * sizeof(float);
    ExecRequest request = {module, module->module.functions.items[0],
                           (ExecArgument[]){{.data = (uint8_t *)a, bytes},
                                            {.data = (uint8_t *)b, bytes},
                                            {.data = (uint8_t *)c, bytes}}};
    void (*volatile peer)(const float *, const float *, float *) = multiply_in_c;
    double native = 1e9, checked = 1e9;
    bool agrees = true;
    for (int round = 0; round < ROUNDS; round++) {
        double start = seconds();
        peer(a, b, expected);
        double middle = seconds();
        agrees &= exec_run(arena, &request).status == EXEC_FINISHED;
        checked = fmin(checked, seconds() - middle);
        native = fmin(native, middle - start);
    }
    for (int i = 0; i < CELLS; i++)
        agrees &= c[i] == expected[i];
    printf("%-5s  C %5.1f ms  checked %6.1f ms  ratio %4.1f%s\n", name, native * 1e3, checked * 1e3,
           checked / native, agrees ? "" : "  WRONG RESULT");
    return agrees && checked / native <= RATIO_LIMIT;
}

typedef struct {
    Arena *arena;
    size_t passed;
} Bench;

static void measure_all(void *context) {
    Bench *bench = context;
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        bench->passed += measure(bench->arena, forms[i].name, forms[i].script);
}

int main(void) {
    Bench bench = {arena_new(NULL)};
    bool ran = bench.arena && arena_guard(bench.arena, measure_all, &bench);
    arena_free(bench.arena);
    return ran && bench.passed == COUNT_OF(forms) ? 0 : 1;
}
