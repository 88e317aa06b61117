// The test's arena, its scratch folder and its assertions.
#include "tests/support/support.h"

#include "ir/support/file.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static Arena *arena;
static const char *folder;

static void free_arena(void) {
    arena_free(arena);
}

Arena *test_arena(void) {
    if (!arena) {
        arena = arena_new(NULL);
        atexit(free_arena);
    }
    return arena;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

static void remove_folder(void *path) {
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_folder(void) {
    if (!folder) {
        char *made = mkdtemp(arena_strdup(test_arena(), P_tmpdir "/tirlint-test-XXXXXX"));
        cr_assert_not_null(made);
        arena_defer(arena, remove_folder, made);
        folder = made;
    }
    return folder;
}

const char *scratch_path(const char *name) {
    return arena_format(test_arena(), "%s/%s", scratch_folder(), name);
}

const char *scratch_file(const char *name, const char *text) {
    const char *path = scratch_path(name);
    for (const char *slash = strchr(name, '/'); slash; slash = strchr(slash + 1, '/'))
        mkdir(scratch_path(arena_strndup(arena, name, (size_t)(slash - name))), 0777);
    FILE *file = fopen(path, "wb");
    cr_assert(file && fputs(text, file) >= 0 && fclose(file) == 0, "cannot write %s", path);
    return path;
}

const char *file_text(const char *path) {
    FileBytes file = file_read(test_arena(), path, SIZE_MAX);
    cr_assert_null(file.error, "%s: %s", path, file.error);
    return file.bytes;
}

const char *corpus_path(const char *name) {
    const char *corpus = getenv("TIRLINT_CORPUS");
    corpus = corpus ? corpus : SOURCE_DIR "/../shared/corpus";
    if (access(corpus, R_OK) != 0)
        cr_skip_test("the corpus is not at %s", corpus);
    return arena_format(test_arena(), "%s/%s", corpus, name);
}

void assert_status(Outcome outcome, int status) {
    cr_assert_eq(outcome.status, status, "exit %d, not %d\n%.3000s%.3000s", outcome.status, status,
                 outcome.out, outcome.err);
}

void assert_contains(const char *text, const char *part) {
    cr_assert_not_null(strstr(text, part), "no '%s' in:\n%.6000s", part, text);
}

void assert_lacks(const char *text, const char *part) {
    cr_assert_null(strstr(text, part), "'%s' in:\n%.6000s", part, text);
}
