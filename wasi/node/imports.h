// What imports.js gives the command.
#pragma once

int host_core_count(void);
void host_start_worker(int number, char *stack_top);

// Writes the path with slashes and without links, if that fits. Gives 0 or an errno.
int host_real_path(const char *path, char *resolved, int capacity);
