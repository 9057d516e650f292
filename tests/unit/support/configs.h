// Repeats a test under each of the build's kernel configurations.
#pragma once

#include "kernels/config/kernel_config.h"

static inline void with_each_config(void (*test)(void)) {
    for (int choice = 0; choice < kernel_choice_count; choice++) {
        kernel_config_choose((KernelChoice)choice);
        test();
    }
}
