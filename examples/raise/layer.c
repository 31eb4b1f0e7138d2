/* A dense layer as people write one. Try: perfwright raise layer.c --diff */
#include <stddef.h>

void dense_layer(size_t batch, size_t inputs, size_t outputs, const float *x, const float *weights,
                 const float *bias, float *y)
{
    for (size_t row = 0; row < batch; row++)
        for (size_t out = 0; out < outputs; out++) {
            float sum = bias ? bias[out] : 0;
            for (size_t in = 0; in < inputs; in++)
                sum += x[row * inputs + in] * weights[out * inputs + in];
            y[row * outputs + out] = sum > 0 ? sum : 0;
        }
}

void scale(int count, double factor, double *x)
{
    for (int i = 0; i < count; i++)
        x[i] *= factor;
}
