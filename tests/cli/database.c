// The database as its users meet it: records, the cache, history and accidents.
#include "tests/cli/kernels.h"

#include <string.h>

#define CHECK(...) TIRLINT("--db", "r.db", __VA_ARGS__)

Test(database, lies_at_the_root_and_hides_from_git) {
    scratch_file("sub/k.py", FAULTY);
    commit_all();
    assert_status(run_shell("cd sub && tirlint --strict k.py"), 1);
    cr_assert_str_empty(run_shell("git status --porcelain").out);
    const char *db = ".tirlint/results.db";
    cr_assert_str_eq(query(db, "SELECT git_commit FROM runs"), run_shell("git rev-parse HEAD").out);
    cr_assert_str_eq(query(db, "SELECT options, path, rule, json_extract(witness, '$.i')"
                               " FROM runs, checks, findings"),
                     "[\"--strict\"]|sub/k.py|out-of-bounds|127\n");
}

Test(database, outside_a_repository_it_is_in_the_cache_folder) {
    scratch_file("k.py", FIXED);
    assert_status(TIRLINT("--no-db", "k.py"), 0);
    cr_assert_str_eq(run_shell("ls -A").out, "k.py\n");
    assert_status(TIRLINT("k.py"), 0);
    cr_assert_str_eq(query(".cache/tirlint/results.db", "SELECT name FROM functions"), "main\n");
}

Test(database, a_run_leaves_its_findings_and_comparisons) {
    scratch_file("faulty.py", FAULTY);
    scratch_file("d/1.py", PARTIAL("127"));
    scratch_file("d/2.py", PARTIAL("120"));
    commit_all();
    assert_status(TIRLINT("run", "faulty.py"), 1);
    assert_status(TIRLINT("run", "d/2.py", "--against", "d/1.py"), 1);
    assert_status(TIRLINT("bisect", "d"), 1);
    assert_status(TIRLINT("run", "--no-db", "faulty.py"), 1);
    const char *db = ".tirlint/results.db";
    cr_assert_str_eq(query(db, "SELECT command FROM runs"), "run\nrun\nbisect\n");
    cr_assert_str_eq(query(db,
                           "SELECT path, rule, witness FROM findings"
                           " JOIN checks ON checks.id = check_id JOIN files ON files.id = file_id"),
                     "faulty.py|out-of-bounds|{\"i\": 127}\n");
    // bisect runs on the plainest inputs that show the difference.
    cr_assert_str_eq(query(db, "SELECT run_id, path, buffer, reference, elements, mismatches"
                               " FROM comparisons JOIN checks ON checks.id = check_id"),
                     "2|d/2.py|B|d/1.py|128|7\n3|d/2.py|B|d/1.py|128|1\n");
}

Test(cache, gives_the_same_output) {
    scratch_file("k/a.py", FAULTY);
    scratch_file("k/b.py", SHIFT("T.parallel"));
    const char *const formats[] = {"text", "json", "sarif", "github"};
    assert_status(CHECK("--loops", "k"), 1);
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        cr_assert_str_eq(CHECK("--loops", "--format", formats[i], "k").out,
                         TIRLINT("--no-db", "--loops", "--format", formats[i], "k").out);
    cr_assert_str_eq(query("r.db", "SELECT count(*), max(rowid) FROM cache"), "2|2\n");
}

Test(cache, answers_without_analysis_unless_it_is_damaged) {
    scratch_file("k.py", FIXED);
    assert_status(CHECK("k.py"), 0);
    scratch_file("k.py", FAULTY);
    assert_status(CHECK("k.py"), 1);
    query("r.db", "UPDATE cache SET report = (SELECT report FROM cache WHERE rowid = 1)");
    assert_status(CHECK("k.py"), 0);
    query("r.db", "UPDATE cache SET report = CAST(replace(report, 'main', 'mail') AS BLOB)");
    assert_status(CHECK("k.py"), 1);
}

Test(cache, each_option_that_could_change_a_verdict_is_in_the_key) {
    scratch_file("k.py", FIXED);
    run_shell("for option in --jobs=1 --strict --func=main --set=n=1 --set=n=2 '--assume=n<4'"
              " --barriers=explicit --loops --ignore=bad-call --param=a=int32;"
              " do tirlint --db r.db k.py \"$option\"; done");
    cr_assert_str_eq(query("r.db", "SELECT count(*), count(DISTINCT cache_key) FROM checks"),
                     "10|9\n");
}

Test(history, shows_when_a_finding_came_and_went) {
    const char *const versions[] = {FIXED, FAULTY, "\n\n" FAULTY, FIXED, FAULTY};
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        scratch_file("d/k.py", versions[i]);
        CHECK("d/k.py");
    }
    CHECK("d/k.py", "--select", "bad-call"); // did not look for it
    const char *json = TIRLINT("history", "--db", "r.db", "--format", "json", "d").out;
    cr_assert_eq(json_count(json, "findings"), 2);
    cr_assert_eq(json_at(json, "findings/0/came/run")->valueint, 2);
    cr_assert_eq(json_at(json, "findings/0/went/run")->valueint, 4);
    cr_assert(cJSON_IsNull(json_at(json, "findings/1/went")));
    assert_contains(TIRLINT("history", "--db", "r.db").out, "\n    went: run 4, ");
    assert_contains(TIRLINT("history", "--db", "r.db", "d/k").out, "no findings");
}

