/* Largest magnitude in a vector. */
#include <math.h>

double peak_level(const double vector[], unsigned char count, int *where)
{
    double peak = 0;

    *where = -1;
    for (int i = 0; i < count; i++) {
        double level = vector[i];
        if (level > peak) {
            peak = level;
            *where = i;
        }
    }
    return peak;
}
