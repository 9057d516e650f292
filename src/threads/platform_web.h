// What only the WebAssembly host has.
#pragma once

// Says that a worker has trapped. Its task will never finish, so whoever waits for it traps too,
// which JavaScript sees as an error instead of a hang.
void platform_report_lost_worker(void);
