#include "kernels/normalize.h"

#include "kernels/simd.h"

// A parameter that does not vary is read from a vector of equal lanes, over and over.
SIMD_INLINE const float *first_vector(F32Parameter parameter, float splat[4]) {
    f32x4_store(splat, f32x4_load_splat(parameter.data));
    return parameter.step ? parameter.data : splat;
}

void f32_normalize(const float *input, float *output, size_t count, F32Parameter mean, float factor,
                   F32Parameter scale, F32Parameter bias) {
    if (count == 0) {
        return;
    }
    float splats[3][4];
    const float *means = first_vector(mean, splats[0]);
    const float *scales = first_vector(scale, splats[1]);
    const float *biases = first_vector(bias, splats[2]);
    f32x4 factors = f32x4_splat(factor);
    SIMD_NO_UNROLL for (; count >= 4; count -= 4, input += 4, output += 4) {
        f32x4 x = (f32x4_load(input) - f32x4_load(means)) * factors;
        f32x4_store(output, f32x4_madd(x, f32x4_load(scales), f32x4_load(biases)));
        means += 4 * mean.step;
        scales += 4 * scale.step;
        biases += 4 * bias.step;
    }
    SIMD_NO_UNROLL for (size_t i = 0; i < count; i++) {
        f32x4 x = f32x4_splat((input[i] - means[i]) * factor);
        output[i] = f32x4_madd(x, f32x4_load_splat(scales + i), f32x4_load_splat(biases + i))[0];
    }
}
