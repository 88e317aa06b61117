#include "analyzer/cli/idle.h"

#include "analyzer/command/terminal.h"
#include "ir/query.h"

#include <string.h>

void note_idle_assumptions(Arena *arena, IrAssumptions assumptions, IrList functions) {
    VEC_EACH (assumption, assumptions) {
        bool applies = false;
        IR_EACH (function, functions) {
            IrList names = ir_contract_names(arena, function);
            applies |= !script_read_condition(arena, assumption->text, names).unknown_name;
        }
        if (!applies)
            terminal_warn(arena, "--assume '%s' applied to no function: none has all of its names",
                          assumption->text);
    }
}

void note_idle_settings(Arena *arena, NamedValues settings, IrList functions) {
    VEC_EACH (setting, settings) {
        bool applies = false;
        IR_EACH (function, functions) {
            IrList names = ir_contract_names(arena, function);
            IR_EACH (name, names)
                applies |= name->kind == IR_VAR && !ir_type_is_float(name->type) &&
                           strcmp(ir_name(name), setting->name) == 0;
        }
        if (!applies)
            terminal_warn(
                arena, "--set %s applied to no function: none has such a size or integer argument",
                setting->name);
    }
}
