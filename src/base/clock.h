#pragma once

// Milliseconds from some fixed moment, on a clock that never goes back.
double clock_milliseconds(void);
