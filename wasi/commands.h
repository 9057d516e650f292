// The commands. Each prints its result to standard output, and leaves a failure to the caller.
#pragma once

#include "arguments.h"

Status command_run(const Arguments *arguments);
Status command_info(const Arguments *arguments);
Status command_show(const Arguments *arguments);
Status command_bench(const Arguments *arguments);
// A case that does not pass is a result, not a failure of the command.
Status command_test(const Arguments *arguments, bool *all_passed);
