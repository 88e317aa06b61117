// What a report holds. tests/browser has what its page makes of that.
#include "tests/viz/kernels.h"

#include <cJSON.h>
#include <string.h>

#define AT(json, key) cJSON_GetObjectItemCaseSensitive(json, key)
#define NTH cJSON_GetArrayItem

#define OVER_EIGHT KERNEL "def main(A: T.Buffer((8,), 'int32'), B: T.Buffer((8,), 'int32')):\n"
#define COPY_EIGHT OVER_EIGHT "    for i in range(8):\n        B[i] = A[i]\n"

typedef struct {
    const char *html;
    VEC(cJSON *) parcels;
    cJSON *files;
} Report;

static void delete_json(void *json) {
    cJSON_Delete(json);
}

static Report report_with_status(const char *arguments, int status) {
    assert_status(run_shell("tirviz %s -o report.html", arguments), status);
    Report report = {file_text(scratch_path("report.html"))};
    for (const char *at = report.html; (at = strstr(at, " id=\"parcel")); at++) {
        cJSON *parcel = cJSON_Parse(strchr(at, '>') + 1);
        cr_assert(parcel);
        arena_defer(test_arena(), delete_json, parcel);
        VEC_PUSH(test_arena(), report.parcels, parcel);
        report.files = AT(parcel, "files");
    }
    return report;
}

static Report report_on(const char *source) {
    scratch_file("k.py", source);
    return report_with_status("k.py", 0);
}

static cJSON *parcel_of(const Report *report, const cJSON *object, const char *key) {
    cr_assert(AT(object, key), "no %s", key);
    return report->parcels.items[AT(object, key)->valueint - 1];
}

static cJSON *first_function(const Report *report, int file) {
    return NTH(AT(NTH(report->files, file), "functions"), 0);
}

// "B[i] proved; A[i + 1] error; ", in the order of the listing.
static const char *accesses(const char *source) {
    Report report = report_on(source);
    const cJSON *code = parcel_of(&report, first_function(&report, 0), "code"), *node;
    Text text = {test_arena()};
    cJSON_ArrayForEach(node, AT(code, "nodes")) {
        const char *line = NTH(AT(code, "lines"), NTH(node, 0)->valueint)->valuestring;
        int column = NTH(node, 1)->valueint, end = NTH(node, 2)->valueint;
        if (NTH(node, 4)->valueint || *NTH(node, 3)->valuestring)
            text_format(&text, "%.*s %s; ", end - column, line + column - 1,
                        NTH(node, 3)->valuestring);
    }
    return text_string(&text);
}

Test(report, each_access_has_its_own_verdict) {
    cr_expect_str_eq(
        accesses(OVER_EIGHT "    for i in range(8):\n        B[i] = A[i + 1] - A[i]\n"),
        "B[i] proved; A[i + 1] error; A[i] proved; ");
    cr_expect_str_eq(accesses(OVER_EIGHT "    for i in range(8):\n        B[i] = A[A[i]]\n"),
                     "B[i] proved; A[i] proved; A[A[i]] warning; ");
}

Test(report, an_access_with_a_fault_in_its_index_is_not_proved) {
    const char *found = accesses(OVER_EIGHT "    for i in range(8):\n        B[i] = A[7 // i]\n");
    assert_contains(found, "7 // i error; ");
    assert_lacks(found, "A[7 // i] proved");
}

Test(report, nothing_is_proved_in_a_loop_at_fault) {
    const char *found = accesses(OVER_EIGHT "    B[0] = A[0]\n"
                                            "    for i in T.parallel(2):\n"
                                            "        for j in T.parallel(4):\n"
                                            "            B[i * 4 + j] = 1\n");
    assert_contains(found, "B[0] proved; A[0] proved; ");
    assert_contains(found, "B[i * 4 + j] ; ");
}

#define TWO_WRITES                                                                                 \
    OVER_EIGHT "    for i in T.parallel(2):\n"                                                     \
               "        B[i] = A[i]\n"                                                             \
               "        B[i + 2] = A[i]\n"                                                         \
               "        B[i + 4] = B[1 - i] + B[3 - i]\n"

Test(report, no_access_to_raced_storage_is_proved) {
    const char *found = accesses(TWO_WRITES);
    assert_contains(found, "A[i] proved; ");
    assert_contains(found, "B[i + 4] ; ");
}

Test(report, an_unchecked_file_has_no_verdicts) {
    scratch_file("k.py", OFF_BY_ONE);
    Report report = report_with_status("k.py --no-check", 0);
    const char *parcels = strstr(report.html, " id=\"parcel");
    assert_lacks(parcels, "\"proved\"");
    assert_lacks(parcels, "\"error\"");
}

Test(report, lines_are_those_that_tirlint_prints) {
    Report report = report_on(OFF_BY_ONE);
    const cJSON *line, *function = first_function(&report, 0);
    Text listing = {test_arena()};
    cJSON_ArrayForEach(line, AT(parcel_of(&report, function, "code"), "lines"))
        text_format(&listing, "%s\n", line->valuestring);
    cr_expect_str_eq(text_string(&listing), TIRLINT("print", "k.py").out);
    const cJSON *place = NTH(AT(NTH(AT(function, "findings"), 0), "places"), 0);
    cr_expect_eq(AT(place, "origin")->valueint, 6);
    cr_expect_str_eq(AT(place, "witness")->valuestring, "i = 127");
}

