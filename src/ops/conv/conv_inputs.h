// The inputs of Conv and ConvTranspose. Only their internal forms have the last two.
#pragma once

enum { CONV_IMAGE, CONV_WEIGHTS, CONV_BIAS, CONV_RESIDUAL, CONV_SCALES, CONV_INPUT_COUNT };
