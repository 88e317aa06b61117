// What running finds in the labelled operators and their mutants.
#include "analyzer/exec/arguments/arguments.h"
#include "ir/prepare.h"
#include "ir/read/read.h"
#include "tests/support/support.h"

#include <cJSON.h>
#include <string.h>

static const Rule found_by_running[] = {
    RULE_OUT_OF_BOUNDS, RULE_PARALLEL_RACE,     RULE_VECTOR_DEPENDENCE,
    RULE_THREAD_RACE,   RULE_DIVERGENT_BARRIER, RULE_UNINITIALIZED_READ,
    RULE_ASYNC_HAZARD,  RULE_DEADLOCK,          RULE_MISALIGNED_ACCESS,
};

static ExecResult run_file(Arena *arena, const char *file) {
    IrRead read = ir_read_file(arena, corpus_path(file), NULL);
    cr_assert_eq(read.status, IR_READ_OK, "%s", file);
    IrRef module = ir_prepare(arena, read.module);
    ArgumentsRequest wanted = {module, ir_entry_points(arena, module).items[0], .seed = 1};
    Arguments arguments = arguments_choose(arena, &wanted);
    cr_assert_null(arguments.error, "%s", file);
    ExecRequest request = arguments_request(arena, &arguments, false);
    request.keep_going = true;
    return exec_run(arena, &request);
}

static bool lists(const cJSON *label, Rule rule) {
    const cJSON *name;
    cJSON_ArrayForEach(name, cJSON_GetObjectItem(label, "rules")) {
        if (strcmp(name->valuestring, rule_name(rule)) == 0)
            return true;
    }
    return false;
}

// False if the fault is not of a kind that running finds.
static bool check_label(Arena *arena, const cJSON *label) {
    const char *file = cJSON_GetObjectItem(label, "file")->valuestring;
    bool faulty = strcmp(cJSON_GetObjectItem(label, "verdict")->valuestring, "error") == 0;
    bool findable = false, found = false;
    for (size_t i = 0; i < COUNT_OF(found_by_running); i++)
        findable |= lists(label, found_by_running[i]);
    if (faulty && !findable)
        return false;
    ExecResult result = run_file(arena, file);
    VEC_EACH (each, result.findings)
        found |= lists(label, each->finding.rule);
    cr_expect(faulty ? found : result.status == EXEC_FINISHED && !result.findings.count, "%s",
              file);
    return true;
}

static size_t check_labels(const char *labels) {
    char *lines = arena_strdup(test_arena(), file_text(corpus_path(labels)));
    size_t checked = 0;
    for (char *rest, *line = strtok_r(lines, "\n", &rest); line;
         line = strtok_r(NULL, "\n", &rest)) {
        Arena *arena = arena_new(test_arena());
        cJSON *label = cJSON_Parse(line);
        checked += check_label(arena, label);
        cJSON_Delete(label);
        arena_free(arena);
    }
    return checked;
}

Test(corpus, findings_agree_with_the_labels) {
    cr_expect_gt(check_labels("v0.26/operators.jsonl"), 100);
}

Test(corpus, findings_in_pipelines_agree_with_the_labels) {
    cr_expect_geq(check_labels("sync/labels.jsonl"), 34);
}
