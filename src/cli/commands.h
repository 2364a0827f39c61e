// The handlers of the commands in commands.def.
#pragma once

#define COMMAND(name, summary) int cmd_##name(int argc, char **argv);
#include "cli/commands.def"
#undef COMMAND
