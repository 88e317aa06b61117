#include "analyzer/check/check.h"

#include "analyzer/check/syntax.h"

#include <string.h>

CheckResult check_module(Arena *arena, IrRef module, const CheckOptions *options) {
    CheckResult result = {0};
    IR_EACH (function, module->module.functions) {
        if (options->function && strcmp(options->function, function->function.name) != 0)
            continue;
        Verdicts verdicts = {.arena = arena, .function = function};
        check_types(&verdicts, module);
        check_scopes(&verdicts);
        check_loop_kinds(&verdicts);
        verdicts_leave_unknown(&verdicts, RULE_OUT_OF_BOUNDS, (Site){function, function},
                               "only types, scopes and loop kinds are checked");
        VEC_PUSH(arena, result.functions, verdicts);
    }
    return result;
}
