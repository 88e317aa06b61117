// Times the executor alone, or a matmul in C, for running.py. Prints one JSON object.
//
//     bench_run FILE plain|checked|proved THREADS [FOLDER [SIZE=VALUE...]]
//     bench_run SIZE c 1
//
// The arguments before and after the run go to FOLDER, as in0.npy, out0.npy and on.
#include "analyzer/run/execution.h"
#include "analyzer/run/npy.h"
#include "analyzer/run/proof.h"
#include "ir/query.h"
#include "ir/read/read.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { ROUNDS = 5, ENOUGH_SECONDS = 2 };

typedef struct {
    Arena *arena;
    const char *subject, *mode, *folder;
    unsigned threads;
    char **sizes; // up to a NULL
    const char *error;
    double wall, cpu, spent; // the least of a round, and the sum
} Timing;

static double seconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void note_round(Timing *timing, double wall, double cpu) {
    wall = seconds(CLOCK_MONOTONIC) - wall;
    timing->wall = fmin(timing->wall, wall);
    timing->cpu = fmin(timing->cpu, seconds(CLOCK_PROCESS_CPUTIME_ID) - cpu);
    timing->spent += wall;
}

static void save(Timing *timing, const char *stem, size_t number, const Array *array) {
    if (!timing->folder)
        return;
    Text bytes = npy_write(timing->arena, array);
    FILE *file =
        fopen(arena_format(timing->arena, "%s/%s%zu.npy", timing->folder, stem, number), "wb");
    bool written = file && fwrite(bytes.data, 1, bytes.length, file) == bytes.length;
    if ((file && fclose(file) != 0) || !written)
        timing->error = "cannot save an array";
}

static void multiply_in_c(int n, const float *a, const float *b, float *c) {
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++) {
            c[i * n + j] = 0;
            for (int k = 0; k < n; k++)
                c[i * n + j] = c[i * n + j] + a[i * n + k] * b[k * n + j];
        }
    }
}

// Called through a volatile pointer, so that the compiler knows no more than a library would.
static void time_c(Timing *timing) {
    void (*volatile peer)(int, const float *, const float *, float *) = multiply_in_c;
    int n = (int)strtol(timing->subject, NULL, 10);
    size_t cells = (size_t)n * (size_t)n;
    float *values = ARENA_ARRAY(timing->arena, float, 3 * cells);
    for (size_t i = 0; i < 2 * cells; i++)
        values[i] = (float)(i % 17) / 7;
    for (int round = 0; round < ROUNDS && timing->spent < ENOUGH_SECONDS; round++) {
        double wall = seconds(CLOCK_MONOTONIC), cpu = seconds(CLOCK_PROCESS_CPUTIME_ID);
        peer(n, values, values + cells, values + 2 * cells);
        note_round(timing, wall, cpu);
    }
    printf("{\"wall\": %g, \"cpu\": %g}\n", timing->wall, timing->cpu);
}

static ExecResult time_round(Timing *timing, const Arguments *arguments, const ExecProof *proof,
                             bool saves) {
    Arena *scratch = arena_new(timing->arena);
    ExecRequest request = arguments_request(scratch, arguments, false);
    request.proof = proof;
    request.jobs = timing->threads;
    request.pace = strcmp(timing->mode, "plain") == 0 ? EXEC_PLAIN : EXEC_FAST;
    double wall = seconds(CLOCK_MONOTONIC), cpu = seconds(CLOCK_PROCESS_CPUTIME_ID);
    ExecResult result = exec_run(scratch, &request);
    note_round(timing, wall, cpu);
    if (result.status != EXEC_FINISHED || result.findings.count)
        timing->error = "the run did not end cleanly";
    for (size_t i = 0; saves && i < arguments->function->function.params.count; i++) {
        if (!arguments->parameters[i].has_storage)
            continue;
        Array after = arguments_result(scratch, arguments, &request, i);
        save(timing, "in", i, &arguments->parameters[i].values);
        save(timing, "out", i, &after);
    }
    arena_free(scratch);
    return result;
}

static NamedValues settings_of(const Timing *timing) {
    NamedValues settings = {0};
    for (char **size = timing->sizes; *size; size++) {
        char *value = *size, *name = strsep(&value, "=");
        VEC_PUSH(timing->arena, settings, (NamedValue){name, value ? strtol(value, NULL, 10) : 0});
    }
    return settings;
}

static void time_kernel(Timing *timing) {
    Arena *arena = timing->arena;
    IrRead read = ir_read_file(arena, timing->subject, NULL);
    if ((timing->error = read.error))
        return;
    Runnable kernel = kernel_prepare(arena, timing->subject, read.module,
                                     ir_entry_points(arena, read.module).items[0]);
    Arguments arguments = kernel_arguments(arena, &kernel, NULL, (NamedValues){0},
                                           &(RunOptions){settings_of(timing)});
    if ((timing->error = arguments.error))
        return;
    bool proves = strcmp(timing->mode, "proved") == 0;
    double start = seconds(CLOCK_PROCESS_CPUTIME_ID);
    const ExecProof *proof = proves ? prove_run(arena, &arguments, (IrAssumptions){0}) : NULL;
    double proving = seconds(CLOCK_PROCESS_CPUTIME_ID) - start;
    timing->error = proves && !proof ? "the kernel is not proved" : NULL;
    ExecResult result = {0};
    for (int round = 0; round < ROUNDS && timing->spent < ENOUGH_SECONDS && !timing->error; round++)
        result = time_round(timing, &arguments, proof, round == 0);
    printf("{\"wall\": %g, \"cpu\": %g, \"proving\": %g, \"swept\": %llu, \"shares\": %llu}\n",
           timing->wall, timing->cpu, proving, (unsigned long long)result.swept,
           (unsigned long long)result.shares);
}

static void time_subject(void *context) {
    Timing *timing = context;
    (strcmp(timing->mode, "c") == 0 ? time_c : time_kernel)(timing);
}

int main(int argc, char **argv) {
    if (argc < 4)
        return 2;
    Timing timing = {arena_new(NULL),
                     argv[1],
                     argv[2],
                     argv[4],
                     (unsigned)strtoul(argv[3], NULL, 10),
                     &argv[argc > 4 ? 5 : 4],
                     .wall = INFINITY,
                     .cpu = INFINITY};
    if (!timing.arena || !arena_guard(timing.arena, time_subject, &timing))
        timing.error = "out of memory";
    if (timing.error)
        fprintf(stderr, "%s: %s\n", timing.subject, timing.error);
    arena_free(timing.arena);
    return timing.error ? 2 : 0;
}