static const char *witness_cell(const Report *report, const cJSON *finding) {
    const cJSON *row, *cell;
    cJSON_ArrayForEach(row, AT(NTH(AT(parcel_of(report, finding, "cells"), "sheets"), 0), "rows")) {
        cJSON_ArrayForEach(cell, row) {
            if (cJSON_IsArray(cell) && strcmp(NTH(cell, 0)->valuestring, "outside witness") == 0)
                return NTH(cell, 2)->valuestring;
        }
    }
    return "";
}

Test(report, every_finding_shows_its_cell_though_only_the_first_are_run) {
    Text source = {test_arena()};
    text_add(&source, OVER_EIGHT "    for i in range(8):\n");
    for (int k = 0; k < 20; k++)
        text_format(&source, "        B[i] = A[i + %d]\n", 10 * k + 8);
    Report report = report_on(text_string(&source));
    const cJSON *findings = AT(first_function(&report, 0), "findings");
    assert_contains(witness_cell(&report, NTH(findings, 0)), "A[8]: 1 read\nfirst when i = 0");
    assert_contains(witness_cell(&report, NTH(findings, 19)), "A[198]: 1 read\nfirst when i = 0");
    assert_contains(report.html, "Not run");
}

Test(report, a_dump_brings_the_script_beside_it_and_no_other_file) {
    assert_status(run_shell("cp '" SOURCE_DIR "'/fixtures/dumps/off_by_one.bad.* . && "
                            "cp off_by_one.bad.py notes.txt && "
                            "sed s/off_by_one.bad.py/notes.txt/g off_by_one.bad.json > other.json"),
                  0);
    Report report = report_with_status("off_by_one.bad.json other.json", 0);
    cr_expect_str_eq(AT(first_function(&report, 0), "sourceName")->valuestring,
                     "off_by_one.bad.py");
    cr_expect_null(AT(first_function(&report, 1), "source"));
}

Test(report, numbered_files_are_steps_and_unrelated_ones_are_not) {
    scratch_file("passes/1_first.py", MISSING_BARRIER);
    scratch_file("passes/2_sync.py", WITH_BARRIER);
    scratch_file("passes/3_idle.py", WITH_BARRIER);
    scratch_file("passes/package.json", "{}");
    scratch_file("passes/source.py", COPY_EIGHT);
    scratch_file("passes/zoo/4_other.py", COPY_EIGHT);
    Report report = report_with_status("passes", 0);
    cr_assert_eq(cJSON_GetArraySize(report.files), 5);
    for (int i = 0; i < 5; i++)
        cr_expect_eq(AT(NTH(report.files, i), "step") != NULL, i == 1 || i == 2, "file %d", i);
    cr_expect_str_eq(AT(AT(NTH(report.files, 1), "step"), "summary")->valuestring,
                     "1 line added, 0 removed, 0 changed");
    cr_expect_eq(parcel_of(&report, first_function(&report, 1), "code"),
                 parcel_of(&report, first_function(&report, 2), "code"));
}

Test(report, a_broken_file_is_trouble_but_does_not_stop_the_others) {
    scratch_file("all/a.json", "{\"root_index\": ");
    scratch_file("all/b.py", COPY_EIGHT);
    Report report = report_with_status("all", 2);
    cr_expect(AT(NTH(report.files, 0), "error"));
    cr_expect_str_eq(AT(first_function(&report, 1), "style")->valuestring, "proved");
}

Test(report, a_folder_without_tir_is_trouble) {
    scratch_file("all/package.json", "{}");
    Outcome outcome = TIRVIZ("all", "-o", "report.html");
    assert_status(outcome, 2);
    assert_contains(outcome.err, "all: there is no TIR");
}

Test(report, the_same_input_gives_the_same_bytes) {
    const char *first = report_on(MISSING_BARRIER).html;
    cr_expect_str_eq(report_with_status("--jobs 2 k.py", 0).html, first);
}

Test(report, every_rule_s_example_is_marked_where_tirlint_points) {
    Report report = report_with_status("'" SOURCE_DIR "/fixtures/explain'", 0);
    const cJSON *file, *finding;
    size_t marked = 0;
    cJSON_ArrayForEach(file, report.files) {
        const char *path = AT(file, "path")->valuestring;
        cJSON_ArrayForEach(finding, AT(NTH(AT(file, "functions"), 0), "findings")) {
            int origin = AT(NTH(AT(finding, "places"), 0), "origin")->valueint;
            if (strcmp(AT(finding, "style")->valuestring, "unknown") == 0 || strstr(path, ".json"))
                continue;
            assert_contains(TIRLINT("--no-db", path).out,
                            arena_format(test_arena(), "--> %s:%d:", path, origin));
            marked++;
        }
    }
    cr_expect_geq(marked, 22);
}
