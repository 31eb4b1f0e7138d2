/* Uses the library to predict square matrix products on a device.
 *
 *     cc predict.c $(pkg-config --cflags --libs perfwright-accel) && ./a.out h100 */
#include <stdio.h>

#include <perfwright/accel.h>

static bool print_product(const pw_device *device, double side, pw_error *error)
{
    pw_size sizes[] = {{"m", side}, {"n", side}, {"k", side}};
    pw_work work;
    pw_prediction prediction;
    if (!pw_work_of("gemm", PW_DTYPE_F32, sizes, 3, &work, error) ||
        !pw_predict(device, &work, PW_PREDICT_TRANSFERS, &prediction, error))
        return false;
    printf("%6.0f  %.3g s (%.3g to %.3g), limited by %s\n", side, prediction.seconds,
           prediction.low_seconds, prediction.high_seconds,
           pw_bottleneck_name(prediction.bottleneck));
    return true;
}

int main(int count, char **arguments)
{
    pw_error error = {0};
    pw_device *device = pw_device_open(count > 1 ? arguments[1] : "h100", &error);
    bool succeeded = device != NULL;
    for (int side = 64; succeeded && side <= 16384; side *= 4)
        succeeded = print_product(device, side, &error);
    pw_device_close(device);
    if (!succeeded)
        fprintf(stderr, "%s\n", error.message);
    return !succeeded;
}
