/* Strided dot product, called from Fortran. */
#include <stdint.h>

int32_t isdot_(const int8_t *n, const int16_t *x, const int16_t *y, const int8_t *incy)
{
    uint32_t sum = 0;

    for (int i = 0; i < *n; i++) {
        int stride = *incy > 0 ? *incy : 1;
        sum += (uint32_t)(x[i * stride] * y[i * stride]);
    }
    return (int32_t)sum;
}
