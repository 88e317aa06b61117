// For the commands that take few functions: notes on the options that don't apply to them.
#pragma once

#include "analyzer/report/verdicts.h"
#include "ir/read/contract.h"

// `functions` come from ir_prepare. The notes go to standard error.
void note_idle_assumptions(Arena *arena, IrAssumptions assumptions, IrList functions);
void note_idle_settings(Arena *arena, NamedValues settings, IrList functions);
