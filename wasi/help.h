// The text of --help.
#pragma once

#include "arguments.h"

// For COMMAND_NONE, the overview.
const char *help_text(Command command);
