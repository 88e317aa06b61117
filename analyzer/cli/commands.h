// The commands of tirlint, a file each. main.c has their table.
#pragma once

#include "analyzer/command/options.h"

Command command_check;
Command command_contract;
Command command_lower;
Command command_history;
Command command_explain;
Command command_print;
Command command_run;
Command command_compare;
Command command_bisect;
Command command_server;

// The table as help.
const char *commands_overview(Arena *arena);
