// A writer that is killed in the middle of a transaction.
#include "db/connection.h"
#include "tests/support/support.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static void record_run(Db *db) {
    DbCheck check = {.path = "k.json", .cache_key = "key", .report = {"report", 6}};
    db_record(db, &(DbRun){"check", "[]", "0", .checks = &check, .check_count = 1});
}

// With a small page cache, the changes reach the file itself before any commit.
static void die_while_writing(const char *path) {
    Db *db = db_open(path);
    db_script(db, "PRAGMA cache_size = 1");
    db_begin(db);
    db_script(db, "DELETE FROM runs; INSERT INTO cache VALUES ('large', zeroblob(1000000))");
    raise(SIGKILL);
}

Test(db, earlier_runs_survive_kill) {
    const char *path = scratch_path("r.db");
    Db *db = db_open(path);
    record_run(db);
    db_close(db);
    pid_t child = fork();
    if (!child)
        die_while_writing(path);
    waitpid(child, NULL, 0);
    cr_assert_eq(access(scratch_path("r.db-journal"), F_OK), 0);

    db = db_open(path);
    record_run(db);
    cr_assert_null(db_failure(db), "%s", db_failure(db));
    cr_assert(db_has_run(db, 1) && db_has_run(db, 2));
    cr_assert_null(db_cached(db, "large").bytes);
    cr_assert_eq(db_number(db, db_query(db, "SELECT count(*) FROM checks", "")), 2);
    db_close(db);
}
