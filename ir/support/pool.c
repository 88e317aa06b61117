#include "ir/support/pool.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/resource.h>

enum {
    MOST_THREADS = 256,
    STACK_BYTES = 64 << 20, // walks recurse as deep as the IR nests, in a sanitizer's large frames
    // A thread's stack, the heap that malloc sets aside for it, and the same for Z3's timer.
    ADDRESS_SPACE_A_THREAD = 384 << 20,
};

typedef struct {
    void (*run)(const PoolTask *);
    size_t count;
    atomic_size_t next;
} Pool;

typedef struct {
    Pool *pool;
    PoolTask task;
    pthread_t thread;
    bool exhausted;
} PoolWorker;

static void take_tasks(void *context) {
    PoolWorker *worker = context;
    while ((worker->task.index = worker->pool->next++) < worker->pool->count)
        worker->pool->run(&worker->task);
}

static void *work(void *context) {
    PoolWorker *worker = context;
    worker->exhausted = !arena_guard(worker->task.arena, take_tasks, worker);
    if (worker->exhausted)
        worker->pool->next = worker->pool->count;
    return NULL;
}

static bool start(PoolWorker *worker) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    worker->task.arena = arena_new(NULL);
    bool started =
        worker->task.arena && !pthread_create(&worker->thread, &attributes, work, worker);
    pthread_attr_destroy(&attributes);
    if (!started)
        arena_free(worker->task.arena);
    return started;
}

void pool_run(Arena *arena, unsigned threads, size_t count, void (*run)(const PoolTask *),
              void *context) {
    Pool pool = {run, count};
    PoolWorker workers[MOST_THREADS];
    unsigned started = 1;
    for (; started < threads && started < count && started < MOST_THREADS; started++) {
        workers[started] = (PoolWorker){&pool, {.worker = started, .context = context}};
        if (!start(&workers[started]))
            break;
    }
    workers[0] = (PoolWorker){&pool, {arena, .context = context}};
    work(&workers[0]);
    bool exhausted = workers[0].exhausted;
    for (unsigned i = 1; i < started; i++) {
        pthread_join(workers[i].thread, NULL);
        arena_adopt(arena, workers[i].task.arena);
        exhausted |= workers[i].exhausted;
    }
    if (exhausted)
        arena_exhausted(arena);
}

size_t memory_cap(void) {
    struct rlimit space = {RLIM_INFINITY}, data = {RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &space);
    getrlimit(RLIMIT_DATA, &data);
    return space.rlim_cur < data.rlim_cur ? space.rlim_cur : data.rlim_cur;
}

unsigned pool_threads(uint64_t asked) {
    cpu_set_t cores;
    if (!asked)
        asked = sched_getaffinity(0, sizeof cores, &cores) == 0 ? (uint64_t)CPU_COUNT(&cores) : 1;
    size_t most = memory_cap() / ADDRESS_SPACE_A_THREAD;
    asked = asked <= most ? asked : most ? most : 1;
    return asked < MOST_THREADS ? (unsigned)asked : MOST_THREADS;
}