Test(history, an_episode_spans_checks_that_did_not_look) {
    const char *const versions[] = {FAULTY, FIXED, FAULTY, FAULTY, FIXED, FIXED, FAULTY, FIXED};
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        scratch_file("k.py", versions[i]);
        CHECK("k.py", "--select", i == 1 || i == 4 ? "bad-call" : "out-of-bounds");
    }
    const char *json = TIRLINT("history", "--db", "r.db", "--format", "json").out;
    cr_assert_eq(json_count(json, "findings"), 2);
    cr_assert_eq(json_at(json, "findings/0/came/run")->valueint, 1);
    cr_assert_eq(json_at(json, "findings/0/went/run")->valueint, 6);
    cr_assert_eq(json_at(json, "findings/1/came/run")->valueint, 7);
    cr_assert_eq(json_at(json, "findings/1/went/run")->valueint, 8);
}

Test(history, prunes) {
    scratch_file("k.py", FAULTY);
    CHECK("k.py");
    scratch_file("k.py", FIXED);
    CHECK("k.py");
    cr_assert_str_eq(TIRLINT("history", "--db", "r.db", "--prune", "1").out, "removed 1 run\n");
    cr_assert_str_eq(query("r.db", "SELECT run_id FROM checks, files, cache, functions"), "2\n");
    cr_assert_str_empty(query("r.db", "SELECT * FROM findings"));
    assert_contains(TIRLINT("history", "--db", "r.db", "--runs").out, "check of 1 file, 0 errors");
}

Test(database, sixteen_processes_on_a_new_file) {
    scratch_file("k.py", FAULTY);
    commit_all();
    Outcome outcome = run_shell("for i in $(seq 16); do tirlint k.py > /dev/null & done; wait");
    cr_assert_str_empty(outcome.err, "%s", outcome.err);
    cr_assert_str_eq(query(".tirlint/results.db", "SELECT count(*) FROM findings"), "16\n");
}

Test(database, a_full_disk_keeps_earlier_runs_and_the_verdict) {
    for (int i = 0; i < 200; i++)
        scratch_file(arena_format(test_arena(), "k/%d.py", i), FAULTY);
    assert_status(CHECK("k/0.py"), 1);
    Outcome full =
        run_shell("ulimit -f $(($(wc -c < r.db) / 512)); tirlint --db r.db k > /dev/null");
    assert_status(full, 1);
    assert_contains(full.err, "warning: nothing was recorded in r.db");
    cr_assert_str_eq(query("r.db", "PRAGMA integrity_check; SELECT count(*) FROM findings"),
                     "ok\n1\n");
}

static void assert_left_alone(const char *cause) {
    run_shell("cp r.db before");
    Outcome outcome = CHECK("k.py");
    assert_status(outcome, 1);
    assert_contains(outcome.out, "when i = 127");
    assert_contains(outcome.err, "r.db");
    assert_contains(outcome.err, cause);
    cr_assert_str_eq(strchr(outcome.err, '\n'), "\n");
    assert_status(run_shell("cmp r.db before && rm -f r.db before"), 0);
}

Test(database, one_that_cannot_be_used_is_left_alone) {
    scratch_file("k.py", FAULTY);
    scratch_file("r.db", FAULTY);
    assert_left_alone("not a database");
    run_shell("tirlint --db r.db k.py; truncate -s 9000 r.db");
    assert_left_alone("malformed");
    CHECK("k.py");
    run_shell("dd if=k.py of=r.db conv=notrunc bs=4096 seek=%s", // a table that check never reads
              query("r.db", "SELECT rootpage - 1 FROM sqlite_master WHERE name = 'comparisons'"));
    assert_left_alone("malformed");
    run_shell("tirlint --db r.db k.py; chmod a-w r.db");
    assert_left_alone("read-only");
    CHECK("k.py");
    query("r.db", "PRAGMA user_version = 1000");
    assert_left_alone("newer");
    query("r.db", "CREATE TABLE recipes (name)");
    assert_left_alone("not a database of tirlint's");
}

// Written by version 0.1.0, and never to be made again: a check of k.py (FAULTY), then a run.
static void copy_first_schema(void) {
    const char *fixture = SOURCE_DIR "/fixtures/db/schema1.db";
    assert_status(RUN("install", "-m", "644", fixture, "r.db"), 0);
}

Test(database, schema_1_still_opens) {
    copy_first_schema();
    assert_contains(TIRLINT("history", "--db", "r.db").out, "error[out-of-bounds] in main");
    scratch_file("k.py", FAULTY);
    commit_all();
    Outcome outcome = CHECK("--new-since", "1", "k.py"); // identities have not changed either
    assert_status(outcome, 0);
    cr_assert_str_empty(outcome.err);
}

Test(database, schema_1_keeps_its_rows_when_a_comparison_is_added) {
    copy_first_schema();
    const char *rows = "SELECT * FROM findings; SELECT * FROM comparisons; SELECT key FROM cache";
    const char *before = query("r.db", rows);
    scratch_file("k.py", FIXED);
    assert_status(TIRLINT("compare", "--db", "r.db", "k.py", "k.py"), 0);
    cr_assert_str_eq(query("r.db", rows), before);
    cr_assert_str_eq(query("r.db", "PRAGMA user_version; SELECT function FROM equivalences"),
                     "2\nmain\n");
}

Test(database, the_queries_of_the_manual_give_rows) {
    copy_first_schema();
    int count = 0;
    const char *manual = file_text(SOURCE_DIR "/docs/database.md");
    for (const char *at = strstr(manual, "```sql\n"); at; at = strstr(at, "```sql\n"), count++) {
        at += strlen("```sql\n");
        cr_assert_str_not_empty(query("r.db", arena_strndup(test_arena(), at, strcspn(at, "`"))));
    }
    cr_assert_eq(count, 3);
}
