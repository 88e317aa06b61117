#include "tests/cli/kernels.h"

#include "ir/support/text.h"

#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>

static void delete_json(void *json) {
    cJSON_Delete(json);
}

const cJSON *json_at(const char *document, const char *path) {
    cJSON *value = cJSON_ParseWithOpts(document, NULL, true);
    cr_assert_not_null(value, "not JSON: %.2000s", document);
    arena_defer(test_arena(), delete_json, value);
    char *steps = arena_strdup(test_arena(), path);
    for (char *step = strsep(&steps, "/"); step; step = strsep(&steps, "/")) {
        value = cJSON_IsArray(value) ? cJSON_GetArrayItem(value, (int)strtol(step, NULL, 10))
                                     : cJSON_GetObjectItemCaseSensitive(value, step);
        cr_assert_not_null(value, "no %s in %.4000s", path, document);
    }
    return value;
}

int json_count(const char *document, const char *path) {
    return cJSON_GetArraySize(json_at(document, path));
}

void commit_all(void) {
    assert_status(run_shell("git init -q && git add -A && git -c user.name=test -c user.email=test "
                            "-c commit.gpgsign=false commit -q --allow-empty -m step"),
                  0);
}

static int add_row(void *text, int count, char **values, char **names) {
    (void)names;
    for (int i = 0; i < count; i++)
        text_format(text, "%s%s", values[i] ? values[i] : "", i + 1 < count ? "|" : "\n");
    return 0;
}

const char *query(const char *database, const char *sql) {
    sqlite3 *db;
    Text rows = {.arena = test_arena()};
    cr_assert_eq(sqlite3_open(scratch_path(database), &db), SQLITE_OK);
    cr_assert_eq(sqlite3_exec(db, sql, add_row, &rows, NULL), SQLITE_OK, "%s", sqlite3_errmsg(db));
    sqlite3_close(db);
    return text_string(&rows);
}
