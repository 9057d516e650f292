// Loads any bytes as a model and, if that works, runs it on made-up inputs. It may fail in any way
// but a crash, a leak, a hang or a message that says nothing.
#ifndef WEFT_TESTS_EXERCISE_H
#define WEFT_TESTS_EXERCISE_H

#include <stddef.h>
#include <stdint.h>

void exercise_model(const uint8_t *bytes, size_t size, const char *disabled_passes);

#endif
